"""Integer and float arithmetic on Z3 terms, and helpers that keep formulas small."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import z3

from ukernel.ir.floats import FRACTION_BITS, nan
from ukernel.semantics.algebra import Algebra, Direction, FloatAlgebra
from ukernel.semantics.numbers import Numbers

# Z3 has no type annotations: these say what is meant.
Term = Any
Formula = Any

_FEW_VARIABLES = 2
_NUMBERED = re.compile(r"k!(\d+)")
_ROUNDINGS = {"down": z3.RTN, "up": z3.RTP, "toward zero": z3.RTZ, "to even": z3.RNE}


class Variable(z3.BitVecRef):  # type: ignore[misc]
    """A numbered variable. It remembers what is often asked of it, since Z3 is slow to answer."""

    def __init__(self, number: int, width: int, context: z3.Context) -> None:
        name = z3.Z3_mk_int_symbol(context.ref(), number)
        sort = z3.Z3_mk_bv_sort(context.ref(), width)
        super().__init__(z3.Z3_mk_const(context.ref(), name, sort), context)
        self.number, self._width, self._id = number, width, int(super().get_id())

    def size(self) -> int:
        return self._width

    def get_id(self) -> int:
        return self._id


# Z3's constructors in one form: each takes a context, and then terms.


@cache
def _indexed(make: Callable[..., Any], *indices: int) -> Callable[..., Any]:
    return lambda context, term: make(context, *indices, term)


def _of_many(make: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, *terms: make(context, len(terms), (z3.Ast * len(terms))(*terms))


def _application(context: Any, function: Any, *terms: Any) -> Any:
    return z3.Z3_mk_app(context, function, len(terms), (z3.Ast * len(terms))(*terms))


_AND, _OR = _of_many(z3.Z3_mk_and), _of_many(z3.Z3_mk_or)


def _operation(make: Callable[..., Any]) -> Callable[..., Term]:
    """Z3's own operators spend most of their time on checking sorts, which are right here."""

    def apply(terms: Terms, a: Term, b: Term, width: int) -> Term:
        return terms.made(z3.BitVecRef, make, a, b)

    return apply


def _comparison(make: Callable[..., Any]) -> Callable[..., Term]:
    def apply(terms: Terms, a: Term, b: Term, width: int) -> Term:
        return terms.if_else(terms.formula(make, a, b), terms.one, terms.zero)

    return apply


