"""The loads and stores of vectors, with or without a mask. The vector lies along the last
dimensions of the memref."""

from collections.abc import Sequence
from math import prod

from ukernel.dialects.vector.masks import mask_shape
from ukernel.dialects.vector.shapes import VECTOR, vector_type
from ukernel.dialects.vector.windows import Window, minor_identity, split_operands
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_one_type
from ukernel.ir.traits import READS_MEMORY, WRITES_MEMORY
from ukernel.ir.types import INDEX, MemRefType, VectorType
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.readings import reads_loosely
from ukernel.syntax.mlir.format import Format


def has_contiguous_rows(type: MemRefType) -> bool:
    return type.layout is None or type.layout.strides[-1:] in ((), (1,))


def _access(op: Op, at: int, vector: Value, extra: int) -> tuple[MemRefType, VectorType]:
    """What loads and stores have in common. `extra` operands follow the indices."""
    memref, rest = split_operands(op, at)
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


def masked_access(op: Op) -> None:
    _, type = _access(op, 0, op.operands[-1], extra=2)
    require(bool(type.shape), op, f"{op.spelling} needs a vector with a dimension.")
    same = mask_shape(op.operands[-2], op) == type.shape
    require(same, op, f"the mask must have the shape of {type}.")


def _window(
    flow: Flow,
    memref: SymbolicValue,
    start: Sequence[SymbolicValue],
    type: VectorType,
    mask: SymbolicValue | None = None,
) -> Window:
    """For loads and stores, whose vector lies along the last dimensions."""
    assert isinstance(memref.type, MemRefType)
    if mask and (len(type.shape) > len(start) or not has_contiguous_rows(memref.type)):
        message = f"{flow.op.spelling} of {type} with {memref.type} is not modeled."
        raise NotModeled(message, flow.op.position)
    along_rows = minor_identity(len(start), len(type.shape))
    return Window(View.of(flow, memref), start, type, along_rows, mask=mask)


@VECTOR.op(
    "vector.load",
    Format(
        "memref, indices* -> result",
        "$memref `[` $indices `]` attr-dict `:` type($memref) `,` type($result)",
        indices=INDEX,
    ),
    READS_MEMORY,
    lambda op: _plain(op, 0, op.result),
    specimens="vector.load %m[%i] : memref<2xi2>, vector<2xi2>",
)
def load(flow: Flow, memref: SymbolicValue, *start: SymbolicValue) -> SymbolicValue:
    """The elements from these indices on. What a lane out of bounds does is up to the target: it
    may be UB, or hold anything."""
    type = vector_type(flow.op.result, flow.op)
    window = _window(flow, memref, start, type)
    if flow.semantics.bounds != "ub" or reads_loosely(flow, "{} out of bounds", usually=True):
        return window.read()
    # Under this reading a lane that is out of bounds is not loaded, and holds undef.
    window.clipped, window.clips_both_ends = range(len(type.shape)), True
    anything = flow.constant(type, "undef")
    is_inside = window.starts_inside()
    (loaded,) = flow.either(
        is_inside, lambda: [window.read(flow.parts(anything))], lambda: [anything]
    )
    return loaded


@VECTOR.op(
    "vector.store",
    Format(
        "vector, memref, indices* ->",
        "$vector `,` $memref `[` $indices `]` attr-dict `:` type($memref) `,` type($vector)",
        indices=INDEX,
    ),
    WRITES_MEMORY,
    lambda op: _plain(op, 1, op.operands[0]),
    specimens="vector.store %v, %m[%c0] : memref<2xi2>, vector<2xi2>",
)
def store(flow: Flow, vector: SymbolicValue, memref: SymbolicValue, *start: SymbolicValue) -> None:
    """Write the lanes from these indices on. A lane that is out of bounds is UB."""
    _window(flow, memref, start, vector_type(vector, flow.op)).write(vector)


MASKED = (
    "$memref `[` $indices `]` `,` $mask `,` $vector "
    "attr-dict `:` type($memref) `,` type($mask) `,` type($vector)"
)
MASKED_TYPES = "memref<2xi2>, vector<2xi1>, vector<2xi2>"


def masked_loading(op: Op) -> None:
    masked_access(op)
    require_one_type(op, [op.operands[-1], op.result])


@VECTOR.op(
    "vector.maskedload",
    Format(
        "memref, indices*, mask, vector -> result", f"{MASKED} `into` type($result)", indices=INDEX
    ),
    READS_MEMORY,
    masked_loading,
    specimens=f"vector.maskedload %m[%i], %mask, %v : {MASKED_TYPES} into vector<2xi2>",
)
def masked_load(flow: Flow, memref: SymbolicValue, *operands: SymbolicValue) -> SymbolicValue:
    """Load the lanes that are on, and take the others from the last operand. A poison lane in the
    mask is UB."""
    *start, mask, passthru = operands
    window = _window(flow, memref, start, vector_type(passthru, flow.op), mask)
    return window.read(flow.parts(flow.use(passthru)))


@VECTOR.op(
    "vector.maskedstore",
    Format("memref, indices*, mask, vector ->", MASKED, indices=INDEX),
    WRITES_MEMORY,
    masked_access,
    specimens=f"vector.maskedstore %m[%c0], %mask, %v : {MASKED_TYPES}",
)
def masked_store(flow: Flow, memref: SymbolicValue, *operands: SymbolicValue) -> None:
    """Store the lanes that are on. A poison lane in the mask is UB."""
    *start, mask, vector = operands
    _window(flow, memref, start, vector_type(vector, flow.op), mask).write(vector)
