"""The inputs that a function is run on: all that its attributes allow, or those a user chose."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

from ukernel.ir.errors import InvalidRequest, NotModeled, require_type, suggestion
from ukernel.ir.nodes import Constant, Function, Value
from ukernel.ir.promises import PromiseList, find
from ukernel.ir.types import IntegerType, as_signed
from ukernel.semantics.numbers import Numbers, Span
from ukernel.semantics.settings import Semantics
from ukernel.semantics.values import (
    Cause,
    Number,
    Poison,
    Scalar,
    Undefined,
    from_numbers,
    undef,
)

# Text such as "x=0..3 no-undef", or a mapping such as {"x": range(4), "y": "poison"}.
InputChoice = str | Mapping[str, object] | None
_Kind = type[Poison] | type[Undefined]

# Tables have an axis for each, and NumPy allows 64.
_MOST_ARGUMENTS = 60


class Input(Mapping[str, Scalar]):
    """One value for each argument, by name."""

    def __init__(self, items: Iterable[tuple[str, Scalar]]) -> None:
        self._values = dict(items)

    def __getitem__(self, name: str) -> Scalar:
        return self._values[name.removeprefix("%")]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __repr__(self) -> str:
        return repr(self._values)


@dataclass(frozen=True)
class Argument:
    """What one argument ranges over: plain numbers, then poison and undefined values."""

    name: str
    type: IntegerType
    numbers: Numbers | None
    others: tuple[Poison | Undefined, ...] = ()

    @property
    def size(self) -> int:
        return (self.numbers.count if self.numbers else 0) + len(self.others)

    def __contains__(self, value: Scalar) -> bool:
        if isinstance(value, Number):
            return self.numbers is not None and value in self.numbers
        return value in self.others

    def only(self, value: Scalar) -> Argument:
        if isinstance(value, Poison | Undefined):
            return replace(self, numbers=None, others=(value,))
        assert isinstance(value, Number)
        return replace(self, numbers=Numbers.of(self.type.width, [int(value)]), others=())

    def including(self, value: Scalar) -> Argument:
        if value in self:
            return self
        if isinstance(value, Poison | Undefined):
            return replace(self, others=(*self.others, value))
        assert isinstance(value, Number)
        return replace(
            self, numbers=Numbers.of(self.type.width, [*(self.numbers or ()), int(value)])
        )

    def without(self, kind: _Kind) -> Argument:
        return replace(self, others=tuple(o for o in self.others if not isinstance(o, kind)))

    def read(self, choice: object) -> Argument:
        """This argument with the values that a user named."""
        width = self.type.width
        spans: list[Span] = []
        others: list[Poison | Undefined] = []
        for item in _items(choice):
            if item == "poison" or isinstance(item, Poison):
                others.append(_poison_argument(self.name, width))
            elif item == "undef":
                others.append(undef(width))
            elif isinstance(item, Undefined) and item.numbers.width == width:
                others.append(item)
            elif isinstance(item, str) and item.startswith("{") and item.endswith("}"):
                inner = [span for part in _items(item[1:-1]) for span in self._spans(part)]
                value = from_numbers(Numbers.within(width, inner or self._spans(item)))
                spans += inner if isinstance(value, Number) else []
                others += [value] if isinstance(value, Undefined) else []
            else:
                spans += self._spans(item)
        others.sort(key=lambda other: isinstance(other, Undefined))
        numbers = Numbers.within(width, spans) if spans else None
        return replace(self, numbers=numbers, others=tuple(dict.fromkeys(others)))

    def read_one(self, choice: object) -> Scalar:
        argument = self.read(choice)
        if argument.size != 1:
            raise InvalidRequest(f"%{self.name} needs a single value here, not {choice}.")
        return from_numbers(argument.numbers) if argument.numbers else argument.others[0]

    def _spans(self, item: object) -> list[Span]:
        size = 1 << self.type.width
        if item == "any":
            return [(0, size - 1)]
        try:
            ends = [_number(end) for end in str(item).split("..")]
            low, high = ends if len(ends) != 1 else ends * 2
        except ValueError:
            raise InvalidRequest(
                f"{item} is not a value for %{self.name}. Write a number, a range such as 0..7, "
                "any, poison, undef, or an undefined set such as {0,1}."
            ) from None
        if low > high:
            raise InvalidRequest(f"the range {item} is empty.")
        if low < -size // 2 or high >= size:
            raise InvalidRequest(f"{item} does not fit in %{self.name}, which is an {self.type}.")
        if low < 0 <= high:
            return [(0, high), (low + size, size - 1)]
        return [(low % size, high % size)]


@dataclass(frozen=True)
class Domain:
    """Every combination of the arguments' values."""

    arguments: tuple[Argument, ...]
    # Numbers are shown, and count as small, by their two's complement reading.
    signed: bool = False
    chosen_by_user: bool = False

    @property
    def size(self) -> int:
        return prod(argument.size for argument in self.arguments)

    def input(self, values: Iterable[Scalar]) -> Input:
        return Input(zip((argument.name for argument in self.arguments), values, strict=True))

    def only(self, input: Input) -> Domain:
        return self.with_arguments(a.only(input[a.name]) for a in self.arguments)

    def with_arguments(self, arguments: Iterable[Argument]) -> Domain:
        return replace(self, arguments=tuple(arguments))

    def magnitude(self, number: int, width: int) -> int:
        """Orders numbers from simple to complicated: 0, 1, -1, 2, -2 if signed."""
        value = as_signed(number, width) if self.signed else number
        return 2 * abs(value) - (value > 0)

    def complexity(self, values: Collection[Scalar]) -> tuple[int, int, int, int]:
        """Orders inputs: plain numbers before poison, poison before undef, small before large."""
        sizes = [self.magnitude(v, v.width) for v in values if isinstance(v, Number)]
        undefined = sum(isinstance(value, Undefined) for value in values)
        return len(values) - len(sizes), undefined, max(sizes, default=0), sum(sizes)


