"""The set of values that one argument ranges over.

Here an *argument* is any named part of an input: also the contents of a buffer, or the answer of an
unknown function.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod

from ukernel.ir.layout import size_in_bits
from ukernel.ir.types import Type
from ukernel.records import record
from ukernel.semantics import values
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Addresses, Aggregate, Cause, Datum, Number, Poison, Undefined

Special = type[Poison] | type[Undefined]
# The width of the number that says which of its forms a compound argument has.
FORM_WIDTH = 16


class NameInC(str):
    """The name of a parameter in C, which has no % before it."""


def label(name: str) -> str:
    """How an argument is written: %x, for memory p[] or @g, and for an answer next#1 or hash()."""
    is_plain = isinstance(name, NameInC) or re.search(r"^@|\[\]|#\d|\)| after ", name)
    return name if is_plain else f"%{name}"


def poison_for(name: str, width: int, is_part: bool = False) -> Poison:
    what = "an element of " if is_part else "" if label(str(name)) == name else "the argument "
    return Poison(width, Cause(f"{what}{label(name)} is poison"))


class AnySet(Undefined):
    """In a domain for the solver, it stands for every undefined value: {0, 1}, {0, 2} and so on."""


@record
class Argument:
    """What one argument ranges over: plain numbers, then poison and undefined values."""

    name: str
    type: Type
    numbers: Numbers | None
    others: tuple[Datum, ...] = ()

    @property
    def label(self) -> str:
        return label(self.name)

    @property
    def width(self) -> int:
        return size_in_bits(self.type)

    @property
    def widths(self) -> tuple[int, ...]:
        """The widths of the columns in which an engine holds one of its values."""
        return (self.width,)

    @property
    def size(self) -> int:
        return (self.numbers.count if self.numbers else 0) + len(self.others)

    def __contains__(self, value: Datum) -> bool:
        if isinstance(value, Number):
            return self.numbers is not None and value in self.numbers
        return value in self.others

    def only(self, value: Datum) -> Argument:
        return replace(self, numbers=None, others=()).including(value)

    def including(self, value: Datum) -> Argument:
        if value in self:
            return self
        if isinstance(value, Number):
            numbers = Numbers.of(self.width, [*(self.numbers or ()), int(value)])
            return replace(self, numbers=numbers)
        return replace(self, others=(*self.others, value))

    def without(self, kind: Special) -> Argument:
        scalars = ((other, values.scalars_of(other)) for other in self.others)
        kept = (other for other, own in scalars if not any(isinstance(s, kind) for s in own))
        return replace(self, others=tuple(kept))

    @property
    def scalar_parts(self) -> Sequence[Argument]:
        return [self]

    @property
    def range(self) -> Hashable:
        """Equal for two arguments that range over the same values, whatever their names."""
        return self.size, self.others, *((a.numbers, a.others) for a in self.scalar_parts)

    @property
    def plain(self) -> Argument:
        return self.without(Poison).without(Undefined)


@record
class Product:
    """The values of one shape: the Cartesian product of what each element ranges over."""

    type: Type
    lanes: tuple[Argument, ...]

    @staticmethod
    def around(value: Aggregate, name: str) -> Product:
        lanes = zip(values.shown_types(value.type), value, strict=True)
        return Product(value.type, tuple(Argument(name, t, None).including(s) for t, s in lanes))

    @cached_property
    def size(self) -> int:
        return prod(lane.size for lane in self.lanes)

    def __contains__(self, value: Aggregate) -> bool:
        is_alike = value.type == self.type
        return is_alike and all(map(Argument.__contains__, self.lanes, value))


@record
class CompoundArgument(Argument):
    """A vector, an aggregate, a pointer, a tensor or the contents of a buffer.

    It has no `numbers`. It ranges over the products in `boxes`, one for each shape, and then over
    the values that `others` lists.
    """

    boxes: tuple[Product, ...] = ()
    # Its type allows more shapes than these, so to try them all is no proof.
    is_open: bool = False
    addresses: Addresses | None = None
    # For a memref, each buffer that has room for it, and the bytes at which it can begin there.
    places: tuple[tuple[str, range], ...] = ()

    @cached_property
    def listed(self) -> list[Aggregate]:
        return [other for other in self.others if isinstance(other, Aggregate)]

    @cached_property
    def forms(self) -> list[Type]:
        """The types that its values have, which differ if its shape is dynamic."""
        return list(dict.fromkeys([b.type for b in self.boxes] + [v.type for v in self.listed]))

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """A column for the index of its form, then one for each number in the longest form."""
        longest = max(map(values.shown_types, self.forms), key=len)
        return FORM_WIDTH, *(leaf.width for leaf in longest)

    @cached_property
    def size(self) -> int:
        return sum(box.size for box in self.boxes) + len(self.others)

    def __contains__(self, value: Datum) -> bool:
        in_a_box = isinstance(value, Aggregate) and any(value in box for box in self.boxes)
        return in_a_box or value in self.others

    @property
    def scalar_parts(self) -> Sequence[Argument]:
        return list(dict.fromkeys(lane for box in self.boxes for lane in box.lanes))

    def only(self, value: Datum) -> Argument:
        return replace(self, boxes=(), others=(value,))

    def in_first_form(self) -> Argument:
        """Only its values of one shape."""
        boxes = tuple(box for box in self.boxes if box.type == self.forms[0])
        others = (v for v in self.others if not isinstance(v, Aggregate) or v.type == self.forms[0])
        return replace(self, boxes=boxes, others=tuple(others))

    def without(self, kind: Special) -> Argument:
        boxes = (Product(b.type, tuple(lane.without(kind) for lane in b.lanes)) for b in self.boxes)
        others = super().without(kind).others
        return replace(self, boxes=tuple(box for box in boxes if box.size), others=others)
