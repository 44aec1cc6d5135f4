"""Float arithmetic on Z3 terms for bit patterns."""

from __future__ import annotations

from typing import Any

import z3

from ukernel.ir.floats import FRACTION_BITS, nan
from ukernel.semantics.algebra import Direction, FloatAlgebra

Term = Any

_ROUNDINGS = {"down": z3.RTN, "up": z3.RTP, "toward zero": z3.RTZ, "to even": z3.RNE}


class FloatTerms(FloatAlgebra):
    def __init__(self, context: z3.Context) -> None:
        self.context = context

    def add(self, a: Term, b: Term, width: int) -> Term:
        return self._apply(z3.fpAdd, a, b, commutes=True)

    def multiply(self, a: Term, b: Term, width: int) -> Term:
        return self._apply(z3.fpMul, a, b, commutes=True)

    def divide(self, a: Term, b: Term, width: int) -> Term:
        return self._apply(z3.fpDiv, a, b)

    def remainder(self, a: Term, b: Term, width: int) -> Term:
        # Z3's remainder rounds the quotient to the nearest integer, and ours rounds it toward 0.
        context, sign = self.context, 1 << (width - 1)
        x, y = self._float(a & (sign - 1)), self._float(b & (sign - 1))
        near = z3.fpRem(x, y, context)
        raised = z3.fpAdd(z3.RNE(context), near, y, context)
        rest = z3.If(z3.fpLT(near, 0, context), raised, near)
        return self._bits(z3.If(a < 0, z3.fpNeg(rest, context), rest))

    def square_root(self, a: Term, width: int) -> Term:
        return self._apply(z3.fpSqrt, a)

    def multiply_add(self, a: Term, b: Term, c: Term, width: int) -> Term:
        return self._apply(z3.fpFMA, a, b, c)

    def round(self, a: Term, direction: Direction, width: int) -> Term:
        mode = _ROUNDINGS[direction](self.context)
        return self._bits(z3.fpRoundToIntegral(mode, self._float(a), self.context))

    def resize(self, a: Term, width: int, new_width: int) -> Term:
        mode, sort = z3.RNE(self.context), self._sort(new_width)
        return self._bits(z3.fpFPToFP(mode, self._float(a), sort, self.context))

    def replace_nan(self, a: Term, other: Term) -> Term | None:
        return None if _computed(a) is None else z3.If(a.arg(0), other, a.arg(2))

    def from_unsigned(self, a: Term, width: int, new_width: int) -> Term:
        mode, sort = z3.RNE(self.context), self._sort(new_width)
        return self._bits(z3.fpUnsignedToFP(mode, a, sort, self.context))

    def to_unsigned(self, a: Term, width: int, new_width: int) -> Term:
        limit = super().from_unsigned(1 << new_width, new_width + 1, width)
        sort = z3.BitVecSort(new_width, self.context)
        whole = z3.fpToUBV(z3.RTZ(self.context), self._float(a), sort, self.context)
        return z3.If(z3.ULT(a, limit), whole, z3.BitVecVal(0, sort))

    def _apply(self, function: Any, *operands: Term, commutes: bool = False) -> Term:
        floats = list(map(self._float, operands))
        if commutes:
            floats.sort(key=lambda each: each.hash())  # So a + b and b + a are one term.
        return self._bits(function(z3.RNE(self.context), *floats, self.context))

    def _sort(self, width: int) -> z3.FPSortRef:
        digits = FRACTION_BITS[width] + 1
        return z3.FPSort(width - digits, digits, self.context)

    def _float(self, bits: Term) -> Term:
        """Arithmetic cannot tell NaNs apart, so the choice of one is kept out of its circuits."""
        if (value := _computed(bits)) is not None:
            return value
        if z3.is_app_of(bits, z3.Z3_OP_BXOR) and (value := _computed(bits.arg(0))) is not None:
            mask = bits.arg(1)
            if z3.is_bv_value(mask) and mask.as_long() == 1 << bits.size() - 1:
                return z3.fpNeg(value, self.context)
        return z3.fpBVToFP(bits, self._sort(bits.size()), self.context)

    def _bits(self, value: Term) -> Term:
        """Z3 leaves the bits of a NaN open."""
        bits = z3.fpToIEEEBV(value, self.context)
        preferred = z3.BitVecVal(nan(bits.size()), bits.sort())
        return z3.If(z3.fpIsNaN(value, self.context), preferred, bits)


def _computed(bits: Term) -> Term | None:
    """The float that these are the bits of, if `FloatTerms._bits` made them."""
    if z3.is_app_of(bits, z3.Z3_OP_ITE) and z3.is_app_of(test := bits.arg(0), z3.Z3_OP_FPA_IS_NAN):
        return test.arg(0)
    return None
