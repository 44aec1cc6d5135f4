"""The names of one function, while it is read. Values and blocks share them."""

from __future__ import annotations

from ukernel.ir.errors import InvalidProgram, Position, suggestion
from ukernel.ir.nodes import Block, Value
from ukernel.ir.types import Type, is_same_type
from ukernel.syntax.llvm.lexer import key_of
from ukernel.syntax.tokens import Token


class Scope:
    """A name may be used before it is defined. The first use then makes its Value or Block."""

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
