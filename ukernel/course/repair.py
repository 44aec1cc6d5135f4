"""Exercises that must stay right and meet a goal: repair a target, or choose an op's traits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ukernel.analysis.calls import calls_in
from ukernel.analysis.verifier import NotDominated
from ukernel.api.auditing import audit
from ukernel.api.checking import check
from ukernel.api.graphs import explain_dominance_error
from ukernel.api.program import parse
from ukernel.course.base import Exercise, Feedback, Grade, without_comments
from ukernel.course.goals import Goal, listed
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.views.code import program_listing
from ukernel.views.document import Document, Fold, Paragraph, prose

_NO_PROMISE = "opaque+not-tied+not-isolated"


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


@dataclass(kw_only=True, repr=False, eq=False)
class ChooseTraits(Exercise):
    """Each of `ops` starts out promising nothing, so its dialect's traits are no help."""

    ops: Sequence[str]
    passes: Sequence[str]
    # What must hold of `given` after the passes.
    goals: Sequence[Goal]
    inputs: str = "all"

    def _question(self) -> str:
        wishes = " and ".join(goal.wish for goal in self.goals)
        return (
            f"{super()._question()} Every claim must be true, and after "
            f"{listed(self.passes, 'and')} this function must {wishes}."
        )

    def _judge(self, answer: str) -> Feedback:
        traits = self._read(answer)
        audited = audit(*self.ops, traits=traits, semantics=self.semantics)
        for op, faults in audited.faults.items():
            return Feedback("wrong", prose(f"A declaration is false: `{op}` is {faults[0]}."))
        source = parse(self.given)
        target = source.apply(self.passes, traits=traits)
        report = check(source, target, inputs=self.inputs, semantics=self.semantics)
        if report.verdict != "refines":
            grade: Grade = "wrong" if report.counterexample else "undecided"
            return Feedback(grade, [report.reason], report._document)
        result = program_listing(report.target.text)
        for goal in self.goals:
            if miss := goal.miss(report):
                reason = f"The claims are true, but too modest: the result must {goal.wish}. {miss}"
                return Feedback("wrong", prose(reason), [result])
        reason = "The claims are true, and they let the passes do their work."
        return Feedback("right", [reason], [result])

    def _read(self, answer: str) -> TraitOverrides:
        text = re.sub(r"\s*([=+])\s*", r"\1", " ".join(without_comments(answer)))
        words = text.replace(",", " ").split()
        for word in words:
            op, _, claims = word.partition("=")
            if op not in self.ops or not claims:
                raise InvalidRequest(
                    f"write OP=CLAIM, with + between claims, for {' and '.join(self.ops)}; "
                    f"not {word}."
                )
            if "default" in claims.split("+"):
                raise InvalidRequest(f"spell out what {op} declares, in place of default.")
        return TraitOverrides(" ".join([*(f"{op}={_NO_PROMISE}" for op in self.ops), *words]))
