"""The solver's bundle in the open world: its memory is a log of writes."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from math import gcd
from typing import Self

import z3

from ukernel.engines.interpreter.bundle import Known
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.solver.open_world.environment import PADDED, NamedObject
from ukernel.engines.solver.open_world.side import Side, SymbolicObjects, Touch
from ukernel.engines.solver.open_world.write_log import (
    Byte,
    Copy,
    Fill,
    Havoc,
    Lifetime,
    Location,
    Log,
    LogReader,
    Store,
    joined,
)
from ukernel.engines.solver.paths import Paths
from ukernel.engines.solver.runs import SolverValue, picks_of
from ukernel.engines.solver.terms import Formula, Term, same
from ukernel.ir.layout import size_in_bits, store_size
from ukernel.ir.nodes import Op
from ukernel.ir.types import POINTER, PointerType, Type, leaf_widths
from ukernel.semantics import steps
from ukernel.semantics.objects import ANY, NULL, WILD, Filler, ObjectKind

# About what it costs to move one byte. An access cannot stop halfway, so a vast one is not begun.
_BYTE_COST, _FEW_BYTES = 2_000, 512


class OpenPaths(Paths):
    def __init__(self, side: Side) -> None:
        super().__init__(side.run)
        self.side, self.environment = side, side.environment
        self.log: Log = ()
        self.lifetimes: Log = ()
        self.shadow: Log = ()
        # For each local, when the environment may have a pointer to it.
        self.escaped: Mapping[int, Formula] = {}
        # The stack objects, each with how many calls were active when it was made.
        self.stack: Mapping[int, int] = {}
        # How many calls to unknown functions were events.
        self.clock = 0

    @property
    def symbolic_objects(self) -> SymbolicObjects:
        return SymbolicObjects(self.side, self.lifetimes, self.escaped)

    @property
    def global_havocs(self) -> set[tuple[str, int]]:
        """The events and loops that may have written anywhere. Both sides name them alike."""
        havocs = (entry for entry in self.log if isinstance(entry, Havoc))
        return {(each.callee, each.instance.get_id()) for each in havocs if each.objects is None}

    def _joined(self, other: Self, condition: Formula) -> Self:
        both, terms = super()._joined(other, condition), self.terms
        both.log = joined(terms, condition, self.log, other.log)
        both.lifetimes = joined(terms, condition, self.lifetimes, other.lifetimes)
        both.shadow = joined(terms, condition, self.shadow, other.shadow)
        ours, theirs = self.escaped, other.escaped
        both.escaped = {
            id: terms.if_else(condition, ours.get(id, terms.false), theirs.get(id, terms.false))
            for id in {**ours, **theirs}
        }
        both.stack = {**self.stack, **other.stack}
        return both

    def select(self, step: steps.Select) -> None:
        condition, *arms = self.read(step.reads)
        if not condition.picks and not self.side.executable.has_loops:
            is_of_pointers = [arm.bits.size() for arm in arms] == [*leaf_widths(POINTER)] * 2
            holds, is_source = self.terms.is_set(condition.bits), self.side.target is not None
            self.run.oracle.switches.note_select(holds, is_source, is_of_pointers)
        super().select(step)

    def take(self, step: steps.Concrete | steps.Expose) -> None:
        true, operands = self.terms.true, [each.bits for each in self.read(step.reads)]
        match step:
            case steps.Read() | steps.Write() if self._is_too_large(step):
                self.give_up(Limit(Reason.SOLVER_OUT_OF_BUDGET))
            case steps.Read():
                at = self._place(operands[0], operands[1], step.align)
                pieces = (self.load(at.plus(offset), type) for offset, type in step.pieces)
                self.write(step.writes, [self.known_if_plain(v) for piece in pieces for v in piece])
            case steps.Write():
                at = self._place(operands[0], operands[1], step.align)
                rest = iter(self.read(step.reads[2:]))
                for offset, type in step.pieces:
                    self.store(at.plus(offset), type, list(islice(rest, len(leaf_widths(type)))))
            case steps.Allocate():
                self.write(step.writes, [Known(self._allocate(step, operands[0]), 32)])
            case steps.Locate():
                self.write(step.writes, [Known(self.side.globals[step.symbol], 32)])
            case steps.Expose():
                self.escape(self.read(step.reads)[0])
            case steps.Release():
                self.release(operands[0])
            case steps.Renew():
                self.lifetimes += (Lifetime(true, operands[0], True),)
                self._fill_object(operands[0], step.filler)
            case steps.Clear():
                at, value = self._place(*operands[:2]), self.filler(step.filler)
                self._append(Fill(true, at, z3.simplify(operands[2]), value))
            case steps.Fill():
                at, value = self._place(*operands[:2]), self.read(step.reads)[3]
                self._append(Fill(true, at, z3.simplify(operands[2]), value))
            case steps.Move():
                to, source = self._place(*operands[:2]), Location.of(*operands[2:4])
                if not self._is_private(to.object):
                    self._escape_all_stored()
                self._append(Copy(true, to, z3.simplify(operands[4]), source, self.log))

    def _place(self, object: Term, offset: Term, align: int = 1) -> Location:
        """A fixed place in a global is as aligned as the global lets it be, promised or not."""
        at = Location.of(object, offset, align)
        is_fixed = at.base is None and z3.is_bv_value(object)
        named = self.environment.globals.get(object.as_long()) if is_fixed else None
        return replace(at, align=max(align, gcd(named.align, at.shift))) if named else at

    def _append(self, entry: Fill | Copy) -> None:
        self.log += (self.reading().as_store(entry),)

    # Lifetimes

    def _allocate(self, step: steps.Allocate, size: Term) -> int:
        side, site = self.side, step.op if isinstance(step.op, Op) else None
        key: object = side, len(side.locals)
        if site and site in side.sites:
            key = side.sites[site], side.made[site]
            side.made[site] += 1
        id = self.environment.id_for(key)
        side.private.update([] if site in side.sites else [id])
        address = self.run.pick(64, ("address",))
        self.run.choices.append(address)
        side.locals[id] = NamedObject(step.name, step.kind, z3.simplify(size), step.align, address)
        side.births[id] = self.lifetimes
        if step.kind is ObjectKind.STACK:
            self.stack = {**self.stack, id: len(self.frames)}
        self._fill_object(self.environment.id(id), step.filler)
        return id

    def release(self, object: Term) -> None:
        self.lifetimes += (Lifetime(self.terms.true, object, False),)
        self.side.mortal.update(id for id, _ in self.side.named(object))
        if same(self.side.is_a(object, [ObjectKind.STACK]), self.terms.true):
            self._fill_object(object, "poison")
        else:
            self.side.frees = True

    def release_stack(self, after: int | None = None) -> None:
        """A function returns, or drops what it has put on the stack after some object."""
        order = list(self.side.locals)
        younger = order if after is None else order[order.index(after) + 1 :]
        dying = [id for id in younger if self.stack.get(id) == len(self.frames)]
        for id in dying:
            self.release(self.environment.id(id))
        self.stack = {id: depth for id, depth in self.stack.items() if id not in dying}

    def _fill_object(self, object: Term, filler: Filler) -> None:
        start = Location(object, None, 0)
        self.log += (Fill(self.terms.true, start, self.side.size(object), self.filler(filler)),)

    def filler(self, filler: Filler) -> SolverValue | None:
        if filler == "undef" and self.side.executable.semantics.undef == "frozen":
            self.give_up(Limit(Reason.FROZEN_MEMORY))
        return None if filler == "undef" else self.constant(filler, 8)

    # Escape

    def escape(self, object: SolverValue) -> None:
        """To think that a local has escaped, when it has not, only gives a callee more powers."""
        environment, terms = self.environment, self.terms
        escaped = dict(self.escaped)
        for id, _ in self.side.named(object.bits):
            if id in self.side.locals:
                self.side.given_away.add(id)
                is_it = environment.are_one(object.bits, environment.id(id))
                before = terms.true if object.picks else escaped.get(id, terms.false)
                escaped[id] = terms.any([before, is_it])
        self.escaped = escaped

    def _is_private(self, object: Term) -> bool:
        """Whether it is a local that the environment never gets to see."""
        pointees = self.environment.points_to(object)
        private = self.side.private
        return pointees is not None and all(0 <= id <= ANY or id in private for id in pointees)

    def _escape_all_stored(self) -> None:
        for entry in self.log:
            if isinstance(entry, Store) and entry.type == POINTER:
                self.escape(entry.values[0])

    # Loads and stores

    def store(self, at: Location, type: Type, values: Sequence[SolverValue]) -> None:
        if type == POINTER and not self._is_private(at.object):
            self.escape(values[0])
        self.side.visits.append(Touch(self.guard, at, store_size(type), type))
        self.log += (stored(self.side, at, type, values),)

    def _require_no_narrow_address(self, bytes: Sequence[Byte]) -> None:
        """Locals are placed among 64-bit addresses, whose low bits need not tell them apart."""
        stored = (entry.type for entry in self.log if isinstance(entry, Store))
        is_narrow = any(isinstance(type, PointerType) and type.width < 64 for type in stored)
        for byte in bytes if is_narrow else ():
            for id in (id for id, _ in self.side.named(byte.provenance) if id in self.side.locals):
                is_it = self.environment.are_one(byte.provenance, self.environment.id(id))
                self.end_where(is_it, Limit(Reason.NARROW_POINTER_AS_NUMBER))

    def reading(self, type: Type | None = None) -> LogReader:
        def note(at: Location, size: int) -> None:
            self.side.visits.append(Touch(self.guard, at, size, type))

        return LogReader(self.environment, self.run, self.side.initial, note)

    def _is_too_large(self, step: steps.Read | steps.Write) -> bool:
        size = sum(store_size(type) for _, type in step.pieces)
        return (size - _FEW_BYTES) * _BYTE_COST > self.run.oracle.meter.left

    def load(self, at: Location, type: Type) -> list[SolverValue]:
        if type == POINTER:
            return self._load_pointer(at, type)
        terms, reading = self.terms, self.reading(type)
        bytes = reading.bytes(self.log, at, store_size(type))
        self._require_no_narrow_address(bytes)
        for _, store in reading.stores:
            # To read a pointer as a number exposes its object, as ptrtoint does.
            for byte in store.bytes if store.type in (POINTER, None) else ():
                self.escape(SolverValue(byte.provenance, terms.false, store.picks))
        for condition, store in reading.stores:
            own, are_its = store.type or type, map(operator.is_, bytes, store.bytes)
            if store.values and leaf_widths(own) == leaf_widths(type) and all(are_its):
                return list(store.values)
            if own != type and any(size_in_bits(each) % 8 for each in (type, own)):
                self.end_where(condition, Limit(Reason.PARTIAL_BYTE))
        whole = terms.concat_of_choices(self.side.in_order([byte.bits for byte in bytes]))
        picks = tuple(reading.picks.values())
        poison, widths = terms.any(byte.poison for byte in bytes), leaf_widths(type)
        # The first lane of a vector such as <8 x i1> lies where the first byte does.
        starts = self.side.in_order([sum(widths[:place]) for place in range(len(widths))])
        lanes = map(partial(terms.extract, whole), starts, widths)
        if all(z3.is_bv_value(byte.bits) for byte in bytes):
            lanes = map(z3.simplify, lanes)
        return [SolverValue(lane, poison, picks) for lane in lanes]

    def _load_pointer(self, at: Location, type: Type) -> list[SolverValue]:
        """A pointer that is read as it was stored needs no detour through its address."""
        terms, reading, wholes = self.terms, self.reading(type), []
        log, size = self.log, store_size(type)
        for place in reversed(range(len(log))):
            hits = reading.hits(log[place], at, size)
            if not hits:
                continue
            entry, condition = log[place], hits[0][1]
            if not isinstance(entry, Store) or entry.type != POINTER or len(hits) != size:
                log = log[: place + 1]
                break
            wholes.append((condition, entry.values))
            if same(condition, terms.true):
                break
        else:
            log = ()
        if wholes and same(wholes[-1][0], terms.true):
            object, offset = wholes.pop()[1]
        else:
            object, offset = self._pointer_in(reading.bytes(log, at, size))
        for condition, (own_object, own_offset) in reversed(wholes):
            object = self.either(condition, own_object, object)
            offset = self.either(condition, own_offset, offset)
        return [replace(half, picks=tuple(reading.picks.values())) for half in (object, offset)]

    def _pointer_in(self, bytes: Sequence[Byte]) -> tuple[SolverValue, SolverValue]:
        terms, id, width = self.terms, self.environment.id, 8 * len(bytes)
        address = terms.concat(self.side.in_order([byte.bits for byte in bytes]))
        first = bytes[0].provenance
        if all(z3.is_bv_value(byte.bits) for byte in bytes):
            address = z3.simplify(address)
        alike = (terms.equals(first, byte.provenance) for byte in bytes[1:])
        is_real = (terms.no(terms.equals(first, id(n))) for n in (NULL, PADDED))
        has_object = terms.all([*alike, *is_real])
        number = terms.if_else(terms.equals(address, terms.constant(0, width)), id(NULL), id(WILD))
        object = terms.if_else(has_object, first, number)
        poison = terms.any(byte.poison for byte in bytes)
        start = self.side.address(object)
        if width < 64 and not z3.is_bv_value(start):
            start = terms.extract(start, 0, width)
        offset = address if z3.is_bv_value(start) else terms.subtract(address, start, width)
        offset = z3.SignExt(64 - width, offset) if width < 64 else offset
        return SolverValue(object, poison), SolverValue(offset, poison)


def stored(side: Side, at: Location, type: Type, values: Sequence[SolverValue]) -> Store:
    terms, size = side.environment.terms, store_size(type)
    provenance = side.environment.id(PADDED if size_in_bits(type) % 8 else NULL)
    if type == POINTER:
        provenance = values[0].bits
        whole = z3.simplify(side.address(provenance) + values[1].bits)
    else:
        whole = terms.concat(side.in_order([value.bits for value in values]))
        whole = terms.resize(whole, whole.size(), 8 * size) if whole.size() < 8 * size else whole
    poison = terms.any(value.poison for value in values)
    bytes = [Byte(terms.extract(whole, 8 * place, 8), poison, provenance) for place in range(size)]
    return Store(terms.true, at, type, values, side.in_order(bytes), picks_of(values))
