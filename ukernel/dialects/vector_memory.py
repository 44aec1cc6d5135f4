"""What it means to move a vector to or from a memref or a tensor: one access for each lane.

A lane that is masked off or padded makes no access, and so cannot be out of bounds.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from ukernel.dialects import vector_memory_rules as rules
from ukernel.dialects.common import open_order
from ukernel.dialects.vector_lanes import (
    is_off,
    lanes_of,
    masking_of,
    numbers_of,
    points_of,
    result_of,
    vector_type,
)
from ukernel.ir.affine import AffineMap
from ukernel.ir.errors import NotModeled
from ukernel.ir.types import I1, INDEX, MemRefType, TensorType, VectorType
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.readings import reads_loosely


@dataclass
class Window:
    """Where the lanes of a vector lie in a view."""

    view: View
    start: Sequence[SymbolicValue]
    type: VectorType
    permutation_map: AffineMap
    # The dimensions of the vector along which lanes past the end are left out.
    clipped: Sequence[int] = ()
    mask: SymbolicValue | None = None
    # Whether lanes before the beginning of those dimensions are left out too.
    clips_both_ends: bool = False

    def read(self, fallback: Sequence[SymbolicValue] = ()) -> SymbolicValue:
        """`fallback` has a value for each lane, in case it is left out."""
        lanes = [
            self._load_if(is_wanted, indices, fallback[at])
            if is_wanted
            else self.view.load(indices)
            for at, (indices, is_wanted) in enumerate(self._accesses())
        ]
        return result_of(self.view.flow, lanes)

    def _load_if(
        self, is_wanted: SymbolicValue, indices: Sequence[SymbolicValue], fallback: SymbolicValue
    ) -> SymbolicValue:
        view = self.view
        return view.flow.either(is_wanted, lambda: [view.load(indices)], lambda: [fallback])[0]

    def write(self, vector: SymbolicValue) -> None:
        flow = self.view.flow
        lanes = flow.parts(flow.use(vector))
        if any(isinstance(x.type, MemRefType) and x.type.layout for x in flow.op.operands):
            open_order.forbid_shared_places(self.view.along(self._axes))
        for lane, (indices, is_wanted) in zip(lanes, self._accesses(), strict=True):
            with flow.only_if(is_wanted) if is_wanted else nullcontext():
                self.view.store(lane, indices)

    def starts_inside(self) -> SymbolicValue:
        """Whether the indices are in bounds along the dimensions that the vector lacks."""
        flow = self.view.flow
        inside = flow.number(1, I1)
        for axis, (index, size) in enumerate(zip(self.start, self.view.sizes, strict=True)):
            if axis not in self._axes:
                flow.require_number(index, f"an index of {flow.op.spelling} is {{}}")
                (inside,) = flow.compute(_and_inside, [inside, index, size], I1, steps=0)
        return inside

    def mask_by_lane(self) -> list[SymbolicValue]:
        """The bit of the mask that each lane of the vector obeys."""
        assert self.mask is not None
        bits, dims = lanes_of(self.view.flow, self.mask), self._axes.values()
        return [bits[tuple(point[dim] for dim in dims) or (0,)] for point in points_of(self.type)]

    @property
    def _axes(self) -> dict[int, int]:
        return rules.axes_of(self.permutation_map)

    def _accesses(self) -> Iterator[tuple[list[SymbolicValue], SymbolicValue | None]]:
        """For each lane, its indices and whether it is accessed, unless it always is."""
        flow, points, axes = self.view.flow, points_of(self.type), self._axes
        clipped = [axis for axis, dim in axes.items() if dim in self.clipped]
        for axis in clipped:
            flow.require_number(self.start[axis], f"an index of {flow.op.spelling} is {{}}")
        if self.mask:
            flow.require_number(self.mask, f"a lane of the mask of {flow.op.spelling} is {{}}")
        is_kept = _and_inside if self.clips_both_ends else _and_before_end
        bits = self.mask_by_lane() if self.mask else [None] * len(points)
        for point, is_wanted in zip(points, bits, strict=True):
            indices = list(self.start)
            for axis, dim in axes.items():
                start = indices[axis]
                (indices[axis],) = flow.compute(formulas.plus, [start], INDEX, number=point[dim])
            for axis in clipped:
                operands = [
                    is_wanted or flow.number(1, I1),
                    self.start[axis],
                    self.view.sizes[axis],
                ]
                (is_wanted,) = flow.compute(is_kept, operands, I1, steps=point[axes[axis]])
            yield indices, is_wanted


def _and_before_end(m: Machine, so_far: Bits, start: Bits, size: Bits, *, steps: int) -> Bits:
    """MLIR's lowering looks only at the end, so a lane before the beginning is still accessed."""
    return so_far & start.signed_less(size - steps)


def _and_inside(m: Machine, so_far: Bits, start: Bits, size: Bits, *, steps: int) -> Bits:
    return so_far & (start + steps < size)


