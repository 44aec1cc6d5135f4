"""Runs both sides of a check on batches of inputs, and skips the inputs that can show nothing new.

There are two shortcuts:

- If neither side looks at an argument, one number stands for all of its numbers.
- A freeze of poison forks one row into 256, though most inputs reach it in one of a few states. So
  a first run defers each row that would fork. Inputs that stopped in the same states on both sides
  have the same future, and only one of them is run in full.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from ukernel.engines.budget import Budget, Meter
from ukernel.engines.enumerator.arrays import Array, group
from ukernel.engines.enumerator.grid import InputGrid, run_rows
from ukernel.engines.enumerator.outcomes import DEFERRED, InternTables, Outcomes
from ukernel.engines.enumerator.row_storage import Enumeration, TooManyRows
from ukernel.engines.enumerator.rows import Rows
from ukernel.engines.executable import Executable
from ukernel.inputs.domain import Domain
from ukernel.records import record
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.steps import Compute

# With fewer inputs than this, forking them all costs less than a second run.
_WORTH_DEFERRING = 1 << 9
# Inputs with poison or undef are run together if they are no more than this.
_MOST_GATHERED = 1 << 12
_LIGHT_GRID = 1 << 19


@record
class ReducedDomain:
    """A domain in which each argument that no side looks at has only one number.

    `weights` says, for each argument, how many numbers that one stands for.
    """

    domain: Domain
    weights: tuple[int, ...]

    @staticmethod
    def of(domain: Domain, sides: Sequence[Executable]) -> ReducedDomain:
        arguments, weights = list(domain.arguments), [1] * len(domain.arguments)
        for place, argument in enumerate(domain.arguments):
            if argument.numbers and argument.name in domain.parameters:
                index = domain.parameters.index(argument.name)
                if not any(side.looks_at(index) for side in sides):
                    least = Numbers.of(argument.width, [argument.numbers.spans[0][0]])
                    arguments[place] = replace(argument, numbers=least)
                    weights[place] = argument.numbers.count
        return ReducedDomain(domain.with_arguments(arguments), tuple(weights))

    def count(self, grid: InputGrid, inputs: Array) -> int:
        """How many inputs of the full domain these stand for."""
        if not len(inputs) or max(self.weights, default=1) == 1:
            return len(inputs)
        places = zip(self.weights, grid.axes, grid.indices(inputs), strict=True)
        heavy = [(weight, at < axis.plain) for weight, axis, at in places if weight > 1]
        first, kinds = group([is_plain.view(np.uint8) for _, is_plain in heavy])
        each = (prod(weight for weight, is_plain in heavy if is_plain[row]) for row in first)
        return sum(map(int.__mul__, each, np.bincount(kinds).tolist()))


@record
class Batch:
    """What the source (`ours`) and the target (`theirs`) do on some inputs of a grid."""

    grid: InputGrid
    ours: Outcomes
    theirs: Outcomes
    # Which inputs of the grid these are, and for each the input of the outcomes that was run in its
    # place. None means all of them, each run by itself.
    inputs: Array | None = None
    stand_ins: Array | None = None
    # False if some equally simple inputs were deferred to the next batch.
    is_last: bool = True

    @property
    def size(self) -> int:
        return self.grid.size if self.inputs is None else len(self.inputs)

    def where(self, holds: Array) -> tuple[Array, Array]:
        """The grid's inputs whose stand-ins are in the mask `holds`, and those stand-ins."""
        marked = np.flatnonzero(holds if self.stand_ins is None else holds[self.stand_ins])
        inputs = marked if self.inputs is None else self.inputs[marked]
        return inputs, marked if self.stand_ins is None else self.stand_ins[marked]


@record
class Batches:
    sides: Sequence[Executable]
    meters: Sequence[Meter]
    budget: Budget

    def over(self, domain: Domain) -> Iterator[Batch]:
        """Batches that cover the domain. Those of plain numbers come first."""
        whole = InputGrid.whole(domain)
        grids = whole.by_kind(_LIGHT_GRID) if all(map(_is_light, self.sides)) else whole.by_kind()
        has_thin_fringe = 0 < whole.size - whole.plain_size <= _MOST_GATHERED
        # Gathering numbers all inputs with one index, which in a browser has 32 bits.
        if not has_thin_fringe or whole.is_small or whole.size > np.iinfo(np.intp).max:
            for grid in grids:
                yield from self._run(grid, None)
            return
        fringe = []
        for grid in grids:
            if grid.plain_size:
                yield from self._run(grid, None)
            else:
                fringe.append(grid.inputs_in(whole))
        yield from self._run(whole, np.concatenate(fringe))

    def _both(
        self, grid: InputGrid, inputs: Array | None, defers: bool
    ) -> tuple[Outcomes, Outcomes]:
        store, count = InternTables(), grid.size if inputs is None else len(inputs)
        columns = grid.columns(store, inputs)
        rows = (Rows(Enumeration(store, count, meter, defers)) for meter in self.meters)
        runs = zip(self.sides, rows, strict=True)
        ours, theirs = (run_rows(side, each, grid, self.budget, columns) for side, each in runs)
        return ours, theirs

    def _run(self, grid: InputGrid, inputs: Array | None) -> Iterator[Batch]:
        count = grid.size if inputs is None else len(inputs)
        if count < _WORTH_DEFERRING:
            inputs = np.arange(count) if inputs is None else inputs
            yield from self._run_in_full(grid, inputs, inputs, np.arange(count))
            return
        both = self._both(grid, inputs, defers=True)
        if DEFERRED not in both[0].store.endings:
            yield Batch(grid, *both, inputs)
            return
        inputs = np.arange(count) if inputs is None else inputs
        is_waiting = both[0].has(DEFERRED) | both[1].has(DEFERRED)
        waiting, done = np.flatnonzero(is_waiting), np.flatnonzero(~is_waiting)
        first, alike = group([key[waiting] for side in both for key in side.keys_by_input()])
        for side in both:
            side.forget(is_waiting)
        if len(done):
            yield Batch(grid, *both, inputs[done], done, is_last=False)
        yield from self._run_in_full(grid, inputs[waiting[first]], inputs[waiting], alike)

    def _run_in_full(
        self, grid: InputGrid, run: Array, inputs: Array, alike: Array
    ) -> Iterator[Batch]:
        """For each of the inputs, `alike` says which of those to `run` stands in for it."""
        try:
            both = self._both(grid, run, defers=False)
        except TooManyRows:
            stride = max(1, len(run) // 8)
            for start in range(0, len(run), stride):
                own = (alike >= start) & (alike < start + stride)
                part = run[start : start + stride]
                yield from self._run_in_full(grid, part, inputs[own], alike[own] - start)
        else:
            yield Batch(grid, *both, inputs, alike)


def _is_light(executable: Executable) -> bool:
    """Whether it is straight-line code on bytes, of which a larger grid still fits the cache."""
    plan, *callees = executable.plans.values()
    formulas = (step.formula for step in plan.steps() if isinstance(step, Compute))
    is_straight = len(plan.order) == 1 and not callees and not executable.uses_memory
    return is_straight and all(each.widest <= 8 and not each.conditions.ub for each in formulas)
