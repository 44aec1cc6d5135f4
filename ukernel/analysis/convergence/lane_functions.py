"""The plainly named functions by which a program in LLVM IR can use lanes, at any width."""

from __future__ import annotations

from ukernel.analysis.memory.points_to import callee_of
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import find
from ukernel.ir.types import I1, IntegerType

_REDUCTIONS = {"add": "add", "mul": "mul", "and": "and", "or": "or", "xor": "xor"}
_REDUCTIONS |= {"umin": "minui", "umax": "maxui", "smin": "minsi", "smax": "maxsi"}
# For the name of each reduction, its kind as MLIR names it.
REDUCTIONS = {f"subgroup_{word}": kind for word, kind in _REDUCTIONS.items()}


def lane_function(function: Function) -> str | None:
    """Its name, if it is one of them: only declared, of the right type and, but for `lane_id`,
    marked convergent."""
    name, takes, gives = function.name, [*function.argument_types], [*function.result_types]
    if not function.is_declaration or not all(isinstance(t, IntegerType) for t in takes + gives):
        return None
    if name == "lane_id":
        return name if not takes and len(gives) == 1 else None
    fits = {
        "barrier": not takes and not gives,
        "ballot": takes == [I1] and len(gives) == 1,
        "shuffle": len(takes) == 2 and takes[:1] == gives,
        **dict.fromkeys(REDUCTIONS, len(takes) == 1 and takes == gives),
    }
    return name if fits.get(name) and find(function.promises.whole, "convergent") else None


def lane_op_name(op: Op) -> str:
    """The op's name; of a call, that of the lane function that it calls, if it calls one."""
    return lane_function(callee_of(op)) or "" if op.name == "call" else op.name
