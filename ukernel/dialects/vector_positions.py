"""What it means to take out or put in the part of a vector that a position names."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import cast

from ukernel.dialects.vector_lanes import (
    POISON_INDEX,
    Point,
    Shape,
    numbers_of,
    points_of,
    require_result,
    vector_or_number,
    vector_type,
)
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts, require_one_type, require_types, width_of
from ukernel.ir.types import I1, INDEX, Type, VectorType
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values, slots_of
from ukernel.semantics.machine import Machine

# An index for each leading dimension. Where it is None, the next operand gives it.
Position = tuple[int | None, ...]


def position_of(op: Op) -> Position:
    return numbers_of(op, "position")


def _part_at_position(op: Op, vector: Value, indices: Sequence[Value]) -> Type:
    """The type of what the op's position names, once it is sure that the position is valid."""
    type, position = vector_type(vector, op), position_of(op)
    require(len(position) <= len(type.shape), op, f"{type} does not take so many indices.")
    message = f"{op.spelling} needs one operand for each index that is not a number."
    require(position.count(None) == len(indices), op, message)
    for operand in indices:
        width_of(operand, op)
    for index, size in zip(position, type.shape, strict=False):
        message = f"an index of {type} is from 0 to {size - 1} here, or -1, but not {index}."
        require(index is None or POISON_INDEX <= index < size, op, message)
    return vector_or_number(type.shape[len(position) :], type.element)


def _extraction(op: Op) -> None:
    require_counts(op, len(op.operands) or 1, 1)
    part = _part_at_position(op, op.operands[0], op.operands[1:])
    # MLIR lets a number stand for a row of one, and the reverse.
    one_lane = vector_type(op.operands[0], op).element
    if {part, op.result.type} != {one_lane, VectorType((1,), one_lane)}:
        require_result(op, part)


@on_values("vector.extract", _extraction)
def extract(
    flow: Flow, vector: SymbolicValue, *indices: SymbolicValue, position: Position
) -> SymbolicValue:
    """The element or the smaller vector at a position. An index that is poison or out of range
    gives poison."""
    type = flow.op.result.type
    if POISON_INDEX in position:
        return flow.constant(type, "poison")
    parts = _cut(flow.use(vector), len(position), type)
    if not indices:
        return parts[cast(Point, position)]
    hits = _hits(flow, vector, indices, position)
    chosen = next(iter(parts.values()))
    with flow.tied():
        for place, is_hit in hits.items():
            chosen = flow.select(is_hit, parts[place], chosen)
    return chosen


def _insertion(op: Op) -> None:
    require_counts(op, max(len(op.operands), 2), 1)
    require_one_type(op, [op.operands[1], op.result])
    part = _part_at_position(op, op.operands[1], op.operands[2:])
    require_types(op.operands[:1], [part], op, "this position holds")


@on_values("vector.insert", _insertion)
def insert(
    flow: Flow,
    new: SymbolicValue,
    vector: SymbolicValue,
    *indices: SymbolicValue,
    position: Position,
) -> SymbolicValue:
    """The vector with the part at a position replaced. An index that is poison or out of range
    poisons all of it."""
    if POISON_INDEX in position:
        return flow.constant(vector.type, "poison")
    parts, new = _cut(flow.use(vector), len(position), new.type), flow.use(new)
    if indices:
        hits = _hits(flow, vector, indices, position)
        with flow.tied():
            for place, old in parts.items():
                parts[place] = flow.select(hits[place], new, old)
    else:
        parts[cast(Point, position)] = new
    return SymbolicValue(vector.type, slots_of(parts.values()))


def _cut(vector: SymbolicValue, depth: int, part: Type) -> dict[Point, SymbolicValue]:
    """The vector in parts, by their position in so many leading dimensions."""
    assert isinstance(vector.type, VectorType)
    size = prod(vector.type.shape[depth:])
    places = points_of(VectorType(vector.type.shape[:depth], I1))
    return {
        p: SymbolicValue(part, vector.slots[n * size : (n + 1) * size])
        for n, p in enumerate(places)
    }


def _hits(
    flow: Flow, vector: SymbolicValue, indices: Sequence[SymbolicValue], position: Position
) -> dict[Point, SymbolicValue]:
    """For each place, whether the position names it. All are poison if it names none."""
    shape = vector_type(vector, flow.op).shape[: len(position)]
    given = iter(indices)
    full = [next(given) if index is None else flow.number(index) for index in position]
    places = points_of(VectorType(shape, I1))
    hits = flow.compute(_is_each_place, full, *[I1] * len(places), shape=shape)
    return dict(zip(places, hits, strict=True))


def _is_each_place(m: Machine, *position: Bits, shape: Shape) -> tuple[Bits, ...]:
    indices = [index.resize(max(index.width, INDEX.width)) for index in position]
    place = indices[0].like(0)
    for index, size in zip(indices, shape, strict=True):
        m.poison_if(index >= size, "an index into a vector is out of range")
        place = place * size + index
    return tuple(place == number for number in range(prod(shape)))
