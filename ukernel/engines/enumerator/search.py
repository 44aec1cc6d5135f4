"""Checks refinement by running both programs on every input of a domain."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ukernel.engines.budget import Budget, Meter, progress
from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.enumerator.batches import Batch, Batches, ReducedDomain
from ukernel.engines.enumerator.outcomes import Outcomes
from ukernel.engines.enumerator.refinement import anything_goes, has_ub, unallowed_rows
from ukernel.engines.enumerator.replay import choices_that_give
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding, SourceUB, Witness, simplicity
from ukernel.engines.limits import Limit, Reason
from ukernel.inputs.domain import Domain, Input

_SEARCHED_IN_FULL = 1 << 17
_MOST_SUSPECTS = 4


def search(
    source: Executable, target: Executable, domain: Domain, budget: Budget, work: int
) -> Finding:
    """The simplest counterexample, a proof that there is none, or the limit that was reached."""
    meters, reduced = [Meter(work), Meter(work)], ReducedDomain.of(domain, [source, target])
    witnesses: list[Witness] = []
    limit, covered, with_ub, depth, size = None, 0, 0, 0, reduced.domain.size
    may_hide_ub = False
    suspects: list[Input] = []
    progress.get()("Running every input", 0)
    for batch in Batches([source, target], meters, budget).over(reduced.domain):
        ours, theirs = batch.ours, batch.theirs
        added, compared_all = unallowed_rows(ours, theirs, meters[0])
        inputs = theirs.rows.inputs[added]
        certain = (ours.incomplete[inputs] == 0) & ~theirs.inexact[inputs]
        if certain.any():
            witnesses.append(_simplest(batch, added[certain]))
        elif size > 1:
            suspects += _crowded_by_nans(batch, inputs, _MOST_SUSPECTS - len(suspects))
        limit = (
            limit
            or _doubt(ours, theirs, inputs)
            or (None if compared_all else Limit(Reason.TOO_MANY_EXECUTIONS))
        )
        if (is_ub := has_ub(ours)) is not None:
            with_ub += reduced.count(batch.grid, batch.where(is_ub)[0])
        if ours.limits:
            unsure = ours.incomplete if is_ub is None else ours.incomplete[~is_ub]
            may_hide_ub |= bool(unsure.any())
        covered, depth = covered + batch.size, max(depth, ours.depth)
        progress.get()("Running every input", covered / size)
        if covered < size and not all(meter.left for meter in meters):
            limit = limit or Limit(Reason.TOO_MANY_EXECUTIONS)
            break
        if batch.is_last and any(_is_simple_enough(witness, domain) for witness in witnesses):
            break
    counted = covered == size and limit is None and not may_hide_ub
    source_ub = SourceUB(with_ub == domain.size, with_ub > 0, with_ub if counted else None)
    if not witnesses:
        # Alone, an input may fork into more NaNs than it may among others.
        for suspect in suspects:
            found = search(source, target, domain.only(suspect), budget, work // _MOST_SUSPECTS)
            if found.witness:
                return replace(found, source_ub=source_ub)
        if limit and limit.reason is Reason.TOO_MANY_NANS:
            limit = Limit(Reason.NANS_ONLY_SAMPLED, count=covered)
        return Finding("enumerate", limit=limit, source_ub=source_ub, depth_seen=depth)
    witness = min(witnesses, key=lambda witness: domain.complexity(witness.input.values()))
    choices = choices_that_give(witness.behavior, target, domain.only(witness.input), budget, work)
    return Finding("enumerate", replace(witness, choices=choices), source_ub=source_ub)


def _crowded_by_nans(batch: Batch, inputs: Array, most: int) -> list[Input]:
    """Up to `most` of these inputs, among those where the source had too many NaNs."""
    ours, crowded = batch.ours, Limit(Reason.TOO_MANY_NANS)
    if crowded not in ours.limits:
        return []
    is_crowded = np.zeros(ours.size, bool)
    is_crowded[inputs] = ours.incomplete[inputs] == ours.limits.index(crowded) + 1
    return list(map(batch.grid.input, batch.where(is_crowded)[0][:most].tolist()))


def _is_simple_enough(witness: Witness, domain: Domain) -> bool:
    """Whether to stop searching for a simpler counterexample.

    One of plain numbers will do. So will one with poison but no undef, if the domain is large.
    """
    special, undefined, _, _ = domain.complexity(witness.input.values())
    return not special or (not undefined and domain.size > _SEARCHED_IN_FULL)


def _doubt(ours: Outcomes, theirs: Outcomes, inputs_with_added_rows: Array) -> Limit | None:
    """Why `refines` cannot be said of these inputs, although no row is certainly wrong."""
    if len(inputs_with_added_rows):
        return ours.limit_at(inputs_with_added_rows[0]) or Limit(Reason.UNDEFINED_FIELDS)
    if theirs.limits:
        open_inputs = np.flatnonzero(~anything_goes(ours) & (theirs.incomplete != 0))
        if len(open_inputs):
            return theirs.limit_at(open_inputs[0])
    # An inexact source may seem to allow more than it does, even UB.
    return Limit(Reason.UNDEFINED_FIELDS) if ours.inexact.any() else None


def _simplest(batch: Batch, rows: Array) -> Witness:
    """The witness with the simplest input, and then behavior, among these rows of the target."""
    theirs = batch.theirs
    is_wrong = np.zeros(theirs.size, bool)
    is_wrong[theirs.rows.inputs[rows]] = True
    inputs, stand_ins = batch.where(is_wrong)
    index = batch.grid.simplest(inputs)
    own = rows[theirs.rows.inputs[rows] == stand_ins[inputs == index][0]]
    behaviors = theirs.behaviors(theirs.rows.take(own[:1000]))
    return Witness(batch.grid.input(index), min(behaviors, key=simplicity))
