"""MLIR's scf dialect: branches and loops as ops that hold regions."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.dialects.common import structured
from ukernel.dialects.common.control_forms import Handover
from ukernel.dialects.common.structured import BRANCHING, COUNTED_LOOP, OPEN_LOOP
from ukernel.ir.nodes import Op, Value
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import PURE
from ukernel.ir.types import I1, INDEX, Type, as_signed, is_index
from ukernel.syntax.mlir.directives import (
    Body,
    ResultList,
)
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.scopes import Use
from ukernel.syntax.mlir.types import show_type
from ukernel.syntax.tokens import Token

YIELD = "scf.yield"


def _read_assignments(reader: Reader) -> tuple[list[Token], list[Use]]:
    """`(%x = %a, %y = %b)`: the names of a loop's variables, and their first values."""
    names, uses = [], []
    reader.tokens.expect("(")
    for _ in reader.tokens.until(")"):
        names.append(reader.new_name())
        reader.tokens.expect("=")
        uses.append(reader.use())
    return names, uses


def _show_assignments(printer: Printer, names: Sequence[Value], values: Sequence[Value]) -> str:
    pairs = zip(map(printer.value, names), map(printer.value, values), strict=True)
    return f"({', '.join(f'{name} = {value}' for name, value in pairs)})"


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
            names, uses = _read_assignments(reader)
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
            text += f" iter_args{_show_assignments(printer, carried, op.operands[3:])}"
            text += f" -> ({printer.types(op.results)})"
        if not is_index(counter.type):
            text += f" : {show_type(counter.type)}"
        printer.heading(op, text + " {")
        printer.region(op.regions[0], implied_end=True)
        printer.line("}", op)


class While(Form):
    """`(%x = %a) : (i8) -> i8 { ... } do { ^bb0(%y: i8): ... }`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        names, uses = _read_assignments(reader) if reader.tokens.at("(") else ([], [])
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
            text += " " + _show_assignments(printer, before.entry.arguments, op.operands)
        printer.heading(op, f"{text} : {printer.signature(op)} {{")
        printer.region(before)
        printer.line("} do {", op)
        printer.region(after, label_entry=bool(after.entry.arguments))
        printer.line("}", op)


class IndexSwitch(Form):
    """`%i -> i8 case 1 { ... } default { ... }`. The default comes first among the op's regions."""

    def read(self, reader: Reader, draft: Draft) -> None:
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
        self._set_cases(draft, draft.need("cases", reader.values.array))

    def _set_cases(self, draft: Draft, cases: Sequence[int]) -> None:
        draft.attributes["cases"] = tuple(case % (1 << INDEX.width) for case in cases)

    def write(self, printer: Printer, op: Op) -> None:
        default, *regions = op.regions
        cases = op.attributes.get("cases", ())
        assert isinstance(cases, tuple)
        arrow = f" -> {printer.types(op.results)}" if op.results else ""
        printer.heading(op, f"{op.spelling} {printer.values(op.operands)}{arrow}")
        titles = [f"case {as_signed(case, INDEX.width)}" for case in cases]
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
CONDITION = Format(
    "condition, values* ->",
    "`(` $condition `)` attr-dict ($values^ `:` type($values))?",
    condition=I1,
)

SCF = Dialect(Language.MLIR, "scf")

# The regions of these specimens do nothing, so whatever happens is the op's own doing.
SCF.define("scf.if", structured.if_else, IF, BRANCHING, specimens="scf.if %condition {}")
SCF.define(
    "scf.index_switch",
    structured.index_switch,
    IndexSwitch(),
    BRANCHING,
    specimens="scf.index_switch %a default { scf.yield }",
)
SCF.define(
    "scf.for",
    structured.for_loop,
    For(),
    COUNTED_LOOP,
    specimens=[
        "%one = arith.constant 1 : i4\nscf.for %i = %from to %to step %one : i4 {}",
        "scf.for %i = %from to %to step %step : i4 {}",
    ],
)
SCF.define(
    "scf.while",
    structured.while_loop,
    While(),
    OPEN_LOOP,
    specimens="scf.while : () -> () { scf.condition(%condition) } do { scf.yield }",
)
SCF.define("scf.yield", structured.yield_values, Handover(), PURE)
SCF.define("scf.condition", structured.yield_condition, CONDITION, PURE)
