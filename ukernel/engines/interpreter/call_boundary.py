"""The boundary between a run and its caller.

On entry, the values of an input become arguments, buffers and globals. On return, the results and
the memory that the caller can see become a behavior.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, islice

from ukernel.analysis.memory.globals import GlobalImage, reached_from
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.interpreter.cell_memory import CellAccess, Unrepresentable
from ukernel.engines.interpreter.cells import Cell, CellState, filled
from ukernel.engines.interpreter.observation import Observation, ObservedValue
from ukernel.engines.interpreter.view_layout import ViewLayout, pieces_of_input
from ukernel.engines.limits import Limit, Reason
from ukernel.inputs.arguments import CompoundArgument
from ukernel.inputs.buffers import Buffer
from ukernel.inputs.domain import Domain
from ukernel.ir.layout import store_size
from ukernel.ir.types import (
    I8,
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
from ukernel.semantics.values import FREED, TooLarge, extents_of, shown_types, with_extents

# By the name of an argument of the domain: the type that it has here, and the slots that hold it.
_Given = Mapping[str, tuple[Type, Sequence[Slot]]]


# Entry


def enter(
    bundle: Bundle[V], executable: Executable, domain: Domain, inputs: Sequence[V | Known]
) -> Iterator[tuple[Bundle[V], list[V | Known]]]:
    """Sets up memory. Gives a bundle for each combination of shapes, with the arguments."""
    bundle.memory = CellState(has_placed_all=domain.is_placed, wanted=dict(domain.locals))
    if domain.is_scalar and not (
        executable.globals or domain.scripts or domain.process.command_line
    ):
        yield bundle, list(inputs)
        return
    bundle.frames.append(dict(enumerate(inputs)))
    rest = count()
    given = {a.name: (a.type, list(islice(rest, len(a.widths)))) for a in domain.arguments}
    compounds = [each for each in domain.arguments if isinstance(each, CompoundArgument)]
    for forms, shaped in bundle.by_numbers([given[each.name][1][0] for each in compounds]):
        own = dict(given)
        for argument, number in zip(compounds, forms, strict=True):
            form = argument.forms[number]
            own[argument.name] = form, given[argument.name][1][1 : 1 + len(shown_types(form))]
        if any(isinstance(form, TooLarge) for form, _ in own.values()):
            shaped.give_up(Limit(Reason.LARGE_INPUT, count=MAX_ELEMENTS))
            continue
        access = CellAccess(shaped, executable.function, executable.semantics)
        _add_memory(access, domain, own)
        _add_globals(access, executable, domain)
        if words := domain.process.command_line:
            shaped.frames.pop()
            yield shaped, _command_line(access, words)
        else:
            yield from _with_arguments(shaped, executable, domain, own)


def _command_line(access: CellAccess[V], words: Sequence[str]) -> list[V | Known]:
    """Makes the strings and the array of a main's arguments. Gives argc and argv."""
    memory, step = access.bundle.memory, store_size(POINTER)

    def add(name: str, size: int) -> int:
        return memory.add(Object(name, ObjectKind.GLOBAL, size, step), filled(size, 0))

    array = add("argv[]", step * (len(words) + 1))
    for at, word in enumerate(words):
        string = add(f"argv[{at}][]", len(word) + 1)
        bytes = [Known(ord(each), 8) for each in word]
        access.write(string, 0, [(place, I8) for place in range(len(word))], bytes)
        access.write(array, step * at, [(0, POINTER)], [Known(string, OBJECT.width), Known(0, 64)])
    return [Known(len(words), 32), Known(array, OBJECT.width), Known(0, 64)]


