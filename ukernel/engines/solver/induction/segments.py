"""Runs a program from one *cut point* to the next. That stretch of code is a *segment*.

Each loop has a cut point at its head or just past its test, so a segment goes around no loop.
"""

from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Self

from ukernel.engines.budget import Budget, Meter
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Known, LoopVisit
from ukernel.engines.interpreter.control import Interpreter, ProgramPoint, new_visit
from ukernel.engines.interpreter.memory_model import MemoryModel
from ukernel.engines.planning.plan import Plan
from ukernel.engines.solver.induction.recursion import as_an_event
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.runs import SolverValue
from ukernel.engines.solver.terms import Formula
from ukernel.ir.nodes import Function
from ukernel.ir.promises import Exits
from ukernel.semantics.steps import Call, Node, Slot, Step


class Progress(IntEnum):
    """What a loop promises. An endless run that breaks the promise is UB."""

    NOTHING = 0
    MUST_PROGRESS = 1
    WILL_RETURN = 2


class Loop:
    """`nodes` begin with its head and end with its latch."""

    def __init__(self, plan: Plan, latch: Node) -> None:
        self.head, self.latch = _head_of(latch), latch
        first, last = plan.order[self.head], plan.order[latch]
        self.nodes = dict.fromkeys(n for n, at in plan.order.items() if first <= at <= last)
        # What it promises wherever it runs. A call may add to that.
        self.progress = _promise(plan, latch, Exits.of(plan.function.promises.whole))
        self.is_counted = plan.latches[latch].is_counted
        self.length = sum(len(node.steps) + 1 for node in self.nodes)
        self.body = self._after_test(plan)
        ways = ([jump.target for jump in node.exit.jumps] for node in self.nodes)
        self.tests_at_bottom = not self.body or any(
            latch in targets and not set(targets) <= self.nodes.keys() for targets in ways
        )

    def steps(self) -> Iterator[Step]:
        return (step for node in self.nodes for step in node.steps)

    def _after_test(self, plan: Plan) -> Node | None:
        """Where a trip goes on after the test at the top of the loop, if it has one."""
        node = self.head
        while len(node.exit.jumps) == 1 and node is not self.latch:
            node = node.exit.jumps[0].target
            if node not in self.nodes or any(_head_of(latch) is node for latch in plan.latches):
                return None
        inside = [jump.target for jump in node.exit.jumps if jump.target in self.nodes]
        is_test = len(inside) == 1 < len(node.exit.jumps)
        return inside[0] if is_test and inside[0] is not self.latch else None


def _head_of(latch: Node) -> Node:
    return latch.exit.jumps[0].target


def loops_of(executable: Executable) -> list[Loop]:
    return [Loop(plan, latch) for plan in executable.plans.values() for latch in plan.latches]


class TrackedPaths(OpenPaths):
    """Executions that also note what may have happened since the step of the proof began."""

    # The slots that were written, each with the depth of its frame.
    written: frozenset[tuple[int, Slot]] = frozenset()
    # The weakest promise among the loops that they went around. One that counts needs none.
    promised: Progress = Progress.WILL_RETURN

    def _joined(self, other: Self, condition: Formula) -> Self:
        both = super()._joined(other, condition)
        both.written = self.written | other.written
        both.promised = min(self.promised, other.promised)
        return both

    def note(self, slots: Collection[Slot]) -> None:
        self.written |= {(len(self.frames) - 1, slot) for slot in slots}


class Arrival(NamedTuple):
    """Executions that have come to a cut point, and the loops around that, outermost first."""

    place: ProgramPoint
    paths: TrackedPaths
    loops: tuple[tuple[Loop, Progress], ...]

    @property
    def loop(self) -> Loop:
        return self.loops[-1][0]

    @property
    def progress(self) -> Progress:
        """The most that is promised of executions that come here without end."""
        return max((promise for _, promise in self.loops), default=Progress.NOTHING)

    @property
    def is_past_test(self) -> bool:
        return self.place.node is not self.loop.head


class Segments(Interpreter[SolverValue]):
    """An interpreter that stops at the cut points. Each loop must have one on its way around."""

    def __init__(
        self,
        executable: Executable,
        memory: MemoryModel,
        budget: Budget,
        meter: Meter,
        loops: Sequence[Loop],
        cuts: Collection[Node],
        is_recursive: bool,
    ) -> None:
        super().__init__(executable, memory, budget, meter)
        self.loops, self.cuts = sorted(loops, key=lambda loop: -loop.length), cuts
        self.is_recursive = is_recursive
        self.arrivals: list[Arrival] = []

    def run_from(self, starts: Sequence[Arrival]) -> list[Arrival]:
        """Go on from these cut points to the next. Executions that end leave an outcome instead."""
        for place, paths, _ in starts:
            self._pass(place, [paths.clone()])
        self._run_waiting()
        return self.arrivals

    def _call(
        self, call: Call, bundle: Any, arguments: list[SolverValue | Known], at: ProgramPoint
    ) -> None:
        if not self.is_recursive or call.callee is not self.executable.function:
            return super()._call(call, bundle, arguments, at)
        event = as_an_event(call, at.exits, list(_active(at)))
        for part in self.memory.take(event, bundle, Exits.ANY):
            self._arrive(at.beside(call.jumps[0].target), part, part.held(event.writes))
        return None

    def _visit(self, latch: ProgramPoint) -> LoopVisit | None:
        return None

    def _run_node(self, place: ProgramPoint, bundles: list[Any]) -> None:
        for paths in bundles:
            paths.note(place.node.parameters)
        if place.node in self.cuts:
            around = tuple(self._around(place))
            self.arrivals += [Arrival(place, each, around) for each in bundles if not each.is_empty]
        else:
            self._pass(place, bundles)

    def _pass(self, place: ProgramPoint, bundles: list[Any]) -> None:
        for paths in bundles:
            paths.note([slot for step in place.node.steps for slot in step.writes])
            if (cycle := place.plan.latches.get(place.node)) and not cycle.is_counted:
                paths.promised = min(paths.promised, _promise(place.plan, place.node, place.exits))
        super()._run_node(place, bundles)

    def _around(self, place: ProgramPoint) -> Iterator[tuple[Loop, Progress]]:
        yield from self._around(place.caller) if place.caller else ()
        for loop in self.loops:
            if place.node in loop.nodes:
                yield loop, _promise(place.plan, loop.latch, place.exits)


def _active(place: ProgramPoint | None) -> Iterator[Function]:
    while place:
        yield place.plan.function
        place = place.caller


def _promise(plan: Plan, latch: Node, exits: Exits) -> Progress:
    visit = new_visit(plan.latches[latch], exits)
    if visit.ub_if_noisy:
        return Progress.WILL_RETURN
    return Progress.MUST_PROGRESS if visit.ub_if_silent else Progress.NOTHING
