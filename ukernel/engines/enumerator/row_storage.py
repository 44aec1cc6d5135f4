"""How the enumerator stores executions: a row for each, in a column for each live value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Self

import numpy as np

from ukernel.engines.budget import Meter
from ukernel.engines.enumerator.arrays import (
    Array,
    ascending,
    end_to_end,
    group,
    spread,
    taken,
    uniform,
)
from ukernel.engines.enumerator.columns import TAG, Column, keys_of
from ukernel.engines.enumerator.lifting import Lifter
from ukernel.engines.enumerator.outcomes import DEFERRED, Outcomes
from ukernel.engines.interpreter.bundle import Bundle, Known, LoopVisit
from ukernel.engines.limits import Limit, Reason
from ukernel.semantics.steps import Slot

# What a step costs however few rows it has, and what storing an event costs, in rows.
STEP_COST = 10_000
_EASY_STEP_COST = 2_000
# What it costs to set apart the rows that use one address or size, and how many such there may be.
_GROUP_COST, _MOST_GROUPS = 20_000, 4096
_ROWS_OF_MANY, _ROWS_OF_ONE = 1 << 19, 1 << 22


class TooManyRows(Exception):
    """Try again with fewer inputs at a time."""


@dataclass
class Enumeration:
    """What the rows of one run share."""

    outcomes: Outcomes
    meter: Meter
    # Whether a row is to stop where it would fork; and how many states have been stopped in.
    defers: bool = False
    deferred: int = 0
    forked: bool = False
    # If rows keep track of their choices: for each freeze, the earlier choice and the numbers.
    history: list[tuple[Array, Array]] = field(default_factory=list)
    noted: int = 0
    # The rows that several inputs may fork into, and that a single input may.
    rows_of_many: int = field(default_factory=lambda: _ROWS_OF_MANY)
    rows_of_one: int = field(default_factory=lambda: _ROWS_OF_ONE)

    def choices(self, last: int) -> list[int]:
        """The numbers that the freezes of one execution gave, in order."""
        earlier = np.concatenate([[0], *(links for links, _ in self.history)])
        numbers = [0, *(number for _, chosen in self.history for number in chosen.tolist())]
        found = []
        while last:
            found.append(numbers[last])
            last = int(earlier[last])
        return found[::-1]


@dataclass
class Ancestry:
    """For each row, the row of the snapshot that it descends from; inverted if it has forked."""

    snapshot: RowStorage
    ancestors: Array


class RowStorage(Bundle[Column]):
    def __init__(self, run: Enumeration, count: int, track_choices: bool = False) -> None:
        super().__init__()
        self.run = run
        self.store = run.outcomes.store
        self.lifter = Lifter(self.store.sets, run.meter)
        self.inputs: Array = ascending(count)
        self.traces: Array = uniform(0, count)
        self.choices: Array | None = np.zeros(count, TAG) if track_choices else None
        self.descents: dict[LoopVisit, Ancestry] = {}

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def is_empty(self) -> bool:
        return not len(self.inputs)

    def keep(self, rows: Array) -> None:
        columns = self.change_state(lambda column: column.take(rows))
        self.inputs = taken(self.inputs, rows)
        self.traces = taken(self.traces, rows)
        self.choices = None if self.choices is None else self.choices[rows]
        self.descents = {
            visit: Ancestry(each.snapshot, taken(each.ancestors, rows))
            for visit, each in self.descents.items()
        }
        self.run.meter.spend(columns * (len(self) + STEP_COST // 20))

    def clone(self) -> Self:
        other = super().clone()
        other.descents = dict(self.descents)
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
        taken = [on.bits == case for case in cases]
        taken.append(~reduce(or_, taken) if taken else np.ones(len(self), bool))
        return [self._part(np.flatnonzero(rows)) for rows in taken]

    def split_plain(self, value: Column) -> tuple[Self, Self]:
        is_other = value.all_tags != 0
        return self._part(np.flatnonzero(~is_other)), self._part(np.flatnonzero(is_other))

    def by_number(self, value: Column) -> list[tuple[Known, Self]]:
        self._charge()
        if value.tags is None and (value.bits == value.bits[0]).all():
            return [(Known(int(value.bits[0]), value.width), self)]
        self._miss(value.all_tags != 0, Limit(Reason.POISON_SHAPE))
        if not len(plain := np.flatnonzero(value.all_tags == 0)):
            return []
        first, inverse = group([value.bits[plain]])
        most = min(_MOST_GROUPS, self.run.meter.left // _GROUP_COST)
        self.run.outcomes.miss(
            self.inputs[plain[inverse >= most]], Limit(Reason.TOO_MANY_ADDRESSES)
        )
        groups = np.split(
            plain[np.argsort(inverse, kind="stable")], np.cumsum(np.bincount(inverse))
        )
        groups = groups[: min(most, len(first))]
        self.run.meter.spend(_GROUP_COST * len(groups))
        return [(Known(int(value.bits[rows[0]]), value.width), self._part(rows)) for rows in groups]

    def join(self, others: Sequence[Self]) -> Self:
        parts, joined = [self, *others], self.clone()
        joined.set_state(self.stacked_state(others, Column.stacked))
        joined.inputs = np.concatenate([part.inputs for part in parts])
        joined.traces = end_to_end([part.traces for part in parts])
        if self.choices is not None:
            joined.choices = np.concatenate([np.asarray(part.choices) for part in parts])
        joined.descents = {}
        for visit, own in self.descents.items():
            each = [part.descents.get(visit) for part in parts]
            ancestors = [d.ancestors for d in each if d and d.snapshot is own.snapshot]
            if len(ancestors) == len(parts):
                joined.descents[visit] = Ancestry(own.snapshot, np.concatenate(ancestors))
        return joined

    def state_keys(self) -> list[Array]:
        columns = dict.fromkeys(value for value in self.state() if not isinstance(value, Known))
        return [self.inputs, self.traces, *keys_of(list(columns))]

    def drop_doubles(self) -> None:
        """Executions in equal states have equal futures, so one of them is enough."""
        if self.run.forked:
            self._charge(10)
            first, _ = group(self.state_keys())
            if len(first) < len(self):
                self.keep(np.sort(first))

    def _charge(self, per_row: int = 1) -> None:
        self.run.meter.spend(STEP_COST + per_row * len(self))

    def charge_easy_step(self) -> None:
        self.run.meter.spend(_EASY_STEP_COST)

    def _column(self, slot: Slot) -> Column:
        return self.spread(self.values[slot])

    def _defer(self, slot: Slot) -> None:
        tags = self._column(slot).all_tags
        if len(rows := np.flatnonzero(tags)):
            first, states = group([key.take(rows) for key in self.state_keys()[1:]])
            state = Column(32, (states + self.run.deferred).astype(np.uint32))
            self.run.deferred += len(first)
            self.record(rows, self.store.ending(DEFERRED), [state])
            self.keep(np.flatnonzero(tags == 0))

    def _fork(self, slot: Slot, column: Column, counts: Array) -> None:
        rows, nth = spread(counts)
        for visit, descent in self.descents.items():
            old = descent.ancestors
            self.descents[visit] = Ancestry(
                descent.snapshot, np.where((counts > 1) & (old >= 0), ~old, old)
            )
        del self.values[slot]
        self.keep(rows)
        self.values[slot] = Column(column.width, self.store.sets.members(column, rows, nth))
        self.run.forked = True

    def record(self, rows: Array | None, ending: int, values: Sequence[Column] = ()) -> None:
        each = self.inputs, self.traces, self.choices
        if rows is not None:
            each = (
                self.inputs[rows],
                taken(self.traces, rows),
                None if self.choices is None else self.choices[rows],
            )
        self.run.outcomes.add(*each, ending, values)

    def _miss(self, rows: Array | None, limit: Limit) -> None:
        if rows is not None and rows.any():
            self.run.outcomes.miss(self.inputs[rows], limit)
