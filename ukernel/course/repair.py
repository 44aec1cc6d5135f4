"""Repair the program: write a target that refines the source, and still gains something."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ukernel.analysis.verifier import NotDominated
from ukernel.api.checking import check
from ukernel.api.graphs import explain_dominance_error
from ukernel.api.program import parse
from ukernel.attributes.coverage import calls_in
from ukernel.course.feedback import Feedback, prose
from ukernel.course.frame import Exercise
from ukernel.course.goals import Goal
from ukernel.views.document import Document, Fold, Paragraph


@dataclass(kw_only=True, repr=False, eq=False)
class Repair(Exercise):
    """`given` is the source, which no answer can alter. The starter is a faulty target."""

    # The source refines itself, so at least one goal must rule out a copy of it.
    goals: Sequence[Goal]
    inputs: str = "all"
    # False where the starter's counterexample would answer the exercise before.
    explains_starter: bool = True

    def _question(self) -> str:
        wishes = " and ".join(goal.wish for goal in self.goals)
        return f"{super()._question()} Your `@tgt` must refine this `@src` and {wishes}."

    def _judge(self, answer: str) -> Feedback:
        try:
            written = parse(answer)
        except NotDominated as error:
            picture = explain_dominance_error(error)._document
            return Feedback("wrong", ["This is not valid IR. ", error.message], picture)
        target = written["tgt" if "tgt" in written.functions else written.name]
        if any(not callee.is_declaration for _, callee in calls_in(target._function)):
            # Goals look at one function, and must not be met by moving the work elsewhere.
            return Feedback("wrong", ["Keep the whole answer in one function."])
        source = parse(self.given)["src"]
        report = check(source, target, inputs=self.inputs, semantics=self.semantics)
        if report.counterexample:
            return Feedback("wrong", [report.reason], report.counterexample._document)
        if report.verdict == "unknown":
            return Feedback("undecided", [report.reason])
        for goal in self.goals:
            if miss := goal.miss(report):
                reason = f"It refines the source, but it must also {goal.wish}. {miss}"
                return Feedback("wrong", prose(reason))
        return Feedback("right", ["It refines the source, and meets the goal."])

    def _about_starter(self) -> Document:
        if not self.explains_starter:
            return []
        fault = self._judge(self.starter)
        return [Fold("What is wrong with it now", [Paragraph(fault._reason), *fault._evidence])]
