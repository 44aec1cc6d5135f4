"""The types of values, and how each breaks down into integers and floats, its *leaves*."""

from __future__ import annotations

from dataclasses import field, replace
from functools import cache
from math import prod

from ukernel.ir.errors import NotModeled, Position
from ukernel.records import record

# A size, a stride or an offset. It is None where it is known only at run time.
Extent = int | None

# Wider integers, and values with more elements, are valid IR but are not modeled.
MAX_WIDTH = 4096
MAX_ELEMENTS = 4096


@record
class IntegerType:
    width: int

    def __str__(self) -> str:
        return f"i{self.width}"


@record
class IndexType(IntegerType):
    """MLIR leaves the width of `index` to the target. It is 64 unless a layout says otherwise."""

    width: int = 64

    def __str__(self) -> str:
        return "index"


@record
class FloatType:
    """An IEEE float of 16, 32 or 64 bits. A value of it is its bit pattern."""

    width: int
    # Messages should name it as the user did.
    in_llvm_ir: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        names = {16: "half", 32: "float", 64: "double"}
        return names[self.width] if self.in_llvm_ir else f"f{self.width}"


@record
class PointerType:
    """A pointer is two integers: which object, and the offset in it in bytes.

    Pointer types compare equal in all address spaces, since one set of rules serves them. Use
    `is_same_type` to tell the spaces apart.
    """

    space: int = field(default=0, compare=False, kw_only=True)
    # Its bits in memory. This is set only in what `DataLayout.pieces_of` gives.
    width: int = field(default=64, compare=False, kw_only=True)

    def __str__(self) -> str:
        return f"ptr addrspace({self.space})" if self.space else "ptr"


@record
class StructType:
    fields: tuple[Type, ...]
    packed: bool = False

    def __str__(self) -> str:
        text = "{ " + ", ".join(map(str, self.fields)) + " }" if self.fields else "{}"
        return f"<{text}>" if self.packed else text


@record
class ArrayType:
    length: int
    element: Type

    def __str__(self) -> str:
        return f"[{self.length} x {self.element}]"


@record
class VectorType:
    shape: tuple[int, ...]
    element: Type
    in_llvm_ir: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        if self.in_llvm_ir:
            return f"<{self.shape[0]} x {self.element}>"
        return f"vector<{_show_shape(self)}>"


@record
class TensorType:
    shape: tuple[Extent, ...]
    element: Type

    def __str__(self) -> str:
        return f"tensor<{_show_shape(self)}>"


@record
class Strided:
    """Element (i, j) of a memref lies at offset + i * strides[0] + j * strides[1]."""

    strides: tuple[Extent, ...]
    offset: Extent = 0

    def __str__(self) -> str:
        offset = "" if self.offset == 0 else f", offset: {_show_extent(self.offset)}"
        return f"strided<[{', '.join(map(_show_extent, self.strides))}]{offset}>"


@record
class MemRefType:
    shape: tuple[Extent, ...]
    element: Type
    # Without one, its rows follow each other with no gaps.
    layout: Strided | None = None
    # Its memory space as written, such as "3". One set of rules serves all spaces.
    space: str = ""

    def __str__(self) -> str:
        parts = _show_shape(self), self.layout, self.space
        return f"memref<{', '.join(str(part) for part in parts if part)}>"


I1 = IntegerType(1)
I8 = IntegerType(8)
I32 = IntegerType(32)
I64 = IntegerType(64)
INDEX = IndexType()
POINTER = PointerType()


@record
class ObjectType(IntegerType):
    """The half of a pointer that tells the objects in memory apart."""

    width: int = 32


OBJECT = ObjectType()


@record
class ShapeType(TensorType):
    """A list of sizes, held as a tensor of them."""

    shape: tuple[Extent, ...] = (None,)
    element: Type = INDEX

    def __str__(self) -> str:
        return "!shape.shape"


@record
class WitnessType:
    """Proof that a constraint was checked. It is one bit, which is always set."""

    def __str__(self) -> str:
        return "!shape.witness"


