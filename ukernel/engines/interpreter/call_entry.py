"""How a run begins: the values of an input become arguments, buffers and globals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice

from ukernel.analysis.memory.globals import GlobalImage, reached_from
from ukernel.engines.interpreter.bundle import Bundle, Known, Memory, V
from ukernel.engines.interpreter.cell_memory import CellMemory
from ukernel.engines.interpreter.cells import Cell, filled
from ukernel.engines.interpreter.merging import by_numbers
from ukernel.engines.interpreter.placement import Placement, pieces_of_input
from ukernel.engines.planning.plan import Executable
from ukernel.inputs.arguments import CompoundArgument
from ukernel.inputs.buffers import Buffer
from ukernel.inputs.domain import Domain
from ukernel.ir.layout import store_size
from ukernel.ir.types import OBJECT, MemRefType, TensorType, Type, leaf_widths
from ukernel.semantics.objects import FIRST_OBJECT, Object, ObjectKind
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import FREED, extents_of, shown_types, with_extents

# By the name of an argument of the domain: the type that it has here, and the slots that hold it.
_Given = Mapping[str, tuple[Type, Sequence[Slot]]]


def enter(
    bundle: Bundle[V], executable: Executable, domain: Domain, inputs: Sequence[V | Known]
) -> Iterator[tuple[Bundle[V], list[V | Known]]]:
    """A bundle for each combination of shapes, with the arguments of the function."""
    bundle.memory = Memory(has_placed_all=domain.is_placed, wanted=dict(domain.locals))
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
        _add_memory(CellMemory(shaped, executable.function, executable.semantics), domain, own)
        _add_globals(
            CellMemory(shaped, executable.function, executable.semantics), executable, domain
        )
        yield from _with_arguments(shaped, executable, domain, own)


def _add_memory(access: CellMemory[V], domain: Domain, given: _Given) -> None:
    """The buffers are the first objects, so that both sides of a check number them alike."""
    bundle = access.bundle
    memory = bundle.memory = Memory(has_placed_all=domain.is_placed, wanted=dict(domain.locals))
    for buffer in domain.buffers:
        form, slots = (buffer.type, None) if buffer.is_fixed else given[buffer.contents]
        id = _add(access, buffer, form, slots)
        memory.forms[id] = form
        if buffer.symbol:
            memory.globals[buffer.symbol] = id
    for name in (name for script in domain.scripts for name in script.inputs):
        memory.answer_types[name] = given[name][0]
        memory.answers[name] = tuple(bundle.held(given[name][1]))


def _add(access: CellMemory[V], buffer: Buffer, form: Type, slots: Sequence[Slot] | None) -> int:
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


def _add_globals(access: CellMemory[V], executable: Executable, domain: Domain) -> None:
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
    access, views = CellMemory(bundle, executable.function, executable.semantics), {}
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


def _placement(type: MemRefType, start: int, dynamic: Sequence[int], host: Type) -> Placement:
    """Unless the input gives its dynamic extents, a memref has the shape of its buffer."""
    if len(dynamic) == extents_of(type).count(None):
        return Placement.of_type(with_extents(type, dynamic), start)
    return _filling(type, host)._replace(start=start)


def _filling(declared: Type, form: Type) -> Placement:
    assert isinstance(form, TensorType)
    return Placement.of_input(declared, form)


def _view(id: int, placement: Placement) -> list[Known]:
    offset, sizes, strides, start = placement
    numbers = (start, offset, *sizes, *strides)
    return [Known(id, OBJECT.width), *(Known(n % 2**64, 64) for n in numbers)]
