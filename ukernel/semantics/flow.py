"""The primitives of ops that see whole values or decide where control goes.

Such a meaning does not run the program. It is called once per op, and writes down the steps that
an engine will take for all inputs together; so loops and branches live in data, not on Python's
stack.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import bits_of
from ukernel.ir.nodes import Block, Edge, Function, Op, Region, Value
from ukernel.ir.records import record
from ukernel.ir.registry import Meaning, TypeRule
from ukernel.ir.types import (
    I1,
    INDEX,
    MAX_ELEMENTS,
    OBJECT,
    FloatType,
    IntegerType,
    Type,
    leaf_types,
    parts_of,
)
from ukernel.semantics import formulas, steps
from ukernel.semantics.behaviors import Aborts, Outline, UndefinedBehavior
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.freedom import compute_freely
from ukernel.semantics.machine import Machine, NumberFunction, formula_for
from ukernel.semantics.objects import ANY, NULL, Kind
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Jump, Node, Slots
from ukernel.semantics.values import Cause


@record
class Whole:
    """A value as a whole: it may be poison, or a set of numbers, or be made of those."""

    type: Type
    slots: Slots


WholeFunction = Callable[..., Whole | Sequence[Whole] | None]


def on_wholes(
    name: str, type_rule: TypeRule, *, ends_block: bool = False
) -> Callable[[WholeFunction], Meaning]:
    """Declare a meaning that is written with the primitives of a Flow."""
    return lambda function: Meaning(name, function, type_rule, False, ends_block)


def slots_of(values: Iterable[Whole]) -> Slots:
    return tuple([slot for value in values for slot in value.slots])


class Flow:
    """Writes the steps of one function. Turning whole ops into steps is left to a subclass."""

    def __init__(self, function: Function, semantics: Semantics) -> None:
        self.function = function
        self.semantics = semantics
        self.current: Op | Function = function
        self.node = Node()
        # What an op hands to those inside it, such as its indices or its mask.
        self.context: dict[Op, Any] = {}
        self.slot_types: list[IntegerType | FloatType] = []
        self._is_tied = False

    @property
    def op(self) -> Op:
        """The op whose meaning is being written."""
        assert isinstance(self.current, Op)
        return self.current

    def cause(self, reason: str) -> Cause:
        return Cause(reason, self.current.position)

    def fresh(self, type: Type) -> Whole:
        first = len(self.slot_types)
        self.slot_types += leaf_types(type)
        return Whole(type, tuple(range(first, len(self.slot_types))))

    def write(self, step: steps.Step) -> None:
        self.node.steps.append(step)

    # Values

    def constant(
        self,
        type: Type,
        value: int | tuple[int, ...] | Literal["undef", "poison"],
        reason: str | None = None,
    ) -> Whole:
        """A tuple has a number for each integer or float in the type."""
        result, leaves = self.fresh(type), leaf_types(type)
        for at, (slot, leaf) in enumerate(zip(result.slots, leaves, strict=True)):
            own = value[at] if isinstance(value, tuple) else value
            own = ANY if own == "undef" and leaf == OBJECT else own
            self.write(steps.Load(self.current, (), (slot,), own, leaf.width, reason))
        return result

    def number(self, number: int, type: Type = INDEX) -> Whole:
        return self.constant(type, number % (1 << leaf_types(type)[0].width))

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

    def parts(self, value: Whole) -> list[Whole]:
        """Its fields or lanes; of a pointer, its object and its offset."""
        rest = iter(value.slots)
        return [Whole(t, tuple(next(rest) for _ in leaf_types(t))) for t in parts_of(value.type)]

    def assemble(self, type: Type, parts: Iterable[Whole]) -> Whole:
        """An op should `use` each operand that it takes parts from, and give no part twice.

        Copies of one part each take a `use` of their own, or are the results of one `compute`.
        """
        return Whole(type, slots_of(parts))

    def leaves(self, value: Whole) -> list[Whole]:
        """The numbers that a value holds."""
        pairs = zip(leaf_types(value.type), value.slots, strict=True)
        return [Whole(type, (slot,)) for type, slot in pairs]

    def use(self, value: Whole) -> Whole:
        """The same value, whose picks are no longer tied to those of the original."""
        result = self.fresh(value.type)
        self.write(steps.Copy(self.current, value.slots, result.slots))
        return result

    @contextmanager
    def tied(self) -> Iterator[None]:
        """In here, `compute` and `select` make no uses of their own, and so keep lanes together.

        `use` each operand first, and read each of its parts once. To split one number into several,
        give one `compute` several results.
        """
        outer, self._is_tied = self._is_tied, True
        yield
        self._is_tied = outer

    def compute(
        self, function: NumberFunction, operands: Sequence[Whole], *types: Type, **flags: Hashable
    ) -> list[Whole]:
        """Apply a meaning on numbers to every pick of the operands.

        It gets an argument for each number in them. If there is a pointer, it may ask `m.objects`.
        """
        formula = formula_for(function, flags, [operand.type for operand in operands], types)
        if feature := formula.conditions.not_modeled:
            raise NotModeled(f"{feature} is not modeled.", self.current.position)
        if formula.conditions.freedoms:
            return compute_freely(self, formula, operands, types)
        tied = self._is_tied
        if not tied and any(len(operand.slots) > 1 for operand in operands):
            operands, tied = list(map(self.use, operands)), True
        results = [self.fresh(type) for type in types]
        objects = slots_of(n for each in operands for n in self.leaves(each) if n.type == OBJECT)
        reads, writes = slots_of(operands), slots_of(results)
        self.write(steps.Compute(self.current, reads, writes, formula, tied, objects))
        return results

    def select(self, condition: Whole, if_true: Whole, if_false: Whole) -> Whole:
        result = self.fresh(if_true.type)
        reads = slots_of([condition, if_true, if_false])
        self.write(steps.Select(self.current, reads, result.slots, self._is_tied))
        return result

    def spoiled_by(self, value: Whole, other: Whole) -> Whole:
        """The one number, unless the other is poison: then poison."""
        return self.compute(_first, [value, other], value.type)[0]

    def freeze(self, value: Whole) -> Whole:
        leaves = self.leaves(value)
        objects = [at for at, leaf in enumerate(leaves) if leaf.type == OBJECT]
        # A pointer is poison if its offset is, and may then turn out to be any other.
        for at in objects:
            leaves[at] = self.spoiled_by(leaves[at], leaves[at + 1])
        result = self.fresh(value.type)
        self.write(steps.Freeze(self.current, slots_of(leaves), result.slots))
        leaves = self.leaves(result)
        for at in objects:
            (leaves[at],) = self.compute(_real_or_null, [leaves[at]], OBJECT)
        return self.assemble(value.type, leaves)

    def pin(self, number: Whole) -> Whole:
        """The same plain number, on which the executions part until it no longer matters."""
        result = self.fresh(number.type)
        self.write(steps.Pin(self.current, number.slots, result.slots, bits_of(number.type)))
        return result

    def ub_unless(self, condition: Whole, reason: str) -> None:
        self.compute(_ub_unless, [condition], reason=reason)

    def give_up_if(self, condition: Whole, reason: str) -> None:
        """Where it may be true, and is not poison, the verdict is at best `unknown`.

        `reason` is a clause, such as "a pointer is read as an integer".
        """
        self.write(steps.GiveUpIf(self.current, condition.slots, (), reason))

    def require_number(self, value: Whole, reason: str) -> None:
        """UB if the value is poison or undefined. `reason` has a {} for which it is."""
        for slot in value.slots:
            self.write(steps.RequireNumber(self.current, (slot,), (), reason))

    def require_same(self, a: Whole, b: Whole, reason: str) -> None:
        for pair in zip(a.slots, b.slots, strict=True):
            self.write(steps.RequireSame(self.current, pair, (), reason))

    def emit(self, callee: str, arguments: Sequence[Whole], *, will_return: bool = False) -> None:
        types = tuple(argument.type for argument in arguments)
        if any(OBJECT in leaf_types(type) for type in types):
            message = f"a call to @{callee}, which is only declared and is given memory,"
            raise NotModeled(f"{message} is not modeled.", self.current.position)
        reads = slots_of(arguments)
        self.write(steps.Emit(self.current, reads, (), callee, Outline(types), will_return))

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

    def either(
        self,
        condition: Whole,
        then: Callable[[], Sequence[Whole] | None],
        otherwise: Callable[[], Sequence[Whole] | None],
    ) -> list[Whole]:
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
    def only_if(self, condition: Whole) -> Iterator[None]:
        yes, after = Node(), Node()
        self._switch(condition, {1: Jump(yes)}, Jump(after))
        self.node = yes
        yield
        self._continue_at(after, ())

    @contextmanager
    def each(self, sizes: Sequence[Whole]) -> Iterator[list[Whole]]:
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

    def run_blocks(self, region: Region) -> list[Whole]:
        """Run a region until control comes to its last block, and give what that hands over."""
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


def _first(m: Machine, a: Bits, b: Bits) -> Bits:
    return a


def _real_or_null(m: Machine, which: Bits) -> Bits:
    return choose(m.objects.is_a(which, Kind.NONE), which.like(NULL), which)


def _ub_unless(m: Machine, condition: Bits, *, reason: str) -> tuple[()]:
    m.ub_if(~condition, reason)
    return ()


def _has_too_many(m: Machine, first: Bits, *others: Bits) -> Bits:
    count, too_many = first, first > MAX_ELEMENTS
    for size in others:
        count = count * size
        too_many |= (size > MAX_ELEMENTS) | (count > MAX_ELEMENTS)
    return too_many


def _is_below(m: Machine, index: Bits, size: Bits) -> Bits:
    return index < size
