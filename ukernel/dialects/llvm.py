"""MLIR's llvm dialect: LLVM IR's instructions and intrinsics in MLIR's syntax."""

from __future__ import annotations

from ukernel.dialects import hints, indirect_calls, pointers
from ukernel.dialects.common import (
    arithmetic,
    bitwise,
    casts,
    comparisons,
    control,
    elements,
    floats,
    overflow,
    reductions,
    whole_values,
)
from ukernel.dialects.common.arithmetic import SIGNED_DIVISION, UNSIGNED_DIVISION
from ukernel.dialects.common.fast_math import FAST_MATH
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require_counts
from ukernel.ir.traits import CALLING, OPAQUE, PURE, PURE_COMMUTATIVE
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir import control_forms, forms, llvm_forms
from ukernel.syntax.mlir.form import NO_INDEX, Form
from ukernel.syntax.mlir.llvm_memory_forms import (
    Address,
    AddressOf,
    Alloca,
    Load,
    Marker,
    Store,
    Transfer,
)
from ukernel.syntax.mlir.llvm_value_forms import (
    Bitcast,
    ElementAccess,
    FloatComparison,
    FloatIntrinsic,
    LlvmSelection,
    Reduction,
    SameFloats,
    Shuffle,
)


@on_values("zero", lambda op: require_counts(op, 0, 1))
def zero(flow: Flow) -> SymbolicValue:
    """The number 0, null, or a value with 0 in every part."""
    return flow.constant(flow.op.result.type, 0)


LLVM = Dialect(Language.MLIR, "llvm")

UNARY = forms.SameType(operands=1, limit=NO_INDEX)
BINARY = forms.SameType(words_first=True, limit=NO_INDEX)
CAST = forms.Cast(words_first=True, limit=NO_INDEX)
ONLY_TYPE = forms.OnlyType(limit=NO_INDEX)
COMPARISON = forms.Comparison(quoted=True, limit=NO_INDEX)
SELECTION = LlvmSelection(needs_condition_type=True, limit=NO_INDEX)
NUMBER = llvm_forms.NumberInParentheses(limit=NO_INDEX)
INTRINSIC = llvm_forms.Intrinsic(limit=NO_INDEX)
GENERIC = llvm_forms.GenericOnly(limit=NO_INDEX)
BITCAST = Bitcast(limit=NO_INDEX)
ADDRESS = Address(limit=NO_INDEX)
TRANSFER = Transfer(limit=NO_INDEX)
FLOATS = SameFloats(limit=NO_INDEX)
FLOAT_INTRINSIC = FloatIntrinsic(limit=NO_INDEX)
REDUCTION = Reduction(limit=NO_INDEX)
SWITCH = control_forms.Switch(default_outside=True, limit=NO_INDEX)

LLVM.define("llvm.mlir.constant", whole_values.constant, NUMBER, PURE)
LLVM.define("llvm.mlir.undef", whole_values.undef, ONLY_TYPE, PURE)
LLVM.define("llvm.mlir.poison", whole_values.poison, ONLY_TYPE, PURE)
LLVM.define("llvm.mlir.zero", zero, ONLY_TYPE, PURE)
LLVM.define("llvm.freeze", whole_values.freeze, UNARY, PURE)
LLVM.define("llvm.select", whole_values.select, SELECTION, PURE)
LLVM.define("llvm.icmp", comparisons.compare, COMPARISON, PURE)
LLVM.define("llvm.extractvalue", whole_values.extract_field, llvm_forms.FieldAccess(), PURE)
LLVM.define("llvm.insertvalue", whole_values.insert_field, llvm_forms.FieldAccess(True), PURE)

LLVM.define("llvm.br", control.goto, control_forms.Branch(limit=NO_INDEX), OPAQUE)
LLVM.define("llvm.cond_br", control.branch, control_forms.ConditionalBranch(limit=NO_INDEX), OPAQUE)
LLVM.define("llvm.switch", control.switch, SWITCH, OPAQUE)
LLVM.define("llvm.return", control.give_back, llvm_forms.LlvmReturn(), OPAQUE)
LLVM.define("llvm.unreachable", control.unreachable, Form(), OPAQUE)
LLVM.define("llvm.call", control.call, llvm_forms.LlvmCall(limit=NO_INDEX), CALLING)
LLVM.define(
    "llvm.call ptr", indirect_calls.call_through, llvm_forms.IndirectCall(limit=NO_INDEX), CALLING
)

