"""Runs the lanes of a group in lockstep, with a reconvergence stack that is worked out beforehand.

The arms of a branch run one after the other, each under the mask of the lanes that take it, as far
as the branch's immediate post-dominator. A node that several arms reach before that is written once
for each, since the lanes are not together there.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

from ukernel.analysis.cfg.dominance import DominatorTree
from ukernel.analysis.cfg.graph import reverse_postorder
from ukernel.analysis.cfg.loops import loops_of
from ukernel.analysis.convergence.reconvergence import Fate, reconvergence_tree
from ukernel.engines.lanes.predication import LaneBranch, LaneReturn, Predication
from ukernel.engines.planning.plan import Plan
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.types import I1, IntegerType
from ukernel.semantics import steps
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import SymbolicValue, slots_of
from ukernel.semantics.lane_primitives import Meet, lacks_a_lane
from ukernel.semantics.machine import Machine
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Jump, Node, Slot, Slots
from ukernel.semantics.values import PerLane

_MOST_VISITS, _MOST_NESTED = 2_000, 100
# Enough for a counter of eight bits to go all the way around.
_MOST_TRIPS_APART = 300
_OUT_OF_STEP = (
    "lanes that parted within a trip of this loop do not meet again before its next trip, and the "
    "lane model does not say which of them are together from then on"
)


class Reconvergence:
    """Where lanes that have parted meet again, in the plan of a single lane.

    `end` is an imaginary node that follows every return.
    """

    def __init__(self, plan: Plan) -> None:
        self.graph = {node: [jump.target for jump in node.exit.jumps] for node in plan.order}
        self.end = Node()
        self._after = reconvergence_tree(self.graph, plan.entry, self.end, _fate)
        dominators = DominatorTree(self.graph, plan.entry)
        # The plan sends every jump back to a loop's head through one latch.
        self.latch_of: dict[Node, Node] = {}
        for node, successors in self.graph.items():
            for head in (each for each in successors if plan.order[each] <= plan.order[node]):
                if not dominators.dominates(head, node):
                    message = f"{plan.function} has a loop with more than one way in, and the lane"
                    message += " model does not say which lanes meet in such a loop."
                    raise NotModeled(message, head.exit.op.position)
                self.latch_of[head] = node
        self._bodies = {loop.header: set(loop.blocks) for loop in loops_of(dominators)}

    def after_branch(self, node: Node) -> Node:
        return self._after.parent[node]

    def after_loop(self, head: Node) -> Node:
        return next(node for node in self._after.ancestors(head) if node not in self._bodies[head])

    def has_meetings(self, head: Node) -> bool:
        """Whether it can matter which lanes are together, in a loop or on the ways out of it."""
        after = self.after_loop(head)
        nodes = reverse_postorder({**self.graph, after: []}, head)
        return any(
            isinstance(part, Meet | steps.Call)
            for node in nodes
            if node is not after
            for part in (*node.steps, node.exit)
        )


def _fate(node: Node) -> Fate:
    if isinstance(node.exit, steps.Return):
        return Fate.RETURNS
    op = node.exit.op
    return Fate.EXITS if isinstance(op, Op) and op.name in ("trap", "call") else Fate.FAILS


@dataclass(eq=False)
class _Rendezvous:
    """An entry of the reconvergence stack: the lanes that wait at a node for the others."""

    node: Node
    mask: SymbolicValue
    # The node is the latch of a loop in which it matters which lanes are together.
    keeps_step: bool = False
    # Some lanes may never come here, since they wait at an outer rendezvous; or at such a latch.
    may_lack_lanes: bool = False
    is_bypassed: bool = False


class Lockstep(Predication):
    """Writes the steps of a whole group, from the plan of a `single` lane.

    The new function takes each lane's arguments and then a mask, and gives each result for all
    lanes.
    """

    def __init__(self, single: Plan, semantics: Semantics, *, is_called: bool) -> None:
        super().__init__(single, semantics)
        self.reconvergence = Reconvergence(single)
        self.waits: list[_Rendezvous] = []
        self.visits = 0
        self.result_types = [PerLane((each,) * len(self.lanes)) for each in single.result_types]
        self.results = [self.fresh(type) for type in self.result_types]
        mask, start = self.fresh(self.mask_type), self.node
        self.everyone = None if is_called else mask
        self.entry = Node((*self.of_all(single.entry.parameters), *mask.slots))
        with self._waiting_at(self.reconvergence.end):
            self._walk(single.entry, mask)
        self.node.exit = steps.Return(self.function, slots_of(self.results), ())
        # Liveness cannot see that a slot is written and read under the same mask, and would find it
        # live from the entry. So each gets a value there.
        self.node = self.entry
        written = {*self.own.values(), *slots_of(self.results)}
        for slot in sorted(written - {*self.entry.parameters}):
            width = self.slot_types[slot].width
            self.write(steps.WriteConstant(self.function, (), (slot,), 0, width))
        self._continue_at(start, ())

    def _walk(self, node: Node, mask: SymbolicValue, *, is_next_trip: bool = False) -> None:
        """Follow some lanes until each waits somewhere, or has stopped."""
        with ExitStack() as guards:
            while is_next_trip or not self._arrive(node, mask):
                self._require_room()
                is_new_loop = node in self.reconvergence.latch_of and not is_next_trip
                is_next_trip = False
                onward = self._loop(node, mask) if is_new_loop else self._run(node, mask)
                if onward is None:
                    return
                if onward[1] is not mask:
                    guards.enter_context(self.if_any(onward[1]))
                node, mask = onward

    def _run(self, node: Node, mask: SymbolicValue) -> tuple[Node, SymbolicValue] | None:
        """Writes one node. Gives where lanes go on and which, unless all have stopped."""
        self.take_steps(node, mask)
        exit, self.current = node.exit, node.exit.op
        match exit:
            case steps.Switch(reads=()):
                return self._jump(exit.jumps[0], mask), mask
            case steps.Switch():
                return self._branch(exit, self.reconvergence.after_branch(node), mask)
            case steps.Call():
                return self._call(exit, mask), mask
            case steps.Return():
                return self._return(exit, mask), mask
            case steps.Stop():
                self._stop(exit, mask)
        return None

    def _require_room(self) -> None:
        self.visits += 1
        if self.visits > _MOST_VISITS or len(self.waits) > _MOST_NESTED:
            message = f"{self.function} has too many ways through it to be run on lanes."
            raise NotModeled(message, self.function.position)

    # Parting and meeting again

    @contextmanager
    def _waiting_at(self, node: Node, keeps_step: bool = False) -> Iterator[_Rendezvous]:
        self.waits.append(wait := _Rendezvous(node, self.number(0, self.mask_type), keeps_step))
        yield wait
        self.waits.pop()

    def _arrive(self, node: Node, mask: SymbolicValue) -> bool:
        """If the node is a rendezvous, adds these lanes to those that wait there."""
        at = max((at for at, wait in enumerate(self.waits) if wait.node is node), default=None)
        if at is None:
            return False
        wait = self.waits[at]
        if wait.keeps_step:
            (are_two,) = self.compute(lambda m, a, b: (a != 0) & (b != 0), [wait.mask, mask], I1)
            self.give_up_if(are_two, _OUT_OF_STEP)
        for passed in self.waits[at + 1 :]:
            passed.may_lack_lanes = True
            passed.is_bypassed |= wait.keeps_step
        (all_here,) = self.compute(lambda m, a, b: a | b, [wait.mask, mask], self.mask_type)
        self.assign(wait.mask.slots, all_here.slots)
        return True

    def _branch(
        self, switch: steps.Switch, after: Node, mask: SymbolicValue
    ) -> tuple[Node, SymbolicValue]:
        type = self.single.slot_types[switch.reads[0]]
        numbers = [self.number(0, type) for _ in self.lanes]
        for lane in self.each_lane(mask):
            reads = self.of_lane(switch.reads, lane)
            self.write(LaneBranch(switch.op, reads, numbers[lane].slots, [type], lane=lane))
        if mask is self.everyone and switch.reads[0] in self._uniform:
            taken = self._ways_of(switch, self.number(1, I1), numbers[0])
            ways = [(is_taken, mask) for is_taken in taken]
        else:
            by_lane = [self._ways_of(switch, self.has(mask, n), numbers[n]) for n in self.lanes]
            masks = map(self.mask_of, zip(*by_lane, strict=True))
            ways = [(self.is_some(way), way) for way in masks]
        with self._waiting_at(after) as wait:
            for jump, (is_taken, way) in zip(switch.jumps, ways, strict=True):
                with self.only_if(is_taken):
                    self.current = switch.op
                    self._walk(self._jump(jump, way), way)
        return self._rejoined(wait, mask)

    def _ways_of(
        self, switch: steps.Switch, is_here: SymbolicValue, number: SymbolicValue
    ) -> list[SymbolicValue]:
        types = [I1] * len(switch.jumps)
        return self.compute(_way_taken, [is_here, number], *types, cases=switch.cases)

    @cached_property
    def _uniform(self) -> set[Slot]:
        """The slots that follow from the arguments alone, and so are equal in all lanes.

        A branch on one parts no lanes, so only one lane needs to be tested.
        """
        uniform = set(self.single.entry.parameters)
        for step in self.single.steps():
            is_plain = type(step) in (steps.WriteConstant, steps.Copy, steps.Select, steps.Compute)
            if is_plain and not getattr(step, "objects", ()) and uniform.issuperset(step.reads):
                uniform.update(step.writes)
        return uniform

    def _loop(self, head: Node, mask: SymbolicValue) -> tuple[Node, SymbolicValue]:
        latch = self.reconvergence.latch_of[head]
        cycle = self.single.latches.get(latch)
        with (
            self._waiting_at(self.reconvergence.after_loop(head)) as wait,
            self.loop(mask, self.number(0, IntegerType(16))) as loop,
        ):
            inside, trips = loop.values
            loop.head.is_bounded = cycle is None
            with self._waiting_at(latch, self.reconvergence.has_meetings(head)) as again:
                self._walk(head, inside, is_next_trip=True)
            graph = self.reconvergence.graph
            self.current = next(node for node in graph if latch in graph[node]).exit.op
            loop.leave_unless(self.is_some(again.mask))
            if cycle:
                trips = self._count(trips, again.mask, cycle.must_progress)
            loop.repeat(again.mask, trips)
        return self._rejoined(wait, mask)

    def _count(
        self, trips: SymbolicValue, inside: SymbolicValue, must_progress: bool
    ) -> SymbolicValue:
        """Counts the trips that lanes make while others wait, and gives up after too many.

        A group runs forever only if all of its lanes do. The growing count keeps any state from
        repeating, so such a loop is not mistaken for an endless one.
        """
        counts = self.number(1, I1) if must_progress else lacks_a_lane(self, inside)
        (trips,) = self.compute(lambda m, n, bit: n + bit.resize(16), [trips, counts], trips.type)
        (is_long,) = self.compute(lambda m, n: n > _MOST_TRIPS_APART, [trips], I1)
        who = "lanes go, under mustprogress," if must_progress else "some lanes go alone"
        reason = f"{who} around a loop more than {_MOST_TRIPS_APART} times"
        reason += ", and the lane model does not say what if they never end"
        self.give_up_if(is_long, reason)
        return trips

    def _rejoined(self, wait: _Rendezvous, parted: SymbolicValue) -> tuple[Node, SymbolicValue]:
        """Where the lanes that `parted` go on, and which of them, once all have been followed."""
        if wait.is_bypassed and all(other.node is not wait.node for other in self.waits):
            (are_some,) = self.compute(lambda m, a, b: (a != 0) & (a != b), [wait.mask, parted], I1)
            self.give_up_if(are_some, _OUT_OF_STEP)
        return wait.node, wait.mask if wait.may_lack_lanes else parted

    # The ways out of a node

    def _jump(self, jump: Jump, mask: SymbolicValue) -> Node:
        pairs = zip(jump.target.parameters, jump.arguments, strict=True)
        passed = {slot: value for slot, value in pairs if slot in self.single.live[jump.target]}
        for lane in self.each_lane(mask) if passed else ():
            self.assign(self.of_lane([*passed], lane), self.of_lane([*passed.values()], lane), lane)
        return jump.target

    def _call(self, call: steps.Call, mask: SymbolicValue) -> Node:
        after = call.jumps[0].target
        results = [self.fresh(PerLane((t,) * len(self.lanes))) for t in call.callee.result_types]
        reads, back = (*self.of_all(call.reads), *mask.slots), Node(slots_of(results))
        self.node.exit = steps.Call(call.op, reads, (Jump(back),), call.callee, call.exits)
        self.node = back
        for lane in self.each_lane(mask):
            self.assign(self.of_lane(after.parameters, lane), self._share(results, lane), lane)
        return after

    def _return(self, exit: steps.Return, mask: SymbolicValue) -> Node:
        for lane in self.each_lane(mask):
            reads, writes = self.of_lane(exit.reads, lane), self._share(self.results, lane)
            self.write(LaneReturn(exit.op, reads, writes, self.function.result_types, lane=lane))
        return self.reconvergence.end

    def _share(self, results: Sequence[SymbolicValue], lane: int) -> Slots:
        return slots_of(self.parts(result)[lane] for result in results)

    def _stop(self, exit: steps.Stop, mask: SymbolicValue) -> None:
        if not isinstance(exit.ending, UndefinedBehavior) or exit.ending.after_noreturn:
            reason = "only some lanes stop, and the lane model does not say what the others do"
            self.give_up_if(lacks_a_lane(self, mask), reason)
        self.stop(exit.ending)


class GroupPlan(Plan):
    """The plan of a whole group of lanes, made from that of a `single` one."""

    def __init__(self, single: Plan, semantics: Semantics, *, is_called: bool) -> None:
        self.group = Lockstep(single, semantics, is_called=is_called)
        super().__init__(self.group, self.group.entry)
        self.result_types = self.group.result_types


def _way_taken(
    m: Machine, is_here: Bits, number: Bits, *, cases: Sequence[int]
) -> tuple[Bits, ...]:
    """For each case, whether a lane takes it, and last whether it takes none."""
    ways, rest = [], is_here
    for case in cases:
        ways.append(is_here & (number == case))
        rest &= ~ways[-1]
    return *ways, rest
