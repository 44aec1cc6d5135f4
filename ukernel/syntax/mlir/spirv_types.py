"""How MLIR spells the types of its spirv dialect."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.spirv_types import (
    WIDTHS,
    MarkedInteger,
    SpirvArray,
    SpirvPointer,
    SpirvStruct,
    is_spirv_type,
)
from ukernel.ir.types import Type
from ukernel.syntax.mlir.shapes import read_sizes
from ukernel.syntax.tokens import Token

if TYPE_CHECKING:
    from ukernel.syntax.mlir.types import TypeReader

MARKED_INTEGERS = {
    str(type): type
    for width in WIDTHS
    for type in (MarkedInteger(width, True), MarkedInteger(width, False))
}


def read_spirv_type(types: TypeReader, head: Token) -> Type:
    """An array, a struct or a pointer, whose first token has just been taken."""
    tokens = types.tokens

    def refuse(what: str) -> NotModeled:
        return NotModeled(f"a {head.text} {what} is not modeled.", head.position)

    def member(first: Token | None = None) -> Type:
        type = types.starting_with(first) if first else types.read()
        if isinstance(type, SpirvPointer):
            raise refuse("that holds a pointer")
        if not is_spirv_type(type):
            raise InvalidProgram(f"SPIR-V has no type {type}.", head.position)
        if tokens.at("["):
            raise refuse("with a layout or decorations")
        return type

    tokens.expect("<")
    type: Type
    if head.text == "!spirv.ptr":
        type = SpirvPointer(member())
        tokens.expect(",")
        storage = tokens.expect_kind("word", "a storage class, such as Function")
        if storage.text != "Function":
            raise refuse(f"to {storage.text} storage")
    elif head.text == "!spirv.array":
        sizes, first = read_sizes(tokens, "array")
        if len(sizes) != 1 or not sizes[0]:
            raise InvalidProgram("an array has one length, which is above 0.", head.position)
        type = SpirvArray(sizes[0], member(first))
    elif tokens.current.kind == "word":
        raise refuse("with a name")
    else:
        type = SpirvStruct(tuple(tokens.bracketed("(", member)))
    if tokens.at(","):
        raise refuse("with a layout or decorations")
    tokens.expect(">")
    return type
