"""What an affine map computes. The ops of affine and of linalg both apply them."""

from collections.abc import Hashable, Sequence

from ukernel.dialects.common import arithmetic
from ukernel.ir.affine import AffineMap, AffineSymbol, BinaryExpression, Dim, Expression
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.types import INDEX
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine

_SUM = OurChoice("a sum in an affine map wraps if it overflows", "it were poison")
_PRODUCT = OurChoice("a product in an affine map is poison if it overflows", "it wrapped")
_DIVISOR = OurChoice("a divisor in an affine map is UB unless it is positive", "it gave poison")


def apply_map(
    flow: Flow, affine_map: AffineMap, inputs: Sequence[SymbolicValue]
) -> list[SymbolicValue]:
    """The map's results. As in MLIR's lowering, a sum wraps and a product that overflows is
    poison."""
    # A linalg op applies its maps only to indices of its operands, which are small.
    asks = flow.op.spelling.startswith("affine.")

    def index(expression: Expression) -> SymbolicValue:
        match expression:
            case Dim(position):
                return inputs[position]
            case AffineSymbol(position):
                return inputs[affine_map.dims + position]
            case BinaryExpression(
                "floordiv" | "ceildiv" | "mod" as operator, left, int(number)
            ) if number.bit_count() == 1:
                how: dict[str, Hashable] = {
                    "operator": operator,
                    "exponent": number.bit_length() - 1,
                }
                return flow.compute(_by_power_of_two, [index(left)], INDEX, **how)[0]
            case BinaryExpression(operator, left, right):
                operands = [index(left), index(right)]
                choice = {"+": _SUM, "*": _PRODUCT}.get(operator, _DIVISOR)
                is_settled = not asks or (choice is _DIVISOR and isinstance(right, int))
                is_as_chosen = is_settled or choice.holds()
                how = {"operator": operator, "is_as_chosen": is_as_chosen}
                return flow.compute(_combine, operands, INDEX, **how)[0]
        return flow.number(expression)

    return list(map(index, affine_map.results))


def _combine(m: Machine, a: Bits, b: Bits, *, operator: str, is_as_chosen: bool) -> Bits:
    if operator == "+":
        total: Bits = arithmetic.add.function(m, a, b, nsw=not is_as_chosen)
        return total
    if operator == "*":
        product: Bits = arithmetic.multiply.function(m, a, b, nsw=is_as_chosen)
        return product
    forbid = m.ub_if if is_as_chosen else m.poison_if
    forbid((b == 0) | b.is_negative, "a divisor in an affine map is not positive")
    return divide(operator, a, b)


def divide(operator: str, a: Bits, b: Bits) -> Bits:
    """`floordiv`, `ceildiv` or `mod`, by a positive number."""
    if operator == "mod":
        rest = a.signed_remainder(b)
        return choose(rest.is_negative, rest + b, rest)
    if operator == "floordiv":
        return choose(a.is_negative, ~(~a).signed_divide(b), a.signed_divide(b))
    is_positive = a.like(0).signed_less(a)
    return choose(is_positive, (a - 1).signed_divide(b) + 1, a.signed_divide(b))


def _by_power_of_two(m: Machine, a: Bits, *, operator: str, exponent: int) -> Bits:
    """The same as `divide`, with a shift and a mask. Those cost the solver far less."""
    quotient, rest = a.signed_shift_right(exponent), a & ((1 << exponent) - 1)
    if operator == "ceildiv":
        return choose(rest != 0, quotient + 1, quotient)
    return rest if operator == "mod" else quotient
