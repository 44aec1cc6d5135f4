"""Works backward from a number, a poison or a UB to the picks of undef that lead to it."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

import numpy as np

from ukernel.engines.enumerator.algebra import ARRAYS
from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.enumerator.columns import Column
from ukernel.engines.enumerator.sets import SetTable
from ukernel.semantics.steps import Compute, Select
from ukernel.semantics.values import Number

_MOST_SHOWN = 3
_MOST_TRIED = 1 << 24


@dataclass(frozen=True)
class Picks:
    """What each operand was taken to be, or None if it left no choice; and the number that came
    of it, or None for poison or UB."""

    picked: tuple[Number | None, ...]
    result: Number | None


@dataclass
class TakenStep:
    """A step as it ran on a single row, and the list in which to note its picks."""

    step: Compute | Select
    operands: list[Column]
    picks: list[Picks]


class PickFinder:
    def __init__(self, sets: SetTable) -> None:
        self.sets = sets
        self.makings: dict[Column, TakenStep] = {}

    def explain(self, column: Column, number: int) -> None:
        """Note the picks by which an undefined value comes to be this number."""
        pending = [(column, Number(number, column.width))]
        while pending:
            column, wanted = pending.pop()
            making = self.makings.get(column)
            if making and column.all_tags[0] > 0 and (axes := self._axes(making)):
                if isinstance(making.step, Select):
                    results = np.where(axes[0], axes[1], axes[2])
                else:
                    results = making.step.formula.evaluate(ARRAYS, axes)[0][0]
                pending += self._note(making, axes, results == int(wanted), wanted)[::-1]

    def explain_trouble(self, making: TakenStep, is_ub: bool) -> None:
        assert isinstance(making.step, Compute)
        if any(operand.all_tags[0] > 0 for operand in making.operands) and (
            axes := self._axes(making)
        ):
            machine = making.step.formula.evaluate(ARRAYS, axes)[1]
            hits = sum(held for held, _ in (machine.ub if is_ub else machine.poison)) != 0
            for operand, number in self._note(making, axes, np.asarray(hits), None):
                self.explain(operand, number)

    def _axes(self, making: TakenStep) -> list[Array]:
        """Each operand's numbers, along an axis of its own."""
        if len(making.picks) < _MOST_SHOWN:
            for operands in (making.operands, map(self.sets.thinned, making.operands)):
                options = [self.sets.picks(c)[0] if c.all_tags[0] > 0 else c.bits for c in operands]
                if prod(map(len, options)) <= _MOST_TRIED:
                    return list(np.ix_(*options))
        return []

    def _note(
        self, making: TakenStep, axes: list[Array], hits: Array, result: Number | None
    ) -> list[tuple[Column, Number]]:
        """Note the first hit, and give the picks that are yet to be explained."""
        hits = np.broadcast_to(hits, np.broadcast_shapes(*(axis.shape for axis in axes)))
        numbers = [
            int(axis.flat[i])
            for axis, i in zip(axes, np.unravel_index(hits.argmax(), hits.shape), strict=True)
        ]
        picked = [
            Number(n, c.width) if c.all_tags[0] > 0 else None
            for n, c in zip(numbers, making.operands, strict=True)
        ]
        if isinstance(making.step, Select):
            picked[2 if numbers[0] else 1] = None
        picks = Picks(tuple(picked), result)
        if not hits.any() or picks in making.picks:
            return []
        making.picks.append(picks)
        return [(c, n) for c, n in zip(making.operands, picked, strict=True) if n is not None]
