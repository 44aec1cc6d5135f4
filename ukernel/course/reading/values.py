"""What a written term means at a type."""

import re
from collections.abc import Iterator, Sequence

from ukernel.course.reading.scanner import Impossible
from ukernel.course.reading.terms import (
    ELLIPSIS,
    Atom,
    Choice,
    Group,
    InLanes,
    Pointer,
    Range,
    Term,
    cut_short,
)
from ukernel.inputs.arguments import Argument
from ukernel.inputs.choices import chosen, special_pointer
from ukernel.ir import types as ir
from ukernel.ir.errors import InvalidRequest
from ukernel.semantics import values
from ukernel.semantics.numbers import Numbers, Span
from ukernel.semantics.objects import FIRST_OBJECT, NULL, WILD
from ukernel.semantics.values import Addresses, Datum, Number, Scalar

MOST_LISTED = 1 << 16
NumberType = ir.IntegerType | ir.FloatType
_NO_NUMBERS = Atom("poison"), Atom("undef"), Atom("ub")


def alternatives(terms: Sequence[Term], type: ir.Type) -> list[Term]:
    """One term for each thing that a list such as "2, 3, poison or UB" offers."""
    offered = list(_flattened(terms, type))
    if not isinstance(type, NumberType):
        return offered
    numbers = [t for t in offered if isinstance(t, Atom | Range) and t not in _NO_NUMBERS]
    others = [term for term in offered if term not in numbers]
    return [*others, Choice(False, tuple(numbers))] if numbers else others


def _flattened(terms: Sequence[Term], type: ir.Type) -> Iterator[Term]:
    for term in terms:
        # Brackets hold alternatives if there are more of them than the type takes.
        is_set = isinstance(term, Group) and _depth(term) > _rank(type) and term.items
        if isinstance(term, Group | Choice) and (is_set or _is_one_of(term)):
            yield from _flattened(term.items, type)
        else:
            yield term


def _is_one_of(term: Term) -> bool:
    return isinstance(term, Choice) and not term.is_undefined


def _depth(term: Term) -> int:
    """How many brackets open before its first element."""
    return 1 + max(map(_depth, term.items[:1]), default=0) if isinstance(term, Group) else 0


def _rank(type: ir.Type) -> int:
    if isinstance(type, ir.VectorType | ir.TensorType | ir.MemRefType):
        return len(type.shape) + _rank(type.element)
    if isinstance(type, NumberType) or type == ir.POINTER:
        return 0
    return 1 + max(map(_rank, ir.parts_of(type)[:1]), default=0)


def value_of(term: Term, type: ir.Type, addresses: Addresses) -> Datum:
    """The brackets give the shape of a tensor, so a prediction can be wrong about that too."""
    if isinstance(type, NumberType):
        return values.typed(_scalar(term, type), type)
    if term == Atom("freed"):
        return values.Aggregate((), values.FREED)
    if type == values.FREED:
        raise Impossible("no execution leaves a value there.")
    if type == ir.POINTER:
        return values.Aggregate(_pointer(term, addresses), type, addresses)
    if isinstance(type, ir.VectorType | ir.TensorType | ir.MemRefType):
        shape, terms = _elements(term, type.shape)
        types: Sequence[ir.Type] = [type.element] * len(terms)
        kind = ir.VectorType if isinstance(type, ir.VectorType) else ir.TensorType
        type = kind(shape, type.element)
    else:
        types = ir.parts_of(type)
        terms = list(_parts(term, type, len(types)))
    parts = (value_of(*part, addresses) for part in zip(terms, types, strict=True))
    return values.Aggregate([s for part in parts for s in values.scalars_of(part)], type, addresses)


def _parts(term: Term, type: ir.Type, count: int) -> Sequence[Term]:
    if isinstance(type, values.LanesPresent) and isinstance(term, InLanes):
        return [Atom(str(int(lane in term.lanes))) for lane in range(count)]
    if not isinstance(type, values.PerLane):
        if len(parts := _items(term, count)) != count:
            raise InvalidRequest(f"a {type} has {count} parts, not {len(parts)}.")
        return parts
    items = term.items if isinstance(term, Group) else (term,)
    by_lane = {n: t.term for t in items if isinstance(t, InLanes) and t.term for n in t.lanes}
    by_lane = by_lane or dict(enumerate(items))
    if sorted(by_lane) != list(range(count)) or ELLIPSIS in items:
        example = " | ".join(map(str, range(count)))
        raise InvalidRequest(f"give a value for each of the {count} lanes, as in ({example}).")
    return [by_lane[lane] for lane in range(count)]


def _items(term: Term, count: int | None) -> Sequence[Term]:
    if term in (Atom("poison"), Atom("undef")) and count is not None:
        return [term] * count
    if not isinstance(term, Group):
        raise InvalidRequest(
            "one value stands where several elements should. Write them in brackets, as in "
            "[1, poison], or for a matrix [[1, 2], [3, 4]]."
        )
    if ELLIPSIS in term.items:
        raise cut_short()
    return term.items


def _elements(term: Term, declared: Sequence[ir.Extent]) -> tuple[tuple[int, ...], list[Term]]:
    """The shape that the brackets make, and each element."""
    if not declared:
        return (), [term]
    rows = [_elements(item, declared[1:]) for item in _items(term, declared[0])]
    shapes = {shape for shape, _ in rows} or {tuple(size or 0 for size in declared[1:])}
    if len(shapes) > 1:
        raise InvalidRequest("the rows differ in length.")
    return (len(rows), *shapes.pop()), [element for _, row in rows for element in row]


