"""Decides a pair of programs with loops: by induction, or by following the loops trip by trip."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from ukernel.engines.budget import Budget
from ukernel.engines.findings import Finding
from ukernel.engines.judge import Judge
from ukernel.engines.plan import Executable
from ukernel.semantics.arguments import Special
from ukernel.semantics.inputs import Domain

# One run of a lead may take this many times the usual work.
_LONG_RUN = 16

Decision = tuple[Domain, Finding]


def have_loops(*sides: Executable) -> bool:
    return all(any(plan.latches for plan in side.plans.values()) for side in sides)


def decide_loops(
    judge: Judge,
    trip_by_trip: Callable[[Judge], Decision],
    excluded: Collection[Special],
    chosen: Collection[str],
    is_open: bool,
) -> Decision:
    """Short loops are followed first, since that also tells on which inputs the source has UB."""
    from ukernel.engines.solver.induction.search import Induction  # Z3 is loaded only if needed.

    sides = judge.source, judge.target
    induction = Induction(*sides, judge.domain, judge.budget, excluded, chosen, is_open)
    followed = (
        trip_by_trip(judge) if _is_short(judge, chosen, is_open, induction.is_counted_out) else None
    )
    if followed and followed[1].verdict != "unknown":
        return followed
    result = induction.search()
    if result.proof:
        return judge.domain, Finding("induction", is_for_any_caller=is_open, loops=result.proof)
    for lead in result.leads:
        found = replace(judge, domain=lead, budget=Budget(judge.budget.effort * _LONG_RUN)).decide(
            "enumerate"
        )
        if found.witness:
            return lead, replace(found, method="solve")
    return followed or trip_by_trip(judge)


def _is_short(
    judge: Judge, chosen: Collection[str], is_open: bool, is_counted_out: Callable[[], bool]
) -> bool:
    if not is_open and judge.is_affordable:
        return True
    glance = judge.glance()
    if glance.witness or glance.source_ub.on_all:
        return True
    is_shallow = not glance.limit and glance.depth_seen <= judge.budget.open_trips
    return is_shallow and (bool(chosen) or is_counted_out())
