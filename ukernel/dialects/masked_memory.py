"""LLVM's loads and stores under a mask. Each lane is an access of its own, behind a branch."""

from __future__ import annotations

from functools import partial

from ukernel.dialects.common.elements import length_of
from ukernel.ir.accesses import reads, writes
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts, require_one_type
from ukernel.ir.types import I1, I64, POINTER, Type, element_of, with_element
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.memory import access
from ukernel.semantics.memory.offsets import advance


def _require_fit(op: Op, vector: Value, pointer: Value, mask: Value) -> None:
    length_of(vector, op)
    is_scattered = op.spelling.endswith(("gather", "scatter"))
    wanted = with_element(vector.type, POINTER) if is_scattered else POINTER
    require(pointer.type == wanted, op, f"{op.spelling} needs a {wanted}, not {pointer.type}.")
    bits = with_element(vector.type, I1)
    require(mask.type == bits, op, f"the mask of {op.spelling} must be a {bits}.")


def _loading(op: Op) -> None:
    require_counts(op, 3, 1)
    require_one_type(op, [op.operands[2], op.result])
    _require_fit(op, op.result, *op.operands[:2])


def _storing(op: Op) -> None:
    require_counts(op, 3, 0)
    _require_fit(op, *op.operands)


def _addresses(
    flow: Flow, pointer: SymbolicValue, mask: SymbolicValue, element: Type
) -> list[SymbolicValue]:
    """One for each lane."""
    flow.require_number(mask, "a bit of a mask is {}")
    if pointer.type != POINTER:
        return flow.parts(pointer)
    if size_in_bits(element) % 8:
        raise NotModeled(f"{flow.op.spelling} of {element} is not modeled.", flow.op.position)
    step = access.layout_of(flow).stored_size_of(element)
    lanes = range(len(mask.slots))
    return [advance(flow, pointer, [(flow.number(at, I64), step)]) for at in lanes]


@on_values("masked.load", _loading, accesses=[reads(0, is_partial=True)])
def load(
    flow: Flow, pointer: SymbolicValue, mask: SymbolicValue, others: SymbolicValue
) -> SymbolicValue:
    """Load the lanes that the mask has set, and take the rest from the last operand. Those are
    not accessed. A mask that is poison or undef is UB."""
    element = element_of(others.type)

    def lane(address: SymbolicValue, is_on: SymbolicValue, other: SymbolicValue) -> SymbolicValue:
        loading = partial(access.load, flow, address, element)
        return flow.either(is_on, lambda: [loading()], lambda: [other])[0]

    addresses = _addresses(flow, pointer, mask, element)
    lanes = map(lane, addresses, flow.parts(mask), flow.parts(flow.use(others)))
    return flow.assemble(others.type, list(lanes))


@on_values("masked.store", _storing, accesses=[writes(1, value=0, is_partial=True)])
def store(flow: Flow, vector: SymbolicValue, pointer: SymbolicValue, mask: SymbolicValue) -> None:
    """Store the lanes that the mask has set, from the first to the last. The rest are not
    accessed. A mask that is poison or undef is UB."""
    addresses = _addresses(flow, pointer, mask, element_of(vector.type))
    for value, address, is_on in zip(flow.parts(vector), addresses, flow.parts(mask), strict=True):
        with flow.only_if(is_on):
            access.store(flow, value, address)
