"""MLIR's attributes.

A dictionary only notes where each value stands. Whoever knows what an attribute means reads it from
there, and an attribute that nobody asks for is not modeled. So none is ever ignored by accident.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from ukernel.ir.errors import InvalidProgram, suggestion
from ukernel.ir.nodes import Constant
from ukernel.ir.types import I1, I64, FloatType, IntegerType, as_signed, is_index
from ukernel.syntax.mlir.lexer import read_choice, read_int64, read_number, read_string, unquote
from ukernel.syntax.mlir.types import TypeReader, show_type
from ukernel.syntax.tokens import BRACKETS, Token, Tokens

T = TypeVar("T")

# MLIR still reads these.
_OLDER_NAMES = {"operand_segment_sizes": "operandSegmentSizes"}


class Number(NamedTuple):
    unsigned: int
    type: IntegerType


class AttributeReader:
    """Reads the value of an attribute at the cursor."""

    def __init__(self, tokens: Tokens, types: TypeReader) -> None:
        self.tokens = tokens
        self.types = types
        self._aliases: dict[str, int] = {}

    def read_alias(self) -> None:
        """`#name = value`"""
        name = self.tokens.next()
        if name.text in self._aliases:
            raise name.invalid(f"the alias {name.text} is defined twice.")
        self.tokens.expect("=")
        self._aliases[name.text] = self.skip()

    @property
    def at_alias(self) -> bool:
        return self.tokens.current.text in self._aliases

    def skip(self) -> int:
        """Pass over any value. Gives the mark at which it is spelled out, behind any alias."""
        tokens, start = self.tokens, self.tokens.mark()
        if self.at_alias:
            return self._aliases[tokens.next().text]
        if tokens.at("("):
            self.types.skip()
            return start
        if tokens.current.text in ("[", "{", "<"):
            tokens.skip_group()
            return start
        tokens.accept("-")
        if tokens.current.kind in ("punctuation", "value", "label") or tokens.at_end:
            raise tokens.expected("the value of an attribute")
        head = tokens.next()
        if head.kind == "hash" and "." not in head.text and not tokens.at("<"):
            raise head.invalid(f"the alias {head.text} is not defined.")
        while tokens.current.text in BRACKETS and not tokens.at("{"):
            tokens.skip_group()
        while head.kind == "symbol" and tokens.accept(":"):
            tokens.expect(":")
            tokens.expect_kind("symbol", "a name, such as @f")
        if tokens.accept(":"):
            self.types.skip()
        return start

    def skip_location(self) -> None:
        """`loc(...)` names a place in some other file; we report places in this one."""
        if self.tokens.accept("loc"):
            self.tokens.require("(")
            self.tokens.skip_group()

    @contextmanager
    def visiting(self, mark: int) -> Iterator[None]:
        back = self.tokens.mark()
        self.tokens.rewind(mark)
        yield
        self.tokens.rewind(back)

    def number(self, implied: IntegerType | None = None) -> Number:
        """`true`, `-1 : i8`, or `5`, which is an i64. A type that is `implied` is not written."""
        tokens = self.tokens
        if self.at_alias:
            with self.visiting(self.skip()):
                return self.number()
        start, mark = tokens.current, tokens.mark()
        if start.text in ("true", "false") and implied in (None, I1):
            return Number(int(tokens.next().text == "true"), I1)
        tokens.accept("-")
        if start.text in ("dense", "dense_resource", "sparse", "[") or start.kind == "string":
            raise start.not_modeled("this kind of constant is not modeled here.")
        if not tokens.accept_kind("float") and not tokens.accept_kind("number"):
            raise tokens.expected("a number", suggestion(start.text, ["true", "false", "dense"]))
        # The type comes first, since a number of a type that is not modeled may be of any size.
        type = implied or (self.types.read() if tokens.accept(":") else IntegerType(64))
        if isinstance(type, FloatType):
            raise start.not_modeled("a float is not modeled here.")
        if not isinstance(type, IntegerType):
            raise start.invalid(f"this must be an integer, not {show_type(type)}.")
        with self.visiting(mark):
            return Number(read_integer(tokens, type), type)

    def boolean(self) -> bool:
        start, number = self.tokens.current, self.number()
        if number.type != I1:
            raise start.invalid(f"expected true or false, but found {start}.")
        return bool(number.unsigned)

    def numbered(self, words: tuple[str, ...], what: str) -> str:
        """A word that the generic form gives by its number, as in `predicate = 2 : i64`."""
        start, number = self.tokens.current, self.number()
        if number.unsigned >= len(words) or number.type != IntegerType(64):
            raise start.invalid(f"{what} must be an i64 from 0 to {len(words) - 1}.")
        return words[number.unsigned]

    def array(self) -> tuple[int, ...]:
        """`array<i32: 1, 0>`"""
        tokens = self.tokens
        tokens.expect_all("array", "<")
        self.types.read()
        tokens.accept(":")
        return tuple(read_int64(tokens) for _ in tokens.until(">"))

    def numbers(self) -> tuple[int, ...]:
        """`[1, 0]`, of type i64."""
        start, numbers = self.tokens.current, self.tokens.bracketed("[", self.number)
        if any(number.type != I64 for number in numbers):
            raise start.invalid("these numbers must be of type i64.")
        return tuple(as_signed(number.unsigned, 64) for number in numbers)

    def tagged(self, name: str, words: tuple[str, ...]) -> str:
        """`#name<word>`"""
        self.tokens.expect(name)
        what = f"a value of {name}"
        return self.tokens.enclosed("<", lambda: read_choice(self.tokens, words, what))

    def dictionary(self, opening: str = "{") -> Properties:
        properties = Properties(self)
        properties.read(opening)
        return properties


class Properties:
    """The attributes, as MLIR names them, that have been seen but not yet understood."""

    def __init__(self, values: AttributeReader) -> None:
        self.values = values
        # For each name, its token and the mark of its value, if it has one.
        self._entries: dict[str, tuple[Token, int | None]] = {}
        self._spans: list[tuple[int, int]] = []
        # If given, MLIR checks only these and the attributes of dialects. Others may hold anything.
        self.inherent: Container[str] | None = None

    def read(self, opening: str = "{") -> None:
        """`{name = value, flag}`"""
        tokens = self.values.tokens
        tokens.expect(opening)
        for _ in tokens.until(BRACKETS[opening]):
            if tokens.current.kind not in ("word", "string"):
                raise tokens.expected("the name of an attribute")
            start, token = tokens.mark(), tokens.next()
            name = _OLDER_NAMES.get(unquote(token), unquote(token))
            if name in self._entries:
                raise token.invalid(f"the attribute {token} is given twice.")
            self._entries[name] = (token, self.values.skip() if tokens.accept("=") else None)
            self._spans.append((start, tokens.mark()))

    def read_if_any(self) -> None:
        if self.values.tokens.at("{"):
            self.read()

    def read_after_keyword(self) -> None:
        """`attributes {...}`, where a bare brace would look like a region."""
        if self.values.tokens.accept("attributes"):
            self.read()

    def read_inherent(self) -> None:
        """`<{...}>`, in the generic form."""
        if self.values.tokens.at("<"):
            self.values.tokens.enclosed("<", self.read)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[Token]:
        return (token for token, _ in self._entries.values())

    def as_written(self) -> Iterator[tuple[str, list[Token]]]:
        """The text and the tokens of each entry that is left."""
        tokens = self.values.tokens
        for start, end in self._spans:
            with self.values.visiting(end):
                text, written = tokens.text_since(start), tokens.since(start)
            if unquote(written[0]) in self:
                yield text, written

    def take(self, name: str, read_value: Callable[[], T]) -> T | None:
        if name not in self._entries:
            return None
        token, mark = self._entries.pop(name)
        with self._reading(token):
            if mark is None:
                raise token.invalid(f"the attribute {name} needs a value.")
            with self.values.visiting(mark):
                return read_value()

    @contextmanager
    def _reading(self, name: Token) -> Iterator[None]:
        try:
            yield
        except InvalidProgram:
            if self.inherent is None or unquote(name) in self.inherent or "." in name.text:
                raise
            raise name.not_modeled(f"this value of the attribute {name} is not modeled.") from None

    def peek(self, name: str, read_value: Callable[[], T]) -> T | None:
        """Like `take`, but the attribute is left for another to take."""
        entries = dict(self._entries)
        value = self.take(name, read_value)
        self._entries = entries
        return value

    def take_string(self, name: str) -> str | None:
        return self.take(name, lambda: read_string(self.values.tokens))

    def take_flag(self, name: str) -> bool:
        if name not in self._entries:
            return False
        token, mark = self._entries.pop(name)
        if mark is not None:
            with self._reading(token), self.values.visiting(mark):
                if not self.values.tokens.at("unit"):
                    raise token.invalid(f"the attribute {name} takes no value.")
        return True

    def require_understood(self, owner: str, harmless: Container[str] = ()) -> None:
        for name, (token, _) in self._entries.items():
            if name not in harmless:
                raise token.not_modeled(f"the attribute {token} of {owner} is not modeled.")


def read_integer(tokens: Tokens, type: IntegerType) -> int:
    """A number with or without a sign, as its bits."""
    start = tokens.current
    if (digits := tokens.peek(1) if tokens.at("-") else start).kind == "float":
        raise digits.invalid(f"{digits} is not a whole number, as {type} needs.")
    number = read_number(tokens)
    # An index is written in 64 bits, and cut to the width that it has.
    half = 1 << (64 if is_index(type) else type.width) - 1
    if not -half <= number < (half if is_index(type) else 2 * half):
        raise start.invalid(f"this number does not fit in {type}.")
    if number == 0 and start.text == "-":
        raise start.invalid("an integer 0 cannot have a minus sign.")
    return number % (1 << type.width)


def show_number(constant: Constant) -> str:
    if constant.type == I1:
        return "true" if constant.number else "false"
    return f"{constant.as_written} : {constant.type}"
