"""Bounds checking, like MLIR's generate-runtime-verification.

Before `tensor.extract %t[%i]` goes `cf.assert` of `%i < size`. The assertion fails only where the
access would have been UB, and UB allows anything, so the new abort is no new behavior.
"""

from ukernel.ir import slices
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.types import INDEX
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import OpBuilder
from ukernel.rewriting.remarks import declined, did


@compiler_pass("assert-bounds")
def assert_bounds(function: Function) -> None:
    """Before each access to a tensor or a memref, and each slice, assert that it is in bounds."""
    for op in list(function.body.walk()):
        if slices.is_access(op):
            _check_access(op)
        elif slices.is_slicing(op):
            _check_slice(op)


def _check_access(op: Op) -> None:
    build, whole = OpBuilder(op), slices.whole_of(op)
    for axis, (index, size) in enumerate(
        zip(slices.indices_of(op), slices.shape_of(whole), strict=True)
    ):
        if slices.is_below(index, size):
            declined(op, f"did not check the index {mention(index)}: it is in bounds")
        else:
            # Read as unsigned, a negative index is too large.
            _assert(op, build.compare("ult", index, _extent(whole, axis, build)), "index", axis)


def _check_slice(op: Op) -> None:
    build, whole = OpBuilder(op), slices.whole_of(op)
    if slices.slice_fits(op):
        declined(op, f"did not check the slice of {mention(op)}: it is in bounds")
        return
    lists = slices.Slice.of(op.attributes).filled(op.operands)
    for axis, (offset, size, stride) in enumerate(zip(*lists, strict=True)):
        known = _extent(whole, axis, build), _index(offset, build), _index(size, build)
        if stride == 1:
            fits = _contiguous_slice_fits(build, *known)
        else:
            fits = _strided_slice_fits(build, *known, stride)
        _assert(op, fits, "slice", axis)


def _contiguous_slice_fits(build: OpBuilder, extent: Value, offset: Value, size: Value) -> Value:
    """offset + size <= extent, tested as size <= extent - offset so that nothing overflows."""
    starts_inside = build.compare("ule", offset, extent)
    ends_inside = build.compare("ule", size, build.op("sub", extent, offset))
    return build.op("and", starts_inside, ends_inside)


def _strided_slice_fits(
    build: OpBuilder, extent: Value, offset: Value, size: Value, given: Value | int
) -> Value:
    """There is room for size - 1 strides after the offset, or before it if they go backward."""
    stride, zero, one = (_index(each, build) for each in (given, 0, 1))
    ahead = build.op("sub", build.op("sub", extent, offset), one)
    room = build.op("select", build.compare("slt", stride, zero), offset, ahead)
    length = build.op("smax", stride, build.op("sub", zero, stride))
    reach = build.op("udiv", room, build.op("umax", length, one))
    steps = build.op("sub", size, one)
    stays = build.op("and", build.compare("eq", stride, zero), build.compare("sgt", size, zero))
    ends_inside = build.op("or", stays, build.compare("ule", steps, reach))
    is_inside = build.op("and", build.compare("ult", offset, extent), ends_inside)
    is_empty = build.compare("eq", size, zero)
    return build.op("select", is_empty, build.compare("ule", offset, extent), is_inside)


def _extent(whole: Value, axis: int, build: OpBuilder) -> Value:
    if (size := slices.shape_of(whole)[axis]) is not None:
        return _index(size, build)
    extent = build.op("dim", whole, _index(axis, build))
    extent.name = "size"
    return extent


def _index(given: Value | int, build: OpBuilder) -> Value:
    return build.named_constant(given, INDEX) if isinstance(given, int) else given


def _assert(op: Op, holds: Value, noun: str, axis: int) -> None:
    holds.name = "inside"
    where = f" in dimension {axis}" if len(slices.shape_of(slices.whole_of(op))) > 1 else ""
    OpBuilder(op).effect("assert", holds, message=f"{noun} out of bounds{where}")
    did(op, f"asserted that the {noun} of {mention(op)} is in bounds{where}")
