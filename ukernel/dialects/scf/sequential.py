"""The branches and the sequential loops of scf."""

from collections.abc import Sequence
from functools import partial

from ukernel.dialects.common.control import distinct_cases
from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.common.counted_loops import COUNTED_LOOP, Axis, count_along, require_positive
from ukernel.dialects.common.structured import (
    BRANCHING,
    read_assignments,
    require_region,
    show_assignments,
)
from ukernel.ir import rules
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require
from ukernel.ir.traits import NEVER, PURE, Condition, Effects, Traits
from ukernel.ir.types import I1, INDEX, Type, as_signed, is_index
from ukernel.rewriting.structured_loops import last_step_may_overflow
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir.directives import Body, ResultList, Unit
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type
from ukernel.syntax.tokens import Token

# What the ops mean


def _inside_an_op(op: Op) -> None:
    rules.require_counts(op, None, 0)
    is_inside = isinstance(op.parent, Op) and op.parent.spelling.startswith("scf.")
    require(is_inside, op, f"{op.spelling} can only end the region of an scf op.")


@on_values("yield", _inside_an_op, ends_block=True)
def yield_values(flow: Flow, *values: SymbolicValue) -> None:
    """End a region, and hand values to the op that holds it."""


@on_values("condition", _inside_an_op, ends_block=True)
def yield_condition(flow: Flow, condition: SymbolicValue, *values: SymbolicValue) -> None:
    """End the first region of a while loop, and say whether the loop goes on."""


def _if(op: Op) -> None:
    rules.require_counts(op, 1, None, regions=2)
    rules.require_condition(op)
    then, otherwise = op.regions
    require(bool(otherwise.blocks) or not op.results, op, "an scf.if with results needs an else.")
    for region in op.regions if otherwise.blocks else [then]:
        require_region(op, region, [], rules.types_of(op.results))


@on_values("if", _if)
def if_else(flow: Flow, condition: SymbolicValue) -> list[SymbolicValue]:
    """Run the first region if the condition is true, else the second. A poison condition is UB."""
    then, otherwise = flow.op.regions
    return flow.run_one_of(condition, {1: then}, otherwise)


def _index_switch(op: Op) -> None:
    rules.require_counts(op, 1, None, regions=len(distinct_cases(op)) + 1)
    rules.require_types(op.operands, [INDEX], op, f"{op.spelling} takes")
    for region in op.regions:
        require_region(op, region, [], rules.types_of(op.results))


@on_values("index_switch", _index_switch)
def index_switch(
    flow: Flow, index: SymbolicValue, *, cases: tuple[int, ...] = ()
) -> list[SymbolicValue]:
    """Run the region of the case that matches, or the default. A poison index is UB."""
    default, *regions = flow.op.regions
    return flow.run_one_of(index, dict(zip(cases, regions, strict=True)), default)


def _for(op: Op) -> None:
    rules.require_counts(op, 3 + len(op.results), None, regions=1)
    rules.require_one_type(op, op.operands[:3])
    rules.width_of(op.operands[0], op)
    carried = rules.types_of(op.results)
    rules.require_types(op.operands[3:], carried, op, f"{op.spelling} carries")
    require_region(op, op.regions[0], [op.operands[0].type, *carried], carried)


@on_values("for", _for)
def for_loop(
    flow: Flow,
    lower: SymbolicValue,
    upper: SymbolicValue,
    step: SymbolicValue,
    *initial: SymbolicValue,
    unsigned: bool = False,
) -> list[SymbolicValue]:
    """Run the body while a counter, which starts at the lower bound and grows by the step, is
    below the upper bound. The counter never wraps. A poison bound is UB, and so is a step that is
    not positive."""
    require_positive(flow, flow.op.operands[2], unsigned=unsigned)
    axis = Axis(lower, upper, step, last_step_may_overflow(flow.op), unsigned)
    return count_along(flow, [axis], initial, partial(flow.run, flow.op.regions[0]))


