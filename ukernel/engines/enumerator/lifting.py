"""Lifts a meaning on plain numbers to sets and poison, for all rows at once.

An op's result is its image over every pick of its operands. If any pick gives poison, the result is
poison; if any is UB, so is the op. A poison operand poisons the result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from math import prod
from operator import or_
from typing import cast

import numpy as np

from ukernel.engines.budget import Meter
from ukernel.engines.enumerator.algebra import ARRAYS
from ukernel.engines.enumerator.arrays import Array, group
from ukernel.engines.enumerator.sets import TAG, Column, SetTable, keys_of
from ukernel.semantics.machine import Formula, Machine
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.steps import Compute

# The picks that are tried in one NumPy call, and the most that one row may need.
_BATCH = 1 << 19
_MOST_PICKS = 1 << 24
# Rows are batched by the sizes of their sets, unless they have no more picks than this in all.
_FEW_PICKS = 1 << 15
_MANY_ROWS = 1 << 12
_MOST_IMAGES = 64
_SIZE_CLASSES = np.array([1, 16, 64, 256])
# What storing one set costs, in picks.
_SET_COST = 300
# The time that it takes to sort one pick of 16 bits into its set.
_SORTING_COST = 8
# What one call of NumPy costs, however few its rows.
_NUMPY_COST = 2_500

# The results of a formula, each row's reasons for UB and for poison, and where it was only sampled.
_Lifted = tuple[list[Column], Array, Array, Array]


@dataclass(slots=True)
class Image:
    """What a step gives in each row.

    `ub` is 0, or the place of the row's reason in `ub_reasons`, counting from 1. `sampled` says
    where only some of an operand's numbers were tried.
    """

    results: list[Column]
    ub: Array | None = None
    sampled: Array | None = None


def ub_reasons(step: Compute) -> list[str]:
    """Each of the op's reasons; then each again, for where only some picks meet it."""
    endings = ["", ", since an operand is undefined or poison"]
    return [reason + ending for ending in endings for _, reason in step.formula.conditions.ub]


