"""The loads and stores whose lanes need not lie side by side. Only the last index varies."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

from ukernel.dialects.common.elements import result_of
from ukernel.dialects.vector.loads import MASKED, MASKED_TYPES, masked_access, masked_loading
from ukernel.dialects.vector.masks import MASKABLE, Maskable, active_mask, mask_shape
from ukernel.dialects.vector.shapes import VECTOR, vector_type
from ukernel.dialects.vector.windows import split_operands
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, require_one_type
from ukernel.ir.traits import READS_MEMORY, WRITES_MEMORY
from ukernel.ir.types import INDEX, IntegerType, TensorType
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View
from ukernel.syntax.mlir.format import Format

# For each lane, its indices and whether it is on.
Accesses = Iterator[tuple[list[SymbolicValue], SymbolicValue]]


def _past(m: Machine, start: Bits, offset: Bits) -> Bits:
    return start + offset.signed_resize(start.width)


def _next_if(m: Machine, index: Bits, is_on: Bits) -> Bits:
    return index + is_on.resize(index.width)


def _collide(m: Machine, a: Bits, b: Bits, a_is_on: Bits, b_is_on: Bits) -> tuple[()]:
    m.ub_if(a_is_on & b_is_on & (a == b), "two lanes of a scatter have the same index")
    return ()


def _bits_of(
    flow: Flow, start: Sequence[SymbolicValue], mask: SymbolicValue
) -> list[SymbolicValue]:
    if not start or active_mask(flow):
        what = "with two masks" if start else "of a memref with no dimension"
        raise flow.op.not_modeled(f"{flow.op.spelling} {what} is not modeled.")
    flow.require_number(mask, f"a lane of the mask of {flow.op.spelling} is {{}}")
    return flow.parts(mask)


def _at_offsets(
    flow: Flow, start: Sequence[SymbolicValue], offsets: SymbolicValue, mask: SymbolicValue
) -> Accesses:
    for offset, is_on in zip(flow.parts(offsets), _bits_of(flow, start, mask), strict=True):
        yield [*start[:-1], *flow.compute(_past, [start[-1], offset], INDEX)], is_on


def _packed(flow: Flow, start: Sequence[SymbolicValue], mask: SymbolicValue) -> Accesses:
    if len(vector_type(mask, flow.op).shape) > 1:
        raise flow.op.not_modeled(f"{flow.op.spelling} of several rows is not modeled.")
    indices = list(start)
    for is_on in _bits_of(flow, start, mask):
        yield indices, is_on
        indices = [*start[:-1], *flow.compute(_next_if, [indices[-1], is_on], INDEX)]


def _read(view: View, accesses: Accesses, passthru: SymbolicValue) -> SymbolicValue:
    flow = view.flow

    def read(
        indices: list[SymbolicValue], is_on: SymbolicValue, other: SymbolicValue
    ) -> SymbolicValue:
        return flow.either(is_on, lambda: [view.load(indices)], lambda: [other])[0]

    pairs = zip(accesses, flow.parts(flow.use(passthru)), strict=True)
    return result_of(flow, [read(*access, other) for access, other in pairs])


def _write(view: View, accesses: Accesses, vector: SymbolicValue) -> None:
    flow = view.flow
    for (indices, is_on), lane in zip(accesses, flow.parts(flow.use(vector)), strict=True):
        with flow.only_if(is_on):
            view.store(lane, indices)


def _indexed(op: Op) -> None:
    base, rest = split_operands(op, 0)
    require(len(rest) == 3, op, f"{op.spelling} needs one index for each dimension of {base}.")
    offsets, _, type = (vector_type(each, op) for each in rest)
    require(type.element == base.element, op, f"{base} and {type} must hold one type.")
    fits = mask_shape(rest[1], op) == offsets.shape == type.shape
    message = f"{op.spelling} needs an integer offset and a bit of the mask for each lane."
    require(fits and isinstance(offsets.element, IntegerType), op, message)
    if isinstance(base, TensorType) and op.spelling == "vector.scatter":
        raise op.not_modeled("a scatter into a tensor is not modeled.")


def _gathering(op: Op) -> None:
    require_one_type(op, [op.operands[-1], op.result])
    _indexed(op)


_INDEXED = (
    "$base `[` $indices `]` `[` $offsets `]` `,` $mask `,` $vector "
    "attr-dict `:` type($base) `,` type($offsets) `,` type($mask) `,` type($vector)"
)
_INDEXED_TYPES = "memref<2xi2>, vector<2xi2>, vector<2xi1>, vector<2xi2>"
_FORMAT = partial(Format, indices=INDEX)


@VECTOR.op(
    "vector.gather",
    _FORMAT("base, indices*, offsets, mask, vector -> result", f"{_INDEXED} `into` type($result)"),
    READS_MEMORY,
    _gathering,
    specimens=f"vector.gather %m[%c0][%v], %mask, %v : {_INDEXED_TYPES} into vector<2xi2>",
)
def gather(flow: Flow, base: SymbolicValue, *operands: SymbolicValue) -> SymbolicValue:
    """Load each lane that is on from its own offset past the last index. Take the others from the
    last operand."""
    *start, offsets, mask, passthru = operands
    return _read(View.of(flow, base), _at_offsets(flow, start, offsets, mask), passthru)


MASKABLE[gather] = Maskable(lambda op: vector_type(op.result, op).shape, takes_passthru=True)


@VECTOR.op(
    "vector.scatter",
    _FORMAT(
        "base, indices*, offsets, mask, vector -> result?", f"{_INDEXED} (`->` type($result)^)?"
    ),
    WRITES_MEMORY,
    _indexed,
    specimens=f"vector.scatter %m[%c0][%v], %mask, %v : {_INDEXED_TYPES}",
)
def scatter(flow: Flow, base: SymbolicValue, *operands: SymbolicValue) -> None:
    """Store each lane that is on at its own offset past the last index. It is UB if two of those
    have the same offset."""
    *start, offsets, mask, vector = operands
    accesses = list(_at_offsets(flow, start, offsets, mask))
    # The index of a lane that is off may be poison.
    places = [(flow.select(on, at[-1], flow.number(0)), on) for at, on in accesses]
    for (a, a_is_on), (b, b_is_on) in combinations(places, 2):
        flow.compute(_collide, [a, b, a_is_on, b_is_on])
    _write(View.of(flow, base), iter(accesses), vector)


@VECTOR.op(
    "vector.expandload",
    _FORMAT("memref, indices*, mask, vector -> result", f"{MASKED} `into` type($result)"),
    READS_MEMORY,
    masked_loading,
    specimens=f"vector.expandload %m[%c0], %mask, %v : {MASKED_TYPES} into vector<2xi2>",
)
def expand_load(flow: Flow, memref: SymbolicValue, *operands: SymbolicValue) -> SymbolicValue:
    """Load one element after another into the lanes that are on. Take the others from the last
    operand."""
    *start, mask, passthru = operands
    return _read(View.of(flow, memref), _packed(flow, start, mask), passthru)


@VECTOR.op(
    "vector.compressstore",
    _FORMAT("memref, indices*, mask, vector ->", MASKED),
    WRITES_MEMORY,
    masked_access,
    specimens=f"vector.compressstore %m[%c0], %mask, %v : {MASKED_TYPES}",
)
def compress_store(flow: Flow, memref: SymbolicValue, *operands: SymbolicValue) -> None:
    """Store the lanes that are on, one after another with no gaps."""
    *start, mask, vector = operands
    _write(View.of(flow, memref), _packed(flow, start, mask), vector)
