"""Bit-vectors: the plain numbers that an op's meaning is written for.

A `Bits` may stand for one number, a column of a million, or a solver's term. A meaning cannot
tell which, and so it is written once for every engine.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from ukernel.semantics.algebra import Algebra, Raw


def _operator(name: str) -> Callable[[Bits, Bits | int], Bits]:
    def apply(a: Bits, b: Bits | int) -> Bits:
        return Bits(a.algebra, a.width, getattr(a.algebra, name)(a.raw, a._raw_of(b), a.width))

    return apply


def _comparison(name: str) -> Callable[[Bits, Bits | int], Bits]:
    def apply(a: Bits, b: Bits | int) -> Bits:
        return Bits(a.algebra, 1, getattr(a.algebra, name)(a.raw, a._raw_of(b), a.width))

    return apply


@dataclass(eq=False, slots=True)
class Bits:
    """A number of a fixed width. Operators read it as unsigned; a comparison gives one bit."""

    algebra: Algebra
    width: int
    raw: Raw

    def like(self, other: Bits | int) -> Bits:
        """`other` as a bit-vector of this width."""
        if isinstance(other, Bits):
            return other
        return Bits(self.algebra, self.width, self._raw_of(other))

    def _raw_of(self, other: Bits | int) -> Raw:
        if isinstance(other, Bits):
            return other.raw
        return self.algebra.constant(other % (1 << self.width), self.width)

    __add__ = _operator("add")
    __sub__ = _operator("subtract")
    __mul__ = _operator("multiply")
    __floordiv__ = _operator("divide")
    __mod__ = _operator("remainder")
    __and__ = _operator("bit_and")
    __or__ = _operator("bit_or")
    __xor__ = _operator("bit_xor")
    __lshift__ = _operator("shift_left")
    __rshift__ = _operator("shift_right")
    signed_divide = _operator("signed_divide")
    signed_remainder = _operator("signed_remainder")
    signed_shift_right = _operator("signed_shift_right")
    signed_less = _comparison("signed_less")
    _less = _comparison("less")
    _equal = _comparison("equal")

    def __neg__(self) -> Bits:
        return self.like(0) - self

    def __invert__(self) -> Bits:
        return self ^ -1

    def __eq__(self, other: Bits | int) -> Bits:  # type: ignore[override]
        return self._equal(other)

    def __ne__(self, other: Bits | int) -> Bits:  # type: ignore[override]
        return ~self._equal(other)

    def __lt__(self, other: Bits | int) -> Bits:
        return self._less(other)

    def __gt__(self, other: Bits | int) -> Bits:
        return self.like(other)._less(self)

    def __le__(self, other: Bits | int) -> Bits:
        return ~(self > other)

    def __ge__(self, other: Bits | int) -> Bits:
        return ~(self < other)

    def __bool__(self) -> NoReturn:
        raise TypeError("A bit-vector may stand for many numbers: use choose, ub_if or poison_if.")

    @property
    def is_negative(self) -> Bits:
        return self >= self.signed_min

    @property
    def signed_min(self) -> int:
        return 1 << (self.width - 1)

    def resize(self, width: int) -> Bits:
        """Drop high bits, or add zeros."""
        if width == self.width:
            return self
        return Bits(self.algebra, width, self.algebra.resize(self.raw, self.width, width))

    def signed_resize(self, width: int) -> Bits:
        """Drop high bits, or add copies of the sign bit."""
        if width <= self.width:
            return self.resize(width)
        return Bits(self.algebra, width, self.algebra.sign_extend(self.raw, self.width, width))


def choose(condition: Bits, a: Bits, b: Bits | int) -> Bits:
    """`a` where the one-bit condition is 1, and `b` where it is 0."""
    return Bits(a.algebra, a.width, a.algebra.choose(condition.raw, a.raw, a.like(b).raw, a.width))
