"""tensor.parallel_insert_slice, by which the iterations of an scf.forall make its results."""

from ukernel.dialects.common import unspecified_order
from ukernel.dialects.shaped import slices
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require
from ukernel.ir.slices import Slice
from ukernel.ir.traits import SHARED_OUTS, Effects, Traits
from ukernel.records import record
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory import access
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.format import Format

TENSOR = Dialect(Language.MLIR, "tensor", __name__)


@record
class SharedOut:
    """The tensor that an scf.forall will give. If it looks for conflicts, `watched` is the tensor
    that its iterations read."""

    result: View
    watched: View | None


def _loop_of(op: Op) -> Op:
    holder = op.parent
    is_inside = isinstance(holder, Op) and holder.name == "scf.forall.in_parallel"
    require(is_inside, op, f"{op.spelling} can only stand in an scf.forall.in_parallel.")
    assert isinstance(holder, Op) and isinstance(holder.parent, Op)
    return holder.parent


def _inserting(op: Op) -> None:
    part, whole = op.operands[:2]
    message = f"{op.spelling} must insert into one of the shared_outs, not into {whole}."
    require(whole in _loop_of(op).regions[0].entry.arguments, op, message)
    slices.require_tensor_slice(op, whole=whole, part=part)


@TENSOR.op(
    "tensor.parallel_insert_slice",
    Format(
        "part, whole, offsets*, sizes*, strides* ->",
        "$part `into` $whole `` $offsets $sizes $strides "
        "attr-dict `:` type($part) `into` type($whole)",
        **slices.LISTS,
    ),
    Traits(Effects.LISTED, writes=SHARED_OUTS),
    _inserting,
    specimens=[
        """func.func @f(%t: tensor<2xi2>, %part: tensor<i2>) -> tensor<2xi2> {
  %r = scf.forall (%i) in (1) shared_outs(%out = %t) -> tensor<2xi2> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<i2> into tensor<2xi2>
    }
  }
  return %r : tensor<2xi2>
}"""
    ],
)
def parallel_insert_slice(
    flow: Flow, part: SymbolicValue, tensor: SymbolicValue, *operands: SymbolicValue, **_: object
) -> None:
    """Replace a slice of a result of the loop. An overrun, or a part of another size, is UB."""
    shared: SharedOut = flow.context[_loop_of(flow.op)][flow.op.operands[1]]
    source, lists = View.of(flow, part), slices.slice_lists(flow, operands)

    def insert() -> None:
        target = slices.tensor_slice(shared.result, lists, tensor.type, part.type)
        source.require_sizes(target.sizes, "the inserted tensor and the slice differ in size")
        if not all(isinstance(each, int) and each for each in Slice.of(flow.op.attributes).strides):
            unspecified_order.forbid_shared_places(target)
        target.copy_from(source)
        if shared.watched:
            # Writing back what is there changes nothing, but counts as a write in a conflict.
            same = slices.tensor_slice(shared.watched, lists, tensor.type, part.type)
            same.copy_from(same)

    reason = f"the slice of {flow.op.spelling} is out of bounds"
    access.within_bounds(flow, shared.result.has_room_for(*lists), reason, insert)
