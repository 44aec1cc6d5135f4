"""What it means to combine all the elements of a vector into one."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from ukernel.dialects.common import arithmetic, bitwise, floats
from ukernel.dialects.common.elements import length_of
from ukernel.dialects.common.fast_math import float_width_of
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Meaning
from ukernel.ir.rules import element_width_of, require_counts, require_types
from ukernel.ir.types import element_of
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.flow import Flow, SymbolicValue, on_values


def _reduction(
    step: Meaning,
    noun: str,
    width_of: Callable[[Value, Op], int] = element_width_of,
    *,
    has_start: bool = False,
) -> Meaning:
    def rule(op: Op) -> None:
        require_counts(op, 2 if has_start else 1, 1)
        *start, vector = op.operands
        length_of(vector, op)
        width_of(vector, op)
        for value in (*start, op.result):
            require_types([value], [element_of(vector.type)], op, "an element of this vector is")

    def reduce(flow: Flow, *operands: SymbolicValue, **flags: Hashable) -> SymbolicValue:
        *start, vector = map(flow.use, operands)
        total, *others = *start, *flow.parts(vector)
        if flags and not others:
            raise NotModeled(
                "flags on a reduction of one element are not modeled.", flow.op.position
            )
        with flow.tied():
            for lane in others:
                (total,) = compute_as_settled(
                    flow, step.function, [total, lane], [total.type], **flags
                )
        return total

    what = "the first operand and all elements, in order" if has_start else "all elements"
    reduce.__doc__ = f"The {noun} of {what}. It is poison if any of them is."
    return on_values(f"reduce.{step.name}", rule)(reduce)


# By the last word in the name of LLVM's intrinsic.
OF_INTEGERS = {
    "add": _reduction(arithmetic.add, "sum"),
    "mul": _reduction(arithmetic.multiply, "product"),
    "and": _reduction(bitwise.bit_and, "bitwise and"),
    "or": _reduction(bitwise.bit_or, "bitwise or"),
    "xor": _reduction(bitwise.bit_xor, "bitwise exclusive or"),
    "umin": _reduction(arithmetic.unsigned_min, "unsigned minimum"),
    "umax": _reduction(arithmetic.unsigned_max, "unsigned maximum"),
    "smin": _reduction(arithmetic.signed_min, "signed minimum"),
    "smax": _reduction(arithmetic.signed_max, "signed maximum"),
}
OF_FLOATS = {
    "fadd": _reduction(floats.add, "sum", float_width_of, has_start=True),
    "fmul": _reduction(floats.multiply, "product", float_width_of, has_start=True),
    "fmin": _reduction(floats.min_number, "minnum", float_width_of),
    "fmax": _reduction(floats.max_number, "maxnum", float_width_of),
    "fminimum": _reduction(floats.minimum, "minimum", float_width_of),
    "fmaximum": _reduction(floats.maximum, "maximum", float_width_of),
}
