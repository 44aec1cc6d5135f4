"""The forms of the spirv dialect's branches, calls, selections and loops."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ukernel.ir.errors import InvalidProgram, NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.rules import require, types_of
from ukernel.ir.types import I1
from ukernel.syntax.mlir import control_forms
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_types


def read_controls(reader: Reader, hints: Collection[str]) -> str:
    """`None`, or words with bars between them. Only `hints` are known to change nothing."""
    tokens, words = reader.tokens, list[str]()
    while not words or tokens.accept("|"):
        word = tokens.expect_kind("word", "a control, such as None")
        if word.text != "None" and word.text not in hints:
            raise NotModeled(f"the control {word.text} is not modeled.", word.position)
        words.append(word.text)
    return "|".join(words)


def read_tagged_controls(reader: Reader, name: str, hints: Collection[str]) -> str:
    """`#spirv.loop_control<Unroll>`"""
    reader.tokens.expect(f"#spirv.{name}")
    reader.tokens.expect("<")
    controls = read_controls(reader, hints)
    reader.tokens.expect(">")
    return controls


class ConditionalBranch(control_forms.ConditionalBranch):
    """`%c [1, 9], ^yes(%a : i8), ^no`, where the weights are a hint."""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        draft.operands = [reader.operand(I1)]
        if tokens.at("[") and len(tokens.bracketed("[", lambda: read_int64(tokens))) != 2:
            raise draft.invalid("takes two weights or none.")
        for _ in range(2):
            tokens.expect(",")
            draft.edges.append(reader.edge())


@dataclass(frozen=True)
class Return(control_forms.Handover):
    values: int = 0

    def read(self, reader: Reader, draft: Draft) -> None:
        if self.values:
            use = reader.use()
            reader.colon(draft)
            draft.operands = reader.resolve([use], [reader.types.read()])
        else:
            draft.properties.read_if_any()

    def check(self, op: Op) -> None:
        wanted = "one value" if self.values else "no value"
        require(len(op.operands) == self.values, op, f"{op.spelling} takes {wanted}.")


class Call(control_forms.Call):
    def check(self, op: Op) -> None:
        callee = control_forms.callee_of(op)
        if callee and callee.spelling != "spirv.func":
            message = f"{op.spelling} cannot call {callee}, which is defined by {callee.spelling}."
            raise InvalidProgram(message, op.position)


@dataclass(frozen=True)
class Construct(Form):
    """`control(Unroll) -> i8 { ... }`"""

    attribute: str
    hints: tuple[str, ...]

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        if tokens.accept("control"):
            tokens.expect("(")
            draft.attributes["control"] = read_controls(reader, self.hints)
            tokens.expect(")")
        if tokens.accept("->"):
            draft.result_types = reader.types.read_several()
        draft.regions = [reader.region()]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["control"] = draft.need(
            self.attribute, lambda: read_tagged_controls(reader, self.attribute, self.hints)
        )

    def write(self, printer: Printer, op: Op) -> None:
        control = op.attributes.get("control", "None")
        text = op.spelling if control == "None" else f"{op.spelling} control({control})"
        arrow = f" -> {show_types(types_of(op.results))}" if op.results else ""
        printer.heading(op, f"{text}{arrow} {{")
        printer.region(op.regions[0])
        printer.line("}", op)