def _pointer(term: Term, addresses: Addresses) -> tuple[Scalar, Scalar]:
    match term:
        case Atom("poison" | "undef" as word):
            return special_pointer("result", word)
        case Pointer(name, elements, bytes):
            at = [each for each, _ in addresses.buffers].index(name)
            object, offset = FIRST_OBJECT + at, elements * addresses.buffers[at][1] + bytes
        case Atom(text) if text.startswith("null"):
            object, offset = NULL, int(text.removeprefix("null") or 0)
        case Atom(text) if text.startswith("address"):
            object, offset = WILD, int(text.split()[1], 16)
        case _:
            raise InvalidRequest("a pointer is wanted, such as &p[1] or null.")
    return Number(object, ir.OBJECT.width), Number(offset, 64)


def _scalar(term: Term, type: NumberType) -> Scalar:
    while isinstance(term, Group) and len(term.items) == 1:
        term = term.items[0]
    if term == Atom("poison"):
        return values.Poison(type.width)
    if term == Atom("undef"):
        return values.undef(type.width)
    members = list(_flattened(term.items if isinstance(term, Choice) else [term], type))
    numbers = (
        _floats(members, type) if isinstance(type, ir.FloatType) else _set(members, type.width)
    )
    is_undefined = isinstance(term, Choice) and term.is_undefined
    return (
        values.from_numbers(numbers)
        if is_undefined or numbers.count == 1
        else values.OneOf(numbers)
    )


def _floats(members: Sequence[Term], type: ir.Type) -> Numbers:
    refusal = InvalidRequest("a float is wanted, such as 1.5, -0.0, inf or nan.")
    texts = [each.text for each in members if isinstance(each, Atom)]
    try:
        said = re.sub(r"±(\S+)", r"\1 -\1", " ".join(texts))
        floats = chosen(Argument("result", type, None), said)
    except InvalidRequest:
        raise refusal from None
    if floats.numbers is None or floats.others or len(texts) < len(members):
        raise refusal
    return floats.numbers


def _set(members: Sequence[Term], width: int) -> Numbers:
    match members:
        case [Atom("even" | "odd" as parity)]:
            return _matching("?" * (width - 1) + str(int(parity == "odd")), width)
        case [Atom(text)] if "?" in text:
            size = 4 if text[1] == "x" else 1
            bits = ("?" * size if d == "?" else f"{int(d, 16):0{size}b}" for d in text[2:])
            return _matching("".join(bits), width)
        case [Atom(text)] if text.startswith("multiples"):
            step = int(text.split()[1])
            if step.bit_count() == 1:
                return _matching(("?" * width + f"{step:b}"[1:])[-width:], width)
            return _progression(range(0, 1 << width, step), width)
        case [Atom(), Atom(), *_, dots, Atom(text)] if dots == ELLIPSIS:
            first = [_integer(_text(each), width) for each in members[:-2]]
            listed = range(first[0], _integer(text, width) + 1, max(first[1] - first[0], 1))
            if list(listed[: len(first)]) != first or listed[-1] != listed.stop - 1:
                raise InvalidRequest("the numbers around the dots do not rise in equal steps.")
            return _progression(listed, width)
        case [Atom(low), dots, Atom(high)] if dots == ELLIPSIS:
            members = [Range(low, high)]
    if not members:
        raise InvalidRequest("the set is empty.")
    return Numbers.within(width, [span for each in members for span in _spans(each, width)])


def _matching(bits: str, width: int) -> Numbers:
    low, high = (int(bits.replace("?", digit), 2) for digit in "01")
    if high >> width:
        raise Impossible(f"that pattern has more bits than an i{width}.")
    return Numbers.within(width, [(low, high)], ~(low ^ high) & (1 << width) - 1)


def _progression(numbers: range, width: int) -> Numbers:
    if numbers[MOST_LISTED:]:
        raise InvalidRequest("that is too many numbers to list.")
    return Numbers.of(width, (number % (1 << width) for number in numbers))


def _spans(term: Term, width: int) -> list[Span]:
    ends = (term.low, term.high) if isinstance(term, Range) else (_text(term),) * 2
    (low, high), size = (_integer(end, width) for end in ends), 1 << width
    if low > high:
        raise InvalidRequest(f"the range {low}..{high} is empty.")
    return [(0, high), (low + size, size - 1)] if low < 0 <= high else [(low % size, high % size)]


def _text(term: Term) -> str:
    if term == ELLIPSIS:
        raise cut_short()
    if not isinstance(term, Atom):
        raise InvalidRequest("a number is wanted where something else stands.")
    return term.text


def _integer(text: str, width: int) -> int:
    half = 1 << width - 1
    named = {"false": 0, "true": 1, "int_min": -half, "int_max": half - 1, "uint_max": 2 * half - 1}
    if (name := re.sub(r"int\d+", "int", text)) in named:
        return named[name]
    if power := re.fullmatch(r"([-+]?)2[*^]+(\d+)(.*)", text):
        number = int(f"{power[1]}1") * (1 << int(power[2])) - bool(power[3])
    elif width > 2 and re.fullmatch(f"[01]{{{width}}}", text):
        number = int(text, 2)  # Read as decimal, so many digits would not fit.
    else:
        try:
            number = int(text, 0 if re.match("[-+]?0[xb]", text) else 10)
        except ValueError:
            raise InvalidRequest(f'"{text[:40]}" stands where an i{width} should.') from None
    if not -half <= number < 2 * half:
        raise Impossible(f"{text} does not fit in an i{width}, whose arithmetic wraps around.")
    return number
