"""The enumerator's bundle: a row for each execution."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ukernel.engines.budget import Limit, Meter, Remedy
from ukernel.engines.enumerator.arrays import Array, group, spread
from ukernel.engines.enumerator.columns import TAG, Column, keys_of
from ukernel.engines.enumerator.cycles import retire_repeating_rows
from ukernel.engines.enumerator.lifting import Lifter, ub_reasons
from ukernel.engines.enumerator.outcomes import RETURNS, Outcomes
from ukernel.engines.interpreter import Bundle, LoopVisit
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, UndefinedBehavior
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.steps import Slot

# What a step costs however few rows it has, and what storing an event costs, in rows.
STEP_COST = 10_000
_EVENT_COST = 6_000
# The rows that several inputs may fork into, and that a single input may.
_ROWS_OF_MANY, _ROWS_OF_ONE = 1 << 19, 1 << 22

TOO_MANY_PICKS = Limit("an undefined value has too many picks to try them all", Remedy.SOLVER)
_TOO_MANY_EVENTS = Limit("there are too many events to keep", Remedy.MORE_EFFORT)
TOO_MANY_CHOICES = Limit("there are too many choices to try them all", Remedy.SOLVER)


class TooManyRows(Exception):
    """Try again with fewer inputs at a time."""


@dataclass
class Run:
    """What the rows of one run share."""

    outcomes: Outcomes
    meter: Meter
    forked: bool = False
    # If rows keep track of their choices: for each freeze, the earlier choice and the numbers.
    history: list[tuple[Array, Array]] = field(default_factory=list)

    def choices(self, last: int) -> list[int]:
        """The numbers that the freezes of one execution gave, in order."""
        earlier = np.concatenate([[0], *(links for links, _ in self.history)])
        numbers = [0, *(number for _, chosen in self.history for number in chosen.tolist())]
        found = []
        while last:
            found.append(numbers[last])
            last = int(earlier[last])
        return found[::-1]


class Rows(Bundle[Column]):
    def __init__(self, run: Run, count: int, track_choices: bool = False) -> None:
        self.run = run
        self.store = run.outcomes.store
        self.lifter = Lifter(self.store.sets, run.meter)
        self.frames = []
        self.inputs: Array = np.arange(count, dtype=TAG)
        self.traces: Array = np.zeros(count, TAG)
        self.choices: Array | None = np.zeros(count, TAG) if track_choices else None
        # For each loop, the row of its snapshot that each row descends from; inverted if it has
        # forked since.
        self.ancestors: dict[LoopVisit, Array] = {}

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def is_empty(self) -> bool:
        return not len(self.inputs)

    # Moving rows

    def keep(self, rows: Array) -> None:
        self.frames = [{s: c.take(rows) for s, c in frame.items()} for frame in self.frames]
        self.inputs, self.traces = self.inputs[rows], self.traces[rows]
        self.choices = None if self.choices is None else self.choices[rows]
        self.ancestors = {visit: ancestors[rows] for visit, ancestors in self.ancestors.items()}
        self.run.meter.spend(sum(map(len, self.frames)) * (len(rows) + STEP_COST // 20))

    def clone(self) -> Self:
        other = copy(self)
        other.frames, other.ancestors = [dict(f) for f in self.frames], dict(self.ancestors)
        return other

    def split(self, on: Column, cases: Sequence[int]) -> list[Self]:
        self._charge(len(cases))
        taken = [on.bits == case for case in cases]
        taken.append(~np.logical_or.reduce(taken) if taken else np.ones(len(self), bool))
        parts = []
        for rows in map(np.flatnonzero, taken):
            parts.append(part := self.clone())
            if not len(rows):
                part.inputs = rows
            elif len(rows) < len(self):
                part.keep(rows)
        return parts

    def merge(self, others: Sequence[Self]) -> list[Self]:
        parts = [self, *others]
        merged = copy(self)
        merged.frames = [
            {slot: Column.stacked([part.frames[depth][slot] for part in parts]) for slot in frame}
            for depth, frame in enumerate(self.frames)
        ]
        merged.inputs = np.concatenate([part.inputs for part in parts])
        merged.traces = np.concatenate([part.traces for part in parts])
        if self.choices is not None:
            merged.choices = np.concatenate([np.asarray(part.choices) for part in parts])
        merged.ancestors = {
            visit: np.concatenate([part.ancestors[visit] for part in parts])
            for visit in self.ancestors
            if all(visit in part.ancestors for part in others)
        }
        return [merged]

    def state_keys(self) -> list[Array]:
        columns = [column for frame in self.frames for column in frame.values()]
        return [self.inputs, self.traces, *keys_of(columns)]

    def drop_doubles(self) -> None:
        """Executions in equal states have equal futures, so one of them is enough."""
        if self.run.forked:
            self._charge(10)
            first, _ = group(self.state_keys())
            if len(first) < len(self):
                self.keep(np.sort(first))

    def _charge(self, per_row: int = 1) -> None:
        self.run.meter.spend(STEP_COST + per_row * len(self))

    # Steps

    def load(self, step: steps.Load) -> None:
        sets, count = self.store.sets, len(self)
        if step.value == "undef":
            column = Column.filled(step.width, count, tag=sets.of(Numbers.every(step.width)))
        elif step.value == "poison":
            tag = sets.poison(step.cause("the constant poison"))
            column = Column.filled(step.width, count, tag=tag)
        else:
            column = Column.filled(step.width, count, step.value)
        self.write(step.writes, [column])

    def copy(self, step: steps.Copy) -> None:
        self.write(step.writes, self.read(step.reads))

    def compute(self, step: steps.Compute) -> None:
        self._charge(
            40 if max(step.formula.operand_widths + step.formula.result_widths) > 64 else 1
        )
        image = self.lifter.compute(step, self.read(step.reads))
        self.write(step.writes, image.results)
        self._miss(image.sampled, TOO_MANY_PICKS)
        if image.ub is not None:
            self._end_in_ub(image.ub, ub_reasons(step), step)

    def select(self, step: steps.Select) -> None:
        self._charge()
        condition, *arms = self.read(step.reads)
        fields = len(step.writes)
        for slot, a, b in zip(step.writes, arms[:fields], arms[fields:], strict=True):
            self.values[slot], sampled = self.lifter.select(condition, a, b)
            if fields > 1 and condition.tags is not None:
                self.values[slot].tangled = True
                # Poison keeps no trace of the arm that it came from, so this cannot wait.
                one_sided = (condition.tags > 0) & ((a.all_tags < 0) != (b.all_tags < 0))
                self.run.outcomes.inexact[self.inputs[one_sided]] = True
            self._miss(sampled, TOO_MANY_PICKS)

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        self._charge()
        fields = self.read(step.reads)
        self._note_split_sets(fields, [len(fields)])
        for slot in dying:
            self.values.pop(slot, None)
        self.write(step.writes, fields)
        for slot in step.writes:
            if self.values[slot].tags is not None:
                self.choose(slot)
            if self.choices is not None:
                first = 1 + sum(len(links) for links, _ in self.run.history)
                self.run.history.append((self.choices, self.values[slot].bits))
                self.choices = np.arange(first, first + len(self), dtype=TAG)

    def choose(self, slot: Slot) -> None:
        """Fork each row once for every number that the slot may be."""
        sets, column = self.store.sets, self.values[slot]
        every = TAG(sets.of(Numbers.every(column.width)))
        tags = np.where(column.all_tags < 0, every, column.all_tags)
        self.values[slot] = Column(column.width, column.bits, tags)
        self.drop_doubles()
        column = self.values[slot]
        self._miss(sets.is_sampled(column), TOO_MANY_CHOICES)
        counts = sets.sizes(column)
        if counts.sum() > _ROWS_OF_MANY and len(self.run.outcomes.inexact) > 1:
            raise TooManyRows
        if counts.sum() > min(_ROWS_OF_ONE, self.run.meter.left):
            self._miss(counts > 1, TOO_MANY_CHOICES)
            column = sets.thinned(column)
            counts = sets.sizes(column)
            counts[np.cumsum(counts) > _ROWS_OF_MANY] = 0
            self._miss(counts == 0, TOO_MANY_CHOICES)
        rows, nth = spread(counts)
        for visit, ancestors in self.ancestors.items():
            self.ancestors[visit] = np.where((counts > 1) & (ancestors >= 0), ~ancestors, ancestors)
        del self.values[slot]
        self.keep(rows)
        self.values[slot] = Column(column.width, sets.members(column, rows, nth))
        self.run.forked = True

    def require_number(self, step: steps.RequireNumber) -> None:
        (column,) = self.read(step.reads)
        if column.tags is not None:
            self.write(step.reads, [Column(column.width, column.bits)])
            reasons = [step.reason.format(what) for what in ("poison", "an undefined value")]
            self._end_in_ub((column.tags != 0) * 1 + (column.tags > 0), reasons, step)

    def require_same(self, step: steps.RequireSame) -> None:
        a, b = self.read(step.reads)
        sets = self.store.sets
        differ = ~(sets.covers(a, b) & sets.covers(b, a))
        # Where a subset may stand in for a set, two equal values can look different.
        unsure = differ & (self.run.outcomes.incomplete[self.inputs] != 0)
        unsure &= (a.all_tags >= 0) & (b.all_tags >= 0)
        if unsure.any():
            self.keep(np.flatnonzero(~unsure))
        self._end_in_ub(differ[~unsure], [step.reason], step)

    def emit(self, step: steps.Emit, will_return: bool) -> None:
        arguments, traces = self.read(step.reads), self.store.traces
        self._note_split_sets(arguments, step.sizes)
        self._charge(10)
        before, affordable = len(traces), self.run.meter.left // _EVENT_COST
        if affordable < len(self) and affordable < len(
            group([self.traces, *keys_of(arguments)])[0]
        ):
            self.give_up(TOO_MANY_CHOICES if self.run.forked else _TOO_MANY_EVENTS)
            self.keep(np.zeros(0, int))
            return
        self.traces = traces.extend(self.traces, step.callee, arguments, step.sizes, will_return)
        self.run.meter.spend(_EVENT_COST * (len(traces) - before))

    def come_around(self, visit: LoopVisit) -> None:
        self._charge(len(self.values))
        self.drop_doubles()
        retire_repeating_rows(self, visit)
        self.recurse(visit.iterations)

    def recurse(self, depth: int) -> None:
        self.run.outcomes.depth = max(self.run.outcomes.depth, depth)

    # Endings

    def record(self, rows: Array | slice, ending: int, values: Sequence[Column] = ()) -> None:
        choices = None if self.choices is None else self.choices[rows]
        self.run.outcomes.add(self.inputs[rows], self.traces[rows], choices, ending, values)

    def give_back(self, values: Sequence[Column], sizes: Sequence[int]) -> None:
        self._note_split_sets(values, sizes)
        self.record(slice(None), RETURNS, values)

    def stop(self, ending: Aborts | UndefinedBehavior) -> None:
        self.record(slice(None), self.store.ending(ending))

    def give_up(self, limit: Limit) -> None:
        self.run.outcomes.miss(self.inputs, limit)

    def _end_in_ub(self, which: Array, reasons: Sequence[str], step: steps.Step) -> None:
        """`which` numbers each row's reason from 1, and is 0 for the rows that go on."""
        if which.any():
            for number, reason in enumerate(reasons, 1):
                if len(rows := np.flatnonzero(which == number)):
                    self.record(rows, self.store.ending(UndefinedBehavior(step.cause(reason))))
            self.keep(np.flatnonzero(which == 0))

    def _miss(self, rows: Array | None, limit: Limit) -> None:
        if rows is not None and rows.any():
            self.run.outcomes.miss(self.inputs[rows], limit)

    def _note_split_sets(self, columns: Sequence[Column], sizes: Sequence[int]) -> None:
        """A struct is about to be seen whole, so it matters which of its fields go together."""
        rest = iter(columns)
        for size in sizes:
            fields = [next(rest) for _ in range(size)]
            undefined = [field.all_tags > 0 for field in fields if field.tangled]
            if len(undefined) > 1:
                self.run.outcomes.inexact[self.inputs[np.sum(undefined, axis=0) > 1]] = True
