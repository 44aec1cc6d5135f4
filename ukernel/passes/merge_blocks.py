"""Identical block merging, as MLIR does it. Compilers also call this tail merging.

Two blocks that run the same ops and go on to the same place become one. Each operand in which they
differ becomes an argument of the block that is kept, and the other block only jumps there.
"""

from collections import defaultdict
from collections.abc import Hashable

from ukernel.analysis.convergence.convergent_ops import is_convergent
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.ir.queries import edges_into, is_marked, is_same, is_used_outside
from ukernel.ir.wording import flags_of, mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import keeps_lanes_together
from ukernel.rewriting.blocks import bypass, goto
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.ops import all_but_flags, drop_flags
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import fixed_operands


@compiler_pass(
    "merge-blocks",
    unsound_options={"keep-flags": "Merge blocks, and keep the flags that the first one has."},
)
@keeps_lanes_together
@reshapes_control_flow
def merge_blocks(function: Function, *, keep_flags: bool = False) -> None:
    """Merge blocks that run the same ops; the operands that differ become block arguments."""
    while twins := _find_twins(function):
        kept, twin = twins
        did(twin, f"merged the block {twin} into {kept}, which runs the same ops")
        if not keep_flags:
            for op, other in zip(kept.ops, twin.ops, strict=True):
                _drop_unshared_flags(op, other)
        theirs = _pass_in_differences(kept, twin)
        twin.ops = [twin.append(goto(twin.ops[-1], kept, [*twin.arguments, *theirs]))]
        # In LLVM IR the emptied block may have to stay, so that a phi can tell the ways apart.
        bypass(twin)


def _find_twins(function: Function) -> tuple[Block, Block] | None:
    alike: dict[Hashable, list[Block]] = defaultdict(list)
    for block in function.body.blocks[1:]:
        if block.ops[0].name == "br" or any(op.regions for op in block.ops):
            continue
        if is_used_outside(block):
            continue
        for first in (earlier := alike[_shape(block)]):
            if not (reason := _why_not(first, block)):
                return first, block
            declined(block, f"kept {block} apart from {first}: {reason}")
        earlier.append(block)
    return None


def _why_not(first: Block, second: Block) -> str | None:
    for op, other in zip(first.ops, second.ops, strict=True):
        if is_convergent(op) or is_marked(op, "nomerge"):
            return "an op is convergent, or a call is nomerge"
        if "volatile" in op.flags ^ other.flags:
            return f"only one {op.spelling} is volatile"
        for at, reason in (fixed_operands(op) | fixed_operands(other)).items():
            ours, theirs = op.operands[at], other.operands[at]
            if ours.block is not first and not is_same(ours, theirs):
                return reason
    return None


def _shape(block: Block) -> Hashable:
    """A key that is equal for blocks that differ only in flags and in the values from outside."""
    own = [*block.arguments, *(result for op in block.ops for result in op.results)]
    return (
        len(block.arguments),
        tuple(value.type for value in own),
        tuple(block.successors),
        tuple((op.definition, op.promises, all_but_flags(op)) for op in block.ops),
        tuple(own.index(value) if value in own else value.type for value in _uses(block)),
    )


def _uses(block: Block) -> list[Value]:
    return [value for op in block.ops for value in op.used_values()]


def _drop_unshared_flags(op: Op, other: Op) -> None:
    # A flag such as nsw makes poison, and the paths through the other op made no such promise.
    for flag in drop_flags(op, keep=flags_of(other)):
        did(op, f"dropped {flag} from {mention(op)}: only one of the two blocks had it")


def _pass_in_differences(kept: Block, twin: Block) -> list[Value]:
    """Add an argument for each pair of operands that differ, and give the twin's values."""
    ours: list[Value] = []
    theirs: list[Value] = []
    added: list[Value] = []

    def common(a: Value, b: Value) -> Value:
        if a.block is kept or is_same(a, b):
            return a
        for our, their, argument in zip(ours, theirs, added, strict=True):
            if is_same(a, our) and is_same(b, their):
                return argument
        ours.append(a)
        theirs.append(b)
        added.append(kept.add_argument(Value(a.type, name_after(a, "merged"), kept.position)))
        return added[-1]

    for op, other in zip(kept.ops, twin.ops, strict=True):
        op.operands = tuple(map(common, op.operands, other.operands))
        for edge, other_edge in zip(op.edges, other.edges, strict=True):
            edge.arguments = tuple(map(common, edge.arguments, other_edge.arguments))
    for _, edge in edges_into(kept):
        edge.arguments += tuple(ours)
    return theirs
