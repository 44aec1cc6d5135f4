"""Runs one execution on the enumerator, and records it op by op."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from ukernel.analysis.convergence.uniformity import STRUCTURED
from ukernel.engines.budget import Budget, Meter
from ukernel.engines.enumerator.grid import InputGrid, run_rows
from ukernel.engines.enumerator.outcomes import InternTables
from ukernel.engines.enumerator.replay import ScriptedRow
from ukernel.engines.enumerator.row_storage import Enumeration
from ukernel.engines.enumerator.sets import Column
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Known
from ukernel.engines.lanes.lockstep import GroupPlan, Lockstep
from ukernel.engines.lanes.predication import LaneBranch, LaneReturn
from ukernel.engines.planning.plan import Plan
from ukernel.engines.tracing.execution import Execution, Fork, LaneMoment, Moment, Snapshot
from ukernel.engines.tracing.picks import PickFinder, TakenStep
from ukernel.inputs.domain import Domain, Input
from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.types import OBJECT, MemRefType, TensorType, leaf_types
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Behavior, Outline
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.flow import slots_of
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.output import written_by
from ukernel.semantics.steps import Node, Slot
from ukernel.semantics.values import Datum, Number, Scalar, Undefined


def follow(
    executable: Executable,
    domain: Domain,
    input: Input,
    budget: Budget,
    script: Sequence[int] = (),
    hints: Mapping[int, Iterable[int]] | None = None,
    toward: Behavior | None = None,
) -> Execution:
    """Runs until the end, or until a freeze for which the script has no number.

    `toward` is the behavior with its undefined values narrowed to one or two numbers. The record
    then says which picks of undef lead to those numbers.
    """
    execution = Execution(executable, domain, input, budget, hints or {}, tuple(script))
    run = Enumeration(InternTables(hints), 1, Meter(budget.sampling(executable)))
    recorder = (_LaneRecorder if executable.semantics.lanes else _Recorder)(run, execution)
    outcomes = run_rows(executable, recorder, InputGrid.whole(domain.only(input)), budget)
    execution.behavior = next(iter(outcomes.behaviors(outcomes.rows)), None)
    execution.limit = outcomes.limit_at(0)
    for column, wanted in zip(recorder.shown, toward._scalars() if toward else (), strict=False):
        if isinstance(wanted, Number):
            recorder.pick_finder.explain(column, wanted)
        elif isinstance(wanted, Undefined) and wanted.numbers.count == 2:
            for number in wanted.numbers:
                recorder.pick_finder.explain(column, number)
    return execution


def resume(execution: Execution, number: int) -> Execution:
    """The execution that goes on from a waiting one's freeze, with this number for its result."""
    setting = execution.domain, execution.input, execution.budget
    return follow(execution.executable, *setting, (*execution.script, number), execution.hints)


class _RecordingRow(ScriptedRow):
    """A single row that keeps a record, and waits at a freeze for which it has no number."""

    def __init__(self, run: Enumeration, execution: Execution) -> None:
        super().__init__(run, execution.script)
        self.execution = execution
        self.sets = self.store.sets
        # The arguments of events and the results, in the order of the behavior's scalars.
        self.shown: list[Column] = []
        self.pick_finder = PickFinder(self.sets)

    @abstractmethod
    def _moment(self, op: Op | Function) -> Moment:
        """The op's moment in the record. It is added if it is not the latest yet."""

    def _snapshot(self) -> Snapshot:
        return Snapshot(dict(self.memory.objects), dict(self.memory.alive), self.sets)

    def _scalar(self, column: Column) -> Scalar:
        return self.sets.scalars(column)[0]

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        moment, fields = self._moment(step.op), self.read(step.reads)
        for column in fields[len(self.script) :]:
            value = self._scalar(column)
            if not isinstance(value, Number):
                every = Numbers.every(column.width)
                options = value.numbers if isinstance(value, Undefined) else every
                self.execution.fork, self.inputs = Fork(step.op, options), self.inputs[:0]
                return
            self.script += (int(value),)
            self.execution.script += (int(value),)
        moment.chose |= any(column.all_tags[0] for column in fields)
        for column, number in zip(fields, self.script, strict=False):
            self.pick_finder.explain(column, number)
        super().freeze(step, dying)

    def compute_float(self, step: ComputeFloat, dying: Sequence[Slot]) -> None:
        """The user is not asked to choose a NaN: by default an operand's is kept."""
        self._moment(step.op)
        if not self.script:
            self.script = (0,)
            self.execution.script += self.script
        super().compute_float(step, dying)


