"""Float literals. LLVM writes each as a double, which must fit the narrower types exactly."""

from __future__ import annotations

import math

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
        raise token.invalid(f"{token} is not a {type}.")
    if double >> 64:
        raise token.invalid(f"{token} has more than 64 bits.")
    bits = _resized(double, 64, type.width)
    if _resized(bits, type.width, 64) != double:
        nearest = show_float(bits, type)
        raise token.invalid(f"no {type} is exactly {token}. The nearest is {nearest}.")
    return bits


def show_float(bits: int, type: FloatType) -> str:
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
