"""How numbers, values, inputs and behaviors are written, in words that need no legend."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, islice, pairwise
from math import prod

from ukernel.inputs.arguments import Argument, Box, Compound, Input, label
from ukernel.ir.floats import show_float
from ukernel.ir.types import (
    POINTER,
    ArrayType,
    FloatType,
    PointerType,
    StructType,
    TensorType,
    Type,
    VectorType,
    as_signed,
    parts_of,
)
from ukernel.notation.floats import floats_in_words, is_computed_nan
from ukernel.notation.phrases import Phrase, Word, amount, joined, plain
from ukernel.semantics.behaviors import (
    PRINT_TEXT,
    Aborts,
    Behavior,
    Event,
    Returns,
    RunsForever,
    UndefinedBehavior,
)
from ukernel.semantics.memory.objects import FIRST_OBJECT, NULL, WILD
from ukernel.semantics.numbers import Numbers, Span
from ukernel.semantics.values import (
    Addresses,
    Aggregate,
    Cause,
    Company,
    Datum,
    Descriptor,
    Float,
    Marker,
    Number,
    OneOf,
    PerLane,
    Poison,
    Scalar,
    Sparse,
    Undefined,
    name_lanes,
    shape_of,
    shown_types,
    with_extents,
)

_MOST_EVENTS = 6
_MOST_RUNS = 5
_MOST_ELEMENTS = 16
_MOST_LISTED = 8
MOST_LANES_SHOWN = 8


def because(cause: Cause) -> str:
    return f"line {cause.line}: {cause.reason}" if cause.line else cause.reason


@dataclass(frozen=True)
class Notation:
    signed: bool = False
    # Of a group too wide to write out, the lanes that are not to be left out.
    lanes: tuple[int, ...] = ()
    # The parts of an input that play no part, and so go unmentioned.
    idle: frozenset[str] = frozenset()

    def reading(self, number: int, width: int) -> int:
        return as_signed(number, width) if self.signed and width > 1 else int(number)

    def number(self, number: int, width: int) -> str:
        if width == 1:
            return "true" if number else "false"
        value = self.reading(number, width)
        return str(value) if abs(value) < 10**40 else f"{value:#x}"[:40] + "…"

    def numbers(self, numbers: Numbers) -> str:
        """As a list, ranges, a progression or a bit pattern: whichever is short and exact."""
        width, count = numbers.width, numbers.count
        is_few = count <= (8 if numbers.is_every else 1 << 12)
        listed = sorted(self.reading(n, width) for n in numbers) if is_few else []
        runs = _merged((n, n) for n in listed) if listed else self._wide_runs(numbers)

        def show(value: int) -> str:
            return self.number(value % (1 << width), width)

        if 0 < len(runs) <= _MOST_RUNS or 0 < len(listed) <= 8:
            return ", ".join(
                f"{show(low)}..{show(high)}"
                if high > low + 1
                else ", ".join(map(show, sorted({low, high})))
                for low, high in runs
            )
        is_whole_pattern = count == 1 << (width - numbers.fixed.bit_count())
        if is_whole_pattern and numbers.fixed == 1:
            return f"the {'odd' if numbers.ones else 'even'} numbers"
        if is_whole_pattern and not numbers.ones and (numbers.fixed + 1).bit_count() == 1:
            return f"the multiples of {numbers.fixed + 1}"
        if listed and len({b - a for a, b in pairwise(listed)}) == 1:
            return f"{show(listed[0])}, {show(listed[1])}, {show(listed[2])}, …, {show(listed[-1])}"
        if is_whole_pattern:
            return _pattern(numbers)
        first = listed[:5] or [self.reading(n, width) for n in islice(numbers, 5)]
        return f"{', '.join(map(show, first))}, … ({amount(count, 'number')})"

    def _wide_runs(self, numbers: Numbers) -> list[Span]:
        width, half = numbers.width, 1 << (numbers.width - 1)
        if sum(high - low + 1 for low, high in numbers.spans) != numbers.count:
            return []
        halves = [
            (self.reading(start, width), self.reading(end, width))
            for low, high in numbers.spans
            for start, end in ((low, min(high, half - 1)), (max(low, half), high))
            if start <= end
        ]
        return _merged(sorted(halves))

    def floats(self, numbers: Numbers) -> str:
        return floats_in_words(numbers)

    def _among(self, value: Undefined | OneOf) -> str:
        words = self.floats(value.numbers) if value.is_float else self.numbers(value.numbers)
        return f"{{{words}}}" if "," in words and not words.endswith(")") else words

    def scalar(self, value: Scalar) -> Word:
        match value:
            case Float():
                return Word(show_float(value, value.width), "number")
            case Undefined(numbers, is_float=True) if Numbers.floats(numbers.width) <= numbers:
                return Word(f"any f{numbers.width}", "undef")
            case Number():
                return Word(self.number(value, value.width), "number")
            case Poison():
                return Word("poison", "poison")
            case Undefined(numbers) if numbers.is_every:
                return Word(f"any i{numbers.width}", "undef")
            case Undefined(numbers):
                return Word(f"any of {self._among(value)}", "undef")
            case OneOf(numbers) if is_computed_nan(value) and "," not in self.floats(numbers):
                return Word(self.floats(numbers), "number")
            case OneOf(numbers) if numbers.is_every and numbers.width > 16:
                return Word(f"one of {amount(numbers.count, 'number')}", "choice")
        return Word(f"one of {self._among(value)}", "choice")

    def datum(self, value: Datum) -> Phrase:
        if isinstance(value, Aggregate):
            return self._whole(value, self.datum)
        return [self.scalar(value)]

    def _whole(self, value: Aggregate, show: Callable[[Scalar], Phrase]) -> Phrase:
        """As LLVM writes it: {1, 2} for a struct, <1, 2> for a vector, and [1, 2] for the rest."""

        taken = 0

        def counted() -> Iterator[Scalar]:
            nonlocal taken
            for scalar in value:
                taken += 1
                yield scalar

        def stressed(sizes: Sequence[int]) -> list[int]:
            """Of the next parts, which have these sizes, those that must be shown."""
            ends = list(accumulate(sizes, initial=taken))
            places = (at for at in value._stressed if ends[0] <= at < ends[-1])
            return sorted({bisect_right(ends, at) - 1 for at in places})

        def sizes_of(types: Iterable[Type]) -> list[int]:
            return [len(shown_types(type)) for type in types]

        def written(type: Type, rest: Iterator[Scalar]) -> Phrase:
            match type:
                case Marker(word=word):
                    return [Word(word, "note")]
                case Sparse(size=size):
                    wanted = stressed(sizes_of(type.fields))
                    held: list[Phrase] = [
                        [f"byte {at:,}: ", *written(own, rest)] for at, own in type.pieces
                    ]
                    held = _around(held, wanted, numbered=False) if wanted else held
                    whole = [] if size is None else [[Word(bytes_in_words(size), "note")]]
                    return ["{", *joined("; ", [*whole, *held]), "}"]
                case _ if isinstance(type, PointerType):
                    return [self._pointer(next(rest), next(rest), value._addresses)]
                case Descriptor(fields, memref=memref):
                    base, numbers = written(POINTER, rest), [next(rest) for _ in fields[1:]]
                    known = [each for each in numbers if isinstance(each, Number)]
                    if len(known) < len(numbers):
                        return base
                    exact = with_extents(memref, (each.signed for each in known))
                    return [*base, " as ", Word(str(exact), "code")]
                case PerLane(fields):
                    return self._by_lane([written(each, rest) for each in fields])
                case Company(fields):
                    bits = [next(rest) for _ in fields]
                    if all(isinstance(bit, Number) for bit in bits) and any(bits):
                        among = f"among {name_lanes(n for n, bit in enumerate(bits) if bit == 1)}"
                        return [Word(among if bits.count(Number(1, 1)) > 1 else "alone", "note")]
                    return ["among lanes ", *self._by_lane(list(map(show, bits)))]
                case VectorType() | TensorType():
                    return rows(type, shape_of(type), rest)
                case StructType() | ArrayType():
                    wanted = stressed(sizes_of(parts_of(type)))
                    parts = [written(part, rest) for part in parts_of(type)]
                    return _bracketed("{}" if isinstance(type, StructType) else "[]", parts, wanted)
            return show(next(rest))

        def rows(
            type: VectorType | TensorType, shape: Sequence[int], rest: Iterator[Scalar]
        ) -> Phrase:
            if not shape:
                return written(type.element, rest)
            wanted = stressed([prod(shape[1:]) * len(shown_types(type.element))] * shape[0])
            parts = [rows(type, shape[1:], rest) for _ in range(shape[0])]
            return _bracketed("<>" if isinstance(type, VectorType) else "[]", parts, wanted)

        return written(value.type, counted())

    def _by_lane(self, values: Sequence[Phrase]) -> Phrase:
        if len(values) > MOST_LANES_SHOWN:
            values = self._with_their_lanes(dict(enumerate(values)))
        return ["(", *joined(" | ", values), ")"]

    def _with_their_lanes(self, told: Mapping[int, Phrase]) -> list[Phrase]:
        """Lanes of which the same is told go together. Of many phrases, only a few are given."""
        alike: dict[tuple[str | Word, ...], list[int]] = {}
        for lane, phrase in told.items():
            alike.setdefault(tuple(phrase), []).append(lane)
        if len(told) <= MOST_LANES_SHOWN or len(alike) <= _MOST_RUNS:
            return [[*phrase, f" in {name_lanes(lanes)}"] for phrase, lanes in alike.items()]
        first, second, *_, last = told
        wanted = {first, *(self.lanes or (second, last))}
        shown = groupby(lane if lane in wanted else None for lane in told)
        return [["…"] if lane is None else [*told[lane], f" in lane {lane}"] for lane, _ in shown]

    def _pointer(self, object: Scalar, offset: Scalar, addresses: Addresses) -> Word:
        """As in C: &p[1], or &p[0]+1 for a byte beyond that."""
        if isinstance(object, Poison) or isinstance(offset, Poison):
            return Word("poison", "poison")
        if not isinstance(object, Number) or not isinstance(offset, Number):
            is_any = isinstance(offset, Undefined) and offset.numbers.is_every
            kind = "choice" if OneOf in (type(object), type(offset)) else "undef"
            return Word("undef" if is_any else "one of several pointers", kind)
        if not 0 <= object - FIRST_OBJECT < len(addresses.buffers):
            if object == WILD:
                return Word(f"address {offset:#x}", "number")
            is_null = object == NULL and not offset
            return Word("null" if is_null else f"null+{offset.signed}", "number")
        name, step = addresses.buffers[object - FIRST_OBJECT]
        index, bytes = divmod(offset.signed, step)
        if name[0] == "@":
            return Word(f"{name}{offset.signed:+}" if offset else name, "number")
        if name[0] == "%" or name.endswith("]"):
            return Word(f"→ {name}" + (f", byte {offset.signed}" if offset else ""), "number")
        return Word(f"&{name}[{index}]" + (f"+{bytes}" if bytes else ""), "number")

    def argument(self, value: Datum) -> Word:
        """A value as one would type it for an input."""
        if isinstance(value, Aggregate):
            phrase = self._whole(value, lambda scalar: [self.argument(scalar)])
            only = phrase[0] if len(phrase) == 1 else None
            return only if isinstance(only, Word) else Word(plain(phrase), "code")
        if isinstance(value, Undefined):
            among = self.floats(value.numbers) if value.is_float else self.numbers(value.numbers)
            return Word("undef" if value.numbers.is_every else f"{{{among}}}", "undef")
        return self.scalar(value)

    def input(self, input: Input) -> Phrase:
        shown = self._in_play(input.items())
        return joined(", ", ([f"{label(name)} = ", self.argument(v)] for name, v in shown))

    def _in_play(self, named: Iterable[tuple[str, Datum]]) -> list[tuple[str, Datum]]:
        return [(name, value) for name, value in named if name not in self.idle]

    def values_of(self, argument: Argument) -> Phrase:
        parts: list[Phrase] = [[self.argument(other)] for other in argument.others]
        if isinstance(argument, Compound):
            if len(parts) > _MOST_LISTED:
                parts[2:] = [[Word(f"… ({amount(len(parts), 'value')})", "note")]]
            parts[:0] = [self._boxes(argument.boxes)] if argument.boxes else []
        elif numbers := argument.numbers:
            if isinstance(argument.type, FloatType):
                is_all = Numbers.floats(numbers.width) <= numbers
                words = "each number" if is_all else self.floats(numbers)
            else:
                is_all = numbers.is_every and numbers.width > 16
                words = "each number" if is_all else self.numbers(numbers)
            parts.insert(0, [Word(words, "number")])
        return joined(", ", parts)

    def _boxes(self, boxes: Sequence[Box]) -> Phrase:
        shapes = sorted(shape_of(box.type) for box in boxes)
        sizes = ["×".join(map(str, shape)) or "1" for shape in shapes]
        count = f"{', '.join(sizes[:-1])} or {sizes[-1]}" if sizes[1:] else sizes[0]
        lanes = dict.fromkeys(lane for box in boxes for lane in box.lanes)
        each = joined(" or ", map(self.values_of, lanes))
        noun = "element" if count == "1" else "elements"
        return [f"{count} {noun} (", *each, ")"] if lanes else ["[]"]

    def events(self, events: Sequence[Event]) -> Phrase:
        by_lane: dict[int, list[Event]] = {}
        for event in events:
            if event.lane is None:
                return self._in_order(events)
            by_lane.setdefault(event.lane, []).append(event)
        told = {lane: self._in_order(by_lane[lane]) for lane in sorted(by_lane)}
        return joined("; ", self._with_their_lanes(told))

    def _in_order(self, events: Sequence[Event]) -> Phrase:
        if len(events) > _MOST_EVENTS:
            skipped = f", … {len(events) - _MOST_EVENTS + 1} more …, "
            first, last = events[: _MOST_EVENTS - 2], events[-1:]
            return [*self._in_order(first), skipped, *self._in_order(last)]
        calls = (
            [Word(event.callee, "event")]
            if event.callee.startswith(PRINT_TEXT) and not event.arguments
            else [
                Word(f"{event.callee}(", "event"),
                *joined(", ", map(self.datum, event.arguments)),
                Word(")", "event"),
                *([" with ", *self._memory(event.memory)] if event.memory else []),
            ]
            for event in events
        )
        return joined(", ", calls)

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
                return [Word("repeats forever", "endless"), " ", *self.events(cycle), ", ", ub]
            case RunsForever(cycle) if cycle:
                return [Word("repeats forever", "endless"), " ", *self.events(cycle)]
            case RunsForever():
                return [Word("runs forever", "endless")]
            case UndefinedBehavior(after_noreturn=True):
                return [Word("never returns", "abort")]
        return [Word("undefined behavior", "ub")]

    def behavior(self, behavior: Behavior) -> Phrase:
        events = [*self.events(behavior.events), ", then "] if behavior.events else []
        return [*events, *self.ending(behavior)]

    def explained(self, behavior: Behavior) -> Phrase:
        """The behavior, and where its poison or its UB comes from."""
        reasons = "; ".join(map(because, causes_in(behavior)))
        note: Phrase = [" ", Word(f"({reasons})", "note")] if reasons else []
        return [*self.behavior(behavior), *note]


def causes_in(behavior: Behavior) -> list[Cause]:
    causes = [s.cause for s in behavior._scalars() if isinstance(s, Poison) and s.cause]
    if isinstance(behavior.ending, UndefinedBehavior) and not behavior.ending.after_noreturn:
        causes.append(behavior.ending.cause)
    return list(dict.fromkeys(causes))[-2:]


def bytes_in_words(size: int) -> str:
    return f"{size:,} byte{'s' * (size != 1)}"


def _around(parts: Sequence[Phrase], wanted: Sequence[int], numbered: bool) -> list[Phrase]:
    """Just the first few of the wanted parts, with their indexes as C writes them."""
    shown: list[Phrase] = []
    for is_shown, run in groupby(range(len(parts)), wanted[:_MOST_LISTED].__contains__):
        shown += [[f"[{at}] = " * numbered, *parts[at]] for at in run] if is_shown else [["…"]]
    return shown


def _bracketed(brackets: str, parts: Sequence[Phrase], wanted: Sequence[int] = ()) -> Phrase:
    if len(parts) > _MOST_ELEMENTS and wanted:
        parts = _around(parts, wanted, numbered=True)
    elif len(parts) > _MOST_ELEMENTS:
        parts = [*parts[: _MOST_ELEMENTS - 4], [f"… {len(parts) - _MOST_ELEMENTS + 4:,} more"]]
    return [brackets[0], *joined(", ", parts), brackets[1]]


def _merged(ascending: Iterable[Span]) -> list[Span]:
    runs: list[Span] = []
    for low, high in ascending:
        runs.append((runs.pop()[0] if runs and runs[-1][1] + 1 == low else low, high))
    return runs


def _pattern(numbers: Numbers) -> str:
    bits = "".join(
        str(numbers.ones >> place & 1) if numbers.fixed >> place & 1 else "?"
        for place in reversed(range(numbers.width))
    )
    nibbles = [bits[start : start + 4] for start in range(0, len(bits), 4)]
    if len(bits) > 8 and all(n == "????" or (len(n) == 4 and "?" not in n) for n in nibbles):
        return "0x" + "".join("?" if "?" in n else f"{int(n, 2):X}" for n in nibbles)
    return f"0b{bits}"
