"""The machine that an op on plain numbers reports its poison and its UB to."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from ukernel.ir.registry import Meaning, TypeRule
from ukernel.ir.types import Type, leaf_widths
from ukernel.semantics.algebra import INTS, Algebra, Raw
from ukernel.semantics.bits import Bits
from ukernel.semantics.objects import NO_OBJECTS, Objects

NumberFunction = Callable[..., Bits | tuple[Bits, ...]]


@dataclass(frozen=True)
class Dispute:
    """Trouble whose consequence is up to a setting."""

    setting: str
    condition: Bits
    reason: str


@dataclass
class Machine:
    """Collects the conditions that one evaluation of a meaning states, each with its reason.

    A condition with a `setting` holds under today's answer to it, and must be stated first.
    """

    result_width: int
    # For a meaning that takes a pointer.
    objects: Objects = NO_OBJECTS
    ub: list[tuple[Raw, str]] = field(default_factory=list)
    poison: list[tuple[Raw, str]] = field(default_factory=list)
    dispute: Dispute | None = None
    # The disputed trouble is dealt with elsewhere, and where it occurs nothing else counts.
    waives_dispute: bool = False
    # For each call of `either`: where it matters, or else what the execution chose.
    freedoms: list[Bits] = field(default_factory=list)
    chosen: list[Bits] = field(default_factory=list)
    # Of a float op that chooses the bits of a NaN result: the operands that may lend theirs, and
    # whether it is certain to quiet them. semantics/floating_point/nans.py makes the choice.
    nan_sources: Sequence[Bits] = ()
    quiets_nan: bool = False
    # Its fast-math flags, if they license other results than this one.
    licensed: tuple[str, ...] = ()
    # Some UB shows only for the largest signed number, as that of x + 1 does.
    needs_signed_max: bool = False

    def stand_ins(self, width: int) -> list[int]:
        """The numbers to try in place of a poison operand."""
        return sorted({*extremes(width), *[(1 << width - 1) - 1] * self.needs_signed_max})

    def ub_if(self, condition: Bits, reason: str, *, setting: str | None = None) -> None:
        """If any number in place of an operand meets the condition, one of `stand_ins` must."""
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


@dataclass(frozen=True, eq=False)
class Formula:
    """A meaning on numbers with everything settled but its operands."""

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
        formula = Formula(
            self.function, self.attributes, self.operand_widths, self.result_widths, objects
        )
        vars(formula)["conditions"] = self.conditions
        return formula

    @cached_property
    def widest(self) -> int:
        return max(self.operand_widths + self.result_widths)

    @cached_property
    def conditions(self) -> Machine:
        """Which conditions it states. A meaning cannot look at its operands, so any will do."""
        return self.evaluate(INTS, [0] * len(self.operand_widths))[1]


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
    """Ops that are alike share one, and so what has been worked out about it."""
    return Formula(function, dict(attributes), operand_widths, result_widths)
