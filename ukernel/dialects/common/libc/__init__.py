"""What a call to C's library means. ir/target/c_library.py says which calls those are.

Each function is written once, with a `Flow`, so every engine runs it. Its steps belong to the call,
so its UB is reported at the caller's line. heap.py, beside this package, has malloc and free.
"""

from collections.abc import Sequence

from ukernel.analysis.calls import promises_of_call
from ukernel.analysis.memory.attribute_violations import allowed_access
from ukernel.attributes.coverage import may_write_unseen_memory, require_known
from ukernel.attributes.on_values import hold_to
from ukernel.dialects.common.libc import ending, numbers, printing, reading, sorting, strings  # noqa: F401
from ukernel.dialects.common.libc.call import MEANINGS, Call
from ukernel.ir.implied_calls import ImpliedOp
from ukernel.ir.promises import Promises, find, may_capture
from ukernel.ir.target.c_library import LibraryCall
from ukernel.ir.types import I32
from ukernel.semantics.flow import Flow, SymbolicValue

_TAKE_WHOLE_STRINGS = "strcpy", "stpcpy", "strcat", "sprintf", "strstr", "strspn", "strcspn"
_MAY_OVERLAP = "memmove", "qsort", "strtok", "scanf", "fscanf", "sscanf"


def call_library(
    flow: Flow, site: LibraryCall, given: Sequence[SymbolicValue]
) -> list[SymbolicValue]:
    declared, promises = site.callee.promises, promises_of_call(site.op)
    if flow.semantics.lanes:
        raise site.op.not_modeled(f"on lanes, a call to {site.callee} is not modeled.")
    if "compare" in site.kinds and isinstance(site.op, ImpliedOp):
        raise site.op.not_modeled(f"a call to {site.callee} through a pointer is not modeled.")
    _require_true(site, promises)
    arguments = [
        hold_to(flow, argument, declared.of_argument(at), "a noundef argument")
        for at, argument in enumerate(given)
    ]
    kinds = list(zip(site.kinds, arguments, strict=True))
    for kind, argument in kinds[: len(site.prototype.parameters)]:
        if kind not in ("double", "float", "unused"):
            flow.require_number(argument, f"an argument of {site.name} is {{}}")
    own = [argument for kind, argument in kinds if kind not in ("level", "room", "unused")]
    call = Call(flow, site, arguments)
    if site.name in _TAKE_WHOLE_STRINGS:
        _require_first_bytes(call)
    result = MEANINGS[site.name](call, *own)
    if find(promises.whole, "noreturn"):
        flow.ub(f"{site.callee} returned, though it is noreturn")
    if result is None:
        return []
    for at, argument in enumerate(arguments):
        if find(declared.of_argument(at), "returned"):
            flow.require_same(result, argument, "the result is not the returned argument")
    # An int is a plain number anyway. Unless it is checked, one that is unused is never computed.
    if result.type == I32 and not find(declared.result, "range"):
        return [result]
    return [hold_to(flow, result, declared.result, "a noundef result")]


def _require_first_bytes(call: Call) -> None:
    """LLVM marks these pointers dereferenceable. If that UB comes before any loop on both sides,
    induction can pair the loops."""
    for kind, pointer in zip(call.site.prototype.parameters, call.arguments, strict=False):
        if kind in ("in", "out") and call.constant_text(pointer) is None:
            call.require(pointer, call.number(1), writes=kind == "out")


def _require_true(site: LibraryCall, promises: Promises) -> None:
    """The attributes that LLVM gives these functions only repeat what they do."""
    for part in (promises.whole, promises.result, *promises.arguments):
        known = tuple(each for each in part if not each.name.startswith("alloc"))
        require_known(known, site.op.position, intrinsic=True)
    if false := _false_promise(site, promises):
        raise site.op.not_modeled(f"{site.callee} does not keep the promise {false}.")


def _false_promise(site: LibraryCall, promises: Promises) -> str | None:
    if site.name == "panic":
        return None
    may_use = allowed_access(promises.whole, "argmem")
    if site.is_impure and not may_write_unseen_memory(promises.whole):
        return "memory"
    if "compare" in site.kinds and len(allowed_access(promises.whole, "")) < 2:
        return "memory"
    if find(promises.result, "noalias") and not site.allocates:
        return "noalias"
    for use in site.uses:
        if ("write" if use.writes else "read") not in may_use:
            return "memory"
        barred = ["readnone", "readonly" if use.writes else "writeonly", "byval", "sret"]
        barred += ["initializes", "dead_on_return"] + ["noalias"] * (site.name in _MAY_OVERLAP)
        if name := next((n for n in barred if find(promises.of_argument(use.pointer), n)), None):
            return name
    kept = [*site.given_away, *(use.value for use in site.uses if use.value is not None)]
    for at, own in enumerate(promises.arguments):
        anyhow, returned = may_capture(own) or ({"provenance"}, {"provenance"})
        is_returned = at == site.returned and "provenance" not in returned
        if is_returned or (at in kept and "provenance" not in anyhow):
            return "captures"
    return None
