"""Int-blasting: a question about bit-vectors, asked about whole numbers instead.

`x floordiv 6 * 6 + x mod 6 == x` is plain arithmetic, and yet a vast circuit on 64 bits. Here each
bit-vector becomes an integer that is equal to it modulo 2^width. Sums and products need no more
than that. Only where a value is compared or divided is it reduced into its range.

An op with no such reading, such as most bitwise ones, gives way to a new variable. So whatever
makes the old formula true makes the new one true. If nothing makes the new one true, that is a
proof; a model of it is only a guess at one of the old.
"""

import operator
import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import z3

from ukernel.engines.budget import Meter
from ukernel.engines.solver.terms import (
    Formula,
    Term,
    bottom_up,
    listing,
    number_in,
    subterms,
    with_children,
)

# Index arithmetic divides as signed. On other or larger questions, circuits cost less.
_WORTHWHILE = re.compile(r"bvs(div|rem)")
_MOST_CHARACTERS = 100_000

_CONNECTIVES = {z3.Z3_OP_AND, z3.Z3_OP_OR, z3.Z3_OP_NOT, z3.Z3_OP_XOR, z3.Z3_OP_IMPLIES}
_CONNECTIVES |= {z3.Z3_OP_TRUE, z3.Z3_OP_FALSE, z3.Z3_OP_ITE, z3.Z3_OP_EQ, z3.Z3_OP_DISTINCT}
_BITWISE = {z3.Z3_OP_BAND: z3.And, z3.Z3_OP_BOR: z3.Or, z3.Z3_OP_BXOR: z3.Xor}
# Each with whether it reads its operands as signed.
_COMPARISONS: dict[int, tuple[Callable[[Term, Term], Formula], bool]] = {
    z3.Z3_OP_EQ: (operator.eq, True),
    z3.Z3_OP_DISTINCT: (operator.ne, True),
    z3.Z3_OP_ULT: (operator.lt, False),
    z3.Z3_OP_ULEQ: (operator.le, False),
    z3.Z3_OP_UGT: (operator.gt, False),
    z3.Z3_OP_UGEQ: (operator.ge, False),
    z3.Z3_OP_SLT: (operator.lt, True),
    z3.Z3_OP_SLEQ: (operator.le, True),
    z3.Z3_OP_SGT: (operator.gt, True),
    z3.Z3_OP_SGEQ: (operator.ge, True),
}
# Each with whether it is signed, and whether it gives the remainder.
_DIVISIONS = {
    **dict.fromkeys([z3.Z3_OP_BUDIV, z3.Z3_OP_BUDIV_I], (False, False)),
    **dict.fromkeys([z3.Z3_OP_BUREM, z3.Z3_OP_BUREM_I], (False, True)),
    **dict.fromkeys([z3.Z3_OP_BSDIV, z3.Z3_OP_BSDIV_I], (True, False)),
    **dict.fromkeys([z3.Z3_OP_BSREM, z3.Z3_OP_BSREM_I], (True, True)),
}


class IntBlasted(NamedTuple):
    formula: Formula
    # Each variable of the old formula, with the integer that stands for it.
    variables: list[tuple[Term, Term]]

    def suggested_by(self, model: z3.ModelRef) -> z3.ModelRef:
        """Values for the old variables. They are only a guess, which must be checked."""
        guess = z3.Model(model.ctx)
        for variable, whole in self.variables:
            guess.update_value(variable, z3.BitVecVal(number_in(model, whole), variable.sort()))
        return guess


def int_blasted(formula: Formula, meter: Meter) -> IntBlasted | None:
    """None if the formula has no signed division on 64 bits, or if it is too large."""
    text = listing(formula)
    if len(text) > _MOST_CHARACTERS or not _WORTHWHILE.search(text):
        return None
    divisions = (t for t in subterms([formula]) if z3.is_app(t) and t.decl().kind() in _DIVISIONS)
    if all(division.size() < 64 for division in divisions):
        return None
    translation, variables = _Translation(formula.ctx), []
    for term in bottom_up(formula):
        if z3.is_quantifier(term) or not meter.left:
            return None
        translation.add(term)
        if z3.is_bv(term) and z3.is_const(term) and not z3.is_bv_value(term):
            variables.append((term, translation.wholes[term.get_id()].term))
    return IntBlasted(z3.And(translation.truths[formula.get_id()], *translation.facts), variables)


