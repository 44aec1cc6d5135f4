"""collapse_shape and expand_shape, of tensors and of memrefs: the same elements in other rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from ukernel.dialects.shaped.shapes import (
    MEMREF,
    TENSOR,
    require_alike,
    require_as_typed,
    require_at_least,
    require_indices,
    shaped,
    speculatable_if,
    with_operands,
)
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts
from ukernel.ir.slices import shape_of
from ukernel.ir.traits import PURE
from ukernel.ir.types import I1, INDEX, Extent, MemRefType, TensorType
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.directives import Attribute, MixedList
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader

# For each dimension of the collapsed shape, those of the expanded one that make it up.
Groups = tuple[tuple[int, ...], ...]


class _Reassociation(Attribute):
    """`[[0, 1], [2]]`"""

    def parse(self, reader: Reader, draft: Draft) -> Groups:
        return tuple(reader.tokens.bracketed("[", reader.values.numbers))

    def spell(self, value: Groups) -> str:
        return str(list(map(list, value)))


def _require_of_memrefs(holds: bool, op: Op, complaint: str) -> None:
    """MLIR 22 enforces some rules only on memrefs. A tensor op that breaks one has no meaning."""
    if not holds and isinstance(op.result.type, TensorType):
        raise NotModeled(f"a {op.spelling} in which {complaint} is not modeled.", op.position)
    require(holds, op, f"in {op.spelling}, {complaint}.")


def _require_groups(op: Op, expanded: Value, collapsed: Value) -> None:
    require_alike(op, op.operands[0], op.result, in_shape=False)
    types = shaped(expanded.type), shaped(collapsed.type)
    if any(isinstance(type, MemRefType) and type.layout for type in types):
        raise NotModeled(f"{op.spelling} with a layout is not modeled.", op.position)
    (many, few), groups = (type.shape for type in types), op.attributes["groups"]
    assert isinstance(groups, tuple)
    message = f"{op.spelling} needs a group for each dimension of {collapsed.type}."
    require(len(groups) == len(few), op, message)
    named = [axis for group in groups for axis in group]
    message = f"the groups must name each dimension of {expanded.type} once, in order."
    require(not few or (all(groups) and named == list(range(len(many)))), op, message)
    _require_of_memrefs(bool(few) or set(many) <= {1}, op, "a size other than 1 is in no group")
    for group, size in zip(groups, few, strict=True):
        sizes = [many[axis] for axis in group]
        wanted = None if None in sizes else prod(sizes)
        made = "a dynamic size" if wanted is None else f"the size {wanted}"
        require(size == wanted, op, f"the dimensions {list(group)} of {expanded.type} make {made}.")


def _reshaped(flow: Flow, view: View, sizes: Sequence[SymbolicValue]) -> SymbolicValue:
    type = shaped(flow.op.result.type)
    # A tensor may be a slice of another, with gaps. A memref without a layout has none.
    dense = view.copied() if isinstance(type, TensorType) else view
    after = (sizes[axis + 1 :] for axis in range(len(sizes)))
    strides = [flow.compute(formulas.product, [flow.number(1), *each], INDEX)[0] for each in after]
    return replace(dense, sizes=sizes, strides=strides).whole(type)


def _collapsing(op: Op) -> None:
    require_counts(op, 1, 1)
    _require_groups(op, op.operands[0], op.result)


@on_values("collapse_shape", _collapsing)
def collapse(flow: Flow, whole: SymbolicValue, *, groups: Groups) -> SymbolicValue:
    """The same elements in the same order, with each group of dimensions joined into one."""
    view = View.unchecked(flow, whole)
    joined = ([view.sizes[axis] for axis in group] for group in groups)
    return _reshaped(
        flow, view, [flow.compute(formulas.product, each, INDEX)[0] for each in joined]
    )


_COLLAPSE = Format(
    "source -> result",
    "$source $groups attr-dict `:` type($source) `into` type($result)",
    groups=_Reassociation("reassociation"),
)
TENSOR.define(
    "tensor.collapse_shape",
    collapse,
    _COLLAPSE,
    PURE,
    specimens="tensor.collapse_shape %matrix [[0, 1]] : tensor<?x?xi2> into tensor<?xi2>",
)
MEMREF.define(
    "memref.collapse_shape",
    collapse,
    _COLLAPSE,
    PURE,
    specimens="memref.collapse_shape %m [[0]] : memref<2xi2> into memref<2xi2>",
)


def _expanding(op: Op) -> None:
    require_at_least(op, 1, 1)
    _require_groups(op, op.result, op.operands[0])
    sizes, shape = op.attributes["sizes"], shaped(op.result.type).shape
    assert isinstance(sizes, tuple)
    message = f"the output_shape needs a size for each dimension of {op.result.type}."
    require(len(sizes) == len(shape), op, message)
    require_indices(op, op.operands[1:], sizes.count(None), "each dynamic size")
    agree = all(typed in (None, size) for size, typed in zip(sizes, shape, strict=True))
    _require_of_memrefs(agree, op, "the output_shape is not the result's")


def _multiply_to(m: Machine, total: Bits, *sizes: Bits) -> Bits:
    """Whether the sizes multiply to the total. Division cannot overflow, as a product could."""
    rest, divides, is_empty = total, total != 0, total != total
    for size in sizes:
        m.ub_if(size.is_negative, "a size is negative")
        is_empty |= size == 0
        divides &= (size != 0) & (rest % size == 0)
        rest //= size
    return (is_empty & (total == 0)) | (divides & (rest == 1))


@on_values("expand_shape", _expanding)
def expand(
    flow: Flow,
    whole: SymbolicValue,
    *operands: SymbolicValue,
    groups: Groups,
    sizes: tuple[Extent, ...],
) -> SymbolicValue:
    """The same elements in the same order, with each dimension cut into a group. Sizes that do
    not multiply to that dimension's are UB."""
    view, given = View.unchecked(flow, whole), with_operands(flow, sizes, operands)
    shape = shaped(flow.op.result.type).shape
    if None in shape:
        for value in (whole, *operands):
            flow.require_number(value, f"an operand of {flow.op.spelling} is {{}}")
        require_as_typed(flow, given, shape, "a size")
        for group, total in zip(groups, view.sizes, strict=True):
            (fits,) = flow.compute(_multiply_to, [total, *(given[axis] for axis in group)], I1)
            flow.ub_unless(fits, f"the sizes of {flow.op.spelling} do not fit its operand")
    return _reshaped(flow, view, given)


_EXPAND = Format(
    "source, sizes* -> result",
    "$source $groups `output_shape` $sizes attr-dict `:` type($source) `into` type($result)",
    groups=_Reassociation("reassociation"),
    sizes=MixedList("static_output_shape"),
)
_IF_STATIC = speculatable_if("if its shape is static", lambda op: None not in shape_of(op.result))
TENSOR.define(
    "tensor.expand_shape",
    expand,
    _EXPAND,
    _IF_STATIC,
    specimens="""
        tensor.expand_shape %t [[0, 1]] output_shape [1, 2] : tensor<2xi2> into tensor<1x2xi2>
        tensor.expand_shape %d [[0, 1]] output_shape [%i, %i] : tensor<?xi2> into tensor<?x?xi2>""",
)
MEMREF.define(
    "memref.expand_shape",
    expand,
    _EXPAND,
    _IF_STATIC,
    specimens="""
        memref.expand_shape %m [[0, 1]] output_shape [1, 2] : memref<2xi2> into memref<1x2xi2>
        memref.expand_shape %n [[0, 1]] output_shape [%i, 2] : memref<?xi2> into memref<?x2xi2>""",
)
