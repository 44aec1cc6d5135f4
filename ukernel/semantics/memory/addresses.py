"""Pointers as numbers: comparing them, `ptrtoint` and `inttoptr`.

A pointer's address is that of its object plus its offset. Two pointers with equal addresses may
still belong to different objects, and are then not interchangeable: they differ in provenance.

The solver covers every way to place the objects. A run on one input has just one placement. So it
calls `doubt_if` where a result is *open*: where it would differ under another.
"""

from collections.abc import Callable

from ukernel.ir.nodes import Op
from ukernel.ir.types import I1, POINTER, IntegerType, Type
from ukernel.semantics import steps
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import ANY, NULL, WILD

Relation = Callable[[Bits, Bits], Bits]


def address(m: Machine, which: Bits, offset: Bits) -> Bits:
    return m.objects.address(which) + offset


# Comparison


def compare_pointers(
    flow: Flow, a: SymbolicValue, b: SymbolicValue, predicate: str, holds: Relation
) -> SymbolicValue:
    """`holds` is the predicate's meaning on numbers."""
    (is_open,) = flow.compute(_is_open, [a, b], I1, predicate=predicate)
    flow.doubt_if(is_open, "a comparison of pointers depends on where their objects lie")
    return flow.compute(_compare, [a, b], I1, predicate=predicate, holds=holds)[0]


def _compare(m: Machine, *halves: Bits, predicate: str, holds: Relation) -> Bits:
    a, at, b, bt = halves
    by_addresses = holds(address(m, a, at), address(m, b, bt))
    # Beside null or another object, the ids of the objects compare as their addresses do.
    by_offsets = choose(a == b, holds(at, bt), holds(a, b))
    return choose(_needs_no_addresses(m, a, at, b, bt, predicate), by_offsets, by_addresses)


def _needs_no_addresses(m: Machine, a: Bits, at: Bits, b: Bits, bt: Bits, predicate: str) -> Bits:
    """Whether the comparison comes out the same wherever the objects lie."""
    objects = m.objects
    if predicate.startswith("s"):
        return (a == b) & (a <= ANY)
    in_bounds = (at <= objects.size(a)) & (bt <= objects.size(b))
    with_null = (((a == NULL) & (b > ANY)) | ((b == NULL) & (a > ANY))) & in_bounds
    if predicate.startswith("u"):
        return with_null | ((a == b) & (in_bounds | (a <= ANY)))
    # One object may begin where another ends, or where a dead one was.
    are_inside = (at < objects.size(a)) & (bt < objects.size(b))
    return (a == b) | with_null | (are_inside & objects.is_alive(a) & objects.is_alive(b))


def _is_open(m: Machine, a: Bits, at: Bits, b: Bits, bt: Bits, *, predicate: str) -> Bits:
    """An undef pointer may have any address, wherever the other lies."""
    is_settled = _needs_no_addresses(m, a, at, b, bt, predicate) | (a == ANY) | (b == ANY)
    return ~is_settled & (_is_unplaced(m, a, at) | _is_unplaced(m, b, bt))


def _is_unplaced(m: Machine, which: Bits, offset: Bits) -> Bits:
    return (which > ANY) & ~m.objects.is_placed(which)


# From pointers to numbers


def to_integer(
    flow: Flow, pointer: SymbolicValue, type: Type, *, is_read: bool = True
) -> SymbolicValue:
    """The address. From now on its object is exposed: a number may lead back to it."""
    flow.write(steps.Expose(flow.current, pointer.slots[:1], ()))
    return number_for(flow, pointer, type)[0] if is_read else flow.constant(type, "poison")


def number_for(flow: Flow, pointer: SymbolicValue, type: Type) -> list[SymbolicValue]:
    (is_open,) = flow.compute(_is_unplaced, [pointer], I1)
    flow.doubt_if(is_open, "the number for a pointer depends on where its object lies")
    return flow.compute(_as_number, [pointer], type)


def _as_number(m: Machine, which: Bits, offset: Bits) -> Bits:
    return address(m, which, offset).resize(m.result_width)


def masked(flow: Flow, pointer: SymbolicValue, mask: SymbolicValue) -> SymbolicValue:
    (is_open,) = flow.compute(_is_unplaced, [pointer], I1)
    flow.doubt_if(is_open, "a masked pointer depends on where its object lies")
    return flow.compute(_masked, [pointer, mask], POINTER)[0]


