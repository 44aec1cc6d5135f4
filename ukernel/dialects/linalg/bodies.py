"""The body that the name of a linalg op implies, as a small tree of operations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ukernel.dialects.common import arithmetic, bitwise, casts, floats, whole_values
from ukernel.ir.nodes import Op, Region, Value
from ukernel.ir.registry import Meaning
from ukernel.ir.types import I1, INDEX, FloatType, IntegerType, Type
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.flow import Flow, SymbolicValue


class Operation(NamedTuple):
    meaning: Meaning
    operands: tuple[Formula, ...]
    type: Type


# A number stands for the element of the operand at that position.
Formula = int | Operation
# Takes the element of each operand, and whether to convert as unsigned. It gives None if the types
# allow no such body.
Recipe = Callable[[Sequence[Type], bool], Formula | None]

# For each of linalg's functions, what it is on i1, on other integers, and on floats.
FUNCTIONS: dict[str, tuple[Meaning | None, Meaning | None, Meaning | None]] = {
    "add": (bitwise.bit_or, arithmetic.add, floats.add),
    "sub": (None, arithmetic.subtract, floats.subtract),
    "mul": (bitwise.bit_and, arithmetic.multiply, floats.multiply),
    "div": (None, arithmetic.signed_divide, floats.divide),
    "div_unsigned": (None, arithmetic.unsigned_divide, None),
    "max_signed": (arithmetic.signed_max, arithmetic.signed_max, floats.maximum),
    "min_signed": (arithmetic.signed_min, arithmetic.signed_min, floats.minimum),
    "max_unsigned": (None, arithmetic.unsigned_max, None),
    "min_unsigned": (None, arithmetic.unsigned_min, None),
}
ON_ONE_FLOAT = {
    "abs": floats.absolute,
    "ceil": floats.round_up,
    "floor": floats.round_down,
    "negf": floats.negate,
    "round": floats.round_away,
    "sqrt": floats.square_root,
}


def _binary(name: str, a: Formula | None, b: Formula | None, type: Type) -> Formula | None:
    if a is None or b is None or type == INDEX or not isinstance(type, IntegerType | FloatType):
        return None
    meaning = FUNCTIONS[name][2 if isinstance(type, FloatType) else type != I1]
    return Operation(meaning, (a, b), type) if meaning else None


def copied(elements: Sequence[Type], unsigned: bool) -> Formula | None:
    return _converted(0, elements[0], elements[1], unsigned)


def product_added(elements: Sequence[Type], unsigned: bool) -> Formula | None:
    """Both inputs are first converted to the type of the output."""
    *inputs, type = elements
    a, b = (_converted(at, each, type, unsigned) for at, each in enumerate(inputs))
    return _binary("add", 2, _binary("mul", a, b, type), type)


def pooled(name: str) -> Recipe:
    """The second input only gives the size of the window."""

    def recipe(elements: Sequence[Type], _: bool) -> Formula | None:
        element = _converted(0, elements[0], elements[2], name.endswith("unsigned"))
        return _binary(name, 2, element, elements[2])

    return recipe


def inputs_of(name: str) -> int:
    """How many an elementwise function takes."""
    return 3 if name == "select" else 2 if name in FUNCTIONS else 1


def elementwise(name: str) -> Recipe:
    def recipe(elements: Sequence[Type], _: bool) -> Formula | None:
        *inputs, type = elements
        if inputs != [I1] * (name == "select") + [type] * min(len(inputs), 2):
            return None
        if name == "select":
            return Operation(whole_values.select, (0, 1, 2), type)
        if name == "square":
            return _binary("mul", 0, 0, type) if isinstance(type, FloatType) else None
        if name in FUNCTIONS:
            return _binary(name, 0, 1, type)
        return Operation(ON_ONE_FLOAT[name], (0,), type) if isinstance(type, FloatType) else None

    return recipe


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


def uses(formula: Formula, position: int) -> bool:
    if isinstance(formula, int):
        return formula == position
    return any(uses(operand, position) for operand in formula.operands)


def apply(flow: Flow, formula: Formula, elements: Sequence[SymbolicValue]) -> SymbolicValue:
    if isinstance(formula, int):
        return elements[formula]
    operands = [apply(flow, operand, elements) for operand in formula.operands]
    if not formula.meaning.on_numbers:
        result: SymbolicValue = formula.meaning.function(flow, *operands)
        return result
    return compute_as_settled(flow, formula.meaning.function, operands, [formula.type])[0]
