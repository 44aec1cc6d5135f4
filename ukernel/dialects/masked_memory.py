"""LLVM's loads and stores under a mask. Each lane is an access of its own, behind a branch."""

from __future__ import annotations

from functools import partial

from ukernel.dialects.elements import length_of
from ukernel.ir.accesses import reads, writes
from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import size_in_bits
from ukernel.ir.nodes import Op, Value
from ukernel.ir.rules import require, require_counts, require_one_type
from ukernel.ir.types import I1, I64, POINTER, Type, element_of, with_element
from ukernel.semantics import memory
from ukernel.semantics.flow import Flow, Whole, on_wholes
from ukernel.semantics.offsets import advance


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


def _addresses(flow: Flow, pointer: Whole, mask: Whole, element: Type) -> list[Whole]:
    """One for each lane."""
    flow.require_number(mask, "a bit of a mask is {}")
    if pointer.type != POINTER:
        return flow.parts(pointer)
    if size_in_bits(element) % 8:
        raise NotModeled(f"{flow.op.spelling} of {element} is not modeled.", flow.op.position)
    step = memory.layout_of(flow).stored_size_of(element)
    lanes = range(len(mask.slots))
    return [advance(flow, pointer, [(flow.number(at, I64), step)]) for at in lanes]


@on_wholes("masked.load", _loading, accesses=[reads(0, is_partial=True)])
def load(flow: Flow, pointer: Whole, mask: Whole, others: Whole) -> Whole:
    """Load the lanes that the mask has set, and take the rest from the last operand. Those are
    not accessed. A mask that is poison or undef is UB."""
    element = element_of(others.type)

    def lane(address: Whole, is_on: Whole, other: Whole) -> Whole:
        loading = partial(memory.load, flow, address, element)
        return flow.either(is_on, lambda: [loading()], lambda: [other])[0]

    addresses = _addresses(flow, pointer, mask, element)
    lanes = map(lane, addresses, flow.parts(mask), flow.parts(flow.use(others)))
    return flow.assemble(others.type, list(lanes))


@on_wholes("masked.store", _storing, accesses=[writes(1, value=0, is_partial=True)])
def store(flow: Flow, vector: Whole, pointer: Whole, mask: Whole) -> None:
    """Store the lanes that the mask has set, from the first to the last. The rest are not
    accessed. A mask that is poison or undef is UB."""
    addresses = _addresses(flow, pointer, mask, element_of(vector.type))
    for value, address, is_on in zip(flow.parts(vector), addresses, flow.parts(mask), strict=True):
        with flow.only_if(is_on):
            memory.store(flow, value, address)
