"""A plan is one function made ready to run: a control-flow graph of primitive steps, in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property

from ukernel.analysis.cfg.graph import reverse_postorder, strong_components
from ukernel.attributes.callee_powers import UnknownCall
from ukernel.engines.planning.lowering import Lowering
from ukernel.ir.errors import NotModeled, Position
from ukernel.ir.nodes import Op
from ukernel.ir.promises import find
from ukernel.ir.types import FloatType, IntegerType, Type
from ukernel.records import record
from ukernel.semantics import steps
from ukernel.semantics.flow import Flow
from ukernel.semantics.steps import Jump, Node, Slot, Step

# The work to prepare a run grows with the square of this.
MAX_NESTED_LOOPS = 100

_keeps_dead_steps = ContextVar("keeps dead steps", default=False)


@contextmanager
def keeping_dead_steps() -> Iterator[None]:
    """The plans that are made in here compute every value, for a reader who watches each op."""
    token = _keeps_dead_steps.set(True)
    try:
        yield
    finally:
        _keeps_dead_steps.reset(token)


@record
class Cycle:
    """A loop. `position` is that of a branch that closes it."""

    position: Position | None
    must_progress: bool
    is_finite: bool = False
    # It is a loop op that counts up to a bound, as scf.for does. So it needs no promise to end.
    is_counted: bool = False


class Plan:
    """The nodes are in a weak topological `order` (Bourdoncle): each loop's nodes stand together.

    The interpreter always advances the executions that are earliest in that order, so the arms of a
    branch meet again before their join runs. Every jump back to a loop's head goes through one
    latch, placed after the body, so all executions finish one iteration before any starts the next.
    """

    def __init__(self, code: Flow, entry: Node) -> None:
        self.function = function = code.function
        self.entry = entry
        self.slot_types: list[IntegerType | FloatType] = code.slot_types
        self.result_types: Sequence[Type] = function.result_types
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
        # The slots that are live on entry to each node, and those that die at each step.
        self.live: dict[Node, frozenset[Slot]] = dict.fromkeys(self.order, frozenset())
        self.dying: dict[Step, tuple[Slot, ...]] = {}
        self._find_live_slots()

    def steps(self) -> Iterator[Step]:
        return (step for node in self.order for step in node.steps)

    def name_of_loop(self, latch: Node) -> str:
        block, position = self.blocks.get(latch.exit.jumps[0].target), self.latches[latch].position
        if block is not None and block.label:
            return f"the loop at {block.label}"
        return "the loop" + (f" on line {position.line}" if position else "")

    @cached_property
    def looked_at(self) -> set[Slot]:
        """The slots of which it may matter which number they hold."""
        lookers = (step for step in self.steps() if type(step) is not steps.RequireNumber)
        found = {slot for step in lookers for slot in step.reads}
        for node in self.order:
            found.update(node.exit.reads, *(jump.arguments for jump in node.exit.jumps))
        return found

    def _arrange(self, nodes: list[Node], must_progress: bool, depth: int = 0) -> Iterator[Node]:
        """Orders the nodes by strongly connected components, and each loop's body likewise."""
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
                    op = closing[-1].exit.op
                    is_counted = isinstance(op, Op) and op.definition.traits.is_counted
                    self.latches[latch] = Cycle(
                        op.position,
                        must_progress or marked or head.is_finite,
                        head.is_finite,
                        is_counted,
                    )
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
        """Liveness analysis, by backward iteration to a fixed point. Dead steps are dropped."""
        jumps = ((at, jump) for node, at in self.order.items() for jump in node.exit.jumps)
        has_loops = any(self.order[jump.target] <= at for at, jump in jumps)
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
        """The slots that are live on entry to the node. Notes what dies at each live step."""
        live, keeps_all = set(node.exit.reads), _keeps_dead_steps.get()
        for jump in node.exit.jumps:
            needed = self.live[jump.target]
            live |= needed.difference(jump.target.parameters)
            passed = zip(jump.target.parameters, jump.arguments, strict=False)
            live |= {slot for parameter, slot in passed if parameter in needed}
        for step in reversed(node.steps):
            if keeps_all or not live.isdisjoint(step.writes) or _matters_by_itself(step):
                self.dying[step] = tuple({*step.reads, *step.writes} - live)
                live.difference_update(step.writes)
                live.update(step.reads)
        return frozenset(live.union(node.parameters) if keeps_all else live)


def _matters_by_itself(step: Step) -> bool:
    """Whether the step must run even if nothing uses its results."""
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
