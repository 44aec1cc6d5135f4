"""A *behavior* is what one execution shows to the outside: its events, and how it ends."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import field, replace
from functools import cache, cached_property
from itertools import groupby
from operator import attrgetter

from ukernel.ir.errors import source_of
from ukernel.ir.implied_calls import is_world_call
from ukernel.ir.target.c_scanning import unpack
from ukernel.ir.types import FloatType, Type
from ukernel.phrases import Phrase, Word, joined, plain
from ukernel.records import record
from ukernel.semantics import output
from ukernel.semantics.c_words import in_c_words
from ukernel.semantics.notation import ValueNotation
from ukernel.semantics.values import (
    Addresses,
    Cause,
    Datum,
    Number,
    Poison,
    Scalar,
    datum_of,
    refilled,
    scalars_of,
    shape_of,
    shown_types,
    width_of,
)

# A string is no value, so an event that prints one has the whole call as its callee.
PRINT_TEXT = "print("

_MOST_EVENTS = 6
_MOST_BYTES = 2000

_Named = tuple[tuple[str, Datum], ...]


@record
class Event:
    """A print, a byte of output, or a call to a function that is only declared."""

    callee: str
    arguments: tuple[Datum, ...]
    # It is certain to come back, for it is both willreturn and nounwind.
    will_return: bool = field(default=False, compare=False)
    # In a group, the lane whose event it is.
    lane: int | None = None
    # What the callee finds in the memory that it can read, by name.
    memory: _Named = ()

    @property
    def _data(self) -> tuple[Datum, ...]:
        return *self.arguments, *(value for _, value in self.memory)

    def __hash__(self) -> int:
        return hash((self.callee, self._data, self.lane))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Event):
            return NotImplemented
        is_alike = self.lane == other.lane and self._is_like(other)
        return is_alike and self._data == other._data

    def _is_like(self, other: Event) -> bool:
        """Whether it calls the same function on the same types. A bare int fits any type."""
        ours, theirs = ([s for a in e.arguments for s in scalars_of(a)] for e in (self, other))
        return self.callee == other.callee and all(
            (width_of(a), a.is_float) == (width_of(b), b.is_float)
            for a, b in zip(ours, theirs, strict=False)
            if isinstance(a, Scalar) and isinstance(b, Scalar)
        )


@record
class Returns:
    values: tuple[Datum, ...] = ()
    # What is left in each buffer that the caller can see, by its name, such as "p[]" or "@g".
    memory: _Named = ()

    @property
    def _data(self) -> tuple[Datum, ...]:
        return *self.values, *(value for _, value in self.memory)


@record(eq=False)
class Outline:
    """The types of what is returned, or given to an event.

    The engines work on flat lists of scalars. An outline turns such a list back into values.
    """

    types: tuple[Type, ...]
    # The last of the types are those of buffers with these names.
    buffers: tuple[str, ...] = ()
    addresses: Addresses | None = None
    # Of an event in a group: whose it is.
    lane: int | None = None

    @cached_property
    def _key(self) -> Hashable:
        """Only shapes and widths count, so that an `index` in MLIR equals an i64 in LLVM IR."""
        shapes = ((shape_of(t), *(leaf.width for leaf in shown_types(t))) for t in self.types)
        return self.lane, len(self.buffers), *shapes, *self.floats

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Outline) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def sizes(self) -> list[int]:
        """How many numbers each value holds."""
        return [len(shown_types(type)) for type in self.types]

    @cached_property
    def widths(self) -> list[int]:
        return [leaf.width for type in self.types for leaf in shown_types(type)]

    @cached_property
    def floats(self) -> list[int]:
        """Which of the numbers are floats."""
        leaves = (leaf for type in self.types for leaf in shown_types(type))
        return [at for at, leaf in enumerate(leaves) if isinstance(leaf, FloatType)]

    def data(self, scalars: Iterable[Scalar]) -> tuple[Datum, ...]:
        rest = iter(scalars)
        return tuple(datum_of(rest, type, self.addresses) for type in self.types)

    def returns(self, scalars: Iterable[Scalar]) -> Returns:
        data, count = self.data(scalars), len(self.types) - len(self.buffers)
        return Returns(data[:count], tuple(zip(self.buffers, data[count:], strict=True)))

    def events(self, callee: str, scalars: Iterable[Scalar], will_return: bool) -> list[Event]:
        """Those of one step: one for each byte that it writes, or else just one.

        In a family of behaviors, a number that is one of several is left with its conversion.
        """
        given = list(scalars)
        numbers = [each for each in given if isinstance(each, Number)]
        if (written := output.written_by(callee)) and len(numbers) == len(given):
            text = output.rendered(written[1], numbers)
            return [_byte_written(written[0], byte, will_return) for byte in text]
        shown = self.returns(given)
        return [Event(callee, shown.values, will_return, self.lane, shown.memory)]


@cache
def _byte_written(stream: str, byte: str, will_return: bool) -> Event:
    return Event(output.writing(stream, byte), (), will_return)


@record
class Aborts:
    message: str


@record
class RunsForever:
    """After the behavior's events, `cycle` repeats without end. It is empty for a silent loop."""

    cycle: tuple[Event, ...] = ()
    # The function is willreturn, so this is UB unless one of the calls unwinds. That UB erases no
    # event, since any of the calls may be the one.
    must_unwind: bool = False


