"""Cuts a domain into grids of inputs that fit the processor's cache, and runs a program on one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from ukernel.engines.budget import Budget
from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.enumerator.axes import Axis, axis_of
from ukernel.engines.enumerator.columns import Column
from ukernel.engines.enumerator.outcomes import InternTables, Outcomes
from ukernel.engines.enumerator.rows import Rows
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Known
from ukernel.engines.interpreter.control import Interpreter
from ukernel.engines.interpreter.memory_model import ConcreteMemory
from ukernel.inputs.domain import Domain, Input

_GRID = 1 << 16
# Below this many inputs, one grid with tags is quicker than one without and several with.
_SMALL = 1 << 13


@dataclass(frozen=True)
class InputGrid:
    """The product of one range of indices from each argument's axis.

    Its inputs are numbered in row-major order, so the last argument varies fastest.
    """

    domain: Domain
    axes: tuple[Axis, ...]
    parts: tuple[range, ...]

    @staticmethod
    def whole(domain: Domain) -> InputGrid:
        axes = tuple(map(axis_of, domain.arguments))
        return InputGrid(domain, axes, tuple(range(argument.size) for argument in domain.arguments))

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
        return [at + part.start for at, part in zip(places, self.parts, strict=True)]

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
        if not self.axes:
            return 0
        places = zip(self.axes, self.indices(inputs), strict=True)
        ranks = np.array([axis.ranks(indices, self.domain) for axis, indices in places])
        for criterion in range(4):
            key = ranks[:, criterion].max(0) if criterion == 2 else ranks[:, criterion].sum(0)
            least = np.flatnonzero(key == key.min())
            inputs, ranks = inputs[least], ranks[:, :, least]
        return int(inputs[0])

    def columns(self, store: InternTables, inputs: Array | None = None) -> list[Column | Known]:
        """The values of all its inputs, or of those given."""
        columns: list[Column | Known] = []
        places = None if inputs is None else self.indices(inputs)
        for index, (axis, part) in enumerate(zip(self.axes, self.parts, strict=True)):
            if len(part) == 1:
                rows = self.size if inputs is None else len(inputs)
                own = axis.columns(np.array(part), store.sets)
                columns += [_only(column, rows) for column in own]
            elif places:
                columns += axis.columns(places[index], store.sets)
            else:
                before, after = prod(self.shape[:index]), prod(self.shape[index + 1 :])
                columns += axis.laid_out(part, after, before, store.sets)
        return columns

    def pieces(self, size: int) -> Iterator[InputGrid]:
        """Grids of at most `size` inputs that make up this one, in order."""
        if self.size <= size:
            yield self
            return
        at = next(index for index, length in enumerate(self.shape) if length > 1)
        stride, part = max(1, size // prod(self.shape[at + 1 :])), self.parts[at]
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
            yield from InputGrid(self.domain, self.axes, tuple(half for half, _ in choice)).pieces(
                size
            )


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
