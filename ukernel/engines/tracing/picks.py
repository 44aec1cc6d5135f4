"""Works backward from a number, a poison or a UB to the picks of undef that lead to it."""

from dataclasses import dataclass
from math import prod

import numpy as np

from ukernel.engines.enumerator.algebra import ARRAYS
from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.enumerator.sets import Column, SetTable
from ukernel.records import record
from ukernel.semantics.steps import Compute, Select
from ukernel.semantics.values import Number

_MOST_SHOWN = 3
_MOST_TRIED = 1 << 24


@record
class Picks:
    """One way in which an op used its undefined operands.

    `picked` has the number that each operand was taken to be, or None if it left no choice.
    `result` is None for poison or UB.
    """

    picked: tuple[Number | None, ...]
    result: Number | None


@dataclass
class TakenStep:
    """A step as it ran on a single row, and the list in which to note its picks."""

    step: Compute | Select
    operands: list[Column]
    picks: list[Picks]


class PickFinder:
    """`step_of` gives the step that computed a column, so that a search can go on from there."""

    def __init__(self, sets: SetTable) -> None:
        self.sets = sets
        self.step_of: dict[Column, TakenStep] = {}

    def explain(self, column: Column, number: int) -> None:
        """Note the picks by which an undefined value comes to be this number."""
        pending = [(column, Number(number, column.width))]
        while pending:
            column, wanted = pending.pop()
            taken = self.step_of.get(column)
            if taken and column.all_tags[0] > 0 and (axes := self._axes(taken)):
                if isinstance(taken.step, Select):
                    results = np.where(axes[0], axes[1], axes[2])
                else:
                    results = taken.step.formula.evaluate(ARRAYS, axes)[0][0]
                pending += self._note(taken, axes, results == int(wanted), wanted)[::-1]

    def explain_trouble(self, taken: TakenStep, is_ub: bool) -> None:
        """Notes the picks for which this step is UB, or else gives poison."""
        assert isinstance(taken.step, Compute)
        has_undef = any(operand.all_tags[0] > 0 for operand in taken.operands)
        if has_undef and (axes := self._axes(taken)):
            machine = taken.step.formula.evaluate(ARRAYS, axes)[1]
            hits = sum(held for held, _ in (machine.ub if is_ub else machine.poison)) != 0
            for operand, number in self._note(taken, axes, np.asarray(hits), None):
                self.explain(operand, number)

    def _axes(self, taken: TakenStep) -> list[Array]:
        """Each operand's numbers along an axis of its own, or nothing if they are too many."""
        if len(taken.picks) < _MOST_SHOWN:
            for operands in (taken.operands, map(self.sets.thinned, taken.operands)):
                options = [self.sets.picks(c)[0] if c.all_tags[0] > 0 else c.bits for c in operands]
                if prod(map(len, options)) <= _MOST_TRIED:
                    return list(np.ix_(*options))
        return []

    def _note(
        self, taken: TakenStep, axes: list[Array], hits: Array, result: Number | None
    ) -> list[tuple[Column, Number]]:
        """Notes the first combination in `hits`. Gives its picks, to be explained in turn."""
        hits = np.broadcast_to(hits, np.broadcast_shapes(*(axis.shape for axis in axes)))
        places = np.unravel_index(hits.argmax(), hits.shape)
        numbers = [int(axis.flat[at]) for axis, at in zip(axes, places, strict=True)]
        picked = [
            Number(n, c.width) if c.all_tags[0] > 0 else None
            for n, c in zip(numbers, taken.operands, strict=True)
        ]
        if isinstance(taken.step, Select):
            picked[2 if numbers[0] else 1] = None
        picks = Picks(tuple(picked), result)
        if not hits.any() or picks in taken.picks:
            return []
        taken.picks.append(picks)
        return [(c, n) for c, n in zip(taken.operands, picked, strict=True) if n is not None]
