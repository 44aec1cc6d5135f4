"""What it means to move a vector to or from a memref or a tensor: one access for each lane.

A lane that is masked off or padded makes no access, and so cannot be out of bounds.
"""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from ukernel.dialects.common import unspecified_order
from ukernel.dialects.common.elements import result_of
from ukernel.dialects.vector.shapes import lanes_of, points_of
from ukernel.ir.affine import AffineMap, Dim
from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op, Value
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.rules import require, require_counts
from ukernel.ir.types import I1, INDEX, MemRefType, TensorType, VectorType
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View

_POISON_MASK = OurChoice(
    "poison in the mask of an access is UB", "the lane were on or off", makes_ub=True
)


def split_operands(op: Op, at: int) -> tuple[TensorType | MemRefType, Sequence[Value]]:
    """The type of the operand that is indexed, and the operands that follow its indices."""
    require(len(op.operands) > at, op, f"{op.spelling} has too few operands.")
    require_counts(op, None, None)
    type = op.operands[at].type
    if not isinstance(type, TensorType | MemRefType):
        raise InvalidProgram(f"{op.spelling} cannot index into {type}.", op.position)
    end = at + 1 + len(type.shape)
    indices = op.operands[at + 1 : end]
    fits = [index.type for index in indices] == [INDEX] * len(type.shape)
    require(fits, op, f"{op.spelling} needs one index for each dimension of {type}.")
    return type, op.operands[end:]


def minor_identity(rank: int, vector_rank: int) -> AffineMap:
    """The usual map: a vector lies along the last dimensions, in their order."""
    return AffineMap.picking(rank, range(rank - vector_rank, rank))


def axes_of(permutation_map: AffineMap) -> dict[int, int]:
    """For each dimension in memory that the vector lies along, in order: which of its own."""
    pairs = enumerate(permutation_map.results)
    return dict(sorted((to.position, dim) for dim, to in pairs if isinstance(to, Dim)))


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
            unspecified_order.forbid_shared_places(self.view.along(self._axes))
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
        return axes_of(self.permutation_map)

    def _accesses(self) -> Iterator[tuple[list[SymbolicValue], SymbolicValue | None]]:
        """For each lane, its indices and whether it is accessed, unless it always is."""
        flow, points, axes = self.view.flow, points_of(self.type), self._axes
        clipped = [axis for axis, dim in axes.items() if dim in self.clipped]
        for axis in clipped:
            flow.require_number(self.start[axis], f"an index of {flow.op.spelling} is {{}}")
        if self.mask and not _POISON_MASK.holds():
            self.mask = flow.freeze(self.mask)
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
