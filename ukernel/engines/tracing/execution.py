"""One execution, op by op: the record behind a story, a stepper and a tree of executions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ukernel.engines.budget import Budget, Meter
from ukernel.engines.enumerator.columns import Column
from ukernel.engines.enumerator.grid import Grid, finish, start
from ukernel.engines.enumerator.outcomes import Store
from ukernel.engines.enumerator.picks import Detective, Making, Picks
from ukernel.engines.enumerator.replay import Scripted
from ukernel.engines.enumerator.rows import Run
from ukernel.engines.enumerator.sets import Sets
from ukernel.engines.interpreter.bundle import Known
from ukernel.engines.limits import Limit
from ukernel.engines.planning.plan import Executable, Plan
from ukernel.engines.tracing.snapshots import Snapshot
from ukernel.inputs.domain import Domain, Input
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.ir.types import OBJECT, MemRefType, TensorType, leaf_types
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Behavior, Event, Outline
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.flow import slots_of
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.steps import Node, Slot
from ukernel.semantics.values import Datum, Number, Scalar, Undefined


@dataclass(eq=False)
class Moment:
    """An op has run, or a block has been entered."""

    subject: Op | Block
    memory: Snapshot
    # The values that it gave. Those that nothing needs are never computed.
    values: dict[Value, Datum] = field(default_factory=dict)
    # Of each tensor or memref that it gave: its object, its offset, its sizes and its strides.
    views: dict[Value, list[int]] = field(default_factory=dict)
    event: Event | None = None
    # Of a call to an unknown function: the inputs that say what it returned, wrote and freed.
    answers: Sequence[str] = ()
    # Ways in which it used undefined operands: what each use picked, and what came of it.
    picks: list[Picks] = field(default_factory=list)
    gave_poison: bool = False
    chose: bool = False
    # Some of its sets are too large to write out, and stand here as samples.
    sampled: bool = False


@dataclass(frozen=True)
class Fork:
    """A freeze at which the execution waits for a choice."""

    op: Op | Function
    options: Numbers


@dataclass
class Execution:
    """It has a `behavior` if it ran to its end, a `fork` if it waits, and else a `limit`."""

    executable: Executable
    domain: Domain
    input: Input
    budget: Budget
    hints: Mapping[int, Iterable[int]]
    # What each freeze so far gave.
    script: tuple[int, ...] = ()
    moments: list[Moment] = field(default_factory=list)
    # For each object, the last of the moments at which it is read or written.
    last_uses: dict[int, int] = field(default_factory=dict)
    behavior: Behavior | None = None
    fork: Fork | None = None
    limit: Limit | None = None

    @property
    def events(self) -> list[Event]:
        return [moment.event for moment in self.moments if moment.event]

    def value_at(self, moment: Moment, value: Value) -> Datum | None:
        if value not in moment.views or not isinstance(value.type, TensorType):
            return moment.values.get(value)
        # A tensor never changes once it is complete.
        assert self.executable.function.module is not None
        layout = self.executable.function.module.layout
        return self.moments[-1].memory.tensor(moment.views[value], value.type.element, layout)

    def choose(self, number: int) -> Execution:
        """The execution that goes on from the fork with this number."""
        script = (*self.script, number)
        return follow(self.executable, self.domain, self.input, self.budget, script, self.hints)


def follow(
    executable: Executable,
    domain: Domain,
    input: Input,
    budget: Budget,
    script: Sequence[int] = (),
    hints: Mapping[int, Iterable[int]] | None = None,
    toward: Behavior | None = None,
) -> Execution:
    """Run until the end, or until a freeze for which the script has no number.

    `toward` narrows the behavior's undefined values to numbers; the picks that give them are noted.
    """
    from ukernel.engines.tracing.lane_record import (
        LaneRecorder,  # It is written in terms of this file.
    )

    execution = Execution(executable, domain, input, budget, hints or {}, tuple(script))
    store = Store(Sets(hints))
    run = start(store, 1, Meter(budget.sampling(executable)))
    recorder = (LaneRecorder if executable.semantics.lanes else _Recorder)(run, execution)
    outcomes = finish(executable, recorder, Grid.whole(domain.only(input)), budget)
    execution.behavior = next(iter(outcomes.behaviors(outcomes.rows)), None)
    execution.limit = outcomes.limit_at(0)
    for column, wanted in zip(recorder.shown, toward._scalars() if toward else (), strict=False):
        if isinstance(wanted, Number) or (
            isinstance(wanted, Undefined) and wanted.numbers.count == 2
        ):
            for number in [wanted] if isinstance(wanted, Number) else wanted.numbers:
                recorder.detective.explain(column, number)
    return execution


class Witnessed(Scripted):
    """A single row that keeps a record, and waits at a freeze for which it has no number."""

    def __init__(self, run: Run, execution: Execution) -> None:
        super().__init__(run, execution.script)
        self.execution = execution
        self.sets = self.store.sets
        self.shown: list[Column] = []
        self.detective = Detective(self.sets)

    @abstractmethod
    def _moment(self, op: Op | Function) -> Moment: ...

    def _scalar(self, column: Column) -> Scalar:
        return self.sets.scalars(column)[0]

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        moment, fields = self._moment(step.op), self.read(step.reads)
        for column in fields[len(self.script) :]:
            value = self._scalar(column)
            if not isinstance(value, Number):
                options = (
                    value.numbers if isinstance(value, Undefined) else Numbers.every(column.width)
                )
                self.execution.fork, self.inputs = Fork(step.op, options), self.inputs[:0]
                return
            self.script += (int(value),)
            self.execution.script += (int(value),)
        moment.chose |= any(column.all_tags[0] for column in fields)
        for column, number in zip(fields, self.script, strict=False):
            self.detective.explain(column, number)
        super().freeze(step, dying)

    def compute_float(self, step: ComputeFloat, dying: Sequence[Slot]) -> None:
        """Nobody is asked for the bits of a NaN: without a script, an operand's are passed on."""
        self._moment(step.op)
        if not self.script:
            self.script = (0,)
            self.execution.script += self.script
        super().compute_float(step, dying)


