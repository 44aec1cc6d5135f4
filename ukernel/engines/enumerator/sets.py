"""A column holds what one slot or cell is in each row: a number, a set of numbers, or poison.

The sets are hash-consed in a table: each is stored once, so equal sets have equal tags.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from ukernel.engines.enumerator.arrays import AllBut, Array, distinct, dtype_for, group, taken
from ukernel.inputs.samples import telling_numbers
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Cause, Number, Poison, Scalar, Undefined

# A larger set is never written out. It keeps its description, and a sample stands in for it.
MOST_MEMBERS = 1 << 16
SAMPLE = 12
# Once the members of all sets take so many bytes, only samples are computed with.
_MOST_BYTES = 32 << 20
_FEW_PAIRS = 1 << 18
_MASKED, _FEW_ROWS = 5, 64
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

    def take(self, rows: Array | slice | AllBut) -> Column:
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


class _Growing:
    """An array that doubles its room when it is full. Entry 0 is reserved."""

    def __init__(self, dtype: Any) -> None:
        self.room, self.length = np.zeros(256, dtype), 1

    def extend(self, items: Array) -> None:
        end = self.length + len(items)
        if end > len(self.room):
            self.room = np.concatenate([self.room, np.zeros(end, self.room.dtype)])
        self.room[self.length : end], self.length = items, end


class _Pool:
    """The members of all sets end to end, so that NumPy can look up those of many rows at once.

    A set's tag is its index in `sizes` and `starts`, and tag 0 stands for any plain number. Sets
    that come one by one wait until the arrays are read.
    """

    def __init__(self) -> None:
        self._waiting: list[Array] = []
        self._sizes, self._starts = _Growing(np.intp), _Growing(np.intp)
        self._sizes.room[0] = 1
        self._numbers: dict[np.dtype[Any], _Growing] = {}

    def add(self, members: Array) -> int:
        self._waiting.append(members)
        return self._sizes.length + len(self._waiting) - 1

    def add_all(self, members: Array, sizes: Array) -> range:
        """Adds sets whose members stand end to end, and gives their tags."""
        self._catch_up()
        self._extend(members, sizes)
        return range(self._sizes.length - len(sizes), self._sizes.length)

    def members(self, width: int, tag: int) -> Array:
        """In ascending order."""
        start = self.starts[tag]
        return self.numbers(dtype_for(width))[start : start + self.sizes[tag]]

    @property
    def sizes(self) -> Array:
        self._catch_up()
        return self._sizes.room

    @property
    def starts(self) -> Array:
        """Where each set begins among the numbers of its dtype."""
        self._catch_up()
        return self._starts.room

    def numbers(self, dtype: np.dtype[Any]) -> Array:
        self._catch_up()
        return self._of(dtype).room

    def _of(self, dtype: np.dtype[Any]) -> _Growing:
        if dtype not in self._numbers:
            self._numbers[dtype] = _Growing(dtype)
        return self._numbers[dtype]

    def _catch_up(self) -> None:
        if self._waiting:
            for _, run in groupby(self._waiting, attrgetter("dtype")):
                new = list(run)
                self._extend(np.concatenate(new), np.array(list(map(len, new))))
            self._waiting = []

    def _extend(self, members: Array, sizes: Array) -> None:
        numbers = self._of(members.dtype)
        self._starts.extend(sizes.cumsum() - sizes + numbers.length)
        self._sizes.extend(sizes)
        numbers.extend(members)


class SetTable:
    """What the tags of columns stand for: sets of numbers, and causes of poison.

    `hints` are numbers, by width, that every sample should hold if its set does. With them, a
    replay can make the same picks as the solver did.
    """

    def __init__(self, hints: Mapping[int, Iterable[int]] | None = None) -> None:
        self.hints = {width: sorted(numbers) for width, numbers in (hints or {}).items()}
        # What formulas have given on sets of this table. See lifting.py.
        self.images: dict[Hashable, object] = {}
        self._pool = _Pool()
        self._tags: dict[Hashable, int] = {}
        # For each narrow width, the tag of each mask. Mask 0 stands for a single number.
        self._masks: defaultdict[int, dict[int, int]] = defaultdict(lambda: {0: 0})
        self._described: dict[int, Numbers] = {}
        self._sampled: list[int] = []
        self._causes: list[Cause | None] = [None]
        self._thinned: dict[int, int] = {}
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return self._bytes > _MOST_BYTES

    def poison(self, cause: Cause | None) -> int:
        """The tag of a poison that has this cause."""
        if cause not in self._tags:
            self._tags[cause] = -len(self._causes)
            self._causes.append(cause)
        return self._tags[cause]

    def of(self, numbers: Numbers) -> int:
        """The tag of this set."""
        if numbers not in self._tags:
            dtype = dtype_for(numbers.width)
            if numbers.count > MOST_MEMBERS:
                tag = self._pool.add(np.array(self._sample(numbers), dtype))
                self._sampled.append(tag)
            elif numbers.is_every:
                tag = self._intern(numbers.width, np.arange(numbers.count).astype(dtype))
            else:
                tag = self._intern(numbers.width, np.array(list(numbers), dtype))
            self._tags[numbers], self._described[tag] = tag, numbers
        return self._tags[numbers]

    def _sample(self, numbers: Numbers) -> list[int]:
        wanted = [*telling_numbers(numbers.width)[:SAMPLE], *self.hints.get(numbers.width, ())]
        return sorted({*islice(numbers, 2), *(number for number in wanted if number in numbers)})

    def _intern(self, width: int, members: Array) -> int:
        if width <= _MASKED:
            known, mask = self._masks[width], sum(1 << number for number in members.tolist())
            if mask not in known:
                known[mask] = self._pool.add(members)
            return known[mask]
        key = width, tuple(members) if width > 64 else members.tobytes()
        if key not in self._tags:
            self._tags[key] = self._pool.add(members.copy())
            self._bytes += members.nbytes if width <= 64 else len(members) * (16 + width // 16)
        return self._tags[key]

    def column(self, width: int, values: Sequence[Scalar]) -> Column:
        bits = [int(value) if isinstance(value, Number) else 0 for value in values]
        tags = np.array([self._tag(value) for value in values], TAG)
        return Column(width, np.array(bits, dtype_for(width)), tags if tags.any() else None)

    def _tag(self, value: Scalar) -> int:
        if isinstance(value, Number):
            return 0
        return self.poison(value.cause) if isinstance(value, Poison) else self.of(value.numbers)

    def scalar(self, width: int, bits: int, tag: int) -> Scalar:
        if tag == 0:
            return Number(bits, width)
        return Poison(width, self._causes[-tag]) if tag < 0 else Undefined(self.numbers(width, tag))

    def scalars(self, column: Column) -> list[Scalar]:
        pairs = zip(column.bits.tolist(), column.all_tags.tolist(), strict=True)
        return [self.scalar(column.width, bits, tag) for bits, tag in pairs]

    def numbers(self, width: int, tag: int) -> Numbers:
        if tag not in self._described:
            self._described[tag] = Numbers.of(width, self._pool.members(width, tag).tolist())
        return self._described[tag]

    def is_sampled(self, column: Column) -> Array:
        """Row by row, whether its set is so large that only a sample of it is stored."""
        if not self._sampled or column.tags is None:
            return np.zeros(len(column.bits), bool)
        return np.isin(column.tags, self._sampled)

    def sizes(self, column: Column) -> Array:
        """How many numbers each row may be. There must be no poison."""
        return self._pool.sizes.take(column.all_tags)

    def picks(self, column: Column) -> Array:
        """A matrix with each row's numbers, padded with repeats. There must be no poison."""
        if column.tags is None:
            return column.bits[:, None]
        sizes = self.sizes(column)
        nth = np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        return self._nth(column.bits[:, None], column.tags[:, None], nth)

    def members(self, column: Column, rows: Array, nth: Array) -> Array:
        """The nth number of the value in each given row. There must be no poison."""
        return self._nth(column.bits.take(rows), column.all_tags.take(rows), nth)

    def _nth(self, bits: Array, tags: Array, nth: Array) -> Array:
        found = self._pool.numbers(bits.dtype).take(self._pool.starts.take(tags) + nth)
        return np.where(tags == 0, bits, found)

    def gather(self, width: int, matrix: Array) -> Column:
        """The value whose numbers are those of each row of the matrix."""
        return (self._gather_masks if width <= _MASKED else self._gather_each)(width, matrix)

    def _gather_masks(self, width: int, matrix: Array) -> Column:
        """A set of narrow numbers is known by a mask with a bit for each, so nothing is sorted."""
        masks = np.bitwise_or.reduce(np.uint32(1) << np.asfortranarray(matrix), axis=1)
        masks *= (masks & (masks - 1)) != 0
        if not np.count_nonzero(masks):
            return Column(width, matrix[:, 0].copy())
        known, inverse = self._masks[width], None
        if len(masks) > _FEW_ROWS:
            first, inverse = group([masks])
            masks = masks.take(first)
        listed = masks.tolist()
        if new := [mask for mask in dict.fromkeys(listed) if mask not in known]:
            has = np.array(new)[:, None] >> np.arange(1 << width) & 1
            members = has.nonzero()[1].astype(np.uint8)
            known.update(zip(new, self._pool.add_all(members, has.sum(axis=1)), strict=True))
            self._bytes += members.nbytes
        tags = np.array([known[mask] for mask in listed], TAG)
        return Column(width, matrix[:, 0].copy(), tags if inverse is None else tags.take(inverse))

    def _gather_each(self, width: int, matrix: Array) -> Column:
        matrix = np.sort(matrix, axis=1, kind="stable" if width <= 16 else None)
        bits = matrix[:, 0].copy()
        several = np.flatnonzero(bits != matrix[:, -1])
        if not len(several):
            return Column(width, bits)
        matrix = matrix[several]
        fresh = np.ones(matrix.shape, bool)
        fresh[:, 1:] = matrix[:, 1:] != matrix[:, :-1]
        members, ends = matrix[fresh], np.cumsum(fresh.sum(axis=1)).tolist()
        tags = np.zeros(len(bits), TAG)
        tags[several] = [self._intern(width, members[a:b]) for a, b in pairwise([0, *ends])]
        return Column(width, bits, tags)

    def thinned(self, column: Column) -> Column:
        """The column with a small subset in place of each large set."""
        tags = column.all_tags
        first, inverse = group([tags])
        thin = [self._thin(column.width, tag) if tag > 0 else tag for tag in tags[first].tolist()]
        return Column(column.width, column.bits, np.array(thin, TAG)[inverse], column.is_correlated)

    def _thin(self, width: int, tag: int) -> int:
        if tag not in self._thinned:
            members = self._pool.members(width, tag)
            wanted = [*telling_numbers(width)[:SAMPLE], *self.hints.get(width, ())]
            # The members are sorted.
            places = np.searchsorted(members, np.array(wanted, members.dtype)).tolist()
            last = len(members) - 1
            found = (
                at for at, n in zip(places, wanted, strict=True) if members[min(at, last)] == n
            )
            self._thinned[tag] = self._intern(
                width, members[sorted({0, min(1, last), last, *found})]
            )
        return self._thinned[tag]

    def covers(self, source: Column, target: Column) -> Array:
        """Row by row, whether the source's value allows the target's."""
        ours, theirs = source.all_tags, target.all_tags
        allowed = source.same_as(target) | (ours < 0)
        rows = np.flatnonzero(~allowed & (ours > 0) & (theirs >= 0))
        if len(rows):
            source, target = source.take(rows), target.take(rows)
            first, inverse = group([ours[rows], *target.keys()])
            allowed[rows] = self._subsets(source.take(first), target.take(first))[inverse]
        return allowed

    def _subsets(self, larger: Column, smaller: Column) -> Array:
        """Row by row, whether every number of `smaller` is one of `larger`."""
        result = np.zeros(len(larger.bits), bool)
        described = self.is_sampled(larger) | self.is_sampled(smaller)
        for row in np.flatnonzero(described).tolist():
            (value,) = self.scalars(smaller.take(slice(row, row + 1)))
            inner = value.numbers if isinstance(value, Undefined) else None
            inner = inner or Numbers.of(larger.width, [int(smaller.bits[row])])
            result[row] = inner <= self.numbers(larger.width, int(larger.all_tags[row]))
        count = int(self.sizes(larger).max()) * int(self.sizes(smaller).max()) * len(result)
        if count <= _FEW_PAIRS and not described.any():
            pairs = self.picks(smaller)[:, :, None] == self.picks(larger)[:, None, :]
            return np.asarray(pairs.any(axis=2).all(axis=1))
        for tag in distinct(larger.all_tags[~described]):
            rows = np.flatnonzero((larger.all_tags == tag) & ~described)
            members, picks = self._pool.members(larger.width, tag), self.picks(smaller.take(rows))
            found = members[np.minimum(np.searchsorted(members, picks), len(members) - 1)]
            result[rows] = (found == picks).all(axis=1)
        return result
