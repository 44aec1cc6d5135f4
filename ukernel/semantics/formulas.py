"""Small meanings on numbers, for `Flow.compute`. None has poison or UB of its own."""

from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine


def are_equal(m: Machine, a: Bits, b: Bits) -> Bits:
    return a == b


def is_nonzero(m: Machine, a: Bits) -> Bits:
    return a != 0


def bitwise_and(m: Machine, a: Bits, b: Bits) -> Bits:
    return a & b


def unsigned_min(m: Machine, a: Bits, b: Bits) -> Bits:
    return choose(a < b, a, b)


def plus(m: Machine, a: Bits, *, number: int) -> Bits:
    return a + number


def product(m: Machine, first: Bits, *others: Bits) -> Bits:
    for other in others:
        first *= other
    return first
