"""The interpreter. Control flow and calls are written once, here, for every engine.

It is a worklist algorithm, as in symbolic execution with state merging. Bundles wait at points of
the program, and the earliest point always runs next. So all arms of a branch reach their join
before it runs, and are merged there into one bundle.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Any, Generic, NamedTuple

from ukernel.engines.budget import Budget, Meter
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Bundle, Known, LoopVisit, V
from ukernel.engines.interpreter.memory_model import MemoryModel, MemoryStep
from ukernel.engines.interpreter.stepping import take
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.planning.plan import Cycle, Plan
from ukernel.ir.nodes import Function
from ukernel.ir.promises import Exits, find
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, UndefinedBehavior
from ukernel.semantics.steps import Jump, Node, Slot
from ukernel.semantics.values import Cause

Rank = tuple[int, ...]


class ProgramPoint(NamedTuple):
    """A node within a chain of calls. `exits` is what those calls promise about returning.

    `rank` is the place in its plan of each call, and then of the node. So in the order of ranks, a
    callee's nodes come just after the call.
    """

    rank: Rank
    plan: Plan
    node: Node
    caller: ProgramPoint | None
    exits: Exits

    def beside(self, node: Node) -> ProgramPoint:
        """Another node of the same call."""
        rank = (*self.rank[:-1], self.plan.order[node])
        return ProgramPoint(rank, self.plan, node, self.caller, self.exits)

    def is_inside(self, function: Function) -> bool:
        place: ProgramPoint | None = self
        while place is not None and place.plan.function is not function:
            place = place.caller
        return place is not None


@dataclass(eq=False)
class Interpreter(Generic[V]):
    executable: Executable
    memory: MemoryModel
    budget: Budget
    meter: Meter

    def __post_init__(self) -> None:
        self.queue: list[Rank] = []
        self.waiting: dict[Rank, tuple[ProgramPoint, list[Bundle[V]]]] = {}
        self.visits: dict[Rank, LoopVisit] = {}

    def run(self, bundle: Bundle[V], inputs: Sequence[V | Known]) -> None:
        """Run until every execution has ended or been given up."""
        for part, arguments in self.memory.enter(bundle, inputs):
            if lanes := self.executable.semantics.lanes:
                arguments = [*arguments * lanes, Known((1 << lanes) - 1, lanes)]
            self._enter(self.executable.function, part, arguments, None, Exits.ANY)
        self._run_waiting()

    def _run_waiting(self) -> None:
        while self.queue:
            place, waiting = self.waiting.pop(heappop(self.queue))
            # Once a point after a loop's latch runs, no execution is left in that loop.
            for latch in [latch for latch in self.visits if latch < place.rank]:
                self.visits.pop(latch).is_over = True
            visit = self._visit(place)
            bundles = self.memory.merged(waiting, place.plan.function)
            for each in bundles:
                if visit:
                    each.come_around(visit)
                each.enter(place.plan, place.node)
            self._run_node(place, bundles)

    def _run_node(self, place: ProgramPoint, bundles: list[Bundle[V]]) -> None:
        job = self.meter.within
        for step in place.node.steps:
            # The run's own budget is tested only between nodes, but one node may be very long.
            if job and not job.left:
                for bundle in bundles:
                    if not bundle.is_empty:
                        bundle.give_up(self._too_long)
                return
            dying = place.plan.dying[step]
            if is_of_memory := isinstance(step, MemoryStep):
                running = (bundle for bundle in bundles if not bundle.is_empty)
                bundles = [p for each in running for p in self.memory.take(step, each, place.exits)]
            for bundle in bundles:
                if not bundle.is_empty:
                    if not is_of_memory:
                        take(step, bundle, dying, place.exits)
                    bundle.after(step)
                    for slot in dying:
                        bundle.frames[-1].pop(slot, None)
        for bundle in bundles:
            if not bundle.is_empty:
                self._leave(place.node.exit, bundle, place)

    def _leave(self, exit: steps.Exit, bundle: Bundle[V], place: ProgramPoint) -> None:
        bundle.leave(exit)
        operands = bundle.held(exit.reads)
        match exit:
            case steps.Switch():
                self._switch(exit, bundle, operands[0] if operands else None, place)
            case steps.Call():
                self._call(exit, bundle, operands, place)
            case steps.Return() if place.caller:
                bundle.release_stack()
                bundle.frames.pop()
                after = place.caller.node.exit.jumps[0].target
                self._arrive(place.caller.beside(after), bundle, operands)
            case steps.Return():
                self.memory.leave(bundle, exit, place.plan.result_types)
            case steps.Stop(ending=Aborts()) if Exits.WILL_RETURN in place.exits:
                cause = Cause("an abort under willreturn", exit.op.position)
                bundle.stop(UndefinedBehavior(cause))
            case steps.Stop():
                bundle.stop(exit.ending)

    def _switch(
        self, switch: steps.Switch, bundle: Bundle[V], on: V | Known | None, place: ProgramPoint
    ) -> None:
        if on is None or isinstance(on, Known):
            bundle.charge_easy_step()
            way = switch.cases.index(on.number) if on and on.number in switch.cases else -1
            self._jump(switch.jumps[way], bundle, place)
        else:
            for jump, part in zip(switch.jumps, bundle.split(on, switch.cases), strict=True):
                self._jump(jump, part, place)

    def _jump(self, jump: Jump, bundle: Bundle[V], place: ProgramPoint) -> None:
        if not bundle.is_empty:
            arguments = [bundle.values.get(slot) for slot in jump.arguments]
            self._arrive(place.beside(jump.target), bundle, arguments)

    def _call(
        self, call: steps.Call, bundle: Bundle[V], arguments: list[V | Known], at: ProgramPoint
    ) -> None:
        if len(at.rank) > self.budget.call_depth:
            return bundle.give_up(Limit(Reason.CALLS_TOO_DEEP, count=self.budget.call_depth))
        if at.is_inside(call.callee):
            if find(call.callee.promises.whole, "norecurse"):
                reason = f"{call.callee} was called within itself, though it is norecurse"
                return bundle.stop(UndefinedBehavior(Cause(reason, call.op.position)))
            bundle.recurse(len(at.rank))
        if not bundle.is_empty:
            needed = at.plan.live[call.jumps[0].target]
            bundle.frames[-1] = {slot: v for slot, v in bundle.values.items() if slot in needed}
            self._enter(call.callee, bundle, arguments, at, call.exits | at.exits)
        return None

    def _enter(
        self,
        function: Function,
        bundle: Bundle[V],
        arguments: Sequence[V | Known],
        caller: ProgramPoint | None,
        exits: Exits,
    ) -> None:
        plan = self.executable.plans[function]
        exits |= Exits.of(function.promises.whole)
        rank = (*(caller.rank if caller else ()), plan.order[plan.entry])
        bundle.frames.append({})
        self._arrive(ProgramPoint(rank, plan, plan.entry, caller, exits), bundle, arguments)

    def _arrive(
        self, place: ProgramPoint, bundle: Bundle[V], arguments: Sequence[V | Known | None]
    ) -> None:
        """The bundle waits at a node, with its dead slots dropped.

        An argument may be None only if its parameter is dead.
        """
        if not self.meter.left:
            bundle.give_up(self._too_long)
            return
        frame: dict[Slot, Any] = bundle.values
        frame.update(zip(place.node.parameters, arguments, strict=True))
        for slot in frame.keys() - place.plan.live[place.node]:
            del frame[slot]
        if place.rank not in self.waiting:
            heappush(self.queue, place.rank)
        self.waiting.setdefault(place.rank, (place, []))[1].append(bundle)

    @property
    def _too_long(self) -> Limit:
        return Limit(Reason.RUN_TOO_LONG, (str(self.executable.function),))

    def _visit(self, latch: ProgramPoint) -> LoopVisit | None:
        """If the point is a loop's latch, counts an iteration of the stay in that loop."""
        if latch.node not in latch.plan.latches:
            return None
        if latch.rank not in self.visits:
            self.visits[latch.rank] = new_visit(latch.plan.latches[latch.node], latch.exits)
        visit = self.visits[latch.rank]
        visit.iterations += 1
        return visit


def new_visit(cycle: Cycle, exits: Exits) -> LoopVisit:
    will_return = Exits.WILL_RETURN in exits or cycle.is_finite
    noisy = Cause("an endless loop under willreturn", cycle.position) if will_return else None
    silent = Cause("a silent endless loop under mustprogress", cycle.position)
    ub_if_silent = noisy or (silent if cycle.must_progress else None)
    return LoopVisit(cycle.position, ub_if_silent, noisy, cycle.is_finite)
