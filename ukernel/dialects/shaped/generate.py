"""The ops that build a tensor from a body that yields each element, or from smaller tensors."""

from ukernel.dialects.common import unspecified_order
from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.common.structured import ends_region_of, require_region
from ukernel.dialects.shaped.shapes import (
    A_TENSOR,
    TENSOR,
    may_agree,
    require_alike,
    require_as_typed,
    shaped,
    sizes_of_result,
    with_operands,
)
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.nodes import Op
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.rules import numbers_of, require, require_types
from ukernel.ir.traits import NO_EFFECTS, PURE, Condition, Effects, Traits
from ukernel.ir.types import I1, INDEX, Extent
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.directives import Body, Integer, MixedList, Unit
from ukernel.syntax.mlir.format import Format

_NEGATIVE_PAD = OurChoice("to pad by a negative amount is UB", "it cut elements off", makes_ub=True)
_YIELD = "{ ^body(%j: index): tensor.yield %x : i2 }"


def _generate(op: Op) -> None:
    made = shaped(op.result.type)
    require_types(op.operands, [INDEX] * made.shape.count(None), op, f"the sizes of {made} take")
    require_region(op, op.regions[0], [INDEX] * len(made.shape), [made.element], "tensor.yield")


@TENSOR.op(
    "tensor.generate",
    Format(
        "sizes* -> result",
        "$sizes $body attr-dict `:` type($result)",
        sizes=INDEX,
        body=Body(),
        result=A_TENSOR,
    ),
    Traits(Effects.NESTED, Condition("if its shape is static", lambda op: not op.operands)),
    _generate,
    shaped=ShapedUse(per_element=True),
    specimens=f"""
        tensor.generate {_YIELD} : tensor<2xi2>
        tensor.generate %i {_YIELD} : tensor<?xi2>""",
)
def generate(flow: Flow, *dynamic_sizes: SymbolicValue) -> SymbolicValue:
    """A tensor whose every element is what the body yields for that element's indices. A size that
    is negative or poison is UB."""
    op, type, sizes = flow.op, shaped(flow.op.result.type), sizes_of_result(flow, dynamic_sizes)
    if unspecified_order.has_effects(op.regions[0]):
        unspecified_order.forbid_several(flow, sizes)
    made = View.generate(flow, type.element, sizes, lambda at: flow.run(op.regions[0], *at)[0])
    return made.whole(type)


def _padding(op: Op) -> None:
    require_alike(op, op.operands[0], op.result, in_shape=False)
    before, after = shaped(op.operands[0].type), shaped(op.result.type)
    low, high = numbers_of(op, "low"), numbers_of(op, "high")
    message = f"{op.spelling} needs low, high and its result to have the rank of {before}."
    require(len(low) == len(high) == len(before.shape) == len(after.shape), op, message)
    for axis, (size, *parts) in enumerate(zip(after.shape, low, before.shape, high, strict=True)):
        if None not in parts:
            total = sum(filter(None, parts))
            require(size == total, op, f"dimension {axis} of {after} must be {total}.")
    require_region(op, op.regions[0], [INDEX] * len(low), [after.element], "tensor.yield")


def _sum(m: Machine, first: Bits, *others: Bits) -> Bits:
    return sum(others, first)


def _is_negative_or_wraps(m: Machine, low: Bits, size: Bits, high: Bits) -> Bits:
    return (low | high | (low + size) | (low + size + high)).is_negative


def _within(m: Machine, so_far: Bits, index: Bits, low: Bits, size: Bits) -> tuple[Bits, Bits]:
    return so_far & (index - low < size), index - low


@TENSOR.op(
    "tensor.pad",
    Format(
        "source, low*, high* -> result",
        "$source (`nofold` $nofold^)? `low` `` $low `high` `` $high $body "
        "attr-dict `:` type($source) `to` type($result)",
        nofold=Unit(),
        low=MixedList("static_low"),
        high=MixedList("static_high"),
        body=Body(),
    ),
    Traits(Effects.NESTED),
    _padding,
    shaped=ShapedUse(per_element=True),
    specimens=f"tensor.pad %t low[%c1] high[0] {_YIELD} : tensor<2xi2> to tensor<?xi2>",
)
def pad(
    flow: Flow,
    tensor: SymbolicValue,
    *operands: SymbolicValue,
    low: tuple[Extent, ...],
    high: tuple[Extent, ...],
    nofold: bool = False,
) -> SymbolicValue:
    """The tensor with more elements before and after it, each what the body yields for its indices.
    An amount that is poison or negative is UB."""
    op, view, amounts = flow.op, View.of(flow, tensor), with_operands(flow, low + high, operands)
    for operand in operands:
        flow.require_number(operand, f"an operand of {op.spelling} is {{}}")
    axes = list(zip(amounts[: len(low)], view.sizes, amounts[len(low) :], strict=True))
    is_plain = all(amount is not None and 0 <= amount < 1 << 62 for amount in low + high)
    for axis in axes:
        (is_unusual,) = flow.compute(_is_negative_or_wraps, axis, I1)
        if not is_plain and _NEGATIVE_PAD.holds():
            flow.ub_if(is_unusual, f"{op.spelling} pads by a negative or an enormous amount")
    sizes = [flow.compute(_sum, axis, INDEX)[0] for axis in axes]
    require_as_typed(flow, sizes, shaped(op.result.type).shape, "a size")
    if unspecified_order.has_effects(op.regions[0]):
        unspecified_order.forbid_several(flow, sizes)

    def element(indices: list[SymbolicValue]) -> SymbolicValue:
        inside, own = flow.number(1, I1), []
        for index, (before, size, _) in zip(indices, axes, strict=True):
            inside, at = flow.compute(_within, [inside, index, before, size], I1, INDEX)
            own.append(at)
        return flow.either(
            inside, lambda: [view.load(own)], lambda: flow.run(op.regions[0], *indices)
        )[0]

    return View.generate(flow, view.element, sizes, element).whole(op.result.type)


@TENSOR.op(
    "tensor.yield",
    Handover(),
    PURE,
    ends_region_of("tensor.generate", "tensor.pad"),
    ends_block=True,
)
def yield_element(flow: Flow, element: SymbolicValue) -> None:
    """End the body of a tensor.generate or a tensor.pad, and give the element."""


def _joining(op: Op) -> None:
    for operand in op.operands:
        require_alike(op, operand, op.result, in_shape=False)
    type, dim = shaped(op.result.type), op.attributes["dim"]
    parts = [shaped(operand.type).shape for operand in op.operands]
    require(dim in range(len(type.shape)), op, f"{type} has no dimension {dim}.")
    message = f"these tensors, joined along dimension {dim}, do not make a {type}."
    require(all(len(shape) == len(type.shape) for shape in parts), op, message)
    wanted = []
    for axis, sizes in enumerate(zip(*parts, strict=True)):
        known = {*sizes} - {None}
        require(axis == dim or len(known) <= 1, op, message)
        total = None if None in sizes else sum(sizes)
        wanted.append(total if axis == dim else min(known, default=None))
    require(may_agree(wanted, type.shape), op, message)


@TENSOR.op(
    "tensor.concat",
    Format(
        "tensors+ -> result",
        "`dim` `(` $dim `)` $tensors attr-dict `:` functional-type(operands, results)",
        dim=Integer(),
    ),
    NO_EFFECTS,
    _joining,
    specimens="tensor.concat dim(0) %d, %t : (tensor<?xi2>, tensor<2xi2>) -> tensor<2xi2>",
)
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


TENSOR.declared_in_mlir_22("not-speculatable", "generate")
TENSOR.declared_in_mlir_22("pure", "pad concat")
