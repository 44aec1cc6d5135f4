"""How literals are spelled."""

import math
from collections.abc import Callable, Iterator, Sequence

from ukernel.ir import types as ir
from ukernel.ir.floats import FRACTION_BITS, bits_of, infinity, value_of
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.syntax.llvm.flags import heading
from ukernel.syntax.llvm.lexer import spell_global
from ukernel.syntax.tokens import Token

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


def show_number(number: int, type: ir.Type) -> str:
    if isinstance(type, ir.FloatType):
        return show_float(number, type)
    assert isinstance(type, ir.IntegerType)
    if type == ir.I1:
        return "true" if number else "false"
    return str(ir.as_signed(number, type.width))


def show_literal(value: Value, show_part: Callable[[Value], str] | None = None) -> str:
    op, type = value.op, value.type
    assert op is not None
    if isinstance(value, Constant) and type != ir.I1:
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


def _show_splat(number: int, type: ir.Type) -> str:
    if isinstance(type, ir.IntegerType | ir.FloatType):
        return show_number(number, type)
    if number == 0:
        return "null" if isinstance(type, ir.PointerType) else "zeroinitializer"
    if isinstance(type, ir.VectorType):
        return f"splat ({type.element} {show_number(number, type.element)})"
    return _show_leaves(iter([number] * len(ir.leaf_types(type))), type)


def _show_leaves(numbers: Iterator[int], type: ir.Type) -> str:
    if isinstance(type, ir.IntegerType | ir.FloatType):
        return show_number(next(numbers), type)
    if isinstance(type, ir.ArrayType) and type.element == ir.I8:
        return f'c"{"".join(_show_byte(next(numbers)) for _ in range(type.length))}"'
    # An initializer may be longer than any value that a function holds.
    types = [type.element] * type.length if isinstance(type, ir.ArrayType) else ir.parts_of(type)
    return _enclosed([f"{part} {_show_leaves(numbers, part)}" for part in types], type)


def _show_byte(byte: int) -> str:
    is_plain = ord(" ") <= byte <= ord("~") and chr(byte) not in '"\\'
    return chr(byte) if is_plain else f"\\{byte:02X}"


def _enclosed(parts: Sequence[str], type: ir.Type) -> str:
    text = ", ".join(parts)
    if isinstance(type, ir.StructType):
        return f"<{{ {text} }}>" if type.packed else f"{{ {text} }}"
    return f"<{text}>" if isinstance(type, ir.VectorType) else f"[{text}]"


# Float literals. LLVM writes each as a double, which must fit the narrower types exactly.


def float_bits(token: Token, type: ir.FloatType) -> int:
    text = token.text
    if not text.startswith("0x"):
        double = bits_of(float(text), 64)
    elif text[2] not in "HKLMR":
        double = int(text, 16)
    elif text[2] == "H" and type.width == 16 and int(text[3:], 16) < 1 << 16:
        return int(text[3:], 16)
    else:
        raise token.invalid(f"{token} is not a {type}.")
    if double >> 64:
        raise token.invalid(f"{token} has more than 64 bits.")
    bits = _resized(double, 64, type.width)
    if _resized(bits, type.width, 64) != double:
        nearest = show_float(bits, type)
        raise token.invalid(f"no {type} is exactly {token}. The nearest is {nearest}.")
    return bits


def show_float(bits: int, type: ir.FloatType) -> str:
    number = value_of(bits, type.width)
    if math.isfinite(number):
        digits, mark, exponent = repr(number).partition("e")
        return f"{digits}{'' if '.' in digits else '.0'}{mark}{exponent}"
    return f"0xH{bits:04X}" if type.width == 16 else f"0x{_resized(bits, type.width, 64):016X}"


def _resized(bits: int, width: int, new_width: int) -> int:
    """The nearest float of another width. A NaN keeps its sign and the high bits of its payload."""
    if not math.isnan(number := value_of(bits, width)):
        return bits_of(number, new_width)
    old, new = FRACTION_BITS[width], FRACTION_BITS[new_width]
    payload = (bits % (1 << old)) << new >> old
    return (bits >> width - 1) << new_width - 1 | infinity(new_width) | (payload or 1)
