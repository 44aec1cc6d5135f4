"""The state of both sides at a pair of cut points, and which parts of it a loop changes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import z3

from ukernel.engines.solver.induction.segments import Arrival, TrackedPaths
from ukernel.engines.solver.open_world.environment import PADDED
from ukernel.engines.solver.open_world.shadow import without_clashes
from ukernel.engines.solver.open_world.write_log import (
    Copy,
    Entry,
    Fill,
    Havoc,
    Location,
    Log,
    Store,
)
from ukernel.engines.solver.runs import Symbol, first_pick
from ukernel.engines.solver.terms import Formula, Term, same
from ukernel.ir.layout import size_in_bits, store_size
from ukernel.ir.types import OBJECT, POINTER, Type
from ukernel.semantics.objects import ANY, ObjectKind
from ukernel.semantics.steps import Slot

SOURCE, TARGET = 0, 1


class NoProof(Exception):
    """This way of pairing the loops proves nothing."""


class Register(NamedTuple):
    side: int
    depth: int
    slot: Slot


# An object that is the same in every trip: its id, or a register that holds it.
Anchor = int | Register


class Cell(NamedTuple):
    """Memory that a loop uses like a register. It lies `shift` bytes past `base`, or past 0."""

    side: int
    object: Anchor
    base: Register | None
    shift: int
    type: Type


class Field(NamedTuple):
    """One number of the value in a cell."""

    side: int
    cell: Cell
    at: int


Variable = Register | Field
Values = Mapping[Variable, Symbol]


@dataclass(frozen=True)
class Changes:
    """All that the trips of a pair of loops may change."""

    registers: frozenset[Register] = frozenset()
    # Stores to a fixed place; those to any place in a fixed object; and any others.
    stores: frozenset[Cell] = frozenset()
    objects: frozenset[Anchor] = frozenset()
    anywhere: bool = False
    frees: bool = False
    has_events: bool = False
    # Whether the source changes its shadow memory.
    has_marks: bool = False

    def __or__(self, other: Changes) -> Changes:
        return Changes(
            *(a | b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


class Pair:
    """The source and the target, each at a cut point."""

    def __init__(self, source: Arrival, target: Arrival) -> None:
        self.arrivals = source, target
        self.paths = source.paths, target.paths
        self.cuts = source.place.rank, target.place.rank
        self.terms = source.paths.terms
        self.guard = self.terms.all(paths.guard for paths in self.paths)

    @cached_property
    def registers(self) -> dict[Register, Symbol]:
        return {
            Register(side, depth, slot): paths.spread(frame[slot])
            for side, paths in enumerate(self.paths)
            for depth, frame in enumerate(paths.frames)
            for slot in sorted(frame)
        }

    def written(self) -> set[Register]:
        return {Register(side, *each) for side, p in enumerate(self.paths) for each in p.written}


class Footprint:
    """Says where the loops that were entered in one state write, in terms that no trip changes."""

    def __init__(self, entry: Pair, changes: Changes) -> None:
        self.entry, self.changes, self.terms = entry, changes, entry.terms
        self.environment = entry.paths[SOURCE].environment
        self._fixed = {
            register: first_pick(value)
            for register, value in entry.registers.items()
            if register not in changes.registers
        }
        self._locals = [set(paths.side.locals) for paths in entry.paths]
        self._own = [self._own_objects(at) for at in (SOURCE, TARGET)]
        shared = [cell for cell in changes.stores if not self._is_own(cell)]
        # If only one side stores to the shared memory, the other may keep that value in a register.
        self.has_havoc = (
            changes.anywhere or bool(changes.objects) or len({cell.side for cell in shared}) > 1
        )
        self.cells = sorted(changes.stores - set(shared if self.has_havoc else ()), key=repr)
        self._objects = sorted(changes.objects | {cell.object for cell in shared}, key=repr)

    def _own_objects(self, at: int) -> list[int]:
        """Those with no counterpart on the other side that is known to begin alike."""
        side, other = self.entry.paths[at].side, self.entry.paths[1 - at].side
        locals = [id for id in side.locals if id in side.private or id not in other.locals]
        kinds = {id: side.environment.globals[id].kind for id in {*side.initial, *other.initial}}
        return locals + [id for id, kind in kinds.items() if kind is not ObjectKind.CONSTANT]

    def _is_own(self, cell: Cell) -> bool:
        return cell.object in self._own[cell.side]

    def object(self, anchor: Anchor) -> Term:
        if isinstance(anchor, int):
            return self.environment.id(anchor)
        return first_pick(self.entry.registers[anchor])

    def location(self, cell: Cell) -> Location:
        base = None
        if cell.base is not None:
            base = self._place_in(first_pick(self.entry.registers[cell.base])).base
        return Location(self.object(cell.object), base, cell.shift)

    def _place_in(self, offset: Term) -> Location:
        return Location.of(self.environment.id(0), offset)

    def values(self, pair: Pair) -> dict[Variable, Symbol]:
        """The state of a pair that is at the same cut points as the entry."""
        found: dict[Variable, Symbol] = {}
        for register, value in self.entry.registers.items():
            is_changed = register in self.changes.registers
            found[register] = pair.registers[register] if is_changed else value
        for cell in self.cells:
            loaded = pair.paths[cell.side].clone().load(self.location(cell), cell.type)
            found.update((Field(cell.side, cell, at), value) for at, value in enumerate(loaded))
        return found

    def varies(self, variable: Variable) -> bool:
        return isinstance(variable, Field) or variable in self.changes.registers

    def cells_are_whole(self, pair: Pair) -> Iterator[Formula]:
        """That nothing changes if the cells are loaded and stored again. Something would, if one
        byte were poison, or a part of a pointer or of another undefined value."""
        for cell in self.cells:
            paths, none = pair.paths[cell.side], PADDED if size_in_bits(cell.type) % 8 else ANY
            reading, at, size = paths.reading(), self.location(cell), store_size(cell.type)
            bytes = reading.bytes(paths.log, at, size)
            for is_read, store in reading.stores:
                if store.picks and (store.at.key, len(store.bytes)) != (at.key, size):
                    yield self.terms.no(is_read)
            for _, poison, provenance in bytes:
                is_like = provenance == bytes[0].provenance
                is_kept = is_like if cell.type == POINTER else z3.ULE(provenance, none)
                yield z3.simplify(z3.And(poison == bytes[0].poison, z3.Or(poison, is_kept)))

    def is_havocked(self, at: int, object: Term) -> Formula:
        terms, are_one = self.terms, self.environment.are_one
        is_own = terms.any(are_one(object, self.object(id)) for id in self._own[at])
        is_written = terms.any(are_one(object, self.object(each)) for each in self._objects)
        is_constant = self.entry.paths[at].side.is_a(object, [ObjectKind.CONSTANT])
        is_written = terms.true if self.changes.anywhere else is_written
        return terms.all([is_written, terms.no(is_own), terms.no(is_constant)])

    def may_hold_undef(self, paths: TrackedPaths) -> bool:
        """Whether the target may have left an undefined value in the memory that is havocked."""
        return any(
            (not isinstance(entry, Store) or entry.picks)
            and not same(self.is_havocked(TARGET, entry.at.object), self.terms.false)
            for entry in paths.log
            if isinstance(entry, Store | Fill | Copy)
        )

    def havoc(self, at: int, name: str) -> Havoc:
        """Any contents at all, but the same on both sides."""
        side, terms, environment = self.entry.paths[at].side, self.terms, self.environment

        def may_free(object: Term) -> Formula:
            if not self.changes.frees:
                return terms.false
            is_kept = terms.any(environment.are_one(object, o) for o in environment.kept_alive)
            is_freeable = side.is_a(object, [ObjectKind.HEAP, ObjectKind.ARGUMENT])
            return terms.all([self.is_havocked(at, object), is_freeable, terms.no(is_kept)])

        shared = sorted(self._locals[at].difference(self._own[at]))
        pointees = dict.fromkeys(
            [*shared, *(id for id in environment.globals if id % 4)], terms.true
        )
        return Havoc(
            terms.true,
            name,
            terms.zero,
            None,
            lambda o: self.is_havocked(at, o),
            may_free,
            pointees,
        )

    def since(self, start: Pair, now: Pair) -> Changes:
        """What has happened to memory. It must have the same objects as before."""
        ours, theirs = (a.shadow != b.shadow for a, b in zip(start.paths, now.paths, strict=True))
        if theirs or without_clashes(start.paths[SOURCE]) != without_clashes(now.paths[SOURCE]):
            raise NoProof
        found = Changes(
            has_events=start.paths[TARGET].clock != now.paths[TARGET].clock, has_marks=ours
        )
        for at, (old, new) in enumerate(zip(start.paths, now.paths, strict=True)):
            lifetimes = new.lifetimes[len(old.lifetimes) :]
            has_escaped = any(
                not same(escaped, old.escaped.get(id, self.terms.false))
                for id, escaped in new.escaped.items()
            )
            if has_escaped or not all(isinstance(each, Havoc) for each in lifetimes):
                raise NoProof
            found |= Changes(frees=any(self._frees(each) for each in lifetimes))
            for entry in self._new(old.log, new.log):
                found |= self._of(at, entry)
        return found

    def _new(self, old: Log, new: Log) -> Log:
        if any(a is not b for a, b in zip(old, new, strict=False)):
            raise NoProof
        return new[len(old) :]

    def _frees(self, havoc: Entry) -> bool:
        assert isinstance(havoc, Havoc)
        any_object = z3.BitVec("any object", OBJECT.width, self.terms.context)
        return not same(havoc.may_free(any_object), self.terms.false)

    def _of(self, at: int, entry: Entry) -> Changes:
        own, false = list(map(self.object, self._own[at])), self.terms.false
        if isinstance(entry, Havoc):
            if any(
                not same(may(o), false) for o in own for may in (entry.may_write, entry.may_free)
            ):
                raise NoProof
            return Changes(anywhere=True)
        if not isinstance(entry, Store | Fill | Copy):
            raise NoProof
        object = entry.at.object
        anchor = object.as_long() if z3.is_bv_value(object) else self._holder(object)
        if isinstance(anchor, int) and not self._has_existed(at, anchor):
            raise NoProof
        cell = self._cell(at, entry, anchor) if anchor is not None else None
        if cell and self._is_own(cell):
            return Changes(stores=frozenset([cell]))
        if any(not same(self.environment.are_one(object, each), false) for each in own):
            raise NoProof
        if cell:
            return Changes(stores=frozenset([cell]))
        return Changes(anywhere=True) if anchor is None else Changes(objects=frozenset([anchor]))

    def _has_existed(self, at: int, id: int) -> bool:
        return id <= ANY or id in self.environment.globals or id in self._locals[at]

    def _holder(self, object: Term) -> Register | None:
        return next((r for r, term in self._fixed.items() if same(term, object)), None)

    def _cell(self, at: int, entry: Store | Fill | Copy, anchor: Anchor) -> Cell | None:
        if not isinstance(entry, Store) or entry.type is None:
            return None
        cell = Cell(at, anchor, None, entry.at.shift, entry.type)
        if entry.at.base is None:
            return cell
        for register, term in self._fixed.items():
            if term.size() == 64 and self._place_in(term).key[1] == entry.at.key[1]:
                return cell._replace(base=register)
        return None
