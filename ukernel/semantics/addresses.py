"""Comparing and subtracting pointers. Objects have no addresses, so some questions stay open."""

from __future__ import annotations

from collections.abc import Callable

from ukernel.ir.nodes import Op
from ukernel.ir.types import I1, IntegerType
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, Whole
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import ANY, NULL, Kind

Relation = Callable[[Bits, Bits], Bits]


def compare_pointers(flow: Flow, a: Whole, b: Whole, predicate: str, holds: Relation) -> Whole:
    """`holds` is the predicate's meaning on numbers."""
    (is_open,) = flow.compute(_depends_on_addresses, [a, b], I1, predicate=predicate)
    flow.give_up_if(is_open, "a comparison of pointers depends on where their objects lie")
    return flow.compute(_compare, [a, b], I1, holds=holds)[0]


def is_distance(op: Op) -> bool:
    """Whether it subtracts one address from another, as C's `p - q` does."""
    if op.name != "sub" or op.flags or not all(each.meaning == "ptrtoint" for each in op.operands):
        return False
    return isinstance(op.result.type, IntegerType) and op.result.type.width <= 64


def distance(flow: Flow) -> Whole:
    """Within one object, it does not matter where that lies."""
    pointers = [flow.value(address.operands[0]) for address in flow.op.operands]
    (is_open,) = flow.compute(lambda m, a, at, b, bt: ~_by_offsets(a, b), pointers, I1)
    flow.give_up_if(is_open, "the distance between two objects depends on where they lie")
    return flow.compute(_distance, pointers, flow.op.result.type)[0]


def _distance(m: Machine, a: Bits, at: Bits, b: Bits, bt: Bits) -> Bits:
    return (at - bt).resize(m.result_width)


def _by_offsets(a: Bits, b: Bits) -> Bits:
    """The offset of an undef pointer is undef too, so it stands for any address."""
    return (a == b) | (a == ANY) | (b == ANY)


def _compare(m: Machine, a: Bits, at: Bits, b: Bits, bt: Bits, *, holds: Relation) -> Bits:
    # Beside an undef pointer, a real one must not look like null.
    lift = ((a == ANY) | (b == ANY)).resize(at.width)
    at, bt = (choose(which > ANY, offset + lift, offset) for which, offset in ((a, at), (b, bt)))
    return choose(_by_offsets(a, b), holds(at, bt), holds(a, b))


def _depends_on_addresses(
    m: Machine, a: Bits, at: Bits, b: Bits, bt: Bits, *, predicate: str
) -> Bits:
    objects = m.objects
    in_bounds = (at <= objects.size(a)) & (bt <= objects.size(b))
    with_null = ((a == NULL) | (b == NULL)) & in_bounds
    are_numbers = (a == ANY) | (b == ANY) | ((a == NULL) & (b == NULL))
    if predicate.startswith("s"):
        return ~are_numbers
    if predicate.startswith("u"):
        return ~(are_numbers | with_null | ((a == b) & in_bounds))
    # One object may begin where another ends, or where a dead one was. Arguments lie well apart.
    alive = objects.is_alive(a) & objects.is_alive(b)
    a_is_apart = (at < objects.size(a)) | objects.is_a(a, Kind.ARGUMENT)
    b_is_apart = (bt < objects.size(b)) | objects.is_a(b, Kind.ARGUMENT)
    return ~(_by_offsets(a, b) | with_null | (alive & in_bounds & a_is_apart & b_is_apart))
