"""The two sides, their state at a pair of cut points, and the names of its variables."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import z3

from ukernel.engines.budget import Budget
from ukernel.engines.planning.plan import Plan
from ukernel.engines.solver.induction.recursion import is_plainly_recursive
from ukernel.engines.solver.induction.segments import Arrival, loops_of
from ukernel.engines.solver.open_world.world import SymbolicMemory, World
from ukernel.engines.solver.runs import SolverValue, first_pick
from ukernel.engines.solver.terms import Formula, Term
from ukernel.ir.nodes import Op
from ukernel.ir.types import FloatType, IntegerType, Type, leaf_types
from ukernel.semantics.steps import Node, RequireSame, Slot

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


class Failure(NamedTuple):
    """When a step goes wrong. That is a fault only if some execution gets to such a state."""

    condition: Formula
    saved: list[dict[str, Any]]
    # What the variables that move by a fixed stride held as the step began.
    counters: list[Term]


class Sides:
    """The two programs, cut at their loops, on one input of the open world.

    `deleted` has the heads of the source's loops that the target is taken not to have.
    """

    def __init__(
        self, world: World, budget: Budget, cuts_after_test: bool, deleted: Collection[Node]
    ) -> None:
        self.world, self.budget, self.oracle = world, budget, world.oracle
        self.executables, self.deleted = world.executables, deleted
        # The proof leans on monotonicity, which `returned` breaks.
        if any(any(side.steps_of(RequireSame)) for side in self.executables):
            raise NoProof
        self.loops = ours, theirs = tuple(map(loops_of, self.executables))
        bodies = {loop.body for loop in ours if loop.body and loop.head not in deleted}
        self.cuts = (
            {loop.head for loop in ours} | bodies,
            {(cuts_after_test and loop.body) or loop.head for loop in theirs},
        )
        world.begin(budget, unrolling=0)
        self.sides = world.source, world.target
        if any(side.run.outcomes for side in self.sides):
            raise NoProof
        self.memory = SymbolicMemory(world)
        self.assumptions = world.assumptions
        self.is_recursive = is_plainly_recursive(*self.executables)
        self.havocs = 0
        self.failures: list[Failure] = []
        # The variables as the latest step began, and those that move by a fixed stride.
        self.latest: Values = {}
        self.counters: set[Variable] = set()
        self.inputs = list(world.variables)
        self.at_entry = self.saved()

    def share_locals(self, counterparts: dict[Op, Hashable]) -> None:
        """Give these locals one id on both sides, so that their contents can be compared."""
        for side in self.sides:
            side.sites = {**counterparts, **side.sites}
        self.at_entry = self.saved()

    def plain_pointers(self, size: int) -> Iterator[Formula]:
        """That each pointer argument is the start of an ordinary object of its own."""
        environment, terms = self.world.environment, self.oracle.terms
        for at, (object, offset) in enumerate(self.world.pointers.values()):
            facts = environment.facts(first_pick(object))
            yield from (terms.no(object.poison), first_pick(offset) == 0, facts.is_alive)
            yield from (first_pick(object) == 4 * (2048 + at), terms.no(facts.is_constant))
            yield from (facts.address == (at + 1) << 44, facts.size == size)

    @cached_property
    def simple_input(self) -> Formula:
        """The solver finds a model much sooner among small numbers and plain pointers."""
        numbers = (first_pick(each) for each in self.world.inputs)
        small = [z3.LShR(number, 8) == 0 for number in numbers if number.size() > 8]
        return self.oracle.terms.all([*small, *self.plain_pointers(size=1 << 40)])

    def saved(self) -> list[dict[str, Any]]:
        """What each side has gathered, so that a step sees only what came before it."""
        return [_copied(vars(side)) for side in self.sides]

    def note_failure(self, *conditions: Formula) -> None:
        counters = [first_pick(now) for each, now in self.latest.items() if each in self.counters]
        self.failures.append(Failure(self.oracle.terms.all(conditions), self.saved(), counters))

    def restore(self, saved: list[dict[str, Any]]) -> None:
        for side, fields in zip(self.sides, saved, strict=True):
            vars(side).update(_copied(fields))


def _copied(fields: dict[str, Any]) -> dict[str, Any]:
    """A step changes a side only through its containers and flags."""
    return {k: copy(v) for k, v in fields.items() if isinstance(v, list | dict | set | bool)}
