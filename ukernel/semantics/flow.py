"""The primitives of ops that see whole values or decide where control goes.

Such a meaning does not run the program. It is called once per op, and writes down the steps that
an engine will take for all inputs together; so loops and branches live in data, not on Python's
stack. The primitives of control are here, and those on values are in value_flow.py.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ukernel.ir.accesses import PointerEffect, PointerUse
from ukernel.ir.nodes import Block, Edge, Op, Region, Value
from ukernel.ir.registry import Meaning, TypeRule
from ukernel.ir.types import I1, INDEX, MAX_ELEMENTS
from ukernel.semantics import formulas, steps
from ukernel.semantics.behaviors import Aborts, UndefinedBehavior
from ukernel.semantics.bits import Bits
from ukernel.semantics.machine import Machine
from ukernel.semantics.steps import Jump, Node
from ukernel.semantics.value_flow import SymbolicValue, ValueFlow, slots_of

__all__ = ["Flow", "SymbolicValue", "on_values", "slots_of"]

WholeFunction = Callable[..., SymbolicValue | Sequence[SymbolicValue] | None]


def on_values(
    name: str,
    type_rule: TypeRule,
    *,
    ends_block: bool = False,
    accesses: Sequence[PointerUse] = (),
    pointer_effects: PointerEffect = PointerEffect.NONE,
) -> Callable[[WholeFunction], Meaning]:
    """Declare a meaning that is written with the primitives of a Flow."""
    return lambda function: Meaning(
        name,
        function,
        type_rule,
        False,
        ends_block,
        accesses=tuple(accesses),
        pointer_effects=pointer_effects,
    )


class Flow(ValueFlow):
    """Writes the steps of one function. Turning whole ops into steps is left to a subclass."""

    # Pointers to the constants that may have been merged with others, by name.
    merged_constants: Mapping[str, SymbolicValue] = {}
    # Whether a number may become a pointer anywhere in the program.
    makes_pointers = False

    def doubt_if(self, condition: SymbolicValue, reason: str) -> None:
        """Where it may be true, the executions that follow are only some of the real ones."""
        self.write(steps.GiveUpIf(self.current, condition.slots, (), reason, goes_on=True))

    def goto(self, edge: Edge, *, must_progress: bool = False) -> None:
        self.node.exit = steps.Switch(self.current, (), (self.jump(edge),), (), must_progress)

    def branch(
        self,
        on: SymbolicValue,
        cases: Mapping[int, Edge],
        default: Edge,
        *,
        must_progress: bool = False,
    ) -> None:
        jumps = {number: self.jump(edge) for number, edge in cases.items()}
        self._switch(on, jumps, self.jump(default), must_progress)

    def run_one_of(
        self, on: SymbolicValue, cases: Mapping[int, Region], default: Region
    ) -> list[SymbolicValue]:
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
    def loop(self, *initial: SymbolicValue) -> Iterator[Loop]:
        values = [self.fresh(value.type) for value in initial]
        loop = Loop(self, values, Node(slots_of(values)), Node())
        self._continue_at(loop.head, initial)
        yield loop
        self.node = loop.after

    def either(
        self,
        condition: SymbolicValue,
        then: Callable[[], Sequence[SymbolicValue] | None],
        otherwise: Callable[[], Sequence[SymbolicValue] | None],
    ) -> list[SymbolicValue]:
        """Branch, and give the values of the way that was taken."""
        yes, no = Node(), Node()
        self._switch(condition, {1: Jump(yes)}, Jump(no))
        self.node = yes
        values = then() or ()
        results = [self.fresh(value.type) for value in values]
        self._continue_at(joined := Node(slots_of(results)), values)
        self.node = no
        self._continue_at(joined, otherwise() or ())
        return results

    @contextmanager
    def only_if(self, condition: SymbolicValue) -> Iterator[None]:
        yes, after = Node(), Node()
        self._switch(condition, {1: Jump(yes)}, Jump(after))
        self.node = yes
        yield
        self._continue_at(after, ())

    @contextmanager
    def each(self, sizes: Sequence[SymbolicValue]) -> Iterator[list[SymbolicValue]]:
        """Loop over every index of a shape, in row-major order. The sizes must be plain numbers."""
        if sizes:
            (is_vast,) = self.compute(_has_too_many, sizes, I1)
            self.give_up_if(is_vast, f"an op goes over more than {MAX_ELEMENTS:,} elements")
        levels = []
        for size in list(map(self.pin, sizes)):
            index = self.fresh(INDEX)
            head, body, after = Node(index.slots, is_bounded=True), Node(), Node()
            self._continue_at(head, [self.number(0)])
            (more,) = self.compute(_is_below, [index, size], I1)
            head.exit = steps.Switch(self.current, more.slots, (Jump(body), Jump(after)), (1,))
            self.node = body
            levels.append((index, head, after))
        yield [index for index, _, _ in levels]
        for index, head, after in reversed(levels):
            self._continue_at(head, self.compute(formulas.plus, [index], INDEX, number=1))
            self.node = after

    def abort_unless(self, condition: SymbolicValue, message: str) -> None:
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

    def _continue_at(self, node: Node, arguments: Sequence[SymbolicValue]) -> None:
        self.node.exit = steps.Switch(self.current, (), (Jump(node, slots_of(arguments)),))
        self.node = node

    def _switch(
        self,
        on: SymbolicValue,
        cases: Mapping[int, Jump],
        default: Jump,
        must_progress: bool = False,
    ) -> None:
        if self.semantics.branch == "either":
            on = self.freeze(on)
        else:
            self.require_number(on, "a branch on {}")
        jumps = (*cases.values(), default)
        self.node.exit = steps.Switch(self.current, on.slots, jumps, tuple(cases), must_progress)

    # What needs the rest of the function

    def value(self, value: Value) -> SymbolicValue:
        raise NotImplementedError

    def node_of(self, block: Block) -> Node:
        raise NotImplementedError

    def run(self, region: Region, *arguments: SymbolicValue) -> list[SymbolicValue]:
        """Run a region of one block, and give the operands of its terminator."""
        raise NotImplementedError

    def run_blocks(self, region: Region) -> list[SymbolicValue]:
        """Run a region until control comes to its last block, and give what that hands over."""
        raise NotImplementedError

    def call(self, callee: str, arguments: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        raise NotImplementedError

    def perform(self, op: Op, operands: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        """Run a call that the current op implies, on these operands."""
        raise NotImplementedError

    def give_back(self, results: Sequence[SymbolicValue]) -> None:
        raise NotImplementedError

    def jump(self, edge: Edge) -> Jump:
        return Jump(self.node_of(edge.target), slots_of(map(self.value, edge.arguments)))


@dataclass
class Loop:
    """A loop being written. `values` are what it carries from one iteration to the next."""

    flow: Flow
    values: list[SymbolicValue]
    head: Node
    after: Node

    def leave_unless(self, condition: SymbolicValue) -> None:
        rest = Node()
        self.flow._switch(condition, {0: Jump(self.after)}, Jump(rest))
        self.flow.node = rest

    def repeat(self, *values: SymbolicValue) -> None:
        self.flow._continue_at(self.head, values)


def _has_too_many(m: Machine, first: Bits, *others: Bits) -> Bits:
    count, too_many = first, first > MAX_ELEMENTS
    for size in others:
        count = count * size
        too_many |= (size > MAX_ELEMENTS) | (count > MAX_ELEMENTS)
    return too_many


def _is_below(m: Machine, index: Bits, size: Bits) -> Bits:
    return index < size
