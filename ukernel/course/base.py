"""An exercise, and its feedback on an answer. A new kind of exercise overrides `_read`."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import cleandoc
from textwrap import shorten
from typing import ClassVar, Literal

from ukernel.api.reports import Report
from ukernel.course.python_code import with_only
from ukernel.course.reading.scanner import Impossible
from ukernel.inputs.arguments import label
from ukernel.inputs.choices import read_choice
from ukernel.ir.errors import InvalidRequest, NotModeled, UkernelError
from ukernel.ir.registry import Language
from ukernel.phrases import Phrase, plain
from ukernel.records import record
from ukernel.semantics.group_shape import SMALL_GROUP
from ukernel.semantics.settings import Semantics
from ukernel.semantics.values import Poison
from ukernel.syntax import language_of
from ukernel.views.code import program_listing
from ukernel.views.document import (
    Banner,
    CodeLine,
    Document,
    Listing,
    Paragraph,
    Part,
    PythonCode,
    prose,
)
from ukernel.views.drawn import Drawn, Page
from ukernel.views.limits import limit_clause
from ukernel.views.words import sentence

Grade = Literal["right", "wrong", "undecided", "unreadable", "unanswered"]

_BANNERS: dict[Grade, tuple[str, str]] = {
    "right": ("good", "Right"),
    "wrong": ("bad", "Not right yet"),
    "undecided": ("open", "Undecided"),
    "unreadable": ("open", "Could not be read"),
    "unanswered": ("open", "Your turn"),
}


class Feedback(Drawn):
    """A grade, the reason for it, how the answer was understood, and the evidence."""

    def __init__(
        self, grade: Grade, reason: Phrase, evidence: Document = (), read_as: Phrase = ()
    ) -> None:
        self._grade = grade
        self._reason = reason
        self._evidence = evidence
        self._read_as = read_as

    @property
    def grade(self) -> Grade:
        """Right, wrong, unanswered, unreadable, or undecided if the interpreter could not tell."""
        return self._grade

    @property
    def read_as(self) -> str:
        """The answer in our own words. It is empty if there is none, or it could not be read."""
        return plain(self._read_as)

    @property
    def reason(self) -> str:
        return plain(self._reason)

    def __bool__(self) -> bool:
        raise InvalidRequest('feedback has five grades, so compare one: feedback.grade == "right".')

    def _followed_by(self, more: Document) -> Feedback:
        return Feedback(self._grade, self._reason, [*self._evidence, *more], self._read_as)

    @property
    def _details(self) -> Document:
        return [*read_as_note(self._read_as), *self._evidence]

    def _draw(self) -> Document:
        return [Banner(*_BANNERS[self._grade], self._reason), *self._details]


@record
class Attempt:
    """An answer that was understood, and has yet to be judged."""

    read_as: Phrase
    judge: Callable[[], Feedback]


@dataclass(kw_only=True, repr=False, eq=False)
class Exercise(Drawn, ABC):
    """A task that checks its own answers. It has an `id`, a `statement` and a `starter`."""

    id: str
    starter: str
    # The rest is for authors. In prose, code stands between backticks.
    task: str
    # The program that the task is about.
    given: str
    hints: Sequence[str]
    answer: str
    explanation: str
    # What the check pins, whatever the notebook has chosen for its other cells.
    semantics: str = "default"
    # Python that defines the ops of the task. The check knows no other ops of a user's.
    dialect: str = ""
    # What a learner can do about an answer that the interpreter cannot decide.
    _if_undecided: ClassVar[str] = (
        "Try a simpler answer: keep close to the task's program, and use few loops."
    )

    def __post_init__(self) -> None:
        self.starter, self.given, self.answer, self.dialect = map(
            cleandoc, (self.starter, self.given, self.answer, f"\n{self.dialect}")
        )
        # An answer is judged on one group of lanes, the one that its author had in mind.
        if not re.search(r"\b(lanes|block|subgroup)=", self.semantics):
            self.semantics += f" {SMALL_GROUP.setting}"

    @property
    def statement(self) -> str:
        """The task and its program, in Markdown, as the lesson prints them."""
        language = "mlir" if language_of(self.given) is Language.MLIR else "llvm"
        ops = f"```python\n{self.dialect}\n```\n\n" if self.dialect else ""
        return f"{self._question()}\n\n{ops}```{language}\n{self.given}\n```"

    def check(self, answer: str) -> Feedback:
        """Judge an answer. A wrong or unreadable one gets feedback, not an exception."""
        if not isinstance(answer, str):
            raise InvalidRequest(f"an answer is text, not {type(answer).__name__}.")
        with with_only(self.dialect):
            return self._feedback(answer)

    def _feedback(self, answer: str) -> Feedback:
        if is_blank(answer, self.starter):
            advice = f"Edit the answer and run the cell again. For help, run `%hint {self.id}`."
            return Feedback("unanswered", prose(advice), self._about_starter())
        feedback = self._graded(answer)
        if feedback.grade == "right":
            return feedback._followed_by([Paragraph(prose(self.explanation))])
        offer = Paragraph(prose(f"For help, run `%hint {self.id}` in a new cell."), "note")
        return feedback._followed_by([offer])

    def _graded(self, answer: str) -> Feedback:
        read_as: Phrase = ()
        try:
            attempt = self._attempt(answer)
            read_as = attempt.read_as
            feedback = attempt.judge()
        except NotModeled as error:
            feedback = Feedback("undecided", [sentence(error.message)], _quoted(error))
        except UkernelError as error:
            feedback = self._refusal("wrong" if read_as else "unreadable", error)
        advice = prose(self._if_undecided) if feedback.grade == "undecided" else []
        reason = [*feedback._reason, *([" ", *advice] if plain(advice) else [])]
        return Feedback(feedback.grade, reason, feedback._evidence, read_as)

    def _attempt(self, answer: str) -> Attempt:
        try:
            return self._read(answer)
        except Impossible as error:
            feedback = self._refusal("wrong", error)
            return Attempt([shorten("; ".join(without_comments(answer)), 120)], lambda: feedback)

    def hint(self, count: int = 1) -> Drawn:
        """The first so many hints."""
        if not isinstance(count, int) or count < 1:
            raise InvalidRequest(f"hints are counted from 1, so there is no hint {count}.")
        shown = [
            Paragraph(prose(f"Hint {number} of {len(self.hints)}. {hint}"))
            for number, hint in enumerate(self.hints[:count], 1)
        ]
        more = "Ask again for another hint."
        last = f"That is the last hint. `%solution {self.id}` shows an answer."
        return Page([*shown, Paragraph(prose(more if count < len(self.hints) else last), "note")])

    def solution(self) -> Drawn:
        """One right answer, and why it is right."""
        heading = Paragraph(["One right answer"], "heading")
        return Page([heading, self._answer_listing(), Paragraph(prose(self.explanation))])

    @abstractmethod
    def _read(self, answer: str) -> Attempt:
        """An error from here makes the answer unreadable. One from its judge makes it wrong."""

    def _question(self) -> str:
        semantics = Semantics._given(self.semantics, "source", language_of(self.given))
        settings = str(semantics._on(None) if semantics._shape == SMALL_GROUP else semantics)
        return " ".join(self.task.split()) + (f" Assume that {settings}." if settings else "")

    def _refusal(self, grade: Grade, error: UkernelError) -> Feedback:
        return Feedback(grade, [sentence(error.message)], _quoted(error))

    def _answer_listing(self) -> Part:
        return program_listing(self.answer)

    def _about_starter(self) -> Document:
        return []

    def _draw(self) -> Document:
        ops = [PythonCode(self.dialect)] if self.dialect else []
        return [Paragraph(prose(self._question())), *ops, program_listing(self.given)]


def read_as_note(read_as: Phrase) -> Document:
    return [Paragraph(["Read as: ", *read_as], "note")] if read_as else []


def undecided(report: Report) -> Feedback:
    """Without the report's own advice, which names options that an answer cannot take."""
    limit = report._comparison.finding.limit if report.method else None
    return Feedback("undecided", [sentence(limit_clause(limit)) if limit else report.reason])


def on_inputs(inputs: str, opening: str = "Assume") -> str:
    """A sentence, with a leading space, if some inputs do not count."""
    named, excluded = read_choice(inputs)
    kinds = " or ".join("poison" if kind is Poison else "undef" for kind in excluded)
    limits = [f"`{label(name)}` is in `{str(said).strip(' ,')}`" for name, said in named.items()]
    limits += [f"no input is {kinds}"] * bool(kinds)
    return f" {opening} that {' and '.join(limits)}." if limits else ""


def without_comments(answer: str) -> list[str]:
    """The lines of an answer that are neither blank nor just a comment."""
    lines = (line.strip() for line in answer.splitlines())
    return [line for line in lines if line and not line.startswith((";", "//", "#"))]


def is_blank(answer: str, starter: str) -> bool:
    written, given = (" ".join(without_comments(text)).split() for text in (answer, starter))
    return written in ([], given)


def _quoted(error: UkernelError) -> Document:
    if error._quoted_line is None:
        return []
    return [Listing([CodeLine(error._quoted_line, error.line, "culprit")])]
