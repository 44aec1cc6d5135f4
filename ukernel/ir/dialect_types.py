"""Which types the llvm and spirv dialects take, and the types that only SPIR-V has.

Each of SPIR-V's extends a plain type, and differs only in how it is written.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ukernel.ir.errors import InvalidProgram, Position
from ukernel.ir.types import (
    I1,
    POINTER,
    ArrayType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    PointerType,
    StructType,
    TensorType,
    Type,
    VectorType,
    WitnessType,
    element_of,
    is_index,
    leaf_types,
    parts_of,
    with_element,
)

WIDTHS = (8, 16, 32, 64)
VECTOR_LENGTHS = (2, 3, 4, 8, 16)


@dataclass(frozen=True)
class MarkedInteger(IntegerType):
    """`si32` or `ui32`. The mark means nothing to an op: each says itself how it reads bits."""

    signed: bool

    def __str__(self) -> str:
        return f"{'s' if self.signed else 'u'}i{self.width}"


class SpirvArray(ArrayType):
    def __str__(self) -> str:
        return f"!spirv.array<{self.length} x {self.element}>"


class SpirvStruct(StructType):
    def __str__(self) -> str:
        return f"!spirv.struct<({', '.join(map(str, self.fields))})>"


@dataclass(frozen=True)
class SpirvPointer(PointerType):
    """A pointer to a function's variable, or to a part of one."""

    pointee: Type

    def __str__(self) -> str:
        return f"!spirv.ptr<{self.pointee}, Function>"


OnlyInSpirv = MarkedInteger | SpirvArray | SpirvStruct | SpirvPointer
Composite = VectorType | SpirvArray | SpirvStruct


def types_within(type: Type) -> Iterator[Type]:
    """The type, and all that it is written with."""
    yield type
    match type:
        case StructType(fields):
            for field in dict.fromkeys(fields):
                yield from types_within(field)
        case ArrayType(_, inner) | VectorType(_, inner) | SpirvPointer(inner):
            yield from types_within(inner)


def is_spirv_type(type: Type) -> bool:
    return all(map(_is_allowed, types_within(type)))


def _is_allowed(type: Type) -> bool:
    match type:
        case IndexType():
            return False
        case IntegerType(width):
            return type == I1 or width in WIDTHS
        case VectorType(shape):
            return len(shape) == 1 and shape[0] in VECTOR_LENGTHS
    return isinstance(type, FloatType | OnlyInSpirv)


def holds_booleans(type: Type) -> bool:
    return element_of(type) == I1


def holds_integers(type: Type) -> bool:
    """A boolean is no integer in SPIR-V."""
    return isinstance(element_of(type), IntegerType) and not holds_booleans(type)


def unmarked(type: Type) -> Type:
    """The same type, with i32 for each si32 and ui32."""
    match type:
        case MarkedInteger(width):
            return IntegerType(width)
        case StructType(fields):
            return replace(type, fields=tuple(map(unmarked, fields)))
        case ArrayType() | VectorType():
            return replace(type, element=unmarked(type.element))
        case SpirvPointer(pointee):
            return SpirvPointer(unmarked(pointee))
    return type


def part_at(type: Type, indices: Sequence[int], position: Position | None) -> tuple[Type, slice]:
    """The type of the part that the indices name, and where it lies among the leaves."""
    if not indices:
        raise InvalidProgram("this needs the number of a part.", position)
    start = 0
    for index in indices:
        parts = parts_of(type) if isinstance(type, Composite) else ()
        if index >= len(parts):
            raise InvalidProgram(f"{type} has no part {index}.", position)
        start += sum(len(leaf_types(part)) for part in parts[:index])
        type = parts[index]
    return type, slice(start, start + len(leaf_types(type)))


def keeps_elements(before: Type, after: Type) -> bool:
    """Whether a bitcast between these types turns each number into one other number."""
    return with_element(before, I1) == with_element(after, I1) and POINTER not in (before, after)


def is_llvm_type(type: Type) -> bool:
    """Whether LLVM IR has it, and so MLIR's llvm dialect takes it."""
    if isinstance(type, VectorType):
        return len(type.shape) == 1 and not is_index(type.element)
    return not is_index(type) and not isinstance(
        type, TensorType | MemRefType | WitnessType | OnlyInSpirv
    )
