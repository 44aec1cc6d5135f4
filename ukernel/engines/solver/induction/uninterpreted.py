"""Products and quotients as uninterpreted functions.

A pass over loops mostly leaves the arithmetic alone. The proof then needs to know only that equal
operands give equal results, and no circuit has to be built. The real op is one meaning of such a
function, so whatever is proved holds for it. A step that fails shows nothing.
"""

from collections.abc import Callable, Collection

import z3

from ukernel.engines.solver.induction.segments import Loop
from ukernel.engines.solver.oracle import Oracle
from ukernel.engines.solver.terms import Term, Terms
from ukernel.ir.nodes import Constant, Op

_NONLINEAR = {"mul", "udiv", "sdiv", "urem", "srem"}
# Below this width, a circuit is small enough.
_WIDE = 16


def hard_ops(loops: Collection[Loop]) -> set[str]:
    """The kinds of ops in these loops that it may pay to leave uninterpreted."""
    ops = {step.op for loop in loops for step in loop.steps() if isinstance(step.op, Op)}
    nonlinear = (op for op in ops if op.name in _NONLINEAR)
    return {op.name for op in nonlinear if not any(isinstance(v, Constant) for v in op.operands)}


def _nonlinear(name: str) -> Callable[..., Term]:
    def apply(terms: "UninterpretedTerms", a: Term, b: Term, width: int) -> Term:
        if width < _WIDE or any(z3.is_bv_value(z3.simplify(each)) for each in (a, b)):
            return getattr(Terms, name)(terms, a, b, width)
        if name == "multiply":
            # With the smaller factor first, the function is commutative.
            a, b = sorted((a, b), key=lambda each: each.get_id())
            a, b = terms.if_else(is_less := z3.ULT(a, b), a, b), terms.if_else(is_less, b, a)
        return terms.apply(terms.function(name, width), [a, b])

    return apply


class UninterpretedTerms(Terms):
    def __init__(self, oracle: Oracle) -> None:
        super().__init__(oracle.context)
        self._oracle = oracle
        self._functions: dict[tuple[str, int], z3.FuncDeclRef] = {}

    multiply = _nonlinear("multiply")
    divide = _nonlinear("divide")
    remainder = _nonlinear("remainder")
    signed_divide = _nonlinear("signed_divide")
    signed_remainder = _nonlinear("signed_remainder")

    def function(self, name: str, width: int) -> z3.FuncDeclRef:
        if (name, width) not in self._functions:
            self._functions[name, width] = self._oracle.function(name, [width, width], width)
        return self._functions[name, width]
