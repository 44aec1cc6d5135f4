"""Finds out, as a function runs, whether accesses overlap that were promised not to."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.analysis.conflicts import Conflict
from ukernel.analysis.pointers import Access, accesses_of
from ukernel.ir.nodes import Block
from ukernel.ir.types import I1, I64, StructType
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, Whole
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import LARGEST_OBJECT
from ukernel.semantics.objects import NULL
from ukernel.semantics.offsets import LARGEST, byte_count

# What one access has touched so far: an object, a range of offsets, and whether that has gaps.
FOOTPRINT = StructType((I64, I64, I64, I1))
_SEVERAL_OBJECTS = LARGEST


class Overlaps:
    """`footprints` are values of the function, which each block hands on to the next."""

    def __init__(self, flow: Flow, conflicts: Sequence[Conflict]) -> None:
        self.flow = flow
        # For each access that is watched, the conflicts that it is part of.
        self.watched: dict[Access, list[Conflict]] = {}
        for conflict in conflicts:
            for access in dict.fromkeys([conflict.one, conflict.other]):
                self.watched.setdefault(access, []).append(conflict)
        self.footprints = {access: flow.constant(FOOTPRINT, 0) for access in self.watched}
        self._arriving: dict[Block, dict[Access, Whole]] = {}

    def parameters_of(self, block: Block) -> list[Whole]:
        if block not in self._arriving:
            self._arriving[block] = {access: self.flow.fresh(FOOTPRINT) for access in self.watched}
        return list(self._arriving[block].values())

    def enter(self, block: Block) -> None:
        self.footprints = self._arriving[block]

    def note(self, operands: Sequence[Whole]) -> None:
        """The current op has run, with these operands."""
        flow = self.flow
        for access in accesses_of(flow.op):
            if access not in self.watched:
                continue
            if access.is_partial:
                flow.give_up_if(
                    flow.number(1, I1), f"it may be that {self.watched[access][0].reason}"
                )
                continue
            pointer, size = operands[access.operand], self._size(access, operands)
            if access.length is not None:
                # With a length of 0 the pointer may be anything, even poison.
                (is_empty,) = flow.compute(lambda m, size: size == 0, [size], I1)
                pointer = flow.select(is_empty, flow.constant(pointer.type, 0), pointer)
            for conflict in self.watched[access]:
                self._check(conflict, access, pointer, size)
            (grown,) = flow.compute(_grown, [pointer, size, self.footprints[access]], FOOTPRINT)
            self.footprints = self.footprints | {access: grown}

    def _size(self, access: Access, operands: Sequence[Whole]) -> Whole:
        if access.length is not None:
            return byte_count(self.flow, operands[2])
        return self.flow.number(LARGEST_OBJECT if access.size is None else access.size, I64)

    def _check(self, conflict: Conflict, access: Access, pointer: Whole, size: Whole) -> None:
        other = conflict.other if access == conflict.one else conflict.one
        operands = [pointer, size, self.footprints[other]]
        reason = conflict.reason if conflict.is_ub else None
        (may_overlap,) = self.flow.compute(_may_overlap, operands, I1, reason=reason)
        self.flow.give_up_if(may_overlap, f"it may be that {conflict.reason}")


def _may_overlap(m: Machine, *operands: Bits, reason: str | None) -> Bits:
    which, offset, size, seen, low, high, has_gaps = operands
    is_same = (which.resize(64) == seen) | (seen == _SEVERAL_OBJECTS)
    meets = (which != NULL) & is_same & (offset < high) & (low < offset + size)
    if reason:
        m.ub_if(meets & ~has_gaps, reason)
    return meets


def _grown(m: Machine, *operands: Bits) -> tuple[Bits, ...]:
    which, offset, size, seen, low, high, has_gaps = operands
    which, end, is_first = which.resize(64), offset + size, seen == NULL
    grown = (
        choose(is_first | (which == seen), which, _SEVERAL_OBJECTS),
        choose(is_first | (offset < low), offset, low),
        choose(end > high, end, high),
        has_gaps | (~is_first & ((which != seen) | (offset > high) | (end < low))),
    )
    before = (seen, low, high, has_gaps)
    return tuple(choose(which == NULL, old, new) for old, new in zip(before, grown, strict=True))
