"""What an affine map computes. The ops of affine and of linalg both apply them."""

from collections.abc import Sequence

from ukernel.dialects.common import arithmetic
from ukernel.ir.affine import AffineMap, AffineSymbol, BinaryExpression, Dim, Expression
from ukernel.ir.types import INDEX
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine


def apply_map(
    flow: Flow, affine_map: AffineMap, inputs: Sequence[SymbolicValue]
) -> list[SymbolicValue]:
    """The map's results. As in MLIR's lowering, a sum wraps and a product that overflows is
    poison."""

    def index(expression: Expression) -> SymbolicValue:
        match expression:
            case Dim(position):
                return inputs[position]
            case AffineSymbol(position):
                return inputs[affine_map.dims + position]
            case BinaryExpression(operator, left, right):
                operands = [index(left), index(right)]
                return flow.compute(_combine, operands, INDEX, operator=operator)[0]
        return flow.number(expression)

    return list(map(index, affine_map.results))


def _combine(m: Machine, a: Bits, b: Bits, *, operator: str) -> Bits:
    if operator == "+":
        return a + b
    if operator == "*":
        product: Bits = arithmetic.multiply.function(m, a, b, nsw=True)
        return product
    m.ub_if((b == 0) | b.is_negative, "a divisor in an affine map is not positive")
    if operator == "mod":
        rest = a.signed_remainder(b)
        return choose(rest.is_negative, rest + b, rest)
    if operator == "floordiv":
        return choose(a.is_negative, ~(~a).signed_divide(b), a.signed_divide(b))
    is_positive = a.like(0).signed_less(a)
    return choose(is_positive, (a - 1).signed_divide(b) + 1, a.signed_divide(b))
