"""MLIR's spelling of types."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.ir.types import INDEX, MAX_WIDTH, IntegerType, StructType, Type
from ukernel.syntax.mlir.catalog import DIALECTS
from ukernel.syntax.tokens import Token, Tokens

_INTEGER = re.compile(r"([su]?)i0*([0-9]+)")
_FLOAT = re.compile(r"f(16|32|64|80|128)|bf16|tf32|f[468]E[0-9]M[0-9][A-Z0-9]*")
_UNMODELED = ("tensor", "memref", "vector", "complex", "tuple", "none")
_WIDEST_VALID = (1 << 24) - 1


class TypeReader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        # The types that one token spells: aliases, and the integers seen so far.
        self._known: dict[str, Type] = {"index": INDEX}
        self._unmodeled_aliases: dict[str, str] = {}

    def read(self) -> Type:
        tokens, token = self.tokens, self.tokens.current
        if token.text not in self._known:
            if token.text in ("!llvm.struct", "struct"):
                return self._struct()
            self._known[token.text] = self._integer(token)
        return self._known[tokens.next().text]

    def read_several(self) -> list[Type]:
        """`i8, i1`"""
        types = [self.read()]
        while self.tokens.accept(","):
            types.append(self.read())
        return types

    def read_results(self) -> list[Type]:
        """What follows an arrow: `i8`, `(i8, i1)` or `()`."""
        return self.tokens.bracketed("(", self.read) if self.tokens.at("(") else [self.read()]

    def read_signature(self) -> tuple[list[Type], list[Type]]:
        """`(i8, i8) -> i1`"""
        arguments = self.tokens.bracketed("(", self.read)
        self.tokens.expect("->")
        return arguments, self.read_results()

    def read_alias(self) -> None:
        """`!byte = i8`"""
        name = self.tokens.next()
        if name.text in self._known or name.text in self._unmodeled_aliases:
            raise InvalidProgram(f"the alias {name.text} is defined twice.", name.position)
        self.tokens.expect("=")
        start = self.tokens.mark()
        try:
            self._known[name.text] = self.read()
        except NotModeled as reason:
            self._unmodeled_aliases[name.text] = reason.message
            self.tokens.rewind(start)
            self.skip()

    def skip(self) -> None:
        """Pass over any type, modeled or not."""
        tokens = self.tokens
        while tokens.at("("):
            tokens.skip_group()
            if not tokens.accept("->"):
                return
        if tokens.current.kind not in ("word", "bang"):
            raise tokens.expected("a type, such as i8")
        tokens.next()
        if tokens.at("<"):
            tokens.skip_group()

    def _integer(self, token: Token) -> Type:
        match = _INTEGER.fullmatch(token.text)
        if not match:
            raise self._refusal(token)
        if len(match[2]) > 8 or int(match[2]) > _WIDEST_VALID:
            raise InvalidProgram(f"an integer has at most {_WIDEST_VALID} bits.", token.position)
        if match[1]:
            message = f"integer types with a sign, such as {token.text}, are not modeled."
            raise NotModeled(message, token.position)
        if not 0 < int(match[2]) <= MAX_WIDTH:
            message = f"{token.text} is not modeled: integers have 1 to {MAX_WIDTH} bits here."
            raise NotModeled(message, token.position)
        return IntegerType(int(match[2]))

    def _refusal(self, token: Token) -> InvalidProgram | NotModeled:
        name, position = token.text, token.position
        if name in self._unmodeled_aliases:
            return NotModeled(self._unmodeled_aliases[name], position)
        if _FLOAT.fullmatch(name):
            return NotModeled(f"floating-point types such as {name} are not modeled.", position)
        if name in _UNMODELED:
            return NotModeled(f"{name} types are not modeled.", position)
        if name == "(":
            return NotModeled("a function as a value is not modeled.", position)
        if token.kind != "bang":
            advice = suggestion(name, ("index", *_UNMODELED)) if token.kind == "word" else ""
            return self.tokens.expected("a type, such as i8", advice)
        if name[1:].partition(".")[0] in DIALECTS:
            return NotModeled(f"the type {name} is not modeled.", position)
        return InvalidProgram(f"the type {name} is not defined.", position)

    def _struct(self) -> Type:
        tokens = self.tokens
        start = tokens.next()
        too_rich = NotModeled("only plain structs of integers are modeled.", start.position)

        def field() -> Type:
            token = tokens.current
            if token.text in ("ptr", "struct", "array", "!llvm.struct"):
                raise too_rich
            type = self.read()
            if type == INDEX:
                raise NotModeled("a struct that holds an index is not modeled.", token.position)
            if not isinstance(type, IntegerType):
                raise too_rich
            return type

        tokens.expect("<")
        if tokens.at("packed") or tokens.current.kind == "string":
            raise too_rich
        fields = tokens.bracketed("(", field)
        tokens.expect(">")
        if not fields:
            raise too_rich
        return StructType(tuple(fields))


def show_type(type: Type) -> str:
    if isinstance(type, StructType):
        return f"!llvm.struct<({show_types(type.fields)})>"
    return str(type)


def show_types(types: Iterable[Type]) -> str:
    return ", ".join(map(show_type, types))


def show_results(types: Sequence[Type]) -> str:
    return show_type(types[0]) if len(types) == 1 else f"({show_types(types)})"
