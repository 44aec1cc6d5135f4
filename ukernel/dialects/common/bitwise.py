"""What logic, shifts and bit counts mean, in every language that has them."""

from functools import reduce

from ukernel.ir.rules import BINARY, UNARY
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine, on_numbers

_WORD = 64


@on_numbers("and", BINARY)
def bit_and(m: Machine, a: Bits, b: Bits) -> Bits:
    """The bits set in both operands."""
    return a & b


@on_numbers("or", BINARY)
def bit_or(m: Machine, a: Bits, b: Bits, *, disjoint: bool = False) -> Bits:
    """The bits set in either operand. With disjoint, a bit set in both gives poison."""
    if disjoint:
        m.poison_if(a & b != 0, "the operands of a disjoint or share a bit")
    return a | b


@on_numbers("xor", BINARY)
def bit_xor(m: Machine, a: Bits, b: Bits) -> Bits:
    """The bits set in exactly one operand."""
    return a ^ b


def require_short_shift(m: Machine, amount: Bits) -> None:
    m.poison_if(amount >= amount.width, "a shift by the width or more", setting="shift")


@on_numbers("shl", BINARY)
def shift_left(m: Machine, a: Bits, amount: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """Shift left. An amount of the width or more gives poison, as does an overflow under nuw or
    nsw."""
    require_short_shift(m, amount)
    shifted = a << amount
    if nuw:
        m.poison_if(shifted >> amount != a, "unsigned overflow under nuw")
    if nsw:
        m.poison_if(shifted.signed_shift_right(amount) != a, "signed overflow under nsw")
    return shifted


def _check_right_shift(m: Machine, a: Bits, amount: Bits, exact: bool) -> None:
    require_short_shift(m, amount)
    if exact:
        m.poison_if(a >> amount << amount != a, "an exact shift lost a 1")


@on_numbers("lshr", BINARY)
def shift_right(m: Machine, a: Bits, amount: Bits, *, exact: bool = False) -> Bits:
    """Shift right, filling with zeros. An amount of the width or more gives poison, as does
    losing a 1 under exact."""
    _check_right_shift(m, a, amount, exact)
    return a >> amount


@on_numbers("ashr", BINARY, signed=True)
def signed_shift_right(m: Machine, a: Bits, amount: Bits, *, exact: bool = False) -> Bits:
    """Shift right, filling with the sign bit. An amount of the width or more gives poison, as
    does losing a 1 under exact."""
    _check_right_shift(m, a, amount, exact)
    return a.signed_shift_right(amount)


def _halves(a: Bits, unit: int = 1) -> tuple[Bits, Bits]:
    """The low and the high half. A step for each bit is too slow on a number wider than a word."""
    middle = a.width // unit // 2 * unit
    return a.resize(middle), (a >> middle).resize(a.width - middle)


def _ones(a: Bits) -> Bits:
    if a.width > _WORD:
        low, high = (_ones(half).resize(a.width) for half in _halves(a))
        return low + high
    return reduce(Bits.__add__, (a >> place & 1 for place in range(a.width)))


def _zeros_before_a_one(a: Bits, *, from_top: bool) -> Bits:
    if a.width > _WORD:
        first, rest = _halves(a)[:: -1 if from_top else 1]
        near, far = (_zeros_before_a_one(each, from_top=from_top) for each in (first, rest))
        return choose(first == 0, far.resize(a.width) + first.width, near.resize(a.width))
    zeros, places = a.like(a.width), range(a.width)[:: -1 if from_top else 1]
    for passed, place in reversed(list(enumerate(places))):
        zeros = choose(a & (1 << place) != 0, a.like(passed), zeros)
    return zeros


@on_numbers("ctpop", UNARY)
def count_ones(m: Machine, a: Bits) -> Bits:
    """The number of bits that are 1."""
    return _ones(a)


@on_numbers("ctlz", UNARY)
def count_leading_zeros(m: Machine, a: Bits, *, is_zero_poison: bool = False) -> Bits:
    """The number of zeros above the highest 1. For 0 it is the width, or poison if so flagged."""
    if is_zero_poison:
        m.poison_if(a == 0, "the leading zeros of 0 were flagged as poison")
    return _zeros_before_a_one(a, from_top=True)


@on_numbers("cttz", UNARY)
def count_trailing_zeros(m: Machine, a: Bits, *, is_zero_poison: bool = False) -> Bits:
    """The number of zeros below the lowest 1. For 0 it is the width, or poison if so flagged."""
    if is_zero_poison:
        m.poison_if(a == 0, "the trailing zeros of 0 were flagged as poison")
    return _zeros_before_a_one(a, from_top=False)


def reverse_groups(a: Bits, size: int) -> Bits:
    if a.width > _WORD:
        low, high = (reverse_groups(half, size) for half in _halves(a, size))
        return low.resize(a.width) << high.width | high.resize(a.width)
    places = range(0, a.width, size)
    groups = ((a >> place & ((1 << size) - 1)) << (a.width - size - place) for place in places)
    return reduce(lambda so_far, group: so_far | group, groups)


@on_numbers("bitreverse", UNARY)
def reverse_bits(m: Machine, a: Bits) -> Bits:
    """The bits in reverse order."""
    return reverse_groups(a, 1)
