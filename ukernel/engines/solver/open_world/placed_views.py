"""The memref and tensor arguments of one model, as parts of a concrete input."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import z3

from ukernel.engines.interpreter.view_layout import ViewLayout
from ukernel.engines.solver.open_world.world import World
from ukernel.engines.solver.terms import number_in
from ukernel.ir.types import I64, OBJECT, MemRefType, TensorType, Type
from ukernel.semantics.values import Descriptor, Number, Scalar, extents_of


class PlacedView(NamedTuple):
    name: str
    type: MemRefType | TensorType
    id: int
    placement: ViewLayout
    # The byte of its object after its last element.
    end: int

    @property
    def form(self) -> TensorType:
        return TensorType(tuple(self.placement.sizes), self.type.element)

    def descriptor(self, shown_id: int) -> tuple[Type, list[Scalar]]:
        assert isinstance(self.type, MemRefType)
        offset, sizes, strides, start = self.placement
        numbers = zip([offset, *sizes, *strides], extents_of(self.type), strict=False)
        dynamic = (Number(number, I64.width) for number, extent in numbers if extent is None)
        base = Number(shown_id, OBJECT.width), Number(start, I64.width)
        return Descriptor.of(self.type), [*base, *dynamic]


def views_in(model: z3.ModelRef, world: World) -> Iterator[PlacedView]:
    for name, view in world.views.items():
        placement = ViewLayout.of_view([number_in(model, each) for each in view.numbers])
        end = placement.end(world.layout.size_of(view.type.element))
        yield PlacedView(name, view.type, number_in(model, view.object), placement, end)
