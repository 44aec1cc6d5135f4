"""Gives every value and block a name that MLIR accepts, and keeps the user's where it can."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, groupby

from ukernel.ir.nodes import Block, Region, Value
from ukernel.ir.queries import values_in
from ukernel.syntax.mlir.lexer import NAME

_VALID = re.compile(NAME)


class Names:
    """The names to print. Where two clash, the first in the text keeps its own."""

    def __init__(self, body: Region) -> None:
        self.values: dict[Value, str] = {}
        self.labels: dict[Block, str] = {}
        self._fresh = _FreshNames({_stem(value) for value in values_in(body)}, "")
        self._visible: set[str] = set()
        # The names of values that are used before they are defined, which no other may take.
        self._awaited: dict[str, Value] = {}
        self._name_region(body)

    def _name_region(self, region: Region) -> None:
        self._label_blocks(region.blocks)
        defined: list[str] = []
        for block in region.blocks:
            for argument in block.arguments:
                defined.append(self._name([argument]))
            for op in block.ops:
                for value in op.used_values():
                    if value not in self.values and value.name is not None:
                        self._awaited.setdefault(_stem(value), value)
                for inner in op.regions:
                    self._name_region(inner)
                # Neighboring results may share a name, as those of `%r:2` do.
                defined += (self._name(list(group)) for _, group in groupby(op.results, _stem))
        self._visible.difference_update(defined)

    def _name(self, group: Sequence[Value]) -> str:
        stem = _stem(group[0])
        is_ours = self._awaited.get(stem, group[0]) in group
        if is_ours:
            self._awaited.pop(stem, None)
        wanted = [value.name for value in group]
        is_valid = _VALID.fullmatch(stem) and wanted == _numbered(stem, len(group))
        if not is_valid or stem in self._visible or not is_ours:
            stem = self._fresh.like(stem)
        self._visible.add(stem)
        self.values.update(zip(group, _numbered(stem, len(group)), strict=True))
        return stem

    def _label_blocks(self, blocks: Sequence[Block]) -> None:
        fresh = _FreshNames({block.label or "" for block in blocks}, "bb")
        seen = set()
        for block in blocks:
            label = block.label or ""
            if label in seen or not _VALID.fullmatch(label):
                label = fresh.like(label)
            seen.add(label)
            self.labels[block] = label


class _FreshNames:
    def __init__(self, taken: set[str], plain_prefix: str) -> None:
        self._taken = taken
        self._plain_prefix = plain_prefix
        self._counters: dict[str, Iterator[int]] = {}

    def like(self, name: str) -> str:
        """`x_1` for `x`, and a number for a number or for no name."""
        stem = re.sub(r"[^A-Za-z0-9$._-]", "_", name).lstrip("0123456789")
        prefix = f"{stem}_" if stem else self._plain_prefix
        numbers = self._counters.setdefault(prefix, count(1 if stem else 0))
        fresh = next(each for n in numbers if (each := f"{prefix}{n}") not in self._taken)
        self._taken.add(fresh)
        return fresh


def _stem(value: Value) -> str:
    """`r` of `r#1`."""
    return (value.name or "").partition("#")[0]


def _numbered(stem: str, size: int) -> list[str]:
    return [stem] if size == 1 else [f"{stem}#{number}" for number in range(size)]
