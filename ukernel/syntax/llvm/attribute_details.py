"""Reads what an attribute holds between its parentheses."""

from __future__ import annotations

from ukernel.ir.errors import InvalidProgram, suggestion
from ukernel.ir.promises import Promise
from ukernel.ir.types import IntegerType, Type
from ukernel.syntax.llvm import keywords
from ukernel.syntax.llvm.lexer import read_alignment, read_index, read_number, read_size
from ukernel.syntax.llvm.types import TypeReader


class DetailReader:
    def __init__(self, types: TypeReader) -> None:
        self.tokens = types.tokens
        self.types = types

    def promise(self, name: str) -> Promise:
        """The attribute whose name was just taken. A range is read by `range`."""
        if name == "nocapture":
            return Promise("captures", "none")
        if name not in keywords.ATTRIBUTES_WITH_A_TYPE:
            return Promise(name, self._detail(name))
        if not self.tokens.at("("):
            advice = f" Today {name} names the type that is pointed to, as in {name}(i32)."
            raise self.tokens.expected("'('", advice)
        type = self.tokens.enclosed("(", self.types.read)
        return Promise(name, str(type), type)

    def _detail(self, name: str) -> str | None:
        tokens = self.tokens
        if name == "memory":
            return tokens.enclosed("(", self._memory)
        if name == "align" and not tokens.at("("):
            return str(read_alignment(tokens))
        if name == "alignstack" and tokens.accept("="):
            return str(read_index(tokens, "an alignment"))
        if not tokens.at("("):
            if name in keywords.ATTRIBUTES_WITH_DETAIL:
                raise tokens.expected(f"'(' after {name}")
            return None
        if name not in keywords.ATTRIBUTES_WITH_DETAIL and name not in ("align", "uwtable"):
            raise tokens.current.invalid(f"{name} takes nothing in parentheses.")
        mark = tokens.mark()
        tokens.next()
        if (detail := self._inside(name)) is not None:
            tokens.expect(")")
            return detail
        tokens.rewind(mark)
        tokens.skip_group()
        return tokens.text_since(mark)[1:-1].strip()

    def _inside(self, name: str) -> str | None:
        """The detail in LLVM's own spacing, or None if it is kept as it was written."""
        tokens = self.tokens
        match name:
            case "align":
                return str(read_alignment(tokens))
            case "dereferenceable" | "dereferenceable_or_null":
                if size := read_size(tokens, "a number of bytes"):
                    return str(size)
                raise tokens.previous.invalid(f"{name} needs at least one byte.")
            case "allockind":
                return tokens.expect_kind("string", 'a kind such as "alloc"').text
            case "captures":
                return ", ".join(tokens.separated(self._captured_part))
            case "initializes":
                return self._intervals()
            case "nofpclass" if tokens.current.kind == "number":
                raise tokens.current.not_modeled("nofpclass with a number is not modeled.")
            case "nofpclass":
                classes: list[str] = []
                while not classes or not tokens.at(")"):
                    classes.append(self._one_of(keywords.FLOAT_CLASSES, "a class such as nan"))
                return " ".join(classes)
        return None

    def _captured_part(self) -> str:
        way = "ret: " if self.tokens.accept("ret:") else ""
        return way + self._one_of(keywords.CAPTURED_PARTS, "none, address or provenance")

    def _intervals(self) -> str:
        tokens, end = self.tokens, None
        parts: list[str] = []
        while not parts or tokens.accept(","):
            position = tokens.current.position
            bounds = tokens.bracketed("(", lambda: read_number(tokens))
            if len(bounds) != 2 or bounds[0] >= bounds[1] or (end is not None and bounds[0] <= end):
                message = "initializes needs intervals that rise, such as (0, 4), (8, 12)."
                raise InvalidProgram(message, position)
            end = bounds[1]
            parts.append(f"({bounds[0]}, {end})")
        return ", ".join(parts)

    def _memory(self) -> str:
        tokens, parts = self.tokens, list[str]()
        while not parts or tokens.accept(","):
            location = ""
            if tokens.current.kind == "label" or tokens.peek(1).text == ":":
                location = self._one_of(keywords.MEMORY_LOCATIONS, "a location such as argmem")
                location += ": "
                tokens.accept(":")
            elif parts and ":" in parts[-1]:
                raise tokens.expected("a location, since the default access must come first")
            access = self._one_of(keywords.MEMORY_ACCESSES, "none, read, write or readwrite")
            parts.append(location + access)
        return ", ".join(parts)

    def _one_of(self, words: frozenset[str], what: str) -> str:
        word = self.tokens.current.text.removesuffix(":")
        if word not in words:
            raise self.tokens.expected(what, suggestion(word, words))
        self.tokens.next()
        return word

    def range(self) -> tuple[Type, tuple[int, int]]:
        tokens = self.tokens
        position = tokens.expect("(").position
        type = self.types.read()
        if not isinstance(type, IntegerType):
            raise InvalidProgram(f"a range needs an integer type, not {type}.", position)
        lower = self._bound(type)
        tokens.expect(",")
        upper = self._bound(type)
        tokens.expect(")")
        if lower == upper != 0:
            raise InvalidProgram("the bounds of a range must differ, unless both are 0.", position)
        return type, (lower, upper)

    def _bound(self, type: IntegerType) -> int:
        token = self.tokens.current
        number = read_number(self.tokens)
        if not -(1 << type.width - 1) <= number < 1 << type.width:
            raise token.invalid(f"the bound {token} does not fit in {type}.")
        return number % (1 << type.width)
