"""The machine that an op on plain numbers reports its poison and its UB to."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ukernel.ir.registry import Meaning, TypeRule
from ukernel.semantics.bits import INTS, Algebra, Bits, Raw

NumberFunction = Callable[..., Bits | tuple[Bits, ...]]


@dataclass
class Machine:
    """Collects the conditions that one evaluation of a meaning states, each with its reason."""

    result_width: int
    ub: list[tuple[Raw, str]] = field(default_factory=list)
    poison: list[tuple[Raw, str]] = field(default_factory=list)

    def ub_if(self, condition: Bits, reason: str) -> None:
        """If any number in place of an operand meets the condition, one of `extremes` must."""
        self.ub.append((condition.raw, reason))

    def poison_if(self, condition: Bits, reason: str) -> None:
        self.poison.append((condition.raw, reason))


def extremes(width: int) -> list[int]:
    """The numbers that stand in for a poison operand when the engines look for UB."""
    return sorted({0, 1 << (width - 1), (1 << width) - 1})


def on_numbers(
    name: str, type_rule: TypeRule, *, signed: bool = False
) -> Callable[[NumberFunction], Meaning]:
    """Declare a meaning for plain numbers. The engines lift it to undef and poison."""
    return lambda function: Meaning(name, function, type_rule, on_numbers=True, signed=signed)


@dataclass(frozen=True)
class Formula:
    """A meaning on numbers with everything settled but its operands."""

    function: NumberFunction
    attributes: Mapping[str, Hashable]
    operand_widths: tuple[int, ...]
    result_widths: tuple[int, ...]

    def evaluate(self, algebra: Algebra, operands: Sequence[Raw]) -> tuple[list[Raw], Machine]:
        machine = Machine(self.result_widths[0] if self.result_widths else 0)
        pairs = zip(self.operand_widths, operands, strict=True)
        bits = [Bits(algebra, width, raw) for width, raw in pairs]
        results = self.function(machine, *bits, **self.attributes)
        return [results.raw] if isinstance(results, Bits) else [r.raw for r in results], machine

    @cached_property
    def conditions(self) -> Machine:
        """Which conditions it states. A meaning cannot look at its operands, so any will do."""
        return self.evaluate(INTS, [0] * len(self.operand_widths))[1]
