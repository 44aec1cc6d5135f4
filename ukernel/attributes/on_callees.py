"""The promises that a function makes on behalf of the unknown functions that it calls.

If a function is `nounwind` or `memory(read)`, then so must its callees be. No execution shows a
callee breaking that, so the judge compares the promises instead: a target that promises more than
its source is right only if code that we cannot see happens to behave.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

from ukernel.analysis import calls
from ukernel.analysis.convergence.convergent_ops import lane_function
from ukernel.analysis.memory.initialization import is_always_written_first, promised_ranges
from ukernel.analysis.memory.points_to import Root, is_shared
from ukernel.attributes.callee_powers import ModRef, powers_of
from ukernel.attributes.contracts import Contract, Contracts
from ukernel.attributes.coverage import ABOUT_THE_UNSEEN
from ukernel.ir.nodes import Op, Value
from ukernel.ir.promises import Exits, Promise, PromiseList, find

# On a call's argument or result: the callee's accesses, or the caller's, are less than they seem.
ABOUT_CONTENTS = ("initializes", "dead_on_return", "dead_on_unwind", "noalias")
_OF_ARGUMENTS = (*ABOUT_CONTENTS, "byval", "sret")


def promises_about_the_unseen(contracts: Contracts) -> dict[str, set[frozenset[Promise]]]:
    """For each unknown function that may be called: a set of promises for each chain of calls."""
    found: dict[str, set[frozenset[Promise]]] = {}
    pending = [(contracts.entry, frozenset[Contract]())]
    made_by = {each.call or each.function: {each} for each in contracts.all}
    for function, outer in pending:
        in_force = outer.union(made_by.get(function, ()))
        for op, callee in calls.calls_in(function):
            if not callee.is_declaration:
                visit = callee, in_force.union(made_by.get(op, ()))
                pending += [visit] if visit not in pending else []
            elif calls.is_unknown_call(op) and not lane_function(callee):
                found.setdefault(callee.name, set()).add(_not_implied(contracts, op, in_force))
    return found


def _not_implied(
    contracts: Contracts, call: Op, in_force: frozenset[Contract]
) -> frozenset[Promise]:
    """What is promised of one call, under the contracts of the functions that are running.

    A promise about memory is left out if the callee lacks the power to break it. The `detail` of
    each is made into a key, by which the source's and the target's can be compared.
    """
    callee, powers = calls.callee_of(call), powers_of(call)
    own = _about_the_unseen(call.promises.whole + callee.promises.whole)
    kept = {promise for promise in own if promise.name not in ("memory", "nofree")}
    kept |= _beyond_powers(call)
    if not (powers.inaccessible or powers.may(ModRef.READ) or powers.writes):
        kept.add(Promise("nosync"))
    for promises in (call.promises, callee.promises):
        result = () if calls.gives_new_object(call) else promises.result
        for place, some in enumerate((result, *promises.arguments)):
            of_argument = (promise for promise in some if promise.name in _OF_ARGUMENTS)
            kept |= {replace(p, detail=f"{place}: {p.detail}") for p in of_argument}
    exits = [powers.exits, *(Exits.of(contract.promises.whole) for contract in in_force)]
    for contract in in_force:
        # What a promise asks of the callee depends on which pointers the call hands over.
        owner = "" if contract.function is contracts.entry else contract.function.name
        where = owner + _handing(contract, call)
        for promise in _about_the_unseen(contract.promises.whole):
            if promise.name == "memory" and _may_stray(contract, call, promise):
                kept.add(replace(promise, detail=f"{where} {promise.detail}"))
            elif promise.name != "memory" and (promise.name != "nofree" or powers.frees):
                kept.add(promise)
        kept |= {replace(p, detail=f"{where} {p.detail}") for p in _of_arguments(contract, call)}
        if not any(Exits.NO_UNWIND in each for each in exits):
            kept |= _dead_on_unwind(contract, owner)
    return frozenset(kept)


def _beyond_powers(call: Op) -> set[Promise]:
    """What a call and its callee say that `Powers` has no room for."""
    whole = calls.promises_of_call(call).whole
    found = {promise for promise in whole if promise.name == "tbaa"}
    if find(whole, "mustprogress") and not find(whole, "willreturn"):
        found.add(Promise("mustprogress"))
    # The powers do not tell errno from other memory.
    if (errno := ModRef.of(whole, "errnomem")) != (other := ModRef.of(whole, "")):
        found.add(Promise("errnomem", f"{errno.name}, else {other.name}"))
    return found


def _dead_on_unwind(contract: Contract, owner: str) -> set[Promise]:
    """If a callee throws, what was written through these arguments is lost."""
    return {
        Promise("dead_on_unwind", f"{owner} argument {index}")
        for index in range(len(contract.function.arguments))
        if find(contract.promises.of_argument(index), "dead_on_unwind")
    }


def _handing(contract: Contract, call: Op) -> str:
    """A key for which of the function's arguments each of the call's operands is based on.

    If that varies from one execution to the next, the key equals that of no other call.
    """
    arguments = contract.function.arguments

    def name(root: Root) -> str:
        return str(arguments.index(root)) if isinstance(root, Value) else str(is_shared(root))

    names = [sorted({*map(name, contract.points_to.roots(operand))}) for operand in call.operands]
    return f"{names}{id(call) if any(each[1:] for each in names) else ''}"


def _may_stray(contract: Contract, call: Op, memory: Promise) -> bool:
    """Whether the callee may access memory that the caller's `memory(...)` excludes."""
    powers = powers_of(call)
    accesses = [("", powers.other), ("inaccessiblemem", powers.inaccessible)]
    accesses.append(("errnomem", ModRef.of(calls.promises_of_call(call).whole, "errnomem")))
    for handed, operand in zip(powers.arguments, call.operands, strict=True):
        roots = filter(is_shared, contract.points_to.roots(operand))
        accesses += (("argmem" if isinstance(r, Value) else "", handed.access) for r in roots)
    if any(isinstance(root, Value) for root in contract.points_to.escaped):
        accesses.append(("argmem", powers.other))
    return any(access not in ModRef.of((memory,), location) for location, access in accesses)


