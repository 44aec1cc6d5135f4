"""Parts a bundle where a step needs plain numbers, and merges bundles whose cells are alike."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress

from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.interpreter.cell_memory import CellAccess, Unrepresentable
from ukernel.engines.interpreter.cells import cell_at
from ukernel.ir.nodes import Function, Op
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Slot


def by_numbers(bundle: Bundle[V], slots: Sequence[Slot]) -> list[tuple[list[int], Bundle[V]]]:
    """Parts the bundle by the numbers that the slots hold. Gives each part with its numbers."""
    groups: list[tuple[list[int], Bundle[V]]] = [([], bundle)]
    for slot in slots:
        finer = []
        for numbers, group in groups:
            value = group.values[slot]
            parts = [(value, group)] if isinstance(value, Known) else group.by_number(value)
            if len(parts) == 1:
                parts[0][1].values[slot] = parts[0][0]
            finer += [([*numbers, known.number], part) for known, part in parts]
        groups = finer
    return groups


def merged(
    bundles: Sequence[Bundle[V]], op: Op | Function, semantics: Semantics
) -> list[Bundle[V]]:
    """The same executions, in as few bundles as can hold them."""
    if len(bundles) < 2:
        return list(bundles)
    alike: dict[Hashable, list[Bundle[V]]] = {}
    for bundle in bundles:
        objects = id(bundle.memory.objects), *sorted(bundle.memory.alive)
        key = bundle.kind, bundle.pinned, bundle.memory.history, objects
        alike.setdefault(key, []).append(bundle)
    same: dict[Hashable, list[Bundle[V]]] = {}
    for shared, group in alike.items():
        if semantics.undef != "frozen" and group[1:]:
            _rearrange([CellAccess(bundle, op, semantics) for bundle in group])
        for bundle in group:
            same.setdefault((shared, *sorted(bundle.memory.arrangement.items())), []).append(bundle)
    # All bundles of a join need a bit for each access and each mark that one of them has.
    for group in same.values() if semantics.lanes else ():
        untouched = {touch: Known(0, 1) for bundle in group for touch in bundle.memory.touched}
        for bundle in group:
            bundle.memory.touched = untouched | bundle.memory.touched
    for group in same.values():
        unmarked = {each: Known(0, 1) for bundle in group for each in bundle.memory.shadow}
        for bundle in group if unmarked else ():
            bundle.memory.shadow = unmarked | bundle.memory.shadow
    return [first.join(others) if others else first for first, *others in same.values()]


def _rearrange(accesses: Sequence[CellAccess[V]]) -> None:
    """Arranges the cells of several bundles alike, so that they can be merged.

    Where one has stored a value and another still has filler, the filler becomes a value of that
    type.
    """
    for id in accesses[0].bundle.memory.alive:
        each = [access.bundle.memory.alive[id] for access in accesses]
        stored = {(c.start, c.size, c.type): None for cells in each for c in cells if c.type}
        for access, contents in zip(accesses, each, strict=True):
            if all(cell.type for cell in contents):
                continue
            for start, size, type in stored:
                cell = cell_at(access.bundle.memory.alive[id], start)
                if cell.type is None and start + size <= cell.end:
                    with suppress(Unrepresentable):
                        access.write(id, start, [(0, type)], access.of_filler(cell, type))
