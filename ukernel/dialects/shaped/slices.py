"""The ops that take offsets, sizes and strides. `ir/slices.py` works out the type of a slice."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ukernel.dialects.common import unspecified_order
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.casts import give_up_on_gaps
from ukernel.dialects.shaped.shapes import MEMREF, TENSOR
from ukernel.ir import slices
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require
from ukernel.ir.slices import Slice
from ukernel.ir.types import Extent, MemRefType, TensorType, Type
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory import access
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.directives import MixedList
from ukernel.syntax.mlir.format import Format

# Each list may mix numbers and operands, as in [%i, 2].
LISTS: dict[str, Any] = {name: MixedList(f"static_{name}") for name in Slice._fields}
_SIGNATURE = "source, offsets*, sizes*, strides* -> result"
_SLICING = Format(
    _SIGNATURE,
    "$source `` $offsets $sizes $strides attr-dict `:` type($source) `to` type($result)",
    **LISTS,
)
_FITS = "if constants show that the slice fits"
_IF_IT_FITS = shapes.speculatable_if(_FITS, slices.slice_fits)


def _require_slice(op: Op, ranks: Sequence[int], shape: Sequence[Extent]) -> Slice:
    slice = Slice.of(op.attributes)
    for name, numbers, rank in zip(Slice._fields, slice, ranks, strict=True):
        message = f"the {name} of {op.spelling} must be a list of {rank}, not of {len(numbers)}."
        require(len(numbers) == rank, op, message)
    complaint = slice.complaint(shape)
    require(complaint is None, op, f"in {op.spelling}, {complaint}.")
    return slice


def _require_part(op: Op, fits: bool, full: TensorType | MemRefType, part: Value) -> None:
    fewer = ", with or without its dimensions of size 1" if 1 in full.shape else ""
    fits &= full.element == shapes.shaped_type(op, part).element
    require(fits, op, f"this slice has the type {full}{fewer}; not {part.type}.")


def slice_lists(flow: Flow, operands: Sequence[SymbolicValue]) -> list[list[SymbolicValue]]:
    """The op's offsets, sizes and strides, whether they are attributes or operands."""
    return [
        [flow.number(each) if isinstance(each, int) else each for each in entries]
        for entries in Slice.of(flow.op.attributes).filled(operands)
    ]


def _rank_reduced(view: View, full: TensorType | MemRefType, part: Type) -> View:
    """A slice of type `full`, without the dimensions of size 1 that `part` lacks."""
    dropped = slices.dropped_dimensions(full, shapes.shaped(part))
    if dropped is None:
        message = "a subview whose sizes and strides drop different dimensions is not modeled."
        raise NotModeled(message, view.flow.op.position)
    return view.along(slices.without(range(len(full.shape)), dropped))


# Tensors


def require_tensor_slice(op: Op, whole: Value, part: Value) -> None:
    type = shapes.of_kind(op, whole, TensorType)
    full = slices.sliced_tensor(type, _require_slice(op, [len(type.shape)] * 3, type.shape))
    fits = slices.dropped_dimensions(full, shapes.of_kind(op, part, TensorType)) is not None
    _require_part(op, fits, full, part)


def tensor_slice(
    view: View, lists: Sequence[Sequence[SymbolicValue]], whole: Type, part: Type
) -> View:
    full = slices.sliced_tensor(shapes.as_tensor(whole), Slice.of(view.flow.op.attributes))
    offsets, sizes, strides = lists
    # Along a size of 1 the stride is never used. With a constant, no engine tries all its values.
    pairs = zip(full.shape, strides, strict=True)
    steps = [view.flow.number(1) if size == 1 else stride for size, stride in pairs]
    return _rank_reduced(view.slice(offsets, sizes, steps), full, part)


@TENSOR.op(
    "tensor.extract_slice",
    _SLICING,
    _IF_IT_FITS,
    lambda op: require_tensor_slice(op, op.operands[0], op.result),
    shaped=ShapedUse(slices=0),
    specimens="""
        tensor.extract_slice %t[%i] [1] [1] : tensor<2xi2> to tensor<1xi2>
        tensor.extract_slice %t[1] [1] [1] : tensor<2xi2> to tensor<1xi2>""",
)
def extract_slice(
    flow: Flow, tensor: SymbolicValue, *operands: SymbolicValue, **_: object
) -> SymbolicValue:
    """The elements at offset + i * stride, for each i below the size. An overrun is UB."""
    view, lists = View.of(flow, tensor), slice_lists(flow, operands)
    fits = view.has_room_for(*lists)
    part = tensor_slice(view, lists, tensor.type, flow.op.result.type)
    return shapes.tensor_if_inside(flow, fits, "the slice", part.sizes, lambda: part)


