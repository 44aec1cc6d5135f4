"""A function made ready to run: its steps in order, its loops marked, its dead values known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ukernel.analysis.calls import ALLOCATORS, calls_in, heap_function, reachable_from
from ukernel.analysis.cfg.graph import reverse_postorder, strong_components
from ukernel.analysis.convergence.convergent_ops import convergent_ops
from ukernel.analysis.memory.escape import makes_pointers
from ukernel.analysis.memory.globals import GlobalImage, globals_of
from ukernel.attributes.callee_powers import Bounds, UnknownCall, bounded, bounds_of
from ukernel.attributes.contracts import Contracts
from ukernel.engines.lanes.launches import Launches
from ukernel.engines.lanes.lockstep import Group
from ukernel.engines.planning.lowering import Lowering
from ukernel.ir.errors import InvalidRequest, NotModeled, Position
from ukernel.ir.nodes import Function
from ukernel.ir.promises import find
from ukernel.ir.target.gpu_launch import block_promises
from ukernel.ir.types import FloatType, IntegerType, MemRefType, TensorType, Type, leaf_types
from ukernel.semantics import steps
from ukernel.semantics.group_shape import GroupShape
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Jump, Node, Slot, Step

# The work to prepare a run grows with the square of each of these.
MAX_NESTED_LOOPS = 100
MAX_CALLED_FUNCTIONS = 1000


@dataclass(frozen=True)
class Cycle:
    """A loop. `position` is that of a branch that closes it."""

    position: Position | None
    must_progress: bool


class Plan:
    """The interpreter always advances the executions that are earliest in `order`.

    So branches meet again before their join runs. Every jump back to the head of a loop goes
    through one latch, placed after the loop's body, so a loop runs iteration by iteration.
    """

    def __init__(self, code: Lowering | Group) -> None:
        self.function = function = code.function
        self.entry: Node = code.entry
        self.slot_types: list[IntegerType | FloatType] = code.slot_types
        self.group = code if isinstance(code, Group) else None
        self.result_types: Sequence[Type] = (self.group or function).result_types
        # What the slots and nodes stand for, so that an execution can be told in the user's terms.
        self.values, self.blocks, self.resumes = (
            (code.values, code.blocks, code.resumes) if isinstance(code, Lowering) else ({}, {}, {})
        )
        self.ends = {op: node for node, op in self.resumes.items()}
        self.latches: dict[Node, Cycle] = {}
        self._graph = _reachable(self.entry)
        nodes = reverse_postorder(self._graph, self.entry)
        must_progress = bool(find(function.promises.whole, "mustprogress"))
        arranged = self._arrange(nodes, must_progress)
        self.order: dict[Node, int] = {node: at for at, node in enumerate(arranged)}
        # The slots that matter on entry to each node, and those that stop mattering at each step.
        self.live: dict[Node, frozenset[Slot]] = dict.fromkeys(self.order, frozenset())
        self.dying: dict[Step, tuple[Slot, ...]] = {}
        self._find_live_slots()

    def steps(self) -> Iterator[Step]:
        return (step for node in self.order for step in node.steps)

    @cached_property
    def looked_at(self) -> set[Slot]:
        """The slots of which it may matter which number they hold."""
        found = {
            s for step in self.steps() if type(step) is not steps.RequireNumber for s in step.reads
        }
        for node in self.order:
            found.update(node.exit.reads, *(jump.arguments for jump in node.exit.jumps))
        return found

    def _arrange(self, nodes: list[Node], must_progress: bool, depth: int = 0) -> Iterator[Node]:
        if depth > MAX_NESTED_LOOPS:
            message = f"loops nested more than {MAX_NESTED_LOOPS} deep are not modeled."
            raise NotModeled(message, self.function.position)
        for head, *body in strong_components(self._graph, nodes):
            yield head
            closing = [node for node in (head, *body) if head in self._graph[node]]
            if closing:
                marked = all(getattr(node.exit, "must_progress", False) for node in closing)
                latch = self._add_latch(head, closing)
                if not head.is_bounded:
                    position = closing[-1].exit.op.position
                    self.latches[latch] = Cycle(position, must_progress or marked)
                yield from self._arrange(body, must_progress or marked, depth + 1)
                yield latch

    def _add_latch(self, head: Node, closing: list[Node]) -> Node:
        latch = Node(head.parameters)
        latch.exit = steps.Switch(self.function, (), (Jump(head, head.parameters),))
        for jump in (jump for node in closing for jump in node.exit.jumps):
            if jump.target is head:
                jump.target = latch
        return latch

    def _find_live_slots(self) -> None:
        has_loops = any(
            self.order[j.target] <= at for n, at in self.order.items() for j in n.exit.jumps
        )
        changed = True
        while changed:
            changed = False
            for node in reversed(self.order):
                live = self._walk_backward(node)
                changed |= has_loops and live != self.live[node]
                self.live[node] = live
        for node in self.order:
            node.steps = [step for step in node.steps if step in self.dying]

    def _walk_backward(self, node: Node) -> frozenset[Slot]:
        live = set(node.exit.reads)
        for jump in node.exit.jumps:
            needed = self.live[jump.target]
            live |= needed.difference(jump.target.parameters)
            passed = zip(jump.target.parameters, jump.arguments, strict=False)
            live |= {slot for parameter, slot in passed if parameter in needed}
        for step in reversed(node.steps):
            if not live.isdisjoint(step.writes) or _matters_by_itself(step):
                self.dying[step] = tuple({*step.reads, *step.writes} - live)
                live.difference_update(step.writes)
                live.update(step.reads)
        return frozenset(live)


def _matters_by_itself(step: Step) -> bool:
    if isinstance(step, steps.Compute):
        return bool(step.formula.conditions.ub)
    # Memory that is never used still counts toward the peak.
    return isinstance(step, steps.Allocate | steps.Collective | UnknownCall) or not step.writes


def _reachable(entry: Node) -> dict[Node, list[Node]]:
    graph: dict[Node, list[Node]] = {}
    pending = [entry]
    while pending:
        if (node := pending.pop()) not in graph:
            graph[node] = [jump.target for jump in node.exit.jumps]
            pending += graph[node]
    return graph


def _require_fit_for_lanes(function: Function) -> None:
    for reached in reachable_from(function):
        for op in convergent_ops(reached):
            if find(reached.promises.whole + op.promises.whole, "nosync"):
                raise NotModeled("a convergent op under nosync is not modeled.", op.position)
    for type in function.result_types:
        if isinstance(type, TensorType | MemRefType):
            raise NotModeled(f"lanes that return a {type} are not modeled.", function.position)


class Executable:
    """The plans of a function and of all that it calls. Raises NotModeled if there can be none.

    Its `semantics` have a number of lanes just if it uses lanes, or is given a `shape`.
    """

    def __init__(
        self,
        function: Function,
        semantics: Semantics,
        shape: GroupShape | None = None,
        bounds: Bounds | None = None,
    ) -> None:
        self.function = function
        self._asked = semantics
        semantics = semantics._on(shape)
        self.plans: dict[Function, Plan] = {}
        functions = reachable_from(function)
        if len(functions) - 1 > MAX_CALLED_FUNCTIONS:
            message = (
                f"a function that reaches over {MAX_CALLED_FUNCTIONS:,} others is not modeled."
            )
            raise NotModeled(message, function.position)
        for reached in functions:
            if reached.not_modeled:
                raise reached.not_modeled
        defined = [reached for reached in functions if not reached.is_declaration]
        self.makes_pointers, self.contracts = context = (
            makes_pointers(function),
            Contracts(function, bounds),
        )
        self.plans = {f: Plan(Lowering(f, semantics, *context)) for f in defined}
        if shape is None and self._has(steps.Collective):
            shape = Launches(function).first(self._asked)
            semantics = semantics._on(shape)
            # What the ops come down to depends on the shape.
            self.plans = {f: Plan(Lowering(f, semantics, *context)) for f in defined}
        self.semantics = semantics
        if shape:
            _require_fit_for_lanes(function)
            for call in self.calls:
                if not call.is_plain_event:
                    message = (
                        f"on lanes, a call to @{call.callee} that takes a pointer or gives a result"
                    )
                    raise NotModeled(f"{message} is not modeled.", call.op.position)
            called = {callee for caller in self.plans for _, callee in calls_in(caller)}
            self.plans = {
                f: Plan(Group(plan, semantics, is_called=f in called))
                for f, plan in self.plans.items()
            }
        assert function.module is not None
        self.globals = {
            name: GlobalImage.of(variable, function.module)
            for name, variable in globals_of(self.plans).items()
        }

    @property
    def is_group_chosen(self) -> bool:
        """Whether the user said which group is to run it."""
        return self._asked._block is not None

    def on(self, shape: GroupShape) -> Executable:
        """The same function, run by that group."""
        is_there = self.semantics.lanes and self.semantics._shape == shape
        return self if is_there else Executable(self.function, self._asked, shape)

    def following(self, source: Executable) -> Executable:
        """The same function, whose unknown callees have no more powers than the source's."""
        bounds = bounds_of(source.calls)
        if all(bounded(call, bounds) == call.powers for call in self.calls):
            return self
        return Executable(self.function, self._asked, None, bounds)

    @property
    def may_fail_to_allocate(self) -> bool:
        ops = (op for function in self.plans for op in function.body.walk())
        return self.semantics.allocation == "null" and any(
            heap_function(op) in ALLOCATORS for op in ops
        )

    def never_failing(self) -> Executable:
        """The same function, in the world where every allocation succeeds."""
        if self.semantics.allocation != "null":
            return self
        shape = self.semantics._shape if self.semantics.lanes else None
        return Executable(
            self.function, replace(self._asked, allocation="succeeds"), shape, self.contracts.bounds
        )

    @property
    def calls(self) -> list[UnknownCall]:
        """Those to unknown functions."""
        return [
            s for plan in self.plans.values() for s in plan.steps() if isinstance(s, UnknownCall)
        ]

    @property
    def length(self) -> int:
        """The steps of one pass through all of the code."""
        return sum(len(node.steps) + 1 for plan in self.plans.values() for node in plan.order)

    def looks_at(self, index: int) -> bool:
        """Whether it may matter which number an argument is."""
        plan, types = self.plans[self.function], self.function.argument_types
        start = sum(len(leaf_types(type)) for type in types[:index])
        return plan.entry.parameters[start] in plan.looked_at

    @cached_property
    def makes_choices(self) -> bool:
        return self._has(steps.Freeze) or (self.semantics.undef == "frozen" and self.uses_memory)

    @cached_property
    def uses_memory(self) -> bool:
        return self._has(steps.Concrete)

    def _has(self, kind: type[Step]) -> bool:
        return any(isinstance(s, kind) for plan in self.plans.values() for s in plan.steps())


def is_further_group(source: Executable, target: Executable) -> bool:
    """Whether the two run on another group than the one that their verdict is about."""
    if not source.semantics.lanes or source.is_group_chosen or target.is_group_chosen:
        return False
    return source.semantics._shape != Launches(source.function, target.function).first(
        source._asked
    )


def on_equal_terms(source: Executable, target: Executable) -> tuple[Executable, Executable]:
    """If one side of a check runs on lanes, both do. So too if they ask for different blocks."""
    on_lanes = [side for side in (source, target) if side.semantics.lanes]
    if not on_lanes and block_promises(source.function) == block_promises(target.function):
        return source, target.following(source)
    launches = Launches(source.function, target.function)
    shape, *others = {launches.first(side._asked) for side in on_lanes or [source]}
    if others:
        raise InvalidRequest("both sides of a check must have the same number of lanes.")
    return source.on(shape), target.on(shape)
