"""The body that the name of an op implies: what linalg.matmul, say, computes at each point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ukernel.dialects.common import arithmetic, bitwise, casts, floats, unspecified_order
from ukernel.dialects.linalg.loop_nests import elements_in, reduced_along, run_nest
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op, Region, Value
from ukernel.ir.registry import Meaning
from ukernel.ir.rules import show_types
from ukernel.ir.types import I1, INDEX, FloatType, IntegerType, Type
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.draft import Draft


class Operation(NamedTuple):
    meaning: Meaning
    operands: tuple[Formula, ...]
    type: Type


# A number stands for the element of the operand at that position.
Formula = int | Operation


def formula_of(elements: Sequence[Type], unsigned: bool) -> Formula | None:
    """With one input it is copied, and with two their product is added to the output. Inputs
    are first converted to the type of the output. None if the types allow no such body."""
    *inputs, type = elements
    converted = [_converted(at, each, type, unsigned) for at, each in enumerate(inputs)]
    factors = tuple(each for each in converted if each is not None)
    if len(factors) < len(inputs):
        return None
    if len(factors) == 1:
        return factors[0]
    if type == INDEX or not isinstance(type, IntegerType | FloatType):
        return None
    times, plus = arithmetic.multiply, arithmetic.add
    if type == I1:
        times, plus = bitwise.bit_and, bitwise.bit_or
    elif isinstance(type, FloatType):
        times, plus = floats.multiply, floats.add
    return Operation(plus, (2, Operation(times, factors, type)), type)


def _converted(position: int, before: Type, after: Type, unsigned: bool) -> Formula | None:
    if before == after:
        return position
    match before, after:
        case _ if after == INDEX:
            return None
        case IntegerType(), IntegerType() if before == INDEX:
            cast = casts.signed_index_cast
        case IntegerType(old), IntegerType(new):
            extend = casts.zero_extend if unsigned else casts.sign_extend
            cast = extend if new > old else casts.truncate
        case FloatType(old), FloatType(new):
            cast = floats.extend if new > old else floats.truncate
        case FloatType(), IntegerType():
            cast = floats.to_unsigned if unsigned else floats.to_signed
        case IntegerType(), FloatType() if before != INDEX:
            cast = floats.from_unsigned if unsigned else floats.from_signed
        case _:
            return None
    return Operation(cast, (position,), after)


def spells_out(body: Region, formula: Formula) -> bool:
    """Whether a body computes just this formula, and does nothing else."""
    if len(body.blocks) != 1 or not body.entry.ops:
        return False
    *ops, last = body.entry.ops
    unmatched: set[Op] = set(ops)

    def matches(value: Value, part: Formula) -> bool:
        if isinstance(part, int):
            return value in body.entry.arguments[part : part + 1]
        op = value.op
        if op is None or op not in unmatched or op.attributes:
            return False
        unmatched.remove(op)
        outline = (op.definition.meaning, len(op.operands), value.type)
        return outline == (part.meaning, len(part.operands), part.type) and all(
            map(matches, op.operands, part.operands)
        )

    is_yield = last.spelling == "linalg.yield" and len(last.operands) == 1
    return is_yield and matches(last.operands[0], formula) and not unmatched


def run_formula(flow: Flow, operands: Sequence[SymbolicValue]) -> list[SymbolicValue]:
    """Run at each point the body that the op's name implies."""
    op = flow.op
    formula = formula_of(elements_in(op.operands), bool(op.attributes.get("unsigned")))
    assert formula is not None
    reads = [True, True, True] if len(operands) == 3 else [True, False]

    def run(elements: list[SymbolicValue], trips: Sequence[SymbolicValue]) -> list[SymbolicValue]:
        total, along = _apply(flow, formula, elements), reduced_along(op, -1, trips)
        if along and isinstance(formula, Operation) and isinstance(formula.type, FloatType):
            summands = [_apply(flow, operand, elements) for operand in formula.operands]
            total = unspecified_order.reduced_in_any_order(flow, total, along, summands)
        return [total]

    return run_nest(flow, operands, reads, run)


def _apply(flow: Flow, formula: Formula, elements: Sequence[SymbolicValue]) -> SymbolicValue:
    if isinstance(formula, int):
        return elements[formula]
    operands = [_apply(flow, operand, elements) for operand in formula.operands]
    return compute_as_settled(flow, formula.meaning.function, operands, [formula.type])[0]


def drop_body(draft: Draft) -> None:
    """The generic form spells out the body. MLIR would run any body, so we check that it is the
    implied one before we drop it."""
    elements = elements_in(draft.operands)
    formula = formula_of(elements, bool(draft.attributes.get("unsigned")))
    if formula is None:
        raise draft.invalid(f"cannot work on elements of {show_types(elements)}.")
    if draft.regions and not (len(draft.regions) == 1 and spells_out(draft.regions[0], formula)):
        message = f"a {draft.definition.spelling} with an unusual body is not modeled."
        raise NotModeled(message, draft.position)
    draft.regions = []