Shaped = VectorType | TensorType | MemRefType
Type = IntegerType | FloatType | PointerType | StructType | ArrayType | WitnessType | Shaped


def _show_extent(extent: Extent) -> str:
    return "?" if extent is None else str(extent)


def _show_shape(type: Shaped) -> str:
    return "x".join([*map(_show_extent, type.shape), str(type.element)])


def element_of(type: Type) -> Type:
    """What an elementwise op works on: the element of a vector or tensor, or else the type."""
    return type.element if isinstance(type, VectorType | TensorType) else type


def is_index(type: Type) -> bool:
    return isinstance(type, IndexType)


def with_element(type: Type, element: Type) -> Type:
    """The type of the same shape that holds other elements."""
    return replace(type, element=element) if isinstance(type, VectorType | TensorType) else element


def parts_of(type: Type) -> tuple[Type, ...]:
    """What a value is made of: fields, elements in row-major order, or nothing for a number.

    A tensor or a memref is a descriptor of its elements: the two halves of a base pointer, an
    offset, the sizes and the strides.
    """
    match type:
        case StructType(fields):
            return fields
        case ArrayType(length, element):
            return (element,) * _few(length, type)
        case VectorType(shape, element):
            return (element,) * _few(prod(shape), type)
        case PointerType():
            return OBJECT, I64
        case TensorType(shape) | MemRefType(shape):
            return (OBJECT, I64, INDEX, *[INDEX] * (2 * len(shape)))
        case WitnessType():
            return (I1,)
    return ()


@cache
def leaf_types(type: Type) -> tuple[IntegerType | FloatType, ...]:
    """The numbers that a value of this type holds, in order."""
    if isinstance(type, IntegerType | FloatType):
        return (type,)
    parts = [leaf_types(part) for part in parts_of(type)]
    _few(sum(map(len, parts)), type)
    return tuple(leaf for leaves in parts for leaf in leaves)


def leaf_pointers(type: Type) -> list[PointerType]:
    """The pointers that a value of this type holds, in order."""
    if isinstance(type, StructType | ArrayType | VectorType) and OBJECT in leaf_types(type):
        return [pointer for part in parts_of(type) for pointer in leaf_pointers(part)]
    return [type] if isinstance(type, PointerType) else []


def is_same_type(one: Type, other: Type) -> bool:
    """Equal, and in the same address space."""
    return one == other and getattr(one, "space", 0) == getattr(other, "space", 0)


@cache
def leaf_widths(type: Type) -> tuple[int, ...]:
    return tuple(leaf.width for leaf in leaf_types(type))


def _few(count: int, type: Type) -> int:
    if count > MAX_ELEMENTS:
        raise NotModeled(f"{type} has more than {MAX_ELEMENTS:,} elements, which is not modeled.")
    return count


def as_signed(number: int, width: int) -> int:
    """The two's complement reading of an unsigned number."""
    return number - (1 << width) if number >> (width - 1) else number


def holds_pointers(type: Type) -> bool:
    if isinstance(type, StructType):
        return any(map(holds_pointers, type.fields))
    if isinstance(type, ArrayType | VectorType):
        return holds_pointers(type.element)
    return isinstance(type, PointerType)


# How large a type may be. Types with names can double in size with each line.

MAX_NESTING = 16
MAX_FIELDS = 1024


def limited(type: Type, position: Position) -> Type:
    """The type, if it is not too large. Only one level at a time is looked at."""
    level = [type]
    for _ in range(MAX_NESTING + 1):
        fields = [each for type in level if isinstance(type, StructType) for each in type.fields]
        level = fields + [type.element for type in level if isinstance(type, ArrayType)]
        if not level:
            return type
        if len(level) > MAX_FIELDS:
            break
    raise too_large(position)


def too_large(position: Position) -> NotModeled:
    limits = f"over {MAX_NESTING} levels or {MAX_FIELDS} fields"
    return NotModeled(f"types with {limits} are not modeled.", position)
