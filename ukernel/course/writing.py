"""Write the pass: Python that improves the task's programs, and miscompiles no other."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial

from ukernel.api.checking import check
from ukernel.api.hunting import hunt
from ukernel.api.program import Program, parse
from ukernel.api.reports import Report
from ukernel.course.base import Attempt, Exercise, Feedback, Grade, undecided
from ukernel.course.goals import Goal, wishes
from ukernel.course.python_code import described, run
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.passes import Pass
from ukernel.views.document import CodeLine, Document, Listing, Paragraph, Part, PythonCode, prose
from ukernel.views.words import sentence


@dataclass(kw_only=True, repr=False, eq=False)
class WritePass(Exercise):
    """The pass must meet the goals in each function of `given` and of `hidden`."""

    goals: Sequence[Goal]
    # Functions that catch the likely mistakes, so that the grade does not rest on a hunt's luck.
    traps: str
    # Further cases of the task, so that a pass cannot be fitted to the one that is shown.
    hidden: str = ""

    _if_undecided = "Try a pass that builds fewer ops, and changes only what the task asks for."

    def _question(self) -> str:
        others = " So must hidden functions with other cases of the task." if self.hidden else ""
        return (
            f"{super()._question()} The pass must be right on any LLVM IR, and after it this "
            f"function must {wishes(self.goals)}.{others} A hunt through small programs looks for "
            "faults, and can miss one."
        )

    def _read(self, answer: str) -> Attempt:
        written = pass_in(answer)
        return Attempt(prose(f"the pass `{written.name}`"), partial(self._judge, written))

    def _judge(self, written: Pass) -> Feedback:
        try:
            return self._try_out(written)
        except SystemExit as error:
            raise InvalidRequest(described(error)) from None

    def _try_out(self, written: Pass) -> Feedback:
        if (failure := self._failure(written, self.given, self.goals)) is not None:
            return failure
        # A print that helps on the task's programs would be a flood on all the others.
        with redirect_stdout(io.StringIO()):
            for text, goals in ((self.traps, ()), (self.hidden, self.goals)):
                if text and (failure := self._failure(written, text, goals)) is not None:
                    return failure
            hunted = hunt(written, language="llvm", semantics=self.semantics)
        if hunted.report is not None:
            return fault_in(hunted.report)
        reason = "It meets the goal, and a hunt found no fault. That is evidence, and not a proof."
        return Feedback("right", [reason])

    def _failure(self, written: Pass, text: str, goals: Sequence[Goal]) -> Feedback | None:
        source = parse(text)
        return failure_in(source, source.apply(written), goals, self.semantics)

    def _answer_listing(self) -> Part:
        return PythonCode(self.answer)

    def _refusal(self, grade: Grade, error: UkernelError) -> Feedback:
        return quoting(f"The answer fails: {error.message}", grade)


def failure_in(
    source: Program, target: Program, goals: Sequence[Goal], semantics: str
) -> Feedback | None:
    """The first function that a pass has miscompiled, or in which it has missed a goal."""
    for name in source.functions:
        report = check(source[name], target[name], semantics=semantics)
        if report.verdict != "refines":
            return fault_in(report)
        for goal in goals:
            if miss := goal.miss(report):
                reason = f"After the pass, `@{name}` must {goal.wish}. {miss}"
                return Feedback("wrong", prose(reason), report.target._document)
    return None


def quoting(complaint: str, grade: Grade = "wrong") -> Feedback:
    """The first line says what went wrong. The rest quotes the learner's code, or IR."""
    reason, _, quoted = complaint.partition("\n")
    if "NameError" in reason:
        advice = "An answer sees nothing of the other cells, so copy what it needs into this one."
        reason = f"{sentence(reason)} {advice}"
    evidence: Document = [Listing([*map(CodeLine, quoted.splitlines())])] if quoted else []
    return Feedback(grade, [reason], evidence)


def fault_in(report: Report) -> Feedback:
    if report.counterexample:
        reason = f"The pass miscompiles `@{report.source.name}`."
        evidence = [Paragraph([report.reason]), *report.counterexample._document]
        return Feedback("wrong", prose(reason), evidence)
    return undecided(report)


def pass_in(answer: str) -> Pass:
    """Run the answer apart from the notebook's variables, and find the pass that it defines."""
    names = run(answer)
    passes = {id(each): each for each in names.values() if isinstance(each, Pass)}
    if len(passes) != 1:
        raise InvalidRequest(
            "it must define one pass, under @ukernel.rewrite or @ukernel.function_pass, "
            f"and it defines {len(passes) or 'none'}."
        )
    return next(iter(passes.values()))
