"""The primitives on whole values: the half of a Flow that never decides where control goes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import Exits
from ukernel.ir.types import (
    INDEX,
    OBJECT,
    FloatType,
    IntegerType,
    Type,
    leaf_types,
    parts_of,
)
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Outline
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.floating_point.fast_math import under_license
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.machine import Machine, NumberFunction, formula_for
from ukernel.semantics.nondeterminism import compute_freely
from ukernel.semantics.objects import ANY, NULL, ObjectKind
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Node, Slots
from ukernel.semantics.values import Cause


@dataclass(frozen=True)
class SymbolicValue:
    """A value as a whole: it may be poison, or a set of numbers, or be made of those."""

    type: Type
    slots: Slots


def slots_of(values: Iterable[SymbolicValue]) -> Slots:
    return tuple([slot for value in values for slot in value.slots])


class ValueFlow:
    """Writes steps one after another, into the current node."""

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

    def fresh(self, type: Type) -> SymbolicValue:
        first = len(self.slot_types)
        self.slot_types += leaf_types(type)
        return SymbolicValue(type, tuple(range(first, len(self.slot_types))))

    def write(self, step: steps.Step) -> None:
        self.node.steps.append(step)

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

    def parts(self, value: SymbolicValue) -> list[SymbolicValue]:
        """Its fields or lanes; of a pointer, its object and its offset."""
        rest = iter(value.slots)
        return [
            SymbolicValue(t, tuple(next(rest) for _ in leaf_types(t))) for t in parts_of(value.type)
        ]

    def assemble(self, type: Type, parts: Iterable[SymbolicValue]) -> SymbolicValue:
        """An op should `use` each operand that it takes parts from, and give no part twice.

        Copies of one part each take a `use` of their own, or are the results of one `compute`.
        """
        return SymbolicValue(type, slots_of(parts))

    def leaves(self, value: SymbolicValue) -> list[SymbolicValue]:
        """The numbers that a value holds."""
        pairs = zip(leaf_types(value.type), value.slots, strict=True)
        return [SymbolicValue(type, (slot,)) for type, slot in pairs]

    def use(self, value: SymbolicValue) -> SymbolicValue:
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
        self,
        function: NumberFunction,
        operands: Sequence[SymbolicValue],
        *types: Type,
        **flags: Hashable,
    ) -> list[SymbolicValue]:
        """Apply a meaning on numbers to every pick of the operands.

        It gets an argument for each number in them. If there is a pointer, it may ask `m.objects`.
        """
        formula = formula_for(function, flags, [operand.type for operand in operands], types)
        if formula.conditions.freedoms:
            return compute_freely(self, formula, operands, types)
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
            return [under_license(self, results[0], licensed)]
        return results

    def select(
        self, condition: SymbolicValue, if_true: SymbolicValue, if_false: SymbolicValue
    ) -> SymbolicValue:
        result = self.fresh(if_true.type)
        reads = slots_of([condition, if_true, if_false])
        self.write(steps.Select(self.current, reads, result.slots, self._is_tied))
        return result

    def spoiled_by(self, value: SymbolicValue, other: SymbolicValue) -> SymbolicValue:
        """The one number, unless the other is poison: then poison."""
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

    def pin(self, number: SymbolicValue) -> SymbolicValue:
        """The same plain number, on which the executions part until it no longer matters."""
        result = self.fresh(number.type)
        self.write(steps.Pin(self.current, number.slots, result.slots, size_in_bits(number.type)))
        return result

    def ub_unless(self, condition: SymbolicValue, reason: str) -> None:
        self.compute(_ub_unless, [condition], reason=reason)

    def give_up_if(self, condition: SymbolicValue, reason: str) -> None:
        """Where it may be true, and is not poison, the verdict is at best `unknown`.

        `reason` is a clause, such as "a pointer is read as an integer".
        """
        self.write(steps.GiveUpIf(self.current, condition.slots, (), reason))

    def require_number(self, value: SymbolicValue, reason: str) -> None:
        """UB if the value is poison or undefined. `reason` has a {} for which it is."""
        for slot in value.slots:
            self.write(steps.RequireNumber(self.current, (slot,), (), reason))

    def require_same(self, a: SymbolicValue, b: SymbolicValue, reason: str) -> None:
        for pair in zip(a.slots, b.slots, strict=True):
            self.write(steps.RequireSame(self.current, pair, (), reason))

    def emit(self, callee: str, arguments: Sequence[SymbolicValue], exits: Exits) -> None:
        types = tuple(argument.type for argument in arguments)
        if any(OBJECT in leaf_types(type) for type in types):
            raise NotModeled("printing memory is not modeled.", self.current.position)
        reads = slots_of(arguments)
        self.write(steps.Emit(self.current, reads, (), callee, Outline(types), exits))


def _first(m: Machine, a: Bits, b: Bits) -> Bits:
    return a


def _real_or_null(m: Machine, which: Bits) -> Bits:
    return choose(m.objects.is_a(which, ObjectKind.NONE), which.like(NULL), which)


def _ub_unless(m: Machine, condition: Bits, *, reason: str) -> tuple[()]:
    m.ub_if(~condition, reason)
    return ()
