"""The integers that a user's meaning computes with. Each records how it was computed.

Unlike `Bits`, which trusts the built-in meanings, a `Term` checks each use, and explains a bad one.
Every operator is total, and gives the same in all engines.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import NoReturn

from ukernel.ir.errors import InvalidRequest
from ukernel.ir.types import MAX_WIDTH, as_signed
from ukernel.semantics.algebra import INTS, Algebra
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import extremes

Rule = Callable[..., Bits]
_SERIALS = count()

NO_TRUTH = (
    "Python's if, and, or, not, min and max need to know a value, and this one stands for many. "
    "Use m.choose(condition, a, b) or m.ub_if(condition, reason), and combine conditions with "
    "&, | and ~, as in (a == 0) & (b == 0)."
)


def _divide(a: Bits, b: Bits) -> Bits:
    return choose(b == 0, a.like(0), a // b)


def _remainder(a: Bits, b: Bits) -> Bits:
    return choose(b == 0, a, a % b)


def _signed_divide(a: Bits, b: Bits) -> Bits:
    return choose(b == 0, a.like(0), a.signed_divide(b))


def _signed_remainder(a: Bits, b: Bits) -> Bits:
    return choose(b == 0, a, a.signed_remainder(b))


def _wrapping(rule: Rule, *, swapped: bool = False) -> Callable[[Term, object], Term]:
    """An operator for which only the low bits of a Python int matter."""

    def apply(term: Term, other: object) -> Term:
        a, b = term, as_term(other, term.width, wraps=True)
        _require_one_width(a, b)
        parts = (b, a) if swapped else (a, b)
        return computed(rule, parts, a.width, a._is_signed or b._is_signed)

    return apply


def _exact(
    unsigned: Rule, signed: Rule, *, swapped: bool = False, compares: bool = False
) -> Callable[[Term, object], Term]:
    """An operator that must see all of a Python int: at 4 bits, `a < 20` is not `a < 4`."""

    def apply(term: Term, other: object) -> Term:
        a = term
        if isinstance(other, int):
            asks_if_negative = other < 0 or (other == 0 and compares and not swapped)
            if asks_if_negative and not a._is_signed:
                raise InvalidRequest(
                    "this number is read as unsigned, so it is never negative. Write x.signed to "
                    "read x with a sign, or give define_op signed=True."
                )
            if other < 0 and not swapped and unsigned in (operator.lshift, operator.rshift):
                raise InvalidRequest(f"nothing can be shifted by {other}.")
            a = a.resize(max(a.width, other.bit_length() + a._is_signed))
        b = as_term(other, a.width)
        _require_one_width(a, b)
        has_sign = a._is_signed or b._is_signed
        rule, parts = signed if has_sign else unsigned, (b, a) if swapped else (a, b)
        if compares:
            return computed(rule, parts, 1)
        return computed(rule, parts, a.width, has_sign).resize(term.width)

    return apply


class Term:
    """An integer of a fixed width. A *leaf* has no rule: it is an operand, or was read from one."""

    def __init__(self, width: int, *, signed: bool = False, number: int | None = None) -> None:
        self.width, self._is_signed = width, signed
        # Its value, if it is a constant.
        self._number = number
        self._rule: Rule | None = None
        self._parts: tuple[Term, ...] = ()
        # A term's parts are older than it. The serial also stands for it as a key.
        self._serial = next(_SERIALS)

    __add__ = __radd__ = _wrapping(operator.add)
    __mul__ = __rmul__ = _wrapping(operator.mul)
    __and__ = __rand__ = _wrapping(operator.and_)
    __or__ = __ror__ = _wrapping(operator.or_)
    __xor__ = __rxor__ = _wrapping(operator.xor)
    __sub__ = _wrapping(operator.sub)
    __rsub__ = _wrapping(operator.sub, swapped=True)
    __floordiv__ = _exact(_divide, _signed_divide)
    __rfloordiv__ = _exact(_divide, _signed_divide, swapped=True)
    __mod__ = _exact(_remainder, _signed_remainder)
    __rmod__ = _exact(_remainder, _signed_remainder, swapped=True)
    __lshift__ = _exact(operator.lshift, operator.lshift)
    __rlshift__ = _wrapping(operator.lshift, swapped=True)
    __rshift__ = _exact(operator.rshift, Bits.signed_shift_right)
    __rrshift__ = _exact(operator.rshift, Bits.signed_shift_right, swapped=True)
    __lt__ = _exact(operator.lt, Bits.signed_less, compares=True)
    __gt__ = _exact(operator.lt, Bits.signed_less, compares=True, swapped=True)

    def __le__(self, other: object) -> Term:
        return ~(self > other)

    def __ge__(self, other: object) -> Term:
        return ~(self < other)

    def __eq__(self, other: object) -> Term:  # type: ignore[override]
        if isinstance(other, int) and not _fits(other, self.width):
            return constant(0, 1)
        both = self, as_term(other, self.width)
        _require_one_width(*both)
        return computed(operator.eq, both, 1)

    def __ne__(self, other: object) -> Term:  # type: ignore[override]
        return ~(self == other)

    def __neg__(self) -> Term:
        return 0 - self

    def __invert__(self) -> Term:
        return self ^ -1

    def __abs__(self) -> Term:
        return chosen(self.signed < 0, -self, self)

    def __pow__(self, exponent: object) -> Term:
        if not isinstance(exponent, int) or exponent < 0:
            raise InvalidRequest("an exponent must be a Python int that is not negative.")
        result = constant(1, self.width)
        for bit in f"{exponent:b}":
            result = result * result * (self if bit == "1" else 1)
        return result

    def __truediv__(self, other: object) -> NoReturn:
        raise InvalidRequest("integers are divided with //, not with /.")

    __rtruediv__ = __truediv__

    def __bool__(self) -> NoReturn:
        raise InvalidRequest(NO_TRUTH)

    def __index__(self) -> NoReturn:
        raise InvalidRequest(
            "Python needs one number here, and this value stands for many. To pick by it, use "
            "m.choose; to count up to it, m.loop."
        )

    def __getattr__(self, name: str) -> NoReturn:
        known = ", ".join(each for each in dir(self) if not each.startswith("_"))
        raise AttributeError(f"an integer has no {name}. It has {known}.")

    def __repr__(self) -> str:
        if self._number is None:
            return f"<any i{self.width}>"
        return str(as_signed(self._number, self.width) if self._is_signed else self._number)

    @property
    def signed(self) -> Term:
        """The same bits, which comparisons, //, %, >> and `resize` read with a sign."""
        return computed(_same, [self], self.width, True)

    @property
    def unsigned(self) -> Term:
        return computed(_same, [self], self.width)

    @property
    def signed_min(self) -> int:
        return -(1 << self.width - 1)

    @property
    def signed_max(self) -> int:
        return (1 << self.width - 1) - 1

    def resize(self, width: int) -> Term:
        """Drop high bits, or add zeros; if it is signed, copies of the sign bit."""
        if _checked_width(width) == self.width:
            return self
        change = Bits.signed_resize if self._is_signed else Bits.resize
        return computed(lambda bits: change(bits, width), [self], width, self._is_signed)


