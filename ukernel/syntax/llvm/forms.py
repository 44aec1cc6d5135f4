"""The shapes that instructions have in the text. Each form reads its shape and prints it."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.ir.nodes import Constant, Op, Value
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.rules import types_of
from ukernel.ir.types import (
    I1,
    POINTER,
    ArrayType,
    StructType,
    element_of,
    parts_of,
    with_element,
)
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.constants import show_number
from ukernel.syntax.llvm.flags import heading, read_flags, require_float_result
from ukernel.syntax.llvm.lexer import read_index
from ukernel.syntax.llvm.literals import bitcast_for
from ukernel.syntax.llvm.names import Names
from ukernel.syntax.llvm.operands import OperandReader
from ukernel.syntax.llvm.types import begins_type
from ukernel.syntax.tokens import Tokens


class Form:
    """How an op is written. The reader has already taken the result's name and the keyword."""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        raise NotImplementedError

    def show(self, op: Op, names: Names) -> str:
        raise NotImplementedError


class Literal(Form):
    """`7`, `undef` or `{ i8 1, i1 true }`: not an instruction, but written where it is used."""


def _read_pair(source: OperandReader) -> list[Value]:
    left = source.typed_value()
    source.tokens.expect(",")
    return [left, source.value(left.type)]


def _show_pair(op: Op, names: Names) -> str:
    return f"{names.typed(op.operands[0])}, {names.value(op.operands[1])}"


class Binary(Form):
    """`add nsw i8 %a, %b`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        flags = read_flags(source.tokens, definition)
        operands = _read_pair(source)
        return Op(definition, operands, [operands[0].type], flags)

    def show(self, op: Op, names: Names) -> str:
        return f"{heading(op)} {_show_pair(op, names)}"


@dataclass(frozen=True)
class Comparison(Form):
    """`icmp samesign ult i8 %a, %b`"""

    predicates: frozenset[str]
    examples: str

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        attributes = read_flags(source.tokens, definition)
        word = tokens.current.text
        if word not in self.predicates:
            advice = suggestion(word, self.predicates)
            if f"s{word}" in self.predicates:
                advice = f" Did you mean s{word} (signed) or u{word} (unsigned)?"
            elif f"o{word}" in self.predicates:
                advice = f" Did you mean o{word} (false for a NaN) or u{word} (true for a NaN)?"
            raise tokens.expected(f"a comparison such as {self.examples}", advice)
        attributes["predicate"] = tokens.next().text
        operands = _read_pair(source)
        return Op(definition, operands, [with_element(operands[0].type, I1)], attributes)

    def show(self, op: Op, names: Names) -> str:
        return f"{heading(op)} {op.attributes['predicate']} {_show_pair(op, names)}"


class Cast(Form):
    """`zext nneg i8 %a to i16`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        flags = read_flags(source.tokens, definition)
        operand = source.typed_value()
        source.tokens.expect("to")
        return Op(definition, [operand], [source.type()], flags)

    def show(self, op: Op, names: Names) -> str:
        return f"{heading(op)} {names.typed(op.operands[0])} to {op.result.type}"


class Bitcast(Cast):
    """A bitcast that does not go element by element is an op of its own."""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        op = super().read(source, definition)
        types = types_of(op.operands + op.results)
        if all(element_of(type) == POINTER for type in types) and types != [POINTER, POINTER]:
            message = "a bitcast of a vector of pointers is not modeled."
            raise NotModeled(message, source.tokens.previous.position)
        op.definition = definitions(Language.LLVM)[bitcast_for(op.operands[0].type, op.result.type)]
        return op


@dataclass(frozen=True)
class Operands(Form):
    """`select i1 %c, i8 %a, i8 %b`: each operand has a type, and the last is the result's."""

    count: int

    def read(self, source: OperandReader, definition: Definition) -> Op:
        flags = read_flags(source.tokens, definition) if self.count else {}
        operands = read_operands(source, self.count)
        return Op(definition, operands, types_of(operands[-1:]), flags)

    def show(self, op: Op, names: Names) -> str:
        return f"{heading(op)} {show_operands(op, names)}".rstrip()


class Select(Operands):
    """A select with fast-math flags is an op of its own, so that no rewrite overlooks them."""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        first = source.tokens.current
        if first.text not in keywords.FAST_MATH_FLAGS:
            return super().read(source, definition)
        op = super().read(source, definitions(Language.LLVM)["select fast"])
        require_float_result(types_of(op.results), "select", first)
        return op


