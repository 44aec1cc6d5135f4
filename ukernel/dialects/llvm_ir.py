"""LLVM IR: each instruction and intrinsic, with its meaning, its form, its traits and its flags."""

from __future__ import annotations

from ukernel.dialects import (
    arithmetic,
    bitwise,
    casts,
    comparisons,
    control,
    overflow,
    whole_values,
)
from ukernel.dialects.arithmetic import SIGNED_DIVISION, UNSIGNED_DIVISION
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import CALLING, OPAQUE, PURE, PURE_COMMUTATIVE, Condition, Effects, Traits
from ukernel.syntax.llvm.forms import (
    BINARY,
    BRANCH,
    CALL,
    CAST,
    COMPARISON,
    INTRINSIC,
    LITERAL,
    PLAIN_INTRINSIC,
    RETURN,
    SWITCH,
    TWO_TYPE_INTRINSIC,
    Field,
    Operands,
)

LLVM_IR = Dialect(Language.LLVM, "llvm-ir")
define = LLVM_IR.define

# Literals stand in no block. They are written where they are used.
define("constant", whole_values.constant, LITERAL, PURE)
define("undef", whole_values.undef, LITERAL, PURE)
define("poison", whole_values.poison, LITERAL, PURE)
define("struct", whole_values.struct, LITERAL, PURE)

define("add", arithmetic.add, BINARY, PURE_COMMUTATIVE, "nuw nsw")
define("sub", arithmetic.subtract, BINARY, PURE, "nuw nsw")
define("mul", arithmetic.multiply, BINARY, PURE_COMMUTATIVE, "nuw nsw")
define("udiv", arithmetic.unsigned_divide, BINARY, UNSIGNED_DIVISION, "exact")
define("sdiv", arithmetic.signed_divide, BINARY, SIGNED_DIVISION, "exact")
define("urem", arithmetic.unsigned_remainder, BINARY, UNSIGNED_DIVISION)
define("srem", arithmetic.signed_remainder, BINARY, SIGNED_DIVISION)

define("and", bitwise.bit_and, BINARY, PURE_COMMUTATIVE)
define("or", bitwise.bit_or, BINARY, PURE_COMMUTATIVE, "disjoint")
define("xor", bitwise.bit_xor, BINARY, PURE_COMMUTATIVE)
define("shl", bitwise.shift_left, BINARY, PURE, "nuw nsw")
define("lshr", bitwise.shift_right, BINARY, PURE, "exact")
define("ashr", bitwise.signed_shift_right, BINARY, PURE, "exact")

define("trunc", casts.truncate, CAST, PURE, "nuw nsw")
define("zext", casts.zero_extend, CAST, PURE, "nneg")
define("sext", casts.sign_extend, CAST, PURE)
define("bitcast", casts.reinterpret, CAST, PURE)

define("icmp", comparisons.compare, COMPARISON, PURE, "samesign")
define("select", whole_values.select, Operands(3), PURE)
define("freeze", whole_values.freeze, Operands(1), PURE)
define("extractvalue", whole_values.extract_field, Field(inserts=False), PURE)
define("insertvalue", whole_values.insert_field, Field(inserts=True), PURE)

define("br", control.goto, BRANCH, OPAQUE)
define("br i1", control.branch, BRANCH, OPAQUE)
define("switch", control.switch, SWITCH, OPAQUE)
define("ret", control.give_back, RETURN, OPAQUE)
define("unreachable", control.unreachable, Operands(0), OPAQUE)
define("call", control.call, CALL, CALLING)

# An intrinsic that computes a number cannot break these promises, or gets only poison if it does.
_NEVER_UB = {
    *("range", "signext", "zeroext", "noext", "inreg"),
    *("memory", "mustprogress", "nocallback", "nofree", "norecurse", "nosync", "nounwind"),
    *("speculatable", "willreturn"),
}