class _Recorder(_RecordingRow):
    """Records a program without lanes.

    A single row is never copied, so a column is the same object wherever its value flows. That lets
    columns serve as keys.
    """

    def __init__(self, run: Enumeration, execution: Execution) -> None:
        super().__init__(run, execution)
        self.samples: set[Column] = set()
        self.plan: Plan
        self.node: Node
        self.snapshot: Snapshot | None = None
        # The last value of each slot, by call depth. One field of a struct may be dead, and gone
        # from the frame, by the time that another is computed.
        self.latest: dict[tuple[int, Slot], Column | Known] = {}

    def enter(self, plan: Plan, node: Node) -> None:
        self.plan, self.node = plan, node
        self._remember(node.parameters)
        if self.snapshot is None or len(self.snapshot.alive) != len(self.memory.alive):
            self.snapshot = self._snapshot()
        if block := plan.blocks.get(node):
            self.execution.moments.append(Moment(block, self.snapshot, depth=len(self.frames)))
            self._note_values(self.execution.moments[-1], block.arguments)
        elif maker := plan.resumes.get(node):
            self._note_values(self._moment(maker), maker.results)

    def after(self, step: steps.Step) -> None:
        op = step.op
        if self.is_empty:
            return self._note_operands(op)
        self._remember(step.writes)
        self._note_operands(op)
        if isinstance(step, steps.Concrete):
            self._note_memory(step)
        if isinstance(op, Op) and op.block is not None:
            moment = self._moment(op)
            if self.plan.ends.get(op, self.node) is self.node:
                self._note_values(moment, op.results)
        return None

    def _note_operands(self, op: Op | Function) -> None:
        if not isinstance(op, Op) or op.block is None or source_of(op) is None:
            return
        moment, depth = self._moment(op), len(self.frames)
        for value in op.used_values():
            if value not in moment.operands and value in self.plan.values:
                slots = self.plan.values[value].slots
                held = [each for slot in slots if (each := self.latest.get((depth, slot)))]
                if len(held) == len(slots):
                    moment.operands[value] = moment.memory.datum(held, value.type)

    def _remember(self, slots: Sequence[Slot]) -> None:
        held = ((slot, self.values.get(slot)) for slot in slots)
        self.latest |= {(len(self.frames), slot): value for slot, value in held if value}

    def _note_memory(self, step: steps.Concrete) -> None:
        moment = self._moment(step.op)
        if not isinstance(step, steps.Read | steps.Pin | steps.Locate):
            moment.memory = self.snapshot = self._snapshot()
        if isinstance(step, steps.Read | steps.Write):
            self._note_use(self.values[step.reads[0]])

    def _note_use(self, object: Column | Known) -> None:
        if isinstance(id := self._scalar(self.spread(object)), Number):
            self.execution.last_uses[id] = len(self.execution.moments) - 1

    def _moment(self, op: Op | Function) -> Moment:
        moments = self.execution.moments
        if isinstance(op, Op) and op.block is not None and moments[-1].subject is not op:
            assert self.snapshot is not None
            moments.append(Moment(op, self.snapshot, depth=len(self.frames)))
        return moments[-1]

    def _note_values(self, moment: Moment, values: Iterable[Value]) -> None:
        for value in values:
            slots = self.plan.values[value].slots
            old = (self.latest.get((len(self.frames), s)) if slots[1:] else None for s in slots)
            held = [each for each in map(self.values.get, slots, old) if each]
            if len(held) < len(slots):
                continue
            if isinstance(value.type, TensorType | MemRefType):
                scalars = map(moment.memory.scalar, held)
                if len(numbers := [int(n) for n in scalars if isinstance(n, Number)]) == len(held):
                    moment.views[value] = numbers
            else:
                moment.values[value] = moment.memory.datum(held, value.type)
                moment.sampled |= any(each in self.samples for each in held)

    def compute(self, step: steps.Compute) -> None:
        moment = self._moment(step.op)
        taken = self._taken(step)
        super().compute(step)
        if self.is_empty:
            self.pick_finder.explain_trouble(taken, is_ub=True)
        elif step.writes:
            self._note(taken)
            inherited = any(operand.all_tags[0] < 0 for operand in taken.operands)
            if self._column(step.writes[0]).all_tags[0] < 0 and not inherited:
                moment.gave_poison = True
                self.pick_finder.explain_trouble(taken, is_ub=False)

    def select(self, step: steps.Select) -> None:
        taken = self._taken(step)
        super().select(step)
        self._note(taken)

    def _taken(self, step: steps.Compute | steps.Select) -> TakenStep:
        """Picks are shown beside an op's operands, so only a step that reads those notes any."""
        moment = self._moment(step.op)
        operands = step.op.operands if isinstance(step.op, Op) else ()
        is_direct = step.reads == slots_of(self.plan.values[operand] for operand in operands)
        return TakenStep(step, self.read(step.reads), moment.picks if is_direct else [])

    def _note(self, taken: TakenStep) -> None:
        results = self.read(taken.step.writes)
        if len(results) == 1:
            self.pick_finder.step_of[results[0]] = taken
        undefined = any(c in self.samples or c.all_tags[0] > 0 for c in taken.operands)
        if undefined and self.run.outcomes.incomplete[0]:
            self.samples.update(result for result in results if result.all_tags[0] >= 0)

    def require_number(self, step: steps.RequireNumber) -> None:
        self._moment(step.op)
        (column,) = self.read(step.reads)
        if isinstance(value := self._scalar(column), Undefined):
            for number in islice(value.numbers, 2):
                self.pick_finder.explain(column, number)
        super().require_number(step)

    def emit(self, step: steps.Emit, will_return: bool) -> None:
        self.shown += [] if written_by(step.callee) else self.read(step.reads)
        before = int(self.traces[0])
        super().emit(step, will_return)
        if not self.is_empty:
            self._moment(step.op).events += self.store.traces.events(int(self.traces[0]), before)

    def answered(self, step: steps.Emit, inputs: Sequence[str]) -> None:
        moment = self._moment(step.op)
        moment.answers = inputs
        moment.memory = self.snapshot = self._snapshot()

    def leave(self, exit: steps.Exit) -> None:
        is_plain_jump = isinstance(exit, steps.Switch) and not exit.reads
        if isinstance(exit.op, Op) and (exit.op.is_terminator or not is_plain_jump):
            self._moment(exit.op)
            self._note_operands(exit.op)
        if isinstance(exit, steps.Return) and len(self.frames) == 1:
            leaves = (leaf for type in self.plan.function.result_types for leaf in leaf_types(type))
            for leaf, value in zip(leaves, self.held(exit.reads), strict=True):
                if leaf == OBJECT and isinstance(id := self._scalar(self.spread(value)), Number):
                    self.execution.last_uses[id] = len(self.execution.moments)

    def give_back(self, values: Sequence[Column], outline: Outline) -> None:
        self.shown += values
        super().give_back(values, outline)


