"""Reads the operands of instructions: names, literals and labels."""

from dataclasses import dataclass, field

from ukernel.ir.errors import InvalidProgram, Position, suggestion
from ukernel.ir.nodes import Block, Edge, Function, Global, Value
from ukernel.ir.types import Type, is_same_type
from ukernel.syntax.llvm.attributes import AttributeReader
from ukernel.syntax.llvm.lexer import key_of, name_of, spell_global
from ukernel.syntax.llvm.literals import LiteralReader
from ukernel.syntax.llvm.metadata import MetadataReader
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


class Scope:
    """The names of one function, which values and blocks share.

    A name may be used before it is defined. The first use then makes its Value or Block.
    """

    def __init__(self) -> None:
        self._defined: dict[str | int, Value | Block] = {}
        self._awaited: dict[str | int, tuple[Value | Block, Token]] = {}
        self._next_number = 0

    def use_value(self, token: Token, type: Type) -> Value:
        key = key_of(token)
        found = self._defined.get(key) or self._awaited.setdefault(key, (Value(type), token))[0]
        return _as_value(found, type, token)

    def use_block(self, token: Token) -> Block:
        key = key_of(token)
        found = self._defined.get(key) or self._awaited.setdefault(key, (Block(), token))[0]
        if isinstance(found, Value):
            raise _not_a_block(token)
        return found

    def define_value(self, token: Token | None, value: Value, position: Position) -> Value:
        """Name a value. If the name was used earlier, keep the Value that this returns instead."""
        key = self._claim(token)
        if key in self._awaited:
            awaited, use = self._awaited.pop(key)
            if isinstance(awaited, Block):
                raise _not_a_block(use)
            _as_value(value, awaited.type, use)
            awaited.owner = value.owner
            value = awaited
        value.name, value.position = str(key), position
        self._defined[key] = value
        return value

    def define_block(self, token: Token | None, position: Position) -> Block:
        key = self._claim(token)
        block = Block()
        if key in self._awaited:
            awaited, use = self._awaited.pop(key)
            if isinstance(awaited, Value):
                raise _not_a_value(use)
            block = awaited
        block.label, block.position = str(key), position
        self._defined[key] = block
        return block

    def take_free_values(self) -> list[Value]:
        """The values that were used and never defined. They become the arguments of a snippet."""
        free = []
        for key, (awaited, use) in list(self._awaited.items()):
            if isinstance(awaited, Value):
                awaited.name, awaited.position = str(key), use.position
                free.append(awaited)
                del self._awaited[key]
        return free

    def close(self) -> None:
        """Complain of the first name that was used and never defined."""
        for awaited, use in self._awaited.values():
            kind = type(awaited)
            known = [str(key) for key, each in self._defined.items() if isinstance(each, kind)]
            advice = suggestion(use.text[1:], known).replace("mean ", "mean %")
            if isinstance(awaited, Block):
                raise use.invalid(f"no block is called {use.text}.{advice}")
            raise use.invalid(f"{use.text} is never defined.{advice}")

    def _claim(self, token: Token | None) -> str | int:
        """What has no name takes the next number. Numbers may skip ahead, but never go back."""
        key = key_of(token) if token else ""
        if token is None or key == "":
            key = self._next_number
        elif key in self._defined:
            position = self._defined[key].position
            assert position is not None
            message = f"%{key} is already defined on line {position.line}."
            if isinstance(key, int) and isinstance(self._defined[key], Block):
                message = f"%{key} is already the number of the block on line {position.line}."
            raise token.invalid(message)
        elif isinstance(key, int) and key < self._next_number:
            message = f"numbered names must rise, so this one must be %{self._next_number} or more."
            raise token.invalid(message)
        if isinstance(key, int):
            self._next_number = key + 1
        return key


def _as_value(found: Value | Block, type: Type, use: Token) -> Value:
    if isinstance(found, Block):
        raise _not_a_value(use)
    if found.type is not type and not is_same_type(found.type, type):
        raise use.invalid(f"{use.text} has the type {found.type}, but here it is used as {type}.")
    return found


def _not_a_value(use: Token) -> InvalidProgram:
    return use.invalid(f"{use.text} is a block, but here it is used as a value.")


def _not_a_block(use: Token) -> InvalidProgram:
    return use.invalid(f"{use.text} is a value, but here it is used as a block.")
