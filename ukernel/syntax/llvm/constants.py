"""Spells literals."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.types import (
    I1,
    I8,
    ArrayType,
    FloatType,
    IntegerType,
    PointerType,
    StructType,
    Type,
    VectorType,
    as_signed,
    leaf_types,
    parts_of,
)
from ukernel.syntax.llvm.flags import heading
from ukernel.syntax.llvm.floats import show_float
from ukernel.syntax.llvm.lexer import spell_global

# The casts that may be written in place, by their meanings.
CASTS = {name: name for name in ("ptrtoint", "ptrtoaddr", "inttoptr", "trunc", "bitcast")} | {
    "repack": "bitcast"
}
# All the arithmetic that LLVM still has in constants.
ARITHMETIC = ("add", "sub", "xor")
# How far one pointer lies from another.
RELATIVE = "trunc (i64 sub (i64 ptrtoint ({} to i64), i64 ptrtoint ({} to i64)) to i32)"


def is_written_inline(op: Op) -> bool:
    """LLVM has no instruction that makes a constant, even if a pass put one in a block."""
    if op.block is None and op.name in ("getelementptr", *CASTS, *ARITHMETIC):
        return all(each.op is not None and is_written_inline(each.op) for each in op.operands)
    return op.name in ("constant", "undef", "poison", "struct", "global", "relative")


def show_number(number: int, type: Type) -> str:
    if isinstance(type, FloatType):
        return show_float(number, type)
    assert isinstance(type, IntegerType)
    if type == I1:
        return "true" if number else "false"
    return str(as_signed(number, type.width))


def show_literal(value: Value, show_part: Callable[[Value], str] | None = None) -> str:
    op, type = value.op, value.type
    assert op is not None
    if isinstance(value, Constant) and type != I1:
        return str(value.as_written)
    parts = [f"{part.type} {(show_part or show_literal)(part)}" for part in op.operands]
    match op.name, op.attributes.get("value"):
        case "constant", int(number):
            return _show_splat(number, type)
        case "constant", tuple(numbers):
            return _show_leaves(iter(numbers), type)
        case "struct", _:
            return "zeroinitializer" if _is_zero(value) else _enclosed(parts, type)
        case "global", _:
            return spell_global(str(op.attributes["symbol"]))
        case name, _ if name in CASTS:
            return f"{CASTS[name]} ({parts[0]} to {type})"
        case name, _ if name in ARITHMETIC:
            return f"{heading(op)} ({', '.join(parts)})"
        case "relative", _:
            return RELATIVE.format(*parts)
        case "getelementptr", _:
            return f"{heading(op)} ({op.attributes['element']}, {', '.join(parts)})"
    return op.name


def _is_zero(value: Value) -> bool:
    if value.op and value.meaning == "constant":
        return value.op.attributes["value"] == 0
    return value.meaning == "struct" and all(map(_is_zero, value.operands))


def _show_splat(number: int, type: Type) -> str:
    if isinstance(type, IntegerType | FloatType):
        return show_number(number, type)
    if number == 0:
        return "null" if isinstance(type, PointerType) else "zeroinitializer"
    if isinstance(type, VectorType):
        return f"splat ({type.element} {show_number(number, type.element)})"
    return _show_leaves(iter([number] * len(leaf_types(type))), type)


def _show_leaves(numbers: Iterator[int], type: Type) -> str:
    if isinstance(type, IntegerType | FloatType):
        return show_number(next(numbers), type)
    if isinstance(type, ArrayType) and type.element == I8:
        return f'c"{"".join(_show_byte(next(numbers)) for _ in range(type.length))}"'
    # An initializer may be longer than any value that a function holds.
    types = [type.element] * type.length if isinstance(type, ArrayType) else parts_of(type)
    return _enclosed([f"{part} {_show_leaves(numbers, part)}" for part in types], type)


def _show_byte(byte: int) -> str:
    is_plain = ord(" ") <= byte <= ord("~") and chr(byte) not in '"\\'
    return chr(byte) if is_plain else f"\\{byte:02X}"


def _enclosed(parts: Sequence[str], type: Type) -> str:
    text = ", ".join(parts)
    if isinstance(type, StructType):
        return f"<{{ {text} }}>" if type.packed else f"{{ {text} }}"
    return f"<{text}>" if isinstance(type, VectorType) else f"[{text}]"
