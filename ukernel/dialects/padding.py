"""tensor.pad and tensor.concat, which put tensors inside a larger one."""

from __future__ import annotations

from ukernel.dialects.common import open_order
from ukernel.dialects.common.structured import require_region
from ukernel.dialects.shaped import filled, require_as_typed, shaped
from ukernel.dialects.shaped_rules import (
    may_agree,
    require_alike,
    require_at_least,
    require_indices,
)
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, require_counts
from ukernel.ir.types import I1, INDEX, Extent
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View


def _padding(op: Op) -> None:
    require_counts(op, max(len(op.operands), 1), 1, regions=1)
    require_alike(op, op.operands[0], op.result, in_shape=False)
    before, after = shaped(op.operands[0].type), shaped(op.result.type)
    low, high = op.attributes["low"], op.attributes["high"]
    assert isinstance(low, tuple) and isinstance(high, tuple)
    message = f"{op.spelling} needs low, high and its result to have the rank of {before}."
    require(len(low) == len(high) == len(before.shape) == len(after.shape), op, message)
    require_indices(op, op.operands[1:], (low + high).count(None), "each dynamic entry")
    for axis, (size, *parts) in enumerate(zip(after.shape, low, before.shape, high, strict=True)):
        if None not in parts:
            total = sum(filter(None, parts))
            require(size == total, op, f"dimension {axis} of {after} must be {total}.")
    require_region(op, op.regions[0], [INDEX] * len(low), [after.element], "tensor.yield")


def _sum(m: Machine, first: Bits, *others: Bits) -> Bits:
    return sum(others, first)


def _is_odd_padding(m: Machine, low: Bits, size: Bits, high: Bits) -> Bits:
    return (low | high | (low + size) | (low + size + high)).is_negative


def _within(m: Machine, so_far: Bits, index: Bits, low: Bits, size: Bits) -> tuple[Bits, Bits]:
    return so_far & (index - low < size), index - low


@on_values("tensor.pad", _padding)
def pad(
    flow: Flow,
    tensor: SymbolicValue,
    *operands: SymbolicValue,
    low: tuple[Extent, ...],
    high: tuple[Extent, ...],
    nofold: bool = False,
) -> SymbolicValue:
    """The tensor with more elements before and after it, each what the body yields for its indices.
    A poison amount is UB."""
    op, view, amounts = flow.op, View.of(flow, tensor), filled(flow, low + high, operands)
    for operand in operands:
        flow.require_number(operand, f"an operand of {op.spelling} is {{}}")
    axes = list(zip(amounts[: len(low)], view.sizes, amounts[len(low) :], strict=True))
    for axis in axes:
        (is_odd,) = flow.compute(_is_odd_padding, axis, I1)
        flow.give_up_if(is_odd, f"{op.spelling} pads by a negative or an enormous amount")
    sizes = [flow.compute(_sum, axis, INDEX)[0] for axis in axes]
    require_as_typed(flow, sizes, shaped(op.result.type).shape, "a size")
    if open_order.has_effects(op.regions[0]):
        open_order.forbid_several(flow, sizes)

    def element(indices: list[SymbolicValue]) -> SymbolicValue:
        inside, own = flow.number(1, I1), []
        for index, (before, size, _) in zip(indices, axes, strict=True):
            inside, at = flow.compute(_within, [inside, index, before, size], I1, INDEX)
            own.append(at)
        return flow.either(
            inside, lambda: [view.load(own)], lambda: flow.run(op.regions[0], *indices)
        )[0]

    return View.generate(flow, view.element, sizes, element).whole(op.result.type)


def _joining(op: Op) -> None:
    require_at_least(op, 1, 1)
    for operand in op.operands:
        require_alike(op, operand, op.result, in_shape=False)
    type, dim = shaped(op.result.type), op.attributes["dim"]
    shapes = [shaped(operand.type).shape for operand in op.operands]
    require(dim in range(len(type.shape)), op, f"{type} has no dimension {dim}.")
    message = f"these tensors, joined along dimension {dim}, do not make a {type}."
    require(all(len(shape) == len(type.shape) for shape in shapes), op, message)
    wanted = []
    for axis, sizes in enumerate(zip(*shapes, strict=True)):
        known = {*sizes} - {None}
        require(axis == dim or len(known) <= 1, op, message)
        total = None if None in sizes else sum(sizes)
        wanted.append(total if axis == dim else min(known, default=None))
    require(may_agree(wanted, type.shape), op, message)


@on_values("tensor.concat", _joining)
def concatenate(flow: Flow, *tensors: SymbolicValue, dim: int) -> SymbolicValue:
    """The tensors one after another along a dimension. Other sizes that differ are UB."""
    op, views = flow.op, [View.of(flow, tensor) for tensor in tensors]
    sizes = list(views[0].sizes)
    (sizes[dim],) = flow.compute(_sum, [view.sizes[dim] for view in views], INDEX)
    require_as_typed(flow, sizes, shaped(op.result.type).shape, "a size")
    made = View.allocate(flow, views[0].element, sizes)
    offsets, ones = [flow.number(0)] * len(sizes), [flow.number(1)] * len(sizes)
    for view in views:
        for axis in sorted({*range(len(sizes))} - {dim}):
            (fits,) = flow.compute(formulas.are_equal, [view.sizes[axis], sizes[axis]], I1)
            flow.ub_unless(fits, f"the operands of {op.spelling} differ in dimension {axis}")
        made.slice(offsets, view.sizes, ones).copy_from(view)
        (offsets[dim],) = flow.compute(_sum, [offsets[dim], view.sizes[dim]], INDEX)
    return made.whole(op.result.type)
