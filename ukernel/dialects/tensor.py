"""MLIR's tensor dialect. A tensor is a value: an op that changes one gives a new one.

MLIR does not say what an index out of bounds or a wrong size does. We follow the lowering to
memory, where each is UB.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ukernel.dialects import padding, reshaping, shaped_rules
from ukernel.dialects.common import open_order
from ukernel.dialects.generate import TENSOR
from ukernel.dialects.shaped import (
    MEASURES,
    SLICES,
    claims_nothing,
    dimension,
    is_below,
    rank,
    read_element,
    reduced,
    require_as_typed,
    safe,
    shaped,
    sizes_of_result,
    slice_fits,
    slice_lists,
)
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.slices import Slice, sliced_tensor
from ukernel.ir.traits import NO_EFFECTS, PURE, Effects, Traits
from ukernel.ir.types import TensorType, Type
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.memory import access
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir import shaped_forms as forms
from ukernel.syntax.mlir.forms import Cast
from ukernel.syntax.mlir.reshaping_forms import Joining, Padding, Rank, Regrouping


def _tensor(type: Type) -> TensorType:
    assert isinstance(type, TensorType)
    return type


@on_values("tensor.empty", shaped_rules.allocation)
def empty(flow: Flow, *sizes: SymbolicValue) -> SymbolicValue:
    """A tensor whose elements are like uninitialized memory. A negative size is UB."""
    type = _tensor(flow.op.result.type)
    return View.allocate(flow, type.element, sizes_of_result(flow, sizes)).whole(type)


@on_values("tensor.splat", shaped_rules.splat)
def splat(flow: Flow, element: SymbolicValue, *sizes: SymbolicValue) -> SymbolicValue:
    """A tensor with this value in every place. A negative size is UB."""
    view = View.generate(flow, element.type, sizes_of_result(flow, sizes), lambda _: element)
    return view.whole(flow.op.result.type)


@on_values("tensor.from_elements", shaped_rules.elements)
def from_elements(flow: Flow, *elements: SymbolicValue) -> SymbolicValue:
    """A tensor of these elements, row after row."""
    type = _tensor(flow.op.result.type)
    return View.holding(flow, type, elements).whole(type)


@on_values("tensor.cast", shaped_rules.cast)
def cast(flow: Flow, tensor: SymbolicValue) -> SymbolicValue:
    """The same tensor, under a type that knows more or fewer sizes. A wrong size is UB."""
    view, type = View.of(flow, tensor), _tensor(flow.op.result.type)
    require_as_typed(flow, view.sizes, type.shape, "a size")
    return view.whole(type)


def _if_inside(
    flow: Flow,
    inside: SymbolicValue,
    what: str,
    sizes: Sequence[SymbolicValue],
    make: Callable[[], View],
) -> SymbolicValue:
    """The op's result. Where the settings make an overrun poison, all its elements are."""
    type = _tensor(flow.op.result.type)

    def act() -> list[SymbolicValue]:
        return [make().whole(type)]

    def spoil() -> list[SymbolicValue]:
        return [View.allocate(flow, type.element, sizes, filler="poison").whole(type)]

    if flow.semantics.bounds == "poison":
        return flow.either(inside, act, spoil)[0]
    reason = f"{what} of {flow.op.spelling} is out of bounds"
    return access.within_bounds(flow, inside, reason, act)[0]


@on_values("tensor.insert", shaped_rules.inserting)
def insert(
    flow: Flow, element: SymbolicValue, tensor: SymbolicValue, *indices: SymbolicValue
) -> SymbolicValue:
    """A copy with one element replaced. An index that is out of bounds, or poison, is UB."""
    view, ones = View.of(flow, tensor), [flow.number(1)] * len(indices)

    def make() -> View:
        copy = view.copied()
        copy.store(element, indices)
        return copy

    return _if_inside(flow, view.has_room_for(indices, ones, ones), "an index", view.sizes, make)


def _part(view: View, lists: Sequence[Sequence[SymbolicValue]], whole: Type, part: Type) -> View:
    full = sliced_tensor(_tensor(whole), Slice.of(view.flow.op.attributes))
    # A stride along one element goes nowhere, and must not make an engine try all that it may be.
    offsets, sizes, strides = lists
    pairs = zip(full.shape, strides, strict=True)
    steps = [view.flow.number(1) if size == 1 else stride for size, stride in pairs]
    return reduced(view.slice(offsets, sizes, steps), full, part)


