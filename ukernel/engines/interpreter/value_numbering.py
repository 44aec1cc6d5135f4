"""Runs a program whose loops and indices depend on no input, with a name for each unknown value.

This is value numbering over the fully unrolled program. A number that is known stays a number. Any
other value gets a `Name`, which stands for the op and the operands that made it. So two values with
one name are equal on every input, whatever the ops mean, and no solver is asked.

A run leaves a `Record` of all that a caller could see, and of each condition on which it would have
had UB. engines/judge/static_loops.py compares two records. Whatever this simple scheme cannot
follow, such as a branch on an input, raises `NotStatic`.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NoReturn

from ukernel.attributes import shadow_memory
from ukernel.attributes.callee_powers import UnknownCall
from ukernel.engines.executable import Executable
from ukernel.engines.planning.plan import Plan
from ukernel.ir import types as ir
from ukernel.ir.slices import layout_of
from ukernel.semantics import steps
from ukernel.semantics.algebra import INTS
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.bits import Bits
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.machine import Formula
from ukernel.semantics.objects import FIRST_OBJECT, ObjectKind, Objects, usual_address
from ukernel.semantics.readings import OpenQuestion

_MOST_NESTED_CALLS = 50


class NotStatic(Exception):
    """The run cannot go on without knowing more about its input, or it is too long."""


class _CertainUB(Exception):
    pass


class Name:
    """Stands for one value that is not known. Two are equal only if they are the same object."""

    __slots__ = ()


Datum = int | Name


class Names:
    """The table that both sides share. It gives equal descriptions the same name."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Name] = {}
        self.poison, self.undef = self.of("poison"), self.of("undef")

    def of(self, *description: Hashable) -> Name:
        return self._known.get(description) or self._known.setdefault(description, Name())


@dataclass
class Record:
    """`events` ends with the return, unless the run came to certain UB."""

    events: list[Name] = field(default_factory=list)
    # Each condition that is UB on some inputs, with the number of events before it first arose.
    risks: dict[Hashable, int] = field(default_factory=dict)
    # How often the run chose what a certain freeze gives, or which NaN a certain op gives.
    choices: Counter[Name] = field(default_factory=Counter)
    has_ub: bool = False
    trips: int = 0


@dataclass(eq=False)
class _Object:
    """Its elements are the `stores` at their offsets, and otherwise what they were in `version`."""

    kind: ObjectKind
    version: Datum
    # What the caller or a callee knows it by. A local has none until it is given away.
    name: Hashable = None
    allocation: Hashable = None
    stores: dict[int, Datum] = field(default_factory=dict)
    element: ir.Type | None = None
    is_alive: bool = True


