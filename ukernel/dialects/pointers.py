"""What LLVM's ops on memory and pointers mean, in LLVM IR and in MLIR's llvm dialect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ukernel.analysis.memory.accesses import VALID_POINTER, alignment_of, starts_dead
from ukernel.analysis.memory.points_to import strides_of
from ukernel.dialects.atomics import require_atomic, synchronize
from ukernel.ir import traits
from ukernel.ir.accesses import PointerEffect, reads, writes
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import (
    element_width_of,
    require,
    require_counts,
    require_one_shape,
    require_one_type,
    require_types,
    width_of,
)
from ukernel.ir.traits import unless_volatile
from ukernel.ir.types import I8, I64, POINTER, Type, VectorType, element_of, parts_of, with_element
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.memory import access
from ukernel.semantics.memory import volatile as volatiles
from ukernel.semantics.memory.addresses import (
    is_distance,
    masked,
    number_for,
    to_integer,
    to_pointer,
)
from ukernel.semantics.memory.offsets import advance, byte_count
from ukernel.semantics.objects import ObjectKind

ALLOCATES = traits.ALLOCATES
READS = unless_volatile(replace(traits.READS_MEMORY, speculatable=VALID_POINTER))
WRITES = unless_volatile(traits.WRITES_MEMORY)
COPIES = unless_volatile(traits.COPIES_MEMORY)


def _require_pointers(op: Op, *values: Value) -> None:
    for value in values:
        require(value.type == POINTER, op, f"{op.spelling} needs a pointer, not {value.type}.")


def _require_alignment(op: Op) -> None:
    align = op.attributes.get("align")
    if isinstance(align, int):
        is_valid = align.bit_count() == 1 and 0 < align <= 1 << 32
        require(is_valid, op, f"an alignment is a power of two up to 2^32, which {align} is not.")


def _allocation(op: Op) -> None:
    require_counts(op, 1, 1)
    width_of(op.operands[0], op)
    _require_pointers(op, op.result)
    _require_alignment(op)


def _loading(op: Op) -> None:
    require_counts(op, 1, 1)
    _require_pointers(op, op.operands[0])
    _require_alignment(op)
    if "ordering" in op.attributes:
        require_atomic(op, op.result.type, "release", "acq_rel")


def _storing(op: Op) -> None:
    require_counts(op, 2, 0)
    _require_pointers(op, op.operands[1])
    _require_alignment(op)
    if "ordering" in op.attributes:
        require_atomic(op, op.operands[0].type, "acquire", "acq_rel")


def _addressing(op: Op) -> None:
    require_counts(op, None, 1)
    require(bool(op.operands), op, f"{op.spelling} needs a pointer.")
    base, *indices = op.operands
    require(
        element_of(base.type) == POINTER, op, f"{op.spelling} needs a pointer, not {base.type}."
    )
    for index in indices:
        element_width_of(index, op)
    vectors = [operand for operand in op.operands if isinstance(operand.type, VectorType)]
    if vectors:
        require_one_shape(op, [*vectors, op.result])
    else:
        _require_pointers(op, op.result)
    strides_of(op, DataLayout())


def _symbol(op: Op) -> None:
    require_counts(op, 0, 1)
    _require_pointers(op, op.result)


def _to_integer(op: Op) -> None:
    require_counts(op, 1, 1)
    given = op.operands[0].type
    require(element_of(given) == POINTER, op, f"{op.spelling} needs a pointer, not {given}.")
    element_width_of(op.result, op)
    require_one_shape(op, op.operands + op.results)


def _masking(op: Op) -> None:
    require_counts(op, 2, 1)
    pointer, mask = op.operands
    require(element_of(pointer.type) == POINTER, op, f"{op.spelling} needs a pointer.")
    element_width_of(mask, op)
    require_one_type(op, [pointer, op.result])
    require_one_shape(op, op.operands)


def _to_pointer(op: Op) -> None:
    require_counts(op, 1, 1)
    element_width_of(op.operands[0], op)
    made = op.result.type
    require(element_of(made) == POINTER, op, f"{op.spelling} makes a pointer, not {made}.")
    require_one_shape(op, op.operands + op.results)


def _copying(op: Op) -> None:
    require_counts(op, 3, 0)
    _require_pointers(op, *op.operands[:2])
    width_of(op.operands[2], op)


def _filling(op: Op) -> None:
    require_counts(op, 3, 0)
    _require_pointers(op, op.operands[0])
    require_types(op.operands[1:2], [I8], op, f"{op.spelling} fills memory with an")
    width_of(op.operands[2], op)


def _marker(op: Op) -> None:
    require_counts(op, 1, 0)
    _require_pointers(op, op.operands[0])


@on_values("alloca", _allocation)
def alloca(
    flow: Flow, count: SymbolicValue, *, allocated: Type, align: int | None = None
) -> SymbolicValue:
    """A new, uninitialized object on the stack. It dies when the function returns."""
    each = flow.number(access.layout_of(flow).size_of(allocated), I64)
    align = alignment_of(flow.op, allocated, preferred=True)
    pointer = access.allocate(flow, byte_count(flow, count, each), ObjectKind.STACK, align)
    if starts_dead(flow.op):
        access.end_lifetime(flow, pointer)
    return pointer


@on_values("load", _loading, accesses=[reads(0)])
def load(
    flow: Flow,
    pointer: SymbolicValue,
    *,
    align: int | None = None,
    volatile: bool = False,
    **atomic: str,
) -> SymbolicValue:
    """The value that was stored there, whole; undef if none was. It is UB unless the pointer is
    aligned, and points to enough bytes of an object that has not been freed."""
    synchronize(flow, pointer)
    type = flow.op.result.type
    return (volatiles.load if volatile else access.load)(
        flow, pointer, type, alignment_of(flow.op, type)
    )


@on_values("store", _storing, accesses=[writes(1, value=0)])
def store(
    flow: Flow,
    value: SymbolicValue,
    pointer: SymbolicValue,
    *,
    align: int | None = None,
    volatile: bool = False,
    **atomic: str,
) -> None:
    """Put a value in memory, whole: undef and poison may be stored. It is UB unless the pointer is
    aligned, and points to enough bytes of a live object that is not a constant."""
    synchronize(flow, pointer)
    (volatiles.store if volatile else access.store)(
        flow, value, pointer, alignment_of(flow.op, value.type)
    )


@on_values("getelementptr", _addressing)
def element_pointer(
    flow: Flow,
    pointer: SymbolicValue,
    *indices: SymbolicValue,
    element: Type,
    inbounds: bool = False,
    nusw: bool = False,
    nuw: bool = False,
) -> SymbolicValue:
    """A pointer into the same object, at another offset. It reads no memory and is never UB.
    With inbounds it is poison to leave the object, and with nusw or nuw to wrap around."""
    strides = strides_of(flow.op, access.layout_of(flow))

    def move(pointer: SymbolicValue, *indices: SymbolicValue) -> SymbolicValue:
        moves = [
            (flow.number(1, I64) if index is None else whole, stride)
            for whole, (index, stride) in zip(indices, strides, strict=True)
            if index is not None or stride
        ]
        return advance(flow, pointer, moves, inbounds=inbounds, nusw=nusw or inbounds, nuw=nuw)

    return _in_each_lane(flow, move, pointer, *indices)


def _in_each_lane(
    flow: Flow, apply: Callable[..., SymbolicValue], *operands: SymbolicValue
) -> SymbolicValue:
    """If the result is a vector, an operand that is none stands in every lane."""
    type = flow.op.result.type

    def spread(operand: SymbolicValue) -> SymbolicValue:
        if not isinstance(type, VectorType) or isinstance(operand.type, VectorType):
            return operand
        lanes = [flow.use(operand) for _ in parts_of(type)]
        return flow.assemble(with_element(type, operand.type), lanes)

    return elementwise(flow, lambda lane, _: [apply(*lane)], [*map(spread, operands)], [type])[0]


@on_values("global", _symbol)
def global_address(flow: Flow, *, symbol: str) -> SymbolicValue:
    """A pointer to a global variable, or to a function."""
    assert flow.function.module is not None
    if (found := flow.function.module.object_named(symbol)) is None:
        raise NotModeled(f"the address of @{symbol} is not modeled.", flow.op.position)
    if found.not_modeled:
        raise found.not_modeled
    if merged := flow.merged_constants.get(symbol):
        return flow.use(merged)
    return access.address_of(flow, symbol)


@on_values(
    "ptrtoint", _to_integer, pointer_effects=PointerEffect.READS_ADDRESS | PointerEffect.EXPOSES
)
def pointer_to_integer(flow: Flow, pointer: SymbolicValue) -> SymbolicValue:
    """The address. From here on the object is exposed: `inttoptr` may lead back to it."""
    users = [op for op in flow.function.body.walk() if flow.op.result in op.used_values()]
    # A difference of two addresses looks at the pointers themselves.
    is_read = (flow.op.block is None and not users) or not all(map(is_distance, users))
    type = element_of(flow.op.result.type)
    return _in_each_lane(flow, partial(to_integer, flow, type=type, is_read=is_read), pointer)


@on_values("ptrtoaddr", _to_integer, pointer_effects=PointerEffect.READS_ADDRESS)
def pointer_to_address(flow: Flow, pointer: SymbolicValue) -> SymbolicValue:
    """The address. The object is not exposed, so `inttoptr` does not lead back to it."""
    _require_a_whole_address(flow.op, flow.op.result)
    return _in_each_lane(flow, lambda lane: number_for(flow, lane, I64)[0], pointer)


@on_values("ptrmask", _masking, pointer_effects=PointerEffect.READS_ADDRESS | PointerEffect.MOVES)
def mask_pointer(flow: Flow, pointer: SymbolicValue, mask: SymbolicValue) -> SymbolicValue:
    """A pointer into the same object, whose address has only the bits that the mask has too."""
    _require_a_whole_address(flow.op, flow.op.operands[1])
    return _in_each_lane(flow, partial(masked, flow), pointer, mask)


def _require_a_whole_address(op: Op, number: Value) -> None:
    if element_of(number.type) != I64:
        raise NotModeled(f"{op.spelling} is modeled only for 64 bits.", op.position)


@on_values("inttoptr", _to_pointer, pointer_effects=PointerEffect.MAKES_FROM_ADDRESS)
def integer_to_pointer(flow: Flow, address: SymbolicValue) -> SymbolicValue:
    """A pointer with that address, into the exposed object that holds it. 0 gives null."""
    is_constant = flow.op.operands[0].meaning == "constant"
    return _in_each_lane(flow, partial(to_pointer, flow, is_constant=is_constant), address)


@on_values(
    "memcpy",
    _copying,
    pointer_effects=PointerEffect.FORBIDS_OVERLAP,
    accesses=[reads(1, length=2), writes(0, length=2)],
)
def copy(
    flow: Flow,
    to: SymbolicValue,
    source: SymbolicValue,
    length: SymbolicValue,
    *,
    volatile: bool = False,
) -> None:
    """Copy bytes, undef and poison included. It is UB if the two ranges overlap in part."""
    _transfer(flow, to, source, length, partial(access.copy, what="a memcpy"))


@on_values("memmove", _copying, accesses=[reads(1, length=2), writes(0, length=2)])
def move(
    flow: Flow,
    to: SymbolicValue,
    source: SymbolicValue,
    length: SymbolicValue,
    *,
    volatile: bool = False,
) -> None:
    """Copy bytes, undef and poison included. The two ranges may overlap."""
    _transfer(flow, to, source, length, partial(access.copy, what="a memmove", may_overlap=True))


@on_values("memset", _filling, accesses=[writes(0, value=1, length=2)])
def fill(
    flow: Flow,
    to: SymbolicValue,
    byte: SymbolicValue,
    length: SymbolicValue,
    *,
    volatile: bool = False,
) -> None:
    """Store one byte so many times."""
    _transfer(flow, to, byte, length, partial(access.fill, what="a memset"))


def _transfer(
    flow: Flow,
    to: SymbolicValue,
    given: SymbolicValue,
    length: SymbolicValue,
    act: Callable[..., None],
) -> None:
    size = byte_count(flow, length)
    if "volatile" in flow.op.flags:
        volatiles.transfer(flow, [to, given], size, lambda: act(flow, to, given, size))
    else:
        act(flow, to, given, size)


@on_values("lifetime.start", _marker, pointer_effects=PointerEffect.STARTS_LIFETIME)
def lifetime_start(flow: Flow, pointer: SymbolicValue) -> None:
    """From here on an alloca is alive, and uninitialized. Until here it was dead."""
    if _marks_an_alloca(flow.op):
        access.begin_lifetime(flow, pointer)


@on_values("lifetime.end", _marker, pointer_effects=PointerEffect.ENDS_LIFETIME)
def lifetime_end(flow: Flow, pointer: SymbolicValue) -> None:
    """From here on an alloca is dead: a load from it gives poison, and a store to it is UB."""
    if _marks_an_alloca(flow.op):
        access.end_lifetime(flow, pointer)


@on_values("stacksave", _symbol)
def save_stack(flow: Flow) -> SymbolicValue:
    """A mark on the stack. C makes one before each array of variable length."""
    return access.allocate(flow, flow.number(0, I64), ObjectKind.STACK, align=1)


@on_values("stackrestore", _marker)
def restore_stack(flow: Flow, mark: SymbolicValue) -> None:
    """Every alloca that was made since the mark is dead from here on."""
    access.pop_stack(flow, mark)


def _marks_an_alloca(op: Op) -> bool:
    if op.operands[0].meaning not in ("alloca", "poison"):
        raise NotModeled(f"{op.spelling} of anything but an alloca is not modeled.", op.position)
    return op.operands[0].meaning == "alloca"
