"""How the enumerator stores executions: a row for each, in a column for each live value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Self

import numpy as np

from ukernel.engines.budget import Meter
from ukernel.engines.enumerator import arrays
from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.enumerator.lifting import Lifter
from ukernel.engines.enumerator.outcomes import DEFERRED, InternTables, Outcomes
from ukernel.engines.enumerator.sets import TAG, Column, keys_of
from ukernel.engines.interpreter.bundle import Bundle, Known, LoopVisit
from ukernel.engines.limits import Limit, Reason
from ukernel.semantics.steps import Slot

# Work is counted in rows. A step costs this much however few rows it has, or less on Known numbers.
STEP_COST = 10_000
_EASY_STEP_COST = 2_000
_OPERATION_COST = 900
# What it costs to part off the rows that share an address, and how many such parts there may be.
_GROUP_COST, _MOST_GROUPS = 20_000, 4096
# The further time, for each row, that it takes to find equal rows and to fork.
_SORTING_COST, _FORKING_COST = 20, 15
# How many rows a batch of inputs may fork into, and how many a single input may.
_MOST_ROWS_IN_ALL, _MOST_ROWS_OF_ONE = 1 << 19, 1 << 22


class TooManyRows(Exception):
    """The rows would fork into too many. Whoever catches it tries fewer inputs at a time."""


class Enumeration:
    """What all rows share while one program runs on a number of inputs."""

    def __init__(
        self, store: InternTables, inputs: int, meter: Meter, defers: bool = False
    ) -> None:
        self.outcomes = Outcomes(store, inputs)
        self.meter = meter
        # Whether a row is to stop where it would fork, and in how many states rows have stopped.
        self.defers, self.deferred = defers, 0
        self.forked = False
        # The choices of all rows, as linked lists. Each freeze adds an array of links to the choice
        # before and an array of numbers. `noted` counts the entries, and link 0 ends a list.
        self.history: list[tuple[Array, Array]] = []
        self.noted = 0
        self.most_rows_in_all, self.most_rows_of_one = _MOST_ROWS_IN_ALL, _MOST_ROWS_OF_ONE

    def choices(self, last: int) -> list[int]:
        """The numbers that one execution's freezes gave, from the link to its `last`."""
        earlier = np.concatenate([[0], *(links for links, _ in self.history)])
        numbers = [0, *(number for _, chosen in self.history for number in chosen.tolist())]
        found = []
        while last:
            found.append(numbers[last])
            last = int(earlier[last])
        return found[::-1]


@dataclass
class Ancestry:
    """For each row, the row of an earlier snapshot that it comes from. See cycles.py.

    If the row has forked since then, the index is stored with its bits inverted, and so is
    negative.
    """

    snapshot: RowStorage
    ancestors: Array


