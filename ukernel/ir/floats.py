"""IEEE floats of 16, 32 and 64 bits: between a number and its bit pattern."""

import math
import struct
from fractions import Fraction

# How many bits follow the exponent.
FRACTION_BITS = {16: 10, 32: 23, 64: 52}
_STRUCT_CODES = {16: "<e", 32: "<f", 64: "<d"}


def infinity(width: int) -> int:
    """Every bit of the exponent. Any greater magnitude is a NaN."""
    return (1 << (width - 1)) - (1 << FRACTION_BITS[width])


def nan(width: int) -> int:
    """The preferred NaN: positive, quiet and without a payload."""
    return infinity(width) | 1 << (FRACTION_BITS[width] - 1)


def value_of(bits: int, width: int) -> float:
    return float(struct.unpack(_STRUCT_CODES[width], bits.to_bytes(width // 8, "little"))[0])


def bits_of(value: float | Fraction, width: int) -> int:
    """The nearest float, or the even one of two. An int or a Fraction is rounded only once."""
    if isinstance(value, float) and math.isnan(value):
        return nan(width)
    negative = value < 0 if value else math.copysign(1, value) < 0
    is_infinite = value in (math.inf, -math.inf)
    magnitude = infinity(width) if is_infinite else _rounded(abs(Fraction(value)), width)
    return negative << (width - 1) | magnitude


def _rounded(magnitude: Fraction, width: int) -> int:
    if not magnitude:
        return 0
    places = FRACTION_BITS[width]
    lowest = 2 - (1 << (width - places - 2))
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    exponent = max(exponent - (magnitude < Fraction(2) ** exponent), lowest)
    # The leading 1 of the digits, and a carry from rounding, land in the exponent.
    digits = round(magnitude / Fraction(2) ** (exponent - places))
    return min(((exponent - lowest) << places) + digits, infinity(width))


def show_float(bits: int, width: int) -> str:
    """The shortest text that reads back the same: 1.5, -0.0, 1e+20, inf, -nan or nan:0x7e01."""
    value = value_of(bits, width)
    if math.isnan(value):
        names = {nan(width): "nan", nan(width) | 1 << (width - 1): "-nan"}
        return names.get(int(bits), f"nan:{bits:#x}")
    if width == 64 or not math.isfinite(value):
        return repr(value)
    shorter = (float(f"{value:.{digits}e}") for digits in range(9))
    return repr(next(near for near in shorter if bits_of(near, width) == bits))
