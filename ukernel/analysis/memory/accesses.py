"""The memory accesses of a function: which bytes each may touch, and at which type."""

from collections.abc import Iterator
from math import gcd

from ukernel.analysis.calls import heap_function
from ukernel.analysis.memory.points_to import PointsTo, constant_offset
from ukernel.ir.accesses import PointerEffect, PointerUse
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.implied_calls import library_call, with_implied_calls
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Constant, Function, Module, Op, Value
from ukernel.ir.promises import PromiseList, find
from ukernel.ir.queries import module_of
from ukernel.ir.traits import IF_VOLATILE, Condition
from ukernel.ir.types import Type, VectorType, element_of
from ukernel.records import record

# In place of an operand's number, for an access that an unknown callee makes through any pointer
# that it has.
UNSEEN = -1


@record
class MemoryAccess:
    """A read or a write through operand number `operand` of an op."""

    op: Op
    operand: int
    writes: bool
    # A load or a store has a type. A copy or a fill has a length. A free has neither.
    type: Type | None = None
    length: Value | None = None
    # It may leave out some of the bytes, or all. The library's accesses are such, with no length.
    is_partial: bool = False

    @property
    def pointer(self) -> Value:
        return self.op.operands[self.operand]

    @property
    def size(self) -> int | None:
        """The most bytes that it covers, if that is known."""
        if self.type is not None:
            return module_of(self.op).layout.stored_size_of(self.type)
        return self.length.number if isinstance(self.length, Constant) else None

    @property
    def frees(self) -> bool:
        return self.type is None and self.length is None and not self.is_partial


def accesses_of(op: Op) -> list[MemoryAccess]:
    """Those that its meaning declares. A call has none, unless it goes to C's library."""
    if heap_function(op) in ("free", "realloc"):
        return [MemoryAccess(op, 0, True)]
    if site := library_call(op):
        return [MemoryAccess(op, use.pointer, use.writes, is_partial=True) for use in site.uses]
    return [_declared(op, use) for use in op.definition.meaning.accesses]


def _declared(op: Op, use: PointerUse) -> MemoryAccess:
    if use.length is not None:
        length = op.operands[use.length]
        return MemoryAccess(op, use.pointer, use.writes, None, length, use.is_partial)
    if use.value is None and not op.results:
        raise InvalidRequest(
            f"{op.spelling} has no result to tell how many bytes it covers through operand "
            f"{use.pointer}. In its `accesses`, give that one a `length`."
        )
    type = (op.results[0] if use.value is None else op.operands[use.value]).type
    if isinstance(op.operands[use.pointer].type, VectorType):
        type = element_of(type)
    return MemoryAccess(op, use.pointer, use.writes, type, None, use.is_partial)


def all_accesses(points_to: PointsTo) -> list[MemoryAccess]:
    return [access for op in points_to.ops for access in accesses_of(op)]


def number_in(promises: PromiseList, name: str) -> int:
    """The n of an attribute such as dereferenceable(n), or 0 if there is none."""
    return max((int(str(p.detail)) for p in promises if p.name == name and p.detail), default=0)


def type_in(promises: PromiseList, name: str) -> Type | None:
    """The type in an attribute such as byval(i32)."""
    promise = find(promises, name)
    return promise.type if promise else None


def promised_size(promises: PromiseList, layout: DataLayout) -> int:
    """How many bytes the attributes promise behind a pointer, unless it is null."""
    types = [type_in(promises, name) for name in ("byval", "sret")]
    sizes = [number_in(promises, name) for name in ("dereferenceable", "dereferenceable_or_null")]
    return max(*sizes, *(layout.stored_size_of(type) for type in types if type))


def alignment_of(op: Op, type: Type, *, preferred: bool = False) -> int:
    """The alignment that a load, a store or an alloca names, or else that of its type."""
    align = op.attributes.get("align")
    if isinstance(align, int):
        return align
    return module_of(op).layout.align_of(type, preferred=preferred)


def has_lifetime_markers(alloca: Op) -> bool:
    return any(op.has(PointerEffect.MARKS_LIFETIME) for op in _users(alloca))


def starts_dead(alloca: Op) -> bool:
    return any(op.has(PointerEffect.STARTS_LIFETIME) for op in _users(alloca))


def _users(op: Op) -> Iterator[Op]:
    return (user for user in op.result.uses if isinstance(user, Op))


def _known_room(pointer: Value, function: Function, module: Module) -> tuple[int, int]:
    """How many bytes are dereferenceable behind a pointer throughout a call, and its alignment."""
    layout = module.layout
    match pointer.op:
        case Op("alloca", (Constant(count),)) as op if not has_lifetime_markers(op):
            allocated = op.attributes["allocated"]
            assert isinstance(allocated, Type)
            return count * layout.size_of(allocated), alignment_of(op, allocated, preferred=True)
        case Op("global") as op if found := module.globals.get(str(op.attributes["symbol"])):
            if found.not_modeled is None:
                return layout.size_of(found.type), found.alignment(layout)
        case Op("getelementptr", (base, *indices)) as op:
            if all(isinstance(index, Constant) and index.signed >= 0 for index in indices):
                size, align = _known_room(base, function, module)
                offset = constant_offset(op, layout) or 0
                return size - offset, gcd(align, offset)
        case None if pointer in function.arguments:
            promises = function.promises_of(pointer)
            # A call might free the object. And under these attributes, an extra read may be UB.
            stays = find(function.promises.whole, "nofree") or not any(
                op.name == "call" for op in with_implied_calls(function)
            )
            if stays and not any(find(promises, n) for n in ("readnone", "noalias", "initializes")):
                return number_in(promises, "dereferenceable"), number_in(promises, "align") or 1
    return 0, 1


def _is_valid_load(op: Op) -> bool:
    """Whether a load is safe to speculate, as LLVM's isSafeToLoadUnconditionally asks."""
    if op.name != "load" or IF_VOLATILE.holds(op) or op.function is None:
        return False
    # Other metadata, such as !noundef, make some values UB to load.
    if op.promises.whole or {p.name for p in op.promises.result} - {"range", "nonnull", "align"}:
        return False
    module, type = module_of(op), op.result.type
    size, align = _known_room(op.operands[0], op.function, module)
    return size >= module.layout.stored_size_of(type) and align >= alignment_of(op, type)


VALID_POINTER = Condition(
    "if its pointer is known to be dereferenceable and aligned", _is_valid_load
)
