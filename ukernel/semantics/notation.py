"""How numbers, sets of numbers and values are written, in words that need no legend."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby, islice, pairwise, takewhile
from math import prod

from ukernel.ir import types as ir
from ukernel.ir.floats import infinity, show_float
from ukernel.phrases import Phrase, Word, amount, joined, plain
from ukernel.records import record
from ukernel.semantics.numbers import Numbers, Span
from ukernel.semantics.objects import FIRST_OBJECT, NULL, WILD
from ukernel.semantics.values import (
    Addresses,
    Aggregate,
    Datum,
    Descriptor,
    Float,
    LanesPresent,
    Number,
    OneOf,
    PerLane,
    Poison,
    Scalar,
    Sparse,
    TooLarge,
    Undefined,
    WordType,
    shape_of,
    shown_types,
    with_extents,
)

_MOST_RUNS = 5
_MOST_ELEMENTS = 16
MOST_LISTED = 8
MOST_LANES_SHOWN = 8


@record
class ValueNotation:
    """Each method gives text, or a Phrase. `signed` says how to read the top bit of a number."""

    signed: bool = False
    # In a group too wide to write out, the lanes that must be shown.
    lanes: tuple[int, ...] = ()
    # The parts of an input that play no part, and so go unmentioned.
    idle: frozenset[str] = frozenset()

    def reading(self, number: int, width: int) -> int:
        return ir.as_signed(number, width) if self.signed and width > 1 else int(number)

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
        """The runs of consecutive members of a set too large to list; none if it skips numbers."""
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

    def _set(self, value: Undefined | OneOf) -> str:
        return floats_in_words(value.numbers) if value.is_float else self.numbers(value.numbers)

    def _among(self, value: Undefined | OneOf) -> str:
        words = self._set(value)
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
            case OneOf(numbers) if is_computed_nan(value) and "," not in floats_in_words(numbers):
                return Word(floats_in_words(numbers), "number")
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

        def sizes_of(types: Iterable[ir.Type]) -> list[int]:
            return [len(shown_types(type)) for type in types]

        def written(type: ir.Type, rest: Iterator[Scalar]) -> Phrase:
            match type:
                case WordType(word=word):
                    return [Word(word, "note")]
                case Sparse(size=size):
                    wanted = stressed(sizes_of(type.fields))
                    held: list[Phrase] = [
                        [f"byte {at:,}: ", *written(own, rest)] for at, own in type.pieces
                    ]
                    held = _around(held, wanted, numbered=False) if wanted else held
                    whole = [] if size is None else [[Word(bytes_in_words(size), "note")]]
                    return ["{", *joined("; ", [*whole, *held]), "}"]
                case _ if isinstance(type, ir.PointerType):
                    return [self._pointer(next(rest), next(rest), value._addresses)]
                case Descriptor(fields, memref=memref):
                    base, numbers = written(ir.POINTER, rest), [next(rest) for _ in fields[1:]]
                    known = [each for each in numbers if isinstance(each, Number)]
                    if len(known) < len(numbers):
                        return base
                    exact = with_extents(memref, (each.signed for each in known))
                    return [*base, " as ", Word(str(exact), "code")]
                case PerLane(fields):
                    return self._by_lane([written(each, rest) for each in fields])
                case LanesPresent(fields):
                    bits = [next(rest) for _ in fields]
                    if all(isinstance(bit, Number) for bit in bits) and any(bits):
                        among = f"among {name_lanes(n for n, bit in enumerate(bits) if bit == 1)}"
                        return [Word(among if bits.count(Number(1, 1)) > 1 else "alone", "note")]
                    return ["among lanes ", *self._by_lane(list(map(show, bits)))]
                case TooLarge():
                    return [Word("too many elements to list", "note")]
                case ir.VectorType() | ir.TensorType():
                    return rows(type, shape_of(type), rest)
                case ir.StructType() | ir.ArrayType():
                    wanted = stressed(sizes_of(ir.parts_of(type)))
                    parts = [written(part, rest) for part in ir.parts_of(type)]
                    brackets = "{}" if isinstance(type, ir.StructType) else "[]"
                    return _bracketed(brackets, parts, wanted)
            return show(next(rest))

        def rows(
            type: ir.VectorType | ir.TensorType, shape: Sequence[int], rest: Iterator[Scalar]
        ) -> Phrase:
            if not shape:
                return written(type.element, rest)
            wanted = stressed([prod(shape[1:]) * len(shown_types(type.element))] * shape[0])
            parts = [rows(type, shape[1:], rest) for _ in range(shape[0])]
            return _bracketed("<>" if isinstance(type, ir.VectorType) else "[]", parts, wanted)

        return written(value.type, counted())

    def _by_lane(self, values: Sequence[Phrase]) -> Phrase:
        if len(values) > MOST_LANES_SHOWN:
            values = self._with_their_lanes(dict(enumerate(values)))
        return ["(", *joined(" | ", values), ")"]

    def _with_their_lanes(self, told: Mapping[int, Phrase]) -> list[Phrase]:
        """One phrase for each set of lanes that say the same; or, of many, just a few."""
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
            return Word("undef" if value.numbers.is_every else f"{{{self._set(value)}}}", "undef")
        return self.scalar(value)


def bytes_in_words(size: int) -> str:
    return f"{size:,} byte{'s' * (size != 1)}"


def _around(parts: Sequence[Phrase], wanted: Sequence[int], numbered: bool) -> list[Phrase]:
    """Just the first few of the wanted parts, with their indexes as C writes them."""
    shown: list[Phrase] = []
    for is_shown, run in groupby(range(len(parts)), wanted[:MOST_LISTED].__contains__):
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


def name_lanes(lanes: Iterable[int]) -> str:
    """As in "lanes 0 and 2". Many are cut short, as in "lanes 0..31" or "lanes 1, 3, …, 63"."""
    numbers = sorted(set(lanes))
    *others, last = names = list(map(str, numbers))
    if len(numbers) <= 8:
        return f"lanes {', '.join(others)} and {last}" if others else f"lane {last}"
    step = numbers[1] - numbers[0]
    if step > 1 and numbers == list(range(numbers[0], numbers[-1] + 1, step)):
        return f"lanes {names[0]}, {names[1]}, …, {last}"
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    shown = [f"{run[0]}..{run[-1]}" if run[1:] else str(run[0]) for run in runs[:4]]
    more = f" and {sum(map(len, runs[4:]))} more" if runs[4:] else ""
    return f"lanes {', '.join(shown)}{more}"


def floats_in_words(numbers: Numbers) -> str:
    """As in "1.0, ±nan", where a NaN is there with both signs."""
    width, sign = numbers.width, 1 << (numbers.width - 1)

    def word(bits: int) -> str:
        is_pair = _is_nan(bits, width) and bits ^ sign in numbers
        return "±" + show_float(bits & ~sign, width) if is_pair else show_float(bits, width)

    some = list(islice(numbers, 2 * MOST_LISTED + 1))
    words = list(dict.fromkeys(map(word, some)))
    if len(some) == numbers.count and len(words) <= MOST_LISTED:
        return ", ".join(words)
    words = list(map(word, takewhile(lambda n: not _is_nan(n, width), some[:MOST_LISTED])))
    words += ["NaNs"] * (len(words) < MOST_LISTED)
    return f"{', '.join(words)}, … ({amount(numbers.count, 'number')})"


def is_computed_nan(value: OneOf) -> bool:
    """Whether it is only a choice among a few NaNs, which a reader sees as one outcome."""
    numbers = value.numbers
    is_few = value.is_float and numbers.count <= 2 * MOST_LISTED
    return is_few and all(_is_nan(bits, numbers.width) for bits in numbers)


def _is_nan(bits: int, width: int) -> bool:
    return bits & ((1 << width - 1) - 1) > infinity(width)
