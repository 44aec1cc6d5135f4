"""What comparisons mean, in every language that has them."""

from collections.abc import Callable, Collection

from ukernel.ir.errors import suggestion
from ukernel.ir.nodes import Op
from ukernel.ir.rules import element_width_of, require, require_counts, require_one_type
from ukernel.ir.types import I1, POINTER, element_of, with_element
from ukernel.semantics.bits import Bits
from ukernel.semantics.machine import Machine, on_numbers

# In the order in which MLIR's generic form numbers them.
PREDICATES: dict[str, Callable[[Bits, Bits], Bits]] = {
    "eq": lambda a, b: a == b,
    "ne": lambda a, b: a != b,
    "slt": lambda a, b: a.signed_less(b),
    "sle": lambda a, b: ~b.signed_less(a),
    "sgt": lambda a, b: b.signed_less(a),
    "sge": lambda a, b: ~a.signed_less(b),
    "ult": lambda a, b: a < b,
    "ule": lambda a, b: a <= b,
    "ugt": lambda a, b: a > b,
    "uge": lambda a, b: a >= b,
}


def require_comparison(op: Op, predicates: Collection[str]) -> None:
    """Two operands of one type, one of the predicates, and a bit for each pair of elements."""
    require_counts(op, 2, 1)
    require_one_type(op, op.operands)
    truth = with_element(op.operands[0].type, I1)
    words = "an i1" if truth == I1 else truth
    require(op.result.type == truth, op, f"the result of {op.spelling} must be {words}.")
    predicate = str(op.attributes.get("predicate"))
    if predicate not in predicates:
        require(False, op, f"{predicate} is no comparison." + suggestion(predicate, predicates))


def _comparison(op: Op) -> None:
    require_comparison(op, PREDICATES)
    if element_of(op.operands[0].type) != POINTER:
        element_width_of(op.operands[0], op)


@on_numbers("icmp", _comparison)
def compare(m: Machine, a: Bits, b: Bits, *, predicate: str, samesign: bool = False) -> Bits:
    """Whether the comparison holds. With samesign, operands of different signs give poison."""
    if samesign:
        m.poison_if((a ^ b).is_negative, "the signs differ under samesign")
    return PREDICATES[predicate](a, b)
