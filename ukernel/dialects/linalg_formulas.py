"""The bodies that go without saying: what an op such as linalg.matmul does at each point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ukernel.ir.nodes import Op, Region, Value
from ukernel.ir.types import I1, INDEX, FloatType, IntegerType, Type


class Applied(NamedTuple):
    spelling: str
    operands: tuple[Formula, ...]
    type: Type


# A number stands for the element of the operand at that position.
Formula = int | Applied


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
    times, plus = ("andi", "ori") if type == I1 else ("muli", "addi")
    if isinstance(type, FloatType):
        times, plus = "mulf", "addf"
    return Applied(f"arith.{plus}", (2, Applied(f"arith.{times}", factors, type)), type)


def _converted(position: int, before: Type, after: Type, unsigned: bool) -> Formula | None:
    if before == after:
        return position
    sign = "u" if unsigned else "s"
    match before, after:
        case _ if after == INDEX:
            return None
        case IntegerType(), IntegerType() if before == INDEX:
            name = "index_cast"
        case IntegerType(old), IntegerType(new):
            name = f"ext{sign}i" if new > old else "trunci"
        case FloatType(old), FloatType(new):
            name = "extf" if new > old else "truncf"
        case FloatType(), IntegerType():
            name = f"fpto{sign}i"
        case IntegerType(), FloatType() if before != INDEX:
            name = f"{sign}itofp"
        case _:
            return None
    return Applied(f"arith.{name}", (position,), after)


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
        outline = (op.spelling, len(op.operands), value.type)
        return outline == (part.spelling, len(part.operands), part.type) and all(
            map(matches, op.operands, part.operands)
        )

    is_yield = last.spelling == "linalg.yield" and len(last.operands) == 1
    return is_yield and matches(last.operands[0], formula) and not unmatched
