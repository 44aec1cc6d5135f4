"""A behavior is what one execution does: its events, and how it ends."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeVar

from ukernel.semantics.values import Cause, Datum, Scalar

T = TypeVar("T")


@dataclass(frozen=True)
class Event:
    """A print, or a call to a function that is only declared."""

    callee: str
    arguments: tuple[Datum, ...]
    will_return: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Returns:
    values: tuple[Datum, ...] = ()


@dataclass(frozen=True)
class Aborts:
    message: str


@dataclass(frozen=True)
class RunsForever:
    """After the behavior's events, `cycle` repeats without end. A silent loop has no cycle."""

    cycle: tuple[Event, ...] = ()


@dataclass(frozen=True)
class UndefinedBehavior:
    """All UBs are equal, whatever their cause."""

    cause: Cause = field(compare=False)
    # The UB lies behind a call such as exit, which promises never to return.
    after_noreturn: bool = field(default=False, compare=False)


Ending = Returns | Aborts | RunsForever | UndefinedBehavior


@dataclass(frozen=True)
class Behavior:
    events: tuple[Event, ...]
    ending: Ending

    def __str__(self) -> str:
        from ukernel.semantics.notation import Notation, plain  # It is written in terms of this.

        return plain(Notation().explained(self))

    def _scalars(self) -> list[Scalar]:
        """Every integer value that the behavior shows, in order."""
        data = [datum for event in self._all_events() for datum in event.arguments]
        data += self.ending.values if isinstance(self.ending, Returns) else ()
        return [s for datum in data for s in (datum if isinstance(datum, tuple) else [datum])]

    def _with_scalars(self, scalars: Iterable[Scalar]) -> Behavior:
        """The same behavior with other values, given in the order of `_scalars`."""
        rest = iter(scalars)

        def refill(data: tuple[Datum, ...]) -> tuple[Datum, ...]:
            return group(rest, [len(d) if isinstance(d, tuple) else 1 for d in data])

        events = tuple(replace(e, arguments=refill(e.arguments)) for e in self._all_events())
        ending = self.ending
        if isinstance(ending, Returns):
            ending = Returns(refill(ending.values))
        elif isinstance(ending, RunsForever):
            ending = RunsForever(events[len(self.events) :])
        return Behavior(events[: len(self.events)], ending)

    def _all_events(self) -> tuple[Event, ...]:
        return self.events + (self.ending.cycle if isinstance(self.ending, RunsForever) else ())


def group(scalars: Iterator[T], sizes: Sequence[int]) -> tuple[T | tuple[T, ...], ...]:
    """Gather a flat run of integers into values: a size other than 1 makes a struct."""
    return tuple(next(scalars) if size == 1 else tuple(islice(scalars, size)) for size in sizes)


def endless(prefix: tuple[Event, ...], cycle: tuple[Event, ...]) -> Behavior:
    """The endless behavior in its shortest form, so that equal infinite sequences are equal."""
    for period in range(1, len(cycle)):
        if len(cycle) % period == 0 and cycle[period:] == cycle[:-period]:
            cycle = cycle[:period]
            break
    while prefix and cycle and prefix[-1] == cycle[-1]:
        prefix, cycle = prefix[:-1], (cycle[-1], *cycle[:-1])
    return Behavior(prefix, RunsForever(cycle))
