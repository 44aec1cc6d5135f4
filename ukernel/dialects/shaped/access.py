"""The ops that read or write the elements of a tensor or a memref, or ask for its sizes."""

from functools import partial

from ukernel.dialects.common import unspecified_order
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.shapes import A_MEMREF, A_TENSOR, MEMREF, TENSOR
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import TypeRule
from ukernel.ir.rules import require
from ukernel.ir.slices import is_below, shape_of
from ukernel.ir.traits import COPIES_MEMORY, OPAQUE, PURE, READS_MEMORY, WRITES_MEMORY
from ukernel.ir.types import I32, INDEX, TensorType
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.directives import Boolean, Integer
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.reader import Reader


def indexing(at: int) -> TypeRule:
    """The rule of an op whose indices follow the operand `at`."""

    def rule(op: Op) -> None:
        type, indices = shapes.shaped(op.operands[at].type), op.operands[at + 1 :]
        shapes.require_indices(op, indices, len(type.shape), f"each dimension of {type}")

    return rule


def _is_inside(tensor: Value, *indices: Value) -> bool:
    return all(map(is_below, indices, shape_of(tensor)))


_IF_INSIDE = "if constants show that it is inside"

# Reading an element


def _reading_format(kind: TypeLimit) -> Format:
    return Format(
        "whole, indices* -> result",
        "$whole `[` $indices `]` attr-dict `:` type($whole)",
        whole=kind,
        indices=INDEX,
        result=lambda whole: whole.element,
    )


@TENSOR.op(
    "tensor.extract",
    _reading_format(A_TENSOR),
    shapes.speculatable_if(_IF_INSIDE, lambda op: _is_inside(*op.operands)),
    indexing(0),
    name="read_element",
    shaped=ShapedUse(indexes=0, takes_any_layout=True),
    specimens=[f"tensor.extract %t[{at}] : tensor<2xi2>" for at in ("%i", "%c1", "%c2")],
)
def read_element(flow: Flow, whole: SymbolicValue, *indices: SymbolicValue) -> SymbolicValue:
    """The element at these indices. One that is out of bounds, or poison, is UB."""
    is_ours = isinstance(whole.type, TensorType) and flow.semantics.bounds == "ub"
    is_ours = is_ours and not _is_inside(*flow.op.operands)
    is_lenient = is_ours and not shapes.OUT_OF_BOUNDS.holds()
    return View.of(flow, whole).load(indices, is_lenient=is_lenient)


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


@TENSOR.op(
    "tensor.insert",
    Format(
        "element, tensor, indices* -> result",
        "$element `into` $tensor `[` $indices `]` attr-dict `:` type($tensor)",
        element=lambda tensor: tensor.element,
        tensor=A_TENSOR,
        indices=INDEX,
        result="tensor",
    ),
    shapes.speculatable_if(_IF_INSIDE, lambda op: _is_inside(*op.operands[1:])),
    indexing(1),
    shaped=ShapedUse(indexes=1),
    specimens=[f"tensor.insert %x into %t[{at}] : tensor<2xi2>" for at in ("%i", "%c1", "%c2")],
)
def insert(
    flow: Flow, element: SymbolicValue, tensor: SymbolicValue, *indices: SymbolicValue
) -> SymbolicValue:
    """A copy with one element replaced. An index that is out of bounds, or poison, is UB."""
    view, ones = View.of(flow, tensor), [flow.number(1)] * len(indices)

    def make() -> View:
        copy = view.copied()
        copy.store(element, indices)
        return copy

    return shapes.tensor_if_inside(
        flow, view.has_room_for(indices, ones, ones), "an index", view.sizes, make
    )


@MEMREF.op(
    "memref.store",
    Format(
        "element, memref, indices* ->",
        "$element `,` $memref `[` $indices `]` attr-dict `:` type($memref)",
        element=lambda memref: memref.element,
        memref=A_MEMREF,
        indices=INDEX,
    ),
    WRITES_MEMORY,
    indexing(1),
    shaped=ShapedUse(indexes=1, writes=1, takes_any_layout=True),
    specimens="memref.store %x, %m[%c0] : memref<2xi2>",
)
def store(
    flow: Flow, element: SymbolicValue, memref: SymbolicValue, *indices: SymbolicValue
) -> None:
    """Write one element. An index that is out of bounds, or poison, is UB."""
    View.of(flow, memref).store(element, indices)


