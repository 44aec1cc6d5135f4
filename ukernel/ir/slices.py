"""What can be known of a slice without running the program: its type, and whether it fits.

An op that takes a slice has the attributes `offsets`, `sizes` and `strides`. Each is a tuple with
None where an operand stands. Those operands are its last ones, in the same order.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.types import ArrayType, Extent, MemRefType, Strided, TensorType, Type, as_signed

T = TypeVar("T")


class Slice(NamedTuple):
    """Along each dimension, element i of the slice is element offset + i * stride of the whole."""

    offsets: tuple[Extent, ...]
    sizes: tuple[Extent, ...]
    strides: tuple[Extent, ...]

    @classmethod
    def of(cls, attributes: Mapping[str, Hashable]) -> Slice:
        lists = [attributes[name] for name in cls._fields]
        return cls(*(each for each in lists if isinstance(each, tuple)))

    @property
    def operand_count(self) -> int:
        return sum(numbers.count(None) for numbers in self)

    def filled(self, operands: Sequence[T]) -> list[list[int | T]]:
        """The three lists, with each None replaced by the operand that supplies it."""
        given = iter(operands[len(operands) - self.operand_count :])
        return [[next(given) if each is None else each for each in numbers] for numbers in self]

    def complaint(self, shape: Sequence[Extent]) -> str | None:
        """Why MLIR's verifier rejects this slice of that shape. One that it accepts may be UB."""
        for name, numbers in (("offset", self.offsets), ("size", self.sizes)):
            if negative := [number for number in numbers if number and number < 0]:
                return f"the {name} {negative[0]} is negative"
        for axis, (extent, offset, size, stride) in enumerate(zip(shape, *self, strict=False)):
            if extent is None or offset is None:
                continue
            where = f"lies outside dimension {axis}, of size {extent}"
            if offset >= extent:
                return f"the offset {offset} {where}"
            last = _add(offset, _multiply(_add(size, -1), stride))
            if size is not None and stride is not None and last is not None and last >= extent:
                return f"the last position, {last}, {where}"
        return None


def _wrap(number: int) -> Extent:
    """MLIR computes in 64 bits, and the lowest number is its mark for an unknown one."""
    wrapped = as_signed(number % (1 << 64), 64)
    return None if wrapped == -(1 << 63) else wrapped


def _add(a: Extent, b: Extent) -> Extent:
    return None if a is None or b is None else _wrap(a + b)


def _multiply(a: Extent, b: Extent) -> Extent:
    if 0 in (a, b):
        return 0
    return None if a is None or b is None else _wrap(a * b)


def layout_of(type: MemRefType) -> Strided:
    """The strides and the offset, also of a type that does not spell them out."""
    if type.layout:
        return type.layout
    strides: list[Extent] = []
    stride: Extent = 1
    for size in reversed(type.shape):
        strides.insert(0, stride)
        stride = _multiply(stride, size or None)
    return Strided(tuple(strides))


def as_array(type: MemRefType) -> Type:
    """What a memref of a static shape refers to, as arrays of arrays."""
    held = type.element
    for size in reversed(type.shape):
        held = ArrayType(size or 0, held)
    return held


def without(items: Iterable[T], dropped: Collection[int]) -> tuple[T, ...]:
    return tuple(item for axis, item in enumerate(items) if axis not in dropped)


def sliced_tensor(whole: TensorType, slice: Slice, dropped: Collection[int] = ()) -> TensorType:
    """The type of a slice that leaves out the `dropped` dimensions, which have size 1."""
    return TensorType(without(slice.sizes, dropped), whole.element)


def sliced_memref(whole: MemRefType, slice: Slice, dropped: Collection[int] = ()) -> MemRefType:
    """The type of a subview that leaves out the `dropped` dimensions, which have size 1."""
    layout = layout_of(whole)
    offset = layout.offset
    for start, stride in zip(slice.offsets, layout.strides, strict=True):
        offset = _add(offset, _multiply(start, stride))
    strides = without(map(_multiply, layout.strides, slice.strides), dropped)
    return replace(whole, shape=without(slice.sizes, dropped), layout=Strided(strides, offset))


