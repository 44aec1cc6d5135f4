"""What the trips of a pair of loops may change. All else is in every trip as it was on entry.

Memory that changes is treated in one of two ways. A *cell* is a fixed place whose value becomes a
variable. Any other bytes are *havocked*: they get arbitrary contents, the same on both sides.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import z3

from ukernel.attributes.shadow_memory import FindMark, Mark
from ukernel.engines.solver.induction import state
from ukernel.engines.solver.induction.segments import TrackedPaths
from ukernel.engines.solver.induction.state import SOURCE, TARGET, Anchor, Cell, NoProof, Pair
from ukernel.engines.solver.open_world import write_log
from ukernel.engines.solver.open_world.environment import PADDED, is_reachable
from ukernel.engines.solver.open_world.shadow import Forgetting, Marking, MarkingByCallee
from ukernel.engines.solver.open_world.write_log import Entry, Havoc, Location, Log, Store
from ukernel.engines.solver.runs import SolverValue, first_pick
from ukernel.engines.solver.terms import Formula, Term, same
from ukernel.ir.layout import size_in_bits, store_size
from ukernel.ir.types import OBJECT, POINTER, Type
from ukernel.records import record
from ukernel.semantics.objects import ANY, ObjectKind

_Write = Store | write_log.Fill | write_log.Copy


class UnsharedObject(NoProof):
    """A loop stores to varying places of an object that has no counterpart on the other side."""


@record
class Changes:
    """What trips were seen to change, in names that hold good whenever the loops are entered."""

    registers: frozenset[state.Register] = frozenset()
    # Stores to a fixed place; those to any place in a fixed object; and any others.
    stores: frozenset[Cell] = frozenset()
    objects: frozenset[Anchor] = frozenset()
    anywhere: bool = False
    frees: bool = False
    has_events: bool = False
    # In shadow memory: the marks that each side sets, and those that the source takes away.
    source_marks: frozenset[Mark] = frozenset()
    target_marks: frozenset[Mark] = frozenset()
    forgotten: frozenset[Mark] = frozenset()

    def __or__(self, other: Changes) -> Changes:
        fields = zip(vars(self).values(), vars(other).values(), strict=True)
        return Changes(*(a | b for a, b in fields))


class Footprint:
    """The changes of a pair of loops, as terms over the state in which they were entered."""

    def __init__(self, entry: Pair, changes: Changes) -> None:
        self.entry, self.changes, self.terms = entry, changes, entry.terms
        self.environment = entry.paths[SOURCE].environment
        self._fixed = {
            register: first_pick(value)
            for register, value in entry.registers.items()
            if register not in changes.registers
        }
        self._locals = [set(paths.side.locals) for paths in entry.paths]
        self._own = [self._own_objects(side) for side in (SOURCE, TARGET)]
        shared = {cell for cell in changes.stores if not self.is_own(cell)}
        self.has_havoc = (
            changes.anywhere or bool(changes.objects) or len({cell.side for cell in shared}) > 1
        )
        # A place where only the source stores stays a cell: the target may have it in a register.
        havocked = {
            cell for cell in shared if self.has_havoc and cell._replace(side=TARGET) in shared
        }
        self.cells = sorted(changes.stores - havocked, key=repr)
        self._objects = sorted(changes.objects | {cell.object for cell in havocked}, key=repr)

    def _own_objects(self, side: int) -> list[int]:
        """Those with no counterpart on the other side that is known to begin alike."""
        one, other = self.entry.paths[side].side, self.entry.paths[1 - side].side
        locals = [id for id in one.locals if id in one.private or id not in other.locals]
        kinds = {id: self.environment.globals[id].kind for id in {*one.initial, *other.initial}}
        return locals + [id for id, kind in kinds.items() if kind is not ObjectKind.CONSTANT]

    def is_own(self, cell: Cell) -> bool:
        return cell.object in self._own[cell.side]

    # Variables

    def values(self, pair: Pair) -> dict[state.Variable, SolverValue]:
        """The state of a pair that is at the same cut points as the entry."""
        found: dict[state.Variable, SolverValue] = {}
        for register, value in self.entry.registers.items():
            is_changed = register in self.changes.registers
            found[register] = pair.registers[register] if is_changed else value
        for cell in self.cells:
            loaded = pair.paths[cell.side].clone().load(self.location(cell), cell.type)
            for at, value in enumerate(loaded):
                found[state.Field(cell.side, cell, at)] = value
        return found

    def varies(self, variable: state.Variable) -> bool:
        return isinstance(variable, state.Field) or variable in self.changes.registers

    # Cells

    def location(self, cell: Cell) -> Location:
        base = None if cell.base is None else self._base_of(cell.base)
        return Location(self._object(cell.object), base, cell.shift)

    def _object(self, anchor: Anchor) -> Term:
        if isinstance(anchor, int):
            return self.environment.id(anchor)
        return first_pick(self.entry.registers[anchor])

    def _base_of(self, offset: state.Register) -> Term | None:
        """What the register holds, less any constant that was added to it."""
        return Location.of(self.environment.id(0), first_pick(self.entry.registers[offset])).base

    def cell_at(self, side: int, at: Location, type: Type | None) -> Cell | None:
        """The cell for an access, if its place is the same in every trip."""
        if type is None or (anchor := self._anchor(at.object)) is None:
            return None
        if at.base is None:
            return Cell(side, anchor, None, at.shift, type)
        for register, term in self._fixed.items():
            base = self._base_of(register) if term.size() == 64 else None
            if base is not None and same(base, at.base):
                return Cell(side, anchor, register, at.shift, type)
        return None

    def _anchor(self, object: Term) -> Anchor | None:
        if z3.is_bv_value(object):
            return int(object.as_long())
        return next((r for r, term in self._fixed.items() if same(term, object)), None)

    def cells_are_whole(self, pair: Pair) -> Iterator[Formula]:
        """That nothing changes if the cells are loaded and stored again. Something would, if one
        byte were poison, or a part of a pointer or of another undefined value."""
        for cell in self.cells:
            paths, at, size = pair.paths[cell.side], self.location(cell), store_size(cell.type)
            reading = paths.reading()
            bytes = reading.bytes(paths.log, at, size)
            for is_read, store in reading.stores:
                if store.picks and (store.at.key, len(store.bytes)) != (at.key, size):
                    yield self.terms.no(is_read)
            # The provenances up to this one belong to no object.
            last_plain = PADDED if size_in_bits(cell.type) % 8 else ANY
            for _, poison, provenance in bytes:
                is_like = provenance == bytes[0].provenance
                is_kept = is_like if cell.type == POINTER else z3.ULE(provenance, last_plain)
                yield z3.simplify(z3.And(poison == bytes[0].poison, z3.Or(poison, is_kept)))

    def writes_outside_cells(self, side: int, pair: Pair) -> Iterator[Entry]:
        """Those of one side since the loops were entered. Havoc must cover their bytes."""
        cells = [(self.location(cell).key, cell.type) for cell in self.cells if cell.side == side]
        for entry in pair.paths[side].log[len(self.entry.paths[side].log) :]:
            if not isinstance(entry, Store) or (entry.at.key, entry.type) not in cells:
                yield entry

    # Havoc

    def is_havocked(self, side: int, object: Term) -> Formula:
        terms = self.terms
        is_written = terms.true if self.changes.anywhere else self._is_among(object, self._objects)
        is_own = self._is_among(object, self._own[side])
        is_constant = self.entry.paths[side].side.is_a(object, [ObjectKind.CONSTANT])
        return terms.all([is_written, terms.no(is_own), terms.no(is_constant)])

    def _is_among(self, object: Term, anchors: Iterable[Anchor]) -> Formula:
        return self.terms.any(self.environment.are_one(object, self._object(a)) for a in anchors)

    def may_hold_undef(self, target: TrackedPaths) -> bool:
        """Whether the target may have left an undefined value in the memory that is havocked."""
        return any(
            not same(self.is_havocked(TARGET, entry.at.object), self.terms.false)
            for entry in target.log
            if isinstance(entry, _Write) and _may_write_undef(entry)
        )

    def havoc(self, side: int, name: str, untouched: Iterable[Cell]) -> Havoc:
        """All the trips so far, as one callee that does the same to both sides."""
        terms, environment = self.terms, self.environment

        def may_write(object: Term) -> Formula:
            return self.is_havocked(side, object)

        def may_free(object: Term) -> Formula:
            if not self.changes.frees:
                return terms.false
            is_kept = terms.any(environment.are_one(object, o) for o in environment.kept_alive)
            kinds = ObjectKind.HEAP, ObjectKind.ARGUMENT
            is_freeable = self.entry.paths[side].side.is_a(object, kinds)
            return terms.all([may_write(object), is_freeable, terms.no(is_kept)])

        # Unlike a callee, the loops may store pointers to objects that have not escaped.
        shared = sorted(self._locals[side].difference(self._own[side]))
        hidden = [id for id in environment.globals if not is_reachable(id)]
        pointees = dict.fromkeys([*shared, *hidden], terms.true)
        spared = [self.location(c).plus(n) for c in untouched for n in range(store_size(c.type))]
        havoc = Havoc(terms.true, name, terms.zero, None, may_write, may_free, pointees)
        return replace(havoc, is_own_code=True, spared=spared)

    # What a trip has changed

    def since(self, start: Pair, now: Pair) -> Changes:
        """Raises NoProof for a change that the facts cannot express, such as a new object."""
        found = Changes(has_events=start.paths[TARGET].clock != now.paths[TARGET].clock)
        for side, (old, new) in enumerate(zip(start.paths, now.paths, strict=True)):
            if any(
                not same(escaped, old.escaped.get(id, self.terms.false))
                for id, escaped in new.escaped.items()
            ):
                raise NoProof
            for entry in _added(old.lifetimes, new.lifetimes):
                found |= self._to_lifetimes(entry)
            for entry in _added(old.log, new.log):
                found |= self._to_contents(side, entry)
            for entry in _added(old.shadow, new.shadow):
                found |= self._to_shadow(side, entry)
        return found

    def _to_lifetimes(self, entry: Entry) -> Changes:
        if not isinstance(entry, Havoc):
            raise NoProof
        any_object = z3.BitVec("any object", OBJECT.width, self.terms.context)
        return Changes(frees=not same(entry.may_free(any_object), self.terms.false))

    def _to_contents(self, side: int, entry: Entry) -> Changes:
        """An object that only this side has cannot be havocked, so it may change only in cells."""
        own, false = self._own[side], self.terms.false
        if isinstance(entry, Havoc):
            powers = entry.may_write, entry.may_free
            if any(not same(may(self._object(id)), false) for id in own for may in powers):
                raise NoProof
            return Changes(anywhere=True)
        if not isinstance(entry, _Write):
            raise NoProof
        anchor = self._anchor(entry.at.object)
        existing = {*self.environment.globals, *self._locals[side]}
        if isinstance(anchor, int) and anchor > ANY and anchor not in existing:
            raise NoProof
        cell = self.cell_at(side, entry.at, entry.type) if isinstance(entry, Store) else None
        may_be_own = not same(self._is_among(entry.at.object, own), false)
        if may_be_own and not (cell and self.is_own(cell)):
            raise UnsharedObject
        if cell:
            return Changes(stores=frozenset([cell]))
        return Changes(anywhere=True) if anchor is None else Changes(objects=frozenset([anchor]))

    def _to_shadow(self, side: int, entry: Entry) -> Changes:
        assert isinstance(entry, Marking | MarkingByCallee | Forgetting)
        marks = entry.marks if isinstance(entry, Forgetting) else frozenset([entry.mark])
        if marks & self._needed_marks[side]:
            raise NoProof
        if isinstance(entry, Forgetting) or (isinstance(entry, Marking) and not entry.is_set):
            # To keep a mark that the target has lost only gives the target more UB.
            return Changes(forgotten=marks if side == SOURCE else frozenset())
        return Changes(source_marks=marks) if side == SOURCE else Changes(target_marks=marks)

    @cached_property
    def _needed_marks(self) -> list[set[Mark]]:
        """For each side, the marks that do more than cause UB, as by saying what is initialized."""
        searches = (paths.side.executable.steps_of(FindMark) for paths in self.entry.paths)
        return [{mark for s in some if not s.is_clash for mark in s.marks} for some in searches]


def _added(old: Log, new: Log) -> Log:
    if any(a is not b for a, b in zip(old, new, strict=False)):
        raise NoProof
    return new[len(old) :]


def _may_write_undef(entry: _Write) -> bool:
    if isinstance(entry, write_log.Fill):
        return entry.value is None or bool(entry.value.picks)
    return isinstance(entry, write_log.Copy) or bool(entry.picks)
