"""The vector ops that take out or put in a part: the one at a position, or a block of lanes."""

from collections.abc import Sequence
from itertools import zip_longest
from math import prod
from typing import Any, cast

from ukernel.dialects.common.elements import result_of
from ukernel.dialects.vector import shapes
from ukernel.dialects.vector.shapes import A_VECTOR, POISON_INDEX, VECTOR, Point, Shape
from ukernel.ir.nodes import Op, Value
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.registry import Language, definitions
from ukernel.ir.rules import numbers_of, require, require_types, types_of, width_of
from ukernel.ir.traits import PURE
from ukernel.ir.types import I1, INDEX, Type, VectorType
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.machine import Machine
from ukernel.syntax.mlir.directives import Directive, IntegerList, MixedList
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader

# An index for each leading dimension. Where it is None, the next operand gives it.
Position = tuple[int | None, ...]


def position_of(op: Op) -> Position:
    return numbers_of(op, "position")


def _part_at_position(op: Op, vector: Value, indices: Sequence[Value]) -> Type:
    """The type of what the op's position names, once it is sure that the position is valid."""
    type, position = shapes.vector_type(vector, op), position_of(op)
    require(len(position) <= len(type.shape), op, f"{type} does not take so many indices.")
    # The older ops take any integer here.
    for operand in indices:
        width_of(operand, op)
    for index, size in zip(position, type.shape, strict=False):
        message = f"an index of {type} is from 0 to {size - 1} here, or -1, but not {index}."
        require(index is None or POISON_INDEX <= index < size, op, message)
    return shapes.vector_or_number(type.shape[len(position) :], type.element)


def _split_leading(vector: SymbolicValue, depth: int, part: Type) -> dict[Point, SymbolicValue]:
    """The vector in parts, by their position in so many leading dimensions."""
    assert isinstance(vector.type, VectorType)
    size = prod(vector.type.shape[depth:])
    places = shapes.points_of(VectorType(vector.type.shape[:depth], I1))
    return {
        p: SymbolicValue(part, vector.slots[n * size : (n + 1) * size])
        for n, p in enumerate(places)
    }


def _matches(
    flow: Flow, vector: SymbolicValue, indices: Sequence[SymbolicValue], position: Position
) -> dict[Point, SymbolicValue]:
    """For each part of the vector, whether the position names it. Out of range, all are poison."""
    shape = shapes.vector_type(vector, flow.op).shape[: len(position)]
    given = iter(indices)
    full = [next(given) if index is None else flow.number(index) for index in position]
    places = shapes.points_of(VectorType(shape, I1))
    hits = flow.compute(_equals_each_place, full, *[I1] * len(places), shape=shape)
    return dict(zip(places, hits, strict=True))


def _equals_each_place(m: Machine, *position: Bits, shape: Shape) -> tuple[Bits, ...]:
    indices = [index.resize(max(index.width, INDEX.width)) for index in position]
    place = indices[0].like(0)
    for index, size in zip(indices, shape, strict=True):
        m.poison_if(index >= size, "an index into a vector is out of range")
        place = place * size + index
    return tuple(place == number for number in range(prod(shape)))


def _extraction(op: Op) -> None:
    part = _part_at_position(op, op.operands[0], op.operands[1:])
    # Here MLIR takes `i8` and `vector<1xi8>` for the same type.
    one_lane = shapes.vector_type(op.operands[0], op).element
    if {part, op.result.type} != {one_lane, VectorType((1,), one_lane)}:
        shapes.require_result(op, part)


class _TwoTypes(Directive):
    """An older MLIR wrote only the type of the vector. This looks ahead, and explains."""

    def read(self, reader: Reader, draft: Draft) -> None:
        with reader.values.visiting(reader.tokens.mark()):
            reader.types.skip()
            if not reader.tokens.at("from"):
                raise draft.invalid("needs two types today, as in : i8 from vector<2xi8>.")


