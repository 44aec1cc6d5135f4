"""The *relational invariant*: facts that hold each time two loops are at their cut points.

A fact about one side is taken to be true of poison, whose bits mean nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum

import z3

from ukernel.engines.solver.induction.footprint import Changes
from ukernel.engines.solver.induction.memory_facts import MemoryFact
from ukernel.engines.solver.induction.state import SOURCE, Values, Variable
from ukernel.engines.solver.runs import SolverValue, first_pick
from ukernel.engines.solver.terms import Formula, Term, Terms


@dataclass(frozen=True)
class Start:
    """The number that a variable held as the loop was entered."""

    of: Variable


Operand = Variable | Start | int


@dataclass(frozen=True)
class Reader:
    """Gives the operands of a fact in one state. Of an undefined value it gives one member."""

    terms: Terms
    now: Values
    at_entry: Values

    def bits(self, operand: Operand, width: int = 0) -> Term:
        if isinstance(operand, int):
            return self.terms.constant(operand % 2**width, width)
        return first_pick(self._symbol(operand))

    def poison(self, operand: Operand) -> Formula:
        if isinstance(operand, int):
            return self.terms.false
        return first_pick(symbol := self._symbol(operand), symbol.poison)

    def _symbol(self, operand: Variable | Start) -> SolverValue:
        return self.at_entry[operand.of] if isinstance(operand, Start) else self.now[operand]

    def resized(self, term: Term, width: int, is_signed: bool) -> Term:
        if term.size() == width:
            return term
        is_extended = is_signed and term.size() < width
        resize = self.terms.sign_extend if is_extended else self.terms.resize
        return resize(term, term.size(), width)

    def unless_poison(self, a: Variable, b: Variable, equation: Formula) -> Formula:
        """Poison in the source allows anything. Poison in the target needs it."""
        terms, (one, other) = self.terms, sorted((a, b), key=lambda each: each.side)
        if one.side != other.side:
            equation = terms.all([terms.no(self.poison(other)), equation])
            return terms.any([self.poison(one), equation])
        return terms.any([self.poison(one), self.poison(other), equation])


@dataclass(frozen=True)
class NotPoison:
    a: Variable

    def holds(self, read: Reader) -> Formula:
        return read.terms.no(read.poison(self.a))


@dataclass(frozen=True)
class Unchanged:
    a: Variable

    def holds(self, read: Reader) -> Formula:
        is_same = read.terms.equals(read.bits(self.a), read.bits(Start(self.a)))
        return read.terms.any([read.poison(self.a), is_same])


@dataclass(frozen=True)
class Allows:
    """The source's `a` allows the target's `b`. Only this fact can be about undefined values."""

    a: Variable
    b: Variable

    def holds(self, read: Reader) -> Formula:
        are_equal = read.terms.equals(read.bits(self.a), read.bits(self.b))
        return read.unless_poison(self.a, self.b, are_equal)


@dataclass(frozen=True)
class Extends:
    """`a` is `b`, widened."""

    a: Variable
    b: Variable
    is_signed: bool

    def holds(self, read: Reader) -> Formula:
        wide = read.bits(self.a)
        equation = wide == read.resized(read.bits(self.b), wide.size(), self.is_signed)
        return read.unless_poison(self.a, self.b, equation)


@dataclass(frozen=True)
class InStep:
    """`a` has moved `factor` times as far as `b`."""

    a: Variable
    b: Variable
    factor: Variable | int
    is_signed: bool

    def holds(self, read: Reader) -> Formula:
        moved = read.bits(self.a) - read.bits(Start(self.a))
        now, then = (
            read.resized(read.bits(each), moved.size(), self.is_signed)
            for each in (self.b, Start(self.b))
        )
        equation = moved == read.bits(self.factor, moved.size()) * (now - then)
        return read.unless_poison(self.a, self.b, equation)


@dataclass(frozen=True)
class Congruent:
    """`a` has moved by a multiple of 2 to the power of `bits`."""

    a: Variable
    bits: int

    def holds(self, read: Reader) -> Formula:
        now, then = (
            read.terms.extract(read.bits(x), 0, self.bits) for x in (self.a, Start(self.a))
        )
        return read.terms.any([read.poison(self.a), now == then])


class Order(Enum):
    """By the names that `icmp` has for them."""

    SLT = "slt"
    SLE = "sle"
    SGT = "sgt"
    SGE = "sge"
    ULT = "ult"
    ULE = "ule"
    UGT = "ugt"
    UGE = "uge"
    NE = "ne"

    def between(self, a: Term, b: Term, terms: Terms) -> Formula:
        if self is Order.NE:
            return terms.no(terms.equals(a, b))
        make: Callable[..., object] = getattr(z3, f"Z3_mk_bv{self.value}")
        return terms.formula(make, a, b)


@dataclass(frozen=True)
class Bounded:
    a: Variable
    order: Order
    bound: Operand

    def holds(self, read: Reader) -> Formula:
        number = read.bits(self.a)
        is_within = self.order.between(number, read.bits(self.bound, number.size()), read.terms)
        return read.terms.any([read.poison(self.a), read.poison(self.bound), is_within])


Fact = NotPoison | Unchanged | Allows | Extends | InStep | Congruent | Bounded


def variables_of(fact: Fact) -> Iterator[Variable]:
    return (each for each in vars(fact).values() if isinstance(each, tuple))  # type: ignore[misc]


@dataclass
class Relation:
    changes: Changes = field(default_factory=Changes)
    facts: list[Fact] = field(default_factory=list)
    memory_facts: list[MemoryFact] = field(default_factory=list)
    # The variables that may be undefined. Those that are `tied` may share picks, as the lanes of
    # `select undef, <0, 0>, <1, 1>` do.
    sets: frozenset[Variable] = frozenset()
    tied: frozenset[Variable] = frozenset()

    def partners(
        self, values: Values, varies: Callable[[Variable], bool]
    ) -> dict[Variable, Variable]:
        """For a variable of the source, the one of the target whose value it may be given."""
        found: dict[Variable, Variable] = {}
        for fact in sorted(self.facts, key=lambda f: isinstance(f, Allows) and f.b in self.sets):
            if isinstance(fact, Allows) and fact.a.side == SOURCE != fact.b.side and varies(fact.a):
                is_plain = not values[fact.b].picks and fact.a not in self.sets
                if varies(fact.b) or is_plain:
                    found.setdefault(fact.a, fact.b)
        return found
