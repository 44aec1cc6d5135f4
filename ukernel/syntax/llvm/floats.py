"""Float literals. LLVM writes each as a double, which must fit the narrower types exactly."""

from __future__ import annotations

import math
import struct

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.types import FloatType
from ukernel.syntax.tokens import Token

_FORMATS = {16: ">e", 32: ">f", 64: ">d"}
_FRACTION_BITS = {16: 10, 32: 23, 64: 52}


def float_bits(token: Token, type: FloatType) -> int:
    text = token.text
    if not text.startswith("0x"):
        double = _bits(float(text), 64)
    elif text[2] not in "HKLMR":
        double = int(text, 16)
    elif text[2] == "H" and type.width == 16 and int(text[3:], 16) < 1 << 16:
        return int(text[3:], 16)
    else:
        raise InvalidProgram(f"{token} is not a {type}.", token.position)
    if double >> 64:
        raise InvalidProgram(f"{token} has more than 64 bits.", token.position)
    bits = _narrowed(double, type.width)
    if _widened(bits, type.width) != double:
        nearest = show_float(bits, type)
        message = f"no {type} is exactly {token}. The nearest is {nearest}."
        raise InvalidProgram(message, token.position)
    return bits


def show_float(bits: int, type: FloatType) -> str:
    number = _number(bits, type.width)
    if math.isfinite(number):
        digits, mark, exponent = repr(number).partition("e")
        return f"{digits}{'' if '.' in digits else '.0'}{mark}{exponent}"
    return f"0xH{bits:04X}" if type.width == 16 else f"0x{_widened(bits, type.width):016X}"


def _number(bits: int, width: int) -> float:
    return float(struct.unpack(_FORMATS[width], bits.to_bytes(width // 8))[0])


def _bits(number: float, width: int) -> int:
    return int.from_bytes(struct.pack(_FORMATS[width], number))


def _narrowed(double: int, width: int) -> int:
    number = _number(double, 64)
    if math.isnan(number):
        return _same_nan(double, 64, width)
    try:
        return _bits(number, width)
    except OverflowError:
        return _bits(math.copysign(math.inf, number), width)


def _widened(bits: int, width: int) -> int:
    number = _number(bits, width)
    return _same_nan(bits, width, 64) if math.isnan(number) else _bits(number, 64)


def _same_nan(bits: int, width: int, new_width: int) -> int:
    """Python may change the payload of a NaN that it converts."""
    old, new = _FRACTION_BITS[width], _FRACTION_BITS[new_width]
    payload = (bits % (1 << old)) << new >> old
    return (bits >> width - 1) << new_width - 1 | _bits(math.inf, new_width) | (payload or 1)
