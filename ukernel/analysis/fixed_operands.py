"""The operands that a verifier wants to see for what they are, so that no phi may stand in."""

from __future__ import annotations

from ukernel.analysis.memory.points_to import strides_of
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Language
from ukernel.ir.types import POINTER


def fixed_operands(op: Op) -> dict[int, str]:
    """Their places among the op's operands, each with the reason."""
    if op.name.startswith("lifetime."):
        return {0: "a lifetime marker must name its alloca"}
    if op.name in ("hint", "hinted"):
        places = (at for at, operand in enumerate(op.operands) if at and operand.is_literal)
        return dict.fromkeys(places, f"{op.spelling} needs its hints as constants")
    fixed = {}
    if op.definition.language is Language.MLIR:
        places = (at for at, operand in enumerate(op.operands) if operand.is_literal)
        fixed = dict.fromkeys(places, f"a number in {op.spelling} is an attribute")
    if op.name == "getelementptr" and op.result.type == POINTER:
        for at, (index, _) in enumerate(strides_of(op, DataLayout()), 1):
            if index is None:
                fixed[at] = "the index of a struct's field must be a constant"
    return fixed
