"""Expose the pass: write a program that a pass with a hidden fault miscompiles."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.api.checking import check
from ukernel.api.program import parse
from ukernel.course.feedback import Feedback
from ukernel.course.frame import Exercise
from ukernel.passes import Pass


@dataclass(kw_only=True, repr=False, eq=False)
class ExposePass(Exercise):
    """`given` is a program that the pass gets right. Each try shows what the pass did."""

    suspect: Pass

    def _question(self) -> str:
        task = "The pass is right on this function. Write one that it gets wrong."
        return f"{super()._question()} {task}"

    def _judge(self, answer: str) -> Feedback:
        source = parse(answer)
        target = source.apply(self.suspect)
        if not target.remarks:
            return Feedback("wrong", ["The pass finds nothing to change in that function."])
        report = check(source, target, semantics=self.semantics)
        if report.counterexample:
            return Feedback("right", [report.reason], report.counterexample._document)
        if report.verdict == "unknown":
            return Feedback("undecided", [report.reason])
        reason = "The pass changes that function, but rightly. This is what it makes of it."
        return Feedback("wrong", [reason], target._document)
