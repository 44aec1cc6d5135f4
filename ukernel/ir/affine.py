"""Affine maps, which compute indices, such as those of an operand at each point of a loop nest."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence

from ukernel.records import record

OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "mod": operator.mod,
}


@record
class Dim:
    """One of the map's inputs: d0, d1 and so on."""

    position: int

    def __str__(self) -> str:
        return f"d{self.position}"


@record
class AffineSymbol:
    """An input that counts as a constant, so that a product with it is still affine."""

    position: int

    def __str__(self) -> str:
        return f"s{self.position}"


@record
class BinaryExpression:
    """If it divides, `right` is a positive number or is made of symbols."""

    operator: str
    left: Expression
    right: Expression

    def __str__(self) -> str:
        if self.operator != "+":
            return f"{_enclosed(self.left)} {self.operator} {_enclosed(self.right)}"
        match self.right:
            case int(number) if number < 0:
                return f"{self.left} - {-number}"
            case BinaryExpression("*", subtracted, -1):
                return f"{self.left} - {_enclosed(subtracted)}"
            case BinaryExpression("+"):
                return f"{self.left} + ({self.right})"
        return f"{self.left} + {self.right}"


Expression = int | Dim | AffineSymbol | BinaryExpression


def has_dims(expression: Expression) -> bool:
    if isinstance(expression, BinaryExpression):
        return has_dims(expression.left) or has_dims(expression.right)
    return isinstance(expression, Dim)


def divides_by_symbol(expression: Expression) -> bool:
    if not isinstance(expression, BinaryExpression):
        return False
    left, right = expression.left, expression.right
    is_here = expression.operator not in ("+", "*") and not isinstance(right, int)
    return is_here or divides_by_symbol(left) or divides_by_symbol(right)


def _enclosed(expression: Expression) -> str:
    return f"({expression})" if isinstance(expression, BinaryExpression) else str(expression)


def combine(operator: str, left: Expression, right: Expression) -> Expression:
    """Simplifies as MLIR's reader does, since `d0 * 1` counts as a plain dimension there."""
    if isinstance(left, int) and isinstance(right, int):
        return OPERATORS[operator](left, right)
    if isinstance(left, int) and operator in ("+", "*"):
        left, right = right, left
    match operator, left, right:
        case ("+", _, 0) | ("*" | "floordiv" | "ceildiv", _, 1):
            return left
        case ("*", _, 0) | ("mod", _, 1):
            return 0
        case ("+" | "*", BinaryExpression(inner, rest, int(first)), int(second)) if (
            inner == operator
        ):
            return combine(operator, rest, OPERATORS[operator](first, second))
        case (
            "floordiv" | "ceildiv" | "mod",
            BinaryExpression("*", rest, int(factor)),
            int(divisor),
        ):
            if factor % divisor == 0:
                return combine("*", rest, OPERATORS[operator](factor, divisor))
    return BinaryExpression(operator, left, right)


@record
class AffineMap:
    """Takes `dims` numbers and then `symbols` more, and gives one for each of `results`."""

    dims: int
    results: tuple[Expression, ...]
    symbols: int = 0

    @staticmethod
    def picking(dims: int, positions: Iterable[int]) -> AffineMap:
        """The map that gives the inputs at these positions."""
        return AffineMap(dims, tuple(map(Dim, positions)))

    @staticmethod
    def identity(dims: int) -> AffineMap:
        return AffineMap.picking(dims, range(dims))

    def __call__(self, point: Sequence[int]) -> tuple[int, ...]:
        def evaluate(expression: Expression) -> int:
            match expression:
                case Dim(position):
                    return point[position]
                case AffineSymbol(position):
                    return point[self.dims + position]
                case BinaryExpression(operator, left, right):
                    return OPERATORS[operator](evaluate(left), evaluate(right))
            return expression

        return tuple(map(evaluate, self.results))

    def __str__(self) -> str:
        return f"affine_map<{self.heading} -> ({', '.join(map(str, self.results))})>"

    @property
    def inputs(self) -> int:
        return self.dims + self.symbols

    @property
    def heading(self) -> str:
        """`(d0, d1)[s0]`"""
        dims = ", ".join(str(Dim(position)) for position in range(self.dims))
        symbols = ", ".join(str(AffineSymbol(position)) for position in range(self.symbols))
        return f"({dims})[{symbols}]" if symbols else f"({dims})"


@record
class IntegerSet:
    """The points at which each result of the map is at least 0, or is 0 if it is an equality."""

    map: AffineMap
    equalities: tuple[bool, ...]

    def __str__(self) -> str:
        pairs = zip(self.map.results, self.equalities, strict=True)
        constraints = (f"{each} {'==' if is_equality else '>='} 0" for each, is_equality in pairs)
        return f"affine_set<{self.map.heading} : ({', '.join(constraints)})>"
