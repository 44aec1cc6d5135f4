"""Identical block merging, as MLIR does it. Compilers also call this tail merging.

Two blocks that run the same ops and go on to the same place become one. Each operand in which they
differ becomes an argument of the block that is kept, and the other block only jumps there.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from heapq import heappop, heappush

from ukernel.analysis.convergence.convergent_ops import is_convergent
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.ir.queries import (
    function_of,
    identity_of,
    is_marked,
    is_same,
    is_used_outside,
)
from ukernel.ir.wording import flags_of, mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import keeps_lanes_together, may_have_convergent_ops
from ukernel.rewriting.blocks import bypass, goto
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.ops import all_but_flags, drop_flags, erase
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import fixed_operands
from ukernel.rewriting.work import spend


@compiler_pass(
    "merge-blocks",
    unsound_options={"keep-flags": "Merge blocks, and keep the flags that the first one has."},
)
@keeps_lanes_together
@reshapes_control_flow
def merge_blocks(function: Function, *, keep_flags: bool = False) -> None:
    """Merge blocks that run the same ops; the operands that differ become block arguments."""
    search = _TwinSearch(function)
    while twins := search.first_twins():
        kept, twin = twins
        did(twin, f"merged the block {twin} into {kept}, which runs the same ops")
        search.look_again([kept, *(value.block for value in _uses(twin))])
        search.look_again(edge.origin for edge in twin.arrivals)
        if not keep_flags:
            for op, other in zip(kept.ops, twin.ops, strict=True):
                _drop_unshared_flags(op, other)
        if theirs := _pass_in_differences(kept, twin):
            search.look_again(edge.origin for edge in kept.arrivals)
        jump = goto(twin.ops[-1], kept, [*twin.arguments, *theirs])
        for op in twin.ops[::-1]:
            erase(op)
        twin.append(jump)
        # In LLVM IR the emptied block may have to stay, so that a phi can tell the ways apart.
        bypass(twin)


class _TwinSearch:
    """It files the blocks by their shapes, in the order of the text, until two are alike.

    After a merge it goes on from there, and files anew only the blocks that the merge touched.
    """

    def __init__(self, function: Function) -> None:
        # No merge changes the kinds of a block's ops, so one that is alone in those has no twin.
        kinds = Counter(map(_kinds, blocks := function.body.blocks[1:]))
        self._blocks = [block for block in blocks if kinds[_kinds(block)] > 1]
        self._places = {block: at for at, block in enumerate(self._blocks)}
        # A heap of the places of the blocks that are still to be filed.
        self._pending = list(range(len(self._blocks)))
        self._by_shape: dict[Hashable, list[Block]] = defaultdict(list)
        self._filed_in: dict[Block, list[Block]] = {}
        self._waiting = set(self._blocks)

    def look_again(self, blocks: Iterable[Block | None]) -> None:
        for block in blocks:
            if block in self._places and block not in self._waiting:
                if alike := self._filed_in.pop(block, None):
                    alike.remove(block)
                self._waiting.add(block)
                heappush(self._pending, self._places[block])

    def first_twins(self) -> tuple[Block, Block] | None:
        while self._pending:
            self._waiting.remove(block := self._blocks[heappop(self._pending)])
            spend(len(block.ops) + len(block.edges))
            if not block.region or block.ops[0].name == "br" or is_used_outside(block):
                continue
            if any(op.regions for op in block.ops):
                continue
            alike = self._by_shape[_shape(block)]
            self.look_again([b for b in alike if self._places[b] > self._places[block]])
            for first in alike:
                if not (reason := _why_not(first, block)):
                    return first, block
                declined(block, f"kept {block} apart from {first}: {reason}")
            alike.append(block)
            self._filed_in[block] = alike
        return None


def _kinds(block: Block) -> Hashable:
    return len(block.edges), *(op.definition for op in block.ops)


def _why_not(first: Block, second: Block) -> str | None:
    has_lanes = may_have_convergent_ops(function_of(first.ops[0]))
    for op, other in zip(first.ops, second.ops, strict=True):
        if (has_lanes and is_convergent(op)) or is_marked(op, "nomerge"):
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
    numbers = {value: at for at, value in enumerate(own)}
    return (
        len(block.arguments),
        tuple(value.type for value in own),
        tuple(block.successors),
        tuple((op.definition, op.promises, all_but_flags(op)) for op in block.ops),
        tuple(numbers.get(value, value.type) for value in _uses(block)),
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
    added: dict[Hashable, Value] = {}

    def common(a: Value, b: Value) -> Value:
        if a.block is kept or is_same(a, b):
            return a
        if (pair := (identity_of(a), identity_of(b))) not in added:
            ours.append(a)
            theirs.append(b)
            added[pair] = kept.add_argument(Value(a.type, name_after(a, "merged"), kept.position))
        return added[pair]

    for op, other in zip(kept.ops, twin.ops, strict=True):
        op.operands = tuple(map(common, op.operands, other.operands))
        for edge, other_edge in zip(op.edges, other.edges, strict=True):
            edge.arguments = tuple(map(common, edge.arguments, other_edge.arguments))
    for edge in kept.arrivals if ours else ():
        edge.arguments += tuple(ours)
    return theirs