LLVM.define("llvm.add", arithmetic.add, BINARY, PURE_COMMUTATIVE, "nsw nuw")
LLVM.define("llvm.sub", arithmetic.subtract, BINARY, PURE, "nsw nuw")
LLVM.define("llvm.mul", arithmetic.multiply, BINARY, PURE_COMMUTATIVE, "nsw nuw")
LLVM.define("llvm.udiv", arithmetic.unsigned_divide, BINARY, UNSIGNED_DIVISION, "exact")
LLVM.define("llvm.sdiv", arithmetic.signed_divide, BINARY, SIGNED_DIVISION, "exact")
# MLIR 22 declares the remainders Pure, which lets its LICM add UB. We declare the truth.
LLVM.define("llvm.urem", arithmetic.unsigned_remainder, BINARY, UNSIGNED_DIVISION)
LLVM.define("llvm.srem", arithmetic.signed_remainder, BINARY, SIGNED_DIVISION)

LLVM.define("llvm.and", bitwise.bit_and, BINARY, PURE_COMMUTATIVE)
LLVM.define("llvm.or", bitwise.bit_or, BINARY, PURE_COMMUTATIVE, "disjoint")
LLVM.define("llvm.xor", bitwise.bit_xor, BINARY, PURE_COMMUTATIVE)
LLVM.define("llvm.shl", bitwise.shift_left, BINARY, PURE, "nsw nuw")
LLVM.define("llvm.lshr", bitwise.shift_right, BINARY, PURE, "exact")
LLVM.define("llvm.ashr", bitwise.signed_shift_right, BINARY, PURE, "exact")

LLVM.define("llvm.trunc", casts.truncate, CAST, PURE, "nsw nuw")
LLVM.define("llvm.zext", casts.zero_extend, CAST, PURE, "nneg")
LLVM.define("llvm.sext", casts.sign_extend, CAST, PURE)
LLVM.define("llvm.bitcast", casts.reinterpret, BITCAST, PURE)
LLVM.define("llvm.bitcast across", elements.repack, BITCAST, PURE)

LLVM.define("llvm.extractelement", elements.extract_element, ElementAccess(limit=NO_INDEX), PURE)
LLVM.define(
    "llvm.insertelement", elements.insert_element, ElementAccess(True, limit=NO_INDEX), PURE
)
LLVM.define("llvm.shufflevector", elements.shuffle, Shuffle(limit=NO_INDEX), PURE)

LLVM.define("llvm.alloca", pointers.alloca, Alloca(limit=NO_INDEX), pointers.ALLOCATES)
LLVM.define("llvm.load", pointers.load, Load(limit=NO_INDEX), pointers.READS, "volatile")
LLVM.define("llvm.store", pointers.store, Store(limit=NO_INDEX), pointers.WRITES, "volatile")
LLVM.define("llvm.getelementptr", pointers.element_pointer, ADDRESS, PURE, "inbounds nusw nuw")
LLVM.define("llvm.mlir.addressof", pointers.global_address, AddressOf(), PURE)
LLVM.define("llvm.ptrtoint", pointers.pointer_to_integer, CAST, PURE)
LLVM.define("llvm.inttoptr", pointers.integer_to_pointer, CAST, PURE)
LLVM.define("llvm.intr.memcpy", pointers.copy, TRANSFER, pointers.COPIES, "volatile")
LLVM.define("llvm.intr.memmove", pointers.move, TRANSFER, pointers.COPIES, "volatile")
LLVM.define("llvm.intr.memset", pointers.fill, TRANSFER, pointers.WRITES, "volatile")
LLVM.define("llvm.intr.lifetime.start", pointers.lifetime_start, Marker(), pointers.WRITES)
LLVM.define("llvm.intr.lifetime.end", pointers.lifetime_end, Marker(), pointers.WRITES)

