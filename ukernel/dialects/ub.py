"""MLIR's ub dialect: poison, and immediate UB."""

from ukernel.dialects.common import control, whole_values
from ukernel.ir.errors import NotModeled
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.traits import OPAQUE, PURE
from ukernel.syntax.mlir.directives import Attribute
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.form import Form
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader


class _KindOfPoison(Attribute):
    """Only `#ub.poison` is modeled, which is also the kind of an op that does not say."""

    def parse(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        if not tokens.accept("#ub.poison"):
            if tokens.current.kind != "hash":
                raise tokens.expected("#ub.poison")
            raise NotModeled("other kinds of poison are not modeled.", tokens.current.position)


POISON = Format(
    "-> result",
    "attr-dict (`<` $value^ `>`)? `:` type($result)",
    value=_KindOfPoison(optional=True),
)

UB = Dialect(Language.MLIR, "ub")

UB.define("ub.poison", whole_values.poison, POISON, PURE)
UB.define("ub.unreachable", control.unreachable, Form(), OPAQUE)
