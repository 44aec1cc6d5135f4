"""Shadow memory in the open world: a log of marks, with an entry for each access that left one."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import z3

from ukernel.attributes import shadow_memory
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.solver.open_world.environment import Wish
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.write_log import Entry, Fill, Havoc, Location, Log, joined
from ukernel.engines.solver.runs import SolverValue, first_pick
from ukernel.engines.solver.terms import Formula, Term, same
from ukernel.ir.layout import store_size
from ukernel.ir.types import OBJECT
from ukernel.records import record
from ukernel.semantics import steps
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.memory.access import LARGEST_OBJECT
from ukernel.semantics.objects import ObjectKind

# A stretch of up to this many bytes may be looked at byte by byte.
_SHORT = 64
_FEW_WAYS = 8


@record(eq=False)
class Stretch:
    at: Location
    size: Term

    @property
    def length(self) -> int | None:
        return self.size.as_long() if z3.is_bv_value(self.size) else None

    @property
    def bytes(self) -> list[Location] | None:
        length = self.length
        return None if length is None or length > _SHORT else [*map(self.at.plus, range(length))]


@record(eq=False)
class Marking(Entry):
    mark: shadow_memory.Mark
    stretch: Stretch
    is_set: bool


@record(eq=False)
class MarkingByCallee(Entry):
    mark: shadow_memory.Mark
    touches: Callable[[Stretch], Formula]


@record(eq=False)
class Forgetting(Entry):
    marks: frozenset[shadow_memory.Mark]


def take(step: shadow_memory.Shadowing, paths: OpenPaths) -> None:
    terms = paths.terms
    if isinstance(step, shadow_memory.Forget):
        if any(getattr(entry, "mark", None) in step.marks for entry in paths.shadow):
            paths.shadow += (Forgetting(terms.true, step.marks),)
        return
    if isinstance(step, shadow_memory.CopyMarks):
        _copy_marks(step, paths)
        return
    assert isinstance(step, shadow_memory.SetMark | shadow_memory.FindMark)
    # The access is UB unless all picks agree.
    object, offset, size, bit = map(first_pick, paths.read(step.reads))
    stretch = Stretch(Location.of(object, offset, step.align), z3.simplify(size))
    counts = terms.is_set(bit)
    if isinstance(step, shadow_memory.FindMark):
        found = terms.all([counts, has_mark(paths, stretch, step.marks)])
        answer = SolverValue(terms.as_bit(found), terms.false)
        paths.write(step.writes, [paths.known_if_plain(answer)])
    elif not same(counts, terms.false):
        paths.shadow += (Marking(counts, step.mark, stretch, step.is_set),)


def _copy_marks(step: shadow_memory.CopyMarks, paths: OpenPaths) -> None:
    """One entry stands for all the bytes, by asking what the log said of the old mark just now."""
    then = paths.clone()
    then.shadow = ()
    for entry in paths.shadow:
        if isinstance(entry, Forgetting) and step.old in entry.marks:
            then.shadow = () if same(entry.guard, paths.terms.true) else (*then.shadow, entry)
        elif getattr(entry, "mark", None) == step.old:
            then.shadow += (entry,)
    if then.shadow:
        touches = partial(has_mark, then, marks=[step.old])
        paths.shadow += (MarkingByCallee(paths.terms.true, step.new, touches),)


def has_mark(paths: OpenPaths, stretch: Stretch, marks: Collection[shadow_memory.Mark]) -> Formula:
    terms, pieces = paths.terms, [stretch]
    if any(isinstance(e, Marking) and e.mark in marks and not e.is_set for e in paths.shadow):
        if stretch.bytes is None:
            paths.give_up(Limit(Reason.LONG_MARKED_STRETCH))
        pieces = [Stretch(at, terms.constant(1, 64)) for at in stretch.bytes or ()]
    return terms.any(_last_word(paths, piece, mark) for mark in sorted(marks) for piece in pieces)


def _last_word(paths: OpenPaths, stretch: Stretch, mark: shadow_memory.Mark) -> Formula:
    """That the latest entry about this mark and these bytes has set it."""
    terms, found = paths.terms, paths.terms.false
    paths.run.meter.spend(len(paths.shadow) // 16)
    for entry in paths.shadow:
        if isinstance(entry, Forgetting) and mark in entry.marks:
            found = terms.unless(found, entry.guard)
        elif isinstance(entry, MarkingByCallee) and entry.mark == mark:
            found = terms.any([found, terms.all([entry.guard, entry.touches(stretch)])])
        elif isinstance(entry, Marking) and entry.mark == mark:
            meets = terms.all([entry.guard, _overlap(paths, stretch, entry.stretch)])
            found = terms.any([found, meets]) if entry.is_set else terms.unless(found, meets)
    return found


def _overlap(paths: OpenPaths, one: Stretch, other: Stretch) -> Formula:
    terms, is_there = paths.terms, paths.environment.are_one(one.at.object, other.at.object)
    if same(is_there, terms.false):
        return is_there
    if one.length is not None and other.length is not None:
        distances = range(1 - one.length, other.length) if one.length and other.length else range(0)
        if (distance := one.at.beyond(other.at)) is not None:
            return is_there if distance in distances else terms.false
        # Two aligned accesses overlap in few ways, which are the same that a load asks about.
        step = min(one.at.align, other.at.align)
        ways = distances[-distances.start % step :: step]
        if not ways[_FEW_WAYS:]:
            near = terms.any(one.at.is_beyond(other.at, way, terms) for way in ways)
            return terms.all([is_there, near])

    def starts_in(a: Stretch, b: Stretch) -> Formula:
        distance = terms.subtract(a.at.offset(terms), b.at.offset(terms), 64)
        return terms.all([a.size != 0, terms.is_below(distance, b.size)])

    return terms.all([is_there, terms.any([starts_in(one, other), starts_in(other, one)])])


# Unknown callees


def as_seen_by(step: shadow_memory.WatchedCall, paths: OpenPaths) -> OpenPaths:
    """The same executions, with poison in each byte that it would be UB for the callee to read."""
    seen, poison = paths.clone(), paths.constant("poison", 8)
    for each in step.certain:
        for guard, stretch in _marked(paths, [each.rival_written]):
            seen.log += (seen.reading().as_store(Fill(guard, stretch.at, stretch.size, poison)),)
    return seen


@dataclass
class CalleeAccesses:
    """One byte is enough to show a clash. So the environment names a byte for each call, the
    *probe*, and says whether the callee reads it. The callee's writes are known anyway."""

    step: shadow_memory.WatchedCall
    paths: OpenPaths
    instance: Term
    may_read: Callable[[Term], Formula]
    havoc: Havoc | None

    def __post_init__(self) -> None:
        terms = self.terms = self.paths.terms
        self.probe = Location(self._choice("probes", OBJECT.width), self._choice("at", 64), 0)
        self.is_read = terms.is_set(self._choice("reads", 1))
        self.paths.environment.wish(Wish.CALLS_RETURN, terms.no(self.is_read))

    def _choice(self, name: str, width: int, *more: Term) -> Term:
        operands = [self.instance, *more]
        return self.paths.environment.choice(f"{self.step.callee} {name}", operands, width)

    def note(self) -> None:
        paths, terms = self.paths, self.terms
        for each in self.step.exclusions:
            reads, writes = partial(self._reads, each), partial(self._writes, each)
            rivals = (reads, [each.rival_written]), (writes, [each.rival_read, each.rival_written])
            clashes = terms.any(
                terms.all([guard, touches(stretch)])
                for touches, marks in rivals
                for guard, stretch in (*_marked(paths, marks), *self._by_callees(marks))
            )
            paths.where(clashes).stop(UndefinedBehavior(self.step.cause(each.reason)))
            paths.guard = terms.unless(paths.guard, clashes)
            paths.shadow += (
                MarkingByCallee(terms.true, each.read, reads),
                MarkingByCallee(terms.true, each.written, writes),
            )

    def _by_callees(self, marks: Sequence[shadow_memory.Mark]) -> Iterator[tuple[Formula, Stretch]]:
        """The probe, if an earlier callee has left a mark there."""
        if any(isinstance(e, MarkingByCallee) and e.mark in marks for e in self.paths.shadow):
            probe = Stretch(self.probe, self.terms.constant(1, 64))
            yield has_mark(self.paths, probe, marks), probe

    def _applies(self, exclusion: shadow_memory.Exclusion, at: Location) -> Formula:
        terms = self.terms
        if exclusion.way is None:
            return terms.true
        place, is_based = exclusion.way
        uses_it = terms.is_set(self._choice(f"uses {place}", 1, at.object, at.offset(terms)))
        return uses_it if is_based else terms.no(uses_it)

    def _probed_in(self, stretch: Stretch) -> tuple[Formula, Location]:
        terms, at = self.terms, replace(self.probe, object=stretch.at.object)
        distance = terms.subtract(at.offset(terms), stretch.at.offset(terms), 64)
        return terms.is_below(distance, stretch.size), at

    def _reads(self, exclusion: shadow_memory.Exclusion, stretch: Stretch) -> Formula:
        terms, (is_inside, at) = self.terms, self._probed_in(stretch)
        is_there = terms.all([terms.equals(at.object, self.probe.object), is_inside])
        may_read = self.may_read(at.object)
        return terms.all([self.is_read, is_there, may_read, self._applies(exclusion, at)])

    def _writes(self, exclusion: shadow_memory.Exclusion, stretch: Stretch) -> Formula:
        terms, environment, found = self.terms, self.paths.environment, []
        if self.havoc is None:
            return terms.false
        bytes = [(terms.true, at) for at in stretch.bytes or ()] or [self._probed_in(stretch)]
        for is_inside, at in bytes:
            is_written = self.havoc.has_written(environment, at.object, at.offset(terms))
            environment.wish(Wish.CALLS_LEAVE_MEMORY, terms.no(is_written))
            found.append(terms.all([is_inside, is_written, self._applies(exclusion, at)]))
        object = stretch.at.object
        # To free an object changes every byte of it.
        frees = [self.havoc.may_free(object), self.havoc.has_freed(environment, object)]
        frees += [stretch.size != 0, self._applies(exclusion, stretch.at)]
        writes = [self.havoc.may_write(object), terms.any(found)]
        return terms.any([terms.all(writes), terms.all(frees)])


