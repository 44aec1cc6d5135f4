"""A bundle is the executions that stand at one point of a program, with their slots and memory.

The interpreter sees only the interface here. The enumerator's bundle is rows of arrays, and the
solver's is a path condition and terms. `V` is what an engine uses for one value in all of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

from ukernel.engines.interpreter.cells import CellState
from ukernel.engines.limits import Limit
from ukernel.engines.planning.plan import Plan
from ukernel.ir.errors import Position
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, Outline, RunsForever, UndefinedBehavior
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.objects import Filler, Objects
from ukernel.semantics.steps import Node, Slot
from ukernel.semantics.values import Cause

V = TypeVar("V")


class Known(NamedTuple):
    """A plain number that is the same in every execution of a bundle, and so needs no engine."""

    number: int
    width: int
    # Bundles in which a pinned slot differs are never merged, so the slot stays Known.
    is_pinned: bool = False


@dataclass(eq=False)
class LoopVisit:
    """One stay in a loop, from entry to exit.

    The causes say why it is UB to stay forever, if it is: without further events (silent), and with
    them (noisy).
    """

    position: Position | None
    ub_if_silent: Cause | None
    ub_if_noisy: Cause | None
    # It is certain to end, so no state need be compared with an earlier one.
    is_finite: bool = False
    iterations: int = 0
    # Every execution has left the loop.
    is_over: bool = False


class Bundle(ABC, Generic[V]):
    """`frames` holds the slots of each active call. A slot or a cell holds a `V`, or a `Known`."""

    def __init__(self) -> None:
        self.frames: list[dict[Slot, V | Known]] = []
        self.memory = CellState()

    @property
    def values(self) -> dict[Slot, V | Known]:
        return self.frames[-1]

    def held(self, slots: Sequence[Slot]) -> list[V | Known]:
        """What the slots hold, with each `Known` left as it is."""
        values = self.frames[-1]
        return [values[slot] for slot in slots]

    def read(self, slots: Sequence[Slot]) -> list[V]:
        """What the slots hold, as the engine's own values."""
        return list(map(self.spread, self.held(slots)))

    def write(self, slots: Sequence[Slot], values: Sequence[V | Known]) -> None:
        self.frames[-1].update(zip(slots, values, strict=True))

    def spread(self, value: V | Known) -> V:
        """The engine's own value for it, which is a constant if it is `Known`."""
        return self.constant(value.number, value.width) if isinstance(value, Known) else value

    @property
    def pinned(self) -> Hashable:
        return frozenset(
            (depth, slot, value.number)
            for depth, frame in enumerate(self.frames)
            for slot, value in frame.items()
            if isinstance(value, Known) and value.is_pinned
        )

    @property
    def symbolic_objects(self) -> Objects | None:
        """What a meaning is to ask about objects, if memory is not kept in cells."""
        return None

    def release_stack(self, after: int | None = None) -> None:
        """Kills the running call's stack objects, or those that it made `after` a given one."""
        memory, depth = self.memory, len(self.frames)
        for id in [id for id in memory.alive if memory.depths.get(id) == depth]:
            if after is None or id > after:
                del memory.alive[id]

    def by_numbers(self, slots: Sequence[Slot]) -> list[tuple[list[int], Self]]:
        """Parts the bundle by the numbers that the slots hold. Gives each part with its numbers."""
        groups: list[tuple[list[int], Self]] = [([], self)]
        for slot in slots:
            finer = []
            for numbers, group in groups:
                value = group.values[slot]
                parts = [(value, group)] if isinstance(value, Known) else group.by_number(value)
                if len(parts) == 1:
                    parts[0][1].values[slot] = parts[0][0]
                finer += [([*numbers, known.number], part) for known, part in parts]
            groups = finer
        return groups

    # The state as a whole

    def clone(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other.frames = [dict(frame) for frame in self.frames]
        other.memory = self.memory.holding(dict(self.memory.alive))
        return other

    def state(self, frames: slice = slice(None)) -> Iterator[V | Known]:
        """Every value in slots and memory.

        Two bundles at the same point, whose cells are arranged alike, list theirs in the same
        order.
        """
        for frame in self.frames[frames]:
            yield from (frame[slot] for slot in sorted(frame))
        for id in sorted(self.memory.alive):
            yield from (value for cell in self.memory.alive[id] for value in cell.values)
        yield from (self.memory.shadow[each] for each in sorted(self.memory.shadow))
        yield from (value for answer in self.memory.answers.values() for value in answer)

    def set_state(self, values: Iterator[V | Known]) -> None:
        """Replaces every value, in the order of `state`."""
        self.frames = [{slot: next(values) for slot in sorted(frame)} for frame in self.frames]
        objects = sorted(self.memory.alive.items())
        alive = {id: tuple(cell.refilled(values) for cell in cells) for id, cells in objects}
        self.memory = self.memory.holding(alive)
        self.memory.shadow = {each: next(values) for each in sorted(self.memory.shadow)}
        answers = self.memory.answers.items()
        self.memory.answers = {name: tuple(next(values) for _ in old) for name, old in answers}

    def change_state(self, change: Callable[[V], V]) -> int:
        """Replace every value that is not Known, and say how many different ones there were."""
        done: dict[V, V] = {}

        def changed(value: V | Known) -> V | Known:
            if isinstance(value, Known):
                return value
            if value not in done:
                done[value] = change(value)
            return done[value]

        self.set_state(map(changed, list(self.state())))
        return len(done)

    def stacked_state(
        self, others: Sequence[Self], stack: Callable[[list[V]], V]
    ) -> Iterator[V | Known]:
        """The state of the join of these bundles. `stack` joins the values of one slot."""
        parts = [self, *others]
        for values in zip(*(list(part.state()) for part in parts), strict=True):
            if isinstance(values[0], Known) and values.count(values[0]) == len(values):
                yield values[0]
            else:
                yield stack([part.spread(v) for part, v in zip(parts, values, strict=True)])

    # What an engine must do

    @property
    @abstractmethod
    def is_empty(self) -> bool: ...

    @abstractmethod
    def constant(self, value: Filler, width: int, cause: Cause | None = None) -> V: ...

    @abstractmethod
    def used(self, values: Sequence[V]) -> Sequence[V]:
        """These values for one more use, in which each undef may pick anew."""

    @abstractmethod
    def compute(self, step: steps.Compute) -> None: ...

    @abstractmethod
    def select(self, step: steps.Select) -> None: ...

    @abstractmethod
    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None: ...

    @abstractmethod
    def compute_float(self, step: ComputeFloat, dying: Sequence[Slot]) -> None:
        """The bits of a NaN are a choice. Each such step records one, NaN or not."""

    @abstractmethod
    def require_number(self, step: steps.RequireNumber) -> None: ...

    @abstractmethod
    def require_same(self, step: steps.RequireSame) -> None: ...

    @abstractmethod
    def give_up_if(self, condition: V, limit: Limit) -> None: ...

    def doubt_if(self, condition: V, limit: Limit) -> None:
        """Where the condition may hold, there are further executions that we do not follow.

        The answer is then incomplete, but an engine may go on to look for a counterexample.
        """
        self.give_up_if(condition, limit)

    @abstractmethod
    def emit(self, step: steps.Emit, will_return: bool) -> None: ...

    @abstractmethod
    def split(self, on: V, cases: Sequence[int]) -> list[Self]:
        """The executions that take each case, and last those that take none."""

    @abstractmethod
    def split_plain(self, value: V) -> tuple[Self, Self]:
        """The executions in which the value is a plain number, and the others."""

    @abstractmethod
    def by_number(self, value: V) -> list[tuple[Known, Self]]:
        """Parts the executions by which number the value is in each.

        Those in which it is poison or undefined are given up. So are some, if there are too many
        numbers.
        """

    @property
    def kind(self) -> Hashable:
        """Bundles can be joined only if this is equal."""
        return None

    @abstractmethod
    def join(self, others: Sequence[Self]) -> Self:
        """These executions and the others, whose memory has the same arrangement."""

    @abstractmethod
    def charge_easy_step(self) -> None:
        """Charges the budget for a step that was taken on `Known` numbers."""

    def charge_time(self, operations: int) -> None:
        """Charges the allowance, but not the run's own budget, for so many operations on ints."""

    @abstractmethod
    def come_around(self, visit: LoopVisit) -> None:
        """An iteration has ended: drop the executions that need not go on."""

    def recurse(self, depth: int) -> None:
        """A function is about to call itself: drop the executions that need not go on."""

    @abstractmethod
    def give_back(self, values: Sequence[V], outline: Outline) -> None:
        """The executions return these values to the environment, and end."""

    @abstractmethod
    def stop(self, ending: Aborts | RunsForever | UndefinedBehavior) -> None:
        """The executions end so. The bundle is empty afterward."""

    @abstractmethod
    def give_up(self, limit: Limit) -> None:
        """Follow these executions no further. The bundle is empty afterward."""

    # Only a bundle that keeps a record cares about these.

    def enter(self, plan: Plan, node: Node) -> None:
        """A node is about to run."""

    def after(self, step: steps.Step) -> None:
        """A step has run, and the values that die with it are still there."""

    def answered(self, step: steps.Emit, inputs: Sequence[str]) -> None:
        """A callee has done what these inputs say."""

    def leave(self, exit: steps.Exit) -> None:
        """A node's steps have all run."""
