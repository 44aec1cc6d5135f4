"""The rules of memory: what an access needs to be defined, and what it does then.

Memory is separate objects. A pointer names one of them and an offset, so no arithmetic leads from
one object into another. The steps that move the bytes check nothing; every UB is stated here.
"""

from collections.abc import Callable, Sequence

from ukernel.ir.layout import DataLayout
from ukernel.ir.queries import module_of
from ukernel.ir.types import I1, I64, OBJECT, POINTER, Type
from ukernel.semantics import formulas, steps
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.addresses import address, with_object
from ukernel.semantics.objects import NULL, Filler, ObjectKind

# No machine has more to give. Since an object is never written out, the limit costs nothing.
LARGEST_OBJECT = 1 << 47
TOO_LARGE = "an allocation is larger than any machine's memory"


def layout_of(flow: Flow) -> DataLayout:
    layout = module_of(flow.function).layout
    layout.require_modeled()
    return layout


def uninitialized(flow: Flow) -> Filler:
    """What fresh memory holds, as the settings have it."""
    held = flow.semantics.uninitialized
    if held == "undef" and flow.semantics.undef in ("poison", "zero"):
        held = flow.semantics.undef
    return 0 if held == "zero" else "poison" if held == "poison" else "undef"


# Lifetimes


def allocate(
    flow: Flow,
    size: SymbolicValue,
    kind: ObjectKind,
    align: int = 16,
    filler: Filler | None = None,
    *,
    element: Type | None = None,
    shape: Sequence[SymbolicValue] = (),
) -> SymbolicValue:
    """A pointer to a new object of so many bytes. A stack object dies with its function.

    For a view, `element` is what it holds, and `shape` is its sizes and then its strides.
    """
    flow.require_number(size, "the size of an allocation is {}")
    if isinstance(limit := flow.semantics.allocation, int) and kind is not ObjectKind.STACK:
        (fits,) = flow.compute(_at_most, [size], I1, limit=limit)
        flow.abort_unless(fits, "out of memory")
    if flow.op.name != "call":
        (is_vast,) = flow.compute(_exceeds, [size], I1, limit=LARGEST_OBJECT)
        flow.give_up_if(is_vast, TOO_LARGE)
    object = flow.fresh(OBJECT)
    name = repr(flow.op.results[0]) if flow.op.results else flow.op.spelling
    filler = uninitialized(flow) if filler is None else filler
    reads = slots_of([size, *shape])
    flow.write(steps.Allocate(flow.op, reads, object.slots, name, kind, align, filler, element))
    return start_of(flow, object)


def _at_most(m: Machine, size: Bits, *, limit: int) -> Bits:
    return size <= min(limit, (1 << size.width) - 1)


def _exceeds(m: Machine, size: Bits, *, limit: int) -> Bits:
    return ~_at_most(m, size, limit=limit)


def address_of(flow: Flow, symbol: str) -> SymbolicValue:
    """A pointer to a global."""
    object = flow.fresh(OBJECT)
    flow.write(steps.Locate(flow.current, (), object.slots, symbol))
    return start_of(flow, object)


def start_of(flow: Flow, object: SymbolicValue) -> SymbolicValue:
    return flow.assemble(POINTER, [object, flow.number(0, I64)])


def is_alive(flow: Flow, pointer: SymbolicValue) -> SymbolicValue:
    return flow.compute(lambda m, which, _: m.objects.is_alive(which), [pointer], I1)[0]


def size_of_object(flow: Flow, pointer: SymbolicValue) -> SymbolicValue:
    """The bytes in the object that a pointer belongs to; 0 for null."""
    return flow.compute(lambda m, which, _: m.objects.size(which), [pointer], I64)[0]


def require_freeable(flow: Flow, pointer: SymbolicValue, verb: str = "free") -> None:
    """UB unless it is null, or the start of a live object on the heap."""
    flow.require_number(pointer, f"a {verb} of {{}}")
    flow.compute(_freeable, [pointer], verb=verb)


def _freeable(m: Machine, which: Bits, offset: Bits, *, verb: str) -> tuple[()]:
    is_real, on_heap = which != NULL, m.objects.is_a(which, ObjectKind.HEAP, ObjectKind.ARGUMENT)
    m.ub_if(m.objects.is_a(which, ObjectKind.STACK), f"a {verb} of stack memory")
    m.ub_if(is_real & ~on_heap, f"a {verb} of memory that is not on the heap")
    m.ub_if(is_real & ~m.objects.is_alive(which), f"a {verb} of memory that was freed already")
    m.ub_if(offset != 0, f"a {verb} of a pointer that is not the start of its object")
    return ()


