"""MLIR's math dialect: the ops whose result is exact, or correctly rounded."""

from __future__ import annotations

from ukernel.dialects.common import bitwise, floats, overflow
from ukernel.dialects.common.fast_math import FAST_MATH
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import PURE
from ukernel.syntax.mlir.float_forms import SameFloats
from ukernel.syntax.mlir.forms import SameType

MATH = Dialect(Language.MLIR, "math")
INTEGER, FLOAT = SameType(1), SameFloats(1)

MATH.define("math.absi", overflow.absolute, INTEGER, PURE)
MATH.define("math.ctpop", bitwise.count_ones, INTEGER, PURE)
MATH.define("math.ctlz", bitwise.count_leading_zeros, INTEGER, PURE)
MATH.define("math.cttz", bitwise.count_trailing_zeros, INTEGER, PURE)

MATH.define("math.absf", floats.absolute, FLOAT, PURE, FAST_MATH)
MATH.define("math.copysign", floats.copy_sign, SameFloats(2), PURE, FAST_MATH)
MATH.define("math.sqrt", floats.square_root, FLOAT, PURE, FAST_MATH)
MATH.define("math.fma", floats.fused_multiply_add, SameFloats(3), PURE, FAST_MATH)
MATH.define("math.floor", floats.round_down, FLOAT, PURE, FAST_MATH)
MATH.define("math.ceil", floats.round_up, FLOAT, PURE, FAST_MATH)
MATH.define("math.trunc", floats.round_toward_zero, FLOAT, PURE, FAST_MATH)
MATH.define("math.round", floats.round_away, FLOAT, PURE, FAST_MATH)
MATH.define("math.roundeven", floats.round_to_even, FLOAT, PURE, FAST_MATH)
