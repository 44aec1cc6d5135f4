"""Shadow memory for concrete cells: marks on bytes, by which attributes such as noalias are
checked.

attributes/shadow_memory.py says what the marks mean. Here they are kept as ranges, each with a bit
that says in which executions of the bundle it is marked.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import product
from typing import Generic

from ukernel.attributes.shadow_memory import FindMark, Forget, Mark, SetMark, Shadowing, WatchedCall
from ukernel.engines.interpreter.bundle import Known, V
from ukernel.engines.interpreter.cell_memory import CellAccess, Pieces
from ukernel.engines.interpreter.cells import MarkedRange
from ukernel.engines.interpreter.stepping import run_inline
from ukernel.ir.layout import store_size
from ukernel.ir.types import I1
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.flow import Flow, SymbolicValue

_NO, _YES = Known(0, 1), Known(1, 1)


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
            case SetMark(), (id, start, size, 1) if size:
                change = self._mark if step.is_set else self._unmark
                change(MarkedRange(self.lane, step.mark, id, start, start + size))
            case FindMark(), (id, start, size, counts):
                found = self._find(step.marks, id, start, start + size * counts)
                bundle.write(step.writes, [found])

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
                run_inline(bundle, call.op, self.access.semantics, meaning, (I1, [clashes]))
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
        return self._any(
            [
                bit
                for each, bit in self.ranges.items()
                if each.mark in marks and (each.lane, each.object) == (self.lane, id)
                if max(start, each.start) < min(end, each.end)
            ]
        )

    def _any(self, bits: Sequence[V | Known]) -> V | Known:
        if any(_is(bit, _YES) for bit in bits):
            return _YES
        first, *rest = [bit for bit in bits if not _is(bit, _NO)] or [_NO]
        if not rest:
            return first

        def meaning(flow: Flow, *given: SymbolicValue) -> list[SymbolicValue]:
            return [reduce(lambda a, b: flow.select(a, a, b), given)]

        bundle, op, semantics = self.access.bundle, self.access.op, self.access.semantics
        operands = ((I1, [bit]) for bit in (first, *rest))
        found: V | Known = run_inline(bundle, op, semantics, meaning, *operands)[0]
        return found


def _ub_if(flow: Flow, bit: SymbolicValue, reason: str) -> list[SymbolicValue]:
    flow.ub_if(bit, reason)
    return []


def _is(bit: object, known: Known) -> bool:
    return isinstance(bit, Known) and bit.number == known.number
