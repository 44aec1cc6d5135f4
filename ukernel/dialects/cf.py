"""MLIR's cf dialect: branches between blocks, and assertions."""

from ukernel.dialects.common import control
from ukernel.dialects.common.control_forms import Branch, ConditionalBranch, Switch
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import OPAQUE
from ukernel.ir.types import I1
from ukernel.syntax.mlir.directives import String
from ukernel.syntax.mlir.form import NO_INDEX
from ukernel.syntax.mlir.format import Format

ASSERT = Format(
    "condition ->", "$condition `,` $message attr-dict", condition=I1, message=String("msg")
)

CF = Dialect(Language.MLIR, "cf")

CF.define("cf.br", control.goto, Branch(), OPAQUE)
CF.define("cf.cond_br", control.branch, ConditionalBranch(), OPAQUE)
CF.define("cf.switch", control.switch, Switch(limit=NO_INDEX), OPAQUE)
CF.define("cf.assert", control.abort_unless, ASSERT, OPAQUE)
