"""Shadow memory for concrete cells: marks on bytes, which reveal races and broken attributes.

attributes/shadow_memory.py says what the marks of attributes such as noalias mean. All marks are
kept as ranges, each with a bit that says in which executions of the bundle it is marked.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import product
from typing import Generic

from ukernel.attributes.shadow_memory import (
    CopyMarks,
    FindMark,
    Forget,
    Mark,
    SetMark,
    Shadowing,
    WatchedCall,
)
from ukernel.engines.interpreter.bundle import Known, V
from ukernel.engines.interpreter.cell_memory import CellAccess, Pieces
from ukernel.engines.interpreter.cells import MarkedRange
from ukernel.engines.limits import Limit, Reason
from ukernel.ir.layout import store_size
from ukernel.ir.types import I1
from ukernel.semantics import steps
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.notation import name_lanes
from ukernel.semantics.objects import ObjectKind

_NO, _YES = Known(0, 1), Known(1, 1)
# The marks on what a lane has accessed since the last barrier. No attribute's mark is negative.
_READ, _WRITTEN = -2, -1


@dataclass
class ShadowCells(Generic[V]):
    """The marks of one lane. Each lane makes its own call, and so has its own promises."""

    access: CellAccess[V]
    lane: int = 0

    @property
    def ranges(self) -> dict[MarkedRange, V | Known]:
        return self.access.bundle.memory.shadow

    def take(self, step: Shadowing, numbers: Sequence[int]) -> None:
        bundle = self.access.bundle
        bundle.charge_easy_step()
        match step, numbers:
            case Forget(), _:
                for each in [s for s in self.ranges if s.mark in step.marks]:
                    if each.lane == self.lane:
                        del self.ranges[each]
            case CopyMarks(), _:
                for each in [s for s in self.ranges if (s.lane, s.mark) == (self.lane, step.old)]:
                    copy = each._replace(mark=step.new)
                    bit = self._any([self.ranges[each], self.ranges.get(copy, _NO)])
                    if bit is _YES:
                        self._mark(copy)
                    else:
                        self.ranges[copy] = bit
            case SetMark(), (id, start, size, 1) if size:
                change = self._mark if step.is_set else self._unmark
                change(MarkedRange(self.lane, step.mark, id, start, start + size))
            case FindMark(), (id, start, size, counts):
                found = self._find(step.marks, id, start, start + size * counts)
                bundle.write(step.writes, [found])

    def watch_for_races(self, step: steps.Concrete, numbers: Sequence[int]) -> None:
        """In a race two lanes touch one byte, one of them writes it, and no barrier lies between.

        It gives up there, for what comes of a race depends on how fast each lane is.
        """
        bundle, objects = self.access.bundle, self.access.bundle.memory.objects
        if isinstance(step, steps.Fence):
            bundle.memory.shadow = {old: bit for old, bit in self.ranges.items() if old.mark >= 0}
        for id, start, end, writes in stretches_of(step, numbers):
            if step.lane is None or id not in objects or objects[id].kind is ObjectKind.TENSOR:
                continue
            clashing = (_READ, _WRITTEN) if writes else (_WRITTEN,)
            rivals = [
                other
                for other in self.ranges
                if other.lane != step.lane and other.object == id and other.mark in clashing
                if max(start, other.start) < min(end, other.end)
            ]
            for rival in sorted(rivals):
                both = name_lanes([step.lane, rival.lane])
                limit = Limit(Reason.RACE, (both, objects[id].name)).at(step.op.position)
                bundle.give_up_if(bundle.spread(self.ranges[rival]), limit)
                if bundle.is_empty:
                    return
            mark = _WRITTEN if writes else _READ
            self.ranges[MarkedRange(step.lane, mark, id, start, end)] = _YES

    def note_writes_by(self, call: WatchedCall, id: int, pieces: Pieces) -> None:
        """An unknown callee writes these bytes. That is UB if a mark forbids it."""
        bundle = self.access.bundle
        for (start, type), each in product(pieces, call.certain):
            end = start + store_size(type)
            marks = each.rival_read, each.rival_written
            clashes = self._find(marks, id, start, end)
            if clashes is _YES:
                bundle.stop(UndefinedBehavior(call.cause(each.reason)))
            elif clashes is not _NO:
                meaning = partial(_ub_if, reason=each.reason)
                self.access.run(meaning, (I1, [clashes]))
            if bundle.is_empty:
                return
            self._mark(MarkedRange(self.lane, each.written, id, start, end))

    def _touching(self, new: MarkedRange) -> list[MarkedRange]:
        """The ranges with the same mark that overlap it or border on it."""
        alike = (old for old in self.ranges if old[:3] == new[:3])
        return [old for old in alike if old.start <= new.end and new.start <= old.end]

    def _mark(self, new: MarkedRange) -> None:
        # Neighbors are coalesced, so a loop over an array leaves a single range.
        for old in self._touching(new):
            if _is(self.ranges[old], _YES):
                new = new._replace(start=min(old.start, new.start), end=max(old.end, new.end))
        for old in self._touching(new):
            if new.start <= old.start and old.end <= new.end:
                del self.ranges[old]
        self.ranges[new] = _YES

    def _unmark(self, gone: MarkedRange) -> None:
        for old in self._touching(gone):
            if old.start < gone.end and gone.start < old.end:
                bit = self.ranges.pop(old)
                for rest in (old._replace(end=gone.start), old._replace(start=gone.end)):
                    if rest.start < rest.end:
                        self.ranges[rest] = self._any([bit, self.ranges.get(rest, _NO)])

    def _find(self, marks: Collection[Mark], id: int, start: int, end: int) -> V | Known:
        """A bit that says whether any of these bytes has any of these marks."""
        marked = (old for old in self.ranges if old.mark in marks)
        own = (old for old in marked if (old.lane, old.object) == (self.lane, id))
        found = (old for old in own if max(start, old.start) < min(end, old.end))
        return self._any([self.ranges[old] for old in found])

    def _any(self, bits: Sequence[V | Known]) -> V | Known:
        if any(_is(bit, _YES) for bit in bits):
            return _YES
        first, *rest = [bit for bit in bits if not _is(bit, _NO)] or [_NO]
        if not rest:
            return first

        def meaning(flow: Flow, *given: SymbolicValue) -> list[SymbolicValue]:
            return [reduce(lambda a, b: flow.select(a, a, b), given)]

        return self.access.run(meaning, *((I1, [bit]) for bit in (first, *rest)))[0]


def _ub_if(flow: Flow, bit: SymbolicValue, reason: str) -> list[SymbolicValue]:
    flow.ub_if(bit, reason)
    return []


def _is(bit: object, known: Known) -> bool:
    return isinstance(bit, Known) and bit.number == known.number


def stretches_of(
    step: steps.Concrete, numbers: Sequence[int]
) -> Iterator[tuple[int, int, int, bool]]:
    """The bytes that a step accesses: each range's object, start, end, and whether it writes."""
    match step, numbers:
        case steps.Read() | steps.Write(), (id, offset):
            for at, type in step.pieces:
                yield id, offset + at, offset + at + store_size(type), isinstance(step, steps.Write)
        case steps.Clear() | steps.Fill(), (id, offset, size):
            yield id, offset, offset + size, True
        case steps.Move(), (id, offset, source, start, size):
            yield source, start, start + size, False
            yield id, offset, offset + size, True
        case steps.Release() | steps.Renew(), (id,):
            yield id, 0, 1 << 64, True
