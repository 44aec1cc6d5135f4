"""LLVM IR: each instruction and intrinsic, with its meaning, its form, its traits and its flags."""

from __future__ import annotations

from ukernel.dialects import (
    atomics,
    hints,
    indirect_calls,
    masked_memory,
    pointers,
    relative_tables,
)
from ukernel.dialects.common import (
    arithmetic,
    bitwise,
    casts,
    comparisons,
    control,
    elements,
    fast_math,
    floats,
    overflow,
    reductions,
    whole_values,
)
from ukernel.dialects.common.arithmetic import SIGNED_DIVISION, UNSIGNED_DIVISION
from ukernel.dialects.common.fast_math import FAST_MATH
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import (
    CALLING,
    OPAQUE,
    PURE,
    PURE_COMMUTATIVE,
    READS_MEMORY,
    WRITES_MEMORY,
    Condition,
    Effects,
    Traits,
)
from ukernel.syntax.llvm.atomic_forms import Exchange, Fence, ReadModifyWrite
from ukernel.syntax.llvm.call_forms import (
    ANNOTATION,
    ASSUMPTION,
    CALL,
    CLASS_TEST,
    COPY_INTRINSIC,
    FILL_INTRINSIC,
    INTRINSIC,
    LIFETIME,
    LOOKUP_INTRINSIC,
    MASK_INTRINSIC,
    MASKED_LOAD,
    MASKED_STORE,
    PLAIN_INTRINSIC,
    REDUCTION,
    STACK_INTRINSIC,
    TWO_TYPE_INTRINSIC,
    IndirectCall,
)
from ukernel.syntax.llvm.forms import (
    BINARY,
    BITCAST,
    BRANCH,
    CAST,
    COMPARISON,
    FLOAT_COMPARISON,
    LITERAL,
    RETURN,
    SELECT,
    SWITCH,
    Field,
    Operands,
)
from ukernel.syntax.llvm.memory_forms import Address, Alloca, Load, Store
from ukernel.syntax.llvm.vector_forms import Element, Shuffle

LLVM_IR = Dialect(Language.LLVM, "llvm-ir")
define = LLVM_IR.define

# Literals stand in no block. They are written where they are used.
define("constant", whole_values.constant, LITERAL, PURE)
define("undef", whole_values.undef, LITERAL, PURE)
define("poison", whole_values.poison, LITERAL, PURE)
define("struct", whole_values.struct, LITERAL, PURE)
define("global", pointers.global_address, LITERAL, PURE)
define("trunc sub ptrtoint", relative_tables.entry, LITERAL, PURE)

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
define("bitcast", casts.reinterpret, BITCAST, PURE)
define("bitcast across", elements.repack, BITCAST, PURE)

define("fneg", floats.negate, Operands(1), PURE, FAST_MATH)
define("fadd", floats.add, BINARY, PURE_COMMUTATIVE, FAST_MATH)
define("fsub", floats.subtract, BINARY, PURE, FAST_MATH)
define("fmul", floats.multiply, BINARY, PURE_COMMUTATIVE, FAST_MATH)
define("fdiv", floats.divide, BINARY, PURE, FAST_MATH)
define("frem", floats.remainder, BINARY, PURE, FAST_MATH)
define("fcmp", floats.compare, FLOAT_COMPARISON, PURE, FAST_MATH)
define("fptrunc", floats.truncate, CAST, PURE, FAST_MATH)
define("fpext", floats.extend, CAST, PURE, FAST_MATH)
define("fptoui", floats.to_unsigned, CAST, PURE)
define("fptosi", floats.to_signed, CAST, PURE)
define("uitofp", floats.from_unsigned, CAST, PURE, "nneg")
define("sitofp", floats.from_signed, CAST, PURE)

define("icmp", comparisons.compare, COMPARISON, PURE, "samesign")
define("select", whole_values.select, SELECT, PURE)
define("select fast", fast_math.select_float, SELECT, PURE, FAST_MATH)
define("freeze", whole_values.freeze, Operands(1), PURE)
define("extractvalue", whole_values.extract_field, Field(inserts=False), PURE)
define("insertvalue", whole_values.insert_field, Field(inserts=True), PURE)
define("extractelement", elements.extract_element, Element(inserts=False), PURE)
define("insertelement", elements.insert_element, Element(inserts=True), PURE)
define("shufflevector", elements.shuffle, Shuffle(), PURE)

define("alloca", pointers.alloca, Alloca(), pointers.ALLOCATES)
define("load", pointers.load, Load(), pointers.READS, "volatile")
define("store", pointers.store, Store(), pointers.WRITES, "volatile")
define("getelementptr", pointers.element_pointer, Address(), PURE, "inbounds nusw nuw")
define("ptrtoint", pointers.pointer_to_integer, CAST, PURE)
define("ptrtoaddr", pointers.pointer_to_address, CAST, PURE)
define("inttoptr", pointers.integer_to_pointer, CAST, PURE)

define("br", control.goto, BRANCH, OPAQUE)
define("br i1", control.branch, BRANCH, OPAQUE)
define("switch", control.switch, SWITCH, OPAQUE)
define("ret", control.give_back, RETURN, OPAQUE)
define("unreachable", control.unreachable, Operands(0), OPAQUE)
define("call", control.call, CALL, CALLING)
define("call ptr", indirect_calls.call_through, IndirectCall(), CALLING)

