"""Reads the attributes of an op that no dialect defines, and makes an unknown callee of it."""

import re
from collections.abc import Sequence

from ukernel.ir.errors import NotModeled
from ukernel.ir.foreign import UnregisteredOp
from ukernel.ir.nodes import NO_PROMISES
from ukernel.ir.promises import Promise, Promises
from ukernel.ir.types import I1, IntegerType, Type, as_signed, element_of
from ukernel.syntax.mlir.attributes import AttributeReader
from ukernel.syntax.mlir.lexer import quote, show_dictionary, show_symbol, unquote
from ukernel.syntax.mlir.types import show_type
from ukernel.syntax.tokens import Token

# Through aliases, an attribute can double in size with each line.
_MOST_TOKENS = 10_000
_MOST_NESTING = 50
# With it, MLIR's tests tell a pass the range of a number.
WITH_BOUNDS = "test.with_bounds"
_ONLY_COMPUTES = (Promise("memory", "none"), Promise("nounwind"), Promise("willreturn"))


def _ranges(bounds: dict[str, str], width: int) -> tuple[int, ...]:
    """The numbers within both the signed and the unsigned bounds, as a `range` lists them."""
    size = 1 << width
    umin, umax, smin, smax = (
        int({"true": "1", "false": "0"}.get(bounds[name], bounds[name])) % size
        for name in ("umin", "umax", "smin", "smax")
    )
    signed = [(smin, smax)] if smin <= smax else [(0, smax), (smin, size - 1)]
    spans = [(max(low, umin), min(high, umax) + 1) for low, high in signed]
    if spans == [(0, size)]:
        return ()
    return tuple(end % size for low, high in spans if low < high for end in (low, high))


class UnregisteredReader:
    """Two ops are the same callee if their attributes are equal, however those are written."""

    def __init__(self, values: AttributeReader, name: Token) -> None:
        self.values, self.tokens, self.name = values, values.tokens, name
        self.entries: list[str] = []
        self.text = ""
        self.is_canonical = True
        self._tokens_left = _MOST_TOKENS

    def refusal(self, what: str) -> NotModeled:
        name = unquote(self.name)
        return self.name.not_modeled(f"{name} is an unknown op, and {what}. That is not modeled.")

    def read_properties(self) -> None:
        if self.tokens.accept("<"):
            if not self.tokens.at("{"):
                raise self.refusal("its properties are no dictionary")
            self.entries += (entries := self._dictionary(0))
            self.text += f" <{{{', '.join(entries)}}}>"
            self.tokens.expect(">")

    def read_attributes(self) -> None:
        if self.tokens.at("{"):
            self.entries += (entries := self._dictionary(0))
            self.text += show_dictionary(entries)

    def callee(self, takes: Sequence[Type], gives: Sequence[Type]) -> UnregisteredOp:
        """Its name has the types in it, as that of an intrinsic of LLVM does."""
        op_name, results = unquote(self.name), ["to", *map(show_type, gives)] if gives else []
        name = ".".join([op_name, *map(show_type, takes), *results])
        return UnregisteredOp(
            name + show_dictionary(sorted(self.entries)).lstrip(),
            takes,
            gives,
            self._bounded(takes, gives) if op_name == WITH_BOUNDS else NO_PROMISES,
            position=self.name.position,
            spelling="func.func",
            modifiers=("private",),
            is_kept_as_text=True,
            op_name=op_name,
            attributes=self.text,
            is_canonical=self.is_canonical,
        )

    def _bounded(self, takes: Sequence[Type], gives: Sequence[Type]) -> Promises:
        """It only computes, and gives some number within its bounds."""
        element = element_of(gives[0]) if len(gives) == 1 and not takes else None
        bounds = dict(re.findall(r"\b([su]m(?:in|ax)) = (-?\d+|true|false)", self.text))
        if not isinstance(element, IntegerType) or len(bounds) != 4:
            raise self.refusal("does not give one integer within four bounds")
        ranges = _ranges(bounds, element.width)
        result = (Promise("range", ranges),) * bool(ranges) + (Promise("noundef"),)
        return Promises(_ONLY_COMPUTES, result)

    def _dictionary(self, depth: int) -> list[str]:
        def entry() -> str:
            if self.tokens.current.kind not in ("word", "string"):
                raise self.tokens.expected("the name of an attribute")
            name = show_symbol(unquote(self.tokens.next()))[1:]
            value = self._value(depth + 1) if self.tokens.accept("=") else "unit"
            return name if value == "unit" else f"{name} = {value}"

        return sorted(self.tokens.bracketed("{", entry))

    def _value(self, depth: int) -> str:
        values, tokens, start = self.values, self.tokens, self.tokens.mark()
        self._spend(depth)
        if values.at_alias:
            with values.visiting(values.skip()):
                return self._value(depth + 1)
        if tokens.at("["):
            return f"[{', '.join(tokens.bracketed('[', lambda: self._value(depth + 1)))}]"
        if tokens.at("{"):
            return f"{{{', '.join(self._dictionary(depth))}}}"
        values.skip()
        written, text = tokens.since(start), tokens.text_since(start)
        if re.fullmatch(r"true|false|-?\s*(0x[\dA-Fa-f]+|\d+)(\s*:\s*(i\d+|index))?", text):
            with values.visiting(start):
                number, type = values.number()
            signed = f"{as_signed(number, type.width)} : {type}"
            return ("false", "true")[number] if type == I1 else signed
        if [token.kind for token in written] == ["string"]:
            return quote(unquote(written[0]))
        self.is_canonical &= text == "unit"
        return self._spelled_out(start, tokens.mark(), depth)

    def _spelled_out(self, start: int, end: int, depth: int) -> str:
        """The text between two marks, without aliases and with single spaces."""
        values, tokens, text = self.values, self.tokens, ""
        for mark in range(start, end):
            self._spend(depth)
            with values.visiting(mark):
                token = tokens.current
                text += " " * (mark > start and token.offset > tokens.previous.end)
                if token.kind == "symbol":
                    raise self.refusal(f"may use {token.text} in any way")
                if values.at_alias:
                    with values.visiting(definition := values.skip()):
                        values.skip()
                        text += self._spelled_out(definition, tokens.mark(), depth + 1)
                elif token.kind == "bang" and "." not in token.text and tokens.peek(1).text != "<":
                    text += show_type(values.types.read())
                elif token.kind == "float" and "." in (shortest := repr(float(token.text))):
                    text += shortest
                else:
                    text += token.text
        return text

    def _spend(self, depth: int) -> None:
        self._tokens_left -= 1
        if self._tokens_left < 0 or depth > _MOST_NESTING:
            raise self.refusal("has very large attributes")
