"""Decides a pair of programs with loops: by induction, or by following the loops trip by trip."""

from collections.abc import Callable, Collection
from dataclasses import replace

from ukernel.engines.budget import Budget
from ukernel.engines.enumerator.row_storage import STEP_COST
from ukernel.engines.findings import Finding, Need
from ukernel.engines.judge.closed_world import Judge
from ukernel.engines.limits import Limit, Reason, Remedy
from ukernel.engines.solver.induction.recursion import is_plainly_recursive
from ukernel.inputs.arguments import Special
from ukernel.inputs.domain import Domain
from ukernel.records import record

Decision = tuple[Domain, Finding]


# Induction and the search after it have this share of the solver's budget between them, so that
# `unknown` comes soon. However much induction takes, the search keeps enough for a first trip.
_FOR_BOTH, _FOR_A_FIRST_TRIP = 0.55, 0.06


@record
class _Remainder(Budget):
    """For loops that have no proof by induction, once the attempt has `spent` its part."""

    spent: int = 0

    @property
    def solving(self) -> int:
        whole = super().solving
        return int(max(whole * _FOR_BOTH - self.spent, whole * _FOR_A_FIRST_TRIP))


@record
class _FewTrips(_Remainder):
    """With memory or calls each trip is dear to follow, and a fault that does not show in the first
    few is better found by a lead."""

    @property
    def unrolling(self) -> int:
        return self.open_trips

    @property
    def open_trips(self) -> int:
        return max(1, super().open_trips // 4)


def suits_induction(judge: Judge, is_open: bool) -> bool:
    """There are loops or recursions to pair, and the user has chosen no memory and no answers."""
    domain, sides = judge.domain, (judge.source, judge.target)
    loops = (loop for plan in judge.source.plans.values() for loop in plan.latches.values())
    may_be_deleted = any(loop.must_progress or loop.is_counted for loop in loops)
    is_plain = len(domain.passed_by_value) == len(domain.arguments)
    repeat = all(side.has_loops for side in sides) or may_be_deleted or is_plainly_recursive(*sides)
    return repeat and not judge.source.semantics.lanes and (is_open or is_plain)


def decide_loops(
    judge: Judge,
    trip_by_trip: Callable[[Judge], Decision],
    excluded: Collection[Special],
    chosen: Collection[str],
    is_open: bool,
    ruled_out: Collection[Need],
) -> Decision:
    """Short loops are followed first, since that also tells on which inputs the source has UB."""
    followed = trip_by_trip(judge) if not is_open and judge.is_affordable else None
    if followed and followed[1].verdict != "unknown":
        return followed
    from ukernel.engines.solver.induction.search import Induction  # Z3 is loaded only if needed.

    sides = judge.source, judge.target
    induction = Induction(*sides, judge.domain, judge.budget, excluded, chosen, is_open, ruled_out)
    is_shallow = False
    if not followed:
        glance = judge.glance()
        is_shallow = not glance.limit and glance.depth_seen <= judge.budget.unrolling
        is_obvious = glance.witness or (glance.source_ub.on_all and not is_open)
        if is_obvious or (is_shallow and (chosen or induction.is_counted_out())):
            followed = trip_by_trip(judge)
            if followed[1].verdict != "unknown":
                return followed
    result = induction.search()
    if result.proof:
        return judge.domain, Finding("induction", is_for_any_caller=is_open, loops=result.proof)
    budget = judge.budget
    # A short loop that the target has unrolled in full may be worth the whole budget.
    if judge.target.has_loops or not is_shallow:
        budget = (_FewTrips if is_open or judge.source.calls else _Remainder)(
            budget.effort, result.spent
        )
    domain, finding = followed or trip_by_trip(replace(judge, budget=budget))
    for lead, trips in result.leads if finding.verdict == "unknown" else ():
        found = _run(replace(judge, domain=lead), trips)
        if found.witness:
            return lead, replace(found, method="solve")
    if finding.limit and finding.limit.remedy is Remedy.MORE_EFFORT:
        finding = replace(finding, limit=Limit(Reason.NO_INDUCTION, cause=finding.limit))
    return domain, finding


def _run(judge: Judge, trips: int) -> Finding:
    """A lead gets the work for its trips and no more, since its loop may well go on for longer."""
    sides = judge.source, judge.target
    has_effects = any(side.uses_memory or side.calls for side in sides)
    length = max(side.length for side in sides)
    work = (trips + 64) * length * STEP_COST // (1 if has_effects else 4)
    effort = max(judge.budget.effort, work / Budget().sampling(*sides))
    return replace(judge, budget=Budget(effort)).refute_within(work)
