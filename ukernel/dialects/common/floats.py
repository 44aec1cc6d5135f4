"""What float arithmetic, comparisons and conversions mean, in every language that has them."""

import math
from collections.abc import Callable
from operator import gt, lt

from ukernel.dialects.common.casts import cast_to, require_cast
from ukernel.dialects.common.comparisons import require_comparison
from ukernel.dialects.common.fast_math import float_width_of, floats, on_floats
from ukernel.ir.nodes import Op
from ukernel.ir.registry import TypeRule
from ukernel.ir.rules import element_width_of
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.machine import Machine, on_numbers

UNARY, BINARY, TERNARY = floats(1), floats(2), floats(3)


@on_floats("fadd", BINARY)
def add(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The sum, rounded to the nearest float."""
    return a + b


@on_floats("fsub", BINARY)
def subtract(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The difference, rounded to the nearest float."""
    return a - b


@on_floats("fmul", BINARY)
def multiply(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The product, rounded to the nearest float."""
    return a * b


@on_floats("fdiv", BINARY)
def divide(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The quotient, rounded to the nearest float. A zero divisor gives an infinity or NaN."""
    return a / b


@on_floats("frem", BINARY)
def remainder(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The remainder, with the sign of the dividend. A zero divisor gives NaN."""
    return a % b


@on_floats("sqrt", UNARY)
def square_root(m: Machine, a: FloatBits) -> FloatBits:
    """The square root, rounded to the nearest float. Below zero it is NaN."""
    return a.square_root()


@on_floats("fma", TERNARY)
def fused_multiply_add(m: Machine, a: FloatBits, b: FloatBits, c: FloatBits) -> FloatBits:
    """a * b + c, rounded only once."""
    return a.multiply_add(b, c)


@on_floats("fneg", UNARY, keeps_bits=True)
def negate(m: Machine, a: FloatBits) -> FloatBits:
    """The same bits with the other sign."""
    return -a


@on_floats("fabs", UNARY, keeps_bits=True)
def absolute(m: Machine, a: FloatBits) -> FloatBits:
    """The same bits without the sign."""
    return abs(a)


@on_floats("copysign", BINARY, keeps_bits=True)
def copy_sign(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The first operand with the sign of the second."""
    return abs(a).negated_if(b.sign)


@on_floats("floor", UNARY)
def round_down(m: Machine, a: FloatBits) -> FloatBits:
    """The nearest whole number that is not greater."""
    return a.rounded("down")


@on_floats("ceil", UNARY)
def round_up(m: Machine, a: FloatBits) -> FloatBits:
    """The nearest whole number that is not less."""
    return a.rounded("up")


@on_floats("ftrunc", UNARY)
def round_toward_zero(m: Machine, a: FloatBits) -> FloatBits:
    """The whole part."""
    return a.rounded("toward zero")


@on_floats("roundeven", UNARY)
def round_to_even(m: Machine, a: FloatBits) -> FloatBits:
    """The nearest whole number, or the even one of two."""
    return a.rounded("to even")


@on_floats("round", UNARY)
def round_away(m: Machine, a: FloatBits) -> FloatBits:
    """The nearest whole number, or of two the one further from zero."""
    whole = a.rounded("toward zero")
    return whole.unless(abs(a - whole) >= a.like(0.5), whole + a.like(1).negated_if(a.sign))


@on_floats("minimum", BINARY)
def minimum(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The smaller operand, or NaN if either is. -0.0 is smaller than 0.0."""
    return a.unless(b.is_nan | b.precedes(a) & ~a.is_nan, b)


@on_floats("maximum", BINARY)
def maximum(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The larger operand, or NaN if either is. 0.0 is larger than -0.0."""
    return a.unless(b.is_nan | a.precedes(b) & ~a.is_nan, b)


@on_floats("minnum", BINARY)
def min_number(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The smaller operand that is not NaN; but a signaling NaN may give NaN. -0.0 is smaller
    than 0.0."""
    return _unless_it_signals(m, a, b, number_among(a, b, takes_b=b.precedes(a)))


@on_floats("maxnum", BINARY)
def max_number(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The larger operand that is not NaN; but a signaling NaN may give NaN. 0.0 is larger
    than -0.0."""
    return _unless_it_signals(m, a, b, number_among(a, b, takes_b=a.precedes(b)))


@on_floats("minnumf", BINARY)
def min_number_or_either_zero(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The smaller operand that is not NaN. Of 0.0 and -0.0 it may be either."""
    return number_among(a, b, takes_b=b.precedes(a) ^ _takes_other_zero(m, a, b))


@on_floats("maxnumf", BINARY)
def max_number_or_either_zero(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    """The larger operand that is not NaN. Of 0.0 and -0.0 it may be either."""
    return number_among(a, b, takes_b=a.precedes(b) ^ _takes_other_zero(m, a, b))


def number_among(a: FloatBits, b: FloatBits, takes_b: Bits) -> FloatBits:
    return a.unless(a.is_nan | takes_b & ~b.is_nan, b)


def _unless_it_signals(m: Machine, a: FloatBits, b: FloatBits, number: FloatBits) -> FloatBits:
    """A signaling NaN gives NaN, but the LangRef lets any op take it for a quiet one."""
    signals = m.either(only_if=(a.is_signaling | b.is_signaling) & ~number.is_nan)
    return number.unless(signals, a.like(math.nan))


def _takes_other_zero(m: Machine, a: FloatBits, b: FloatBits) -> Bits:
    return m.either(only_if=a.is_zero & b.is_zero & (a.sign != b.sign))


# In the order in which MLIR's arith numbers them. With a NaN, an "o" is false and a "u" true.
PREDICATES: dict[str, Callable[[FloatBits, FloatBits], Bits]] = {
    "false": lambda a, b: (a < b) & 0,
    "oeq": lambda a, b: a.equals(b),
    "ogt": lambda a, b: a > b,
    "oge": lambda a, b: a >= b,
    "olt": lambda a, b: a < b,
    "ole": lambda a, b: a <= b,
    "one": lambda a, b: (a < b) | (a > b),
    "ord": lambda a, b: ~a.unordered(b),
    "ueq": lambda a, b: ~((a < b) | (a > b)),
    "ugt": lambda a, b: ~(a <= b),
    "uge": lambda a, b: ~(a < b),
    "ult": lambda a, b: ~(a >= b),
    "ule": lambda a, b: ~(a > b),
    "une": lambda a, b: ~a.equals(b),
    "uno": lambda a, b: a.unordered(b),
    "true": lambda a, b: (a < b) | 1,
}


def _comparison(op: Op) -> None:
    require_comparison(op, PREDICATES)
    float_width_of(op.operands[0], op)


@on_floats("fcmp", _comparison)
def compare(m: Machine, a: FloatBits, b: FloatBits, *, predicate: str) -> Bits:
    """Whether the comparison holds. With a NaN, one that begins with o fails, and one that
    begins with u holds."""
    return PREDICATES[predicate](a, b)


@on_floats("fptrunc", cast_to(lt, "a narrower result", float_width_of))
def truncate(m: Machine, a: FloatBits) -> FloatBits:
    """The nearest float of a narrower type."""
    return a.resize(m.result_width)


@on_floats("fpext", cast_to(gt, "a wider result", float_width_of))
def extend(m: Machine, a: FloatBits) -> FloatBits:
    """The same value in a wider type."""
    return a.resize(m.result_width)


def _conversion(*, to_float: bool) -> TypeRule:
    def rule(op: Op) -> None:
        require_cast(op)
        values = [op.operands[0], op.result]
        integer, real = values if to_float else values[::-1]
        element_width_of(integer, op)
        float_width_of(real, op)

    return rule


@on_numbers("uitofp", _conversion(to_float=True))
def from_unsigned(m: Machine, a: Bits, *, nneg: bool = False) -> Bits:
    """The float nearest to the unsigned value. With nneg, a negative operand gives poison."""
    if nneg:
        m.poison_if(a.is_negative, "a negative operand under nneg")
    return FloatBits.from_unsigned(a, m.result_width).bits


@on_numbers("sitofp", _conversion(to_float=True), signed=True)
def from_signed(m: Machine, a: Bits) -> Bits:
    """The float nearest to the signed value."""
    magnitude = choose(a.is_negative, -a, a)
    return FloatBits.from_unsigned(magnitude, m.result_width).negated_if(a.is_negative).bits


@on_floats("fptoui", _conversion(to_float=False))
def to_unsigned(m: Machine, a: FloatBits) -> Bits:
    """The whole part, as unsigned. It is poison if that does not fit, and for NaN."""
    fits = (a > a.like(-1)) & (a < a.like(1 << m.result_width))
    m.poison_if(~fits, "the float does not fit in the unsigned integer")
    return a.to_unsigned(m.result_width)


@on_floats("fptosi", _conversion(to_float=False), signed=True)
def to_signed(m: Machine, a: FloatBits) -> Bits:
    """The whole part, as signed. It is poison if that does not fit, and for NaN."""
    whole, limit = a.rounded("toward zero"), a.like(1 << (m.result_width - 1))
    fits = (whole >= -limit) & (whole < limit) & ~a.is_infinite
    m.poison_if(~fits, "the float does not fit in the signed integer")
    magnitude = abs(a).to_unsigned(m.result_width)
    return choose(a.sign, -magnitude, magnitude)