@on_values("tensor.extract_slice", shaped_rules.extracting_slice)
def extract_slice(
    flow: Flow, tensor: SymbolicValue, *operands: SymbolicValue, **_: object
) -> SymbolicValue:
    """The elements at offset + i * stride, for each i below the size. An overrun is UB."""
    view, lists = View.of(flow, tensor), slice_lists(flow, operands)
    fits = view.has_room_for(*lists)
    part = _part(view, lists, tensor.type, flow.op.result.type)
    return _if_inside(flow, fits, "the slice", part.sizes, lambda: part)


@on_values("tensor.insert_slice", shaped_rules.inserting_slice)
def insert_slice(
    flow: Flow, part: SymbolicValue, tensor: SymbolicValue, *operands: SymbolicValue, **_: object
) -> SymbolicValue:
    """A copy with a slice replaced. An overrun, or a part of another size, is UB."""
    source, view, lists = View.of(flow, part), View.of(flow, tensor), slice_lists(flow, operands)

    strides = Slice.of(flow.op.attributes).strides

    def make() -> View:
        copy = view.copied()
        target = _part(copy, lists, tensor.type, part.type)
        source.require_sizes(target.sizes, "the inserted tensor and the slice differ in size")
        if not all(isinstance(stride, int) and stride for stride in strides):
            open_order.forbid_shared_places(target)
        target.copy_from(source)
        return copy

    return _if_inside(flow, view.has_room_for(*lists), "the slice", view.sizes, make)


def _are_sizes(values: Sequence[Value]) -> bool:
    return all(isinstance(size, Constant) and size.signed >= 0 for size in values)


def _is_inside(tensor: Value, *indices: Value) -> bool:
    return all(map(is_below, indices, shaped(tensor.type).shape))


def _loses_sizes_only(op: Op) -> bool:
    return claims_nothing(shaped(op.operands[0].type).shape, shaped(op.result.type).shape)


def _part_fits(op: Op) -> bool:
    return None not in shaped(op.operands[0].type).shape and slice_fits(op, op.operands[1])


_SIZED, _INSIDE = "if every size is a constant of 0 or more", "if constants show that it is inside"
EMPTIES = safe(_SIZED, lambda op: _are_sizes(op.operands))
SPLATS = safe(_SIZED, lambda op: _are_sizes(op.operands[1:]))
EXTRACTS = safe(_INSIDE, lambda op: _is_inside(*op.operands))
INSERTS = safe(_INSIDE, lambda op: _is_inside(*op.operands[1:]))
CASTS = safe("if it claims no size that was unknown", _loses_sizes_only)
INSERTS_SLICE = safe(SLICES.speculatable.words, _part_fits)


TENSOR.define("tensor.empty", empty, forms.Empty(), EMPTIES)
TENSOR.define("tensor.splat", splat, forms.Splat(), SPLATS)
TENSOR.define("tensor.from_elements", from_elements, forms.Elements(), PURE)
TENSOR.define("tensor.extract", read_element, forms.Access(), EXTRACTS)
TENSOR.define("tensor.insert", insert, forms.Access(" into "), INSERTS)
TENSOR.define("tensor.dim", dimension, forms.Dimension(), MEASURES)
TENSOR.define("tensor.cast", cast, Cast(), CASTS)
TENSOR.define("tensor.extract_slice", extract_slice, forms.Slicing(), SLICES)
TENSOR.define("tensor.insert_slice", insert_slice, forms.Slicing(inserts=True), INSERTS_SLICE)
TENSOR.define("tensor.rank", rank, Rank(), PURE)
TENSOR.define("tensor.collapse_shape", reshaping.collapse, Regrouping(), PURE)
TENSOR.define("tensor.expand_shape", reshaping.expand, Regrouping(expands=True), reshaping.EXPANDS)
TENSOR.define("tensor.pad", padding.pad, Padding(), Traits(Effects.NESTED))
TENSOR.define("tensor.concat", padding.concatenate, Joining(), NO_EFFECTS)
