"""How a run begins: the values of an input become arguments, buffers and globals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, islice

from ukernel.analysis.memory.globals import GlobalImage, reached_from
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.interpreter.cell_memory import CellAccess, Unrepresentable
from ukernel.engines.interpreter.cells import Cell, CellState, filled
from ukernel.engines.interpreter.merging import by_numbers
from ukernel.engines.interpreter.observation import Observation, ObservedValue
from ukernel.engines.interpreter.stepping import run_inline
from ukernel.engines.interpreter.view_layout import ViewLayout, pieces_of_input
from ukernel.engines.limits import Reason
from ukernel.inputs.arguments import CompoundArgument
from ukernel.inputs.buffers import Buffer
from ukernel.inputs.domain import Domain
from ukernel.ir.layout import store_size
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
    leaf_widths,
)
from ukernel.semantics.behaviors import Outline
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import FIRST_OBJECT, Object, ObjectKind, heap_alignment
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import FREED, extents_of, shown_types, with_extents

# By the name of an argument of the domain: the type that it has here, and the slots that hold it.
_Given = Mapping[str, tuple[Type, Sequence[Slot]]]


def enter(
    bundle: Bundle[V], executable: Executable, domain: Domain, inputs: Sequence[V | Known]
) -> Iterator[tuple[Bundle[V], list[V | Known]]]:
    """A bundle for each combination of shapes, with the arguments of the function."""
    bundle.memory = CellState(has_placed_all=domain.is_placed, wanted=dict(domain.locals))
    if domain.is_scalar and not executable.globals and not domain.scripts:
        yield bundle, list(inputs)
        return
    bundle.frames.append(dict(enumerate(inputs)))
    rest = count()
    given = {a.name: (a.type, list(islice(rest, len(a.widths)))) for a in domain.arguments}
    compounds = [
        argument for argument in domain.arguments if isinstance(argument, CompoundArgument)
    ]
    for forms, shaped in by_numbers(bundle, [given[each.name][1][0] for each in compounds]):
        own = dict(given)
        for argument, number in zip(compounds, forms, strict=True):
            form = argument.forms[number]
            own[argument.name] = form, given[argument.name][1][1 : 1 + len(shown_types(form))]
        _add_memory(CellAccess(shaped, executable.function, executable.semantics), domain, own)
        _add_globals(
            CellAccess(shaped, executable.function, executable.semantics), executable, domain
        )
        yield from _with_arguments(shaped, executable, domain, own)


def _add_memory(access: CellAccess[V], domain: Domain, given: _Given) -> None:
    """The buffers are the first objects, so that both sides of a check number them alike."""
    bundle = access.bundle
    memory = bundle.memory = CellState(has_placed_all=domain.is_placed, wanted=dict(domain.locals))
    for buffer in domain.buffers:
        form, slots = (buffer.type, None) if buffer.is_fixed else given[buffer.contents]
        id = _add(access, buffer, form, slots)
        memory.forms[id] = form
        if buffer.symbol:
            memory.globals[buffer.symbol] = id
    for name in (name for script in domain.scripts for name in script.inputs):
        memory.answer_types[name] = given[name][0]
        memory.answers[name] = tuple(bundle.held(given[name][1]))


def _add(access: CellAccess[V], buffer: Buffer, form: Type, slots: Sequence[Slot] | None) -> int:
    """What no input says is zero, or undef where it is only padding."""
    memory, pieces = access.bundle.memory, pieces_of_input(buffer.type, form, access.layout)
    if buffer.size is not None:
        size = buffer.size
    elif isinstance(form, TensorType):
        size = max((at + access.layout.size_of(type) for at, type in pieces), default=0)
    else:
        size = access.layout.size_of(form)
    kind = ObjectKind.CONSTANT if buffer.is_read_only else buffer.kind
    place = buffer.address or 0, buffer.address is not None
    object = Object(buffer.label, kind, size, buffer.align, *place, buffer.contended)
    is_sparse = buffer.size is not None and not buffer.is_fixed
    id = memory.add(object, filled(size, 0 if is_sparse else "undef"))
    if form == FREED:
        del memory.alive[id]
    elif slots is not None:
        access.write(id, 0, pieces, access.bundle.held(slots))
    return id


def _add_globals(access: CellAccess[V], executable: Executable, domain: Domain) -> None:
    memory, module = access.bundle.memory, access.module
    fixed = (module.globals[b.symbol] for b in domain.buffers if b.symbol and b.is_fixed)
    known = executable.globals | {
        name: GlobalImage.of(v, module) for name, v in reached_from(module, fixed).items()
    }
    given = {buffer.symbol for buffer in domain.buffers if not buffer.is_fixed}
    own = {name: each for name, each in known.items() if name not in given}
    for name, each in own.items():
        if name not in memory.globals:
            memory.globals[name] = memory.add(each.object, filled(each.object.size, "undef"))
    for name, each in own.items():
        for offset, type, held in each.initial:
            if isinstance(held, tuple):
                numbers = (memory.globals[n] if isinstance(n, str) else n for n in held)
                values = tuple(map(Known, numbers, leaf_widths(type)))
                access.put(memory.globals[name], [Cell(offset, store_size(type), type, values)])
            elif size := access.layout.stored_size_of(type):
                access.put(memory.globals[name], [Cell(offset, size, filler=held)])


def _with_arguments(
    bundle: Bundle[V], executable: Executable, domain: Domain, given: _Given
) -> Iterator[tuple[Bundle[V], list[V | Known]]]:
    named = list(zip(domain.parameters, executable.function.argument_types, strict=True))
    access, views = CellAccess(bundle, executable.function, executable.semantics), {}
    for name, type in named:
        if isinstance(type, TensorType):
            id = _add(access, Buffer(name, type, ObjectKind.TENSOR), *given[name])
            views[name] = _view(id, _filling(type, given[name][0]))
    # A memref is an argument of the domain only if it may be other than the whole of its buffer.
    placed = [name for name, type in named if isinstance(type, MemRefType) and name in given]
    own = {buffer.name: id for id, buffer in enumerate(domain.buffers, FIRST_OBJECT)}
    for numbers, part in by_numbers(bundle, [slot for name in placed for slot in given[name][1]]):
        rest, arguments = iter(numbers), list[V | Known]()
        for name, type in named:
            if isinstance(type, MemRefType) and name in placed:
                id, start, *dynamic = islice(rest, len(given[name][1]))
                placement = _placement(type, start, dynamic, part.memory.forms[id])
                views[name] = _view(id, placement)
                # Each way of aliasing runs apart from the others, and so knows its addresses.
                views[name][:2] = (half._replace(is_pinned=True) for half in views[name][:2])
            elif isinstance(type, MemRefType):
                form = part.memory.forms[own[name]]
                views[name] = _view(own[name], _placement(type, 0, (), form))
            arguments += views[name] if name in views else part.held(given[name][1])
        part.frames.pop()
        yield part, arguments


def _placement(type: MemRefType, start: int, dynamic: Sequence[int], host: Type) -> ViewLayout:
    """Unless the input gives its dynamic extents, a memref has the shape of its buffer."""
    if len(dynamic) == extents_of(type).count(None):
        return ViewLayout.of_type(with_extents(type, dynamic), start)
    return _filling(type, host)._replace(start=start)


def _filling(declared: Type, form: Type) -> ViewLayout:
    assert isinstance(form, TensorType)
    return ViewLayout.of_input(declared, form)


def _view(id: int, placement: ViewLayout) -> list[Known]:
    offset, sizes, strides, start = placement
    numbers = (start, offset, *sizes, *strides)
    return [Known(id, OBJECT.width), *(Known(n % 2**64, 64) for n in numbers)]


def leave(
    access: CellAccess[V], domain: Domain, types: Sequence[Type], values: Sequence[V | Known]
) -> None:
    bundle = access.bundle
    has_memory = domain.buffers or bundle.memory.escaped
    if not has_memory and (outline := _without_memory(tuple(types))):
        return bundle.give_back(list(map(bundle.spread, values)), outline)
    bundle.frames[-1], rest = dict(enumerate(values)), count()
    results = [ObservedValue(type, list(islice(rest, len(leaf_types(type))))) for type in types]
    of_views = [slot for result in results if _is_view(result) for slot in result.slots]
    for numbers, part in by_numbers(bundle, of_views):
        own, known = access.of(part), dict(zip(of_views, numbers, strict=True))
        try:
            for showing in _showing(own, domain, results, known).explored():
                slots, outline = showing.shown()
                if not showing.bundle.is_empty:
                    showing.bundle.give_back(showing.bundle.read(slots), outline)
        except Unrepresentable as why:
            own.give_up(why)
    return None


@lru_cache
def _without_memory(types: tuple[Type, ...]) -> Outline | None:
    return None if any(OBJECT in leaf_types(type) for type in types) else Outline(types)


def _is_view(result: ObservedValue) -> bool:
    return isinstance(result.type, TensorType | MemRefType)


def _showing(
    access: CellAccess[V],
    domain: Domain,
    results: Sequence[ObservedValue],
    known: Mapping[Slot, int],
) -> Observation[V]:
    """What is on the stack dies here, so only a pointer to it can be seen."""
    memory, made = access.bundle.memory, dict[int, str]()
    showing = Observation(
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


def _with_address(showing: Observation[V], id: int, modulus: int, name: str) -> Observation[V]:
    """The low bits of an address, as the set of all that they may be. A caller may rely on them."""
    access, object = showing.access, showing.bundle.memory.objects[id]
    align, type = max(object.align, heap_alignment(object.size)), IntegerType(modulus.bit_length())

    def meaning(flow: Flow) -> list[SymbolicValue]:
        bits = flow.constant(type, "undef")
        return flow.compute(_masked, [bits], type, mask=(modulus - 1) & -align)

    bits = run_inline(access.bundle, access.op, access.semantics, meaning)
    return showing.holding(type, bits, f"{name}'s address mod {modulus}")


def _masked(m: Machine, bits: Bits, *, mask: int) -> Bits:
    return bits & mask


def _with_elements(
    showing: Observation[V], type: Type, view: Sequence[int], is_first: bool
) -> Observation[V]:
    access = showing.access
    assert isinstance(type, TensorType | MemRefType)
    memory, id, placement = access.bundle.memory, view[0], ViewLayout.of_view(view[1:])
    kind = memory.objects[id].kind if id in memory.alive else None
    is_callers = kind is not None and id < FIRST_OBJECT + len(showing.domain.buffers)
    is_lent = isinstance(type, MemRefType) and is_callers
    is_new = kind is ObjectKind.HEAP and is_first
    if isinstance(type, MemRefType) and not (is_lent or is_new):
        raise Unrepresentable(Reason.FOREIGN_MEMREF)
    if not 0 <= placement.elements <= MAX_ELEMENTS:
        raise Unrepresentable(Reason.LARGE_RESULT, count=MAX_ELEMENTS)
    pieces = placement.pieces(type.element, access.layout)
    if not all(0 <= offset < memory.objects[id].size for offset, _ in pieces):
        raise Unrepresentable(Reason.RESULT_OUT_OF_BOUNDS)
    if is_lent:
        # The caller has these elements already, and learns only which they are.
        places = [n for at, _ in pieces for n in (Known(id, OBJECT.width), Known(at, I64.width))]
        return showing.holding(TensorType(tuple(placement.sizes), POINTER), places)
    return showing.reading(id, TensorType(tuple(placement.sizes), type.element), pieces)
