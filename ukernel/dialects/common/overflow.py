"""What the ops mean that report an overflow, clamp it, or keep the bits that it would lose."""

from __future__ import annotations

from ukernel.dialects.common import arithmetic
from ukernel.ir import rules
from ukernel.ir.nodes import Op
from ukernel.ir.rules import UNARY, require
from ukernel.ir.types import I1, StructType, with_element
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.machine import Machine, on_numbers

Pair = tuple[Bits, Bits]


def _result_and_flag(op: Op) -> None:
    """LLVM gives the two as a struct, and MLIR's arith as two results."""
    rules.require_counts(op, 2, None)
    rules.require_one_type(op, op.operands)
    rules.element_width_of(op.operands[0], op)
    pair = [op.operands[0].type, with_element(op.operands[0].type, I1)]
    fits = rules.types_of(op.results) in (pair, [StructType(tuple(pair))])
    require(fits, op, f"{op.spelling} gives {rules.show_types(pair)}.")


@on_numbers("uadd.with.overflow", _result_and_flag)
def unsigned_add_with_flag(m: Machine, a: Bits, b: Bits) -> Pair:
    """The wrapped sum, and whether it overflowed as unsigned."""
    return a + b, arithmetic.unsigned_add_wraps(a, b)


def _two_halves(op: Op) -> None:
    rules.require_counts(op, 2, 2)
    rules.require_one_type(op, op.operands + op.results)
    rules.element_width_of(op.operands[0], op)


def _halves(product: Bits) -> Pair:
    half = product.width // 2
    return product.resize(half), (product >> half).resize(half)


@on_numbers("umul.extended", _two_halves)
def unsigned_full_product(m: Machine, a: Bits, b: Bits) -> Pair:
    """The low and the high half of the unsigned product."""
    return _halves(a.resize(2 * a.width) * b.resize(2 * a.width))


@on_numbers("smul.extended", _two_halves, signed=True)
def signed_full_product(m: Machine, a: Bits, b: Bits) -> Pair:
    """The low and the high half of the signed product."""
    return _halves(a.signed_resize(2 * a.width) * b.signed_resize(2 * a.width))


@on_numbers("abs", UNARY, signed=True)
def absolute(m: Machine, a: Bits, *, is_int_min_poison: bool = False) -> Bits:
    """The magnitude. The smallest number stays as it is, or gives poison if so flagged."""
    if is_int_min_poison:
        m.poison_if(a == a.signed_min, "the magnitude of the smallest number was flagged as poison")
    return choose(a.is_negative, -a, a)
