"""The attributes about memory on a single call, load or intrinsic.

None is checked at run time. An analysis proves that it is kept, or else the op is not modeled.
"""

from typing import NoReturn

from ukernel.analysis.calls import callee_of, is_unknown_call, promises_of_call
from ukernel.analysis.cfg.graph import closure, may_come_before
from ukernel.analysis.memory.accesses import accesses_of, all_accesses
from ukernel.analysis.memory.attribute_violations import allowed_access
from ukernel.analysis.memory.points_to import PointsTo, Root
from ukernel.attributes.callee_powers import powers_of
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.errors import NotModeled
from ukernel.ir.implied_calls import library_call
from ukernel.ir.nodes import Function, Global, Op, Value
from ukernel.ir.promises import TAIL, find
from ukernel.ir.queries import function_of

_METADATA = ("tbaa", "tbaa.struct", "alias.scope", "noalias", "invariant.load")


def require_kept(points_to: PointsTo, op: Op) -> None:
    """`points_to` is the analysis of the op's function."""
    if op.name == "call":
        _require_kept_by_callee(op, callee_of(op))
    elif op.promises:
        _require_kept_by_intrinsic(op)
    for promise in op.promises.whole if op.name in ("load", "store") else ():
        if promise.name not in _METADATA:
            raise NotModeled(f"!{promise.name} on a {op.name} is not modeled.", op.position)
    if TAIL in op.promises.whole and _may_reach_own_stack(points_to, op):
        refuse("a tail call uses its caller's stack memory", op)
    if find(op.promises.whole, "invariant.load"):
        roots = points_to.roots(op.operands[0])
        if not all(isinstance(root, Global) and root.is_constant for root in roots):
            refuse("the memory behind an !invariant.load changes", op)


def refuse(suspicion: str, where: Op | Function) -> NoReturn:
    message = f"a promise may be broken in a way that is not modeled: {suspicion}."
    raise NotModeled(message, where.position)


def _may_reach_own_stack(points_to: PointsTo, call: Op) -> bool:
    """Whether the callee may access an alloca of its caller, which `tail` rules out."""
    roots: list[Root] = []
    for index, operand in enumerate(call.operands):
        if not find(call.promises.of_argument(index), "byval"):
            roots += points_to.roots(operand)
    roots = closure(roots, lambda root: points_to.held_in(root) if isinstance(root, Op) else ())
    if roots or (call.name == "call" and allowed_access(promises_of_call(call).whole, "")):
        kept = {root for root in points_to.escaped if isinstance(root, Op)}
        roots += (root for root in kept if _may_escape_before(points_to, root, call))
    own = [root for root in roots if isinstance(root, Op) and root.function is call.function]
    if site := library_call(call):
        used = (call.operands[use.pointer] for use in site.uses)
        own = [root for root in own if any(root in points_to.roots(each) for each in used)]
    is_defined = call.name == "call" and not site
    accesses = all_accesses(PointsTo(callee_of(call))) if is_defined else accesses_of(call)
    return any(root.name == "alloca" for root in own) and bool(accesses or is_unknown_call(call))


def _may_escape_before(points_to: PointsTo, root: Root, call: Op) -> bool:
    return any(
        root in points_to.roots(pointer) and may_come_before(op, call)
        for op in function_of(call).body.walk()
        for pointer in _given_away_by(op)
    )


def _given_away_by(op: Op) -> list[Value]:
    if is_unknown_call(op):
        loans = zip(op.operands, powers_of(op).arguments, strict=True)
        return [operand for operand, loan in loans if loan.may_capture]
    if op.name in ("call", "call.indirect") or op.has(PointerEffect.EXPOSES):
        return list(op.operands)
    uses = op.definition.meaning.accesses
    return [op.operands[use.value] for use in uses if use.writes and use.value is not None]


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
        is_allowed = action in allowed_access(op.promises.whole, "argmem")
        if not is_allowed or any(find(promises, name) for name in barred):
            refuse(f"{op.spelling} has an attribute that limits what it may {action}", op)
