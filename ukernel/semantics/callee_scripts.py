"""One way for an unknown callee to behave, as a part of an input.

A script has only the form of the answers. Their values are arguments of the domain, so that tables
show them and a learner can choose them, as in `next#1=3`.
"""

from __future__ import annotations

from dataclasses import replace
from enum import Enum

from ukernel.ir.types import Type
from ukernel.records import record
from ukernel.semantics.values import WordType


class CallFailure(Enum):
    """How a call that is no event may fail to give a result."""

    UNDEFINED = WordType((), word="undefined behavior")
    HANGS = WordType((), word="never returns")
    UNWINDS = WordType((), word="throws")


@record
class ObjectReference:
    """An object that a callee accesses. One of the fields says which.

    - `argument`: the object that this argument of the call points into.
    - `kept`: this one of the locals that earlier callees have kept a pointer to.
    - `name`: the local of this name, as a user chose it.
    - `object`: otherwise, the buffer with this id.
    """

    argument: int | None = None
    kept: int | None = None
    object: int = 0
    name: str = ""


@record
class Effect:
    """The callee writes to an object or frees it. `name` is the input with what it leaves there."""

    name: str
    target: ObjectReference


@record
class Probe:
    """A number on which a callee's answer depends: one of its operands, or one in memory.

    With neither, it is the count of the events so far, since those may have changed the world.
    """

    operand: int | None = None
    target: ObjectReference | None = None
    offset: int = 0
    type: Type | None = None


@record
class Answer:
    """What one call does. `results` name the inputs that it returns."""

    results: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    failure: CallFailure | None = None
    # For a callee that is no event: the values of the script's probes that select this answer.
    key: tuple[int, ...] = ()

    @property
    def inputs(self) -> list[str]:
        return [*self.results, *(effect.name for effect in self.effects)]


@record
class Script:
    """The answers of one callee. The last also serves for all calls that no other does.

    If its calls are events, they take the answers in turn. Otherwise each takes the first whose key
    fits.
    """

    callee: str
    answers: tuple[Answer, ...]
    probes: tuple[Probe, ...] = ()
    # The callee branches on these, so it has UB unless each is a plain number.
    tested: tuple[Probe, ...] = ()
    # It reads stdin, and gives EOF once its answers are used up.
    runs_out: bool = False

    @property
    def inputs(self) -> list[str]:
        return [name for answer in self.answers for name in answer.inputs]

    def without(self, effect: str) -> Script:
        answers = (
            replace(answer, effects=tuple(each for each in answer.effects if each.name != effect))
            for answer in self.answers
        )
        return replace(self, answers=tuple(answers))
