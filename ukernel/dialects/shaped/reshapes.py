"""The ops that give the same elements in another shape, or the same bytes as other elements."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import prod

from ukernel.dialects.common.casts import signed_index_cast
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.casts import give_up_on_gaps
from ukernel.dialects.shaped.shapes import A_MEMREF, MEMREF, TENSOR
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.affine import AffineMap, Dim
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import numbers_of, require
from ukernel.ir.slices import layout_of, shape_of
from ukernel.ir.traits import NO_EFFECTS, PURE, READS_MEMORY
from ukernel.ir.types import I1, I8, I64, INDEX, Extent, IntegerType, MemRefType, TensorType
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.affine import read_affine_map
from ukernel.syntax.mlir.directives import Attribute, MixedList
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader

_RESHAPES = ShapedUse(reshapes=True)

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


def _require_layout(op: Op, strides: Sequence[Extent]) -> None:
    """The result's type must claim no stride but these. Along a size of 1, any will do."""
    before, after = (shapes.as_memref(each.type) for each in (op.operands[0], op.result))
    axes = zip(after.shape, layout_of(after).strides, strides, strict=True)
    fits = all(size == 1 or claim in (None, stride) for size, claim, stride in axes)
    fits &= layout_of(before).offset == layout_of(after).offset
    require(fits, op, f"{op.spelling} cannot go from {before} to {after}: the layouts differ.")


def _has_layout(op: Op) -> bool:
    return bool(getattr(op.operands[0].type, "layout", None))


def _product(flow: Flow, numbers: Sequence[SymbolicValue]) -> SymbolicValue:
    return flow.compute(formulas.product, numbers or [flow.number(1)], INDEX)[0]


def _reshaped(flow: Flow, view: View, sizes: Sequence[SymbolicValue]) -> SymbolicValue:
    # A tensor may be a slice of another, with gaps. A memref without a layout has none.
    dense = view.copied() if isinstance(flow.op.result.type, TensorType) else view
    strides = [_product(flow, sizes[axis + 1 :]) for axis in range(len(sizes))]
    return _as_result(replace(dense, sizes=sizes, strides=strides))


def _as_result(view: View) -> SymbolicValue:
    """A stride that the result's type gives is the one that counts."""
    flow, type = view.flow, view.flow.op.result.type
    if isinstance(type, MemRefType) and type.layout:
        pairs = zip(type.layout.strides, view.strides, strict=True)
        view = replace(view, strides=[own if n is None else flow.number(n) for n, own in pairs])
    elif isinstance(type, MemRefType) and _has_layout(flow.op):
        give_up_on_gaps(view, type)
    return view.whole(type)


def _collapsing(op: Op) -> None:
    _require_groups(op, op.operands[0], op.result)
    if isinstance(type := op.operands[0].type, MemRefType) and type.layout:
        axes, groups = (
            list(zip(type.shape, type.layout.strides, strict=True)),
            op.attributes["groups"],
        )
        assert isinstance(groups, tuple)
        _require_layout(op, [_stride_of(op, [axes[at] for at in group]) for group in groups])


def _stride_of(op: Op, axes: Sequence[tuple[Extent, Extent]]) -> Extent:
    """The stride of a group, from the size and the stride of each of its dimensions."""
    kept = [axis for axis in axes if axis[0] != 1] or axes[:1]
    for (_, outer), (size, inner) in pairwise(kept):
        if outer is not None and size is not None and inner is not None:
            message = f"{op.spelling} cannot join dimensions with gaps between them."
            require(outer == size * inner, op, message)
    return kept[-1][1] if kept[-1][0] is not None or len(kept) == 1 else None


def _joined_stride(m: Machine, *numbers: Bits) -> tuple[Bits, Bits]:
    """Given a group's sizes and then its strides: its stride, and whether it has gaps."""
    sizes, strides = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
    stride, count, has_gaps = strides[-1], sizes[-1], sizes[0] != sizes[0]
    for size, own in zip(sizes[-2::-1], strides[-2::-1], strict=True):
        stride = choose(count == 1, own, stride)
        has_gaps |= (size != 1) & (own != stride * count)
        count = count * size
    return stride, has_gaps


