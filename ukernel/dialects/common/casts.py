"""What conversions between integer types, and of bits, mean, in every language that has them."""

from collections.abc import Callable
from operator import eq, gt, lt

from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import TypeRule
from ukernel.ir.rules import (
    element_width_of,
    require,
    require_counts,
    require_one_shape,
    require_sensible,
)
from ukernel.ir.types import FloatType, IntegerType, Type, element_of, is_index
from ukernel.semantics.bits import Bits
from ukernel.semantics.machine import Machine, on_numbers


def require_cast(op: Op) -> None:
    """One operand and one result, of one shape, and neither an index."""
    require_counts(op, 1, 1)
    require_one_shape(op, op.operands + op.results)
    require(not any(map(is_index, _elements(op))), op, f"{op.spelling} cannot cast an index.")


def cast_to(
    relation: Callable[[int, int], bool],
    words: str,
    width_of: Callable[[Value, Op], int] = element_width_of,
) -> TypeRule:
    def rule(op: Op) -> None:
        require_counts(op, 1, 1)
        before, after = op.operands[0], op.result
        message = f"{op.spelling} needs {words}, but goes from {before.type} to {after.type}."
        require_sensible(relation(width_of(after, op), width_of(before, op)), op, message)
        require_cast(op)

    return rule


def _elements(op: Op) -> list[Type]:
    return [element_of(value.type) for value in op.operands + op.results]


def _number_width_of(value: Value, op: Op) -> int:
    element = element_of(value.type)
    if not isinstance(element, IntegerType | FloatType):
        raise op.invalid(f"{op.spelling} works on integers and floats, not {value.type}.")
    return element.width


def _index_cast(op: Op) -> None:
    require_counts(op, 1, 1)
    for value in op.operands + op.results:
        element_width_of(value, op)
    require_one_shape(op, op.operands + op.results)
    one_index = sum(map(is_index, _elements(op))) == 1
    require(one_index, op, f"{op.spelling} casts between an integer and an index.")


@on_numbers("trunc", cast_to(lt, "a narrower result"))
def truncate(m: Machine, a: Bits, *, nuw: bool = False, nsw: bool = False) -> Bits:
    """The low bits. With nuw or nsw, changing the unsigned or signed value gives poison."""
    low = a.resize(m.result_width)
    if nuw:
        m.poison_if(low.resize(a.width) != a, "the unsigned value does not fit under nuw")
    if nsw:
        m.poison_if(low.signed_resize(a.width) != a, "the signed value does not fit under nsw")
    return low


@on_numbers("zext", cast_to(gt, "a wider result"))
def zero_extend(m: Machine, a: Bits, *, nneg: bool = False) -> Bits:
    """The same unsigned value in a wider type. With nneg, a negative operand gives poison."""
    if nneg:
        m.poison_if(a.is_negative, "a negative operand under nneg")
    return a.resize(m.result_width)


@on_numbers("sext", cast_to(gt, "a wider result"), signed=True)
def sign_extend(m: Machine, a: Bits) -> Bits:
    """The same signed value in a wider type."""
    return a.signed_resize(m.result_width)


@on_numbers("bitcast", cast_to(eq, "a result of the same width", _number_width_of))
def reinterpret(m: Machine, a: Bits) -> Bits:
    """The same bits."""
    return a


@on_numbers("index_castu", _index_cast)
def unsigned_index_cast(m: Machine, a: Bits) -> Bits:
    """To or from index, dropping high bits or adding zeros."""
    return a.resize(m.result_width)


@on_numbers("index_casts", _index_cast, signed=True)
def signed_index_cast(m: Machine, a: Bits) -> Bits:
    """To or from index, dropping high bits or adding copies of the sign bit."""
    return a.signed_resize(m.result_width)
