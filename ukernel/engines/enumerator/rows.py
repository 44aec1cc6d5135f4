"""The enumerator's bundle: a row for each execution."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Literal, Self

import numpy as np

from ukernel.engines.budget import Meter
from ukernel.engines.enumerator.arrays import (
    ARRAYS,
    Array,
    ascending,
    end_to_end,
    group,
    spread,
    taken,
    uniform,
)
from ukernel.engines.enumerator.columns import TAG, Column, keys_of
from ukernel.engines.enumerator.cycles import Descent, retire_repeating_rows
from ukernel.engines.enumerator.lifting import Lifter, ub_reasons
from ukernel.engines.enumerator.nan_forks import is_crowded, is_nan, nans_to_try, within_bounds
from ukernel.engines.enumerator.outcomes import DEFERRED, Outcomes
from ukernel.engines.interpreter.bundle import Bundle, Known, LoopVisit
from ukernel.engines.interpreter.stepping import take
from ukernel.engines.limits import Limit, Reason
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, Outline, RunsForever, UndefinedBehavior
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import Cause

# What a step costs however few rows it has, and what storing an event costs, in rows.
STEP_COST = 10_000
_EVENT_COST = 6_000
_EASY_STEP_COST = 2_000
# What it costs to set apart the rows that use one address or size, and how many such there may be.
_GROUP_COST, _MOST_GROUPS = 20_000, 4096
# A slot that no plan has, for a value that must stay with its rows while they fork.
_ASIDE = -1


class TooManyRows(Exception):
    """Try again with fewer inputs at a time."""


@dataclass
class Run:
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
    rows_of_many: int = 1 << 19
    rows_of_one: int = 1 << 22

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
        super().__init__()
        self.run = run
        self.store = run.outcomes.store
        self.lifter = Lifter(self.store.sets, run.meter)
        self.inputs: Array = ascending(count)
        self.traces: Array = uniform(0, count)
        self.choices: Array | None = np.zeros(count, TAG) if track_choices else None
        self.descents: dict[LoopVisit, Descent] = {}

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def is_empty(self) -> bool:
        return not len(self.inputs)

    # Moving rows

    def keep(self, rows: Array) -> None:
        columns = self.change_state(lambda column: column.take(rows))
        self.inputs = taken(self.inputs, rows)
        self.traces = taken(self.traces, rows)
        self.choices = None if self.choices is None else self.choices[rows]
        self.descents = {
            visit: Descent(each.snapshot, taken(each.ancestors, rows))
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
                joined.descents[visit] = Descent(own.snapshot, np.concatenate(ancestors))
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

    # Steps

    def constant(
        self, value: int | Literal["undef", "poison"], width: int, cause: Cause | None = None
    ) -> Column:
        if isinstance(value, int):
            return Column.filled(width, len(self), value)
        sets = self.store.sets
        tag = sets.poison(cause) if value == "poison" else sets.of(Numbers.every(width))
        return Column.filled(width, len(self), tag=tag)

    def used(self, values: Sequence[Column]) -> Sequence[Column]:
        return values

    def compute(self, step: steps.Compute) -> None:
        self._charge(
            40 if step.formula.widest > 64 else 1 + len(getattr(step.formula.objects, "known", ()))
        )
        # NumPy spreads a single row by itself, at no cost.
        operands = [
            Column(value.width, ARRAYS.constant(value.number, value.width))
            if isinstance(value, Known)
            else value
            for value in self.held(step.reads)
        ]
        image = self.lifter.compute(step, operands, len(self))
        if step.tied and any(operand.tangled for operand in operands):
            self._note_split_sets(self.read(step.reads), [len(operands)])
            for result in image.results:
                result.tangled = True
            # A pointer is poison as a whole, but a lane only for the picks that make it so.
            if step.formula.conditions.poison and not step.objects:
                self._note_split_poison(image.results[0], operands)
        self.write(step.writes, image.results)
        self._miss(image.sampled, Limit(Reason.TOO_MANY_PICKS))
        if image.ub is not None:
            self._end_in_ub(image.ub, ub_reasons(step), step)

    def select(self, step: steps.Select) -> None:
        self._charge()
        condition, *arms = self.read(step.reads)
        fields = len(step.writes)
        if step.tied:
            for pair in zip(arms[:fields], arms[fields:], strict=True):
                self._note_split_sets([condition, *pair], [3])
        for slot, a, b in zip(step.writes, arms[:fields], arms[fields:], strict=True):
            result, sampled = self.lifter.select(condition, a, b)
            result.tangled |= step.tied and condition.tangled
            if (fields > 1 or (step.tied and condition.tangled)) and condition.tags is not None:
                result.tangled = True
                # Poison keeps no trace of the arm that it came from, so this cannot wait.
                one_sided = (condition.tags > 0) & ((a.all_tags < 0) != (b.all_tags < 0))
                self.run.outcomes.inexact[self.inputs[one_sided]] = True
            self.values[slot] = result
            self._miss(sampled, Limit(Reason.TOO_MANY_PICKS))

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        self._charge()
        fields = self.read(step.reads)
        self._note_split_sets(fields, [len(fields)])
        for slot in dying:
            self.values.pop(slot, None)
        self.write(step.writes, fields)
        for slot in step.writes:
            if self._column(slot).tags is not None:
                (self._defer if self.run.defers else self.choose)(slot)
            self._note_choice(self.values[slot])

    def _note_choice(self, chosen: Column | Known) -> None:
        if self.choices is not None:
            self.run.history.append((self.choices, self.spread(chosen).bits))
            self.choices = np.arange(len(self), dtype=TAG) + TAG(self.run.noted + 1)
            self.run.noted += len(self)

    def compute_float(self, step: ComputeFloat, dying: Sequence[Slot]) -> None:
        operands, (slot,) = self.held(step.reads), step.writes
        # With an undefined operand, rows do not fork: each pick passes on its own NaN.
        has_sets = any(
            isinstance(each, Column) and each.tags is not None and each.tags.max() > 0
            for each in operands
        )
        take(step.given(0) if has_sets else step.with_any_nan(), self)
        result = self.values[slot]
        is_number = isinstance(result, Known) and not is_nan(result.number, step.width)
        chosen: Column | Known = Known(0, step.width)
        if not is_number and (choices := nans_to_try(self, step, [*map(self.spread, operands)])):
            for dead in {*dying} - {slot}:
                self.values.pop(dead, None)
            chosen = self._fork_into_nans(slot, choices)
        self._note_choice(chosen if has_sets else self.values[slot])

    def _fork_into_nans(self, slot: Slot, choices: Column) -> Column:
        self.values[_ASIDE] = choices
        if self.run.defers:
            self._defer(_ASIDE)
        else:
            if is_crowded(self, choices).any():
                self.drop_doubles()
            choices = within_bounds(self, self._column(_ASIDE))
            counts = self.store.sets.sizes(choices)
            if counts.sum() > self.run.rows_of_many and len(self.run.outcomes.inexact) > 1:
                raise TooManyRows
            self._fork(_ASIDE, choices, counts)
        chosen, old = self.spread(self.values.pop(_ASIDE)).bits, self._column(slot)
        self.values[slot] = replace(old, bits=np.where(chosen, chosen, old.bits))
        return Column(old.width, chosen)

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

    def choose(self, slot: Slot) -> None:
        """Fork each row once for every number that the slot may be."""
        sets, column = self.store.sets, self._column(slot)
        every = TAG(sets.of(Numbers.every(column.width)))
        tags = np.where(column.all_tags < 0, every, column.all_tags)
        self.values[slot] = Column(column.width, column.bits, tags)
        self.drop_doubles()
        column = self._column(slot)
        self._miss(sets.is_sampled(column), Limit(Reason.TOO_MANY_CHOICES))
        counts = sets.sizes(column)
        if counts.sum() > self.run.rows_of_many and len(self.run.outcomes.inexact) > 1:
            raise TooManyRows
        if counts.sum() > min(self.run.rows_of_one, self.run.meter.left):
            self._miss(counts > 1, Limit(Reason.TOO_MANY_CHOICES))
            column = sets.thinned(column)
            counts = sets.sizes(column)
            counts[np.cumsum(counts) > self.run.rows_of_many] = 0
            self._miss(counts == 0, Limit(Reason.TOO_MANY_CHOICES))
        self._fork(slot, column, counts)

    def _fork(self, slot: Slot, column: Column, counts: Array) -> None:
        rows, nth = spread(counts)
        for visit, descent in self.descents.items():
            old = descent.ancestors
            self.descents[visit] = Descent(
                descent.snapshot, np.where((counts > 1) & (old >= 0), ~old, old)
            )
        del self.values[slot]
        self.keep(rows)
        self.values[slot] = Column(column.width, self.store.sets.members(column, rows, nth))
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

    def give_up_if(self, condition: Column, limit: Limit) -> None:
        if (may_hold := _may_hold(condition)).any():
            self._miss(may_hold, limit)
            self.keep(np.flatnonzero(~may_hold))

    def doubt_if(self, condition: Column, limit: Limit) -> None:
        self._miss(_may_hold(condition), limit)

    def _shown(self, values: Sequence[Column], outline: Outline) -> list[Column]:
        self._note_split_sets(values, outline.sizes)
        return list(values)

    def emit(self, step: steps.Emit, will_return: bool) -> None:
        arguments, traces = self._shown(self.read(step.reads), step.outline), self.store.traces
        self._charge(10)
        before, affordable = len(traces), self.run.meter.left // _EVENT_COST
        if affordable < len(self) and affordable < len(
            group([self.traces, *keys_of(arguments)])[0]
        ):
            self.give_up(
                Limit(Reason.TOO_MANY_CHOICES) if self.run.forked else Limit(Reason.TOO_MANY_EVENTS)
            )
            return
        self.traces = traces.extend(self.traces, step.callee, arguments, step.outline, will_return)
        self.run.meter.spend(_EVENT_COST * (len(traces) - before))

    def come_around(self, visit: LoopVisit) -> None:
        self._charge(len(self.values) + sum(map(len, self.memory.alive.values())))
        self.drop_doubles()
        retire_repeating_rows(self, visit)
        self.recurse(visit.iterations)

    def recurse(self, depth: int) -> None:
        self.run.outcomes.depth = max(self.run.outcomes.depth, depth)

    # Endings

    def record(self, rows: Array | None, ending: int, values: Sequence[Column] = ()) -> None:
        each = self.inputs, self.traces, self.choices
        if rows is not None:
            each = (
                self.inputs[rows],
                taken(self.traces, rows),
                None if self.choices is None else self.choices[rows],
            )
        self.run.outcomes.add(*each, ending, values)

    def give_back(self, values: Sequence[Column], outline: Outline) -> None:
        self.record(None, self.store.ending(outline), self._shown(values, outline))

    def stop(self, ending: Aborts | RunsForever | UndefinedBehavior) -> None:
        self.record(None, self.store.ending(ending))
        self.inputs = self.inputs[:0]

    def give_up(self, limit: Limit) -> None:
        self.run.outcomes.miss(self.inputs, limit)
        self.inputs = self.inputs[:0]

    def _end_in_ub(self, which: Array, reasons: Sequence[str], step: steps.Step) -> None:
        """`which` numbers each row's reason from 1, and is 0 for the rows that go on."""
        if len(ended := np.flatnonzero(which != 0)):
            numbers = which[ended]
            for number in np.flatnonzero(np.bincount(numbers)).tolist():
                ending = UndefinedBehavior(step.cause(reasons[number - 1]))
                self.record(ended[numbers == number], self.store.ending(ending))
            self.keep(which == 0 if len(ended) * 32 < len(self) else np.flatnonzero(which == 0))

    def _miss(self, rows: Array | None, limit: Limit) -> None:
        if rows is not None and rows.any():
            self.run.outcomes.miss(self.inputs[rows], limit)

    def _note_split_poison(self, result: Column, operands: Sequence[Column]) -> None:
        """Poison keeps no trace of the picks that gave it, which other fields may depend on."""
        is_tied = reduce(or_, (each.all_tags > 0 for each in operands if each.tangled))
        is_inherited = reduce(or_, (each.all_tags < 0 for each in operands))
        is_born = (result.all_tags < 0) & ~is_inherited
        self.run.outcomes.inexact[self.inputs[is_tied & is_born]] = True

    def _note_split_sets(self, columns: Sequence[Column], sizes: Sequence[int]) -> None:
        """A struct is about to be seen whole, so it matters which of its fields go together."""
        rest = iter(columns)
        for size in sizes:
            fields = [next(rest) for _ in range(size)]
            undefined = [field.all_tags > 0 for field in fields if field.tangled]
            if len(undefined) > 1:
                self.run.outcomes.inexact[self.inputs[np.sum(undefined, axis=0) > 1]] = True


def _may_hold(condition: Column) -> Array:
    return np.asarray(np.where(condition.all_tags, condition.all_tags > 0, condition.bits != 0))