def _while(op: Op) -> None:
    rules.require_counts(op, None, None, regions=2)
    carried, results = rules.types_of(op.operands), rules.types_of(op.results)
    require_region(op, op.regions[0], carried, [I1, *results], ends_in="condition")
    require_region(op, op.regions[1], results, carried)


@on_values("while", _while)
def while_loop(flow: Flow, *initial: SymbolicValue) -> list[SymbolicValue]:
    """Run the first region, and while its condition is true the second and the first again. A
    poison condition is UB."""
    before, after = flow.op.regions
    with flow.loop(*initial) as loop:
        condition, *results = flow.run(before, *loop.values)
        loop.leave_unless(condition)
        loop.repeat(*flow.run(after, *results))
    return results


def _execute_region(op: Op) -> None:
    rules.require_counts(op, 0, None, regions=1)
    blocks = op.regions[0].blocks
    require(bool(blocks), op, f"the region of {op.spelling} must have a block.")
    rules.require_types(blocks[0].arguments, [], op, f"the region of {op.spelling} must take")
    for last in (block.ops[-1] for block in blocks if block.ops[-1].name == "yield"):
        rules.require_types(last.operands, rules.types_of(op.results), op, f"{op.spelling} gives")


@on_values("execute_region", _execute_region)
def execute_region(flow: Flow, *, no_inline: bool = False) -> list[SymbolicValue]:
    """Run the blocks inside, from the first until one of them yields."""
    return flow.run_blocks(flow.op.regions[0])


# How they are written. Like MLIR, we read the loops and the switch by hand.

YIELD = "scf.yield"


class For(Form):
    """`unsigned %i = %lower to %upper step %step iter_args(%x = %a) -> (i8) : i32 { ... }`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        if tokens.accept("unsigned"):
            draft.attributes["unsigned"] = True
        counter, bounds = reader.new_name(), []
        for word in ("=", "to", "step"):
            tokens.expect(word)
            bounds.append(reader.use())
        names: list[Token] = []
        initial: list[Value] = []
        if tokens.accept("iter_args"):
            names, uses = read_assignments(reader)
            tokens.expect("->")
            draft.result_types = reader.types.read_results()
            initial = reader.resolve(uses, draft.result_types)
        type: Type = reader.types.read() if tokens.accept(":") else reader.types.index
        draft.operands = reader.resolve(bounds, [type] * 3) + initial
        arguments = [(counter, type), *zip(names, draft.result_types, strict=True)]
        draft.regions = [reader.region(arguments, implied_end=YIELD)]
        draft.properties.read_if_any()

    def complete(self, reader: Reader, draft: Draft) -> None:
        if draft.properties.take_flag("unsignedCmp"):
            draft.attributes["unsigned"] = True

    def write(self, printer: Printer, op: Op) -> None:
        counter, *carried = op.regions[0].entry.arguments
        lower, upper, step = map(printer.value, op.operands[:3])
        text = f"{op.spelling} unsigned" if op.attributes.get("unsigned") else op.spelling
        text += f" {printer.value(counter)} = {lower} to {upper} step {step}"
        if carried:
            text += f" iter_args{show_assignments(printer, carried, op.operands[3:])}"
            text += f" -> ({printer.types(op.results)})"
        if not is_index(counter.type):
            text += f" : {show_type(counter.type)}"
        printer.heading(op, text + " {")
        printer.region(op.regions[0], implied_end=True)
        printer.line("}", op)


class While(Form):
    """`(%x = %a) : (i8) -> i8 { ... } do { ^bb0(%y: i8): ... }`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        names, uses = read_assignments(reader) if reader.tokens.at("(") else ([], [])
        reader.colon()
        types, draft.result_types = reader.types.read_signature()
        draft.operands = reader.resolve(uses, types)
        before = reader.region(list(zip(names, types, strict=True)))
        reader.tokens.expect("do")
        draft.regions = [before, reader.region()]
        draft.properties.read_after_keyword()

    def write(self, printer: Printer, op: Op) -> None:
        before, after = op.regions
        text = op.spelling
        if op.operands:
            text += " " + show_assignments(printer, before.entry.arguments, op.operands)
        printer.heading(op, f"{text} : {printer.signature(op)} {{")
        printer.region(before)
        printer.line("} do {", op)
        printer.region(after, label_entry=bool(after.entry.arguments))
        printer.line("}", op)


