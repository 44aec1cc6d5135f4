"""The type rules of the ops on tensors and memrefs. They reject what MLIR's verifier rejects."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TypeVar

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts, require_one_type, require_types
from ukernel.ir.slices import (
    Slice,
    dropped_dimensions,
    layout_of,
    may_be_subview,
    sliced_memref,
    sliced_tensor,
)
from ukernel.ir.types import INDEX, Extent, MemRefType, TensorType, Type

Kind = TypeVar("Kind", TensorType, MemRefType)


def _typed(op: Op, value: Value, kind: type[Kind]) -> Kind:
    # A !shape.shape is held as a tensor, but is none.
    if type(value.type) is not kind:
        noun = "tensor" if kind is TensorType else "memref"
        raise InvalidProgram(f"{op.spelling} needs a {noun}, not {value.type}.", op.position)
    assert isinstance(value.type, kind)
    return value.type


def _shaped(op: Op, value: Value) -> TensorType | MemRefType:
    """A type of the kind that the op's dialect is named after."""
    if op.spelling.startswith("tensor."):
        return _typed(op, value, TensorType)
    return _typed(op, value, MemRefType)


def require_at_least(op: Op, operands: int, results: int) -> None:
    require_counts(op, max(operands, len(op.operands)), results)


def require_indices(op: Op, values: Sequence[Value], wanted: int, one_for: str) -> None:
    message = f"{op.spelling} needs an index for {one_for}: {wanted}, not {len(values)}."
    require(len(values) == wanted, op, message)
    require_types(values, [INDEX] * wanted, op, f"{op.spelling} needs")


def _require_sizes(op: Op, sizes: Sequence[Value]) -> None:
    type = _shaped(op, op.result)
    require_indices(op, sizes, type.shape.count(None), f"each '?' in the shape of {type}")


def _require_place(op: Op, element: Value, whole: Value, indices: Sequence[Value]) -> None:
    type = _shaped(op, whole)
    require_types([element], [type.element], op, f"{type} holds")
    require_indices(op, indices, len(type.shape), f"each dimension of {type}")


def may_agree(ours: Sequence[Extent], theirs: Sequence[Extent]) -> bool:
    pairs = zip(ours, theirs, strict=False)
    return len(ours) == len(theirs) and all(a == b or None in (a, b) for a, b in pairs)


def require_alike(op: Op, first: Value, second: Value, *, in_shape: bool = True) -> None:
    a, b = _shaped(op, first), _shaped(op, second)
    start = f"{op.spelling} cannot go from {a} to {b}"
    require(a.element == b.element, op, f"{start}: the elements differ.")
    require(not in_shape or may_agree(a.shape, b.shape), op, f"{start}: the shapes differ.")


def allocation(op: Op) -> None:
    require_counts(op, None, 1)
    _require_sizes(op, op.operands)


def reallocation(op: Op) -> None:
    require_at_least(op, 1, 1)
    require_alike(op, op.operands[0], op.result, in_shape=False)
    for value in (op.operands[0], op.result):
        type = _typed(op, value, MemRefType)
        is_plain = len(type.shape) == 1 and layout_of(type) == layout_of(MemRefType((1,), INDEX))
        require(is_plain, op, f"{op.spelling} needs one dimension and no gaps, but gets {type}.")
    _require_sizes(op, op.operands[1:])


def release(op: Op) -> None:
    require_counts(op, 1, 0)
    _shaped(op, op.operands[0])


def splat(op: Op) -> None:
    require_at_least(op, 1, 1)
    _require_sizes(op, op.operands[1:])
    type = _shaped(op, op.result)
    require_types(op.operands[:1], [type.element], op, f"{type} holds")


def elements(op: Op) -> None:
    require_counts(op, None, 1)
    type = _shaped(op, op.result)
    require(None not in type.shape, op, f"{op.spelling} needs every size of {type}.")
    require_counts(op, prod(size or 0 for size in type.shape), 1)
    for operand in op.operands:
        require_types([operand], [type.element], op, f"{type} holds")


def reading(op: Op) -> None:
    require_at_least(op, 1, 1)
    _require_place(op, op.result, op.operands[0], op.operands[1:])


def storing(op: Op) -> None:
    require_at_least(op, 2, 0)
    _require_place(op, op.operands[0], op.operands[1], op.operands[2:])