def _masked(m: Machine, which: Bits, offset: Bits, mask: Bits) -> tuple[Bits, Bits]:
    return which, offset - (address(m, which, offset) & ~mask)


def is_distance(op: Op) -> bool:
    """Whether it subtracts one address from another, as C's `p - q` does."""
    if op.name != "sub" or op.flags or not all(each.meaning == "ptrtoint" for each in op.operands):
        return False
    return isinstance(op.result.type, IntegerType) and op.result.type.width <= 64


def distance(flow: Flow) -> SymbolicValue:
    """Within one object, it does not matter where that lies."""
    pointers = [flow.value(number.operands[0]) for number in flow.op.operands]
    (is_open,) = flow.compute(_is_distance_open, pointers, I1)
    flow.doubt_if(is_open, "the distance between two objects depends on where they lie")
    return flow.compute(_distance, pointers, flow.op.result.type)[0]


def _is_distance_open(m: Machine, a: Bits, at: Bits, b: Bits, bt: Bits) -> Bits:
    return (a != b) & (a != ANY) & (b != ANY) & (_is_unplaced(m, a, at) | _is_unplaced(m, b, bt))


def _distance(m: Machine, a: Bits, at: Bits, b: Bits, bt: Bits) -> Bits:
    between = choose(a == b, at - bt, address(m, a, at) - address(m, b, bt))
    return between.resize(m.result_width)


# From numbers to pointers


def to_pointer(flow: Flow, number: SymbolicValue, *, is_constant: bool = False) -> SymbolicValue:
    """`inttoptr`: a pointer into the exposed object that holds the address.

    On the border of two objects, or outside any, the pointer stays WILD until it is used. So does a
    constant, which must be the same pointer whichever objects are alive.
    """
    is_strict = flow.semantics.provenance == "strict"
    (pointer,) = flow.compute(_from_number, [number], POINTER, object=NULL if is_strict else WILD)
    return pointer if is_constant or is_strict else _resolved(flow, pointer, on_borders=False)


def pointer_for(flow: Flow, number: SymbolicValue) -> list[SymbolicValue]:
    """What a load of a pointer makes of bytes that were stored as a number."""
    return flow.compute(_from_number, [number], POINTER, object=WILD)


def _from_number(m: Machine, number: Bits, *, object: int) -> tuple[Bits, Bits]:
    number = number.resize(64)
    return (number != 0).resize(32) * object, number


def with_object(flow: Flow, pointer: SymbolicValue) -> SymbolicValue:
    """The pointer as an access sees it: if it was made from a number, it finds its object now."""
    if flow.semantics.provenance == "address":
        (pointer,) = flow.compute(_without_provenance, [pointer], POINTER)
    elif not flow.makes_pointers:
        return pointer
    return _resolved(flow, pointer, on_borders=True)


def _without_provenance(m: Machine, which: Bits, offset: Bits) -> tuple[Bits, Bits]:
    """Where a pointer is only an address, one that has left its object belongs to what is there."""
    is_home = m.objects.is_alive(which) & (offset < m.objects.size(which))
    number = address(m, which, offset)
    stays = is_home | (number == 0) | (which == ANY)
    return choose(stays, which, WILD), choose(stays, offset, number)


def _resolved(flow: Flow, pointer: SymbolicValue, on_borders: bool) -> SymbolicValue:
    """Look up the object of a WILD pointer. Unless `on_borders`, not where two objects touch."""
    (is_open,) = flow.compute(_is_lost, [pointer], I1)
    flow.doubt_if(is_open, "which object a pointer leads to depends on where the objects lie")
    flags = {"on_borders": on_borders, "only_exposed": flow.semantics.provenance != "address"}
    return flow.compute(_found, [pointer], POINTER, **flags)[0]


def _is_lost(m: Machine, which: Bits, offset: Bits) -> Bits:
    return (which == WILD) & ~m.objects.is_placed(which)


def _found(
    m: Machine, which: Bits, offset: Bits, *, on_borders: bool, only_exposed: bool
) -> tuple[Bits, Bits]:
    holder, inner = m.objects.locate(offset, only_exposed=only_exposed)
    is_found = holder != NULL
    if on_borders:
        is_found &= which == WILD
    else:
        is_found &= (inner != 0) | (m.objects.locate(offset - 1, only_exposed=True)[0] == NULL)
    return choose(is_found, holder, which), choose(is_found, inner, offset)
