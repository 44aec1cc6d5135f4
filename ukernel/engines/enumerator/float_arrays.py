"""Float arithmetic on arrays of bit patterns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ukernel.ir.floats import nan
from ukernel.semantics.algebra import Direction, FloatAlgebra

Array = NDArray[Any]

_ROUNDINGS = {"down": np.floor, "up": np.ceil, "toward zero": np.trunc, "to even": np.rint}


class FloatArrays(FloatAlgebra):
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
    """A double holds the product exactly. An inexact sum is made odd, so that it cannot pass for
    a tie when it is rounded again."""
    product = x.astype(np.float64) * y
    total = product + z
    from_z = total - product
    error = (product - (total - from_z)) + (z - from_z)
    is_even = total.view(np.uint64) & 1 == 0
    return np.where(is_even & (abs(error) > 0), np.nextafter(total, error * np.inf), total)
