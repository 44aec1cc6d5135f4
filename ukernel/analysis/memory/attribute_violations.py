"""The ops of a function that may break a promise about memory, such as `readonly` or `captures`.

The points-to analysis clears most ops. attributes/on_memory.py checks the rest as they run.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

from ukernel.analysis.calls import heap_function, pointer_uses
from ukernel.analysis.memory.accesses import MemoryAccess, all_accesses
from ukernel.analysis.memory.points_to import PointsTo, Root, is_shared
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.implied_calls import library_call
from ukernel.ir.nodes import Global, Op, Value
from ukernel.ir.promises import PromiseList, Promises, find, may_capture
from ukernel.records import record

Outcome = Literal["ub", "poison", "doubt"]


@record
class Violation:
    """To run this op breaks a promise, unless its pointer is null or its length is 0.

    The `outcome` is "doubt" if the op may be innocent after all, or if the LangRef leaves the
    consequence open. An execution that runs such an op is given up.
    """

    op: Op
    outcome: Outcome
    reason: str
    # For a violation that is no access, such as a capture: the pointer that it gives away.
    pointer: Value | None = None
    # An access breaks it only if its pointer is based on one of the barred roots.
    access: MemoryAccess | None = None
    barred: frozenset[Root] = frozenset()
    # To read a constant is always allowed under memory(...), whichever pointer leads there.
    spares_constants: bool = False


def violations_of(points_to: PointsTo, promises: Promises) -> list[Violation]:
    """`promises` are those of the function that the analysis starts from."""
    found = list(_of_function(points_to, promises.whole))
    for index, argument in enumerate(points_to.function.arguments):
        found += _of_argument(points_to, argument, promises.of_argument(index))
    if find(promises.result, "noalias"):
        found += _of_fresh_result(points_to)
    return found


def allowed_access(promises: PromiseList, location: str) -> set[str]:
    """Which of "read" and "write" memory(...) allows. The default location is ""."""
    allowed = {"read", "write"}
    for promise in promises:
        if promise.name == "memory":
            parts = (part.rpartition(":") for part in str(promise.detail).split(","))
            kinds = {place.strip(): kind for place, _, kind in parts}
            allowed = {each for each in allowed if each in kinds.get(location, kinds.get("", ""))}
    return allowed


def _of_function(points_to: PointsTo, promises: PromiseList) -> Iterator[Violation]:
    def may(root: Root, action: str) -> bool:
        if _is_alloca(root) or (isinstance(root, Global) and root.is_constant):
            return True
        return action in allowed_access(promises, "argmem" if isinstance(root, Value) else "")

    accesses = all_accesses(points_to)
    if memory := find(promises, "memory"):
        promise = f"{points_to.function} promises memory({memory.detail})"
        for access in accesses:
            action = "write" if access.writes else "read"
            # To free an object that the function allocated touches only the allocator's memory.
            roots = {r for r in points_to.roots(access.pointer) if not access.frees or is_shared(r)}
            barred = {root for root in roots if not may(root, action)}
            for violation in _if_barred(points_to, access, barred, promise):
                yield replace(violation, spares_constants=not access.writes)
        if "write" not in allowed_access(promises, "inaccessiblemem"):
            for op in filter(heap_function, points_to.ops):
                yield Violation(op, "doubt", f"a use of the heap, though {promise}")
    if find(promises, "nofree"):
        for access in accesses:
            if access.frees:
                barred = set(filter(is_shared, points_to.roots(access.pointer)))
                yield from _if_barred(points_to, access, barred, f"{points_to.function} is nofree")


def _of_argument(
    points_to: PointsTo, argument: Value, promises: PromiseList
) -> Iterator[Violation]:
    forbids: dict[str, Callable[[MemoryAccess], bool]] = {
        "readonly": lambda access: access.writes,
        "writeonly": lambda access: not access.writes,
        "readnone": lambda access: True,
        "nofree": lambda access: access.frees,
    }
    for promise in promises:
        if promise.name not in forbids:
            continue
        for access in filter(forbids[promise.name], all_accesses(points_to)):
            barred = points_to.roots(access.pointer) & {argument}
            outcome: Outcome | None = "ub" if promise.name == "readnone" else None
            words = f"{argument} is {promise.name}"
            yield from _if_barred(points_to, access, barred, words, outcome)
    # What a function does with its own copy tells nothing of the caller's pointer.
    if not find(promises, "byval"):
        yield from _captures(points_to, argument, promises)


def _if_barred(
    points_to: PointsTo,
    access: MemoryAccess,
    barred: set[Root],
    promise: str,
    outcome: Outcome | None = None,
) -> Iterator[Violation]:
    """The violation, if the access may go to any root that the promise bars."""
    if not barred:
        return
    if not all(_is_callers(points_to, root) for root in barred):
        outcome = "doubt"
    elif outcome is None:
        outcome = "ub" if access.writes else "poison" if access.op.name == "load" else "doubt"
    action = "a free of" if access.frees else "a write to" if access.writes else "a read of"
    reason = f"{action} memory outside the function, though {promise}"
    yield Violation(access.op, outcome, reason, None, access, frozenset(barred))


def _is_callers(points_to: PointsTo, root: Root) -> bool:
    """Whether the object belongs to the caller. A `byval` argument is the function's own copy."""
    if isinstance(root, Value):
        return not find(points_to.function.promises_of(root), "byval")
    return is_shared(root)


