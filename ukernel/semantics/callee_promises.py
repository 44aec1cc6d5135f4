"""What the attributes of a function promise about the unknown functions that it calls."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from operator import or_

from ukernel.analysis.lane_functions import lane_function
from ukernel.analysis.origins import Origins, callee_of, is_heap_function, is_shared
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.promises import Promise, PromiseList, find
from ukernel.semantics.attributes import ABOUT_THE_UNSEEN, calls_in
from ukernel.semantics.callees import ModRef, powers_of


def promises_about_the_unseen(function: Function) -> dict[str, set[frozenset[Promise]]]:
    """For each declared function that may be called, what is promised of it along each route.

    A caller's `nounwind` is a promise about its callees too. A target that promises more than its
    source is right only if code that we cannot see happens to behave.
    """
    found: dict[str, set[frozenset[Promise]]] = {}
    seen = set()
    pending: list[tuple[Function, frozenset[Promise]]] = [(function, frozenset())]
    while pending:
        if (visit := pending.pop()) in seen:
            continue
        seen.add(visit)
        current, promised = visit
        promised |= _about_the_unseen(current.promises.whole)
        for op, callee in calls_in(current):
            if not callee.is_declaration:
                pending.append((callee, promised | _about_the_unseen(op.promises.whole)))
            elif not is_heap_function(callee) and not lane_function(callee):
                found.setdefault(callee.name, set()).add(_not_implied(function, op, promised))
    return found


def _not_implied(entry: Function, call: Op, promised: frozenset[Promise]) -> frozenset[Promise]:
    """The promises about memory that the callee's own powers keep are left out."""
    callee, powers = callee_of(call), powers_of(call)
    own = _about_the_unseen(call.promises.whole + callee.promises.whole)
    kept = {promise for promise in own if promise.name not in ("memory", "nofree")}
    # LLVM knows this of C's ways to end a program, and adds it when it optimizes their callers.
    ends = callee.name in ("abort", "exit", "_Exit") and find(callee.promises.whole, "noreturn")
    frees = not ends and (powers.may_free or any(loan.may_free for loan in powers.arguments))
    if (
        not powers.other
        and not any(loan.access for loan in powers.arguments)
        and not powers.inaccessible
    ):
        kept.add(Promise("nosync"))
    origins = Origins(entry) if promised or entry.promises else None
    roots = [origins.roots(operand) if origins else set() for operand in call.operands]
    loans = list(zip(powers.arguments, roots, strict=True))
    for promise in promised:
        if promise.name == "memory":

            def allows(location: str, access: ModRef) -> bool:
                return access in ModRef.of((promise,), location)  # noqa: B023

            is_kept = allows("", powers.other) and allows("inaccessiblemem", powers.inaccessible)
            for loan, each in loans:
                places = {"argmem" if isinstance(r, Value) else "" for r in each if is_shared(r)}
                is_kept &= all(allows(place, loan.access) for place in places)
            kept |= set() if is_kept else {promise}
        elif promise.name != "nofree" or frees:
            kept.add(promise)
    for index, argument in enumerate(entry.arguments if origins else ()):
        assert origins is not None
        has_escaped = argument in {root for root, _ in origins.stored_in("unknown")}
        handed = [loan for loan, each in loans if argument in each]
        access = reduce(or_, (loan.access for loan in handed), ModRef.NONE)
        access |= powers.other if has_escaped else ModRef.NONE
        may_break = {
            "readonly": ModRef.WRITE in access,
            "writeonly": ModRef.READ in access,
            "readnone": bool(access),
            "nofree": ModRef.WRITE in access and frees,
            "initializes": bool(access | powers.other),
            "dead_on_return": bool(access | powers.other),
        }
        may_break["captures"] = may_break["nocapture"] = any(loan.may_capture for loan in handed)
        promises = entry.promises.of_argument(index)
        kept |= {
            replace(p, detail=f"{index}: {p.detail}") for p in promises if may_break.get(p.name)
        }
    return frozenset(kept)


def _about_the_unseen(promises: PromiseList) -> frozenset[Promise]:
    return frozenset(p for p in promises if p.name in ABOUT_THE_UNSEEN or p.name == "memory")
