"""What the ops mean that make or move a value as a whole, poison and undef included."""

from __future__ import annotations

from ukernel.ir.errors import InvalidProgram
from ukernel.ir.nodes import Op
from ukernel.ir.rules import (
    require,
    require_condition,
    require_counts,
    require_one_type,
    require_types,
    width_of,
)
from ukernel.ir.types import StructType, Type, leaf_widths
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, Whole, on_wholes, slots_of
from ukernel.semantics.machine import Machine


def _no_operands(op: Op) -> None:
    require_counts(op, 0, 1)


def _number(op: Op) -> None:
    _no_operands(op)
    value = op.attributes.get("value")
    fits = isinstance(value, int) and 0 <= value < 1 << width_of(op.result, op)
    require(fits, op, f"{op.spelling} needs a number that fits in {op.result.type}.")


@on_wholes("constant", _number)
def constant(flow: Flow, *, value: int) -> Whole:
    """A number."""
    return flow.constant(flow.op.result.type, value)


@on_wholes("poison", _no_operands)
def poison(flow: Flow) -> Whole:
    """Poison: it spoils what is computed from it, and is UB to branch on or divide by."""
    return flow.constant(flow.op.result.type, "poison")


@on_wholes("undef", _no_operands)
def undef(flow: Flow) -> Whole:
    """The set of all numbers. Every use picks from it afresh."""
    return flow.undefined(flow.op.result.type)


def _same_in_and_out(op: Op) -> None:
    require_counts(op, 1, 1)
    require_one_type(op, op.operands + op.results)


@on_wholes("freeze", _same_in_and_out)
def freeze(flow: Flow, value: Whole) -> Whole:
    """One number that the operand may be (any number, for poison), the same at every use."""
    return flow.freeze(value)


def _spoiled_by(m: Machine, condition: Bits, arm: Bits) -> Bits:
    """The condition; but, as with any op, a poison operand poisons it."""
    return condition


def _selection(op: Op) -> None:
    require_counts(op, 3, 1)
    require_condition(op)
    require_one_type(op, op.operands[1:] + op.results)


@on_wholes("select", _selection)
def select(flow: Flow, condition: Whole, if_true: Whole, if_false: Whole) -> Whole:
    """The arm that the condition chooses; poison in the other arm does no harm. A poison
    condition gives poison, and an undef one gives either arm."""
    match flow.semantics.select:
        case "ub":
            flow.require_number(condition, "a select on {}")
        case "either":
            condition = flow.freeze(condition)
        case "any":
            for arm in [*flow.leaves(if_true), *flow.leaves(if_false)]:
                (condition,) = flow.compute(_spoiled_by, [condition, arm], condition.type)
    return flow.select(condition, if_true, if_false)


def _expectation(op: Op) -> None:
    require_counts(op, 2, 1)
    require_one_type(op, op.operands + op.results)


@on_wholes("expect", _expectation)
def expect(flow: Flow, value: Whole, expected: Whole) -> Whole:
    """The first operand. The second is a hint."""
    return value


def _fields(op: Op) -> None:
    require_counts(op, None, 1)
    type = op.result.type
    require_types(op.operands, type.fields if isinstance(type, StructType) else [], op, "it holds")


@on_wholes("struct", _fields)
def struct(flow: Flow, *fields: Whole) -> Whole:
    """A struct with these fields."""
    return Whole(flow.op.result.type, slots_of(fields))


def locate_field(op: Op) -> tuple[Type, slice]:
    """The type of the field that the op's `indices` name, and where it lies among the leaves."""
    type, start = op.operands[0].type, 0
    indices = op.attributes.get("indices")
    if not isinstance(indices, tuple) or not indices:
        raise InvalidProgram(f"{op.spelling} needs the number of a field.", op.position)
    for index in indices:
        if not isinstance(type, StructType) or not 0 <= index < len(type.fields):
            raise InvalidProgram(f"{type} has no field {index}.", op.position)
        start += sum(len(leaf_widths(field)) for field in type.fields[:index])
        type = type.fields[index]
    return type, slice(start, start + len(leaf_widths(type)))


def _extraction(op: Op) -> None:
    require_counts(op, 1, 1)
    require_types(op.results, [locate_field(op)[0]], op, "the field is")


@on_wholes("extractvalue", _extraction)
def extract_field(flow: Flow, struct: Whole, *, indices: tuple[int, ...]) -> Whole:
    """One field of a struct."""
    type, leaves = locate_field(flow.op)
    return Whole(type, struct.slots[leaves])


def _insertion(op: Op) -> None:
    require_counts(op, 2, 1)
    require_one_type(op, op.operands[:1] + op.results)
    require_types(op.operands[1:], [locate_field(op)[0]], op, "the field is")


@on_wholes("insertvalue", _insertion)
def insert_field(flow: Flow, struct: Whole, field: Whole, *, indices: tuple[int, ...]) -> Whole:
    """The struct with one field replaced."""
    slots = list(struct.slots)
    slots[locate_field(flow.op)[1]] = flow.use(field).slots
    return Whole(struct.type, tuple(slots))
