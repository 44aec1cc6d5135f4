"""The enumerator's bundle, which takes each primitive step on all of its rows at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from ukernel.engines.enumerator.algebra import ARRAYS
from ukernel.engines.enumerator.arrays import AllBut, Array, distinct, group
from ukernel.engines.enumerator.cycles import retire_repeating_rows
from ukernel.engines.enumerator.lifting import ub_reasons
from ukernel.engines.enumerator.row_storage import RowStorage, TooManyRows
from ukernel.engines.enumerator.sets import TAG, Column, keys_of
from ukernel.engines.interpreter.bundle import Known, LoopVisit
from ukernel.engines.interpreter.stepping import take
from ukernel.engines.limits import Limit, Reason
from ukernel.ir.errors import source_of
from ukernel.ir.floats import infinity, nan
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, Outline, RunsForever, UndefinedBehavior
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.objects import Filler
from ukernel.semantics.output import writing
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import Cause, Poison

# What storing an event costs, in rows.
_EVENT_COST = 6_000
# Each object makes an iteration of a loop slower by this much, as the tables of memory are copied.
_OBJECT_COST = 100
# A slot that no plan has, for a value that must stay with its rows while they fork.
_SCRATCH_SLOT = -1
# Each NaN at least doubles an input's rows, so forking stops at this many rows for one input.
_ROWS_AMONG_MANY, _ROWS_ALONE = 32, 1024
# A fork copies every value of every row. With more inputs and more values, the solver does better.
_FEW_INPUTS, _FEW_VALUES = 64, 24
_MANY_ROWS = 1 << 12
_TOO_MANY = Limit(Reason.TOO_MANY_NANS)


class Rows(RowStorage):
    def constant(self, value: Filler, width: int, cause: Cause | None = None) -> Column:
        if isinstance(value, int):
            return Column.filled(width, len(self), value)
        sets = self.store.sets
        tag = sets.poison(cause) if value == "poison" else sets.of(Numbers.every(width))
        return Column.filled(width, len(self), tag=tag)

    def used(self, values: Sequence[Column]) -> Sequence[Column]:
        return values

    def compute(self, step: steps.Compute) -> None:
        objects = len(getattr(step.formula.objects, "known", ()))
        self._charge(40 if step.formula.widest > 64 else 1 + objects)
        # A Known number needs only one row, since NumPy broadcasts it.
        operands = [
            Column(value.width, ARRAYS.constant(value.number, value.width))
            if isinstance(value, Known)
            else value
            for value in self.held(step.reads)
        ]
        image = self.lifter.compute(step, operands, len(self))
        if step.tied and any(operand.is_correlated for operand in operands):
            self._note_correlated_sets(self.read(step.reads), [len(operands)])
            for result in image.results:
                result.is_correlated = True
            # A pointer is poison as a whole, but a vector's element only for some picks.
            if step.formula.conditions.poison and not step.objects:
                self._note_correlated_poison(image.results[0], operands)
        self.write(step.writes, image.results)
        self._incomplete_where(image.sampled, Reason.TOO_MANY_PICKS)
        if image.ub is not None:
            self._end_in_ub(image.ub, ub_reasons(step), step, operands)

    def select(self, step: steps.Select) -> None:
        self._charge()
        condition, *arms = self.read(step.reads)
        fields = len(step.writes)
        if step.tied:
            for pair in zip(arms[:fields], arms[fields:], strict=True):
                self._note_correlated_sets([condition, *pair], [3])
        for slot, a, b in zip(step.writes, arms[:fields], arms[fields:], strict=True):
            result, sampled = self.lifter.select(condition, a, b)
            is_tied = step.tied and condition.is_correlated
            result.is_correlated |= is_tied
            if (fields > 1 or is_tied) and condition.tags is not None:
                result.is_correlated = True
                # If only one arm is poison, the result is poison for just some picks of the
                # condition. A poison column cannot say that, so note the loss now.
                one_sided = (condition.tags > 0) & ((a.all_tags < 0) != (b.all_tags < 0))
                self.run.outcomes.inexact[self.inputs[one_sided]] = True
            self.values[slot] = result
            self._incomplete_where(sampled, Reason.TOO_MANY_PICKS)

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        self._charge()
        fields = self.read(step.reads)
        self._note_correlated_sets(fields, [len(fields)])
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
        tags = (each.tags for each in operands if isinstance(each, Column))
        has_sets = any(each is not None and each.max() > 0 for each in tags)
        take(step.given(0) if has_sets else step.with_any_nan(), self)
        result = self.values[slot]
        is_number = isinstance(result, Known) and not _is_nan(result.number, step.width)
        chosen: Column | Known = Known(0, step.width)
        if not is_number and (choices := _nans_to_try(self, step, operands)):
            for dead in {*dying} - {slot}:
                self.values.pop(dead, None)
            chosen = self._fork_into_nans(slot, choices)
        self._note_choice(chosen if has_sets else self.values[slot])

    def _fork_into_nans(self, slot: Slot, choices: Column) -> Column:
        """Forks each row once for every NaN in `choices`. Gives the NaN of each, or 0."""
        self.values[_SCRATCH_SLOT] = choices
        if self.run.defers:
            self._defer(_SCRATCH_SLOT)
        else:
            if _is_crowded(self, choices).any():
                self.drop_duplicates()
            choices = self._column(_SCRATCH_SLOT)
            self._incomplete_where(is_over := _is_crowded(self, choices), Reason.TOO_MANY_NANS)
            choices = Column(choices.width, choices.bits, np.where(is_over, 0, choices.all_tags))
            self._fork(_SCRATCH_SLOT, choices, self._sizes_of_fork(choices))
        chosen, old = self.spread(self.values.pop(_SCRATCH_SLOT)).bits, self._column(slot)
        self.values[slot] = replace(old, bits=np.where(chosen, chosen, old.bits))
        return Column(old.width, chosen)

    def choose(self, slot: Slot) -> None:
        """Forks each row once for every number that the slot may be. Poison may be any."""
        sets, column = self.store.sets, self._column(slot)
        every = TAG(sets.of(Numbers.every(column.width)))
        tags = np.where(column.all_tags < 0, every, column.all_tags)
        self.values[slot] = Column(column.width, column.bits, tags)
        self.drop_duplicates()
        column = self._column(slot)
        self._incomplete_where(sets.is_sampled(column), Reason.TOO_MANY_CHOICES)
        counts = self._sizes_of_fork(column)
        if counts.sum(dtype=np.int64) > min(self.run.most_rows_of_one, self.run.meter.left):
            self._incomplete_where(counts > 1, Reason.TOO_MANY_CHOICES)
            column = sets.thinned(column)
            counts = sets.sizes(column)
            counts[np.cumsum(counts, dtype=np.int64) > self.run.most_rows_in_all] = 0
            self._incomplete_where(counts == 0, Reason.TOO_MANY_CHOICES)
        self._fork(slot, column, counts)

    def _sizes_of_fork(self, column: Column) -> Array:
        counts = self.store.sets.sizes(column)
        if counts.sum(dtype=np.int64) > self.run.most_rows_in_all and self.run.outcomes.size > 1:
            raise TooManyRows
        return counts

    def require_number(self, step: steps.RequireNumber) -> None:
        (column,) = self.read(step.reads)
        if column.tags is not None:
            self.write(step.reads, [Column(column.width, column.bits)])
            reasons = [step.reason.format(what) for what in ("poison", "an undefined value")]
            self._end_in_ub((column.tags != 0) * 1 + (column.tags > 0), reasons, step, [column])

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
            self.run.outcomes.mark_incomplete(self.inputs[may_hold], self._with_output(limit))
            self.keep(np.flatnonzero(~may_hold))

    def doubt_if(self, condition: Column, limit: Limit) -> None:
        self.run.outcomes.mark_incomplete(self.inputs[_may_hold(condition)], limit)

    def emit(self, step: steps.Emit, will_return: bool) -> None:
        arguments, traces = self.read(step.reads), self.store.traces
        self._note_correlated_sets(arguments, step.outline.sizes)
        self._charge(10)
        before, affordable = len(traces), self.run.meter.left // _EVENT_COST
        keys = [self.traces, *keys_of(arguments)] if affordable < len(self) else None
        if keys and affordable < len(group(keys)[0]):
            reason = Reason.TOO_MANY_CHOICES if self.run.forked else Reason.TOO_MANY_EVENTS
            self.give_up(Limit(reason))
            return
        self.traces = traces.extend(self.traces, step, arguments, will_return)
        self.run.meter.spend(_EVENT_COST * (len(traces) - before))

    def come_around(self, visit: LoopVisit) -> None:
        self._charge(len(self.values) + sum(map(len, self.memory.alive.values())))
        self.run.meter.spend(0, overhead=_OBJECT_COST * len(self.memory.objects))
        self.drop_duplicates()
        if not visit.is_finite:
            retire_repeating_rows(self, visit)
        self.recurse(visit.iterations)

    def recurse(self, depth: int) -> None:
        self.run.outcomes.depth = max(self.run.outcomes.depth, depth)

    def give_back(self, values: Sequence[Column], outline: Outline) -> None:
        self._note_correlated_sets(values, outline.sizes)
        self.record(None, self.store.ending(outline), values)

    def stop(self, ending: Aborts | RunsForever | UndefinedBehavior) -> None:
        self.record(None, self.store.ending(ending))
        self.inputs = self.inputs[:0]

    def give_up(self, limit: Limit) -> None:
        self.run.outcomes.mark_incomplete(self.inputs, self._with_output(limit))
        self.inputs = self.inputs[:0]

    def _with_output(self, limit: Limit) -> Limit:
        """A lone execution that is given up can still say what it has printed."""
        if self.run.outcomes.size != 1 or len(self) != 1 or self.run.forked:
            return limit
        events, stdout = self.store.traces.events(int(self.traces[0])), writing("stdout", "")
        text = (e.callee[-1] for e in events if e.callee.startswith(stdout) and not e.arguments)
        return replace(limit, printed="".join(text))

    def _end_in_ub(
        self, which: Array, reasons: Sequence[str], step: steps.Step, used: Sequence[Column] = ()
    ) -> None:
        """`which` numbers each row's reason from 1, and is 0 for the rows that go on."""
        if len(ended := np.flatnonzero(which != 0)):
            numbers = which.take(ended)
            for number in np.flatnonzero(np.bincount(numbers)).tolist():
                cause = step.cause(reasons[number - 1])
                for rows, origin in self._by_origin(ended[numbers == number], used, cause):
                    ending = UndefinedBehavior(replace(cause, origin=origin))
                    self.record(rows, self.store.ending(ending))
            are_few = len(ended) * 8 + _MANY_ROWS < len(self)
            self.keep(AllBut(ended, len(self)) if are_few else np.flatnonzero(which == 0))

    def _by_origin(
        self, rows: Array, used: Sequence[Column], cause: Cause
    ) -> Iterator[tuple[Array, Cause | None]]:
        """In compiled code, parts the rows by where the poison that they use was born."""
        if source_of(cause) is None or "poison" not in cause.reason:
            yield rows, None
            return
        each = (np.broadcast_to(column.all_tags, len(self))[rows] for column in used)
        tags = reduce(np.minimum, each, np.zeros(len(rows), TAG))
        for tag in set(tags.tolist()):
            value = self.store.sets.scalar(1, 0, tag)
            yield rows[tags == tag], value.cause if isinstance(value, Poison) else None

    def _note_correlated_poison(self, result: Column, operands: Sequence[Column]) -> None:
        """Marks the inputs as inexact where correlated operands give a new poison.

        Only some picks may have given that poison, and the result does not say which.
        """
        is_tied = reduce(or_, (each.all_tags > 0 for each in operands if each.is_correlated))
        is_inherited = reduce(or_, (each.all_tags < 0 for each in operands))
        is_born = (result.all_tags < 0) & ~is_inherited
        self.run.outcomes.inexact[self.inputs[is_tied & is_born]] = True

    def _note_correlated_sets(self, columns: Sequence[Column], sizes: Sequence[int]) -> None:
        """Marks the inputs as inexact where one value has two correlated sets in it.

        The columns are the fields of values that have `sizes` fields each. A behavior lists each
        field's set by itself, and so suggests combinations that may never occur.
        """
        rest = iter(columns)
        for size in sizes:
            fields = [next(rest) for _ in range(size)]
            undefined = [field.all_tags > 0 for field in fields if field.is_correlated]
            if len(undefined) > 1:
                self.run.outcomes.inexact[self.inputs[np.sum(undefined, axis=0) > 1]] = True


