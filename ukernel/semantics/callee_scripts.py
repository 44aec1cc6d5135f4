"""One way for an unknown callee to behave, as a part of an input.

A script has only the form of the answers. Their values are arguments of the domain, so that tables
show them and a learner can choose them, as in `next#1=3`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum

from ukernel.ir.types import Type
from ukernel.semantics.values import WordType


class CallFailure(Enum):
    """How a call that is no event may fail to give a result."""

    UNDEFINED = WordType((), word="undefined behavior")
    HANGS = WordType((), word="never returns")
    UNWINDS = WordType((), word="throws")


@dataclass(frozen=True)
class ObjectReference:
    """An object as a callee knows it: by the argument that points into it, by its place among the
    locals that callees have kept, or else as a buffer. A user knows a local by its name."""

    argument: int | None = None
    kept: int | None = None
    object: int = 0
    name: str = ""


@dataclass(frozen=True)
class Effect:
    """The callee writes to an object or frees it. `name` is the input with what it leaves there."""

    name: str
    target: ObjectReference


@dataclass(frozen=True)
class Probe:
    """A number that a callee looks at: one of its operands, or one in memory.

    With neither, it is the count of the events so far, which may have changed the world.
    """

    operand: int | None = None
    target: ObjectReference | None = None
    offset: int = 0
    type: Type | None = None


@dataclass(frozen=True)
class Answer:
    """What one call does. `results` name the inputs that it returns."""

    results: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    failure: CallFailure | None = None
    # For a function: what its probes find when it answers so.
    key: tuple[int, ...] = ()

    @property
    def inputs(self) -> list[str]:
        return [*self.results, *(effect.name for effect in self.effects)]


@dataclass(frozen=True)
class Script:
    """An event takes the answers in turn, and a function the first whose key fits.

    The last answer stands for all other calls.
    """

    callee: str
    answers: tuple[Answer, ...]
    probes: tuple[Probe, ...] = ()
    # To look at this one is UB unless it is a plain number, as it would be to branch on it.
    tested: tuple[Probe, ...] = ()

    @property
    def inputs(self) -> list[str]:
        return [name for answer in self.answers for name in answer.inputs]

    def without(self, effect: str) -> Script:
        answers = (
            replace(answer, effects=tuple(each for each in answer.effects if each.name != effect))
            for answer in self.answers
        )
        return replace(self, answers=tuple(answers))
