"""The ops that read or write the slices of a tensor that another tensor has the coordinates of."""

from collections.abc import Sequence

from ukernel.dialects.common.casts import signed_index_cast
from ukernel.dialects.shaped import shapes
from ukernel.dialects.shaped.shapes import TENSOR
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import numbers_of, require, require_one_type
from ukernel.ir.slices import without
from ukernel.ir.traits import NO_EFFECTS
from ukernel.ir.types import I1, INDEX, IntegerType, TensorType
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory.strided_views import PerAxis, View
from ukernel.syntax.mlir.directives import Integers, Unit
from ukernel.syntax.mlir.format import Format


def _require_slices(op: Op, whole: Value, indices: Value, slices: Value) -> None:
    full, listed, parts = (shapes.of_kind(op, v, TensorType) for v in (whole, indices, slices))
    dims = numbers_of(op, "dims")
    are_dims = dims and list(dims) == sorted(set(dims) & set(range(len(full.shape))))
    require(bool(are_dims), op, f"{op.spelling} needs dimensions of {full}, in increasing order.")
    is_list = listed.shape[-1:] == (len(dims),) and isinstance(listed.element, IntegerType)
    require(is_list, op, f"each row of {listed} must have {len(dims)} integers.")
    kept = tuple(1 if axis in dims else size for axis, size in enumerate(full.shape))
    wanted = [
        TensorType(listed.shape[:-1] + each, full.element) for each in (kept, without(kept, dims))
    ]
    require(parts in wanted, op, f"these slices make a {wanted[0]} or a {wanted[1]}, not {parts}.")


class _Slices:
    """Relates an element of the slices to its place in the whole tensor."""

    def __init__(self, whole: View, indices: View, slices: Value) -> None:
        self.flow, self.indices, self.rank = whole.flow, indices, len(whole.sizes)
        self.dims, self.batch = numbers_of(self.flow.op, "dims"), indices.sizes[:-1]
        keeps_all = len(shapes.shaped(slices.type).shape) == len(self.batch) + self.rank
        # The dimensions of the whole that a slice has too.
        self.axes = without(range(self.rank), () if keeps_all else self.dims)
        own = (self.flow.number(1) if at in self.dims else whole.sizes[at] for at in self.axes)
        self.sizes = [*self.batch, *own]

    def place_of(self, at: PerAxis) -> list[SymbolicValue]:
        place = dict(zip(self.axes, at[len(self.batch) :], strict=True))
        place.update(zip(self.dims, self._coordinates(at[: len(self.batch)]), strict=True))
        return [place[axis] for axis in range(self.rank)]

    def _coordinates(self, row: PerAxis) -> Sequence[SymbolicValue]:
        flow = self.flow
        numbers = [self.indices.load([*row, flow.number(at)]) for at in range(len(self.dims))]
        if self.indices.element == INDEX:
            return numbers
        return [flow.compute(signed_index_cast.function, [each], INDEX)[0] for each in numbers]

    def require_unique(self, whole: View) -> None:
        """UB if two rows of indices are alike."""
        flow = self.flow
        seen = View.allocate(flow, I1, whole.along(self.dims).sizes, filler=0)
        with flow.each(self.batch) as row:
            place = self._coordinates(row)
            flow.ub_if(seen.load(place), f"the indices of {flow.op.spelling} are not unique")
            seen.store(flow.number(1, I1), place)


_END = "`(` $dims `)` (`unique` $unique^)? attr-dict `:` functional-type(operands, results)"


@TENSOR.op(
    "tensor.gather",
    Format(
        "source, indices -> result",
        f"$source `[` $indices `]` `gather_dims` {_END}",
        dims=Integers("gather_dims"),
        unique=Unit(),
    ),
    NO_EFFECTS,
    lambda op: _require_slices(op, op.operands[0], op.operands[1], op.result),
    specimens=[
        "tensor.gather %t[%at] gather_dims([0]) : (tensor<2xi2>, tensor<1xi3>) -> tensor<1xi2>"
    ],
)
def gather(
    flow: Flow, source: SymbolicValue, indices: SymbolicValue, *, dims: object, unique: bool = False
) -> SymbolicValue:
    """A slice for each row of indices. One that is out of bounds is UB, and under `unique` so are
    two that are alike."""
    whole = View.of(flow, source)
    slices = _Slices(whole, View.of(flow, indices), flow.op.result)
    if unique:
        slices.require_unique(whole)
    made = View.generate(
        flow, whole.element, slices.sizes, lambda at: whole.load(slices.place_of(at))
    )
    return made.whole(flow.op.result.type)


def _scattering(op: Op) -> None:
    source, dest, indices = op.operands
    _require_slices(op, dest, indices, source)
    require_one_type(op, [dest, op.result])
    require("unique" in op.attributes, op, f"{op.spelling} needs the word unique.")


@TENSOR.op(
    "tensor.scatter",
    Format(
        "source, dest, indices -> result",
        f"$source `into` $dest `[` $indices `]` `scatter_dims` {_END}",
        dims=Integers("scatter_dims"),
        unique=Unit(),
    ),
    NO_EFFECTS,
    _scattering,
    specimens=[
        "tensor.scatter %z into %t[%at] scatter_dims([0]) unique"
        " : (tensor<i2>, tensor<2xi2>, tensor<1xi3>) -> tensor<2xi2>"
    ],
)
def scatter(
    flow: Flow, source: SymbolicValue, dest: SymbolicValue, indices: SymbolicValue, **_: object
) -> SymbolicValue:
    """A copy with a slice replaced for each row of indices. One that is out of bounds is UB, and
    so are two that are alike."""
    parts, made = View.of(flow, source), View.of(flow, dest).copied()
    slices = _Slices(made, View.of(flow, indices), flow.op.operands[0])
    parts.require_sizes(slices.sizes, "the slices of tensor.scatter do not fit")
    slices.require_unique(made)
    with flow.each(slices.sizes) as at:
        made.store(parts.load(at), slices.place_of(at))
    return made.whole(dest.type)


TENSOR.declared_in_mlir_22("pure", "gather scatter")