class Terms(Algebra):
    def __init__(self, context: z3.Context) -> None:
        self.context = context
        self.floats = FloatTerms(context)
        self.true, self.false = z3.BoolVal(True, context), z3.BoolVal(False, context)
        self._constants: dict[tuple[int, int], Term] = {}
        # Both sides of a check make mostly the same terms, and to ask Z3 for one again is slow.
        # A term keeps its operands alive, so their addresses cannot come to mean others.
        self._made: dict[tuple[object, ...], Term] = {}
        self.one, self.zero = self.constant(1, 1), self.constant(0, 1)

    def constant(self, number: int, width: int) -> Term:
        if (number, width) not in self._constants:
            self._constants[number, width] = z3.BitVecVal(number, width, self.context)
        return self._constants[number, width]

    def made(self, kind: type, make: Callable[..., Any], *operands: Term) -> Term:
        context, key = self.context.ref(), (make, *[each.ast.value for each in operands])
        if (term := self._made.get(key)) is None:
            made = make(context, *[each.ast for each in operands])
            term = self._made[key] = kind(made, self.context)
        return term

    add = _operation(z3.Z3_mk_bvadd)
    subtract = _operation(z3.Z3_mk_bvsub)
    multiply = _operation(z3.Z3_mk_bvmul)
    divide = _operation(z3.Z3_mk_bvudiv)
    remainder = _operation(z3.Z3_mk_bvurem)
    signed_divide = _operation(z3.Z3_mk_bvsdiv)
    signed_remainder = _operation(z3.Z3_mk_bvsrem)
    bit_and = _operation(z3.Z3_mk_bvand)
    bit_or = _operation(z3.Z3_mk_bvor)
    bit_xor = _operation(z3.Z3_mk_bvxor)
    shift_left = _operation(z3.Z3_mk_bvshl)
    shift_right = _operation(z3.Z3_mk_bvlshr)
    signed_shift_right = _operation(z3.Z3_mk_bvashr)
    equal = _comparison(z3.Z3_mk_eq)
    less = _comparison(z3.Z3_mk_bvult)
    signed_less = _comparison(z3.Z3_mk_bvslt)

    def resize(self, a: Term, width: int, new_width: int) -> Term:
        if new_width < width:
            return self.made(z3.BitVecRef, _indexed(z3.Z3_mk_extract, new_width - 1, 0), a)
        return self.made(z3.BitVecRef, _indexed(z3.Z3_mk_zero_ext, new_width - width), a)

    def sign_extend(self, a: Term, width: int, new_width: int) -> Term:
        return self.made(z3.BitVecRef, _indexed(z3.Z3_mk_sign_ext, new_width - width), a)

    def choose(self, condition: Term, a: Term, b: Term, width: int) -> Term:
        return self.if_else(self.is_set(condition), a, b)

    def formula(self, make: Callable[..., Any], *operands: Term) -> Formula:
        return self.made(z3.BoolRef, make, *operands)

    def apply(self, function: z3.FuncDeclRef, operands: Sequence[Term]) -> Term:
        return self.made(z3.BitVecRef, _application, function, *operands)

    def extract(self, term: Term, low: int, width: int) -> Term:
        if isinstance(term, z3.BitVecNumRef):
            return self.constant(term.as_long() >> low & (1 << width) - 1, width)
        if not low and width == term.size():
            return term
        return self.made(z3.BitVecRef, _indexed(z3.Z3_mk_extract, low + width - 1, low), term)

    def concat(self, parts: Sequence[Term]) -> Term:
        """The first part gives the lowest bits."""
        whole = parts[0]
        for part in parts[1:]:
            whole = self.made(z3.BitVecRef, z3.Z3_mk_concat, part, whole)
        return whole

    def concat_of_choices(self, parts: Sequence[Term]) -> Term:
        """The same number as `concat` gives. Where all the parts choose by one condition, it is
        one choice between wholes, as it would be had the number never been taken apart."""
        layers, whole = [], list(parts)
        while whole[1:] and (first := as_if_else(whole[0])):
            choices = [first, *filter(None, map(as_if_else, whole[1:]))]
            if len(choices) < len(whole) or not all(same(c[0], first[0]) for c in choices):
                break
            layers.append((first[0], self.concat([choice[1] for choice in choices])))
            whole = [choice[2] for choice in choices]
        found = self.concat(whole)
        for condition, chosen in reversed(layers):
            found = self.if_else(condition, chosen, found)
        return found

    def bit(self, term: Term, at: int) -> Formula:
        return self.is_set(self.extract(term, at, 1))

    def as_bit(self, formula: Formula) -> Term:
        return self.if_else(formula, self.one, self.zero)

    def truth(self, holds: bool) -> Formula:
        return self.true if holds else self.false

    def is_below(self, a: Term, b: Term) -> Formula:
        return self.is_set(self.less(a, b, 64))

    def equals(self, a: Term, b: Term) -> Formula:
        if same(a, b) or (isinstance(a, z3.BitVecNumRef) and isinstance(b, z3.BitVecNumRef)):
            return self.truth(same(a, b))
        return self.formula(z3.Z3_mk_eq, a, b)

    def is_set(self, bit: Term) -> Formula:
        if same(bit, self.one) or same(bit, self.zero):
            return self.truth(same(bit, self.one))
        return self.formula(z3.Z3_mk_eq, self.one, bit)

    def any(self, formulas: Iterable[Formula]) -> Formula:
        return self._connect(_OR, formulas, neutral=self.false, absorbing=self.true)

    def all(self, formulas: Iterable[Formula]) -> Formula:
        return self._connect(_AND, formulas, neutral=self.true, absorbing=self.false)

    def _connect(
        self, make: Any, formulas: Iterable[Formula], neutral: Formula, absorbing: Formula
    ) -> Formula:
        parts = {formula.ast.value: formula for formula in formulas}
        parts.pop(neutral.ast.value, None)
        if absorbing.ast.value in parts:
            return absorbing
        if len(parts) < 2:
            return next(iter(parts.values()), neutral)
        return self.made(z3.BoolRef, make, *parts.values())

    def no(self, formula: Formula) -> Formula:
        if same(formula, self.true) or same(formula, self.false):
            return self.truth(same(formula, self.false))
        return self.formula(z3.Z3_mk_not, formula)

    def unless(self, formula: Formula, exception: Formula) -> Formula:
        return self.all([formula, self.no(exception)])

    def if_else(self, condition: Formula, a: Term, b: Term) -> Term:
        if same(a, b) or same(condition, self.true):
            return a
        if same(condition, self.false):
            return b
        kind = z3.BoolRef if isinstance(a, z3.BoolRef) else z3.BitVecRef
        return self.made(kind, z3.Z3_mk_ite, condition, a, b)

    def member(self, term: Term, numbers: Numbers) -> Formula:
        if numbers.is_every:
            return self.true
        spans = (z3.And(z3.UGE(term, low), z3.ULE(term, high)) for low, high in numbers.spans)
        return self.all([self.any(spans), term & numbers.fixed == numbers.ones])


