"""Brent's cycle detection: a loop is endless if a state repeats, never because it ran for long.

Each loop keeps a snapshot of its rows, renewed after 1, 2, 4, 8 ... iterations, and each row is
compared with its ancestor there. Once the gap between snapshots is longer than a cycle, a row comes
back to the state of its ancestor.
"""

import sys
from itertools import chain

import numpy as np

from ukernel.engines.enumerator.arrays import Array, by_group, group
from ukernel.engines.enumerator.row_storage import Ancestry, RowStorage
from ukernel.engines.interpreter.bundle import Known, LoopVisit
from ukernel.engines.interpreter.cells import CellState
from ukernel.engines.limits import Limit, Reason
from ukernel.semantics.behaviors import Ending, RunsForever, UndefinedBehavior, endless
from ukernel.semantics.refinement import events_that_survive

# A loop with endlessly many behaviors is followed this far, to show how they begin.
_ITERATIONS_TO_SHOW = 4
# What it takes to compare one cell of memory.
_CELL_COST = 1_000


def retire_repeating_rows(rows: RowStorage, visit: LoopVisit) -> None:
    """At the end of an iteration, ends the rows that are found to loop forever."""
    rows.ancestries = {loop: each for loop, each in rows.ancestries.items() if not loop.is_over}
    ancestry = rows.ancestries.get(visit)
    if ancestry and _may_repeat(rows, ancestry.snapshot):
        done = _find_cycles(rows, ancestry, visit)
        if done.any():
            rows.keep(np.flatnonzero(~done))
    if visit.iterations.bit_count() == 1:
        snapshot = rows.clone()
        snapshot.ancestries = {}
        rows.ancestries[visit] = Ancestry(snapshot, np.arange(len(rows)))


def _may_repeat(rows: RowStorage, snapshot: RowStorage) -> bool:
    """Mostly a counter tells the two apart, and large arrays need not be compared."""
    now, then = rows.memory, snapshot.memory
    registers = ((value, snapshot.values.get(slot)) for slot, value in rows.values.items())
    variables = (
        pair
        for id, cells in now.alive.items()
        if len(cells) == len(then.alive.get(id, ())) == 1
        for pair in zip(cells[0].values, then.alive[id][0].values, strict=False)
    )
    if len(now.alive) != len(then.alive) or any(
        isinstance(a, Known) and isinstance(b, Known) and a.number != b.number
        for a, b in chain(registers, variables)
    ):
        return False
    rows.run.meter.spend(0, overhead=_CELL_COST * sum(map(len, now.alive.values())))
    return _are_alike(now, then)


def _are_alike(now: CellState, then: CellState) -> bool:
    """Whether the two memories differ in nothing but the values that they hold."""
    has_same_past = now.history == then.history and now.shadow.keys() == then.shadow.keys()
    return has_same_past and now.arrangement == then.arrangement


def _find_cycles(rows: RowStorage, ancestry: Ancestry, visit: LoopVisit) -> Array:
    """Record the endless behaviors, and say which rows have nothing more to show."""
    snapshot, has_forked = ancestry.snapshot, ancestry.ancestors < 0
    ancestors = np.where(has_forked, ~ancestry.ancestors, ancestry.ancestors)
    is_back = np.ones(len(rows), bool)
    pairs = list(zip(rows.state(slice(-1, None)), snapshot.state(slice(-1, None)), strict=True))
    if any(isinstance(a, Known) and isinstance(b, Known) and a != b for a, b in pairs):
        return ~is_back
    for now, then in pairs:
        if not isinstance(now, Known) or not isinstance(then, Known):
            is_back &= rows.spread(now).same_as(snapshot.spread(then).take(ancestors))
    old_traces = snapshot.traces[ancestors]
    _record_endless(rows, np.flatnonzero(is_back), old_traces, visit)
    if not has_forked.any():
        return is_back
    # With choices, a row that is back where it was may yet go elsewhere. But once all the states
    # of an input are as they were, nothing new can follow.
    is_settled = _inputs_as_before(rows, snapshot)[rows.inputs]
    # If it also has new events each time around, it has endlessly many behaviors.
    is_shown = is_back & has_forked & (visit.iterations >= _ITERATIONS_TO_SHOW)
    has_no_end = (rows.traces != old_traces) & (is_settled | is_shown)
    is_given_up = np.isin(rows.inputs, rows.inputs[has_no_end])
    if is_given_up.any():
        limit = Limit(Reason.ENDLESS_CHOICES).at(visit.position)
        rows.run.outcomes.mark_incomplete(rows.inputs[is_given_up], limit)
    _record_endless(rows, np.flatnonzero(is_settled & ~is_given_up), old_traces, visit)
    return np.asarray((is_back & ~has_forked) | is_settled | is_given_up)


def _inputs_as_before(rows: RowStorage, snapshot: RowStorage) -> Array:
    """For each input, whether its rows are in the very states that the snapshot has."""
    both = rows.join([snapshot])
    first, inverse = group(both.state_keys())
    same = np.ones(rows.run.outcomes.size, bool)
    same[both.inputs[first[np.bincount(inverse) != 2]]] = False
    return same


def _record_endless(rows: RowStorage, which: Array, old_traces: Array, visit: LoopVisit) -> None:
    """Ends these rows as running forever, or with UB where that is forbidden.

    The events since the snapshot are those that repeat.
    """
    if not len(which):
        return
    rows.run.outcomes.depth = sys.maxsize
    traces = rows.store.traces
    first, inverse = group([old_traces[which], rows.traces[which]])
    for row, alike in zip(which[first].tolist(), by_group(which, inverse), strict=True):
        earlier = int(old_traces[row])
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
            # `endless` counts an equal call before the loop as part of the cycle. If that call
            # might not have returned, UB does not erase it, so it must stay in the prefix.
            length = max(length, len(events_that_survive(prefix)))
        trace = traces.shortened(earlier, len(prefix) - length)
        choices = None if rows.choices is None else rows.choices[alike]
        shortest = np.full(len(alike), trace, rows.traces.dtype)
        rows.run.outcomes.add(rows.inputs[alike], shortest, choices, rows.store.ending(ending))
