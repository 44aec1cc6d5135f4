"""Picking, grouping and repeating the rows of NumPy arrays, for the whole enumerator.

In a browser, NumPy's indices and its default integers have 32 bits. So whatever can exceed a count
of rows, such as a packed key or a sum of sizes, is computed as int64 by name.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]

NATIVE_DTYPES = {8: np.uint8, 16: np.uint16, 32: np.uint32, 64: np.uint64}

# Once malloc has freed a block this large, it keeps smaller ones for reuse. Otherwise it would give
# each batch's arrays back to the system, and the next batch would pay for page faults.
np.empty(1 << 24, np.uint8)


@cache
def dtype_for(width: int) -> np.dtype[Any]:
    """The narrowest dtype that holds the width. Past 64 bits it holds Python ints."""
    return np.dtype(next((dtype for bits, dtype in NATIVE_DTYPES.items() if width <= bits), object))


@lru_cache(1 << 12)
def single_row(number: int, width: int) -> Array:
    """A read-only array of one number, which NumPy broadcasts to any number of rows."""
    array = np.array([number], dtype_for(width))
    array.flags.writeable = False
    return array


def uniform(number: int, rows: int) -> Array:
    """The same int32 in every row. Its stride is 0, so it takes no memory and is read-only."""
    return np.ndarray(rows, np.int32, single_row(number, 32), strides=(0,))


@lru_cache(4)
def ascending(rows: int) -> Array:
    numbers = np.arange(rows, dtype=np.int32)
    numbers.flags.writeable = False
    return numbers


class AllBut:
    """All rows but a few. The last rows fill the gaps, so that the others are copied as a block."""

    def __init__(self, dropped: Array, rows: int) -> None:
        self.count = rows - len(dropped)
        self.gaps = dropped[dropped < self.count]
        stays = np.ones(len(dropped), bool)
        stays[dropped[dropped >= self.count] - self.count] = False
        self.fillers = np.flatnonzero(stays) + self.count

    def __len__(self) -> int:
        return self.count


def taken(values: Array, rows: Array | slice | AllBut) -> Array:
    """The given rows. A `uniform` array stays one."""
    if isinstance(rows, slice):
        return values[rows]
    if values.strides == (0,) and len(values):
        return uniform(int(values[0]), len(rows))
    if not isinstance(rows, AllBut):
        return values.take(rows)
    kept = values[: rows.count].copy()
    kept[rows.gaps] = values.take(rows.fillers)
    return kept


def end_to_end(parts: Sequence[Array]) -> Array:
    """Concatenates them. Parts that are all `uniform` zeros stay so."""
    if all(part.strides == (0,) and not (len(part) and part[0]) for part in parts):
        return uniform(0, sum(map(len, parts)))
    return np.concatenate(parts)


def group(keys: Sequence[Array]) -> tuple[Array, Array]:
    """Like SQL's GROUP BY. Gives the first row of each group, and the group of each row.

    The keys are packed into one integer per row, as the digits of a number. If those integers are
    small, a table indexed by them takes the place of a sort.
    """
    rows = len(keys[0])
    if rows < 2:
        return np.zeros(rows, np.intp), np.zeros(rows, np.intp)
    packed, span = None, 1
    for key in keys:
        digits, base = _as_digits(key)
        if base == 1:
            continue
        if packed is not None and span * base >= 1 << 62:
            packed, span = _as_digits(packed)
        if packed is None:
            packed = digits
        else:
            packed = np.multiply(packed, base, dtype=np.int64)
            np.add(packed, digits, out=packed, dtype=np.int64, casting="unsafe")
        span *= base
    if packed is None:
        return np.zeros(1, np.intp), np.zeros(rows, np.intp)
    if span > 8 * rows + 4096:
        _, first, inverse = np.unique(packed, return_index=True, return_inverse=True)
        return first, inverse
    table, packed = np.empty(span, np.intp), packed.astype(np.intp, copy=False)
    table.fill(rows)
    table[packed[::-1]] = np.arange(rows - 1, -1, -1)
    first = table[table < rows]
    table[packed[first]] = np.arange(len(first))
    return first, table.take(packed)


def distinct(values: Array) -> list[int]:
    """In ascending order. `np.unique` would first import numpy.ma, which slows a cold start."""
    flat = values.ravel()
    return list(flat[group([flat])[0]].tolist())


def by_group(rows: Array, groups: Array) -> list[Array]:
    """The rows of each group, from the group of each row."""
    return np.split(rows[np.argsort(groups, kind="stable")], np.cumsum(np.bincount(groups)))[:-1]


def _as_digits(key: Array) -> tuple[Array, int]:
    """Small non-negative numbers that are equal where the key is, and a bound on them."""
    if key.strides == (0,):
        return key, 1
    low, high = int(key[key.argmin()]), int(key[key.argmax()])
    if key.dtype != object and high - low < 1 << 24 and high < 1 << 62:
        return (key.astype(np.int64) - low if low and high > low else key), high - low + 1
    values, inverse = np.unique(key, return_inverse=True)
    return inverse.astype(np.int64, copy=False), len(values)


def repeat_rows(counts: Array) -> tuple[Array, Array]:
    """Repeat each row so many times: each copy's row, and which copy of that row it is."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