class RowStorage(Bundle[Column]):
    """The half of the enumerator's bundle that parts, joins and forks rows. See `Rows`."""

    def __init__(self, run: Enumeration, track_choices: bool = False) -> None:
        super().__init__()
        count = run.outcomes.size
        self.run = run
        self.store = run.outcomes.store
        self.lifter = Lifter(self.store.sets, run.meter)
        # For each row: its input, its events so far, and the link to its latest choice.
        self.inputs: Array = arrays.ascending(count)
        self.traces: Array = arrays.uniform(0, count)
        self.choices: Array | None = np.zeros(count, TAG) if track_choices else None
        self.ancestries: dict[LoopVisit, Ancestry] = {}

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def is_empty(self) -> bool:
        return not len(self.inputs)

    def keep(self, rows: Array | arrays.AllBut) -> None:
        """Keeps these rows, in this order. An index that is repeated copies its row."""
        columns = self.change_state(lambda column: column.take(rows))
        self.inputs = arrays.taken(self.inputs, rows)
        self.traces = arrays.taken(self.traces, rows)
        self.choices = None if self.choices is None else arrays.taken(self.choices, rows)
        self.ancestries = {
            visit: Ancestry(each.snapshot, arrays.taken(each.ancestors, rows))
            for visit, each in self.ancestries.items()
        }
        self.run.meter.spend(columns * (len(self) + STEP_COST // 20), overhead=self._visits)

    @property
    def _visits(self) -> int:
        """With deep calls or large objects, most time goes to visiting each frame and cell."""
        cells = sum(map(len, self.memory.alive.values()))
        return (len(self.frames) + 2 * cells) * _EASY_STEP_COST // 2

    def clone(self) -> Self:
        other = super().clone()
        other.ancestries = dict(self.ancestries)
        return other

    def _part(self, rows: Array) -> Self:
        part = self.clone()
        if not len(rows):
            part.inputs = rows
        elif len(rows) < len(self):
            part.keep(rows)
        return part

    def split(self, on: Column, cases: Sequence[int]) -> list[Self]:
        self._charge(len(cases))
        ways = [on.bits == case for case in cases]
        ways.append(~reduce(or_, ways) if ways else np.ones(len(self), bool))
        return [self._part(np.flatnonzero(rows)) for rows in ways]

    def split_plain(self, value: Column) -> tuple[Self, Self]:
        is_other = value.all_tags != 0
        return self._part(np.flatnonzero(~is_other)), self._part(np.flatnonzero(is_other))

    def by_number(self, value: Column) -> list[tuple[Known, Self]]:
        self._charge()
        if value.tags is None and (value.bits == value.bits[0]).all():
            return [(Known(int(value.bits[0]), value.width), self)]
        self._incomplete_where(value.all_tags != 0, Reason.POISON_SHAPE)
        if not len(plain := np.flatnonzero(value.all_tags == 0)):
            return []
        _, inverse = arrays.group([value.bits[plain]])
        most = min(_MOST_GROUPS, self.run.meter.left // _GROUP_COST)
        if job := self.run.meter.within:
            most = min(most, 1 + job.left // (4 * self._visits + _GROUP_COST))
        left_out = self.inputs[plain[inverse >= most]]
        self.run.outcomes.mark_incomplete(left_out, Limit(Reason.TOO_MANY_ADDRESSES))
        groups = arrays.by_group(plain, inverse)[:most]
        self.run.meter.spend(_GROUP_COST * len(groups))
        return [(Known(int(value.bits[rows[0]]), value.width), self._part(rows)) for rows in groups]

    def join(self, others: Sequence[Self]) -> Self:
        parts, joined = [self, *others], self.clone()
        joined.set_state(self.stacked_state(others, Column.stacked))
        joined.inputs = np.concatenate([part.inputs for part in parts])
        joined.traces = arrays.end_to_end([part.traces for part in parts])
        if self.choices is not None:
            joined.choices = np.concatenate([np.asarray(part.choices) for part in parts])
        joined.ancestries = {}
        for visit, own in self.ancestries.items():
            each = [part.ancestries.get(visit) for part in parts]
            ancestors = [d.ancestors for d in each if d and d.snapshot is own.snapshot]
            if len(ancestors) == len(parts):
                joined.ancestries[visit] = Ancestry(own.snapshot, np.concatenate(ancestors))
        return joined

    def state_keys(self) -> list[Array]:
        """Arrays by which to group the rows that are in the same state."""
        columns = dict.fromkeys(value for value in self.state() if not isinstance(value, Known))
        return [self.inputs, self.traces, *keys_of(list(columns))]

    def drop_duplicates(self) -> None:
        """Executions in equal states have equal futures, so one of them is enough."""
        if self.run.forked:
            self._charge(10)
            self.run.meter.spend(0, overhead=_SORTING_COST * len(self))
            first, _ = arrays.group(self.state_keys())
            if len(first) < len(self):
                self.keep(np.sort(first))

    def _charge(self, per_row: int = 1) -> None:
        self.run.meter.spend(STEP_COST + per_row * len(self), overhead=STEP_COST)

    def charge_easy_step(self) -> None:
        self.run.meter.spend(_EASY_STEP_COST, overhead=_EASY_STEP_COST)

    def charge_time(self, operations: int) -> None:
        self.run.meter.spend(0, overhead=_OPERATION_COST * operations)

    def _column(self, slot: Slot) -> Column:
        return self.spread(self.values[slot])

    def _defer(self, slot: Slot) -> None:
        """Ends the rows that would fork on this slot, each with a number for its state."""
        tags = self._column(slot).all_tags
        if len(rows := np.flatnonzero(tags)):
            first, states = arrays.group([key.take(rows) for key in self.state_keys()[1:]])
            state = Column(32, (states + self.run.deferred).astype(np.uint32))
            self.run.deferred += len(first)
            self.record(rows, self.store.ending(DEFERRED), [state])
            self.keep(np.flatnonzero(tags == 0))

    def _fork(self, slot: Slot, column: Column, counts: Array) -> None:
        """Copies each row `counts` times, with each number of its set in the slot once."""
        rows, nth = arrays.repeat_rows(counts)
        for visit, ancestry in self.ancestries.items():
            old = ancestry.ancestors
            new = np.where((counts > 1) & (old >= 0), ~old, old)
            self.ancestries[visit] = Ancestry(ancestry.snapshot, new)
        del self.values[slot]
        self.keep(rows)
        self.values[slot] = Column(column.width, self.store.sets.members(column, rows, nth))
        self.run.forked = True
        self.run.meter.spend(0, overhead=_FORKING_COST * len(rows))

    def record(self, rows: Array | None, ending: int, values: Sequence[Column] = ()) -> None:
        """Adds these rows, or else all, to the outcomes. It does not remove them."""
        inputs, traces, choices = self.inputs, self.traces, self.choices
        if rows is not None:
            inputs, traces = inputs[rows], arrays.taken(traces, rows)
            choices = None if choices is None else choices[rows]
        self.run.outcomes.add(inputs, traces, choices, ending, values)

    def _incomplete_where(self, rows: Array | None, reason: Reason) -> None:
        if rows is not None and rows.any():
            self.run.outcomes.mark_incomplete(self.inputs[rows], Limit(reason))
