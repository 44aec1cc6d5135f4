"""How large a type may be. Types with names can double in size with each line."""

from __future__ import annotations

from ukernel.ir.errors import NotModeled, Position
from ukernel.ir.types import ArrayType, StructType, Type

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
