"""Reads `affine_map<(i, j) -> (j, i + 1)>` and `affine_set<(i) : (i - 1 >= 0)>`, which print
themselves. A map may also be written over values, as the subscripts `[%j, %i + 1]` are."""

import re
from collections.abc import Callable, Sequence

from ukernel.ir.affine import (
    OPERATORS,
    AffineMap,
    AffineSymbol,
    Dim,
    Expression,
    IntegerSet,
    combine,
    has_dims,
)
from ukernel.ir.errors import suggestion
from ukernel.syntax.mlir.attributes import AttributeReader
from ukernel.syntax.mlir.lexer import read_number
from ukernel.syntax.mlir.scopes import Use
from ukernel.syntax.tokens import Token, Tokens

# Reading, printing and evaluating an expression all recurse.
_MOST_TOKENS = 200


def read_affine_map(values: AttributeReader, with_symbols: bool = False) -> AffineMap:
    """The map at the cursor, spelled out or named by an alias such as `#map`."""
    tokens = values.tokens
    if values.at_alias:
        with values.visiting(values.skip()):
            return read_affine_map(values, with_symbols)
    if tokens.current.kind == "hash":
        raise tokens.current.invalid(f"the alias {tokens.current} is not defined.")
    if not tokens.accept("affine_map"):
        raise tokens.expected("a map, such as affine_map<(i, j) -> (j, i)>")
    tokens.expect("<")
    start, affine_map = tokens.current, _MapReader(tokens).read()
    if affine_map.symbols and not with_symbols:
        raise start.invalid("this op's map cannot have symbols.")
    tokens.expect(">")
    return affine_map


def read_integer_set(values: AttributeReader) -> IntegerSet:
    """The set at the cursor, spelled out or named by an alias such as `#set`."""
    tokens = values.tokens
    if values.at_alias:
        with values.visiting(values.skip()):
            return read_integer_set(values)
    if tokens.current.kind == "hash":
        raise tokens.current.invalid(f"the alias {tokens.current} is not defined.")
    if not tokens.accept("affine_set"):
        raise tokens.expected("a set, such as affine_set<(i) : (i - 1 >= 0)>")
    return tokens.enclosed("<", _MapReader(tokens).read_set)


