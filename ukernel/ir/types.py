"""The types of values."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class IntegerType:
    width: int

    def __str__(self) -> str:
        return f"i{self.width}"


@dataclass(frozen=True)
class IndexType(IntegerType):
    """MLIR leaves the width of `index` to the target; ours has 64 bits."""

    width: int = 64

    def __str__(self) -> str:
        return "index"


@dataclass(frozen=True)
class StructType:
    fields: tuple[Type, ...]

    def __str__(self) -> str:
        return "{ " + ", ".join(map(str, self.fields)) + " }" if self.fields else "{}"


Type = IntegerType | StructType

I1 = IntegerType(1)
INDEX = IndexType()

# Wider integers are valid IR, but are not modeled.
MAX_WIDTH = 4096


def leaf_widths(type: Type) -> tuple[int, ...]:
    """The widths of the integers that a value of this type holds, in order."""
    if isinstance(type, IntegerType):
        return (type.width,)
    return tuple(width for field in type.fields for width in leaf_widths(field))


def as_signed(number: int, width: int) -> int:
    """The two's complement reading of an unsigned number."""
    return number - (1 << width) if number >> (width - 1) else number
