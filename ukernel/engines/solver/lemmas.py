"""Cheap facts about products, quotients and float ops, for the variables of abstraction.py."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import z3

from ukernel.engines.solver.terms import Formula, Term


class AbstractedOp(NamedTuple):
    """Two operands, and the variable that stands for what an op makes of them."""

    a: Term
    b: Term
    result: Term

    @property
    def width(self) -> int:
        return int(self.result.size())

    def resized(self, width: int) -> AbstractedOp:
        if width < self.width:
            return AbstractedOp(*(z3.Extract(width - 1, 0, term) for term in self))
        return AbstractedOp(*(z3.ZeroExt(width - self.width, term) for term in self))


def facts_of_product(new: AbstractedOp, others: Iterable[AbstractedOp]) -> Iterator[Formula]:
    a, b, result = new
    for one, other in ((a, b), (b, a)):
        yield from (z3.Implies(one == n, result == n * other) for n in (0, 1, -1))
    if half := new.width // 2:
        # Such factors cannot overflow. The check for overflow is a product of this kind.
        are_small = z3.And(_fits(a, half), _fits(b, half), a != 0, b != 0)
        yield z3.Implies(are_small, z3.If(z3.Xor(a < 0, b < 0), result < 0, result > 0))
        yield z3.Implies(are_small, z3.ULE(magnitude(result), 1 << 2 * half - 2))
    for bits in (2**power for power in range(1, 7) if 2 * 2**power < new.width):
        yield z3.Implies(z3.And(_fits(a, bits), _fits(b, bits)), _fits(result, 2 * bits))
        yield z3.Implies(z3.LShR(a | b, bits) == 0, z3.LShR(result, 2 * bits) == 0)
    for old in others:
        # The low bits of a product depend on the low bits of its factors alone.
        width = min(new.width, old.width)
        (a, b, ours), (x, y, theirs) = new.resized(width), old.resized(width)
        for c, d in ((x, y), (y, x)):
            yield z3.Implies(z3.And(a == c, b == d), ours == theirs)
            yield z3.Implies(z3.And(a == -c, b == -d), ours == theirs)


def facts_of_quotient(
    new: AbstractedOp, remainder: Term, others: Iterable[AbstractedOp]
) -> Iterator[Formula]:
    """As Z3 has it, a division by zero gives all ones."""
    a, b, result = new
    bounds = z3.And(z3.ULE(result, a), z3.ULT(remainder, b), z3.ULE(remainder, a))
    yield z3.If(b == 0, result == -1, bounds)
    yield z3.ULT(a, b) == (result == 0)
    yield z3.Implies(z3.UGT(b, 1), z3.ULE(result, z3.LShR(a, 1)))
    if z3.is_bv_value(b):
        yield z3.ULE(result, z3.UDiv(-1, b))
    for old in others:
        width = max(new.width, old.width)
        (a, b, ours), (c, d, theirs) = new.resized(width), old.resized(width)
        yield z3.Implies(z3.And(a == c, b == d, b != 0), ours == theirs)


def facts_of_both(quotient: AbstractedOp, product: AbstractedOp) -> Iterator[Formula]:
    """Division undoes a product that is too wide to have overflowed."""
    if product.width < 2 * quotient.width:
        return
    a, b, result = quotient.resized(product.width)
    half = quotient.width
    unsigned = z3.LShR(product.a | product.b, half) == 0, product
    signed = z3.And(_fits(product.a, half), _fits(product.b, half)), map(magnitude, product)
    for is_exact, (x, y, whole) in (unsigned, signed):
        for one, other in ((x, y), (y, x)):
            applies = z3.And(is_exact, other == b, b != 0)
            yield z3.Implies(applies, z3.ULE(whole, a) == z3.ULE(one, result))
            yield z3.Implies(z3.And(applies, whole == a), one == result)


def facts_of_float(op: int, new: AbstractedOp, others: Iterable[AbstractedOp]) -> Iterator[Formula]:
    """`op` is Z3's sum, product or quotient, rounded to nearest. Here all NaNs are equal."""
    a, b, result = new
    context, is_sum = result.ctx, op == z3.Z3_OP_FPA_ADD
    is_nan, size, is_negative = (
        partial(each, ctx=context) for each in (z3.fpIsNaN, z3.fpAbs, z3.fpIsNegative)
    )
    yield z3.Implies(z3.Or(is_nan(a), is_nan(b)), is_nan(result))
    if not is_sum:
        yield z3.Or(is_nan(result), is_negative(result) == z3.Xor(is_negative(a), is_negative(b)))
    neutral = z3.fpMinusZero(a.sort()) if is_sum else z3.FPVal(1, None, a.sort(), context)
    alike = [old for old in others if old.result.sort().eq(result.sort())]
    for one, other in [(a, b)] if op == z3.Z3_OP_FPA_DIV else [(a, b), (b, a)]:
        yield z3.Implies(other == neutral, result == one)
        for old in alike:
            ours, theirs = (one, other, result), old
            (x, y, z), (u, v, w) = (each if is_sum else map(size, each) for each in (ours, theirs))
            yield z3.Implies(z3.And(x == u, y == v), z == w)


def negated_if(condition: Formula, term: Term) -> Term:
    return z3.If(condition, -term, term)


def magnitude(term: Term) -> Term:
    size = negated_if(term < 0, term)
    return z3.simplify(size) if z3.is_bv_value(term) else size


def _fits(term: Term, width: int) -> Formula:
    return term == z3.SignExt(term.size() - width, z3.Extract(width - 1, 0, term))
