"""An argument whose number neither side looks at needs to be tried with only one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from ukernel.engines.enumerator.arrays import Array, group
from ukernel.engines.enumerator.grid import Grid
from ukernel.engines.planning.plan import Executable
from ukernel.inputs.domain import Domain
from ukernel.semantics.numbers import Numbers


@dataclass(frozen=True)
class Essentials:
    """The inputs to run in place of all. `weights` says how many numbers each one stands for."""

    domain: Domain
    weights: tuple[int, ...]

    @staticmethod
    def of(domain: Domain, sides: Sequence[Executable]) -> Essentials:
        arguments, weights = list(domain.arguments), [1] * len(domain.arguments)
        for place, argument in enumerate(domain.arguments):
            if argument.numbers and argument.name in domain.parameters:
                index = domain.parameters.index(argument.name)
                if not any(side.looks_at(index) for side in sides):
                    least = Numbers.of(argument.width, [argument.numbers.spans[0][0]])
                    arguments[place] = replace(argument, numbers=least)
                    weights[place] = argument.numbers.count
        return Essentials(domain.with_arguments(arguments), tuple(weights))

    def count(self, grid: Grid, inputs: Array) -> int:
        """How many inputs of the full domain these stand for."""
        if not len(inputs) or max(self.weights, default=1) == 1:
            return len(inputs)
        places = zip(self.weights, grid.axes, grid.indices(inputs), strict=True)
        heavy = [(weight, at < axis.plain) for weight, axis, at in places if weight > 1]
        first, kinds = group([is_plain.view(np.uint8) for _, is_plain in heavy])
        each = (prod(weight for weight, is_plain in heavy if is_plain[row]) for row in first)
        return sum(map(int.__mul__, each, np.bincount(kinds).tolist()))
