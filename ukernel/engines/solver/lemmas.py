"""What is true of any product or unsigned quotient, and takes no multiplier to state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import z3

from ukernel.engines.solver.terms import Formula, Term


class Hidden(NamedTuple):
    """Two operands, and the variable that stands for what an op makes of them."""

    a: Term
    b: Term
    result: Term

    @property
    def width(self) -> int:
        return int(self.result.size())

    def resized(self, width: int) -> Hidden:
        if width < self.width:
            return Hidden(*(z3.Extract(width - 1, 0, term) for term in self))
        return Hidden(*(z3.ZeroExt(width - self.width, term) for term in self))


def facts_of_product(new: Hidden, others: Iterable[Hidden]) -> Iterator[Formula]:
    a, b, result = new
    for one, other in ((a, b), (b, a)):
        yield from (z3.Implies(one == n, result == n * other) for n in (0, 1, -1))
    if half := new.width // 2:
        # Such factors cannot overflow. The check for overflow is a product of this kind.
        are_small = z3.And(_fits(a, half), _fits(b, half), a != 0, b != 0)
        yield z3.Implies(are_small, z3.If(z3.Xor(a < 0, b < 0), result < 0, result > 0))
    for old in others:
        # The low bits of a product depend on the low bits of its factors alone.
        width = min(new.width, old.width)
        (a, b, ours), (x, y, theirs) = new.resized(width), old.resized(width)
        for c, d in ((x, y), (y, x)):
            yield z3.Implies(z3.And(a == c, b == d), ours == theirs)
            yield z3.Implies(z3.And(a == -c, b == -d), ours == theirs)


def facts_of_quotient(new: Hidden, remainder: Term, others: Iterable[Hidden]) -> Iterator[Formula]:
    """As Z3 has it, a division by zero gives all ones."""
    a, b, result = new
    bounds = z3.And(z3.ULE(result, a), z3.ULT(remainder, b), z3.ULE(remainder, a))
    yield z3.If(b == 0, result == -1, bounds)
    yield z3.ULT(a, b) == (result == 0)
    yield z3.Implies(z3.UGT(b, 1), z3.ULE(result, z3.LShR(a, 1)))
    for old in others:
        width = max(new.width, old.width)
        (a, b, ours), (c, d, theirs) = new.resized(width), old.resized(width)
        yield z3.Implies(z3.And(a == c, b == d, b != 0), ours == theirs)


def _fits(term: Term, width: int) -> Formula:
    return term == z3.SignExt(term.size() - width, z3.Extract(width - 1, 0, term))
