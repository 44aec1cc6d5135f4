"""Reads types. One that is valid but has no place in our IR yet raises NotModeled."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.ir.types import MAX_WIDTH, IntegerType, StructType, Type
from ukernel.syntax.llvm.keywords import FLOAT_TYPES, OTHER_TYPES
from ukernel.syntax.llvm.lexer import key_of, spell_local
from ukernel.syntax.llvm.outline import Entity, require_end
from ukernel.syntax.tokens import Token, Tokens

LLVM_MAX_WIDTH = 2**23
MAX_NESTING = 16
MAX_FIELDS = 1024

_INTEGER = re.compile("i([0-9]+)")
_COMMON = {f"i{width}": IntegerType(width) for width in range(1, 129)}
_NOT_MODELED = {
    "ptr": "pointers are not modeled.",
    "[": "arrays are not modeled.",
    "<": "vectors are not modeled.",
    **dict.fromkeys(FLOAT_TYPES, "floating-point numbers are not modeled."),
    **{word: f"values of type {word} are not modeled." for word in OTHER_TYPES},
}


@dataclass(frozen=True)
class NamedStructType(StructType):
    """`%pair = type { i8, i8 }` is a type of its own, not another name for `{ i8, i8 }`."""

    name: str = ""

    def __str__(self) -> str:
        return f"%{spell_local(self.name)}"


def begins_type(token: Token) -> bool:
    return (
        token.text in _NOT_MODELED
        or token.text in ("void", "{")
        or token.kind == "local"
        or bool(_INTEGER.fullmatch(token.text))
    )


def show_result(types: Sequence[Type]) -> str:
    return str(types[0]) if types else "void"


class TypeReader:
    def __init__(self, tokens: Tokens, definitions: dict[str | int, Entity]) -> None:
        self.tokens = tokens
        self._definitions = definitions
        self._named: dict[str | int, Type | NotModeled] = {}

    def read_result(self) -> list[Type]:
        """What a function returns: one type, or none for `void`."""
        return [] if self.tokens.accept("void") else [self.read()]

    def read(self, depth: int = 0) -> Type:
        first = self.tokens.current
        if type := _COMMON.get(first.text):
            self.tokens.next()
            return self._unless_pointer(type, first)
        if depth > MAX_NESTING:
            raise _too_large(first)
        if first.text == "{":
            return self._unless_pointer(StructType(self._fields(depth)), first)
        if first.kind == "local":
            return self._unless_pointer(self._look_up(self.tokens.next(), depth), first)
        if match := _INTEGER.fullmatch(first.text):
            return self._unless_pointer(
                _integer(match[1].lstrip("0") or "0", self.tokens.next()), first
            )
        raise self._refusal()

    def _unless_pointer(self, type: Type, first: Token) -> Type:
        """LLVM still reads `i8*`, the old way to write `ptr`."""
        if self.tokens.current.text in ("*", "addrspace"):
            raise NotModeled(_NOT_MODELED["ptr"], first.position)
        return type

    def _refusal(self) -> InvalidProgram | NotModeled:
        token = self.tokens.current
        if token.text == "<" and self.tokens.peek(1).text == "{":
            return NotModeled("packed structs are not modeled.", token.position)
        if token.text in _NOT_MODELED:
            return NotModeled(_NOT_MODELED[token.text], token.position)
        if token.text == "void":
            return InvalidProgram("no value can have the type void.", token.position)
        advice = ""
        if re.fullmatch("[usI][0-9]{1,4}", token.text):
            advice = f" Did you mean i{token.text[1:]}?"
        elif token.kind == "word":
            advice = suggestion(token.text, ["void", "ptr", "float", "double"])
        return self.tokens.expected("a type such as i8", advice)

    def _fields(self, depth: int) -> tuple[Type, ...]:
        opening = self.tokens.current
        fields = level = self.tokens.bracketed("{", lambda: self.read(depth + 1))
        # Named types can double in size with each line, so look at one level at a time.
        for _ in range(MAX_NESTING):
            if len(level) > MAX_FIELDS:
                break
            level = [each for type in level if isinstance(type, StructType) for each in type.fields]
            if not level:
                return tuple(fields)
        raise _too_large(opening)

    def _look_up(self, token: Token, depth: int) -> Type:
        key = key_of(token)
        if key not in self._definitions:
            message = f"expected a type such as i8 before {token.text}."
            if self._definitions:
                known = [entity.first.text for entity in self._definitions.values()]
                message = f"no type is called {token.text}.{suggestion(token.text, known)}"
            raise InvalidProgram(message, token.position)
        if key not in self._named:
            # This stands for the type while it is being read, in case it contains itself.
            self._named[key] = NotModeled("a struct that contains itself is not modeled.")
            mark = self.tokens.mark()
            try:
                self._named[key] = self._definition(self._definitions[key], str(key), depth)
            except NotModeled as reason:
                self._named[key] = reason
            self.tokens.rewind(mark)
        type = self._named[key]
        if isinstance(type, NotModeled):
            raise NotModeled(type.message, token.position)
        return type

    def _definition(self, entity: Entity, name: str, depth: int) -> Type:
        self.tokens.rewind(entity.start + len(["%name", "=", "type"]))
        if self.tokens.at("opaque"):
            raise NotModeled("opaque structs are not modeled.")
        is_struct = self.tokens.at("{")
        type = (
            NamedStructType(self._fields(depth), name=name) if is_struct else self.read(depth + 1)
        )
        require_end(self.tokens, entity)
        return type


def _integer(digits: str, token: Token) -> IntegerType:
    if len(digits) > len(str(LLVM_MAX_WIDTH)) or not 1 <= int(digits) <= LLVM_MAX_WIDTH:
        raise InvalidProgram(f"an integer has from 1 to {LLVM_MAX_WIDTH} bits.", token.position)
    if int(digits) > MAX_WIDTH:
        raise NotModeled(f"integers of over {MAX_WIDTH} bits are not modeled.", token.position)
    return IntegerType(int(digits))


def _too_large(token: Token) -> NotModeled:
    limits = f"over {MAX_NESTING} levels or {MAX_FIELDS} fields"
    return NotModeled(f"structs with {limits} are not modeled.", token.position)
