"""Break the rule: write a correct program that sound passes turn into one that a rule rejects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ukernel.api.checking import check
from ukernel.api.program import parse
from ukernel.api.verifying import InvalidResult, VerifierRule
from ukernel.course.feedback import Feedback, prose
from ukernel.course.frame import Exercise
from ukernel.course.goals import listed, never_ub


@dataclass(kw_only=True, repr=False, eq=False)
class BreakRule(Exercise):
    """`given` is a program that keeps the rule, before the passes and after."""

    rule: VerifierRule
    passes: Sequence[str]

    def _question(self) -> str:
        return (
            f"{super()._question()} Write a function that keeps the rule and has no UB on any "
            f"input, but breaks the rule after {listed(self.passes, 'and')}."
        )

    def _judge(self, answer: str) -> Feedback:
        source = parse(answer, rules=self.rule)
        for function in (source[name] for name in source._roots or [source.name]):
            report = check(function, function, semantics=self.semantics)
            if report.verdict != "refines":
                return Feedback("undecided", [report.reason])
            if miss := never_ub().miss(report):
                return Feedback("wrong", prose(f"This program is broken already. {miss}"))
        try:
            target = source.apply(self.passes, rules=self.rule)
        except InvalidResult as error:
            reason = "The program has no UB, and a sound pass has made it invalid."
            return Feedback("right", [reason], error._view._document[1:])
        return Feedback("wrong", ["The rule accepts what the passes make of it."], target._document)