def _same(bits: Bits) -> Bits:
    return bits


def _fits(number: int, width: int) -> bool:
    return -(1 << width - 1) <= number < 1 << width


def _checked_width(width: object) -> int:
    if not isinstance(width, int) or not 0 < width <= 4 * MAX_WIDTH:
        raise InvalidRequest(f"a width is a Python int such as 8 or x.width, not {width!r}.")
    return width


def _require_one_width(a: Term, b: Term) -> None:
    if a.width != b.width:
        raise InvalidRequest(
            f"this mixes an i{a.width} with an i{b.width}. Give them one width, as in "
            "y.resize(x.width)."
        )


def constant(number: int, width: int) -> Term:
    return Term(width, number=number % (1 << _checked_width(width)))


def as_term(given: object, width: int, *, wraps: bool = False) -> Term:
    """A Python int takes this width. A term keeps its own."""
    if isinstance(given, Term):
        return given
    if not isinstance(given, int):
        raise InvalidRequest(f"an integer is needed here, not {given!r}.")
    if not wraps and not _fits(given, width):
        raise InvalidRequest(f"{given} does not fit in an i{width}.")
    return constant(given, width)


def as_condition(given: object) -> Term:
    if isinstance(given, bool):
        return constant(given, 1)
    if not isinstance(given, Term) or given.width != 1:
        raise InvalidRequest(f"a condition is a comparison, such as b == 0; not {given!r}.")
    return given


