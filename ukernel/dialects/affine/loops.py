"""The loops and the branch of the affine dialect. Their bounds and conditions are affine maps."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import accumulate
from typing import TypeVar

from ukernel.dialects.affine.operands import (
    greatest,
    least,
    map_of,
    read_inputs,
    require_inputs,
    show_inputs,
)
from ukernel.dialects.common.affine_maps import apply_map
from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.common.counted_loops import COUNTED_LOOP, Axis, count_along, may_overflow
from ukernel.dialects.common.structured import (
    BRANCHING,
    ends_region_of,
    read_assignments,
    require_region,
    show_assignments,
)
from ukernel.ir import rules
from ukernel.ir.affine import AffineMap, AffineSymbol, Expression, IntegerSet
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require
from ukernel.ir.traits import PURE
from ukernel.ir.types import I1, INDEX, as_signed
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.syntax.mlir.affine import read_affine_map, read_integer_set
from ukernel.syntax.mlir.directives import Attribute, Body, ResultList
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.tokens import Token

AFFINE = Dialect(Language.MLIR, "affine", __name__)

T = TypeVar("T")
YIELD = "affine.yield"


@AFFINE.op(
    YIELD,
    Handover(),
    PURE,
    ends_region_of("affine.for", "affine.if", "affine.parallel"),
    ends_block=True,
)
def yield_values(flow: Flow, *values: SymbolicValue) -> None:
    """End a region, and hand values to the op that holds it."""


# A loop's operands are the inputs of its map `lower`, those of its map `upper`, and then the rest.


def split_operands(op: Op, operands: Sequence[T]) -> tuple[Sequence[T], Sequence[T], Sequence[T]]:
    first, both = accumulate(map_of(op, name).inputs for name in ("lower", "upper"))
    return operands[:first], operands[first:both], operands[both:]


def require_bounds(op: Op) -> None:
    for name, inputs in zip(("lower", "upper"), split_operands(op, op.operands), strict=False):
        require_inputs(op, map_of(op, name), inputs)


def axis_between(
    flow: Flow,
    lower: Sequence[SymbolicValue],
    upper: Sequence[SymbolicValue],
    step: int,
    written: Sequence[Expression],
) -> Axis:
    """From the greatest lower bound up to the least upper bound. The latter are `written` so."""
    at_most = min((each for each in written if isinstance(each, int)), default=None)
    overflows = may_overflow(at_most, step)
    return Axis(greatest(flow, lower), least(flow, upper), flow.number(step), overflows)


class _For(Form):
    """`%i = max #lower(%j) to min #upper(%j)[%n] step 2 iter_args(%x = %a) -> (i8) { ... }`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, counter = reader.tokens, reader.new_name()
        reader.values.skip_location()
        tokens.expect("=")
        self._read_bound(reader, draft, "lower", "max")
        tokens.expect("to")
        self._read_bound(reader, draft, "upper", "min")
        draft.attributes["step"] = read_int64(tokens, "a number") if tokens.accept("step") else 1
        names: list[Token] = []
        if tokens.accept("iter_args"):
            names, uses = read_assignments(reader)
            tokens.expect("->")
            draft.result_types = reader.types.read_results()
            draft.operands += reader.resolve(uses, draft.result_types)
        arguments = [(counter, INDEX), *zip(names, draft.result_types, strict=True)]
        draft.regions = [reader.region(arguments, implied_end=YIELD)]
        draft.properties.read_if_any()

    def _read_bound(self, reader: Reader, draft: Draft, name: str, word: str) -> None:
        """`4`, `%n` or a map with its inputs. One with several results must begin with `word`."""
        tokens = reader.tokens
        has_word = tokens.accept(word)
        if tokens.current.kind == "value":
            bound = AffineMap(0, (AffineSymbol(0),), 1)
            draft.operands.append(reader.operand(INDEX))
        elif tokens.current.kind == "number" or tokens.at("-"):
            bound = AffineMap(0, (as_signed(reader.values.number(INDEX).unsigned, 64),))
        elif tokens.current.kind == "hash" or tokens.at("affine_map"):
            bound = read_affine_map(reader.values, True)
            draft.operands += read_inputs(reader, draft, bound)
        else:
            raise tokens.expected("a bound: a number, a value or a map")
        if len(bound.results) > 1 and not has_word:
            raise draft.invalid(f"needs {word} before its {name} bound, which has several results.")
        draft.attributes[name] = bound

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        for name in ("lower", "upper"):
            read_map = partial(read_affine_map, reader.values, True)
            draft.attributes[name] = draft.need(f"{name}BoundMap", read_map)
        draft.attributes["step"] = draft.need("step", reader.values.number).unsigned
        sizes = (
            map_of(draft, "lower").inputs,
            map_of(draft, "upper").inputs,
            len(draft.result_types),
        )
        if draft.need("operandSegmentSizes", reader.values.array) != sizes:
            raise draft.invalid(f"needs the segment sizes {', '.join(map(str, sizes))}.")

    def verify(self, op: Op) -> None:
        inputs = map_of(op, "lower").inputs + map_of(op, "upper").inputs
        rules.require_counts(op, inputs + len(op.results), None, regions=1)

    def write(self, printer: Printer, op: Op) -> None:
        counter, *carried = op.regions[0].entry.arguments
        of_lower, of_upper, initial = split_operands(op, op.operands)
        text = f"{op.spelling} {printer.value(counter)}"
        text += f" = {self._show_bound(printer, map_of(op, 'lower'), of_lower, 'max')}"
        text += f" to {self._show_bound(printer, map_of(op, 'upper'), of_upper, 'min')}"
        if op.attributes["step"] != 1:
            text += f" step {op.attributes['step']}"
        if carried:
            text += f" iter_args{show_assignments(printer, carried, initial)}"
            text += f" -> ({printer.types(op.results)})"
        printer.heading(op, text + " {")
        printer.region(op.regions[0], implied_end=True)
        printer.line("}", op)

    def _show_bound(
        self, printer: Printer, bound: AffineMap, inputs: Sequence[Value], word: str
    ) -> str:
        match bound.results, inputs:
            case [int(number)], []:
                return str(number)
            case [AffineSymbol()], [value]:
                return printer.value(value)
        text = f"{bound}{show_inputs(printer, bound, inputs)}"
        return f"{word} {text}" if len(bound.results) > 1 else text