def _may_hold(condition: Column) -> Array:
    return np.asarray(np.where(condition.all_tags, condition.all_tags > 0, condition.bits != 0))


# Where a float op gives a NaN, rows fork. floating_point/nans.py says which NaNs are allowed.


def _is_nan(bits: Array | int, width: int) -> Array:
    return np.asarray(bits & ((1 << width - 1) - 1) > infinity(width))


def _nans_to_try(rows: Rows, step: ComputeFloat, held: Sequence[Column | Known]) -> Column | None:
    """For each row, the set of NaNs to fork into, or else 0. None if no row is to fork.

    The step's result has been written, with some NaN that is allowed.
    """
    operands, (result,) = list(map(rows.spread, held)), rows.read(step.writes)
    sets, outcomes = rows.store.sets, rows.run.outcomes
    is_open = _is_nan(result.bits, step.width)
    if result.tags is not None:
        is_open &= result.tags == 0
    if tags := [operand.tags for operand in operands if operand.tags is not None]:
        is_undefined = np.maximum.reduce(tags) > 0
        rows._incomplete_where(is_undefined & _has_some_nans(rows, result), Reason.TOO_MANY_NANS)
        is_open &= ~is_undefined
    # An input that already lacks executions cannot be made complete by forking.
    at = np.flatnonzero(is_open)
    if not len(at := at[outcomes.incomplete[rows.inputs[at]] == 0]):
        return None
    if outcomes.size > _FEW_INPUTS and sum(1 for _ in rows.state()) > _FEW_VALUES:
        outcomes.mark_incomplete(rows.inputs[at], _TOO_MANY)
        return None
    numbers = [operand.bits[at] for operand in operands]
    allowed = np.broadcast_arrays(*step.options(ARRAYS, numbers))
    options = sets.gather(step.width, np.stack(allowed, axis=1))
    if step.extra == "wasm":
        for bits, width in zip(numbers, step.formula.operand_widths, strict=True):
            if width in (16, 32, 64):
                is_odd = _is_nan(bits, width) & (bits & ((1 << width - 1) - 1) != nan(width))
                outcomes.mark_incomplete(rows.inputs[at[is_odd]], _TOO_MANY)
    choices = Column.filled(step.width, len(rows))
    choices.tags = choices.all_tags
    choices.tags[at] = options.all_tags
    return choices


def _is_crowded(rows: Rows, choices: Column) -> Array:
    """Row by row, whether its fork would leave its input with too many rows."""
    most = _ROWS_ALONE if rows.run.outcomes.size == 1 else _ROWS_AMONG_MANY
    counts = np.bincount(rows.inputs, rows.store.sets.sizes(choices))[rows.inputs]
    return np.asarray((counts > most) & (choices.all_tags > 0))


def _has_some_nans(rows: Rows, result: Column) -> Array:
    """Row by row, whether it may be a NaN but not every NaN, so that a choice could add to it."""
    sets, width, tags = rows.store.sets, result.width, result.all_tags
    every = 2 * ((1 << width - 1) - 1 - infinity(width))
    found: Array = _is_nan(result.bits, width) & (tags == 0)
    for tag in distinct(tags[tags > 0]):
        members = sets.picks(Column.filled(width, 1, tag=tag))
        found[tags == tag] = 0 < np.count_nonzero(_is_nan(members, width)) < every
    return found
