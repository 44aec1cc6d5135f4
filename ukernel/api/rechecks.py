"""The further checks behind a report's words. They run only once someone reads it.

They tell whether the verdict rests on a choice of ours, and whether a compiler of C has an excuse.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from ukernel.api.pair_check import Rules, check_pair
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable, on_equal_terms
from ukernel.engines.findings import Finding
from ukernel.engines.judge.comparison import Comparison
from ukernel.engines.judge.simulation import simulates
from ukernel.engines.judge.structure import have_one_structure
from ukernel.engines.limits import Reason
from ukernel.inputs.choices import InputChoice
from ukernel.ir.errors import UkernelError
from ukernel.ir.our_choices import INDEX_WIDTH, OurChoice, reversing
from ukernel.ir.registry import OwnOps
from ukernel.records import record
from ukernel.semantics.behaviors import UndefinedBehavior

# A reader is waiting to hear whether the verdict rests on a choice of ours.
_SHARE_FOR_A_CHOICE = 1 / 8
# With a choice reversed, a small pair may fork without end, as on a loop whose bound is any number.
_SHARE_IF_SMALL, _FEW_INPUTS, _MANY_INPUTS = 1 / 100, 5_000, 500_000


@record
class _ForScalars(Budget):
    """Their domains take far less than a budget to run, unless a reversed choice keeps forking."""

    @property
    def enumeration(self) -> int:
        return super().enumeration // 4

    def sampling(self, *programs: Executable) -> int:
        return Budget(self.effort).sampling(*programs)


def allow_rechecks(report: Report, inputs: InputChoice, rules: Rules) -> None:
    if isinstance(report._outcome, Comparison) and report.source._caller is None:
        report._change_without = partial(_change_without, report, inputs, rules)
        report._find_excuse = partial(_excuse, report, inputs, rules)


def _excuse(report: Report, inputs: InputChoice, rules: Rules) -> str:
    from ukernel.api.excuses import excuse_for

    def recheck(source: Program, target: Program, other_inputs: InputChoice) -> str:
        chosen = inputs if other_inputs is None else other_inputs
        return check_pair(source, target, chosen, rules).verdict

    return excuse_for(report.source, report.target, report._comparison, recheck)


def _change_without(
    report: Report, inputs: InputChoice, rules: Rules, choice: OurChoice
) -> str | None:
    """A clause that says how the outcome differs with this choice reversed, if it does."""
    if not _may_matter(choice, report):
        return None
    rules = replace(rules, budget=_budget_for(report, rules.budget.effort))
    # The user may have redefined an op since the check.
    own_ops = OwnOps({**report.source._own_ops, **report.target._own_ops})
    with reversing(choice), own_ops.in_force(), suppress(UkernelError):
        # The reader settles the width of an index. The other choices are made in planning.
        afresh = Program._with_narrow_index if choice is INDEX_WIDTH else Program._without_plans
        return _change(report, afresh(report.source), afresh(report.target), inputs, rules)
    return None


def _budget_for(report: Report, effort: float) -> Budget:
    domain = report._comparison.domain
    if report.method not in ("enumerate", "sample") or not domain.is_scalar:
        return Budget(effort * _SHARE_FOR_A_CHOICE)
    if domain.size <= _FEW_INPUTS:
        return Budget(effort * _SHARE_IF_SMALL)
    return (_ForScalars if domain.size <= _MANY_INPUTS else Budget)(effort * _SHARE_FOR_A_CHOICE)


def _may_matter(choice: OurChoice, report: Report) -> bool:
    """Most choices make something UB, and to reverse one changes only executions that had that UB.

    With less UB, a side has fewer behaviors. So a target that refines can only become wrong where
    the source had UB, and a counterexample can only vanish if it ends in the target's UB.
    """
    comparison = report._comparison
    source, target, finding = comparison.source, comparison.target, comparison.finding
    usual = report.source._semantics(None)
    # A setting may have put something else in the place of that UB.
    if not choice.makes_ub or source.requested != usual or target.requested != usual:
        return True
    if finding.witness:
        is_ub = isinstance(finding.witness.behavior.ending, UndefinedBehavior)
        return is_ub and choice in target.our_choices
    has_no_ub = finding.source_ub.count == 0 and comparison.domain.is_scalar
    return choice in source.our_choices and not has_no_ub and not choice.is_boundless


def _change(
    report: Report, source: Program, target: Program, inputs: InputChoice, rules: Rules
) -> str | None:
    def checked(chosen: InputChoice, engine: str) -> Finding | None:
        with suppress(UkernelError):
            again = check_pair(source, target, chosen, replace(rules, engine=engine))
            return again._comparison.finding
        return None

    if report.verdict == "refines":
        # Only the verdict is asked for, so even a small pair need not be run.
        sides = on_equal_terms(*rules.executables(source, target))
        if simulates(*sides, report._comparison.domain) or have_one_structure(*sides):
            return None
    # Nearly always, the counterexample is still one.
    example = report.counterexample
    on_example = checked(example.input, "enumerate") if example else None
    if on_example and on_example.witness:
        return None
    whole = checked(inputs, "enumerate" if report.method == "enumerate" else "auto")
    if whole and (verdict := whole.verdict) != "unknown":
        return None if verdict == report.verdict else f'the verdict would be "{verdict}"'
    is_gone = on_example and (not on_example.limit or on_example.limit.reason is Reason.NOT_MODELED)
    return "this would be no counterexample, and no other is found" if is_gone else None
