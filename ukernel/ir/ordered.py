"""A list that finds its items by binary search: the ops of a block, or the blocks of a region.

Each item carries a rank, and the ranks rise along the list. A new item takes a rank between those
of its neighbors. Where none is free, a stretch around it is spread out, as in the solution of Dietz
and Sleator to the order-maintenance problem.
"""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Protocol, TypeVar

_GAP = 1 << 24
_RANK = attrgetter("rank")


class Ranked(Protocol):
    rank: int


Item = TypeVar("Item", bound=Ranked)


class Ordered(list[Item]):
    """Ranks are only a shortcut. After a change that ignores them, a search ranks all anew."""

    def index(self, item: Item, *bounds: Any) -> int:
        at = bisect_left(self, getattr(item, "rank", 0), key=_RANK)
        if bounds or at == len(self) or self[at] is not item:
            at = super().index(item, *bounds)
            self._spread(0, len(self))
        return at

    def __contains__(self, item: Any) -> bool:
        try:
            self.index(item)
        except ValueError:
            return False
        return True

    def remove(self, item: Item) -> None:
        del self[self.index(item)]

    def append(self, item: Item) -> None:
        item.rank = self[-1].rank + _GAP if self else 0
        super().append(item)

    def insert_all(self, at: int, items: Sequence[Item]) -> None:
        self[at:at] = items
        start, stop = at, at + len(items)
        while not self._spread(start, stop):
            start, stop = max(2 * start - stop - 1, 0), min(2 * stop - start + 1, len(self))

    def _spread(self, start: int, stop: int) -> bool:
        """Rank a stretch evenly, if that leaves gaps as wide as the stretch is long."""
        count, gap = stop - start, _GAP
        if start and stop < len(self):
            gap = (self[stop].rank - self[start - 1].rank) // (count + 1)
            if gap < count:
                return False
        if start:
            first = self[start - 1].rank + gap
        else:
            first = self[stop].rank - count * gap if stop < len(self) else 0
        for at, item in enumerate(self[start:stop]):
            item.rank = first + at * gap
        return True