def _window(
    flow: Flow,
    memref: SymbolicValue,
    start: Sequence[SymbolicValue],
    type: VectorType,
    mask: SymbolicValue | None = None,
) -> Window:
    """For loads and stores, whose vector lies along the last dimensions."""
    assert isinstance(memref.type, MemRefType)
    if mask and (len(type.shape) > len(start) or not rules.has_contiguous_rows(memref.type)):
        message = f"{flow.op.spelling} of {type} with {memref.type} is not modeled."
        raise NotModeled(message, flow.op.position)
    along_rows = rules.minor_identity(len(start), len(type.shape))
    return Window(View.of(flow, memref), start, type, along_rows, mask=mask)


@on_values("vector.load", rules.load)
def load(flow: Flow, memref: SymbolicValue, *start: SymbolicValue) -> SymbolicValue:
    """The elements from these indices on. What a lane out of bounds does is up to the target: it
    may be UB, or hold anything."""
    type = vector_type(flow.op.result, flow.op)
    window = _window(flow, memref, start, type)
    if flow.semantics.bounds != "ub" or reads_loosely(flow, "{} out of bounds", usually=True):
        return window.read()
    window.clipped, window.clips_both_ends = range(len(type.shape)), True
    anything = flow.constant(type, "undef")
    is_inside = window.starts_inside()
    return flow.either(is_inside, lambda: [window.read(flow.parts(anything))], lambda: [anything])[
        0
    ]


@on_values("vector.store", rules.store)
def store(flow: Flow, vector: SymbolicValue, memref: SymbolicValue, *start: SymbolicValue) -> None:
    """Write the lanes from these indices on. A lane that is out of bounds is UB."""
    _window(flow, memref, start, vector_type(vector, flow.op)).write(vector)


@on_values("vector.maskedload", rules.masked_load)
def masked_load(flow: Flow, memref: SymbolicValue, *operands: SymbolicValue) -> SymbolicValue:
    """Load the lanes that are on, and take the others from the last operand. A poison lane in the
    mask is UB."""
    *start, mask, passthru = operands
    window = _window(flow, memref, start, vector_type(passthru, flow.op), mask)
    return window.read(flow.parts(flow.use(passthru)))


@on_values("vector.maskedstore", rules.masked_store)
def masked_store(flow: Flow, memref: SymbolicValue, *operands: SymbolicValue) -> None:
    """Store the lanes that are on. A poison lane in the mask is UB."""
    *start, mask, vector = operands
    _window(flow, memref, start, vector_type(vector, flow.op), mask).write(vector)


def _transfer(
    view: View, start: Sequence[SymbolicValue], type: VectorType, own_mask: Sequence[SymbolicValue]
) -> Window:
    flow, op, masking = view.flow, view.flow.op, masking_of(view.flow)
    if type.element != view.element:
        message = f"a transfer between {view.element} and {type} is not modeled."
        raise NotModeled(message, op.position)
    if masking and own_mask:
        raise NotModeled("a transfer with two masks is not modeled.", op.position)
    mask = masking.on if masking else next(iter(own_mask), None)
    clipped = [dim for dim, promised in enumerate(numbers_of(op, "in_bounds")) if not promised]
    window = Window(view, start, type, rules.map_of(op), clipped, mask)
    if flow.semantics.bounds == "ub":
        # This must hold even if no lane is accessed.
        flow.ub_unless(window.starts_inside(), f"an index of {op.spelling} is out of bounds")
    return window


@on_values("vector.transfer_read", rules.transfer_read)
def transfer_read(
    flow: Flow,
    source: SymbolicValue,
    *operands: SymbolicValue,
    permutation_map: AffineMap,
    in_bounds: tuple[bool, ...],
) -> SymbolicValue:
    """The elements from these indices on, along the dimensions that the map names. A lane that is
    masked off, or past the end, is the padding; but past an end that is `in_bounds` it is UB."""
    view, type = View.of(flow, source), vector_type(flow.op.result, flow.op)
    rank = permutation_map.dims
    start, (padding, *own_mask) = operands[:rank], operands[rank:]
    window = _transfer(view, start, type, own_mask)
    fallback = [flow.use(padding) for _ in points_of(type)]
    masking = masking_of(flow)
    if masking and masking.passthru:
        passthru = flow.parts(flow.use(masking.passthru))
        fallback = list(map(flow.select, window.mask_by_lane(), fallback, passthru))
    elif masking and flow.op.operands[0].meaning == "vector.transfer_write":
        # MLIR lowers the lanes that are off to padding, but here it folds them to what was written.
        for lane in flow.parts(masking.on):
            is_open = flow.spoiled_by(is_off(flow, lane), padding)
            flow.give_up_if(is_open, "a lane is off in a read of a tensor that was just written")
    return window.read(fallback)


@on_values("vector.transfer_write", rules.transfer_write)
def transfer_write(
    flow: Flow,
    vector: SymbolicValue,
    target: SymbolicValue,
    *operands: SymbolicValue,
    permutation_map: AffineMap,
    in_bounds: tuple[bool, ...],
) -> SymbolicValue | None:
    """Write the lanes to a memref, or to a copy of a tensor. A lane that is masked off, or past
    the end, is dropped; but past an end that is `in_bounds` it is UB."""
    is_tensor, rank = isinstance(target.type, TensorType), permutation_map.dims
    view = View.of(flow, target).copied() if is_tensor else View.of(flow, target)
    _transfer(view, operands[:rank], vector_type(vector, flow.op), operands[rank:]).write(vector)
    return view.whole(target.type) if is_tensor else None
