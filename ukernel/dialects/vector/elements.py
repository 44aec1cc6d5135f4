"""The ops that make, take apart and rearrange vectors; also vector.fma and vector.print.

Each lane moves whole, so poison stays in its lane.
"""

from dataclasses import replace
from math import prod
from typing import Any

from ukernel.dialects.common import control, floats
from ukernel.dialects.common.elements import repack, result_of
from ukernel.dialects.common.forms import PLAIN_CAST, OnlyType, SameType
from ukernel.dialects.vector import shapes
from ukernel.dialects.vector.shapes import A_VECTOR, POISON_INDEX, VECTOR, Point
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Language, definitions
from ukernel.ir.rules import numbers_of, require, require_types
from ukernel.ir.traits import OPAQUE, PURE
from ukernel.ir.types import INDEX, FloatType, IntegerType, VectorType, parts_of
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.directives import Attribute, Integers, String
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.reader import Reader


def _broadcast(op: Op) -> None:
    before, after = op.operands[0].type, shapes.vector_type(op.result, op)
    source = before if isinstance(before, VectorType) else VectorType((), before)
    pairs = zip(reversed(source.shape), reversed(after.shape), strict=False)
    fits = len(source.shape) <= len(after.shape) and all(old in (1, new) for old, new in pairs)
    message = f"{before} cannot be stretched to {after}."
    require(fits and source.element == after.element, op, message)


@VECTOR.op(
    "vector.broadcast",
    PLAIN_CAST,
    PURE,
    _broadcast,
    specimens="vector.broadcast %x : i2 to vector<2xi2>",
)
def broadcast(flow: Flow, source: SymbolicValue) -> SymbolicValue:
    """Copies of the operand, along new leading dimensions and along those of size 1."""
    lanes = shapes.lanes_of(flow, flow.use(source))
    shape = source.type.shape if isinstance(source.type, VectorType) else ()

    def origin(point: Point) -> Point:
        trailing = point[len(point) - len(shape) :]
        return tuple(index % size for index, size in zip(trailing, shape, strict=True))

    points = shapes.points_of(flow.op.result.type)
    return result_of(flow, (lanes[origin(point)] for point in points))


def _from_elements(op: Op) -> None:
    type, given = shapes.vector_type(op.result, op), len(op.operands)
    require(given == prod(type.shape), op, f"{type} has {prod(type.shape)} elements, not {given}.")


_LISTED = "elements+ -> result", "$elements attr-dict `:` type($result)"
_LISTED_TYPES: dict[str, Any] = {"elements": lambda result: result.element, "result": A_VECTOR}


@VECTOR.op(
    "vector.from_elements",
    Format(*_LISTED, **_LISTED_TYPES),
    PURE,
    _from_elements,
    specimens="vector.from_elements %x, %x : vector<2xi2>",
)
def from_elements(flow: Flow, *elements: SymbolicValue) -> SymbolicValue:
    """A vector of these elements, row by row."""
    return result_of(flow, map(flow.use, elements))