class IndexSwitch(Form):
    """`%i -> i8 case 1 { ... } default { ... }`. The default comes first among the op's regions."""

    def read(self, reader: Reader, draft: Draft) -> None:
        reader.require_wide_index(draft)
        tokens, cases = reader.tokens, []
        draft.operands = [reader.operand(INDEX)]
        draft.properties.read_if_any()
        if tokens.accept("->"):
            draft.result_types = reader.types.read_several()
        while tokens.accept("case"):
            cases.append(read_int64(tokens, "the number of a case"))
            draft.regions.append(reader.region(implied_end=YIELD))
        tokens.expect("default")
        draft.regions.insert(0, reader.region(implied_end=YIELD))
        self._set_cases(draft, cases)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        reader.require_wide_index(draft)
        self._set_cases(draft, draft.need("cases", reader.values.array))

    def _set_cases(self, draft: Draft, cases: Sequence[int]) -> None:
        draft.attributes["cases"] = tuple(case % (1 << INDEX.width) for case in cases)

    def write(self, printer: Printer, op: Op) -> None:
        default, *regions = op.regions
        arrow = f" -> {printer.types(op.results)}" if op.results else ""
        printer.heading(op, f"{op.spelling} {printer.values(op.operands)}{arrow}")
        titles = [f"case {as_signed(case, INDEX.width)}" for case in rules.numbers_of(op, "cases")]
        for title, region in zip([*titles, "default"], [*regions, default], strict=True):
            printer.line(title + " {", op)
            printer.region(region)
            printer.line("}", op)


IF = Format(
    "condition -> results*",
    "$condition (`->` $types^)? $then (`else` $otherwise^)? attr-dict",
    condition=I1,
    types=ResultList(),
    then=Body(YIELD),
    otherwise=Body(YIELD),
)
EXECUTE_REGION = Format(
    "-> results*",
    "(`->` $types^)? (`no_inline` $no_inline^)? $body attr-dict",
    types=ResultList(),
    no_inline=Unit(),
    body=Body(),
)
CONDITION = Format(
    "condition, values* ->",
    "`(` $condition `)` attr-dict ($values^ `:` type($values))?",
    condition=I1,
)

OPEN_LOOP = Traits(Effects.NESTED, ends=NEVER, is_loop=True)

SCF = Dialect(Language.MLIR, "scf", __name__)

# The regions of these specimens do nothing, so whatever happens is the op's own doing.
SCF.define("scf.if", if_else, IF, BRANCHING, specimens="scf.if %condition {}")
SCF.define(
    "scf.index_switch",
    index_switch,
    IndexSwitch(),
    BRANCHING,
    specimens="scf.index_switch %a default { scf.yield }",
)
SCF.define(
    "scf.for",
    for_loop,
    For(),
    COUNTED_LOOP,
    specimens=[
        "%one = arith.constant 1 : i4\nscf.for %i = %from to %to step %one : i4 {}",
        "scf.for %i = %from to %to step %step : i4 {}",
    ],
)
SCF.define(
    "scf.while",
    while_loop,
    While(),
    OPEN_LOOP,
    specimens="scf.while : () -> () { scf.condition(%condition) } do { scf.yield }",
)
SCF.define(
    "scf.execute_region",
    execute_region,
    EXECUTE_REGION,
    Traits(
        Effects.NESTED,
        ends=Condition("if it has only one block", lambda op: len(op.regions[0].blocks) == 1),
    ),
    specimens="scf.execute_region { scf.yield }",
)
SCF.define("scf.yield", yield_values, Handover(), PURE)
SCF.define("scf.condition", yield_condition, CONDITION, PURE)

SCF.declared_in_mlir_22("speculatable", "if")
SCF.declared_in_mlir_22("speculatable:unit-step", "for")
# MLIR deletes a loop whose results are unused without asking whether it ends.
SCF.declared_in_mlir_22("always-ends", "while")
