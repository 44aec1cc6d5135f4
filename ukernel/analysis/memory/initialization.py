"""Whether a function keeps the promise `initializes`: to write some bytes before it reads them."""

import re
from collections.abc import Container

from ukernel.analysis.calls import callee_of
from ukernel.analysis.cfg.graph import control_flow, reverse, reverse_postorder
from ukernel.analysis.memory.accesses import accesses_of, all_accesses
from ukernel.analysis.memory.points_to import PointsTo
from ukernel.ir.nodes import Block, Op, Value
from ukernel.ir.promises import PromiseList, find

Ranges = frozenset[tuple[int, int]]


def promised_ranges(promises: PromiseList) -> Ranges:
    """The half-open ranges of bytes in `initializes((0, 4), (8, 12))`."""
    promise = find(promises, "initializes")
    bounds = [int(bound) for bound in re.findall(r"-?\d+", str(promise.detail))] if promise else []
    return frozenset(zip(bounds[::2], bounds[1::2], strict=False))


def is_never_touched(points_to: PointsTo, argument: Value, ranges: Ranges) -> bool:
    return not any(
        may_reach(points_to, access.pointer, access.size, argument, ranges)
        for access in all_accesses(points_to)
    )


def is_always_written_first(
    points_to: PointsTo, argument: Value, ranges: Ranges, readers: Container[Op] = ()
) -> bool:
    """Whether, on every path, the bytes are written before any read of them and before a return.

    It is a forward data-flow analysis. `readers` are calls that count as reading all of the bytes.
    """
    body = points_to.function.body
    graph = control_flow(body)
    predecessors = reverse(graph)
    # For each block, the bytes that may still be unwritten at its end.
    left: dict[Block, Ranges] = {}
    before = None
    while before != left:
        before = dict(left)
        for block in reverse_postorder(graph, body.entry):
            arriving = [left.get(origin, frozenset()) for origin in predecessors[block]]
            unwritten = ranges if block is body.entry else frozenset().union(*arriving)
            for op in block.ops:
                after = _without(unwritten, _written_by(points_to, op, argument))
                # A callee answers for the bytes that it promises to initialize.
                exposed = after if op.name == "call" else unwritten
                reads = op.name == "ret" or op in readers
                if exposed and (reads or _may_read(points_to, op, argument, exposed)):
                    return False
                unwritten = after
            left[block] = unwritten
    return True


def _written_by(points_to: PointsTo, op: Op, argument: Value) -> list[tuple[int, int]]:
    """The ranges of bytes behind the argument that the op is certain to write."""
    writes = (access for access in accesses_of(op) if access.writes and not access.is_partial)
    spans = [(write.pointer, 0, write.size) for write in writes if write.size]
    if op.name == "call":
        for index, operand in enumerate(op.operands):
            promises = callee_of(op).promises.of_argument(index)
            if not find(promises, "byval"):
                spans += [(operand, low, high) for low, high in promised_ranges(promises)]
    written = []
    for pointer, low, high in spans:
        match list(points_to.places(pointer)):
            case [(root, int(at))] if root is argument:
                written.append((at + low, at + high))
    return written


def _may_read(points_to: PointsTo, op: Op, argument: Value, ranges: Ranges) -> bool:
    ops = list(op.walk())
    if any(inner.name in ("call", "call.indirect") for inner in ops):
        ops += (o for o in points_to.ops if points_to.is_recursive or o.function is not op.function)
    reads = (access for inner in ops for access in accesses_of(inner) if not access.writes)
    return any(may_reach(points_to, read.pointer, read.size, argument, ranges) for read in reads)


def may_reach(
    points_to: PointsTo, pointer: Value, size: int | None, argument: Value, ranges: Ranges
) -> bool:
    """Whether an access through the pointer may touch these bytes behind the argument."""
    offsets = [at for root, at in points_to.places(pointer) if root is argument]
    return any(
        at is None or (at < high and (size is None or low < at + size))
        for at in offsets
        for low, high in ranges
    )


def _without(ranges: Ranges, removed: list[tuple[int, int]]) -> Ranges:
    for start, end in removed:
        below = [(low, min(high, start)) for low, high in ranges]
        above = [(max(low, end), high) for low, high in ranges]
        ranges = frozenset((low, high) for low, high in below + above if low < high)
    return ranges
