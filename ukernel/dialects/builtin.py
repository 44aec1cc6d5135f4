"""MLIR's builtin dialect: the cast that a partial lowering leaves between index and i64."""

from __future__ import annotations

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require_counts
from ukernel.ir.traits import PURE
from ukernel.ir.types import IndexType, IntegerType, Type, VectorType, with_element
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir.form import Draft, Form
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type, show_types


@on_values("unrealized_cast", lambda op: require_counts(op, 1, 1))
def unrealized_cast(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """The same value, as an i64 in place of an index or the reverse."""
    return SymbolicValue(flow.op.result.type, flow.use(value).slots)


def _lowered(type: Type) -> Type:
    lane = type.element if isinstance(type, VectorType) else type
    return with_element(type, IntegerType(lane.width)) if isinstance(lane, IndexType) else type


class Unrealized(Form):
    """`%a : index to i64`. MLIR allows any types and any number of them, with no meaning."""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = reader.typed_operands()
        reader.tokens.expect("to")
        draft.result_types = reader.types.read_several()
        draft.properties.read_if_any()

    def complete(self, reader: Reader, draft: Draft) -> None:
        before, after = [operand.type for operand in draft.operands], draft.result_types
        if not len(before) == len(after) == 1 or _lowered(before[0]) != _lowered(after[0]):
            between = f"from {show_types(before) or 'nothing'} to {show_types(after) or 'nothing'}"
            raise NotModeled(f"an unrealized cast {between} is not modeled.", draft.position)

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.typed(op.operands)} to {show_type(op.result.type)}"


BUILTIN = Dialect(Language.MLIR, "builtin")

BUILTIN.define(
    "builtin.unrealized_conversion_cast",
    unrealized_cast,
    Unrealized(),
    PURE,
    specimens="builtin.unrealized_conversion_cast %i : index to i64",
)
