"""The ops that give the same elements under another type."""

from dataclasses import replace

from ukernel.dialects.common.casts import reinterpret
from ukernel.dialects.common.forms import PLAIN_CAST
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.shapes import A_MEMREF, MEMREF, TENSOR
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, require_types
from ukernel.ir.slices import layout_of
from ukernel.ir.traits import PURE
from ukernel.ir.types import I1, I32, INDEX, Extent, MemRefType, TensorType, Type, leaf_widths
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.readings import reads_loosely
from ukernel.syntax.mlir.directives import Integer
from ukernel.syntax.mlir.format import Format


def _casting(op: Op) -> None:
    shapes.require_alike(op, op.operands[0], op.result)
    before, after = op.operands[0].type, op.result.type
    if isinstance(before, MemRefType) and isinstance(after, MemRefType):
        a, b = layout_of(before), layout_of(after)
        agree = shapes.may_agree((a.offset, *a.strides), (b.offset, *b.strides))
        message = f"{op.spelling} cannot go from {before} to {after}: the layouts differ."
        require(agree or before.layout == after.layout, op, message)


def _static_numbers(type: Type) -> tuple[Extent, ...]:
    """Its sizes, and for a memref also its offset and its strides. None stands for a `?`."""
    if isinstance(type, MemRefType):
        return (*type.shape, layout_of(type).offset, *layout_of(type).strides)
    return shapes.shaped(type).shape


def _claims_nothing_new(op: Op) -> bool:
    known, claimed = _static_numbers(op.operands[0].type), _static_numbers(op.result.type)
    return all(claim in (None, each) for each, claim in zip(known, claimed, strict=True))


_IF_NO_NEW_SIZE = shapes.speculatable_if(
    "if it claims no size that was unknown", _claims_nothing_new
)


@TENSOR.op(
    "tensor.cast",
    PLAIN_CAST,
    _IF_NO_NEW_SIZE,
    _casting,
    shaped=ShapedUse(is_cast=True),
    specimens="""
        tensor.cast %d : tensor<?xi2> to tensor<2xi2>
        tensor.cast %t : tensor<2xi2> to tensor<?xi2>""",
)
def cast_tensor(flow: Flow, tensor: SymbolicValue) -> SymbolicValue:
    """The same tensor, under a type that knows more or fewer sizes. A wrong size is UB."""
    view, type = View.of(flow, tensor), shapes.as_tensor(flow.op.result.type)
    shapes.require_as_typed(flow, view.sizes, type.shape, "a size")
    return view.whole(type)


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


@MEMREF.op(
    "memref.cast",
    PLAIN_CAST,
    shapes.speculatable_if("if it claims nothing that was unknown", _claims_nothing_new),
    _casting,
    shaped=ShapedUse(is_cast=True, is_view=True),
    specimens="""
        memref.cast %n : memref<?xi2> to memref<2xi2>
        memref.cast %m : memref<2xi2> to memref<?xi2>""",
)
def cast_memref(flow: Flow, memref: SymbolicValue) -> SymbolicValue:
    """The same memref, under a type that knows more or less of it. A false claim is UB,
    or aborts."""
    view, type = View.unchecked(flow, memref), shapes.as_memref(flow.op.result.type)
    if not _claims_nothing_new(flow.op):
        view, layout = View.of(flow, memref), layout_of(type)
        # MLIR describes the cast as an assertion, but declares it pure and lowers it to nothing.
        aborts = not reads_loosely(flow, "a false claim of {}", usually=True)
        shapes.require_as_typed(flow, view.sizes, type.shape, "a size", aborts=aborts)
        shapes.require_as_typed(flow, view.strides, layout.strides, "a stride", aborts=aborts)
        shapes.require_as_typed(flow, [view.offset], [layout.offset], "the offset", aborts=aborts)
    give_up_on_gaps(view, type)
    return view.whole(type)


def _metadata(op: Op) -> None:
    type = shapes.of_kind(op, op.operands[0], MemRefType)
    base = MemRefType((), type.element, space=type.space)
    wanted: list[Type] = [base, *[INDEX] * (1 + 2 * len(type.shape))]
    require_types(op.results, wanted, op, f"{op.spelling} gives")


