"""What the ops mean that move the elements of a vector, or cut its bits into other elements."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from ukernel.ir import types as ir
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.rules import (
    require,
    require_counts,
    require_one_type,
    require_sensible,
    require_types,
    width_of,
)
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values, slots_of
from ukernel.semantics.machine import Machine


def length_of(value: Value, op: Op) -> int:
    if not isinstance(value.type, ir.VectorType) or len(value.type.shape) != 1:
        raise op.invalid(f"{op.spelling} needs a vector, not {value.type}.")
    return value.type.shape[0]


def _known_place(flow: Flow, length: int) -> int | None:
    """The op's last operand, if it is a constant that names an element."""
    index = flow.op.operands[-1]
    return index.number if isinstance(index, Constant) and index.number < length else None


def _within(m: Machine, index: Bits, length: int) -> None:
    if length < 1 << index.width:
        m.poison_if(index >= length, "an index lies beyond the end of the vector")


def _digits(m: Machine, index: Bits, *, length: int, count: int) -> tuple[Bits, ...]:
    _within(m, index, length)
    return tuple((index >> at).resize(1) for at in range(count))


def _extraction(op: Op) -> None:
    require_counts(op, 2, 1)
    vector, index = op.operands
    length_of(vector, op)
    width_of(index, op)
    require_types(op.results, [ir.element_of(vector.type)], op, "an element of this vector is")


