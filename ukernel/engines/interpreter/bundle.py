"""A bundle: executions that stand at the same place, with their slots and their memory.

What a bundle is made of, and what a step does to it, is up to the engine: the enumerator's is rows
of arrays, and the solver's is a condition and terms.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, Self, TypeVar

from ukernel.engines.interpreter.cells import CellState
from ukernel.engines.limits import Limit
from ukernel.engines.planning.plan import Plan
from ukernel.ir.errors import Position
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, Outline, RunsForever, UndefinedBehavior
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.objects import Objects
from ukernel.semantics.steps import Node, Slot
from ukernel.semantics.values import Cause

V = TypeVar("V")


class Known(NamedTuple):
    """A plain number that is the same in every execution of a bundle, and so needs no engine."""

    number: int
    width: int
    # Bundles that differ in it are not merged.
    is_pinned: bool = False


@dataclass(eq=False)
class LoopVisit:
    """One stay in a loop. The causes say why it is UB, if it is, to stay forever."""

    position: Position | None
    ub_if_silent: Cause | None
    ub_if_noisy: Cause | None
    iterations: int = 0
    # Every execution has left the loop.
    is_over: bool = False


class Bundle(ABC, Generic[V]):
    """`frames` holds the slots of each active call. A slot or a cell holds a V, or a Known."""

    def __init__(self) -> None:
        self.frames: list[dict[Slot, V | Known]] = []
        self.memory = CellState()

    @property
    def values(self) -> dict[Slot, V | Known]:
        return self.frames[-1]

    def held(self, slots: Sequence[Slot]) -> list[V | Known]:
        values = self.frames[-1]
        return [values[slot] for slot in slots]

    def read(self, slots: Sequence[Slot]) -> list[V]:
        return list(map(self.spread, self.held(slots)))

    def write(self, slots: Sequence[Slot], values: Sequence[V | Known]) -> None:
        self.frames[-1].update(zip(slots, values, strict=True))

    def spread(self, value: V | Known) -> V:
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

    # The state as a whole

    def clone(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other.frames = [dict(frame) for frame in self.frames]
        other.memory = self.memory.holding(dict(self.memory.alive))
        return other

    def state(self, frames: slice = slice(None)) -> Iterator[V | Known]:
        """Every value. Two bundles at one place, with one arrangement, give them in one order."""
        for frame in self.frames[frames]:
            yield from (frame[slot] for slot in sorted(frame))
        for id in sorted(self.memory.alive):
            yield from (value for cell in self.memory.alive[id] for value in cell.values)
        yield from (self.memory.touched[touch] for touch in sorted(self.memory.touched))
        yield from (self.memory.shadow[each] for each in sorted(self.memory.shadow))
        yield from (value for answer in self.memory.answers.values() for value in answer)

    def set_state(self, values: Iterator[V | Known]) -> None:
        self.frames = [{slot: next(values) for slot in sorted(frame)} for frame in self.frames]
        alive = {
            id: tuple(
                cell._replace(values=tuple(next(values) for _ in cell.values)) for cell in contents
            )
            for id, contents in sorted(self.memory.alive.items())
        }
        self.memory = self.memory.holding(alive)
        self.memory.touched = {touch: next(values) for touch in sorted(self.memory.touched)}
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
        """The state of these executions and the others, if `stack` makes one value of theirs."""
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
    def constant(
        self, value: int | Literal["undef", "poison"], width: int, cause: Cause | None = None
    ) -> V: ...

    @abstractmethod
    def used(self, values: Sequence[V]) -> Sequence[V]:
        """One use of these values together."""

    @abstractmethod
    def compute(self, step: steps.Compute) -> None: ...

    @abstractmethod
    def select(self, step: steps.Select) -> None: ...

    @abstractmethod
    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None: ...

    @abstractmethod
    def compute_float(self, step: ComputeFloat, dying: Sequence[Slot]) -> None:
        """Like a freeze, it adds one number to an execution's choices, needed or not."""

    @abstractmethod
    def require_number(self, step: steps.RequireNumber) -> None: ...

    @abstractmethod
    def require_same(self, step: steps.RequireSame) -> None: ...

    @abstractmethod
    def give_up_if(self, condition: V, limit: Limit) -> None: ...

    def doubt_if(self, condition: V, limit: Limit) -> None:
        """Where it may hold, these are only some of the executions. An engine may go on."""
        self.give_up_if(condition, limit)

    def answered(self, step: steps.Emit, inputs: Sequence[str]) -> None:
        """A callee has done what these inputs say. It matters only to a record of the run."""
        return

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
        """Each number that the value is in some executions, with those.

        Where it is poison or undefined, or one of too many, they are given up.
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
        """A step was taken without the engine, which still counts against the budget."""

    @abstractmethod
    def come_around(self, visit: LoopVisit) -> None:
        """An iteration has ended: drop the executions that need not go on."""

    def recurse(self, depth: int) -> None:
        """A function is about to call itself: drop the executions that need not go on."""

    @abstractmethod
    def give_back(self, values: Sequence[V], outline: Outline) -> None: ...

    @abstractmethod
    def stop(self, ending: Aborts | RunsForever | UndefinedBehavior) -> None:
        """The bundle is empty afterward."""

    @abstractmethod
    def give_up(self, limit: Limit) -> None:
        """Follow these executions no further. The bundle is empty afterward."""

    # Only a bundle that keeps a record cares about these.

    def enter(self, plan: Plan, node: Node) -> None:
        """A node is about to run."""

    def after(self, step: steps.Step) -> None:
        """A step has run, and the values that die with it are still there."""

    def leave(self, exit: steps.Exit) -> None:
        """A node's steps have all run."""
