"""What the rules and meanings of MLIR's vector ops share: shapes, and the lanes that they have."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require
from ukernel.ir.types import I1, Type, VectorType, parts_of
from ukernel.semantics.flow import Flow, SymbolicValue

# A lane, by its index in each dimension.
Point = tuple[int, ...]
Shape = tuple[int, ...]

POISON_INDEX = -1


def vector_type(value: Value | SymbolicValue, op: Op) -> VectorType:
    if not isinstance(value.type, VectorType):
        raise InvalidProgram(f"{op.spelling} needs a vector here, not {value.type}.", op.position)
    return value.type


def mask_shape(value: Value, op: Op) -> Shape:
    type = vector_type(value, op)
    require(type.element == I1, op, f"a mask is a vector of i1, not {type}.")
    return type.shape


def require_result(op: Op, type: Type) -> None:
    message = f"this {op.spelling} gives {type}, not {op.result.type}."
    require(op.result.type == type, op, message)


def vector_or_number(shape: Sequence[int], element: Type) -> Type:
    """What is left of a vector when dimensions are taken away."""
    return VectorType(tuple(shape), element) if shape else element


def numbers_of(op: Op, name: str) -> tuple[int, ...]:
    numbers = op.attributes[name]
    assert isinstance(numbers, tuple)
    return numbers


def points_of(type: Type) -> list[Point]:
    """Every lane, in row-major order. A number counts as a vector with no dimensions."""
    if not isinstance(type, VectorType):
        return [()]
    parts_of(type)  # It refuses a vector that is too long.
    return list(product(*map(range, type.shape)))


def lanes_of(flow: Flow, value: SymbolicValue) -> dict[Point, SymbolicValue]:
    parts = flow.parts(value) if isinstance(value.type, VectorType) else [value]
    return dict(zip(points_of(value.type), parts, strict=True))


def result_of(flow: Flow, lanes: Iterable[SymbolicValue]) -> SymbolicValue:
    """The op's result. Lanes that are copies of one undefined value pick from it separately."""
    parts, seen = [], set()
    for lane in lanes:
        parts.append(flow.use(lane) if lane in seen else lane)
        seen.add(lane)
    return flow.assemble(flow.op.result.type, parts)


class Masking(NamedTuple):
    """What a vector.mask hands to the op inside it."""

    on: SymbolicValue
    passthru: SymbolicValue | None


def masking_of(flow: Flow) -> Masking | None:
    parent = flow.op.parent
    handed = flow.context.get(parent) if isinstance(parent, Op) else None
    return handed if isinstance(handed, Masking) else None


def is_off(flow: Flow, lane: SymbolicValue) -> SymbolicValue:
    return flow.compute(lambda m, is_on: ~is_on, [lane], I1)[0]
