"""Races between lanes in the open world, by the rule of interpreter/shadow_cells.py."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import z3

from ukernel.engines.limits import Limit, Reason
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.write_log import Entry, Location, Log, joined
from ukernel.engines.solver.terms import Formula, Term, same
from ukernel.ir.layout import store_size
from ukernel.semantics import steps
from ukernel.semantics.memory.access import LARGEST_OBJECT
from ukernel.semantics.objects import ObjectKind


@dataclass(frozen=True, eq=False)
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
