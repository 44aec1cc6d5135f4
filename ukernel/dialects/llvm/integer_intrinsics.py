"""LLVM's intrinsics on integers."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ukernel.dialects.common import arithmetic, bitwise
from ukernel.dialects.common.bitwise import require_short_shift
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import constant
from ukernel.ir.nodes import Op
from ukernel.ir.rules import element_width_of, require, require_one_shape, require_sensible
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
_ABS = Signature("anyint ($0, immarg i1 is_int_min_poison)")

ops.intrinsic("abs", arithmetic.absolute, PURE, _ABS)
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
    require_sensible(width % 16 == 0, op, f"{op.spelling} needs an even number of bytes.")


@on_numbers("bswap", _even_bytes)
def reverse_bytes(m: Machine, a: Bits) -> Bits:
    """The bytes in reverse order."""
    return bitwise.reverse_groups(a, 8)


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


@ops.on_numbers("fshl", TERNARY, PURE)
def funnel_shift_left(m: Machine, high: Bits, low: Bits, amount: Bits) -> Bits:
    """Join two numbers, shift left by the amount modulo the width, and keep the high half."""
    amount = amount % amount.width
    return choose(amount == 0, high, high << amount | low >> (-amount + amount.width))


@ops.on_numbers("fshr", TERNARY, PURE)
def funnel_shift_right(m: Machine, high: Bits, low: Bits, amount: Bits) -> Bits:
    """Join two numbers, shift right by the amount modulo the width, and keep the low half."""
    amount = amount % amount.width
    return choose(amount == 0, low, high << (-amount + amount.width) | low >> amount)


# Arithmetic that reports an overflow

_WITH_FLAG = Signature("{anyint, bits($0)} ($0, $0)")

ops.intrinsic("uadd.with.overflow", arithmetic.unsigned_add_with_flag, PURE_COMMUTATIVE, _WITH_FLAG)


@ops.on_numbers("sadd.with.overflow", _WITH_FLAG, PURE_COMMUTATIVE, signed=True)
def signed_add_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped sum, and whether it overflowed as signed."""
    return a + b, arithmetic.signed_add_wraps(a, b)


@ops.on_numbers("usub.with.overflow", _WITH_FLAG, PURE)
def unsigned_subtract_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped difference, and whether it overflowed as unsigned."""
    return a - b, arithmetic.unsigned_subtract_wraps(a, b)


@ops.on_numbers("ssub.with.overflow", _WITH_FLAG, PURE, signed=True)
def signed_subtract_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped difference, and whether it overflowed as signed."""
    return a - b, arithmetic.signed_subtract_wraps(a, b)


@ops.on_numbers("umul.with.overflow", _WITH_FLAG, PURE_COMMUTATIVE)
def unsigned_multiply_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped product, and whether it overflowed as unsigned."""
    return a * b, arithmetic.unsigned_multiply_wraps(a, b)


@ops.on_numbers("smul.with.overflow", _WITH_FLAG, PURE_COMMUTATIVE, signed=True)
def signed_multiply_with_flag(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped product, and whether it overflowed as signed."""
    return a * b, arithmetic.signed_multiply_wraps(a, b)


# Saturating arithmetic


def _signed_limit(toward: Bits) -> Bits:
    return choose(toward.is_negative, toward.like(toward.signed_min), toward.signed_min - 1)


@ops.on_numbers("uadd.sat", BINARY, PURE_COMMUTATIVE)
def unsigned_add_clamped(m: Machine, a: Bits, b: Bits) -> Bits:
    """The unsigned sum, clamped to the largest number."""
    return choose(arithmetic.unsigned_add_wraps(a, b), a.like(-1), a + b)


@ops.on_numbers("sadd.sat", BINARY, PURE_COMMUTATIVE, signed=True)
def signed_add_clamped(m: Machine, a: Bits, b: Bits) -> Bits:
    """The signed sum, clamped to the range of the type."""
    return choose(arithmetic.signed_add_wraps(a, b), _signed_limit(a), a + b)


@ops.on_numbers("usub.sat", BINARY, PURE)
def unsigned_subtract_clamped(m: Machine, a: Bits, b: Bits) -> Bits:
    """The unsigned difference, clamped to 0."""
    return choose(a < b, a.like(0), a - b)


@ops.on_numbers("ssub.sat", BINARY, PURE, signed=True)
def signed_subtract_clamped(m: Machine, a: Bits, b: Bits) -> Bits:
    """The signed difference, clamped to the range of the type."""
    return choose(arithmetic.signed_subtract_wraps(a, b), _signed_limit(a), a - b)


@ops.on_numbers("ushl.sat", BINARY, PURE)
def unsigned_shift_clamped(m: Machine, a: Bits, amount: Bits) -> Bits:
    """Shift left, clamped to the largest number. An amount of the width or more gives poison."""
    require_short_shift(m, amount)
    return choose(a << amount >> amount == a, a << amount, -1)


@ops.on_numbers("sshl.sat", BINARY, PURE, signed=True)
def signed_shift_clamped(m: Machine, a: Bits, amount: Bits) -> Bits:
    """Shift left, clamped to the signed range. An amount of the width or more gives poison."""
    require_short_shift(m, amount)
    return choose((a << amount).signed_shift_right(amount) == a, a << amount, _signed_limit(a))
