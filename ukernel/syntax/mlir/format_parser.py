"""Turns the text of a format into a list of directives. `format.py` describes the language."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from ukernel.ir.errors import InvalidProgram, InvalidRequest, Position
from ukernel.ir.types import INDEX, Type
from ukernel.syntax.mlir.directives import Attribute, Directive, Output, ResultList
from ukernel.syntax.mlir.form import TypeLimit
from ukernel.syntax.mlir.types import show_type

if TYPE_CHECKING:
    from ukernel.syntax.mlir.draft import Draft
    from ukernel.syntax.mlir.reader import Reader

# In `type(...)`, these stand for all the operands and for all the results.
WHOLE = ("operands", "results")


class Literal(Directive):
    """A word or a sign in backquotes."""

    def __init__(self, text: str) -> None:
        self.text, self.is_punctuation = text, not text[0].isalpha()
        self.opens, self.closes = text in ("<", "(", "{", "["), text in (">", ")", "}", "]", ",")

    def is_next(self, reader: Reader) -> bool:
        return reader.tokens.at(self.text)

    def read(self, reader: Reader, draft: Draft) -> None:
        reader.tokens.expect(self.text)

    def write(self, out: Output) -> None:
        """A bracket holds on to what is inside it, and to a word or a value before it."""
        holds_on = self.closes or (self.opens and not out.after_punctuation)
        out.text += self.text if holds_on else out.gap + self.text
        out.gap, out.after_punctuation = "" if self.opens else " ", self.is_punctuation


class Colon(Literal):
    """The colon before a type. It is often forgotten, so it has a message of its own."""

    def read(self, reader: Reader, draft: Draft) -> None:
        reader.expect_colon(draft)


class NoSpace(Directive):
    """Empty backquotes."""

    def write(self, out: Output) -> None:
        out.gap = ""


class Operands(Directive):
    """`%a`, or `%a, %b`. `arity` is "", "?", "*" or "+", as in a regular expression."""

    # The bracket that follows in the format, if one does.
    closing = ""

    def __init__(self, name: str, arity: str, type: Type | None) -> None:
        self.name, self.arity, self.type = name, arity, type

    def is_next(self, reader: Reader) -> bool:
        # A number is no operand. To try it gives the message that says so.
        return reader.tokens.current.kind in ("value", "number")

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        if self.closing and (
            self.arity == "*" or (self.arity == "+" and not tokens.at(self.closing))
        ):
            uses = [reader.use() for _ in tokens.until(self.closing)]
            tokens.rewind(tokens.mark() - 1)
        elif self.arity in ("?", "*") and not self.is_next(reader):
            uses = []
        else:
            uses = reader.uses() if self.arity in ("*", "+") else [reader.use()]
        if self.type is None:
            draft.named_uses[self.name] = uses
        else:
            # At once, so that its fault is reported before any in a region that follows.
            type = reader.types.index if self.type is INDEX else self.type
            draft.named_operands[self.name] = reader.resolve(uses, [type] * len(uses))

    def omit(self, draft: Draft) -> None:
        draft.named_uses[self.name] = []

    def is_present(self, out: Output) -> bool:
        return bool(out.values[self.name])

    def write(self, out: Output) -> None:
        out.add(out.printer.values(out.values[self.name]))


def require_limit(
    limit: TypeLimit, types: Sequence[Type], spelling: str, position: Position | None
) -> None:
    for type in types:
        if not limit.allows(type):
            message = f"{spelling} needs {limit.words} here, not {show_type(type)}."
            raise InvalidProgram(message, position)


class Types(Directive):
    """`type($a)`"""

    def __init__(self, name: str, arity: str, limit: TypeLimit | None) -> None:
        self.name, self.arity, self.limit = name, arity, limit

    def read(self, reader: Reader, draft: Draft) -> None:
        start = reader.tokens.current
        if draft.named_uses.get(self.name) == []:
            types = []
        else:
            types = (
                [reader.types.read()] if self.arity in ("", "?") else reader.types.read_several()
            )
        if self.limit:
            require_limit(self.limit, types, draft.definition.spelling, start.position)
        draft.named_types[self.name] = types

    def omit(self, draft: Draft) -> None:
        draft.named_types[self.name] = []

    def is_present(self, out: Output) -> bool:
        return bool(out.values[self.name])

    def write(self, out: Output) -> None:
        out.add(out.printer.types(out.values[self.name]))


class FunctionalType(Directive):
    """`functional-type($a, $b)`, which is written as in `(i8, i8) -> i1`."""

    def __init__(self, inputs: str, outputs: str) -> None:
        self.inputs, self.outputs = inputs, outputs

    def read(self, reader: Reader, draft: Draft) -> None:
        types = draft.named_types
        types[self.inputs], types[self.outputs] = reader.types.read_signature()

    def write(self, out: Output) -> None:
        out.add(out.printer.functional_type(out.values[self.inputs], out.values[self.outputs]))


class AttributeDictionary(Directive):
    """`attr-dict`: the directives that have no place of their own."""

    def __init__(self, unplaced: Sequence[Directive]) -> None:
        self.unplaced = unplaced

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()

    def write(self, out: Output) -> None:
        entries = []
        for directive in self.unplaced:
            entries += directive.entries(out.printer, out.op)
        if entries:
            out.add(f"{{{', '.join(entries)}}}")


class OptionalGroup(Directive):
    """`( ... )?`"""

    def __init__(
        self, first: Literal | Operands, parts: list[Directive], anchor: Directive
    ) -> None:
        self.first, self.parts, self.anchor = first, parts, anchor

    def read(self, reader: Reader, draft: Draft) -> None:
        if self.first.is_next(reader):
            for part in self.parts:
                part.read(reader, draft)
        else:
            self.omit(draft)

    def omit(self, draft: Draft) -> None:
        for part in self.parts:
            part.omit(draft)

    def write(self, out: Output) -> None:
        if self.anchor.is_present(out):
            for part in self.parts:
                part.write(out)


class FormatParser:
    """A recursive-descent parser. Its errors are for whoever defines the op."""

    def __init__(
        self,
        text: str,
        arities: Mapping[str, str],
        directives: Mapping[str, Directive],
        type_rules: Mapping[str, object],
    ) -> None:
        self.text, self.arities = text, arities
        self.directives, self.type_rules = directives, type_rules
        self.tokens: list[str] = re.findall(r"`[^`]*`|\$?\w[\w-]*|\S", text)[::-1]
        # The operands that the text has a place for, and the names whose types it writes.
        self.placed: set[str] = set()
        self.typed: set[str] = set()
        self.has_dictionary = False
        self.unplaced = list(directives.values())

    def fault(self, complaint: str) -> InvalidRequest:
        return InvalidRequest(f'the format "{self.text}" {complaint}')

    def parse(self) -> list[Directive]:
        parts, anchor = self._sequence()
        if self.tokens or anchor:
            raise self.fault(f"has a {'^' if anchor else ')'} outside an optional group.")
        return parts

    def _accept(self, text: str) -> bool:
        return self.tokens[-1:] == [text] and bool(self.tokens.pop())

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise self.fault(f"lacks a {text} before {self._next()}.")

    def _next(self) -> str:
        return self.tokens.pop() if self.tokens else "its end"

    def _sequence(self) -> tuple[list[Directive], Directive | None]:
        parts, anchor = [], None
        while self.tokens and self.tokens[-1] != ")":
            parts.append(self._part())
            if self._accept("^"):
                anchor = parts[-1]
        for at, (part, following) in enumerate(pairwise(parts)):
            if isinstance(part, Operands) and isinstance(following, Literal):
                part.closing = following.text if following.text in (")", "]") else ""
            is_colon = isinstance(part, Literal) and part.text == ":"
            if is_colon and not isinstance(following, Literal | Attribute):
                parts[at] = Colon(":")
        return parts, anchor

    def _part(self) -> Directive:
        token = self._next()
        if token.startswith("`") and len(token) > 1:
            return Literal(token[1:-1]) if token[1:-1] else NoSpace()
        if token.startswith("$"):
            return self._variable(token[1:])
        if token == "(":
            return self._optional_group()
        if token == "attr-dict":
            self.has_dictionary = True
            return AttributeDictionary(self.unplaced)
        if token == "type":
            (name,) = self._arguments(1)
            limit = rule if isinstance(rule := self.type_rules.get(name), TypeLimit) else None
            return Types(name, self.arities.get(name, "*"), limit)
        if token == "functional-type":
            return FunctionalType(*self._arguments(2))
        if token == "custom":
            return self._custom()
        raise self.fault(f"cannot have {token}. A word or a sign of the op stands in backquotes.")

    def _variable(self, name: str) -> Directive:
        if name in self.placed and name in self.arities and name not in self.directives:
            raise self.fault(f"has ${name} twice. Each operand needs a name of its own.")
        self.placed.add(name)
        if directive := self.directives.get(name):
            directive.has_place = True
            self.unplaced[:] = (each for each in self.unplaced if each is not directive)
            self.typed.add("results" if isinstance(directive, ResultList) else name)
            return directive
        if name not in self.arities:
            raise self.fault(f"has ${name}, which is not declared.")
        type = rule if isinstance(rule := self.type_rules.get(name), Type) else None
        return Operands(name, self.arities[name], type)

    def _custom(self) -> Directive:
        """`custom<Name>`. In parentheses follow the operands and the types that it reads."""
        self._expect("<")
        directive = self._variable(self._next())
        self._expect(">")
        if self._accept("("):
            while not self._accept(")"):
                self._part()
                self._accept(",")
        return directive

    def _arguments(self, count: int) -> list[str]:
        names = []
        for sign in "(" + "," * (count - 1):
            self._expect(sign)
            token = self._next()
            if token not in WHOLE and not (token.startswith("$") and token[1:] in self.arities):
                raise self.fault(f"asks for the type of {token}, which is no operand or result.")
            names.append(token.removeprefix("$"))
        self._expect(")")
        self.typed.update(names)
        return names

    def _optional_group(self) -> Directive:
        parts, anchor = self._sequence()
        self._expect(")")
        self._expect("?")
        if anchor is None:
            raise self.fault("has an optional group in which no part is marked with ^.")
        if not isinstance(parts[0], Literal | Operands):
            raise self.fault("must begin each optional group with a word, a sign or operands.")
        return OptionalGroup(parts[0], parts, anchor)