@MEMREF.op(
    "memref.extract_strided_metadata",
    Format("memref -> results+", "$memref `:` type($memref) `->` type($results) attr-dict"),
    PURE,
    _metadata,
    shaped=ShapedUse(may_stray=True),
    specimens="""
        memref.extract_strided_metadata %m : memref<2xi2> -> memref<i2>, index, index, index""",
)
def extract_strided_metadata(flow: Flow, memref: SymbolicValue) -> list[SymbolicValue]:
    """A memref of the start of its memory, then its offset, its sizes and its strides."""
    view = View.unchecked(flow, flow.use(memref))
    start = replace(view, offset=flow.spoiled_by(flow.number(0), view.offset)).along(())
    return [start.whole(flow.op.results[0].type), view.offset, *view.sizes, *view.strides]


def _changing_space(op: Op) -> None:
    before, after = (shapes.of_kind(op, each, MemRefType) for each in (*op.operands, op.result))
    message = f"{op.spelling} cannot go from {before} to {after}: only the space may differ."
    require(replace(before, space=after.space) == after, op, message)


@MEMREF.op(
    "memref.memory_space_cast",
    PLAIN_CAST,
    PURE,
    _changing_space,
    shaped=ShapedUse(is_view=True),
    specimens="memref.memory_space_cast %m : memref<2xi2> to memref<2xi2, 1>",
)
def cast_space(flow: Flow, memref: SymbolicValue) -> SymbolicValue:
    """The same memory, as it is seen from another memory space."""
    return flow.assemble(flow.op.result.type, [flow.use(memref)])


def _is_aligned(m: Machine, which: Bits, start: Bits, offset: Bits, *, step: int, to: int) -> Bits:
    return m.objects.is_aligned(which, start + offset * step, to)


def _aligning(op: Op) -> None:
    number = op.attributes["alignment"]
    is_power = isinstance(number, int) and number.bit_count() == 1 and number < 1 << 31
    require(is_power, op, "an alignment must be a power of two.")


@MEMREF.op(
    "memref.assume_alignment",
    Format(
        "memref -> result",
        "$memref `,` $alignment attr-dict `:` type($memref)",
        memref=A_MEMREF,
        alignment=Integer(type=I32),
        result="memref",
    ),
    PURE,
    _aligning,
    shaped=ShapedUse(is_view=True),
    specimens="memref.assume_alignment %m, 2 : memref<2xi2>",
)
def assume_alignment(flow: Flow, memref: SymbolicValue, *, alignment: int) -> SymbolicValue:
    """The same memref, or poison if its first element is not so aligned."""
    if alignment == 1:
        return memref
    view = View.unchecked(flow, memref)
    step = access.layout_of(flow).size_of(view.element)
    (holds,) = flow.compute(_is_aligned, [view.base, view.offset], I1, step=step, to=alignment)
    poison = flow.constant(memref.type, "poison", f"a memref is not aligned to {alignment} bytes")
    return flow.select(holds, memref, poison)


def _changing_element(op: Op) -> None:
    before, after = (shapes.of_kind(op, each, TensorType) for each in (*op.operands, op.result))
    elements = before.element, after.element
    fits = INDEX not in elements and len(set(map(leaf_widths, elements))) == 1
    message = f"{op.spelling} cannot go from {before} to {after}."
    require(fits and shapes.may_agree(before.shape, after.shape), op, message)


@TENSOR.op(
    "tensor.bitcast",
    PLAIN_CAST,
    _IF_NO_NEW_SIZE,
    _changing_element,
    specimens="tensor.bitcast %d : tensor<?xi2> to tensor<2xi2>",
)
def bitcast(flow: Flow, tensor: SymbolicValue) -> SymbolicValue:
    """The same bits, as elements of another type. A wrong size is UB."""
    view, type = View.of(flow, tensor), shapes.as_tensor(flow.op.result.type)
    shapes.require_as_typed(flow, view.sizes, type.shape, "a size")

    def element(indices: list[SymbolicValue]) -> SymbolicValue:
        return flow.compute(reinterpret.function, [view.load(indices)], type.element)[0]

    return View.generate(flow, type.element, view.sizes, element).whole(type)


TENSOR.declared_in_mlir_22("pure", "cast bitcast")
MEMREF.declared_in_mlir_22("pure", "cast")
