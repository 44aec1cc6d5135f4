"""Memory as a log of writes over the bytes that the caller left. A load is a chain of choices.

The bytes of one stored value keep its picks, so an undefined value comes back whole.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from math import gcd
from operator import is_
from typing import NamedTuple

import z3

from ukernel.engines.findings import Need
from ukernel.engines.solver.open_world.environment import (
    NAME_WIDTH,
    Environment,
    Wish,
    is_reachable,
)
from ukernel.engines.solver.runs import MEMBER, Member, Run, SolverValue
from ukernel.engines.solver.terms import Formula, Term, Terms, same, substitute
from ukernel.ir.types import Type
from ukernel.records import record
from ukernel.semantics.objects import ANY, NULL

_NEAR = 256
_SHORT = 32


@record(eq=False)
class Location:
    """An offset in an object, as `base + shift`. Offsets with one base are a known way apart."""

    object: Term
    base: Term | None
    shift: int
    # The address is known to be a multiple of this.
    align: int = 1

    @staticmethod
    def of(object: Term, offset: Term, align: int = 1) -> Location:
        offset = z3.simplify(offset)
        if z3.is_bv_value(offset):
            return Location(object, None, offset.as_long(), align)
        first, *rest = offset.children() if z3.is_app_of(offset, z3.Z3_OP_BADD) else [offset]
        if z3.is_bv_value(first):
            return Location(object, z3.simplify(sum(rest[1:], rest[0])), first.as_long(), align)
        return Location(object, offset, 0, align)

    def plus(self, bytes: int) -> Location:
        shift = (self.shift + bytes) % 2**64
        return Location(self.object, self.base, shift, gcd(self.align, bytes))

    def offset(self, terms: Terms) -> Term:
        shift = terms.constant(self.shift, 64)
        if self.base is None:
            return shift
        return terms.add(shift, self.base, 64) if self.shift else self.base

    def beyond(self, other: Location) -> int | None:
        """How far it lies past the other, if that is the same in every execution."""
        if self.key[1] != other.key[1]:
            return None
        return (self.shift - other.shift + 2**63) % 2**64 - 2**63

    def is_beyond(self, other: Location, distance: int, terms: Terms) -> Formula:
        """All short distances between two bases are read off one subtraction."""
        if (self.key[1] or 0) < (other.key[1] or 0):
            return other.is_beyond(self, -distance, terms)
        wanted = (distance - self.shift + other.shift + _NEAR // 2) % 2**64
        between = replace(self, shift=_NEAR // 2).offset(terms)
        between = between if other.base is None else terms.subtract(between, other.base, 64)
        low = _NEAR.bit_length() - 1
        halves = (low, 64 - low, wanted >> low), (0, low, wanted % _NEAR)
        return terms.all(
            terms.equals(terms.extract(between, start, width), terms.constant(number, width))
            for start, width, number in halves
        )

    @property
    def key(self) -> tuple[int, int | None, int]:
        return self.object.get_id(), None if self.base is None else self.base.get_id(), self.shift


class Byte(NamedTuple):
    """Of a pointer, `bits` are a byte of the address, and `provenance` is the object."""

    bits: Term
    poison: Formula
    provenance: Term


@record(eq=False)
class Entry:
    """Something that happened to memory, in the executions that meet the guard."""

    guard: Formula


@record(eq=False)
class Store(Entry):
    """Without a type, it is a short fill or copy, and has no values but its bytes."""

    at: Location
    type: Type | None
    values: Sequence[SolverValue]
    bytes: Sequence[Byte]
    picks: tuple[Term, ...]


@record(eq=False)
class Fill(Entry):
    """Each byte takes its own pick of the value. Without one, the bytes are undef."""

    at: Location
    size: Term
    value: SolverValue | None


@record(eq=False)
class Copy(Entry):
    at: Location
    size: Term
    source: Location
    earlier: Log


@record(eq=False)
class Havoc(Entry):
    """An unknown callee wrote to some of the objects that it may, and freed some."""

    callee: str
    # Two calls with the same instance do the same.
    instance: Term
    # The objects that it was handed. None if it may have reached others too.
    objects: Sequence[Term] | None
    may_write: Callable[[Term], Formula]
    may_free: Callable[[Term], Formula]
    # The locals that the pointers it stores may lead to.
    escaped: Mapping[int, Formula]
    # It stands for the program's own code, which may store poison even if the environment has none.
    is_own_code: bool = False
    # Bytes that it is known not to have written.
    spared: Sequence[Location] = ()

    def has_written(self, environment: Environment, object: Term, offset: Term) -> Formula:
        operands = [self.instance, object, offset]
        return environment.terms.is_set(environment.choice(f"{self.callee} writes", operands, 1))

    def has_freed(self, environment: Environment, object: Term) -> Formula:
        if Need.FREEING_CALLEE in environment.ruled_out:
            return environment.terms.false
        operands = [self.instance, object]
        return environment.terms.is_set(environment.choice(f"{self.callee} frees", operands, 1))


@record(eq=False)
class Lifetime(Entry):
    object: Term
    is_alive: bool


Log = tuple[Entry, ...]


def joined(terms: Terms, condition: Formula, ours: Log, theirs: Log) -> Log:
    """One log that is ours where the condition holds, and theirs elsewhere."""
    shared = len(list(takewhile(bool, map(is_, ours, theirs))))
    tails = (ours, condition), (theirs, terms.no(condition))
    return ours[:shared] + tuple(
        replace(entry, guard=terms.all([guard, entry.guard]))
        for log, guard in tails
        for entry in log[shared:]
    )


def pointee(environment: Environment, name: Term, escaped: Mapping[int, Formula]) -> Term:
    """The object that a callee means by a name: a local that has escaped, or one of its own."""
    terms, object = environment.terms, environment.object_named(name)
    for id, has_escaped in escaped.items():
        is_meant = terms.equals(name, terms.constant(-id % 2**NAME_WIDTH, NAME_WIDTH))
        object = terms.if_else(terms.all([has_escaped, is_meant]), environment.id(id), object)
    return object


# For one byte of a read: its place there, when an entry supplies it, and what it then is.
_Hit = tuple[int, Formula, Byte]


@dataclass
class LogReader:
    """One load. It gathers the picks that its bytes depend on."""

    environment: Environment
    run: Run
    # What each global holds that is known to begin with its initializer.
    initial: Mapping[int, Log]
    # Is told of each stretch of bytes that the load looks at.
    note: Callable[[Location, int], None]
    picks: dict[int, Term] = field(default_factory=dict)
    # The stores that it may read, each with the condition for that.
    stores: list[tuple[Formula, Store]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.terms = self.environment.terms

    def bytes(self, log: Log, at: Location, size: int) -> list[Byte]:
        self.note(at, size)
        return self._through(log, at, size, self._at_entry)

    def _through(
        self, log: Log, at: Location, size: int, below: Callable[[Location, int], list[Byte]]
    ) -> list[Byte]:
        terms = self.terms
        chains: list[list[tuple[Formula, Byte]]] = [[] for _ in range(size)]
        open = set(range(size))
        for entry in reversed(log):
            for place, condition, byte in self._hits(entry, at, size):
                if place in open and not same(condition, terms.false):
                    chains[place].append((condition, byte))
                    open -= {place} if same(condition, terms.true) else set()
            if not open:
                break
        lowest = below(at, size) if open else []
        self.run.meter.spend(sum(map(len, chains)) // 4)
        found = []
        for place, chain in enumerate(chains):
            byte = lowest[place] if place in open else chain.pop()[1]
            for condition, newer in reversed(chain):
                byte = self._either(condition, newer, byte)
            found.append(byte)
        return found

    def as_store(self, entry: Fill | Copy) -> Entry:
        """A short stretch is easier on the solver with each of its bytes written out."""
        size = entry.size.as_long() if z3.is_bv_value(entry.size) else 0
        if not 0 < size <= _SHORT or (isinstance(entry, Fill) and entry.value is None):
            return entry
        self.note(entry.at, size)
        if isinstance(entry, Copy):
            bytes = self._copied(entry, entry.at, size)
        else:
            bytes = list(self._filled(entry, entry.at, size))
        return Store(entry.guard, entry.at, None, (), bytes, tuple(self.picks.values()))

    def hits(self, entry: Entry, at: Location, size: int) -> list[_Hit]:
        return list(self._hits(entry, at, size))

    def _either(self, condition: Formula, one: Byte, other: Byte) -> Byte:
        return Byte(*(self.terms.if_else(condition, a, b) for a, b in zip(one, other, strict=True)))

    def _hits(self, entry: Entry, at: Location, size: int) -> Iterator[_Hit]:
        terms = self.terms
        if isinstance(entry, Havoc):
            yield from self._of_havoc(entry, at, size)
        elif isinstance(entry, Store | Fill | Copy):
            distance = at.beyond(entry.at)
            length = len(entry.bytes) if isinstance(entry, Store) else 2**63
            if distance is not None and not -size < distance < length:
                return
            is_one_object = self.environment.are_one(at.object, entry.at.object)
            is_there = terms.all([entry.guard, is_one_object])
            if not same(is_there, terms.false):
                supplied = self._of_store if isinstance(entry, Store) else self._of_stretch
                yield from supplied(entry, is_there, at, size)  # type: ignore[arg-type]

    def _of_store(self, store: Store, is_there: Formula, at: Location, size: int) -> Iterator[_Hit]:
        # Two aligned accesses can overlap in few ways.
        step = min(at.align, store.at.align)
        distance = at.beyond(store.at)
        ways = [distance] if isinstance(distance, int) else range(1 - size, len(store.bytes))
        for way in ways:
            if isinstance(distance, int):
                condition = is_there
            elif way % step == 0:
                condition = self.terms.all([is_there, at.is_beyond(store.at, way, self.terms)])
            else:
                continue
            if places := range(max(0, -way), min(size, len(store.bytes) - way)):
                self._depend_on(store.picks)
                self.stores.append((condition, store))
            yield from ((place, condition, store.bytes[place + way]) for place in places)

    def _of_stretch(
        self, entry: Fill | Copy, is_there: Formula, at: Location, size: int
    ) -> Iterator[_Hit]:
        terms, distance = self.terms, at.beyond(entry.at)
        if isinstance(distance, int) and z3.is_bv_value(entry.size):
            places = [p for p in range(size) if 0 <= distance + p < entry.size.as_long()]
            conditions = [is_there] * len(places)
        else:
            places, start = list(range(size)), entry.at.offset(terms)
            offsets = (terms.subtract(at.plus(p).offset(terms), start, 64) for p in places)
            inside = (terms.formula(z3.Z3_mk_bvult, offset, entry.size) for offset in offsets)
            conditions = [terms.all([is_there, each]) for each in inside]
        if places:
            first = at.plus(places[0])
            supplied = self._copied if isinstance(entry, Copy) else self._filled
            yield from zip(places, conditions, supplied(entry, first, len(places)), strict=True)  # type: ignore[arg-type]

    def _filled(self, fill: Fill, at: Location, size: int) -> Iterator[Byte]:
        terms, value = self.terms, fill.value
        if value is None:
            self._depend_on([pick := self.run.pick(8 * size, ("undef",))])
            bytes = (terms.extract(pick, 8 * place, 8) for place in range(size))
            yield from (Byte(bits, terms.false, self.environment.id(ANY)) for bits in bytes)
            return
        byte = Byte(value.bits, value.poison, self.environment.id(NULL))
        for _ in range(size):
            yield from self._apart([byte], value.picks)

    def _copied(self, copy: Copy, at: Location, size: int) -> list[Byte]:
        terms, distance = self.terms, at.beyond(copy.at)
        if isinstance(distance, int):
            source = copy.source.plus(distance)
        else:
            offset = copy.source.offset(terms) + at.offset(terms) - copy.at.offset(terms)
            source = Location.of(copy.source.object, offset)
        inner = replace(self, picks={})
        bytes = inner.bytes(copy.earlier, replace(source, align=1), size)
        return self._apart(bytes, tuple(inner.picks.values()))

    def _apart(self, bytes: list[Byte], picks: Sequence[Term]) -> list[Byte]:
        """The same bytes, as another use of the value that they come from."""
        fresh = [self.run.pick(p.size(), (*self.run.trails[p.get_id()], "copy")) for p in picks]
        self._depend_on(fresh)
        return [Byte(*(substitute(term, picks, fresh) for term in byte)) for byte in bytes]

    def _of_havoc(self, havoc: Havoc, at: Location, size: int) -> Iterator[_Hit]:
        terms = self.terms
        may_write = terms.all([havoc.guard, havoc.may_write(at.object)])
        spared = {byte.key for byte in havoc.spared}
        if same(may_write, terms.false) or all(at.plus(n).key in spared for n in range(size)):
            return
        name, instance = f"{havoc.callee} leaves", [havoc.instance]
        for place, byte in enumerate(self._chosen(name, instance, at, size, havoc)):
            offset = at.plus(place).offset(terms)
            is_written = havoc.has_written(self.environment, at.object, offset)
            self.environment.wish(Wish.CALLS_LEAVE_MEMORY, terms.no(is_written))
            yield place, terms.all([may_write, is_written]), byte

    def _at_entry(self, at: Location, size: int) -> list[Byte]:
        """A pointer of the environment may lead to a constant too. To let it find other bytes there
        only gives the environment more choices."""
        environment, pointees = self.environment, self.environment.points_to(at.object)
        known = [id for id in self.initial if pointees is None or id in pointees]
        is_open = pointees is None or any(
            id not in self.initial and (is_reachable(id) or id in environment.globals)
            for id in pointees
        )
        found = self._chosen("contents", [], at, size) if is_open else self._nothing(at, size)
        for id in known:
            there = replace(at, object=environment.id(id))
            own = self._through(self.initial[id], there, size, self._nothing)
            is_it = environment.are_one(at.object, environment.id(id))
            found = [self._either(is_it, *pair) for pair in zip(own, found, strict=True)]
        return found

    def _nothing(self, at: Location, size: int) -> list[Byte]:
        """Bytes outside any object, which no defined access reads."""
        return [Byte(self.terms.constant(0, 8), self.terms.false, self.environment.id(NULL))] * size

    def _chosen(
        self, name: str, instance: list[Term], at: Location, size: int, havoc: Havoc | None = None
    ) -> list[Byte]:
        environment, terms, picks = self.environment, self.terms, []
        if environment.has_sets:
            prints = map(environment.oracle.fingerprint, [*instance, at.object, at.offset(terms)])
            origin = Member(name, tuple(prints))
            self._depend_on(picks := [self.run.pick(MEMBER, (origin,))])
        found = []
        for place in range(size):
            where = [*instance, at.object, at.plus(place).offset(terms)]
            chosen, poison = environment.value(name, where, picks, 8 + NAME_WIDTH)
            if havoc and havoc.is_own_code and not environment.has_poison:
                poison = terms.is_set(environment.choice(f"{name} poison", where, 1))
            bits, provenance = terms.extract(chosen, 0, 8), terms.extract(chosen, 8, NAME_WIDTH)
            object = pointee(environment, provenance, havoc.escaped if havoc else {})
            found.append(Byte(bits, poison, object))
        return found

    def _depend_on(self, picks: Sequence[Term]) -> None:
        self.picks.update((pick.get_id(), pick) for pick in picks)
