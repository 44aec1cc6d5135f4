"""The attributes that give a constant its value: integers, floats, and dense lists of either."""

import re
from collections.abc import Sequence
from math import isfinite, prod
from typing import NamedTuple

from ukernel.ir import types as ir
from ukernel.ir.errors import InvalidProgram, NotModeled, Position
from ukernel.ir.floats import bits_of, show_float, value_of
from ukernel.ir.nodes import Constant, Op
from ukernel.syntax.mlir.attributes import AttributeReader, read_integer, show_number
from ukernel.syntax.mlir.lexer import read_number
from ukernel.syntax.mlir.types import show_type
from ukernel.syntax.tokens import Token, Tokens


class Literal(NamedTuple):
    """`value` is as the meaning `constant` takes it: the bits of all elements, or of each."""

    value: int | tuple[int, ...]
    type: ir.Type

    def value_as(self, type: ir.Type, position: Position | None) -> int | tuple[int, ...]:
        """In the llvm dialect, a constant may be written at another type than the one it has."""
        value, written = self
        if isinstance(written, ir.IntegerType) and isinstance(type, ir.IntegerType):
            # MLIR's translation cuts or extends the number.
            assert isinstance(value, int)
            number = value if written == ir.I1 else ir.as_signed(value, written.width)
            return number % (1 << type.width)
        if written == type or (as_tensor(written) == as_tensor(type) and as_tensor(type).shape):
            return value
        message = f"a value of {show_type(written)} cannot be one of {show_type(type)}."
        counts = {prod(size or 0 for size in as_tensor(each).shape) for each in (written, type)}
        if isinstance(written, ir.IntegerType) or len(counts) > 1:
            raise InvalidProgram(message, position)
        raise NotModeled(f"{show_type(written)} as {show_type(type)} is not modeled.", position)


def as_tensor(type: ir.Type) -> ir.TensorType:
    """Arrays of arrays are written as one tensor."""
    if isinstance(type, ir.ArrayType):
        inner = as_tensor(type.element)
        return ir.TensorType((type.length, *inner.shape), inner.element)
    if isinstance(type, ir.VectorType | ir.TensorType):
        return ir.TensorType(type.shape, type.element)
    return ir.TensorType((), type)


def read_literal(values: AttributeReader) -> Literal:
    """`true`, `5 : i8`, `1.5 : f32`, `0x7C00 : f16` or `dense<[1, 2]> : vector<2xi8>`"""
    tokens = values.tokens
    if values.at_alias:
        with values.visiting(values.skip()):
            return read_literal(values)
    if tokens.at("dense"):
        return _read_dense(values)
    mark = tokens.mark()
    tokens.accept("-")
    if number := tokens.accept_kind("float") or tokens.accept_kind("number"):
        untyped = ir.FloatType(64) if number.kind == "float" else ir.IntegerType(64)
        type = values.types.read() if tokens.accept(":") else untyped
        if isinstance(type, ir.FloatType):
            with values.visiting(mark):
                return Literal(_read_float(tokens, type), type)
    tokens.rewind(mark)
    return Literal(*values.number())


def _read_float(tokens: Tokens, type: ir.FloatType) -> int:
    minus, token = tokens.accept("-"), tokens.current
    if tokens.accept_kind("float"):
        # MLIR too rounds twice: to an f64, and then to the type.
        return bits_of(-float(token.text) if minus else float(token.text), type.width)
    bits = read_number(tokens)
    if not token.text.startswith("0x"):
        raise token.invalid(f"an {type} needs a decimal point, as in 1.0.")
    if minus:
        raise minus.invalid("the bits of a float cannot have a minus sign.")
    if bits >> type.width:
        raise token.invalid(f"these bits do not fit in {type}.")
    return bits


def _read_dense(values: AttributeReader) -> Literal:
    tokens = values.tokens
    start = tokens.next()
    tokens.require("<")
    inside = tokens.mark() + 1
    tokens.skip_group()
    tokens.expect(":")
    type = values.types.read()
    if isinstance(type, ir.MemRefType):
        raise start.not_modeled("a constant memref is not modeled.")
    if not isinstance(type, ir.VectorType | ir.TensorType) or isinstance(type, ir.ShapeType):
        raise start.invalid(f"dense<...> makes a vector or a tensor, not {show_type(type)}.")
    if None in type.shape:
        raise start.invalid(f"dense<...> needs every size of {type}.")
    return Literal(read_dense_elements(values, inside, type, start), type)


