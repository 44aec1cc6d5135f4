"""What SPIR-V's ops on numbers mean, where that is not what LLVM's mean."""

from __future__ import annotations

from dataclasses import replace

from ukernel.dialects.common import arithmetic, overflow
from ukernel.ir.dialect_types import SpirvStruct, holds_integers
from ukernel.ir.nodes import Op
from ukernel.ir.rules import (
    BINARY,
    UNARY,
    element_width_of,
    require,
    require_counts,
    require_one_shape,
    require_one_type,
    require_types,
)
from ukernel.ir.traits import Condition, Effects, Traits
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine, on_numbers

_UNSIGNED_WRAP = "unsigned overflow under NoUnsignedWrap"
_SIGNED_WRAP = "signed overflow under NoSignedWrap"

MAY_WRAP = Traits(Effects.NONE, Condition("if it has no wrap decoration", lambda op: not op.flags))
MAY_WRAP_COMMUTATIVE = replace(MAY_WRAP, commutative=True)


@on_numbers("add", BINARY)
def add(m: Machine, a: Bits, b: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The sum, wrapped. Under NoUnsignedWrap or NoSignedWrap, such an overflow is UB."""
    if nuw:
        m.ub_if(arithmetic.unsigned_add_wraps(a, b), _UNSIGNED_WRAP)
    if nsw:
        m.needs_signed_max = True
        m.ub_if(arithmetic.signed_add_wraps(a, b), _SIGNED_WRAP)
    return a + b


@on_numbers("sub", BINARY)
def subtract(m: Machine, a: Bits, b: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The difference, wrapped. Under NoUnsignedWrap or NoSignedWrap, such an overflow is UB."""
    if nuw:
        m.ub_if(arithmetic.unsigned_subtract_wraps(a, b), _UNSIGNED_WRAP)
    if nsw:
        m.needs_signed_max = True
        m.ub_if(arithmetic.signed_subtract_wraps(a, b), _SIGNED_WRAP)
    return a - b


@on_numbers("mul", BINARY)
def multiply(m: Machine, a: Bits, b: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The product, wrapped. Under NoUnsignedWrap or NoSignedWrap, such an overflow is UB."""
    if nuw:
        m.ub_if(arithmetic.unsigned_multiply_wraps(a, b), _UNSIGNED_WRAP)
    if nsw:
        m.ub_if(arithmetic.signed_multiply_wraps(a, b), _SIGNED_WRAP)
    return a * b


@on_numbers("neg", UNARY, signed=True)
def negate(m: Machine, a: Bits, *, nsw: bool = False) -> Bits:
    """Zero minus the operand. Under NoSignedWrap, to negate the smallest number is UB."""
    if nsw:
        m.ub_if(a == a.signed_min, _SIGNED_WRAP)
    return -a


@on_numbers("smod", BINARY, signed=True)
def signed_modulo(m: Machine, a: Bits, b: Bits) -> Bits:
    """The remainder, with the sign of the divisor. It is UB wherever signed division is."""
    rest = arithmetic.signed_remainder.function(m, a, b)
    return choose((rest != 0) & (rest ^ b).is_negative, rest + b, rest)


@on_numbers("not", UNARY)
def bit_not(m: Machine, a: Bits) -> Bits:
    """Every bit flipped."""
    return ~a


def _shift(op: Op) -> None:
    require_counts(op, 2, 1)
    require_one_type(op, op.operands[:1] + op.results)
    require_one_shape(op, op.operands)


def _places(m: Machine, a: Bits, amount: Bits) -> Bits:
    """The amount has a width of its own. Any that is too large counts as the width of `a`."""
    too_far = amount >= a.width
    m.poison_if(too_far, "a shift by the width or more", setting="shift")
    return choose(too_far, a.like(a.width), amount.resize(a.width))


@on_numbers("shl", _shift)
def shift_left(m: Machine, a: Bits, amount: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """Shift left. An amount of the width or more gives poison. Under NoUnsignedWrap or
    NoSignedWrap, such an overflow is UB."""
    places = _places(m, a, amount)
    shifted, loses_all = a << places, (places == a.width) & (a != 0)
    if nuw:
        m.ub_if(loses_all | (shifted >> places != a), _UNSIGNED_WRAP)
    if nsw:
        m.ub_if(loses_all | (shifted.signed_shift_right(places) != a), _SIGNED_WRAP)
    return shifted


@on_numbers("lshr", _shift)
def shift_right(m: Machine, a: Bits, amount: Bits) -> Bits:
    """Shift right, filling with zeros. An amount of the width or more gives poison."""
    return a >> _places(m, a, amount)


@on_numbers("ashr", _shift, signed=True)
def signed_shift_right(m: Machine, a: Bits, amount: Bits) -> Bits:
    """Shift right, filling with the sign bit. An amount of the width or more gives poison."""
    return a.signed_shift_right(_places(m, a, amount))


def _conversion(op: Op) -> None:
    require_counts(op, 1, 1)
    require_one_shape(op, op.operands + op.results)
    before, after = op.operands[0], op.result
    require(holds_integers(after.type), op, f"{op.spelling} gives integers, not {after.type}.")
    differ = element_width_of(before, op) != element_width_of(after, op)
    require(differ, op, f"{op.spelling} must change the width, which is that of {after.type}.")


@on_numbers("uconvert", _conversion)
def unsigned_convert(m: Machine, a: Bits) -> Bits:
    """To another width, dropping high bits or adding zeros."""
    return a.resize(m.result_width)


@on_numbers("sconvert", _conversion, signed=True)
def signed_convert(m: Machine, a: Bits) -> Bits:
    """To another width, dropping high bits or adding copies of the sign bit."""
    return a.signed_resize(m.result_width)


def _pair_of_halves(op: Op) -> None:
    require_counts(op, 2, 1)
    require_one_type(op, op.operands)
    half = op.operands[0].type
    require_types(op.results, [SpirvStruct((half, half))], op, f"{op.spelling} gives")


@on_numbers("add.carry", _pair_of_halves)
def add_with_carry(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped sum, and the carry as 0 or 1."""
    return a + b, arithmetic.unsigned_add_wraps(a, b).resize(a.width)


@on_numbers("sub.borrow", _pair_of_halves)
def subtract_with_borrow(m: Machine, a: Bits, b: Bits) -> tuple[Bits, Bits]:
    """The wrapped difference, and the borrow as 0 or 1."""
    return a - b, arithmetic.unsigned_subtract_wraps(a, b).resize(a.width)


unsigned_full_product = replace(overflow.unsigned_full_product, type_rule=_pair_of_halves)
signed_full_product = replace(overflow.signed_full_product, type_rule=_pair_of_halves)