def read_operands(source: OperandReader, count: int) -> list[Value]:
    operands: list[Value] = []
    for _ in range(count):
        if operands:
            source.tokens.expect(",")
        operands.append(source.typed_value())
    return operands


def show_operands(op: Op, names: Names) -> str:
    return ", ".join(map(names.typed, op.operands))


def has_more(tokens: Tokens) -> bool:
    """Whether a comma follows that does not begin the metadata."""
    return tokens.at(",") and tokens.peek(1).kind != "metadata"


@dataclass(frozen=True)
class Field(Form):
    """`extractvalue { i8, i1 } %s, 0`, and with a second operand, `insertvalue`."""

    inserts: bool

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        operands = read_operands(source, 2 if self.inserts else 1)
        field, indices = operands[0].type, list[int]()
        while not indices or has_more(tokens):
            tokens.expect(",")
            index = read_index(tokens, "the number of a field")
            if not isinstance(field, StructType | ArrayType) or index >= len(parts_of(field)):
                raise InvalidProgram(f"{field} has no field {index}.", tokens.previous.position)
            field = parts_of(field)[index]
            indices.append(index)
        result = operands[0].type if self.inserts else field
        return Op(definition, operands, [result], {"indices": tuple(indices)})

    def show(self, op: Op, names: Names) -> str:
        indices = op.attributes["indices"]
        assert isinstance(indices, tuple)
        return f"{op.spelling} {', '.join([*map(names.typed, op.operands), *map(str, indices)])}"


class Return(Form):
    """`ret i8 %a` or `ret void`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        return Op(definition, [] if source.tokens.accept("void") else [source.typed_value()])

    def show(self, op: Op, names: Names) -> str:
        return f"ret {names.typed(op.operands[0]) if op.operands else 'void'}"


class Branch(Form):
    """`br label %next` or `br i1 %c, label %yes, label %no`: two ops with one keyword."""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens, first = source.tokens, source.tokens.current
        if tokens.at("label"):
            return Op(definition, edges=[source.edge()])
        if first.kind == "local" or not begins_type(first):
            raise tokens.expected("'label' or 'i1'")
        condition = source.typed_value()
        if condition.type != I1:
            message = f"the condition of br must be an i1, not {condition.type}."
            raise InvalidProgram(message, first.position)
        edges = []
        for _ in ("true", "false"):
            tokens.expect(",")
            edges.append(source.edge())
        return Op(definitions(Language.LLVM)["br i1"], [condition], edges=edges)

    def show(self, op: Op, names: Names) -> str:
        return f"br {', '.join([*map(names.typed, op.operands), *map(names.edge, op.edges)])}"


class Switch(Form):
    """`switch i8 %a, label %default [ i8 0, label %zero  i8 1, label %one ]`"""

    def read(self, source: OperandReader, definition: Definition) -> Op:
        tokens = source.tokens
        operand = source.typed_value()
        tokens.expect(",")
        edges = [source.edge()]
        cases: dict[int, None] = {}
        tokens.expect("[")
        while not tokens.accept("]"):
            first = tokens.current
            if not begins_type(first):
                raise tokens.expected("a case or ']'")
            case = source.literal(source.type())
            if not isinstance(case, Constant) or case.type != operand.type:
                message = f"each case must be a number of type {operand.type}."
                raise InvalidProgram(message, first.position)
            if case.number in cases:
                raise InvalidProgram("this number already has a case.", case.position)
            cases[case.number] = None
            tokens.expect(",")
            edges.append(source.edge())
        return Op(definition, [operand], [], {"cases": tuple(cases)}, edges=edges)

    def show(self, op: Op, names: Names) -> str:
        default, *edges = map(names.edge, op.edges)
        type, numbers = op.operands[0].type, op.attributes.get("cases", ())
        assert isinstance(numbers, tuple)
        cases = "".join(
            f" {type} {show_number(number, type)}, {edge} "
            for number, edge in zip(numbers, edges, strict=True)
        )
        return f"switch {names.typed(op.operands[0])}, {default} [{cases}]"


LITERAL = Literal()
BINARY = Binary()
COMPARISON = Comparison(keywords.PREDICATES, "eq or ult")
FLOAT_COMPARISON = Comparison(keywords.FLOAT_PREDICATES, "oeq or ult")
CAST = Cast()
BITCAST = Bitcast()
SELECT = Select(3)
RETURN = Return()
BRANCH = Branch()
SWITCH = Switch()
