"""How the ops of the shape dialect are written."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.rules import types_of
from ukernel.ir.types import I1, INDEX, MAX_ELEMENTS, TensorType, Type, WitnessType, as_signed
from ukernel.syntax.mlir.directives import String
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.literals import read_literal
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type, show_types

YIELD = "shape.assuming_yield"


def extents_of(op: Op) -> list[int]:
    extents = op.attributes["extents"]
    assert isinstance(extents, tuple)
    return [as_signed(extent, INDEX.width) for extent in extents]


class Extents(Form):
    """`[2, 3] : tensor<2xindex>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.properties.read_if_any()
        extents = reader.tokens.bracketed("[", lambda: read_int64(reader.tokens))
        draft.attributes["extents"] = tuple(extent % (1 << INDEX.width) for extent in extents)
        reader.colon()
        draft.result_types = [reader.types.read()]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        value, type = draft.need("shape", lambda: read_literal(reader.values))
        if not isinstance(type, TensorType) or type.element != INDEX or len(type.shape) != 1:
            raise draft.invalid("needs a list of index as its shape.")
        rank = type.shape[0] or 0
        if rank > MAX_ELEMENTS:
            raise NotModeled(f"a shape of rank {rank} is not modeled.", draft.position)
        draft.attributes["extents"] = value if isinstance(value, tuple) else (value,) * rank

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {extents_of(op)} : {show_type(op.result.type)}"


class ShapeOf(Form):
    """`%t : tensor<?xi8> -> tensor<1xindex>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        use = reader.use()
        reader.colon(draft)
        draft.operands = reader.resolve([use], [reader.types.read()])
        reader.tokens.expect("->")
        draft.result_types = [reader.types.read()]

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)} -> {show_type(op.result.type)}"


@dataclass(frozen=True)
class OnShapes(Form):
    """`%a, %b : !shape.shape, tensor<2xindex>`"""

    result: Type

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses()
        reader.colon(draft)
        draft.operands = reader.resolve(uses, reader.types.read_several())
        draft.result_types = [self.result]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        if not draft.operands:
            raise NotModeled("to compare no shapes is not modeled.", draft.position)

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)}"


class Requirement(Format):
    def __init__(self) -> None:
        text = "$condition `,` $message attr-dict"
        super().__init__(
            "condition -> result", text, condition=I1, message=String("msg"), result=WitnessType()
        )


class KnownWitness(Form):
    """`true`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["passing"] = bool(reader.values.number(I1).unsigned)
        draft.properties.read_if_any()
        draft.result_types = [WitnessType()]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["passing"] = draft.need("passing", reader.values.boolean)

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {'true' if op.attributes['passing'] else 'false'}"


class OnWitnesses(Form):
    """`%a, %b`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        uses = reader.uses()
        draft.properties.read_if_any()
        draft.operands = reader.resolve(uses, [WitnessType()] * len(uses))
        draft.result_types = [WitnessType()]

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.values(op.operands)}"


class Assuming(Form):
    """`%witness -> (i8) { ... }`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = [reader.operand(WitnessType())]
        if reader.tokens.accept("->"):
            draft.result_types = reader.types.read_results()
        draft.regions = [reader.region(implied_end=YIELD)]
        draft.properties.read_if_any()

    def write(self, printer: Printer, op: Op) -> None:
        arrow = f" -> ({show_types(types_of(op.results))})" if op.results else ""
        printer.heading(op, f"{op.spelling} {printer.values(op.operands)}{arrow} {{")
        printer.region(op.regions[0], implied_end=True)
        printer.line("}", op)