class _Splat(Format):
    """MLIR 22 has dropped vector.splat, but older texts use it. It is read as a broadcast."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        draft.definition = definitions(Language.MLIR)["vector.broadcast"]


VECTOR.define("vector.splat", broadcast, _Splat(*_LISTED, **_LISTED_TYPES), PURE)


@VECTOR.op(
    "vector.to_elements",
    Format(
        "vector -> elements+",
        "$vector attr-dict `:` type($vector)",
        vector=A_VECTOR,
        elements=lambda vector: parts_of(vector),
    ),
    PURE,
    specimens="vector.to_elements %v : vector<2xi2>",
)
def to_elements(flow: Flow, vector: SymbolicValue) -> list[SymbolicValue]:
    """The elements of a vector, row by row."""
    return flow.parts(flow.use(vector))


def _step(op: Op) -> None:
    type = shapes.vector_type(op.result, op)
    message = f"{op.spelling} gives one row of index values, not {type}."
    require(len(type.shape) == 1 and type.element == INDEX, op, message)


@VECTOR.op("vector.step", OnlyType(), PURE, _step, specimens="vector.step : vector<2xindex>")
def step(flow: Flow) -> SymbolicValue:
    """The numbers 0, 1, 2 and so on."""
    points = shapes.points_of(flow.op.result.type)
    return result_of(flow, (flow.number(index) for (index,) in points))


VECTOR.define(
    "vector.fma",
    floats.fused_multiply_add,
    SameType(3, limit=replace(A_VECTOR, words="only vectors")),
    PURE,
    specimens="vector.fma %floats, %floats, %floats : vector<1xf16>",
)

_PUNCTUATION = ("no_punctuation", "newline", "comma", "open", "close")


class _Punctuation(Attribute):
    """`<newline>`, which is the default and the only one that is modeled."""

    def parse(self, reader: Reader, draft: Draft) -> None:
        reader.tokens.expect("<")
        if read_choice(reader.tokens, _PUNCTUATION, "a kind of punctuation") != "newline":
            raise NotModeled("vector.print with punctuation is not modeled.", draft.position)
        reader.tokens.expect(">")

    def parse_entry(self, reader: Reader, draft: Draft) -> None:
        reader.tokens.expect("#vector.punctuation")
        self.parse(reader, draft)


class _Print(Format):
    def complete(self, reader: Reader, draft: Draft) -> None:
        if bool(draft.operands) == ("text" in draft.attributes):
            message = "vector.print of nothing, or of two things, is not modeled."
            raise NotModeled(message, draft.position)


_PRINTABLE = TypeLimit(
    "only numbers and vectors", lambda type: isinstance(type, IntegerType | FloatType | VectorType)
)


_PRINT = _Print(
    "value? ->",
    "($value^ `:` type($value))? (`punctuation` $punctuation^)? (`str` $text^)? attr-dict",
    limit=_PRINTABLE,
    punctuation=_Punctuation(optional=True),
    text=String("stringLiteral", optional=True),
)
VECTOR.define("vector.print", control.print_value, _PRINT, OPAQUE)


def _shape_cast(op: Op) -> None:
    before, after = shapes.vector_type(op.operands[0], op), shapes.vector_type(op.result, op)
    same = prod(before.shape) == prod(after.shape) and before.element == after.element
    require(same, op, f"{before} and {after} must hold as many elements, of one type.")


@VECTOR.op(
    "vector.shape_cast",
    PLAIN_CAST,
    PURE,
    _shape_cast,
    specimens="vector.shape_cast %v : vector<2xi2> to vector<1x2xi2>",
)
def shape_cast(flow: Flow, vector: SymbolicValue) -> SymbolicValue:
    """The same elements in the same order, cut into other rows."""
    return SymbolicValue(flow.op.result.type, flow.use(vector).slots)


def _bitcast(op: Op) -> None:
    before, after = types = [shapes.vector_type(value, op) for value in op.operands + op.results]
    if INDEX in (before.element, after.element):
        raise NotModeled(f"{op.spelling} of index is not modeled.", op.position)
    first, second = ((len(t.shape), t.shape[:-1], size_in_bits(t)) for t in types)
    require(first == second, op, f"the rows of {before} and {after} must have as many bits.")


@VECTOR.op(
    "vector.bitcast",
    PLAIN_CAST,
    PURE,
    _bitcast,
    specimens="vector.bitcast %v : vector<2xi2> to vector<1xi4>",
)
def bitcast(flow: Flow, vector: SymbolicValue) -> SymbolicValue:
    """The same bits, with each row cut into other elements; the first element has the lowest. An
    element is poison if any of its bits comes from one that is."""
    repacked: SymbolicValue = repack.function(flow, vector)
    return repacked


def _transpose(op: Op) -> None:
    type, order = shapes.vector_type(op.operands[0], op), numbers_of(op, "permutation")
    message = f"{list(order)} must name each dimension of {type} once."
    require(sorted(order) == list(range(len(type.shape))), op, message)
    shapes.require_result(op, VectorType(tuple(type.shape[dim] for dim in order), type.element))


@VECTOR.op(
    "vector.transpose",
    Format(
        "source -> result",
        "$source `,` $permutation attr-dict `:` type($source) `to` type($result)",
        permutation=Integers(),
    ),
    PURE,
    _transpose,
    specimens="vector.transpose %vv, [1, 0] : vector<1x2xi2> to vector<2x1xi2>",
)
def transpose(flow: Flow, vector: SymbolicValue, *, permutation: tuple[int, ...]) -> SymbolicValue:
    """The vector with its dimensions in the order that the permutation lists."""
    lanes = shapes.lanes_of(flow, flow.use(vector))
    order = sorted(lanes, key=lambda point: [point[dim] for dim in permutation])
    return flow.assemble(flow.op.result.type, [lanes[point] for point in order])


def _shuffle(op: Op) -> None:
    first, second = (shapes.vector_type(operand, op) for operand in op.operands)
    alike = (len(first.shape), first.shape[1:]) == (len(second.shape), second.shape[1:])
    message = f"{first} and {second} may differ only in their first size."
    require(alike and first.element == second.element, op, message)
    picks, count = numbers_of(op, "picks"), prod(first.shape[:1]) + prod(second.shape[:1])
    require(bool(picks), op, f"{op.spelling} must pick something.")
    for pick in picks:
        message = f"{op.spelling} picks from 0 to {count - 1}, or -1 for poison, but not {pick}."
        require(POISON_INDEX <= pick < count, op, message)


@VECTOR.op(
    "vector.shuffle",
    Format(
        "a, b -> result",
        "$a `,` $b $picks attr-dict `:` type($a) `,` type($b)",
        a=A_VECTOR,
        picks=Integers("mask"),
        result=lambda a, picks: VectorType((len(picks), *a.shape[1:]), a.element),
    ),
    PURE,
    _shuffle,
    specimens="vector.shuffle %v, %v [3, -1] : vector<2xi2>, vector<2xi2>",
)
def shuffle(
    flow: Flow, first: SymbolicValue, second: SymbolicValue, *, picks: tuple[int, ...]
) -> SymbolicValue:
    """The listed rows or elements of both operands, counted on from one to the other. -1 picks
    poison."""
    type = shapes.vector_type(first, flow.op)
    lanes = flow.parts(flow.use(first)) + flow.parts(flow.use(second))
    size = prod(type.shape[1:])
    poison = flow.constant(type.element, "poison")
    return result_of(
        flow,
        (
            poison if pick == POISON_INDEX else lanes[pick * size + offset]
            for pick in picks
            for offset in range(size)
        ),
    )


def _with_row(type: VectorType, length: int) -> VectorType:
    return VectorType((*type.shape[:-1], length), type.element)


def _row_length(type: VectorType) -> int:
    return type.shape[-1] if type.shape else 1


def _interleaving(op: Op) -> None:
    type = shapes.vector_type(op.operands[0], op)
    shapes.require_result(op, _with_row(type, 2 * _row_length(type)))


@VECTOR.op(
    "vector.interleave",
    Format(
        "even, odd -> result",
        "$even `,` $odd attr-dict `:` type($even) `->` type($result)",
        odd="even",
    ),
    PURE,
    _interleaving,
    specimens="vector.interleave %v, %v : vector<2xi2> -> vector<4xi2>",
)
def interleave(flow: Flow, even: SymbolicValue, odd: SymbolicValue) -> SymbolicValue:
    """The lanes of both operands, from one and the other in turn."""
    pairs = zip(flow.parts(flow.use(even)), flow.parts(flow.use(odd)), strict=True)
    return result_of(flow, (lane for pair in pairs for lane in pair))


def _deinterleaving(op: Op) -> None:
    type = shapes.vector_type(op.operands[0], op)
    require(_row_length(type) % 2 == 0, op, f"the rows of {type} cannot be cut in half.")
    half = _with_row(type, _row_length(type) // 2)
    require_types(op.results, [half, half], op, f"{op.spelling} gives")


@VECTOR.op(
    "vector.deinterleave",
    Format(
        "source -> even, odd", "$source attr-dict `:` type($source) `->` type($even)", odd="even"
    ),
    PURE,
    _deinterleaving,
    specimens="vector.deinterleave %v : vector<2xi2> -> vector<1xi2>",
)
def deinterleave(flow: Flow, vector: SymbolicValue) -> list[SymbolicValue]:
    """The lanes at even places, and those at odd ones."""
    lanes, type = flow.parts(flow.use(vector)), flow.op.results[0].type
    return [flow.assemble(type, lanes[start::2]) for start in (0, 1)]
