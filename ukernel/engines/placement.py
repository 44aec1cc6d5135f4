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


class Placement(NamedTuple):
    """In elements."""

    offset: int
    sizes: Sequence[int]
    strides: Sequence[int]

    @staticmethod
    def of_input(declared: Type, form: TensorType) -> Placement:
        """A stride or an offset that the declared type leaves open is the least that it can be."""
        sizes = [size or 0 for size in form.shape]
        layout = declared.layout if isinstance(declared, MemRefType) else None
        strides, reach = [], 1
        for axis in reversed(range(len(sizes))):
            stated = layout.strides[axis] if layout else None
            strides.append(reach if stated is None else stated)
            reach = max(reach, strides[-1] * sizes[axis])
        return Placement((layout.offset if layout else 0) or 0, sizes, strides[::-1])

    @staticmethod
    def of_view(numbers: Sequence[int]) -> Placement:
        """From the numbers of a tensor or a memref, but for its object."""
        offset, *rest = (as_signed(number, 64) for number in numbers)
        return Placement(offset, rest[: len(rest) // 2], rest[len(rest) // 2 :])

    @property
    def elements(self) -> int:
        return prod(self.sizes)

    def pieces(self, element: Type, layout: DataLayout) -> list[tuple[int, Type]]:
        """In row-major order, each with its offset in bytes."""
        step = layout.size_of(element)
        return [
            piece
            for indices in (product(*map(range, self.sizes)) if all(self.sizes) else ())
            for piece in layout.pieces_of(
                element, (self.offset + sum(map(mul, indices, self.strides))) * step
            )
        ]


def pieces_of_input(declared: Type, form: Type, layout: DataLayout) -> list[tuple[int, Type]]:
    if isinstance(form, Sparse):
        return form.pieces
    if isinstance(form, TensorType):
        return Placement.of_input(declared, form).pieces(form.element, layout)
    return layout.pieces_of(form)
