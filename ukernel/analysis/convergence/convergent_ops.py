"""Which ops declare that it matters which lanes come to them together."""

from __future__ import annotations

from ukernel.analysis.convergence.lane_functions import lane_function
from ukernel.analysis.memory.points_to import callee_of
from ukernel.ir.cloning import is_marked
from ukernel.ir.nodes import Function, Op
from ukernel.ir.traits import LANES, Effects, is_opaque, is_speculatable

# A call that trades with other lanes cannot break these promises.
_HARMLESS = {"convergent", "memory", "nocallback", "nofree", "nounwind", "willreturn"}


def is_convergent(op: Op) -> bool:
    """A call is, too, if it may lead to such an op."""
    if op.name != "call":
        return _says_so(op)
    reached, ops = set[Function](), [op]
    for each in ops:
        if each.name == "call" and (callee := callee_of(each)) not in reached:
            reached.add(callee)
            ops += callee.body.walk()
    return any(map(_says_so, ops))


def _says_so(op: Op) -> bool:
    return op.traits.writes >= LANES or is_marked(op, "convergent")


def convergent_ops(function: Function) -> list[Op]:
    return list(filter(is_convergent, function.body.walk()))


def only_trades(op: Op) -> bool:
    """Whether to trade values with other lanes is its only effect."""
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
        each.name in _HARMLESS for part in parts for each in part
    )
