"""The state of the two sides at a pair of cut points, and the names of its variables."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from ukernel.engines.planning.plan import Plan
from ukernel.engines.solver.induction.segments import Arrival
from ukernel.engines.solver.runs import SolverValue
from ukernel.ir.types import FloatType, IntegerType, Type, leaf_types
from ukernel.semantics.steps import Slot

SOURCE, TARGET = 0, 1


class NoProof(Exception):
    """This way of pairing the loops proves nothing."""


class Register(NamedTuple):
    """A slot in the frame of one of the active calls. The outermost call has depth 0."""

    side: int
    depth: int
    slot: Slot


# An object that is the same in every trip: its id, or a register that holds it.
Anchor = int | Register


class Cell(NamedTuple):
    """A place in memory that is the same in every trip, so that it can serve as a variable.

    Its offset in the object is `base + shift`, or just `shift` if it has no base.
    """

    side: int
    object: Anchor
    base: Register | None
    shift: int
    type: Type


class Field(NamedTuple):
    """One number of the value in a cell. A pointer has two: its object and its offset."""

    side: int
    cell: Cell
    at: int


Variable = Register | Field
Values = Mapping[Variable, SolverValue]


class Pair:
    """The source and the target, each at a cut point.

    If the target `waits`, it has not moved: the source is in a loop that the target does not have.
    """

    def __init__(self, source: Arrival, target: Arrival, waits: bool = False) -> None:
        self.arrivals, self.waits = (source, target), waits
        self.paths = source.paths, target.paths
        self.cuts = source.place.rank, target.place.rank
        self.terms = source.paths.terms
        self.guard = self.terms.all(paths.guard for paths in self.paths)

    @cached_property
    def registers(self) -> dict[Register, SolverValue]:
        """All that are live."""
        return {
            Register(side, depth, slot): paths.spread(frame[slot])
            for side, paths in enumerate(self.paths)
            for depth, frame in enumerate(paths.frames)
            for slot in sorted(frame)
        }

    def plan_of(self, register: Register) -> Plan:
        place = self.arrivals[register.side].place
        while place.caller and len(place.rank) > register.depth + 1:
            place = place.caller
        return place.plan

    def type_of(self, variable: Variable) -> IntegerType | FloatType:
        if isinstance(variable, Field):
            return leaf_types(variable.cell.type)[variable.at]
        return self.plan_of(variable).slot_types[variable.slot]

    def written(self) -> set[Register]:
        """Those that may have been written since the step began."""
        return {Register(side, *each) for side, p in enumerate(self.paths) for each in p.written}