def require_step(op: Op, step: Hashable) -> None:
    if step == 0:
        raise op.not_modeled(f"{op.spelling} with a step of 0 is not modeled.")
    is_positive = isinstance(step, int) and 0 < step < 1 << 63
    require(is_positive, op, f"the step of {op.spelling} must be positive.")


def _for(op: Op) -> None:
    require_bounds(op)
    require_step(op, op.attributes["step"])
    for name in ("lower", "upper"):
        require(bool(map_of(op, name).results), op, f"the {name} bound must have a result.")
    carried, initial = rules.types_of(op.results), split_operands(op, op.operands)[2]
    rules.require_types(initial, carried, op, f"{op.spelling} carries")
    require_region(op, op.regions[0], [INDEX, *carried], carried, YIELD)


@AFFINE.op("affine.for", _For(), COUNTED_LOOP, _for, specimens="affine.for %i = %n to 2 {}")
def for_loop(
    flow: Flow, *operands: SymbolicValue, lower: AffineMap, upper: AffineMap, step: int
) -> list[SymbolicValue]:
    """Run the body while a counter, which starts at the greatest lower bound and grows by the
    step, is below the least upper bound. The counter never wraps. A poison bound is UB."""
    of_lower, of_upper, initial = split_operands(flow.op, operands)
    bounds = apply_map(flow, lower, of_lower), apply_map(flow, upper, of_upper)
    axis = axis_between(flow, *bounds, step, upper.results)
    return count_along(flow, [axis], initial, partial(flow.run, flow.op.regions[0]))


# The branch


def _set_of(op: Op | Draft) -> IntegerSet:
    condition = op.attributes["condition"]
    assert isinstance(condition, IntegerSet)
    return condition


class _Condition(Attribute):
    """`#set(%i)[%n]`"""

    def parse(self, reader: Reader, draft: Draft) -> Hashable:
        return read_integer_set(reader.values)

    def read(self, reader: Reader, draft: Draft) -> None:
        super().read(reader, draft)
        draft.named_operands["inputs"] = read_inputs(reader, draft, _set_of(draft).map)

    def show(self, printer: Printer, op: Op) -> str:
        return f"{_set_of(op)}{show_inputs(printer, _set_of(op).map, op.operands)}"


def _if(op: Op) -> None:
    require_inputs(op, _set_of(op).map, op.operands)
    then, otherwise = op.regions
    message = "an affine.if with results needs an else."
    require(bool(otherwise.blocks) or not op.results, op, message)
    for region in op.regions if otherwise.blocks else [then]:
        require_region(op, region, [], rules.types_of(op.results), YIELD)


def _all_hold(m: Machine, *numbers: Bits, equalities: tuple[bool, ...]) -> Bits:
    holds = numbers[0].like(0) == 0
    for number, is_equality in zip(numbers, equalities, strict=True):
        holds &= number == 0 if is_equality else ~number.is_negative
    return holds


@AFFINE.op(
    "affine.if",
    Format(
        "inputs* -> results*",
        "custom<condition>($inputs) (`->` $types^)? $then (`else` $otherwise^)? attr-dict",
        condition=_Condition(),
        inputs=INDEX,
        types=ResultList(),
        then=Body(YIELD),
        otherwise=Body(YIELD),
    ),
    BRANCHING,
    _if,
    specimens="affine.if affine_set<(i) : (i - 1 >= 0)>(%i) {}",
)
def if_else(flow: Flow, *inputs: SymbolicValue, condition: IntegerSet) -> list[SymbolicValue]:
    """Run the first region if the point is in the set, else the second. Poison there is UB."""
    numbers = apply_map(flow, condition.map, inputs)
    (is_inside,) = flow.compute(_all_hold, numbers, I1, equalities=condition.equalities)
    then, otherwise = flow.op.regions
    return flow.run_one_of(is_inside, {1: then}, otherwise)


AFFINE.declared_in_mlir_22("speculatable", "if")
