"""Cuts a domain into grids of inputs that fit the processor's cache, and runs a program on one.

An axis numbers the values of one argument, so that an array of indices can stand for many of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import product
from math import prod

import numpy as np

from ukernel.engines.budget import Budget
from ukernel.engines.enumerator.algebra import ARRAYS
from ukernel.engines.enumerator.arrays import Array, distinct, dtype_for, group
from ukernel.engines.enumerator.outcomes import InternTables, Outcomes
from ukernel.engines.enumerator.rows import Rows
from ukernel.engines.enumerator.sets import Column, SetTable
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Known
from ukernel.engines.interpreter.control import Interpreter
from ukernel.engines.interpreter.memory_model import ConcreteMemory
from ukernel.inputs.arguments import FORM_WIDTH, Argument, CompoundArgument, Product
from ukernel.inputs.domain import Domain, Input
from ukernel.ir.types import FloatType
from ukernel.records import record
from ukernel.semantics.values import Aggregate, Datum, Number, Undefined, scalars_of, typed

_GRID = 1 << 16
# Below this many inputs, one grid with tags is quicker than one without and several with.
_SMALL = 1 << 13
# An argument with no more values than this is narrow.
_NARROW = 8


class Axis:
    """A scalar argument. The first `plain` indices are its numbers; poison and undef follow."""

    def __init__(self, argument: Argument) -> None:
        self.argument = argument
        self.plain = argument.size - len(argument.others)
        self._last: tuple[tuple[range, int, int], list[Column]] | None = None

    @cached_property
    def _listed(self) -> Array:
        return np.array(list(self.argument.numbers or [0]), dtype_for(self.argument.width))

    def _numbers(self, indices: Array) -> Array:
        spans = self.argument.numbers.spans if self.argument.numbers else ()
        if len(spans) == 1 and spans[0][1] - spans[0][0] < self.plain:
            lowest = ARRAYS.constant(spans[0][0], self.argument.width)
            return np.asarray(indices.astype(lowest.dtype) + lowest)
        return self._listed[indices]

    def columns(self, indices: Array, sets: SetTable) -> list[Column]:
        """A column for each of the argument's `widths`."""
        width, is_other = self.argument.width, indices >= self.plain
        bits = self._numbers(np.where(is_other, 0, indices))
        if not is_other.any():
            return [Column(width, bits)]
        others = sets.column(width, [scalars_of(other)[0] for other in self.argument.others])
        tags = others.all_tags[np.where(is_other, indices - self.plain, 0)] * is_other
        return [Column(width, bits, tags)]

    def laid_out(self, part: range, each: int, all: int, sets: SetTable) -> list[Column]:
        """The columns for a part of the axis, repeated as `Column.repeated` does.

        The next grid mostly needs the same, so the last answer is cached.
        """
        if self._last is None or self._last[0] != (part, each, all):
            own = self.columns(np.arange(part.start, part.stop, dtype=np.int64), sets)
            columns = [column.repeated(each, all) for column in own]
            if any(column.tags is not None for column in own):
                return columns
            self._last = (part, each, all), columns
        return self._last[1]

    def values(self, indices: Array) -> list[Datum]:
        width, type, others = self.argument.width, self.argument.type, self.argument.others
        numbers = self._numbers(np.where(indices < self.plain, indices, 0)).tolist()
        return [
            typed(Number(number, width), type) if at < self.plain else others[at - self.plain]
            for at, number in zip(indices.tolist(), numbers, strict=True)
        ]

    def ranks(self, indices: Array, domain: Domain) -> Array:
        """The four numbers of `Domain.complexity`, as rows with a column for each index."""
        width = self.argument.width
        if width > 32 or isinstance(self.argument.type, FloatType):
            some, inverse = np.unique(indices, return_inverse=True)
            each = [domain.complexity([value]) for value in self.values(some)]
            return np.array(each, float if width <= 64 else object).T[:, inverse]
        is_plain = indices < self.plain
        numbers = self._numbers(indices * is_plain).astype(np.int64) * is_plain
        numbers -= (numbers >> (width - 1) << width) * domain.signed
        sizes = 2 * np.abs(numbers) - (numbers > 0)
        undefined = np.array([False, *(isinstance(o, Undefined) for o in self.argument.others)])
        is_undefined = undefined[np.maximum(indices - self.plain + 1, 0)]
        return np.array([~is_plain, is_undefined, sizes, sizes], float)


