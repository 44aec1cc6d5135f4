"""Checks refinement by running both programs on every input of a domain.

Rows of the target that equal one of the source are dropped first, which leaves few. Each of those
is then compared with all of the source's rows for its input. `ours` is the source, and `theirs` the
target.
"""

from dataclasses import replace
from functools import reduce
from operator import and_

import numpy as np

from ukernel.engines.budget import Budget, Meter, attempt_to_enumerate, progress
from ukernel.engines.enumerator.arrays import Array, group, repeat_rows
from ukernel.engines.enumerator.batches import Batch, Batches, ReducedDomain
from ukernel.engines.enumerator.grid import InputGrid
from ukernel.engines.enumerator.outcomes import EndedRows, InternTables, Outcomes
from ukernel.engines.enumerator.replay import choices_that_give
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding, SourceUB, Witness, simplicity
from ukernel.engines.limits import Limit, Reason
from ukernel.inputs.domain import Domain, Input
from ukernel.semantics.behaviors import Behavior, Outline, Returns, UndefinedBehavior
from ukernel.semantics.refinement import allows

_SEARCHED_IN_FULL = 1 << 17
# So many inputs make only a few pieces.
_FEW_PIECES = 1 << 18
_MOST_SUSPECTS = 4
_PAIRS_AT_ONCE = 1 << 20
# What comparing two rows costs, and comparing two traces in Python, in rows.
_PAIR_COST, _TRACE_COST = 60, 2_000


def search(
    source: Executable, target: Executable, domain: Domain, budget: Budget, work: int
) -> Finding:
    """The simplest counterexample, a proof that there is none, or the limit that was reached."""
    with attempt_to_enumerate() as both:
        meters = [Meter(work, within=both), Meter(work, within=both)]
        return _search(source, target, domain, budget, meters)


def _search(
    source: Executable, target: Executable, domain: Domain, budget: Budget, meters: list[Meter]
) -> Finding:
    reduced, work = ReducedDomain.of(domain, [source, target]), meters[0].limit
    witnesses: list[Witness] = []
    limit, covered, with_ub, depth, size = None, 0, 0, 0, reduced.domain.size
    may_hide_ub, plain_size = False, InputGrid.whole(reduced.domain).plain_size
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
        limit = limit or _doubt(ours, theirs, inputs)
        limit = limit or (None if compared_all else Limit(Reason.TOO_MANY_EXECUTIONS))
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
        # Pieces of plain numbers are not in order of size, so a few are all compared.
        may_stop = batch.is_last and not covered < plain_size <= _FEW_PIECES
        if may_stop and any(_is_simple_enough(witness, domain) for witness in witnesses):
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


# Refinement on arrays


def anything_goes(source: Outcomes) -> Array:
    """Per input, whether the source is UB before any event."""
    rows = source.rows
    if not any(isinstance(ending, UndefinedBehavior) for ending in source.store.endings):
        return np.zeros(source.size, bool)
    is_ub = source.store.are(UndefinedBehavior, rows.endings)
    return source.inputs_of(is_ub if rows.is_silent else is_ub & (rows.traces == 0))


def has_ub(source: Outcomes) -> Array | None:
    """Per input, whether some execution is UB, if any is. A call that never returns is not."""

    def is_real(ending: object) -> bool:
        return isinstance(ending, UndefinedBehavior) and not ending.after_noreturn

    if not any(map(is_real, source.store.endings)):
        return None
    return source.inputs_of(source.store.where(is_real, source.rows.endings))


def unallowed_rows(source: Outcomes, target: Outcomes, meter: Meter) -> tuple[Array, bool]:
    """The target's rows that are not allowed, and whether the budget let all be compared."""
    ours, theirs, store = source.rows, target.rows, source.store
    if ours.inputs is theirs.inputs or np.array_equal(ours.inputs, theirs.inputs):
        # Nearly always there is one execution per input, so rows can be compared side by side.
        open_rows = _unequal(ours, theirs)
    else:
        open_rows = np.arange(len(theirs))
    if len(open_rows):
        open_rows = open_rows[~anything_goes(source).take(theirs.inputs[open_rows])]
    if not len(open_rows):
        return open_rows, True
    if len(ours) > source.size:
        both = EndedRows.stacked([ours, theirs.take(open_rows)])
        first, inverse = group([both.inputs, *both.behavior_keys()])
        open_rows = open_rows[first[inverse[len(ours) :]] >= len(ours)]
        # What is left can only be allowed by a row that allows more than itself.
        tagged = [column.tags != 0 for column in ours.values.values() if column.tags is not None]
        is_loose = [ours.traces != 0, ~store.are(Outline, ours.endings), *tagged]
        ours = ours.take(np.flatnonzero(np.logical_or.reduce(is_loose)))
    return _try_all_pairs(ours, theirs, open_rows, store, meter)


def _unequal(ours: EndedRows, theirs: EndedRows) -> Array:
    same = [a.same_as(b) for a, b in ours.beside(theirs)]
    for a, b in ((ours.traces, theirs.traces), (ours.endings, theirs.endings)):
        if a.strides != (0,) or b.strides != (0,) or (a[:1] != b[:1]).any():
            same.append(a == b)
    return np.flatnonzero(~reduce(and_, same)) if same else np.zeros(0, np.intp)


def _try_all_pairs(
    ours: EndedRows, theirs: EndedRows, open_rows: Array, store: InternTables, meter: Meter
) -> tuple[Array, bool]:
    inputs = theirs.inputs[open_rows]
    starts = np.searchsorted(ours.inputs, inputs, "left")
    counts = np.searchsorted(ours.inputs, inputs, "right") - starts
    allowed = np.zeros(len(open_rows), bool)
    stride = max(1, _PAIRS_AT_ONCE // max(1, int(counts.max(initial=0))))
    for begin in range(0, len(open_rows), stride):
        which, nth = repeat_rows(counts[begin : begin + stride])
        which += begin
        sources, targets = ours.take(starts[which] + nth), theirs.take(open_rows[which])
        pairs = _allowed(sources, targets, store, meter)
        if pairs is None or (begin and not meter.left):
            return open_rows[:begin][~allowed[:begin]], False
        allowed[which[pairs]] = True
    return open_rows[~allowed], True


def _allowed(ours: EndedRows, theirs: EndedRows, store: InternTables, meter: Meter) -> Array | None:
    """Row by row, whether `ours` allows `theirs`. None if the budget ran out.

    Returned values are compared as arrays. Traces and endings are compared by `allows`, once for
    each distinct combination.
    """
    if not len(ours):
        return np.zeros(0, bool)
    outlines = [ours.traces, ours.endings, theirs.traces, theirs.endings]
    first, inverse = group(outlines)
    meter.spend(_PAIR_COST * len(ours) + _TRACE_COST * len(first))
    if not meter.left and len(first) > 100:
        return None

    def outline(trace: int, ending: int) -> Behavior:
        own = store.endings[ending]
        return Behavior(store.traces.events(trace), Returns() if isinstance(own, Outline) else own)

    distinct = zip(*(key[first].tolist() for key in outlines), strict=True)
    allowed = np.array([allows(outline(a, b), outline(c, d)) for a, b, c, d in distinct])[inverse]
    is_covered = ours.endings == theirs.endings
    for a, b in ours.beside(theirs):
        is_covered &= store.sets.covers(a, b)
    return np.asarray(allowed & (is_covered | ~store.are(Outline, ours.endings)))
