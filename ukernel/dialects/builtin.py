"""MLIR's builtin dialect: the cast that a partial lowering leaves between index and i64."""

from ukernel.ir.errors import NotModeled
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require_counts
from ukernel.ir.traits import PURE
from ukernel.ir.types import IndexType, IntegerType, Type, VectorType, with_element
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_types


def _lowered(type: Type) -> Type:
    lane = type.element if isinstance(type, VectorType) else type
    return with_element(type, IntegerType(lane.width)) if isinstance(lane, IndexType) else type


class _Unrealized(Format):
    """MLIR allows any types and any number of them, with no meaning."""

    def complete(self, reader: Reader, draft: Draft) -> None:
        before, after = [operand.type for operand in draft.operands], draft.result_types
        if not len(before) == len(after) == 1 or _lowered(before[0]) != _lowered(after[0]):
            between = f"from {show_types(before) or 'nothing'} to {show_types(after) or 'nothing'}"
            raise NotModeled(f"an unrealized cast {between} is not modeled.", draft.position)


CAST = _Unrealized(
    "inputs* -> outputs*", "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict"
)

BUILTIN = Dialect(Language.MLIR, "builtin")


@BUILTIN.op(
    "builtin.unrealized_conversion_cast",
    CAST,
    PURE,
    lambda op: require_counts(op, 1, 1),
    name="unrealized_cast",
    specimens="builtin.unrealized_conversion_cast %i : index to i64",
)
def unrealized_cast(flow: Flow, value: SymbolicValue) -> SymbolicValue:
    """The same value, as an i64 in place of an index or the reverse."""
    return SymbolicValue(flow.op.result.type, flow.use(value).slots)
