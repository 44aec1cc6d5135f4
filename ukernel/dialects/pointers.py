"""What LLVM's ops on memory and pointers mean, in LLVM IR and in MLIR's llvm dialect."""

from __future__ import annotations

from dataclasses import replace

from ukernel.analysis.origins import strides_of
from ukernel.analysis.pointers import VALID_POINTER
from ukernel.ir import traits
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import element_width_of, require, require_counts, require_types, width_of
from ukernel.ir.traits import PURE, unless_volatile
from ukernel.ir.types import I8, POINTER, VectorType, element_of
from ukernel.semantics.flow import Flow, Whole, on_wholes

ALLOCATES = traits.ALLOCATES
READS = unless_volatile(replace(traits.READS_MEMORY, speculatable=VALID_POINTER))
WRITES = unless_volatile(traits.WRITES_MEMORY)
COPIES = unless_volatile(traits.COPIES_MEMORY)
ADDRESSES = PURE


def _require_pointers(op: Op, *values: Value) -> None:
    for value in values:
        require(value.type == POINTER, op, f"{op.spelling} needs a pointer, not {value.type}.")


def _require_alignment(op: Op) -> None:
    align = op.attributes.get("align")
    if isinstance(align, int):
        is_valid = align.bit_count() == 1 and 0 < align <= 1 << 32
        require(is_valid, op, f"an alignment is a power of two up to 2^32, which {align} is not.")


def _not_modeled(flow: Flow) -> NotModeled:
    return NotModeled(f"{flow.op.spelling} is not modeled.", flow.op.position)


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
def alloca(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's alloca."""
    raise _not_modeled(flow)


@on_wholes("load", _loading)
def load(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's load."""
    raise _not_modeled(flow)


@on_wholes("store", _storing)
def store(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's store."""
    raise _not_modeled(flow)


@on_wholes("getelementptr", _addressing)
def element_pointer(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's getelementptr."""
    raise _not_modeled(flow)


@on_wholes("global", _symbol)
def global_address(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's global."""
    raise _not_modeled(flow)


@on_wholes("ptrtoint", _to_integer)
def pointer_to_integer(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's ptrtoint."""
    raise _not_modeled(flow)


@on_wholes("inttoptr", _to_pointer)
def integer_to_pointer(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's inttoptr."""
    raise _not_modeled(flow)


@on_wholes("memcpy", _copying)
def copy(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's memcpy."""
    raise _not_modeled(flow)


@on_wholes("memmove", _copying)
def move(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's memmove."""
    raise _not_modeled(flow)


@on_wholes("memset", _filling)
def fill(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's memset."""
    raise _not_modeled(flow)


@on_wholes("lifetime.start", _marker)
def lifetime_start(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's lifetime.start."""
    raise _not_modeled(flow)


@on_wholes("lifetime.end", _marker)
def lifetime_end(flow: Flow, *operands: Whole, **attributes: object) -> None:
    """LLVM's lifetime.end."""
    raise _not_modeled(flow)
