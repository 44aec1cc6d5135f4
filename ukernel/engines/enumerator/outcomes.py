"""The finished executions of a run: for each, its input, its events and how it ended."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count

import numpy as np

from ukernel.engines.enumerator.arrays import Array, ascending, end_to_end, group, taken, uniform
from ukernel.engines.enumerator.sets import TAG, Column, SetTable, keys_of
from ukernel.engines.limits import Limit
from ukernel.semantics.behaviors import Aborts, Behavior, Ending, Event, Outline, UndefinedBehavior
from ukernel.semantics.output import written_by
from ukernel.semantics.steps import Emit
from ukernel.semantics.values import Scalar

# The ending of a row that was stopped at a freeze, to be run later (see batches.py). Its one value
# numbers the state that it stopped in.
DEFERRED = Aborts("\0 deferred")
_FEW_ENDINGS = 4


class TraceTrie:
    """Sequences of events, hash-consed in a trie, so that a row's trace is a single integer.

    Trace 0 is empty. Every other one is an earlier trace followed by one event.
    """

    def __init__(self, sets: SetTable) -> None:
        self.sets = sets
        self._ids: dict[Hashable, int] = {}
        self._links: list[tuple[int, Event]] = []

    def __len__(self) -> int:
        return len(self._links)

    def extend(self, traces: Array, call: Emit, values: list[Column], will_return: bool) -> Array:
        """For each row, its trace followed by a call with that row's values as arguments."""
        first, inverse = group([traces, *keys_of(values)])
        distinct = [argument.take(first) for argument in values]
        kind = call.callee, call.outline, will_return
        ids, writes = [], written_by(call.callee) is not None
        columns = [zip(self.sets.scalars(a), a.all_tags.tolist(), strict=True) for a in distinct]
        for earlier, *tagged in zip(traces[first].tolist(), *columns, strict=True):
            key = kind, earlier, *tagged
            if key not in self._ids:
                scalars = (scalar for scalar, _ in tagged)
                events = call.outline.events(call.callee, scalars, will_return)
                self._ids[key] = reduce(self._writing if writes else self._link, events, earlier)
            ids.append(self._ids[key])
        return np.array(ids, TAG)[inverse]

    def _link(self, earlier: int, event: Event) -> int:
        self._links.append((earlier, event))
        return len(self._links)

    def _writing(self, earlier: int, byte: Event) -> int:
        """Equal text gets the same trace, whichever calls wrote it."""
        key = earlier, byte.callee, byte.will_return
        if key not in self._ids:
            self._ids[key] = self._link(earlier, byte)
        return self._ids[key]

    def events(self, trace: int, since: int = 0) -> tuple[Event, ...]:
        events = []
        while trace != since:
            trace, event = self._links[trace - 1]
            events.append(event)
        return tuple(reversed(events))

    def shortened(self, trace: int, by: int) -> int:
        """The trace without its last `by` events."""
        for _ in range(by):
            trace = self._links[trace - 1][0]
        return trace


class InternTables:
    """The sets, traces and endings that the integers in rows stand for.

    If two runs share these tables, equal integers mean equal things, so their rows can be compared
    as arrays.
    """

    def __init__(self, hints: Mapping[int, Iterable[int]] | None = None) -> None:
        self.sets = SetTable(hints)
        self.traces = TraceTrie(self.sets)
        # An outline is the ending of a row that returns. The row's columns hold the values.
        self.endings: list[Ending | Outline] = []
        self._ending_ids: dict[Hashable, int] = {}

    def ending(self, ending: Ending | Outline) -> int:
        key = ending, ending.cause if isinstance(ending, UndefinedBehavior) else None
        if key not in self._ending_ids:
            self._ending_ids[key] = len(self.endings)
            self.endings.append(ending)
        return self._ending_ids[key]

    def are(self, kind: type[Ending | Outline], endings: Array) -> Array:
        """For each of the endings, whether it is of this kind."""
        return self.where(lambda each: isinstance(each, kind), endings)

    def where(self, holds: Callable[[Ending | Outline], bool], endings: Array) -> Array:
        ids = [id for id, each in enumerate(self.endings) if holds(each)]
        # A few comparisons are quicker than a lookup.
        if 0 < len(ids) <= _FEW_ENDINGS:
            return np.asarray(reduce(np.logical_or, (endings == id for id in ids)))
        return np.array(list(map(holds, self.endings)), bool).take(endings)


