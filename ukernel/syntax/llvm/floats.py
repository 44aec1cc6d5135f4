"""Float literals. LLVM writes each as a double, which must fit the narrower types exactly."""

from __future__ import annotations

import math

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.floats import FRACTION_BITS, bits_of, infinity, value_of
from ukernel.ir.types import FloatType
from ukernel.syntax.tokens import Token


def float_bits(token: Token, type: FloatType) -> int:
    text = token.text
    if not text.startswith("0x"):
        double = bits_of(float(text), 64)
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
    number = value_of(bits, type.width)
    if math.isfinite(number):
        digits, mark, exponent = repr(number).partition("e")
        return f"{digits}{'' if '.' in digits else '.0'}{mark}{exponent}"
    return f"0xH{bits:04X}" if type.width == 16 else f"0x{_widened(bits, type.width):016X}"


def _narrowed(double: int, width: int) -> int:
    number = value_of(double, 64)
    return _same_nan(double, 64, width) if math.isnan(number) else bits_of(number, width)


def _widened(bits: int, width: int) -> int:
    number = value_of(bits, width)
    return _same_nan(bits, width, 64) if math.isnan(number) else bits_of(number, 64)


def _same_nan(bits: int, width: int, new_width: int) -> int:
    """A NaN keeps its sign and the high bits of its payload."""
    old, new = FRACTION_BITS[width], FRACTION_BITS[new_width]
    payload = (bits % (1 << old)) << new >> old
    return (bits >> width - 1) << new_width - 1 | infinity(new_width) | (payload or 1)
