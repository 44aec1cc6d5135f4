"""What the ops mean that make or move a value as a whole, poison and undef included."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.rules import (
    require,
    require_condition,
    require_counts,
    require_one_shape,
    require_one_type,
    require_types,
    same_in_and_out,
)
from ukernel.ir.types import (
    I1,
    ArrayType,
    StructType,
    TensorType,
    Type,
    VectorType,
    element_of,
    leaf_widths,
    parts_of,
)
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.flow import Flow, SymbolicValue, on_values, slots_of
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.objects import Filler


def _no_operands(op: Op) -> None:
    require_counts(op, 0, 1)


def _number(op: Op) -> None:
    _no_operands(op)
    type, value = op.result.type, op.attributes.get("value")
    if isinstance(type, TensorType):
        require(None not in type.shape, op, f"a constant needs a static shape, not {type}.")
    if isinstance(value, tuple):
        widths = leaf_widths(element_of(type))
        widths *= _count(type) if isinstance(type, TensorType | VectorType) else 1
        pairs = list(zip(value, widths, strict=False))
        require(len(value) == len(widths), op, f"{type} holds {len(widths)} numbers.")
    else:
        pairs = [] if value == 0 else [(value, w) for w in leaf_widths(element_of(type))]
    fits = all(isinstance(number, int) and 0 <= number < 1 << width for number, width in pairs)
    require(fits, op, f"{op.spelling} needs a number that fits in {type}.")


def _count(type: TensorType | VectorType) -> int:
    return prod(size or 0 for size in type.shape)


def _sizes(flow: Flow, type: TensorType) -> list[SymbolicValue]:
    if None in type.shape:
        message = f"{flow.op.spelling} of a dynamic shape is not modeled."
        raise NotModeled(message, flow.op.position)
    return [flow.number(size or 0) for size in type.shape]


def _filled(flow: Flow, type: TensorType, filler: Filler) -> SymbolicValue:
    return View.allocate(flow, type.element, _sizes(flow, type), filler=filler).whole(type)


@on_values("constant", _number)
def constant(flow: Flow, *, value: int | tuple[int, ...]) -> SymbolicValue:
    """A number, or a number for each element."""
    type = flow.op.result.type
    if not isinstance(type, TensorType):
        return flow.constant(type, value)
    if isinstance(value, tuple):
        elements = [flow.constant(type.element, number) for number in value]
        return View.holding(flow, type, elements).whole(type)
    if value == 0:
        return _filled(flow, type, 0)
    splat = flow.constant(type.element, value)
    return View.generate(flow, type.element, _sizes(flow, type), lambda _: splat).whole(type)


@on_values("poison", _no_operands)
def poison(flow: Flow) -> SymbolicValue:
    """Poison: it spoils what is computed from it, and is UB to branch on or divide by."""
    if isinstance(type := flow.op.result.type, TensorType):
        return _filled(flow, type, "poison")
    return flow.constant(type, "poison")


@on_values("undef", _no_operands)
def undef(flow: Flow) -> SymbolicValue:
    """The set of all numbers. Every use picks from it afresh."""
    return flow.undefined(flow.op.result.type)


@on_values("freeze", same_in_and_out)
def freeze(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """One number that the operand may be (any number, for poison), the same at every use."""
    return flow.freeze(value)


def _selection(op: Op) -> None:
    require_counts(op, 3, 1)
    condition = op.operands[0].type
    if isinstance(condition, VectorType | TensorType) and condition.element == I1:
        require_one_shape(op, op.operands)
    else:
        require_condition(op)
    require_one_type(op, op.operands[1:] + op.results)


@on_values("select", _selection)
def select(
    flow: Flow, condition: SymbolicValue, if_true: SymbolicValue, if_false: SymbolicValue
) -> SymbolicValue:
    """The arm that the condition chooses; poison in the other arm does no harm. A poison
    condition gives poison, and an undef one gives either arm."""
    if condition.type == I1 and isinstance(if_true.type, TensorType):
        return _select_tensor(flow, condition, if_true, if_false)

    def choose(operands: Sequence[SymbolicValue], _: object) -> list[SymbolicValue]:
        return [_select(flow, *operands)]

    return elementwise(flow, choose, [condition, if_true, if_false], [if_true.type])[0]


def _select(
    flow: Flow, condition: SymbolicValue, if_true: SymbolicValue, if_false: SymbolicValue
) -> SymbolicValue:
    match flow.semantics.select:
        case "ub":
            flow.require_number(condition, "a select on {}")
        case "either":
            condition = flow.freeze(condition)
        case "any":
            for arm in [*flow.leaves(if_true), *flow.leaves(if_false)]:
                condition = flow.spoiled_by(condition, arm)
    return flow.select(condition, if_true, if_false)


def _select_tensor(
    flow: Flow, condition: SymbolicValue, if_true: SymbolicValue, if_false: SymbolicValue
) -> SymbolicValue:
    """The arms may differ in shape, so one is taken first; a poison condition then spoils it."""
    chosen = View.of(flow, flow.select(flow.freeze(condition), if_true, if_false))

    def element(indices: list[SymbolicValue]) -> SymbolicValue:
        value = chosen.load(indices)
        return _select(flow, condition, value, value)

    return View.generate(flow, chosen.element, chosen.sizes, element).whole(if_true.type)


def _expectation(op: Op) -> None:
    require_counts(op, 2, 1)
    require_one_type(op, op.operands + op.results)


@on_values("expect", _expectation)
def expect(flow: Flow, value: SymbolicValue, expected: SymbolicValue) -> SymbolicValue:
    """The first operand. The second is a hint."""
    return value


def _fields(op: Op) -> None:
    require_counts(op, None, 1)
    require_types(op.operands, parts_of(op.result.type), op, "it holds")


@on_values("struct", _fields)
def struct(flow: Flow, *fields: SymbolicValue) -> SymbolicValue:
    """A struct, an array or a vector with these parts."""
    return SymbolicValue(flow.op.result.type, slots_of(fields))


def locate_field(op: Op) -> tuple[Type, slice]:
    """The type of the field that the op's `indices` name, and where it lies among the leaves."""
    type, start = op.operands[0].type, 0
    indices = op.attributes.get("indices")
    if not isinstance(indices, tuple) or not indices:
        raise InvalidProgram(f"{op.spelling} needs the number of a field.", op.position)
    for index in indices:
        parts = parts_of(type) if isinstance(type, StructType | ArrayType) else ()
        if not 0 <= index < len(parts):
            raise InvalidProgram(f"{type} has no field {index}.", op.position)
        start += sum(len(leaf_widths(field)) for field in parts[:index])
        type = parts[index]
    return type, slice(start, start + len(leaf_widths(type)))


def _extraction(op: Op) -> None:
    require_counts(op, 1, 1)
    require_types(op.results, [locate_field(op)[0]], op, "the field is")


@on_values("extractvalue", _extraction)
def extract_field(flow: Flow, struct: SymbolicValue, *, indices: tuple[int, ...]) -> SymbolicValue:
    """One field of a struct."""
    type, leaves = locate_field(flow.op)
    return SymbolicValue(type, struct.slots[leaves])


def _insertion(op: Op) -> None:
    require_counts(op, 2, 1)
    require_one_type(op, op.operands[:1] + op.results)
    require_types(op.operands[1:], [locate_field(op)[0]], op, "the field is")


@on_values("insertvalue", _insertion)
def insert_field(
    flow: Flow, struct: SymbolicValue, field: SymbolicValue, *, indices: tuple[int, ...]
) -> SymbolicValue:
    """The struct with one field replaced."""
    slots = list(struct.slots)
    slots[locate_field(flow.op)[1]] = flow.use(field).slots
    return SymbolicValue(struct.type, tuple(slots))