class _Recorder(Witnessed):
    """A single row is never copied, so a column is the same object wherever its value flows."""

    def __init__(self, run: Run, execution: Execution) -> None:
        super().__init__(run, execution)
        self.samples: set[Column] = set()
        self.plan: Plan
        self.node: Node
        self.snapshot: Snapshot | None = None
        # The parts of one value need not all be alive at once.
        self.latest: dict[tuple[int, Slot], Column | Known] = {}

    def enter(self, plan: Plan, node: Node) -> None:
        self.plan, self.node = plan, node
        self._remember(node.parameters)
        if self.snapshot is None or len(self.snapshot.alive) != len(self.memory.alive):
            self.snapshot = Snapshot.of(self.memory, self.sets)
        if block := plan.blocks.get(node):
            self.execution.moments.append(Moment(block, self.snapshot))
            self._note_values(self.execution.moments[-1], block.arguments)
        elif maker := plan.resumes.get(node):
            self._note_values(self._moment(maker), maker.results)

    def after(self, step: steps.Step) -> None:
        op = step.op
        if self.is_empty:
            return
        self._remember(step.writes)
        if isinstance(step, steps.Concrete):
            self._note_memory(step)
        if isinstance(op, Op) and op.block is not None:
            moment = self._moment(op)
            if self.plan.ends.get(op, self.node) is self.node:
                self._note_values(moment, op.results)

    def _remember(self, slots: Sequence[Slot]) -> None:
        held = ((slot, self.values.get(slot)) for slot in slots)
        self.latest |= {(len(self.frames), slot): value for slot, value in held if value}

    def _note_memory(self, step: steps.Concrete) -> None:
        moment = self._moment(step.op)
        if not isinstance(step, steps.Read | steps.Pin | steps.Locate):
            moment.memory = self.snapshot = Snapshot.of(self.memory, self.sets)
        if isinstance(step, steps.Read | steps.Write):
            self._note_use(self.values[step.reads[0]])

    def _note_use(self, object: Column | Known) -> None:
        if isinstance(id := self._scalar(self.spread(object)), Number):
            self.execution.last_uses[id] = len(self.execution.moments) - 1

    def _moment(self, op: Op | Function) -> Moment:
        moments = self.execution.moments
        if isinstance(op, Op) and op.block is not None and moments[-1].subject is not op:
            assert self.snapshot is not None
            moments.append(Moment(op, self.snapshot))
        return moments[-1]

    def _note_values(self, moment: Moment, values: Iterable[Value]) -> None:
        for value in values:
            slots = self.plan.values[value].slots
            old = (self.latest.get((len(self.frames), s)) if slots[1:] else None for s in slots)
            held = [
                h for slot, o in zip(slots, old, strict=True) if (h := self.values.get(slot, o))
            ]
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
        making = self._making(step)
        super().compute(step)
        if self.is_empty:
            self.detective.explain_trouble(making, is_ub=True)
        elif step.writes:
            self._note(making)
            inherited = any(operand.all_tags[0] < 0 for operand in making.operands)
            if self._column(step.writes[0]).all_tags[0] < 0 and not inherited:
                moment.gave_poison = True
                self.detective.explain_trouble(making, is_ub=False)

    def select(self, step: steps.Select) -> None:
        making = self._making(step)
        super().select(step)
        self._note(making)

    def _making(self, step: steps.Compute | steps.Select) -> Making:
        """Picks are told in terms of an op's operands, so those of its inner steps go untold."""
        moment, operands = (
            self._moment(step.op),
            step.op.operands if isinstance(step.op, Op) else (),
        )
        is_direct = step.reads == slots_of(self.plan.values[operand] for operand in operands)
        return Making(step, self.read(step.reads), moment.picks if is_direct else [])

    def _note(self, making: Making) -> None:
        results = self.read(making.step.writes)
        if len(results) == 1:
            self.detective.makings[results[0]] = making
        undefined = any(c in self.samples or c.all_tags[0] > 0 for c in making.operands)
        if undefined and self.run.outcomes.incomplete[0]:
            self.samples.update(result for result in results if result.all_tags[0] >= 0)

    def require_number(self, step: steps.RequireNumber) -> None:
        self._moment(step.op)
        (column,) = self.read(step.reads)
        if isinstance(value := self._scalar(column), Undefined):
            for number, _ in zip(value.numbers, range(2), strict=False):
                self.detective.explain(column, number)
        super().require_number(step)

    def emit(self, step: steps.Emit, will_return: bool) -> None:
        self.shown += self.read(step.reads)
        super().emit(step, will_return)
        self._moment(step.op).event = self.store.traces.last(int(self.traces[0]))

    def answered(self, step: steps.Emit, inputs: Sequence[str]) -> None:
        moment = self._moment(step.op)
        moment.answers = inputs
        moment.memory = self.snapshot = Snapshot.of(self.memory, self.sets)

    def leave(self, exit: steps.Exit) -> None:
        if isinstance(exit.op, Op) and (
            exit.op.is_terminator or not isinstance(exit, steps.Switch) or exit.reads
        ):
            self._moment(exit.op)
        if isinstance(exit, steps.Return) and len(self.frames) == 1:
            leaves = (leaf for type in self.plan.function.result_types for leaf in leaf_types(type))
            for leaf, value in zip(leaves, self.held(exit.reads), strict=True):
                if leaf == OBJECT and isinstance(id := self._scalar(self.spread(value)), Number):
                    self.execution.last_uses[id] = len(self.execution.moments)

    def give_back(self, values: Sequence[Column], outline: Outline) -> None:
        self.shown += values
        super().give_back(values, outline)
