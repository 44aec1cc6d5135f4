"""Finds races: two lanes touch one byte, one of them writes it, and no barrier lies between."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.interpreter.cells import LaneAccess
from ukernel.engines.limits import Limit, Reason
from ukernel.ir.layout import store_size
from ukernel.semantics import steps
from ukernel.semantics.notation import name_lanes
from ukernel.semantics.objects import ObjectKind


def watch_for_races(step: steps.Concrete, numbers: Sequence[int], bundle: Bundle[V]) -> None:
    """Give up at a race, for what comes of it depends on how fast each lane is."""
    objects = bundle.memory.objects
    if isinstance(step, steps.Fence):
        bundle.memory.touched = {}
    for id, start, end, writes in stretches_of(step, numbers):
        if step.lane is None or id not in objects or objects[id].kind is ObjectKind.TENSOR:
            continue
        rivals = [
            other
            for other in bundle.memory.touched
            if other.lane != step.lane and other.object == id and (writes or other.writes)
            if max(start, other.start) < min(end, other.end)
        ]
        for rival in sorted(rivals):
            both = name_lanes([step.lane, rival.lane])
            limit = Limit(Reason.RACE, (both, objects[id].name)).at(step.op.position)
            bundle.give_up_if(bundle.spread(bundle.memory.touched[rival]), limit)
            if bundle.is_empty:
                return
        bundle.memory.touched[LaneAccess(step.lane, id, start, end, writes)] = Known(1, 1)


def stretches_of(
    step: steps.Concrete, numbers: Sequence[int]
) -> Iterator[tuple[int, int, int, bool]]:
    """The bytes that a step accesses: each range's object, start, end, and whether it writes."""
    match step, numbers:
        case steps.Read() | steps.Write(), (id, offset):
            for at, type in step.pieces:
                yield id, offset + at, offset + at + store_size(type), isinstance(step, steps.Write)
        case steps.Clear() | steps.Fill(), (id, offset, size):
            yield id, offset, offset + size, True
        case steps.Move(), (id, offset, source, start, size):
            yield source, start, start + size, False
            yield id, offset, offset + size, True
        case steps.Release() | steps.Renew(), (id,):
            yield id, 0, 1 << 64, True
