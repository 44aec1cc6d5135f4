"""Ops that may give either of two results, such as a zero of either sign under nsz.

Each choice is a frozen bit. So the execution forks, and all uses of the result agree.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ukernel.ir.types import I1, Type
from ukernel.semantics.bits import Bits
from ukernel.semantics.machine import Formula, Machine

if TYPE_CHECKING:
    from ukernel.semantics.value_flow import SymbolicValue, ValueFlow


def compute_freely(
    flow: ValueFlow, formula: Formula, operands: Sequence[SymbolicValue], types: Sequence[Type]
) -> list[SymbolicValue]:
    """Compute a formula whose meaning calls `Machine.either`."""
    choices = [
        flow.freeze(*flow.compute(partial(_open_if_it_matters, formula, which), operands, I1))
        for which in range(len(formula.conditions.freedoms))
    ]
    return flow.compute(partial(_as_chosen, formula), [*operands, *choices], *types)


def _open_if_it_matters(formula: Formula, which: int, m: Machine, *given: Bits) -> Bits:
    """Poison, which freezes to either bit; or else 0, which spares the engines a fork."""
    _, aside = formula.evaluate(given[0].algebra, [operand.raw for operand in given])
    matters = aside.freedoms[which]
    m.poison_if(matters, "the op may give either of two results")
    return matters & 0


def _as_chosen(formula: Formula, m: Machine, *given: Bits) -> Bits | tuple[Bits, ...]:
    count = len(formula.operand_widths)
    m.chosen = list(given[count:])
    return formula.function(m, *given[:count], **formula.attributes)
