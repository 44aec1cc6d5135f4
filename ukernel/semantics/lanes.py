"""The primitives of ops that know of other lanes. engines/group.py runs them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ukernel.ir.records import record
from ukernel.ir.types import I1, IntegerType, Type
from ukernel.semantics import steps
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, Whole, slots_of
from ukernel.semantics.machine import Machine
from ukernel.semantics.values import Company, name_lanes


@record
class Meeting:
    """The lanes that have come to a convergent op together: those whose bit is set in `mask`.

    `operands` has a list for every lane. That of an absent lane holds nonsense, perhaps poison.
    """

    flow: Flow
    mask: Whole
    operands: Sequence[Sequence[Whole]]

    @property
    def lanes(self) -> range:
        return range(len(self.operands))

    def has(self, lane: int) -> Whole:
        return has_lane(self.flow, self.mask, lane)

    def first(self, place: int) -> Whole:
        """An operand, as the lowest of the lanes that are here has it."""
        found = self.operands[-1][place]
        for lane in reversed(self.lanes[:-1]):
            found = self.flow.select(self.has(lane), self.operands[lane][place], found)
        return found

    def require_all(self, what: str) -> None:
        with self.flow.only_if(lacks_a_lane(self.flow, self.mask)):
            self.flow.compute(_ub_naming_the_lanes, [self.mask], what=what)


# It gives a list of results for every lane.
Exchange = Callable[[Meeting], Sequence[Sequence[Whole]]]


@dataclass(eq=False)
class Meet(steps.Collective):
    """Wait for the lanes that are on the same way, and let `exchange` write what happens then."""

    operands: Sequence[Whole]
    exchange: Exchange


def meet(flow: Flow, exchange: Exchange, operands: Sequence[Whole], *types: Type) -> list[Whole]:
    results = [flow.fresh(type) for type in types]
    flow.write(Meet(flow.current, slots_of(operands), slots_of(results), operands, exchange))
    return results


def own_lane(flow: Flow, type: IntegerType) -> Whole:
    result = flow.fresh(type)
    flow.write(steps.LaneId(flow.current, (), result.slots, type.width))
    return result


def company(flow: Flow) -> Whole:
    """Which lanes are here, for an event to show."""
    type = Company((I1,) * flow.semantics._group_size)

    def exchange(meeting: Meeting) -> list[list[Whole]]:
        here = meeting.flow.assemble(type, map(meeting.has, meeting.lanes))
        return [[here] for _ in meeting.lanes]

    return meet(flow, exchange, [], type)[0]


def has_lane(flow: Flow, mask: Whole, lane: int) -> Whole:
    return flow.compute(lambda m, mask: (mask >> lane).resize(1), [mask], I1)[0]


def lacks_a_lane(flow: Flow, mask: Whole) -> Whole:
    return flow.compute(lambda m, mask: mask != -1, [mask], I1)[0]


def _ub_naming_the_lanes(m: Machine, mask: Bits, *, what: str) -> tuple[()]:
    for some in range(1, (1 << mask.width) - 1):
        here, absent = (name_lanes(n >> at & 1 for at in range(mask.width)) for n in (some, ~some))
        m.ub_if(mask == some, f"{here} came to {what} without {absent}")
    return ()
