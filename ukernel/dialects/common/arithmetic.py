"""What integer arithmetic means, in every language that has it."""

from __future__ import annotations

from ukernel.ir.nodes import Constant, Op
from ukernel.ir.rules import BINARY
from ukernel.ir.traits import Condition, Effects, Traits
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine, on_numbers


def unsigned_add_wraps(a: Bits, b: Bits) -> Bits:
    return a + b < a


def signed_add_wraps(a: Bits, b: Bits) -> Bits:
    total = a + b
    return ((a ^ total) & (b ^ total)).is_negative


def unsigned_subtract_wraps(a: Bits, b: Bits) -> Bits:
    return a < b


def signed_subtract_wraps(a: Bits, b: Bits) -> Bits:
    return ((a ^ b) & (a ^ (a - b))).is_negative


def unsigned_multiply_wraps(a: Bits, b: Bits) -> Bits:
    double = 2 * a.width
    return a.resize(double) * b.resize(double) != (a * b).resize(double)


def signed_multiply_wraps(a: Bits, b: Bits) -> Bits:
    double = 2 * a.width
    return a.signed_resize(double) * b.signed_resize(double) != (a * b).signed_resize(double)


@on_numbers("add", BINARY)
def add(m: Machine, a: Bits, b: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The sum, wrapped. With nuw or nsw, an unsigned or signed overflow gives poison."""
    if nuw:
        m.poison_if(unsigned_add_wraps(a, b), "unsigned overflow under nuw")
    if nsw:
        m.poison_if(signed_add_wraps(a, b), "signed overflow under nsw")
    return a + b


@on_numbers("sub", BINARY)
def subtract(m: Machine, a: Bits, b: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The difference, wrapped. With nuw or nsw, an unsigned or signed overflow gives poison."""
    if nuw:
        m.poison_if(unsigned_subtract_wraps(a, b), "unsigned overflow under nuw")
    if nsw:
        m.poison_if(signed_subtract_wraps(a, b), "signed overflow under nsw")
    return a - b


@on_numbers("mul", BINARY)
def multiply(m: Machine, a: Bits, b: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The product, wrapped. With nuw or nsw, an unsigned or signed overflow gives poison."""
    if nuw:
        m.poison_if(unsigned_multiply_wraps(a, b), "unsigned overflow under nuw")
    if nsw:
        m.poison_if(signed_multiply_wraps(a, b), "signed overflow under nsw")
    return a * b


@on_numbers("udiv", BINARY)
def unsigned_divide(m: Machine, a: Bits, b: Bits, *, exact: bool = False) -> Bits:
    """The unsigned quotient. A zero divisor is UB. With exact, a remainder gives poison."""
    m.ub_if(b == 0, "division by zero", setting="division")
    if exact:
        m.poison_if(a % b != 0, "an exact division left a remainder")
    return a // b


@on_numbers("urem", BINARY)
def unsigned_remainder(m: Machine, a: Bits, b: Bits) -> Bits:
    """The unsigned remainder. A zero divisor is UB."""
    m.ub_if(b == 0, "division by zero", setting="division")
    return a % b


@on_numbers("ceildivu", BINARY)
def unsigned_divide_up(m: Machine, a: Bits, b: Bits) -> Bits:
    """The unsigned quotient, rounded up. A zero divisor is UB."""
    m.ub_if(b == 0, "division by zero", setting="division")
    return choose(a % b == 0, a // b, a // b + 1)


def _require_signed_quotient(m: Machine, a: Bits, b: Bits) -> None:
    m.ub_if(b == 0, "division by zero", setting="division")
    m.ub_if((a == a.signed_min) & (b == -1), "the smallest number divided by -1")


@on_numbers("sdiv", BINARY, signed=True)
def signed_divide(m: Machine, a: Bits, b: Bits, *, exact: bool = False) -> Bits:
    """The signed quotient, rounded toward zero. A zero divisor is UB, and so is the smallest
    number divided by -1. With exact, a remainder gives poison."""
    _require_signed_quotient(m, a, b)
    if exact:
        m.poison_if(a.signed_remainder(b) != 0, "an exact division left a remainder")
    return a.signed_divide(b)


@on_numbers("srem", BINARY, signed=True)
def signed_remainder(m: Machine, a: Bits, b: Bits) -> Bits:
    """The remainder, with the sign of the dividend. It is UB wherever signed division is."""
    _require_signed_quotient(m, a, b)
    return a.signed_remainder(b)


@on_numbers("ceildivs", BINARY, signed=True)
def signed_divide_up(m: Machine, a: Bits, b: Bits) -> Bits:
    """The signed quotient, rounded up. It is UB wherever signed division is."""
    _require_signed_quotient(m, a, b)
    rounded_down = (a.signed_remainder(b) != 0) & ~(a ^ b).is_negative
    return a.signed_divide(b) + rounded_down.resize(a.width)


@on_numbers("floordivs", BINARY, signed=True)
def signed_divide_down(m: Machine, a: Bits, b: Bits) -> Bits:
    """The signed quotient, rounded down. It is UB wherever signed division is."""
    _require_signed_quotient(m, a, b)
    rounded_up = (a.signed_remainder(b) != 0) & (a ^ b).is_negative
    return a.signed_divide(b) - rounded_up.resize(a.width)


@on_numbers("umin", BINARY)
def unsigned_min(m: Machine, a: Bits, b: Bits) -> Bits:
    """The smaller operand, read as unsigned."""
    return choose(a < b, a, b)


@on_numbers("umax", BINARY)
def unsigned_max(m: Machine, a: Bits, b: Bits) -> Bits:
    """The larger operand, read as unsigned."""
    return choose(a < b, b, a)


@on_numbers("smin", BINARY, signed=True)
def signed_min(m: Machine, a: Bits, b: Bits) -> Bits:
    """The smaller operand, read as signed."""
    return choose(a.signed_less(b), a, b)


@on_numbers("smax", BINARY, signed=True)
def signed_max(m: Machine, a: Bits, b: Bits) -> Bits:
    """The larger operand, read as signed."""
    return choose(a.signed_less(b), b, a)


def _safe_divisor(words: str, *unsafe: int) -> Traits:
    def holds(op: Op) -> bool:
        divisor = op.operands[1]
        return isinstance(divisor, Constant) and divisor.signed not in unsafe

    return Traits(Effects.NONE, Condition(words, holds))


UNSIGNED_DIVISION = _safe_divisor("if the divisor is a constant other than 0", 0)
SIGNED_DIVISION = _safe_divisor("if the divisor is a constant other than 0 and -1", 0, -1)
