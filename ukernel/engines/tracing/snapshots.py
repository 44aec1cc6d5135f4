"""The memory of one execution at one moment, in the values that a user knows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ukernel.engines.enumerator.columns import Column
from ukernel.engines.enumerator.sets import Sets
from ukernel.engines.interpreter.bundle import Known, Memory
from ukernel.engines.interpreter.cells import Cell, Contents, cell_at
from ukernel.engines.interpreter.placement import Placement
from ukernel.ir.layout import DataLayout
from ukernel.ir.types import MAX_ELEMENTS, TensorType, Type, leaf_widths
from ukernel.semantics.objects import Object
from ukernel.semantics.values import Addresses, Datum, Number, Poison, Scalar, datum_of, undef


@dataclass(frozen=True)
class Snapshot:
    """Contents never change in place, so keeping them costs nothing until they are looked at."""

    objects: Mapping[int, Object]
    alive: Mapping[int, Contents]
    sets: Sets

    @staticmethod
    def of(memory: Memory, sets: Sets) -> Snapshot:
        return Snapshot(dict(memory.objects), dict(memory.alive), sets)

    def scalar(self, value: Column | Known) -> Scalar:
        if isinstance(value, Known):
            return Number(value.number, value.width)
        return self.sets.scalars(value)[0]

    def datum(self, values: Sequence[Column | Known], type: Type) -> Datum:
        names = Addresses(tuple((object.name, 1) for object in self.objects.values()))
        return datum_of(map(self.scalar, values), type, names)

    def held_in(self, cell: Cell) -> Datum | None:
        return self.datum(cell.values, cell.type) if cell.type else None

    def tensor(self, view: Sequence[int], element: Type, layout: DataLayout) -> Datum | None:
        """The elements that the numbers of a tensor refer to."""
        placement, contents = Placement.of_view(view[1:]), self.alive.get(view[0], ())
        if not 0 <= placement.elements <= MAX_ELEMENTS:
            return None
        scalars: list[Scalar] = []
        for offset, type in placement.pieces(element, layout):
            if not contents or not 0 <= offset < contents[-1].end:
                return None
            cell = cell_at(contents, offset)
            scalars += map(self.scalar, cell.values) if cell.type else _filler(cell, type)
        return datum_of(iter(scalars), TensorType(tuple(placement.sizes), element))


def _filler(cell: Cell, type: Type) -> list[Scalar]:
    if isinstance(cell.filler, int):
        return [Number(0, width) for width in leaf_widths(type)]
    return [undef(w) if cell.filler == "undef" else Poison(w) for w in leaf_widths(type)]
