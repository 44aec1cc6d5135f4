"""Refinement: when a behavior of the source allows a behavior of the target.

A target refines its source if, on every input, each of its behaviors is allowed by one of the
source's. This file compares two single behaviors, and the engines do the quantifying.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice
from math import lcm
from typing import Protocol, TypeVar

from ukernel.semantics.behaviors import Behavior, Event, Returns, RunsForever, UndefinedBehavior
from ukernel.semantics.values import Datum, Number, OneOf, Poison, Undefined, width_of


def allows(source: Behavior, target: Behavior) -> bool:
    """May the target do this, given that the source could do that?"""
    # No lane's events come before another's, so each lane is compared by itself.
    if lanes := {event.lane for event in source._all_events()} - {None}:
        lanes |= {event.lane for event in target._all_events()}
        return all(_allows(source._of_lane(lane), target._of_lane(lane)) for lane in lanes)
    return _allows(source, target)


def is_allowed_in_some_lane(source: Behavior, target: Behavior, lanes: int) -> bool:
    """Whether the source's UB would allow the target, had the other lanes been slower."""
    is_ub = isinstance(source.ending, UndefinedBehavior)
    return is_ub and any(_allows(source._of_lane(n), target._of_lane(n)) for n in range(lanes))


def _allows(source: Behavior, target: Behavior) -> bool:
    match source.ending, target.ending:
        case UndefinedBehavior(), _:
            certain = events_that_survive(source.events)
            return _events_allow(certain, _first_events(target, len(certain)))
        case RunsForever(must_unwind=False), RunsForever(must_unwind=True):
            return False
        case RunsForever(ours), RunsForever(theirs) if ours and theirs:
            # Past both prefixes, two cycles that agree for a common period agree forever.
            length = max(len(source.events), len(target.events)) + lcm(len(ours), len(theirs))
            return _events_allow(_first_events(source, length), _first_events(target, length))
        case Returns() as old, Returns() as new:
            is_allowed = _values_allow(old.values, new.values) and _memory_allows(old, new)
            return is_allowed and _events_allow(source.events, target.events)
    return source.ending == target.ending and _events_allow(source.events, target.events)


def value_allows(source: Datum, target: Datum) -> bool:
    """Poison allows any value, and a set allows its subsets."""
    if isinstance(source, tuple) or isinstance(target, tuple):
        both = isinstance(source, tuple) and isinstance(target, tuple)
        is_alike = both and getattr(source, "shape", None) == getattr(target, "shape", None)
        return is_alike and _values_allow(source, target)  # type: ignore[arg-type]
    if width_of(source) != width_of(target):
        return False
    match source, target:
        case Poison(), _:
            return True
        case Undefined(numbers) | OneOf(numbers), Number():
            return target in numbers
        case Undefined(numbers), Undefined(others) | OneOf(others):
            return others <= numbers
        case OneOf(numbers), OneOf(others):
            return others <= numbers
    return source == target


class _MayReturn(Protocol):
    @property
    def will_return(self) -> bool: ...


E = TypeVar("E", bound=_MayReturn)


def events_that_survive(events: Sequence[E]) -> Sequence[E]:
    """The events that UB cannot erase: those up to the last call that might not come back."""
    length = len(events)
    while length and events[length - 1].will_return:
        length -= 1
    return events[:length]


def _first_events(behavior: Behavior, length: int) -> list[Event]:
    repeated = behavior.ending.cycle if isinstance(behavior.ending, RunsForever) else ()
    events: Iterator[Event] = chain(behavior.events, cycle(repeated))
    return list(islice(events, length))


def _events_allow(source: Sequence[Event], target: Sequence[Event]) -> bool:
    return len(source) == len(target) and all(map(_event_allows, source, target))


def _event_allows(source: Event, target: Event) -> bool:
    return source is target or (
        source._is_like(target)
        and _values_allow(source.arguments, target.arguments)
        and (len(source.memory) < len(target.memory) or _memory_allows(source, target))
    )


def _memory_allows(source: Event | Returns, target: Event | Returns) -> bool:
    """The target may show more objects, if it has a pointer where the source has poison."""
    pairs = zip(source.memory, target.memory, strict=False)
    return all(value_allows(ours, theirs) for (_, ours), (_, theirs) in pairs)


def _values_allow(source: Sequence[Datum], target: Sequence[Datum]) -> bool:
    return len(source) == len(target) and all(map(value_allows, source, target))
