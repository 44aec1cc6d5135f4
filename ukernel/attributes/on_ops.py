"""What one call, load or intrinsic promises about memory. It is proved here, or is not modeled."""

from __future__ import annotations

from typing import NoReturn

from ukernel.analysis.calls import callee_of, is_unknown_call
from ukernel.analysis.memory.accesses import accesses_of, all_accesses
from ukernel.analysis.memory.attribute_violations import allowed_access
from ukernel.analysis.memory.points_to import PointsTo, Root
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Function, Global, Op
from ukernel.ir.promises import TAIL, find

_METADATA = ("tbaa", "tbaa.struct", "alias.scope", "noalias", "invariant.load")


def require_kept(origins: PointsTo, op: Op) -> None:
    """The origins start from the op's function."""
    if op.name == "call":
        _require_kept_by_callee(op, callee_of(op))
    elif op.promises:
        _require_kept_by_intrinsic(op)
    for promise in op.promises.whole if op.name in ("load", "store") else ():
        if promise.name not in _METADATA:
            raise NotModeled(f"!{promise.name} on a {op.name} is not modeled.", op.position)
    if TAIL in op.promises.whole and _may_reach_own_stack(origins, op):
        refuse("a tail call uses its caller's stack memory", op)
    if find(op.promises.whole, "invariant.load"):
        roots = origins.roots(op.operands[0])
        if not all(isinstance(root, Global) and root.is_constant for root in roots):
            refuse("the memory behind an !invariant.load changes", op)


def refuse(suspicion: str, where: Op | Function) -> NoReturn:
    raise NotModeled(
        f"a promise may be broken in a way that is not modeled: {suspicion}.", where.position
    )


def _may_reach_own_stack(origins: PointsTo, call: Op) -> bool:
    roots: list[Root] = [*origins.module.globals.values()]
    for index, operand in enumerate(call.operands):
        if not find(call.promises.of_argument(index), "byval"):
            roots += origins.roots(operand)
    for root in roots:
        roots += {held for held, _ in origins.stored_in(root)} - set(roots)
    own = [root for root in roots if isinstance(root, Op) and root.function is call.function]
    accesses = all_accesses(PointsTo(callee_of(call))) if call.name == "call" else accesses_of(call)
    return any(root.name == "alloca" for root in own) and bool(accesses or is_unknown_call(call))


def _require_kept_by_callee(call: Op, callee: Function) -> None:
    """Other promises are checked inside the callee."""
    if not callee.body.blocks:
        return
    if find(call.promises.whole, "noalias"):
        raise NotModeled(f"!noalias on a call to {callee} is not modeled.", call.position)
    own, said = callee.promises, call.promises
    for index, argument in enumerate(callee.arguments):
        if find(own.of_argument(index), "byval") != find(said.of_argument(index), "byval"):
            refuse(f"the call and {callee} disagree on whether {argument} is byval", call)


def _require_kept_by_intrinsic(op: Op) -> None:
    for access in accesses_of(op):
        action = "write" if access.writes else "read"
        barred = ["readnone", "readonly" if access.writes else "writeonly", "initializes", "byval"]
        barred += ["dead_on_return"] + ["noalias"] * (not op.has(PointerEffect.FORBIDS_OVERLAP))
        promises = op.promises.of_argument(access.operand)
        if any(find(promises, name) for name in barred) or action not in allowed_access(
            op.promises.whole, "argmem"
        ):
            refuse(f"{op.spelling} has an attribute that limits what it may {action}", op)
