"""What a select means when it has fast-math flags."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ukernel.dialects.fast_math import float_width_of, under_flags
from ukernel.dialects.whole_values import select
from ukernel.ir.nodes import Op
from ukernel.ir.types import Type
from ukernel.semantics.bits import Bits
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.floating_point.floats import Float
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine


def _selection(op: Op) -> None:
    select.type_rule(op)
    float_width_of(op.result, op)


def _flagged(m: Machine, chosen: Bits, *, flags: tuple[str, ...]) -> Bits:
    return under_flags(m, Float(chosen), list(flags), "result").bits


@on_values("fselect", _selection)
def select_float(flow: Flow, *operands: SymbolicValue, **flags: Hashable) -> SymbolicValue:
    """The arm that the condition chooses. The flags hold for that arm, and not for the other."""

    def apply(element: Sequence[SymbolicValue], types: Sequence[Type]) -> list[SymbolicValue]:
        return compute_as_settled(
            flow, _flagged, element, types, flags=tuple(filter(flags.get, flags))
        )

    chosen: SymbolicValue = select.function(flow, *operands)
    return elementwise(flow, apply, [chosen], [chosen.type])[0]
