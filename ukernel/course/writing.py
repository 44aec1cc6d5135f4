"""Write the pass: Python that improves the task's programs, and miscompiles no other."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass

from ukernel.api.checking import check
from ukernel.api.hunting import hunt
from ukernel.api.program import Program, parse
from ukernel.api.reports import Report
from ukernel.course.base import Exercise, Feedback
from ukernel.course.goals import Goal
from ukernel.course.python_code import described, run
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.passes import Pass
from ukernel.views.document import CodeLine, Document, Listing, Paragraph, Part, PythonCode, prose


@dataclass(kw_only=True, repr=False, eq=False)
class WritePass(Exercise):
    """The pass must meet the goals in each function of `given`."""

    goals: Sequence[Goal]
    # Functions that catch the likely mistakes, so that the grade does not rest on a hunt's luck.
    traps: str

    def _question(self) -> str:
        wishes = " and ".join(goal.wish for goal in self.goals)
        return (
            f"{super()._question()} The pass must be right on any LLVM IR, and after it this "
            f"function must {wishes}."
        )

    def _judge(self, answer: str) -> Feedback:
        written = pass_in(answer)
        try:
            return self._try_out(written)
        except SystemExit as error:
            raise InvalidRequest(described(error)) from None

    def _try_out(self, written: Pass) -> Feedback:
        for report in self._reports(written, parse(self.given)):
            if report.verdict != "refines":
                return fault_in(report)
            for goal in self.goals:
                if miss := goal.miss(report):
                    reason = f"After the pass, `@{report.target.name}` must {goal.wish}. {miss}"
                    return Feedback("wrong", prose(reason), report.target._document)
        # A print that helps on the task's programs would be a flood on all the others.
        with redirect_stdout(io.StringIO()):
            for report in self._reports(written, parse(self.traps)):
                if report.verdict != "refines":
                    return fault_in(report)
            hunted = hunt(written, language="llvm", semantics=self.semantics)
        if hunted.report is not None:
            return fault_in(hunted.report)
        reason = "It meets the goal, and a hunt found no fault. That is evidence, and not a proof."
        return Feedback("right", [reason])

    def _reports(self, written: Pass, program: Program) -> list[Report]:
        after = program.apply(written)
        return [
            check(program[name], after[name], semantics=self.semantics)
            for name in program.functions
        ]

    def _answer_listing(self) -> Part:
        return PythonCode(self.answer)

    def _refusal(self, error: UkernelError) -> Feedback:
        return quoting(f"The answer fails: {error.message}")


def quoting(complaint: str) -> Feedback:
    """The first line says what went wrong. The rest quotes the learner's code, or IR."""
    reason, _, quoted = complaint.partition("\n")
    evidence: Document = [Listing([*map(CodeLine, quoted.splitlines())])] if quoted else []
    return Feedback("wrong", [reason], evidence)


def fault_in(report: Report) -> Feedback:
    if report.counterexample:
        reason = f"The pass miscompiles `@{report.source.name}`."
        evidence = [Paragraph([report.reason]), *report.counterexample._document]
        return Feedback("wrong", prose(reason), evidence)
    return Feedback("undecided", [report.reason])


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