def domain_of(
    functions: Sequence[Function], semantics: Semantics, choice: InputChoice = None
) -> Domain:
    """The inputs of the first function. The others have a say in how numbers are shown."""
    function = functions[0]
    if len(function.arguments) > _MOST_ARGUMENTS:
        message = f"a function with more than {_MOST_ARGUMENTS} inputs is not modeled."
        raise NotModeled(message, function.position)
    has_undef = function.spelling != "func.func" and semantics.undef == "each-use"
    arguments = {}
    for index, value in enumerate(function.arguments):
        argument = _default(value, function.promises.of_argument(index), function)
        arguments[argument.name] = argument if has_undef else argument.without(Undefined)
    named, excluded = _read_choice(choice)
    for name, values in named.items():
        if name not in arguments:
            names = [f"%{known}" for known in arguments]
            hint = suggestion(f"%{name}", names) or f" It takes {', '.join(names) or 'none'}."
            raise InvalidRequest(f"{function} has no argument %{name}.{hint}")
        arguments[name] = arguments[name].read(values)
    for kind in excluded:
        arguments = {name: argument.without(kind) for name, argument in arguments.items()}
    for argument in arguments.values():
        if not argument.size:
            raise InvalidRequest(f"no value is left for %{argument.name}.")
        if semantics.undef != "each-use" and argument != argument.without(Undefined):
            raise InvalidRequest(f"no argument can be undefined when {semantics}.")
    signed = _reads_as_signed(functions) or "-" in str([*named.values()])
    return Domain(tuple(arguments.values()), signed, bool(named or excluded))


def _default(value: Value, promises: PromiseList, function: Function) -> Argument:
    name, type = str(value.name), value.type
    if not isinstance(type, IntegerType):
        raise NotModeled(f"a struct as an input of {function} is not modeled.", function.position)
    numbers = Numbers.every(type.width)
    if not find(promises, "noundef"):
        return Argument(
            name, type, numbers, (_poison_argument(name, type.width), undef(type.width))
        )
    allowed = find(promises, "range")
    if allowed and isinstance(allowed.detail, tuple) and len(set(allowed.detail)) == 2:
        low, high, top = allowed.detail[0], allowed.detail[1] - 1, (1 << type.width) - 1
        spans = [(low, high % (top + 1))] if low <= high % (top + 1) else [(0, high), (low, top)]
        numbers = Numbers.within(type.width, spans)
    return Argument(name, type, numbers)