@record
class UndefinedBehavior:
    """All UBs are equal, whatever their cause."""

    cause: Cause = field(compare=False)
    # It is UB only if a noreturn callee, such as exit, returns. So it is shown as "never returns".
    after_noreturn: bool = field(default=False, compare=False)


Ending = Returns | Aborts | RunsForever | UndefinedBehavior


@record
class Behavior:
    events: tuple[Event, ...]
    ending: Ending
    # How `str` reads the top bit of a number. It is no field, and no part of what is compared.
    _is_signed = False

    def __post_init__(self) -> None:
        # No lane's events come before another's, so one order stands for all.
        if self.events and self.events[0].lane is not None:
            object.__setattr__(self, "events", tuple(sorted(self.events, key=attrgetter("lane"))))

    @property
    def stdout(self) -> str:
        """The text that it writes there. If it writes forever, this is how that begins."""
        return self._text_on("stdout")

    @property
    def stderr(self) -> str:
        return self._text_on("stderr")

    def _text_on(self, stream: str) -> str:
        """In a family of behaviors, a question mark stands for a number that varies."""
        own = (e for e in self._all_events() if e.callee.startswith(output.writing(stream, "")))
        text = "".join("?" if event.arguments else event.callee[-1] for event in own)
        return text.encode("latin-1").decode(errors="replace")

    def _of_lane(self, lane: int | None) -> Behavior:
        """The same behavior with the events of one lane alone."""

        def own(events: Iterable[Event]) -> tuple[Event, ...]:
            return tuple(event for event in events if event.lane == lane)

        if isinstance(self.ending, RunsForever):
            return Behavior(own(self.events), replace(self.ending, cycle=own(self.ending.cycle)))
        return Behavior(own(self.events), self.ending)

    def __str__(self) -> str:
        return plain(BehaviorNotation(self._is_signed).explained(self))

    def _written_as(self, *, signed: bool) -> Behavior:
        if signed == self._is_signed:
            return self
        twin = replace(self)
        object.__setattr__(twin, "_is_signed", signed)
        return twin

    def _scalars(self) -> list[Scalar]:
        """Every number that the behavior shows, in order."""
        data = [datum for event in self._all_events() for datum in event._data]
        data += self.ending._data if isinstance(self.ending, Returns) else ()
        return [scalar for datum in data for scalar in scalars_of(datum)]

    def _with_scalars(self, scalars: Iterable[Scalar]) -> Behavior:
        """The same behavior with other values, given in the order of `_scalars`."""
        rest = iter(scalars)

        def refill(data: tuple[Datum, ...]) -> tuple[Datum, ...]:
            return tuple(refilled(datum, rest) for datum in data)

        def refill_named(memory: _Named) -> _Named:
            return tuple((name, refilled(value, rest)) for name, value in memory)

        events = tuple(
            replace(event, arguments=refill(event.arguments), memory=refill_named(event.memory))
            for event in self._all_events()
        )
        ending = self.ending
        if isinstance(ending, Returns):
            ending = Returns(refill(ending.values), refill_named(ending.memory))
        elif isinstance(ending, RunsForever):
            ending = replace(ending, cycle=events[len(self.events) :])
        return Behavior(events[: len(self.events)], ending)

    def _all_events(self) -> tuple[Event, ...]:
        return self.events + (self.ending.cycle if isinstance(self.ending, RunsForever) else ())


