"""vector.transfer_read and vector.transfer_write: loads and stores that may run past the end.

Their `permutation_map` says along which dimension of the memref or tensor each dimension of the
vector lies. A result of 0 lies along none, and so repeats one element.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

from ukernel.dialects.vector.masks import MASKABLE, Maskable, active_mask, is_off
from ukernel.dialects.vector.shapes import A_VECTOR, VECTOR, points_of, vector_type
from ukernel.dialects.vector.windows import Window, axes_of, minor_identity, split_operands
from ukernel.ir import types as ir
from ukernel.ir.accesses import ShapedUse
from ukernel.ir.affine import AffineMap
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import numbers_of, require, require_counts, require_types
from ukernel.ir.traits import READS_MEMORY, WRITES_MEMORY, on_memrefs
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.affine import read_affine_map
from ukernel.syntax.mlir.directives import Directive
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader


def _map_of(op: Op | Draft) -> AffineMap:
    permutation_map = op.attributes["permutation_map"]
    assert isinstance(permutation_map, AffineMap)
    return permutation_map


def _mask_type(op: Op | Draft, vector: ir.VectorType) -> ir.VectorType:
    """The mask has its dimensions in the order of memory, and none that repeats an element."""
    dims = axes_of(_map_of(op)).values()
    return ir.VectorType(
        tuple(vector.shape[d] for d in dims if d < len(vector.shape)) or (1,), ir.I1
    )


def _require_transfer(
    op: Op, base: ir.TensorType | ir.MemRefType, vector: Value, mask: Sequence[Value]
) -> None:
    type, permutation_map = vector_type(vector, op), _map_of(op)
    (width,), (base_width,) = ir.leaf_widths(type.element), ir.leaf_widths(base.element)
    message = f"a row of {type} must fill a whole number of elements of {base}."
    require(prod(type.shape[-1:]) * width % base_width == 0, op, message)
    ranks = permutation_map.dims, len(permutation_map.results)
    message = f"the permutation_map must lead from the dimensions of {base} to those of {type}."
    require(ranks == (len(base.shape), len(type.shape)), op, message)
    along = [result for result in permutation_map.results if result != 0]
    message = "each result of a permutation_map is 0, or a dimension that no other result is."
    require(len(axes_of(permutation_map)) == len(along), op, message)
    message = f"in_bounds needs a true or a false for each dimension of {type}."
    require(len(numbers_of(op, "in_bounds")) == len(type.shape), op, message)
    if mask:
        require_types(mask, [_mask_type(op, type)], op, f"the mask of this {op.spelling} must be")


def _transfer(
    view: View,
    start: Sequence[SymbolicValue],
    type: ir.VectorType,
    own_mask: Sequence[SymbolicValue],
) -> Window:
    flow, op, masking = view.flow, view.flow.op, active_mask(view.flow)
    if type.element != view.element:
        message = f"a transfer between {view.element} and {type} is not modeled."
        raise NotModeled(message, op.position)
    if masking and own_mask:
        raise NotModeled("a transfer with two masks is not modeled.", op.position)
    mask = masking.on if masking else next(iter(own_mask), None)
    clipped = [dim for dim, promised in enumerate(numbers_of(op, "in_bounds")) if not promised]
    window = Window(view, start, type, _map_of(op), clipped, mask)
    if flow.semantics.bounds == "ub":
        # These indices must be in bounds even if every lane is masked off.
        flow.ub_unless(window.starts_inside(), f"an index of {op.spelling} is out of bounds")
    return window


class _TransferAttributes(Directive):
    """`{in_bounds = [true], permutation_map = ...}`. The custom form may leave out either."""

    def take(self, reader: Reader, draft: Draft) -> None:
        def read_booleans() -> tuple[bool, ...]:
            return tuple(reader.tokens.bracketed("[", reader.values.boolean))

        take = draft.need if draft.is_generic else draft.properties.take
        permutation_map = take("permutation_map", lambda: read_affine_map(reader.values))
        in_bounds = take("in_bounds", read_booleans)
        if permutation_map is None:
            (base,), (vector,) = draft.named_types["base"], draft.named_types["vector"]
            assert isinstance(base, ir.Shaped) and isinstance(vector, ir.Shaped)
            if len(vector.shape) > len(base.shape):
                raise draft.invalid(f"needs a permutation_map: {base} has too few dimensions.")
            permutation_map = minor_identity(len(base.shape), len(vector.shape))
        if in_bounds is None:
            in_bounds = (False,) * len(permutation_map.results)
        draft.attributes |= {"permutation_map": permutation_map, "in_bounds": in_bounds}

    def entries(self, printer: Printer, op: Op) -> list[str]:
        entries, in_bounds, permutation_map = [], numbers_of(op, "in_bounds"), _map_of(op)
        if any(in_bounds):
            entries.append(f"in_bounds = {str(list(in_bounds)).lower()}")
        if permutation_map != minor_identity(permutation_map.dims, len(permutation_map.results)):
            entries.append(f"permutation_map = {permutation_map}")
        return entries


_SHARED: dict[str, Any] = {
    "counts": {"indices": lambda op: _map_of(op).dims},
    "base": TypeLimit(
        "a memref or a tensor", lambda type: isinstance(type, ir.TensorType | ir.MemRefType)
    ),
    "vector": A_VECTOR,
    "indices": ir.INDEX,
    "mask": lambda draft, vector: _mask_type(draft, vector),
    "attributes": _TransferAttributes(),
}


def _reading(op: Op) -> None:
    require_counts(op, None, 1)
    base, rest = split_operands(op, 0)
    require_types(rest[:1], [base.element], op, "the padding must be")
    _require_transfer(op, base, op.result, rest[1:])


@on_values("vector.transfer_read", _reading, shaped=ShapedUse(takes_any_layout=True))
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
    masking = active_mask(flow)
    if masking and masking.passthru:
        passthru = flow.parts(flow.use(masking.passthru))
        fallback = list(map(flow.select, window.mask_by_lane(), fallback, passthru))
    elif masking and flow.op.operands[0].meaning == "vector.transfer_write":
        # MLIR disagrees with itself here. Its lowering gives the padding in a lane that is off, but
        # it folds a read after a write to the vector that was written.
        for lane in flow.parts(masking.on):
            is_open = flow.spoiled_by(is_off(flow, lane), padding)
            flow.give_up_if(is_open, "a lane is off in a read of a tensor that was just written")
    return window.read(fallback)


MASKABLE[transfer_read] = Maskable(
    lambda op: _mask_type(op, vector_type(op.result, op)).shape, takes_passthru=True
)
# An index out of bounds is UB on a tensor too, so this lets LICM add UB.
VECTOR.declared_in_mlir_22("speculatable:on-tensors", "transfer_read transfer_write")
VECTOR.define(
    "vector.transfer_read",
    transfer_read,
    Format(
        "base, indices*, padding, mask? -> vector",
        "$base `[` $indices `]` `,` $padding (`,` $mask^)? "
        "attr-dict `:` type($base) `,` type($vector)",
        padding=lambda base: base.element,
        **_SHARED,
    ),
    on_memrefs(READS_MEMORY),
    specimens="""
        vector.transfer_read %t[%i], %x {in_bounds = [true]} : tensor<2xi2>, vector<2xi2>
        vector.transfer_read %m[%i], %x : memref<2xi2>, vector<2xi2>""",
)


def _written_tensor(base: ir.Type) -> list[ir.Type]:
    return [base] if isinstance(base, ir.TensorType) else []


def _writing(op: Op) -> None:
    base, mask = split_operands(op, 1)
    require_types(op.results, _written_tensor(base), op, f"a write to {base} gives")
    _require_transfer(op, base, op.operands[0], mask)
    require(0 not in _map_of(op).results, op, "the permutation_map of a write cannot have a 0.")


@on_values("vector.transfer_write", _writing)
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
    is_tensor, rank = isinstance(target.type, ir.TensorType), permutation_map.dims
    view = View.of(flow, target).copied() if is_tensor else View.of(flow, target)
    _transfer(view, operands[:rank], vector_type(vector, flow.op), operands[rank:]).write(vector)
    return view.whole(target.type) if is_tensor else None


MASKABLE[transfer_write] = Maskable(
    lambda op: _mask_type(op, vector_type(op.operands[0], op)).shape
)
VECTOR.define(
    "vector.transfer_write",
    transfer_write,
    Format(
        "vector, base, indices*, mask? -> result?",
        "$vector `,` $base `[` $indices `]` (`,` $mask^)? "
        "attr-dict `:` type($vector) `,` type($base)",
        result=_written_tensor,
        **_SHARED,
    ),
    on_memrefs(WRITES_MEMORY),
    specimens="""
        vector.transfer_write %v, %t[%i] {in_bounds = [true]} : vector<2xi2>, tensor<2xi2>
        vector.transfer_write %v, %m[%c0] : vector<2xi2>, memref<2xi2>""",
)