class _Memory(Objects):
    """Each memref argument counts as an object of its own, though in truth two may overlap.

    So a store to one makes us forget all about the others. Stores to different elements of the same
    memref never meet, so a series of those is named without regard to their order.
    """

    def __init__(self, names: Names, record: Record) -> None:
        self.names, self.record = names, record
        self.objects: dict[Datum, _Object] = {}
        self.arguments: list[_Object] = []
        self.escaped: list[_Object] = []
        self.calls = 0
        # The caller's memory before the latest series of stores, and that series.
        self._before, self._series = names.of("memory"), dict[int, Datum]()
        # The same for loads. Here a series also ends where another argument is read.
        self._seen, self._unseen = self._before, dict[int, Datum]()
        self._written: _Object | None = None

    def add(self, object: _Object) -> int:
        self.objects[id := FIRST_OBJECT + len(self.objects)] = object
        return id

    def add_argument(self, at: int, is_tensor: bool) -> int:
        if is_tensor:
            return self.add(_Object(ObjectKind.TENSOR, self.names.of("tensor", at)))
        self.arguments.append(_Object(ObjectKind.ARGUMENT, self._seen, ("argument", at)))
        return self.add(self.arguments[-1])

    def load(self, id: Datum, offset: int, type: ir.Type) -> Datum:
        object = self._accessed(id, type)
        if offset in object.stores:
            return object.stores[offset]
        if object.version in (0, self.names.poison, self.names.undef):
            return object.version
        return self.names.of("load", object.version, object.name, offset, type)

    def store(self, id: Datum, offset: int, type: ir.Type, value: Datum) -> None:
        object = self._accessed(id, type)
        object.stores[offset] = value
        if object.kind is ObjectKind.ARGUMENT:
            # The caller's memory may be constant, or another thread may be reading it.
            self._risk("store", object.name, offset, self.calls)
            if object is not self._written:
                self._end_series()
            self._written, self._series[offset], self._unseen[offset] = object, value, value

    def release(self, id: Datum) -> None:
        object = self._accessed(id, None)
        if object.kind is ObjectKind.ARGUMENT:
            raise NotStatic
        object.is_alive = False
        object.stores.clear()

    def _accessed(self, id: Datum, type: ir.Type | None) -> _Object:
        object = self._object(id)
        object.element = object.element or type
        if not object.is_alive or type not in (None, object.element):
            raise NotStatic
        if object.kind is ObjectKind.ARGUMENT and object is not self._written and self._unseen:
            self._seen = self._after(self._seen, self._unseen)
            for other in self.arguments:
                if other is not self._written:
                    other.version, other.stores = self._seen, {}
        return object

    def _risk(self, *condition: Hashable) -> None:
        self.record.risks.setdefault(condition, len(self.record.events))

    def _end_series(self) -> None:
        self._before = self._after(self._before, self._series) if self._series else self._before

    def _after(self, version: Name, stores: dict[int, Datum]) -> Name:
        assert self._written
        described = self._written.name, self._written.element, frozenset(stores.items())
        stores.clear()
        return self.names.of("stores", version, *described)

    def give_away(self, id: Datum) -> Hashable:
        object = self._object(id)
        if object.kind is ObjectKind.TENSOR:
            raise NotStatic
        if not object.name:
            object.name = "local", len(self.escaped)
            self.escaped.append(object)
        return object.name

    def visible(self) -> Hashable:
        """All that a callee or the caller can reach."""
        self._end_series()
        return self._before, *(
            (
                o.allocation,
                o.is_alive,
                o.version,
                frozenset((*each, o.element) for each in o.stores.items()),
            )
            for o in self.escaped
        )

    def clobber(self, call: Name) -> None:
        """A callee may have written whatever it can reach."""
        self.calls += 1
        self._before = self._seen = call
        self._unseen.clear()
        for object in (*self.arguments, *self.escaped):
            object.version, object.stores = call, {}

    # What a meaning may ask. An argument is taken to be alive and writable, which is a risk.

    def is_alive(self, which: Bits) -> Bits:
        object = self._object(which.raw)
        if object.name and self.calls:
            self._risk("freed by a callee", object.name, self.calls)
        return Bits(INTS, 1, int(object.is_alive))

    def is_a(self, which: Bits, *kinds: ObjectKind) -> Bits:
        return Bits(INTS, 1, int(self._object(which.raw).kind in kinds))

    def is_contended(self, which: Bits, offset: Bits, size: Bits) -> Bits:
        return Bits(INTS, 1, 0)

    def is_placed(self, which: Bits) -> Bits:
        """No address is known. A meaning that depends on one gives up, and that ends the run."""
        return Bits(INTS, 1, 0)

    def address(self, which: Bits) -> Bits:
        return Bits(INTS, 64, usual_address(which.raw))

    def _object(self, id: Datum) -> _Object:
        if id not in self.objects:
            raise NotStatic
        return self.objects[id]

    def _not_known(self, *question: object, **details: object) -> NoReturn:
        raise NotStatic

    size = is_aligned = locate = _not_known


