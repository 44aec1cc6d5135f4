"""Floats as the meanings of ops see them: `Bits` with IEEE operators."""

from __future__ import annotations

from ukernel.ir.floats import bits_of, infinity, nan
from ukernel.records import record
from ukernel.semantics.algebra import Direction, FloatAlgebra, Raw
from ukernel.semantics.bits import Bits, choose

# LLVM has a bit for each class of floats: signaling and quiet NaNs, and the rest by their sign.
SIGNALING, QUIET = 1, 2
NAN_CLASSES = SIGNALING | QUIET
SIGNED_CLASSES = {"inf": (4, 512), "norm": (8, 256), "sub": (16, 128), "zero": (32, 64)}


@record(eq=False)
class FloatBits:
    """Bits, read as an IEEE float. A comparison gives one bit, which is 0 if either is a NaN."""

    bits: Bits

    @staticmethod
    def from_unsigned(number: Bits, width: int) -> FloatBits:
        raw = number.algebra.floats.from_unsigned(number.raw, number.width, width)
        return FloatBits(Bits(number.algebra, width, raw))

    def to_unsigned(self, width: int) -> Bits:
        """The whole part, or 0 if that does not fit."""
        raw = self._algebra.to_unsigned(self.bits.raw, self.width, width)
        return Bits(self.bits.algebra, width, raw)

    def like(self, value: float) -> FloatBits:
        """The float of this width that is nearest to the value."""
        return FloatBits(self.bits.like(bits_of(value, self.width)))

    @property
    def width(self) -> int:
        return self.bits.width

    # What only reads or changes bits

    @property
    def sign(self) -> Bits:
        """1 for a negative number, and for -0.0."""
        return (self.bits >> (self.width - 1)).resize(1)

    @property
    def is_zero(self) -> Bits:
        return abs(self).bits == 0

    @property
    def is_infinite(self) -> Bits:
        return abs(self).bits == infinity(self.width)

    @property
    def is_nan(self) -> Bits:
        return abs(self).bits > infinity(self.width)

    @property
    def is_signaling(self) -> Bits:
        return self.is_nan & (abs(self).bits < nan(self.width))

    def is_among(self, classes: int) -> Bits:
        top = infinity(self.width)
        size, least_normal = abs(self).bits, top & -top
        tests = {
            "inf": self.is_infinite,
            "norm": (size >= least_normal) & (size < top),
            "sub": ~self.is_zero & (size < least_normal),
            "zero": self.is_zero,
        }
        found = self.is_signaling & bool(classes & SIGNALING)
        found |= (size >= nan(self.width)) & bool(classes & QUIET)
        for name, bits in SIGNED_CLASSES.items():
            negative, positive = (bool(classes & bit) for bit in bits)
            found |= tests[name] & ((self.sign & negative) | (~self.sign & positive))
        return found

    def __neg__(self) -> FloatBits:
        return FloatBits(self.bits ^ self.bits.signed_min)

    def __abs__(self) -> FloatBits:
        return FloatBits(self.bits & (self.bits.signed_min - 1))

    def unless(self, condition: Bits, other: FloatBits) -> FloatBits:
        return FloatBits(choose(condition, other.bits, self.bits))

    def negated_if(self, condition: Bits) -> FloatBits:
        return self.unless(condition, -self)

    def quieted(self) -> FloatBits:
        """This NaN, with its quiet bit set."""
        return FloatBits(self.bits | nan(self.width))

    def with_nan(self, other: FloatBits) -> FloatBits:
        """The same if it is a number, and else that other NaN."""
        raw = self._algebra.replace_nan(self.bits.raw, other.bits.raw)
        return self.unless(self.is_nan, other) if raw is None else self._of(raw)

    def precedes(self, other: FloatBits) -> Bits:
        """Like <, but -0.0 comes before 0.0, and a NaN is beyond the infinity of its sign."""
        return choose(self.sign | other.sign, self.bits > other.bits, self.bits < other.bits)

    def unordered(self, other: FloatBits) -> Bits:
        return self.is_nan | other.is_nan

    def equals(self, other: FloatBits) -> Bits:
        return (self.bits == other.bits) & ~self.is_nan | self.is_zero & other.is_zero

    def __lt__(self, other: FloatBits) -> Bits:
        return self.precedes(other) & ~(self.unordered(other) | self.is_zero & other.is_zero)

    def __le__(self, other: FloatBits) -> Bits:
        return (self < other) | self.equals(other)

    # What rounds

    def __add__(self, other: FloatBits) -> FloatBits:
        return self._of(self._algebra.add(self.bits.raw, other.bits.raw, self.width))

    def __sub__(self, other: FloatBits) -> FloatBits:
        return self + -other

    def __mul__(self, other: FloatBits) -> FloatBits:
        return self._of(self._algebra.multiply(self.bits.raw, other.bits.raw, self.width))

    def __truediv__(self, other: FloatBits) -> FloatBits:
        return self._of(self._algebra.divide(self.bits.raw, other.bits.raw, self.width))

    def __mod__(self, other: FloatBits) -> FloatBits:
        return self._of(self._algebra.remainder(self.bits.raw, other.bits.raw, self.width))

    def square_root(self) -> FloatBits:
        return self._of(self._algebra.square_root(self.bits.raw, self.width))

    def multiply_add(self, factor: FloatBits, addend: FloatBits) -> FloatBits:
        raws = self.bits.raw, factor.bits.raw, addend.bits.raw
        return self._of(self._algebra.multiply_add(*raws, self.width))

    def rounded(self, direction: Direction) -> FloatBits:
        return self._of(self._algebra.round(self.bits.raw, direction, self.width))

    def resize(self, width: int) -> FloatBits:
        raw = self._algebra.resize(self.bits.raw, self.width, width)
        return FloatBits(Bits(self.bits.algebra, width, raw))

    @property
    def _algebra(self) -> FloatAlgebra:
        return self.bits.algebra.floats

    def _of(self, raw: Raw) -> FloatBits:
        return FloatBits(Bits(self.bits.algebra, self.width, raw))
