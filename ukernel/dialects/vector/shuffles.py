"""The vector ops that rearrange lanes. Each lane moves whole, so poison stays in its lane."""

from __future__ import annotations

from math import prod

from ukernel.dialects.common import elements
from ukernel.dialects.common.elements import result_of
from ukernel.dialects.vector.shapes import (
    A_VECTOR,
    CAST,
    POISON_INDEX,
    VECTOR,
    lanes_of,
    numbers_of,
    require_result,
    vector_type,
)
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, require_counts, require_one_type, require_types
from ukernel.ir.traits import PURE
from ukernel.ir.types import INDEX, VectorType
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir.directives import Integers
from ukernel.syntax.mlir.format import Format


def _shape_cast(op: Op) -> None:
    require_counts(op, 1, 1)
    before, after = vector_type(op.operands[0], op), vector_type(op.result, op)
    same = prod(before.shape) == prod(after.shape) and before.element == after.element
    require(same, op, f"{before} and {after} must hold as many elements, of one type.")


@on_values("vector.shape_cast", _shape_cast)
def shape_cast(flow: Flow, vector: SymbolicValue) -> SymbolicValue:
    """The same elements in the same order, cut into other rows."""
    return SymbolicValue(flow.op.result.type, flow.use(vector).slots)


VECTOR.define(
    "vector.shape_cast",
    shape_cast,
    CAST,
    PURE,
    specimens="vector.shape_cast %v : vector<2xi2> to vector<1x2xi2>",
)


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


VECTOR.define(
    "vector.bitcast",
    bitcast,
    CAST,
    PURE,
    specimens="vector.bitcast %v : vector<2xi2> to vector<1xi4>",
)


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


VECTOR.define(
    "vector.transpose",
    transpose,
    Format(
        "source -> result",
        "$source `,` $permutation attr-dict `:` type($source) `to` type($result)",
        permutation=Integers(),
    ),
    PURE,
    specimens="vector.transpose %vv, [1, 0] : vector<1x2xi2> to vector<2x1xi2>",
)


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


VECTOR.define(
    "vector.shuffle",
    shuffle,
    Format(
        "a, b -> result",
        "$a `,` $b $picks attr-dict `:` type($a) `,` type($b)",
        a=A_VECTOR,
        picks=Integers("mask"),
        result=lambda a, picks: VectorType((len(picks), *a.shape[1:]), a.element),
    ),
    PURE,
    specimens="vector.shuffle %v, %v [3, -1] : vector<2xi2>, vector<2xi2>",
)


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


VECTOR.define(
    "vector.interleave",
    interleave,
    Format("a, b -> result", "$a `,` $b attr-dict `:` type($a) `->` type($result)", b="a"),
    PURE,
    specimens="vector.interleave %v, %v : vector<2xi2> -> vector<4xi2>",
)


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


VECTOR.define(
    "vector.deinterleave",
    deinterleave,
    Format(
        "source -> even, odd", "$source attr-dict `:` type($source) `->` type($even)", odd="even"
    ),
    PURE,
    specimens="vector.deinterleave %v : vector<2xi2> -> vector<1xi2>",
)
