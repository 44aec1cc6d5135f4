"""Reads a predicted behavior set, written as the views write it or more briefly."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod

from ukernel.course.predicted_values import read_value, split, unwrapped
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.types import FloatType, IntegerType, Type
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
from ukernel.semantics.values import Addresses, Cause, Datum, OneOf, Scalar, from_numbers

_MOST_BEHAVIORS = 1 << 16
# What a view adds to a behavior: a sign before it, and a count or a cause after it.
_DECORATION = re.compile(r"[☠⚠■∞`]|undef: |\s\((?:line \d|the |an element |[\d,]+ behavior).*")
_CALL = re.compile(
    r"(?!returns?\b)(?:calls? )?@?([\w.]+) ?\(([^()]*)\)[ ,]*(?:(?:and )?then |and )?"
)
_RETURNS = r"(?i)\b(?:returns?|ret)\b ?"
_NAMED_VALUE = r"(?i)poison|undef|any [if]\d+"
_UB = r"(?i)ub|undefined behaviou?r"


@dataclass(frozen=True)
class PredictionReader:
    """Knows the types of the results, of each callee's arguments, and of what memory is left."""

    results: Sequence[Type]
    callees: Mapping[str, Sequence[Type]]
    memory: Mapping[str, Type] = field(default_factory=dict)
    addresses: Addresses = field(default_factory=Addresses)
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
        return len(self.results) == 1 and isinstance(self.results[0], IntegerType | FloatType)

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
                endings.append(UndefinedBehavior(Cause("")))
            else:
                endings.append(Returns(self._results(part), self._left(left)))
        return endings

    def _results(self, text: str) -> tuple[Datum, ...]:
        if not self.results and text.lower() not in ("", "void"):
            raise InvalidRequest(
                f'"{text}" is not an ending here, for the function returns no value. '
                "Write a behavior such as: print(1), print(2), then returns."
            )
        if self.results and not text:
            raise InvalidRequest("say which value the function returns.")
        return self._values(text, self.results, "the function returns") if self.results else ()

    def _values(self, text: str, types: Sequence[Type], whose: str) -> tuple[Datum, ...]:
        texts = [text] if len(types) == 1 else split(",", text) if text.strip() else []
        if len(texts) != len(types):
            raise InvalidRequest(f"{whose} {len(types)} values, not {len(texts)}.")
        return tuple(read_value(*each, self.addresses) for each in zip(texts, types, strict=True))

    def _left(self, text: str) -> tuple[tuple[str, Datum], ...]:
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
    counts = (s.numbers.count for s in behavior._scalars() if isinstance(s, OneOf))
    return prod(counts) <= _MOST_BEHAVIORS


def spelled_out(behaviors: Iterable[Behavior]) -> Iterator[Behavior]:
    """Each behavior that a "one of" stands for."""
    for behavior in behaviors:
        if not is_listable(behavior):
            raise InvalidRequest("that is far more behaviors than this program has.")
        yield from map(behavior._with_scalars, product(*map(_alternatives, behavior._scalars())))


def _alternatives(value: Scalar) -> Sequence[Scalar]:
    if not isinstance(value, OneOf):
        return [value]
    return [from_numbers(Numbers.of(value.numbers.width, [n])) for n in value.numbers]