class _MapReader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.inputs: dict[str, Dim | AffineSymbol] = {}
        self.start_of_result = 0

    def read(self) -> AffineMap:
        tokens = self.tokens
        dims = self.declare("(", Dim)
        symbols = self.declare("[", AffineSymbol) if tokens.at("[") else 0
        tokens.expect("->")
        return AffineMap(dims, tuple(tokens.bracketed("(", self.result)), symbols)

    def read_set(self) -> IntegerSet:
        tokens = self.tokens
        dims = self.declare("(", Dim)
        symbols = self.declare("[", AffineSymbol) if tokens.at("[") else 0
        tokens.expect(":")
        expressions, equalities = zip(
            *tokens.bracketed("(", self.constraint) or [(0, True)], strict=True
        )
        return IntegerSet(AffineMap(dims, expressions, symbols), equalities)

    def constraint(self) -> tuple[Expression, bool]:
        """`a >= b`, `a <= b` or `a == b`, as a difference, and whether that must be just 0."""
        tokens, left = self.tokens, self.result()
        sign = tokens.accept("<=") or tokens.accept(">") or tokens.accept("=")
        if not sign or (sign.text != "<=" and not tokens.accept("=")):
            raise tokens.expected("'>=', '<=' or '=='")
        right = self.result()
        larger, smaller = (right, left) if sign.text == "<=" else (left, right)
        difference = combine("+", larger, combine("*", smaller, -1))
        return _within_64_bits(difference, sign), sign.text == "="

    def declare(self, opening: str, kind: type[Dim | AffineSymbol]) -> int:
        tokens = self.tokens
        names = tokens.bracketed(opening, lambda: tokens.expect_kind("word", "a name, such as d0"))
        for position, name in enumerate(names):
            if name.text in self.inputs:
                raise name.invalid(f"the map's input {name} is named twice.")
            self.inputs[name.text] = kind(position)
        return len(names)

    def result(self) -> Expression:
        self.start_of_result = self.tokens.mark()
        return self.sum()

    def sum(self) -> Expression:
        total = self.product()
        while sign := self.tokens.accept("+") or self.tokens.accept("-"):
            term = combine("*", self.product(), 1 if sign.text == "+" else -1)
            total = _within_64_bits(combine("+", total, term), sign)
        return total

    def product(self) -> Expression:
        left = self.operand()
        while self.tokens.current.text in OPERATORS and not self.tokens.at("+"):
            operator, right = self.tokens.next(), self.operand()
            if has_dims(right) and (operator.text != "*" or has_dims(left)):
                side = "one side" if operator.text == "*" else "the right side"
                message = f"this is not affine: {side} of {operator} must be a number."
                raise operator.invalid(message)
            if operator.text != "*" and isinstance(right, int) and right < 1:
                raise operator.not_modeled(f"{operator} by {right} is not modeled.")
            left = _within_64_bits(combine(operator.text, left, right), operator)
        return left

    def operand(self) -> Expression:
        tokens, token = self.tokens, self.tokens.current
        if tokens.mark() - self.start_of_result > _MOST_TOKENS:
            raise token.not_modeled("an affine expression this long is not modeled.")
        if tokens.accept("-"):
            return combine("*", self.operand(), -1)
        if tokens.accept("("):
            inner = self.sum()
            tokens.expect(")")
            return inner
        if token.kind == "number":
            number = read_number(tokens)
            if number >= 1 << 63:
                raise token.invalid("this number does not fit in index.")
            return number
        return self.input()

    def input(self) -> Expression:
        tokens, token = self.tokens, self.tokens.current
        if token.text not in self.inputs:
            advice = suggestion(token.text[:80], self.inputs)
            raise tokens.expected("a number or one of the map's dimensions", advice)
        return self.inputs[tokens.next().text]


class Subscripts(_MapReader):
    """Reads expressions such as `%i * 2 + symbol(%n)`. Their values become a map's inputs."""

    def __init__(self, tokens: Tokens, read_use: Callable[[], Use]) -> None:
        super().__init__(tokens)
        self.read_use = read_use
        self.dims: list[Use] = []
        self.symbols: list[Use] = []

    def input(self) -> Expression:
        is_symbol = self.tokens.accept("symbol")
        use = self.tokens.enclosed("(", self.read_use) if is_symbol else self.read_use()
        kind, uses = (AffineSymbol, self.symbols) if is_symbol else (Dim, self.dims)
        # As in MLIR, the first mention of a value says whether it is a symbol.
        name = f"{use.token.text}#{use.number}"
        if name not in self.inputs:
            self.inputs[name] = kind(len(uses))
            uses.append(use)
        return self.inputs[name]

    def map_of(self, results: Sequence[Expression]) -> tuple[AffineMap, list[Use]]:
        """The map that gives these expressions, and the values to apply it to."""
        affine_map = AffineMap(len(self.dims), tuple(results), len(self.symbols))
        return affine_map, self.dims + self.symbols


def show_subscripts(affine_map: AffineMap, names: Sequence[str]) -> list[str]:
    """The map's results, with these names of values in place of its inputs."""
    symbols = names[affine_map.dims :]

    def name(input: re.Match[str]) -> str:
        value = (names if input[1] == "d" else symbols)[int(input[2])]
        return f"symbol({value})" if value in symbols else value

    return [re.sub(r"\b([ds])(\d+)", name, str(result)) for result in affine_map.results]


def _within_64_bits(expression: Expression, operator: Token) -> Expression:
    number = getattr(expression, "right", expression)
    if isinstance(number, int) and abs(number) >= 1 << 63:
        raise operator.not_modeled("an affine expression that overflows is not modeled.")
    return expression
