"""Bit-vector arithmetic on Z3 terms, and helpers that keep formulas small."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import z3

from ukernel.engines.solver.float_terms import FloatTerms
from ukernel.semantics.bits import Algebra
from ukernel.semantics.numbers import Numbers

# Z3 has no type annotations: these say what is meant.
Term = Any
Formula = Any


class Terms(Algebra):
    def __init__(self, context: z3.Context) -> None:
        self.context = context
        self.floats = FloatTerms(context)
        self.true, self.false = z3.BoolVal(True, context), z3.BoolVal(False, context)
        self._one, self._zero = self.constant(1, 1), self.constant(0, 1)

    def constant(self, number: int, width: int) -> Term:
        return z3.BitVecVal(number, width, self.context)

    def wrap(self, a: Term, width: int) -> Term:
        return a

    def divide(self, a: Term, b: Term, width: int) -> Term:
        return z3.UDiv(a, b)

    def remainder(self, a: Term, b: Term, width: int) -> Term:
        return z3.URem(a, b)

    def signed_divide(self, a: Term, b: Term, width: int) -> Term:
        return a / b

    def signed_remainder(self, a: Term, b: Term, width: int) -> Term:
        return z3.SRem(a, b)

    def shift_left(self, a: Term, b: Term, width: int) -> Term:
        return a << b

    def shift_right(self, a: Term, b: Term, width: int) -> Term:
        return z3.LShR(a, b)

    def signed_shift_right(self, a: Term, b: Term, width: int) -> Term:
        return a >> b

    def equal(self, a: Term, b: Term, width: int) -> Term:
        return z3.If(a == b, self._one, self._zero)

    def less(self, a: Term, b: Term, width: int) -> Term:
        return z3.If(z3.ULT(a, b), self._one, self._zero)

    def signed_less(self, a: Term, b: Term, width: int) -> Term:
        return z3.If(a < b, self._one, self._zero)

    def resize(self, a: Term, width: int, new_width: int) -> Term:
        return (
            z3.Extract(new_width - 1, 0, a)
            if new_width < width
            else z3.ZeroExt(new_width - width, a)
        )

    def sign_extend(self, a: Term, width: int, new_width: int) -> Term:
        return z3.SignExt(new_width - width, a)

    def choose(self, condition: Term, a: Term, b: Term, width: int) -> Term:
        return self.if_else(self.is_set(condition), a, b)

    def is_set(self, bit: Term) -> Formula:
        if z3.is_bv_value(bit):
            return self.true if bit.as_long() else self.false
        return bit == self._one

    def any(self, formulas: Iterable[Formula]) -> Formula:
        return self._connect(z3.Or, formulas, neutral=self.false, absorbing=self.true)

    def all(self, formulas: Iterable[Formula]) -> Formula:
        return self._connect(z3.And, formulas, neutral=self.true, absorbing=self.false)

    def _connect(
        self, join: Any, formulas: Iterable[Formula], neutral: Formula, absorbing: Formula
    ) -> Formula:
        parts = {formula.get_id(): formula for formula in formulas}
        parts.pop(neutral.get_id(), None)
        if absorbing.get_id() in parts:
            return absorbing
        return join(*parts.values()) if len(parts) > 1 else next(iter(parts.values()), neutral)

    def no(self, formula: Formula) -> Formula:
        if formula.eq(self.true) or formula.eq(self.false):
            return self.false if formula.eq(self.true) else self.true
        return z3.Not(formula)

    def if_else(self, condition: Formula, a: Term, b: Term) -> Term:
        if a.eq(b) or condition.eq(self.true):
            return a
        return b if condition.eq(self.false) else z3.If(condition, a, b)

    def member(self, term: Term, numbers: Numbers) -> Formula:
        if numbers.is_every:
            return self.true
        within = self.any(
            z3.And(z3.UGE(term, low), z3.ULE(term, high)) for low, high in numbers.spans
        )
        return self.all([within, term & numbers.fixed == numbers.ones])


def substitute(term: Term, old: Sequence[Term], new: Sequence[Term]) -> Term:
    """Like z3.substitute, without the checks that make it slow on long lists."""
    if not old:
        return term
    olds, news = ((z3.Ast * len(old))(*(t.ast for t in terms)) for terms in (old, new))
    return type(term)(z3.Z3_substitute(term.ctx.ref(), term.ast, len(old), olds, news), term.ctx)


def occurring(variables: Sequence[Term], term: Term) -> list[Term]:
    """Those of the variables that the term mentions. Z3 searches faster than Python walks."""
    if substitute(term, variables, [~variable for variable in variables]).eq(term):
        return []
    if len(variables) == 1:
        return list(variables)
    half = len(variables) // 2
    return occurring(variables[:half], term) + occurring(variables[half:], term)


def subterms(roots: Iterable[Term]) -> Iterator[Term]:
    """Each distinct term within the roots, from left to right, parents first."""
    seen, pending = set(), list(roots)[::-1]
    while pending:
        term = pending.pop()
        if (id := term.get_id()) not in seen:
            seen.add(id)
            yield term
            pending += term.children()[::-1]


def bottom_up(root: Term) -> Iterator[Term]:
    """Each distinct term within the root, children first."""
    seen, pending = set(), [(root, False)]
    while pending:
        term, is_ready = pending.pop()
        if is_ready:
            yield term
        elif (id := term.get_id()) not in seen:
            seen.add(id)
            children = term.children() if z3.is_app(term) else ()
            pending += [(term, True), *((child, False) for child in children)]


def with_children(term: Term, children: Sequence[Term]) -> Term:
    if not children:
        return term
    asts = (z3.Ast * len(children))(*(child.ast for child in children))
    return type(term)(z3.Z3_update_term(term.ctx.ref(), term.ast, len(asts), asts), term.ctx)


def variables_in(term: Term) -> list[Term]:
    return [
        t for t in subterms([term]) if z3.is_const(t) and t.decl().kind() == z3.Z3_OP_UNINTERPRETED
    ]


def value_in(model: z3.ModelRef, term: Term) -> Term:
    return model.eval(term, model_completion=True)


def number_in(model: z3.ModelRef, term: Term) -> int:
    return int(value_in(model, term).as_long())


def holds_in(model: z3.ModelRef, formula: Formula) -> bool:
    return bool(z3.is_true(value_in(model, formula)))
