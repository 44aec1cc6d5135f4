"""What the ops mean that report an overflow, clamp it, or keep the bits that it would lose."""

from __future__ import annotations

from ukernel.dialects.common import arithmetic
from ukernel.dialects.common.bitwise import require_short_shift
from ukernel.ir.nodes import Op
from ukernel.ir.rules import (
    BINARY,
    UNARY,
    element_width_of,
    require,
    require_counts,
    require_one_type,
    show_types,
    types_of,
)
from ukernel.ir.types import I1, StructType, with_element
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine, on_numbers

Pair = tuple[Bits, Bits]


def _result_and_flag(op: Op) -> None:
    """LLVM gives the two as a struct, and MLIR's arith as two results."""
    require_counts(op, 2, None)
    require_one_type(op, op.operands)
    element_width_of(op.operands[0], op)
    pair = [op.operands[0].type, with_element(op.operands[0].type, I1)]
    fits = types_of(op.results) in (pair, [StructType(tuple(pair))])
    require(fits, op, f"{op.spelling} gives {show_types(pair)}.")


@on_numbers("uadd.with.overflow", _result_and_flag)
def unsigned_add_with_flag(m: Machine, a: Bits, b: Bits) -> Pair:
    """The wrapped sum, and whether it overflowed as unsigned."""
    return a + b, arithmetic.unsigned_add_wraps(a, b)


@on_numbers("sadd.with.overflow", _result_and_flag, signed=True)
def signed_add_with_flag(m: Machine, a: Bits, b: Bits) -> Pair:
    """The wrapped sum, and whether it overflowed as signed."""
    return a + b, arithmetic.signed_add_wraps(a, b)


@on_numbers("usub.with.overflow", _result_and_flag)
def unsigned_subtract_with_flag(m: Machine, a: Bits, b: Bits) -> Pair:
    """The wrapped difference, and whether it overflowed as unsigned."""
    return a - b, arithmetic.unsigned_subtract_wraps(a, b)


@on_numbers("ssub.with.overflow", _result_and_flag, signed=True)
def signed_subtract_with_flag(m: Machine, a: Bits, b: Bits) -> Pair:
    """The wrapped difference, and whether it overflowed as signed."""
    return a - b, arithmetic.signed_subtract_wraps(a, b)


@on_numbers("umul.with.overflow", _result_and_flag)
def unsigned_multiply_with_flag(m: Machine, a: Bits, b: Bits) -> Pair:
    """The wrapped product, and whether it overflowed as unsigned."""
    return a * b, arithmetic.unsigned_multiply_wraps(a, b)


@on_numbers("smul.with.overflow", _result_and_flag, signed=True)
def signed_multiply_with_flag(m: Machine, a: Bits, b: Bits) -> Pair:
    """The wrapped product, and whether it overflowed as signed."""
    return a * b, arithmetic.signed_multiply_wraps(a, b)


def _two_halves(op: Op) -> None:
    require_counts(op, 2, 2)
    require_one_type(op, op.operands + op.results)
    element_width_of(op.operands[0], op)


def _halves(product: Bits) -> Pair:
    half = product.width // 2
    return product.resize(half), (product >> half).resize(half)


@on_numbers("umul.extended", _two_halves)
def unsigned_full_product(m: Machine, a: Bits, b: Bits) -> Pair:
    """The low and the high half of the unsigned product."""
    return _halves(a.resize(2 * a.width) * b.resize(2 * a.width))


@on_numbers("smul.extended", _two_halves, signed=True)
def signed_full_product(m: Machine, a: Bits, b: Bits) -> Pair:
    """The low and the high half of the signed product."""
    return _halves(a.signed_resize(2 * a.width) * b.signed_resize(2 * a.width))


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


@on_numbers("abs", UNARY, signed=True)
def absolute(m: Machine, a: Bits, *, is_int_min_poison: bool = False) -> Bits:
    """The magnitude. The smallest number stays as it is, or gives poison if so flagged."""
    if is_int_min_poison:
        m.poison_if(a == a.signed_min, "the magnitude of the smallest number was flagged as poison")
    return choose(a.is_negative, -a, a)
