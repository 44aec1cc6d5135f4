"""The ops that give the same elements under another type or in another shape."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from ukernel.dialects.common.forms import PLAIN_CAST
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.shapes import MEMREF, TENSOR
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import numbers_of, require, require_types
from ukernel.ir.slices import layout_of, shape_of
from ukernel.ir.traits import PURE
from ukernel.ir.types import I1, INDEX, Extent, MemRefType, TensorType, Type
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.readings import reads_loosely
from ukernel.syntax.mlir.directives import Attribute, MixedList
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader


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


@TENSOR.op(
    "tensor.cast",
    PLAIN_CAST,
    shapes.speculatable_if("if it claims no size that was unknown", _claims_nothing_new),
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
    shapes.require_alike(op, op.operands[0], op.result, in_shape=False)
    types = shapes.shaped(expanded.type), shapes.shaped(collapsed.type)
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
    type = shapes.shaped(flow.op.result.type)
    # A tensor may be a slice of another, with gaps. A memref without a layout has none.
    dense = view.copied() if isinstance(type, TensorType) else view
    after = (sizes[axis + 1 :] for axis in range(len(sizes)))
    strides = [flow.compute(formulas.product, [flow.number(1), *each], INDEX)[0] for each in after]
    return replace(dense, sizes=sizes, strides=strides).whole(type)


def _collapsing(op: Op) -> None:
    _require_groups(op, op.operands[0], op.result)


_COLLAPSE = Format(
    "source -> result",
    "$source $groups attr-dict `:` type($source) `into` type($result)",
    groups=_Reassociation("reassociation"),
)


@TENSOR.op(
    "tensor.collapse_shape",
    _COLLAPSE,
    PURE,
    _collapsing,
    name="collapse_shape",
    specimens="tensor.collapse_shape %matrix [[0, 1]] : tensor<?x?xi2> into tensor<?xi2>",
)
def collapse(flow: Flow, whole: SymbolicValue, *, groups: Groups) -> SymbolicValue:
    """The same elements in the same order, with each group of dimensions joined into one."""
    view = View.unchecked(flow, whole)
    joined = ([view.sizes[axis] for axis in group] for group in groups)
    return _reshaped(
        flow, view, [flow.compute(formulas.product, each, INDEX)[0] for each in joined]
    )


MEMREF.define(
    "memref.collapse_shape",
    collapse,
    _COLLAPSE,
    PURE,
    specimens="memref.collapse_shape %m [[0]] : memref<2xi2> into memref<2xi2>",
)


def _expanding(op: Op) -> None:
    _require_groups(op, op.result, op.operands[0])
    sizes, shape = numbers_of(op, "sizes"), shapes.shaped(op.result.type).shape
    message = f"the output_shape needs a size for each dimension of {op.result.type}."
    require(len(sizes) == len(shape), op, message)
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


_EXPAND = Format(
    "source, sizes* -> result",
    "$source $groups `output_shape` $sizes attr-dict `:` type($source) `into` type($result)",
    groups=_Reassociation("reassociation"),
    sizes=MixedList("static_output_shape"),
)
_IF_STATIC = shapes.speculatable_if(
    "if its shape is static", lambda op: None not in shape_of(op.result)
)


@TENSOR.op(
    "tensor.expand_shape",
    _EXPAND,
    _IF_STATIC,
    _expanding,
    name="expand_shape",
    specimens="""
        tensor.expand_shape %t [[0, 1]] output_shape [1, 2] : tensor<2xi2> into tensor<1x2xi2>
        tensor.expand_shape %d [[0, 1]] output_shape [%i, %i] : tensor<?xi2> into tensor<?x?xi2>""",
)
def expand(
    flow: Flow,
    whole: SymbolicValue,
    *operands: SymbolicValue,
    groups: Groups,
    sizes: tuple[Extent, ...],
) -> SymbolicValue:
    """The same elements in the same order, with each dimension cut into a group. Sizes that do
    not multiply to that dimension's are UB."""
    view, given = View.unchecked(flow, whole), shapes.with_operands(flow, sizes, operands)
    shape = shapes.shaped(flow.op.result.type).shape
    if None in shape:
        for value in (whole, *operands):
            flow.require_number(value, f"an operand of {flow.op.spelling} is {{}}")
        shapes.require_as_typed(flow, given, shape, "a size")
        for group, total in zip(groups, view.sizes, strict=True):
            (fits,) = flow.compute(_multiply_to, [total, *(given[axis] for axis in group)], I1)
            flow.ub_unless(fits, f"the sizes of {flow.op.spelling} do not fit its operand")
    return _reshaped(flow, view, given)


MEMREF.define(
    "memref.expand_shape",
    expand,
    _EXPAND,
    _IF_STATIC,
    specimens="""
        memref.expand_shape %m [[0, 1]] output_shape [1, 2] : memref<2xi2> into memref<1x2xi2>
        memref.expand_shape %n [[0, 1]] output_shape [%i, 2] : memref<?xi2> into memref<?x2xi2>""",
)

TENSOR.declared_in_mlir_22("pure", "cast expand_shape")
MEMREF.declared_in_mlir_22("pure", "cast expand_shape")