class CompoundAxis(Axis):
    """A vector, struct, tensor or buffer. First come its boxes, and then its listed values.

    A box is a `Product` of scalar axes, of which the last varies fastest.
    """

    argument: CompoundArgument

    @cached_property
    def _lanes(self) -> dict[Argument, Axis]:
        return {lane: Axis(lane) for box in self.argument.boxes for lane in box.lanes}

    def _in_boxes(
        self, indices: Array
    ) -> Iterator[tuple[Product, Array, list[tuple[Axis, Array]]]]:
        """For each box: which indices lie in it, and where along each of its axes."""
        start = 0
        for box in self.argument.boxes:
            if len(rows := np.flatnonzero((indices >= start) & (indices < start + box.size))):
                sizes = [lane.size for lane in box.lanes]
                within = indices[rows] - start
                places = [
                    (self._lanes[lane], within // prod(sizes[at + 1 :]) % sizes[at])
                    for at, lane in enumerate(box.lanes)
                ]
                yield box, rows, places
            start += box.size

    def _in_list(self, indices: Array) -> tuple[Array, list[Aggregate]]:
        rows = np.flatnonzero(indices >= self.plain)
        return rows, [self.argument.listed[at - self.plain] for at in indices[rows].tolist()]

    def columns(self, indices: Array, sets: SetTable) -> list[Column]:
        forms, widths = self.argument.forms, self.argument.widths
        parts, order = [], []
        for box, rows, places in self._in_boxes(indices):
            own = [Column.filled(FORM_WIDTH, len(rows), forms.index(box.type))]
            own += [lane.columns(at, sets)[0] for lane, at in places]
            parts.append(own + [Column.filled(width, len(rows)) for width in widths[len(own) :]])
            order.append(rows)
        rows, values = self._in_list(indices)
        if values:
            zeros = [Number(0, width) for width in widths]
            table = [
                [Number(forms.index(value.type), FORM_WIDTH), *value, *zeros[1 + len(value) :]]
                for value in values
            ]
            parts.append(list(map(sets.column, widths, zip(*table, strict=True))))
            order.append(rows)
        back = np.argsort(np.concatenate(order))
        return [Column.stacked(column).take(back) for column in zip(*parts, strict=True)]

    def values(self, indices: Array) -> list[Datum]:
        rows, listed = self._in_list(indices)
        found: dict[int, Datum] = dict(zip(rows.tolist(), listed, strict=True))
        for box, rows, places in self._in_boxes(indices):
            lanes = [lane.values(at) for lane, at in places]
            for nth, row in enumerate(rows.tolist()):
                found[row] = Aggregate((scalars_of(lane[nth])[0] for lane in lanes), box.type)
        return [found[row] for row in range(len(indices))]

    def ranks(self, indices: Array, domain: Domain) -> Array:
        ranks = np.zeros((4, len(indices)))
        for _, rows, places in self._in_boxes(indices):
            if places:
                each = np.array([lane.ranks(at, domain) for lane, at in places], float)
                ranks[:, rows] = each.sum(axis=0)
                ranks[2, rows] = each[:, 2].max(axis=0)
        # Listed values are ranked by their order, which has the most telling first.
        for index in distinct(indices[indices >= self.plain]):
            place = index - self.plain
            special, undefined, _, _ = domain.complexity([self.argument.listed[place]])
            ranks[:, indices == index] = [[special], [undefined], [0], [place]]
        return ranks


@record
class InputGrid:
    """The product of one range of indices from each argument's axis.

    Its inputs are numbered in row-major order, so the last argument varies fastest.
    """

    domain: Domain
    axes: tuple[Axis, ...]
    parts: tuple[range, ...]

    @staticmethod
    def whole(domain: Domain) -> InputGrid:
        arguments = domain.arguments
        axes = (CompoundAxis(a) if isinstance(a, CompoundArgument) else Axis(a) for a in arguments)
        return InputGrid(domain, tuple(axes), tuple(range(each.size) for each in arguments))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(part.stop - part.start for part in self.parts)

    @cached_property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_small(self) -> bool:
        return self.size <= _SMALL

    @property
    def plain_size(self) -> int:
        """How many of its inputs are made of plain numbers alone."""
        places = zip(self.axes, self.parts, strict=True)
        return prod(max(0, min(part.stop, axis.plain) - part.start) for axis, part in places)

    def indices(self, inputs: Array) -> list[Array]:
        """For each axis, where along it the given inputs of this grid lie."""
        places = np.unravel_index(inputs, self.shape) if self.axes else ()
        starts = (np.int64(part.start) for part in self.parts)
        return [at + start for at, start in zip(places, starts, strict=True)]

    def inputs_in(self, whole: InputGrid) -> Array:
        """The numbers that this grid's inputs have in the grid of the whole domain."""
        return np.asarray(np.ravel_multi_index(self.indices(np.arange(self.size)), whole.shape))

    def input(self, index: int) -> Input:
        places = zip(self.axes, self.indices(np.array([index])), strict=True)
        return self.domain.input(axis.values(at)[0] for axis, at in places)

    def is_plain(self, inputs: Array) -> Array:
        """Which of these inputs are made of plain numbers alone."""
        plain = np.ones(len(inputs), bool)
        for axis, indices in zip(self.axes, self.indices(inputs), strict=True):
            plain &= indices < axis.plain
        return plain

    def simplest(self, inputs: Array) -> int:
        """The least of these inputs by `Domain.complexity`."""
        if len(inputs) == 1:
            return int(inputs[0])
        # Each value of an argument is ranked once, and each criterion leaves fewer inputs.
        ranks, places = [], []
        for axis, indices in zip(self.axes, self.indices(inputs), strict=True):
            first, inverse = group([indices])
            ranks.append(axis.ranks(indices[first], self.domain))
            places.append(inverse)
        for criterion in range(4):
            each = (own[criterion].take(at) for own, at in zip(ranks, places, strict=True))
            key = reduce(np.maximum if criterion == 2 else np.add, each)
            least = np.flatnonzero(key == key.min())
            inputs, places = inputs[least], [at[least] for at in places]
        return int(inputs[0])

    def columns(self, store: InternTables, inputs: Array | None = None) -> list[Column | Known]:
        """The values of all its inputs, or of those given."""
        columns: list[Column | Known] = []
        places = None if inputs is None else self.indices(inputs)
        for index, (axis, part) in enumerate(zip(self.axes, self.parts, strict=True)):
            if len(part) == 1:
                rows = self.size if inputs is None else len(inputs)
                own = axis.columns(np.array(part, np.int64), store.sets)
                columns += [_only(column, rows) for column in own]
            elif places:
                columns += axis.columns(places[index], store.sets)
            else:
                before, after = prod(self.shape[:index]), prod(self.shape[index + 1 :])
                columns += axis.laid_out(part, after, before, store.sets)
        return columns

    def pieces(self, size: int) -> Iterator[InputGrid]:
        """Grids of at most `size` inputs that make up this one.

        Among plain numbers, a narrow argument is cut first. It often decides a branch or the trips
        of a loop, which cost nothing in a piece where it is `Known`.
        """
        if self.size <= size:
            yield self
            return
        axes = [at for at, length in enumerate(self.shape) if length > 1]
        narrow = (at for at in axes if self.shape[at] <= _NARROW and self.plain_size == self.size)
        at = next(narrow, axes[0])
        stride, part = max(1, size // (self.size // self.shape[at])), self.parts[at]
        for start in range(part.start, part.stop, stride):
            stretch = range(start, min(start + stride, part.stop))
            parts = (*self.parts[:at], stretch, *self.parts[at + 1 :])
            yield from InputGrid(self.domain, self.axes, parts).pieces(size)

    def by_kind(self, size: int = _GRID) -> Iterator[InputGrid]:
        """The whole domain in pieces: plain numbers first, then ever more poison and undef.

        Plain numbers get grids of their own, since columns without tags are much faster.
        """
        if self.is_small:
            yield self
            return
        # The two halves of an axis are its numbers, of kind 0, and its other values, of kind 1.
        cuts = zip(self.axes, self.parts, strict=True)
        both = ((range(axis.plain), range(axis.plain, part.stop)) for axis, part in cuts)
        halves = [[(half, kind) for kind, half in enumerate(pair) if half] for pair in both]
        for choice in sorted(product(*halves), key=lambda c: sum(kind for _, kind in c)):
            parts = tuple(half for half, _ in choice)
            yield from InputGrid(self.domain, self.axes, parts).pieces(size)


def _only(column: Column, rows: int) -> Column | Known:
    if column.tags is None:
        return Known(int(column.bits[0]), column.width)
    return column.repeated(rows)


def run_rows(
    executable: Executable,
    rows: Rows,
    grid: InputGrid,
    budget: Budget,
    columns: Sequence[Column | Known] | None = None,
) -> Outcomes:
    """Runs the program to the end on these rows, which are the grid's inputs or the `columns`."""
    run, inputs = rows.run, grid.columns(rows.store) if columns is None else columns
    # The choices of many lanes multiply beyond any limit, so give up on them early.
    if (executable.semantics.lanes or 0) > 8:
        run.most_rows_in_all, run.most_rows_of_one = 32, 256
    memory = ConcreteMemory[Column](executable, grid.domain)
    Interpreter[Column](executable, memory, budget, run.meter).run(rows, inputs)
    run.outcomes.close(run.forked)
    return run.outcomes
