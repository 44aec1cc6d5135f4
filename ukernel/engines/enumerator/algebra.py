"""Integer and float arithmetic on arrays, so that an op's meaning runs on all rows at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ukernel.engines.enumerator.arrays import NATIVE_DTYPES, Array, dtype_for, single_row
from ukernel.ir.floats import nan
from ukernel.semantics.algebra import Algebra, Direction, FloatAlgebra

_ROUNDINGS = {"down": np.floor, "up": np.ceil, "toward zero": np.trunc, "to even": np.rint}


class _FloatArrays(FloatAlgebra):
    def add(self, a: Array, b: Array, width: int) -> Array:
        return _apply(np.add, width, a, b)

    def multiply(self, a: Array, b: Array, width: int) -> Array:
        return _apply(np.multiply, width, a, b)

    def divide(self, a: Array, b: Array, width: int) -> Array:
        return _apply(np.divide, width, a, b)

    def remainder(self, a: Array, b: Array, width: int) -> Array:
        return _apply(np.fmod, width, a, b)

    def square_root(self, a: Array, width: int) -> Array:
        return _apply(np.sqrt, width, a)

    def multiply_add(self, a: Array, b: Array, c: Array, width: int) -> Array:
        if width == 64:
            return _one_by_one(super().multiply_add, a, b, c, width).astype(np.uint64)
        return _apply(_narrow_multiply_add, width, a, b, c)

    def round(self, a: Array, direction: Direction, width: int) -> Array:
        return _apply(_ROUNDINGS[direction], width, a)

    def resize(self, a: Array, width: int, new_width: int) -> Array:
        return _bits(_floats(a, width), new_width)

    def from_unsigned(self, a: Array, width: int, new_width: int) -> Array:
        if width > 64:
            return _one_by_one(super().from_unsigned, a, width, new_width).astype(_word(new_width))
        return _bits(a, new_width)

    def to_unsigned(self, a: Array, width: int, new_width: int) -> Array:
        if new_width > 64:
            return _one_by_one(super().to_unsigned, a, width, new_width)
        with np.errstate(all="ignore"):
            x = _floats(a, width).astype(np.float64)
            return np.where((x >= 0) & (x < 2.0**new_width), x, 0).astype(_word(new_width))


def _word(width: int) -> np.dtype[Any]:
    return np.min_scalar_type((1 << width) - 1)


def _floats(bits: Array, width: int) -> Array:
    return bits.view(f"float{width}")


def _bits(values: Array, width: int) -> Array:
    with np.errstate(all="ignore"):
        rounded = values.astype(f"float{width}")
        bits = rounded.view(_word(width))
        bits[np.isnan(rounded)] = nan(width)
    return bits


def _apply(function: Callable[..., Array], width: int, *operands: Array) -> Array:
    with np.errstate(all="ignore"):
        return _bits(function(*(_floats(bits, width) for bits in operands)), width)


def _one_by_one(function: Callable[..., int], *arguments: Array | int) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.frompyfunc(function, len(arguments), 1)(*arguments))


def _narrow_multiply_add(x: Array, y: Array, z: Array) -> Array:
    """A fused multiply-add of halves or floats, by rounding to odd.

    A double holds the product exactly. An inexact sum gets an odd last bit, so that it cannot pass
    for a tie when it is rounded again to the narrow type.
    """
    product = x.astype(np.float64) * y
    total = product + z
    from_z = total - product
    error = (product - (total - from_z)) + (z - from_z)
    is_even = total.view(np.uint64) & 1 == 0
    return np.where(is_even & (abs(error) > 0), np.nextafter(total, error * np.inf), total)


class _IntegerArrays(Algebra):
    floats = _FloatArrays()

    def constant(self, number: int, width: int) -> Array:
        return single_row(number, width)

    def wrap(self, a: Array, width: int) -> Array:
        return a if width in NATIVE_DTYPES else a & ((1 << width) - 1)

    def divide(self, a: Array, b: Array, width: int) -> Array:
        if width > 16:
            return np.asarray(a // np.maximum(b, 1))
        # Processors divide floats many at a time, and for numbers this small no rounding shows.
        return np.asarray(a.astype(np.float32) / (b | (b == 0))).astype(a.dtype)

    def remainder(self, a: Array, b: Array, width: int) -> Array:
        if width > 16:
            return np.asarray(a % np.maximum(b, 1))
        return np.asarray(a - self.divide(a, b, width) * b)

    def signed_divide(self, a: Array, b: Array, width: int) -> Array:
        a_sign, b_sign = self._sign_mask(a, width), self._sign_mask(b, width)
        magnitudes = self._negate_if(a_sign, a, width), self._negate_if(b_sign, b, width)
        return self._negate_if(a_sign ^ b_sign, self.divide(*magnitudes, width), width)

    def shift_left(self, a: Array, b: Array, width: int) -> Array:
        return self.wrap(a << (np.minimum(b, width) if width > 64 else b), width)

    def shift_right(self, a: Array, b: Array, width: int) -> Array:
        return a >> (np.minimum(b, width) if width > 64 else b)

    def signed_shift_right(self, a: Array, b: Array, width: int) -> Array:
        sign = self._sign_mask(a, width)
        return self.shift_right(a ^ sign, b, width) ^ sign

    def equal(self, a: Array, b: Array, width: int) -> Array:
        return np.asarray(a == b).view(np.uint8)

    def less(self, a: Array, b: Array, width: int) -> Array:
        return (a < b).view(np.uint8)

    def resize(self, a: Array, width: int, new_width: int) -> Array:
        if new_width < width:
            a = a & ((1 << new_width) - 1)
        return a.astype(dtype_for(new_width), copy=False)

    def choose(self, condition: Array, a: Array, b: Array, width: int) -> Array:
        # Arithmetic has no branches to mispredict, and so beats np.where several times over.
        return np.asarray(b ^ ((a ^ b) * condition))

    def _sign_mask(self, a: Array, width: int) -> Array:
        return self.wrap(-(a >> (width - 1)), width)

    def _negate_if(self, mask: Array, a: Array, width: int) -> Array:
        return self.wrap((a ^ mask) - mask, width)


ARRAYS = _IntegerArrays()
