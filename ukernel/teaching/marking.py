"""What share of a problem's points an answer earns."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from ukernel.api.program import parse
from ukernel.course.base import Feedback, is_blank
from ukernel.course.predict import PredictBehaviors, PredictBlocks
from ukernel.course.python_code import with_only
from ukernel.course.reading.scanner import Impossible
from ukernel.course.writing import failure_in, quoting
from ukernel.frontends import c
from ukernel.frontends.clang import run_clang
from ukernel.ir.errors import InvalidProgram, InvalidRequest, NotModeled, UkernelError
from ukernel.records import record
from ukernel.teaching.problem import Problem
from ukernel.teaching.trial import Answer, hunts, run_here
from ukernel.views.document import Paragraph, prose
from ukernel.views.words import sentence

_HALF = 0.5
_FEW = 10

Runner = Callable[[str], AbstractContextManager[Answer]]


@record
class Mark:
    feedback: Feedback
    # What a wrong answer earns all the same.
    partial: float = 0

    @property
    def share(self) -> float | None:
        """None if a person must decide."""
        shares = {"right": 1, "undecided": None, "unreadable": None}
        return shares.get(self.feedback.grade, self.partial)


def mark(
    problem: Problem, answer: str, run: Runner = run_here, clang: c.Runner = run_clang
) -> Mark:
    """`run` tries an answer that is Python, and `clang` compiles one in C. No other is ever run."""
    if is_blank(answer, problem.starter):
        return Mark(Feedback("unanswered", ["There is no answer."]))
    try:
        if problem.kind == "write":
            with run(answer) as written:
                return _mark_pass(problem, written)
        with with_only(problem.dialect):
            return _mark(problem, answer, clang)
    except NotModeled as error:
        return Mark(Feedback("undecided", [sentence(error.message)]))
    except UkernelError as error:
        return Mark(Feedback("wrong", [sentence(error.message)]))


def _mark(problem: Problem, answer: str, clang: c.Runner) -> Mark:
    exercise = problem.exercise(clang)
    feedback = exercise._graded(answer)
    if feedback.grade != "wrong":
        return Mark(feedback)
    if isinstance(exercise, PredictBehaviors | PredictBlocks):
        # A number that does not fit makes no behavior, so there is no set to compare.
        with suppress(Impossible):
            return Mark(feedback, _HALF * _overlap(*exercise._sets(answer)))
    if problem.easier_inputs:
        easier = replace(problem, inputs=problem.easier_inputs).exercise(clang)._graded(answer)
        if easier.grade == "undecided":
            return Mark(easier)
        if easier.grade == "right":
            note = Paragraph(prose(f"It is right on the inputs `{problem.easier_inputs}`."))
            return Mark(feedback._followed_by([note]), _HALF)
    return Mark(feedback)


def _overlap(predicted: Collection[object], actual: Collection[object]) -> float:
    return len(set(predicted) & set(actual)) / len({*predicted, *actual})


def _mark_pass(problem: Problem, answer: Answer) -> Mark:
    """Half is for the function in the task, and half for all that the student has not seen."""
    earned = 0.0
    try:
        if why := answer.why_unreadable():
            return Mark(quoting(f"The answer fails: {why}", "unreadable"))
        if (failure := _failure(problem, problem.given, answer)) is not None:
            return Mark(failure)
        earned = _HALF
        for failure in _hidden_failures(problem, answer):
            if failure is not None:
                return Mark(failure, earned)
    except (InvalidProgram, InvalidRequest) as error:
        return Mark(quoting(f"The answer fails: {error.message}"), earned)
    return Mark(Feedback("right", ["It meets the goal, and no check found a fault."]))


def _hidden_failures(problem: Problem, answer: Answer) -> Iterator[Feedback | None]:
    for text in filter(None, (problem.hidden, problem.traps)):
        yield _failure(problem, text, answer)
    for tally in hunts(problem, answer):
        if tally.found:
            yield quoting(f"The pass miscompiles this:\n{tally.found}")
        if tally.undecided > max(tally.fired / 2, _FEW):
            yield Feedback("undecided", ["Most of what it did in the hunt could not be checked."])
    # A pass could survive the hunts by doing nothing after its first calls. So ask it again.
    yield _failure(problem, problem.given, answer)


def _failure(problem: Problem, before: str, answer: Answer) -> Feedback | None:
    source, target = parse(before), parse(answer.apply(before))
    target = target.apply(problem.passes) if problem.passes else target
    if set(source.functions) != set(target.functions):
        return Feedback("wrong", ["The pass may neither add nor remove a function."])
    goals = problem.read_goals() if before != problem.traps else []
    return failure_in(source, target, goals, problem.semantics)
