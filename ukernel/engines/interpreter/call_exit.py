"""How a run returns: its results, and the memory that the caller can see, become a behavior."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import count, islice

from ukernel.engines.interpreter.bundle import Known, V
from ukernel.engines.interpreter.cell_memory import CellMemory, Unreadable
from ukernel.engines.interpreter.merging import by_numbers
from ukernel.engines.interpreter.observation import Item, Showing
from ukernel.engines.interpreter.placement import Placement
from ukernel.engines.interpreter.stepping import improvise
from ukernel.engines.limits import Reason
from ukernel.inputs.domain import Domain
from ukernel.ir.types import (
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
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import FIRST_OBJECT, ObjectKind, heap_alignment
from ukernel.semantics.steps import Slot


def leave(
    access: CellMemory[V], domain: Domain, types: Sequence[Type], values: Sequence[V | Known]
) -> None:
    bundle = access.bundle
    has_memory = domain.buffers or bundle.memory.escaped
    if not has_memory and (outline := _without_memory(tuple(types))):
        return bundle.give_back(list(map(bundle.spread, values)), outline)
    bundle.frames[-1], rest = dict(enumerate(values)), count()
    results = [Item(type, list(islice(rest, len(leaf_types(type))))) for type in types]
    of_views = [slot for result in results if _is_view(result) for slot in result.slots]
    for numbers, part in by_numbers(bundle, of_views):
        own, known = access.of(part), dict(zip(of_views, numbers, strict=True))
        try:
            for showing in _showing(own, domain, results, known).explored():
                slots, outline = showing.shown()
                if not showing.bundle.is_empty:
                    showing.bundle.give_back(showing.bundle.read(slots), outline)
        except Unreadable as why:
            own.give_up(why)
    return None


@lru_cache
def _without_memory(types: tuple[Type, ...]) -> Outline | None:
    return None if any(OBJECT in leaf_types(type) for type in types) else Outline(types)


def _is_view(result: Item) -> bool:
    return isinstance(result.type, TensorType | MemRefType)


def _showing(
    access: CellMemory[V], domain: Domain, results: Sequence[Item], known: Mapping[Slot, int]
) -> Showing[V]:
    """What is on the stack dies here, so only a pointer to it can be seen."""
    memory, made = access.bundle.memory, dict[int, str]()
    showing = Showing(
        access, domain, (), memory.escaped, matters=lambda kind: kind is not ObjectKind.STACK
    )
    for at, result in enumerate(results):
        if _is_view(result):
            view = [known[slot] for slot in result.slots]
            showing = _with_elements(showing, result.type, view, is_first=view[0] not in made)
            if (
                isinstance(result.type, MemRefType)
                and memory.objects[view[0]].kind is ObjectKind.HEAP
            ):
                made[view[0]] = f"result {at + 1}" if results[1:] else "the result"
        else:
            showing = showing.holding(result.type, access.bundle.held(result.slots))
    buffers = enumerate(domain.buffers, FIRST_OBJECT)
    for id in (*(id for id, buffer in buffers if buffer.is_output), *memory.escaped):
        showing = showing.opening(id)
    for id, name in made.items() if domain.alignment else ():
        showing = _with_address(showing, id, domain.alignment, name)
    return showing


def _with_address(showing: Showing[V], id: int, modulus: int, name: str) -> Showing[V]:
    """The low bits of an address, as the set of all that they may be. A caller may rely on them."""
    access, object = showing.access, showing.bundle.memory.objects[id]
    align, type = max(object.align, heap_alignment(object.size)), IntegerType(modulus.bit_length())

    def meaning(flow: Flow) -> list[SymbolicValue]:
        bits = flow.constant(type, "undef")
        return flow.compute(_masked, [bits], type, mask=(modulus - 1) & -align)

    bits = improvise(access.bundle, access.op, access.semantics, meaning)
    return showing.holding(type, bits, f"{name}'s address mod {modulus}")


def _masked(m: Machine, bits: Bits, *, mask: int) -> Bits:
    return bits & mask


def _with_elements(
    showing: Showing[V], type: Type, view: Sequence[int], is_first: bool
) -> Showing[V]:
    access = showing.access
    assert isinstance(type, TensorType | MemRefType)
    memory, id, placement = access.bundle.memory, view[0], Placement.of_view(view[1:])
    kind = memory.objects[id].kind if id in memory.alive else None
    is_callers = kind is not None and id < FIRST_OBJECT + len(showing.domain.buffers)
    is_lent = isinstance(type, MemRefType) and is_callers
    is_new = kind is ObjectKind.HEAP and is_first
    if isinstance(type, MemRefType) and not (is_lent or is_new):
        raise Unreadable(Reason.FOREIGN_MEMREF)
    if not 0 <= placement.elements <= MAX_ELEMENTS:
        raise Unreadable(Reason.LARGE_RESULT, count=MAX_ELEMENTS)
    pieces = placement.pieces(type.element, access.layout)
    if not all(0 <= offset < memory.objects[id].size for offset, _ in pieces):
        raise Unreadable(Reason.RESULT_OUT_OF_BOUNDS)
    if is_lent:
        # The caller has these elements already, and learns only which they are.
        places = [n for at, _ in pieces for n in (Known(id, OBJECT.width), Known(at, I64.width))]
        return showing.holding(TensorType(tuple(placement.sizes), POINTER), places)
    return showing.reading(id, TensorType(tuple(placement.sizes), type.element), pieces)
