"""The values that an execution can hand to the outside world."""

from __future__ import annotations

from dataclasses import dataclass, field

from ukernel.ir.errors import Position
from ukernel.ir.types import as_signed
from ukernel.semantics.numbers import Numbers


@dataclass(frozen=True)
class Cause:
    """Why and where a poison was born, or an execution became UB."""

    reason: str
    position: Position | None = None

    @property
    def line(self) -> int | None:
        return self.position.line if self.position else None


class Number(int):
    """A plain number. It is its unsigned value, and knows its width."""

    width: int

    def __new__(cls, number: int, width: int) -> Number:
        self = super().__new__(cls, number % (1 << width))
        self.width = width
        return self

    def __reduce__(self) -> tuple[type[Number], tuple[int, int]]:
        return Number, (int(self), self.width)

    @property
    def signed(self) -> int:
        return as_signed(self, self.width)


@dataclass(frozen=True)
class Undefined:
    """Two or more numbers, from which every use picks afresh. `undef` is all of them."""

    numbers: Numbers

    def __repr__(self) -> str:
        some = self.numbers.count <= 16
        return (
            "undef"
            if self.numbers.is_every
            else f"Undefined({set(self.numbers) if some else self.numbers})"
        )


@dataclass(frozen=True)
class Poison:
    """All poisons of a width are equal, wherever they were born."""

    width: int
    cause: Cause | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return "poison"


@dataclass(frozen=True)
class OneOf:
    """Shorthand for many behaviors that are alike but for one plain number."""

    numbers: Numbers


Scalar = Number | Undefined | Poison | OneOf
# A struct is the tuple of the integers in it.
Datum = Scalar | tuple[Scalar, ...]


def from_numbers(numbers: Numbers) -> Number | Undefined:
    low, high = numbers.spans[0][0], numbers.spans[-1][1]
    return Number(low, numbers.width) if low == high else Undefined(numbers)


def undef(width: int) -> Undefined:
    return Undefined(Numbers.every(width))


def width_of(value: Scalar) -> int:
    return value.width if isinstance(value, Number | Poison) else value.numbers.width
