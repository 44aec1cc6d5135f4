"""One side of a check in the open world: its objects, and what a meaning may ask about them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple, TypeVar

import z3

from ukernel.engines.executable import Executable
from ukernel.engines.solver.open_world.environment import (
    CALLERS,
    Environment,
    NamedObject,
    ObjectFacts,
    Wish,
    is_reachable,
)
from ukernel.engines.solver.open_world.write_log import Havoc, Lifetime, Location, Log
from ukernel.engines.solver.runs import Run
from ukernel.engines.solver.terms import Formula, Term, arms, same
from ukernel.ir.nodes import Op
from ukernel.ir.types import Type
from ukernel.records import record
from ukernel.semantics.bits import Bits
from ukernel.semantics.objects import NULL, ObjectKind, Objects

T = TypeVar("T")


class Touch(NamedTuple):
    """Some bytes that the executions look at, or write, that meet the guard."""

    guard: Formula
    at: Location
    size: int
    type: Type | None


@dataclass(eq=False)
class Side:
    environment: Environment
    executable: Executable
    run: Run
    # The target has run already when the source does, so that the source can follow it.
    target: Side | None
    # The id of each global, and what those hold that begin with their initializer.
    globals: Mapping[str, int]
    initial: Mapping[int, Log]
    # For each op that makes a local that may escape, a key that it shares with its counterpart.
    sites: Mapping[Op, Hashable]
    locals: dict[int, NamedObject] = field(default_factory=dict)
    # The locals that never escape, and the objects whose life may end.
    private: set[int] = field(default_factory=set)
    mortal: set[int] = field(default_factory=set)
    # The locals that escape in some execution.
    given_away: set[int] = field(default_factory=set)
    frees: bool = False
    # The lifetimes as each local was made, and as each address was looked at.
    births: dict[int, Log] = field(default_factory=dict)
    observed: list[tuple[Term, Log]] = field(default_factory=list)
    # The addresses at which the holder was looked up, with the lifetimes then.
    searched: list[tuple[Term, Log]] = field(default_factory=list)
    visits: list[Touch] = field(default_factory=list)
    has_calls: bool = False
    made: Counter[Op] = field(default_factory=Counter)

    def in_order(self, bytes: list[T]) -> list[T]:
        """From the order of addresses to that of significance, or back."""
        return bytes[::-1] if self.executable.module.layout.is_big_endian else bytes

    def named(self, object: Term) -> list[tuple[int, NamedObject]]:
        """The globals and the locals that a term may name."""
        pointees = self.environment.points_to(object)
        if pointees is not None and CALLERS not in pointees:
            found = (self.locals.get(id) or self.environment.globals.get(id) for id in pointees)
            return sorted((id, named) for id, named in zip(pointees, found, strict=True) if named)
        everything = (*self.environment.globals.items(), *self.locals.items())
        if pointees is None:
            return list(everything)
        return [(id, named) for id, named in everything if id % 4 == 0 or id in pointees]

    def ask(
        self,
        object: Term,
        of_named: Callable[[int, NamedObject], Term],
        of_callers: Callable[[ObjectFacts], Term],
        of_nothing: Term,
    ) -> Term:
        environment, terms = self.environment, self.environment.terms
        answer, is_callers = of_nothing, environment.is_callers(object)
        pointees = environment.points_to(object)
        if pointees is None or any(map(is_reachable, pointees - environment.globals.keys())):
            answer = terms.if_else(is_callers, of_callers(environment.facts(object)), answer)
        for id, named in self.named(object):
            is_it = environment.are_one(object, environment.id(id))
            answer = terms.if_else(is_it, of_named(id, named), answer)
        return answer

    def is_such(self, object: Term, of_named: Callable[[int, NamedObject], Formula]) -> Formula:
        """Asks about something that is true of every object of the caller that has no name."""
        terms = self.environment.terms
        return self.ask(object, of_named, lambda _: terms.true, terms.false)

    def size(self, object: Term) -> Term:
        zero = self.environment.terms.constant(0, 64)
        return self.ask(object, lambda _, named: named.size, lambda facts: facts.size, zero)

    def address(self, object: Term) -> Term:
        zero = self.environment.terms.constant(0, 64)
        return self.ask(object, lambda _, named: named.address, lambda facts: facts.address, zero)

    def is_a(self, object: Term, kinds: Collection[ObjectKind]) -> Formula:
        terms = self.environment.terms

        def among(kind: ObjectKind) -> Formula:
            return terms.truth(kind in kinds)

        def of_callers(facts: ObjectFacts) -> Formula:
            constant, other = among(ObjectKind.CONSTANT), among(ObjectKind.ARGUMENT)
            return terms.if_else(facts.is_constant, constant, other)

        return self.ask(object, lambda _, own: among(own.kind), of_callers, among(ObjectKind.NONE))

    def is_public(self, object: Term, escaped: Mapping[int, Formula]) -> Formula:
        """Whether code outside can reach it, with no pointer being handed over."""
        terms = self.environment.terms

        def of_named(id: int, named: NamedObject) -> Formula:
            return terms.true if named.is_public else escaped.get(id, terms.false)

        return self.is_such(object, of_named)

    def is_alive(self, object: Term, lifetimes: Log) -> Formula:
        environment, terms = self.environment, self.environment.terms
        alive = self.ask(object, lambda *_: terms.true, lambda facts: facts.is_alive, terms.false)
        self.run.meter.spend(len(lifetimes))
        for entry in lifetimes:
            if isinstance(entry, Lifetime):
                applies = terms.all([entry.guard, environment.are_one(object, entry.object)])
                alive = terms.if_else(applies, terms.truth(entry.is_alive), alive)
            elif isinstance(entry, Havoc) and not same(may := entry.may_free(object), terms.false):
                is_freed = entry.has_freed(environment, object)
                environment.wish(Wish.ORDINARY_OBJECTS, terms.no(is_freed))
                alive = terms.unless(alive, terms.all([entry.guard, may, is_freed]))
        return alive

    def holds(self, object: Term, address: Term, lifetimes: Log) -> Formula:
        terms, offset = self.environment.terms, address - self.address(object)
        is_inside = terms.is_below(offset, self.size(object))
        return terms.all([self.is_alive(object, lifetimes), is_inside])


@record
class SymbolicObjects(Objects):
    """The objects as they are for one bundle."""

    side: Side
    lifetimes: Log
    escaped: Mapping[int, Formula]

    def size(self, which: Bits) -> Bits:
        return Bits(which.algebra, 64, self.side.size(which.raw))

    def is_alive(self, which: Bits) -> Bits:
        return self._bit(self.side.is_alive(which.raw, self.lifetimes))

    def is_a(self, which: Bits, *kinds: ObjectKind) -> Bits:
        return self._bit(self.side.is_a(which.raw, kinds))

    def is_aligned(self, which: Bits, offset: Bits, align: int) -> Bits:
        """A local has just the alignment that it asks for, since it may lie wherever that holds."""
        side, terms, width = self.side, self.side.environment.terms, align.bit_length() - 1
        low, zero = terms.extract(offset.raw, 0, width), terms.constant(0, width)

        def at(address: Term) -> Formula:
            return terms.equals(terms.add(terms.extract(address, 0, width), low, width), zero)

        def of_named(id: int, named: NamedObject) -> Formula:
            if named.align >= align:
                return terms.equals(low, zero)
            if id not in side.locals:
                return at(named.address)
            fits = terms.false
            if named.kind is ObjectKind.HEAP and align <= 16:
                fits = terms.no(terms.is_below(named.size, terms.constant(align, 64)))
            return terms.all([fits, terms.equals(low, zero)])

        answer = side.ask(which.raw, of_named, lambda f: at(f.address), terms.equals(low, zero))
        return self._bit(answer)

    def is_contended(self, which: Bits, offset: Bits, size: Bits) -> Bits:
        side, terms = self.side, self.side.environment.terms
        object, byte = side.environment.contended
        is_shared = side.is_public(which.raw, {})
        if same(is_shared, terms.false):
            return self._bit(terms.false)
        is_there = terms.all([is_shared, terms.equals(which.raw, object)])
        return self._bit(is_there) & (Bits(terms, 64, byte) - offset < size)

    def address(self, which: Bits) -> Bits:
        self.side.observed.append((which.raw, self.lifetimes))
        return Bits(which.algebra, 64, self.side.address(which.raw))

    def is_placed(self, which: Bits) -> Bits:
        return self._bit(self.side.environment.terms.true)

    def locate(self, address: Bits, *, only_exposed: bool) -> tuple[Bits, Bits]:
        side, environment, number = self.side, self.side.environment, address.raw
        terms, seen = environment.terms, {each.get_id(): each for each, _ in side.observed}

        def is_exposed(id: int, _: NamedObject) -> Formula:
            is_open = id % 4 == 0 or not only_exposed
            return terms.true if is_open else self.escaped.get(id, terms.false)

        def holds(object: Term, number: Term) -> Formula:
            may_be_found = side.is_such(object, is_exposed)
            return terms.all([may_be_found, side.holds(object, number, self.lifetimes)])

        side.searched.append((number, self.lifetimes))
        found, named = environment.id(NULL), [*environment.globals, *side.locals]
        for object in (environment.holder(number), *map(environment.id, named)):
            if not same(is_there := holds(object, number), terms.false):
                side.observed.append((object, self.lifetimes))
                found = terms.if_else(is_there, object, found)
        offset = number - side.address(found)
        # Most numbers are an address plus an offset. To undo that sum is slow as a circuit.
        for arm, object in product(arms(number, 4), seen.values()):
            if _is_shorter(inner := z3.simplify(arm - side.address(object)), z3.simplify(arm)):
                is_there = terms.all([terms.equals(number, arm), holds(object, arm)])
                found = terms.if_else(is_there, object, found)
                offset = terms.if_else(is_there, inner, offset)
        return Bits(terms, 32, found), Bits(terms, 64, offset)

    def _bit(self, formula: Formula) -> Bits:
        terms = self.side.environment.terms
        return Bits(terms, 1, terms.as_bit(formula))


def _is_shorter(one: Term, other: Term) -> bool:
    """Whether it is a sum of fewer terms."""
    counts = [t.num_args() if z3.is_app_of(t, z3.Z3_OP_BADD) else 1 for t in (one, other)]
    return bool(counts[0] < counts[1] or (z3.is_bv_value(one) and not z3.is_bv_value(other)))
