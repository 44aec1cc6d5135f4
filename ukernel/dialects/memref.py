"""MLIR's memref dialect. A memref refers to memory, which other memrefs may share.

Where MLIR is silent, we follow its lowering to LLVM.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ukernel.dialects import reshaping, shaped_rules
from ukernel.dialects.common import open_order
from ukernel.dialects.shaped import (
    MEASURES,
    SLICES,
    claims_nothing,
    dimension,
    rank,
    read_element,
    reduced,
    require_as_typed,
    safe,
    sizes_of_result,
    slice_fits,
    slice_lists,
)
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.slices import Slice, layout_of, sliced_memref
from ukernel.ir.traits import ALLOCATES, COPIES_MEMORY, MEMORY, PURE, READS_MEMORY, WRITES_MEMORY
from ukernel.ir.types import I1, I64, Extent, MemRefType, Type
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.objects import ObjectKind
from ukernel.semantics.readings import reads_loosely
from ukernel.syntax.mlir import shaped_forms as forms
from ukernel.syntax.mlir.forms import Cast
from ukernel.syntax.mlir.reshaping_forms import Metadata, Rank, Regrouping


def _memref(type: Type) -> MemRefType:
    assert isinstance(type, MemRefType)
    return type


# Lifetimes


def _allocate(flow: Flow, dynamic: Sequence[SymbolicValue], kind: ObjectKind) -> View:
    type, sizes = _memref(flow.op.result.type), sizes_of_result(flow, dynamic)
    align = flow.op.attributes.get("alignment", 1)
    assert isinstance(align, int)
    if type.layout is None:
        return View.allocate(flow, type.element, sizes, kind, align=align)
    offset, *strides = (number or 0 for number in (type.layout.offset, *type.layout.strides))
    if dynamic or min(offset, *strides, 0) < 0:
        message = "to allocate with a layout is modeled for static sizes and no negative stride."
        raise NotModeled(message, flow.op.position)
    reach = sum(((size or 1) - 1) * step for size, step in zip(type.shape, strides, strict=True))
    span = flow.number(min(offset + reach + 1, access.LARGEST_OBJECT + 1))
    view = View.allocate(flow, type.element, [span], kind, align=align)
    steps = [flow.number(stride) for stride in strides]
    return replace(view, offset=flow.number(offset), sizes=sizes, strides=steps)


@on_values("memref.alloc", shaped_rules.allocation)
def alloc(flow: Flow, *sizes: SymbolicValue, alignment: int = 1) -> SymbolicValue:
    """Uninitialized memory on the heap. A negative size is UB."""
    return _allocate(flow, sizes, ObjectKind.HEAP).whole(flow.op.result.type)


@on_values("memref.alloca", shaped_rules.allocation)
def alloca(flow: Flow, *sizes: SymbolicValue, alignment: int = 1) -> SymbolicValue:
    """Uninitialized memory that lives until its function returns. A negative size is UB."""
    holder = flow.op.parent
    while isinstance(holder, Op):
        # MLIR says that it dies with the iteration, but the lowering lets it live on.
        if holder.name == "for" and any(isinstance(r.type, MemRefType) for r in holder.results):
            message = "memref.alloca in an scf.for that yields a memref is not modeled."
            raise NotModeled(message, flow.op.position)
        holder = holder.parent
    return _allocate(flow, sizes, ObjectKind.STACK).whole(flow.op.result.type)


@on_values("memref.dealloc", shaped_rules.release)
def dealloc(flow: Flow, memref: SymbolicValue) -> None:
    """Free the memory behind a memref. To free it twice, or to free an alloca, is UB."""
    # MLIR says that a view should not be freed, but its lowering frees what lies under it.
    if flow.op.operands[0].meaning == "memref.subview":
        flow.give_up_if(flow.number(1, I1), "a subview is freed")
    access.free(flow, View.of(flow, memref).base, "dealloc")


@on_values("memref.realloc", shaped_rules.reallocation)
def realloc(
    flow: Flow, memref: SymbolicValue, *size: SymbolicValue, alignment: int = 1
) -> SymbolicValue:
    """New memory that starts with the old elements. The old is freed, so to use it is UB."""
    old = View.of(flow, memref)
    access.require_freeable(flow, old.base, "realloc")
    new = _allocate(flow, size, ObjectKind.HEAP)
    step = access.layout_of(flow).size_of(old.element)
    (kept,) = flow.compute(_bytes_in_both, [*old.sizes, *new.sizes], I64, step=step)
    access.copy(flow, new.base, old.base, kept, "a realloc")
    access.end_lifetime(flow, old.base)
    return new.whole(flow.op.result.type)


def _bytes_in_both(m: Machine, a: Bits, b: Bits, *, step: int) -> Bits:
    return choose(a < b, a, b) * step


# Access


@on_values("memref.store", shaped_rules.storing)
def store(
    flow: Flow, element: SymbolicValue, memref: SymbolicValue, *indices: SymbolicValue
) -> None:
    """Write one element. An index that is out of bounds, or poison, is UB."""
    View.of(flow, memref).store(element, indices)


@on_values("memref.copy", shaped_rules.copying)
def copy(flow: Flow, source: SymbolicValue, target: SymbolicValue) -> None:
    """Copy each element to the same indices. Shapes that differ are UB."""
    read, written = View.of(flow, source), View.of(flow, target)
    written.require_sizes(read.sizes, "memref.copy gets two shapes that differ")
    # An overlap is UB in one lowering and not in another, and MLIR says nothing of it.
    open_order.forbid_overlap(written, read, may_coincide=True)
    if _memref(target.type).layout:
        open_order.forbid_shared_places(written)
    written.copy_from(read)


# Other views of the same memory


def _claims_of(type: Type) -> tuple[Extent, ...]:
    layout = layout_of(_memref(type))
    return (layout.offset, *_memref(type).shape, *layout.strides)


def _claims_nothing_new(op: Op) -> bool:
    return claims_nothing(_claims_of(op.operands[0].type), _claims_of(op.result.type))


def _doubt_gaps(view: View, type: MemRefType) -> None:
    """A type with no layout says that rows follow each other, but no lowering checks all that."""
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


@on_values("memref.cast", shaped_rules.cast)
def cast(flow: Flow, memref: SymbolicValue) -> SymbolicValue:
    """The same memref, under a type that knows more or less of it. A false claim is UB,
    or aborts."""
    view, type = View.unchecked(flow, memref), _memref(flow.op.result.type)
    if not _claims_nothing_new(flow.op):
        view, layout = View.of(flow, memref), layout_of(type)
        # MLIR describes the cast as an assertion, but declares it pure and lowers it to nothing.
        aborts = not reads_loosely(flow, "a false claim of {}", usually=True)
        require_as_typed(flow, view.sizes, type.shape, "a size", aborts=aborts)
        require_as_typed(flow, view.strides, layout.strides, "a stride", aborts=aborts)
        require_as_typed(flow, [view.offset], [layout.offset], "the offset", aborts=aborts)
    _doubt_gaps(view, type)
    return view.whole(type)


@on_values("memref.subview", shaped_rules.subview)
def subview(
    flow: Flow, memref: SymbolicValue, *operands: SymbolicValue, **_: object
) -> SymbolicValue:
    """A view of the elements at offset + i * stride, for each i below the size. An overrun is
    UB."""
    type, lists = _memref(flow.op.result.type), slice_lists(flow, operands)
    full = sliced_memref(_memref(memref.type), Slice.of(flow.op.attributes))

    def act() -> list[SymbolicValue]:
        view = reduced(View.unchecked(flow, memref).slice(*lists), full, type)
        _doubt_gaps(view, type)
        return [view.whole(type)]

    if slice_fits(flow.op, flow.op.operands[0]):
        return act()[0]
    fits = View.of(flow, memref).has_room_for(*lists)
    reason = "the slice of memref.subview is out of bounds"
    return access.within_bounds(flow, fits, reason, act, [type])[0]


@on_values("memref.reinterpret_cast", shaped_rules.reinterpretation)
def reinterpret_cast(
    flow: Flow, memref: SymbolicValue, *operands: SymbolicValue, **_: object
) -> SymbolicValue:
    """A view of the same memory, laid out anew from its start. With a stride of 0, elements share
    one place. Only an access can be out of bounds."""
    for operand in operands:
        flow.require_number(operand, "an operand of memref.reinterpret_cast is {}")
    type, ((offset,), sizes, strides) = _memref(flow.op.result.type), slice_lists(flow, operands)
    for size in sizes:
        flow.compute(_not_negative, [size])
    view = replace(View.unchecked(flow, memref), offset=offset, sizes=sizes, strides=strides)
    _doubt_gaps(view, type)
    return view.whole(type)


def _not_negative(m: Machine, size: Bits) -> tuple[()]:
    m.ub_if(size.is_negative, "a size is negative")
    return ()


@on_values("memref.extract_strided_metadata", shaped_rules.metadata)
def take_apart(flow: Flow, memref: SymbolicValue) -> list[SymbolicValue]:
    """A memref of the start of its memory, then its offset, its sizes and its strides."""
    view = View.unchecked(flow, flow.use(memref))
    start = replace(view, offset=flow.spoiled_by(flow.number(0), view.offset)).along(())
    return [start.whole(flow.op.results[0].type), view.offset, *view.sizes, *view.strides]


CASTS = safe("if it claims nothing that was unknown", _claims_nothing_new)
REINTERPRETS = safe("if it has no operand but the memref", lambda op: len(op.operands) == 1)
REALLOCATES = replace(ALLOCATES, reads=MEMORY, writes=MEMORY)
LAID_OUT = forms.Slicing(labels=(" to offset: ", ", sizes: ", ", strides: "))

MEMREF = Dialect(Language.MLIR, "memref")

MEMREF.define("memref.alloc", alloc, forms.Allocation(), ALLOCATES)
MEMREF.define("memref.alloca", alloca, forms.Allocation(), ALLOCATES)
MEMREF.define("memref.realloc", realloc, forms.Reallocation(), REALLOCATES)
MEMREF.define("memref.dealloc", dealloc, forms.Release(), WRITES_MEMORY)
MEMREF.define("memref.load", read_element, forms.Access(), READS_MEMORY)
MEMREF.define("memref.store", store, forms.Access(", "), WRITES_MEMORY)
MEMREF.define("memref.copy", copy, forms.Copy(), COPIES_MEMORY)
MEMREF.define("memref.dim", dimension, forms.Dimension(), MEASURES)
MEMREF.define("memref.cast", cast, Cast(), CASTS)
MEMREF.define("memref.subview", subview, forms.Slicing(), SLICES)
MEMREF.define("memref.reinterpret_cast", reinterpret_cast, LAID_OUT, REINTERPRETS)
MEMREF.define("memref.rank", rank, Rank(), PURE)
MEMREF.define("memref.extract_strided_metadata", take_apart, Metadata(), PURE)
MEMREF.define("memref.collapse_shape", reshaping.collapse, Regrouping(), PURE)
MEMREF.define("memref.expand_shape", reshaping.expand, Regrouping(expands=True), reshaping.EXPANDS)
