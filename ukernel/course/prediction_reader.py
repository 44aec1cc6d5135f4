"""Parses a predicted set of behaviors, such as "print(1), then returns one of {0, 1}".

It accepts all that the views write, so that an answer can be copied from one, and shorter forms.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from itertools import product
from math import prod

from ukernel.inputs.arguments import Argument, CompoundArgument
from ukernel.inputs.choices import chosen, chosen_one
from ukernel.ir import types as ir
from ukernel.ir.errors import InvalidRequest
from ukernel.records import record
from ukernel.semantics import values
from ukernel.semantics.behaviors import (
    Aborts,
    Behavior,
    Ending,
    Event,
    Returns,
    RunsForever,
    UndefinedBehavior,
)
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.objects import FIRST_OBJECT

_MOST_BEHAVIORS = 1 << 16
# What a view adds to a behavior: a sign before it, and a count or a cause after it.
_DECORATION = re.compile(r"[☠⚠■∞`]|undef: |\s\((?:line \d|the |an element |[\d,]+ behavior).*")
_CALL = re.compile(
    r"(?!returns?\b)(?:calls? )?@?([\w.]+) ?\(([^()]*)\)[ ,]*(?:(?:and )?then |and )?"
)
_RETURNS = r"(?i)\b(?:returns?|ret)\b ?"
_NAMED_VALUE = r"(?i)poison|undef|any [if]\d+"
_UB = r"(?i)ub|undefined behaviou?r"


@record
class PredictionReader:
    """Knows the types of the results, of each callee's arguments, and of what memory is left."""

    results: Sequence[ir.Type]
    callees: Mapping[str, Sequence[ir.Type]]
    memory: Mapping[str, ir.Type] = field(default_factory=dict)
    addresses: values.Addresses = field(default_factory=values.Addresses)
    # What "aborts" means when no message follows.
    message: str = "trap"

    def read(self, lines: Iterable[str]) -> set[Behavior]:
        """Alternatives stand on lines of their own, or between `or` or semicolons."""
        between = r";|\bor\b" + (r"|(?<=\}),(?! *leaving)" if self._gives_one_number else "")
        found: set[Behavior] = set()
        for line in lines:
            for text in split(between, _DECORATION.sub("", line)):
                if text := " ".join(text.split()).strip(" ,."):
                    found.update(spelled_out(self._behaviors(text)))
        return found

    @property
    def _gives_one_number(self) -> bool:
        return len(self.results) == 1 and isinstance(self.results[0], ir.IntegerType | ir.FloatType)

    def _behaviors(self, text: str) -> Iterator[Behavior]:
        events = []
        while call := _CALL.match(text):
            # "print" will do for "vector.print".
            known = (name for name in self.callees if call[1] == name.rpartition(".")[2])
            callee = call[1] if call[1] in self.callees else next(known, None)
            if callee is None:
                raise InvalidRequest(f"no execution calls {call[1]}.")
            arguments = self._values(call[2], self.callees[callee], f"{callee} takes")
            events.append(Event(callee, arguments))
            text = text[call.end() :]
        return (Behavior(tuple(events), ending) for ending in self._endings(text))

    def _endings(self, text: str) -> list[Ending]:
        if abort := re.fullmatch(r'(?i)aborts?(?: with)? "(.*)"', text):
            return [Aborts(abort[1])]
        if re.fullmatch(r"(?i)aborts?|traps?", text):
            return [Aborts(self.message)]
        if re.fullmatch(r"(?i)(?:runs?|loops?) forever", text):
            return [RunsForever()]
        text, _, left = (part.strip(" ,") for part in text.partition("leaving"))
        text = re.sub(_RETURNS, "", text).strip()
        endings: list[Ending] = []
        for part in _listed(text) if self._gives_one_number else [text]:
            if re.fullmatch(_UB, unwrapped(part)):
                endings.append(UndefinedBehavior(values.Cause("")))
            else:
                endings.append(Returns(self._results(part), self._left(left)))
        return endings

    def _results(self, text: str) -> tuple[values.Datum, ...]:
        if not self.results and text.lower() not in ("", "void"):
            raise InvalidRequest(
                f'"{text}" is not an ending here, for the function returns no value. '
                "Write a behavior such as: print(1), print(2), then returns."
            )
        if self.results and not text:
            raise InvalidRequest("say which value the function returns.")
        return self._values(text, self.results, "the function returns") if self.results else ()

    def _values(self, text: str, types: Sequence[ir.Type], whose: str) -> tuple[values.Datum, ...]:
        texts = [text] if len(types) == 1 else split(",", text) if text.strip() else []
        if len(texts) != len(types):
            raise InvalidRequest(f"{whose} {len(types)} values, not {len(texts)}.")
        return tuple(read_value(*each, self.addresses) for each in zip(texts, types, strict=True))

    def _left(self, text: str) -> tuple[tuple[str, values.Datum], ...]:
        """As in "p[] = [1, 2] and @g = 3", where the brackets after a name may be left out."""
        pairs = (part.partition("=") for part in split(r",|\band\b", text) if part.strip())
        said = {name.strip(" %[]"): value for name, _, value in pairs}
        left = []
        for name, type in self.memory.items():
            if (value := said.pop(name.strip("%[]"), None)) is None:
                wanted = " and ".join(f"{each} = …" for each in self.memory)
                raise InvalidRequest(f'say what is left in memory too: add ", leaving {wanted}".')
            left.append((name, read_value(value, type, self.addresses)))
        for name in said:
            raise InvalidRequest(f"no execution returns and leaves something in {name}.")
        return tuple(left)