# Which column a returned number is in: its width, and how many of that width come before it.
ResultKey = tuple[int, int]


def _places(widths: Iterable[int]) -> list[ResultKey]:
    counts: defaultdict[int, Iterator[int]] = defaultdict(count)
    return [(width, next(counts[width])) for width in widths]


@dataclass
class EndedRows:
    """A row for each finished execution. A row is 0 in the columns that it does not return."""

    inputs: Array
    traces: Array
    endings: Array
    values: dict[ResultKey, Column]
    # The choices that each execution made, if the run keeps track of them.
    choices: Array | None = None

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def is_silent(self) -> bool:
        """If so, no row has an event."""
        return self.traces.strides == (0,) and not self.traces[:1].any()

    def take(self, rows: Array | slice) -> EndedRows:
        values = {place: column.take(rows) for place, column in self.values.items()}
        choices = None if self.choices is None else self.choices[rows]
        inputs, traces, endings = (taken(a, rows) for a in (self.inputs, self.traces, self.endings))
        return EndedRows(inputs, traces, endings, values, choices)

    def column(self, place: ResultKey) -> Column:
        return self.values.get(place) or Column.filled(place[0], len(self))

    @staticmethod
    def stacked(parts: Sequence[EndedRows]) -> EndedRows:
        if len(parts) == 1:
            return parts[0]
        choices = [part.choices for part in parts if part.choices is not None]
        places = dict.fromkeys(place for part in parts for place in part.values)
        return EndedRows(
            np.concatenate([part.inputs for part in parts]),
            end_to_end([part.traces for part in parts]),
            np.concatenate([part.endings for part in parts]),
            {place: Column.stacked([part.column(place) for part in parts]) for place in places},
            np.concatenate(choices) if len(choices) == len(parts) else None,
        )

    @staticmethod
    def by_input(parts: Sequence[EndedRows], count: int) -> EndedRows:
        """Joins parts that have one row for each input between them, with no sorting."""
        largest = max(parts, key=len)
        endings = np.full(count, largest.endings[0], TAG)
        is_silent = all(part.is_silent for part in parts)
        traces = uniform(0, count) if is_silent else np.zeros(count, TAG)
        whole = EndedRows(ascending(count), traces, endings, {})
        for part in parts:
            rows = part.inputs.astype(np.intp)
            if part is not largest:
                endings[rows] = part.endings
            if not is_silent:
                whole.traces[rows] = part.traces
            for place, column in part.values.items():
                own = whole.values[place] = whole.column(place)
                own.bits[rows] = column.bits
                if column.tags is not None:
                    own.tags = own.all_tags
                    own.tags[rows] = column.tags
        return whole

    def behavior_keys(self) -> list[Array]:
        return [self.traces, self.endings, *keys_of(list(self.values.values()))]

    def beside(self, other: EndedRows) -> list[tuple[Column, Column]]:
        """The pairs of columns to compare where both have the same ending."""
        return [(ours, other.values[p]) for p, ours in self.values.items() if p in other.values]


