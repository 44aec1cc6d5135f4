"""MLIR's vector dialect. Of it, we model only the printing of a scalar on a line of its own."""

from __future__ import annotations

from ukernel.dialects import control
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import OPAQUE
from ukernel.syntax.mlir.form import INTEGERS, Draft, Form
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader

_PUNCTUATION = ("no_punctuation", "newline", "comma", "open", "close")


class Print(Form):
    """`%a : i8`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = reader.typed_operands()
        if reader.tokens.accept("punctuation"):
            self._require_newline(reader, draft)
        if reader.tokens.at("str"):
            raise NotModeled("vector.print of a string is not modeled.", draft.position)
        draft.properties.read_if_any()

    def complete(self, reader: Reader, draft: Draft) -> None:
        def read_punctuation() -> None:
            reader.tokens.expect("#vector.punctuation")
            self._require_newline(reader, draft)

        draft.properties.take("punctuation", read_punctuation)
        if not draft.operands:
            raise NotModeled("vector.print without a value is not modeled.", draft.position)

    def _require_newline(self, reader: Reader, draft: Draft) -> None:
        reader.tokens.expect("<")
        if read_choice(reader.tokens, _PUNCTUATION, "a kind of punctuation") != "newline":
            raise NotModeled("vector.print with punctuation is not modeled.", draft.position)
        reader.tokens.expect(">")

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)}"


VECTOR = Dialect(Language.MLIR, "vector")

VECTOR.define("vector.print", control.print_value, Print(limit=INTEGERS), OPAQUE)