def read_dense_elements(
    values: AttributeReader, inside: int, type: ir.VectorType | ir.TensorType, start: Token
) -> int | tuple[int, ...]:
    """What stands in `dense<...>`, at the mark `inside`."""
    tokens = values.tokens
    assert isinstance(type.element, ir.IntegerType | ir.FloatType)
    shape = tuple(size or 0 for size in type.shape)
    with values.visiting(inside):
        if tokens.current.kind == "string":
            width = type.element.width
            stored = 64 if ir.is_index(type.element) else width
            numbers = [each % (1 << width) for each in _unpack(tokens.next(), prod(shape), stored)]
        elif tokens.at(">") and 0 in shape:
            numbers = []
        else:
            numbers = _read_nested(tokens, shape if tokens.at("[") else (), type.element)
        tokens.expect(">")
    if len(set(numbers)) <= 1:
        return numbers[0] if numbers and 0 not in shape else 0
    if len(numbers) > ir.MAX_ELEMENTS:
        raise start.not_modeled(f"a list of more than {ir.MAX_ELEMENTS:,} elements is not modeled.")
    return tuple(numbers)


def _read_nested(
    tokens: Tokens, shape: tuple[int, ...], type: ir.IntegerType | ir.FloatType
) -> list[int]:
    start = tokens.current
    if shape:
        rows = tokens.bracketed("[", lambda: _read_nested(tokens, shape[1:], type))
        if len(rows) != shape[0]:
            message = f"the type calls for {shape[0]} in this list, but it holds {len(rows)}."
            raise start.invalid(message)
        if not rows and shape[1:]:
            raise start.invalid("write dense<> where there is no element.")
        return [number for row in rows for number in row]
    if isinstance(type, ir.FloatType):
        return [_read_float(tokens, type)]
    if type == ir.I1 and start.text in ("true", "false"):
        return [int(tokens.next().text == "true")]
    return [read_integer(tokens, type)]


def _unpack(token: Token, count: int, width: int) -> list[int]:
    """`"0x0100"`: the bytes of one element or of all, lowest first. Eight i1 share a byte."""
    if not re.fullmatch(r'"0x(?:[0-9A-Fa-f]{2})*"', token.text):
        raise token.invalid('expected bytes in hexadecimal, such as "0x01FF".')
    data, size = bytes.fromhex(token.text[3:-1]), (width + 7) // 8
    if width == 1 and data in (b"\x00", b"\xff"):
        return [data[0] & 1]
    if width == 1 and len(data) == (count + 7) // 8:
        return [data[at // 8] >> at % 8 & 1 for at in range(count)]
    if width == 1 or len(data) not in (size, size * count):
        raise token.invalid("these bytes are too many or too few for the type.")
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    return [int.from_bytes(chunk, "little") % (1 << width) for chunk in chunks]


def show_literal(op: Op) -> str:
    """The value of a constant op, with its type."""
    if isinstance(op.result, Constant):
        return show_number(op.result)
    value, type = op.attributes["value"], op.result.type
    assert isinstance(value, int | tuple)
    if not isinstance(type, ir.VectorType | ir.TensorType):
        assert isinstance(value, int)
        return f"{_show_element(value, type)} : {type}"
    if 0 in type.shape:
        return f"dense<> : {type}"
    if isinstance(value, int):
        return f"dense<{_show_element(value, type.element)}> : {type}"
    texts: Sequence[str] = [_show_element(bits, type.element) for bits in value]
    for size in reversed(type.shape):
        assert size is not None
        texts = [f"[{', '.join(texts[at : at + size])}]" for at in range(0, len(texts), size)]
    return f"dense<{texts[0]}> : {type}"


def _show_element(bits: int, type: ir.Type) -> str:
    if isinstance(type, ir.FloatType):
        return _show_float(bits, type.width)
    assert isinstance(type, ir.IntegerType)
    return ("false", "true")[bits] if type == ir.I1 else str(ir.as_signed(bits, type.width))


def _show_float(bits: int, width: int) -> str:
    """MLIR insists on a decimal point, and has only the bits for infinity and NaN."""
    if not isfinite(value_of(bits, width)):
        return f"0x{bits:X}"
    text = show_float(bits, width)
    return text if "." in text else text.replace("e", ".0e")
