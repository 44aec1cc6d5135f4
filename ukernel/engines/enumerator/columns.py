"""A column holds what one slot or cell is in each row: a number, a set of numbers, or poison."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ukernel.engines.enumerator.arrays import Array, dtype_for, taken

TAG = np.int32


@dataclass(slots=True, eq=False)
class Column:
    """A row whose tag is 0 holds the number in `bits`. Any other tag is an entry of the `SetTable`:
    a positive one is an undefined value's set of numbers, and a negative one is a poison with its
    cause.

    `tags` is None where all would be 0, which keeps plain arithmetic as fast as plain NumPy.
    """

    width: int
    bits: Array
    tags: Array | None = None
    # It is one of several results that depend on the same pick of an undef. Each keeps its own set,
    # which forgets that only some combinations of their numbers occur.
    is_correlated: bool = False

    @staticmethod
    def filled(width: int, rows: int, number: int = 0, tag: int = 0) -> Column:
        tags = np.full(rows, tag, TAG) if tag else None
        dtype = dtype_for(width)
        bits = np.full(rows, number, dtype) if number else np.zeros(rows, dtype)
        return Column(width, bits, tags)

    @staticmethod
    def stacked(parts: Sequence[Column]) -> Column:
        bits = np.concatenate([part.bits for part in parts])
        plain = all(part.tags is None for part in parts)
        tags = None if plain else np.concatenate([part.all_tags for part in parts])
        return Column(parts[0].width, bits, tags, any(part.is_correlated for part in parts))

    @property
    def all_tags(self) -> Array:
        return np.zeros(len(self.bits), TAG) if self.tags is None else self.tags

    def take(self, rows: Array | slice) -> Column:
        tags = None if self.tags is None else taken(self.tags, rows)
        if tags is not None and not np.count_nonzero(tags):
            tags = None
        return Column(self.width, taken(self.bits, rows), tags, self.is_correlated)

    def repeated(self, each: int, all: int = 1) -> Column:
        """Repeats each row `each` times, and then the whole `all` times."""

        def spread(values: Array) -> Array:
            grid = np.empty((all, len(values), each), values.dtype)
            grid[:] = values[:, None]
            return grid.ravel()

        tags = None if self.tags is None else spread(self.tags)
        return Column(self.width, spread(self.bits), tags)

    def keys(self) -> list[Array]:
        """Arrays to group by: two rows are equal in all of them just when their values are."""
        return [self.bits] if self.tags is None else [self.bits * (self.tags == 0), self.tags]

    def same_as(self, other: Column) -> Array:
        """Row by row, whether both are the same number, the same set, or poison."""
        same = np.asarray(self.bits == other.bits)
        if self.tags is None and other.tags is None:
            return same
        ours, theirs = np.maximum(self.all_tags, -1), np.maximum(other.all_tags, -1)
        return np.asarray((ours == theirs) & (same | (ours != 0)))


def keys_of(columns: Sequence[Column]) -> list[Array]:
    return [key for column in columns for key in column.keys()]  # noqa: SIM118