def dropped_dimensions(
    full: TensorType | MemRefType, reduced: TensorType | MemRefType
) -> tuple[int, ...] | None:
    """The dimensions of size 1 that `full` must lose to become `reduced`; None if it cannot."""

    def dimensions(type: TensorType | MemRefType) -> list[tuple[Extent, Extent]]:
        strides = layout_of(type).strides if isinstance(type, MemRefType) else type.shape
        return list(zip(type.shape, strides, strict=True))

    dropped, wanted = [], dimensions(reduced)
    for axis, (size, stride) in enumerate(dimensions(full)):
        if wanted[:1] == [(size, stride)]:
            del wanted[0]
        elif size == 1:
            dropped.append(axis)
        else:
            return None
    return None if wanted else tuple(dropped)


def may_be_subview(full: MemRefType, reduced: MemRefType) -> bool:
    """MLIR's verifier matches the sizes and the strides apart, dropping the first that it can."""
    theirs, ours = layout_of(full), layout_of(reduced)
    spare = Counter(theirs.strides) - Counter(ours.strides)
    dropped = []
    for axis, (size, stride) in enumerate(zip(full.shape, theirs.strides, strict=True)):
        if size == 1 and spare[stride]:
            spare[stride] -= 1
            dropped.append(axis)
    shapes = (TensorType(type.shape, type.element) for type in (full, reduced))
    return (
        dropped_dimensions(*shapes) is not None
        and Strided(without(theirs.strides, dropped), theirs.offset) == ours
    )


def is_access(op: Op) -> bool:
    """Whether it reads or writes one element of a tensor or a memref."""
    return op.definition.meaning.shaped.indexes is not None


def is_slicing(op: Op) -> bool:
    return op.definition.meaning.shaped.slices is not None


def _place_of_whole(op: Op) -> int:
    use = op.definition.meaning.shaped
    place = use.slices if use.indexes is None else use.indexes
    assert place is not None
    return place


def whole_of(op: Op) -> Value:
    """The tensor or memref that an access or a slicing op reaches into."""
    return op.operands[_place_of_whole(op)]


def indices_of(access: Op) -> tuple[Value, ...]:
    return access.operands[_place_of_whole(access) + 1 :]


def shape_of(whole: Value) -> tuple[Extent, ...]:
    assert isinstance(whole.type, TensorType | MemRefType)
    return whole.type.shape


def constant_in(value: Value) -> Extent:
    """MLIR has no attribute for the lowest number, which is its mark for an unknown one."""
    return value.signed if isinstance(value, Constant) and value.signed != -(1 << 63) else None


def known_slice(op: Op, number_of: Callable[[Value], Extent] = constant_in) -> Slice:
    """The op's slice, with a number also for each operand that is known to be one."""
    numbers = [number_of(operand) for operand in op.operands]
    return Slice(*map(tuple, Slice.of(op.attributes).filled(numbers)))


def overrun(slice: Slice, shape: Sequence[Extent]) -> str | None:
    """Why a slice is certain to be out of bounds, whatever its unknown numbers are.

    `Slice.complaint` is stricter: MLIR's verifier also rejects an empty slice at the very end.
    """
    for axis, (extent, offset, size, stride) in enumerate(zip(shape, *slice, strict=True)):
        for name, number in (("offset", offset), ("size", size)):
            if number is not None and number < 0:
                return f"the {name} {number} is negative"
        if extent is None:
            continue
        dimension = f"dimension {axis}, of size {extent}"
        if offset is not None and offset >= extent + (not size):
            return f"the offset {offset} lies outside {dimension}"
        if size and stride and offset is not None:
            if not 0 <= (last := offset + (size - 1) * stride) < extent:
                return f"the last position, {last}, lies outside {dimension}"
        elif size and stride and (size - 1) * abs(stride) >= extent:
            return f"{size} elements with stride {stride} do not fit in {dimension}"
    return None


def is_below(index: Value, size: Extent) -> bool:
    """Whether constants alone show that the index is in bounds."""
    return isinstance(index, Constant) and size is not None and index.number < size


def slice_fits(op: Op) -> bool:
    """Whether constants alone show that the op's slice is in bounds."""
    for extent, offset, size, stride in zip(shape_of(whole_of(op)), *known_slice(op), strict=True):
        if extent is None or offset is None or size is None or stride is None or size < 0:
            return False
        if not (0 <= offset < extent and 0 <= offset + max(size - 1, 0) * stride < extent):
            return False
    return True
