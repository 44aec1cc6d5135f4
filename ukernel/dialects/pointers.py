"""What LLVM's ops on memory and pointers mean, in LLVM IR and in MLIR's llvm dialect."""

from __future__ import annotations

from dataclasses import replace

from ukernel.analysis.origins import strides_of
from ukernel.analysis.pointers import VALID_POINTER, alignment_of, starts_dead
from ukernel.ir import traits
from ukernel.ir.accesses import reads, writes
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import element_width_of, require, require_counts, require_types, width_of
from ukernel.ir.traits import unless_volatile
from ukernel.ir.types import I8, I64, POINTER, Type, VectorType, element_of
from ukernel.semantics import memory
from ukernel.semantics.addresses import is_distance, to_integer, to_pointer
from ukernel.semantics.flow import Flow, Whole, on_wholes
from ukernel.semantics.objects import Kind
from ukernel.semantics.offsets import advance, byte_count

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


def _refuse_volatile(flow: Flow, volatile: bool) -> None:
    if volatile:
        raise NotModeled("volatile memory is not modeled.", flow.op.position)


def _allocation(op: Op) -> None:
    require_counts(op, 1, 1)
    width_of(op.operands[0], op)
    _require_pointers(op, op.result)
    _require_alignment(op)


def _loading(op: Op) -> None:
    require_counts(op, 1, 1)
    _require_pointers(op, op.operands[0])
    _require_alignment(op)


def _storing(op: Op) -> None:
    require_counts(op, 2, 0)
    _require_pointers(op, op.operands[1])
    _require_alignment(op)


def _addressing(op: Op) -> None:
    require_counts(op, None, 1)
    require(bool(op.operands), op, f"{op.spelling} needs a pointer.")
    base, *indices = op.operands
    require(
        element_of(base.type) == POINTER, op, f"{op.spelling} needs a pointer, not {base.type}."
    )
    for index in indices:
        element_width_of(index, op)
    if not any(isinstance(operand.type, VectorType) for operand in op.operands):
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


def _to_pointer(op: Op) -> None:
    require_counts(op, 1, 1)
    element_width_of(op.operands[0], op)
    made = op.result.type
    require(element_of(made) == POINTER, op, f"{op.spelling} makes a pointer, not {made}.")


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


@on_wholes("alloca", _allocation)
def alloca(flow: Flow, count: Whole, *, allocated: Type, align: int | None = None) -> Whole:
    """A new, uninitialized object on the stack. It dies when the function returns."""
    each = flow.number(memory.layout_of(flow).size_of(allocated), I64)
    align = alignment_of(flow.op, allocated, preferred=True)
    pointer = memory.allocate(flow, byte_count(flow, count, each), Kind.STACK, align)
    if starts_dead(flow.op):
        memory.end_lifetime(flow, pointer)
    return pointer


@on_wholes("load", _loading, accesses=[reads(0)])
def load(flow: Flow, pointer: Whole, *, align: int | None = None, volatile: bool = False) -> Whole:
    """The value that was stored there, whole; undef if none was. It is UB unless the pointer is
    aligned, and points to enough bytes of an object that has not been freed."""
    _refuse_volatile(flow, volatile)
    type = flow.op.result.type
    return memory.load(flow, pointer, type, alignment_of(flow.op, type))


@on_wholes("store", _storing, accesses=[writes(1, value=0)])
def store(
    flow: Flow, value: Whole, pointer: Whole, *, align: int | None = None, volatile: bool = False
) -> None:
    """Put a value in memory, whole: undef and poison may be stored. It is UB unless the pointer is
    aligned, and points to enough bytes of a live object that is not a constant."""
    _refuse_volatile(flow, volatile)
    memory.store(flow, value, pointer, alignment_of(flow.op, value.type))


@on_wholes("getelementptr", _addressing)
def element_pointer(
    flow: Flow,
    pointer: Whole,
    *indices: Whole,
    element: Type,
    inbounds: bool = False,
    nusw: bool = False,
    nuw: bool = False,
) -> Whole:
    """A pointer into the same object, at another offset. It reads no memory and is never UB.
    With inbounds it is poison to leave the object, and with nusw or nuw to wrap around."""
    _refuse_vectors(flow)
    whole_of = dict(zip(flow.op.operands[1:], indices, strict=True))
    moves = [
        (flow.number(1, I64) if index is None else whole_of[index], stride)
        for index, stride in strides_of(flow.op, memory.layout_of(flow))
        if index is not None or stride
    ]
    return advance(flow, pointer, moves, inbounds=inbounds, nusw=nusw or inbounds, nuw=nuw)


