"""Does a variable start in the target with a value that the source allows?"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter

from ukernel.analysis.memory.globals import GlobalImage, Initial
from ukernel.ir.nodes import Global, Module, Value
from ukernel.ir.queries import is_same, symbol_of
from ukernel.ir.types import POINTER, FloatType, Type, as_signed, leaf_types
from ukernel.semantics.values import Float


@dataclass(frozen=True)
class Difference:
    """A difference between two variables. It `is_certain` if whoever reads them can tell."""

    clause: str
    is_certain: bool = True


@dataclass(frozen=True)
class Pointers:
    """The two sides point to the same place in these symbols, which must match in turn."""

    source: str
    target: str


def compare_initializers(
    ours: Global, theirs: Global, source: Module, target: Module
) -> Iterator[Difference | Pointers]:
    """Each difference, and each pair of pointers whose targets must match. May raise NotModeled."""
    assert ours.initializer is not None and theirs.initializer is not None
    if source.layout.is_big_endian != target.layout.is_big_endian:
        yield Difference(f"@{ours.name} is laid out in another byte order", is_certain=False)
    if is_same(ours.initializer, theirs.initializer):
        yield from (Pointers(name, name) for name in _symbols_in(ours.initializer))
        return
    old, new = GlobalImage.of(ours, source).initial, GlobalImage.of(theirs, target).initial
    for offset in sorted({at for at, _, _ in (*old, *new)}):
        one, other = (
            pieces[bisect_right(pieces, offset, key=itemgetter(0)) - 1] for pieces in (old, new)
        )
        whole = ours.type in (one[1], other[1]) and not old[1:] and not new[1:]
        place = f"@{ours.name}" if whole else f"the value at byte {offset} of @{ours.name}"
        yield from _compare(one, other, place)


def _compare(one: Initial, other: Initial, place: str) -> Iterator[Difference | Pointers]:
    ours, theirs = one[2], other[2]
    if ours == "poison" or (ours == "undef" and theirs != "poison"):
        return
    if "hidden" in (ours, theirs):
        yield Difference(f"{place} starts as a distance that may have changed", is_certain=False)
        return
    type = one[1] if isinstance(ours, tuple) else other[1]
    count = max(len(held) if isinstance(held, tuple) else 1 for held in (ours, theirs))
    old, new = (held if isinstance(held, tuple) else (held,) * count for held in (ours, theirs))
    are_given = isinstance(ours, tuple) and isinstance(theirs, tuple)
    if are_given and type == POINTER and old[1:] == new[1:]:
        yield Pointers(str(old[0]), str(new[0]))
    elif are_given and (one[1] == POINTER) != (other[1] == POINTER):
        clause = f"{place} starts as a pointer on one side, and as a number on the other"
        yield Difference(clause, is_certain=False)
    elif old != new:
        was, now = _shown(ours, type), _shown(theirs, type)
        yield Difference(f"{place} starts as {was} in the source, but as {now} in the target")


def _shown(held: object, type: Type) -> str:
    if not isinstance(held, tuple):
        return "null" if held == 0 and type == POINTER else str(held)
    if type == POINTER:
        return f"a pointer to byte {held[1]} of @{held[0]}"
    numbers = [
        float(Float(n, leaf.width))
        if isinstance(leaf, FloatType)
        else as_signed(n, leaf.width if leaf.width > 1 else 2)
        for n, leaf in zip(held, leaf_types(type), strict=True)
    ]
    return str(numbers if numbers[1:] else numbers[0])


def _symbols_in(value: Value) -> Iterator[str]:
    if (symbol := symbol_of(value)) is not None:
        yield symbol
    for operand in value.operands:
        yield from _symbols_in(operand)