@MEMREF.op(
    "memref.copy",
    Format("from, to ->", "$from `,` $to attr-dict `:` type($from) `to` type($to)"),
    COPIES_MEMORY,
    lambda op: shapes.require_alike(op, *op.operands, in_space=False),
    shaped=ShapedUse(writes=1, takes_any_layout=True),
    specimens="memref.copy %m, %n : memref<2xi2> to memref<?xi2>",
)
def copy(flow: Flow, source: SymbolicValue, target: SymbolicValue) -> None:
    """Copy each element to the same indices. Shapes that differ are UB."""
    read, written = View.of(flow, source), View.of(flow, target)
    written.require_sizes(read.sizes, "memref.copy gets two shapes that differ")
    # An overlap is UB in one lowering and not in another, and MLIR says nothing of it.
    unspecified_order.forbid_overlap(written, read, may_coincide=True)
    if shapes.as_memref(target.type).layout:
        unspecified_order.forbid_shared_places(written)
    written.copy_from(read)


class _Either(Boolean):
    """One word for false, and another for true."""

    def __init__(self, *words: str) -> None:
        super().__init__()
        self.words = words

    def parse(self, reader: Reader, draft: Draft) -> bool:
        return read_choice(reader.tokens, self.words, " or ".join(self.words)) == self.words[1]

    def parse_entry(self, reader: Reader, draft: Draft) -> bool:
        return reader.values.boolean()

    def spell(self, value: bool) -> str:
        return self.words[value]


_PREFETCH = Format(
    "memref, indices* ->",
    "$memref `[` $indices `]` `,` $isWrite `,` `locality` `<` $localityHint `>` `,` $isDataCache "
    "attr-dict `:` type($memref)",
    memref=A_MEMREF,
    indices=INDEX,
    isWrite=_Either("read", "write"),
    localityHint=Integer(type=I32),
    isDataCache=_Either("instr", "data"),
)


def _prefetching(op: Op) -> None:
    indexing(0)(op)
    require(op.attributes["localityHint"] in range(4), op, "the locality must be from 0 to 3.")


@MEMREF.op(
    "memref.prefetch",
    _PREFETCH,
    OPAQUE,
    _prefetching,
    specimens="memref.prefetch %m[%i], read, locality<3>, data : memref<2xi2>",
)
def prefetch(flow: Flow, *operands: SymbolicValue, **hints: object) -> None:
    """A hint to the cache, which does nothing that a program could tell."""


# Sizes


def _dimension(op: Op) -> None:
    type = shapes.shaped_type(op, op.operands[0])
    require(bool(type.shape), op, f"{type} has no dimension for {op.spelling} to measure.")


def _size_at(m: Machine, axis: Bits, *sizes: Bits) -> Bits:
    m.ub_if(axis >= len(sizes), "there is no dimension of that number")
    found = sizes[0]
    for place, size in enumerate(sizes[1:], 1):
        found = choose(axis == place, size, found)
    return found


_DIM = Format(
    "whole, axis -> result",
    "attr-dict $whole `,` $axis attr-dict `:` type($whole)",
    axis=INDEX,
    result=INDEX,
)
_RANK = partial(Format, "whole -> result", "$whole attr-dict `:` type($whole)", result=INDEX)
_IF_AXIS_EXISTS = shapes.speculatable_if(
    "if the dimension is a constant below the rank",
    lambda op: is_below(op.operands[1], len(shape_of(op.operands[0]))),
)


@TENSOR.op(
    "tensor.dim",
    _DIM,
    _IF_AXIS_EXISTS,
    _dimension,
    name="dim",
    shaped=ShapedUse(takes_any_layout=True),
    specimens=["tensor.dim %d, %i : tensor<?xi2>", "tensor.dim %d, %c0 : tensor<?xi2>"],
)
def dimension(flow: Flow, whole: SymbolicValue, axis: SymbolicValue) -> SymbolicValue:
    """The size of one dimension. To ask for one that is not there is UB."""
    flow.require_number(axis, f"the dimension for {flow.op.spelling} is {{}}")
    return flow.compute(_size_at, [axis, *View.unchecked(flow, whole).sizes], INDEX)[0]


MEMREF.define(
    "memref.dim",
    dimension,
    _DIM,
    _IF_AXIS_EXISTS,
    specimens=["memref.dim %n, %i : memref<?xi2>", "memref.dim %n, %c0 : memref<?xi2>"],
)


@TENSOR.op(
    "tensor.rank",
    _RANK(whole=A_TENSOR),
    PURE,
    name="rank",
    specimens="tensor.rank %d : tensor<?xi2>",
)
def rank(flow: Flow, whole: SymbolicValue) -> SymbolicValue:
    """How many dimensions its type has."""
    return flow.number(len(shapes.shaped(whole.type).shape))


MEMREF.define(
    "memref.rank", rank, _RANK(whole=A_MEMREF), PURE, specimens="memref.rank %n : memref<?xi2>"
)

TENSOR.declared_in_mlir_22("pure", "extract insert")
