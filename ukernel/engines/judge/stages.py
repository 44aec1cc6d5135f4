"""The judge's one entry point. It reads as the list of the stages of a check."""

from dataclasses import replace
from functools import partial

from ukernel.engines.budget import Budget, allowance
from ukernel.engines.executable import Executable, shared_domain
from ukernel.engines.findings import Finding, Need
from ukernel.engines.judge.comparison import Comparison
from ukernel.engines.judge.group_search import across_group_sizes
from ukernel.engines.judge.open_world import OpenWorld
from ukernel.engines.judge.static_loops import compare_static_loops
from ukernel.engines.judge.structure import (
    have_one_structure,
    proof_by_structure,
    settled_by_structure,
)
from ukernel.engines.judge.underspecified import under_every_reading, within_fast_math_bounds
from ukernel.engines.limits import Limit, Reason
from ukernel.inputs.choices import InputChoice
from ukernel.inputs.domain import Domain
from ukernel.ir.errors import UkernelError, within_means

# A reader is waiting for a recheck, so it gets only this share of the effort.
_RECHECK_SHARE = 1 / 4


def judge_pair(
    source: Executable, target: Executable, inputs: InputChoice, engine: str, budget: Budget
) -> Comparison:
    """Does the target refine the source? The two must be `on_equal_terms`."""
    # 1. Settle what the environment may choose: arguments, memory, and what callees do.
    world = OpenWorld(shared_domain(source, target, inputs), engine)
    # One comparison searches that world for a counterexample or a proof. Where fast-math flags
    # allow rewrites, it takes a lower and an upper bound on what the float ops may give.
    compare = partial(within_fast_math_bounds, partial(compare_static_loops, world))
    with within_means(), allowance(budget.total) as meter:
        # 2. See whether the two are one program, written in two ways.
        if engine == "auto" and settled_by_structure(source, target, world.domain):
            return _by_structure(world, source, target, budget)
        # 3. Compare the two as they are.
        first = compare(source, target, budget)
        # 4. If they run on lanes, search groups of other sizes too.
        usual = across_group_sizes(first, source, target, budget, compare)
        # 5. If the verdict rests on a question that a specification leaves open, try each answer.
        final = under_every_reading(usual, compare)
        if final.finding.limit and engine == "auto" and have_one_structure(source, target):
            return _by_structure(world, source, target, budget)
    # 6. Once the report is read, find out whether the fault needs poison, undef or the like.
    recheck = partial(_recheck, world, usual.source, usual.target, budget)
    return replace(final, recheck=recheck, spare=meter.left / max(1, meter.limit))


def _by_structure(
    world: OpenWorld, source: Executable, target: Executable, budget: Budget
) -> Comparison:
    proof = proof_by_structure(source, target, world.domain)
    return Comparison(source, target, world.domain, budget, world.engine, proof)


def _recheck(
    world: OpenWorld, source: Executable, target: Executable, budget: Budget, needs: list[Need]
) -> tuple[Domain, Finding] | None:
    """Stages 3 and 5 again, in a world without these. Nothing, if no input is left."""
    if (narrower := world.without(needs)) is None:
        return None
    compare = partial(within_fast_math_bounds, narrower.compare)
    try:
        with within_means():
            first = compare(source, target, Budget(budget.effort * _RECHECK_SHARE))
            final = under_every_reading(first, compare)
    except UkernelError as error:
        return narrower.domain, Finding("solve", limit=Limit(Reason.NOT_MODELED, (error.message,)))
    return final.domain, final.finding
