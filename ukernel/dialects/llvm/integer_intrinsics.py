"""LLVM's intrinsics on integers."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ukernel.dialects.common import arithmetic, bitwise, overflow
from ukernel.dialects.common.bitwise import require_short_shift
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import constant
from ukernel.ir.nodes import Op
from ukernel.ir.rules import element_width_of, require, require_one_shape
from ukernel.ir.signatures import Signature
from ukernel.ir.traits import PURE, PURE_COMMUTATIVE
from ukernel.ir.types import I1
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine, on_numbers

if TYPE_CHECKING:
    from ukernel.syntax.llvm.calls import CallSite

ops = Family(__name__)

UNARY = Signature("anyint ($0)")
BINARY = Signature("anyint ($0, $0)")
TERNARY = Signature("anyint ($0, $0, $0)")

ops.intrinsic("abs", overflow.absolute, PURE, Signature("anyint ($0, immarg i1 is_int_min_poison)"))
ops.intrinsic("umin", arithmetic.unsigned_min, PURE_COMMUTATIVE, BINARY)
ops.intrinsic("umax", arithmetic.unsigned_max, PURE_COMMUTATIVE, BINARY)
ops.intrinsic("smin", arithmetic.signed_min, PURE_COMMUTATIVE, BINARY)
ops.intrinsic("smax", arithmetic.signed_max, PURE_COMMUTATIVE, BINARY)

# Three-way comparisons

_THREE_WAY = Signature("anyint (anyint, $1)")


def _three_way(op: Op) -> None:
    _THREE_WAY(op)
    require_one_shape(op, op.operands + op.results)
    has_room = element_width_of(op.result, op) >= 2
    require(has_room, op, f"the result of {op.spelling} needs two bits.")


@on_numbers("ucmp", _three_way)
def unsigned_three_way(m: Machine, a: Bits, b: Bits) -> Bits:
    """-1, 0 or 1 as the first operand is less, equal or greater, read as unsigned."""
    return (a > b).resize(m.result_width) - (a < b).resize(m.result_width)


@on_numbers("scmp", _three_way, signed=True)
def signed_three_way(m: Machine, a: Bits, b: Bits) -> Bits:
    """-1, 0 or 1 as the first operand is less, equal or greater, read as signed."""
    return b.signed_less(a).resize(m.result_width) - a.signed_less(b).resize(m.result_width)


ops.intrinsic("ucmp", unsigned_three_way, PURE, _THREE_WAY)
ops.intrinsic("scmp", signed_three_way, PURE, _THREE_WAY)

# Counting and moving bits


def _even_bytes(op: Op) -> None:
    UNARY(op)
    width = element_width_of(op.result, op)
    require(width % 16 == 0, op, f"{op.spelling} needs an even number of bytes.")


@on_numbers("bswap", _even_bytes)
def reverse_bytes(m: Machine, a: Bits) -> Bits:
    """The bytes in reverse order."""
    return bitwise.reverse_groups(a, 8)


@on_numbers("fshl", TERNARY)
def funnel_shift_left(m: Machine, high: Bits, low: Bits, amount: Bits) -> Bits:
    """Join two numbers, shift left by the amount modulo the width, and keep the high half."""
    amount = amount % amount.width
    return choose(amount == 0, high, high << amount | low >> (-amount + amount.width))


@on_numbers("fshr", TERNARY)
def funnel_shift_right(m: Machine, high: Bits, low: Bits, amount: Bits) -> Bits:
    """Join two numbers, shift right by the amount modulo the width, and keep the low half."""
    amount = amount % amount.width
    return choose(amount == 0, low, high << (-amount + amount.width) | low >> amount)


def _add_the_flag(site: CallSite) -> CallSite:
    """Before LLVM 3.1, ctlz and cttz had no flag."""
    if len(site.arguments) != 1:
        return site
    return replace(site, arguments=[*site.arguments, constant(I1, 0, site.position)])


_ZEROS = Signature("anyint ($0, immarg i1 is_zero_poison)")

ops.intrinsic("ctpop", bitwise.count_ones, PURE, UNARY)
ops.intrinsic("ctlz", bitwise.count_leading_zeros, PURE, _ZEROS, upgrade=_add_the_flag)
ops.intrinsic("cttz", bitwise.count_trailing_zeros, PURE, _ZEROS, upgrade=_add_the_flag)
ops.intrinsic("bswap", reverse_bytes, PURE, UNARY)
ops.intrinsic("bitreverse", bitwise.reverse_bits, PURE, UNARY)
ops.intrinsic("fshl", funnel_shift_left, PURE)
ops.intrinsic("fshr", funnel_shift_right, PURE)

# Arithmetic that reports an overflow

_WITH_FLAG = Signature("{anyint, bits($0)} ($0, $0)")


@on_numbers("sadd.with.overflow", _WITH_FLAG, signed=True)
def signed_add_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped sum, and whether it overflowed as signed."""
    return a + b, arithmetic.signed_add_wraps(a, b)


