"""The members of all sets, end to end, so that NumPy can look up those of many rows at once."""

from __future__ import annotations

from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from ukernel.engines.enumerator.arrays import Array


class _Growing:
    """An array that is cheap to add to."""

    def __init__(self, dtype: Any) -> None:
        self.room, self.length = np.zeros(256, dtype), 1

    def extend(self, items: Array) -> None:
        end = self.length + len(items)
        if end > len(self.room):
            self.room = np.concatenate([self.room, np.zeros(end, self.room.dtype)])
        self.room[self.length : end], self.length = items, end


class Pool:
    """Set 0 stands for any single number. The arrays catch up with `members` when they are read."""

    def __init__(self) -> None:
        self.members: list[Array] = [np.zeros(1, np.uint8)]
        self._sizes, self._starts = _Growing(np.intp), _Growing(np.intp)
        self._sizes.room[0] = 1
        self._numbers: dict[np.dtype[Any], _Growing] = {}

    def add(self, members: Array) -> int:
        self.members.append(members)
        return len(self.members) - 1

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
        for dtype, run in groupby(self.members[self._sizes.length :], attrgetter("dtype")):
            new, numbers = list(run), self._of(dtype)
            sizes = np.array(list(map(len, new)))
            self._starts.extend(sizes.cumsum() - sizes + numbers.length)
            self._sizes.extend(sizes)
            numbers.extend(np.concatenate(new))
