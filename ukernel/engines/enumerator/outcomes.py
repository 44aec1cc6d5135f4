"""The table in which the executions of a run end up."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ukernel.engines.budget import Limit
from ukernel.engines.enumerator.arrays import Array, group
from ukernel.engines.enumerator.columns import TAG, Column, keys_of
from ukernel.engines.enumerator.sets import Sets
from ukernel.engines.enumerator.traces import Traces
from ukernel.semantics import behaviors
from ukernel.semantics.behaviors import Behavior, Ending, Returns, UndefinedBehavior

RETURNS = 0


class Store:
    """What the ids in rows stand for. Two runs can be compared as arrays if they share one."""

    def __init__(self, sets: Sets | None = None) -> None:
        self.sets = sets or Sets()
        self.traces = Traces(self.sets)
        self.endings: list[Ending] = [Returns()]
        self._ending_ids: dict[Hashable, int] = {}

    def ending(self, ending: Ending) -> int:
        key = ending, ending.cause if isinstance(ending, UndefinedBehavior) else None
        if key not in self._ending_ids:
            self._ending_ids[key] = len(self.endings)
            self.endings.append(ending)
        return self._ending_ids[key]

    def is_ub(self, endings: Array) -> Array:
        return np.array([isinstance(e, UndefinedBehavior) for e in self.endings])[endings]


@dataclass
class Ended:
    """A row per execution. `values` count only where the ending is RETURNS."""

    inputs: Array
    traces: Array
    endings: Array
    values: list[Column]
    # The choices that each execution made, if the run keeps track of them.
    choices: Array | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Array | slice) -> Ended:
        values = [column.take(rows) for column in self.values]
        choices = None if self.choices is None else self.choices[rows]
        return Ended(self.inputs[rows], self.traces[rows], self.endings[rows], values, choices)

    @staticmethod
    def stacked(parts: Sequence[Ended]) -> Ended:
        if len(parts) == 1:
            return parts[0]
        choices = [part.choices for part in parts if part.choices is not None]
        return Ended(
            np.concatenate([part.inputs for part in parts]),
            np.concatenate([part.traces for part in parts]),
            np.concatenate([part.endings for part in parts]),
            [Column.stacked(c) for c in zip(*(part.values for part in parts), strict=True)],
            np.concatenate(choices) if len(choices) == len(parts) else None,
        )

    def behavior_keys(self) -> list[Array]:
        return [self.traces, self.endings, *keys_of(self.values)]


class Outcomes:
    """The behaviors of one program on a number of inputs, and how far each set can be trusted."""

    def __init__(
        self, store: Store, inputs: int, widths: Sequence[int], sizes: Sequence[int]
    ) -> None:
        self.store = store
        self.widths = widths
        self.sizes = sizes
        # Per input: 0, or the number of the limit for which some behaviors may be missing.
        self.incomplete = np.zeros(inputs, np.int16)
        self.limits: list[Limit] = []
        # Per input: some behaviors may be invented, by splitting a set of structs into fields.
        self.inexact = np.zeros(inputs, bool)
        # The most iterations of a loop, or nested calls, that any execution reached.
        self.depth = 0
        self._parts: list[Ended] = []

    def add(
        self,
        inputs: Array,
        traces: Array,
        choices: Array | None,
        ending: int,
        values: Sequence[Column] = (),
    ) -> None:
        count = len(inputs)
        columns = list(values) or [Column.filled(width, count) for width in self.widths]
        self._parts.append(Ended(inputs, traces, np.full(count, ending, TAG), columns, choices))

    def miss(self, inputs: Array, limit: Limit) -> None:
        if limit not in self.limits:
            self.limits.append(limit)
        self.incomplete[inputs[self.incomplete[inputs] == 0]] = self.limits.index(limit) + 1

    def limit_at(self, input: int) -> Limit | None:
        return self.limits[self.incomplete[input] - 1] if self.incomplete[input] else None

    def close(self, forked: bool) -> None:
        """Put the rows in the order of their inputs, and drop the doubles."""
        if not self._parts:
            nothing = np.zeros(0, TAG)
            self.add(nothing, nothing, None, RETURNS)
        self.rows = Ended.stacked(self._parts)
        if forked and len(self.rows):
            first, _ = group([self.rows.inputs, *self.rows.behavior_keys()])
            self.rows = self.rows.take(first)
        elif len(self._parts) > 1 or np.any(self.rows.inputs[1:] < self.rows.inputs[:-1]):
            self.rows = self.rows.take(np.argsort(self.rows.inputs, kind="stable"))
        self._parts = []

    def behaviors(self, rows: Ended) -> list[Behavior]:
        """Objects for the given rows, which should be few."""
        columns = [self.store.sets.scalars(column) for column in rows.values]
        found = []
        for trace, id, *scalars in zip(
            rows.traces.tolist(), rows.endings.tolist(), *columns, strict=True
        ):
            ending = self.store.endings[id]
            if isinstance(ending, Returns):
                ending = replace(ending, values=behaviors.group(iter(scalars), self.sizes))
            found.append(Behavior(self.store.traces.events(trace), ending))
        return found
