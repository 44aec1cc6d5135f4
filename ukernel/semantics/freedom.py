"""Ops that may give either of two results, such as a zero of either sign under nsz.

Each choice is a frozen bit. So the execution forks, and all uses of the result agree.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ukernel.ir.types import I1, Type, leaf_widths
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, Whole
from ukernel.semantics.machine import Machine, NumberFunction


def compute_freely(
    flow: Flow,
    function: NumberFunction,
    operands: Sequence[Whole],
    types: Sequence[Type],
    choices: int,
) -> list[Whole]:
    """Compute a meaning that calls `Machine.either` so many times."""
    bits, width = [], leaf_widths(types[0])[0]
    for which in range(choices):
        open_bit = partial(_open_where_it_matters, function, width, which)
        (bit,) = flow.compute(open_bit, operands, I1)
        bits.append(flow.freeze(bit))
    return flow.compute(partial(_as_chosen, function, choices), [*operands, *bits], *types)


def _open_where_it_matters(
    function: NumberFunction, result_width: int, which: int, m: Machine, *given: Bits
) -> Bits:
    """Poison, which freezes to either bit; or 0, which spares the engines a fork."""
    aside = Machine(result_width)
    function(aside, *given)
    matters = aside.freedoms[which]
    m.poison_if(matters, "the op may give either of two results")
    return matters & 0


def _as_chosen(
    function: NumberFunction, choices: int, m: Machine, *given: Bits
) -> Bits | tuple[Bits, ...]:
    m.chosen = given[-choices:]
    return function(m, *given[:-choices])
