"""Reads `affine_map<(i, j) -> (j, i + 1)>`. A map prints itself."""

from ukernel.ir.affine import OPERATORS, AffineMap, AffineSymbol, Dim, Expression, combine, has_dims
from ukernel.ir.errors import suggestion
from ukernel.syntax.mlir.attributes import AttributeReader
from ukernel.syntax.mlir.lexer import read_number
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
        if token.text not in self.inputs:
            advice = suggestion(token.text[:80], self.inputs)
            raise tokens.expected("a number or one of the map's dimensions", advice)
        return self.inputs[tokens.next().text]


def _within_64_bits(expression: Expression, operator: Token) -> Expression:
    number = getattr(expression, "right", expression)
    if isinstance(number, int) and abs(number) >= 1 << 63:
        raise operator.not_modeled("an affine expression that overflows is not modeled.")
    return expression
