"""How an op's meaning declares what it reads and writes through its pointers and memrefs.

The memory analyses see an op only through these, so a new op needs no case in any of them.
"""

from enum import Flag, auto

from ukernel.records import record


class PointerEffect(Flag):
    """What an op does with a pointer, other than to read or write through it."""

    NONE = 0
    # Its operand is an alloca, which is alive only from a start to the next end.
    STARTS_LIFETIME = auto()
    ENDS_LIFETIME = auto()
    MARKS_LIFETIME = STARTS_LIFETIME | ENDS_LIFETIME
    # Its result depends on the address of its first operand.
    READS_ADDRESS = auto()
    # From here on, a pointer that is made from an address may lead to its operand's object.
    EXPOSES = auto()
    MAKES_FROM_ADDRESS = auto()
    USES_ADDRESSES = READS_ADDRESS | MAKES_FROM_ADDRESS
    # Its result points into the object of its first operand, at an offset that may be any.
    MOVES = auto()
    # It is UB if what it reads and what it writes overlap in part.
    FORBIDS_OVERLAP = auto()


@record
class PointerUse:
    """One read or write. `pointer`, `value` and `length` are indices into the op's operands.

    - A load has neither `value` nor `length`, and gives the op's first result.
    - A store has a `value`.
    - With a `length`, the op covers so many bytes. If it writes them and has no `value`, it is a
      copy of what it reads.
    """

    pointer: int
    writes: bool
    value: int | None = None
    length: int | None = None
    # It may skip some or all of its bytes, as under a mask, or have a pointer for each lane.
    is_partial: bool = False

    @property
    def copies(self) -> bool:
        return self.writes and self.value is None


def reads(pointer: int, *, length: int | None = None, is_partial: bool = False) -> PointerUse:
    return PointerUse(pointer, False, None, length, is_partial)


def writes(
    pointer: int, *, value: int | None = None, length: int | None = None, is_partial: bool = False
) -> PointerUse:
    return PointerUse(pointer, True, value, length, is_partial)


@record
class ShapedUse:
    """What an op does with tensors and memrefs. Each number is an index into its operands."""

    # It reaches one element of this operand, at the indices that follow it.
    indexes: int | None = None
    # It takes a slice of this operand, as `ir/slices.py` describes.
    slices: int | None = None
    # It writes or frees this memref, and no other.
    writes: int | None = None
    # It frees its first operand.
    frees: bool = False
    # Its result is new, and its last operands give the sizes that the result's type leaves open.
    allocates: bool = False
    # Its result is its first operand, under a type that knows more or less about it.
    is_cast: bool = False
    # Its result refers to the memory of its first operand.
    is_view: bool = False
    # It can make a memref whose elements lie outside their object.
    may_stray: bool = False
    # Its result has the bytes of its operand as elements of another type, which may be misaligned.
    retypes: bool = False
    # Its result has the elements of its first operand, in the same order but in another shape.
    reshapes: bool = False
    # A memref with another layout would do just as well, and no result refers to its memory.
    takes_any_layout: bool = False
    # It runs its region once for each element, or for each point of a loop nest.
    per_element: bool = False


NOT_SHAPED = ShapedUse()
