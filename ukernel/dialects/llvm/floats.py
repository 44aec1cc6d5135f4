"""LLVM's instructions and intrinsics on floats."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from ukernel.dialects.common import floats
from ukernel.dialects.common.fast_math import FAST_MATH, on_floats
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import BINARY, CAST, UNARY, FastMathFlags, comparison
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import PURE, PURE_COMMUTATIVE
from ukernel.semantics.bits import Bits
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.machine import Machine, on_numbers
from ukernel.syntax.mlir.directives import Choice

if TYPE_CHECKING:
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.reader import Reader

ops = Family(__name__)

ops.instruction("fneg", floats.negate, PURE, UNARY, FAST_MATH)
ops.instruction("fadd", floats.add, PURE_COMMUTATIVE, BINARY, FAST_MATH)
ops.instruction("fsub", floats.subtract, PURE, BINARY, FAST_MATH)
ops.instruction("fmul", floats.multiply, PURE_COMMUTATIVE, BINARY, FAST_MATH)
ops.instruction("fdiv", floats.divide, PURE, BINARY, FAST_MATH)
ops.instruction("frem", floats.remainder, PURE, BINARY, FAST_MATH)

ops.instruction("fptrunc", floats.truncate, PURE, CAST, FAST_MATH, mlir_flags="")
ops.instruction("fpext", floats.extend, PURE, CAST, FAST_MATH, mlir_flags="")
ops.instruction("fptoui", floats.to_unsigned, PURE, CAST)
ops.instruction("fptosi", floats.to_signed, PURE, CAST)
ops.instruction("uitofp", floats.from_unsigned, PURE, CAST, "nneg")
ops.instruction("sitofp", floats.from_signed, PURE, CAST)


class _Predicate(Choice):
    """The llvm dialect writes `false` and `true` as `_false` and `_true`."""

    def __init__(self) -> None:
        what = 'a comparison of floats in quotation marks, such as "olt"'
        super().__init__([*map(self._in_mlir, floats.PREDICATES)], what, quoted=True)

    def _in_mlir(self, word: str) -> str:
        return f"_{word}" if word in ("false", "true") else word

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return str(super().parse(reader, draft)).lstrip("_")

    def parse_entry(self, reader: Reader, draft: Draft) -> Hashable:
        return str(super().parse_entry(reader, draft)).lstrip("_")

    def spell(self, value: str) -> str:
        return super().spell(self._in_mlir(value))


_COMPARISON = comparison(
    floats.PREDICATES, "oeq or ult", predicate=_Predicate(), fast_math=FastMathFlags()
)

ops.instruction("fcmp", floats.compare, PURE, _COMPARISON, FAST_MATH)

# Intrinsics

_ONE = Signature("anyfloat ($0)")
_TWO = Signature("anyfloat ($0, $0)")
_THREE = Signature("anyfloat ($0, $0, $0)")


@on_floats("fmuladd", _THREE)
def multiply_add(m: Machine, a: FloatBits, b: FloatBits, c: FloatBits) -> FloatBits:
    """a * b + c. The product may or may not be rounded."""
    apart, fused = a * b + c, a.multiply_add(b, c)
    return apart.unless(m.either(only_if=apart.bits != fused.bits), fused)


@on_floats("canonicalize", _ONE)
def canonicalize(m: Machine, a: FloatBits) -> FloatBits:
    """The same number. A NaN comes out quiet."""
    m.quiets_nan = True
    return a.unless(a.is_nan, a.quieted())


@on_floats("minimumnum", _TWO)
def minimum_number(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The smaller operand that is not NaN. -0.0 is smaller than 0.0."""
    return floats.number_among(a, b, takes_b=b.precedes(a))


@on_floats("maximumnum", _TWO)
def maximum_number(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The larger operand that is not NaN. 0.0 is larger than -0.0."""
    return floats.number_among(a, b, takes_b=a.precedes(b))


ops.intrinsic("fabs", floats.absolute, PURE, _ONE, FAST_MATH)
ops.intrinsic("copysign", floats.copy_sign, PURE, _TWO, FAST_MATH)
ops.intrinsic("sqrt", floats.square_root, PURE, _ONE, FAST_MATH)
ops.intrinsic("fma", floats.fused_multiply_add, PURE, _THREE, FAST_MATH)
ops.intrinsic("fmuladd", multiply_add, PURE, flags=FAST_MATH)
ops.intrinsic("canonicalize", canonicalize, PURE, flags=FAST_MATH, in_mlir=False)

ops.intrinsic("floor", floats.round_down, PURE, _ONE, FAST_MATH)
ops.intrinsic("ceil", floats.round_up, PURE, _ONE, FAST_MATH)
ops.intrinsic("trunc", floats.round_toward_zero, PURE, _ONE, FAST_MATH)
ops.intrinsic("round", floats.round_away, PURE, _ONE, FAST_MATH)
ops.intrinsic("roundeven", floats.round_to_even, PURE, _ONE, FAST_MATH)
# These follow the rounding mode, and LLVM assumes that nobody changes it.
ops.intrinsic("rint", floats.round_to_even, PURE, _ONE, FAST_MATH)
ops.intrinsic("nearbyint", floats.round_to_even, PURE, _ONE, FAST_MATH)

ops.intrinsic("minnum", floats.min_number, PURE_COMMUTATIVE, _TWO, FAST_MATH)
ops.intrinsic("maxnum", floats.max_number, PURE_COMMUTATIVE, _TWO, FAST_MATH)
ops.intrinsic("minimum", floats.minimum, PURE_COMMUTATIVE, _TWO, FAST_MATH)
ops.intrinsic("maximum", floats.maximum, PURE_COMMUTATIVE, _TWO, FAST_MATH)
ops.intrinsic("minimumnum", minimum_number, PURE_COMMUTATIVE, flags=FAST_MATH, in_mlir=False)
ops.intrinsic("maximumnum", maximum_number, PURE_COMMUTATIVE, flags=FAST_MATH, in_mlir=False)

_CLASS_TEST = Signature("bits($0) (anyfloat, immarg i32 classes)")


def _classification(op: Op) -> None:
    _CLASS_TEST(op)
    is_mask = op.attributes.get("classes", 0) in range(1024)
    require(is_mask, op, f"the last argument of {op.spelling} must be an i32 from 0 to 1023.")


@on_numbers("is_fpclass", _classification)
def is_of_class(m: Machine, a: Bits, *, classes: int = 0) -> Bits:
    """Whether the float is of a class that the mask has a bit for, such as NaN or infinite."""
    return FloatBits(a).is_among(classes)


ops.intrinsic("is.fpclass", is_of_class, PURE, _CLASS_TEST, in_mlir=False)
