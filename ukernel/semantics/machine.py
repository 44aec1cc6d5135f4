"""Meanings on plain numbers, and the machine to which they report poison and UB.

Such a meaning computes its result from `Bits`, and states conditions, as in
`m.ub_if(b == 0, "division by zero")`. It never sees undef or poison. The engines lift it: they take
its image over all picks of an undefined operand, and give poison for a poison operand.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import cast

from ukernel.ir.registry import Meaning, TypeRule
from ukernel.ir.types import Type, leaf_widths
from ukernel.records import record
from ukernel.semantics.algebra import INTS, Algebra, Raw
from ukernel.semantics.bits import Bits
from ukernel.semantics.objects import NO_OBJECTS, Objects

NumberFunction = Callable[..., Bits | tuple[Bits, ...]]


@record
class Dispute:
    """A condition, such as a zero divisor, whose consequence is up to a setting."""

    setting: str
    condition: Bits
    reason: str


@dataclass
class Machine:
    """Collects the conditions that one evaluation of a meaning states, each with its reason.

    A condition with a `setting` has the stated consequence under that setting's default, and must
    be stated first. configurable_ub.py builds the other consequences.
    """

    result_width: int
    # For a meaning that takes a pointer.
    objects: Objects = NO_OBJECTS
    ub: list[tuple[Raw, str]] = field(default_factory=list)
    poison: list[tuple[Raw, str]] = field(default_factory=list)
    dispute: Dispute | None = None
    # The caller handles the disputed condition. Where that holds, no other condition counts.
    waives_dispute: bool = False
    # For each call of `either`: the condition under which there is a choice. Once the execution has
    # made its choices, the meaning is evaluated again with those in `chosen`.
    freedoms: list[Bits] = field(default_factory=list)
    chosen: list[Bits] = field(default_factory=list)
    # For a float op that may give a NaN: the operands whose NaN it may pass on, and whether it is
    # certain to quiet that. floating_point/nans.py makes the choice.
    nan_sources: Sequence[Bits] = ()
    quiets_nan: bool = False
    # Its fast-math flags, if they license other results than this one.
    licensed: tuple[str, ...] = ()
    # Some UB shows only for the largest signed number, as that of x + 1 does.
    needs_signed_max: bool = False
    # It is a division that a poison operand does not make UB.
    passes_poison_on: bool = False

    def stand_ins(self, width: int) -> list[int]:
        """The numbers to try in place of a poison operand, which is UB if any number would be."""
        if self.passes_poison_on:
            return [1]
        return sorted({*extremes(width), *[(1 << width - 1) - 1] * self.needs_signed_max})

    def ub_if(self, condition: Bits, reason: str, *, setting: str | None = None) -> None:
        """UB where the bit is 1. If any number as an operand sets it, one of `stand_ins` must."""
        self._state(self.ub, condition, reason, setting)

    def poison_if(self, condition: Bits, reason: str, *, setting: str | None = None) -> None:
        self._state(self.poison, condition, reason, setting)

    def either(self, only_if: Bits) -> Bits:
        """A bit that the execution chooses where the condition holds, and that is 0 elsewhere.

        The condition must not depend on an earlier choice. A pass that folds the op takes 0.
        """
        if self.chosen:
            return only_if & self.chosen.pop(0)
        self.freedoms.append(only_if)
        return only_if & 0

    def _state(
        self, into: list[tuple[Raw, str]], condition: Bits, reason: str, setting: str | None
    ) -> None:
        if setting:
            self.dispute = Dispute(setting, condition, reason)
        if not self.waives_dispute or self.dispute is None:
            into.append((condition.raw, reason))
        elif not setting:
            into.append(((condition & ~self.dispute.condition).raw, reason))


def extremes(width: int) -> list[int]:
    """The numbers that stand in for a poison operand when the engines look for UB."""
    return sorted({0, 1 << (width - 1), (1 << width) - 1})


def on_numbers(
    name: str, type_rule: TypeRule, *, signed: bool = False
) -> Callable[[NumberFunction], Meaning]:
    """Declare a meaning for plain numbers. The engines lift it to undef and poison."""
    return lambda function: Meaning(name, function, type_rule, on_numbers=True, signed=signed)


@record(eq=False)
class Formula:
    """A meaning on numbers, applied to one op's attributes and widths."""

    function: NumberFunction
    attributes: Mapping[str, Hashable]
    operand_widths: tuple[int, ...]
    result_widths: tuple[int, ...]
    objects: Objects = NO_OBJECTS

    def evaluate(self, algebra: Algebra, operands: Sequence[Raw]) -> tuple[list[Raw], Machine]:
        machine = Machine(self.result_widths[0] if self.result_widths else 0, self.objects)
        pairs = zip(self.operand_widths, operands, strict=True)
        bits = [Bits(algebra, width, raw) for width, raw in pairs]
        results = self.function(machine, *bits, **self.attributes)
        return [results.raw] if isinstance(results, Bits) else [r.raw for r in results], machine

    def among(self, objects: Objects) -> Formula:
        """The same, for a meaning that asks about these objects."""
        widths = self.operand_widths, self.result_widths
        formula = Formula(self.function, self.attributes, *widths, objects)
        vars(formula).update(conditions=self.conditions, size=self.size)
        return formula

    @cached_property
    def widest(self) -> int:
        return max(self.operand_widths + self.result_widths)

    @cached_property
    def size(self) -> int:
        """How many primitive operations it takes, which says how slow it is to evaluate."""
        self.evaluate(cast(Algebra, counter := _Counter()), [0] * len(self.operand_widths))
        return counter.count

    @cached_property
    def conditions(self) -> Machine:
        """A trial run, to learn which conditions it states. Those never depend on the operands."""
        return self.evaluate(INTS, [0] * len(self.operand_widths))[1]


class _Counter:
    """The algebra of Python's ints, counting its uses."""

    count = 0

    def __getattr__(self, name: str) -> object:
        self.count += name != "constant"
        return getattr(INTS, name)


def formula_for(
    function: NumberFunction,
    attributes: Mapping[str, Hashable],
    operands: Iterable[Type],
    results: Iterable[Type],
) -> Formula:
    """The formula for operands and results of these types."""
    operand_widths = tuple(width for type in operands for width in leaf_widths(type))
    result_widths = tuple(width for type in results for width in leaf_widths(type))
    return _formula(function, tuple(attributes.items()), operand_widths, result_widths)


@lru_cache(4096)
def _formula(
    function: NumberFunction,
    attributes: tuple[tuple[str, Hashable], ...],
    operand_widths: tuple[int, ...],
    result_widths: tuple[int, ...],
) -> Formula:
    """Ops that are alike share one Formula, so whatever is cached for it is computed once."""
    return Formula(function, dict(attributes), operand_widths, result_widths)
