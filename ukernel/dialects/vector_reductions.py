"""What it means to combine the lanes of a vector. Lanes that a mask turns off take no part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import inf, nan
from typing import NamedTuple

from ukernel.dialects.common import arithmetic, bitwise, floats
from ukernel.dialects.common.fast_math import under_flags
from ukernel.dialects.vector_lanes import (
    Point,
    is_off,
    lanes_of,
    masking_of,
    numbers_of,
    require_result,
    result_of,
    vector_or_number,
    vector_type,
)
from ukernel.ir.errors import NotModeled
from ukernel.ir.floats import bits_of
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Meaning
from ukernel.ir.rules import require, require_counts, require_one_type
from ukernel.ir.types import I1, FloatType, IntegerType, Type, VectorType
from ukernel.semantics.bits import Bits
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.readings import reads_loosely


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


def _taking_part(flow: Flow, kind: str, vector: SymbolicValue) -> dict[Point, SymbolicValue]:
    """The lanes, with the neutral number in those that are off."""
    lanes = lanes_of(flow, flow.use(vector))
    masking = masking_of(flow)
    on = lanes_of(flow, flow.use(masking.on)) if masking else {}
    with flow.tied():
        for point, lane in lanes.items():
            lanes[point] = _under_own_flags(flow, lane, "operand")
            if on:
                lanes[point] = flow.select(on[point], lanes[point], neutral(flow, kind, lane.type))
    return lanes


def _under_own_flags(flow: Flow, number: SymbolicValue, role: str) -> SymbolicValue:
    if not flow.op.flags or not isinstance(number.type, FloatType):
        return number
    flags = sorted(flow.op.flags)

    def checked(m: Machine, bits: Bits) -> Bits:
        return under_flags(m, FloatBits(bits), flags, role).bits

    return compute_as_settled(flow, checked, [number], [number.type])[0]


def _reduction(op: Op) -> None:
    require_counts(op, min(len(op.operands), 2) or 1, 1)
    type, kind = vector_type(op.operands[0], op), op.attributes["kind"]
    message = f"{op.spelling} takes one row, not {type}; vector.multi_reduction takes more."
    require(len(type.shape) <= 1, op, message)
    require(kind in combiners(type.element), op, f"<{kind}> does not work on {type.element}.")
    require_result(op, type.element)
    require_one_type(op, op.operands[1:] + op.results)


@on_values("vector.reduction", _reduction)
def reduction(
    flow: Flow,
    vector: SymbolicValue,
    start: SymbolicValue | None = None,
    *,
    kind: str,
    **fast_math: bool,
) -> SymbolicValue:
    """The lanes combined in order, after the second operand if there is one. Inside a vector.mask,
    only the lanes that are on. Poison in any of them gives poison."""
    type = flow.op.result.type
    lanes = list(_taking_part(flow, kind, vector).values())
    if start:
        start = _under_own_flags(flow, flow.use(start), "operand")
    else:
        start = _implied_start(flow, kind, type)
        if len(lanes) == 1 and (masking := masking_of(flow)):
            # MLIR folds a reduction of one lane to that lane, though it lowers it otherwise.
            (on,) = flow.parts(masking.on)
            flow.give_up_if(is_off(flow, on), "the only lane of a reduction is off")
    return _under_own_flags(flow, combined(flow, kind, start, lanes), "result")


def _implied_start(flow: Flow, kind: str, type: Type) -> SymbolicValue:
    start = neutral(flow, kind, type)
    if kind != "add" or not isinstance(type, FloatType):
        return start
    # MLIR lowers a sum of floats to start from 0.0, but folds it as if from the neutral -0.0.
    zero = flow.constant(type, 0)
    if reads_loosely(flow, "whether {} adds to 0.0 or to -0.0"):
        return flow.select(flow.freeze(flow.constant(I1, "poison")), zero, start)
    return zero


def _multi_reduction(op: Op) -> None:
    require_counts(op, 2, 1)
    type, dims = vector_type(op.operands[0], op), numbers_of(op, "dims")
    require(bool(type.shape), op, f"{type} has no dimension to reduce.")
    kept = [size for dim, size in enumerate(type.shape) if dim not in dims]
    require_result(op, vector_or_number(kept, type.element))
    require_one_type(op, op.operands[1:] + op.results)


@on_values("vector.multi_reduction", _multi_reduction)
def multi_reduction(
    flow: Flow, vector: SymbolicValue, start: SymbolicValue, *, kind: str, dims: tuple[int, ...]
) -> SymbolicValue:
    """The second operand, combined in order with the lanes along the listed dimensions. Inside a
    vector.mask, only with those that are on."""
    op, type = flow.op, vector_type(vector, flow.op)
    # MLIR's verifier lets these through, but they have no agreed meaning.
    if not dims or len(dims) != len(set(dims) & set(range(len(type.shape)))):
        raise NotModeled(f"reducing {type} along {list(dims)} is not modeled.", op.position)
    if kind not in combiners(type.element):
        raise NotModeled(f"<{kind}> on {type.element} is not modeled.", op.position)
    groups = defaultdict(list)
    for point, lane in _taking_part(flow, kind, vector).items():
        groups[tuple(index for dim, index in enumerate(point) if dim not in dims)].append(lane)
    starts = lanes_of(flow, flow.use(start))
    totals = [combined(flow, kind, total, groups[point]) for point, total in starts.items()]
    return result_of(flow, totals) if isinstance(start.type, VectorType) else totals[0]