class Lifter:
    def __init__(self, sets: SetTable, meter: Meter) -> None:
        self.sets = sets
        self.meter = meter

    def compute(self, step: Compute, operands: Sequence[Column], count: int) -> Image:
        """An operand may have a single row, which stands for all `count` of them."""
        if step.objects and max(len(each.bits) for each in operands) > _MANY_ROWS:
            return self._on_distinct_rows(step, operands)
        return self._on_each_row(step, operands, count)

    def _on_distinct_rows(self, step: Compute, operands: Sequence[Column]) -> Image:
        """Computes each distinct row once: pointer rules are slow, and pointers few."""
        first, inverse = group(keys_of([each for each in operands if len(each.bits) > 1]))
        few = [each.take(first) if len(each.bits) > 1 else each for each in operands]
        image = self._on_each_row(step, few, len(first))
        ub, sampled = (a if a is None else a.take(inverse) for a in (image.ub, image.sampled))
        return Image([result.take(inverse) for result in image.results], ub, sampled)

    def _on_each_row(self, step: Compute, operands: Sequence[Column], count: int) -> Image:
        """Treats all rows as plain numbers, and then redoes the few that are not."""
        formula = step.formula
        raws, machine = self._evaluate(formula, [operand.bits for operand in operands], count)
        ub = tags = None
        if machine.ub:
            ub = _first([held for held, _ in machine.ub], _reason, count)
        if machine.poison:
            conditions = [held for held, _ in machine.poison]
            tags = _first(conditions, partial(self._poison_tag, step), count)
        pairs = zip(formula.result_widths, raws, strict=True)
        image = Image([Column(width, _for_each(raw, count), tags) for width, raw in pairs], ub)
        if tagged := [operand.tags for operand in operands if operand.tags is not None]:
            self._redo_tagged_rows(step, operands, tagged, image)
        return image

    def _evaluate(
        self, formula: Formula, operands: Sequence[Array], count: int
    ) -> tuple[list[Array], Machine]:
        # Wider numbers are Python's own, and take far longer.
        width = formula.widest
        each = count * width // 64 if width <= 64 else count * (30 + width // 16)
        self.meter.spend(0, overhead=formula.size * (_NUMPY_COST + each))
        return formula.evaluate(ARRAYS, operands)

    def _poison_tag(self, step: Compute, condition: int) -> np.int32:
        return TAG(self.sets.poison(step.cause(step.formula.conditions.poison[condition][1])))

    def _poison_tags(self, step: Compute, reasons: Array) -> Array | None:
        """Per row, the tag for its reason, or 0. None if no row has one."""
        if not np.count_nonzero(reasons):
            return None
        own = (self._poison_tag(step, at) for at in range(len(step.formula.conditions.poison)))
        return np.array([0, *own], TAG).take(reasons)

    def _redo_tagged_rows(
        self, step: Compute, operands: Sequence[Column], tagged: list[Array], image: Image
    ) -> None:
        inherited = np.minimum(reduce(np.minimum, tagged), 0)
        poisoned, has_set = inherited < 0, reduce(np.maximum, tagged) > 0
        may_be_ub = bool(step.formula.conditions.ub)
        rows = np.flatnonzero(has_set | poisoned if may_be_ub else has_set & ~poisoned)
        for result in image.results:
            own = result.tags
            result.tags = inherited.copy() if own is None else np.where(poisoned, inherited, own)
        self.meter.spend(0, overhead=_NUMPY_COST * (120 if len(rows) else 8))
        if not len(rows):
            return
        picked = [
            self._without_poison(step, each.take(rows if len(each.bits) > 1 else rows * 0))
            for each in operands
        ]
        varying = [p for p, operand in zip(picked, operands, strict=True) if len(operand.bits) > 1]
        first, inverse = group(keys_of(varying or picked))
        lifted, ub, poison, sampled = self._remembered(
            step.formula, [column.take(first) for column in picked]
        )
        born = self._poison_tags(step, poison)
        for result, new in zip(image.results, lifted, strict=True):
            assert result.tags is not None
            result.bits = result.bits.copy()
            result.bits[rows] = new.bits[inverse]
            tags = new.all_tags if born is None else new.all_tags | born
            result.tags[rows] = np.where(poisoned[rows], inherited[rows], tags[inverse])
            result.is_correlated = len(image.results) > 1
        if may_be_ub:
            image.ub = np.zeros(len(poisoned), TAG) if image.ub is None else image.ub
            image.ub[rows] = ub[inverse]
        if sampled.any():
            image.sampled = np.zeros(len(poisoned), bool)
            image.sampled[rows] = sampled[inverse]

    def _without_poison(self, step: Compute, column: Column) -> Column:
        """Puts a set in place of each poison, to learn whether the op is UB for it."""
        if column.tags is None or column.tags.min() >= 0:
            return column
        numbers = step.formula.conditions.stand_ins(column.width)
        stand_in = TAG(self.sets.of(_set_of(column.width, *numbers)))
        return Column(column.width, column.bits, np.where(column.tags < 0, stand_in, column.tags))

    def _remembered(self, formula: Formula, operands: list[Column]) -> _Lifted:
        """The target repeats most ops of the source, and a loop those that it has not hoisted."""
        images = self.sets.images
        if len(operands[0].bits) > _MANY_ROWS or formula.widest > 64:
            return self._over_all_picks(formula, operands)
        key = formula, *(tuple(key.tobytes() for key in each.keys()) for each in operands)  # noqa: SIM118
        if key not in images:
            if len(images) == _MOST_IMAGES:
                images.clear()
            images[key] = self._over_all_picks(formula, operands)
        return cast(_Lifted, images[key])

    def _over_all_picks(self, formula: Formula, operands: list[Column]) -> _Lifted:
        """The operands have no poison."""
        count = len(operands[0].bits)
        results = [Column.filled(width, count) for width in formula.result_widths]
        ub, poison = np.zeros(count, TAG), np.zeros(count, TAG)
        tags = [np.zeros(count, TAG) for _ in results]
        sampled = reduce(or_, map(self.sets.is_sampled, operands))
        for rows, batch, thinned in self._batches(operands):
            sampled[rows] |= thinned
            # Each operand's picks lie along an axis of their own, so NumPy makes the product.
            picks = [
                self.sets.picks(operand).reshape(
                    len(rows), *[1] * axis, -1, *[1] * (len(batch) - axis - 1)
                )
                for axis, operand in enumerate(batch)
            ]
            raws, machine = self._evaluate(
                formula, picks, len(rows) * prod(each[0].size for each in picks)
            )
            raws = [_for_each(raw, len(rows)) for raw in raws]
            # A condition that every pick meets comes first.
            held = [np.asarray(_rows(condition).all(1)) for condition, _ in machine.ub]
            held += [np.asarray(_rows(condition).any(1)) for condition, _ in machine.ub]
            if (first := _first(held, _reason, len(rows))) is not None:
                ub[rows] = first
            held = [np.asarray(_rows(condition).any(1)) for condition, _ in machine.poison]
            if (first := _first(held, _reason, len(rows))) is not None:
                poison[rows] = first
            sound = np.flatnonzero((ub[rows] | poison[rows]) == 0)
            for result, result_tags, raw in zip(results, tags, raws, strict=True):
                if len(sound):
                    sorting = _SORTING_COST * result.width * raw[0].size // 16 + 8 * _SET_COST
                    self.meter.spend(0, overhead=sorting * len(sound))
                    gathered = self.sets.gather(result.width, _rows(raw[sound]))
                    result.bits[rows[sound]] = gathered.bits
                    result_tags[rows[sound]] = gathered.all_tags
        for result, result_tags in zip(results, tags, strict=True):
            result.tags = result_tags
        # A sample is as good as the whole set if it already gives the worst that the op can give:
        # UB, or else poison, or else both values of a one-bit result.
        conditions = formula.conditions
        settled = ub != 0 if conditions.ub else poison != 0
        if not conditions.ub and not conditions.poison and formula.result_widths == (1,):
            settled = results[0].all_tags > 0
        return results, ub, poison, sampled & ~settled

    def _batches(self, operands: list[Column]) -> list[tuple[Array, list[Column], bool]]:
        """Groups rows with sets of like size, since each is padded to its batch's largest.

        The flag says that the sets had too many picks, and were thinned to subsets.
        """
        sizes = [self.sets.sizes(operand) for operand in operands]
        count, most = len(sizes[0]), prod(int(size.max()) for size in sizes)
        if count * most <= _FEW_PICKS and not self.sets.is_full:
            self.meter.spend((most + _SET_COST) * count)
            return [(np.arange(count), operands, False)]
        kinds, kind_of = group([np.searchsorted(_SIZE_CLASSES, size) for size in sizes])
        batches = []
        for kind in range(len(kinds)):
            rows = np.flatnonzero(kind_of == kind)
            columns = [operand.take(rows) for operand in operands]
            picks = prod(int(size[rows].max()) for size in sizes)
            weight = 30 if any(column.width > 64 for column in columns) else 1
            thinned = picks * weight > _MOST_PICKS or picks * weight * len(rows) > self.meter.left
            if thinned := thinned or self.sets.is_full:
                self.meter.spend(0, overhead=4 * _NUMPY_COST * len(rows) * len(columns))
                columns = [self.sets.thinned(column) for column in columns]
                picks = prod(int(self.sets.sizes(column).max()) for column in columns)
            self.meter.spend((picks * weight + _SET_COST) * len(rows))
            stride = max(1, _BATCH // picks)
            for start in range(0, len(rows), stride):
                part = slice(start, start + stride)
                batches.append((rows[part], [column.take(part) for column in columns], thinned))
        return batches

    def select(self, condition: Column, a: Column, b: Column) -> tuple[Column, Array | None]:
        """The chosen arm, and the rows in which a sample stood in for a set."""
        bits = ARRAYS.choose(condition.bits, a.bits, b.bits, a.width)
        if condition.tags is None and a.tags is None and b.tags is None:
            return Column(a.width, bits), None
        tags = np.where(condition.bits, a.all_tags, b.all_tags)
        result, sampled = Column(a.width, bits, tags, a.is_correlated or b.is_correlated), None
        if condition.tags is not None:
            poison = np.minimum(np.minimum(a.all_tags, b.all_tags), 0)
            chosen = np.where(condition.tags, condition.tags, tags)
            tags[:] = np.where(condition.tags > 0, poison, chosen)
            if len(rows := np.flatnonzero((condition.tags > 0) & (poison == 0))):
                sampled = np.zeros(len(bits), bool)
                union, sampled[rows] = self._union(a.take(rows), b.take(rows))
                bits[rows], tags[rows] = union.bits, union.all_tags
        return result, sampled

    def _union(self, a: Column, b: Column) -> tuple[Column, Array]:
        first, inverse = group(keys_of([a, b]))
        a, b = a.take(first), b.take(first)
        sampled = self.sets.is_sampled(a) | self.sets.is_sampled(b)
        if int(self.sets.sizes(a).max() + self.sets.sizes(b).max()) * len(first) > 4 * _MOST_PICKS:
            a, b, sampled = self.sets.thinned(a), self.sets.thinned(b), sampled | True
        picks = np.hstack([self.sets.picks(a), self.sets.picks(b)])
        self.meter.spend(picks.size + _SET_COST * len(first))
        return self.sets.gather(a.width, picks).take(inverse), sampled[inverse]


def _for_each(raw: Array, rows: int) -> Array:
    """Repeats the single row of a result that was computed from constants alone."""
    return raw if len(raw) == rows else np.repeat(raw, rows, axis=0)


def _rows(picks: Array) -> Array:
    return picks.reshape(len(picks), -1)


@cache
def _set_of(width: int, *numbers: int) -> Numbers:
    return Numbers.of(width, numbers)


def _reason(condition: int) -> np.uint8:
    return np.uint8(condition + 1)


def _first(
    conditions: Sequence[Array], label: Callable[[int], np.generic], rows: int
) -> Array | None:
    """Per row, the label of the first condition that holds, or 0. None if none ever does."""
    result = None
    met = [(label(at), held) for at, held in enumerate(conditions) if np.count_nonzero(held)]
    for own, held in reversed(met):
        result = held * own if result is None else np.where(held, own, result)
    return None if result is None else _for_each(result, rows)
