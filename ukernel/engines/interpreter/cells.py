"""The state of concrete memory. An object is a row of cells with no gap, each with one value whole.

A value is not split into bytes unless an access cuts it. That is fast, and it keeps the picks of an
undef together.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from ukernel.ir.types import Type
from ukernel.semantics.objects import FIRST_OBJECT, Filler, Object, ObjectKind, usual_address
from ukernel.semantics.values import Cause

_START = attrgetter("start")


class Cell(NamedTuple):
    """A range of an object's bytes.

    If it has a `type`, it holds a value for each scalar of that type. If not, each byte holds the
    `filler`, so even an enormous fresh object is one cell. "hidden" bytes, such as half of a
    pointer, cannot be read.
    """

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

    def refilled(self, values: Iterator[Any]) -> Cell:
        return self._replace(values=tuple(islice(values, len(self.values))))


Contents = tuple[Cell, ...]
# Cuts a cell that has a type in two, at an offset.
Cutter = Callable[[Cell, int], tuple[Cell, Cell]]


def filled(size: int, filler: Filler, cause: Cause | None = None) -> Contents:
    return (Cell(0, size, filler=filler, cause=cause),) if size else ()


def cell_at(contents: Contents, offset: int) -> Cell:
    return contents[bisect_right(contents, offset, key=_START) - 1]


def isolate_range(contents: Contents, start: int, size: int, cut: Cutter) -> tuple[Contents, slice]:
    """Cuts cells so that these bytes are whole cells. Gives all cells, and which those are."""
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


class MarkedRange(NamedTuple):
    """Some bytes of an object that have a mark in a lane's shadow memory."""

    lane: int
    mark: int
    object: int
    start: int
    end: int


@dataclass
class CellState:
    """The memory of one bundle. Tables that only grow, such as `objects`, are shared by clones."""

    alive: dict[int, Contents] = field(default_factory=dict)
    objects: dict[int, Object] = field(default_factory=dict)
    globals: dict[str, int] = field(default_factory=dict)
    # For each stack object, the depth of the call that made it. It dies when that call returns.
    depths: dict[int, int] = field(default_factory=dict)
    # For each buffer, the type of what it holds.
    forms: dict[int, Type] = field(default_factory=dict)
    # Shadow memory. Each marked range has a bit that says in which executions it is marked.
    shadow: dict[MarkedRange, Any] = field(default_factory=dict)
    # The inputs that unknown functions answer with, and how often each function has been called.
    answers: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    answer_types: dict[str, Type] = field(default_factory=dict)
    calls: tuple[tuple[str, int], ...] = ()
    # In the text that the user gave for stdin: how much is read, and what scanf has yet to store.
    stdin: tuple[int, tuple[int, ...]] = (0, ())
    # The locals that unknown functions have kept, in order, and those that `ptrtoint` has exposed.
    escaped: tuple[int, ...] = ()
    exposed: frozenset[int] = frozenset()
    # Whether the input gives each buffer's address, and the addresses that it gives some locals.
    has_placed_all: bool = False
    wanted: dict[str, int] = field(default_factory=dict)

    def add(self, object: Object, contents: Contents) -> int:
        id = max(FIRST_OBJECT, next(reversed(self.objects), 0) + 1)
        if not object.is_placed:
            object = replace(object, address=self._room_for(object, id))
        self.objects[id], self.alive[id] = object, contents
        return id

    def _room_for(self, object: Object, id: int) -> int:
        """An address for a new object, which overlaps none that the input has placed."""
        if not self.has_placed_all:
            return usual_address(id)
        others = [self.objects[other] for other in self.alive]
        places = chain([self.wanted.get(object.name, 0)], map(usual_address, count(id)))
        return next(
            start
            for start in places
            if start and start % object.align == 0
            if object.size > usual_address(1)
            or all(start + object.size <= o.address or o.address + o.size <= start for o in others)
        )

    def holding(self, alive: dict[int, Contents]) -> CellState:
        """A copy whose live objects hold this."""
        other = object.__new__(CellState)
        vars(other).update(vars(self), alive=alive, shadow={**self.shadow})
        return other

    @property
    def locals(self) -> set[int]:
        kinds = ObjectKind.STACK, ObjectKind.HEAP
        return {id for id, object in self.objects.items() if object.kind in kinds}

    @property
    def history(self) -> Hashable:
        """What the environment has seen so far. Bundles that differ in it cannot be merged."""
        return self.calls, self.stdin, self.escaped, self.exposed

    @property
    def arrangement(self) -> dict[int, Hashable]:
        """Equal for two memories that differ only in their values."""
        return {
            id: tuple((cell.start, cell.type, cell.filler) for cell in contents)
            for id, contents in self.alive.items()
        }
