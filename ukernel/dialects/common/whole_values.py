"""What the ops mean that make or move a value as a whole, poison and undef included."""

from collections.abc import Sequence
from math import prod

from ukernel.ir import rules
from ukernel.ir.nodes import Op
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.rules import require
from ukernel.ir.types import I1, MemRefType, TensorType, VectorType, element_of, leaf_widths
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.objects import Filler

_POISON_MEMREF = OurChoice(
    "a select on poison gives a memref that is UB to use", "it gave one of the two"
)


def _no_operands(op: Op) -> None:
    rules.require_counts(op, 0, 1)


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
        raise flow.op.not_modeled(f"{flow.op.spelling} of a dynamic shape is not modeled.")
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


@on_values("freeze", rules.same_in_and_out)
def freeze(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """One number that the operand may be (any number, for poison), the same at every use."""
    return flow.freeze(value)


def _selection(op: Op) -> None:
    rules.require_counts(op, 3, 1)
    condition = op.operands[0].type
    if isinstance(condition, VectorType | TensorType) and condition.element == I1:
        rules.require_one_shape(op, op.operands)
    else:
        rules.require_condition(op)
    rules.require_one_type(op, op.operands[1:] + op.results)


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
        case _ if isinstance(if_true.type, MemRefType) and not _POISON_MEMREF.holds():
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
