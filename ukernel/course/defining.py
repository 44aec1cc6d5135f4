"""Define the op: Python that gives an op a right meaning, true traits, and room for the passes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ukernel.api.auditing import audit
from ukernel.api.checking import check
from ukernel.api.program import parse
from ukernel.course import python_code
from ukernel.course.base import Attempt, Exercise, Feedback, Grade, undecided
from ukernel.course.goals import Goal, listed, wishes
from ukernel.course.writing import quoting
from ukernel.ir.errors import InvalidRequest, UkernelError
from ukernel.ir.registry import own_ops
from ukernel.views.document import Paragraph, Part, PythonCode, prose


@dataclass(kw_only=True, repr=False, eq=False)
class DefineOp(Exercise):
    """`given` uses the op, and must meet the goals after the passes."""

    op: str
    # Pairs whose @src says what is required, and whose @tgt is the op. Where a source has UB, the
    # choice is the learner's.
    requirements: Sequence[str]
    passes: Sequence[str]
    goals: Sequence[Goal]

    _if_undecided = "Try a plainer formula, with few products and divisions."

    def _question(self) -> str:
        with python_code.with_only(self.dialect):
            sources = (parse(text.partition("func.func @tgt")[0]) for text in self.requirements)
            types = dict.fromkeys(str(each._function.argument_types[0]) for each in sources)
        return (
            f"{super()._question()} Every trait must be true, and after "
            f"{listed(self.passes, 'and')} this function must {wishes(self.goals)}. "
            f"The op is checked on {listed(list(types), 'and')}."
        )

    def _read(self, answer: str) -> Attempt:
        python_code.run(answer)
        if self.op not in own_ops().defined:
            raise InvalidRequest(f'it must define an op, under @ukernel.define_op("{self.op}").')
        return Attempt(prose(f"a definition of `{self.op}`"), self._judge)

    def _judge(self) -> Feedback:
        for text in self.requirements:
            report = check(parse(text), semantics=self.semantics)
            if report.counterexample:
                reason = f"The op, in `@tgt`, does not do what `@src` requires. {report.reason}"
                return Feedback("wrong", prose(reason), report.counterexample._document)
            if report.verdict != "refines":
                return undecided(report)
        for faults in audit(self.op, semantics=self.semantics).faults.values():
            return Feedback("wrong", prose(f"A trait is false: `{self.op}` is {faults[0]}."))
        source = parse(self.given)
        report = check(source, source.apply(self.passes), semantics=self.semantics)
        if report.counterexample:
            return Feedback("wrong", [report.reason], report._document)
        if report.verdict != "refines":
            return undecided(report)
        for goal in self.goals:
            if miss := goal.miss(report):
                reason = f"The op is right, but claims too little: the result must {goal.wish}."
                remarks = [Paragraph([str(each)], "note") for each in report.target.remarks]
                return Feedback("wrong", prose(f"{reason} {miss}"), remarks)
        return Feedback("right", ["It computes what is asked, and its traits are true."])

    def _answer_listing(self) -> Part:
        return PythonCode(self.answer)

    def _refusal(self, grade: Grade, error: UkernelError) -> Feedback:
        quoted = f"\n{error._quoted_line}" if error._quoted_line else ""
        return quoting(f"The answer fails: {error.message}{quoted}", grade)