def _is_alloca(root: Root) -> bool:
    return isinstance(root, Op) and root.name == "alloca"


def shared_writes(points_to: PointsTo) -> list[MemoryAccess]:
    writes = (access for access in all_accesses(points_to) if access.writes)
    return [access for access in writes if any(map(is_shared, points_to.roots(access.pointer)))]


def _captures(points_to: PointsTo, argument: Value, promises: PromiseList) -> Iterator[Violation]:
    """The ops that may let more of the argument outlive the call than `captures` allows."""
    if (allowed := may_capture(promises)) is None:
        return
    anyhow, returned = allowed
    promise = f"though {points_to.function} promises not to capture it"
    whole = {"address", "provenance"}
    for op in points_to.ops:
        carriers = [value for value in op.operands if argument in points_to.roots(value)]
        if op.name == "ret" and op.function is points_to.function and not whole <= returned:
            for value in carriers:
                outcome: Outcome = "ub" if value is argument and not returned else "doubt"
                yield Violation(op, outcome, f"a return of {argument}, {promise}", argument)
        elif op.name == "icmp" and carriers and "address" not in anyhow:
            if _tells_of_address(points_to, op, argument, promises, anyhow):
                yield Violation(op, "doubt", f"a comparison of {argument}, {promise}")
        elif carriers and not _captured_as_a_number(op) <= anyhow:
            use = "volatile " * bool(op.attributes.get("volatile")) + op.name
            yield Violation(op, "doubt", f"a {use} of {argument}, {promise}")
        elif not whole <= anyhow and _stores_away(points_to, op, argument):
            # Another write might take the pointer back before the function returns.
            is_final = [access.op for access in shared_writes(points_to)] == [op]
            is_sure = op.name == "store" and op.operands[0] is argument and is_final and not anyhow
            holders = points_to.roots(op.operands[1]) if is_sure else ()
            is_sure = is_sure and all(_is_callers(points_to, root) for root in holders)
            outcome = "ub" if is_sure else "doubt"
            yield Violation(op, outcome, f"a store of {argument}, {promise}", argument)


def _captured_as_a_number(op: Op) -> set[str]:
    """Which parts of a pointer the op gives away by making a number of it. A volatile access
    shows the address to a device."""
    site = library_call(op)
    if op.has(PointerEffect.EXPOSES) or (site and site.given_away):
        return {"address", "provenance"}
    gives_address = op.has(PointerEffect.READS_ADDRESS) and not op.has(PointerEffect.MOVES)
    return {"address"} if gives_address or op.attributes.get("volatile") else set()


def _tells_of_address(
    points_to: PointsTo, op: Op, argument: Value, promises: PromiseList, allowed: set[str]
) -> bool:
    """Whether a comparison reveals more about the argument's address than is allowed."""
    roots = [points_to.roots(operand) for operand in op.operands]
    if roots == [{argument}, {argument}]:
        return False
    if all(roots):
        return True
    is_valid_or_null = any(promise.name.startswith("dereferenceable") for promise in promises)
    return "address_is_null" not in allowed and not is_valid_or_null


def _stores_away(points_to: PointsTo, op: Op, root: Root) -> bool:
    """Whether the op may put a pointer to the root where it outlives the call."""
    return any(
        use.writes
        and any(held is root for held, _ in points_to.written_by(op, use))
        and not all(map(_is_alloca, points_to.roots(op.operands[use.pointer])))
        for use in pointer_uses(op)
    )


def _of_fresh_result(points_to: PointsTo) -> Iterator[Violation]:
    """A `noalias` result must be a new object to which no other pointer is kept."""
    for op in points_to.function.body.walk():
        if op.name == "ret":
            for root in points_to.roots(op.operands[0]):
                is_kept = (_stores_away(points_to, each, root) for each in points_to.ops)
                if not isinstance(root, Op) or any(is_kept):
                    reason = "a return of a pointer that is not new, though the result is noalias"
                    yield Violation(op, "doubt", reason, op.operands[0])
