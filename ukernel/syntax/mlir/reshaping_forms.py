"""The forms of the ops that give a tensor or a memref another shape, or tell its shape."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.ir.nodes import Op
from ukernel.ir.rules import types_of
from ukernel.ir.types import INDEX
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.shaped_forms import (
    read_mixed,
    read_shaped,
    require_segments,
    show_mixed,
    take_mixed,
)
from ukernel.syntax.mlir.types import show_types


class Rank(Form):
    """`%t : tensor<2xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = reader.resolve([reader.use()], [read_shaped(reader, draft)])
        draft.result_types = [INDEX]

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)}"


class Metadata(Form):
    """`%m : memref<2xi8> -> memref<i8>, index, index, index`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = reader.typed_operands()
        reader.tokens.expect("->")
        draft.result_types = reader.types.read_several()
        draft.properties.read_if_any()

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)} -> {show_types(types_of(op.results))}"


@dataclass(frozen=True)
class Regrouping(Form):
    """`%t [[0, 1]] : tensor<2x3xi8> into tensor<6xi8>`. One that `expands` has an output_shape."""

    expands: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        use = reader.use()
        draft.attributes["groups"] = self._read_groups(reader)
        if self.expands:
            reader.tokens.expect("output_shape")
            draft.attributes["sizes"] = read_mixed(reader, draft)
        draft.operands[:0] = reader.resolve([use], [read_shaped(reader, draft)])
        reader.tokens.expect("into")
        draft.result_types = [reader.types.read()]

    def _read_groups(self, reader: Reader) -> tuple[tuple[int, ...], ...]:
        return tuple(reader.tokens.bracketed("[", reader.values.numbers))

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["groups"] = draft.need("reassociation", lambda: self._read_groups(reader))
        if self.expands:
            draft.attributes["sizes"] = take_mixed(reader, draft, "static_output_shape")

    def show(self, printer: Printer, op: Op) -> str:
        whole, *sizes = op.operands
        groups = op.attributes["groups"]
        assert isinstance(groups, tuple)
        text = f"{op.spelling} {printer.value(whole)} {list(map(list, groups))}"
        if self.expands:
            text += f" output_shape {show_mixed(op, 'sizes', map(printer.value, sizes))}"
        return f"{text} : {whole.type} into {op.result.type}"


class Padding(Form):
    """`%t low[1] high[%n] { ^bb0(%i: index): ... } : tensor<2xi8> to tensor<?xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens, use = reader.tokens, reader.use()
        if tokens.accept("nofold"):
            draft.attributes["nofold"] = True
        for side in ("low", "high"):
            tokens.expect(side)
            draft.attributes[side] = read_mixed(reader, draft)
        draft.regions = [reader.region()]
        draft.operands[:0] = reader.resolve([use], [read_shaped(reader, draft)])
        tokens.expect("to")
        draft.result_types = [reader.types.read()]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        sides = {side: take_mixed(reader, draft, f"static_{side}") for side in ("low", "high")}
        draft.attributes |= sides
        require_segments(reader, draft, 1, *(each.count(None) for each in sides.values()))

    def complete(self, reader: Reader, draft: Draft) -> None:
        if draft.properties.take_flag("nofold"):
            draft.attributes["nofold"] = True

    def write(self, printer: Printer, op: Op) -> None:
        names, body = map(printer.value, op.operands), op.regions[0]
        head = f"{op.spelling} {next(names)}{' nofold' * ('nofold' in op.attributes)}"
        low, high = (show_mixed(op, side, names) for side in ("low", "high"))
        printer.heading(op, f"{head} low{low} high{high} {{")
        printer.region(body, label_entry=bool(body.entry.arguments))
        printer.line(f"}} : {op.operands[0].type} to {op.result.type}", op)


class Joining(Form):
    """`dim(0) %a, %b : (tensor<1xi8>, tensor<2xi8>) -> tensor<3xi8>`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        tokens.expect("dim")
        tokens.expect("(")
        draft.attributes["dim"] = read_int64(tokens)
        tokens.expect(")")
        uses = reader.uses()
        reader.colon(draft)
        types, draft.result_types = reader.types.read_signature()
        draft.operands = reader.resolve(uses, types)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["dim"] = draft.need("dim", reader.values.number).unsigned

    def show(self, printer: Printer, op: Op) -> str:
        head = f"{op.spelling} dim({op.attributes['dim']})"
        return f"{head} {printer.values(op.operands)} : {printer.signature(op)}"