class _LaneRecorder(_RecordingRow):
    """Records a group of lanes, with a moment for each op of each lane."""

    def __init__(self, run: Enumeration, execution: Execution) -> None:
        super().__init__(run, execution)
        self.group: Lockstep
        self.round = 0
        # The op at which lanes have just met, and the moment of each of them.
        self.meeting: tuple[Op | Function | None, dict[int, LaneMoment]] = None, {}
        self.snapshot: Snapshot
        self.lane = 0

    def enter(self, plan: Plan, node: Node) -> None:
        assert isinstance(plan, GroupPlan)
        self.group = plan.group
        self.round += node in self.group.rounds
        if not self.execution.moments:
            self.snapshot = self._snapshot()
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
        elif isinstance(step, LaneBranch | LaneReturn):
            self._note_exit(step)
        else:
            self._note(step, step.lane)
        return None

    def _gather(self, step: steps.Gather) -> None:
        """Lanes have met at a convergent op. Adds a moment for each that is there."""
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
        """The operand that a lane gives to the convergent op."""
        assert isinstance(step.op, Op)
        each = (len(step.reads) - 1) // len(self.group.lanes)
        held = self.held(step.reads[1 + lane * each :])
        return self.snapshot.datum(held, step.op.operands[0].type)

    def _note_exit(self, step: LaneBranch | LaneReturn) -> None:
        # An op on tensors has loops of its own, which are no part of the story.
        op = step.op
        is_written = isinstance(op, Op) and (op.is_terminator or op.name in STRUCTURED)
        if is_written and isinstance(moment := self._moment(step.op), LaneMoment):
            moment.role = "branches" if isinstance(step, LaneBranch) else "returns"
            held, given = self.held(step.reads), []
            for type in step.types:
                if not isinstance(type, TensorType | MemRefType):
                    given.append(self.snapshot.datum(held, type))
                held = held[len(leaf_types(type)) :]
            moment.given = tuple(given)

    def _note(self, step: steps.Step, lane: int) -> None:
        if isinstance(step, steps.Concrete):
            self.snapshot = self._moment(step.op).memory = self._snapshot()
        if isinstance(step, steps.Emit):
            self._moment(step.op).events = self.store.traces.events(int(self.traces[0]))[-1:]
        made = [value for slot in step.writes if (value := self.group.value_in(slot))]
        if step.op is self.meeting[0] and isinstance(step.op, Op):
            made = list(step.op.results)
        if data := self._data(made, lane):
            self._moment(step.op).values |= data

    def _data(self, values: Sequence[Value], lane: int) -> dict[Value, Datum]:
        """Those of the values that the lane has computed."""
        found = {}
        for value in values:
            single = self.group.single.values[value].slots
            slots = [self.group.own.get((slot, lane)) for slot in single]
            held = [self.values[slot] for slot in slots if slot is not None and slot in self.values]
            if len(held) == len(slots) and not isinstance(value.type, TensorType | MemRefType):
                found[value] = self.snapshot.datum(held, value.type)
        return found
