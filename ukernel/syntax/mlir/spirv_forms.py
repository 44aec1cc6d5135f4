"""The forms of the spirv dialect's ops on values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from ukernel.ir.dialect_types import MarkedInteger, SpirvArray, SpirvStruct
from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.rules import require, types_of
from ukernel.ir.types import (
    I1,
    I32,
    IntegerType,
    TensorType,
    Type,
    VectorType,
    as_signed,
    element_of,
    leaf_types,
    parts_of,
    with_element,
)
from ukernel.syntax.mlir.attributes import show_dictionary
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.forms import Cast
from ukernel.syntax.mlir.literals import read_literal
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import MAX_DEPTH, Reader
from ukernel.syntax.mlir.types import show_types

_DECORATIONS = {"nsw": "no_signed_wrap", "nuw": "no_unsigned_wrap"}


@dataclass(frozen=True)
class Operands(Form):
    """`%a, %b {no_signed_wrap} : i8`, where the operands and the result are all of that type."""

    count: int = 2

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses(self.count)
        reader.colon(draft)
        operand_types, result_type = self.read_types(reader)
        draft.operands, draft.result_types = reader.resolve(uses, operand_types), [result_type]

    def read_types(self, reader: Reader) -> tuple[Sequence[Type], Type]:
        type = reader.types.read()
        return [type] * self.count, type

    def written_types(self, op: Op) -> Sequence[Type]:
        return [op.operands[0].type]

    def complete(self, reader: Reader, draft: Draft) -> None:
        for flag in draft.definition.flags:
            if draft.properties.take_flag(_DECORATIONS[flag]):
                draft.attributes[flag] = True

    def show(self, printer: Printer, op: Op) -> str:
        decorations = show_dictionary([_DECORATIONS[flag] for flag in sorted(op.flags)])
        types = show_types(self.written_types(op))
        return f"{op.spelling} {printer.values(op.operands)}{decorations} : {types}"


@dataclass(frozen=True)
class Comparison(Operands):
    """`%a, %b : i8`. The op's name says which comparison it is."""

    predicate: str = ""

    def read_types(self, reader: Reader) -> tuple[Sequence[Type], Type]:
        type = reader.types.read()
        return [type, type], with_element(type, I1)

    def complete(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["predicate"] = self.predicate


class Shift(Operands):
    """`%a, %amount : i8, i32`"""

    def read_types(self, reader: Reader) -> tuple[Sequence[Type], Type]:
        types = reader.types.read_several()
        return types, types[0]

    def written_types(self, op: Op) -> Sequence[Type]:
        return types_of(op.operands)


class Halves(Operands):
    """`%a, %b : !spirv.struct<(i8, i8)>`"""

    def read_types(self, reader: Reader) -> tuple[Sequence[Type], Type]:
        start, pair = reader.tokens.current, reader.types.read()
        if not isinstance(pair, SpirvStruct) or len(pair.fields) != 2:
            raise InvalidProgram(f"expected a struct of two fields, not {pair}.", start.position)
        return [pair.fields[0]] * 2, pair

    def written_types(self, op: Op) -> Sequence[Type]:
        return types_of(op.results)


@dataclass(frozen=True)
class Selection(Operands):
    """`%c, %a, %b : i1, i8`"""

    count: int = 3

    def read_types(self, reader: Reader) -> tuple[Sequence[Type], Type]:
        condition = reader.types.read()
        reader.tokens.expect(",")
        type = reader.types.read()
        return [condition, type, type], type

    def written_types(self, op: Op) -> Sequence[Type]:
        return types_of(op.operands[:2])


class Bitcast(Cast):
    def check(self, op: Op) -> None:
        differ = types_of(op.operands) != types_of(op.results)
        require(differ, op, f"{op.spelling} must change the type.")


class Literal(Form):
    """`5 : i8`, `dense<1> : vector<2xi8>` or `[1 : i8, 2 : i8] : !spirv.array<2 x i8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.written_unsigned = reader.tokens.current.kind == "number"
        numbers, type = _read_value(reader)
        if isinstance(type, TensorType | SpirvArray):
            reader.colon()
            draft.result_types = [reader.types.read()]
        else:
            draft.result_types = [type]
        self._set_value(draft, numbers, type)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        self._set_value(draft, *draft.need("value", lambda: _read_value(reader)))

    def _set_value(self, draft: Draft, numbers: list[int], type: Type) -> None:
        if len(draft.result_types) != 1:
            raise draft.invalid("must have 1 result.")
        (wanted,) = draft.result_types
        if isinstance(type, TensorType) and isinstance(wanted, SpirvArray):
            fits = leaf_types(wanted) == (type.element,) * len(numbers)
        else:
            fits = type == wanted
        if not fits:
            raise draft.invalid(f"has a value of type {type}, which does not fit {wanted}.")
        is_splat = isinstance(type, VectorType) and len(set(numbers)) == 1
        draft.attributes["value"] = numbers[0] if is_splat or not parts_of(type) else tuple(numbers)

    def show(self, printer: Printer, op: Op) -> str:
        value, type = op.attributes["value"], op.result.type
        assert isinstance(value, int | tuple)
        unsigned = isinstance(op.result, Constant) and op.result.written_unsigned
        text = _show_value(cycle(value if isinstance(value, tuple) else [value]), type, unsigned)
        return f"{op.spelling} {text}" + (f" : {type}" if isinstance(type, SpirvArray) else "")


def _read_value(reader: Reader, depth: int = 0) -> tuple[list[int], Type]:
    """A number for each integer in the value."""
    start = reader.tokens.current
    if start.text != "[":
        value, type = read_literal(reader.values)
        shape = tuple(size or 0 for size in type.shape) if isinstance(type, TensorType) else None
        count = len(leaf_types(type if shape is None else VectorType(shape, element_of(type))))
        return list(value) if isinstance(value, tuple) else [value] * count, type
    if depth > MAX_DEPTH:
        raise NotModeled("lists nested this deep are not modeled.", start.position)
    items = reader.tokens.bracketed("[", lambda: _read_value(reader, depth + 1))
    if len({type for _, type in items}) != 1:
        raise InvalidProgram("an array needs elements, all of one type.", start.position)
    if isinstance(items[0][1], TensorType):
        raise NotModeled("a list of tensors is not modeled.", start.position)
    return [n for numbers, _ in items for n in numbers], SpirvArray(len(items), items[0][1])


def _show_value(numbers: Iterator[int], type: Type, unsigned: bool) -> str:
    if isinstance(type, SpirvArray):
        return f"[{', '.join(_show_value(numbers, part, unsigned) for part in parts_of(type))}]"
    texts = [_show_number(next(numbers), leaf, unsigned) for leaf in leaf_types(type)]
    if isinstance(type, VectorType):
        listed = texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"
        return f"dense<{listed}> : {type}"
    return texts[0] if type == I1 else f"{texts[0]} : {type}"


def _show_number(number: int, type: Type, unsigned: bool) -> str:
    assert isinstance(type, IntegerType)
    if type == I1:
        return "true" if number else "false"
    signed = type.signed if isinstance(type, MarkedInteger) else not unsigned
    return str(as_signed(number, type.width) if signed else number)


def read_indices(reader: Reader) -> tuple[int, ...]:
    """`[0 : i32, 1 : i32]`"""
    start, numbers = reader.tokens.current, reader.tokens.bracketed("[", reader.values.number)
    if any(number.type != I32 for number in numbers):
        raise InvalidProgram("each number here must be an i32, as in [0 : i32].", start.position)
    return tuple(number.unsigned for number in numbers)


def show_indices(indices: object) -> str:
    assert isinstance(indices, tuple)
    return f"[{', '.join(f'{as_signed(index, 32)} : i32' for index in indices)}]"