def _listed(text: str) -> list[str]:
    """In a plain list such as "2, 3, UB", the words are alternatives to the numbers."""
    items = [item.strip() for item in re.split(",| and ", unwrapped(text))]
    words = [each for each in items if re.fullmatch(_UB, each) or re.fullmatch(_NAMED_VALUE, each)]
    numbers = ", ".join(item for item in items if item not in words)
    return [part for part in [*words, numbers] if part] if words else [text]


def is_listable(behavior: Behavior) -> bool:
    counts = (s.numbers.count for s in behavior._scalars() if isinstance(s, values.OneOf))
    return prod(counts) <= _MOST_BEHAVIORS


def spelled_out(behaviors: Iterable[Behavior]) -> Iterator[Behavior]:
    """Each behavior that a "one of" stands for."""
    for behavior in behaviors:
        if not is_listable(behavior):
            raise InvalidRequest("that is far more behaviors than this program has.")
        yield from map(behavior._with_scalars, product(*map(_alternatives, behavior._scalars())))


def _alternatives(value: values.Scalar) -> Sequence[values.Scalar]:
    if not isinstance(value, values.OneOf):
        return [value]
    return [values.from_numbers(Numbers.of(value.numbers.width, [n])) for n in value.numbers]


def read_value(text: str, type: ir.Type, addresses: values.Addresses) -> values.Datum:
    """The brackets give the shape of a tensor, so a prediction can be wrong about that too."""
    text = text.strip()
    if isinstance(type, ir.IntegerType | ir.FloatType):
        return values.typed(_scalar(text.lower(), type), type)
    if text == "freed":
        return values.Aggregate((), values.FREED)
    if type == values.FREED:
        raise InvalidRequest(f"no execution leaves {text} there.")
    if type == ir.POINTER:
        return _pointer(text, addresses)
    if isinstance(type, values.PerLane):
        inner = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
        texts, types = split("[|,]", inner), ir.parts_of(type)
        if len(texts) != len(types):
            example = " | ".join(map(str, range(len(types))))
            raise InvalidRequest(
                f"give a value for each of the {len(types)} lanes, as in ({example})."
            )
    elif isinstance(type, ir.VectorType | ir.TensorType | ir.MemRefType):
        shape, texts = _elements(text, type.shape)
        types = (type.element,) * len(texts)
        type = (ir.VectorType if isinstance(type, ir.VectorType) else ir.TensorType)(
            shape, type.element
        )
    else:
        texts, types = _items(text), ir.parts_of(type)
        if len(texts) != len(types):
            raise InvalidRequest(f"a {type} has {len(types)} parts, and {text} has {len(texts)}.")
    parts = (read_value(*part, addresses) for part in zip(texts, types, strict=True))
    return values.Aggregate(
        [scalar for part in parts for scalar in values.scalars_of(part)], type, addresses
    )


def split(separator: str, text: str) -> list[str]:
    """As re.split, but what stands between brackets or quotes stays whole."""
    outside, depth, is_quoted = [], 0, False
    for character in text:
        is_quoted ^= character == '"'
        depth -= character in ")]>}" and depth > 0 and not is_quoted
        outside.append("_" if depth or is_quoted else character)
        depth += character in "([<{" and not is_quoted
    cuts = [0, *(at for cut in re.finditer(separator, "".join(outside)) for at in cut.span())]
    return [text[start:end] for start, end in zip(cuts[::2], [*cuts[1::2], None], strict=True)]


def unwrapped(text: str) -> str:
    return text.strip().removeprefix("{").removesuffix("}").strip()


