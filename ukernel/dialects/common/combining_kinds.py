"""MLIR's CombiningKind: how a reduction combines numbers, be they in a vector or in a subgroup."""

from collections.abc import Callable, Sequence
from math import inf, nan
from typing import NamedTuple

from ukernel.dialects.common import arithmetic, bitwise, floats
from ukernel.ir.floats import bits_of
from ukernel.ir.registry import Meaning
from ukernel.ir.types import FloatType, IntegerType, Type
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.flow import Flow, SymbolicValue


class Combiner(NamedTuple):
    meaning: Meaning
    # For a width, the bits of the number that changes nothing when it is combined with another.
    neutral: Callable[[int], int]


def _all_ones(width: int) -> int:
    return (1 << width) - 1


def _on_floats(meaning: Meaning, neutral: float) -> Combiner:
    return Combiner(meaning, lambda width: bits_of(neutral, width))


_ON_INTEGERS = {
    "add": Combiner(arithmetic.add, lambda width: 0),
    "mul": Combiner(arithmetic.multiply, lambda width: 1),
    "and": Combiner(bitwise.bit_and, _all_ones),
    "or": Combiner(bitwise.bit_or, lambda width: 0),
    "xor": Combiner(bitwise.bit_xor, lambda width: 0),
    "minui": Combiner(arithmetic.unsigned_min, _all_ones),
    "maxui": Combiner(arithmetic.unsigned_max, lambda width: 0),
    "minsi": Combiner(arithmetic.signed_min, lambda width: _all_ones(width - 1)),
    "maxsi": Combiner(arithmetic.signed_max, lambda width: 1 << (width - 1)),
}
_ON_FLOATS = {
    "add": _on_floats(floats.add, -0.0),
    "mul": _on_floats(floats.multiply, 1.0),
    "minnumf": _on_floats(floats.min_number_or_either_zero, nan),
    "maxnumf": _on_floats(floats.max_number_or_either_zero, nan),
    "minimumf": _on_floats(floats.minimum, inf),
    "maximumf": _on_floats(floats.maximum, -inf),
}
KINDS = tuple(_ON_INTEGERS | _ON_FLOATS)


def combiners(element: Type) -> dict[str, Combiner]:
    return _ON_FLOATS if isinstance(element, FloatType) else _ON_INTEGERS


def neutral(flow: Flow, kind: str, element: Type) -> SymbolicValue:
    assert isinstance(element, IntegerType | FloatType)
    return flow.constant(element, combiners(element)[kind].neutral(element.width))


def combined(
    flow: Flow, kind: str, total: SymbolicValue, lanes: Sequence[SymbolicValue]
) -> SymbolicValue:
    """Combine from left to right. With floats, another order may round to another result."""
    combine = combiners(total.type)[kind].meaning.function
    with flow.tied():
        for lane in lanes:
            (total,) = compute_as_settled(flow, combine, [total, lane], [total.type])
    return total