def endless(prefix: tuple[Event, ...], cycle: tuple[Event, ...]) -> Behavior:
    """The endless behavior in its shortest form, so that equal infinite sequences are equal."""
    for period in range(1, len(cycle)):
        if len(cycle) % period == 0 and cycle[period:] == cycle[:-period]:
            cycle = cycle[:period]
            break
    while prefix and cycle and prefix[-1] == cycle[-1]:
        prefix, cycle = prefix[:-1], (cycle[-1], *cycle[:-1])
    return Behavior(prefix, RunsForever(cycle))


def because(cause: Cause) -> str:
    """Where and why. In C the fault is where a poison was born, so that comes first."""
    here, origin = cause.position, cause.origin
    if here is None:
        return cause.reason
    if origin is None or origin.position is None:
        return f"{here.place}: {reason_of(cause)}"
    if origin.position.place == here.place:
        return because(origin)
    return f"{because(origin)}, which gives poison that is used at {here.place}"


def reason_of(cause: Cause) -> str:
    source = source_of(cause)
    return in_c_words(cause.reason) if source and source.file.is_c else cause.reason


class BehaviorNotation(ValueNotation):
    """How behaviors are written. `str(behavior)` uses it, so it stands beside them."""

    @property
    def shows_reads(self) -> bool:
        """What a program reads is among its inputs, and need not be told again."""
        return False

    def events(self, events: Sequence[Event], verb: str = "prints") -> Phrase:
        by_lane: dict[int, list[Event]] = {}
        for event in events:
            if event.lane is None:
                return self._in_order(events, verb)
            by_lane.setdefault(event.lane, []).append(event)
        told = {lane: self._in_order(by_lane[lane], verb) for lane in sorted(by_lane)}
        return joined("; ", self._with_their_lanes(told))

    def parts(self, events: Sequence[Event]) -> list[Event | tuple[str, str]]:
        """What is told of the events. Bytes in a row make one text, with its stream."""
        told = (e for e in events if self.shows_reads or not is_world_call(e.callee))
        found: list[Event | tuple[str, str]] = []
        for stream, group in groupby(told, _stream_of):
            run = list(group)
            found += [(stream, "".join(event.callee[-1] for event in run))] if stream else run
        return found

    def _in_order(self, events: Sequence[Event], verb: str) -> Phrase:
        def told(part: Event | tuple[str, str]) -> Phrase:
            return self._call(part) if isinstance(part, Event) else self._output(*part, verb)

        parts = self.parts(events)
        if len(parts) > _MOST_EVENTS and all(isinstance(part, Event) for part in parts):
            skipped = [f"… {len(parts) - _MOST_EVENTS + 1} more …"]
            return joined(", ", [*map(told, parts[: _MOST_EVENTS - 2]), skipped, told(parts[-1])])
        return joined(", ", map(told, parts))

    def _output(self, stream: str, text: str, verb: str) -> Phrase:
        shown: Phrase = [Word(output.quoted(text), "event")]
        if len(text) > _MOST_BYTES:
            ends = text[: _MOST_BYTES // 2], text[-_MOST_BYTES // 2 :]
            first, last = (Word(output.quoted(end), "event") for end in ends)
            shown = [first, f" … {len(text) - _MOST_BYTES:,} more bytes … ", last]
        return [f"{verb} ", *shown, *([" on stderr"] if stream == "stderr" else [])]

    def _call(self, event: Event) -> Phrase:
        if event.callee.startswith(PRINT_TEXT) and not event.arguments:
            return [Word(event.callee, "event")]
        if written := output.written_by(event.callee):
            return ["prints ", *self.datum(event.arguments[-1]), " as ", Word(written[1], "event")]
        if event.callee == "scanf" and isinstance(format := [*event.arguments, None][0], Number):
            return [Word(f"scanf({output.quoted(unpack(format))})", "event")]
        return [
            Word(f"{event.callee}(", "event"),
            *joined(", ", map(self.datum, event.arguments)),
            Word(")", "event"),
            *([" with ", *self._memory(event.memory)] if event.memory else []),
        ]

    def _memory(self, memory: Iterable[tuple[str, Datum]]) -> Phrase:
        return joined(" and ", ([f"{name} = ", *self.datum(value)] for name, value in memory))

    def ending(self, behavior: Behavior) -> Phrase:
        match behavior.ending:
            case Returns(values, memory):
                return [
                    "returns",
                    *([" "] if values else []),
                    *joined(", ", map(self.datum, values)),
                    *([", leaving "] if self._in_play(memory) else []),
                    *self._memory(self._in_play(memory)),
                ]
            case Aborts(message):
                return [Word("aborts", "abort"), f' with "{message}"']
            case RunsForever(cycle, must_unwind=True):
                ub = Word("undefined behavior under willreturn", "ub")
                return [Word("repeats forever", "endless"), *self.cycle(cycle), ", ", ub]
            case RunsForever(cycle) if cycle:
                return [Word("repeats forever", "endless"), *self.cycle(cycle)]
            case RunsForever():
                return [Word("runs forever", "endless")]
            case UndefinedBehavior(after_noreturn=True):
                return [Word("never returns", "abort")]
        return [Word("undefined behavior", "ub")]

    def cycle(self, events: Sequence[Event]) -> Phrase:
        return [" ", *(self.events(events, "printing") or ["reading input"])]

    def behavior(self, behavior: Behavior) -> Phrase:
        events, ending = in_whole_lines(behavior).events, self.ending(in_whole_lines(behavior))
        if status := _exit_status(behavior):
            events, ending = events[:-1], [Word("exits", "abort"), " with ", *self.datum(*status)]
        told = self.events(events)
        return [*told, *([", then "] if told else []), *ending]

    def explained(self, behavior: Behavior) -> Phrase:
        """The behavior, and where its poison or its UB comes from."""
        causes = causes_in(behavior)
        reasons = "; ".join(map(because, causes))
        source = source_of(causes[-1]) if causes else None
        if source and source.file.is_c and not isinstance(behavior.ending, UndefinedBehavior):
            reasons += ", which is undefined behavior in C"
        note: Phrase = [" ", Word(f"({reasons})", "note")] if reasons else []
        return [*self.behavior(behavior), *note]

    def _in_play(self, named: Iterable[tuple[str, Datum]]) -> list[tuple[str, Datum]]:
        """Those of the named values that are not `idle`."""
        return [(name, value) for name, value in named if name not in self.idle]


def _stream_of(event: Event) -> str:
    """Where it goes, if it is a byte of output."""
    written = output.written_by(event.callee)
    return written[0] if written and not event.arguments else ""


def in_whole_lines(behavior: Behavior) -> Behavior:
    """The same behavior. If it prints forever, its cycle is turned so as to end with a line."""
    ending, newline = behavior.ending, output.writing("stdout", "\n")
    if not isinstance(ending, RunsForever):
        return behavior
    ends = [at + 1 for at, event in enumerate(ending.cycle) if event.callee == newline]
    if not ends or len(ending.cycle) in ends:
        return behavior
    first, rest = ending.cycle[: ends[0]], ending.cycle[ends[0] :]
    return Behavior(behavior.events + first, replace(ending, cycle=rest + first))


def _exit_status(behavior: Behavior) -> tuple[Datum, ...]:
    """The argument of the call to C's exit with which it ends, if it does."""
    last = behavior.events[-1] if behavior.events else None
    never_returns = getattr(behavior.ending, "after_noreturn", False)
    if last and never_returns and last.callee in ("exit", "_Exit") and not last.memory:
        return last.arguments if len(last.arguments) == 1 else ()
    return ()


def causes_in(behavior: Behavior) -> list[Cause]:
    causes = [s.cause for s in behavior._scalars() if isinstance(s, Poison) and s.cause]
    if isinstance(behavior.ending, UndefinedBehavior) and not behavior.ending.after_noreturn:
        causes.append(behavior.ending.cause)
    return list(dict.fromkeys(causes))[-2:]
