"""Reads `affine_map<(i, j) -> (j, i + 1)>`. A map prints itself."""

from __future__ import annotations

from ukernel.ir.affine import OPERATORS, AffineMap, Dim, Expression, combine
from ukernel.ir.errors import InvalidProgram, NotModeled, suggestion
from ukernel.syntax.mlir.attributes import AttributeReader
from ukernel.syntax.mlir.lexer import read_number
from ukernel.syntax.tokens import Token, Tokens

# Reading, printing and evaluating an expression all recurse.
_MOST_TOKENS = 200


def read_affine_map(values: AttributeReader) -> AffineMap:
    """The map at the cursor, spelled out or named by an alias such as `#map`."""
    tokens = values.tokens
    with values.visiting(values.skip()):
        if not tokens.accept("affine_map"):
            raise tokens.expected("a map, such as affine_map<(i, j) -> (j, i)>")
        tokens.expect("<")
        affine_map = _MapReader(tokens).read()
        tokens.expect(">")
    return affine_map


class _MapReader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.dims: dict[str, Dim] = {}
        self.start_of_result = 0

    def read(self) -> AffineMap:
        tokens = self.tokens
        tokens.bracketed("(", self.declare)
        if tokens.accept("[") and not tokens.accept("]"):
            raise InvalidProgram("this op's map cannot have symbols.", tokens.current.position)
        tokens.expect("->")
        return AffineMap(len(self.dims), tuple(tokens.bracketed("(", self.result)))

    def declare(self) -> None:
        name = self.tokens.expect_kind("word", "the name of a dimension, such as d0")
        if name.text in self.dims:
            raise InvalidProgram(f"the dimension {name} is named twice.", name.position)
        self.dims[name.text] = Dim(len(self.dims))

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
            if not isinstance(right, int) and not (operator.text == "*" and isinstance(left, int)):
                side = "one side" if operator.text == "*" else "the right side"
                message = f"this is not affine: {side} of {operator} must be a number."
                raise InvalidProgram(message, operator.position)
            if operator.text != "*" and isinstance(right, int) and right < 1:
                raise NotModeled(f"{operator} by {right} is not modeled.", operator.position)
            left = _within_64_bits(combine(operator.text, left, right), operator)
        return left

    def operand(self) -> Expression:
        tokens, token = self.tokens, self.tokens.current
        if tokens.mark() - self.start_of_result > _MOST_TOKENS:
            raise NotModeled("an affine expression this long is not modeled.", token.position)
        if tokens.accept("-"):
            return combine("*", self.operand(), -1)
        if tokens.accept("("):
            inner = self.sum()
            tokens.expect(")")
            return inner
        if token.kind == "number":
            number = read_number(tokens)
            if number >= 1 << 63:
                raise InvalidProgram("this number does not fit in index.", token.position)
            return number
        if token.text not in self.dims:
            advice = suggestion(token.text[:80], self.dims)
            raise tokens.expected("a number or one of the map's dimensions", advice)
        return self.dims[tokens.next().text]


def _within_64_bits(expression: Expression, operator: Token) -> Expression:
    number = getattr(expression, "right", expression)
    if isinstance(number, int) and abs(number) >= 1 << 63:
        raise NotModeled("an affine expression that overflows is not modeled.", operator.position)
    return expression
