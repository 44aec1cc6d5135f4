"""Reads the operands of instructions: names, literals and labels."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.ir.nodes import Block, Constant, Edge, Function, Op, Value
from ukernel.ir.registry import Language, definitions
from ukernel.ir.types import I1, IntegerType, StructType, Type
from ukernel.syntax.llvm.attributes import AttributeReader
from ukernel.syntax.llvm.keywords import CONSTANT_EXPRESSIONS
from ukernel.syntax.llvm.lexer import read_number
from ukernel.syntax.llvm.metadata import MetadataReader
from ukernel.syntax.llvm.scope import Scope
from ukernel.syntax.llvm.types import TypeReader, begins_type
from ukernel.syntax.tokens import Token, Tokens

LITERAL_WORDS = ("true", "false", "undef", "poison", "zeroinitializer")


@dataclass
class ModuleContext:
    """What the body of a function may refer to."""

    tokens: Tokens
    types: TypeReader
    attributes: AttributeReader
    metadata: MetadataReader
    # Every function with a header in the text, intrinsics included.
    functions: dict[str, Function] = field(default_factory=dict)
    variables: set[str] = field(default_factory=set)


class OperandReader:
    def __init__(self, context: ModuleContext) -> None:
        self.context = context
        self.tokens = context.tokens
        self.scope = Scope()

    def type(self) -> Type:
        return self.context.types.read()

    def typed_value(self) -> Value:
        return self.value(self.type())

    def value(self, type: Type) -> Value:
        if self.tokens.current.kind == "local":
            return self.scope.use_value(self.tokens.next(), type)
        return self.literal(type)

    def block(self) -> Block:
        token = self.tokens.current
        if token.kind != "local":
            advice = f" Did you mean %{token.text}?" if token.kind == "word" else ""
            raise self.tokens.expected("the name of a block", advice)
        return self.scope.use_block(self.tokens.next())

    def edge(self) -> Edge:
        """`label %next`. The phis of that block give the edge its arguments later."""
        self.tokens.expect("label")
        return Edge(self.block())

    def literal(self, type: Type) -> Value:
        tokens, token = self.tokens, self.tokens.current
        if token.kind == "number" and isinstance(type, IntegerType):
            # LLVM drops the bits that do not fit.
            number = read_number(tokens)
            constant = _literal("constant", type, token, value=number % (1 << type.width))
            assert isinstance(constant, Constant)
            constant.written_unsigned = number >= 0
            return constant
        if token.text in ("true", "false") and type == I1:
            return _literal("constant", type, tokens.next(), value=int(token.text == "true"))
        if token.text in ("undef", "poison"):
            return _literal(token.text, type, tokens.next())
        if token.text == "zeroinitializer":
            return _zero(type, tokens.next())
        if token.text == "{" and isinstance(type, StructType):
            return self._struct(type)
        raise self._refusal(type)

    def _struct(self, type: StructType) -> Value:
        opening = self.tokens.next()
        mismatch = InvalidProgram(f"these fields do not match the type {type}.", opening.position)
        fields = []
        for index in self.tokens.until("}"):
            if type.fields[index : index + 1] != (self.type(),):
                raise mismatch
            fields.append(self.literal(type.fields[index]))
        if len(fields) != len(type.fields):
            raise mismatch
        return _literal("struct", type, opening, fields)

    def _refusal(self, type: Type) -> InvalidProgram | NotModeled:
        token, following = self.tokens.current, self.tokens.peek(1)
        if token.text in CONSTANT_EXPRESSIONS and following.text in ("(", "nuw", "nsw"):
            return NotModeled("constant expressions are not modeled.", token.position)
        if token.kind == "local":
            return self.tokens.expected("a constant")
        advice = ""
        if token.text in ("true", "false"):
            advice = " Only an i1 can be true or false."
        elif token.text.startswith("0x"):
            advice = f" A hexadecimal integer begins with u0x, as in u{token.text[:20]}."
        elif token.kind == "word" and token.line == self.tokens.previous.line:
            advice = suggestion(token.text, LITERAL_WORDS) or " A name begins with %."
            if begins_type(token):
                advice = " The type is not repeated here."
        return self.tokens.expected(f"a value of type {type}", advice)


def _literal(
    spelling: str, type: Type, token: Token, fields: Sequence[Value] = (), **attributes: Hashable
) -> Value:
    definition = definitions(Language.LLVM)[spelling]
    return Op(definition, fields, [type], attributes, position=token.position).result


def _zero(type: Type, token: Token) -> Value:
    if isinstance(type, StructType):
        return _literal("struct", type, token, [_zero(field, token) for field in type.fields])
    return _literal("constant", type, token, value=0)


def is_same_value(one: Value, other: Value) -> bool:
    """Whether they are one value, or literals that are written alike."""
    if one is other or not (one.is_literal and other.is_literal):
        return one is other
    assert one.op is not None and other.op is not None
    alike = one.op.definition is other.op.definition and one.op.attributes == other.op.attributes
    return alike and all(map(is_same_value, one.op.operands, other.op.operands))
