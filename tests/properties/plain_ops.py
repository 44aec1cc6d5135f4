"""Each integer op on plain numbers, as its language reference states it, and then on sets.

A definition takes the operands' width, the result's width and unsigned numbers. It computes in
unbounded integers; `on_numbers` wraps the result.
"""

import operator
from fractions import Fraction
from itertools import product
from math import ceil, floor, trunc

POISON = "poison"
UB = "ub"


def signed(number, width):
    return number - (1 << width) if number >> (width - 1) else number


def fits(number, width, is_signed):
    low = -(1 << (width - 1)) if is_signed else 0
    return low <= number < low + (1 << width)


def read(width, is_signed, *numbers):
    return [signed(number, width) if is_signed else number for number in numbers]


def wrapping(function):
    def define(width, _, a, b, nsw=False, nuw=False):
        for promised, is_signed in ((nsw, True), (nuw, False)):
            if promised and not fits(function(*read(width, is_signed, a, b)), width, is_signed):
                return POISON
        return function(a, b)

    return define


def dividing(is_signed, rounding, remainder=False):
    def define(width, _, a, b, exact=False):
        a, b = read(width, is_signed, a, b)
        if b == 0 or not fits(quotient := rounding(Fraction(a, b)), width, is_signed):
            return UB
        if exact and quotient * b != a:
            return POISON
        return a - quotient * b if remainder else quotient

    return define


def shift_left(width, _, a, b, nsw=False, nuw=False):
    if b >= width or (nuw and not fits(a << b, width, False)):
        return POISON
    return POISON if nsw and not fits(signed(a, width) << b, width, True) else a << b


def shifting_right(is_signed):
    def define(width, _, a, b, exact=False):
        if b >= width or (exact and a % (1 << b)):
            return POISON
        return read(width, is_signed, a)[0] >> b

    return define


def clamp(number, width, is_signed):
    low = -(1 << (width - 1)) if is_signed else 0
    return max(low, min(number, low + (1 << width) - 1))


def saturating(function, is_signed):
    return lambda w, _, a, b: clamp(function(*read(w, is_signed, a, b)), w, is_signed)


def saturating_shift(is_signed):
    return lambda w, _, a, b: (
        POISON if b >= w else clamp(read(w, is_signed, a)[0] << b, w, is_signed)
    )


def overflowing(function, is_signed):
    def define(width, _, a, b):
        result = function(*read(width, is_signed, a, b))
        return result % (1 << width), int(not fits(result, width, is_signed))

    return define


def extended_product(is_signed):
    def define(width, _, a, b):
        high, low = divmod(operator.mul(*read(width, is_signed, a, b)), 1 << width)
        return low, high % (1 << width)

    return define


def reading(function, is_signed):
    return lambda width, _, *numbers: function(*read(width, is_signed, *numbers))


def comparing(function, is_signed):
    def define(width, _, a, b, samesign=False):
        if samesign and (signed(a, width) < 0) != (signed(b, width) < 0):
            return POISON
        return function(*read(width, is_signed, a, b))

    return define


def truncate(width, to, a, nsw=False, nuw=False):
    if (nuw and not fits(a, to, False)) or (nsw and not fits(signed(a, width), to, True)):
        return POISON
    return a


def digits(number, width):
    return format(number, f"0{width}b")


def counting_zeros(strip):
    return lambda w, _, a, poisons=False: (
        POISON if poisons and not a else w - len(strip(digits(a, w), "0"))
    )


def absolute(width, _, a, poisons=False):
    return POISON if poisons and a == 1 << (width - 1) else abs(signed(a, width))


def funnel(left):
    def define(width, _, a, b, amount):
        start = amount % width if left else width - amount % width
        return int((digits(a, width) + digits(b, width))[start : start + width], 2)

    return define


RING = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
ORDERS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}

DEFINITIONS = {
    **{name: wrapping(function) for name, function in RING.items()},
    "and": reading(operator.and_, False),
    "xor": reading(operator.xor, False),
    "or": lambda w, _, a, b, disjoint=False: POISON if disjoint and a & b else a | b,
    "shl": shift_left,
    "lshr": shifting_right(False),
    "ashr": shifting_right(True),
    "eq": comparing(operator.eq, False),
    "ne": comparing(operator.ne, False),
    "trunc": truncate,
    "zext": lambda w, _, a, nneg=False: POISON if nneg and signed(a, w) < 0 else a,
    "sext": lambda w, _, a: signed(a, w),
    "bitcast": lambda w, _, a: a,
    "abs": absolute,
    "ctlz": counting_zeros(str.lstrip),
    "cttz": counting_zeros(str.rstrip),
    "ctpop": lambda w, _, a: digits(a, w).count("1"),
    "bitreverse": lambda w, _, a: int(digits(a, w)[::-1], 2),
    "bswap": lambda w, _, a: int.from_bytes(a.to_bytes(w // 8, "big"), "little"),
    "fshl": funnel(left=True),
    "fshr": funnel(left=False),
    "sfloordiv": dividing(True, floor),
}
for letter, is_signed in (("u", False), ("s", True)):
    DEFINITIONS |= {
        f"{letter}div": dividing(is_signed, trunc),
        f"{letter}rem": dividing(is_signed, trunc, remainder=True),
        f"{letter}ceildiv": dividing(is_signed, ceil),
        f"{letter}min": reading(min, is_signed),
        f"{letter}max": reading(max, is_signed),
        f"{letter}cmp": reading(lambda a, b: (a > b) - (a < b), is_signed),
        f"{letter}add.sat": saturating(operator.add, is_signed),
        f"{letter}sub.sat": saturating(operator.sub, is_signed),
        f"{letter}shl.sat": saturating_shift(is_signed),
        f"{letter}mul.extended": extended_product(is_signed),
        **{f"{letter}{n}.with.overflow": overflowing(f, is_signed) for n, f in RING.items()},
        **{f"{letter}{n}": comparing(f, is_signed) for n, f in ORDERS.items()},
    }

PREDICATES = ["eq", "ne", *(letter + order for letter in "us" for order in ORDERS)]


def on_numbers(op, flags, width, to, numbers):
    """A number, a pair of numbers, POISON or UB."""
    result = DEFINITIONS[op](width, to, *numbers, **dict.fromkeys(flags, True))
    return result % (1 << to) if isinstance(result, int) else result


def on_sets(op, flags, width, to, values):
    """The image over all picks from frozensets or POISON: a frozenset, POISON or UB."""
    # No UB condition tells a wide number from all of these.
    anything = range(1 << width) if width <= 4 else [0, 1, 1 << (width - 1), (1 << width) - 1]
    picks = product(*(anything if value == POISON else value for value in values))
    image = frozenset(on_numbers(op, flags, width, to, pick) for pick in picks)
    if UB in image:
        return UB
    return POISON if POISON in image or POISON in values else image
