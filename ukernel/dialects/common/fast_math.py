"""What the ops on floats share: their type rule and the fast-math flags, which select has too."""

from collections.abc import Callable, Hashable
from functools import wraps

from ukernel.dialects.common.forms import FAST_MATH_FLAGS
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Meaning, TypeRule
from ukernel.ir.rules import require_counts, require_one_type
from ukernel.ir.types import FloatType, element_of
from ukernel.semantics.bits import Bits
from ukernel.semantics.floating_point.fast_math import LICENSES
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.machine import Machine, on_numbers

FAST_MATH = " ".join(FAST_MATH_FLAGS)

FloatFunction = Callable[..., FloatBits | Bits]


def float_width_of(value: Value, op: Op) -> int:
    """The width of a float, or of the floats in a vector or a tensor."""
    element = element_of(value.type)
    if not isinstance(element, FloatType):
        raise op.invalid(f"{op.spelling} works on floats, not {value.type}.")
    return element.width


def floats(operands: int) -> TypeRule:
    """So many operands and one result, all floats or all vectors or tensors of them."""

    def rule(op: Op) -> None:
        require_counts(op, operands, 1)
        require_one_type(op, op.operands + op.results)
        float_width_of(op.result, op)

    return rule


def on_floats(
    name: str, type_rule: TypeRule, *, signed: bool = False, keeps_bits: bool = False
) -> Callable[[FloatFunction], Meaning]:
    """Declare a meaning whose operands are floats. It gets the fast-math flags for free.

    Where it gives a NaN, the execution chooses which, unless it `keeps_bits`.
    """

    def declare(function: FloatFunction) -> Meaning:
        @wraps(function)
        def on_bits(m: Machine, *operands: Bits, **attributes: Hashable) -> Bits:
            flags = [flag for flag in FAST_MATH_FLAGS if attributes.pop(flag, False)]
            given = [under_flags(m, FloatBits(bits), flags, "operand") for bits in operands]
            result = function(m, *given, **attributes)
            if isinstance(result, Bits):
                return result
            if not keeps_bits and "nnan" not in flags:
                m.nan_sources = operands
            return under_flags(m, result, flags, "result").bits

        return on_numbers(name, type_rule, signed=signed)(on_bits)

    return declare


def under_flags(m: Machine, value: FloatBits, flags: list[str], role: str) -> FloatBits:
    """An operand or a result, as an op with these flags has it."""
    if role == "result" and any(flag in LICENSES for flag in flags):
        m.licensed = tuple(flags)
    if "nnan" in flags:
        m.poison_if(value.is_nan, f"a NaN {role} under nnan")
    if "ninf" in flags:
        m.poison_if(value.is_infinite, f"an infinite {role} under ninf")
    return value.negated_if(m.either(only_if=value.is_zero)) if "nsz" in flags else value