def inserting(op: Op) -> None:
    require_at_least(op, 2, 1)
    _require_place(op, op.operands[0], op.operands[1], op.operands[2:])
    require_one_type(op, [op.operands[1], op.result])


def dimension(op: Op) -> None:
    require_counts(op, 2, 1)
    type = _shaped(op, op.operands[0])
    require(bool(type.shape), op, f"{type} has no dimension for {op.spelling} to measure.")
    require_types([op.operands[1], op.result], [INDEX, INDEX], op, f"{op.spelling} needs")


def ranking(op: Op) -> None:
    require_counts(op, 1, 1)
    _shaped(op, op.operands[0])
    require_types(op.results, [INDEX], op, f"{op.spelling} gives")


def metadata(op: Op) -> None:
    require_counts(op, 1, None)
    type = _typed(op, op.operands[0], MemRefType)
    wanted: list[Type] = [MemRefType((), type.element), *[INDEX] * (1 + 2 * len(type.shape))]
    require_types(op.results, wanted, op, f"{op.spelling} gives")


def cast(op: Op) -> None:
    require_counts(op, 1, 1)
    require_alike(op, op.operands[0], op.result)
    before, after = op.operands[0].type, op.result.type
    if isinstance(before, MemRefType) and isinstance(after, MemRefType):
        a, b = layout_of(before), layout_of(after)
        agree = may_agree((a.offset, *a.strides), (b.offset, *b.strides))
        message = f"{op.spelling} cannot go from {before} to {after}: the layouts differ."
        require(agree or before.layout == after.layout, op, message)


def copying(op: Op) -> None:
    require_counts(op, 2, 0)
    require_alike(op, *op.operands)


def _require_slice(op: Op, wholes: int, ranks: Sequence[int], shape: Sequence[Extent]) -> Slice:
    slice = Slice.of(op.attributes)
    for name, numbers, rank in zip(Slice._fields, slice, ranks, strict=True):
        message = f"the {name} of {op.spelling} must be a list of {rank}, not of {len(numbers)}."
        require(len(numbers) == rank, op, message)
    require_indices(op, op.operands[wholes:], slice.operand_count, "each dynamic entry")
    complaint = slice.complaint(shape)
    require(complaint is None, op, f"in {op.spelling}, {complaint}.")
    return slice


def _require_part(op: Op, fits: bool, full: TensorType | MemRefType, part: Value) -> None:
    fewer = ", with or without its dimensions of size 1" if 1 in full.shape else ""
    fits &= full.element == _shaped(op, part).element
    require(fits, op, f"this slice has the type {full}{fewer}; not {part.type}.")


def _require_tensor_slice(op: Op, wholes: int, whole: Value, part: Value) -> None:
    type = _typed(op, whole, TensorType)
    full = sliced_tensor(type, _require_slice(op, wholes, [len(type.shape)] * 3, type.shape))
    fits = dropped_dimensions(full, _typed(op, part, TensorType)) is not None
    _require_part(op, fits, full, part)


def extracting_slice(op: Op) -> None:
    require_at_least(op, 1, 1)
    _require_tensor_slice(op, 1, op.operands[0], op.result)


def inserting_slice(op: Op) -> None:
    require_at_least(op, 2, 1)
    _require_tensor_slice(op, 2, op.operands[1], op.operands[0])
    require_one_type(op, [op.operands[1], op.result])


def subview(op: Op) -> None:
    require_at_least(op, 1, 1)
    type = _typed(op, op.operands[0], MemRefType)
    full = sliced_memref(type, _require_slice(op, 1, [len(type.shape)] * 3, type.shape))
    _require_part(op, may_be_subview(full, _typed(op, op.result, MemRefType)), full, op.result)


def reinterpretation(op: Op) -> None:
    require_at_least(op, 1, 1)
    require_alike(op, op.operands[0], op.result, in_shape=False)
    type = _typed(op, op.result, MemRefType)
    slice = _require_slice(op, 1, [1, len(type.shape), len(type.shape)], ())
    layout = layout_of(type)
    claims = ((layout.offset,), type.shape, layout.strides)
    for name, given, claimed in zip(Slice._fields, slice, claims, strict=True):
        agree = all(claim in (None, each) for each, claim in zip(given, claimed, strict=True))
        require(agree, op, f"the {name} of {op.spelling} are not those of {type}.")
