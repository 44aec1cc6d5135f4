"""LLVM's attributes. Each is checked, or is harmless, or makes the verdict unknown.

The checks of a single value are in value_promises.py, and those of memory in memory_promises.py.
"""

from __future__ import annotations

from collections.abc import Iterator

from ukernel.analysis.breaches import allowed_access
from ukernel.analysis.lane_functions import lane_function
from ukernel.analysis.origins import is_heap_function
from ukernel.ir.abi import CONVENTION, convention_of, passing
from ukernel.ir.errors import NotModeled, Position
from ukernel.ir.launch import LLVM_ATTRIBUTE
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import Promise, PromiseList, find

# These steer optimization, code generation or tooling, and promise nothing about an execution.
HINTS = """
    alwaysinline builtin cold disable_sanitizer_instrumentation fn_ret_thunk_extern hot
    hybrid_patchable immarg inlinehint jumptable minsize nobuiltin nocf_check noduplicate noext
    noimplicitfloat noinline nomerge nonlazybind nooutline noprofile noredzone nosanitize_bounds
    nosanitize_coverage optdebug optforfuzzing optnone optsize safestack sanitize_address
    sanitize_alloc_token sanitize_hwaddress sanitize_memory sanitize_memtag
    sanitize_numerical_stability sanitize_thread sanitize_type shadowcallstack skipprofile
    speculative_load_hardening ssp sspreq sspstrong uwtable vscale_range
"""
_OF_CALLS = {CONVENTION, "alignstack", "convergent", "inreg", "signext", "zeroext"}
# From -fno-builtin. Under it, a call to malloc is no more than a call.
_NO_BUILTIN = '"no-builtin'
# Only a function that is merely declared could break these, in ways that we cannot see.
_ABOUT_THE_UNSEEN = {"nocallback", "nofree", "norecurse", "nosync", "nounwind", "willreturn"}
_OF_VALUES = """
    align dereferenceable dereferenceable_or_null nofpclass nonnull noundef range returned
"""
_OF_MEMORY = """
    alias.scope byval captures dead_on_return initializes invariant.load memory noalias nocapture
    null_pointer_is_valid readnone readonly sret tail tbaa tbaa.struct writable writeonly
"""
# Nothing that is modeled unwinds.
_HARMLESS = {"dead_on_unwind"}
_CHECKED = {"mustprogress", "noreturn", *_OF_VALUES.split(), *_OF_MEMORY.split()}
_KNOWN = {*HINTS.split(), *_OF_CALLS, *_ABOUT_THE_UNSEEN, *_HARMLESS, *_CHECKED}
# These are true of the intrinsics that carry them; of other functions we do not check them.
_OF_INTRINSICS = {"speculatable", "nocreateundeforpoison"}


def require_known(
    promises: PromiseList, position: Position | None, intrinsic: bool = False
) -> None:
    for promise in promises:
        is_known = promise.name in _KNOWN or promise.name.startswith(_NO_BUILTIN)
        is_known |= bool(LLVM_ATTRIBUTE.fullmatch(promise.name))
        if not is_known and not (intrinsic and promise.name in _OF_INTRINSICS):
            raise NotModeled(f"the attribute {promise.name} is not modeled here.", position)


def require_builtin(call: Op, name: str) -> None:
    assert call.function is not None
    for promise in call.function.promises.whole + call.promises.whole:
        if promise.name in (f'{_NO_BUILTIN}s"', f'{_NO_BUILTIN}-{name}"'):
            raise NotModeled(f"@{name} under {promise.name} is not modeled.", call.position)


def may_write_unseen_memory(promises: PromiseList) -> bool:
    """Whether these attributes leave room for an effect on the world, such as output."""
    return "write" in allowed_access(promises, "inaccessiblemem")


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
        if current.is_declaration and not is_heap_function(current) and not lane_function(current):
            found.setdefault(current.name, set()).add(promised | _true_of(current))
        for op, callee in calls_in(current):
            pending.append((callee, promised | _about_the_unseen(op.promises.whole)))
    return found


def _true_of(declared: Function) -> set[Promise]:
    """What LLVM knows of C's ways to end a program, and adds when it optimizes their callers."""
    ends = declared.name in ("abort", "exit", "_Exit") and find(declared.promises.whole, "noreturn")
    return {Promise("nofree")} if ends else set()


def _about_the_unseen(promises: PromiseList) -> frozenset[Promise]:
    return frozenset(p for p in promises if p.name in _ABOUT_THE_UNSEEN or p.name == "memory")


def changed_convention(source: Function, target: Function) -> str | None:
    """What the two say differently about how they are called, if anything."""
    spellings = {source.spelling or "llvm.func", target.spelling or "llvm.func"}
    # Any other change of dialect is a lowering, which is free to choose.
    if len(spellings) > 1:
        return None
    if convention_of(source) != convention_of(target):
        return "their calling convention"
    ours, theirs = (passing(f.promises, f.module.layout) for f in (source, target) if f.module)
    changed = {name for _, name, _ in ours ^ theirs}
    changed |= {"kernel"} & ({*source.modifiers} ^ {*target.modifiers})
    return min(changed, default=None)


def calls_in(function: Function) -> Iterator[tuple[Op, Function]]:
    assert function.module is not None
    for op in function.body.walk():
        if op.name == "call":
            yield op, function.module.functions[str(op.attributes["callee"])]


def reachable_functions(function: Function) -> list[Function]:
    """The function and all that it may call."""
    found, seen = [function], {function}
    for caller in found:
        new = [f for f in dict.fromkeys(f for _, f in calls_in(caller)) if f not in seen]
        found += new
        seen.update(new)
    return found
