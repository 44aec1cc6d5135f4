"""Questions that a specification leaves open, such as the order of a linalg op's points.

Each has a *strict* reading, which allows just the plain outcome, and a *loose* one, which allows
all that any compiler might do, if need be by way of poison or UB. The truth lies between them, so a
verdict must hold under both: see engines/judge/underspecified.py. Tables show the usual reading.
"""

from ukernel.records import mutable
from ukernel.semantics.flow import Flow
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Step


class Strict(Semantics):
    """The same settings, with the strict reading of every open question."""


class Loose(Semantics):
    """The same settings, with the loose reading of every open question."""


class Paired(Loose):
    """The loose reading, for both sides of a proof at once.

    UB that only stands in for a freedom would let the source excuse any target. So a meaning may
    announce the freedom as an event instead, which the other side then has to match.
    """


@mutable
class OpenQuestion(Step):
    """A step with no effect. It tells a check that the steps around it depend on a reading."""

    # Such as "the order of the points of linalg.map".
    words: str
    is_loose: bool


def reads_loosely(flow: Flow, question: str, *, usually: bool = False) -> bool:
    """Whether the meaning is to follow the loose reading. `question` has a {} for the op."""
    is_loose = {Strict: False, Loose: True, Paired: True}.get(type(flow.semantics), usually)
    flow.write(OpenQuestion(flow.op, (), (), question.format(flow.op.spelling), is_loose))
    return is_loose
