"""The link interface: whatever links against the source must link against the target."""

from ukernel.attributes.calling_conventions import require_comparable
from ukernel.ir.dialect_types import unmarked
from ukernel.ir.errors import NotModeled, Position
from ukernel.ir.nodes import Function, Global
from ukernel.ir.queries import module_of
from ukernel.ir.rules import show_types
from ukernel.ir.target.abi import convention_of, surely_differ
from ukernel.ir.types import FloatType, MemRefType, TensorType, Type, leaf_types
from ukernel.linking.bufferized import is_bufferized
from ukernel.linking.symbols import Linkage, LinkerSymbol
from ukernel.records import record

_OVERRIDABLE = {"weak", "weak_odr", "common", "linkonce", "linkonce_odr"}
# Each offers a symbol to callers who would not find it otherwise.
_OFFERS = {
    "dllexport": "other libraries",
    "kernel": "the host",
    "llvm.emit_c_interface": "callers in C",
}


@record
class Mismatch:
    """A difference between two modules that takes no execution to see."""

    symbol: str
    # "wrong" if it is sure to break some caller, and else "unknown".
    verdict: str
    reason: str
    # In the source.
    position: Position | None = None


def mismatch(symbol: LinkerSymbol, verdict: str, reason: str) -> Mismatch:
    return Mismatch(symbol.name, verdict, reason, getattr(symbol.entity, "position", None))


def link_fault(ours: LinkerSymbol, theirs: LinkerSymbol | None) -> Mismatch | None:
    """What keeps a user of the source's symbol from using the target's."""
    what = f"the {ours.noun} @{ours.name}"
    if theirs and theirs.linkage is Linkage.STRONG and ours.modifiers & _OVERRIDABLE:
        clash = "so a program that has another definition of it no longer links"
        return mismatch(ours, "wrong", f"the target makes {what} a strong symbol, {clash}")
    if not ours.is_public:
        return None
    if loss := _loss(ours, theirs):
        public = f"the public {ours.noun} @{ours.name}"
        reason = f"the target {loss.format(public)}, so a program that uses it no longer links"
        return mismatch(ours, "wrong", reason)
    assert theirs is not None
    if "unnamed_addr" in theirs.modifiers - ours.modifiers:
        reason = f"the target makes {what} unnamed_addr, though others may compare its address"
        return mismatch(ours, "unknown", reason)
    one, other = ours.entity, theirs.entity
    if isinstance(one, Function) and isinstance(other, Function):
        lost = ours.modifiers - theirs.modifiers if one.spelling == other.spelling else ()
        for word in (word for word in _OFFERS if word in lost):
            return mismatch(ours, "wrong", f"the target no longer offers {what} to {_OFFERS[word]}")
        homes = [name for each in (one, other) for name in each.container.split()[1:2]]
        if homes[1:] and homes[0] != homes[1]:
            return mismatch(ours, "wrong", f"the target moves {what} from {homes[0]} to {homes[1]}")
        old, new = convention_of(one), convention_of(other)
        if surely_differ(old, new) and not (one.not_modeled or other.not_modeled):
            reason = f"the target changes the calling convention of {what} from {old} to {new}"
            return mismatch(ours, "wrong", f"{reason}, so its callers no longer fit it")
        return _signature_fault(ours, one, other)
    if {type(one), type(other)} == {Function, Global}:
        return mismatch(ours, "wrong", f"the target makes a {theirs.noun} of {what}")
    return None


def _loss(ours: LinkerSymbol, theirs: LinkerSymbol | None) -> str | None:
    """How the target no longer offers a public symbol: a clause with a {} for the symbol."""
    if theirs is None:
        return "lacks {}"
    if theirs.linkage is Linkage.DECLARED or "available_externally" in theirs.modifiers:
        return "only declares {}"
    if theirs.linkage is Linkage.LOCAL:
        return "keeps {} to itself"
    if theirs.linkage is Linkage.DISCARDABLE:
        return "lets the compiler discard {}"
    is_hidden = "hidden" in theirs.modifiers - ours.modifiers
    return "hides {} from other libraries" if is_hidden else None


def _signature_fault(symbol: LinkerSymbol, source: Function, target: Function) -> Mismatch | None:
    is_read = not (source.not_modeled or target.not_modeled)
    if not is_read or is_bufferized(source, target):
        return None
    if not (change := changed_signature(source, target)):
        return None
    types = [t for f in (source, target) for t in (*f.argument_types, *f.result_types)]
    try:
        require_comparable(source, target)
    except NotModeled as error:
        return mismatch(symbol, "unknown", error.message)
    # Bufferization changes how these are passed, for all callers at once.
    if any(isinstance(type, TensorType | MemRefType) for type in types):
        reason = f"the type of @{symbol.name} has changed, and to match the two is not modeled"
        return mismatch(symbol, "unknown", f"{reason}: {change}")
    reason = f"the callers of the public function @{symbol.name} no longer fit it: {change}"
    return mismatch(symbol, "wrong", reason)


def changed_signature(source: Function, target: Function) -> str | None:
    ours, theirs = ((module_of(each).language, each.spelling) for each in (source, target))

    def passed(type: Type) -> object:
        """The languages name their types differently."""
        if ours == theirs or isinstance(type, TensorType | MemRefType):
            return unmarked(type)
        return [(isinstance(leaf, FloatType), leaf.width) for leaf in leaf_types(type)]

    for verb, old, new in (
        ("takes", source.argument_types, target.argument_types),
        ("returns", source.result_types, target.result_types),
    ):
        if list(map(passed, old)) != list(map(passed, new)):
            return f"the target {verb} {show_types(new)}, but the source {verb} {show_types(old)}"
    return None