@on_values("extractelement", _extraction)
def extract_element(flow: Flow, vector: SymbolicValue, index: SymbolicValue) -> SymbolicValue:
    """The element at an index; poison in the others does no harm. An index that is poison, or
    that may lie beyond the end, gives poison."""
    length = len(flow.parts(vector))
    if (place := _known_place(flow, length)) is not None:
        return flow.parts(vector)[place]
    count = min(max(length - 1, 1).bit_length(), ir.leaf_widths(index.type)[0])
    candidates, index = flow.parts(flow.use(vector)), flow.use(index)
    with flow.tied():
        # Each binary digit of the index rules out half of the elements.
        for digit in flow.compute(_digits, [index], *[ir.I1] * count, length=length, count=count):
            candidates += candidates[-1:] * (len(candidates) % 2)
            half = ir.VectorType((len(candidates) // 2,), candidates[0].type)
            even, odd = (flow.assemble(half, candidates[start::2]) for start in (0, 1))
            candidates = flow.parts(flow.select(digit, odd, even))
    return candidates[0]


def _hits(m: Machine, index: Bits, *, length: int) -> tuple[Bits, ...]:
    _within(m, index, length)
    return tuple(index == at if at < 1 << index.width else index != index for at in range(length))


def _insertion(op: Op) -> None:
    require_counts(op, 3, 1)
    vector, element, index = op.operands
    length_of(vector, op)
    width_of(index, op)
    require_one_type(op, [vector, op.result])
    require_types([element], [ir.element_of(vector.type)], op, "an element of this vector is")


@on_values("insertelement", _insertion)
def insert_element(
    flow: Flow, vector: SymbolicValue, element: SymbolicValue, index: SymbolicValue
) -> SymbolicValue:
    """The vector with one element replaced. An index that is poison, or that may lie beyond the
    end, makes every element poison."""
    lanes, element = flow.parts(flow.use(vector)), flow.use(element)
    if (place := _known_place(flow, len(lanes))) is not None:
        lanes[place] = element
        return flow.assemble(vector.type, lanes)
    index = flow.use(index)
    with flow.tied():
        hits = flow.compute(_hits, [index], *[ir.I1] * len(lanes), length=len(lanes))
        lanes = [flow.select(hit, element, old) for hit, old in zip(hits, lanes, strict=True)]
    return flow.assemble(vector.type, lanes)


def _shuffling(op: Op) -> None:
    require_counts(op, 2, 1)
    count, mask = 2 * length_of(op.operands[0], op), op.attributes.get("mask")
    require_one_type(op, op.operands)
    if not isinstance(mask, tuple):
        raise op.invalid(f"{op.spelling} needs a mask.")
    for at in mask:
        require(-1 <= at < count, op, f"the mask names element {at}, but there are only {count}.")
    wanted = ir.VectorType((len(mask),), ir.element_of(op.operands[0].type))
    require(op.result.type == wanted, op, f"this mask does not give a {op.result.type}.")


@on_values("shufflevector", _shuffling)
def shuffle(
    flow: Flow, first: SymbolicValue, second: SymbolicValue, *, mask: tuple[int, ...]
) -> SymbolicValue:
    """The elements that the mask names, counting through both vectors. Where the mask has
    poison or undef, the result has poison."""
    lanes = [*flow.parts(flow.use(first)), *flow.parts(flow.use(second))]
    picked = [
        flow.constant(lanes[0].type, "poison")
        if at < 0
        # A lane is moved whole, so each further copy of an undef picks for itself.
        else (flow.use(lanes[at]) if at in mask[:place] else lanes[at])
        for place, at in enumerate(mask)
    ]
    return flow.assemble(flow.op.result.type, picked)


def _repacking(op: Op) -> None:
    require_counts(op, 1, 1)
    before, after = op.operands[0].type, op.result.type
    if before == after == ir.POINTER:
        return
    for type in (before, after):
        holds_numbers = isinstance(ir.element_of(type), ir.IntegerType | ir.FloatType)
        require(holds_numbers, op, f"bitcast cannot go from {before} to {after}.")
    message = f"bitcast needs a result of the same width, but goes from {before} to {after}."
    require_sensible(size_in_bits(before) == size_in_bits(after), op, message)


def _cut(m: Machine, number: Bits, *, edges: tuple[int, ...]) -> tuple[Bits, ...]:
    return tuple((number >> low).resize(high - low) for low, high in pairwise(edges))


def _joined(m: Machine, lowest: Bits, *others: Bits) -> Bits:
    number, filled = lowest.resize(m.result_width), lowest.width
    for piece in others:
        number |= piece.resize(m.result_width) << filled
        filled += piece.width
    return number


@on_values("repack", _repacking)
def repack(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """The same bits, cut into other elements; the first has the lowest, unless the layout is
    big-endian. An element is poison if any of its bits comes from one that is."""
    type = flow.op.result.type
    if type == value.type:
        return value
    assert flow.function.module is not None
    flow.function.module.layout.require_modeled()
    # SPIR-V has one order on every machine.
    is_reversed = flow.function.module.layout.is_big_endian and not flow.op.definition.suits
    order = -1 if is_reversed else 1
    element = ir.leaf_types(type)[0]
    pieces: list[list[SymbolicValue]] = [[] for _ in ir.leaf_types(type)]
    lanes = flow.leaves(flow.use(value))[::order]
    with flow.tied():
        for at, lane in enumerate(lanes):
            start = at * size_in_bits(lane.type)
            for place, piece in enumerate(_pieces(flow, lane, start, element.width)):
                pieces[start // element.width + place].append(piece)
        made = [flow.compute(_joined, group, element)[0] for group in pieces]
    return SymbolicValue(type, slots_of(made[::order]))


def _pieces(flow: Flow, lane: SymbolicValue, start: int, step: int) -> Sequence[SymbolicValue]:
    """Cut a number whose lowest bit stands at `start`, at each multiple of `step`."""
    width = size_in_bits(lane.type)
    edges = (0, *range(step - start % step, width, step), width)
    types = [ir.IntegerType(high - low) for low, high in pairwise(edges)]
    return flow.compute(_cut, [lane], *types, edges=edges) if len(types) > 1 else [lane]


def result_of(flow: Flow, lanes: Iterable[SymbolicValue]) -> SymbolicValue:
    """The op's result, from its lanes. Each copy of an undefined lane picks its own number."""
    parts, seen = [], set()
    for lane in lanes:
        parts.append(flow.use(lane) if lane in seen else lane)
        seen.add(lane)
    return flow.assemble(flow.op.result.type, parts)
