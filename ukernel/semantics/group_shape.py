"""The shape of a group of lanes: a block of up to three dimensions, cut into subgroups."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from ukernel.ir.target.gpu_launch import Extents
from ukernel.records import record

MOST_LANES = 256
DIMENSIONS = ("x", "y", "z")


@record
class GroupShape:
    """Lanes are numbered through the whole block, with x changing fastest.

    Each run of `subgroup` lanes is a subgroup, and the last may be short.
    """

    block: Extents
    subgroup: int

    @classmethod
    def row(cls, lanes: int) -> GroupShape:
        """One subgroup that is the whole block."""
        return cls((lanes, 1, 1), lanes)

    @property
    def lanes(self) -> int:
        return prod(self.block)

    @property
    def is_row(self) -> bool:
        return self == GroupShape.row(self.lanes)

    @property
    def subgroups(self) -> list[range]:
        starts = range(0, self.lanes, self.subgroup)
        return [range(start, min(start + self.subgroup, self.lanes)) for start in starts]

    def extent(self, dimension: str) -> int:
        return self.block[DIMENSIONS.index(dimension)]

    def coordinate(self, lane: int, dimension: str) -> int:
        return lane // prod(self.block[: DIMENSIONS.index(dimension)]) % self.extent(dimension)

    @property
    def size(self) -> str:
        """As in "32" or "8×4"."""
        x, y, z = self.block
        return "×".join(map(str, (x, y, z) if z > 1 else (x, y) if y > 1 else (x,)))

    @property
    def setting(self) -> str:
        """What a user writes to get this shape."""
        if self.is_row:
            return f"lanes={self.lanes}"
        return f"block={self.size.replace('×', 'x')},subgroup={self.subgroup}"

    def __str__(self) -> str:
        if self.is_row:
            return f"a group of {self.lanes} lanes"
        return f"a block of {self.size} lanes in subgroups of {self.subgroup}"


def name_groups(shapes: Sequence[GroupShape]) -> str:
    """As in "groups of 8 and 32 lanes, and blocks of 16 and 4×3×2 in subgroups of 8"."""

    def listed(noun: str, sizes: list[str]) -> str:
        *others, last = sizes
        return f"{noun}s of {', '.join(others)} and {last}" if others else f"a {noun} of {last}"

    sizes: dict[int | None, list[str]] = {}
    for shape in shapes:
        sizes.setdefault(None if shape.is_row else shape.subgroup, []).append(shape.size)
    return ", and ".join(
        f"{listed('block', each)} lanes in subgroups of {subgroup}"
        if subgroup
        else f"{listed('group', each)} lanes"
        for subgroup, each in sizes.items()
    )


# Small enough to draw, and to check on every input.
SMALL_GROUP = GroupShape.row(4)
