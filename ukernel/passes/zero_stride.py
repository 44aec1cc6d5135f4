"""Copy elimination for a broadcast: a view with a stride of 0 makes every row the same memory.

A view can stand for the copy only while nobody writes. A write to one row of the view would change
all rows and the source, and a write to the source would show in the view.
"""

from collections.abc import Sequence

from ukernel.ir.accesses import ShapedUse
from ukernel.ir.affine import Dim
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.queries import (
    block_of,
    holder_in,
    ins_and_outs,
    maps_of,
    users_in_order,
)
from ukernel.ir.slices import layout_of
from ukernel.ir.traits import MEMORY, is_opaque, may_write
from ukernel.ir.types import MemRefType, Strided
from ukernel.ir.wording import located, mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import erase, insert_before, new_op, replace_uses
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.work import spend


@compiler_pass(
    "zero-stride",
    unsound_options={"always": "Turn a broadcast into a view, whatever is written afterward."},
)
def broadcast_by_zero_stride(function: Function, *, always: bool = False) -> None:
    """Turn a broadcast into new memory into a view with a stride of 0, if neither is written."""
    for op in list(function.body.walk()):
        if op.name == "linalg.broadcast" and not op.results:
            copy = op.operands[1]
            users = [user for user in users_in_order(copy) if user is not op]
            if obstacle := _obstacle(op, users) or (not always and _hazard(function, op, users)):
                declined(op, f"kept the copy in {mention(copy)}: {obstacle}")
            else:
                did(op, f"made {mention(copy)} a view of {mention(op.operands[0])}")
                _make_view(op, users)


def _use(op: Op) -> ShapedUse:
    return op.definition.meaning.shaped


def _is_new(memref: Value) -> bool:
    """Whether it is the result of an allocation that does nothing else."""
    return memref.op is not None and _use(memref.op).allocates and not _use(memref.op).frees


def _obstacle(broadcast: Op, users: Sequence[Op]) -> str | None:
    """Why no view could stand for the copy."""
    source, copy = broadcast.operands
    if not _is_new(copy) or copy.block is not broadcast.block:
        return "it is not allocated in the same block"
    assert isinstance(source.type, MemRefType) and isinstance(copy.type, MemRefType)
    layout = layout_of(source.type)
    if None in (*source.type.shape, *copy.type.shape, *layout.strides, layout.offset):
        return "a size, a stride or an offset is dynamic"
    if copy.type.layout or copy.type.element != source.type.element:
        return "it has a layout or an element type of its own"
    for user in users:
        if _distance(broadcast, user) <= 0:
            return f"{located(user)} does not follow the broadcast in its block"
        if not _use(user).takes_any_layout:
            return f"{located(user)} needs it with its present layout"
    return None


def _hazard(function: Function, broadcast: Op, users: Sequence[Op]) -> str | None:
    """What could tell a view from a copy: a write to either, while the copy is still in use."""
    source, copy = broadcast.operands
    last = max((_distance(broadcast, user) for user in users if not _use(user).frees), default=0)
    ops = block_of(broadcast).ops
    span = ops[ops.index(broadcast) + 1 : ops.index(broadcast) + 1 + last]
    for op in (inner for outer in span for inner in outer.walk()):
        spend()
        if not may_write(op, MEMORY) or op.traits.is_branch or op.traits.is_loop:
            continue
        written = _written_by(op)
        if written is not None and copy in written:
            return f"{located(op)} writes to it"
        if written is None or not all(_are_apart(each, source, function) for each in written):
            return f"{located(op)} may write to {mention(source)}"
    return None


def _written_by(op: Op) -> Sequence[Value] | None:
    """None if it may be anything. The ops inside it answer for themselves."""
    if is_opaque(op):
        return None
    if (written := _use(op).writes) is not None:
        return [op.operands[written]]
    if "maps" in op.attributes:
        return [out for out in ins_and_outs(op)[1] if isinstance(out.type, MemRefType)]
    return None


def _are_apart(a: Value, b: Value, function: Function) -> bool:
    """A simple alias analysis: a new allocation overlaps no other, and no argument."""
    new = {value for value in (a, b) if _is_new(value)}
    return bool(new) and a is not b and {a, b} <= {*new, *function.arguments}


def _make_view(broadcast: Op, users: Sequence[Op]) -> None:
    source, copy = broadcast.operands
    assert isinstance(source.type, MemRefType) and isinstance(copy.type, MemRefType) and copy.op
    layout, shape = layout_of(source.type), copy.type.shape
    kept = dict(zip(maps_of(broadcast)[0].results, layout.strides, strict=True))
    strides = tuple(kept.get(Dim(axis), 0) for axis in range(len(shape)))
    space = getattr(source.type, "space", "")
    view = new_op(
        broadcast,
        "memref.reinterpret_cast",
        [source],
        [MemRefType(shape, copy.type.element, Strided(strides, layout.offset), space)],
        {"offsets": (layout.offset,), "sizes": shape, "strides": strides},
    )
    view.result.name = copy.name
    insert_before(broadcast, view)
    for op in [broadcast, copy.op, *(user for user in users if _use(user).frees)]:
        erase(op)
    replace_uses({copy: view.result})


def _distance(op: Op, later: Op) -> int:
    """How far down its block the other op stands, or the op that holds it. 0 if it is elsewhere."""
    block = block_of(op)
    holder = holder_in(block.region, later)
    return block.ops.index(holder) - block.ops.index(op) if holder.block is block else 0
