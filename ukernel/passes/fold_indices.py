"""Folding constant indices into attributes: `vector.extract %v[%c1]` becomes `%v[1]`.

The op means the same as before, and now types and the verifier can see the number. That is the
catch. An operand that is out of bounds is UB only if the op runs, while such an attribute makes the
whole program invalid. So the pass checks the bounds first.
"""

from collections.abc import Hashable

from ukernel.ir import slices
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.types import INDEX, MemRefType, TensorType, Type, VectorType
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.blocks import dissolve, replace_op
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.ops import OpBuilder
from ukernel.rewriting.remarks import declined, did


@compiler_pass(
    "fold-indices",
    options={"poison": "Also replace an op by poison if its constants put it out of bounds."},
    unsound_options={"blind": "Move every constant index into an attribute, in bounds or not."},
)
def fold_indices(function: Function, *, poison: bool = False, blind: bool = False) -> None:
    """Move constant indices, sizes and strides into attributes, if they are in bounds."""
    for op in list(function.body.walk()):
        if slices.is_slicing(op) or op.name == "memref.reinterpret_cast":
            _fold_slice(op, poison, blind)
        elif op.name in ("vector.extract", "vector.insert") and _has_mixed_position(op):
            _fold_position(op, poison, blind)


def _fold_slice(op: Op, poison: bool, blind: bool) -> None:
    old, new = slices.Slice.of(op.attributes), slices.known_slice(op)
    if new == old:
        return
    shape = slices.shape_of(slices.whole_of(op)) if slices.is_slicing(op) else ()
    if poison and slices.is_slicing(op) and (why := slices.overrun(new, shape)):
        # Poison must have a shape, and that of the slice may be known where the type's is not.
        type = _part_type(op, new) if op.name == "tensor.extract_slice" else op.result.type
        if isinstance(type, MemRefType) or (
            isinstance(type, TensorType) and None not in type.shape
        ):
            _poison(op, type, why)
            return
    if not blind and (why := new.complaint(shape)):
        _leave(op, why)
        return
    if (part := _part_type(op, new)) is None:
        _leave(op, "it is not clear which dimensions the slice drops")
        return
    wholes = list(op.operands[: len(op.operands) - old.operand_count])
    if op.name == "tensor.insert_slice":
        wholes[0], part = _cast(wholes[0], part, OpBuilder(op)), op.result.type
    _refold(op, wholes, part, new._asdict())


def _part_type(op: Op, slice: slices.Slice) -> Type | None:
    """The type that the slice has once these numbers are attributes."""
    part = op.operands[0].type if op.name == "tensor.insert_slice" else op.result.type
    if not slices.is_slicing(op) or any(size and size < 0 for size in slice.sizes):
        return part
    whole, old = slices.whole_of(op).type, slices.Slice.of(op.attributes)
    if isinstance(whole, TensorType) and isinstance(part, TensorType):
        return slices.sliced_tensor(
            whole, slice, slices.dropped_dimensions(slices.sliced_tensor(whole, old), part) or ()
        )
    assert isinstance(whole, MemRefType) and isinstance(part, MemRefType)
    if (dropped := slices.dropped_dimensions(slices.sliced_memref(whole, old), part)) is None:
        return None
    new = slices.sliced_memref(whole, slice, dropped)
    if not slices.may_be_subview(slices.sliced_memref(whole, slice), new):
        return None
    return part if (new.shape, new.layout) == (part.shape, slices.layout_of(part)) else new


def _has_mixed_position(op: Op) -> bool:
    """The older ops with these meanings take another type than index, and never an attribute."""
    position = op.attributes["position"]
    assert isinstance(position, tuple)
    return None not in position or op.operands[-1].type == INDEX


def _fold_position(op: Op, poison: bool, blind: bool) -> None:
    old = op.attributes["position"]
    assert isinstance(old, tuple)
    *wholes, vector = op.operands[: len(op.operands) - old.count(None)]
    indices = iter(op.operands[len(wholes) + 1 :])
    new = tuple(slices.constant_in(next(indices)) if index is None else index for index in old)
    if new == old:
        return
    assert isinstance(vector.type, VectorType)
    for index, size in () if blind else zip(new, vector.type.shape, strict=False):
        if index is not None and not 0 <= index < size:
            why = f"the index {index} lies outside a dimension of size {size}"
            if poison:
                _poison(op, op.result.type, why)
            else:
                _leave(op, why)
            return
    _refold(op, [*wholes, vector], op.result.type, {"position": new})


def _refold(op: Op, wholes: list[Value], type: Type, numbers: dict[str, Hashable]) -> None:
    """Replace the op by one that has `numbers` as attributes, in place of its constant operands."""
    indices = op.operands[len(wholes) :]
    folded = dict.fromkeys(
        mention(each) for each in indices if slices.constant_in(each) is not None
    )
    did(op, f"made attributes of {', '.join(folded)} in {mention(op)}")
    rest = [each for each in indices if slices.constant_in(each) is None]
    new = Op(op.definition, wholes + rest, [type], op.attributes | numbers, position=op.position)
    _replace(op, new)


def _poison(op: Op, type: Type, why: str) -> None:
    did(op, f"replaced {mention(op)} by poison: {why}")
    _replace(op, OpBuilder(op).draft("poison", type=type))


def _leave(op: Op, why: str) -> None:
    declined(op, f"left the operands of {mention(op)} as they are: {why}")


def _replace(op: Op, new: Op) -> None:
    """The op's users expect its old type, so a cast follows if the new type is more static."""
    if new.result.type == op.result.type:
        replace_op(op, new)
        return
    build = OpBuilder(op)
    cast = _cast(build.place(new).result, op.result.type, build)
    new.result.name, cast.name = name_after(op.result, "static"), op.result.name
    dissolve(op, [cast])


def _cast(value: Value, type: Type, build: OpBuilder) -> Value:
    if value.type == type:
        return value
    cast = build.op(
        "tensor.cast" if isinstance(type, TensorType) else "memref.cast", value, type=type
    )
    cast.name = name_after(value, "static")
    return cast