def _marked(
    paths: OpenPaths, marks: Sequence[shadow_memory.Mark]
) -> Iterator[tuple[Formula, Stretch]]:
    """The stretches that have one of these marks, which no step takes from single bytes."""
    terms, is_kept = paths.terms, paths.terms.true
    for entry in reversed(paths.shadow):
        if isinstance(entry, Forgetting) and marks[0] in entry.marks:
            is_kept = terms.unless(is_kept, entry.guard)
        elif isinstance(entry, Marking) and entry.mark in marks:
            yield terms.all([is_kept, entry.guard]), entry.stretch


# Races between lanes, by the rule of interpreter/shadow_cells.py


@record(eq=False)
class _Touch(Entry):
    lane: int
    at: Location
    size: int | Term
    writes: bool


class LanePaths(OpenPaths):
    # What the lanes have touched since the last barrier.
    touched: Log = ()

    def _joined(self, other: Self, condition: Formula) -> Self:
        both = super()._joined(other, condition)
        both.touched = joined(self.terms, condition, self.touched, other.touched)
        return both

    def take(self, step: steps.Concrete | steps.Expose) -> None:
        if isinstance(step, steps.Fence):
            self.touched = ()
        elif isinstance(step, steps.Concrete) and step.lane is not None:
            for at, size, writes in self._stretches(step):
                if not same(self.side.is_a(at.object, [ObjectKind.TENSOR]), self.terms.true):
                    self._touch(_Touch(self.terms.true, step.lane, at, size, writes), step)
        super().take(step)

    def _stretches(self, step: steps.Concrete) -> Iterator[tuple[Location, int | Term, bool]]:
        match step, [each.bits for each in self.read(step.reads[: step.needs])]:
            case steps.Read() | steps.Write(), (object, offset):
                start = Location.of(object, offset)
                for at, type in step.pieces:
                    yield start.plus(at), store_size(type), isinstance(step, steps.Write)
            case steps.Clear() | steps.Fill(), (object, offset, size):
                yield Location.of(object, offset), size, True
            case steps.Move(), (object, offset, source, first, size):
                yield Location.of(source, first), size, False
                yield Location.of(object, offset), size, True
            case steps.Release() | steps.Renew(), (object,):
                yield Location(object, None, 0), LARGEST_OBJECT, True

    def _touch(self, touch: _Touch, step: steps.Concrete) -> None:
        races = [
            self._meet(touch, other)
            for other in self.touched
            if isinstance(other, _Touch) and other.lane != touch.lane
            if touch.writes or other.writes
        ]
        self.run.meter.spend(len(races) // 4)
        limit = Limit(Reason.POSSIBLE_RACE).at(step.op.position)
        self.end_where(self.terms.any(races), limit)
        self.touched += (touch,)

    def _meet(self, one: _Touch, other: _Touch) -> Formula:
        terms, distance = self.terms, one.at.beyond(other.at)
        is_one_object = self.environment.are_one(one.at.object, other.at.object)
        is_there = terms.all([other.guard, is_one_object])
        if same(is_there, terms.false):
            return is_there
        if distance is not None and isinstance(one.size, int) and isinstance(other.size, int):
            return is_there if -one.size < distance < other.size else terms.false
        ahead = one.at.offset(terms) - other.at.offset(terms)
        overlap = z3.Or(z3.ULT(ahead, other.size), z3.ULT(-ahead, one.size))
        return terms.all([is_there, z3.simplify(overlap)])