@TENSOR.op(
    "tensor.insert_slice",
    Format(
        "part, whole, offsets*, sizes*, strides* -> result",
        "$part `into` $whole `` $offsets $sizes $strides "
        "attr-dict `:` type($part) `into` type($whole)",
        result="whole",
        **LISTS,
    ),
    shapes.speculatable_if(
        _FITS, lambda op: None not in slices.shape_of(op.operands[0]) and slices.slice_fits(op)
    ),
    lambda op: require_tensor_slice(op, whole=op.operands[1], part=op.operands[0]),
    shaped=ShapedUse(slices=1),
    specimens="""
        tensor.insert_slice %z into %t[%i] [1] [1] : tensor<i2> into tensor<2xi2>
        tensor.insert_slice %z into %t[1] [1] [1] : tensor<i2> into tensor<2xi2>""",
)
def insert_slice(
    flow: Flow, part: SymbolicValue, tensor: SymbolicValue, *operands: SymbolicValue, **_: object
) -> SymbolicValue:
    """A copy with a slice replaced. An overrun, or a part of another size, is UB."""
    source, view, lists = View.of(flow, part), View.of(flow, tensor), slice_lists(flow, operands)

    strides = Slice.of(flow.op.attributes).strides

    def make() -> View:
        copy = view.copied()
        target = tensor_slice(copy, lists, tensor.type, part.type)
        source.require_sizes(target.sizes, "the inserted tensor and the slice differ in size")
        if not all(isinstance(stride, int) and stride for stride in strides):
            unspecified_order.forbid_shared_places(target)
        target.copy_from(source)
        return copy

    return shapes.tensor_if_inside(flow, view.has_room_for(*lists), "the slice", view.sizes, make)


# Memrefs


def _subview(op: Op) -> None:
    type = shapes.of_kind(op, op.operands[0], MemRefType)
    if (part := shapes.of_kind(op, op.result, MemRefType)).element == type.element:
        shapes.require_alike(op, op.operands[0], op.result, in_shape=False)
    full = slices.sliced_memref(type, _require_slice(op, [len(type.shape)] * 3, type.shape))
    _require_part(op, slices.may_be_subview(full, part), full, op.result)


_TO_ONE = "memref<2xi2> to memref<1xi2, strided<[1], offset: ?>>"


@MEMREF.op(
    "memref.subview",
    _SLICING,
    _IF_IT_FITS,
    _subview,
    shaped=ShapedUse(slices=0, is_view=True),
    specimens=[f"memref.subview %m[{at}] [1] [1] : {_TO_ONE}" for at in ("%i", "%c1")],
)
def subview(
    flow: Flow, memref: SymbolicValue, *operands: SymbolicValue, **_: object
) -> SymbolicValue:
    """A view of the elements at offset + i * stride, for each i below the size. An overrun is
    UB."""
    type, lists = shapes.as_memref(flow.op.result.type), slice_lists(flow, operands)
    full = slices.sliced_memref(shapes.as_memref(memref.type), Slice.of(flow.op.attributes))

    def act() -> list[SymbolicValue]:
        view = _rank_reduced(View.unchecked(flow, memref).slice(*lists), full, type)
        give_up_on_gaps(view, type)
        return [view.whole(type)]

    if slices.slice_fits(flow.op):
        return act()[0]
    fits = View.of(flow, memref).has_room_for(*lists)
    reason = "the slice of memref.subview is out of bounds"
    return access.within_bounds(flow, fits, reason, act, [type])[0]


def _reinterpretation(op: Op) -> None:
    shapes.require_alike(op, op.operands[0], op.result, in_shape=False)
    type = shapes.of_kind(op, op.result, MemRefType)
    slice = _require_slice(op, [1, len(type.shape), len(type.shape)], ())
    layout = slices.layout_of(type)
    claims = ((layout.offset,), type.shape, layout.strides)
    for name, given, claimed in zip(Slice._fields, slice, claims, strict=True):
        agree = all(claim in (None, each) for each, claim in zip(given, claimed, strict=True))
        require(agree, op, f"the {name} of {op.spelling} are not those of {type}.")


@MEMREF.op(
    "memref.reinterpret_cast",
    Format(
        _SIGNATURE,
        "$source `to` `offset` `` `:` $offsets `,` `sizes` `` `:` $sizes `,` "
        "`strides` `` `:` $strides attr-dict `:` type($source) `to` type($result)",
        **LISTS,
    ),
    shapes.speculatable_if("if it has no operand but the memref", lambda op: len(op.operands) == 1),
    _reinterpretation,
    shaped=ShapedUse(is_view=True, may_stray=True),
    specimens=[
        f"memref.reinterpret_cast %m to offset: [{offset}], sizes: [1], strides: [1] : {types}"
        for offset, types in (("0", "memref<2xi2> to memref<1xi2>"), ("%i", _TO_ONE))
    ],
)
def reinterpret_cast(
    flow: Flow, memref: SymbolicValue, *operands: SymbolicValue, **_: object
) -> SymbolicValue:
    """A view of the same memory, laid out anew from its start. With a stride of 0, elements share
    one place. Only an access can be out of bounds."""
    for operand in operands:
        flow.require_number(operand, "an operand of memref.reinterpret_cast is {}")
    type, ((offset,), sizes, strides) = (
        shapes.as_memref(flow.op.result.type),
        slice_lists(flow, operands),
    )
    for size in sizes:
        shapes.require_size(flow, size)
    view = replace(View.unchecked(flow, memref), offset=offset, sizes=sizes, strides=strides)
    give_up_on_gaps(view, type)
    return view.whole(type)


TENSOR.declared_in_mlir_22("pure", "extract_slice insert_slice")
MEMREF.declared_in_mlir_22("pure", "subview reinterpret_cast")
