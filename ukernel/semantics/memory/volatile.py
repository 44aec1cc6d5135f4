"""Volatile accesses. Each is an event, and a device may be behind its address.

So it is not UB to make one outside any object, even at null. Where there is ordinary memory, a
store also writes it. A load gives the environment's answer, which is told what memory holds.
"""

from collections.abc import Callable, Sequence

from ukernel.ir.implied_calls import volatile_call
from ukernel.ir.types import I1, I64, POINTER, Type
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory.addresses import with_object
from ukernel.semantics.objects import NULL, ObjectKind


def load(flow: Flow, pointer: SymbolicValue, type: Type, align: int) -> SymbolicValue:
    pointer, size = with_object(flow, pointer), _size_of(flow, type)
    (held,) = flow.either(
        _is_memory(flow, pointer, size, align, writes=False),
        lambda: [access.read(flow, pointer, type, align)],
        lambda: [flow.constant(type, 0)],
    )
    return flow.perform(volatile_call(flow.op), [_as_shown(flow, pointer), held])[0]


def store(flow: Flow, value: SymbolicValue, pointer: SymbolicValue, align: int) -> None:
    pointer, size = with_object(flow, pointer), _size_of(flow, value.type)
    with flow.only_if(_is_memory(flow, pointer, size, align, writes=True)):
        access.store(flow, value, pointer, align)
    flow.perform(volatile_call(flow.op), [_as_shown(flow, pointer), value])
    flow.compute(_not_to_a_constant, [pointer])


def _not_to_a_constant(m: Machine, which: Bits, offset: Bits) -> tuple[()]:
    """Such a store may crash the program, but nothing may count on going past it."""
    m.ub_if(m.objects.is_a(which, ObjectKind.CONSTANT), "a volatile store to a constant came back")
    return ()


def transfer(
    flow: Flow, operands: Sequence[SymbolicValue], size: SymbolicValue, act: Callable[[], None]
) -> None:
    """A memset or a copy. `act` does to ordinary memory what the op would without `volatile`."""
    flow.require_number(size, "the length of a volatile access is {}")
    with flow.only_if(flow.compute(formulas.is_nonzero, [size], I1)[0]):
        to, given = with_object(flow, operands[0]), operands[1]
        is_memory = _is_memory(flow, to, size, 1, writes=True)
        if given.type == POINTER:
            given = with_object(flow, given)
            both = [is_memory, _is_memory(flow, given, size, 1, writes=False)]
            (is_memory,) = flow.compute(formulas.bitwise_and, both, I1)
        with flow.only_if(is_memory):
            act()
        shown = to if given.type == POINTER else _as_shown(flow, to)
        flow.perform(volatile_call(flow.op), [shown, given, size])


def _size_of(flow: Flow, type: Type) -> SymbolicValue:
    return flow.number(access.layout_of(flow).stored_size_of(type), I64)


def _is_memory(
    flow: Flow, pointer: SymbolicValue, size: SymbolicValue, align: int, *, writes: bool
) -> SymbolicValue:
    """Whether the access goes to ordinary memory, and not only to a device."""
    flow.require_number(pointer, "a volatile access through a pointer that is {}")
    is_memory, is_astray = flow.compute(_lies, [pointer, size], I1, I1, align=align, writes=writes)
    flow.give_up_if(is_astray, "a volatile access misses the local that its pointer belongs to")
    return is_memory


def _lies(
    m: Machine, which: Bits, offset: Bits, size: Bits, *, align: int, writes: bool
) -> tuple[Bits, Bits]:
    if align > 1:
        askew = ~m.objects.is_aligned(which, offset, align)
        m.ub_if(askew, f"a volatile access at an address that is not aligned to {align} bytes")
    is_memory = m.objects.is_alive(which) & access.is_inside(m, which, offset, size)
    if writes:
        is_memory &= ~m.objects.is_a(which, ObjectKind.CONSTANT)
    return is_memory, ~is_memory & m.objects.is_a(which, ObjectKind.STACK, ObjectKind.HEAP)


def _as_shown(flow: Flow, pointer: SymbolicValue) -> SymbolicValue:
    """A pass may split or move a local, so the event has null for its address."""
    return flow.compute(_unless_on_stack, [pointer], POINTER)[0]


def _unless_on_stack(m: Machine, which: Bits, offset: Bits) -> tuple[Bits, Bits]:
    is_local = m.objects.is_a(which, ObjectKind.STACK)
    return choose(is_local, which.like(NULL), which), choose(is_local, offset.like(0), offset)
