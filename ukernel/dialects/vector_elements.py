"""What the vector ops mean that move lanes. Each lane moves whole, so poison stays in its lane."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from ukernel.dialects.vector_lanes import (
    POISON_INDEX,
    Point,
    lanes_of,
    numbers_of,
    points_of,
    require_result,
    result_of,
    vector_type,
)
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts, require_types
from ukernel.ir.types import INDEX, VectorType
from ukernel.semantics.flow import Flow, SymbolicValue, on_values


def _broadcast(op: Op) -> None:
    require_counts(op, 1, 1)
    before, after = op.operands[0].type, vector_type(op.result, op)
    source = before if isinstance(before, VectorType) else VectorType((), before)
    pairs = zip(reversed(source.shape), reversed(after.shape), strict=False)
    fits = len(source.shape) <= len(after.shape) and all(old in (1, new) for old, new in pairs)
    message = f"{before} cannot be stretched to {after}."
    require(fits and source.element == after.element, op, message)


@on_values("vector.broadcast", _broadcast)
def broadcast(flow: Flow, source: SymbolicValue) -> SymbolicValue:
    """Copies of the operand, along new leading dimensions and along those of size 1."""
    lanes = lanes_of(flow, flow.use(source))
    shape = source.type.shape if isinstance(source.type, VectorType) else ()

    def origin(point: Point) -> Point:
        trailing = point[len(point) - len(shape) :]
        return tuple(index % size for index, size in zip(trailing, shape, strict=True))

    return result_of(flow, (lanes[origin(point)] for point in points_of(flow.op.result.type)))


def _require_elements(op: Op, elements: Sequence[Value], vector: Value) -> None:
    type = vector_type(vector, op)
    count = prod(type.shape)
    require(len(elements) == count, op, f"{type} has {count} elements, not {len(elements)}.")
    require_types(elements, [type.element] * count, op, f"{type} holds")


def _from_elements(op: Op) -> None:
    require_counts(op, None, 1)
    _require_elements(op, op.operands, op.result)


@on_values("vector.from_elements", _from_elements)
def from_elements(flow: Flow, *elements: SymbolicValue) -> SymbolicValue:
    """A vector of these elements, row by row."""
    return result_of(flow, map(flow.use, elements))


def _to_elements(op: Op) -> None:
    require_counts(op, 1, None)
    _require_elements(op, op.results, op.operands[0])


@on_values("vector.to_elements", _to_elements)
def to_elements(flow: Flow, vector: SymbolicValue) -> list[SymbolicValue]:
    """The elements of a vector, row by row."""
    return flow.parts(flow.use(vector))


def _step(op: Op) -> None:
    require_counts(op, 0, 1)
    type = vector_type(op.result, op)
    message = f"{op.spelling} gives one row of index values, not {type}."
    require(len(type.shape) == 1 and type.element == INDEX, op, message)


@on_values("vector.step", _step)
def step(flow: Flow) -> SymbolicValue:
    """The numbers 0, 1, 2 and so on."""
    return result_of(flow, (flow.number(index) for (index,) in points_of(flow.op.result.type)))


def _shape_cast(op: Op) -> None:
    require_counts(op, 1, 1)
    before, after = vector_type(op.operands[0], op), vector_type(op.result, op)
    same = prod(before.shape) == prod(after.shape) and before.element == after.element
    require(same, op, f"{before} and {after} must hold as many elements, of one type.")


@on_values("vector.shape_cast", _shape_cast)
def shape_cast(flow: Flow, vector: SymbolicValue) -> SymbolicValue:
    """The same elements in the same order, cut into other rows."""
    return SymbolicValue(flow.op.result.type, flow.use(vector).slots)


def _transpose(op: Op) -> None:
    require_counts(op, 1, 1)
    type, order = vector_type(op.operands[0], op), numbers_of(op, "permutation")
    message = f"{list(order)} must name each dimension of {type} once."
    require(sorted(order) == list(range(len(type.shape))), op, message)
    require_result(op, VectorType(tuple(type.shape[dim] for dim in order), type.element))


@on_values("vector.transpose", _transpose)
def transpose(flow: Flow, vector: SymbolicValue, *, permutation: tuple[int, ...]) -> SymbolicValue:
    """The vector with its dimensions in the order that the permutation lists."""
    lanes = lanes_of(flow, flow.use(vector))
    order = sorted(lanes, key=lambda point: [point[dim] for dim in permutation])
    return flow.assemble(flow.op.result.type, [lanes[point] for point in order])


def _shuffle(op: Op) -> None:
    require_counts(op, 2, 1)
    first, second = (vector_type(operand, op) for operand in op.operands)
    alike = (len(first.shape), first.shape[1:]) == (len(second.shape), second.shape[1:])
    message = f"{first} and {second} may differ only in their first size."
    require(alike and first.element == second.element, op, message)
    picks, count = numbers_of(op, "picks"), prod(first.shape[:1]) + prod(second.shape[:1])
    require(bool(picks), op, f"{op.spelling} must pick something.")
    for pick in picks:
        message = f"{op.spelling} picks from 0 to {count - 1}, or -1 for poison, but not {pick}."
        require(POISON_INDEX <= pick < count, op, message)
    require_result(op, VectorType((len(picks), *first.shape[1:]), first.element))


@on_values("vector.shuffle", _shuffle)
def shuffle(
    flow: Flow, first: SymbolicValue, second: SymbolicValue, *, picks: tuple[int, ...]
) -> SymbolicValue:
    """The listed rows or elements of both operands, counted on from one to the other. -1 picks
    poison."""
    type = vector_type(first, flow.op)
    lanes = flow.parts(flow.use(first)) + flow.parts(flow.use(second))
    size = prod(type.shape[1:])
    poison = flow.constant(type.element, "poison")
    return result_of(
        flow,
        (
            poison if pick == POISON_INDEX else lanes[pick * size + offset]
            for pick in picks
            for offset in range(size)
        ),
    )
