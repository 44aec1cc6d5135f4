"""The functions on numbers and characters, from <stdlib.h>, <ctype.h> and <math.h>."""

import math

from ukernel.analysis.calls import promises_of_call
from ukernel.analysis.memory.attribute_violations import allowed_access
from ukernel.dialects.common import arithmetic, floats
from ukernel.dialects.common.fast_math import on_floats
from ukernel.dialects.common.heap import set_errno
from ukernel.dialects.common.libc.call import ANY_POSITIVE, Call, V, defines
from ukernel.dialects.common.libc.strings import lowered
from ukernel.ir.queries import module_of
from ukernel.ir.rules import BINARY
from ukernel.ir.target.c_library import CHARACTER_CLASSES
from ukernel.ir.target.c_variables import EDOM, ERRNO, variables_used_by
from ukernel.ir.types import I1, I32, I64
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access


@defines("abs labs llabs imaxabs")
def absolute(c: Call, number: V) -> V:
    is_smallest = c.test(lambda m, number: number == number.signed_min, number)
    c.flow.ub_if(is_smallest, f"{c.name} of the most negative number overflows")
    return c.compute(number.type, lambda m, a: choose(a.is_negative, -a, a), number)


@defines("div ldiv lldiv")
def divide(c: Call, a: V, b: V) -> V:
    """A div_t comes back in one register, with the quotient in its low half."""
    meanings = arithmetic.signed_divide, arithmetic.signed_remainder
    both = [c.compute(a.type, meaning.function, a, b) for meaning in meanings]
    if c.name == "div":
        return c.compute(I64, lambda m, low, high: low.resize(64) | high.resize(64) << 32, *both)
    return c.flow.assemble(c.site.op.result.type, both)


@defines("ffs")
def first_set(c: Call, number: V) -> V:
    return c.compute(I32, _first_set, number)


def _first_set(m: Machine, number: Bits) -> Bits:
    place = number & 0
    for bit in reversed(range(number.width)):
        place = choose(number & 1 << bit != 0, place.like(bit + 1), place)
    return place


# Characters, in the "C" locale


def _require_character(c: Call, character: V) -> None:
    is_other = c.test(lambda m, character: character + 1 > 256, character)
    c.flow.ub_if(is_other, f"{c.name} is given a value that is neither an unsigned char nor EOF")


@defines(" ".join(f"is{name}" for name in CHARACTER_CLASSES))
def is_of_class(c: Call, character: V) -> V:
    _require_character(c, character)
    is_in = c.compute(I1, _is_between, character, ends=CHARACTER_CLASSES[c.name[2:]])
    return c.unspecified(c.resize(is_in, I32), ANY_POSITIVE)


def _is_between(m: Machine, character: Bits, *, ends: bytes) -> Bits:
    found = character != character
    for low, high in zip(ends[::2], ends[1::2], strict=True):
        found |= character - low <= high - low
    return found


@defines("isascii")
def is_ascii(c: Call, number: V) -> V:
    return c.unspecified(c.compute(I32, lambda m, a: (a < 128).resize(32), number), ANY_POSITIVE)


@defines("toascii")
def to_ascii(c: Call, number: V) -> V:
    return c.compute(I32, lambda m, a: a & 127, number)


@defines("tolower toupper")
def change_case(c: Call, character: V) -> V:
    _require_character(c, character)
    if c.name == "tolower":
        return c.compute(I32, lowered, character)
    return c.compute(I32, lambda m, a: choose(a - ord("a") < 26, a - 32, a), character)


@defines("ctype_b_loc ctype_tolower_loc ctype_toupper_loc")
def table_of_characters(c: Call) -> V:
    """glibc's headers turn isalpha and its kin into look-ups in a table."""
    return access.address_of(c.flow, f"{c.site.callee.name}.start")


# Floats: the functions whose results IEEE 754 fixes


@on_floats("fmin", BINARY)
def _smaller(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    return _one_of(m, a, b, takes_b=b.precedes(a))


@on_floats("fmax", BINARY)
def _larger(m: Machine, a: FloatBits, b: FloatBits) -> FloatBits:
    return _one_of(m, a, b, takes_b=a.precedes(b))


def _one_of(m: Machine, a: FloatBits, b: FloatBits, takes_b: Bits) -> FloatBits:
    """C leaves open which of 0.0 and -0.0 is the smaller, and what a signaling NaN gives."""
    number = floats.number_among(a, b, takes_b ^ m.either(only_if=a.is_zero & b.is_zero))
    return number.unless(m.either(only_if=a.is_signaling | b.is_signaling), a.like(math.nan))


_ON_FLOATS = {
    "fabs": floats.absolute,
    "sqrt": floats.square_root,
    "floor": floats.round_down,
    "ceil": floats.round_up,
    "trunc": floats.round_toward_zero,
    "round": floats.round_away,
    "roundeven": floats.round_to_even,
    "rint": floats.round_to_even,
    "nearbyint": floats.round_to_even,
    "fmod": floats.remainder,
    "copysign": floats.copy_sign,
    "fma": floats.fused_multiply_add,
    "fmin": _smaller,
    "fmax": _larger,
}


@defines(" ".join(name + suffix for name in _ON_FLOATS for suffix in ("", "f")))
def apply_to_floats(c: Call, *operands: V) -> V:
    meaning = _ON_FLOATS[c.name.removesuffix("f")]
    result = c.compute(operands[0].type, meaning.function, *operands)
    may_set_errno = "write" in allowed_access(promises_of_call(c.site.op).whole, "errnomem")
    if may_set_errno and ERRNO in variables_used_by(c.name, module_of(c.site.op)):
        set_errno(c.flow, EDOM, only_if=c.test(_makes_nan, result, *operands))
    return result


def _makes_nan(m: Machine, result: Bits, *operands: Bits) -> Bits:
    is_new = FloatBits(result).is_nan
    for operand in operands:
        is_new &= ~FloatBits(operand).is_nan
    return is_new
