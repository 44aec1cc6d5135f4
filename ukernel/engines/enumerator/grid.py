"""Runs a domain in grids of inputs that fit the processor's cache, plain numbers first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import TypeVar

import numpy as np

from ukernel.engines.budget import Budget, Meter, progress
from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.enumerator.axes import Axis, axis_of
from ukernel.engines.enumerator.columns import Column
from ukernel.engines.enumerator.outcomes import Outcomes, Store
from ukernel.engines.enumerator.rows import Rows, Run, TooManyRows
from ukernel.engines.interpreter import Interpreter
from ukernel.engines.plan import Executable
from ukernel.semantics.inputs import Domain, Input

T = TypeVar("T")

_GRID = 1 << 16
# Below this many inputs, one grid with tags is quicker than one without and several with.
_SMALL = 1 << 13


@dataclass(frozen=True)
class Grid:
    """The inputs made of one stretch of each axis. The last argument varies fastest."""

    domain: Domain
    axes: tuple[Axis, ...]
    parts: tuple[range, ...]

    @staticmethod
    def whole(domain: Domain) -> Grid:
        axes = tuple(map(axis_of, domain.arguments))
        return Grid(domain, axes, tuple(range(argument.size) for argument in domain.arguments))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(part.stop - part.start for part in self.parts)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def indices(self, inputs: Array) -> list[Array]:
        """For each axis, where along it the given inputs of this grid lie."""
        strides = [prod(self.shape[axis + 1 :]) for axis in range(len(self.parts))]
        return [inputs // s % len(p) + p.start for s, p in zip(strides, self.parts, strict=True)]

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
        ranks = [axis.ranks(indices, self.domain) for axis, indices in places]
        total, largest = np.sum(ranks, axis=0), np.max(ranks, axis=0)
        keys = [total[:, 3], largest[:, 2], total[:, 1], total[:, 0]]
        return int(inputs[np.lexsort([np.unique(key, return_inverse=True)[1] for key in keys])[0]])

    def columns(self, store: Store) -> list[Column]:
        columns = []
        for index, (axis, part) in enumerate(zip(self.axes, self.parts, strict=True)):
            before, after = prod(self.shape[:index]), prod(self.shape[index + 1 :])
            for column in axis.columns(np.arange(part.start, part.stop), store.sets):
                bits = np.tile(np.repeat(column.bits, after), before)
                tags = (
                    None if column.tags is None else np.tile(np.repeat(column.tags, after), before)
                )
                columns.append(Column(column.width, bits, tags))
        return columns

    def pieces(self, size: int) -> Iterator[Grid]:
        """Grids of at most `size` inputs that make up this one, in order."""
        if self.size <= size:
            yield self
            return
        at = next(index for index, length in enumerate(self.shape) if length > 1)
        stride, part = max(1, size // prod(self.shape[at + 1 :])), self.parts[at]
        for start in range(part.start, part.stop, stride):
            stretch = range(start, min(start + stride, part.stop))
            parts = (*self.parts[:at], stretch, *self.parts[at + 1 :])
            yield from Grid(self.domain, self.axes, parts).pieces(size)

    def by_kind(self) -> Iterator[Grid]:
        """This whole domain in pieces: all plain numbers, then more and more poison and undef."""
        if self.size <= _SMALL:
            yield self
            return
        halves = [
            [
                (half, kind)
                for kind, half in enumerate((range(a.plain), range(a.plain, p.stop)))
                if half
            ]
            for a, p in zip(self.axes, self.parts, strict=True)
        ]
        for choice in sorted(product(*halves), key=lambda c: sum(kind for _, kind in c)):
            yield from Grid(self.domain, self.axes, tuple(half for half, _ in choice)).pieces(_GRID)


def over_grids(domain: Domain, work: Callable[[Grid], T]) -> Iterator[tuple[Grid, T]]:
    """Do the work on each grid of the domain, on smaller ones where executions multiply."""

    def attempt(grid: Grid) -> Iterator[tuple[Grid, T]]:
        try:
            result = work(grid)
        except TooManyRows:
            for piece in grid.pieces(max(1, grid.size // 8)):
                yield from attempt(piece)
        else:
            yield grid, result

    progress.get()("Running every input", 0)
    for grid in Grid.whole(domain).by_kind():
        yield from attempt(grid)


def start(store: Store, inputs: int, meter: Meter) -> Run:
    return Run(Outcomes(store, inputs), meter)


def finish(executable: Executable, rows: Rows, grid: Grid, budget: Budget) -> Outcomes:
    run = rows.run
    Interpreter[Column](executable, grid.domain, budget, run.meter).run(
        rows, grid.columns(rows.store)
    )
    run.outcomes.close(run.forked)
    return run.outcomes


def execute(
    executable: Executable, grid: Grid, store: Store, budget: Budget, meter: Meter
) -> Outcomes:
    """Every execution on every input of the grid."""
    return finish(executable, Rows(start(store, grid.size, meter), grid.size), grid, budget)
