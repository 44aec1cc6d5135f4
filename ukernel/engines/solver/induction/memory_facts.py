"""The facts of a relation that are about memory, beyond its being the same on both sides.

Each says something of all the trips so far, and so holds as the loops are entered.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, product

import z3

from ukernel.attributes.shadow_memory import Mark
from ukernel.engines.solver.induction.footprint import Footprint
from ukernel.engines.solver.induction.state import SOURCE, TARGET, Cell, Pair
from ukernel.engines.solver.open_world.environment import Environment
from ukernel.engines.solver.open_world.shadow import (
    Forgetting,
    Marking,
    MarkingByCallee,
    Stretch,
    has_mark,
)
from ukernel.engines.solver.open_world.write_log import Entry, Location, Log
from ukernel.engines.solver.terms import Formula, Term
from ukernel.ir.layout import store_size
from ukernel.ir.types import OBJECT

_MOST_UNTOUCHED = 6


@dataclass(frozen=True)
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


@dataclass(frozen=True)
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
                is_old = has_mark(before, byte, [self.target])
                is_covered = has_mark(ours, byte, [self.source])
                claims.append(terms.any([terms.no(is_marked), is_old, is_covered]))
        return terms.all(claims)


MemoryFact = Untouched | Covers


def _bytes_marked(
    entry: Entry, mark: Mark, environment: Environment
) -> Iterator[tuple[Formula, Stretch]]:
    """Each with the condition for that. One arbitrary byte stands for too many to list."""
    terms = environment.terms
    any_offset, one = environment.choice("any byte's offset", [], 64), terms.constant(1, 64)
    if isinstance(entry, MarkingByCallee) and entry.mark == mark:
        any_object = environment.choice("any byte's object", [], OBJECT.width)
        byte = Stretch(Location(any_object, any_offset, 0), one)
        yield terms.all([entry.guard, entry.touches(byte)]), byte
    elif isinstance(entry, Marking) and entry.mark == mark and entry.is_set:
        start, size = entry.stretch.at, entry.stretch.size
        if entry.stretch.bytes is not None:
            yield from ((entry.guard, Stretch(at, one)) for at in entry.stretch.bytes)
        else:
            at = Location.of(start.object, start.offset(terms) + any_offset)
            yield terms.all([entry.guard, z3.ULT(any_offset, size)]), Stretch(at, one)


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

    def marking(mark: Mark, like: Mark) -> MarkingByCallee:
        touches = partial(_meets, footprint.environment, f"{name} marks {like}")
        return MarkingByCallee(true, mark, touches)

    source: Log = (Forgetting(true, changes.forgotten),) if changes.forgotten else ()
    source += tuple(marking(f.source, f.target) for f in facts if isinstance(f, Covers))
    return source, tuple(marking(mark, mark) for mark in sorted(changes.target_marks))


def _meets(environment: Environment, name: str, stretch: Stretch) -> Formula:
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
