"""What the vector ops mean that take or replace a block of lanes, or weave two rows together."""

from __future__ import annotations

from itertools import zip_longest

from ukernel.dialects.common import elements
from ukernel.dialects.vector_lanes import (
    Point,
    lanes_of,
    numbers_of,
    points_of,
    require_result,
    result_of,
    vector_type,
)
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, require_counts, require_one_type, require_types
from ukernel.ir.types import INDEX, VectorType
from ukernel.semantics.flow import Flow, SymbolicValue, on_values


def _with_row(type: VectorType, length: int) -> VectorType:
    return VectorType((*type.shape[:-1], length), type.element)


def _row_length(type: VectorType) -> int:
    return type.shape[-1] if type.shape else 1


def _interleaving(op: Op) -> None:
    require_counts(op, 2, 1)
    require_one_type(op, op.operands)
    type = vector_type(op.operands[0], op)
    require_result(op, _with_row(type, 2 * _row_length(type)))


@on_values("vector.interleave", _interleaving)
def interleave(flow: Flow, even: SymbolicValue, odd: SymbolicValue) -> SymbolicValue:
    """The lanes of both operands, from one and the other in turn."""
    pairs = zip(flow.parts(flow.use(even)), flow.parts(flow.use(odd)), strict=True)
    return result_of(flow, (lane for pair in pairs for lane in pair))


def _deinterleaving(op: Op) -> None:
    require_counts(op, 1, 2)
    type = vector_type(op.operands[0], op)
    require(_row_length(type) % 2 == 0, op, f"the rows of {type} cannot be cut in half.")
    half = _with_row(type, _row_length(type) // 2)
    require_types(op.results, [half, half], op, f"{op.spelling} gives")


@on_values("vector.deinterleave", _deinterleaving)
def deinterleave(flow: Flow, vector: SymbolicValue) -> list[SymbolicValue]:
    """The lanes at even places, and those at odd ones."""
    lanes, type = flow.parts(flow.use(vector)), flow.op.results[0].type
    return [flow.assemble(type, lanes[start::2]) for start in (0, 1)]


def _require_block(op: Op, whole: VectorType, offsets: Point, sizes: Point, strides: int) -> None:
    message = f"{op.spelling} needs {strides} strides, all of them 1."
    require(numbers_of(op, "strides") == (1,) * strides, op, message)
    for axis, (extent, offset, size) in enumerate(zip(whole.shape, offsets, sizes, strict=False)):
        message = f"the slice does not lie inside dimension {axis} of {whole}."
        require(0 <= offset < offset + size <= extent, op, message)


def _extracting(op: Op) -> None:
    require_counts(op, 1, 1)
    whole = vector_type(op.operands[0], op)
    require(bool(whole.shape), op, f"{whole} has no dimension to slice.")
    offsets, sizes = numbers_of(op, "offsets"), numbers_of(op, "sizes")
    message = f"{op.spelling} needs as many offsets as sizes, and no more than {whole} has."
    require(len(offsets) == len(sizes) <= len(whole.shape), op, message)
    _require_block(op, whole, offsets, sizes, len(sizes))
    require_result(op, VectorType(sizes + whole.shape[len(sizes) :], whole.element))


def _moved(point: Point, offsets: Point) -> Point:
    return tuple(index + offset for index, offset in zip_longest(point, offsets, fillvalue=0))


@on_values("vector.extract_strided_slice", _extracting)
def extract_block(
    flow: Flow, vector: SymbolicValue, *, offsets: Point, **_: object
) -> SymbolicValue:
    """The block of lanes that starts at the offsets."""
    lanes = lanes_of(flow, flow.use(vector))
    return result_of(flow, (lanes[_moved(at, offsets)] for at in points_of(flow.op.result.type)))


def _inserting(op: Op) -> None:
    require_counts(op, 2, 1)
    part, whole = (vector_type(operand, op) for operand in op.operands)
    offsets, missing = numbers_of(op, "offsets"), len(whole.shape) - len(part.shape)
    fits = missing >= 0 and bool(part.shape) and part.element == whole.element
    require(fits, op, f"{part} cannot be a slice of {whole}.")
    message = f"{op.spelling} needs an offset for each dimension of {whole}."
    require(len(offsets) == len(whole.shape), op, message)
    _require_block(op, whole, offsets, (1,) * missing + part.shape, len(part.shape))
    require_result(op, whole)


@on_values("vector.insert_strided_slice", _inserting)
def insert_block(
    flow: Flow, part: SymbolicValue, vector: SymbolicValue, *, offsets: Point, **_: object
) -> SymbolicValue:
    """The vector with the block of lanes that starts at the offsets replaced."""
    lanes = lanes_of(flow, flow.use(vector))
    for point, lane in lanes_of(flow, flow.use(part)).items():
        lanes[_moved((0,) * (len(offsets) - len(point)) + point, offsets)] = lane
    return result_of(flow, lanes.values())


def _bitcast(op: Op) -> None:
    require_counts(op, 1, 1)
    before, after = types = [vector_type(value, op) for value in op.operands + op.results]
    if INDEX in (before.element, after.element):
        raise NotModeled(f"{op.spelling} of index is not modeled.", op.position)
    first, second = ((len(t.shape), t.shape[:-1], size_in_bits(t)) for t in types)
    require(first == second, op, f"the rows of {before} and {after} must have as many bits.")


@on_values("vector.bitcast", _bitcast)
def bitcast(flow: Flow, vector: SymbolicValue) -> SymbolicValue:
    """The same bits, with each row cut into other elements; the first element has the lowest. An
    element is poison if any of its bits comes from one that is."""
    repacked: SymbolicValue = elements.repack.function(flow, vector)
    return repacked
