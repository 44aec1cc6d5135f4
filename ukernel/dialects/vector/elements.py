"""The ops that make a vector from numbers or take one apart; also vector.fma and vector.print."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from ukernel.dialects.common import control, floats
from ukernel.dialects.common.elements import result_of
from ukernel.dialects.common.forms import OnlyType, SameType
from ukernel.dialects.vector.shapes import (
    A_VECTOR,
    CAST,
    VECTOR,
    Point,
    lanes_of,
    points_of,
    vector_type,
)
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts, require_types
from ukernel.ir.traits import OPAQUE, PURE
from ukernel.ir.types import INDEX, FloatType, IntegerType, VectorType, parts_of
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir.directives import Attribute, String
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.reader import Reader


def _broadcast(op: Op) -> None:
    require_counts(op, 1, 1)
    before, after = op.operands[0].type, vector_type(op.result, op)
    source = before if isinstance(before, VectorType) else VectorType((), before)
    pairs = zip(reversed(source.shape), reversed(after.shape), strict=False)
    fits = len(source.shape) <= len(after.shape) and all(old in (1, new) for old, new in pairs)
    message = f"{before} cannot be stretched to {after}."
    require(fits and source.element == after.element, op, message)


@on_values("vector.broadcast", _broadcast)
def broadcast(flow: Flow, source: SymbolicValue) -> SymbolicValue:
    """Copies of the operand, along new leading dimensions and along those of size 1."""
    lanes = lanes_of(flow, flow.use(source))
    shape = source.type.shape if isinstance(source.type, VectorType) else ()

    def origin(point: Point) -> Point:
        trailing = point[len(point) - len(shape) :]
        return tuple(index % size for index, size in zip(trailing, shape, strict=True))

    return result_of(flow, (lanes[origin(point)] for point in points_of(flow.op.result.type)))


_BROADCAST = VECTOR.define(
    "vector.broadcast", broadcast, CAST, PURE, specimens="vector.broadcast %x : i2 to vector<2xi2>"
)


def _require_elements(op: Op, elements: Sequence[Value], vector: Value) -> None:
    type = vector_type(vector, op)
    count = prod(type.shape)
    require(len(elements) == count, op, f"{type} has {count} elements, not {len(elements)}.")
    require_types(elements, [type.element] * count, op, f"{type} holds")


def _from_elements(op: Op) -> None:
    require_counts(op, None, 1)
    _require_elements(op, op.operands, op.result)


@on_values("vector.from_elements", _from_elements)
def from_elements(flow: Flow, *elements: SymbolicValue) -> SymbolicValue:
    """A vector of these elements, row by row."""
    return result_of(flow, map(flow.use, elements))


class _FromElements(Format):
    def __init__(self) -> None:
        text = "$elements attr-dict `:` type($result)"
        super().__init__(
            "elements+ -> result", text, elements=lambda result: result.element, result=A_VECTOR
        )


VECTOR.define(
    "vector.from_elements",
    from_elements,
    _FromElements(),
    PURE,
    specimens="vector.from_elements %x, %x : vector<2xi2>",
)


class _Splat(_FromElements):
    """MLIR 22 has dropped vector.splat, but older texts use it. It is read as a broadcast."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        draft.definition = _BROADCAST


VECTOR.define("vector.splat", broadcast, _Splat(), PURE)


def _to_elements(op: Op) -> None:
    require_counts(op, 1, None)
    _require_elements(op, op.results, op.operands[0])


@on_values("vector.to_elements", _to_elements)
def to_elements(flow: Flow, vector: SymbolicValue) -> list[SymbolicValue]:
    """The elements of a vector, row by row."""
    return flow.parts(flow.use(vector))


VECTOR.define(
    "vector.to_elements",
    to_elements,
    Format(
        "vector -> elements+",
        "$vector attr-dict `:` type($vector)",
        vector=A_VECTOR,
        elements=lambda vector: parts_of(vector),
    ),
    PURE,
    specimens="vector.to_elements %v : vector<2xi2>",
)


def _step(op: Op) -> None:
    require_counts(op, 0, 1)
    type = vector_type(op.result, op)
    message = f"{op.spelling} gives one row of index values, not {type}."
    require(len(type.shape) == 1 and type.element == INDEX, op, message)


@on_values("vector.step", _step)
def step(flow: Flow) -> SymbolicValue:
    """The numbers 0, 1, 2 and so on."""
    return result_of(flow, (flow.number(index) for (index,) in points_of(flow.op.result.type)))


VECTOR.define("vector.step", step, OnlyType(), PURE, specimens="vector.step : vector<2xindex>")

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
