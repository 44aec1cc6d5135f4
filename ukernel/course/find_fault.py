"""Exercises that ask for a counterexample: an input that breaks a rewrite, a program that a pass
miscompiles, or one that sound passes make invalid.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ukernel.api.checking import check
from ukernel.api.learner_code import InvalidResult, VerifierRule
from ukernel.api.program import Program, parse
from ukernel.course.base import Exercise, Feedback, without_comments
from ukernel.course.goals import listed, never_ub
from ukernel.inputs.arguments import Argument, CompoundArgument
from ukernel.inputs.choices import listed_values, read_choice
from ukernel.inputs.chosen_callees import is_effect
from ukernel.inputs.domain import Domain, Input, about_calls_in, domain_of, one_input
from ukernel.inputs.notation import Notation
from ukernel.inputs.samples import telling_input
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.types import POINTER
from ukernel.passes import Pass
from ukernel.phrases import plain
from ukernel.semantics.values import Datum, Poison, Undefined, scalars_of, undef
from ukernel.views.before_after import changes_view
from ukernel.views.document import prose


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
        source, target = pair["src"]._function, pair["tgt"]._function
        semantics = pair._semantics(self.semantics, "source")
        domain = domain_of([source, target], semantics, self.inputs, target)
        if about_calls := about_calls_in(text):
            # What a callee does to memory is an input only once it has been named.
            wider = domain_of([source, target], semantics, about_calls, target)
            known = {argument.name for argument in domain.arguments}
            new = (argument for argument in wider.arguments if argument.name not in known)
            domain = wider.with_arguments([*domain.arguments, *new])
        values = listed_values(text.strip("()").replace(",", " "))
        named = dict(read_choice(text)[0]) if "=" in text else _by_name(domain, values)
        # The learner may leave out an argument that has only one value, and a pointer's memory.
        examples = telling_input(domain)
        for argument in domain.arguments:
            is_said = argument.name in named or argument.name.removesuffix("[]") in named
            is_behind_pointer = argument.name.endswith("[]") and _has_pointer(domain, argument)
            if is_behind_pointer or (argument.size == 1 and not is_said):
                named.setdefault(argument.name, examples[argument.name])
        input = one_input(domain, named)
        for argument in domain.arguments:
            if not self._may_try(argument, input[argument.name]):
                allowed = plain(Notation(domain.signed).values_of(argument))
                raise InvalidRequest(
                    f"in this exercise {argument.label} only ranges over {allowed}."
                )
        return input

    def _may_try(self, argument: Argument, value: Datum) -> bool:
        if is_effect(argument.name):
            return True
        if isinstance(argument, CompoundArgument):
            if {argument.name, argument.name.removesuffix("[]")} & set(read_choice(self.inputs)[0]):
                return value in argument
            # By default it ranges over just a few shapes and pointers. A learner may try others.
            kinds = {type(s) for s in scalars_of(value) if isinstance(s, Poison | Undefined)}
            return all(argument.without(kind) != argument for kind in kinds)
        # Where undef may be tried, so may a part of it.
        return (undef(argument.width) if isinstance(value, Undefined) else value) in argument


def _by_name(domain: Domain, values: Sequence[object]) -> dict[str, object]:
    names = [argument.name for argument in domain.arguments]
    if len(values) > len(names):
        raise InvalidRequest(f"give a value for each argument: {len(names)}, not {len(values)}.")
    return dict(zip(names, values, strict=False))


def _has_pointer(domain: Domain, contents: Argument) -> bool:
    return any(f"{a.name}[]" == contents.name and a.type == POINTER for a in domain.arguments)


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
