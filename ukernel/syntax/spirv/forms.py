"""How the operands of each instruction are written, after its name and the type of its result."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ukernel.ir.nodes import Edge, Op, Value
from ukernel.ir.types import IntegerType, Type, leaf_widths
from ukernel.syntax.spirv.instructions import Operands

if TYPE_CHECKING:
    from ukernel.syntax.spirv.printer import Printer
    from ukernel.syntax.spirv.reader import FunctionReader


@dataclass
class Draft:
    """An op that is being read."""

    result_types: list[Type]
    operands: list[Value] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    attributes: dict[str, Hashable] = field(default_factory=dict)


class Form:
    """By itself, `%x = OpName %type %a %b`: a result, and only values after its type."""

    has_result = True

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        while text:
            draft.operands.append(reader.value(text.id()))

    def show(self, printer: Printer, op: Op) -> list[str]:
        return list(map(printer.value, op.operands))


OPERANDS = Form()
# A constant stands outside the functions, where it is read and printed with the types.
CONSTANT = Form()


@dataclass(frozen=True)
class Comparison(Form):
    predicate: str

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        super().read(reader, text, draft)
        draft.attributes["predicate"] = self.predicate


class BitCount(Form):
    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        draft.operands = [reader.value(text.id())]
        if leaf_widths(draft.operands[0].type)[0] != leaf_widths(draft.result_types[0])[0]:
            raise text.instruction.not_modeled("with a result of another width")


@dataclass(frozen=True)
class Indexed(Form):
    """`%a %b 0 1`: so many values, and then numbers."""

    values: int
    # The meaning takes the values in the other order.
    swapped: bool = False

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        values = [reader.value(text.id()) for _ in range(self.values)]
        draft.operands, indices = values[::-1] if self.swapped else values, []
        while text:
            indices.append(text.number())
        draft.attributes["indices"] = tuple(indices)

    def show(self, printer: Printer, op: Op) -> list[str]:
        values, indices = super().show(printer, op), op.attributes["indices"]
        assert isinstance(indices, tuple)
        return [*(values[::-1] if self.swapped else values), *map(str, indices)]


class Variable(Form):
    """`Function %initial`"""

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        if text.word("a storage class, such as Function") != "Function":
            raise text.instruction.invalid("needs the storage class Function in a function.")
        if text:
            reader.declarations.constant(initial := text.id())
            draft.operands = [reader.value(initial)]


VARIABLE = Variable()


class Access(Form):
    """`%pointer` to load, and `%pointer %value` to store. That meaning takes the value first."""

    def __init__(self, values: int) -> None:
        self.values, self.has_result = values, values == 1

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        draft.operands = [reader.value(text.id()) for _ in range(self.values)][::-1]
        if text:
            text.controls()

    def show(self, printer: Printer, op: Op) -> list[str]:
        return super().show(printer, op)[::-1]


class Call(Form):
    """`%f %a %b`. It has a name and a type even if it gives nothing."""

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        draft.attributes["callee"] = reader.callee(text.id("a function, such as %f"))
        super().read(reader, text, draft)

    def show(self, printer: Printer, op: Op) -> list[str]:
        return [printer.function_id(str(op.attributes["callee"])), *super().show(printer, op)]


@dataclass(frozen=True)
class Return(Form):
    values: int
    has_result = False

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        draft.operands = [reader.value(text.id()) for _ in range(self.values)]


class Branch(Form):
    """`%next`"""

    has_result = False

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        draft.edges.append(Edge(reader.block(text.id("a label, such as %next"))))

    def show(self, printer: Printer, op: Op) -> list[str]:
        return [*super().show(printer, op), *map(printer.edge, op.edges)]


class ConditionalBranch(Branch):
    """`%c %yes %no 1 9`, where the weights are a hint."""

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        draft.operands = [reader.value(text.id())]
        for _ in range(2):
            super().read(reader, text, draft)
        for _ in range(2 if text else 0):
            text.number()


class Switch(Branch):
    """`%x %default 1 %one 2 %two`"""

    def read(self, reader: FunctionReader, text: Operands, draft: Draft) -> None:
        draft.operands, cases = [reader.value(text.id())], []
        if not isinstance(type := draft.operands[0].type, IntegerType):
            raise text.instruction.invalid(f"works on integers, not {type}.")
        super().read(reader, text, draft)
        while text:
            cases.append(text.number(type))
            super().read(reader, text, draft)
        draft.attributes["cases"] = tuple(cases)

    def show(self, printer: Printer, op: Op) -> list[str]:
        (number, default, *labels), cases = (
            super().show(printer, op),
            op.attributes.get("cases", ()),
        )
        assert isinstance(cases, tuple)
        return [number, default, *(f"{c} {label}" for c, label in zip(cases, labels, strict=True))]
