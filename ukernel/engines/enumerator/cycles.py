"""Recognizes endless loops by a repeated state, never by a count of steps.

Each loop keeps a snapshot of its rows, renewed after 1, 2, 4, 8 ... iterations (Brent's method), so
every cycle is sooner or later seen whole between two snapshots.
"""

from __future__ import annotations

import numpy as np

from ukernel.engines.enumerator.arrays import Array, group
from ukernel.engines.enumerator.row_storage import Ancestry, RowStorage
from ukernel.engines.interpreter.bundle import Known, LoopVisit
from ukernel.engines.interpreter.cells import CellState
from ukernel.engines.limits import Limit, Reason
from ukernel.semantics.behaviors import Ending, RunsForever, UndefinedBehavior, endless
from ukernel.semantics.refinement import events_that_survive

# A loop with endlessly many behaviors is followed this far, to show how they begin.
_ITERATIONS_TO_SHOW = 4


def retire_repeating_rows(rows: RowStorage, visit: LoopVisit) -> None:
    rows.descents = {own: descent for own, descent in rows.descents.items() if not own.is_over}
    descent = rows.descents.get(visit)
    if descent and _are_alike(rows.memory, descent.snapshot.memory):
        done = _find_cycles(rows, descent, visit)
        if done.any():
            rows.keep(np.flatnonzero(~done))
    if visit.iterations.bit_count() == 1:
        snapshot = rows.clone()
        snapshot.descents = {}
        rows.descents[visit] = Ancestry(snapshot, np.arange(len(rows)))


def _are_alike(now: CellState, then: CellState) -> bool:
    has_same_past = now.history == then.history and now.touched.keys() == then.touched.keys()
    has_same_past &= now.shadow.keys() == then.shadow.keys()
    return has_same_past and now.arrangement == then.arrangement


def _find_cycles(rows: RowStorage, descent: Ancestry, visit: LoopVisit) -> Array:
    """Record the endless behaviors, and say which rows have nothing more to show."""
    snapshot, chose = descent.snapshot, descent.ancestors < 0
    ancestors = np.where(chose, ~descent.ancestors, descent.ancestors)
    back = np.ones(len(rows), bool)
    pairs = list(zip(rows.state(slice(-1, None)), snapshot.state(slice(-1, None)), strict=True))
    if any(
        isinstance(now, Known) and isinstance(then, Known) and now != then for now, then in pairs
    ):
        return ~back
    for now, then in pairs:
        if not isinstance(now, Known) or not isinstance(then, Known):
            back &= rows.spread(now).same_as(snapshot.spread(then).take(ancestors))
    earlier_traces = snapshot.traces[ancestors]
    _record_endless(rows, np.flatnonzero(back), earlier_traces, visit)
    if not chose.any():
        return back
    # With choices, a row that is back where it was may yet go elsewhere. But once all the states
    # of an input are as they were, nothing new can follow.
    settled = _inputs_as_before(rows, snapshot)[rows.inputs]
    spoke = rows.traces != earlier_traces
    unending = spoke & (settled | (back & chose & (visit.iterations >= _ITERATIONS_TO_SHOW)))
    hopeless = np.isin(rows.inputs, rows.inputs[unending])
    if hopeless.any():
        limit = Limit(Reason.ENDLESS_CHOICES).at(visit.position)
        rows.run.outcomes.miss(rows.inputs[hopeless], limit)
    _record_endless(rows, np.flatnonzero(settled & ~hopeless), earlier_traces, visit)
    return np.asarray((back & ~chose) | settled | hopeless)


def _inputs_as_before(rows: RowStorage, snapshot: RowStorage) -> Array:
    both = rows.join([snapshot])
    first, inverse = group(both.state_keys())
    same = np.ones(len(rows.run.outcomes.inexact), bool)
    same[both.inputs[first[np.bincount(inverse) != 2]]] = False
    return same


def _record_endless(
    rows: RowStorage, which: Array, earlier_traces: Array, visit: LoopVisit
) -> None:
    if not len(which):
        return
    traces = rows.store.traces
    first, inverse = group([earlier_traces[which], rows.traces[which]])
    order = np.split(which[np.argsort(inverse, kind="stable")], np.cumsum(np.bincount(inverse)))
    for row, alike in zip(which[first].tolist(), order, strict=False):
        earlier = int(earlier_traces[row])
        prefix = traces.events(earlier)
        cycle = traces.events(int(rows.traces[row]))[len(prefix) :]
        behavior = endless(prefix, cycle)
        cause = visit.ub_if_silent if rows.traces[row] == earlier else visit.ub_if_noisy
        ending: Ending = behavior.ending
        length = len(behavior.events)
        if cause and events_that_survive(cycle):
            ending = RunsForever(behavior._all_events()[length:], must_unwind=True)
        elif cause:
            ending = UndefinedBehavior(cause)
            # An equal call before the loop is not one of its own if it might not have returned.
            length = max(length, len(events_that_survive(prefix)))
        trace = traces.shortened(earlier, len(prefix) - length)
        choices = None if rows.choices is None else rows.choices[alike]
        shortest = np.full(len(alike), trace, rows.traces.dtype)
        rows.run.outcomes.add(rows.inputs[alike], shortest, choices, rows.store.ending(ending))
