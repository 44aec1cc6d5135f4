"""MLIR's math dialect: the ops whose result is exact, or correctly rounded."""

from ukernel.dialects.common import arithmetic, bitwise, floats
from ukernel.dialects.common.fast_math import FAST_MATH
from ukernel.dialects.common.forms import FastMath, SameType
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import PURE

MATH = Dialect(Language.MLIR, "math")
INTEGER, FLOAT = SameType(1), SameType(1, flags=FastMath())

MATH.define("math.absi", arithmetic.absolute, INTEGER, PURE)
MATH.define("math.ctpop", bitwise.count_ones, INTEGER, PURE)
MATH.define("math.ctlz", bitwise.count_leading_zeros, INTEGER, PURE)
MATH.define("math.cttz", bitwise.count_trailing_zeros, INTEGER, PURE)

MATH.define("math.absf", floats.absolute, FLOAT, PURE, FAST_MATH)
MATH.define("math.copysign", floats.copy_sign, SameType(2, flags=FastMath()), PURE, FAST_MATH)
MATH.define("math.sqrt", floats.square_root, FLOAT, PURE, FAST_MATH)
MATH.define("math.fma", floats.fused_multiply_add, SameType(3, flags=FastMath()), PURE, FAST_MATH)
MATH.define("math.floor", floats.round_down, FLOAT, PURE, FAST_MATH)
MATH.define("math.ceil", floats.round_up, FLOAT, PURE, FAST_MATH)
MATH.define("math.trunc", floats.round_toward_zero, FLOAT, PURE, FAST_MATH)
MATH.define("math.round", floats.round_away, FLOAT, PURE, FAST_MATH)
MATH.define("math.roundeven", floats.round_to_even, FLOAT, PURE, FAST_MATH)
