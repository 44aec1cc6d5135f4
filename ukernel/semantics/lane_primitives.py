"""The primitives of convergent ops, which exchange values between lanes.

A meaning calls `meet` with a function that says what each lane gets. engines/lanes later lays out
all the lanes in one sequence of steps, and calls that function to write the steps of the exchange.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ukernel.ir.types import I1, IntegerType, Type
from ukernel.records import record
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Behavior, Returns
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.machine import Machine
from ukernel.semantics.notation import name_lanes
from ukernel.semantics.values import Aggregate, Datum, LanesPresent, PerLane, datum_of

# A message names every lane that came and every one that did not, if there are no more than this.
_MOST_NAMED = 8


@record
class Meeting:
    """The lanes that have come to a convergent op together: those whose bit is set in `mask`.

    It covers one subgroup or the whole block, and its lane 0 is the block's lane `start`.
    `operands` has a list for every lane. That of an absent lane holds nonsense, perhaps poison.
    """

    flow: Flow
    mask: SymbolicValue
    operands: Sequence[Sequence[SymbolicValue]]
    start: int
    # For a lane of the block, whether it is here.
    is_here: Callable[[int], SymbolicValue]

    @property
    def lanes(self) -> range:
        return range(len(self.operands))

    def has(self, lane: int) -> SymbolicValue:
        return self.is_here(self.start + lane)

    def first(self, place: int) -> SymbolicValue:
        """An operand, as the lowest of the lanes that are here has it."""
        found = self.operands[-1][place]
        for lane in reversed(self.lanes[:-1]):
            found = self.flow.select(self.has(lane), self.operands[lane][place], found)
        return found

    def require_all(self, what: str) -> None:
        """UB unless every lane is here."""
        with self.flow.only_if(lacks_a_lane(self.flow, self.mask)):
            self.flow.compute(_ub_naming_the_lanes, [self.mask], what=what, start=self.start)


# It gives a list of results for every lane.
Exchange = Callable[[Meeting], Sequence[Sequence[SymbolicValue]]]


@dataclass(eq=False)
class Meet(steps.Collective):
    """Wait for the lanes that are on the same way, and let `exchange` write what happens then.

    Each subgroup meets by itself, unless the step is for the whole block.
    """

    operands: Sequence[SymbolicValue]
    exchange: Exchange
    is_block_wide: bool


@dataclass(eq=False)
class PerLaneNumber(steps.Collective):
    """Write a number that depends only on which lane of the block this is."""

    number: Callable[[int], int]
    width: int


def meet(
    flow: Flow,
    exchange: Exchange,
    operands: Sequence[SymbolicValue],
    *types: Type,
    block: bool = False,
) -> list[SymbolicValue]:
    results = [flow.fresh(type) for type in types]
    flow.write(Meet(flow.current, slots_of(operands), slots_of(results), operands, exchange, block))
    return results


def by_lane(flow: Flow, number: Callable[[int], int], type: IntegerType) -> SymbolicValue:
    result = flow.fresh(type)
    flow.write(PerLaneNumber(flow.current, (), result.slots, number, type.width))
    return result


def company(flow: Flow) -> SymbolicValue:
    """The mask of the block's lanes that are here, which a convergent callee may see."""
    type = LanesPresent((I1,) * flow.semantics._shape.lanes)

    def exchange(meeting: Meeting) -> list[list[SymbolicValue]]:
        here = meeting.flow.assemble(type, map(meeting.has, meeting.lanes))
        return [[here] for _ in meeting.lanes]

    return meet(flow, exchange, [], type, block=True)[0]


def share_of(lane: int, behavior: Behavior) -> Behavior:
    """What one lane of a group calls and returns. Memory is no one lane's."""

    def own(result: Datum) -> Datum:
        assert isinstance(result, Aggregate) and isinstance(result.type, PerLane)
        each = len(result) // len(result.type.fields)
        return datum_of(iter(result[lane * each :]), result.type.fields[lane], result._addresses)

    behavior = behavior._of_lane(lane)
    if not isinstance(behavior.ending, Returns):
        return behavior
    events = tuple(replace(event, lane=None) for event in behavior.events)
    return Behavior(events, Returns(tuple(map(own, behavior.ending.values))))


def has_lane(flow: Flow, mask: SymbolicValue, lane: int) -> SymbolicValue:
    return flow.compute(_bit, [mask], I1, lane=lane)[0]


def _bit(m: Machine, mask: Bits, *, lane: int) -> Bits:
    return (mask >> lane).resize(1)


def lacks_a_lane(flow: Flow, mask: SymbolicValue) -> SymbolicValue:
    return flow.compute(lambda m, mask: mask != -1, [mask], I1)[0]


def _ub_naming_the_lanes(m: Machine, mask: Bits, *, what: str, start: int) -> tuple[()]:
    lanes = range(mask.width)
    if len(lanes) > _MOST_NAMED:
        for lane in lanes:
            is_first_absent = mask & ((2 << lane) - 1) == (1 << lane) - 1
            m.ub_if(is_first_absent, f"some lanes came to {what} without lane {start + lane}")
        return ()
    for some in range(1, (1 << mask.width) - 1):
        here, absent = (
            name_lanes(start + at for at in lanes if n >> at & 1) for n in (some, ~some)
        )
        m.ub_if(mask == some, f"{here} came to {what} without {absent}")
    return ()
