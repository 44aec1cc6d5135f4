"""What integer arithmetic means, in every language that has it."""

from ukernel.ir import rules
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.rules import BINARY, UNARY, require
from ukernel.ir.traits import Condition, Effects, Traits
from ukernel.ir.types import I1, StructType, with_element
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


@on_numbers("abs", UNARY, signed=True)
def absolute(m: Machine, a: Bits, *, is_int_min_poison: bool = False) -> Bits:
    """The magnitude. The smallest number stays as it is, or gives poison if so flagged."""
    if is_int_min_poison:
        m.poison_if(a == a.signed_min, "the magnitude of the smallest number was flagged as poison")
    return choose(a.is_negative, -a, a)


def _safe_divisor(words: str, *unsafe: int) -> Traits:
    def holds(op: Op) -> bool:
        divisor = op.operands[1]
        return isinstance(divisor, Constant) and divisor.signed not in unsafe

    return Traits(Effects.NONE, Condition(words, holds))


UNSIGNED_DIVISION = _safe_divisor("if the divisor is a constant other than 0", 0)
SIGNED_DIVISION = _safe_divisor("if the divisor is a constant other than 0 and -1", 0, -1)

# The ops that report an overflow, or keep the bits that it would lose

Pair = tuple[Bits, Bits]


def _result_and_flag(op: Op) -> None:
    """LLVM gives the two as a struct, and MLIR's arith as two results."""
    rules.require_counts(op, 2, None)
    rules.require_one_type(op, op.operands)
    rules.element_width_of(op.operands[0], op)
    pair = [op.operands[0].type, with_element(op.operands[0].type, I1)]
    fits = rules.types_of(op.results) in (pair, [StructType(tuple(pair))])
    require(fits, op, f"{op.spelling} gives {rules.show_types(pair)}.")


@on_numbers("uadd.with.overflow", _result_and_flag)
def unsigned_add_with_flag(m: Machine, a: Bits, b: Bits) -> Pair:
    """The wrapped sum, and whether it overflowed as unsigned."""
    return a + b, unsigned_add_wraps(a, b)


def _two_halves(op: Op) -> None:
    rules.require_counts(op, 2, 2)
    rules.require_one_type(op, op.operands + op.results)
    rules.element_width_of(op.operands[0], op)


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
