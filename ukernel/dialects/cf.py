"""MLIR's cf dialect: branches between blocks, and assertions."""

from __future__ import annotations

from ukernel.dialects.common import control
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import OPAQUE
from ukernel.ir.types import I1
from ukernel.syntax.mlir.control_forms import Branch, ConditionalBranch, Switch
from ukernel.syntax.mlir.form import NO_INDEX, Draft, Form
from ukernel.syntax.mlir.lexer import quote, read_string
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader


class Assertion(Form):
    """`%c, "message"`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = [reader.operand(I1)]
        reader.tokens.expect(",")
        draft.attributes["message"] = read_string(reader.tokens)
        draft.properties.read_if_any()

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["message"] = draft.need("msg", lambda: read_string(reader.tokens))

    def show(self, printer: Printer, op: Op) -> str:
        message = quote(str(op.attributes["message"]))
        return f"{op.spelling} {printer.values(op.operands)}, {message}"


CF = Dialect(Language.MLIR, "cf")

CF.define("cf.br", control.goto, Branch(), OPAQUE)
CF.define("cf.cond_br", control.branch, ConditionalBranch(), OPAQUE)
CF.define("cf.switch", control.switch, Switch(limit=NO_INDEX), OPAQUE)
CF.define("cf.assert", control.abort_unless, Assertion(), OPAQUE)
