"""Where in their object the elements of a view lie, once its shape is known."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod
from operator import mul
from typing import NamedTuple

from ukernel.ir.layout import DataLayout
from ukernel.ir.types import MemRefType, TensorType, Type, as_signed
from ukernel.semantics.values import Sparse


class ViewLayout(NamedTuple):
    """In elements, from a base pointer that lies `start` bytes into the object."""

    offset: int
    sizes: Sequence[int]
    strides: Sequence[int]
    start: int = 0

    @staticmethod
    def of_input(declared: Type, form: TensorType) -> ViewLayout:
        """A stride or an offset that the declared type leaves open is the least that it can be."""
        sizes = [size or 0 for size in form.shape]
        layout = declared.layout if isinstance(declared, MemRefType) else None
        strides, reach = [], 1
        for axis in reversed(range(len(sizes))):
            stated = layout.strides[axis] if layout else None
            strides.append(reach if stated is None else stated)
            reach = max(reach, strides[-1] * sizes[axis])
        return ViewLayout((layout.offset if layout else 0) or 0, sizes, strides[::-1])

    @staticmethod
    def of_type(type: MemRefType, start: int) -> ViewLayout:
        """The type must leave nothing open."""
        sizes = [size or 0 for size in type.shape]
        if type.layout is None:
            return ViewLayout(0, sizes, [prod(sizes[at + 1 :]) for at in range(len(sizes))], start)
        strides = [stride or 0 for stride in type.layout.strides]
        return ViewLayout(type.layout.offset or 0, sizes, strides, start)

    @staticmethod
    def of_view(numbers: Sequence[int]) -> ViewLayout:
        """From the numbers of a tensor or a memref, but for its object."""
        start, offset, *rest = (as_signed(number, 64) for number in numbers)
        return ViewLayout(offset, rest[: len(rest) // 2], rest[len(rest) // 2 :], start)

    @property
    def elements(self) -> int:
        return prod(self.sizes)

    def end(self, step: int) -> int:
        """The byte after its last element, if no stride is negative and each takes `step`."""
        last = self.offset + sum(map(mul, (size - 1 for size in self.sizes), self.strides))
        return self.start + (last + 1) * step * bool(self.elements)

    def pieces(self, element: Type, layout: DataLayout) -> list[tuple[int, Type]]:
        """In row-major order, each with its offset in bytes."""
        step = layout.size_of(element)
        return [
            piece
            for indices in (product(*map(range, self.sizes)) if all(self.sizes) else ())
            for piece in layout.pieces_of(
                element, self.start + (self.offset + sum(map(mul, indices, self.strides))) * step
            )
        ]


def pieces_of_input(declared: Type, form: Type, layout: DataLayout) -> list[tuple[int, Type]]:
    if isinstance(form, Sparse):
        return form.pieces
    if isinstance(form, TensorType):
        return ViewLayout.of_input(declared, form).pieces(form.element, layout)
    return layout.pieces_of(form)
