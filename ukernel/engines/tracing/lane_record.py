"""One execution of a group, lane by lane: the record behind a picture of lanes against time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ukernel.analysis.convergence.uniformity import STRUCTURED
from ukernel.engines.enumerator.rows import Run
from ukernel.engines.lanes.lockstep import Group
from ukernel.engines.lanes.predication import Handing, Testing
from ukernel.engines.planning.plan import Plan
from ukernel.engines.tracing.execution import Execution, Moment, Witnessed
from ukernel.engines.tracing.snapshots import Snapshot
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.types import MemRefType, TensorType, leaf_types
from ukernel.semantics import steps
from ukernel.semantics.steps import Node, Slot
from ukernel.semantics.values import Datum, Number


@dataclass(eq=False, kw_only=True)
class LaneMoment(Moment):
    """One lane has run an op. Lanes that ran it together have the same `round`."""

    lane: int
    round: int
    # "meets", "branches", "returns" or "computes".
    role: str = "computes"
    # What it brought to the meeting, branched on, or returned.
    given: tuple[Datum, ...] = ()
    is_last: bool = False


class LaneRecorder(Witnessed):
    def __init__(self, run: Run, execution: Execution) -> None:
        super().__init__(run, execution)
        self.group: Group
        self.round = 0
        # The op at which lanes have just met, and the moment of each of them.
        self.meeting: tuple[Op | Function | None, dict[int, LaneMoment]] = None, {}
        self.snapshot: Snapshot
        self.lane = 0

    def enter(self, plan: Plan, node: Node) -> None:
        assert plan.group is not None
        self.group = plan.group
        self.round += node in self.group.rounds
        if not self.execution.moments:
            self.snapshot = Snapshot.of(self.memory, self.store.sets)
            self.execution.moments.append(Moment(plan.function.body.entry, self.snapshot))

    def _moment(self, op: Op | Function) -> Moment:
        """The running lane's moment for the op."""
        moments = self.execution.moments
        if not isinstance(op, Op) or op.block is None:
            return moments[-1]
        if op is self.meeting[0] and self.lane in self.meeting[1]:
            return self.meeting[1][self.lane]
        last = moments[-1]
        now = op, self.lane, self.round
        if not isinstance(last, LaneMoment) or (last.subject, last.lane, last.round) != now:
            moments.append(LaneMoment(op, self.snapshot, lane=self.lane, round=self.round))
        return moments[-1]

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        self.lane = self.lane if step.lane is None else step.lane
        super().freeze(step, dying)

    def after(self, step: steps.Step) -> None:
        if isinstance(step, steps.Gather):
            return self._gather(step)
        if step.op is not self.meeting[0]:
            self.meeting = None, {}
        if step.lane is None:
            return None
        self.lane = step.lane
        if self.is_empty:
            if isinstance(moment := self._moment(step.op), LaneMoment):
                moment.is_last = True
        elif isinstance(step, Testing | Handing):
            self._hand_over(step)
        else:
            self._note(step, step.lane)
        return None

    def _gather(self, step: steps.Gather) -> None:
        assert isinstance(step.op, Op)
        mask, self.round = self.snapshot.scalar(self.values[step.reads[0]]), self.round + 1
        assert isinstance(mask, Number)
        self.meeting = step.op, {}
        for lane in (lane for lane in self.group.lanes if mask >> lane & 1):
            brought = (self._brought(step, lane),) if step.reads[1:] and step.op.operands else ()
            self.meeting[1][lane] = LaneMoment(
                step.op, self.snapshot, lane=lane, round=self.round, role="meets", given=brought
            )
        self.execution.moments += self.meeting[1].values()

    def _brought(self, step: steps.Gather, lane: int) -> Datum:
        assert isinstance(step.op, Op)
        each = (len(step.reads) - 1) // len(self.group.lanes)
        return self.snapshot.datum(
            self.held(step.reads[1 + lane * each :]), step.op.operands[0].type
        )

    def _hand_over(self, step: Testing | Handing) -> None:
        # An op on tensors has loops of its own, which are no part of the story.
        is_written = isinstance(step.op, Op) and (
            step.op.is_terminator or step.op.name in STRUCTURED
        )
        if is_written and isinstance(moment := self._moment(step.op), LaneMoment):
            moment.role = "branches" if isinstance(step, Testing) else "returns"
            held, given = self.held(step.reads), []
            for type in step.types:
                if not isinstance(type, TensorType | MemRefType):
                    given.append(self.snapshot.datum(held, type))
                held = held[len(leaf_types(type)) :]
            moment.given = tuple(given)

    def _note(self, step: steps.Step, lane: int) -> None:
        if isinstance(step, steps.Concrete):
            self.snapshot = self._moment(step.op).memory = Snapshot.of(self.memory, self.store.sets)
        if isinstance(step, steps.Emit):
            self._moment(step.op).event = self.store.traces.last(int(self.traces[0]))
        made = [value for slot in step.writes if (value := self.group.value_in(slot))]
        if step.op is self.meeting[0] and isinstance(step.op, Op):
            made = list(step.op.results)
        if data := self._data(made, lane):
            self._moment(step.op).values |= data

    def _data(self, values: Sequence[Value], lane: int) -> dict[Value, Datum]:
        """Those of the values that the lane has computed."""
        found = {}
        for value in values:
            slots: list[Slot | None] = [
                self.group.own.get((slot, lane)) for slot in self.group.single.values[value].slots
            ]
            held = [self.values[slot] for slot in slots if slot is not None and slot in self.values]
            if len(held) == len(slots) and not isinstance(value.type, TensorType | MemRefType):
                found[value] = self.snapshot.datum(held, value.type)
        return found
