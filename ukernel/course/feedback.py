"""What a learner is told about an answer."""

from __future__ import annotations

from typing import Literal

from ukernel.ir.errors import InvalidRequest
from ukernel.notation.phrases import Phrase, Word, plain
from ukernel.views.document import Banner, Document
from ukernel.views.drawn import Drawn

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


def prose(text: str) -> Phrase:
    """Text in which code stands between backticks, as in Markdown."""
    pieces = " ".join(text.split()).split("`")
    return [Word(piece, "code") if index % 2 else piece for index, piece in enumerate(pieces)]
