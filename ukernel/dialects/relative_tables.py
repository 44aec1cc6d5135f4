"""Tables of pointers in position-independent code: each entry is a distance from the table."""

from __future__ import annotations

from ukernel.analysis.memory.points_to import relative_targets
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require_counts, require_types, width_of
from ukernel.ir.types import I1, POINTER
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine

_ENTRY_SIZE = 4


@on_values("relative", lambda op: require_counts(op, 2, 1))
def entry(flow: Flow, target: SymbolicValue, table: SymbolicValue) -> SymbolicValue:
    """The distance from a table to a global, which only llvm.load.relative can read."""
    raise NotModeled("the distance between two globals is not modeled.", flow.op.position)


def _lookup(op: Op) -> None:
    require_counts(op, 2, 1)
    require_types([op.operands[0], op.result], [POINTER] * 2, op, "its table and its result are")
    width_of(op.operands[1], op)


@on_values("load.relative", _lookup)
def load_relative(flow: Flow, table: SymbolicValue, offset: SymbolicValue) -> SymbolicValue:
    """The pointer that the entry at an offset stands for. Outside the table it is UB."""
    if not (targets := relative_targets(flow.op)):
        message = f"{flow.op.spelling} is modeled only for a constant table of distances."
        raise NotModeled(message, flow.op.position)
    flow.require_number(offset, "the offset into a table is {}")
    is_askew, *hits = flow.compute(_entries, [offset], I1, *[I1] * len(targets), count=len(targets))
    flow.give_up_if(is_askew, "a table of distances is read between its entries")
    found = flow.value(targets[0])
    for is_hit, target in zip(hits, targets, strict=True):
        found = flow.select(is_hit, flow.value(target), found)
    return found


def _entries(m: Machine, written: Bits, *, count: int) -> tuple[Bits, ...]:
    offset = written.signed_resize(64)
    m.ub_if(offset > _ENTRY_SIZE * (count - 1), "a load outside the bounds of its table")
    return offset % _ENTRY_SIZE != 0, *(offset == _ENTRY_SIZE * at for at in range(count))
