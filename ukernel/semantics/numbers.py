"""Sets of numbers that are never written out, so that "any even i64" takes little room.

A set is the product of two familiar abstract domains, intervals and known bits. Here it is exact.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property

from ukernel.ir.floats import infinity, nan
from ukernel.records import record

Span = tuple[int, int]


@record
class Numbers:
    """A non-empty set of unsigned numbers: those within the spans whose fixed bits match.

    The form is canonical, so equal sets are equal: `fixed` marks every bit on which all members
    agree, `ones` says which of those are 1, and each span runs from a member to a member, as far
    as it can without skipping a number that matches.
    """

    width: int
    spans: tuple[Span, ...]
    fixed: int = 0
    ones: int = 0

    @staticmethod
    def every(width: int) -> Numbers:
        return Numbers(width, ((0, (1 << width) - 1),))

    @staticmethod
    def floats(width: int) -> Numbers:
        """The bits of every float, with one NaN."""
        top, sign = infinity(width), 1 << (width - 1)
        return Numbers.within(width, [(0, top), (nan(width), nan(width)), (sign, sign + top)])

    @staticmethod
    def of(width: int, members: Iterable[int]) -> Numbers:
        return Numbers.within(width, ((member, member) for member in members))

    @staticmethod
    def within(width: int, spans: Iterable[Span], fixed: int = 0) -> Numbers:
        """The numbers in the closed spans that agree with both ends on the fixed bits."""
        spans = sorted(spans)
        first, varying = spans[0][0], 0
        for low, high in spans:
            varying |= (low ^ first) | (((1 << (low ^ high).bit_length()) - 1) & ~fixed)
        fixed = ~varying & ((1 << width) - 1)
        ones = first & fixed
        joined = [spans[0]]
        for low, high in spans[1:]:
            start, end = joined[-1]
            if low <= _next_match(end, fixed, ones):
                joined[-1] = start, max(end, high)
            else:
                joined.append((low, high))
        return Numbers(width, tuple(joined), fixed, ones)

    @cached_property
    def count(self) -> int:
        long = (self._rank(high) - self._rank(low) for low, high in self.spans if low < high)
        return len(self.spans) + sum(long)

    @property
    def is_every(self) -> bool:
        return not self.fixed and self.spans == ((0, (1 << self.width) - 1),)

    def __iter__(self) -> Iterator[int]:
        for member, high in self.spans:
            while member <= high:
                yield member
                member = _next_match(member, self.fixed, self.ones)

    def __contains__(self, number: int) -> bool:
        return self._end_of_span_with(number) is not None

    def __le__(self, other: Numbers) -> bool:
        if other.fixed & ~self.fixed or self.ones & other.fixed != other.ones:
            return False
        for member, high in self.spans:
            while member <= high:
                covered = other._end_of_span_with(member)
                if covered is None:
                    return False
                member = self._first_match_above(covered)
        return True

    def _end_of_span_with(self, number: int) -> int | None:
        index = bisect_right(self.spans, number, key=lambda span: span[0]) - 1
        inside = index >= 0 and number <= self.spans[index][1] and number & self.fixed == self.ones
        return self.spans[index][1] if inside else None

    def _rank(self, member: int) -> int:
        """How many numbers below this one match the fixed bits."""
        if not self.fixed:
            return member
        free = [place for place in range(self.width) if not self.fixed >> place & 1]
        return sum((member >> place & 1) << rank for rank, place in enumerate(free))

    def _first_match_above(self, number: int) -> int:
        # A greater number shares the high bits, has a 1 in place of a 0, and then anything.
        for place in range(self.width):
            if not number >> place & 1:
                candidate = (number >> place | 1) << place | self.ones & ((1 << place) - 1)
                if candidate & self.fixed == self.ones:
                    return candidate
        return 1 << self.width


def _next_match(member: int, fixed: int, ones: int) -> int:
    return ((member | fixed) + 1) & ~fixed | ones
