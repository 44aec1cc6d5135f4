"""Refinement on arrays: finds the target's rows that no row of the source allows.

Rows that equal one of the source are dropped first, which leaves few. Each of those is then
compared with all of the source's rows for its input. `ours` is the source, and `theirs` the target.
"""

from __future__ import annotations

from functools import reduce
from operator import and_

import numpy as np

from ukernel.engines.budget import Meter
from ukernel.engines.enumerator.arrays import Array, group, repeat_rows
from ukernel.engines.enumerator.outcomes import EndedRows, InternTables, Outcomes
from ukernel.semantics.behaviors import Behavior, Outline, Returns, UndefinedBehavior
from ukernel.semantics.refinement import allows

_PAIRS_AT_ONCE = 1 << 20
# What comparing two rows costs, and comparing two traces in Python, in rows.
_PAIR_COST, _TRACE_COST = 60, 2_000


def anything_goes(source: Outcomes) -> Array:
    """Per input, whether the source is UB before any event."""
    rows = source.rows
    free = np.zeros(source.size, bool)
    if any(isinstance(ending, UndefinedBehavior) for ending in source.store.endings):
        is_ub = source.store.are(UndefinedBehavior, rows.endings)
        free[rows.inputs[is_ub & (rows.traces == 0)]] = True
    return free


def has_ub(source: Outcomes) -> Array | None:
    """Per input, whether some execution is UB, if any is. A call that never returns is not."""
    real = [isinstance(e, UndefinedBehavior) and not e.after_noreturn for e in source.store.endings]
    if not any(real):
        return None
    found = np.zeros(source.size, bool)
    found[source.rows.inputs[np.array(real).take(source.rows.endings)]] = True
    return found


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
        pairs = _allowed(
            ours.take(starts[which] + nth), theirs.take(open_rows[which]), store, meter
        )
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
