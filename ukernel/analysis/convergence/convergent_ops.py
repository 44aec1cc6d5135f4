"""Convergent ops: those to which it matters which lanes come to them together.

LLVM IR has no portable ones, so a program may declare plainly named *lane functions*, such as
`@ballot` and `@shuffle`, at any width.
"""

from __future__ import annotations

from ukernel.analysis.calls import callee_of
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import find
from ukernel.ir.queries import is_marked
from ukernel.ir.traits import LANES, Effects, is_opaque, is_speculatable
from ukernel.ir.types import I1, IntegerType

# A call that only exchanges values with other lanes cannot break these promises.
_ALWAYS_KEPT = {"convergent", "memory", "nocallback", "nofree", "nounwind", "willreturn"}
_REDUCTIONS = {"add": "add", "mul": "mul", "and": "and", "or": "or", "xor": "xor"}
_REDUCTIONS |= {"umin": "minui", "umax": "maxui", "smin": "minsi", "smax": "maxsi"}
# For the name of each reduction, its kind as MLIR names it.
REDUCTIONS = {f"subgroup_{word}": kind for word, kind in _REDUCTIONS.items()}


def is_convergent(op: Op) -> bool:
    """A call is convergent too, if it may lead to a convergent op."""
    if op.name != "call":
        return _is_marked_convergent(op)
    reached, ops = set[Function](), [op]
    for each in ops:
        if each.name == "call" and (callee := callee_of(each)) not in reached:
            reached.add(callee)
            ops += callee.body.walk()
    return any(map(_is_marked_convergent, ops))


def _is_marked_convergent(op: Op) -> bool:
    return op.traits.writes >= LANES or is_marked(op, "convergent")


def convergent_ops(function: Function) -> list[Op]:
    return list(filter(is_convergent, function.body.walk()))


def only_trades(op: Op) -> bool:
    """Whether its only effect is to exchange values with other lanes."""
    if op.name == "call":
        return lane_function(callee_of(op)) not in (None, "lane_id", "barrier")
    traits = op.traits
    is_listed = traits.effects is Effects.LISTED and not is_opaque(op) and not traits.tied
    return is_listed and traits.writes == LANES and traits.reads <= LANES


def involves_the_block(op: Op) -> bool:
    """Whether it is or may hide a barrier, to which it matters what other subgroups do."""
    return is_convergent(op) and not only_trades(op)


def trades_without_ub(op: Op) -> bool:
    if not only_trades(op) or op.name != "call":
        return only_trades(op) and is_speculatable(op)
    callee = callee_of(op)
    parts = (
        part for p in (op.promises, callee.promises) for part in (p.whole, p.result, *p.arguments)
    )
    return callee.name != "shuffle" and all(
        each.name in _ALWAYS_KEPT for part in parts for each in part
    )


def lane_function(function: Function) -> str | None:
    """Its name, if it is a lane function.

    That is only declared, has the right type and, unless it is `lane_id`, is marked convergent.
    """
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
