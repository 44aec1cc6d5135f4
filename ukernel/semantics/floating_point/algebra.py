"""The few operations on floats that each engine provides. All the rest is done on their bits."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Literal

from ukernel.ir.floats import bits_of, nan, value_of

# An engine's own form of a bit-vector: an int, an array or a term.
Raw = Any
Direction = Literal["down", "up", "toward zero", "to even"]

_ROUNDINGS: dict[Direction, Callable[[float], int]] = {
    "down": math.floor,
    "up": math.ceil,
    "toward zero": math.trunc,
    "to even": round,
}


class FloatAlgebra:
    """IEEE arithmetic on bit patterns in Python ints. Each engine overrides it for its own form.

    A result is rounded to the nearest float, and a result that is a NaN is the preferred one.

    Here it is computed as a double. That has over twice the digits of a narrower float, so
    rounding a second time does no harm to a single operation.
    """

    def add(self, a: Raw, b: Raw, width: int) -> Raw:
        return bits_of(value_of(a, width) + value_of(b, width), width)

    def multiply(self, a: Raw, b: Raw, width: int) -> Raw:
        return bits_of(value_of(a, width) * value_of(b, width), width)

    def divide(self, a: Raw, b: Raw, width: int) -> Raw:
        x, y = value_of(a, width), value_of(b, width)
        return bits_of(x / y if y else x * math.copysign(math.inf, y), width)

    def remainder(self, a: Raw, b: Raw, width: int) -> Raw:
        x, y = value_of(a, width), value_of(b, width)
        return bits_of(math.fmod(x, y), width) if y and math.isfinite(x) else nan(width)

    def square_root(self, a: Raw, width: int) -> Raw:
        x = value_of(a, width)
        return bits_of(math.sqrt(x), width) if x >= 0 else nan(width)

    def multiply_add(self, a: Raw, b: Raw, c: Raw, width: int) -> Raw:
        x, y, z = (value_of(bits, width) for bits in (a, b, c))
        if not (math.isfinite(x) and math.isfinite(y)):
            return bits_of(x * y + z, width)
        if not math.isfinite(z):
            return bits_of(z, width)
        # A fraction has no sign for its zero.
        return bits_of(Fraction(x) * Fraction(y) + Fraction(z) or x * y + z, width)

    def round(self, a: Raw, direction: Direction, width: int) -> Raw:
        x = value_of(a, width)
        return bits_of(math.copysign(_ROUNDINGS[direction](x), x) if math.isfinite(x) else x, width)

    def resize(self, a: Raw, width: int, new_width: int) -> Raw:
        return bits_of(value_of(a, width), new_width)

    def replace_nan(self, a: Raw, other: Raw) -> Raw | None:
        """`a` with the other NaN in place of its own, if the engine has a short way to say so."""
        return None

    def from_unsigned(self, a: Raw, width: int, new_width: int) -> Raw:
        return bits_of(a, new_width)

    def to_unsigned(self, a: Raw, width: int, new_width: int) -> Raw:
        """The whole part, or 0 if that does not fit."""
        x = value_of(a, width)
        return int(x) if 0 <= x < 1 << new_width else 0