def free(flow: Flow, pointer: SymbolicValue, verb: str = "free") -> None:
    """End the life of a heap object. To free null does nothing."""
    end_lifetime(flow, to_free(flow, pointer, verb))


def to_free(flow: Flow, pointer: SymbolicValue, verb: str) -> SymbolicValue:
    """Check a pointer that C's library is to free. Any pointer with address 0 counts as null."""
    pointer = with_object(flow, pointer)
    flow.require_number(pointer, f"a {verb} of {{}}")
    (is_null,) = flow.compute(_has_address_zero, [pointer], I1)
    pointer = flow.select(is_null, flow.constant(POINTER, 0), pointer)
    flow.compute(_freeable, [pointer], verb=verb)
    return pointer


def _has_address_zero(m: Machine, which: Bits, offset: Bits) -> Bits:
    return (offset != 0) & m.objects.is_placed(which) & (address(m, which, offset) == 0)


def end_lifetime(flow: Flow, pointer: SymbolicValue) -> None:
    """The pointer must be neither poison nor undefined."""
    flow.write(steps.Release(flow.current, pointer.slots[:1], ()))


def begin_lifetime(flow: Flow, pointer: SymbolicValue) -> None:
    """Make an object alive and uninitialized. The pointer must be neither poison nor undefined."""
    flow.write(steps.Renew(flow.current, pointer.slots[:1], (), uninitialized(flow)))


def pop_stack(flow: Flow, mark: SymbolicValue) -> None:
    """Restore the stack. A saved state is an empty object, and all younger ones die."""
    flow.require_number(mark, "a stack is restored to a pointer that is {}")
    (is_other,) = flow.compute(_is_no_mark, [mark], I1)
    flow.give_up_if(is_other, "a stack is restored to a state that was not saved, or is gone")
    flow.write(steps.Pop(flow.current, mark.slots[:1], ()))


def _is_no_mark(m: Machine, which: Bits, offset: Bits) -> Bits:
    is_on_stack = m.objects.is_a(which, ObjectKind.STACK) & m.objects.is_alive(which)
    return ~is_on_stack | (m.objects.size(which) != 0) | (offset != 0)


# Access


def load(flow: Flow, pointer: SymbolicValue, type: Type, align: int = 1) -> SymbolicValue:
    layout, pointer = layout_of(flow), with_object(flow, pointer)
    size = flow.number(layout.stored_size_of(type), I64)
    inside = require_usable(flow, pointer, size, align, "a load", writes=False)

    def act() -> list[SymbolicValue]:
        return [read(flow, pointer, type, align)]

    return within_bounds(flow, inside, "a load outside the bounds of its object", act, [type])[0]


def store(flow: Flow, value: SymbolicValue, pointer: SymbolicValue, align: int = 1) -> None:
    layout, pointer = layout_of(flow), with_object(flow, pointer)
    size = flow.number(layout.stored_size_of(value.type), I64)
    inside = require_usable(flow, pointer, size, align, "a store", writes=True)

    def act() -> None:
        pieces = layout.pieces_of(value.type)
        if sum(layout.stored_size_of(piece) for _, piece in pieces) < layout.size_of(value.type):
            whole = slots_of([pointer, size])
            flow.write(steps.Clear(flow.current, whole, (), uninitialized(flow)))
        write(flow, value, pointer, align)

    within_bounds(flow, inside, "a store outside the bounds of its object", act)


def copy(
    flow: Flow,
    to: SymbolicValue,
    source: SymbolicValue,
    size: SymbolicValue,
    what: str,
    *,
    may_overlap: bool = False,
) -> None:
    """Copy bytes, and the values in them whole. `what` names the op, as in "a memcpy"."""
    flow.require_number(size, f"the length of {what} is {{}}")
    with flow.only_if(flow.compute(formulas.is_nonzero, [size], I1)[0]):
        to, source = with_object(flow, to), with_object(flow, source)
        inside = [
            require_usable(flow, source, size, 1, what, writes=False),
            require_usable(flow, to, size, 1, what, writes=True),
        ]

        def act() -> None:
            if not may_overlap:
                flow.compute(_apart, [to, source, size], what=what)
            flow.write(steps.Move(flow.current, slots_of([to, source, size]), ()))

        (both,) = flow.compute(formulas.bitwise_and, inside, I1)
        within_bounds(flow, both, f"{what} outside the bounds of an object", act)


