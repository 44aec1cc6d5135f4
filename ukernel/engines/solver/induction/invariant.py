"""The *relational invariant*: facts that hold each time two loops are at their cut points.

A fact about one side is taken to be true of poison, whose bits mean nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, product

import z3

from ukernel.attributes.shadow_memory import Mark
from ukernel.engines.solver.induction.footprint import Changes, Footprint
from ukernel.engines.solver.induction.state import SOURCE, TARGET, Cell, Pair, Values, Variable
from ukernel.engines.solver.open_world import shadow
from ukernel.engines.solver.open_world.environment import Environment
from ukernel.engines.solver.open_world.write_log import Entry, Location, Log
from ukernel.engines.solver.runs import SolverValue, first_pick
from ukernel.engines.solver.terms import Formula, Term, Terms
from ukernel.ir.layout import store_size
from ukernel.ir.types import OBJECT
from ukernel.records import record


@record
class Start:
    """The number that a variable held as the loop was entered."""

    of: Variable


Operand = Variable | Start | int


@record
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


@record
class NotPoison:
    a: Variable

    def holds(self, read: Reader) -> Formula:
        return read.terms.no(read.poison(self.a))


@record
class Unchanged:
    a: Variable

    def holds(self, read: Reader) -> Formula:
        is_same = read.terms.equals(read.bits(self.a), read.bits(Start(self.a)))
        return read.terms.any([read.poison(self.a), is_same])


@record
class Allows:
    """The source's `a` allows the target's `b`. Only this fact can be about undefined values."""

    a: Variable
    b: Variable

    def holds(self, read: Reader) -> Formula:
        are_equal = read.terms.equals(read.bits(self.a), read.bits(self.b))
        return read.unless_poison(self.a, self.b, are_equal)


@record
class Extends:
    """`a` is `b`, widened."""

    a: Variable
    b: Variable
    is_signed: bool

    def holds(self, read: Reader) -> Formula:
        wide = read.bits(self.a)
        equation = wide == read.resized(read.bits(self.b), wide.size(), self.is_signed)
        return read.unless_poison(self.a, self.b, equation)


@record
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


@record
class Congruent:
    """`a` has moved by a multiple of 2 to the power of `bits`."""

    a: Variable
    bits: int

    def holds(self, read: Reader) -> Formula:
        now, then = (
            read.terms.extract(read.bits(x), 0, self.bits) for x in (self.a, Start(self.a))
        )
        return read.terms.any([read.poison(self.a), now == then])


# By the names that `icmp` has for them.
ORDERS = "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "ne"


@record
class Bounded:
    a: Variable
    order: str
    bound: Operand

    def holds(self, read: Reader) -> Formula:
        number = read.bits(self.a)
        bound = read.bits(self.bound, number.size())
        if self.order == "ne":
            is_within = read.terms.no(read.terms.equals(number, bound))
        else:
            is_within = read.terms.formula(getattr(z3, f"Z3_mk_bv{self.order}"), number, bound)
        return read.terms.any([read.poison(self.a), read.poison(self.bound), is_within])


Fact = NotPoison | Unchanged | Allows | Extends | InStep | Congruent | Bounded


def variables_of(fact: Fact) -> Iterator[Variable]:
    return (each for each in vars(fact).values() if isinstance(each, tuple))  # type: ignore[misc]


# Facts about memory, beyond its being the same on both sides. Each says something of all the trips
# so far, and so holds as the loops are entered.

_MOST_UNTOUCHED = 6


@record
class Untouched:
    """Havoc spares this place, so a load from it may be hoisted. (A *frame condition*.)"""

    place: Cell

    def holds(self, footprint: Footprint, pair: Pair) -> Formula:
        at, size = footprint.location(self.place), store_size(self.place.type)
        touches = (
            condition
            for side in (SOURCE, TARGET)
            for entry in footprint.writes_outside_cells(side, pair)
            for _, condition, _ in pair.paths[side].reading().hits(entry, at, size)
        )
        return pair.terms.no(pair.terms.any(touches))


@record
class Covers:
    """Each byte that the target's trips have given its mark has the source's mark as well.

    Marks record accesses for `noalias` and `!tbaa`, and to meet a rival's mark is UB. With this
    fact, a clash with an earlier trip in the target can be answered by a clash in the source.
    """

    source: Mark
    target: Mark

    def holds(self, footprint: Footprint, pair: Pair) -> Formula:
        terms, (ours, theirs), before = pair.terms, pair.paths, footprint.entry.paths[TARGET]
        claims = []
        for entry in theirs.shadow[len(before.shadow) :]:
            for is_marked, byte in _bytes_marked(entry, self.target, footprint.environment):
                is_old = shadow.has_mark(before, byte, [self.target])
                is_covered = shadow.has_mark(ours, byte, [self.source])
                claims.append(terms.any([terms.no(is_marked), is_old, is_covered]))
        return terms.all(claims)


MemoryFact = Untouched | Covers


def _bytes_marked(
    entry: Entry, mark: Mark, environment: Environment
) -> Iterator[tuple[Formula, shadow.Stretch]]:
    """Each with the condition for that. One arbitrary byte stands for too many to list."""
    terms = environment.terms
    any_offset, one = environment.choice("any byte's offset", [], 64), terms.constant(1, 64)
    if isinstance(entry, shadow.MarkingByCallee) and entry.mark == mark:
        any_object = environment.choice("any byte's object", [], OBJECT.width)
        byte = shadow.Stretch(Location(any_object, any_offset, 0), one)
        yield terms.all([entry.guard, entry.touches(byte)]), byte
    elif isinstance(entry, shadow.Marking) and entry.mark == mark and entry.is_set:
        start, size = entry.stretch.at, entry.stretch.size
        if entry.stretch.bytes is not None:
            yield from ((entry.guard, shadow.Stretch(at, one)) for at in entry.stretch.bytes)
        else:
            at = Location.of(start.object, start.offset(terms) + any_offset)
            yield terms.all([entry.guard, z3.ULT(any_offset, size)]), shadow.Stretch(at, one)


def memory_candidates(footprint: Footprint) -> Iterator[MemoryFact]:
    """Any mark may cover any other, and any fixed place that the source uses may be untouched."""
    changes = footprint.changes
    for source, target in product(sorted(changes.source_marks), sorted(changes.target_marks)):
        yield Covers(source, target)
    if footprint.has_havoc:
        visits = reversed(footprint.entry.paths[SOURCE].side.visits)
        places = dict.fromkeys(footprint.cell_at(SOURCE, each.at, each.type) for each in visits)
        unwritten = (place for place in places if place and place not in changes.stores)
        yield from map(Untouched, islice(unwritten, _MOST_UNTOUCHED))


def marks_of_all_trips(footprint: Footprint, facts: list[MemoryFact], name: str) -> tuple[Log, Log]:
    """What the trips so far have added to the shadow memory of each side.

    The target may have marked any bytes at all. The source has the marks that cover those, and is
    taken to have no others. That only takes UB away from it.
    """
    changes, true = footprint.changes, footprint.terms.true

    def marking(mark: Mark, like: Mark) -> shadow.MarkingByCallee:
        touches = partial(_meets, footprint.environment, f"{name} marks {like}")
        return shadow.MarkingByCallee(true, mark, touches)

    source: Log = (shadow.Forgetting(true, changes.forgotten),) if changes.forgotten else ()
    source += tuple(marking(f.source, f.target) for f in facts if isinstance(f, Covers))
    return source, tuple(marking(mark, mark) for mark in sorted(changes.target_marks))


def _meets(environment: Environment, name: str, stretch: shadow.Stretch) -> Formula:
    """Whether a stretch has a byte in the arbitrary set with this name."""
    terms, object = environment.terms, stretch.at.object

    def is_in_set(offset: Term) -> Formula:
        return terms.is_set(environment.choice(name, [object, offset], 1))

    if stretch.bytes is not None:
        return terms.any(is_in_set(at.offset(terms)) for at in stretch.bytes)
    # If a long stretch has such a byte, the environment can point it out (a Skolem function).
    start = stretch.at.offset(terms)
    witness = environment.choice(f"{name}, first at", [object, start, stretch.size], 64)
    return terms.all([z3.ULT(witness, stretch.size), is_in_set(start + witness)])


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
