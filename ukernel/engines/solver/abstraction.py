"""Abstraction of nonlinear arithmetic: proves by algebra what is too hard to bit-blast.

Sums and products are multiplied out, so that equal polynomials become one term. Each product of
unknowns, each quotient and each op on floats then gives way to a new variable, with a few lemmas.
Whatever makes the old formula true makes the new one true. So if nothing makes the new one true,
that is a proof; a model of it means nothing.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import product
from operator import add
from typing import NamedTuple

import z3

from ukernel.engines.budget import Meter
from ukernel.engines.solver.terms import Formula, Term, Terms, bottom_up, listing, with_children

# The coefficient of each product of factors. A factor is a term's id, and they are sorted.
Polynomial = dict[tuple[int, ...], int]

_QUOTIENT_OR_FLOAT = re.compile(r"bv[us](div|rem)|fp\.(add|mul|div|sqrt|fma|rem)")
# In the listing of a simplified formula, any product but that of a constant and one term.
_PRODUCT = re.compile(r"\(bvmul (?!bv\[\S+ \S+\)$)", re.MULTILINE)
_MOST_CHARACTERS = 500_000
_MOST_SUMMANDS = 64
# Each of these new variables is compared with every other.
_MOST_HIDDEN = 32


def abstracted(formula: Formula, terms: Terms, meter: Meter) -> Formula | None:
    """None if the formula has nothing to hide, or too much."""
    if len(text := listing(formula)) > _MOST_CHARACTERS:
        return None
    if not (_QUOTIENT_OR_FLOAT.search(text) or _PRODUCT.search(listing(z3.simplify(formula)))):
        return None
    abstraction = _Abstraction(terms)
    for term in bottom_up(formula):
        if z3.is_quantifier(term) or abstraction.hidden_count > _MOST_HIDDEN or not meter.left:
            return None
        abstraction.rewrite(term)
    result = terms.all([abstraction.new[formula.get_id()], *abstraction.all_facts()])
    return result if abstraction.hidden_count else None


class _Abstraction:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._facts: list[Formula] = []
        # By the id of an old term.
        self.new: dict[int, Term] = {}
        # By the id of a new term, which these keep alive, since Z3 would reuse the id.
        self._polynomials: dict[int, tuple[Term, Polynomial]] = {}
        self._factors: dict[int, Term] = {}
        # By the ids of the operands.
        self._products: dict[tuple[int, int], AbstractedOp] = {}
        self._quotients: dict[tuple[int, int], AbstractedOp] = {}
        # By the kind of op.
        self._floats: dict[int, list[AbstractedOp]] = defaultdict(list)
        # The variable for each float op of which nothing is said, with that op, by its id.
        self._opaque: dict[int, tuple[Term, Term]] = {}

    @property
    def hidden_count(self) -> int:
        with_facts = self._products, self._quotients, *self._floats.values()
        return len(self._opaque) + sum(len(each) for each in with_facts)

    def all_facts(self) -> list[Formula]:
        pairs = product(self._quotients.values(), self._products.values())
        return [*self._facts, *(fact for pair in pairs for fact in facts_of_both(*pair))]

    def rewrite(self, term: Term) -> None:
        """Its children have been rewritten already."""
        children = [self.new[child.get_id()] for child in term.children()]
        self.new[term.get_id()] = self._rewritten(term, children)

    def _rewritten(self, term: Term, children: list[Term]) -> Term:
        match term.decl().kind(), children:
            case z3.Z3_OP_BADD, _:
                return self._sum((1, child) for child in children)
            case z3.Z3_OP_BSUB, [a, b]:
                return self._sum([(1, a), (-1, b)])
            case z3.Z3_OP_BNEG, [a]:
                return self._sum([(-1, a)])
            case z3.Z3_OP_BSHL, [a, b] if z3.is_bv_value(b) and b.as_long() < a.size():
                return self._sum([(1 << b.as_long(), a)])
            case z3.Z3_OP_BMUL, _:
                return reduce(self._product, children)
            case z3.Z3_OP_BUDIV | z3.Z3_OP_BUDIV_I, [a, b]:
                return self._quotient(a, b)
            case z3.Z3_OP_BUREM | z3.Z3_OP_BUREM_I, [a, b]:
                return self._remainder(a, b, self._quotient(a, b))
            case z3.Z3_OP_BSDIV | z3.Z3_OP_BSDIV_I, [a, b]:
                return self._signed_quotient(a, b)
            case z3.Z3_OP_BSREM | z3.Z3_OP_BSREM_I, [a, b]:
                return self._signed_remainder(a, b)
            case (z3.Z3_OP_FPA_ADD | z3.Z3_OP_FPA_MUL | z3.Z3_OP_FPA_DIV) as op, [mode, a, b]:
                if mode.decl().kind() == z3.Z3_OP_FPA_RM_NEAREST_TIES_TO_EVEN:
                    return self._float(op, a, b)
            case z3.Z3_OP_FPA_SQRT | z3.Z3_OP_FPA_FMA | z3.Z3_OP_FPA_REM, _:
                whole = with_children(term, children)
                unknown = whole.get_id(), (whole, z3.FreshConst(term.sort()))
                return self._opaque.setdefault(*unknown)[1]
        return with_children(term, children)

    # Polynomials

    def _sum(self, multiples: Iterable[tuple[int, Term]]) -> Term:
        total: Polynomial = {}
        for times, term in multiples:
            for factors, coefficient in self._polynomial(term).items():
                total[factors] = total.get(factors, 0) + times * coefficient
        return self._term(total, term.size())

    def _product(self, a: Term, b: Term) -> Term:
        ours, theirs = self._polynomial(a), self._polynomial(b)
        if len(ours) * len(theirs) > _MOST_SUMMANDS:
            return self._hidden_product(a, b)
        total: Polynomial = {}
        for one, other in product(ours, theirs):
            factors = tuple(sorted(one + other))
            total[factors] = total.get(factors, 0) + ours[one] * theirs[other]
        return self._term(total, a.size())

    def _polynomial(self, term: Term) -> Polynomial:
        if z3.is_bv_value(term):
            return {(): term.as_long()}
        if term.get_id() in self._polynomials:
            return self._polynomials[term.get_id()][1]
        self._factors[term.get_id()] = term
        return {(term.get_id(),): 1}

    def _term(self, polynomial: Polynomial, width: int) -> Term:
        """The one term for this polynomial."""
        reduced = {f: n for f, whole in sorted(polynomial.items()) if (n := whole % (1 << width))}
        summands = [self._summand(factors, n, width) for factors, n in reduced.items()]
        term = reduce(add, summands) if summands else self.terms.constant(0, width)
        if len(reduced) <= _MOST_SUMMANDS:
            self._polynomials[term.get_id()] = term, reduced
        return term

    def _summand(self, factors: Sequence[int], coefficient: int, width: int) -> Term:
        if not factors:
            return self.terms.constant(coefficient, width)
        term = reduce(self._hidden_product, (self._factors[id] for id in factors))
        return term if coefficient == 1 else coefficient * term

    # What is hidden, and what is said of it

    def _hidden_product(self, a: Term, b: Term) -> Term:
        if (key := (a.get_id(), b.get_id())) not in self._products:
            new = AbstractedOp(a, b, z3.FreshConst(a.sort()))
            self._facts += facts_of_product(new, self._products.values())
            self._products[key] = new
        return self._products[key].result

    def _quotient(self, a: Term, b: Term) -> Term:
        if (key := (a.get_id(), b.get_id())) not in self._quotients:
            new = AbstractedOp(a, b, z3.FreshConst(a.sort()))
            left = self._remainder(a, b, new.result)
            self._facts += facts_of_quotient(new, left, self._quotients.values())
            self._quotients[key] = new
        return self._quotients[key].result

    def _float(self, op: int, a: Term, b: Term) -> Term:
        for old in self._floats[op]:
            is_swapped = op != z3.Z3_OP_FPA_DIV and old.a.eq(b) and old.b.eq(a)
            if is_swapped or (old.a.eq(a) and old.b.eq(b)):
                return old.result
        new = AbstractedOp(a, b, z3.FreshConst(a.sort()))
        self._facts += facts_of_float(op, new, self._floats[op])
        self._floats[op].append(new)
        return new.result

    def _remainder(self, a: Term, b: Term, quotient: Term) -> Term:
        return self._sum([(1, a), (-1, self._product(quotient, b))])

    def _signed_quotient(self, a: Term, b: Term) -> Term:
        return negated_if(z3.Xor(a < 0, b < 0), self._quotient(magnitude(a), magnitude(b)))

    def _signed_remainder(self, a: Term, b: Term) -> Term:
        result = self._remainder(a, b, self._signed_quotient(a, b))
        sizes = magnitude(a), magnitude(b)
        unsigned = self._remainder(*sizes, self._quotient(*sizes))
        self._facts.append(result == negated_if(a < 0, unsigned))
        return result


# Lemmas: cheap facts about the variables that stand for products, quotients and float ops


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
