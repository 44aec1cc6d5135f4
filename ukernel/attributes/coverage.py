"""Which attributes are modeled. Each is checked, or is a hint, or makes the verdict unknown."""

from ukernel.analysis.memory.attribute_violations import allowed_access
from ukernel.ir.errors import NotModeled, Position
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import PromiseList
from ukernel.ir.queries import function_of
from ukernel.ir.target.abi import CONVENTION, convention_of, passing
from ukernel.ir.target.gpu_launch import LLVM_ATTRIBUTE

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
# Code that we can see keeps these, or is checked. An unknown callee may break them unseen.
ABOUT_THE_UNSEEN = {"nocallback", "nofree", "norecurse", "nosync", "nounwind", "willreturn"}
_OF_VALUES = """
    align dereferenceable dereferenceable_or_null nofpclass nonnull noundef range returned
"""
_OF_MEMORY = """
    alias.scope byval captures dead_on_return dead_on_unwind initializes invariant.load memory
    noalias nocapture null_pointer_is_valid readnone readonly sret tail tbaa tbaa.struct writable
    writeonly
"""
_CHECKED = {"mustprogress", "noreturn", *_OF_VALUES.split(), *_OF_MEMORY.split()}
_KNOWN = {*HINTS.split(), *_OF_CALLS, *ABOUT_THE_UNSEEN, *_CHECKED}
# These are true of the intrinsics and declarations that carry them; of code we do not check them.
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
    """Refuse to give a call the meaning of C's function `name` if -fno-builtin forbids that."""
    for promise in function_of(call).promises.whole + call.promises.whole:
        if promise.name in (f'{_NO_BUILTIN}s"', f'{_NO_BUILTIN}-{name}"'):
            raise NotModeled(f"@{name} under {promise.name} is not modeled.", call.position)


def may_write_unseen_memory(promises: PromiseList) -> bool:
    """Whether these attributes leave room for an effect on the world, such as output."""
    return "write" in allowed_access(promises, "inaccessiblemem")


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