def same(a: Term, b: Term) -> bool:
    """Z3 keeps one copy of each term, so their addresses tell."""
    return bool(a.ast.value == b.ast.value)


def _array(terms: Collection[Term]) -> Any:
    return (z3.Ast * len(terms))(*[term.ast for term in terms])


def substitute(term: Term, old: Sequence[Term], new: Sequence[Term]) -> Term:
    """Like z3.substitute, without the checks that make it slow on long lists."""
    if not old:
        return term
    olds, news = _array(old), _array(new)
    made = z3.Z3_substitute(term.ctx.ref(), term.ast, len(old), olds, news)
    if made.value == term.ast.value:
        return term
    if not isinstance(term, z3.BitVecRef):
        return type(term)(made, term.ctx)
    is_number = z3.Z3_is_numeral_ast(term.ctx.ref(), made)
    return (z3.BitVecNumRef if is_number else z3.BitVecRef)(made, term.ctx)


def listing(term: Term) -> str:
    """A line for each distinct op within the term, such as `#12 := (bvmul #3 k!5)`.

    Z3 writes this a hundred times faster than Python can walk the term.
    """
    context = term.ctx.ref()
    z3.Z3_set_ast_print_mode(context, z3.Z3_PRINT_LOW_LEVEL)
    try:
        return str(z3.Z3_ast_to_string(context, term.ast))
    finally:
        z3.Z3_set_ast_print_mode(context, z3.Z3_PRINT_SMTLIB2_COMPLIANT)


def occurring(variables: Sequence[Term], term: Term) -> list[Term]:
    """Those of the variables that the term mentions.

    Z3 substitutes far faster than Python walks, so this asks which substitutions change the term.
    """
    context = term.ctx
    if len(variables) > _FEW_VARIABLES and all(isinstance(v, Variable) for v in variables):
        # Halving takes two passes over the term for each variable, and listing it takes one.
        numbers = set(map(int, _NUMBERED.findall(listing(term))))
        return [variable for variable in variables if variable.number in numbers]
    others = [z3.BitVecRef(z3.Z3_mk_bvnot(context.ctx, v.ast), context) for v in variables]

    def among(start: int, end: int) -> list[Term]:
        if same(substitute(term, variables[start:end], others[start:end]), term):
            return []
        middle = (start + end) // 2
        return [variables[start]] if middle == start else among(start, middle) + among(middle, end)

    return among(0, len(variables))


def arms(term: Term, most: int = 48) -> list[Term]:
    """What it may be, whichever way its outermost choices go."""
    found: list[Term] = []
    pending = [term]
    while pending and len(found) < most:
        if branches := as_if_else(term := pending.pop()):
            pending += branches[2], branches[1]
        else:
            found.append(term)
    return found


def as_if_else(term: Term) -> tuple[Formula, Term, Term] | None:
    """Its condition and its two arms, if it is a choice."""
    context, ast = term.ctx.ref(), term.ast
    if isinstance(term, z3.BitVecNumRef) or not z3.Z3_is_app(context, ast):
        return None
    if z3.Z3_get_decl_kind(context, z3.Z3_get_app_decl(context, ast)) != z3.Z3_OP_ITE:
        return None
    condition, *both = (z3.Z3_get_app_arg(context, ast, at) for at in range(3))
    if not isinstance(term, z3.BitVecRef):
        return term.arg(0), term.arg(1), term.arg(2)
    a, b = (
        (z3.BitVecNumRef if z3.Z3_is_numeral_ast(context, arm) else z3.BitVecRef)(arm, term.ctx)
        for arm in both
    )
    return z3.BoolRef(condition, term.ctx), a, b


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
    asts = _array(children)
    return type(term)(z3.Z3_update_term(term.ctx.ref(), term.ast, len(asts), asts), term.ctx)


def variables_in(term: Term) -> list[Term]:
    constants = filter(z3.is_const, subterms([term]))
    return [each for each in constants if each.decl().kind() == z3.Z3_OP_UNINTERPRETED]


def value_in(model: z3.ModelRef, term: Term) -> Term:
    return model.eval(term, model_completion=True)


def number_in(model: z3.ModelRef, term: Term) -> int:
    return int(value_in(model, term).as_long())


