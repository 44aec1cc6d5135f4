"""All that the caller and the unknown callees choose. Both sides of a check get the same.

Each choice is an uninterpreted function: the size of an object is `size(object)`, and a byte that
the caller left is `contents(object, offset)`. So nothing is ever allocated, and a proof holds for
any number of objects of any size.

A value of the environment may be undefined. Any set is the image of some function, so such a value
takes one more argument: a pick, which each use renames.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from itertools import count
from typing import NamedTuple

import z3

from ukernel.engines.findings import Need
from ukernel.engines.solver.oracle import Oracle
from ukernel.engines.solver.terms import Formula, Term, as_if_else
from ukernel.ir.types import OBJECT
from ukernel.semantics.objects import ObjectKind

# The ids of the objects that the environment can point to are the multiples of 4.
NAME_WIDTH = 12
# In a set of ids, it stands for all of those.
CALLERS = -1
# In place of an object, it marks the bytes of a type such as i1, whose spare bits are unspecified.
PADDED = 3

# A points-to set: the objects that a term may name. None if it may name any.
PointsToSet = frozenset[int] | None


class Wish(IntEnum):
    """Soft constraints that make a counterexample simple, the most important first."""

    NOT_IN_SPARE_BITS = auto()
    CALLS_RETURN = auto()
    NO_RACE = auto()
    ORDINARY_OBJECTS = auto()
    NO_POISON = auto()
    NO_OVERLAP = auto()
    CALLS_LEAVE_MEMORY = auto()
    ORDINARY_PLACES = auto()
    FEW_PICKS = auto()
    SMALL = auto()


@dataclass(eq=False)
class NamedObject:
    """A global or a local: an object that the program knows by name."""

    name: str
    kind: ObjectKind
    size: Term
    align: int
    address: Term
    # Whether the caller sees what is left in it, and whether any callee can reach it.
    is_output: bool = False
    is_public: bool = False


class ObjectFacts(NamedTuple):
    """What the environment says of one of its objects, as the function is entered."""

    size: Term
    is_alive: Formula
    is_constant: Formula
    address: Term


@dataclass
class Environment:
    oracle: Oracle
    # Whether its values may be undefined.
    has_sets: bool
    has_poison: bool
    # What it does not do, in a check that asks whether a fault needs that.
    ruled_out: Collection[Need] = field(default=(), kw_only=True)
    globals: dict[int, NamedObject] = field(default_factory=dict)
    # Memory that the source is promised it can read stays alive throughout.
    kept_alive: list[Term] = field(default_factory=list)
    # The callees that one side or both declare without a noundef result.
    may_return_undefined: Collection[str] = ()
    # The bits of an object's size. LLVM allows any size that is positive as a signed number.
    size_width: int = 63
    wishes: dict[Wish, list[Formula]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.terms = self.oracle.terms
        self.variables: list[Term] = []
        self._functions: dict[str, z3.FuncDeclRef] = {}
        # Z3 reuses the id and the address of a term that is freed, so each of these keeps its term.
        self._facts: dict[int, tuple[Term, ObjectFacts]] = {}
        self._points_to: dict[int, tuple[Term, PointsToSet]] = {}
        self._own_names = count(2 ** (NAME_WIDTH - 1))
        self._ids: dict[Hashable, int] = {}
        # One byte that another thread is reading, so that to write it is a race.
        self.contended = self.object_named(self.variable(NAME_WIDTH)), self.variable(64)
        if Need.RACE in self.ruled_out:
            self.contended = self.id(0), self.contended[1]

    def variable(self, width: int) -> Term:
        self.variables.append(self.oracle.variable(width))
        self.oracle.suppose(self.variables[-1])
        return self.variables[-1]

    def choice(self, name: str, operands: Sequence[Term], width: int) -> Term:
        """A number that the environment chooses for each combination of the operands.

        Its lowest bit is for saying that something is amiss, such as that a byte is poison.
        """
        if not operands:
            operands = [self.terms.zero]
        if name not in self._functions:
            widths = [operand.size() for operand in operands]
            self._functions[name] = self.oracle.function(name, widths, width)
        return self.terms.apply(self._functions[name], operands)

    def value(
        self, name: str, operands: Sequence[Term], picks: Sequence[Term], width: int
    ) -> tuple[Term, Formula]:
        """A number for these operands, or with a pick one of a set; and whether it is poison."""
        first = [self.terms.constant(0, pick.size()) for pick in picks]
        chosen = self.choice(name, [*operands, *picks], 1 + width)
        usual = self.choice(name, [*operands, *first], 1 + width) if picks else chosen
        return self.terms.extract(chosen, 1, width), self.is_poison(usual)

    def is_poison(self, chosen: Term) -> Formula:
        if not self.has_poison:
            return self.terms.false
        self.wish(Wish.NO_POISON, self.terms.no(is_poison := self.terms.bit(chosen, 0)))
        return is_poison

    def wish(self, rank: Wish, formula: Formula) -> None:
        self.wishes.setdefault(rank, []).append(formula)

    # Objects

    def id_for(self, key: Hashable, *, is_reachable: bool = False) -> int:
        """An id for an object, which is the same on both sides for the same key.

        Only a reachable one gets a multiple of 4, to which the environment's pointers may lead.
        """
        if key not in self._ids:
            self._ids[key] = 4 * (len(self._ids) + 1) + (not is_reachable)
        return self._ids[key]

    def id(self, number: int) -> Term:
        return self.terms.constant(number, OBJECT.width)

    def object_named(self, name: Term) -> Term:
        """Null, or any of the objects that the environment can point to."""
        zeros = self.terms.constant(0, OBJECT.width - NAME_WIDTH - 2)
        return self.terms.concat([self.terms.constant(0, 2), name, zeros])

    def object_of_argument(self, name: Term) -> Term:
        """Without overlap, it is null or an object that is no global and no other argument's."""
        if Need.OVERLAP in self.ruled_out:
            own = self.terms.constant(next(self._own_names), NAME_WIDTH)
            name = z3.If(name == 0, name, own)
        return self.object_named(name)

    def is_callers(self, object: Term) -> Formula:
        terms, pointees = self.terms, self.points_to(object)
        if pointees is not None and not any(map(is_reachable, pointees)):
            return terms.false
        is_real = terms.no(terms.equals(object, self.id(0)))
        if pointees == frozenset([CALLERS]):
            return is_real
        return terms.all([is_real, terms.equals(terms.extract(object, 0, 2), terms.constant(0, 2))])

    def facts(self, object: Term) -> ObjectFacts:
        if object.get_id() not in self._facts:
            terms, bits = self.terms, self.choice("object", [object], self.size_width + 2)
            size = terms.resize(terms.extract(bits, 2, self.size_width), self.size_width, 64)
            is_dead, is_constant = (terms.bit(bits, at) for at in (0, 1))
            is_alive, address = terms.no(is_dead), self.choice("address", [object], 64)
            self._facts[object.get_id()] = object, ObjectFacts(size, is_alive, is_constant, address)
        return self._facts[object.get_id()][1]

    @property
    def known_objects(self) -> list[tuple[Term, ObjectFacts]]:
        return list(self._facts.values())

    def holder(self, address: Term) -> Term:
        """The one of its objects that holds an address, if any does."""
        return self.object_named(self.choice("holder", [address], NAME_WIDTH))

    def points_to(self, object: Term) -> PointsToSet:
        """The points-to set of a term. It tells most accesses apart without asking Z3."""
        known, pending = self._points_to, [object]
        while pending:
            if (term := pending[-1]).ast.value in known:
                pending.pop()
                continue
            arms = (as_if_else(term) or ())[1:]
            if new := [arm for arm in arms if arm.ast.value not in known]:
                pending += new
            else:
                known[term.ast.value] = term, self._own_points_to(term, arms)
        return known[object.ast.value][1]

    def _own_points_to(self, term: Term, arms: Sequence[Term]) -> PointsToSet:
        if arms:
            one, other = (self._points_to[arm.ast.value][1] for arm in arms)
            return None if one is None or other is None else one | other
        if z3.is_bv_value(term):
            return frozenset([term.as_long()])
        is_named = z3.is_app_of(term, z3.Z3_OP_CONCAT) and _ends_in_zeros(term)
        return frozenset([CALLERS]) if is_named else None

    def are_one(self, a: Term, b: Term) -> Formula:
        """That two terms name the same object."""
        ours, theirs = self.points_to(a), self.points_to(b)
        if ours is not None and theirs is not None and ours.isdisjoint(theirs):
            pairs = (ours, theirs), (theirs, ours)
            if not any(CALLERS in x and any(each % 4 == 0 for each in y) for x, y in pairs):
                return self.terms.false
        return self.terms.equals(a, b)


def is_reachable(id: int) -> bool:
    return id == CALLERS or (id > 0 and id % 4 == 0)


def _ends_in_zeros(concat: Term) -> bool:
    while z3.is_app_of(concat, z3.Z3_OP_CONCAT):
        concat = concat.children()[-1]
    return bool(z3.is_bv_value(concat) and concat.size() >= 2 and concat.as_long() % 4 == 0)
