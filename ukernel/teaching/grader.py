"""From all that a student handed in for a problem to its mark, and the feedback that explains it.

Answers are judged in a worker, so that none, Python or not, can stall the grader or end it.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ukernel.ir.errors import NotModeled, UkernelError
from ukernel.records import record
from ukernel.teaching.answers import Reading
from ukernel.teaching.compiler import run_isolated_clang
from ukernel.teaching.marking import Mark, mark
from ukernel.teaching.problem import Problem, from_json, to_json
from ukernel.teaching.submission import Submission
from ukernel.teaching.trial import run_isolated
from ukernel.teaching.worker import Worker, serve, shortened
from ukernel.views.document import Banner, CodeLine, Document, Listing, Paragraph, PythonCode
from ukernel.views.html import to_html
from ukernel.views.text import to_text
from ukernel.views.words import sentence

# Budgets end a check long before. This is for what they overlook.
_SECONDS_TO_JUDGE = 120
_MOST_READINGS, _LONGEST_ANSWER = 5, 20_000
_HEADLINES = {0.0: ("bad", "Not right"), 1.0: ("good", "Right")}


@record
class Result:
    # None if a person must decide.
    share: float | None
    reason: str
    text: str
    html: str
    is_readable: bool = True

    @staticmethod
    def of(share: float | None, reason: str, document: Document) -> Result:
        return Result(share, reason, to_text(document), to_html(document))

    def followed_by(self, more: Document) -> Result:
        if not more:
            return self
        return replace(self, text=f"{self.text}\n\n{to_text(more)}", html=self.html + to_html(more))


class Grader:
    def __init__(self, *, seconds: float, trusted: bool) -> None:
        self._seconds, self._trusted = seconds, trusted
        self._judge: Worker | None = None

    def grade(self, problem: Problem, submission: Submission) -> Result:
        found = submission.answers(problem)
        meant, possible = found.meant, found.possible
        if len(meant) > _MOST_READINGS:
            return by_hand(f"There are {len(meant)} different answers.")
        result, *rivals = [self._result(problem, each.text) for each in meant] or [_NO_ANSWER]
        if any(rival.share != result.share for rival in rivals):
            places = " and ".join(each.place for each in meant)
            reason = f"The answers in {places} differ, and none is plainly the one meant."
            return by_hand(reason).followed_by(_quoted(problem, *meant))
        if result.share is not None and result.share < 1:
            if submission.doubt:
                return by_hand(submission.doubt).followed_by(_quoted(problem, *meant))
            for guess in possible[:_MOST_READINGS]:
                other = self._result(problem, guess.text)
                if other.is_readable and (other.share is None or other.share > result.share):
                    reason = f"The text in {guess.place} may be meant, and may earn more."
                    return by_hand(reason).followed_by(_quoted(problem, *meant, guess))
        notes = [
            Paragraph([f"The answer's own cell counts, and {each.place} does not."], "note")
            for each in found.ignored[:_MOST_READINGS]
        ]
        unusual = [each for each in meant[:1] if not each.is_usual]
        return result.followed_by([*_quoted(problem, *unusual), *notes])

    def _result(self, problem: Problem, answer: str) -> Result:
        if len(answer) > _LONGEST_ANSWER:
            return by_hand(f"The answer has more than {_LONGEST_ANSWER:,} characters.")
        try:
            self._judge = self._judge or Worker(__name__, seconds=0, most_bytes=2_000_000)
            self._judge.allow(self._seconds + _SECONDS_TO_JUDGE)
            reply = self._judge.ask(to_json([problem]), answer, self._seconds, self._trusted)
            return Result(*reply)
        except UkernelError as error:
            self.close()
            is_limit = isinstance(error, NotModeled)
            return by_hand(sentence(error.message) if is_limit else "The checker's process ended.")

    def close(self) -> None:
        if self._judge:
            self._judge.close()
        self._judge = None


def by_hand(reason: str) -> Result:
    reason = shortened(reason)
    return Result.of(None, reason, [Banner("open", "Left to your instructor", [reason])])


def _final(given: Mark) -> Result:
    """The lessons' headlines invite another try, and here there is none."""
    feedback = given.feedback
    if feedback.grade == "unreadable":
        reason = shortened(f"{feedback.reason} It is left to your instructor.")
        banner = Banner("open", "Could not be read", [reason])
        result = Result.of(None, shortened(f"It could not be read. {feedback.reason}"), [banner])
        return replace(result, is_readable=False).followed_by(feedback._details)
    if given.share is None:
        return by_hand(feedback.reason).followed_by(feedback._details)
    tone, headline = _HEADLINES.get(given.share, ("bad", "Partly right"))
    document = [Banner(tone, headline, feedback._reason), *feedback._details]
    return Result.of(given.share, feedback.reason, document)


_NO_ANSWER = Result.of(0, "", [Banner("bad", "No answer", ["None was handed in."])])


def _quoted(problem: Problem, *readings: Reading) -> Document:
    parts: Document = []
    for each in readings:
        text = each.text.strip("\n")[:_LONGEST_ANSWER]
        lines = [*map(CodeLine, text.split("\n"))]
        title = Paragraph([shortened(f"Read from {each.place}")], "heading")
        parts = [*parts, title, PythonCode(text) if problem.kind == "write" else Listing(lines)]
    return parts


def _judge(problem: str, answer: str, seconds: float, trusted: bool) -> list[object]:
    run = partial(run_isolated, seconds=seconds, trusted=trusted)
    clang = partial(run_isolated_clang, seconds=seconds, trusted=trusted)
    try:
        result = _final(mark(from_json(problem)[0], answer, run, clang))
    except Exception as error:
        # A fault of ours must cost the student neither this problem nor the others.
        result = by_hand(f"The grader failed with {error!r}.")
    return [*vars(result).values()]


if __name__ == "__main__":
    serve(_judge, gigabytes=4, confine=None)
