"""The interpreter. Control flow and calls exist once, here, for every engine.

It moves bundles of executions through a plan. What a bundle is, and what a step does to it, is up
to the engine: the enumerator's is rows of arrays, and the solver's is a condition and terms.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any, Generic, Self, TypeVar

from ukernel.engines.budget import Budget, Limit, Meter, Remedy
from ukernel.engines.plan import Cycle, Executable, Plan
from ukernel.ir.errors import Position
from ukernel.ir.nodes import Function
from ukernel.ir.promises import find
from ukernel.ir.types import leaf_widths
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, UndefinedBehavior
from ukernel.semantics.steps import Jump, Node, Slot
from ukernel.semantics.values import Cause

V = TypeVar("V")


@dataclass(eq=False)
class LoopVisit:
    """One stay in a loop. The causes say why it is UB, if it is, to stay forever."""

    position: Position | None
    ub_if_silent: Cause | None
    ub_if_noisy: Cause | None
    iterations: int = 0
    # Whatever the engine wants to remember between iterations.
    memory: Any = None


class Bundle(ABC, Generic[V]):
    """Executions that stand at the same place. `frames` holds the slots of each active call."""

    frames: list[dict[Slot, V]]

    @property
    def values(self) -> dict[Slot, V]:
        return self.frames[-1]

    def read(self, slots: Sequence[Slot]) -> list[V]:
        return [self.values[slot] for slot in slots]

    def write(self, slots: Sequence[Slot], values: Sequence[V]) -> None:
        self.values.update(zip(slots, values, strict=True))

    @property
    @abstractmethod
    def is_empty(self) -> bool: ...

    @abstractmethod
    def load(self, step: steps.Load) -> None: ...

    @abstractmethod
    def copy(self, step: steps.Copy) -> None: ...

    @abstractmethod
    def compute(self, step: steps.Compute) -> None: ...

    @abstractmethod
    def select(self, step: steps.Select) -> None: ...

    @abstractmethod
    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None: ...

    @abstractmethod
    def require_number(self, step: steps.RequireNumber) -> None: ...

    @abstractmethod
    def require_same(self, step: steps.RequireSame) -> None: ...

    @abstractmethod
    def emit(self, step: steps.Emit, will_return: bool) -> None: ...

    @abstractmethod
    def split(self, on: V, cases: Sequence[int]) -> list[Self]:
        """The executions that take each case, and last those that take none."""

    @abstractmethod
    def merge(self, others: Sequence[Self]) -> list[Self]:
        """These executions and the others, in as few bundles as can hold them."""

    @abstractmethod
    def come_around(self, visit: LoopVisit) -> None:
        """An iteration has ended: drop the executions that need not go on."""

    def enter(self, place: Place) -> None:
        """A node is about to run. Only a bundle that keeps a record cares."""

    def after(self, step: steps.Step) -> None:
        """A step has run, and the values that die with it are still there."""

    def leave(self, exit: steps.Exit) -> None:
        """A node's steps have all run."""

    def recurse(self, depth: int) -> None:
        """A function is about to call itself: drop the executions that need not go on."""

    @abstractmethod
    def give_back(self, values: Sequence[V], sizes: Sequence[int]) -> None: ...

    @abstractmethod
    def stop(self, ending: Aborts | UndefinedBehavior) -> None: ...

    @abstractmethod
    def give_up(self, limit: Limit) -> None: ...


@dataclass(frozen=True, order=True)
class Place:
    """A node within a chain of calls. A callee's places sort just after its call."""

    rank: tuple[int, ...]
    plan: Plan = field(compare=False)
    node: Node = field(compare=False)
    caller: Place | None = field(compare=False)
    will_return: bool = field(compare=False)

    def beside(self, node: Node) -> Place:
        rank = (*self.rank[:-1], self.plan.order[node])
        return Place(rank, self.plan, node, self.caller, self.will_return)

    def is_inside(self, function: Function) -> bool:
        place: Place | None = self
        while place is not None and place.plan.function is not function:
            place = place.caller
        return place is not None


