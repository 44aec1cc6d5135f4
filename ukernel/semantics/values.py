"""The values that an execution can show: numbers, undefined sets, poison, and aggregates of those.

Some values have no type in the IR, such as the bytes that a callee wrote. Their types are here too.
Each extends StructType, so that the engines need no case for it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, replace
from itertools import islice
from math import prod

from ukernel.ir import types as ir
from ukernel.ir.errors import Position
from ukernel.ir.floats import show_float, value_of
from ukernel.records import record
from ukernel.semantics.numbers import Numbers


@record
class Cause:
    """Why and where a poison was born, or an execution became UB."""

    reason: str
    position: Position | None = None
    # If UB in compiled code came of using poison: where that was born.
    origin: Cause | None = None

    @property
    def line(self) -> int | None:
        return self.position.line if self.position else None


class Number(int):
    """A plain number. It is its unsigned value, and knows its width."""

    width: int
    is_float = False

    def __new__(cls, number: int, width: int) -> Number:
        self = super().__new__(cls, number % (1 << width))
        self.width = width
        return self

    def __reduce__(self) -> tuple[type[Number], tuple[int, int]]:
        return type(self), (int(self), self.width)

    @property
    def signed(self) -> int:
        return ir.as_signed(self, self.width)


class Float(Number):
    """The bits of a float. It equals the Python float that it stands for, which `float` gives."""

    is_float = True

    def __float__(self) -> float:
        return value_of(self, self.width)

    def __eq__(self, other: object) -> bool:
        return float(self) == other if isinstance(other, float) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Number.__hash__

    def __repr__(self) -> str:
        return show_float(self, self.width)


@record
class Undefined:
    """Two or more numbers, from which every use picks afresh. `undef` is all of them."""

    numbers: Numbers
    is_float: bool = field(default=False, compare=False)

    def __repr__(self) -> str:
        if self.numbers.is_every:
            return "undef"
        return f"Undefined({set(self.numbers) if self.numbers.count <= 16 else self.numbers})"


@record
class Poison:
    """All poisons of a width are equal, wherever they were born."""

    width: int
    cause: Cause | None = field(default=None, compare=False)
    is_float: bool = field(default=False, compare=False)

    def __repr__(self) -> str:
        return "poison"


@record
class OneOf:
    """Shorthand for many behaviors that are alike but for one plain number."""

    numbers: Numbers
    is_float: bool = field(default=False, compare=False)


Scalar = Number | Undefined | Poison | OneOf


@record
class Addresses:
    """The name and the element size of each buffer, which it takes to show a pointer as &p[1]."""

    buffers: tuple[tuple[str, int], ...] = ()


class Aggregate(tuple[Scalar, ...]):
    """A struct, an array, a vector, a tensor or a pointer: its numbers, in row-major order."""

    type: ir.Type
    _addresses: Addresses
    # The places of the numbers that must be shown, if it is too long to show whole.
    _stressed: frozenset[int] = frozenset()

    def __new__(
        cls, scalars: Iterable[Scalar], type: ir.Type, addresses: Addresses | None = None
    ) -> Aggregate:
        self = super().__new__(cls, map(typed, scalars, shown_types(type)))
        self.type, self._addresses = type, addresses or Addresses()
        return self

    def __getnewargs__(self) -> tuple[tuple[Scalar, ...], ir.Type, Addresses]:
        return tuple(self), self.type, self._addresses

    @property
    def shape(self) -> tuple[int, ...]:
        return shape_of(self.type)

    def _stressing(self, places: Iterable[int]) -> Aggregate:
        """The same value, with the scalars at these indices marked as those to show."""
        copy = Aggregate(self, self.type, self._addresses)
        copy._stressed = frozenset(places)
        return copy

    @property
    def _arrangement(self) -> tuple[object, ...]:
        return self.shape, getattr(self.type, "offsets", ())

    def __eq__(self, other: object) -> bool:
        is_alike = not isinstance(other, Aggregate) or self._arrangement == other._arrangement
        return is_alike and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


@record
class WordType(ir.StructType):
    """The type of a value that holds no numbers and is shown as a word, such as "freed"."""

    word: str = ""

    def __str__(self) -> str:
        return self.word


@record
class Sparse(ir.StructType):
    """The type of an object's contents, given as a few values at their offsets."""

    offsets: tuple[int, ...] = ()
    # The bytes in the whole object, if this is all that it holds.
    size: int | None = None

    @staticmethod
    def of(pieces: Sequence[tuple[int, ir.Type]], size: int | None = None) -> Sparse:
        offsets, types = tuple(at for at, _ in pieces), tuple(type for _, type in pieces)
        return Sparse(types, offsets=offsets, size=size)

    @property
    def pieces(self) -> list[tuple[int, ir.Type]]:
        return list(zip(self.offsets, self.fields, strict=True))


