"""Follows what a program does along a pipeline, and finds the steps at which that changes.

If a program has UB then every step refines, whatever it does, and so verdicts alone tell a student
nothing. A *case* is one function on one input. It is run at each stage, and a step is a *turn* if
the case does something else after it, if only at face value; or has its UB made explicit; or has
lost a test that came too late.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ukernel.analysis.calls import reachable_from
from ukernel.analysis.memory.accesses import accesses_of
from ukernel.api.checking import check
from ukernel.api.obligations import for_any_function
from ukernel.api.program import Program
from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable, on_equal_terms, shared_domain
from ukernel.engines.findings import BehaviorSet, Finding
from ukernel.engines.judge.comparison import Comparison
from ukernel.engines.judge.scenarios import Circumstance, other_cases
from ukernel.engines.judge.survey import Survey
from ukernel.engines.limits import Remedy
from ukernel.inputs.choices import InputChoice, read_choice
from ukernel.inputs.domain import Domain, Input, domain_of
from ukernel.inputs.samples import telling_input
from ukernel.ir.errors import NotModeled, UkernelError, source_of
from ukernel.ir.nodes import Function, Op
from ukernel.linking.drivers import first_calls
from ukernel.linking.symbols import symbols_of
from ukernel.pipeline.losses import Feature, comes_too_late, lost_between
from ukernel.pipeline.stages import Stage
from ukernel.pipeline.steps import JudgedStep, Question
from ukernel.records import record
from ukernel.semantics.behaviors import causes_in
from ukernel.semantics.values import Cause
from ukernel.views.words import error_sentence

_MOST_CASES = 3
# The words in a reason for UB that show what a pass has put in place of an undefined operation.
_MADE_EXPLICIT = ("unreachable", "poison", "undefined")
# Of the effort: the share for the search for inputs, and those that a first run tries in turn.
_SHARE = 1 / 4
_SHARES = (1 / 256, 1 / 16, 1)
# No caller in C passes these, and it is no news that a pass changes what comes of them.
_PLAIN = "no-poison no-undef"


@record(eq=False)
class Outcome:
    """What a case does at one stage. With a `trouble`, it could not be run."""

    stage: Stage
    behaviors: BehaviorSet
    trouble: str = ""

    @property
    def is_known(self) -> bool:
        return not self.trouble and self.behaviors.is_exact

    @cached_property
    def causes(self) -> list[Cause]:
        """Of its UB and its poison."""
        return list(dict.fromkeys(c for behavior in self.behaviors for c in causes_in(behavior)))

    @cached_property
    def culprits(self) -> list[Op]:
        """The ops at which poison is born, or UB happens."""
        if self.stage.program is None:
            return []
        places = [c.position for each in self.causes for c in (each.origin, each) if c]
        lines = {position.line for position in places if position}
        functions = self.stage.program._module.functions.values()
        ops = (op for function in functions for op in function.body.walk())
        return [op for op in ops if op.position and op.position.line in lines]

    @property
    def faults(self) -> set[tuple[str, int | None]]:
        """Its causes, in terms that survive a pass that merely rewrites the ops."""
        roots = (cause.origin or cause for cause in self.causes)
        return {(root.reason, at.line if (at := source_of(root)) else None) for root in roots}


@record(eq=False)
class Turn:
    step: JudgedStep
    # The latest outcome that is known, and the number of its step. Those between ran too long.
    before: Outcome
    since: int
    after: Outcome
    lost: Sequence[Feature]
    # The test that it removes because UB comes first whenever that test would fail.
    late_test: Feature | None
    # The same two at face value, if the step changes that.
    at_face_value: tuple[Outcome, Outcome] | None

    @property
    def changes_behavior(self) -> bool:
        return self.after.is_known and self.before.behaviors != self.after.behaviors


@dataclass(eq=False)
class Case:
    function: str
    # It has the one input.
    domain: Domain
    input: Input
    start: Stage
    steps: Sequence[JudgedStep]
    question: Question
    is_at_face_value: bool = False
    # How the variables lie in memory, if that matters.
    layout: Circumstance | None = None
    _outcomes: dict[int, Outcome] = field(default_factory=dict)

    def after(self, number: int) -> Outcome:
        """Its outcome after the step with this number, or with 0 at the start."""
        # A step that changed nothing within its reach needs no new run.
        while number and not self._is_touched_by(self.steps[number - 1]):
            number -= 1
        if number and number not in self._outcomes:
            self._outcomes[number] = self.run(self.steps[number - 1].after)
        return self._outcomes[number] if number else self.first

    def run(self, stage: Stage) -> Outcome:
        return self._run(stage, self._start[1])

    @property
    def first(self) -> Outcome:
        return self._start[0]

    @property
    def last(self) -> Outcome:
        return self.after(len(self.steps))

    @property
    def differs(self) -> bool:
        are_known = self.first.is_known and self.last.is_known
        return are_known and self.first.behaviors != self.last.behaviors

    @cached_property
    def at_face_value(self) -> "Case | None":
        """The same case with all promises ignored, if that does away with its UB and poison."""
        if not self.first.causes:
            return None
        twin = replace(self, is_at_face_value=True, _outcomes={})
        return twin if twin.first.is_known and not twin.first.causes else None

    @cached_property
    def turns(self) -> list[Turn]:
        # Refinement only removes behaviors. So if both ends agree, so do all stages between.
        if not self.first.is_known or not (self.first.causes or self.differs):
            return []
        turns, before, since = [], self.first, 0
        for step in self.steps:
            after = self.after(step.number)
            if after is not self.after(step.number - 1):
                turn = self._turn(step, before, since, after)
                turns += [turn] * _is_worth_telling(turn)
            if after.is_known:
                before, since = after, step.number
        return turns

    def _turn(self, step: JudgedStep, before: Outcome, since: int, after: Outcome) -> Turn:
        lost = lost_between(self._functions(before.stage), self._functions(after.stage))
        if since < step.number - 1:
            lost = lost_between(self._functions(step.before), self._functions(step.after))
        late = (each for each in lost for op in before.culprits if _is_late(each, op, before))
        plain = None
        if before.causes and (twin := self.at_face_value):
            old, new = twin.after(step.number - 1), twin.after(step.number)
            if old.is_known and new.is_known and not new.causes and old.behaviors != new.behaviors:
                plain = old, new
        return Turn(step, before, since, after, lost, next(late, None), plain)

    def _functions(self, stage: Stage) -> list[Function]:
        function = stage.program._module.functions.get(self.function) if stage.program else None
        return reachable_from(function) if function else []

    def _is_touched_by(self, step: JudgedStep) -> bool:
        return any(
            stage.program is None
            or (function := stage.program._module.functions.get(self.function)) is None
            or step.changed & stage.needed_by(function)
            for stage in (step.before, step.after)
        )

    @cached_property
    def _start(self) -> tuple[Outcome, float]:
        """The first outcome, and the effort for later ones.

        That is a few times what the first one needed, since a step may well make a loop endless.
        """
        for share in _SHARES:
            outcome = self._run(self.start, self.question.effort * share)
            if not _ran_out(outcome.behaviors):
                break
        return outcome, self.question.effort * min(1, 4 * share)

    def _run(self, stage: Stage, effort: float) -> Outcome:
        try:
            if not isinstance(program := stage.reading, Program):
                raise program
            program = stage.at_face_value if self.is_at_face_value else program
            executable = _executable(program[self.function], self.start, self.question)
            # The first stage's domain says where the buffers lie, and so must serve for all.
            given = Input(self.input.items(), self.domain) if self.input else self.question.inputs
            domain = domain_of(list(executable.plans), executable.semantics, given)
            if self.layout:
                domain = replace(domain, is_placed=True, locals=self.domain.locals)
            survey = Survey(executable, domain, domain, Budget(effort), "auto")
            found = survey.at(self.input or telling_input(domain))
            # Other layouts may give other behaviors, but this case is about the one.
            is_placed = self.layout and found and found.limit and not _ran_out(found)
            return Outcome(stage, BehaviorSet(found) if is_placed else found)
        except UkernelError as error:
            return Outcome(stage, BehaviorSet(), error_sentence(error))


def _ran_out(behaviors: BehaviorSet) -> bool:
    return behaviors.limit is not None and behaviors.limit.remedy is Remedy.MORE_EFFORT


def _is_worth_telling(turn: Turn) -> bool:
    # Without UB to allow it, a change is a choice among behaviors only if the step refines.
    if not turn.before.causes and turn.step.verdict != "refines":
        return False
    if turn.changes_behavior or turn.late_test or turn.at_face_value:
        return True
    if turn.since < turn.step.number - 1:
        return False
    if not turn.after.is_known:
        # A run that came to an end no longer does, as far as we can tell.
        return not turn.after.trouble and any(each.kind == "test" for each in turn.lost)
    # UB that has merely been reworded or moved to another op is no news.
    old, new = ({reason for reason, _ in each.faults} for each in (turn.before, turn.after))
    return any(word in reason for reason in new - old for word in _MADE_EXPLICIT)


def _is_late(feature: Feature, culprit: Op, outcome: Outcome) -> bool:
    # Of the faults of an access, a test can catch only a null pointer.
    is_caught = not accesses_of(culprit) or any("null" in reason for reason, _ in outcome.faults)
    return feature.kind == "test" and is_caught and comes_too_late(feature.op, culprit)


def _executable(program: Program, start: Stage, question: Question) -> Executable:
    """Outcomes are those of the world in which allocation succeeds. Verdicts cover both."""
    if _has_private_state(start, program.name):
        program = program._called_by(first_calls(program._module, [program._function], []))
    executable = program._executable(program._semantics(question.semantics))
    return executable.never_failing() if executable.may_fail_to_allocate else executable


def _has_private_state(start: Stage, name: str) -> bool:
    """Most values of a static variable never occur, so then only a first call is followed."""
    assert start.program is not None
    module, symbols = start.program._module, symbols_of(start.program._module)
    needed = start.needed_by(module.functions[name]) & module.globals.keys()
    is_private = (not (module.globals[n].is_constant or symbols[n].is_public) for n in needed)
    return not module.functions[name].runs_first and any(is_private)


def cases_of(start: Stage, steps: Sequence[JudgedStep], question: Question) -> list[Case]:
    """The cases worth showing: those of @main if it has turns, and else those of any function."""
    assert start.program is not None
    program = start.program
    symbols = symbols_of(program._module)
    offered = [name for name in program.functions if symbols[name].is_public]
    names = [question.function] if question.function else offered
    names.sort(key=lambda name: (name != "main", name not in program._roots))
    search = _Search(start, steps, question)
    if names[0] == "main":
        main = search.cases("main", question.inputs, is_thorough=True)
        if any(case.turns for case in main) or read_choice(question.inputs)[0]:
            return main[:_MOST_CASES]
        others = (case for name in names[1:] for case in search.cases(name, question.inputs))
        return [*main[:1], *(case for case in others if case.differs and case.turns)][:_MOST_CASES]
    if read_choice(question.inputs)[0]:
        names = [name for name in names if name in program._roots] or names
    found = [
        case for name in names for case in search.cases(name, question.inputs, is_thorough=True)
    ]
    return ([case for case in found if case.turns] or found)[:_MOST_CASES]


@record
class _Search:
    """Looks for the inputs on which the optimized function differs, or that have UB."""

    start: Stage
    steps: Sequence[JudgedStep]
    question: Question

    def cases(self, name: str, inputs: InputChoice, *, is_thorough: bool = False) -> list[Case]:
        """There is always one, and the most telling come first."""
        assert self.start.program is not None
        first = self.start.program[name]
        choice = inputs if read_choice(inputs)[0] else f"{_PLAIN} {for_any_function(inputs)}"
        try:
            ours = _executable(first, self.start, self.question)
            domain = domain_of(list(ours.plans), ours.semantics, choice)
        except NotModeled:
            return [self._case(name, Domain(()), Input(()))]
        found = [self._case(name, domain, telling_input(domain))]
        if domain.size == 1 and found[0].first.behaviors.limit:
            survey = Survey(ours, domain, domain, Budget(self.question.effort * _SHARE), "auto")
            placed = (
                replace(found[0], layout=layout, domain=other.domain, _outcomes={})
                for layout, other in other_cases(survey, survey)
            )
            found = [case for case in placed if case.first.is_known and case.first.causes] or found
        last = self.steps[-1].after.program if self.steps else None
        if domain.size == 1 or last is None or name not in last.functions:
            return found
        with suppress(UkernelError):
            sampled = self._in_a_sample(ours, last[name], name, choice)
            # Any function that takes a pointer has UB for some caller, and that is no news.
            found = [case for case in sampled if case.turns or not case.domain.buffers] or found
            is_thorough &= not _has_private_state(self.start, name)
            if is_thorough and not any(case.differs for case in found):
                found[:0] = self._by_the_solver(first, last[name], choice)
        return sorted(found, key=lambda case: not case.turns)

    def _case(self, name: str, domain: Domain, input: Input) -> Case:
        return Case(name, domain.only(input), input, self.start, self.steps, self.question)

    def _in_a_sample(
        self, ours: Executable, last: Program, name: str, choice: InputChoice
    ) -> Iterator[Case]:
        """The simplest input for each fault, and for a difference that no fault explains."""
        ours, theirs = on_equal_terms(ours, _executable(last, self.start, self.question))
        domain, budget = shared_domain(ours, theirs, choice), Budget(self.question.effort * _SHARE)
        comparison = Comparison(ours, theirs, domain, budget, "auto", Finding("sample"), True)
        old, new = (survey.table for survey in comparison.surveys)
        groups: dict[tuple[bool, frozenset[tuple[str, int | None]]], list[int]] = {}
        for at, places in enumerate(zip(old.index.ravel(), new.index.ravel(), strict=True)):
            before, after = old.sets[places[0]], new.sets[places[1]]
            faults = Outcome(self.start, before).faults
            if before.is_exact and after.is_exact and (faults or before != after):
                groups.setdefault((before == after, frozenset(faults)), []).append(at)
        seen = set[Hashable]()
        for is_same, causes in sorted(groups, key=lambda key: key[0]):
            if causes not in seen and len(seen) < 2 * _MOST_CASES:
                seen.add(causes)
                simplest = old.grid.simplest(np.array(groups[is_same, causes]))
                yield self._case(name, domain, old.grid.input(simplest))

    def _by_the_solver(self, first: Program, last: Program, choice: InputChoice) -> list[Case]:
        """An input on which the two differ is a counterexample to refinement in reverse."""
        effort = self.question.effort * _SHARE
        report = check(last, first, inputs=choice, semantics=self.question.semantics, effort=effort)
        if (example := report.counterexample) is None:
            return []
        case = self._case(first.name, report._comparison.domain, example.input)
        return [case] if case.differs else []
