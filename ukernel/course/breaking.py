"""Find the breaking input: one on which @tgt does something that @src does not allow."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.api.checking import check
from ukernel.api.program import Program, parse
from ukernel.course.feedback import Feedback
from ukernel.course.frame import Exercise, without_comments
from ukernel.ir.errors import InvalidRequest
from ukernel.semantics.inputs import Input, domain_of, one_input
from ukernel.semantics.notation import Notation, plain
from ukernel.semantics.values import Undefined, undef
from ukernel.views.before_after import changes_view


@dataclass(kw_only=True, repr=False, eq=False)
class FindInput(Exercise):
    """`given` defines @src and @tgt. `inputs` says which inputs may be tried."""

    inputs: str = "all"

    def _judge(self, answer: str) -> Feedback:
        pair = parse(self.given)
        input = self._read(pair, " ".join(without_comments(answer)))
        report = check(pair, inputs=input, semantics=self.semantics)
        if report.counterexample:
            return Feedback("right", [report.reason], report.counterexample._document)
        if report.verdict == "unknown":
            return Feedback("undecided", [report.reason])
        reason = "On that input the source allows whatever the target can do."
        return Feedback("wrong", [reason], changes_view(report._comparison))

    def _read(self, pair: Program, text: str) -> Input:
        functions = [pair["src"]._function, pair["tgt"]._function]
        domain = domain_of(functions, pair._semantics(self.semantics, "source"), self.inputs)
        in_order = text.strip("()").replace(",", " ").split()
        input = one_input(domain, text if "=" in text else in_order)
        for argument in domain.arguments:
            value = input[argument.name]
            # Where undef may be tried, so may a part of it.
            whole = undef(argument.width) if isinstance(value, Undefined) else value
            if whole not in argument:
                allowed = plain(Notation(domain.signed).values_of(argument))
                raise InvalidRequest(
                    f"in this exercise %{argument.name} only ranges over {allowed}."
                )
        return input
