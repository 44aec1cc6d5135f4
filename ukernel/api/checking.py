"""Refinement checks between programs: a list of tasks that are each decided by themselves."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ukernel.api.obligations import Obligation, Pair, Suspicion, obligations_of
from ukernel.api.pair_check import Rules, check_pair
from ukernel.api.program import Program
from ukernel.api.rechecks import allow_rechecks
from ukernel.api.reports import Report
from ukernel.engines.budget import Budget
from ukernel.engines.judge.closed_world import require_engine
from ukernel.inputs.choices import InputChoice
from ukernel.ir.errors import InvalidRequest, UkernelError, require_type, within_means
from ukernel.linking.interface import Mismatch
from ukernel.records import record
from ukernel.semantics.settings import Semantics


def check(
    source: Program,
    target: Program | None = None,
    *,
    inputs: InputChoice = None,
    semantics: Semantics | str | None = None,
    target_semantics: Semantics | str | None = None,
    engine: str = "auto",
    effort: float = 1,
) -> Report:
    """Does the target refine the source? Given one program, does its @tgt refine its @src?

    Where there are several pairs, or several things that two programs must agree on, this is the
    worst of their reports. `semantics` is for both sides, unless the target is given its own.
    """
    options: dict[str, Any] = {"inputs": inputs, "engine": engine, "effort": effort}
    options |= {"semantics": semantics, "target_semantics": target_semantics}
    reports = list(reports_on(source, target, **options))
    report = worst(reports)
    if reports[1:]:
        subjects = dict.fromkeys(f"@{each._subject}" for each in reports[:9] if each._subject)
        names = ", ".join(subjects) + " and more" * bool(reports[9:])
        shown = f"@{report._subject}, shown here" if report._subject else "this"
        report._scope.append(f"The check covered {names}. None did worse than {shown}.")
    return report


def faults_first(reports: Iterable[Report]) -> list[Report]:
    """Wrong, then unknown, then refines: a reader takes the first for the whole answer."""
    return sorted(reports, key=lambda report: ["wrong", "unknown", "refines"].index(report.verdict))


def worst(reports: Iterable[Report]) -> Report:
    return faults_first(reports)[0]


def reports_on(source: Program, target: Program | None, **options: Any) -> Iterator[Report]:
    """As `each_report`, but the first error ends it. In a split text, that is only an unknown."""
    for outcome in each_report(source, target, **options):
        if isinstance(outcome, Report):
            yield outcome
        elif source._parts:
            where = f" at line {outcome.line}" if outcome.line else ""
            reason = f"a part fails{where}: {outcome.message.removesuffix('.')}"
            yield Report(source, target or source, Mismatch("", "unknown", reason))
        else:
            raise outcome


def each_report(
    source: Program, target: Program | None, **options: Any
) -> Iterator[Report | UkernelError]:
    """A report on each obligation, or the error that kept it from being decided."""
    for task in tasks_of(source, target, **options):
        if (outcome := outcome_of(task)) is not None:
            yield outcome


def outcome_of(task: Task | UkernelError) -> Report | UkernelError | None:
    """Nothing, if the task was a suspicion that has been cleared."""
    try:
        return task if isinstance(task, UkernelError) else task.report()
    except UkernelError as error:
        return error


def tasks_of(
    source: Program,
    target: Program | None,
    *,
    inputs: InputChoice = None,
    own_inputs: Mapping[str, str] | None = None,
    by_name: bool = False,
    semantics: Semantics | str | None = None,
    target_semantics: Semantics | str | None = None,
    engine: str = "auto",
    effort: float = 1,
) -> list[Task | UkernelError]:
    """One for each obligation. An error stands for a part of a split text that fails."""
    if isinstance(source, Program) and source._parts:
        options: dict[str, Any] = {"inputs": inputs, "own_inputs": own_inputs, "by_name": by_name}
        options |= {"semantics": semantics, "target_semantics": target_semantics}
        return list(_part_by_part(source, target, options | {"engine": engine, "effort": effort}))
    for given in (source, other := target or source):
        require_type(given, Program, "check takes programs (use ukernel.parse)")
    require_engine(engine)
    sides = (
        source._semantics(semantics, "source"),
        other._semantics(target_semantics or semantics, "target"),
    )
    rules, by_name = (
        Rules(sides, engine, Budget(effort)),
        by_name or source._origin is other._origin,
    )
    agenda = _Agenda(source, target, inputs, own_inputs, by_name, rules)
    return [Task(agenda, index) for index in range(len(agenda.obligations))]


def _part_by_part(
    source: Program, target: Program | None, options: dict[str, Any]
) -> Iterator[Task | UkernelError]:
    """Each part is compared with the target's of the same number, or else with all of that."""
    require_type(target, Program | None, "check takes programs (use ukernel.parse)")
    if target is None and not source._pairs:
        obligations_of(source, None)  # It says what a check needs.
    if target is not None and target._focus:
        yield from tasks_of(source[target._focus], target, **options)
        return
    for number, ours in source._parts.items():
        theirs = target._parts.get(number) if target is not None and target._parts else target
        try:
            for side in (ours, theirs):
                if isinstance(side, UkernelError):
                    raise side
            assert isinstance(ours, Program) and not isinstance(theirs, UkernelError)
            if target is not None and theirs is None:
                raise InvalidRequest(f"part {number} of the target is empty.")
            if ours.functions or ours._module.globals:
                yield from tasks_of(ours, theirs, **options)
        except UkernelError as error:
            yield error


