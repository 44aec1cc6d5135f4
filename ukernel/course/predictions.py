"""Reads a predicted behavior set, written as the views write it or more briefly."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from math import prod

from ukernel.ir.errors import InvalidRequest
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
from ukernel.semantics.values import Cause, OneOf, Poison, Scalar, from_numbers, undef

_MOST_BEHAVIORS = 1 << 16
# What a view adds to a behavior: a sign before it, and a count or a cause after it.
_DECORATION = re.compile(r"[☠⚠■∞`]|undef: |\s\((?:line \d|the |[\d,]+ behavior).*")
_CALL = re.compile(r"(?:calls? )?@?([\w.]+) ?\(([^()]*)\)[ ,]*(?:(?:and )?then |and )?")
_RETURNS = r"returns?\b ?|ret\b ?"
_NAMED_VALUE = r"poison|undef|any i\d+"
_UB = r"ub|undefined behaviou?r"


class PredictionReader:
    """Knows the width of the result, if there is one, and of each callee's one argument."""

    def __init__(self, result: int | None, callees: Mapping[str, int]) -> None:
        self.result = result
        self.callees = callees

    def read(self, lines: Iterable[str]) -> set[Behavior]:
        """Alternatives stand on lines of their own, or between `or` or semicolons."""
        found: set[Behavior] = set()
        for line in lines:
            for text in re.split(r";|\bor\b|(?<=\}),", _DECORATION.sub("", line)):
                if text := " ".join(text.split()).strip(" ,."):
                    found.update(spelled_out(self._behaviors(text)))
        return found

    def _behaviors(self, text: str) -> Iterator[Behavior]:
        events = []
        while call := _CALL.match(text):
            callee = call[1]
            if callee not in self.callees:
                raise InvalidRequest(f"no execution calls {callee}.")
            events.append(Event(callee, (_value(call[2].lower(), self.callees[callee]),)))
            text = text[call.end() :]
        return (Behavior(tuple(events), ending) for ending in self._endings(text))

    def _endings(self, text: str) -> list[Ending]:
        if abort := re.fullmatch(r'aborts? with "(.*)"', text, re.IGNORECASE):
            return [Aborts(abort[1])]
        text = re.sub(_RETURNS, "", text.lower()).strip()
        if re.fullmatch(r"aborts?|traps?", text):
            return [Aborts("trap")]
        if re.fullmatch(r"(?:runs?|loops?) forever", text):
            return [RunsForever()]
        # In a plain list such as "2, 3, UB", the words are alternatives to the numbers.
        items = [item.strip() for item in re.split(",| and ", _unwrapped(text))]
        words = [item for item in items if re.fullmatch(f"{_UB}|{_NAMED_VALUE}", item)]
        if words and len(items) > 1:
            numbers = ", ".join(item for item in items if item not in words)
            return [end for part in [*words, numbers] if part for end in self._endings(part)]
        if re.fullmatch(_UB, _unwrapped(text)):
            return [UndefinedBehavior(Cause(""))]
        if self.result is None:
            if text not in ("", "void"):
                raise InvalidRequest(
                    f'"{text}" is not an ending here, for the function returns no value. '
                    "Write a behavior such as: print(1), print(2), then returns."
                )
            return [Returns()]
        if not text:
            raise InvalidRequest("say which value the function returns.")
        return [Returns((_value(text, self.result),))]


def spelled_out(behaviors: Iterable[Behavior]) -> Iterator[Behavior]:
    """Each behavior that a "one of" stands for."""
    for behavior in behaviors:
        scalars = behavior._scalars()
        if prod(s.numbers.count for s in scalars if isinstance(s, OneOf)) > _MOST_BEHAVIORS:
            raise InvalidRequest("that is far more behaviors than this program has.")
        yield from map(behavior._with_scalars, product(*map(_alternatives, scalars)))


def _alternatives(value: Scalar) -> Sequence[Scalar]:
    if not isinstance(value, OneOf):
        return [value]
    return [from_numbers(Numbers.of(value.numbers.width, [n])) for n in value.numbers]


def _unwrapped(text: str) -> str:
    return text.strip().removeprefix("{").removesuffix("}").strip()


def _value(text: str, width: int) -> Scalar:
    text = _unwrapped(text) if text.strip().startswith("{") else text.strip()
    if text == "poison":
        return Poison(width)
    if text in ("undef", f"any i{width}"):
        return undef(width)
    if text.startswith("any of"):
        return from_numbers(_numbers(text.removeprefix("any of"), width))
    return OneOf(_numbers(text.removeprefix("one of"), width))


def _numbers(text: str, width: int) -> Numbers:
    text, size = _unwrapped(text), 1 << width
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
