"""Decides a pair of programs with loops: by induction, or by following the loops trip by trip."""

from collections.abc import Callable, Collection
from dataclasses import replace

from ukernel.engines.budget import Budget, allowance, part_of_allowance
from ukernel.engines.enumerator.row_storage import STEP_COST
from ukernel.engines.findings import Finding, Need
from ukernel.engines.judge.closed_world import Judge
from ukernel.engines.judge.doubts import about_a_proof
from ukernel.engines.limits import Limit, Reason, Remedy
from ukernel.inputs.arguments import Special
from ukernel.inputs.domain import Domain
from ukernel.records import record

Decision = tuple[Domain, Finding]


# Shares of a check's allowance. Loops that can be neither proved nor followed to their end get only
# a part of it, so that `unknown` comes soon.
_FOR_SHORT_LOOPS, _FOR_LONG_LOOPS = 0.1, 0.58
# Where a doubt would void any proof, only a fault is worth the wait.
_FOR_A_FAULT = 0.25
# Of their share, what loops of a fixed length may take before induction has its turn.
_BEFORE_INDUCTION = 0.7


@record
class _ForAGlance(Budget):
    """At loops over memory that a sample will not get to the end of."""

    @property
    def enumeration(self) -> int:
        return super().enumeration // 3


@record
class _Long(Budget):
    """No engine will get to the end of such loops. They can only find an early fault."""

    @property
    def solving(self) -> int:
        return super().solving // 4


@record
class _FewTrips(_Long):
    """With memory or calls each trip is dear to follow, and a fault that does not show in the first
    few is better found by a lead."""

    @property
    def enumeration(self) -> int:
        return super().enumeration // 12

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
    repeat = all(side.has_loops or side.is_recursive for side in sides) or may_be_deleted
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
    budget, can_be_run = judge.budget, not is_open and judge.is_affordable
    if can_be_run:
        with part_of_allowance(budget.total * _FOR_SHORT_LOOPS):
            if (followed := trip_by_trip(judge))[1].verdict != "unknown":
                return followed
    from ukernel.engines.solver.induction.search import Induction  # Z3 is loaded only if needed.

    sides = judge.source, judge.target
    induction = Induction(*sides, judge.domain, budget, excluded, chosen, is_open, ruled_out)
    may_end = bool(can_be_run or chosen) or induction.is_counted_out()
    is_slow = judge.source.uses_memory and not may_end
    glance = replace(judge, budget=_ForAGlance(budget.effort) if is_slow else budget).glance()
    is_obvious = glance.witness or (glance.source_ub.on_all and not is_open)
    if is_obvious and (followed := trip_by_trip(judge))[1].verdict != "unknown":
        return followed
    is_shallow = not glance.limit and glance.depth_seen <= budget.unrolling
    # These are worth the whole allowance: all inputs can be run, or the user chose them, or the
    # target has unrolled a short loop in full.
    is_hopeful = can_be_run or (is_shallow and (bool(chosen) or not judge.target.has_loops))
    doubt = about_a_proof(*sides)
    share = 1 if is_hopeful else _FOR_A_FAULT if doubt else _FOR_LONG_LOOPS
    with part_of_allowance(budget.total * share):
        domain, finding = judge.domain, None
        if is_shallow and may_end and not can_be_run:
            with part_of_allowance(budget.total * share * (1 if is_hopeful else _BEFORE_INDUCTION)):
                domain, finding = trip_by_trip(judge)
            if finding.verdict != "unknown":
                return domain, finding
        result = induction.search()
        if result.proof:
            proof = Finding("induction", is_for_any_caller=is_open, loops=result.proof)
            return judge.domain, proof
        if finding is None:
            is_dear = is_open or judge.source.calls or judge.source.is_recursive
            long = replace(judge, budget=(_FewTrips if is_dear else _Long)(budget.effort))
            domain, finding = trip_by_trip(judge if is_hopeful or is_shallow else long)
    for lead, trips in result.leads if finding.verdict == "unknown" else ():
        found = _run(replace(judge, domain=lead), trips)
        if found.witness:
            return lead, replace(found, method="solve")
    if finding.limit and finding.limit.remedy is Remedy.MORE_EFFORT:
        has_new_tags = doubt and doubt.reason is Reason.NEW_TBAA
        reason = Reason.NO_PROOF_UNDER_NEW_TBAA if has_new_tags else Reason.NO_INDUCTION
        finding = replace(finding, limit=Limit(reason, cause=finding.limit))
    return domain, finding


def _run(judge: Judge, trips: int) -> Finding:
    """A lead gets the work for its trips and no more, since its loop may well go on for longer."""
    sides = judge.source, judge.target
    has_effects = any(side.uses_memory or side.calls for side in sides)
    length = max(side.length for side in sides)
    work = (trips + 64) * length * STEP_COST // (1 if has_effects else 4)
    effort = max(judge.budget.effort, work / Budget().sampling(*sides))
    with allowance(Budget(effort).total):
        return replace(judge, budget=Budget(effort)).refute_within(work)