def _refuse_vectors(flow: Flow) -> None:
    if isinstance(flow.op.result.type, VectorType):
        raise NotModeled("vectors of pointers are not modeled.", flow.op.position)


@on_wholes("global", _symbol)
def global_address(flow: Flow, *, symbol: str) -> Whole:
    """A pointer to a global variable."""
    assert flow.function.module is not None
    if (found := flow.function.module.globals.get(symbol)) is None:
        raise NotModeled(f"the address of @{symbol} is not modeled.", flow.op.position)
    if found.not_modeled:
        raise found.not_modeled
    if merged := flow.merged_constants.get(symbol):
        return flow.use(merged)
    return memory.address_of(flow, symbol)


@on_wholes("ptrtoint", _to_integer)
def pointer_to_integer(flow: Flow, pointer: Whole) -> Whole:
    """The address. From here on the object is exposed: `inttoptr` may lead back to it."""
    _refuse_vectors(flow)
    users = [op for op in flow.function.body.walk() if flow.op.result in op.used_values()]
    # A difference of two addresses looks at the pointers themselves.
    is_read = (flow.op.block is None and not users) or not all(map(is_distance, users))
    return to_integer(flow, pointer, flow.op.result.type, is_read=is_read)


@on_wholes("inttoptr", _to_pointer)
def integer_to_pointer(flow: Flow, address: Whole) -> Whole:
    """A pointer with that address, into the exposed object that holds it. 0 gives null."""
    _refuse_vectors(flow)
    return to_pointer(flow, address)


@on_wholes("memcpy", _copying, accesses=[reads(1, length=2), writes(0, length=2)])
def copy(flow: Flow, to: Whole, source: Whole, length: Whole, *, volatile: bool = False) -> None:
    """Copy bytes, undef and poison included. It is UB if the two ranges overlap in part."""
    _refuse_volatile(flow, volatile)
    memory.copy(flow, to, source, byte_count(flow, length), "a memcpy")


@on_wholes("memmove", _copying, accesses=[reads(1, length=2), writes(0, length=2)])
def move(flow: Flow, to: Whole, source: Whole, length: Whole, *, volatile: bool = False) -> None:
    """Copy bytes, undef and poison included. The two ranges may overlap."""
    _refuse_volatile(flow, volatile)
    memory.copy(flow, to, source, byte_count(flow, length), "a memmove", may_overlap=True)


@on_wholes("memset", _filling, accesses=[writes(0, value=1, length=2)])
def fill(flow: Flow, to: Whole, byte: Whole, length: Whole, *, volatile: bool = False) -> None:
    """Store one byte so many times."""
    _refuse_volatile(flow, volatile)
    memory.fill(flow, to, byte, byte_count(flow, length), "a memset")


@on_wholes("lifetime.start", _marker)
def lifetime_start(flow: Flow, pointer: Whole) -> None:
    """From here on an alloca is alive, and uninitialized. Until here it was dead."""
    if _marks_an_alloca(flow.op):
        memory.begin_lifetime(flow, pointer)


@on_wholes("lifetime.end", _marker)
def lifetime_end(flow: Flow, pointer: Whole) -> None:
    """From here on an alloca is dead: a load from it gives poison, and a store to it is UB."""
    if _marks_an_alloca(flow.op):
        memory.end_lifetime(flow, pointer)


@on_wholes("stacksave", _symbol)
def save_stack(flow: Flow) -> Whole:
    """A mark on the stack. C makes one before each array of variable length."""
    return memory.allocate(flow, flow.number(0, I64), Kind.STACK, align=1)


@on_wholes("stackrestore", _marker)
def restore_stack(flow: Flow, mark: Whole) -> None:
    """Every alloca that was made since the mark is dead from here on."""
    memory.pop_stack(flow, mark)


def _marks_an_alloca(op: Op) -> bool:
    if op.operands[0].meaning not in ("alloca", "poison"):
        raise NotModeled(f"{op.spelling} of anything but an alloca is not modeled.", op.position)
    return op.operands[0].meaning == "alloca"
