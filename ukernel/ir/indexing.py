"""The tensor or memref that an op reaches into, and where."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.slices import Slice
from ukernel.ir.types import Extent, MemRefType, TensorType

# For each op, which operand is the whole. Indices, or a slice's operands, follow it.
ACCESSES = {"read_element": 0, "memref.store": 1, "tensor.insert": 1}
SLICINGS = {"tensor.extract_slice": 0, "tensor.insert_slice": 1, "memref.subview": 0}


def whole_of(op: Op) -> Value:
    return op.operands[(ACCESSES | SLICINGS)[op.name]]


def indices_of(access: Op) -> tuple[Value, ...]:
    return access.operands[ACCESSES[access.name] + 1 :]


def shape_of(whole: Value) -> tuple[Extent, ...]:
    assert isinstance(whole.type, TensorType | MemRefType)
    return whole.type.shape


def constant_in(value: Value) -> Extent:
    """MLIR has no attribute for the lowest number, which is its mark for an unknown one."""
    return value.signed if isinstance(value, Constant) and value.signed != -(1 << 63) else None


def known_slice(op: Op, number_of: Callable[[Value], Extent] = constant_in) -> Slice:
    """The op's slice, with a number also for each operand that is known to be one."""
    numbers = [number_of(operand) for operand in op.operands]
    return Slice(*map(tuple, Slice.of(op.attributes).filled(numbers)))


def overrun(slice: Slice, shape: Sequence[Extent]) -> str | None:
    """How a slice is certain to be out of bounds, whatever its unknown numbers may be.

    The verifier asks something else: it rejects an empty slice at the very end, which is fine.
    """
    for axis, (extent, offset, size, stride) in enumerate(zip(shape, *slice, strict=True)):
        for name, number in (("offset", offset), ("size", size)):
            if number is not None and number < 0:
                return f"the {name} {number} is negative"
        if extent is None:
            continue
        dimension = f"dimension {axis}, of size {extent}"
        if offset is not None and offset >= extent + (not size):
            return f"the offset {offset} lies outside {dimension}"
        if size and stride and offset is not None:
            if not 0 <= (last := offset + (size - 1) * stride) < extent:
                return f"the last position, {last}, lies outside {dimension}"
        elif size and stride and (size - 1) * abs(stride) >= extent:
            return f"{size} elements with stride {stride} do not fit in {dimension}"
    return None