def _cannot_break_a_promise(op: Op) -> bool:
    lists = (op.promises.whole, op.promises.result, *op.promises.arguments)
    return all(promise.name in _NEVER_UB for promises in lists for promise in promises)


_UNLESS_PROMISED = Condition(
    "unless an attribute of the call, such as noundef, can make it UB", _cannot_break_a_promise
)
PURE_CALL = Traits(Effects.NONE, _UNLESS_PROMISED)
COMMUTATIVE_CALL = Traits(Effects.NONE, _UNLESS_PROMISED, commutative=True)

define("llvm.assume", control.assume, PLAIN_INTRINSIC, OPAQUE)
define("llvm.trap", control.trap, PLAIN_INTRINSIC, OPAQUE)
define("llvm.expect", whole_values.expect, INTRINSIC, PURE_CALL)

define("llvm.abs", overflow.absolute, INTRINSIC, PURE_CALL, "is_int_min_poison")
define("llvm.umin", arithmetic.unsigned_min, INTRINSIC, COMMUTATIVE_CALL)
define("llvm.umax", arithmetic.unsigned_max, INTRINSIC, COMMUTATIVE_CALL)
define("llvm.smin", arithmetic.signed_min, INTRINSIC, COMMUTATIVE_CALL)
define("llvm.smax", arithmetic.signed_max, INTRINSIC, COMMUTATIVE_CALL)
define("llvm.ucmp", comparisons.unsigned_three_way, TWO_TYPE_INTRINSIC, PURE_CALL)
define("llvm.scmp", comparisons.signed_three_way, TWO_TYPE_INTRINSIC, PURE_CALL)

define("llvm.ctpop", bitwise.count_ones, INTRINSIC, PURE_CALL)
define("llvm.ctlz", bitwise.count_leading_zeros, INTRINSIC, PURE_CALL, "is_zero_poison")
define("llvm.cttz", bitwise.count_trailing_zeros, INTRINSIC, PURE_CALL, "is_zero_poison")
define("llvm.bswap", bitwise.reverse_bytes, INTRINSIC, PURE_CALL)
define("llvm.bitreverse", bitwise.reverse_bits, INTRINSIC, PURE_CALL)
define("llvm.fshl", bitwise.funnel_shift_left, INTRINSIC, PURE_CALL)
define("llvm.fshr", bitwise.funnel_shift_right, INTRINSIC, PURE_CALL)

define("llvm.uadd.with.overflow", overflow.unsigned_add_with_flag, INTRINSIC, COMMUTATIVE_CALL)
define("llvm.sadd.with.overflow", overflow.signed_add_with_flag, INTRINSIC, COMMUTATIVE_CALL)
define("llvm.usub.with.overflow", overflow.unsigned_subtract_with_flag, INTRINSIC, PURE_CALL)
define("llvm.ssub.with.overflow", overflow.signed_subtract_with_flag, INTRINSIC, PURE_CALL)
define("llvm.umul.with.overflow", overflow.unsigned_multiply_with_flag, INTRINSIC, COMMUTATIVE_CALL)
define("llvm.smul.with.overflow", overflow.signed_multiply_with_flag, INTRINSIC, COMMUTATIVE_CALL)

define("llvm.uadd.sat", overflow.unsigned_add_clamped, INTRINSIC, COMMUTATIVE_CALL)
define("llvm.sadd.sat", overflow.signed_add_clamped, INTRINSIC, COMMUTATIVE_CALL)
define("llvm.usub.sat", overflow.unsigned_subtract_clamped, INTRINSIC, PURE_CALL)
define("llvm.ssub.sat", overflow.signed_subtract_clamped, INTRINSIC, PURE_CALL)
define("llvm.ushl.sat", overflow.unsigned_shift_clamped, INTRINSIC, PURE_CALL)
define("llvm.sshl.sat", overflow.signed_shift_clamped, INTRINSIC, PURE_CALL)
