"""Exercises that ask for a counterexample: an input that breaks a rewrite, a program that a pass
miscompiles, or one that sound passes make invalid.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from ukernel.api.checking import check
from ukernel.api.learner_code import InvalidResult, VerifierRule
from ukernel.api.program import Program, parse
from ukernel.course.base import Attempt, Exercise, Feedback, on_inputs, undecided
from ukernel.course.goals import Goal, listed, never_ub, wishes
from ukernel.course.reading.inputs import choice_of, read_input
from ukernel.course.reading.scanner import Impossible
from ukernel.course.reading.terms import Group, Term
from ukernel.course.repair import program_attempt
from ukernel.inputs.arguments import Argument, CompoundArgument
from ukernel.inputs.choices import read_choice
from ukernel.inputs.chosen_callees import is_about_a_call, is_effect
from ukernel.inputs.domain import Domain, Input, domain_of, one_input
from ukernel.inputs.notation import Notation
from ukernel.inputs.samples import telling_input
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.nodes import Function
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

    _if_undecided = "Try an input with smaller numbers, and without undef."

    def _question(self) -> str:
        return super()._question() + on_inputs(self.inputs)

    def _judge(self, pair: Program, input: Input) -> Feedback:
        report = check(pair, inputs=input, semantics=self.semantics)
        if report.counterexample:
            return Feedback("right", [report.reason], report.counterexample._document)
        if report.verdict == "unknown":
            return undecided(report)
        reason = "On that input the source allows whatever the target can do."
        return Feedback("wrong", [reason], changes_view(report._comparison))

    def _sides(self) -> tuple[Program, Function, Function]:
        """The program, and the two functions whose input is wanted."""
        pair = parse(self.given)
        return pair, pair["src"]._function, pair["tgt"]._function

    def _read(self, answer: str) -> Attempt:
        pair, source, target = self._sides()
        semantics = pair._semantics(self.semantics, "source")
        domain = domain_of([source, target], semantics, self.inputs, target)
        example = ", ".join(f"{name} = 1" for name in domain.parameters) or "@g = 1"
        written = read_input(answer, [each.name for each in domain.buffers], example)
        said = _by_name(domain, written, pair._module.functions)
        if about_calls := {n: choice_of(said[n], None) for n in said if is_about_a_call(n)}:
            # What a callee does to memory is an input only once it has been named.
            wider = domain_of([source, target], semantics, about_calls, target)
            known = {argument.name for argument in domain.arguments}
            new = (argument for argument in wider.arguments if argument.name not in known)
            domain = wider.with_arguments([*domain.arguments, *new])
        arguments = {argument.name: argument for argument in domain.arguments}
        named = {name: choice_of(term, arguments.get(name)) for name, term in said.items()}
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
                raise Impossible(f"in this exercise {argument.label} only ranges over {allowed}.")
        read_as = Notation(domain.signed).input(input) or ["no input"]
        return Attempt(read_as, partial(self._judge, pair, input))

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


def _by_name(
    domain: Domain, said: Sequence[tuple[str, Term]], functions: Iterable[str]
) -> dict[str, Term]:
    """Each value under the name of its argument. Those without one are taken in order."""
    names = [argument.name for argument in domain.arguments]
    match said:
        case [("", Group(_, items))] if domain.is_scalar and len(items) == len(names):
            said = [("", item) for item in items]
        case [("", Group("(", items))]:
            said = [("", item) for item in items]
    if sum(not name for name, _ in said) > len(names):
        raise InvalidRequest(f"give a value for each argument: {len(names)}, not {len(said)}.")
    spellings = {way: name for name in names for way in (name.lower(), name.lstrip("@").lower())}
    callees = {f"{name.lower()}#1": f"{name}#1" for name in functions}
    found: dict[str, Term] = {}
    for at, (written, term) in enumerate(said):
        memory, *rest = (written or names[min(at, len(names) - 1)]).split()
        after, call = (" after ", rest[-1]) if rest else ("", "")
        memory = memory if memory in names else spellings.get(memory.lower(), memory)
        # "After tick" is after the first call.
        call = call.lstrip("@").removesuffix("()") + "#1" * (bool(call) and "#" not in call)
        call = callees.get(call.lower(), call)
        if found.setdefault(memory + after + call, term) != term:
            raise InvalidRequest(f"give one input: {memory} has two values here.")
    return found


def _has_pointer(domain: Domain, contents: Argument) -> bool:
    return any(f"{a.name}[]" == contents.name and a.type == POINTER for a in domain.arguments)


@dataclass(kw_only=True, repr=False, eq=False)
class ExposePass(Exercise):
    """`given` is a program that the pass gets right. Each try shows what the pass did."""

    suspect: Pass
    # What the learner's function must be like.
    goals: Sequence[Goal] = ()

    _if_undecided = "Try a smaller function, with integers of a few bits, such as `i2` or `i4`."

    def _question(self) -> str:
        task = "The pass is right on this function. Write one that it gets wrong."
        wish = f" Yours must {wishes(self.goals)}." if self.goals else ""
        return f"{super()._question()} {task}{wish}"

    def _read(self, answer: str) -> Attempt:
        return program_attempt(answer, self._judge)

    def _judge(self, source: Program) -> Feedback:
        for name in source.functions if self.goals else ():
            itself = check(source[name], source[name], semantics=self.semantics)
            for goal in self.goals:
                if miss := goal.miss(itself):
                    return Feedback("wrong", prose(f"`@{name}` must {goal.wish}. {miss}"))
        target = source.apply(self.suspect)
        if not target.remarks:
            return Feedback("wrong", ["The pass finds nothing to change in that function."])
        report = check(source, target, semantics=self.semantics)
        if report.counterexample:
            return Feedback("right", [report.reason], report.counterexample._document)
        if report.verdict == "unknown":
            return undecided(report)
        reason = "The pass changes that function, but rightly. This is what it makes of it."
        return Feedback("wrong", [reason], target._document)


@dataclass(kw_only=True, repr=False, eq=False)
class BreakRule(Exercise):
    """`given` is a program that keeps the rule, before the passes and after."""

    rule: VerifierRule
    passes: Sequence[str]

    _if_undecided = ExposePass._if_undecided

    def _question(self) -> str:
        return (
            f"{super()._question()} Write a function that keeps the rule and has no UB on any "
            f"input, but breaks the rule after {listed(self.passes, 'and')}."
        )

    def _read(self, answer: str) -> Attempt:
        return program_attempt(answer, self._judge)

    def _judge(self, written: Program) -> Feedback:
        source = parse(written.text, rules=self.rule)
        for function in (source[name] for name in source._roots or [source.name]):
            report = check(function, function, semantics=self.semantics)
            if report.verdict != "refines":
                return undecided(report)
            if miss := never_ub().miss(report):
                return Feedback("wrong", prose(f"This program is broken already. {miss}"))
        try:
            target = source.apply(self.passes, rules=self.rule)
        except InvalidResult as error:
            reason = "The program has no UB, and a sound pass has made it invalid."
            return Feedback("right", [reason], error._view._document[1:])
        return Feedback("wrong", ["The rule accepts what the passes make of it."], target._document)
