"""The memory that the environment sees at a return or a call, and when two such views agree.

Both sides begin with the same memory. So they can differ only where one of them has written.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import z3

from ukernel.engines.solver.open_world.environment import PADDED, NamedObject, Wish
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.write_log import Copy, Fill, Havoc, Lifetime, Location, Store
from ukernel.engines.solver.oracle import Undecided
from ukernel.engines.solver.runs import Agreement, SolverValue
from ukernel.engines.solver.terms import Formula, Term, same
from ukernel.ir.layout import size_in_bits
from ukernel.ir.types import Type
from ukernel.records import record
from ukernel.semantics.objects import ANY, ObjectKind

# A local of up to this many bytes is compared byte by byte, most of which then needs no solver.
_SMALL_LOCAL = 64

# When some bytes are written, where they lie, how many they are, and the type stored there.
_Stretch = tuple[Formula, Location, int, Type | None]


@record(eq=False)
class VisibleMemory:
    paths: OpenPaths
    sees: Callable[[Term], Formula]
    # The objects that an unknown callee is handed.
    handed: tuple[Term, ...] = ()
    # What it may write, and the objects that it is handed for that. It needs room there, even if
    # it cannot see what they hold.
    writes: Callable[[Term], Formula] | None = None
    lent: tuple[Term, ...] = ()

    def beside(self, target: VisibleMemory) -> Iterator[Agreement]:
        """What must agree for this memory of the source to allow that of the target."""
        terms, paths = self.paths.terms, self.paths
        for guard, at, size, type in self._written(target):
            condition = terms.all([guard, self._both_see(at.object, target)])
            if not same(condition, terms.false):
                is_inside = terms.less(at.offset(terms), paths.side.size(at.object), 64)
                is_alive = paths.side.is_alive(at.object, paths.lifetimes)
                condition = terms.all([condition, is_alive, terms.is_set(is_inside)])
                ours, theirs = (each._bytes(at, size, type) for each in (self, target))
                ours[2::3] = map(self._unless_a_number, ours[2::3], theirs[2::3])
                padded = zip(ours[1::3], theirs[1::3], strict=True) if _spare_bits(type) else ()
                for one, other in padded:
                    is_alike = terms.any([terms.no(condition), one.poison, one.bits == other.bits])
                    paths.environment.wish(Wish.NOT_IN_SPARE_BITS, is_alike)
                yield Agreement(condition, ours, theirs)
            if not paths.run.meter.left:
                raise Undecided
        for object in self._allocated_or_freed(target):
            if not same(condition := self._both_see(object, target), terms.false):
                least = self._align(object)
                ours, theirs = self._extent(object, least), target._extent(object, least)
                yield Agreement(condition, ours, theirs)
            if self.writes and target.writes:
                is_written = [self.writes(object), target.writes(object), terms.no(condition)]
                if not same(condition := terms.all(is_written), terms.false):
                    yield Agreement(condition, self._room(object, self), target._room(object, self))

    def _unless_a_number(self, ours: SolverValue, theirs: SolverValue) -> SolverValue:
        """A number may stand for a pointer with that address, or the reverse, since a number that
        is loaded as a pointer finds its object. So provenance counts only if both have some."""
        terms = self.paths.terms
        is_number = z3.simplify(terms.any(z3.ULE(each.bits, PADDED) for each in (ours, theirs)))
        return replace(ours, poison=terms.any([ours.poison, is_number]))

    def _both_see(self, object: Term, target: VisibleMemory) -> Formula:
        return self.paths.terms.all([self.sees(object), target.sees(object)])

    def _written(self, target: VisibleMemory) -> list[_Stretch]:
        terms, run = self.paths.terms, target.paths.run
        any_offset = run.pick(64, ("offset",))
        run.seen.append(any_offset)
        found: dict[object, _Stretch] = {}
        for guard, at, size, type in self._stretches(target, any_offset):
            key = at.key, size, _spare_bits(type)
            earlier = found.get(key, [terms.false])[0]
            found[key] = terms.any([earlier, guard]), at, size, type
        return list(found.values())

    def _stretches(self, target: VisibleMemory, any_offset: Term) -> Iterator[_Stretch]:
        true = self.paths.terms.true
        for entry in (*self.paths.log, *target.paths.log):
            if isinstance(entry, Store) and entry.picks and not entry.type:
                # Each byte of a copy may as well have been copied alone.
                size = len(entry.bytes)
                yield from ((entry.guard, entry.at.plus(at), 1, None) for at in range(size))
            elif isinstance(entry, Store):
                yield entry.guard, entry.at, len(entry.bytes), entry.type
            elif isinstance(entry, Fill | Copy):
                size = entry.size.as_long() if z3.is_bv_value(entry.size) else _SMALL_LOCAL + 1
                if size <= _SMALL_LOCAL and entry.at.base is None:
                    yield from ((entry.guard, entry.at.plus(at), 1, None) for at in range(size))
                else:
                    yield true, Location(entry.at.object, any_offset, 0), 1, None
        for object in self._havocked(target):
            yield true, Location(object, any_offset, 0), 1, None

    def _havocked(self, target: VisibleMemory) -> Iterator[Term]:
        """The objects that a callee or a loop may have written on one side and not the other."""
        for entry in (*self.paths.log, *target.paths.log):
            yield from entry.objects or () if isinstance(entry, Havoc) else ()
        yield from self.handed if self.paths.global_havocs != target.paths.global_havocs else ()

    def _allocated_or_freed(self, target: VisibleMemory) -> list[Term]:
        entries = (*self.paths.lifetimes, *target.paths.lifetimes)
        objects = [entry.object for entry in entries if isinstance(entry, Lifetime)]
        objects += [
            *self._havocked(target),
            *(self.lent if self.paths.global_havocs != target.paths.global_havocs else ()),
            *map(self.paths.environment.id, self.paths.side.locals),
        ]
        return list({object.get_id(): object for object in objects}.values())

    def _extent(self, object: Term, least: Term) -> list[SolverValue]:
        """Liveness, size and alignment. The target's local may live longer, or be more aligned."""
        side, terms = self.paths.side, self.paths.terms
        is_alive, is_over = side.is_alive(object, self.paths.lifetimes), terms.false
        if side.target:
            is_over = terms.all([terms.no(is_alive), side.is_a(object, [ObjectKind.STACK])])
        bit, size = terms.as_bit(is_alive), side.size(object)
        numbers = bit, size, terms.less(self._align(object), least, 64)
        return [SolverValue(each, is_over) for each in numbers]

    def _room(self, object: Term, source: VisibleMemory) -> list[SolverValue]:
        """Whether the object is alive, and as large and as aligned as in the source."""
        side, terms = self.paths.side, self.paths.terms
        is_alive = side.is_alive(object, self.paths.lifetimes)
        numbers = (
            terms.as_bit(is_alive),
            terms.less(side.size(object), source.paths.side.size(object), 64),
            terms.less(self._align(object), source._align(object), 64),
        )
        is_free = terms.no(is_alive) if self is source else terms.false
        return [SolverValue(each, is_free) for each in numbers]

    def _align(self, object: Term) -> Term:
        side, one = self.paths.side, self.paths.terms.constant(1, 64)

        def of_named(id: int, named: NamedObject) -> Term:
            return self.paths.terms.constant(named.align, 64) if id in side.locals else one

        return side.ask(object, of_named, lambda _: one, one)

    def _bytes(self, at: Location, size: int, type: Type | None) -> list[SolverValue]:
        """Three values for each byte: its bits, whether it is padded, and its provenance."""
        paths, terms, is_source = self.paths, self.paths.terms, self.paths.side.target is not None
        reading, fields = paths.reading(type), list[SolverValue]()
        bytes = reading.bytes(paths.log, at, size)
        picks = tuple(reading.picks.values())
        if spare := _spare_bits(type):
            *low, top = paths.side.in_order(bytes)
            bytes = paths.side.in_order([*low, top._replace(bits=top.bits & (0xFF >> spare))])
        for bits, poison, provenance in bytes:
            is_padded = terms.equals(provenance, paths.environment.id(PADDED))
            is_undef = terms.equals(provenance, paths.environment.id(ANY))
            is_free = terms.any([poison, is_padded, is_undef])
            fields += [
                SolverValue(bits, poison, picks),
                SolverValue(terms.as_bit(is_padded), is_free if is_source else terms.false, picks),
                SolverValue(provenance, poison, picks),
            ]
        return paths.shown(fields)


def _spare_bits(type: Type | None) -> int:
    """A store of a type such as i4 leaves them unspecified."""
    return -size_in_bits(type) % 8 if type else 0
