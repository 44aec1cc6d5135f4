"""Reads the values that a user chose for the arguments, from text or from Python's values."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ukernel.inputs.arguments import Argument, CompoundArgument, Special, poison_for
from ukernel.inputs.process import texts_in
from ukernel.ir.errors import InvalidRequest, require_type, suggestion
from ukernel.ir.floats import bits_of
from ukernel.ir.types import MAX_ELEMENTS, OBJECT, POINTER, FloatType, TensorType, Type, parts_of
from ukernel.semantics import values
from ukernel.semantics.numbers import Numbers, Span
from ukernel.semantics.objects import ANY, FIRST_OBJECT, NULL
from ukernel.semantics.values import Aggregate, Datum, Float, Number, Poison, Scalar, Undefined

# Text such as "x=0..3 no-undef", or a mapping such as {"x": range(4), "y": "poison"}.
InputChoice = str | Mapping[str, object] | None
_OPENING, _CLOSING = "[<{", "]>}"
_NAME = r"@?[\w.$-]+(?:#\d+|\(\))?(?:\.\d+)?(?:\[\])?"
_WORDS = ("any", "poison", "undef")


def read_choice(choice: InputChoice) -> tuple[dict[str, object], list[Special]]:
    """What is said of each argument, and which kinds of value are ruled out."""
    require_type(choice, str | Mapping | None, 'inputs are text such as "x=3", or a dict')
    if not isinstance(choice, str):
        return {str(name).removeprefix("%"): v for name, v in (choice or {}).items()}, []
    named, choice = texts_in(choice)
    exclusion = r"(?<![\w%.])no[- ](undef|poison)\b"
    words = re.findall(exclusion, choice)
    kinds: list[Special] = [Poison if word == "poison" else Undefined for word in words]
    assignment = rf"%?((?:{_NAME}\s+after\s+)?{_NAME})\s*="
    stray, *pairs = re.split(assignment, re.sub(exclusion, " ", choice))
    if stray.strip(" ,;") not in ("", "all"):
        raise InvalidRequest(
            f"{stray.strip()} is not a choice of inputs. Write one such as x=3, x=0..7,poison, "
            "no-undef or no-poison."
        )
    for written, said in zip(pairs[::2], pairs[1::2], strict=True):
        name = " ".join(written.split())
        named[name] = f"{named.get(name, '')} {said}".strip()
    return named, kinds


def chosen(argument: Argument, choice: object) -> Argument:
    if isinstance(argument, CompoundArgument):
        if isinstance(choice, str) and choice.strip() == "any":
            return argument.plain
        listed = (_compound(argument, each) for each in _compounds(argument, choice))
        return replace(argument, boxes=(), others=tuple(dict.fromkeys(listed)), is_open=False)
    width = argument.width
    spans: list[Span] = []
    others: list[Scalar] = []
    for item in _items(choice):
        if item == "poison" or isinstance(item, Poison):
            others.append(poison_for(argument.name, width))
        elif item == "undef":
            others.append(values.undef(width))
        elif isinstance(item, Undefined) and item.numbers.width == width:
            others.append(item)
        elif isinstance(item, str) and item.startswith("{") and item.endswith("}"):
            inner = [span for part in _items(item[1:-1]) for span in _spans(argument, part)]
            value = values.from_numbers(Numbers.within(width, inner or _spans(argument, item)))
            spans += inner if isinstance(value, Number) else []
            others += [value] if isinstance(value, Undefined) else []
        else:
            spans += _spans(argument, item)
    others.sort(key=lambda other: isinstance(other, Undefined))
    special = tuple(dict.fromkeys(values.typed(other, argument.type) for other in others))
    numbers = Numbers.within(width, spans) if spans else None
    return replace(argument, numbers=numbers, others=special)


def chosen_one(argument: Argument, choice: object) -> Datum:
    own = chosen(argument, choice)
    if own.size != 1:
        raise InvalidRequest(f"{argument.label} needs a single value here, not {choice}.")
    if not own.numbers:
        return own.others[0]
    return values.typed(values.from_numbers(own.numbers), own.type)


def _spans(argument: Argument, item: object) -> list[Span]:
    """The ranges of unsigned numbers that an item such as "3" or "-2..5" stands for."""
    if isinstance(argument.type, FloatType):
        return _float_spans(argument, item)
    size = 1 << argument.width
    if item == "any":
        return [(0, size - 1)]
    try:
        ends = [_number(end) for end in str(item).split("..")]
        low, high = ends if len(ends) != 1 else ends * 2
    except ValueError:
        raise InvalidRequest(
            f"{item} is not a value for {argument.label}. Write a number, a range such as 0..7, "
            "any, poison, undef, or an undefined set such as {0,1}." + suggestion(str(item), _WORDS)
        ) from None
    if low > high:
        raise InvalidRequest(f"the range {item} is empty.")
    if low < -size // 2 or high >= size:
        message = f"{item} does not fit in {argument.label}, which is an {argument.type}."
        raise InvalidRequest(message)
    if low < 0 <= high:
        return [(0, high), (low + size, size - 1)]
    return [(low % size, high % size)]


def _float_spans(argument: Argument, item: object) -> list[Span]:
    if item == "any":
        return list((argument.numbers or Numbers.every(argument.width)).spans)
    try:
        payload = re.fullmatch(r"nan:(0x\w+)", str(item))
        bits = int(payload[1], 0) if payload else bits_of(float(str(item)), argument.width)
        bits |= (str(item).lower() == "-nan") << (argument.width - 1)
    except ValueError:
        raise InvalidRequest(
            f"{item} is not a value for {argument.label}. Write a number such as 1.5 or -0.0, inf, "
            "nan, any, poison or undef." + suggestion(str(item), (*_WORDS, "inf", "nan"))
        ) from None
    return [(bits % (1 << argument.width),) * 2]


def _items(choice: object) -> list[object]:
    if isinstance(choice, str):
        return re.findall(r"\{[^}]*\}|[^\s,;]+", re.sub(r"\s*\.\.\s*", "..", choice))
    if isinstance(choice, range) and choice.step == 1 and choice:
        return [f"{choice.start}..{choice.stop - 1}"]
    if isinstance(choice, Iterable):
        return [item for part in choice for item in _items(part)]
    return [int(choice) if isinstance(choice, int) and not isinstance(choice, Float) else choice]


def _number(text: str) -> int:
    truth = {"false": 0, "true": 1}
    return truth[text] if text in truth else int(text, 0)


def _compounds(argument: CompoundArgument, choice: object) -> list[object]:
    """Text may name several values. A Python list is one, unless it is a list of pointers."""
    if isinstance(choice, str):
        return _nested(choice)
    is_several = argument.type == POINTER and isinstance(choice, list | set)
    return list(choice) if is_several and isinstance(choice, Iterable) else [choice]


def listed_values(text: str) -> tuple[object, ...]:
    """Values that have no names, as in "3 undef {0,1} [1, 2]"."""
    return tuple(_nested(text) if re.search(r"[\[<]", text) else text.split())


def _nested(text: str) -> list[object]:
    """Words, in lists where the text has brackets."""
    levels: list[list[object]] = [[]]
    for word in re.findall(r"&[^\s,;]+|[][<>{}]|[^][<>{}\s,;]+", text):
        if word in _OPENING and len(levels) < 32:
            levels[-1].append(inner := list[object]())
            levels.append(inner)
        elif word in _CLOSING and levels[1:]:
            levels.pop()
        else:
            levels[-1].append(word)
    if levels[1:]:
        raise InvalidRequest(f"a bracket is left open in {text.strip()}.")
    return levels[0]


def _compound(argument: CompoundArgument, given: object) -> Aggregate:
    if isinstance(given, Aggregate) and (given in argument or _is_pointer_for(argument, given)):
        return Aggregate(given, given.type, argument.addresses)
    if argument.type == POINTER:
        return Aggregate(_pointer(argument, given), POINTER, argument.addresses)
    given = given.tolist() if hasattr(given, "tolist") else given
    form = given.type if isinstance(given, Aggregate) else _form(argument, given)
    leaves, words = values.shown_types(form), _flattened(given)
    words *= 1 if isinstance(given, list | tuple) else len(leaves)
    if len(words) != len(leaves) or not _fits(form, argument.type):
        raise InvalidRequest(
            f"{argument.label} is a {argument.type}, so give a value for each element, in "
            f"brackets: {_example(argument.forms[0])}."
        )
    lanes = (Argument(argument.name, leaf, None) for leaf in leaves)
    scalars = [s for s in map(chosen_one, lanes, words) if not isinstance(s, Aggregate)]
    name = argument.name
    parts = (poison_for(name, s.width, True) if isinstance(s, Poison) else s for s in scalars)
    return Aggregate(parts, form)


def _is_pointer_for(argument: CompoundArgument, given: Aggregate) -> bool:
    """Whether it points into the argument's buffers, if only at an unusual place."""
    is_pointer = given.type == argument.type == POINTER and not argument.places
    return is_pointer and given._addresses == argument.addresses