def _require_no_gaps(m: Machine, has_gaps: Bits, *sizes: Bits) -> tuple[()]:
    for size in sizes:
        has_gaps &= size != 0
    m.ub_if(has_gaps, "memref.collapse_shape joins dimensions with gaps between them")
    return ()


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
    shaped=_RESHAPES,
    specimens="tensor.collapse_shape %matrix [[0, 1]] : tensor<?x?xi2> into tensor<?xi2>",
)
def collapse(flow: Flow, whole: SymbolicValue, *, groups: Groups) -> SymbolicValue:
    """The same elements in the same order, with each group of dimensions joined into one. Gaps
    within a group are UB."""
    view = View.unchecked(flow, whole)
    parts = [view.along(group) for group in groups]
    sizes = [_product(flow, part.sizes) for part in parts]
    if not _has_layout(flow.op):
        return _reshaped(flow, view, sizes)
    strides = []
    for part in parts:
        stride, has_gaps = flow.compute(_joined_stride, [*part.sizes, *part.strides], INDEX, I1)
        flow.compute(_require_no_gaps, [has_gaps, *view.sizes])
        strides.append(stride)
    return _as_result(replace(view, sizes=sizes, strides=strides))


MEMREF.define(
    "memref.collapse_shape",
    collapse,
    _COLLAPSE,
    shapes.speculatable_if("if its operand has no layout", lambda op: not _has_layout(op)),
    specimens="memref.collapse_shape %m [[0]] : memref<2xi2> into memref<2xi2>",
)


def _expanding(op: Op) -> None:
    _require_groups(op, op.result, op.operands[0])
    sizes, shape = numbers_of(op, "sizes"), shapes.shaped(op.result.type).shape
    message = f"the output_shape needs a size for each dimension of {op.result.type}."
    require(len(sizes) == len(shape), op, message)
    agree = all(typed in (None, size) for size, typed in zip(sizes, shape, strict=True))
    _require_of_memrefs(agree, op, "the output_shape is not the result's")
    if isinstance(type := op.operands[0].type, MemRefType) and type.layout:
        groups, strides = op.attributes["groups"], list[Extent]()
        assert isinstance(groups, tuple)
        for group, stride in zip(groups, type.layout.strides, strict=True):
            inner = ([stride, *(shape[at] for at in group if at > axis)] for axis in group)
            strides += [None if None in each else prod(n or 0 for n in each) for each in inner]
        _require_layout(op, strides or [1] * len(shape))


