"""The primitives of ops that see whole values or decide where control goes.

Such a meaning does not run the program. It is called once per op, and writes down the steps that
an engine will take for all inputs together; so loops and branches live in data, not on Python's
stack.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Literal

from ukernel.ir.nodes import Block, Edge, Function, Op, Region, Value
from ukernel.ir.registry import Meaning, TypeRule
from ukernel.ir.types import IntegerType, Type, leaf_widths
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, UndefinedBehavior
from ukernel.semantics.machine import NumberFunction, formula_for
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Jump, Node, Slots
from ukernel.semantics.values import Cause


@dataclass(frozen=True)
class Whole:
    """A value as a whole: it may be poison, or a set of numbers, or a struct of those."""

    type: Type
    slots: Slots


WholeFunction = Callable[..., Whole | Sequence[Whole] | None]


def on_wholes(
    name: str, type_rule: TypeRule, *, ends_block: bool = False
) -> Callable[[WholeFunction], Meaning]:
    """Declare a meaning that is written with the primitives of a Flow."""
    return lambda function: Meaning(name, function, type_rule, False, ends_block)


def slots_of(values: Iterable[Whole]) -> Slots:
    return tuple(slot for value in values for slot in value.slots)


def sizes_of(values: Iterable[Whole]) -> tuple[int, ...]:
    return tuple(len(value.slots) for value in values)


class Flow:
    """Writes the steps of one function. Turning whole ops into steps is left to a subclass."""

    def __init__(self, function: Function, semantics: Semantics) -> None:
        self.function = function
        self.semantics = semantics
        self.current: Op | Function = function
        self.node = Node()
        self._slots = count()

    @property
    def op(self) -> Op:
        """The op whose meaning is being written."""
        assert isinstance(self.current, Op)
        return self.current

    def cause(self, reason: str) -> Cause:
        return Cause(reason, self.current.position)

    def fresh(self, type: Type) -> Whole:
        return Whole(type, tuple(next(self._slots) for _ in leaf_widths(type)))

    # Values

    def constant(self, type: Type, value: int | Literal["undef", "poison"]) -> Whole:
        result = self.fresh(type)
        for slot, width in zip(result.slots, leaf_widths(type), strict=True):
            self.node.steps.append(steps.Load(self.current, (), (slot,), value, width))
        return result

    def undefined(self, type: Type, only_if: Whole | None = None) -> Whole:
        """An undef, as the settings have it. It makes no choice where `only_if` is false."""
        match self.semantics.undef:
            case "poison":
                return self.constant(type, "poison")
            case "zero":
                return self.constant(type, 0)
        value = self.constant(type, "undef")
        if self.semantics.undef == "frozen":
            return self.freeze(
                self.select(only_if, value, self.constant(type, 0)) if only_if else value
            )
        return value

    def compute(
        self, function: NumberFunction, operands: Sequence[Whole], *types: Type, **flags: Hashable
    ) -> list[Whole]:
        """Apply a meaning on numbers to every pick of the operands."""
        results = [self.fresh(type) for type in types]
        formula = formula_for(function, flags, [operand.type for operand in operands], types)
        step = steps.Compute(self.current, slots_of(operands), slots_of(results), formula)
        self.node.steps.append(step)
        return results

    def select(self, condition: Whole, if_true: Whole, if_false: Whole) -> Whole:
        result = self.fresh(if_true.type)
        reads = slots_of([condition, if_true, if_false])
        self.node.steps.append(steps.Select(self.current, reads, result.slots))
        return result

    def leaves(self, value: Whole) -> list[Whole]:
        """The integers that a value holds."""
        pairs = zip(leaf_widths(value.type), value.slots, strict=True)
        return [Whole(IntegerType(width), (slot,)) for width, slot in pairs]

    def use(self, value: Whole) -> Whole:
        """The same value, whose picks are no longer tied to those of the original."""
        result = self.fresh(value.type)
        self.node.steps.append(steps.Copy(self.current, value.slots, result.slots))
        return result

    def freeze(self, value: Whole) -> Whole:
        result = self.fresh(value.type)
        self.node.steps.append(steps.Freeze(self.current, value.slots, result.slots))
        return result

    def require_number(self, value: Whole, reason: str) -> None:
        """UB if the value is poison or undefined. `reason` has a {} for which it is."""
        for slot in value.slots:
            self.node.steps.append(steps.RequireNumber(self.current, (slot,), (), reason))

    def require_same(self, a: Whole, b: Whole, reason: str) -> None:
        for pair in zip(a.slots, b.slots, strict=True):
            self.node.steps.append(steps.RequireSame(self.current, pair, (), reason))

    def emit(self, callee: str, arguments: Sequence[Whole], *, will_return: bool = False) -> None:
        reads, sizes = slots_of(arguments), sizes_of(arguments)
        self.node.steps.append(steps.Emit(self.current, reads, (), callee, sizes, will_return))

    # Control

    def goto(self, edge: Edge, *, must_progress: bool = False) -> None:
        self.node.exit = steps.Switch(self.current, (), (self.jump(edge),), (), must_progress)

    def branch(
        self, on: Whole, cases: Mapping[int, Edge], default: Edge, *, must_progress: bool = False
    ) -> None:
        jumps = {number: self.jump(edge) for number, edge in cases.items()}
        self._switch(on, jumps, self.jump(default), must_progress)

    def run_one_of(self, on: Whole, cases: Mapping[int, Region], default: Region) -> list[Whole]:
        """Run the region that a number selects, and give what it yields."""
        regions = [*cases.values(), default]
        starts = [Node() for _ in regions]
        self._switch(on, dict(zip(cases, map(Jump, starts), strict=False)), Jump(starts[-1]))
        results = [self.fresh(result.type) for result in self.op.results]
        joined = Node(slots_of(results))
        for self.node, region in zip(starts, regions, strict=True):
            self._continue_at(joined, self.run(region))
        return results

    @contextmanager
    def loop(self, *initial: Whole) -> Iterator[Loop]:
        values = [self.fresh(value.type) for value in initial]
        loop = Loop(self, values, Node(slots_of(values)), Node())
        self._continue_at(loop.head, initial)
        yield loop
        self.node = loop.after

    def abort_unless(self, condition: Whole, message: str) -> None:
        failed, passed = Node(), Node()
        self._switch(condition, {0: Jump(failed)}, Jump(passed))
        self.node = failed
        self.abort(message)
        self.node = passed

    def abort(self, message: str) -> None:
        self.stop(Aborts(message))

    def ub(self, reason: str) -> None:
        self.stop(UndefinedBehavior(self.cause(reason)))

    def stop(self, ending: Aborts | UndefinedBehavior) -> None:
        """End the execution. Steps written after this one are never reached."""
        self.node.exit = steps.Stop(self.current, (), (), ending)
        self.node = Node()

    def _continue_at(self, node: Node, arguments: Sequence[Whole]) -> None:
        self.node.exit = steps.Switch(self.current, (), (Jump(node, slots_of(arguments)),))
        self.node = node

    def _switch(
        self, on: Whole, cases: Mapping[int, Jump], default: Jump, must_progress: bool = False
    ) -> None:
        if self.semantics.branch == "either":
            on = self.freeze(on)
        else:
            self.require_number(on, "a branch on {}")
        jumps = (*cases.values(), default)
        self.node.exit = steps.Switch(self.current, on.slots, jumps, tuple(cases), must_progress)

    # What needs the rest of the function

    def value(self, value: Value) -> Whole:
        raise NotImplementedError

    def node_of(self, block: Block) -> Node:
        raise NotImplementedError

    def run(self, region: Region, *arguments: Whole) -> list[Whole]:
        """Run a region of one block, and give the operands of its terminator."""
        raise NotImplementedError

    def call(self, callee: str, arguments: Sequence[Whole]) -> list[Whole]:
        raise NotImplementedError

    def give_back(self, results: Sequence[Whole]) -> None:
        raise NotImplementedError

    def jump(self, edge: Edge) -> Jump:
        return Jump(self.node_of(edge.target), slots_of(map(self.value, edge.arguments)))


@dataclass
class Loop:
    """A loop being written. `values` are what it carries from one iteration to the next."""

    flow: Flow
    values: list[Whole]
    head: Node
    after: Node

    def leave_unless(self, condition: Whole) -> None:
        rest = Node()
        self.flow._switch(condition, {0: Jump(self.after)}, Jump(rest))
        self.flow.node = rest

    def repeat(self, *values: Whole) -> None:
        self.flow._continue_at(self.head, values)
