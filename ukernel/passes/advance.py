"""As-soon-as-possible (ASAP) scheduling within each block.

Each op gets a round: one more than the last op that it must wait for. Sorting by round gives the
new order. An op waits for its operands. If it could be UB, it also waits for the last side effect
above it, which may be an assertion that guards it.
"""

from collections import OrderedDict

from ukernel.ir.nodes import Block, Function, Op
from ukernel.ir.traits import always_ends, has_no_effects, is_speculatable
from ukernel.ir.wording import located, mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.remarks import declined, did, why_it_must_wait


@compiler_pass(
    "advance",
    unsound_options={
        "witnesses": "Also trust that a shape.assuming is safe wherever its witness exists."
    },
)
def advance_ops(function: Function, *, witnesses: bool = False) -> None:
    """Run each op without side effects as early in its block as its operands and traits allow."""
    regions = [function.body, *(region for op in function.body.walk() for region in op.regions)]
    for block in (block for region in regions for block in region.blocks):
        _reorder(block, _rounds(block, witnesses))


def _rounds(block: Block, trusts_witnesses: bool) -> dict[Op, int]:
    """The earliest round in which each op of the block may run."""
    rounds: dict[Op, int] = {}
    barrier, latest = None, 0
    for op in block.ops[:-1]:
        awaited = [value.op for inner in op.walk() for value in inner.used_values()]
        is_trusted = trusts_witnesses and op.name == "shape.assuming"
        if _is_barrier(op):
            barrier, latest = op, latest + 1
            rounds[op] = latest
            continue
        if barrier and not (is_speculatable(op) or is_trusted):
            # The barrier may abort or never end, and so be all that keeps this op from UB.
            awaited.append(barrier)
            why = why_it_must_wait(op)
            declined(op, f"left {mention(op)} below {located(barrier)}: {why}")
        rounds[op] = 1 + max((rounds[each] for each in awaited if each in rounds), default=0)
        latest = max(latest, rounds[op])
    return rounds


def _reorder(block: Block, rounds: dict[Op, int]) -> None:
    order = sorted(rounds, key=lambda op: (rounds[op], _is_barrier(op)))
    waiting = OrderedDict.fromkeys(rounds)
    for op in order:
        if op is not (first := next(iter(waiting))):
            did(op, f"moved {mention(op)} above {located(first)}")
        del waiting[op]
    block.ops[:-1] = order


def _is_barrier(op: Op) -> bool:
    """An op that has effects, or may not end, keeps its place after all the ops above it."""
    return not (has_no_effects(op) and always_ends(op))
