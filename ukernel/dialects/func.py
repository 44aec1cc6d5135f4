"""MLIR's func dialect: calls and returns."""

from ukernel.dialects.common import control
from ukernel.dialects.common.control_forms import Call, Handover
from ukernel.ir.nodes import Function, Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require
from ukernel.ir.traits import CALLING, OPAQUE
from ukernel.syntax.mlir.printer import Printer


class Return(Handover):
    """`return %a : i8`"""

    def check(self, op: Op) -> None:
        super().check(op)
        in_llvm = isinstance(op.parent, Function) and op.parent.spelling == "llvm.func"
        require(not in_llvm, op, "an llvm.func must end in llvm.return, not in func.return.")

    def show(self, printer: Printer, op: Op) -> str:
        return super().show(printer, op).removeprefix("func.")


_SPECIMEN = """
func.func private @g()
func.func @f() {
  func.call @g() : () -> ()
  return
}"""

FUNC = Dialect(Language.MLIR, "func")

FUNC.define("func.call", control.call, Call(), CALLING, specimens=[_SPECIMEN])
FUNC.define("func.return", control.give_back, Return(), OPAQUE)