def _multiply_to(m: Machine, total: Bits, *sizes: Bits, static: int) -> Bits:
    """Whether the sizes and a number multiply to the total. Even beside a 0, the others must not
    overflow, since the strides are their products."""
    product, most = total.like(static % (1 << 64)), total.like(((1 << 63) - 1) // (static or 1))
    fits = total == total
    for size in sizes:
        m.ub_if(size.is_negative, "a size is negative")
        fits &= size <= most
        product, most = product * size, choose(size == 0, most, most // size)
    return fits & (product == total)


def _require_product(
    flow: Flow, total: SymbolicValue, sizes: Sequence[SymbolicValue], axes: Iterable[int]
) -> None:
    """UB unless the result's sizes along these axes multiply to the total."""
    typed = {axis: shape_of(flow.op.result)[axis] for axis in axes}
    dynamic = [sizes[axis] for axis, size in typed.items() if size is None]
    static = min(prod(size for size in typed.values() if size is not None), (1 << 63) - 1)
    (fits,) = flow.compute(_multiply_to, [total, *dynamic], I1, static=static)
    flow.ub_unless(fits, f"the sizes of {flow.op.spelling} do not fit its operand")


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
    shaped=_RESHAPES,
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
            _require_product(flow, total, given, group)
    if not _has_layout(flow.op) or not groups:
        return _reshaped(flow, view, given)
    strides = [
        _product(flow, [stride, *(given[at] for at in group if at > axis)])
        for group, stride in zip(groups, view.strides, strict=True)
        for axis in group
    ]
    return _as_result(replace(view, sizes=given, strides=strides))


MEMREF.define(
    "memref.expand_shape",
    expand,
    _EXPAND,
    _IF_STATIC,
    specimens="""
        memref.expand_shape %m [[0, 1]] output_shape [1, 2] : memref<2xi2> into memref<1x2xi2>
        memref.expand_shape %n [[0, 1]] output_shape [%i, 2] : memref<?xi2> into memref<?x2xi2>""",
)


# Reshaping by a list of sizes


def _reshaping(op: Op) -> None:
    shapes.require_alike(op, op.operands[0], op.result, in_shape=False)
    before, listed, after = (shapes.shaped_type(op, each) for each in (*op.operands, op.result))
    is_list = listed.shape == (len(after.shape),) and isinstance(listed.element, IntegerType)
    require(is_list, op, f"{op.spelling} needs a list of {len(after.shape)} sizes, not {listed}.")
    for type in (before, after):
        has_layout = isinstance(type, MemRefType) and not _is_identity(type)
        require(not has_layout, op, f"{op.spelling} needs rows with no gaps, but gets {type}.")
    if isinstance(after, TensorType) and None not in before.shape + after.shape:
        counts = {prod(size or 0 for size in type.shape) for type in (before, after)}
        require(len(counts) == 1, op, f"{before} and {after} differ in their number of elements.")


def _is_identity(type: MemRefType) -> bool:
    """MLIR also takes `strided<[1]>` for no layout, if there is just one dimension."""
    return type.layout is None or (len(type.shape) < 2 and type.layout == _dense(type))


def _dense(type: MemRefType) -> object:
    return layout_of(replace(type, layout=None))


_RESHAPE = Format(
    "source, shape -> result",
    "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)",
)


@TENSOR.op(
    "tensor.reshape",
    _RESHAPE,
    NO_EFFECTS,
    _reshaping,
    name="reshape",
    shaped=_RESHAPES,
    specimens="tensor.reshape %t(%s) : (tensor<2xi2>, tensor<1xi3>) -> tensor<?xi2>",
)
def reshape(flow: Flow, whole: SymbolicValue, shape: SymbolicValue) -> SymbolicValue:
    """The same elements in the same order, with the sizes in a list. Sizes that do not multiply
    to the number of elements are UB."""
    view, listed, type = View.of(flow, whole), View.of(flow, shape), flow.op.result.type
    sizes = [listed.load([flow.number(axis)]) for axis in range(len(shapes.shaped(type).shape))]
    if listed.element != INDEX:
        sizes = [flow.compute(signed_index_cast.function, [size], INDEX)[0] for size in sizes]
    for size in sizes:
        flow.require_number(size, f"a size for {flow.op.spelling} is {{}}")
    shapes.require_as_typed(flow, sizes, shapes.shaped(type).shape, "a size")
    _require_product(flow, _product(flow, view.sizes), sizes, range(len(sizes)))
    return _reshaped(flow, view, sizes)


MEMREF.define(
    "memref.reshape",
    reshape,
    _RESHAPE,
    READS_MEMORY,
    specimens="memref.reshape %m(%s) : (memref<2xi2>, memref<1xi3>) -> memref<?xi2>",
)

# Other views of a memref


class _Permutation(Attribute):
    """`(i, j) -> (j, i)`, which is kept as (1, 0)."""

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        tokens = reader.tokens

        def names() -> list[str]:
            return tokens.bracketed(
                "(", lambda: tokens.expect_kind("word", "a name, such as d0").text
            )

        given, _, picked = names(), tokens.expect("->"), names()
        places = (given.index(name) if name in given else -1 for name in picked)
        return self._order(AffineMap.picking(len(given), places), draft)

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        return self._order(read_affine_map(reader.values), draft)

    def _order(self, given: AffineMap, draft: Draft) -> tuple[int, ...]:
        order = tuple(each.position for each in given.results if isinstance(each, Dim))
        if sorted(order) != list(range(given.dims)) or len(given.results) != given.dims:
            raise draft.invalid("needs a map that only permutes its dimensions.")
        return order

    def spell(self, value: tuple[int, ...]) -> str:
        return str(AffineMap.picking(len(value), value)).removeprefix("affine_map<")[:-1]


def _transposing(op: Op) -> None:
    shapes.require_alike(op, op.operands[0], op.result, in_shape=False)
    before, after = (shapes.as_memref(each.type) for each in (op.operands[0], op.result))
    order, layout = numbers_of(op, "permutation"), layout_of(before)
    require(len(order) == len(before.shape), op, f"the map must have the rank of {before}.")
    shape, strides = (tuple(each[at] for at in order) for each in (before.shape, layout.strides))
    wanted = replace(before, shape=shape, layout=replace(layout, strides=strides))
    fits = (after.shape, layout_of(after)) == (shape, wanted.layout)
    require(fits, op, f"this transposition has the type {wanted}, not {after}.")


@MEMREF.op(
    "memref.transpose",
    Format(
        "source -> result",
        "$source $permutation attr-dict `:` type($source) `to` type($result)",
        permutation=_Permutation(),
    ),
    PURE,
    _transposing,
    shaped=ShapedUse(is_view=True),
    specimens=[
        "memref.transpose %m (i, j) -> (j, i) : memref<1x2xi2> to memref<2x1xi2, strided<[1, 2]>>"
    ],
)
def transpose(flow: Flow, memref: SymbolicValue, *, permutation: tuple[int, ...]) -> SymbolicValue:
    """A view of the same elements, with the dimensions in another order."""
    view, type = View.unchecked(flow, memref).along(permutation), flow.op.result.type
    give_up_on_gaps(view, shapes.as_memref(type))
    return view.whole(type)


def _viewing(op: Op) -> None:
    bytes, type = (shapes.as_memref(each.type) for each in (op.operands[0], op.result))
    is_bytes = bytes.element == I8 and len(bytes.shape) == 1 and _is_identity(bytes)
    require(is_bytes, op, f"{op.spelling} needs a row of i8 with no gaps, but gets {bytes}.")
    require(_is_identity(type), op, f"{op.spelling} gives rows with no gaps, not {type}.")
    require(bytes.space == type.space, op, f"{bytes} and {type} differ in their memory space.")
    shapes.require_indices(op, op.operands[2:], type.shape.count(None), f"each '?' of {type}")


@MEMREF.op(
    "memref.view",
    Format(
        "source, shift, sizes* -> result",
        "$source `[` $shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($result)",
        source=A_MEMREF,
        shift=INDEX,
        sizes=INDEX,
        result=A_MEMREF,
    ),
    NO_EFFECTS,
    _viewing,
    shaped=ShapedUse(is_view=True, may_stray=True, retypes=True),
    specimens="memref.view %m[%c1][%i] : memref<2xi8> to memref<?xi8>",
)
def view_bytes(
    flow: Flow, memref: SymbolicValue, shift: SymbolicValue, *dynamic: SymbolicValue
) -> SymbolicValue:
    """The bytes from an offset on, as elements of any type. A negative size is UB, and so is an
    access that is misaligned or lies outside the object."""
    for operand in (shift, *dynamic):
        flow.require_number(operand, "an operand of memref.view is {}")
    for size in dynamic:
        shapes.require_size(flow, size)
    view = View.unchecked(flow, memref)
    (start,) = flow.compute(lambda m, a, b: a + b, [view.start, shift], I64)
    return _reshaped(flow, replace(view, start=start), shapes.sizes_of_result(flow, dynamic))


TENSOR.declared_in_mlir_22("pure", "expand_shape reshape")
MEMREF.declared_in_mlir_22("pure", "collapse_shape expand_shape view")