def _apart(m: Machine, *operands: Bits, what: str) -> tuple[()]:
    which, offset, other, other_offset, size = operands
    near = (offset - other_offset < size) | (other_offset - offset < size)
    m.ub_if((which == other) & (offset != other_offset) & near, f"{what} of bytes that overlap")
    return ()


def fill(
    flow: Flow, to: SymbolicValue, byte: SymbolicValue | None, size: SymbolicValue, what: str
) -> None:
    """Set so many bytes to one value. With none, they are as if never written."""
    flow.require_number(size, f"the length of {what} is {{}}")
    with flow.only_if(flow.compute(formulas.is_nonzero, [size], I1)[0]):
        to = with_object(flow, to)
        inside = require_usable(flow, to, size, 1, what, writes=True)
        step: steps.Step = steps.Clear(flow.current, slots_of([to, size]), (), uninitialized(flow))
        if byte is not None:
            step = steps.Fill(flow.current, slots_of([to, size, byte]), ())
        reason = f"{what} outside the bounds of its object"
        within_bounds(flow, inside, reason, lambda: flow.write(step))


def require_usable(
    flow: Flow, pointer: SymbolicValue, size: SymbolicValue, align: int, what: str, *, writes: bool
) -> SymbolicValue:
    """UB if the pointer is dead, misaligned or the like. Gives whether the bytes are in bounds.

    That one fault is left to `within_bounds`, since it has a setting. `size` is an i64.
    """
    flow.require_number(pointer, f"{what} through a pointer that is {{}}")
    return flow.compute(_usable, [pointer, size], I1, align=align, what=what, writes=writes)[0]


def _usable(
    m: Machine, which: Bits, offset: Bits, size: Bits, *, align: int, what: str, writes: bool
) -> Bits:
    require_object(m, which, what, writes)
    inside = is_inside(m, which, offset, size)
    if align > 1:
        askew = ~m.objects.is_aligned(which, offset, align)
        m.ub_if(inside & askew, f"{what} at an address that is not aligned to {align} bytes")
    if writes:
        require_uncontended(m, inside, which, offset, size, what)
    return inside


def require_uncontended(
    m: Machine, inside: Bits, which: Bits, offset: Bits, size: Bits, what: str
) -> None:
    races = m.objects.is_contended(which, offset, size)
    m.ub_if(inside & races, f"{what} to a byte that another thread is reading")


def require_object(m: Machine, which: Bits, what: str, writes: bool) -> None:
    """A dead stack object may still be read, and holds poison."""
    objects = m.objects
    is_dead, on_stack = ~objects.is_alive(which), objects.is_a(which, ObjectKind.STACK)
    m.ub_if(which == NULL, f"{what} through a null pointer")
    m.ub_if(objects.is_a(which, ObjectKind.NONE), f"{what} through a pointer to no object")
    m.ub_if(is_dead & ~on_stack, f"{what} {'to' if writes else 'from'} memory that was freed")
    if writes:
        m.ub_if(is_dead, f"{what} to stack memory outside its lifetime")
        m.ub_if(objects.is_a(which, ObjectKind.CONSTANT), f"{what} to a constant")


def is_inside(m: Machine, which: Bits, offset: Bits, size: Bits) -> Bits:
    end = m.objects.size(which)
    return (size <= end) & (offset <= end - size)


def within_bounds(
    flow: Flow,
    inside: SymbolicValue,
    reason: str,
    act: Callable[[], Sequence[SymbolicValue] | None],
    types: Sequence[Type] = (),
) -> list[SymbolicValue]:
    """Do an access if it is `inside`, and else what the `bounds` setting says.

    Under "poison" the access does nothing, and gives poison for each of `types`.
    """
    match flow.semantics.bounds:
        case "poison":
            return flow.either(
                inside, act, lambda: [flow.constant(t, "poison", reason) for t in types]
            )
        case "abort":
            flow.abort_unless(inside, reason)
        case _:
            flow.ub_unless(inside, reason)
    return list(act() or ())


def read(flow: Flow, pointer: SymbolicValue, type: Type, align: int = 1) -> SymbolicValue:
    """A load that is known to be defined."""
    result, pieces = flow.fresh(type), tuple(layout_of(flow).pieces_of(type))
    flow.write(steps.Read(flow.current, pointer.slots, result.slots, pieces, align))
    return result


def write(flow: Flow, value: SymbolicValue, pointer: SymbolicValue, align: int = 1) -> None:
    """A store that is known to be defined."""
    pieces = tuple(layout_of(flow).pieces_of(value.type))
    flow.write(steps.Write(flow.current, slots_of([pointer, flow.use(value)]), (), pieces, align))
