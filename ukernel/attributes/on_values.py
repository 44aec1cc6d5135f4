"""The attributes and metadata that speak of one value. Some make it poison, and some make UB."""

from collections.abc import Hashable
from functools import reduce
from operator import or_

from ukernel.analysis.memory.accesses import number_in, promised_size, type_in
from ukernel.ir.errors import NotModeled
from ukernel.ir.promises import PromiseList, find
from ukernel.ir.types import I1, POINTER, VectorType
from ukernel.semantics.bits import Bits
from ukernel.semantics.floating_point.floats import (
    NAN_CLASSES,
    QUIET,
    SIGNALING,
    SIGNED_CLASSES,
    FloatBits,
)
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine, NumberFunction
from ukernel.semantics.memory.access import is_inside, layout_of
from ukernel.semantics.memory.addresses import address, with_object
from ukernel.semantics.objects import ANY, NULL, ObjectKind


def hold_to(flow: Flow, value: SymbolicValue, promises: PromiseList, what: str) -> SymbolicValue:
    """Apply a value's attributes, and give it back: as poison, if it breaks one such as `range`.

    `what` names it in a reason for UB, as in "a noundef result".
    """
    # It becomes part of a format string.
    what = what.replace("{", "{{").replace("}", "}}")
    if (allowed := find(promises, "range")) and isinstance(allowed.detail, tuple):
        value = _on_each_number(flow, _within, value, bounds=allowed.detail)
    if excluded := find(promises, "nofpclass"):
        words = str(excluded.detail).split()
        classes = reduce(or_, (int(w) if w.isdecimal() else _MASKS[w] for w in words), 0)
        value = _on_each_number(flow, _of_other_class, value, classes=classes)
    if any(find(promises, name) for name in _OF_POINTERS):
        value = _hold_pointer_to(flow, value, promises, what)
    if find(promises, "noundef"):
        flow.require_number(value, what + " is {}")
    return value


def _on_each_number(
    flow: Flow, check: NumberFunction, value: SymbolicValue, **flags: Hashable
) -> SymbolicValue:
    if len(value.slots) == 1:
        return flow.compute(check, [value], value.type, **flags)[0]
    numbers = flow.leaves(flow.use(value))
    with flow.tied():
        checked = [flow.compute(check, [number], number.type, **flags)[0] for number in numbers]
    return flow.assemble(value.type, checked)


def _within(m: Machine, a: Bits, *, bounds: tuple[int, ...]) -> Bits:
    inside = (a - low < high - low for low, high in zip(bounds[::2], bounds[1::2], strict=True))
    m.poison_if(~reduce(or_, inside), "a value lies outside its promised range")
    return a


# Floats

_MASKS = {"snan": SIGNALING, "qnan": QUIET, "nan": NAN_CLASSES, "all": 1023} | {
    prefix + name: mask
    for name, (negative, positive) in SIGNED_CLASSES.items()
    for prefix, mask in (("n", negative), ("p", positive), ("", negative | positive))
}


def _of_other_class(m: Machine, bits: Bits, *, classes: int) -> Bits:
    m.poison_if(FloatBits(bits).is_among(classes), "a float is of a class that nofpclass rules out")
    return bits


# Pointers

_SIZED = ("dereferenceable", "dereferenceable_or_null", "byval", "sret")
_OF_POINTERS = ("nonnull", "align", *_SIZED)


def _hold_pointer_to(
    flow: Flow, pointer: SymbolicValue, promises: PromiseList, what: str
) -> SymbolicValue:
    if isinstance(pointer.type, VectorType) and not any(find(promises, n) for n in _SIZED):
        lanes = [_hold_pointer_to(flow, lane, promises, what) for lane in flow.parts(pointer)]
        return flow.assemble(pointer.type, lanes)
    if pointer.type != POINTER:
        message = f"a pointer's attribute on {pointer.type} is not modeled."
        raise NotModeled(message, flow.current.position)
    sized = [name for name in _SIZED if find(promises, name)]
    if find(promises, "nonnull"):
        if not sized:
            (is_astray,) = flow.compute(_is_astray, [pointer], I1)
            flow.doubt_if(is_astray, "a pointer outside its object is promised not to be null")
        (pointer,) = flow.compute(_not_null, [pointer], POINTER)
    align, returned = number_in(promises, "align"), type_in(promises, "sret")
    if returned and not align:
        align = layout_of(flow).align_of(returned)
    if align > 1:
        (pointer,) = flow.compute(_aligned, [pointer], POINTER, align=align)
    for name in sized:
        size = promised_size(tuple(p for p in promises if p.name == name), layout_of(flow))
        who = what.replace("noundef", name)
        flow.require_number(pointer, who + " is {}")
        is_written = name == "sret" or bool(find(promises, "writable"))
        flags = {"who": who.format(), "size": size, "is_written": is_written}
        found = with_object(flow, pointer)
        flow.compute(_dereferenceable, [found], or_null=name.endswith("null"), **flags)
    return pointer


def _is_astray(m: Machine, which: Bits, offset: Bits) -> Bits:
    """Whether the pointer has left its object, and so may be null, depending on the address."""
    return (which > ANY) & (offset > m.objects.size(which)) & ~m.objects.is_placed(which)


def _not_null(m: Machine, which: Bits, offset: Bits) -> tuple[Bits, Bits]:
    is_outside = (which <= ANY) | (offset > m.objects.size(which))
    m.poison_if(is_outside & (address(m, which, offset) == 0), "a nonnull pointer is null")
    return which, offset


def _aligned(m: Machine, which: Bits, offset: Bits, *, align: int) -> tuple[Bits, Bits]:
    is_askew = ~m.objects.is_aligned(which, offset, align)
    m.poison_if(is_askew, f"a pointer is not aligned to {align} bytes, as was promised")
    return which, offset


def _dereferenceable(
    m: Machine, which: Bits, offset: Bits, *, who: str, size: int, is_written: bool, or_null: bool
) -> tuple[()]:
    objects, is_null = m.objects, (which == NULL) & (offset == 0)
    if not or_null:
        m.ub_if(is_null, f"{who} is null")
    is_short = ~is_inside(m, which, offset, offset.like(size))
    m.ub_if(~is_null & is_short, f"{who} points to too few bytes: it promises {size}")
    is_freed = ~objects.is_alive(which) & ~objects.is_a(which, ObjectKind.STACK)
    m.ub_if(~is_null & is_freed, f"{who} points to memory that was freed")
    if is_written:
        is_constant = objects.is_a(which, ObjectKind.CONSTANT)
        m.ub_if(is_constant, f"{who} points to a constant, but must be writable")
        is_shared = objects.is_contended(which, offset, offset.like(size))
        m.ub_if(is_shared, f"{who} must be writable, but another thread is reading it")
    return ()