class _Whole(NamedTuple):
    """An integer term, and bounds that it keeps to whatever its variables are."""

    term: Term
    low: int
    high: int

    def plus(self, other: "_Whole") -> "_Whole":
        return _Whole(self.term + other.term, self.low + other.low, self.high + other.high)

    def times(self, other: "_Whole") -> "_Whole":
        corners = [a * b for a in self[1:] for b in other[1:]]
        return _Whole(self.term * other.term, min(corners), max(corners))


def _either(condition: Formula, a: _Whole, b: _Whole) -> _Whole:
    return _Whole(z3.If(condition, a.term, b.term), min(a.low, b.low), max(a.high, b.high))


def _range(width: int, signed: bool) -> tuple[int, int]:
    low = -(1 << width - 1) if signed else 0
    return low, low + (1 << width) - 1


class _Translation:
    def __init__(self, context: z3.Context) -> None:
        self.context = context
        self.facts: list[Formula] = []
        # By the id of an old term. A vector of one bit is among both.
        self.truths: dict[int, Formula] = {}
        self.wholes: dict[int, _Whole] = {}
        # By the ids of new terms, which the entries keep alive.
        self._reduced: dict[tuple[int, int, int], tuple[Term, _Whole]] = {}
        self._divided: dict[tuple[int, int], tuple[Term, Term, _Whole, _Whole]] = {}

    def add(self, term: Term) -> None:
        """Its children have been added already."""
        id = term.get_id()
        if z3.is_bool(term):
            self.truths[id] = self._truth(term)
        elif z3.is_bv(term) and term.size() > 1:
            self.wholes[id] = self._whole(term)
        elif z3.is_bv(term):
            self.truths[id] = self._bit(term)
            self.wholes[id] = _either(self.truths[id], self._number(1), self._number(0))

    def _truth(self, term: Term) -> Formula:
        kind, children = term.decl().kind(), term.children()
        known = [self.truths[c.get_id()] for c in children if c.get_id() in self.truths]
        if kind in _CONNECTIVES and len(known) == len(children):
            if children and z3.is_bv(children[0]):
                return z3.Distinct(*known) if kind == z3.Z3_OP_DISTINCT else known[0] == known[1]
            return with_children(term, known)
        if kind in _COMPARISONS and len(children) == 2 and z3.is_bv(children[0]):
            compare, signed = _COMPARISONS[kind]
            return compare(*(self._read(child, signed).term for child in children))
        return z3.FreshBool(ctx=self.context)

    def _bit(self, term: Term) -> Formula:
        kind = term.decl().kind()
        if kind in (*_BITWISE, z3.Z3_OP_BNOT, z3.Z3_OP_ITE):
            bits = [self.truths[child.get_id()] for child in term.children()]
            if kind in _BITWISE:
                return reduce(_BITWISE[kind], bits)
            return z3.Not(*bits) if kind == z3.Z3_OP_BNOT else z3.If(*bits)
        if z3.is_bv_value(term):
            return z3.BoolVal(term.as_long() == 1, self.context)
        return self._within(self._whole(term), 0, 1).term == 1

    def _whole(self, term: Term) -> _Whole:
        kind, children, width = term.decl().kind(), term.children(), term.size()
        if z3.is_bv_value(term):
            return self._number(term.as_signed_long())
        given = [self.wholes[child.get_id()] for child in children if z3.is_bv(child)]
        last = children[-1].as_long() if children and z3.is_bv_value(children[-1]) else None
        minus_one = self._number(-1)
        match kind:
            case z3.Z3_OP_BADD:
                return reduce(_Whole.plus, given)
            case z3.Z3_OP_BSUB if len(given) == 2:
                return given[0].plus(given[1].times(minus_one))
            case z3.Z3_OP_BNEG:
                return given[0].times(minus_one)
            case z3.Z3_OP_BNOT:
                return given[0].times(minus_one).plus(minus_one)
            case z3.Z3_OP_BXOR if len(given) == 2 and last == (1 << width) - 1:
                return given[0].times(minus_one).plus(minus_one)
            case z3.Z3_OP_BMUL:
                # A test for overflow multiplies the same signed numbers in twice the width.
                return reduce(_Whole.times, (self._read(child, True) for child in children))
            case z3.Z3_OP_ITE:
                return _either(self.truths[children[0].get_id()], *given)
            case z3.Z3_OP_ZERO_EXT | z3.Z3_OP_SIGN_EXT:
                return self._read(children[0], kind == z3.Z3_OP_SIGN_EXT)
            case z3.Z3_OP_CONCAT:
                return reduce(self._appended, children[1:], self._read(children[0], True))
            case z3.Z3_OP_EXTRACT:
                return self._divide(given[0], self._number(1 << term.params()[1]))[0]
            case z3.Z3_OP_BSHL if last is not None and last < width:
                return given[0].times(self._number(1 << last))
            case z3.Z3_OP_BLSHR | z3.Z3_OP_BASHR if last is not None and last < width:
                shifted = self._read(children[0], kind == z3.Z3_OP_BASHR)
                return self._divide(shifted, self._number(1 << last))[0]
            case z3.Z3_OP_BAND if len(given) == 2 and last is not None and not last & last + 1:
                return self._divide(self._read(children[0], True), self._number(last + 1))[1]
            case _ if kind in _BITWISE:
                # Tests for overflow look only at the sign of such a term.
                result = self._unknown(*_range(width, True))
                signs = (self._read(child, True).term < 0 for child in children)
                self.facts.append((result.term < 0) == reduce(_BITWISE[kind], signs))
                return result
            case _ if kind in _DIVISIONS:
                return self._division(children, *_DIVISIONS[kind])
            case z3.Z3_OP_UNINTERPRETED if children and len(given) == len(children):
                return self._application(term)
        return self._unknown(*_range(width, width > 1))

    def _appended(self, high: _Whole, low: Term) -> _Whole:
        return high.times(self._number(1 << low.size())).plus(self._read(low, False))

    def _application(self, term: Term) -> _Whole:
        operands = [self._read(child, True).term for child in term.children()]
        sorts = [z3.IntSort(self.context)] * (len(operands) + 1)
        result = z3.Function(f"whole {term.decl().get_id()}", *sorts)(*operands)
        return self._bounded(result, *_range(term.size(), term.size() > 1))

    def _division(self, operands: Sequence[Term], signed: bool, wants_rest: bool) -> _Whole:
        a, b = (self._read(operand, signed) for operand in operands)
        quotient, rest = self._divide(a, b)
        if signed:
            # A signed division rounds toward zero.
            is_raised = z3.And(a.term < 0, rest.term != 0)
            quotient = _either(is_raised, quotient.plus(self._number(1)), quotient)
            rest = _either(is_raised, rest.plus(b.times(self._number(-1))), rest)
        result = rest if wants_rest else quotient
        if b.low > 0:
            return result
        return _either(b.term > 0, result, self._unknown(*_range(operands[0].size(), signed)))

    def _divide(self, a: _Whole, b: _Whole) -> tuple[_Whole, _Whole]:
        """The quotient, rounded down, and the remainder. They mean nothing unless b is positive."""
        if b.low == b.high == 1:
            return a, self._number(0)
        key = a.term.get_id(), b.term.get_id()
        if key not in self._divided:
            ends = [end // max(1, divisor) for end in a[1:] for divisor in b[1:]]
            quotient = self._unknown(min(ends), max(ends))
            rest = self._unknown(0, max(0, b.high - 1))
            holds = z3.And(a.term == quotient.term * b.term + rest.term, rest.term < b.term)
            self.facts.append(z3.Implies(b.term > 0, holds))
            self._divided[key] = a.term, b.term, quotient, rest
        return self._divided[key][2:]

    def _read(self, term: Term, signed: bool) -> _Whole:
        """The number that an old term stands for."""
        return self._within(self.wholes[term.get_id()], *_range(term.size(), signed))

    def _within(self, whole: _Whole, low: int, high: int) -> _Whole:
        """The number in this range that is congruent to it, modulo the size of the range."""
        size, term = high - low + 1, whole.term
        if whole.low == whole.high:
            return self._number((whole.low - low) % size + low)
        if low <= whole.low and whole.high <= high:
            return whole
        key = term.get_id(), low, high
        if key not in self._reduced:
            if low - size <= whole.low and whole.high <= high + size:
                reduced = z3.If(term > high, term - size, term) if whole.high > high else term
                reduced = z3.If(term < low, term + size, reduced) if whole.low < low else reduced
            else:
                wrapped, laps = self._unknown(low, high).term, z3.FreshInt(ctx=self.context)
                is_inside = z3.And(low <= term, term <= high)
                self.facts.append(z3.Or(is_inside, term == wrapped + laps * size))
                reduced = z3.If(is_inside, term, wrapped)
            self._reduced[key] = term, _Whole(reduced, low, high)
        return self._reduced[key][1]

    def _number(self, number: int) -> _Whole:
        return _Whole(z3.IntVal(number, self.context), number, number)

    def _unknown(self, low: int, high: int) -> _Whole:
        return self._bounded(z3.FreshInt(ctx=self.context), low, high)

    def _bounded(self, term: Term, low: int, high: int) -> _Whole:
        self.facts += [low <= term, term <= high]
        return _Whole(term, low, high)