def holds_in(model: z3.ModelRef, formula: Formula) -> bool:
    return bool(z3.is_true(value_in(model, formula)))


class FloatTerms(FloatAlgebra):
    """Operands and results are bit patterns."""

    def __init__(self, context: z3.Context) -> None:
        self.context = context

    def add(self, a: Term, b: Term, width: int) -> Term:
        return self._apply(z3.fpAdd, a, b, commutes=True)

    def multiply(self, a: Term, b: Term, width: int) -> Term:
        return self._apply(z3.fpMul, a, b, commutes=True)

    def divide(self, a: Term, b: Term, width: int) -> Term:
        return self._apply(z3.fpDiv, a, b)

    def remainder(self, a: Term, b: Term, width: int) -> Term:
        # Z3's remainder rounds the quotient to the nearest integer, and ours rounds it toward 0.
        context, sign = self.context, 1 << (width - 1)
        x, y = self._float(a & (sign - 1)), self._float(b & (sign - 1))
        near = z3.fpRem(x, y, context)
        raised = z3.fpAdd(z3.RNE(context), near, y, context)
        rest = z3.If(z3.fpLT(near, 0, context), raised, near)
        return self._bits(z3.If(a < 0, z3.fpNeg(rest, context), rest))

    def square_root(self, a: Term, width: int) -> Term:
        return self._apply(z3.fpSqrt, a)

    def multiply_add(self, a: Term, b: Term, c: Term, width: int) -> Term:
        return self._apply(z3.fpFMA, a, b, c)

    def round(self, a: Term, direction: Direction, width: int) -> Term:
        mode = _ROUNDINGS[direction](self.context)
        return self._bits(z3.fpRoundToIntegral(mode, self._float(a), self.context))

    def resize(self, a: Term, width: int, new_width: int) -> Term:
        mode, sort = z3.RNE(self.context), self._sort(new_width)
        return self._bits(z3.fpFPToFP(mode, self._float(a), sort, self.context))

    def replace_nan(self, a: Term, other: Term) -> Term | None:
        return None if _computed(a) is None else z3.If(a.arg(0), other, a.arg(2))

    def from_unsigned(self, a: Term, width: int, new_width: int) -> Term:
        mode, sort = z3.RNE(self.context), self._sort(new_width)
        return self._bits(z3.fpUnsignedToFP(mode, a, sort, self.context))

    def to_unsigned(self, a: Term, width: int, new_width: int) -> Term:
        limit = super().from_unsigned(1 << new_width, new_width + 1, width)
        sort = z3.BitVecSort(new_width, self.context)
        whole = z3.fpToUBV(z3.RTZ(self.context), self._float(a), sort, self.context)
        return z3.If(z3.ULT(a, limit), whole, z3.BitVecVal(0, sort))

    def _apply(
        self, function: Callable[..., Term], *operands: Term, commutes: bool = False
    ) -> Term:
        floats = list(map(self._float, operands))
        if commutes:
            floats.sort(key=lambda each: each.hash())  # So a + b and b + a are one term.
        return self._bits(function(z3.RNE(self.context), *floats, self.context))

    def _sort(self, width: int) -> z3.FPSortRef:
        digits = FRACTION_BITS[width] + 1
        return z3.FPSort(width - digits, digits, self.context)

    def _float(self, bits: Term) -> Term:
        """Arithmetic cannot tell NaNs apart, so the choice of one is kept out of its circuits."""
        if (value := _computed(bits)) is not None:
            return value
        if z3.is_app_of(bits, z3.Z3_OP_BXOR) and (value := _computed(bits.arg(0))) is not None:
            mask = bits.arg(1)
            if z3.is_bv_value(mask) and mask.as_long() == 1 << bits.size() - 1:
                return z3.fpNeg(value, self.context)
        return z3.fpBVToFP(bits, self._sort(bits.size()), self.context)

    def _bits(self, value: Term) -> Term:
        """Z3 leaves the bits of a NaN open."""
        bits = z3.fpToIEEEBV(value, self.context)
        preferred = z3.BitVecVal(nan(bits.size()), bits.sort())
        return z3.If(z3.fpIsNaN(value, self.context), preferred, bits)


def _computed(bits: Term) -> Term | None:
    """The float that these are the bits of, if `FloatTerms._bits` made them."""
    if z3.is_app_of(bits, z3.Z3_OP_ITE) and z3.is_app_of(test := bits.arg(0), z3.Z3_OP_FPA_IS_NAN):
        return test.arg(0)
    return None
