"""LLVM's atomic instructions. Atomic loads and stores are in memory.py.

Each does what it would on one thread. An event comes first, at which other threads may use memory,
so that no proof counts on their absence.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ukernel.dialects.common import floats
from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.dialects.llvm import memory
from ukernel.dialects.llvm.family import Family
from ukernel.dialects.llvm.forms import Forms
from ukernel.ir.accesses import PointerUse, reads, writes
from ukernel.ir.errors import suggestion
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Definition
from ukernel.ir.rules import require, require_counts, require_one_type
from ukernel.ir.traits import OPAQUE
from ukernel.ir.types import I1, POINTER, FloatType, IntegerType, StructType, element_of
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.configurable_ub import compute_as_settled
from ukernel.semantics.elementwise import elementwise
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory.addresses import compare_pointers

if TYPE_CHECKING:
    from ukernel.syntax.llvm.form import InstructionPrinter, InstructionReader

ops = Family(__name__)


def _updating(op: Op, count: int = 2) -> None:
    require_counts(op, count, 1)
    memory.require_pointer(op, op.operands[0])
    require_one_type(op, op.operands[1:])
    memory.require_atomic(op, op.operands[1].type, "unordered")


# atomicrmw

_ON_INTEGERS: dict[str, Callable[[Bits, Bits], Bits]] = {
    "add": lambda old, n: old + n,
    "sub": lambda old, n: old - n,
    "and": lambda old, n: old & n,
    "nand": lambda old, n: ~(old & n),
    "or": lambda old, n: old | n,
    "xor": lambda old, n: old ^ n,
    "max": lambda old, n: choose(old.signed_less(n), n, old),
    "min": lambda old, n: choose(old.signed_less(n), old, n),
    "umax": lambda old, n: choose(old < n, n, old),
    "umin": lambda old, n: choose(old < n, old, n),
    "uinc_wrap": lambda old, n: choose(old < n, old + 1, 0),
    "udec_wrap": lambda old, n: choose((old == 0) | (old > n), n, old - 1),
    "usub_cond": lambda old, n: choose(old >= n, old - n, old),
    "usub_sat": lambda old, n: choose(old >= n, old - n, 0),
}

_ON_FLOATS = {
    "fadd": floats.add,
    "fsub": floats.subtract,
    "fmax": floats.max_number,
    "fmin": floats.min_number,
    "fmaximum": floats.maximum,
    "fminimum": floats.minimum,
}

OPERATIONS = ("xchg", *_ON_INTEGERS, *_ON_FLOATS)


def _modifying(op: Op) -> None:
    _updating(op)
    operation, type = op.attributes["operation"], op.operands[1].type
    fits = operation == "xchg" or (
        isinstance(element_of(type), FloatType)
        if operation in _ON_FLOATS
        else isinstance(type, IntegerType)
    )
    require(fits, op, f"{op.spelling} {operation} cannot take a {type}.")


def _operated(m: Machine, old: Bits, number: Bits, *, operation: str) -> Bits:
    return _ON_INTEGERS[operation](old, number)


@on_values("atomicrmw", _modifying, accesses=[reads(0), writes(0, value=1)])
def read_modify_write(
    flow: Flow,
    pointer: SymbolicValue,
    value: SymbolicValue,
    *,
    operation: str,
    align: int | None = None,
    **_: str,
) -> SymbolicValue:
    """Load a value, and store what the operation makes of it. It gives the old value."""
    memory.synchronize(flow, pointer)
    align = align or access.layout_of(flow).stored_size_of(value.type)
    old = access.load(flow, pointer, value.type, align)
    if operation in _ON_INTEGERS:
        (value,) = flow.compute(_operated, [old, value], value.type, operation=operation)
    elif operation in _ON_FLOATS:
        in_one_lane = partial(compute_as_settled, flow, _ON_FLOATS[operation].function)
        (value,) = elementwise(flow, in_one_lane, [old, value], [value.type])
    access.store(flow, value, pointer, align)
    return old


class _ReadModifyWrite:
    """`atomicrmw add ptr %p, i8 1 seq_cst, align 1`"""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        tokens = source.tokens
        source.refuse(definition, "volatile")
        if (operation := tokens.current.text) not in OPERATIONS:
            advice = suggestion(operation, OPERATIONS)
            raise tokens.expected("an operation such as add or xchg", advice)
        tokens.next()
        operands = source.operands(2)
        attributes = {"operation": operation, **memory.read_ordering(tokens), **source.alignment()}
        return Op(definition, operands, [operands[1].type], attributes)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        operands = f"{op.attributes['operation']} {printer.operands(op)}"
        return f"atomicrmw {operands}{memory.show_ordering(op)}{printer.alignment(op)}"


ops.instruction(
    "atomicrmw",
    read_modify_write,
    OPAQUE,
    Forms(_ReadModifyWrite()),
    specimen="atomicrmw add ptr %p, i8 %k monotonic",
)

# cmpxchg


def _exchanging(op: Op) -> None:
    _updating(op, 3)
    type, failure = op.operands[1].type, op.attributes["failure"]
    require(type == POINTER or isinstance(type, IntegerType), op, f"cmpxchg cannot take a {type}.")
    is_a_load = failure not in ("unordered", "release", "acq_rel")
    require(is_a_load, op, f"a cmpxchg that fails cannot be {failure}.")


_EXCHANGE = [PointerUse(0, False, value=1), writes(0, value=2, is_partial=True)]


@on_values("cmpxchg", _exchanging, accesses=_EXCHANGE)
def compare_and_exchange(
    flow: Flow,
    pointer: SymbolicValue,
    expected: SymbolicValue,
    new: SymbolicValue,
    *,
    weak: bool = False,
    align: int | None = None,
    **_: str,
) -> SymbolicValue:
    """Load a value, and store the new one if that is the one expected. It gives the old value, and
    whether it stored. It may go either way on poison or undef, and a weak one may always fail."""
    memory.synchronize(flow, pointer)
    align = align or access.layout_of(flow).stored_size_of(new.type)
    old = access.load(flow, pointer, new.type, align)
    if new.type == POINTER:
        is_equal = compare_pointers(flow, old, expected, "eq", PREDICATES["eq"])
    else:
        (is_equal,) = flow.compute(lambda m, a, b: a == b, [old, expected], I1)
    succeeds = flow.freeze(is_equal)
    if weak:
        succeeds = flow.select(flow.any_bit(), succeeds, flow.number(0, I1))
    with flow.only_if(succeeds):
        access.store(flow, new, pointer, align)
    return flow.assemble(flow.op.result.type, [flow.use(old), flow.use(succeeds)])


class _Exchange:
    """`cmpxchg weak ptr %p, i8 %old, i8 %new acq_rel monotonic, align 1`"""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        attributes = source.flags(definition)
        source.refuse(definition, "volatile")
        operands = source.operands(3)
        attributes |= memory.read_ordering(source.tokens)
        attributes["failure"] = memory.read_ordering(source.tokens)["ordering"]
        attributes |= source.alignment()
        return Op(definition, operands, [StructType((operands[1].type, I1))], attributes)

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        orderings = f"{memory.show_ordering(op)} {op.attributes['failure']}"
        return f"{printer.heading(op)} {printer.operands(op)}{orderings}{printer.alignment(op)}"


ops.instruction(
    "cmpxchg",
    compare_and_exchange,
    OPAQUE,
    Forms(_Exchange()),
    "weak",
    specimen="cmpxchg ptr %p, i8 0, i8 %k monotonic monotonic",
)

# fence


def _fencing(op: Op) -> None:
    require_counts(op, 0, 0)
    ordering = op.attributes["ordering"]
    require(ordering not in ("unordered", "monotonic"), op, f"a fence cannot be {ordering}.")


@on_values("fence", _fencing)
def fence(flow: Flow, **_: str) -> None:
    """An event at which other threads may use memory. On one thread it does nothing."""
    memory.synchronize(flow)


class _Fence:
    """`fence syncscope("singlethread") acquire`"""

    def read(self, source: InstructionReader, definition: Definition) -> Op:
        return Op(definition, attributes=memory.read_ordering(source.tokens))

    def show(self, op: Op, printer: InstructionPrinter) -> str:
        return f"fence{memory.show_ordering(op)}"


ops.instruction("fence", fence, OPAQUE, Forms(_Fence()), specimen="fence seq_cst")
