"""What SPIR-V's selections and loops mean: each is a control-flow graph inside an op."""

from __future__ import annotations

from dataclasses import replace

from ukernel.dialects.common import control
from ukernel.ir.nodes import Op
from ukernel.ir.queries import edges_into, function_of
from ukernel.ir.rules import require, require_counts, require_types, types_of
from ukernel.ir.traits import NEVER, Traits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values

# Control may leave either by a return, so nothing after it is certain to run.
SELECTION = Traits(ends=NEVER)
LOOP = Traits(ends=NEVER, is_loop=True)


def _return(op: Op) -> None:
    require_counts(op, None, 0)
    function = function_of(op)
    require_types(op.operands, function.result_types, op, f"{function} returns")


# Unlike the others, it may stand inside an op.
give_back = replace(control.give_back, type_rule=_return)


def _merge(op: Op) -> None:
    require_counts(op, None, 0)
    owner = op.parent
    is_last = (
        isinstance(owner, Op)
        and owner.name in ("selection", "loop")
        and op.block is owner.regions[0].blocks[-1]
    )
    require(is_last, op, f"{op.spelling} can only end the last block of a selection or a loop.")


@on_values("merge", _merge, ends_block=True)
def merge(flow: Flow, *values: SymbolicValue) -> None:
    """Leave a selection or a loop, and hand values to it."""


def _require_construct(op: Op, *roles: str) -> None:
    require_counts(op, 0, None, regions=1)
    blocks = op.regions[0].blocks
    if not blocks:
        return require(not op.results, op, f"an empty {op.spelling} has no results.")
    require(len(blocks) >= len(roles), op, f"{op.spelling} needs these blocks: {', '.join(roles)}.")
    require(not blocks[0].arguments, op, f"the first block of {op.spelling} takes no arguments.")
    last, *others = blocks[-1].ops
    message = f"the last block of {op.spelling} must hold only spirv.mlir.merge."
    require(last.name == "merge" and not others, last, message)
    return require_types(last.operands, types_of(op.results), last, f"{op.spelling} expects")


@on_values("selection", lambda op: _require_construct(op, "header", "merge"))
def selection(flow: Flow, *, control: str = "None") -> list[SymbolicValue]:
    """Run the blocks inside, from the first until control comes to the last."""
    return flow.run_blocks(flow.op.regions[0])


def _loop(op: Op) -> None:
    _require_construct(op, "entry", "header", "continue", "merge")
    if op.regions[0].blocks:
        entry, header, *_, latch, _ = op.regions[0].blocks
        message = f"the first block of {op.spelling} must only branch to the second."
        require([each.name for each in entry.ops] == ["br"], entry.ops[0], message)
        message = f"the first block of {op.spelling} and the last but one, and no other, must "
        arrivals = {origin for origin, _ in edges_into(header)} - {header}
        require(arrivals == {entry, latch}, op, message + "branch to the second.")


@on_values("loop", _loop)
def loop(flow: Flow, *, control: str = "None") -> list[SymbolicValue]:
    """Run the blocks inside, from the first until control comes to the last. The second is the
    loop's header, and the last but one goes back to it."""
    return flow.run_blocks(flow.op.regions[0])
