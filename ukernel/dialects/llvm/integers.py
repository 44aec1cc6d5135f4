"""LLVM's instructions on integers. Other dialects have them too, so their meanings are shared."""

from ukernel.dialects.common import arithmetic, bitwise, casts, comparisons
from ukernel.dialects.common.arithmetic import SIGNED_DIVISION, UNSIGNED_DIVISION
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import BINARY, CAST, comparison
from ukernel.ir.traits import PURE, PURE_COMMUTATIVE
from ukernel.syntax.mlir.directives import Choice

ops = Family(__name__)

ops.instruction("add", arithmetic.add, PURE_COMMUTATIVE, BINARY, "nuw nsw")
ops.instruction("sub", arithmetic.subtract, PURE, BINARY, "nuw nsw")
ops.instruction("mul", arithmetic.multiply, PURE_COMMUTATIVE, BINARY, "nuw nsw")
ops.instruction("udiv", arithmetic.unsigned_divide, UNSIGNED_DIVISION, BINARY, "exact")
ops.instruction("sdiv", arithmetic.signed_divide, SIGNED_DIVISION, BINARY, "exact")
# A remainder may be UB, so to call it pure lets LICM add UB.
ops.in_mlir.declared_in_mlir_22("pure", "urem srem")
ops.instruction("urem", arithmetic.unsigned_remainder, UNSIGNED_DIVISION, BINARY)
ops.instruction("srem", arithmetic.signed_remainder, SIGNED_DIVISION, BINARY)

ops.instruction("and", bitwise.bit_and, PURE_COMMUTATIVE, BINARY)
ops.instruction("or", bitwise.bit_or, PURE_COMMUTATIVE, BINARY, "disjoint")
ops.instruction("xor", bitwise.bit_xor, PURE_COMMUTATIVE, BINARY)
ops.instruction("shl", bitwise.shift_left, PURE, BINARY, "nuw nsw")
ops.instruction("lshr", bitwise.shift_right, PURE, BINARY, "exact")
ops.instruction("ashr", bitwise.signed_shift_right, PURE, BINARY, "exact")

ops.instruction("trunc", casts.truncate, PURE, CAST, "nuw nsw")
ops.instruction("zext", casts.zero_extend, PURE, CAST, "nneg")
ops.instruction("sext", casts.sign_extend, PURE, CAST)

_PREDICATE = Choice(
    comparisons.PREDICATES, 'a comparison in quotation marks, such as "slt"', quoted=True
)
_COMPARISON = comparison(comparisons.PREDICATES, "eq or ult", predicate=_PREDICATE)

ops.instruction("icmp", comparisons.compare, PURE, _COMPARISON, "samesign", mlir_flags="")