def computed(rule: Rule, parts: Sequence[Term], width: int, signed: bool = False) -> Term:
    term = Term(width, signed=signed)
    if all(part._number is not None for part in parts):
        term._number = rule(*(Bits(INTS, part.width, part._number) for part in parts)).raw
    else:
        term._rule, term._parts = rule, tuple(parts)
    return term


def chosen(condition: Term, a: Term, b: Term) -> Term:
    _require_one_width(a, b)
    return computed(choose, [condition, a, b], a.width, a._is_signed or b._is_signed)


def _in_order(terms: Iterable[Term], stops_at: Callable[[Term], bool]) -> list[Term]:
    """These terms and all their parts, each once and after its own parts."""
    found: dict[int, Term] = {}
    pending = list(terms)
    while pending:
        if (term := pending.pop())._serial not in found:
            found[term._serial] = term
            pending += () if stops_at(term) else term._parts
    return [found[serial] for serial in sorted(found)]


def _is_leaf(term: Term) -> bool:
    return term._rule is None and term._number is None


def _is_choice(term: Term) -> bool:
    return term._rule is choose


def leaves_of(term: Term) -> list[Term]:
    return list(filter(_is_leaf, _in_order([term], _is_leaf)))


def choices_in(term: Term) -> list[Term]:
    """Its parts that `chosen` made, the innermost first."""
    return list(filter(_is_choice, _in_order([term], _is_leaf)))


def sources_of(term: Term) -> list[Term]:
    """The leaves and the choices that it is computed from, without looking into a choice."""
    return [each for each in _in_order([term], _is_choice) if _is_leaf(each) or _is_choice(each)]


def evaluator(
    terms: Sequence[Term], leaves: Sequence[Term]
) -> Callable[[Sequence[Bits]], list[Bits]]:
    """A function that computes the terms in any engine, from its values for the leaves."""
    serials = {each._serial for each in leaves}
    order = _in_order(terms, lambda term: term._serial in serials)
    if any(_is_leaf(each) and each._serial not in serials for each in order):
        raise InvalidRequest("this uses a value that was kept from another run of the function.")

    def evaluate(given: Sequence[Bits]) -> list[Bits]:
        known = {leaf._serial: bits for leaf, bits in zip(leaves, given, strict=True)}
        for term in order:
            if term._serial not in known:
                known[term._serial] = _value(term, known, given[0].algebra)
        return [known[term._serial] for term in terms]

    return evaluate


def _value(term: Term, known: Mapping[int, Bits], algebra: Algebra) -> Bits:
    if term._number is not None:
        return Bits(algebra, term.width, algebra.constant(term._number, term.width))
    assert term._rule is not None
    return term._rule(*(known[part._serial] for part in term._parts))


def tests_only_extremes(condition: Term) -> bool:
    """Whether 0, -1 or the smallest signed number meets the condition if any number does.

    The engines try just those in place of poison. That is enough for tests such as `b == 0`,
    joined by & and |.
    """
    pending = [condition]
    while pending:
        term = pending.pop()
        if term._rule in (operator.and_, operator.or_):
            pending += term._parts
        elif term._rule is operator.eq:
            tested, against = term._parts
            while tested._rule is _same:
                (tested,) = tested._parts
            if tested._rule is not None or against._number not in extremes(against.width):
                return False
        elif term._rule is not None:
            return False
    return True