@dataclass(eq=False)
class _Agenda:
    """What the tasks of two modules share."""

    source: Program
    target: Program | None
    inputs: InputChoice
    own_inputs: Mapping[str, str] | None
    by_name: bool
    rules: Rules

    @cached_property
    def obligations(self) -> list[Obligation]:
        with within_means():
            found = obligations_of(
                self.source, self.target, self.inputs, self.own_inputs, by_name=self.by_name
            )
        nothing = "the two programs have no function in common, so nothing was run"
        return found or [Mismatch("", "unknown", nothing)]

    def __getstate__(self) -> dict[str, Any]:
        """Obligations point into the IR, so another process lists them again."""
        return {name: value for name, value in vars(self).items() if name != "obligations"}


@record(eq=False)
class Task:
    """One obligation. It needs no other's outcome, and so any process can decide it."""

    agenda: _Agenda
    index: int

    @property
    def obligation(self) -> Obligation:
        return self.agenda.obligations[self.index]

    @property
    def subject(self) -> str:
        """The name of the function or variable that it is about, if there is one."""
        each = self.obligation
        if isinstance(each, Pair):
            return each.source.name
        return each.symbol if isinstance(each, Mismatch) else each.mismatch.symbol

    def report(self) -> Report | None:
        match self.obligation:
            case Pair() as pair:
                return self._decided(pair)
            case Mismatch() as mismatch:
                return self._report_of(mismatch)
            case Suspicion() as suspicion:
                return self._looked_into(suspicion)

    def _decided(self, pair: Pair) -> Report:
        rules = self.agenda.rules
        report = check_pair(pair.source, pair.target, pair.inputs, rules)
        allow_rechecks(report, pair.inputs, rules)
        report._scope += pair.notes
        if pair.sequel and report.verdict == "refines":
            return worst([report, self._decided(pair.sequel)])
        return report

    def _looked_into(self, suspicion: Suspicion) -> Report | None:
        """The first probe that shows the suspected difference as a fault, or else an unknown."""
        doubt, clearance = suspicion.mismatch, suspicion.clearance
        if clearance and self._decided(clearance).verdict == "refines":
            return None
        for report in map(self._decided, suspicion.probes):
            if report.verdict == "wrong":
                report._cause = doubt
                return report
        hedge = ". The first few calls show no difference, but a later one might"
        return self._report_of(replace(doubt, reason=doubt.reason + hedge))

    def _report_of(self, mismatch: Mismatch) -> Report:
        return Report(self.agenda.source, self.agenda.target or self.agenda.source, mismatch)