def _items(text: str) -> list[str]:
    if text[:1] + text[-1:] not in ("[]", "<>", "{}"):
        raise InvalidRequest(
            f'"{text}" stands where several elements should. Write them in brackets, as in '
            "[1, poison], or for a matrix [[1, 2], [3, 4]]."
        )
    return [item.strip() for item in split(",", text[1:-1])] if text[1:-1].strip() else []


def _elements(text: str, declared: Sequence[ir.Extent]) -> tuple[tuple[int, ...], list[str]]:
    """The shape that the brackets make, and the text of each element."""
    if not declared:
        return (), [text]
    rows = [_elements(item, declared[1:]) for item in _items(text)]
    shapes = {shape for shape, _ in rows} or {tuple(size or 0 for size in declared[1:])}
    if len(shapes) > 1:
        raise InvalidRequest(f"the rows of {text} differ in length.")
    return (len(rows), *shapes.pop()), [element for _, row in rows for element in row]


def _pointer(text: str, addresses: values.Addresses) -> values.Datum:
    for object, (name, _) in enumerate(addresses.buffers, FIRST_OBJECT):
        if text.removeprefix("→").strip() == name:
            return values.Aggregate(
                [values.Number(object, ir.OBJECT.width), values.Number(0, 64)],
                ir.POINTER,
                addresses,
            )
    return chosen_one(CompoundArgument("result", ir.POINTER, None, addresses=addresses), text)


def _scalar(text: str, type: ir.IntegerType | ir.FloatType) -> values.Scalar:
    text = unwrapped(text) if text.startswith("{") else text
    if text == "poison":
        return values.Poison(type.width)
    if re.fullmatch(f"undef|any [if]{type.width}", text):
        return values.undef(type.width)
    members = unwrapped(re.sub("^(?:any|one) of", "", text))
    is_float = isinstance(type, ir.FloatType)
    numbers = _floats(members, type) if is_float else _numbers(members, type.width)
    return values.from_numbers(numbers) if text.startswith("any of") else values.OneOf(numbers)


def _floats(text: str, type: ir.Type) -> Numbers:
    refusal = InvalidRequest(f'"{text}" is not a float. Write one such as 1.5, -0.0, inf or nan.')
    text = re.sub("±nan(?!:)", "nan,-nan", text)
    try:
        floats = chosen(Argument("result", type, None), text.replace(" and ", ","))
    except InvalidRequest:
        raise refusal from None
    if floats.numbers is None or floats.others:
        raise refusal
    return floats.numbers


def _numbers(text: str, width: int) -> Numbers:
    size = 1 << width
    if parity := re.fullmatch(r"(?:the )?(even|odd) numbers", text):
        return Numbers.of(width, range(parity[1] == "odd", size, 2))
    if multiples := re.fullmatch(r"(?:the )?multiples of ([1-9]\d{0,8})", text):
        return Numbers.of(width, range(0, size, int(multiples[1])))
    if re.fullmatch(rf"0b[01?]{{{width}}}", text):
        pattern = text[2:].replace("?", ".")
        return Numbers.of(width, (n for n in range(size) if re.match(pattern, f"{n:0{width}b}")))
    text = re.sub(r" ?\.\. ?", "..", text.replace("...", "…")).replace(" and ", ",")
    items = re.findall(r"…|[^\s,…]+", text) or [text]
    if len(items) > 3 and items[-2] == "…":
        *first, last = (_number(item, width) for item in [*items[:-2], items[-1]])
        members = list(range(first[0], last + 1, max(first[1] - first[0], 1)))
        if members[: len(first)] != first or members[-1] != last:
            raise InvalidRequest(f"{text} does not rise in equal steps.")
    else:
        members = [number for item in items for number in _range(item, width)]
    return Numbers.of(width, (number % size for number in members))


def _range(text: str, width: int) -> range:
    low, dots, high = text.partition("..")
    if numbers := range(_number(low, width), _number(high if dots else low, width) + 1):
        return numbers
    raise InvalidRequest(f"the range {text} is empty.")


def _number(text: str, width: int) -> int:
    try:
        number = int({"false": "0", "true": "1"}.get(text, text), 0)
    except ValueError:
        raise InvalidRequest(
            f'"{text}" is not a number. Write a behavior on each line, such as "returns 3", '
            '"returns one of {0, 2..5}", "returns any of {0, 1}", "returns poison" or '
            '"undefined behavior".'
        ) from None
    if not -(1 << width) // 2 <= number < 1 << width:
        raise InvalidRequest(f"{text} does not fit in an i{width}: arithmetic wraps around.")
    return number
