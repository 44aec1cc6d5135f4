"""The ops that read or write the elements of a tensor or a memref, or ask for its sizes."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.dialects.common import unspecified_order
from ukernel.dialects.shaped.shapes import (
    A_MEMREF,
    A_TENSOR,
    MEMREF,
    TENSOR,
    as_memref,
    require_alike,
    require_at_least,
    require_indices,
    shaped,
    shaped_type,
    speculatable_if,
    tensor_if_inside,
)
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts, require_one_type, require_types
from ukernel.ir.slices import is_below, shape_of
from ukernel.ir.traits import COPIES_MEMORY, PURE, READS_MEMORY, WRITES_MEMORY
from ukernel.ir.types import INDEX
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format


def _require_place(op: Op, element: Value, whole: Value, indices: Sequence[Value]) -> None:
    type = shaped_type(op, whole)
    require_types([element], [type.element], op, f"{type} holds")
    require_indices(op, indices, len(type.shape), f"each dimension of {type}")


def _is_inside(tensor: Value, *indices: Value) -> bool:
    return all(map(is_below, indices, shape_of(tensor)))


_IF_INSIDE = "if constants show that it is inside"

# Reading an element


def _reading(op: Op) -> None:
    require_at_least(op, 1, 1)
    _require_place(op, op.result, op.operands[0], op.operands[1:])


@on_values("read_element", _reading, shaped=ShapedUse(indexes=0, takes_any_layout=True))
def read_element(flow: Flow, whole: SymbolicValue, *indices: SymbolicValue) -> SymbolicValue:
    """The element at these indices. One that is out of bounds, or poison, is UB."""
    return View.of(flow, whole).load(indices)


def _reading_format(kind: TypeLimit) -> Format:
    text = "$whole `[` $indices `]` attr-dict `:` type($whole)"
    return Format(
        "whole, indices* -> result",
        text,
        whole=kind,
        indices=INDEX,
        result=lambda whole: whole.element,
    )


TENSOR.define(
    "tensor.extract",
    read_element,
    _reading_format(A_TENSOR),
    speculatable_if(_IF_INSIDE, lambda op: _is_inside(*op.operands)),
    specimens=[f"tensor.extract %t[{at}] : tensor<2xi2>" for at in ("%i", "%c1", "%c2")],
)
MEMREF.define(
    "memref.load",
    read_element,
    _reading_format(A_MEMREF),
    READS_MEMORY,
    specimens="memref.load %m[%i] : memref<2xi2>",
    twins="""
        %a = memref.load %m[%c0] : memref<2xi2>
        vector.print %a : i2
        memref.store %x, %m[%c0] : memref<2xi2>
        %b = memref.load %m[%c0] : memref<2xi2>
        vector.print %b : i2""",
)

# Writing elements


def _inserting(op: Op) -> None:
    require_at_least(op, 2, 1)
    _require_place(op, op.operands[0], op.operands[1], op.operands[2:])
    require_one_type(op, [op.operands[1], op.result])


@on_values("tensor.insert", _inserting, shaped=ShapedUse(indexes=1))
def insert(
    flow: Flow, element: SymbolicValue, tensor: SymbolicValue, *indices: SymbolicValue
) -> SymbolicValue:
    """A copy with one element replaced. An index that is out of bounds, or poison, is UB."""
    view, ones = View.of(flow, tensor), [flow.number(1)] * len(indices)

    def make() -> View:
        copy = view.copied()
        copy.store(element, indices)
        return copy

    return tensor_if_inside(
        flow, view.has_room_for(indices, ones, ones), "an index", view.sizes, make
    )


TENSOR.define(
    "tensor.insert",
    insert,
    Format(
        "element, tensor, indices* -> result",
        "$element `into` $tensor `[` $indices `]` attr-dict `:` type($tensor)",
        element=lambda tensor: tensor.element,
        tensor=A_TENSOR,
        indices=INDEX,
        result="tensor",
    ),
    speculatable_if(_IF_INSIDE, lambda op: _is_inside(*op.operands[1:])),
    specimens=[f"tensor.insert %x into %t[{at}] : tensor<2xi2>" for at in ("%i", "%c1", "%c2")],
)


def _storing(op: Op) -> None:
    require_at_least(op, 2, 0)
    _require_place(op, op.operands[0], op.operands[1], op.operands[2:])


@on_values("memref.store", _storing, shaped=ShapedUse(indexes=1, writes=1, takes_any_layout=True))
def store(
    flow: Flow, element: SymbolicValue, memref: SymbolicValue, *indices: SymbolicValue
) -> None:
    """Write one element. An index that is out of bounds, or poison, is UB."""
    View.of(flow, memref).store(element, indices)


MEMREF.define(
    "memref.store",
    store,
    Format(
        "element, memref, indices* ->",
        "$element `,` $memref `[` $indices `]` attr-dict `:` type($memref)",
        element=lambda memref: memref.element,
        memref=A_MEMREF,
        indices=INDEX,
    ),
    WRITES_MEMORY,
    specimens="memref.store %x, %m[%c0] : memref<2xi2>",
)


def _copying(op: Op) -> None:
    require_counts(op, 2, 0)
    require_alike(op, *op.operands)


@on_values("memref.copy", _copying, shaped=ShapedUse(writes=1, takes_any_layout=True))
def copy(flow: Flow, source: SymbolicValue, target: SymbolicValue) -> None:
    """Copy each element to the same indices. Shapes that differ are UB."""
    read, written = View.of(flow, source), View.of(flow, target)
    written.require_sizes(read.sizes, "memref.copy gets two shapes that differ")
    # An overlap is UB in one lowering and not in another, and MLIR says nothing of it.
    unspecified_order.forbid_overlap(written, read, may_coincide=True)
    if as_memref(target.type).layout:
        unspecified_order.forbid_shared_places(written)
    written.copy_from(read)


MEMREF.define(
    "memref.copy",
    copy,
    Format("from, to ->", "$from `,` $to attr-dict `:` type($from) `to` type($to)"),
    COPIES_MEMORY,
    specimens="memref.copy %m, %n : memref<2xi2> to memref<?xi2>",
)

# Sizes


def _dimension(op: Op) -> None:
    require_counts(op, 2, 1)
    type = shaped_type(op, op.operands[0])
    require(bool(type.shape), op, f"{type} has no dimension for {op.spelling} to measure.")
    require_types([op.operands[1], op.result], [INDEX, INDEX], op, f"{op.spelling} needs")


@on_values("dim", _dimension, shaped=ShapedUse(takes_any_layout=True))
def dimension(flow: Flow, whole: SymbolicValue, axis: SymbolicValue) -> SymbolicValue:
    """The size of one dimension. To ask for one that is not there is UB."""
    flow.require_number(axis, f"the dimension for {flow.op.spelling} is {{}}")
    return flow.compute(_size_at, [axis, *View.unchecked(flow, whole).sizes], INDEX)[0]


def _size_at(m: Machine, axis: Bits, *sizes: Bits) -> Bits:
    m.ub_if(axis >= len(sizes), "there is no dimension of that number")
    found = sizes[0]
    for place, size in enumerate(sizes[1:], 1):
        found = choose(axis == place, size, found)
    return found


def _ranking(op: Op) -> None:
    require_counts(op, 1, 1)
    shaped_type(op, op.operands[0])
    require_types(op.results, [INDEX], op, f"{op.spelling} gives")


@on_values("rank", _ranking)
def rank(flow: Flow, whole: SymbolicValue) -> SymbolicValue:
    """How many dimensions its type has."""
    return flow.number(len(shaped(whole.type).shape))


_DIM = Format(
    "whole, axis -> result",
    "attr-dict $whole `,` $axis attr-dict `:` type($whole)",
    axis=INDEX,
    result=INDEX,
)
_RANK = Format("whole -> result", "$whole attr-dict `:` type($whole)", result=INDEX)
_IF_AXIS_EXISTS = speculatable_if(
    "if the dimension is a constant below the rank",
    lambda op: is_below(op.operands[1], len(shape_of(op.operands[0]))),
)
TENSOR.define(
    "tensor.dim",
    dimension,
    _DIM,
    _IF_AXIS_EXISTS,
    specimens=["tensor.dim %d, %i : tensor<?xi2>", "tensor.dim %d, %c0 : tensor<?xi2>"],
)
MEMREF.define(
    "memref.dim",
    dimension,
    _DIM,
    _IF_AXIS_EXISTS,
    specimens=["memref.dim %n, %i : memref<?xi2>", "memref.dim %n, %c0 : memref<?xi2>"],
)
TENSOR.define("tensor.rank", rank, _RANK, PURE, specimens="tensor.rank %d : tensor<?xi2>")
MEMREF.define("memref.rank", rank, _RANK, PURE, specimens="memref.rank %n : memref<?xi2>")

TENSOR.declared_in_mlir_22("pure", "extract insert")
