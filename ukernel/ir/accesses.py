"""How a meaning declares what it does through its pointer operands. The analyses read only this."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class PointerUse:
    """A read or a write. Each number is the place of an operand.

    With a `length` it covers so many bytes, and a write without a `value` copies what the op
    reads. Otherwise a write stores its `value`, and a read gives the op's first result.
    """

    pointer: int
    writes: bool
    value: int | None = None
    length: int | None = None
    # It may leave out some of the bytes or all, as under a mask, or take a pointer for each lane.
    is_partial: bool = False


def reads(pointer: int, *, length: int | None = None, is_partial: bool = False) -> PointerUse:
    return PointerUse(pointer, False, None, length, is_partial)


def writes(
    pointer: int, *, value: int | None = None, length: int | None = None, is_partial: bool = False
) -> PointerUse:
    return PointerUse(pointer, True, value, length, is_partial)