def _form(argument: CompoundArgument, given: object) -> Type:
    """The static type of a value, whose brackets give the sizes that are dynamic."""
    type = argument.type
    if not isinstance(type, TensorType) or None not in type.shape:
        return type
    sizes = []
    for stated in type.shape:
        inner = given if isinstance(given, list | tuple) else [given]
        sizes.append(min(len(inner), MAX_ELEMENTS) if stated is None else stated)
        given = inner[0] if inner else []
    return TensorType(tuple(sizes), type.element)


def _fits(form: Type, declared: Type) -> bool:
    if not isinstance(form, TensorType) or not isinstance(declared, TensorType):
        return form == declared
    sizes = zip(form.shape, declared.shape, strict=False)
    is_alike = (form.element, len(form.shape)) == (declared.element, len(declared.shape))
    return is_alike and all(stated in (own, None) for own, stated in sizes)


def _flattened(given: object) -> list[object]:
    if isinstance(given, list | tuple):
        return [word for part in given for word in _flattened(part)]
    return [given]


def _example(type: Type) -> str:
    if isinstance(type, TensorType):
        row = [str(at) for at in range(min(type.shape[-1] or 0, 8) if type.shape else 1)]
        return "[" * len(type.shape) + ", ".join(row) + (", …]" if type.shape[1:] else "") + "]"
    return "[" + ", ".join("0" for _ in parts_of(type)[:8]) + "]"