define("atomicrmw", atomics.read_modify_write, ReadModifyWrite(atomics.OPERATIONS), OPAQUE)
define("cmpxchg", atomics.compare_and_exchange, Exchange(), OPAQUE, "weak")
define("fence", atomics.fence, Fence(), OPAQUE)

# An intrinsic that computes a number cannot break these promises, or gets only poison if it does.
_NEVER_UB = {
    *("range", "nofpclass", "signext", "zeroext", "noext", "inreg"),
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

define("llvm.assume", control.assume, ASSUMPTION, OPAQUE)
define("llvm.trap", control.trap, PLAIN_INTRINSIC, OPAQUE)
define("llvm.expect", whole_values.expect, INTRINSIC, PURE_CALL)
define("llvm.expect.with.probability", hints.hinted, INTRINSIC, PURE_CALL)
define("llvm.ssa.copy", hints.hinted, INTRINSIC, PURE_CALL)
define("llvm.arithmetic.fence", hints.hinted, INTRINSIC, PURE_CALL)
define("llvm.donothing", hints.hint, PLAIN_INTRINSIC, PURE_CALL)
# LLVM gives these an effect, so that passes leave them where they are.
define("llvm.annotation", hints.hinted, ANNOTATION, OPAQUE)
define("llvm.ptr.annotation", hints.hinted, ANNOTATION, OPAQUE)
define("llvm.var.annotation", hints.hint, ANNOTATION, OPAQUE)
define("llvm.prefetch", hints.hint, INTRINSIC, OPAQUE)
define("llvm.pseudoprobe", hints.hint, PLAIN_INTRINSIC, OPAQUE)
define("llvm.sideeffect", hints.side_effect, PLAIN_INTRINSIC, OPAQUE)

define("llvm.memcpy", pointers.copy, COPY_INTRINSIC, pointers.COPIES, "volatile")
define("llvm.memmove", pointers.move, COPY_INTRINSIC, pointers.COPIES, "volatile")
define("llvm.memset", pointers.fill, FILL_INTRINSIC, pointers.WRITES, "volatile")
define("llvm.masked.load", masked_memory.load, MASKED_LOAD, READS_MEMORY)
define("llvm.masked.gather", masked_memory.load, MASKED_LOAD, READS_MEMORY)
define("llvm.masked.store", masked_memory.store, MASKED_STORE, WRITES_MEMORY)
define("llvm.masked.scatter", masked_memory.store, MASKED_STORE, WRITES_MEMORY)
define("llvm.ptrmask", pointers.mask_pointer, MASK_INTRINSIC, PURE_CALL)
define("llvm.lifetime.start", pointers.lifetime_start, LIFETIME, pointers.WRITES)
define("llvm.lifetime.end", pointers.lifetime_end, LIFETIME, pointers.WRITES)
define("llvm.load.relative", relative_tables.load_relative, LOOKUP_INTRINSIC, OPAQUE)
define("llvm.stacksave", pointers.save_stack, STACK_INTRINSIC, OPAQUE)
define("llvm.stackrestore", pointers.restore_stack, STACK_INTRINSIC, OPAQUE)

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

define("llvm.fabs", floats.absolute, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.copysign", floats.copy_sign, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.sqrt", floats.square_root, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.fma", floats.fused_multiply_add, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.fmuladd", floats.multiply_add, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.floor", floats.round_down, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.ceil", floats.round_up, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.trunc", floats.round_toward_zero, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.round", floats.round_away, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.roundeven", floats.round_to_even, INTRINSIC, PURE_CALL, FAST_MATH)
# These follow the rounding mode, and LLVM assumes that nobody changes it.
define("llvm.rint", floats.round_to_even, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.nearbyint", floats.round_to_even, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.canonicalize", floats.canonicalize, INTRINSIC, PURE_CALL, FAST_MATH)
define("llvm.is.fpclass", floats.is_of_class, CLASS_TEST, PURE_CALL)
define("llvm.minnum", floats.min_number, INTRINSIC, COMMUTATIVE_CALL, FAST_MATH)
define("llvm.maxnum", floats.max_number, INTRINSIC, COMMUTATIVE_CALL, FAST_MATH)
define("llvm.minimumnum", floats.minimum_number, INTRINSIC, COMMUTATIVE_CALL, FAST_MATH)
define("llvm.maximumnum", floats.maximum_number, INTRINSIC, COMMUTATIVE_CALL, FAST_MATH)
define("llvm.minimum", floats.minimum, INTRINSIC, COMMUTATIVE_CALL, FAST_MATH)
define("llvm.maximum", floats.maximum, INTRINSIC, COMMUTATIVE_CALL, FAST_MATH)

for _word, _meaning in reductions.OF_INTEGERS.items():
    define(f"llvm.vector.reduce.{_word}", _meaning, REDUCTION, PURE_CALL)
for _word, _meaning in reductions.OF_FLOATS.items():
    define(f"llvm.vector.reduce.{_word}", _meaning, REDUCTION, PURE_CALL, FAST_MATH)