@on_numbers("usub.with.overflow", _WITH_FLAG)
def unsigned_subtract_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped difference, and whether it overflowed as unsigned."""
    return a - b, arithmetic.unsigned_subtract_wraps(a, b)


@on_numbers("ssub.with.overflow", _WITH_FLAG, signed=True)
def signed_subtract_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped difference, and whether it overflowed as signed."""
    return a - b, arithmetic.signed_subtract_wraps(a, b)


@on_numbers("umul.with.overflow", _WITH_FLAG)
def unsigned_multiply_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped product, and whether it overflowed as unsigned."""
    return a * b, arithmetic.unsigned_multiply_wraps(a, b)


@on_numbers("smul.with.overflow", _WITH_FLAG, signed=True)
def signed_multiply_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped product, and whether it overflowed as signed."""
    return a * b, arithmetic.signed_multiply_wraps(a, b)


ops.intrinsic("uadd.with.overflow", overflow.unsigned_add_with_flag, PURE_COMMUTATIVE, _WITH_FLAG)
ops.intrinsic("sadd.with.overflow", signed_add_with_flag, PURE_COMMUTATIVE)
ops.intrinsic("usub.with.overflow", unsigned_subtract_with_flag, PURE)
ops.intrinsic("ssub.with.overflow", signed_subtract_with_flag, PURE)
ops.intrinsic("umul.with.overflow", unsigned_multiply_with_flag, PURE_COMMUTATIVE)
ops.intrinsic("smul.with.overflow", signed_multiply_with_flag, PURE_COMMUTATIVE)

# Saturating arithmetic


def _signed_limit(toward: Bits) -> Bits:
    return choose(toward.is_negative, toward.like(toward.signed_min), toward.signed_min - 1)


@on_numbers("uadd.sat", BINARY)
def unsigned_add_clamped(m: Machine, a: Bits, b: Bits) -> Bits:
    """The unsigned sum, clamped to the largest number."""
    return choose(arithmetic.unsigned_add_wraps(a, b), a.like(-1), a + b)


@on_numbers("usub.sat", BINARY)
def unsigned_subtract_clamped(m: Machine, a: Bits, b: Bits) -> Bits:
    """The unsigned difference, clamped to 0."""
    return choose(a < b, a.like(0), a - b)


@on_numbers("sadd.sat", BINARY, signed=True)
def signed_add_clamped(m: Machine, a: Bits, b: Bits) -> Bits:
    """The signed sum, clamped to the range of the type."""
    return choose(arithmetic.signed_add_wraps(a, b), _signed_limit(a), a + b)


@on_numbers("ssub.sat", BINARY, signed=True)
def signed_subtract_clamped(m: Machine, a: Bits, b: Bits) -> Bits:
    """The signed difference, clamped to the range of the type."""
    return choose(arithmetic.signed_subtract_wraps(a, b), _signed_limit(a), a - b)


@on_numbers("ushl.sat", BINARY)
def unsigned_shift_clamped(m: Machine, a: Bits, amount: Bits) -> Bits:
    """Shift left, clamped to the largest number. An amount of the width or more gives poison."""
    require_short_shift(m, amount)
    return choose(a << amount >> amount == a, a << amount, -1)


@on_numbers("sshl.sat", BINARY, signed=True)
def signed_shift_clamped(m: Machine, a: Bits, amount: Bits) -> Bits:
    """Shift left, clamped to the signed range. An amount of the width or more gives poison."""
    require_short_shift(m, amount)
    return choose((a << amount).signed_shift_right(amount) == a, a << amount, _signed_limit(a))


ops.intrinsic("uadd.sat", unsigned_add_clamped, PURE_COMMUTATIVE)
ops.intrinsic("sadd.sat", signed_add_clamped, PURE_COMMUTATIVE)
ops.intrinsic("usub.sat", unsigned_subtract_clamped, PURE)
ops.intrinsic("ssub.sat", signed_subtract_clamped, PURE)
ops.intrinsic("ushl.sat", unsigned_shift_clamped, PURE)
ops.intrinsic("sshl.sat", signed_shift_clamped, PURE)
