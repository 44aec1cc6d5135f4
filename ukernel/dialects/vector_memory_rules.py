"""The type rules of the vector ops that read and write memrefs and tensors."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from ukernel.dialects.vector_lanes import Shape, mask_shape, numbers_of, vector_type
from ukernel.ir.affine import AffineMap, Dim
from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts, require_one_type, require_types
from ukernel.ir.types import I1, INDEX, MemRefType, TensorType, VectorType, leaf_widths


def minor_identity(rank: int, vector_rank: int) -> AffineMap:
    """The usual map: a vector lies along the last dimensions, in their order."""
    return AffineMap.picking(rank, range(rank - vector_rank, rank))


def has_contiguous_rows(type: MemRefType) -> bool:
    return type.layout is None or type.layout.strides[-1:] in ((), (1,))


def _split(op: Op, at: int) -> tuple[TensorType | MemRefType, Sequence[Value]]:
    """The type of the operand that is indexed, and the operands that follow its indices."""
    require(len(op.operands) > at, op, f"{op.spelling} has too few operands.")
    require_counts(op, None, None)
    type = op.operands[at].type
    if not isinstance(type, TensorType | MemRefType):
        raise InvalidProgram(f"{op.spelling} cannot index into {type}.", op.position)
    end = at + 1 + len(type.shape)
    indices = op.operands[at + 1 : end]
    fits = [index.type for index in indices] == [INDEX] * len(type.shape)
    require(fits, op, f"{op.spelling} needs one index for each dimension of {type}.")
    return type, op.operands[end:]


def _access(op: Op, at: int, vector: Value, extra: int) -> tuple[MemRefType, VectorType]:
    """What loads and stores have in common. `extra` operands follow the indices."""
    memref, rest = _split(op, at)
    if not isinstance(memref, MemRefType):
        raise InvalidProgram(f"{op.spelling} needs a memref, not {memref}.", op.position)
    require(
        len(rest) == extra, op, f"{op.spelling} needs one index for each dimension of {memref}."
    )
    type = vector_type(vector, op)
    require(type.element == memref.element, op, f"{memref} and {type} must hold one type.")
    return memref, type


def _plain(op: Op, at: int, vector: Value) -> None:
    memref, type = _access(op, at, vector, extra=0)
    require(len(type.shape) <= len(memref.shape), op, f"{type} has more dimensions than {memref}.")
    message = f"{op.spelling} needs a last stride of 1, which {memref} does not promise."
    require(prod(type.shape) == 1 or has_contiguous_rows(memref), op, message)


def load(op: Op) -> None:
    require_counts(op, None, 1)
    _plain(op, 0, op.result)


def store(op: Op) -> None:
    require_counts(op, len(op.operands) or 2, 0)
    _plain(op, 1, op.operands[0])


def _masked(op: Op) -> None:
    _, type = _access(op, 0, op.operands[-1], extra=2)
    require(bool(type.shape), op, f"{op.spelling} needs a vector with a dimension.")
    same = mask_shape(op.operands[-2], op) == type.shape
    require(same, op, f"the mask must have the shape of {type}.")


def masked_load(op: Op) -> None:
    require_counts(op, len(op.operands) or 3, 1)
    _masked(op)
    require_one_type(op, [op.operands[-1], op.result])


def masked_store(op: Op) -> None:
    require_counts(op, len(op.operands) or 3, 0)
    _masked(op)


def map_of(op: Op) -> AffineMap:
    permutation_map = op.attributes["permutation_map"]
    assert isinstance(permutation_map, AffineMap)
    return permutation_map


def axes_of(permutation_map: AffineMap) -> dict[int, int]:
    """For each dimension in memory that the vector lies along, in order: which of its own."""
    pairs = enumerate(permutation_map.results)
    return dict(sorted((to.position, dim) for dim, to in pairs if isinstance(to, Dim)))


def mask_shape_for(shape: Shape, permutation_map: AffineMap) -> Shape:
    """The mask of a transfer has its dimensions in the order of memory, and none that repeats."""
    return tuple(shape[dim] for dim in axes_of(permutation_map).values() if dim < len(shape)) or (
        1,
    )


def transfer_mask_shape(op: Op) -> Shape:
    vector = op.result if op.name == "vector.transfer_read" else op.operands[0]
    return mask_shape_for(vector_type(vector, op).shape, map_of(op))


def _transfer(op: Op, base: TensorType | MemRefType, vector: Value, mask: Sequence[Value]) -> None:
    type, permutation_map = vector_type(vector, op), map_of(op)
    (width,), (base_width,) = leaf_widths(type.element), leaf_widths(base.element)
    message = f"a row of {type} must fill a whole number of elements of {base}."
    require(prod(type.shape[-1:]) * width % base_width == 0, op, message)
    ranks = permutation_map.dims, len(permutation_map.results)
    message = f"the permutation_map must lead from the dimensions of {base} to those of {type}."
    require(ranks == (len(base.shape), len(type.shape)), op, message)
    along = [result for result in permutation_map.results if result != 0]
    message = "each result of a permutation_map is 0, or a dimension that no other result is."
    require(len(axes_of(permutation_map)) == len(along), op, message)
    message = f"in_bounds needs a true or a false for each dimension of {type}."
    require(len(numbers_of(op, "in_bounds")) == len(type.shape), op, message)
    if mask:
        wanted = VectorType(transfer_mask_shape(op), I1)
        require_types(mask, [wanted], op, f"the mask of this {op.spelling} must be")


def transfer_read(op: Op) -> None:
    require_counts(op, None, 1)
    base, rest = _split(op, 0)
    require_types(rest[:1], [base.element], op, "the padding must be")
    _transfer(op, base, op.result, rest[1:])


def transfer_write(op: Op) -> None:
    base, mask = _split(op, 1)
    gives = [base] if isinstance(base, TensorType) else []
    require_types(op.results, gives, op, f"a write to {base} gives")
    _transfer(op, base, op.operands[0], mask)
    require(0 not in map_of(op).results, op, "the permutation_map of a write cannot have a 0.")