class Outcomes:
    """The behaviors of one program on a number of inputs, and how far each set can be trusted."""

    def __init__(self, store: InternTables, inputs: int) -> None:
        self.store = store
        self.size = inputs
        # Per input: 0, or the number of the limit for which some behaviors may be missing.
        self.incomplete = np.zeros(inputs, np.uint8)
        self.limits: list[Limit] = []
        # Per input: some behaviors may not be real, since correlated columns were seen together.
        self.inexact = np.zeros(inputs, bool)
        # The most iterations of a loop, or nested calls, that any execution reached.
        self.depth = 0
        self._parts: list[EndedRows] = []

    def add(
        self,
        inputs: Array,
        traces: Array,
        choices: Array | None,
        ending: int,
        values: Sequence[Column] = (),
    ) -> None:
        columns = dict(zip(_places(column.width for column in values), values, strict=True))
        endings = uniform(ending, len(inputs))
        self._parts.append(EndedRows(inputs, traces, endings, columns, choices))

    def mark_incomplete(self, inputs: Array, limit: Limit) -> None:
        """These inputs may have further behaviors. The first limit of each is kept."""
        if not len(inputs):
            return
        if limit not in self.limits:
            self.limits.append(limit)
        # Past so many different limits, which one was reached no longer matters.
        number = min(self.limits.index(limit) + 1, 255)
        self.incomplete[inputs[self.incomplete[inputs] == 0]] = number

    def limit_at(self, input: int) -> Limit | None:
        return self.limits[self.incomplete[input] - 1] if self.incomplete[input] else None

    def close(self, forked: bool) -> None:
        """Collects all that was added into `rows`, sorted by input and without duplicates."""
        if not self._parts:
            nothing = np.zeros(0, TAG)
            self.add(nothing, nothing, None, 0)
        parts, count = self._parts, self.size
        if not forked and parts[1:] and sum(map(len, parts)) == count and parts[0].choices is None:
            self.rows = EndedRows.by_input(parts, count)
        elif forked and any(len(part) for part in parts):
            rows = EndedRows.stacked(parts)
            self.rows = rows.take(group([rows.inputs, *rows.behavior_keys()])[0])
        else:
            rows = EndedRows.stacked(parts)
            inputs = rows.inputs
            is_sorted = inputs is ascending(count) or (inputs[1:] >= inputs[:-1]).all()
            self.rows = rows if is_sorted else rows.take(np.argsort(rows.inputs, kind="stable"))
        self._parts = []

    def has(self, ending: Ending) -> Array:
        """Per input, whether some execution ends so."""
        return self.inputs_of(self.rows.endings == self.store.ending(ending))

    def inputs_of(self, marked: Array) -> Array:
        """Per input, whether one of its rows is in this mask."""
        if self.rows.inputs is ascending(self.size):
            return marked
        found = np.zeros(self.size, bool)
        found[self.rows.inputs[marked]] = True
        return found

    def keys_by_input(self) -> list[Array]:
        """Arrays by which to group inputs with equal outcomes. No row may have forked."""
        keys = [self.incomplete, self.inexact.view(np.uint8)]
        for key in (np.ones(len(self.rows), np.uint8), *self.rows.behavior_keys()):
            keys.append(np.zeros(self.size, key.dtype))
            keys[-1][self.rows.inputs] = key
        return keys

    def forget(self, inputs: Array) -> None:
        """Drops all that is known of the inputs in this mask."""
        self.rows = self.rows.take(np.flatnonzero(~inputs[self.rows.inputs]))
        self.incomplete[inputs], self.inexact[inputs] = 0, False

    def behaviors(self, rows: EndedRows) -> list[Behavior]:
        """The given rows as Python objects. That is slow, so they should be few."""
        columns = {place: self.store.sets.scalars(c) for place, c in rows.values.items()}
        lists: dict[int, list[list[Scalar]]] = {}
        found = []
        pairs = zip(rows.traces.tolist(), rows.endings.tolist(), strict=True)
        for row, (trace, id) in enumerate(pairs):
            ending = self.store.endings[id]
            if isinstance(ending, Outline):
                if id not in lists:
                    lists[id] = [columns[place] for place in _places(ending.widths)]
                ending = ending.returns(column[row] for column in lists[id])
            found.append(Behavior(self.store.traces.events(trace), ending))
        return found
