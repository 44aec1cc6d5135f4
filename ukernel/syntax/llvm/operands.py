"""Reads the operands of instructions: names, literals and labels."""

from __future__ import annotations

from dataclasses import dataclass, field

from ukernel.ir.errors import suggestion
from ukernel.ir.nodes import Block, Edge, Function, Global, Value
from ukernel.ir.types import Type
from ukernel.syntax.llvm.attributes import AttributeReader
from ukernel.syntax.llvm.lexer import name_of, spell_global
from ukernel.syntax.llvm.literals import LiteralReader
from ukernel.syntax.llvm.metadata import MetadataReader
from ukernel.syntax.llvm.scope import Scope
from ukernel.syntax.llvm.types import TypeReader
from ukernel.syntax.tokens import Token, Tokens


@dataclass
class ModuleContext:
    """What the body of a function may refer to."""

    tokens: Tokens
    types: TypeReader
    attributes: AttributeReader
    metadata: MetadataReader
    # Every function with a header in the text, intrinsics included.
    functions: dict[str, Function] = field(default_factory=dict)
    # The names of all variables, and those of them that have been read.
    variables: set[str] = field(default_factory=set)
    globals: dict[str, Global] = field(default_factory=dict)

    def require_symbol(self, token: Token) -> None:
        name = name_of(token)
        if name in self.functions and name.startswith("llvm."):
            raise token.invalid("an intrinsic has no address.")
        if name not in self.variables and name not in self.functions:
            advice = suggestion(token.text, map(spell_global, [*self.variables, *self.functions]))
            raise token.invalid(f"{token.text} is never defined.{advice}")


class OperandReader:
    def __init__(self, context: ModuleContext) -> None:
        self.context = context
        self.tokens = context.tokens
        self.scope = Scope()
        self.literal = LiteralReader(context.types, self._use_global).read

    def _use_global(self, token: Token) -> None:
        self.context.require_symbol(token)
        if (variable := self.context.globals.get(name_of(token))) and variable.not_modeled:
            raise token.not_modeled(variable.not_modeled.message)

    def type(self) -> Type:
        return self.context.types.read_of_value()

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


def is_same_value(one: Value, other: Value) -> bool:
    """Whether they are one value, or literals that are written alike."""
    if one is other or not (one.is_literal and other.is_literal):
        return one is other
    assert one.op is not None and other.op is not None
    alike = one.op.definition is other.op.definition and one.op.attributes == other.op.attributes
    return alike and all(map(is_same_value, one.op.operands, other.op.operands))
