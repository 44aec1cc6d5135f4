"""An exercise, and its feedback on an answer. A new kind of exercise overrides `_judge`."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from inspect import cleandoc
from typing import Literal

from ukernel.course.python_code import with_only
from ukernel.ir.errors import InvalidRequest, NotModeled, UkernelError
from ukernel.ir.registry import Language
from ukernel.phrases import Phrase, plain
from ukernel.semantics.group_shape import SMALL_GROUP
from ukernel.semantics.settings import Semantics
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
from ukernel.views.words import sentence

Grade = Literal["right", "wrong", "undecided", "unanswered"]

_BANNERS: dict[Grade, tuple[str, str]] = {
    "right": ("good", "Right"),
    "wrong": ("bad", "Not right yet"),
    "undecided": ("open", "Undecided"),
    "unanswered": ("open", "Your turn"),
}


class Feedback(Drawn):
    """A grade, the reason for it, and the evidence."""

    def __init__(self, grade: Grade, reason: Phrase, evidence: Document = ()) -> None:
        self._grade = grade
        self._reason = reason
        self._evidence = evidence

    @property
    def grade(self) -> Grade:
        """Right, wrong, unanswered, or undecided if the interpreter could not tell."""
        return self._grade

    @property
    def reason(self) -> str:
        return plain(self._reason)

    def __bool__(self) -> bool:
        raise InvalidRequest('feedback has four grades, so compare one: feedback.grade == "right".')

    def _followed_by(self, more: Document) -> Feedback:
        return Feedback(self._grade, self._reason, [*self._evidence, *more])

    def _draw(self) -> Document:
        return [Banner(*_BANNERS[self._grade], self._reason), *self._evidence]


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
        try:
            feedback = self._judge(answer)
        except NotModeled as error:
            return Feedback("undecided", [sentence(error.message)], _quoted(error))
        except UkernelError as error:
            feedback = self._refusal(error)
        if feedback.grade == "right":
            return feedback._followed_by([Paragraph(prose(self.explanation))])
        offer = Paragraph(prose(f"For help, run `%hint {self.id}` in a new cell."), "note")
        return feedback._followed_by([offer])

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
    def _judge(self, answer: str) -> Feedback:
        """Raises UkernelError if the answer cannot be read."""

    def _question(self) -> str:
        semantics = Semantics._given(self.semantics, "source", language_of(self.given))
        settings = str(semantics._on(None) if semantics._shape == SMALL_GROUP else semantics)
        return " ".join(self.task.split()) + (f" Assume that {settings}." if settings else "")

    def _refusal(self, error: UkernelError) -> Feedback:
        return Feedback("wrong", [sentence(error.message)], _quoted(error))

    def _answer_listing(self) -> Part:
        return program_listing(self.answer)

    def _about_starter(self) -> Document:
        return []

    def _draw(self) -> Document:
        ops = [PythonCode(self.dialect)] if self.dialect else []
        return [Paragraph(prose(self._question())), *ops, program_listing(self.given)]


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