@VECTOR.op(
    "vector.extract",
    Format(
        "vector, position* -> result",
        "$vector `` $position attr-dict `:` $two_types type($result) `from` type($vector)",
        position=MixedList("static_position"),
        two_types=_TwoTypes(),
    ),
    PURE,
    _extraction,
    specimens="vector.extract %v[%i] : i2 from vector<2xi2>",
)
def extract(
    flow: Flow, vector: SymbolicValue, *indices: SymbolicValue, position: Position
) -> SymbolicValue:
    """The element or the smaller vector at a position. An index that is poison or out of range
    gives poison."""
    type = flow.op.result.type
    if POISON_INDEX in position:
        return flow.constant(type, "poison")
    parts = _split_leading(flow.use(vector), len(position), type)
    if not indices:
        return parts[cast(Point, position)]
    hits = _hits_or_ub(flow, vector, indices, position)
    chosen = next(iter(parts.values()))
    with flow.tied():
        for place, is_hit in hits.items():
            chosen = flow.select(is_hit, parts[place], chosen)
    return chosen


_STRAY_INDEX = OurChoice("an index outside a vector gives poison", "it were UB")


def _hits_or_ub(
    flow: Flow, vector: SymbolicValue, indices: Sequence[SymbolicValue], position: Position
) -> dict[Point, SymbolicValue]:
    hits = _matches(flow, vector, indices, position)
    if not _STRAY_INDEX.holds():
        flow.require_number(next(iter(hits.values())), "an index outside a vector gives {}")
    return hits


def _insertion(op: Op) -> None:
    part = _part_at_position(op, op.operands[1], op.operands[2:])
    require_types(op.operands[:1], [part], op, "this position holds")


@VECTOR.op(
    "vector.insert",
    Format(
        "part, vector, position* -> result",
        "$part `,` $vector `` $position attr-dict `:` type($part) `into` type($vector)",
        position=MixedList("static_position"),
        result="vector",
    ),
    PURE,
    _insertion,
    specimens="vector.insert %x, %v[%i] : i2 into vector<2xi2>",
)
def insert(
    flow: Flow,
    new: SymbolicValue,
    vector: SymbolicValue,
    *indices: SymbolicValue,
    position: Position,
) -> SymbolicValue:
    """The vector with the part at a position replaced. An index that is poison or out of range
    poisons all of it."""
    if POISON_INDEX in position:
        return flow.constant(vector.type, "poison")
    parts, new = _split_leading(flow.use(vector), len(position), new.type), flow.use(new)
    if indices:
        hits = _hits_or_ub(flow, vector, indices, position)
        with flow.tied():
            for place, old in parts.items():
                parts[place] = flow.select(hits[place], new, old)
    else:
        parts[cast(Point, position)] = new
    return SymbolicValue(vector.type, slots_of(parts.values()))


class _OlderElement(Format):
    """An op that MLIR 22 has dropped. It becomes its `successor`, if that takes such an index."""

    def __init__(self, successor: str, *operands: str, **types: Any) -> None:
        place = " `,` ".join(f"${name}" for name in operands)
        text = f"{place} `[` ($index^ `:` type($index))? `]` attr-dict `:` type($vector)"
        super().__init__(f"{', '.join(operands)}, index? -> result", text, vector=A_VECTOR, **types)
        self.successor, self.vector_at = successor, len(operands) - 1

    def complete(self, reader: Reader, draft: Draft) -> None:
        match types_of(draft.operands[self.vector_at :]):
            case [VectorType(shape), *indices] if len(indices) == len(shape) <= 1:
                draft.attributes["position"] = (None,) * len(indices)
                if all(index == INDEX for index in indices):
                    draft.definition = definitions(Language.MLIR)[self.successor]
            case _:
                raise draft.invalid("takes one row and an index, or a vector with no dimensions.")


