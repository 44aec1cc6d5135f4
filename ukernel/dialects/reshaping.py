"""collapse_shape and expand_shape, of tensors and of memrefs: the same elements in other rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from ukernel.dialects.shaped import filled, require_as_typed, safe, shaped
from ukernel.dialects.shaped_rules import require_alike, require_at_least, require_indices
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts
from ukernel.ir.types import I1, INDEX, Extent, MemRefType, TensorType
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View

# For each dimension of the collapsed shape, those of the expanded one that make it up.
Groups = tuple[tuple[int, ...], ...]


def _require_sense(holds: bool, op: Op, complaint: str) -> None:
    """For a rule that MLIR 22 enforces on memrefs, but not on tensors."""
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
    _require_sense(bool(few) or set(many) <= {1}, op, "a size other than 1 is in no group")
    for group, size in zip(groups, few, strict=True):
        sizes = [many[axis] for axis in group]
        wanted = None if None in sizes else prod(sizes)
        made = "a dynamic size" if wanted is None else f"the size {wanted}"
        require(size == wanted, op, f"the dimensions {list(group)} of {expanded.type} make {made}.")


def _collapsing(op: Op) -> None:
    require_counts(op, 1, 1)
    _require_groups(op, op.operands[0], op.result)


def _expanding(op: Op) -> None:
    require_at_least(op, 1, 1)
    _require_groups(op, op.result, op.operands[0])
    sizes, shape = op.attributes["sizes"], shaped(op.result.type).shape
    assert isinstance(sizes, tuple)
    message = f"the output_shape needs a size for each dimension of {op.result.type}."
    require(len(sizes) == len(shape), op, message)
    require_indices(op, op.operands[1:], sizes.count(None), "each dynamic size")
    agree = all(typed in (None, size) for size, typed in zip(sizes, shape, strict=True))
    _require_sense(agree, op, "the output_shape is not the result's")


def _product(m: Machine, first: Bits, *others: Bits) -> Bits:
    for size in others:
        first *= size
    return first


def _make_up(m: Machine, total: Bits, *sizes: Bits) -> Bits:
    """Whether the sizes multiply to the total. Division cannot overflow, as a product could."""
    rest, divides, is_empty = total, total != 0, total != total
    for size in sizes:
        m.ub_if(size.is_negative, "a size is negative")
        is_empty |= size == 0
        divides &= (size != 0) & (rest % size == 0)
        rest //= size
    return (is_empty & (total == 0)) | (divides & (rest == 1))


def _in_rows_of(flow: Flow, view: View, sizes: Sequence[SymbolicValue]) -> SymbolicValue:
    type = shaped(flow.op.result.type)
    # A tensor may be a slice of another, with gaps. A memref without a layout has none.
    dense = view.copied() if isinstance(type, TensorType) else view
    after = (sizes[axis + 1 :] for axis in range(len(sizes)))
    strides = [flow.compute(_product, [flow.number(1), *each], INDEX)[0] for each in after]
    return replace(dense, sizes=sizes, strides=strides).whole(type)


@on_values("collapse_shape", _collapsing)
def collapse(flow: Flow, whole: SymbolicValue, *, groups: Groups) -> SymbolicValue:
    """The same elements in the same order, with each group of dimensions joined into one."""
    view = View.unchecked(flow, whole)
    joined = ([view.sizes[axis] for axis in group] for group in groups)
    return _in_rows_of(flow, view, [flow.compute(_product, each, INDEX)[0] for each in joined])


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
    view, given = View.unchecked(flow, whole), filled(flow, sizes, operands)
    shape = shaped(flow.op.result.type).shape
    if None in shape:
        for value in (whole, *operands):
            flow.require_number(value, f"an operand of {flow.op.spelling} is {{}}")
        require_as_typed(flow, given, shape, "a size")
        for group, total in zip(groups, view.sizes, strict=True):
            (fits,) = flow.compute(_make_up, [total, *(given[axis] for axis in group)], I1)
            flow.ub_unless(fits, f"the sizes of {flow.op.spelling} do not fit its operand")
    return _in_rows_of(flow, view, given)


EXPANDS = safe("if its shape is static", lambda op: None not in shaped(op.result.type).shape)