def _of_arguments(contract: Contract, call: Op) -> Iterator[Promise]:
    """The promises on the function's own arguments that the callee has the power to break."""
    powers, points_to = powers_of(call), contract.points_to
    arguments = list(zip(powers.arguments, map(points_to.roots, call.operands), strict=True))
    for index, argument in enumerate(contract.function.arguments):
        has_escaped = argument in points_to.escaped
        reaching = [handed for handed, roots in arguments if argument in roots]
        access = reduce(or_, (handed.access for handed in reaching), ModRef.NONE)
        access |= powers.other if has_escaped else ModRef.NONE
        may_capture = any(handed.may_capture for handed in reaching)
        may_break = {
            "captures": may_capture,
            "nocapture": may_capture,
            "readonly": ModRef.WRITE in access,
            "writeonly": ModRef.READ in access,
            "readnone": bool(access),
            "nofree": ModRef.WRITE in access and powers.frees,
            "initializes": bool(access) and not _is_initialized_before(contract, index, call),
            "dead_on_return": ModRef.WRITE in access,
        }
        for promise in contract.promises.of_argument(index):
            if may_break.get(promise.name):
                yield replace(promise, detail=f"{index}: {promise.detail}")


def _is_initialized_before(contract: Contract, index: int, call: Op) -> bool:
    ranges = promised_ranges(contract.promises.of_argument(index))
    if not ranges or call.parent is not contract.function:
        return False
    argument = contract.function.arguments[index]
    return is_always_written_first(contract.points_to, argument, ranges, readers=[call])


def _about_the_unseen(promises: PromiseList) -> frozenset[Promise]:
    return frozenset(p for p in promises if p.name in ABOUT_THE_UNSEEN or p.name == "memory")
