"""Arithmetic on sizes and offsets in bytes, and when moving a pointer gives poison."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from ukernel.ir.errors import NotModeled
from ukernel.ir.types import I1, I64, POINTER
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.addresses import address
from ukernel.semantics.objects import ANY, NULL, WILD

LARGEST = (1 << 64) - 1
_HALF = 1 << 63


def byte_count(
    flow: Flow, count: SymbolicValue, each: SymbolicValue | None = None
) -> SymbolicValue:
    """An unsigned count of any width, times an i64, as an i64. What does not fit is LARGEST."""
    if count.type != I64:
        (count,) = flow.compute(_clamped, [count], I64)
    return flow.compute(_clamped_product, [count, each], I64)[0] if each else count


def _clamped(m: Machine, count: Bits) -> Bits:
    return choose(count.resize(64).resize(count.width) == count, count.resize(64), LARGEST)


def _clamped_product(m: Machine, count: Bits, each: Bits) -> Bits:
    return choose((each == 0) | (count <= each.like(LARGEST) // each), count * each, LARGEST)


def advance(
    flow: Flow,
    pointer: SymbolicValue,
    moves: Sequence[tuple[SymbolicValue, int]],
    *,
    inbounds: bool = False,
    nusw: bool = False,
    nuw: bool = False,
) -> SymbolicValue:
    """`getelementptr`: add each index times its stride, in turn. `inbounds` comes with `nusw`."""
    operands, strides = [pointer, *(index for index, _ in moves)], tuple(s for _, s in moves)
    if any(stride >= _HALF for stride in strides):
        raise NotModeled("a type of 2^63 bytes or more is not modeled.", flow.op.position)
    # Where a pointer is only an address, it has no object to stay in.
    inbounds = inbounds and flow.semantics.provenance != "address"
    if (nusw or nuw) and not inbounds:
        (is_open,) = flow.compute(_may_wrap, operands, I1, strides=strides, nusw=nusw, nuw=nuw)
        flow.doubt_if(is_open, "whether a pointer wraps around depends on where its object lies")
    flags = {"inbounds": inbounds, "nusw": nusw, "nuw": nuw}
    return flow.compute(_advanced, operands, POINTER, strides=strides, **flags)[0]


def _advanced(
    m: Machine,
    which: Bits,
    offset: Bits,
    *indices: Bits,
    strides: tuple[int, ...],
    inbounds: bool,
    nusw: bool,
    nuw: bool,
) -> tuple[Bits, Bits]:
    offsets = _offsets(offset, indices, strides)
    if inbounds and indices:
        moves = _any([index != 0 for index in indices])
        leaves = _any([each > m.objects.size(which) for each in offsets])
        m.poison_if(moves & leaves & (which != WILD), "an inbounds pointer left its object")
    if (nusw or nuw) and indices:
        # Outside its object, only its address tells whether a pointer wraps.
        start = (which, offset) if inbounds else (which.like(NULL), address(m, which, offset))
        if nusw:
            wraps = _signed_wraps(*start, indices, strides)
            m.poison_if(_any([*wraps]), "an offset wrapped around as a signed number")
        if nuw:
            wraps = _unsigned_wraps(m, *start, indices, strides)
            m.poison_if(_any([*wraps]), "an offset wrapped around under nuw")
    return which, offsets[-1]


def _offsets(offset: Bits, indices: Sequence[Bits], strides: Sequence[int]) -> list[Bits]:
    """Where the pointer is at first, and after each index."""
    offsets = [offset]
    for index, stride in zip(indices, strides, strict=True):
        offsets.append(offsets[-1] + index.signed_resize(64) * stride)
    return offsets


def _signed_wraps(
    which: Bits, offset: Bits, indices: Sequence[Bits], strides: Sequence[int]
) -> Iterator[Bits]:
    """What breaks `nusw`: an index, a product or a sum overflows as a signed number."""
    total = offset.like(0)
    for written, stride in zip(indices, strides, strict=True):
        index = written.signed_resize(64)
        step = index * stride
        if written.width > 64:
            yield index.signed_resize(written.width) != written
        if stride > 1:
            yield index + _HALF // stride > _HALF // stride + (_HALF - 1) // stride
        yield ((total ^ (total + step)) & (step ^ (total + step))).is_negative
        # Where there is no object, the offset is the whole address.
        yield (which <= ANY) & ((offset + total + step < offset + total) ^ step.is_negative)
        total = total + step


def _unsigned_wraps(
    m: Machine, which: Bits, offset: Bits, indices: Sequence[Bits], strides: Sequence[int]
) -> Iterator[Bits]:
    """The conditions that break `nuw`, even at the lowest address that the object may have."""
    # An object lies at an address of at least 1.
    is_inside = (which > ANY) & (offset <= m.objects.size(which))
    least = choose(which <= ANY, offset, choose(is_inside, offset + 1, 0))
    for written, stride in zip(indices, strides, strict=True):
        index = written.signed_resize(64)
        if written.width > 64:
            yield index.resize(written.width) != written
        if stride > 1:
            yield index > LARGEST // stride
        yield least + index * stride < least
        least = least + index * stride


def _may_wrap(
    m: Machine,
    which: Bits,
    offset: Bits,
    *indices: Bits,
    strides: tuple[int, ...],
    nusw: bool,
    nuw: bool,
) -> Bits:
    """Whether it wraps only for some addresses of its object, which it must then have left."""
    leaves = _any([each > m.objects.size(which) for each in _offsets(offset, indices, strides)])
    wraps = [*_signed_wraps(which, offset, indices, strides)] if nusw else []
    wraps += _unsigned_wraps(m, which, offset, indices, strides) if nuw else []
    return _any([which <= ANY, m.objects.is_placed(which), ~leaves, *wraps]) == 0


def _any(conditions: Sequence[Bits]) -> Bits:
    return reduce(or_, conditions)
