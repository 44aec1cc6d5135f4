"""What an object holds: cells that follow each other with no gap, each keeping one value whole."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from ukernel.ir.types import Type
from ukernel.semantics.objects import Filler
from ukernel.semantics.values import Cause

_START = attrgetter("start")


class Cell(NamedTuple):
    """With a type, it holds a value for each number in that. Without, each byte holds the filler,
    so an enormous object is one cell. "hidden" bytes, such as half of a pointer, cannot be read."""

    start: int
    size: int
    type: Type | None = None
    values: tuple[Any, ...] = ()
    filler: Filler | Literal["hidden"] | None = None
    # Why the filler is poison, if it is.
    cause: Cause | None = None

    @property
    def end(self) -> int:
        return self.start + self.size


Contents = tuple[Cell, ...]
# Gives the two cells that a cell with a type comes to, if it is cut at an offset.
Cutter = Callable[[Cell, int], tuple[Cell, Cell]]


def filled(size: int, filler: Filler, cause: Cause | None = None) -> Contents:
    return (Cell(0, size, filler=filler, cause=cause),) if size else ()


def cell_at(contents: Contents, offset: int) -> Cell:
    return contents[bisect_right(contents, offset, key=_START) - 1]


def stretch(contents: Contents, start: int, size: int, cut: Cutter) -> tuple[Contents, slice]:
    """The same contents with a border at each end of these bytes, and which cells lie between."""
    places = []
    for offset in (start, start + size):
        at = bisect_right(contents, offset, key=_START) - 1
        cell = contents[at]
        if cell.start < offset < cell.end:
            halves = cut(cell, offset) if cell.type else halved(cell, offset)
            contents = (*contents[:at], *halves, *contents[at + 1 :])
        places.append(at if cell.start == offset else at + 1)
    return contents, slice(*places)


def halved(cell: Cell, offset: int) -> tuple[Cell, Cell]:
    low = cell._replace(size=offset - cell.start)
    return low, cell._replace(start=offset, size=cell.end - offset)


def overwritten(contents: Contents, cells: Sequence[Cell], cut: Cutter) -> Contents:
    """The cells must follow each other."""
    start = cells[0].start
    contents, old = stretch(contents, start, cells[-1].end - start, cut)
    return (*contents[: old.start], *cells, *contents[old.stop :])


def arrangement(contents: Contents) -> Hashable:
    """Equal for two contents that differ only in their values."""
    return tuple((cell.start, cell.type, cell.filler) for cell in contents)
