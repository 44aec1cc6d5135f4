"""The builder in which an op's meaning is written, if it sees whole values or directs control.

Such a meaning does not run the program. It is called once per op, and emits the steps of steps.py,
much as a compiler's front end emits IR. An engine then runs those for all inputs together. So a
meaning cannot use Python's `if` on a value: it calls `either`, `only_if` or `loop`.

A meaning that needs only plain numbers is simpler. See machine.py.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from ukernel.ir.accesses import NOT_SHAPED, PointerEffect, PointerUse, ShapedUse
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Block, Edge, Function, Op, Region, Value
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.promises import Exits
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
from ukernel.records import record
from ukernel.semantics import formulas, steps
from ukernel.semantics.behaviors import Aborts, Outline, UndefinedBehavior
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.floating_point import fast_math
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.machine import Formula, Machine, NumberFunction, formula_for
from ukernel.semantics.objects import ANY, NULL, ObjectKind
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Jump, Node, Slots
from ukernel.semantics.values import Cause

_POISON_CONDITION = OurChoice("a branch on poison is UB", "it went either way", makes_ub=True)


@record
class SymbolicValue:
    """A value while steps are being written: the slots in which an engine will hold it.

    At run time each slot is poison or a set of numbers.
    """

    type: Type
    slots: Slots


def slots_of(values: Iterable[SymbolicValue]) -> Slots:
    return tuple([slot for value in values for slot in value.slots])


WholeFunction = Callable[..., SymbolicValue | Sequence[SymbolicValue] | None]


def on_values(
    name: str,
    type_rule: TypeRule,
    *,
    ends_block: bool = False,
    accesses: Sequence[PointerUse] = (),
    pointer_effects: PointerEffect = PointerEffect.NONE,
    shaped: ShapedUse = NOT_SHAPED,
) -> Callable[[WholeFunction], Meaning]:
    """Declare a meaning that is written with the primitives of a Flow."""
    declared = partial(
        Meaning, accesses=(*accesses,), pointer_effects=pointer_effects, shaped=shaped
    )
    return lambda function: declared(name, function, type_rule, False, ends_block)


class Flow:
    """Writes the steps of one function, one after another, into the current node.

    engines/planning/lowering.py has the subclass that walks the ops and calls their meanings.
    """

    # Pointers to the constants that may have been merged with others, by name.
    merged_constants: Mapping[str, SymbolicValue] = {}
    # Whether a number may become a pointer anywhere in the program.
    makes_pointers = False

    def __init__(self, function: Function, semantics: Semantics) -> None:
        self.function = function
        # The function that the run starts with.
        self.outermost = function
        self.semantics = semantics
        self.current: Op | Function = function
        self.node = Node()
        # What an op hands to those inside it, such as its indices or its mask.
        self.context: dict[Op, Any] = {}
        self.slot_types: list[IntegerType | FloatType] = []
        self._is_tied = False
        self._observers: list[Callable[[steps.Step], None]] = []
        # If given, why an abort at this point is only one of several outcomes.
        self.doubt_on_abort = ""

    @property
    def op(self) -> Op:
        """The op whose meaning is being written."""
        assert isinstance(self.current, Op)
        return self.current

    def cause(self, reason: str) -> Cause:
        return Cause(reason, self.current.position)

    def fresh(self, type: Type) -> SymbolicValue:
        """New slots, for a step to write."""
        first = len(self.slot_types)
        self.slot_types += leaf_types(type)
        return SymbolicValue(type, tuple(range(first, len(self.slot_types))))

    def write(self, step: steps.Step) -> None:
        for observer in self._observers if isinstance(step, steps.Concrete) else ():
            observer(step)
        self.node.steps.append(step)

    @contextmanager
    def observed(self, observer: Callable[[steps.Step], None]) -> Iterator[None]:
        """In here, `observer` is told of each step on memory, and may write steps before it."""
        self._observers.append(observer)
        yield
        self._observers.pop()

    # Values

    def constant(
        self,
        type: Type,
        value: int | tuple[int, ...] | Literal["undef", "poison"],
        reason: str | None = None,
    ) -> SymbolicValue:
        """A tuple has a number for each integer or float in the type."""
        result, leaves = self.fresh(type), leaf_types(type)
        for at, (slot, leaf) in enumerate(zip(result.slots, leaves, strict=True)):
            own = value[at] if isinstance(value, tuple) else value
            own = ANY if own == "undef" and leaf == OBJECT else own
            self.write(steps.WriteConstant(self.current, (), (slot,), own, leaf.width, reason))
        return result

    def number(self, number: int, type: Type = INDEX) -> SymbolicValue:
        return self.constant(type, number % (1 << leaf_types(type)[0].width))

    def undefined(self, type: Type, only_if: SymbolicValue | None = None) -> SymbolicValue:
        """An undef, or what the setting `undef` puts in its place.

        If that is a frozen value, the execution forks only where `only_if` is true.
        """
        match self.semantics.undef:
            case "poison":
                return self.constant(type, "poison")
            case "zero":
                return self.constant(type, 0)
        value = self.constant(type, "undef")
        if self.semantics.undef == "frozen":
            value = self.select(only_if, value, self.constant(type, 0)) if only_if else value
            return self.freeze(value)
        return value

    def parts(self, value: SymbolicValue) -> list[SymbolicValue]:
        """Its fields or lanes; of a pointer, its object and its offset."""
        rest = iter(value.slots)
        return [
            SymbolicValue(t, tuple(next(rest) for _ in leaf_types(t))) for t in parts_of(value.type)
        ]

    def assemble(self, type: Type, parts: Iterable[SymbolicValue]) -> SymbolicValue:
        """A struct, a vector or a pointer made of these parts. It writes no step.

        One use of a value picks once for all its parts. To keep that true, `use` each operand
        before taking parts from it. To repeat a part, give each copy a `use` of its own, or make
        the copies the results of one `compute`.
        """
        return SymbolicValue(type, slots_of(parts))

    def leaves(self, value: SymbolicValue) -> list[SymbolicValue]:
        """The numbers that a value holds."""
        pairs = zip(leaf_types(value.type), value.slots, strict=True)
        return [SymbolicValue(type, (slot,)) for type, slot in pairs]

    def use(self, value: SymbolicValue) -> SymbolicValue:
        """A new use of the value: where it is undefined, the result picks independently of it."""
        result = self.fresh(value.type)
        self.write(steps.Copy(self.current, value.slots, result.slots))
        return result

    @contextmanager
    def tied(self) -> Iterator[None]:
        """In here, `compute` and `select` do not count as new uses of their operands.

        That is for an op on a vector, which is one use of all its lanes. Call `use` on each operand
        first, and read each of its parts once. To split one number into several, give one `compute`
        several results.
        """
        outer, self._is_tied = self._is_tied, True
        yield
        self._is_tied = outer

    def compute(
        self,
        function: NumberFunction,
        operands: Sequence[SymbolicValue],
        *types: Type,
        **flags: Hashable,
    ) -> list[SymbolicValue]:
        """Apply a meaning on numbers. The result is its image over every pick of the operands.

        `function` gets one `Bits` for each number in the operands, and so two for a pointer.
        """
        formula = formula_for(function, flags, [operand.type for operand in operands], types)
        if formula.conditions.freedoms:
            return self._compute_either(formula, operands, types)
        tied = self._is_tied
        if not tied and any(len(operand.slots) > 1 for operand in operands):
            operands, tied = list(map(self.use, operands)), True
        results = [self.fresh(type) for type in types]
        objects = slots_of(n for each in operands for n in self.leaves(each) if n.type == OBJECT)
        reads, writes = slots_of(operands), slots_of(results)
        if formula.conditions.nan_sources:
            self.write(ComputeFloat(self.current, reads, writes, formula, tied))
        else:
            self.write(steps.Compute(self.current, reads, writes, formula, tied, objects))
        if licensed := formula.conditions.licensed:
            return [self._under_fast_math(results[0], licensed)]
        return results

    def _compute_either(
        self, formula: Formula, operands: Sequence[SymbolicValue], types: Sequence[Type]
    ) -> list[SymbolicValue]:
        """For a meaning that calls `Machine.either`.

        Each of its choices is a frozen bit. So the execution forks, and all uses of the result
        agree.
        """
        choices = [
            self.freeze(*self.compute(partial(_open_if_it_matters, formula, which), operands, I1))
            for which in range(len(formula.conditions.freedoms))
        ]
        return self.compute(partial(_as_chosen, formula), [*operands, *choices], *types)

    def _under_fast_math(self, result: SymbolicValue, flags: tuple[str, ...]) -> SymbolicValue:
        """Widen the IEEE result of an op whose flags allow others. See fast_math.py."""
        match fast_math.current_bound():
            case "any float":
                # One number, unless the result is undefined: then any set.
                (varies,) = self.compute(_differ, [self.use(result), self.use(result)], I1)
                undef = self.constant(result.type, "undef")
                operands = [result, self.select(varies, undef, self.freeze(undef))]
                return self.compute(fast_math.if_allowed, operands, result.type, flags=flags)[0]
            case None:
                # One execution goes on with the IEEE result. One stands for the rest, and stops.
                flag = next(flag for flag in flags if flag in fast_math.LICENSES)
                self.give_up_if(self.any_bit(), fast_math.other_results(flag))
        return result

    def select(
        self, condition: SymbolicValue, if_true: SymbolicValue, if_false: SymbolicValue
    ) -> SymbolicValue:
        result = self.fresh(if_true.type)
        reads = slots_of([condition, if_true, if_false])
        self.write(steps.Select(self.current, reads, result.slots, self._is_tied))
        return result

    def spoiled_by(self, value: SymbolicValue, other: SymbolicValue) -> SymbolicValue:
        """`value`, or poison if `other` is poison. Each is a single integer."""
        return self.compute(_first, [value, other], value.type)[0]

    def freeze(self, value: SymbolicValue) -> SymbolicValue:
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

    def any_bit(self) -> SymbolicValue:
        """A choice: the execution forks, with one for each value of the bit."""
        return self.freeze(self.constant(I1, "poison"))

    def pin(self, number: SymbolicValue) -> SymbolicValue:
        """The same plain number. The executions are split by its value, so that each knows it."""
        result = self.fresh(number.type)
        self.write(steps.Pin(self.current, number.slots, result.slots, size_in_bits(number.type)))
        return result

    # Checks and events

    def ub_unless(self, condition: SymbolicValue, reason: str) -> None:
        self.compute(_ub_where, [condition], bit=0, reason=reason)

    def ub_if(self, condition: SymbolicValue, reason: str) -> None:
        self.compute(_ub_where, [condition], bit=1, reason=reason)

    def give_up_if(self, condition: SymbolicValue, reason: str) -> None:
        """Abandon the executions in which the bit may be 1, and is not poison.

        A check can then no longer say `refines`. `reason` is a clause, such as "a pointer is read
        as an integer".
        """
        self.write(steps.GiveUpIf(self.current, condition.slots, (), reason))

    def doubt_if(self, condition: SymbolicValue, reason: str) -> None:
        """Like `give_up_if`, but go on. What follows is one real outcome, perhaps of several."""
        self.write(steps.GiveUpIf(self.current, condition.slots, (), reason, goes_on=True))

    def require_number(self, value: SymbolicValue, reason: str) -> None:
        """UB if the value is poison or undefined. `reason` has a {} for which it is."""
        for slot in value.slots:
            self.write(steps.RequireNumber(self.current, (slot,), (), reason))

    def require_same(self, a: SymbolicValue, b: SymbolicValue, reason: str) -> None:
        for pair in zip(a.slots, b.slots, strict=True):
            if pair[0] != pair[1]:
                self.write(steps.RequireSame(self.current, pair, (), reason))

    def emit(self, callee: str, arguments: Sequence[SymbolicValue], exits: Exits) -> None:
        """An event that only shows numbers, such as a print."""
        types = tuple(argument.type for argument in arguments)
        if any(OBJECT in leaf_types(type) for type in types):
            raise NotModeled("printing memory is not modeled.", self.current.position)
        reads = slots_of(arguments)
        self.write(steps.Emit(self.current, reads, (), callee, Outline(types), exits))

    # Control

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
        self._switch(self._as_condition(on), jumps, self.jump(default), must_progress)

    def run_one_of(
        self, on: SymbolicValue, cases: Mapping[int, Region], default: Region
    ) -> list[SymbolicValue]:
        """Run the region that a number selects, and give what it yields."""
        regions = [*cases.values(), default]
        starts, on = [Node() for _ in regions], self._as_condition(on)
        self._switch(on, dict(zip(cases, map(Jump, starts), strict=False)), Jump(starts[-1]))
        results = [self.fresh(result.type) for result in self.op.results]
        joined = Node(slots_of(results))
        for self.node, region in zip(starts, regions, strict=True):
            self._continue_at(joined, self.run(region))
        return results

    @contextmanager
    def loop(self, *initial: SymbolicValue) -> Iterator[LoopBuilder]:
        """A loop that carries some values from one iteration to the next. Write its body inside."""
        values = [self.fresh(value.type) for value in initial]
        loop = LoopBuilder(self, values, Node(slots_of(values)), Node())
        self._continue_at(loop.head, initial)
        yield loop
        self.node = loop.after

    def either(
        self,
        condition: SymbolicValue,
        then: Callable[[], Sequence[SymbolicValue] | None],
        otherwise: Callable[[], Sequence[SymbolicValue] | None],
    ) -> list[SymbolicValue]:
        """An if-else. Each function writes the steps of one arm, and gives that arm's values."""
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
            self._continue_at(start := Node(), ())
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
        indices = [index for index, _, _ in levels]
        if sizes:
            start.nest = steps.Nest(slots_of(sizes), slots_of(indices), head, body, levels[0][2])
        yield indices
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
        if self.doubt_on_abort:
            self.doubt_if(self.number(1, I1), self.doubt_on_abort)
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

    def _as_condition(self, on: SymbolicValue) -> SymbolicValue:
        """LLVM and SPIR-V say what a branch on poison does. MLIR's own dialects do not."""
        is_open = (
            self.op.spelling.startswith(("cf.", "scf.", "affine."))
            and self.semantics.branch == "ub"
        )
        return self.freeze(on) if is_open and not _POISON_CONDITION.holds() else on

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

    # What the subclass provides, since it takes the rest of the function

    def value(self, value: Value) -> SymbolicValue:
        raise NotImplementedError

    def node_of(self, block: Block) -> Node:
        raise NotImplementedError

    def run(self, region: Region, *arguments: SymbolicValue) -> list[SymbolicValue]:
        """Run a region of one block, and give the operands of its terminator."""
        raise NotImplementedError

    def run_blocks(self, region: Region) -> list[SymbolicValue]:
        """Run a region until one of its blocks hands values back, and give those."""
        raise NotImplementedError

    def mark(self, *name: Hashable) -> int:
        """The number of the mark in shadow memory that has this name."""
        raise NotImplementedError

    def call(self, callee: str, arguments: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        raise NotImplementedError

    def perform(self, op: Op, operands: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        """Run a call that the current op implies, on these operands."""
        raise NotImplementedError

    def note_access(
        self, operands: Sequence[int], pointer: SymbolicValue, size: SymbolicValue, *, writes: bool
    ) -> None:
        """C's library accesses these bytes through these operands. Promises are held against it."""
        raise NotImplementedError

    def give_back(self, results: Sequence[SymbolicValue]) -> None:
        raise NotImplementedError

    def jump(self, edge: Edge) -> Jump:
        return Jump(self.node_of(edge.target), slots_of(map(self.value, edge.arguments)))


@dataclass
class LoopBuilder:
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


def _first(m: Machine, a: Bits, b: Bits) -> Bits:
    return a


def _real_or_null(m: Machine, which: Bits) -> Bits:
    return choose(m.objects.is_a(which, ObjectKind.NONE), which.like(NULL), which)


def _ub_where(m: Machine, condition: Bits, *, bit: int, reason: str) -> tuple[()]:
    m.ub_if(condition if bit else ~condition, reason)
    return ()


def _differ(m: Machine, a: Bits, b: Bits) -> Bits:
    return a != b


def _open_if_it_matters(formula: Formula, which: int, m: Machine, *given: Bits) -> Bits:
    """Poison, which freezes to either bit; or else 0, which spares the engines a fork."""
    _, aside = formula.evaluate(given[0].algebra, [operand.raw for operand in given])
    matters = aside.freedoms[which]
    m.poison_if(matters, "the op may give either of two results")
    return matters & 0


def _as_chosen(formula: Formula, m: Machine, *given: Bits) -> Bits | tuple[Bits, ...]:
    count = len(formula.operand_widths)
    m.chosen = list(given[count:])
    return formula.function(m, *given[:count], **formula.attributes)
