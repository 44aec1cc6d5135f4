"""The end of a gpu.func. The function itself is read in syntax/mlir/functions.py."""

from ukernel.dialects.common import control
from ukernel.dialects.common.control_forms import Handover
from ukernel.ir.nodes import Function, Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require
from ukernel.ir.traits import OPAQUE


class _Return(Handover):
    def check(self, op: Op) -> None:
        function = op.parent
        is_at_home = isinstance(function, Function) and function.spelling == "gpu.func"
        require(is_at_home, op, "only a gpu.func can end in gpu.return.")


Dialect(Language.MLIR, "gpu", __name__).define("gpu.return", control.give_back, _Return(), OPAQUE)
