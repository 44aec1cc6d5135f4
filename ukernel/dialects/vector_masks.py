"""Masks: the ops that make one, and vector.mask, which changes the meaning of the op inside it."""

from __future__ import annotations

from functools import reduce
from itertools import product
from operator import and_

from ukernel.dialects.vector_lanes import (
    Masking,
    Shape,
    mask_shape,
    numbers_of,
    points_of,
    result_of,
    vector_type,
)
from ukernel.dialects.vector_memory_rules import transfer_mask_shape
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, require_counts, require_types, types_of
from ukernel.ir.types import I1, INDEX, VectorType, with_element
from ukernel.semantics.bits import Bits
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine

_REDUCTIONS = ("vector.reduction", "vector.multi_reduction")
_TRANSFERS = ("vector.transfer_read", "vector.transfer_write")


def _bounded_shape(op: Op, bounds: int) -> Shape:
    """A mask with no dimensions takes one bound all the same."""
    shape = mask_shape(op.result, op) or (1,)
    require(bounds == len(shape), op, f"{op.spelling} needs one bound for each dimension.")
    return shape


def _constant_mask(op: Op) -> None:
    require_counts(op, 0, 1)
    bounds = numbers_of(op, "bounds")
    for bound, size in zip(bounds, _bounded_shape(op, len(bounds)), strict=True):
        require(0 <= bound <= size, op, f"this bound must be from 0 to {size}, not {bound}.")
    require(all(bounds) or not any(bounds), op, "if one bound of a mask is 0, all must be.")


@on_values("vector.constant_mask", _constant_mask)
def constant_mask(flow: Flow, *, bounds: tuple[int, ...]) -> SymbolicValue:
    """True in the lanes whose every index is below its bound."""

    def is_on(point: tuple[int, ...]) -> bool:
        return all(index < bound for index, bound in zip(point or (0,), bounds, strict=True))

    points = points_of(flow.op.result.type)
    return result_of(flow, (flow.number(int(is_on(point)), I1) for point in points))


def _create_mask(op: Op) -> None:
    require_counts(op, None, 1)
    rank = len(_bounded_shape(op, len(op.operands)))
    require_types(op.operands, [INDEX] * rank, op, f"{op.spelling} takes")


def _below(m: Machine, *bounds: Bits, shape: Shape) -> tuple[Bits, ...]:
    axes = [
        [bound.like(index).signed_less(bound) for index in range(size)]
        for bound, size in zip(bounds, shape, strict=True)
    ]
    return tuple(reduce(and_, lane) for lane in product(*axes))


@on_values("vector.create_mask", _create_mask)
def create_mask(flow: Flow, *bounds: SymbolicValue) -> SymbolicValue:
    """True in the lanes whose every index is below its bound, which may be negative or too large.
    A poison bound poisons every lane."""
    type = vector_type(flow.op.result, flow.op)
    return flow.compute(_below, bounds, type, shape=type.shape or (1,))[0]


def _inside_a_mask(op: Op) -> None:
    require_counts(op, None, 0)
    inside = isinstance(op.parent, Op) and op.parent.name == "vector.mask"
    require(inside, op, f"{op.spelling} can only end the region of a vector.mask.")


@on_values("vector.yield", _inside_a_mask, ends_block=True)
def yield_values(flow: Flow, *values: SymbolicValue) -> None:
    """End the region of a vector.mask, and give its results."""


def _mask(op: Op) -> None:
    require_counts(op, min(len(op.operands), 2) or 1, None, regions=1)
    on, *passthru = op.operands
    require(bool(mask_shape(on, op)), op, f"the mask of {op.spelling} needs a dimension.")
    blocks = op.regions[0].blocks
    message = f"the region of {op.spelling} must be one block, with no arguments."
    require(len(blocks) == 1 and not blocks[0].arguments, op, message)
    *inside, end = blocks[0].ops
    require(end.name == "vector.yield", end, f"{op.spelling} must end in vector.yield.")
    require(len(inside) <= 1, op, f"{op.spelling} can hold only one op.")
    require_types(end.operands, types_of(op.results), op, f"{op.spelling} gives")
    if passthru:
        require_types(passthru, types_of(op.results), op, "the passthru must be")
    for masked in inside:
        message = f"{masked.spelling} cannot be masked; reductions and transfers can."
        require(masked.name in _REDUCTIONS + _TRANSFERS, op, message)
        message = f"{op.spelling} must yield the results of the op inside it."
        require(end.operands == masked.results, end, message)
        message = f"{masked.spelling} has no use for a passthru."
        require(not passthru or masked.name == "vector.transfer_read", op, message)
        masked.definition.meaning.type_rule(masked)
        wanted = VectorType(_shape_to_mask(masked), I1)
        require_types([on], [wanted], op, f"the mask of this {masked.spelling} must be")


def _shape_to_mask(op: Op) -> Shape:
    if op.name in _TRANSFERS:
        return transfer_mask_shape(op)
    return vector_type(op.operands[0], op).shape


@on_values("vector.mask", _mask)
def mask(
    flow: Flow, on: SymbolicValue, passthru: SymbolicValue | None = None
) -> list[SymbolicValue]:
    """Run the op inside on only the lanes that are on. So that op does not mean what the same op
    means outside. With no op inside, values pass through as they are."""
    op = flow.op
    flow.context[op] = Masking(flow.use(on), passthru)
    results = flow.run(op.regions[0])
    if passthru is None or len(op.regions[0].entry.ops) > 1:
        return list(map(flow.use, results))
    if with_element(passthru.type, I1) != on.type:
        raise NotModeled("a passthru of another shape than its mask is not modeled.", op.position)
    return elementwise(
        flow, lambda lane, _: [flow.select(*lane)], [on, *results, passthru], [passthru.type]
    )