def _poison_argument(name: str, width: int) -> Poison:
    return Poison(width, Cause(f"the argument %{name} is poison"))


def _reads_as_signed(functions: Sequence[Function]) -> bool:
    """Whether more of the ops take numbers as signed than as unsigned."""
    votes = 0
    for op in (op for function in functions for op in function.body.walk()):
        meaning, flags = op.definition.meaning, op.attributes
        initial = str(flags.get("predicate", op.name))[0] if meaning.on_numbers else ""
        votes += meaning.signed or "nsw" in flags or (initial == "s" and "predicate" in flags)
        votes -= initial == "u" or "nuw" in flags
    # Nobody reads 4294967295 as -1 at a glance.
    has_negative = any(number < 0 and width >= 16 for number, width in constants_of(functions))
    return votes > 0 or (votes == 0 and has_negative)


def constants_of(functions: Sequence[Function]) -> Iterator[tuple[int, int]]:
    """The signed value and the width of each constant that the functions use."""
    for op in (op for function in functions for op in function.body.walk()):
        for value in op.used_values():
            if isinstance(value, Constant) and isinstance(value.type, IntegerType):
                yield value.signed, value.type.width


def _read_choice(choice: InputChoice) -> tuple[dict[str, object], list[_Kind]]:
    require_type(choice, str | Mapping | None, 'inputs are text such as "x=3", or a dict')
    if not isinstance(choice, str):
        return {str(name).removeprefix("%"): v for name, v in (choice or {}).items()}, []
    exclusion = r"(?<![\w%.])no[- ](undef|poison)\b"
    kinds: list[_Kind] = [
        Poison if word == "poison" else Undefined for word in re.findall(exclusion, choice)
    ]
    stray, *pairs = re.split(r"%?([\w.$-]+)\s*=", re.sub(exclusion, " ", choice))
    if stray.strip(" ,;") not in ("", "all"):
        raise InvalidRequest(
            f"{stray.strip()} is not a choice of inputs. Write one such as x=3, x=0..7,poison, "
            "no-undef or no-poison."
        )
    named: dict[str, object] = {}
    for name, values in zip(pairs[::2], pairs[1::2], strict=True):
        named[name] = f"{named.get(name, '')} {values}"
    return named, kinds


def _items(choice: object) -> list[object]:
    if isinstance(choice, str):
        return re.findall(r"\{[^}]*\}|[^\s,;]+", re.sub(r"\s*\.\.\s*", "..", choice))
    if isinstance(choice, range) and choice.step == 1 and choice:
        return [f"{choice.start}..{choice.stop - 1}"]
    if isinstance(choice, Iterable):
        return [item for part in choice for item in _items(part)]
    return [int(choice) if isinstance(choice, int) else choice]


def _number(text: str) -> int:
    truth = {"false": 0, "true": 1}
    return truth[text] if text in truth else int(text, 0)


def one_input(domain: Domain, given: object) -> Input:
    """An input from values in order, from a mapping by name, or from text such as "x=3 y=undef"."""
    if isinstance(given, Mapping) or (
        isinstance(given, str) and ("=" in given or not given.strip())
    ):
        named = _read_choice(given)[0]
    else:
        values = given if isinstance(given, tuple | list) else () if given is None else (given,)
        if len(values) > len(domain.arguments):
            raise InvalidRequest(
                f"give a value for each argument: {len(domain.arguments)}, not {len(values)}."
            )
        named = {
            argument.name: value for argument, value in zip(domain.arguments, values, strict=False)
        }
    names = [argument.name for argument in domain.arguments]
    if stray := [name for name in named if name not in names]:
        hint = suggestion(f"%{stray[0]}", (f"%{name}" for name in names))
        raise InvalidRequest(f"there is no argument %{stray[0]}.{hint}")
    if missing := [name for name in names if name not in named]:
        raise InvalidRequest(
            f"give a value for %{missing[0]}, as in {missing[0]}=3 or {missing[0]}=undef."
        )
    return domain.input(argument.read_one(named[argument.name]) for argument in domain.arguments)
