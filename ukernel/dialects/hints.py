"""The intrinsics that speak only to the optimizer or to tools, in LLVM IR and in MLIR."""

from __future__ import annotations

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.ir.promises import find
from ukernel.ir.queries import module_of
from ukernel.ir.rules import require, require_counts, require_one_type
from ukernel.semantics.flow import Flow, SymbolicValue, on_values


def _without_result(op: Op) -> None:
    require_counts(op, None, 0)


def _passing_on(op: Op) -> None:
    require_counts(op, None, 1)
    require(bool(op.operands), op, f"{op.spelling} needs an operand.")
    require_one_type(op, (op.operands[0], op.result))


@on_values("hint", _without_result)
def hint(flow: Flow, *operands: SymbolicValue, notes: str = "") -> None:
    """Nothing, whatever the operands are. It is a hint."""


@on_values("hinted", _passing_on)
def hinted(
    flow: Flow, value: SymbolicValue, *hints: SymbolicValue, notes: str = ""
) -> SymbolicValue:
    """The first operand. Any others are hints."""
    return value


@on_values("sideeffect", lambda op: require_counts(op, 0, 0))
def side_effect(flow: Flow) -> None:
    """Nothing. It only keeps a pass from deleting an endless loop."""
    for function in module_of(flow.op).functions.values():
        loops = (op.attributes.get("mustprogress") for op in function.body.walk())
        # LLVM keeps such a loop, but the LangRef does not list this op as progress.
        if find(function.promises.whole, "mustprogress") or any(loops):
            raise NotModeled(
                "llvm.sideeffect beside mustprogress is not modeled.", flow.op.position
            )
