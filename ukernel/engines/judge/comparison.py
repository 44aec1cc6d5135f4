"""A finished check, and all that a report may ask of it. Each answer is worked out on demand."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, islice
from typing import TYPE_CHECKING

from ukernel.engines.budget import Budget, allowance
from ukernel.engines.enumerator.arrays import Array, group
from ukernel.engines.enumerator.table import tabulate
from ukernel.engines.executable import Executable
from ukernel.engines.findings import BehaviorSet, Finding, Needs, Witness, is_family
from ukernel.engines.judge.fault_conditions import Recheck, needs_of
from ukernel.engines.judge.survey import Survey, cut_down, sample_of, shown_part
from ukernel.inputs.domain import Domain
from ukernel.ir.types import leaf_widths
from ukernel.records import record
from ukernel.semantics.behaviors import Behavior, Returns, UndefinedBehavior
from ukernel.semantics.group_shape import GroupShape
from ukernel.semantics.lane_primitives import share_of
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.refinement import allows
from ukernel.semantics.values import Number, Undefined, from_numbers

if TYPE_CHECKING:
    from ukernel.engines.tracing.execution import Execution

_MOST_TRIED = 256
_MOST_CHOICES = 64
# A little more than the numbers of 16 bits.
_MOST_RESULTS = 70_000
# Each part of a report has an allowance of its own, so that it is the same whichever is read first.
_FOR_A_TABLE, _FOR_NEEDS = 1 / 5, 2 / 5
_LEAST_SPARE = 1 / 4


@dataclass
class BehaviorChanges:
    """What became of each behavior on one input: kept, narrowed, removed or added."""

    kept: list[Behavior] = field(default_factory=list)
    # Each source behavior that the target makes more defined, with what the target has instead.
    narrowed: dict[Behavior, list[Behavior]] = field(default_factory=dict)
    removed: list[Behavior] = field(default_factory=list)
    added: list[Behavior] = field(default_factory=list)
    # What cannot be placed, on each side, because the other side's set is not known exactly.
    unplaced: tuple[list[Behavior], list[Behavior]] = field(default_factory=lambda: ([], []))
    # One of the sets may have more behaviors than are placed here.
    is_partial: bool = False

    @property
    def is_unchanged(self) -> bool:
        return not any([self.narrowed, self.removed, self.added, *self.unplaced, self.is_partial])


def changes_between(source: BehaviorSet, target: BehaviorSet) -> BehaviorChanges:
    kept = [behavior for behavior in source if behavior in target]
    changes = BehaviorChanges(kept, is_partial=bool(source.limit or target.limit))
    loose = [behavior for behavior in source if _allows_more_than_itself(behavior)]
    for behavior in target:
        if behavior in source:
            continue
        allowing = next((ours for ours in loose if allows(ours, behavior)), None)
        if allowing is not None:
            changes.narrowed.setdefault(allowing, []).append(behavior)
        elif source.limit or target.inexact or is_family(behavior):
            changes.unplaced[1].append(behavior)
        else:
            changes.added.append(behavior)
    for behavior in source:
        if behavior not in target and behavior not in changes.narrowed:
            unsure = target.limit or any(map(is_family, changes.unplaced[1]))
            (changes.unplaced[0] if unsure else changes.removed).append(behavior)
    return changes


def _allows_more_than_itself(behavior: Behavior) -> bool:
    is_ub = isinstance(behavior.ending, UndefinedBehavior)
    return is_ub or not all(isinstance(scalar, Number) for scalar in behavior._scalars())


@record
class OtherGroups:
    """The further groups of lanes on which a check found no counterexample."""

    refining: tuple[GroupShape, ...] = ()
    undecided: tuple[GroupShape, ...] = ()


@record
class Comparison:
    source: Executable
    target: Executable
    domain: Domain
    budget: Budget
    engine: str
    finding: Finding
    # Look at a sample of the inputs, even if all of them could be run.
    is_brief: bool = False
    # The other groups that were searched, if the check ran on lanes and was free to choose.
    others: OtherGroups | None = None
    recheck: Recheck | None = None
    # The part of the budget's total that the verdict has left for the report.
    spare: float = 1

    @cached_property
    def surveys(self) -> tuple[Survey, Survey]:
        """Both sides on the same inputs, the counterexample's among them."""
        # Asking the solver about each input would be slow, and has no bearing on the verdict.
        engine = "auto" if self.engine == "solve" else self.engine
        sides = [self.source, self.target]
        domain = self.domain
        is_brief = self.is_brief or self._is_slow_to_list
        shown = sample_of(domain, sides) if is_brief else shown_part(domain, sides, engine)
        if self.finding.witness and shown.size < self.domain.size:
            values = self.finding.witness.input.values()
            pairs = zip(shown.arguments, values, strict=True)
            shown = shown.with_arguments(argument.including(value) for argument, value in pairs)
            shown = cut_down(shown, self.finding.witness.input)
        share = max(self.spare, _LEAST_SPARE) * _FOR_A_TABLE
        source, target = (Survey(side, domain, shown, self.budget, engine, share) for side in sides)
        return source, target

    @property
    def _is_slow_to_list(self) -> bool:
        """Whether the tables could not hold every input within their allowance."""
        bits = sum(sum(leaf_widths(type)) for type in self.source.function.result_types)
        took_long = self.finding.method == "enumerate" and 1 - self.spare > 2 * _FOR_A_TABLE
        return took_long or min(self.domain.size, 2**bits) > _MOST_RESULTS

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """Groups the inputs by their pair of behavior sets, as `group` does."""
        return group([survey.table.index.ravel() for survey in self.surveys])

    @cached_property
    def paired_sets(self) -> list[list[BehaviorSet]]:
        """For each side, its set in each of those groups."""
        first, tables = self.pairs[0], (survey.table for survey in self.surveys)
        return [[table.sets[at] for at in table.index.ravel()[first]] for table in tables]

    @cached_property
    def changes(self) -> tuple[Array, list[BehaviorChanges]]:
        """For each input of the surveys, the place of its changes in the list."""
        return self.pairs[1], list(map(changes_between, *self.paired_sets))

    # The rest is about the counterexample.

    @property
    def witness(self) -> Witness:
        assert self.finding.witness is not None
        return self.finding.witness

    @property
    def source_at_fault(self) -> BehaviorSet:
        assert self.finding.source_at_fault is not None
        return self.finding.source_at_fault

    @cached_property
    def needs(self) -> Needs | None:
        """What unusual thing the fault needs. Finding out may take further checks."""
        if self.finding.needs or not self.recheck:
            return self.finding.needs
        with allowance(self.budget.total * max(self.spare, _LEAST_SPARE) * _FOR_NEEDS):
            return needs_of(self.domain, self.finding, self.recheck)

    @cached_property
    def point(self) -> Behavior:
        """The target's behavior, with each undefined value cut down to what makes it wrong."""
        behavior, ours = self.witness.behavior, self.source_at_fault
        if not ours.is_exact or len(ours) > 4 * _MOST_TRIED:
            return self.witness.point or behavior
        scalars = behavior._scalars()
        for place, value in list(enumerate(scalars))[:16]:
            if isinstance(value, Undefined):
                members = list(islice(value.numbers, _MOST_TRIED))
                for some in [*combinations(members, 1), *combinations(members[:8], 2)]:
                    scalars[place] = from_numbers(Numbers.of(value.numbers.width, some))
                    narrowed = behavior._with_scalars(scalars)
                    if narrowed not in ours and not any(allows(b, narrowed) for b in ours):
                        break
                else:
                    scalars[place] = value
        return behavior._with_scalars(scalars)

    @cached_property
    def lane_at_fault(self) -> int | None:
        """The first lane whose own calls and results no execution of the source allows."""
        ours = self.source_at_fault
        lanes = self.source.semantics.lanes
        if not lanes or not ours.is_exact or len(ours) > _MOST_TRIED:
            return None
        if not all(isinstance(each.ending, Returns) for each in (self.point, *ours)):
            return None
        for lane in range(lanes):
            own = share_of(lane, self.point)
            if not any(allows(share_of(lane, each), own) for each in ours):
                return lane
        return None

    @cached_property
    def executions(self) -> "tuple[Execution, Execution]":
        """An execution of the source, and the target's wrong one.

        The source's freezes choose as the target's do where they can, so that the two differ
        little.
        """
        from ukernel.engines.tracing.recording import follow, resume  # Only a fault needs it.

        witness, hints = self.witness, dict(self.witness.hints)
        setting = self.domain, witness.input, self.budget
        theirs = follow(self.target, *setting, witness.choices, hints, self.point)
        ours = follow(self.source, *setting, (), hints)
        for _ in range(_MOST_CHOICES):
            if fork := ours.fork:
                alike = [n for n in witness.choices[len(ours.script) :][:1] if n in fork.options]
                ours = resume(ours, [*alike, next(iter(fork.options))][0])
        return ours, theirs

    @cached_property
    def irrelevant_arguments(self) -> list[str]:
        """The arguments for which any number gives the counterexample's very behaviors."""
        if not self.domain.is_scalar:
            return []
        at_fault, found = self.domain.only(self.witness.input), []
        for place, argument in enumerate(self.domain.arguments):
            numbers = replace(argument, others=())
            if not isinstance(self.witness.input[argument.name], Number) or numbers.size == 1:
                continue
            domain = at_fault.with_argument(numbers)
            if all(self._ignores(side, place, domain) for side in (self.source, self.target)):
                found.append(argument.name)
        return found

    def _ignores(self, side: Executable, place: int, domain: Domain) -> bool:
        # After the parameters come the answers of unknown functions.
        if place < len(domain.parameters) and not side.looks_at(place):
            return True
        if domain.size > _MOST_TRIED:
            return False
        first, *others = tabulate(side, domain, self.budget, self.budget.sampling(side)).sets
        return first.is_exact and all(other.is_exact and other == first for other in others)


# Compares a source with a target. Stages of a check take one, to try variants of the pair.
Compare = Callable[[Executable, Executable, Budget], Comparison]
