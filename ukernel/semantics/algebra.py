"""The operations on bit-vectors and floats that every engine provides.

The classes here work on Python ints. The enumerator overrides them for NumPy arrays, and the solver
for Z3 terms. bits.py wraps them in operators, so that one meaning serves all three.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Literal

from ukernel.ir.floats import bits_of, nan, value_of
from ukernel.ir.types import as_signed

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


class Algebra:
    """Arithmetic on Python ints that wraps at a width. Each engine overrides it for its own form.

    Every operation is total. Division by zero and oversized shifts give some number, which the
    op that asked for them never lets anyone see.
    """

    floats = FloatAlgebra()

    def constant(self, number: int, width: int) -> Raw:
        return number

    def wrap(self, a: Raw, width: int) -> Raw:
        return a & ((1 << width) - 1)

    def add(self, a: Raw, b: Raw, width: int) -> Raw:
        return self.wrap(a + b, width)

    def subtract(self, a: Raw, b: Raw, width: int) -> Raw:
        return self.wrap(a - b, width)

    def multiply(self, a: Raw, b: Raw, width: int) -> Raw:
        return self.wrap(a * b, width)

    def divide(self, a: Raw, b: Raw, width: int) -> Raw:
        return a // (b or 1)

    def remainder(self, a: Raw, b: Raw, width: int) -> Raw:
        return a % (b or 1)

    def signed_divide(self, a: Raw, b: Raw, width: int) -> Raw:
        a, b = as_signed(a, width), as_signed(b, width) or 1
        return self.wrap(abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1), width)

    def signed_remainder(self, a: Raw, b: Raw, width: int) -> Raw:
        return self.subtract(a, self.multiply(self.signed_divide(a, b, width), b, width), width)

    def bit_and(self, a: Raw, b: Raw, width: int) -> Raw:
        return a & b

    def bit_or(self, a: Raw, b: Raw, width: int) -> Raw:
        return a | b

    def bit_xor(self, a: Raw, b: Raw, width: int) -> Raw:
        return a ^ b

    def shift_left(self, a: Raw, b: Raw, width: int) -> Raw:
        return self.wrap(a << min(b, width), width)

    def shift_right(self, a: Raw, b: Raw, width: int) -> Raw:
        return a >> min(b, width)

    def signed_shift_right(self, a: Raw, b: Raw, width: int) -> Raw:
        return self.wrap(as_signed(a, width) >> min(b, width), width)

    def equal(self, a: Raw, b: Raw, width: int) -> Raw:
        return int(a == b)

    def less(self, a: Raw, b: Raw, width: int) -> Raw:
        return int(a < b)

    def signed_less(self, a: Raw, b: Raw, width: int) -> Raw:
        sign = self.constant(1 << (width - 1), width)
        return self.less(a ^ sign, b ^ sign, width)

    def resize(self, a: Raw, width: int, new_width: int) -> Raw:
        return self.wrap(a, new_width)

    def sign_extend(self, a: Raw, width: int, new_width: int) -> Raw:
        sign = self.constant(1 << (width - 1), new_width)
        return self.subtract(self.resize(a, width, new_width) ^ sign, sign, new_width)

    def choose(self, condition: Raw, a: Raw, b: Raw, width: int) -> Raw:
        return a if condition else b


INTS = Algebra()
