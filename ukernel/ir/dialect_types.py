"""Which types the llvm and spirv dialects take, and the types that only SPIR-V has.

Each of SPIR-V's extends a plain type, and differs only in how it is written.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ukernel.ir import types as ir
from ukernel.ir.errors import InvalidProgram, Position
from ukernel.records import record

WIDTHS = (8, 16, 32, 64)
VECTOR_LENGTHS = (2, 3, 4, 8, 16)


@record
class MarkedInteger(ir.IntegerType):
    """`si32` or `ui32`. The mark means nothing to an op: each says itself how it reads bits."""

    signed: bool

    def __str__(self) -> str:
        return f"{'s' if self.signed else 'u'}i{self.width}"


class SpirvArray(ir.ArrayType):
    def __str__(self) -> str:
        return f"!spirv.array<{self.length} x {self.element}>"


class SpirvStruct(ir.StructType):
    def __str__(self) -> str:
        return f"!spirv.struct<({', '.join(map(str, self.fields))})>"


@record
class SpirvPointer(ir.PointerType):
    """A pointer to a function's variable, or to a part of one."""

    pointee: ir.Type

    def __str__(self) -> str:
        return f"!spirv.ptr<{self.pointee}, Function>"


OnlyInSpirv = MarkedInteger | SpirvArray | SpirvStruct | SpirvPointer
Composite = ir.VectorType | SpirvArray | SpirvStruct


def types_within(type: ir.Type) -> Iterator[ir.Type]:
    """The type, and all that it is written with."""
    yield type
    match type:
        case ir.StructType(fields):
            for field in dict.fromkeys(fields):
                yield from types_within(field)
        case ir.ArrayType(_, inner) | ir.VectorType(_, inner) | SpirvPointer(inner):
            yield from types_within(inner)


def is_spirv_type(type: ir.Type) -> bool:
    return all(map(_is_allowed, types_within(type)))


def _is_allowed(type: ir.Type) -> bool:
    match type:
        case ir.IndexType():
            return False
        case ir.IntegerType(width):
            return type == ir.I1 or width in WIDTHS
        case ir.VectorType(shape):
            return len(shape) == 1 and shape[0] in VECTOR_LENGTHS
    return isinstance(type, ir.FloatType | OnlyInSpirv)


def holds_booleans(type: ir.Type) -> bool:
    return ir.element_of(type) == ir.I1


def holds_integers(type: ir.Type) -> bool:
    """A boolean is no integer in SPIR-V."""
    return isinstance(ir.element_of(type), ir.IntegerType) and not holds_booleans(type)


def unmarked(type: ir.Type) -> ir.Type:
    """The same type, with i32 for each si32 and ui32."""
    match type:
        case MarkedInteger(width):
            return ir.IntegerType(width)
        case ir.StructType(fields):
            return replace(type, fields=tuple(map(unmarked, fields)))
        case ir.ArrayType() | ir.VectorType():
            return replace(type, element=unmarked(type.element))
        case SpirvPointer(pointee):
            return SpirvPointer(unmarked(pointee))
    return type


def part_at(
    type: ir.Type, indices: Sequence[int], position: Position | None
) -> tuple[ir.Type, slice]:
    """The type of the part that the indices name, and where it lies among the leaves."""
    if not indices:
        raise InvalidProgram("this needs the number of a part.", position)
    start = 0
    for index in indices:
        parts = ir.parts_of(type) if isinstance(type, Composite) else ()
        if index >= len(parts):
            raise InvalidProgram(f"{type} has no part {index}.", position)
        start += sum(len(ir.leaf_types(part)) for part in parts[:index])
        type = parts[index]
    return type, slice(start, start + len(ir.leaf_types(type)))


def keeps_elements(before: ir.Type, after: ir.Type) -> bool:
    """Whether a bitcast between these types turns each number into one other number."""
    has_one_shape = ir.with_element(before, ir.I1) == ir.with_element(after, ir.I1)
    return has_one_shape and ir.POINTER not in (before, after)


def is_llvm_type(type: ir.Type) -> bool:
    """Whether LLVM IR has it, and so MLIR's llvm dialect takes it."""
    if isinstance(type, ir.VectorType):
        return len(type.shape) == 1 and not ir.is_index(type.element)
    only_in_mlir = ir.IndexType | ir.TensorType | ir.MemRefType | ir.WitnessType
    return not isinstance(type, only_in_mlir | OnlyInSpirv)