@record
class Descriptor(ir.StructType):
    """The type of a memref outside the function: a base pointer, then each dynamic extent."""

    memref: ir.MemRefType = field(default=ir.MemRefType((), ir.INDEX))

    @staticmethod
    def of(type: ir.MemRefType) -> ir.Type:
        dynamic = [ir.INDEX] * extents_of(type).count(None)
        return Descriptor((ir.POINTER, *dynamic), memref=type) if dynamic else ir.POINTER


def extents_of(type: ir.MemRefType) -> tuple[ir.Extent, ...]:
    """Its offset and its sizes, and then its strides if it has a layout."""
    if type.layout is None:
        return 0, *type.shape
    return type.layout.offset, *type.shape, *type.layout.strides


def with_extents(type: ir.MemRefType, dynamic: Iterable[int]) -> ir.MemRefType:
    """The type with these numbers for those that it leaves open."""
    rest, rank = iter(dynamic), len(type.shape)
    offset, *numbers = (next(rest) if each is None else each for each in extents_of(type))
    layout = type.layout and ir.Strided(tuple(numbers[rank:]), offset)
    return ir.MemRefType(tuple(numbers[:rank]), type.element, layout, type.space)


class TooLarge(ir.TensorType):
    """The form of an input that has too many elements to list. No run begins with one."""


class PerLane(ir.StructType):
    """The type of a result of a group: it has a field for each lane."""


class LanesPresent(ir.StructType):
    """The type of a bit for each lane, which says whether that took part in a call."""


# The type of what is left in a buffer that was freed.
FREED = WordType((), word="freed")
Datum = Scalar | Aggregate


def shown_types(type: ir.Type) -> tuple[ir.IntegerType | ir.FloatType, ...]:
    """The numbers that a caller sees of a value. Of a tensor, those are its elements."""
    if isinstance(type, ir.TensorType):
        return ir.leaf_types(type.element) * prod(shape_of(type))
    return ir.leaf_types(type)


def shape_of(type: ir.Type) -> tuple[int, ...]:
    """The shape of a vector or a tensor. Any other value counts as a row of its numbers."""
    shape = getattr(type, "shape", None)
    return (len(ir.leaf_types(type)),) if shape is None else tuple(size or 0 for size in shape)


def typed(value: Scalar, type: ir.Type) -> Scalar:
    """The same scalar, marked as a float if the type is one."""
    return as_float(value) if isinstance(type, ir.FloatType) else value


def as_float(value: Scalar) -> Scalar:
    return Float(value, value.width) if isinstance(value, Number) else replace(value, is_float=True)


def datum_of(scalars: Iterator[Scalar], type: ir.Type, addresses: Addresses | None = None) -> Datum:
    """A value of the type, made of as many of the scalars as it takes."""
    if isinstance(type, ir.IntegerType | ir.FloatType):
        return typed(next(scalars), type)
    return Aggregate(islice(scalars, len(shown_types(type))), type, addresses)


def refilled(value: Datum, scalars: Iterator[Scalar]) -> Datum:
    """A value like this one, made of other scalars."""
    if isinstance(value, Aggregate):
        return datum_of(scalars, value.type, value._addresses)
    return as_float(next(scalars)) if value.is_float else next(scalars)


def scalars_of(value: Datum) -> tuple[Scalar, ...]:
    return value if isinstance(value, Aggregate) else (value,)


def pointees_of(value: Datum) -> list[Scalar]:
    """The objects that the pointers in it lead to. One that is poison leads nowhere."""
    if not isinstance(value, Aggregate):
        return []
    leaves = zip(shown_types(value.type), value, strict=True)
    return [each for leaf, each in leaves if leaf == ir.OBJECT and not isinstance(each, Poison)]


def from_numbers(numbers: Numbers) -> Number | Undefined:
    low, high = numbers.spans[0][0], numbers.spans[-1][1]
    return Number(low, numbers.width) if low == high else Undefined(numbers)


def undef(width: int) -> Undefined:
    return Undefined(Numbers.every(width))


def width_of(value: Scalar) -> int:
    return value.width if isinstance(value, Number | Poison) else value.numbers.width