def _add_memory(access: CellAccess[V], domain: Domain, given: _Given) -> None:
    """The buffers become the first objects, so that both sides of a check number them alike."""
    bundle = access.bundle
    # Each combination of shapes has objects of its own sizes, so it cannot share their table.
    memory = bundle.memory = CellState(has_placed_all=domain.is_placed, wanted=dict(domain.locals))
    for buffer in domain.buffers:
        form, slots = (buffer.type, None) if buffer.is_fixed else given[buffer.contents]
        id = _add_buffer(access, buffer, form, slots)
        memory.forms[id] = form
        if buffer.symbol:
            memory.globals[buffer.symbol] = id
    for name in (name for script in domain.scripts for name in script.inputs):
        memory.answer_types[name] = given[name][0]
        memory.answers[name] = tuple(bundle.held(given[name][1]))


def _add_buffer(
    access: CellAccess[V], buffer: Buffer, form: Type, slots: Sequence[Slot] | None
) -> int:
    """Gives the new object's id. Bytes with no input are 0, or undef if they are padding."""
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
    memory, module = access.bundle.memory, executable.module
    variables = module.globals | module.provided
    fixed = (variables[b.symbol] for b in domain.buffers if b.symbol and b.is_fixed)
    reached = {name: GlobalImage.of(v, module) for name, v in reached_from(module, fixed).items()}
    known = executable.globals | reached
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
            id = _add_buffer(access, Buffer(name, type, ObjectKind.TENSOR), *given[name])
            views[name] = _view(id, _filling(type, given[name][0]))
    # A memref that always spans its whole buffer needs no input of its own, and is not in `given`.
    placed = [name for name, type in named if isinstance(type, MemRefType) and name in given]
    own = {buffer.name: id for id, buffer in enumerate(domain.buffers, FIRST_OBJECT)}
    for numbers, part in bundle.by_numbers([slot for name in placed for slot in given[name][1]]):
        rest, arguments = iter(numbers), list[V | Known]()
        for name, type in named:
            if isinstance(type, MemRefType) and name in placed:
                id, start, *dynamic = islice(rest, len(given[name][1]))
                layout = _layout_of(type, start, dynamic, part.memory.forms[id])
                views[name] = _view(id, layout)
                # Pinning keeps each way of aliasing in a bundle of its own, with Known addresses.
                views[name][:2] = (half._replace(is_pinned=True) for half in views[name][:2])
            elif isinstance(type, MemRefType):
                form = part.memory.forms[own[name]]
                views[name] = _view(own[name], _layout_of(type, 0, (), form))
            arguments += views[name] if name in views else part.held(given[name][1])
        part.frames.pop()
        yield part, arguments


def _layout_of(type: MemRefType, start: int, dynamic: Sequence[int], host: Type) -> ViewLayout:
    """Unless the input gives its dynamic extents, a memref has the shape of its buffer."""
    if len(dynamic) == extents_of(type).count(None):
        return ViewLayout.of_type(with_extents(type, dynamic), start)
    return _filling(type, host)._replace(start=start)


def _filling(declared: Type, form: Type) -> ViewLayout:
    assert isinstance(form, TensorType)
    return ViewLayout.of_input(declared, form)


def _view(id: int, layout: ViewLayout) -> list[Known]:
    offset, sizes, strides, start = layout
    numbers = (start, offset, *sizes, *strides)
    return [Known(id, OBJECT.width), *(Known(n % 2**64, 64) for n in numbers)]


# Return


def leave(
    access: CellAccess[V], domain: Domain, returned: Sequence[Type], values: Sequence[V | Known]
) -> None:
    """Ends the executions with these results, and with what the caller can then see of memory."""
    bundle = access.bundle
    has_memory = domain.buffers or bundle.memory.escaped
    if not has_memory and (outline := _without_memory(tuple(returned))):
        return bundle.give_back(list(map(bundle.spread, values)), outline)
    bundle.frames[-1], rest = dict(enumerate(values)), count()
    results = [ObservedValue(type, list(islice(rest, len(leaf_types(type))))) for type in returned]
    of_views = [slot for result in results if _is_view(result) for slot in result.slots]
    for numbers, part in bundle.by_numbers(of_views):
        own, known = access.of(part), dict(zip(of_views, numbers, strict=True))
        try:
            for observation in _observe(own, domain, results, known).explored():
                slots, outline = observation.shown()
                if not observation.bundle.is_empty:
                    observation.bundle.give_back(observation.bundle.read(slots), outline)
        except Unrepresentable as why:
            own.give_up(why)
    return None


