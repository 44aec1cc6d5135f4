"""How a run returns: its results, and the memory that the caller can see, become a behavior."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from itertools import count, islice
from operator import and_
from typing import NamedTuple

from ukernel.engines.bundle import Bundle, Known, V
from ukernel.engines.memory import Access, Unreadable
from ukernel.engines.merging import by_numbers
from ukernel.engines.placement import Placement, pieces_of_input
from ukernel.engines.stepping import improvise
from ukernel.ir.nodes import Function
from ukernel.ir.types import (
    I1,
    I64,
    MAX_ELEMENTS,
    OBJECT,
    POINTER,
    IntegerType,
    MemRefType,
    TensorType,
    Type,
    leaf_types,
)
from ukernel.semantics.behaviors import Outline
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.buffers import addresses_in
from ukernel.semantics.flow import Flow, Whole
from ukernel.semantics.inputs import Domain
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import ANY, FIRST_OBJECT, NULL, Kind
from ukernel.semantics.steps import Slot
from ukernel.semantics.strings import quoted, text_of
from ukernel.semantics.values import FREED, Addresses

# Objects, each with the number that a behavior shows for it.
_Renumbering = tuple[tuple[int, int], ...]


class _Shown(NamedTuple):
    """A value for the caller to see. It lies in slots, or else in an object."""

    type: Type
    slots: Sequence[Slot] = ()
    object: int = NULL
    pieces: Sequence[tuple[int, Type]] = ()
    known: Sequence[Known] = ()
    # What a behavior calls it, if it is no result.
    name: str = ""


def leave(
    access: Access[V], domain: Domain, types: Sequence[Type], values: Sequence[V | Known]
) -> None:
    bundle = access.bundle
    if not domain.buffers and (outline := _without_memory(tuple(types))):
        return bundle.give_back(list(map(bundle.spread, values)), outline)
    bundle.frames[-1], rest = dict(enumerate(values)), count()
    results = [_Shown(type, list(islice(rest, len(leaf_types(type))))) for type in types]
    of_views = [slot for result in results if _is_view(result) for slot in result.slots]
    for numbers, part in by_numbers(bundle, of_views):
        own, known = access.of(part), dict(zip(of_views, numbers, strict=True))
        try:
            _give_back(own, domain, _located(own, domain, results, known))
        except Unreadable as why:
            own.give_up(why)
    return None


@lru_cache
def _without_memory(types: tuple[Type, ...]) -> Outline | None:
    return None if any(OBJECT in leaf_types(type) for type in types) else Outline(types)


def _is_view(result: _Shown) -> bool:
    return isinstance(result.type, TensorType | MemRefType)


def _located(
    access: Access[V], domain: Domain, results: Sequence[_Shown], known: Mapping[Slot, int]
) -> list[_Shown]:
    memory, shown = access.bundle.memory, list[_Shown]()
    for result in results:
        if _is_view(result):
            shown.append(_elements(access, result.type, [known[s] for s in result.slots], shown))
        else:
            _expose_pointers(access, result, domain)
            shown.append(result)
    for id, buffer in enumerate(domain.buffers, FIRST_OBJECT):
        form = memory.forms[id] if id in memory.alive else FREED
        pieces = pieces_of_input(buffer.type, form, access.layout)
        shown.append(_Shown(form, (), id, pieces, name=buffer.label))
    for at, (result, each) in enumerate(zip(results, shown, strict=False)):
        if domain.alignment and isinstance(result.type, MemRefType) and each.object != NULL:
            name = f"result {at + 1}" if results[1:] else "the result"
            shown.append(_address(access, each.object, domain.alignment, name))
    return shown


def _address(access: Access[V], id: int, modulus: int, name: str) -> _Shown:
    """The low bits of an address, as the set of all that they may be. A caller may rely on them."""
    object, bundle = access.bundle.memory.objects[id], access.bundle
    # The heap aligns an object for whatever fits in it, up to 16 bytes.
    align = max(object.align, min(16, 1 << max(object.size, 1).bit_length() - 1))
    type = IntegerType(modulus.bit_length())

    def meaning(flow: Flow) -> list[Whole]:
        bits = flow.constant(type, "undef")
        return flow.compute(_masked, [bits], type, mask=(modulus - 1) & -align)

    slot = len(bundle.frames[-1])
    bundle.write([slot], improvise(bundle, access.op, access.semantics, meaning))
    return _Shown(type, [slot], name=f"{name}'s address mod {modulus}")


def _masked(m: Machine, bits: Bits, *, mask: int) -> Bits:
    return bits & mask


def _elements(
    access: Access[V], type: Type, view: Sequence[int], earlier: Sequence[_Shown]
) -> _Shown:
    assert isinstance(type, TensorType | MemRefType)
    memory, id, placement = access.bundle.memory, view[0], Placement.of_view(view[1:])
    kind = memory.objects[id].kind if id in memory.alive else None
    is_lent = isinstance(type, MemRefType) and kind is Kind.ARGUMENT
    is_new = kind is Kind.HEAP and all(other.object != id for other in earlier)
    if isinstance(type, MemRefType) and not (is_lent or is_new):
        raise Unreadable("a memref is returned that is neither an argument's nor newly allocated")
    if not 0 <= placement.elements <= MAX_ELEMENTS:
        raise Unreadable(f"a result has more than {MAX_ELEMENTS:,} elements")
    pieces = placement.pieces(type.element, access.layout)
    if not all(0 <= offset < memory.objects[id].size for offset, _ in pieces):
        raise Unreadable("a result reaches outside its object")
    if is_lent:
        # The caller has these elements already, and learns only which they are.
        places = [n for at, _ in pieces for n in (Known(id, OBJECT.width), Known(at, I64.width))]
        return _Shown(TensorType(tuple(placement.sizes), POINTER), known=places)
    return _Shown(TensorType(tuple(placement.sizes), type.element), (), id, pieces)


def _give_back(access: Access[V], domain: Domain, shown: Sequence[_Shown]) -> None:
    bundle = access.bundle
    for each in shown:
        access.settle(each.object, each.pieces)
    if not bundle.is_empty:
        values = [
            bundle.spread(value)
            for each in shown
            for value in (
                *each.known,
                *bundle.held(each.slots),
                *access.read(each.object, 0, each.pieces),
            )
        ]
        names = tuple(each.name for each in shown if each.name)
        types = tuple(each.type for each in shown)
        strings = ((quoted(text), 1) for text in domain.strings)
        addresses = Addresses((*addresses_in(domain.buffers).buffers, *strings))
        bundle.give_back(values, Outline(types, names, addresses))


def _expose_pointers(access: Access[V], result: _Shown, domain: Domain) -> None:
    """Put each pointer in the one form in which the two sides of a check can be compared."""
    last, strings = FIRST_OBJECT + len(domain.buffers) - 1, _strings(access, domain)

    def meaning(flow: Flow, pointer: Whole) -> list[Whole]:
        (is_private,) = flow.compute(_is_private, [pointer], I1, last=last, strings=strings)
        flow.give_up_if(is_private, "a pointer is returned to memory that the caller did not have")
        (is_undef,) = flow.compute(_is_undef, [pointer], I1)
        any_object = flow.constant(IntegerType(OBJECT.width), "undef")
        object = flow.parts(pointer)[0]
        if strings:
            (object,) = flow.compute(_renumbered, [object], OBJECT, strings=strings)
        return [flow.select(is_undef, any_object, object)]

    bundle: Bundle[V] = access.bundle
    for at, leaf in enumerate(leaf_types(result.type)):
        if leaf == OBJECT and not bundle.is_empty:
            pointer = POINTER, bundle.held(result.slots[at : at + 2])
            if object := improvise(bundle, access.op, access.semantics, meaning, pointer):
                bundle.write(result.slots[at : at + 1], object)


def _strings(access: Access[V], domain: Domain) -> _Renumbering:
    """In a behavior, string literals are numbered after the buffers, in the domain's order."""
    function = access.op if isinstance(access.op, Function) else access.op.function
    assert function is not None and function.module is not None
    first, variables = FIRST_OBJECT + len(domain.buffers), function.module.globals
    ids = access.bundle.memory.globals.items() if domain.strings else ()
    texts = ((id, text_of(variables[name])) for name, id in ids if name in variables)
    return tuple((id, first + domain.strings.index(t)) for id, t in texts if t in domain.strings)


def _renumbered(m: Machine, which: Bits, *, strings: _Renumbering) -> Bits:
    shown = which
    for old, new in strings:
        shown = choose(which == old, which.like(new), shown)
    return shown


def _is_private(m: Machine, which: Bits, offset: Bits, *, last: int, strings: _Renumbering) -> Bits:
    return reduce(and_, (which != id for id, _ in strings), which > last)


def _is_undef(m: Machine, which: Bits, offset: Bits) -> Bits:
    return which == ANY
