"""One execution, op by op: the record behind a story, a stepper and a tree of executions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ukernel.engines.budget import Budget
from ukernel.engines.enumerator.sets import Column, SetTable
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Known
from ukernel.engines.interpreter.cells import Cell, Contents, cell_at
from ukernel.engines.interpreter.view_layout import ViewLayout
from ukernel.engines.limits import Limit
from ukernel.engines.tracing.picks import Picks
from ukernel.inputs.domain import Domain, Input
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.ir.types import MAX_ELEMENTS, TensorType, Type, leaf_widths
from ukernel.records import record
from ukernel.semantics.behaviors import Behavior, Event
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.objects import Object, ObjectKind
from ukernel.semantics.values import Addresses, Datum, Number, Poison, Scalar, datum_of, undef


@record
class Snapshot:
    """The memory of one execution at one moment.

    Cells never change in place, so a snapshot only refers to them, and converts them when it is
    read.
    """

    objects: Mapping[int, Object]
    alive: Mapping[int, Contents]
    sets: SetTable

    def scalar(self, value: Column | Known) -> Scalar:
        if isinstance(value, Known):
            return Number(value.number, value.width)
        return self.sets.scalars(value)[0]

    def datum(self, values: Sequence[Column | Known], type: Type) -> Datum:
        names = Addresses(tuple((object.name, 1) for object in self.objects.values()))
        return datum_of(map(self.scalar, values), type, names)

    def held_in(self, cell: Cell) -> Datum | None:
        return self.datum(cell.values, cell.type) if cell.type else None

    def tensor(self, view: Sequence[int], element: Type, layout: DataLayout) -> Datum | None:
        """The elements of the tensor that has this object, offset, sizes and strides."""
        placement, contents = ViewLayout.of_view(view[1:]), self.alive.get(view[0], ())
        if not 0 <= placement.elements <= MAX_ELEMENTS:
            return None
        scalars: list[Scalar] = []
        for offset, type in placement.pieces(element, layout):
            if not contents or not 0 <= offset < contents[-1].end:
                return None
            cell = cell_at(contents, offset)
            scalars += map(self.scalar, cell.values) if cell.type else _filler(cell, type)
        return datum_of(iter(scalars), TensorType(tuple(placement.sizes), element))


def _filler(cell: Cell, type: Type) -> list[Scalar]:
    if isinstance(cell.filler, int):
        return [Number(0, width) for width in leaf_widths(type)]
    return [undef(w) if cell.filler == "undef" else Poison(w) for w in leaf_widths(type)]


@dataclass(eq=False)
class Moment:
    """An op has run, or a block has been entered."""

    subject: Op | Block
    memory: Snapshot
    # The values that it gave. Those that nothing needs are never computed.
    values: dict[Value, Datum] = field(default_factory=dict)
    # Of each tensor or memref that it gave: its object, its offset, its sizes and its strides.
    views: dict[Value, list[int]] = field(default_factory=dict)
    events: tuple[Event, ...] = ()
    # Of a call to an unknown function: the inputs that say what it returned, wrote and freed.
    answers: Sequence[str] = ()
    # Ways in which it used undefined operands: what each use picked, and what came of it.
    picks: list[Picks] = field(default_factory=list)
    gave_poison: bool = False
    chose: bool = False
    # Some of its sets are too large to write out, and stand here as samples.
    sampled: bool = False
    # How many calls are under way.
    depth: int = 1
    # In compiled code, the values that it used.
    operands: dict[Value, Datum] = field(default_factory=dict)


@record
class Fork:
    """A freeze at which the execution waits for a choice."""

    op: Op | Function
    options: Numbers


@dataclass
class Execution:
    """It has a `behavior` if it ran to its end, a `fork` if it waits, and else a `limit`."""

    executable: Executable
    domain: Domain
    input: Input
    budget: Budget
    hints: Mapping[int, Iterable[int]]
    # What each freeze so far gave.
    script: tuple[int, ...] = ()
    moments: list[Moment] = field(default_factory=list)
    # For each object, the last of the moments at which it is read or written.
    last_uses: dict[int, int] = field(default_factory=dict)
    behavior: Behavior | None = None
    fork: Fork | None = None
    limit: Limit | None = None

    @property
    def events(self) -> list[Event]:
        return [event for moment in self.moments for event in moment.events]

    def value_at(self, moment: Moment, value: Value) -> Datum | None:
        if value not in moment.views or not isinstance(value.type, TensorType):
            return moment.values.get(value)
        # A tensor never changes once it is complete.
        layout = self.executable.module.layout
        return self.moments[-1].memory.tensor(moment.views[value], value.type.element, layout)


@dataclass(eq=False, kw_only=True)
class LaneMoment(Moment):
    """One lane has run an op. Lanes that ran it together have the same `round`."""

    lane: int
    round: int
    # "meets", "branches", "returns" or "computes".
    role: str = "computes"
    # What it brought to the meeting, branched on, or returned.
    given: tuple[Datum, ...] = ()
    is_last: bool = False


@record
class MemoryFootprint:
    """The objects that are held just after one moment."""

    moment: Moment
    objects: tuple[Object, ...]

    @property
    def size(self) -> int:
        return sum(object.size for object in self.objects)


def footprints(execution: Execution) -> Iterator[MemoryFootprint]:
    """After each moment, the objects that the function has allocated and still needs.

    Nothing frees a tensor, so it counts until its last use. An op may therefore put its result in
    the place of an operand that it is the last to use, as bufferization lets it.
    """
    makers: dict[int, Moment] = {}
    given = execution.moments[0].memory.objects if execution.moments else {}
    for now, moment in enumerate(execution.moments):
        held = []
        for id in moment.memory.alive:
            object, maker = moment.memory.objects[id], makers.setdefault(id, moment).subject
            is_constant = isinstance(maker, Op) and maker.name in ("constant", "poison")
            is_needed = object.kind is not ObjectKind.TENSOR or execution.last_uses.get(id, 0) > now
            if id not in given and is_needed and not is_constant:
                held.append(object)
        yield MemoryFootprint(moment, tuple(held))