LLVM.define("llvm.fneg", floats.negate, SameFloats(1, limit=NO_INDEX), PURE, FAST_MATH)
LLVM.define("llvm.fadd", floats.add, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
LLVM.define("llvm.fsub", floats.subtract, FLOATS, PURE, FAST_MATH)
LLVM.define("llvm.fmul", floats.multiply, FLOATS, PURE_COMMUTATIVE, FAST_MATH)
LLVM.define("llvm.fdiv", floats.divide, FLOATS, PURE, FAST_MATH)
LLVM.define("llvm.frem", floats.remainder, FLOATS, PURE, FAST_MATH)
LLVM.define("llvm.fcmp", floats.compare, FloatComparison(limit=NO_INDEX), PURE, FAST_MATH)
LLVM.define("llvm.fptrunc", floats.truncate, CAST, PURE)
LLVM.define("llvm.fpext", floats.extend, CAST, PURE)
LLVM.define("llvm.fptoui", floats.to_unsigned, CAST, PURE)
LLVM.define("llvm.fptosi", floats.to_signed, CAST, PURE)
LLVM.define("llvm.uitofp", floats.from_unsigned, CAST, PURE, "nneg")
LLVM.define("llvm.sitofp", floats.from_signed, CAST, PURE)

LLVM.define("llvm.intr.assume", control.assume, llvm_forms.Assumption(), OPAQUE)
LLVM.define("llvm.intr.trap", control.trap, Form(), OPAQUE)
LLVM.define("llvm.intr.expect", whole_values.expect, forms.SameType(limit=NO_INDEX), PURE)
LLVM.define("llvm.intr.expect.with.probability", hints.hinted, llvm_forms.Expectation(), PURE)
LLVM.define("llvm.intr.ssa.copy", hints.hinted, UNARY, PURE)
LLVM.define("llvm.intr.annotation", hints.hinted, llvm_forms.Hint(), OPAQUE)
LLVM.define("llvm.intr.ptr.annotation", hints.hinted, llvm_forms.Hint(), OPAQUE)
LLVM.define("llvm.intr.var.annotation", hints.hint, llvm_forms.Hint(), OPAQUE)
LLVM.define("llvm.intr.prefetch", hints.hint, llvm_forms.Hint(("cache", "hint", "rw")), OPAQUE)

LLVM.define("llvm.intr.abs", overflow.absolute, GENERIC, PURE, "is_int_min_poison")
LLVM.define("llvm.intr.umin", arithmetic.unsigned_min, INTRINSIC, PURE_COMMUTATIVE)
LLVM.define("llvm.intr.umax", arithmetic.unsigned_max, INTRINSIC, PURE_COMMUTATIVE)
LLVM.define("llvm.intr.smin", arithmetic.signed_min, INTRINSIC, PURE_COMMUTATIVE)
LLVM.define("llvm.intr.smax", arithmetic.signed_max, INTRINSIC, PURE_COMMUTATIVE)
LLVM.define("llvm.intr.ucmp", comparisons.unsigned_three_way, INTRINSIC, PURE)
LLVM.define("llvm.intr.scmp", comparisons.signed_three_way, INTRINSIC, PURE)

LLVM.define("llvm.intr.ctpop", bitwise.count_ones, INTRINSIC, PURE)
LLVM.define("llvm.intr.ctlz", bitwise.count_leading_zeros, GENERIC, PURE, "is_zero_poison")
LLVM.define("llvm.intr.cttz", bitwise.count_trailing_zeros, GENERIC, PURE, "is_zero_poison")
LLVM.define("llvm.intr.bitreverse", bitwise.reverse_bits, INTRINSIC, PURE)
LLVM.define("llvm.intr.bswap", bitwise.reverse_bytes, INTRINSIC, PURE)
LLVM.define("llvm.intr.fshl", bitwise.funnel_shift_left, INTRINSIC, PURE)
LLVM.define("llvm.intr.fshr", bitwise.funnel_shift_right, INTRINSIC, PURE)

LLVM.define("llvm.intr.uadd.sat", overflow.unsigned_add_clamped, INTRINSIC, PURE_COMMUTATIVE)
LLVM.define("llvm.intr.sadd.sat", overflow.signed_add_clamped, INTRINSIC, PURE_COMMUTATIVE)
LLVM.define("llvm.intr.usub.sat", overflow.unsigned_subtract_clamped, INTRINSIC, PURE)
LLVM.define("llvm.intr.ssub.sat", overflow.signed_subtract_clamped, INTRINSIC, PURE)
LLVM.define("llvm.intr.ushl.sat", overflow.unsigned_shift_clamped, INTRINSIC, PURE)
LLVM.define("llvm.intr.sshl.sat", overflow.signed_shift_clamped, INTRINSIC, PURE)

for meaning, traits in (
    (overflow.unsigned_add_with_flag, PURE_COMMUTATIVE),
    (overflow.signed_add_with_flag, PURE_COMMUTATIVE),
    (overflow.unsigned_subtract_with_flag, PURE),
    (overflow.signed_subtract_with_flag, PURE),
    (overflow.unsigned_multiply_with_flag, PURE_COMMUTATIVE),
    (overflow.signed_multiply_with_flag, PURE_COMMUTATIVE),
):
    LLVM.define(f"llvm.intr.{meaning.name}", meaning, GENERIC, traits)

for name, meaning in {
    "fabs": floats.absolute,
    "copysign": floats.copy_sign,
    "sqrt": floats.square_root,
    "fma": floats.fused_multiply_add,
    "fmuladd": floats.multiply_add,
    "floor": floats.round_down,
    "ceil": floats.round_up,
    "trunc": floats.round_toward_zero,
    "round": floats.round_away,
    "roundeven": floats.round_to_even,
    "minnum": floats.min_number,
    "maxnum": floats.max_number,
    "minimum": floats.minimum,
    "maximum": floats.maximum,
}.items():
    LLVM.define(f"llvm.intr.{name}", meaning, FLOAT_INTRINSIC, PURE, FAST_MATH)

for name, meaning in reductions.OF_INTEGERS.items():
    LLVM.define(f"llvm.intr.vector.reduce.{name}", meaning, REDUCTION, PURE)
for name, meaning in reductions.OF_FLOATS.items():
    form = REDUCTION if name in ("fadd", "fmul") else FLOAT_INTRINSIC
    LLVM.define(f"llvm.intr.vector.reduce.{name}", meaning, form, PURE, FAST_MATH)
