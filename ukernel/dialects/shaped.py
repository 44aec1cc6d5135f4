"""What the ops on tensors and on memrefs have in common: sizes, elements and slices."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ukernel.dialects import shaped_rules
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.slices import Slice, dropped_dimensions, without
from ukernel.ir.traits import Condition, Effects, Traits
from ukernel.ir.types import I1, INDEX, Extent, MemRefType, TensorType, Type
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.strided_views import View


def shaped(type: Type) -> TensorType | MemRefType:
    assert isinstance(type, TensorType | MemRefType)
    return type


def filled(
    flow: Flow, numbers: Sequence[Extent], operands: Sequence[SymbolicValue]
) -> list[SymbolicValue]:
    """The numbers, with an operand in place of each that is dynamic."""
    given = iter(operands)
    return [next(given) if number is None else flow.number(number) for number in numbers]


def sizes_of_result(flow: Flow, dynamic: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    return filled(flow, shaped(flow.op.result.type).shape, dynamic)


def slice_lists(flow: Flow, operands: Sequence[SymbolicValue]) -> list[list[SymbolicValue]]:
    """The op's offsets, sizes and strides, whether they are attributes or operands."""
    return [
        [flow.number(each) if isinstance(each, int) else each for each in entries]
        for entries in Slice.of(flow.op.attributes).filled(operands)
    ]


def reduced(view: View, full: TensorType | MemRefType, part: Type) -> View:
    """A slice of type `full`, without the dimensions of size 1 that `part` lacks."""
    dropped = dropped_dimensions(full, shaped(part))
    if dropped is None:
        message = "a subview whose sizes and strides drop different dimensions is not modeled."
        raise NotModeled(message, view.flow.op.position)
    return view.along(without(range(len(full.shape)), dropped))


def require_as_typed(
    flow: Flow,
    values: Sequence[SymbolicValue],
    claims: Sequence[Extent],
    noun: str,
    *,
    aborts: bool = False,
) -> None:
    """UB, or an abort, unless each value is the number that the result's type gives for it."""
    for value, claim in zip(values, claims, strict=True):
        if claim is not None:
            (holds,) = flow.compute(_is, [value], I1, number=claim % (1 << INDEX.width))
            if aborts:
                flow.abort_unless(holds, "a type makes a false claim")
            else:
                flow.ub_unless(holds, f"{noun} is not the {claim} that {flow.op.spelling} claims")


def _is(m: Machine, value: Bits, *, number: int) -> Bits:
    return value == number


@on_values("read_element", shaped_rules.reading)
def read_element(flow: Flow, whole: SymbolicValue, *indices: SymbolicValue) -> SymbolicValue:
    """The element at these indices. One that is out of bounds, or poison, is UB."""
    return View.of(flow, whole).load(indices)


@on_values("dim", shaped_rules.dimension)
def dimension(flow: Flow, whole: SymbolicValue, axis: SymbolicValue) -> SymbolicValue:
    """The size of one dimension. To ask for one that is not there is UB."""
    flow.require_number(axis, f"the dimension for {flow.op.spelling} is {{}}")
    return flow.compute(_size_at, [axis, *View.unchecked(flow, whole).sizes], INDEX)[0]


@on_values("rank", shaped_rules.ranking)
def rank(flow: Flow, whole: SymbolicValue) -> SymbolicValue:
    """How many dimensions its type has."""
    return flow.number(len(shaped(whole.type).shape))


def _size_at(m: Machine, axis: Bits, *sizes: Bits) -> Bits:
    m.ub_if(axis >= len(sizes), "there is no dimension of that number")
    found = sizes[0]
    for place, size in enumerate(sizes[1:], 1):
        found = choose(axis == place, size, found)
    return found


# When an op is sure to have no UB. MLIR 22 declares most of these ops Pure regardless.


def safe(words: str, holds: Callable[[Op], bool]) -> Traits:
    return Traits(Effects.NONE, Condition(words, holds))


def is_below(index: Value, size: Extent) -> bool:
    return isinstance(index, Constant) and size is not None and index.number < size


def slice_fits(op: Op, whole: Value) -> bool:
    """Constants alone show that the slice lies inside the whole."""
    known = [each.signed if isinstance(each, Constant) else None for each in op.operands]
    lists = Slice.of(op.attributes).filled(known)
    for extent, offset, size, stride in zip(shaped(whole.type).shape, *lists, strict=True):
        if extent is None or offset is None or size is None or stride is None or size < 0:
            return False
        if not (0 <= offset < extent and 0 <= offset + max(size - 1, 0) * stride < extent):
            return False
    return True


def claims_nothing(known: Sequence[Extent], claimed: Sequence[Extent]) -> bool:
    return all(claim in (None, each) for each, claim in zip(known, claimed, strict=True))


MEASURES = safe(
    "if the dimension is a constant below the rank",
    lambda op: is_below(op.operands[1], len(shaped(op.operands[0].type).shape)),
)
SLICES = safe("if constants show that the slice fits", lambda op: slice_fits(op, op.operands[0]))