VECTOR.define(
    "vector.extractelement",
    extract,
    _OlderElement("vector.extract", "vector", result=lambda vector: vector.element),
    PURE,
)
VECTOR.define(
    "vector.insertelement",
    insert,
    _OlderElement(
        "vector.insert", "part", "vector", part=lambda vector: vector.element, result="vector"
    ),
    PURE,
)

# Blocks of lanes


def _require_block(op: Op, whole: VectorType, offsets: Point, sizes: Point, strides: int) -> None:
    message = f"{op.spelling} needs {strides} strides, all of them 1."
    require(numbers_of(op, "strides") == (1,) * strides, op, message)
    for axis, (extent, offset, size) in enumerate(zip(whole.shape, offsets, sizes, strict=False)):
        message = f"the slice does not lie inside dimension {axis} of {whole}."
        require(0 <= offset < offset + size <= extent, op, message)


def _moved(point: Point, offsets: Point) -> Point:
    return tuple(index + offset for index, offset in zip_longest(point, offsets, fillvalue=0))


def _extracting(op: Op) -> None:
    whole = shapes.vector_type(op.operands[0], op)
    require(bool(whole.shape), op, f"{whole} has no dimension to slice.")
    offsets, sizes = numbers_of(op, "offsets"), numbers_of(op, "sizes")
    message = f"{op.spelling} needs as many offsets as sizes, and no more than {whole} has."
    require(len(offsets) == len(sizes) <= len(whole.shape), op, message)
    _require_block(op, whole, offsets, sizes, len(sizes))
    shapes.require_result(op, VectorType(sizes + whole.shape[len(sizes) :], whole.element))


@VECTOR.op(
    "vector.extract_strided_slice",
    Format(
        "vector -> result",
        "$vector attr-dict `:` type($vector) `to` type($result)",
        offsets=IntegerList(),
        sizes=IntegerList(),
        strides=IntegerList(),
    ),
    PURE,
    _extracting,
    specimens="vector.extract_strided_slice %v {offsets = [0], sizes = [2], strides = [1]} "
    ": vector<2xi2> to vector<2xi2>",
)
def extract_block(
    flow: Flow, vector: SymbolicValue, *, offsets: Point, **_: object
) -> SymbolicValue:
    """The block of lanes that starts at the offsets."""
    lanes = shapes.lanes_of(flow, flow.use(vector))
    return result_of(
        flow, (lanes[_moved(at, offsets)] for at in shapes.points_of(flow.op.result.type))
    )


def _inserting(op: Op) -> None:
    part, whole = (shapes.vector_type(operand, op) for operand in op.operands)
    offsets, missing = numbers_of(op, "offsets"), len(whole.shape) - len(part.shape)
    fits = missing >= 0 and bool(part.shape) and part.element == whole.element
    require(fits, op, f"{part} cannot be a slice of {whole}.")
    message = f"{op.spelling} needs an offset for each dimension of {whole}."
    require(len(offsets) == len(whole.shape), op, message)
    _require_block(op, whole, offsets, (1,) * missing + part.shape, len(part.shape))


@VECTOR.op(
    "vector.insert_strided_slice",
    Format(
        "part, vector -> result",
        "$part `,` $vector attr-dict `:` type($part) `into` type($vector)",
        offsets=IntegerList(),
        strides=IntegerList(),
        result="vector",
    ),
    PURE,
    _inserting,
    specimens="vector.insert_strided_slice %v, %vv {offsets = [0, 0], strides = [1]} "
    ": vector<2xi2> into vector<1x2xi2>",
)
def insert_block(
    flow: Flow, part: SymbolicValue, vector: SymbolicValue, *, offsets: Point, **_: object
) -> SymbolicValue:
    """The vector with the block of lanes that starts at the offsets replaced."""
    lanes = shapes.lanes_of(flow, flow.use(vector))
    for point, lane in shapes.lanes_of(flow, flow.use(part)).items():
        lanes[_moved((0,) * (len(offsets) - len(point)) + point, offsets)] = lane
    return result_of(flow, lanes.values())