class Interpreter(Generic[V]):
    def __init__(self, executable: Executable, budget: Budget, meter: Meter) -> None:
        self.executable = executable
        self.budget = budget
        self.meter = meter
        self.queue: list[Place] = []
        self.waiting: dict[Place, list[Bundle[V]]] = {}
        self.visits: dict[Place, LoopVisit] = {}

    def run(self, bundle: Bundle[V], arguments: Sequence[V]) -> None:
        """Run until every execution has ended or been given up."""
        self._enter(self.executable.function, bundle, arguments, None, False)
        while self.queue:
            place = heappop(self.queue)
            first, *others = self.waiting.pop(place)
            # A loop whose latch lies behind us has been left by every execution.
            self.visits = {latch: v for latch, v in self.visits.items() if not latch < place}
            visit = self._visit(place) if place.node in place.plan.latches else None
            for merged in first.merge(others) if others else [first]:
                if visit:
                    merged.come_around(visit)
                self._run_node(place, merged)

    def _run_node(self, place: Place, bundle: Bundle[V]) -> None:
        bundle.enter(place)
        for step in place.node.steps:
            if bundle.is_empty:
                return
            dying = place.plan.dying[step]
            self._take(step, dying, bundle, place)
            bundle.after(step)
            for slot in dying:
                bundle.values.pop(slot, None)
        if not bundle.is_empty:
            self._leave(place.node.exit, bundle, place)

    def _take(self, step: steps.Step, dying: Sequence[Slot], bundle: Bundle[V], at: Place) -> None:
        match step:
            case steps.Load():
                bundle.load(step)
            case steps.Compute():
                bundle.compute(step)
            case steps.Select():
                bundle.select(step)
            case steps.RequireNumber():
                bundle.require_number(step)
            case steps.Freeze():
                bundle.freeze(step, dying)
            case steps.Emit():
                bundle.emit(step, step.will_return or at.will_return)
            case steps.RequireSame():
                bundle.require_same(step)
            case steps.Copy():
                bundle.copy(step)

    def _leave(self, exit: steps.Exit, bundle: Bundle[V], place: Place) -> None:
        bundle.leave(exit)
        operands = bundle.read(exit.reads)
        match exit:
            case steps.Switch():
                parts = bundle.split(operands[0], exit.cases) if operands else [bundle]
                for jump, part in zip(exit.jumps, parts, strict=True):
                    self._jump(jump, part, place)
            case steps.Call():
                self._call(exit, bundle, operands, place)
            case steps.Return() if place.caller:
                bundle.frames.pop()
                self._arrive(
                    place.caller.beside(place.caller.node.exit.jumps[0].target), bundle, operands
                )
            case steps.Return():
                bundle.give_back(
                    operands, [len(leaf_widths(t)) for t in place.plan.function.result_types]
                )
            case steps.Stop(ending=Aborts()) if place.will_return:
                cause = Cause("an abort under willreturn", exit.op.position)
                bundle.stop(UndefinedBehavior(cause))
            case steps.Stop():
                bundle.stop(exit.ending)

    def _jump(self, jump: Jump, bundle: Bundle[V], place: Place) -> None:
        if not bundle.is_empty:
            arguments = [bundle.values.get(slot) for slot in jump.arguments]
            self._arrive(place.beside(jump.target), bundle, arguments)

    def _call(self, call: steps.Call, bundle: Bundle[V], arguments: list[V], at: Place) -> None:
        if len(at.rank) > self.budget.call_depth:
            reason = f"calls nest more than {self.budget.call_depth} deep"
            return bundle.give_up(Limit(reason, Remedy.MORE_EFFORT))
        if at.is_inside(call.callee):
            if find(call.callee.promises.whole, "norecurse"):
                reason = f"{call.callee} was called within itself, though it is norecurse"
                return bundle.stop(UndefinedBehavior(Cause(reason, call.op.position)))
            bundle.recurse(len(at.rank))
        if not bundle.is_empty:
            needed = at.plan.live[call.jumps[0].target]
            bundle.frames[-1] = {slot: v for slot, v in bundle.values.items() if slot in needed}
            self._enter(call.callee, bundle, arguments, at, call.will_return or at.will_return)
        return None

    def _enter(
        self,
        function: Function,
        bundle: Bundle[V],
        arguments: Sequence[V],
        caller: Place | None,
        will_return: bool,
    ) -> None:
        plan = self.executable.plans[function]
        will_return |= bool(find(function.promises.whole, "willreturn"))
        rank = (*(caller.rank if caller else ()), plan.order[plan.entry])
        bundle.frames.append({})
        self._arrive(Place(rank, plan, plan.entry, caller, will_return), bundle, arguments)

    def _arrive(self, place: Place, bundle: Bundle[V], arguments: Sequence[V | None]) -> None:
        """An argument may be None only if its parameter is dead."""
        if not self.meter.left:
            reason = f"{self.executable.function} ran for longer than the budget allows"
            bundle.give_up(Limit(reason, Remedy.MORE_EFFORT))
            return
        known: dict[Slot, Any] = bundle.values | dict(
            zip(place.node.parameters, arguments, strict=True)
        )
        bundle.frames[-1] = {slot: known[slot] for slot in sorted(place.plan.live[place.node])}
        if place not in self.waiting:
            heappush(self.queue, place)
        self.waiting.setdefault(place, []).append(bundle)

    def _visit(self, latch: Place) -> LoopVisit:
        if latch not in self.visits:
            self.visits[latch] = _new_visit(latch.plan.latches[latch.node], latch.will_return)
        self.visits[latch].iterations += 1
        return self.visits[latch]


def _new_visit(cycle: Cycle, will_return: bool) -> LoopVisit:
    noisy = Cause("an endless loop under willreturn", cycle.position) if will_return else None
    silent = Cause("a silent endless loop under mustprogress", cycle.position)
    return LoopVisit(cycle.position, noisy or (silent if cycle.must_progress else None), noisy)