def _pointer(argument: CompoundArgument, given: object) -> tuple[Scalar, Scalar]:
    if given in ("null", "poison", "undef", None) and not argument.places:
        return special_pointer(argument.name, str(given or "null"))
    buffers = dict(argument.addresses.buffers if argument.addresses else ())
    found = re.fullmatch(r"&?(@?[\w.$-]+?)(?:\[(-?\d{1,9})\])?(?:\+(\d{1,9}))?", str(given))
    if not found or found[1] not in buffers:
        _require_room(argument, given, None, 0)
        known = [f"&{name}[0]" for name in buffers]
        hint = suggestion(str(given), known) or f" Write null, poison, undef or {known[0]}."
        raise InvalidRequest(f"{given} is not a value for the pointer {argument.label}.{hint}")
    offset = int(found[2] or 0) * buffers[found[1]] + int(found[3] or 0)
    _require_room(argument, given, found[1], offset)
    return Number(FIRST_OBJECT + list(buffers).index(found[1]), OBJECT.width), Number(offset, 64)


def _require_room(
    argument: CompoundArgument, given: object, buffer: str | None, offset: int
) -> None:
    """A memref must fit in the buffer, and begin at a byte that suits its elements."""
    if argument.places and offset not in dict(argument.places).get(buffer or "", ()):
        steps = dict(argument.addresses.buffers if argument.addresses else ())
        lasts = ((name, bytes[-1] // steps[name]) for name, bytes in argument.places)
        spans = (f"&{name}[0]" + f" to &{name}[{last}]" * bool(last) for name, last in lasts)
        message = f"the memref {argument.label} can be {' or '.join(spans)}; not {given}."
        raise InvalidRequest(message)


def special_pointer(name: str, word: str) -> tuple[Scalar, Scalar]:
    """The halves of "null", "poison" or "undef"."""
    if word == "poison":
        return poison_for(name, OBJECT.width), poison_for(name, 64)
    if word == "undef":
        return Number(ANY, OBJECT.width), values.undef(64)
    return Number(NULL, OBJECT.width), Number(0, 64)