@lru_cache
def _without_memory(returned: tuple[Type, ...]) -> Outline | None:
    return None if any(OBJECT in leaf_types(type) for type in returned) else Outline(returned)


def _is_view(result: ObservedValue) -> bool:
    return isinstance(result.type, TensorType | MemRefType)


def _observe(
    access: CellAccess[V],
    domain: Domain,
    results: Sequence[ObservedValue],
    known: Mapping[Slot, int],
) -> Observation[V]:
    """The results, and the memory that they and the caller can reach.

    The stack dies here, so a pointer into it is shown but its contents are not.
    """
    memory, made = access.bundle.memory, dict[int, str]()
    observation = Observation(
        access, domain, (), memory.escaped, matters=lambda kind: kind is not ObjectKind.STACK
    )
    for at, result in enumerate(results):
        if _is_view(result):
            view = [known[slot] for slot in result.slots]
            id = view[0]
            observation = _with_elements(observation, result.type, view, is_first=id not in made)
            if isinstance(result.type, MemRefType) and memory.objects[id].kind is ObjectKind.HEAP:
                made[id] = f"result {at + 1}" if results[1:] else "the result"
        else:
            observation = observation.holding(result.type, access.bundle.held(result.slots))
    buffers = enumerate(domain.buffers, FIRST_OBJECT)
    for id in (*(id for id, buffer in buffers if buffer.is_output), *memory.escaped):
        observation = observation.opening(id)
    for id, name in made.items() if domain.alignment else ():
        observation = _with_address(observation, id, domain.alignment, name)
    return observation


def _with_address(observation: Observation[V], id: int, modulus: int, name: str) -> Observation[V]:
    """Adds the low bits of a new memref's address, since a caller may rely on them."""
    object = observation.bundle.memory.objects[id]
    align, type = max(object.align, heap_alignment(object.size)), IntegerType(modulus.bit_length())

    def meaning(flow: Flow) -> list[SymbolicValue]:
        bits = flow.constant(type, "undef")
        return flow.compute(_masked, [bits], type, mask=(modulus - 1) & -align)

    bits = observation.access.run(meaning)
    return observation.holding(type, bits, f"{name}'s address mod {modulus}")


def _masked(m: Machine, bits: Bits, *, mask: int) -> Bits:
    return bits & mask


def _with_elements(
    observation: Observation[V], type: Type, view: Sequence[int], is_first: bool
) -> Observation[V]:
    """Adds a returned tensor or memref. `is_first` if no earlier result has its object."""
    access = observation.access
    assert isinstance(type, TensorType | MemRefType)
    memory, id, layout = access.bundle.memory, view[0], ViewLayout.of_view(view[1:])
    kind = memory.objects[id].kind if id in memory.alive else None
    is_callers = kind is not None and id < FIRST_OBJECT + len(observation.domain.buffers)
    is_lent = isinstance(type, MemRefType) and is_callers
    is_new = kind is ObjectKind.HEAP and is_first
    if isinstance(type, MemRefType) and not (is_lent or is_new):
        raise Unrepresentable(Reason.FOREIGN_MEMREF)
    if not 0 <= layout.elements <= MAX_ELEMENTS:
        raise Unrepresentable(Reason.LARGE_RESULT, count=MAX_ELEMENTS)
    pieces = layout.pieces(type.element, access.layout)
    if not all(0 <= offset < memory.objects[id].size for offset, _ in pieces):
        raise Unrepresentable(Reason.RESULT_OUT_OF_BOUNDS)
    if is_lent:
        # The caller has these elements already, and learns only which they are.
        places = [n for at, _ in pieces for n in (Known(id, OBJECT.width), Known(at, I64.width))]
        return observation.holding(TensorType(tuple(layout.sizes), POINTER), places)
    return observation.reading(id, TensorType(tuple(layout.sizes), type.element), pieces)
