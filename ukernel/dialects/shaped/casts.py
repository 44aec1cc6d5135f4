"""The ops that give the same tensor or memref under another type, or take its descriptor apart."""

from __future__ import annotations

from dataclasses import replace

from ukernel.dialects.shaped.shapes import (
    MEMREF,
    TENSOR,
    as_memref,
    as_tensor,
    may_agree,
    of_kind,
    require_alike,
    require_as_typed,
    shaped,
    speculatable_if,
)
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, require_counts, require_types
from ukernel.ir.slices import layout_of
from ukernel.ir.traits import PURE
from ukernel.ir.types import I1, INDEX, Extent, MemRefType, Type
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.readings import reads_loosely
from ukernel.syntax.mlir.format import Format


def _casting(op: Op) -> None:
    require_counts(op, 1, 1)
    require_alike(op, op.operands[0], op.result)
    before, after = op.operands[0].type, op.result.type
    if isinstance(before, MemRefType) and isinstance(after, MemRefType):
        a, b = layout_of(before), layout_of(after)
        agree = may_agree((a.offset, *a.strides), (b.offset, *b.strides))
        message = f"{op.spelling} cannot go from {before} to {after}: the layouts differ."
        require(agree or before.layout == after.layout, op, message)


def _static_numbers(type: Type) -> tuple[Extent, ...]:
    """Its sizes, and for a memref also its offset and its strides. None stands for a `?`."""
    if isinstance(type, MemRefType):
        return (*type.shape, layout_of(type).offset, *layout_of(type).strides)
    return shaped(type).shape


def _claims_nothing_new(op: Op) -> bool:
    known, claimed = _static_numbers(op.operands[0].type), _static_numbers(op.result.type)
    return all(claim in (None, each) for each, claim in zip(known, claimed, strict=True))


_CAST = Format("source -> result", "$source attr-dict `:` type($source) `to` type($result)")


@on_values("tensor.cast", _casting, shaped=ShapedUse(is_cast=True))
def cast_tensor(flow: Flow, tensor: SymbolicValue) -> SymbolicValue:
    """The same tensor, under a type that knows more or fewer sizes. A wrong size is UB."""
    view, type = View.of(flow, tensor), as_tensor(flow.op.result.type)
    require_as_typed(flow, view.sizes, type.shape, "a size")
    return view.whole(type)


TENSOR.define(
    "tensor.cast",
    cast_tensor,
    _CAST,
    speculatable_if("if it claims no size that was unknown", _claims_nothing_new),
    specimens="""
        tensor.cast %d : tensor<?xi2> to tensor<2xi2>
        tensor.cast %t : tensor<2xi2> to tensor<?xi2>""",
)


def give_up_on_gaps(view: View, type: MemRefType) -> None:
    """A type without a layout promises contiguous rows. MLIR does not say what happens if the
    strides break that promise, so those inputs are not modeled."""
    if type.layout is None and None in layout_of(type).strides:
        (has_gaps,) = view.flow.compute(_has_gaps, [*view.sizes, *view.strides], I1)
        view.flow.give_up_if(has_gaps, f"a {type} is given strides that leave gaps")


def _has_gaps(m: Machine, *numbers: Bits) -> Bits:
    sizes, strides = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
    wanted, has_gaps = sizes[0].like(1), sizes[0] != sizes[0]
    for size, stride in zip(reversed(sizes), reversed(strides), strict=True):
        has_gaps |= (size > 1) & (stride != wanted)
        wanted = wanted * size
    return has_gaps & (wanted != 0)


@on_values("memref.cast", _casting, shaped=ShapedUse(is_cast=True, is_view=True))
def cast_memref(flow: Flow, memref: SymbolicValue) -> SymbolicValue:
    """The same memref, under a type that knows more or less of it. A false claim is UB,
    or aborts."""
    view, type = View.unchecked(flow, memref), as_memref(flow.op.result.type)
    if not _claims_nothing_new(flow.op):
        view, layout = View.of(flow, memref), layout_of(type)
        # MLIR describes the cast as an assertion, but declares it pure and lowers it to nothing.
        aborts = not reads_loosely(flow, "a false claim of {}", usually=True)
        require_as_typed(flow, view.sizes, type.shape, "a size", aborts=aborts)
        require_as_typed(flow, view.strides, layout.strides, "a stride", aborts=aborts)
        require_as_typed(flow, [view.offset], [layout.offset], "the offset", aborts=aborts)
    give_up_on_gaps(view, type)
    return view.whole(type)


MEMREF.define(
    "memref.cast",
    cast_memref,
    _CAST,
    speculatable_if("if it claims nothing that was unknown", _claims_nothing_new),
    specimens="""
        memref.cast %n : memref<?xi2> to memref<2xi2>
        memref.cast %m : memref<2xi2> to memref<?xi2>""",
)


def _metadata(op: Op) -> None:
    require_counts(op, 1, None)
    type = of_kind(op, op.operands[0], MemRefType)
    wanted: list[Type] = [MemRefType((), type.element), *[INDEX] * (1 + 2 * len(type.shape))]
    require_types(op.results, wanted, op, f"{op.spelling} gives")


@on_values("memref.extract_strided_metadata", _metadata, shaped=ShapedUse(may_stray=True))
def extract_strided_metadata(flow: Flow, memref: SymbolicValue) -> list[SymbolicValue]:
    """A memref of the start of its memory, then its offset, its sizes and its strides."""
    view = View.unchecked(flow, flow.use(memref))
    start = replace(view, offset=flow.spoiled_by(flow.number(0), view.offset)).along(())
    return [start.whole(flow.op.results[0].type), view.offset, *view.sizes, *view.strides]


MEMREF.define(
    "memref.extract_strided_metadata",
    extract_strided_metadata,
    Format("memref -> results+", "$memref `:` type($memref) `->` type($results) attr-dict"),
    PURE,
    specimens="""
        memref.extract_strided_metadata %m : memref<2xi2> -> memref<i2>, index, index, index""",
)