class Run:
    """One side. A source is given the `choices` of the target's run, and makes the same."""

    def __init__(
        self, side: Executable, names: Names, work: int, choices: Mapping[Name, int] | None = None
    ) -> None:
        self.side, self.names, self.work, self.followed = side, names, work, choices
        self.record = Record()
        self.memory = _Memory(names, self.record)
        # For each mark of shadow memory and each object, the offsets of the elements that have it.
        self._marks = defaultdict[int, defaultdict[int, set[int]]](lambda: defaultdict(set))
        self._sizes_marked: dict[int, int] = {}
        self._folded: dict[Hashable, Sequence[Datum]] = {}

    def finish(self) -> Record:
        function = self.side.function
        given = [n for each in enumerate(function.argument_types) for n in self._argument(*each)]
        try:
            results = self._call(self.side.plans[function], given, 0)
            shown = self._shown(function.result_types, results)
            self.record.events.append(self.names.of("return", shown, self.memory.visible()))
        except _CertainUB:
            self.record.has_ub = True
        return self.record

    def _argument(self, at: int, type: ir.Type) -> list[Datum]:
        if not isinstance(type, ir.MemRefType | ir.TensorType):
            return [self.names.of("argument", at)]
        if None in type.shape or getattr(type, "layout", None):
            raise NotStatic
        strides = layout_of(ir.MemRefType(type.shape, type.element)).strides
        id = self.memory.add_argument(at, isinstance(type, ir.TensorType))
        return [id, 0, 0, *(number or 0 for number in (*type.shape, *strides))]

    def _shown(self, types: Sequence[ir.Type], data: Sequence[Datum]) -> Hashable:
        """Values as others see them: a tensor by its elements, and an object by its name."""
        rest, shown = iter(data), list[Hashable]()
        for type in types:
            own = [(leaf, next(rest)) for leaf in ir.leaf_types(type)]
            if isinstance(type, ir.TensorType):
                shown += self._elements(type, *(datum for _, datum in own))
            else:
                shown += (self.memory.give_away(n) if leaf == ir.OBJECT else n for leaf, n in own)
        return tuple(types), *shown

    def _elements(self, type: ir.TensorType, id: Datum, *view: Datum) -> list[Hashable]:
        start, offset, *axes = _numbers(view)
        sizes, strides = axes[: len(type.shape)], axes[len(type.shape) :]
        step, elements = self.side.module.layout.size_of(type.element), list[Hashable](sizes)
        for indices in product(*map(range, sizes)):
            place = offset + sum(a * b for a, b in zip(indices, strides, strict=True))
            elements.append(self.memory.load(id, (start + place * step) % (1 << 64), type.element))
            self._spend(1)
        return elements

    def _spend(self, work: int) -> None:
        self.work -= work
        if self.work < 0:
            raise NotStatic

    def _call(self, plan: Plan, given: Sequence[Datum], depth: int) -> list[Datum]:
        node, slots = plan.entry, dict[int, Datum]()
        while True:
            # A dead value is not computed, and the parameter that takes it is never read.
            slots.update(zip(node.parameters, given, strict=True))
            self._spend(len(node.steps) + 1)
            self.record.trips += node in plan.latches
            for step in node.steps:
                if isinstance(step, steps.Allocate) and depth and step.kind is ObjectKind.STACK:
                    raise NotStatic
                results = self._take(step, [slots[slot] for slot in step.reads])
                slots.update(zip(step.writes, results, strict=True))
            exit, read = node.exit, [slots[slot] for slot in node.exit.reads]
            match exit:
                case steps.Switch():
                    number = _numbers(read)[0] if read else None
                    jump = exit.jumps[exit.cases.index(number) if number in exit.cases else -1]
                    node, given = jump.target, [slots.get(slot, 0) for slot in jump.arguments]
                case steps.Call() if depth < _MOST_NESTED_CALLS:
                    node = exit.jumps[0].target
                    given = self._call(self.side.plans[exit.callee], read, depth + 1)
                case steps.Return():
                    return read
                case steps.Stop(ending=UndefinedBehavior()):
                    raise _CertainUB
                case _:
                    raise NotStatic

    def _take(self, step: steps.Step, read: list[Datum]) -> Sequence[Datum]:
        names, memory = self.names, self.memory
        match step:
            case steps.Compute():
                return self._compute(step, read)
            case steps.WriteConstant(value=value):
                return [value if isinstance(value, int) else names.of(value)]
            case steps.RequireNumber():
                if read[0] in (names.poison, names.undef):
                    raise _CertainUB
                if isinstance(read[0], Name):
                    self.record.risks.setdefault(read[0], len(self.record.events))
            case steps.Copy() | steps.Pin():
                return read
            case steps.Read(pieces=[(at, type)]) if len(step.writes) == 1:
                return [memory.load(read[0], _numbers(read[:2])[1] + at, type)]
            case steps.Write(pieces=[(at, type)]) if len(read) == 3:
                memory.store(read[0], _numbers(read[:2])[1] + at, type, read[2])
            case ComputeFloat():
                (result,) = self._compute(step, read)
                if isinstance(result, int) and FloatBits(Bits(INTS, step.width, result)).is_nan.raw:
                    result = names.of(step.formula, *read)
                return [self._chosen(result)]
            case steps.Freeze() if len(read) == 1:
                is_number = isinstance(read[0], int)
                return read if is_number else [self._chosen(names.of("freeze", *read))]
            case steps.Select():
                condition, *arms = read
                pairs = zip(arms, arms[len(step.writes) :], strict=False)
                if isinstance(condition, int):
                    return [a if condition else b for a, b in pairs]
                return [names.of("select", condition, *pair) for pair in pairs]
            case steps.Emit():
                return self._event(step, read)
            case steps.Allocate() if step.filler in (0, "undef", "poison"):
                filler = names.of(step.filler) if step.filler else 0
                allocation = step.kind, step.align, *_numbers(read[:1])
                return [memory.add(_Object(step.kind, filler, allocation=allocation))]
            case steps.Release():
                memory.release(*_numbers(read))
            case shadow_memory.Shadowing():
                return self._shadow(step, _numbers(read))
            case steps.GiveUpIf() if read == [0]:
                pass
            case _ if not isinstance(step, OpenQuestion):
                raise NotStatic
        return []

    def _compute(self, step: steps.Compute | ComputeFloat, read: list[Datum]) -> Sequence[Datum]:
        formula, key = step.formula, (step.formula, *read)
        if objects := getattr(step, "objects", ()):
            held = {self.memory.objects.get(read[step.reads.index(slot)]) for slot in objects}
            # Two arguments may lie in one object, so nothing may compare them.
            if len(held.intersection(self.memory.arguments)) > 1:
                raise NotStatic
            return self._evaluate(formula.among(self.memory), _numbers(read))
        if key not in self._folded:
            if all(isinstance(each, int) for each in read):
                self._folded[key] = self._evaluate(formula, _numbers(read))
            else:
                self._folded[key] = [self.names.of(key, at) for at in range(len(step.writes))]
                if formula.conditions.ub:
                    self.record.risks.setdefault(key, len(self.record.events))
        return self._folded[key]

    def _evaluate(self, formula: Formula, numbers: Sequence[int]) -> Sequence[Datum]:
        results, machine = formula.evaluate(INTS, numbers)
        if any(holds for holds, _ in machine.ub):
            raise _CertainUB
        is_poison = any(holds for holds, _ in machine.poison)
        return [self.names.poison] * len(results) if is_poison else results

    def _shadow(self, step: shadow_memory.Shadowing, read: Sequence[int]) -> list[Datum]:
        """Looks for data races. Those that need two arguments to overlap are not seen, which only
        takes UB away. That is safe in a source, but not in a target."""
        marks = self._marks
        match step, read:
            case shadow_memory.Forget(), _:
                for mark in step.marks:
                    marks.pop(mark, None)
            case shadow_memory.CopyMarks(), _:
                for id, offsets in marks[step.old].items():
                    marks[step.new][id] |= offsets
            case shadow_memory.SetMark(is_set=True), (id, offset, size, 1) if self._is_element(
                id, size
            ):
                marks[step.mark][id].add(offset)
            case shadow_memory.FindMark(is_clash=True), (id, offset, size, 1) if self._is_element(
                id, size
            ):
                marked = (
                    self.memory.objects[n] for mark in step.marks for n in marks[mark] if n != id
                )
                is_shared = self.memory.objects[id].kind is ObjectKind.ARGUMENT
                if (
                    self.followed is None
                    and is_shared
                    and any(o.kind is ObjectKind.ARGUMENT for o in marked)
                ):
                    raise NotStatic
                return [int(any(offset in marks[mark].get(id, ()) for mark in step.marks))]
            case _:
                raise NotStatic
        return []

    def _is_element(self, id: int, size: int) -> bool:
        """Whether all marks on the object have this size. Then two meet only if they coincide."""
        return self._sizes_marked.setdefault(id, size) == size

    def _chosen(self, among: Datum) -> Datum:
        """Each choice of the target is a new one. The source's nth repeats the target's nth."""
        if isinstance(among, int):
            return among
        nth = self.record.choices[among]
        self.record.choices[among] += 1
        if self.followed is not None:
            nth = min(nth, self.followed.get(among, 1) - 1)
        return self.names.of("choice", among, nth)

    def _event(self, step: steps.Emit, read: list[Datum]) -> list[Datum]:
        events = self.record.events
        said = len(events), step.callee, step.exits, self._shown(step.outline.types, read)
        if not isinstance(step, UnknownCall):
            events.append(self.names.of("event", *said))
            return []
        if any(ir.OBJECT in ir.leaf_types(type) for type in step.result_types):
            raise NotStatic
        promised = step.powers, step.result_types, step.is_noundef
        self._spend(sum(len(object.stores) for object in self.memory.escaped))
        events.append(call := self.names.of("call", *said, *promised, self.memory.visible()))
        self.memory.clobber(call)
        return [self.names.of("answer", call, at) for at in range(len(step.writes))]


def _numbers(data: Sequence[Datum]) -> list[int]:
    numbers = [each for each in data if isinstance(each, int)]
    if len(numbers) < len(data):
        raise NotStatic
    return numbers
