"""Where in its object each element of a tensor or a memref lies, once its shape is known."""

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
    """A strided layout. `start` is the base pointer's offset in bytes; the rest count elements."""

    offset: int
    sizes: Sequence[int]
    strides: Sequence[int]
    start: int = 0

    @staticmethod
    def of_input(declared: Type, form: TensorType) -> ViewLayout:
        """The densest layout of a value of shape `form` that the declared type allows."""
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
        """The layout of a type with no dynamic size, stride or offset."""
        sizes = [size or 0 for size in type.shape]
        if type.layout is None:
            return ViewLayout(0, sizes, [prod(sizes[at + 1 :]) for at in range(len(sizes))], start)
        strides = [stride or 0 for stride in type.layout.strides]
        return ViewLayout(type.layout.offset or 0, sizes, strides, start)

    @staticmethod
    def of_view(numbers: Sequence[int]) -> ViewLayout:
        """From the numbers that a tensor or a memref is at run time, after its object."""
        start, offset, *rest = (as_signed(number, 64) for number in numbers)
        return ViewLayout(offset, rest[: len(rest) // 2], rest[len(rest) // 2 :], start)

    @property
    def elements(self) -> int:
        return prod(self.sizes)

    def end(self, step: int) -> int:
        """The byte after its last element. Each takes `step` bytes, and no stride is negative."""
        last = self.offset + sum(map(mul, (size - 1 for size in self.sizes), self.strides))
        return self.start + (last + 1) * step * bool(self.elements)

    def pieces(self, element: Type, layout: DataLayout) -> list[tuple[int, Type]]:
        """The offset in bytes and the type of each scalar, in row-major order."""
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
