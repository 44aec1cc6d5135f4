"""Differences between two behaviors that no real caller or callee may be able to tell."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain, product
from operator import or_
from typing import NamedTuple

from ukernel.analysis.memory.accesses import accesses_of, type_in
from ukernel.analysis.memory.globals import globals_of, never_escapes
from ukernel.analysis.memory.points_to import PointsTo
from ukernel.attributes.callee_powers import ModRef, Powers
from ukernel.engines.executable import Executable
from ukernel.engines.limits import Limit, Reason
from ukernel.inputs.domain import Domain, Input
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Constant, Global, Module, Op, Value
from ukernel.ir.promises import Exits
from ukernel.ir.queries import once_per_module
from ukernel.semantics.behaviors import Behavior, Event, Returns
from ukernel.semantics.callee_scripts import Probe
from ukernel.semantics.refinement import allows
from ukernel.semantics.values import Aggregate, Datum, Number, scalars_of, shown_types


class Fault(NamedTuple):
    """A replayed counterexample: what the target does on an input, and all that the source may."""

    source: Executable
    target: Executable
    domain: Domain
    input: Input
    # The first is the target's, and the rest are the source's.
    behaviors: Sequence[Behavior]

    def is_allowed_as(self, seen: Callable[[Behavior], Behavior]) -> bool:
        """Whether it is no fault to one who sees only so much of each behavior."""
        theirs, *ours = map(seen, self.behaviors)
        return any(allows(each, theirs) for each in ours)


def unobservable_differences(fault: Fault) -> Iterator[Limit]:
    return chain(_of_independent_calls(fault), _of_locals(fault), _of_private_variables(fault))


# Calls


def _of_independent_calls(fault: Fault) -> Iterator[Limit]:
    """The engines keep one order of events, and let each change what any reading call finds."""
    theirs, *ours = ([event.callee for event in each.events] for each in fault.behaviors)
    is_reordered = any(each != theirs and sorted(each) == sorted(theirs) for each in ours)
    counting = {script.callee for script in fault.domain.scripts if Probe() in script.probes}
    events = [call for call in fault.source.calls if call.callee in theirs]
    for one, other in product(fault.source.calls, events):
        both_return = Exits.COMES_BACK in one.powers.exits & other.powers.exits
        may_matter = one.callee in counting or (is_reordered and one in events and both_return)
        if may_matter and _are_independent(one.powers, other.powers):
            yield Limit(Reason.INDEPENDENT_CALLS, (one.callee, other.callee))


def _are_independent(one: Powers, other: Powers) -> bool:
    def reachable(powers: Powers) -> ModRef:
        return reduce(or_, (each.access for each in powers.arguments), powers.other)

    places = (reachable(one), reachable(other)), (one.inaccessible, other.inaccessible)
    return not any(a and b and ModRef.WRITE in a | b for a, b in places)


# Locals that are given away


def _of_locals(fault: Fault) -> Iterator[Limit]:
    """A behavior shows all of such a local, though some of its bytes may be of no use to anyone."""
    layout, buffers = fault.source.module.layout, {each.label for each in fault.domain.buffers}
    theirs, *ours = map(_sightings, fault.behaviors)
    for one, other in (pair for each in ours for pair in zip(each, theirs, strict=False)):
        for (_, old), (name, new) in zip(one.memory, other.memory, strict=False):
            if name in buffers or old == new:
                continue
            if 0 < _size(old, layout) < _size(new, layout):
                yield Limit(Reason.LARGER_LOCAL, (name,))
            callee = other.callee if isinstance(other, Event) else ""
            if any(size < _size(new, layout) for size in _copied_for(fault.source, callee)):
                yield Limit(Reason.BEYOND_BYVAL, (name, callee))


def _sightings(behavior: Behavior) -> list[Event | Returns]:
    return [*behavior.events, *([behavior.ending] if isinstance(behavior.ending, Returns) else [])]


def _size(contents: Datum, layout: DataLayout) -> int:
    leaves = shown_types(contents.type) if isinstance(contents, Aggregate) else ()
    return sum(map(layout.stored_size_of, leaves))


def _copied_for(source: Executable, callee: str) -> Iterator[int]:
    for op in (call.op for call in source.calls if call.callee == callee):
        types = (type_in(promises, "byval") for promises in op.promises.arguments)
        yield from (source.module.layout.size_of(type) for type in types if type)


# Private variables


def _of_private_variables(fault: Fault) -> Iterator[Limit]:
    """Only the module's own code can use one whose address it keeps to itself."""
    module = fault.source.module
    for name, variable in (globals_of(fault.source.plans) | globals_of(fault.target.plans)).items():
        if variable.is_constant or not never_escapes(module, name):
            continue
        label, users = f"@{name}", _users(module, module.globals[name])
        is_read = any(not access.writes for op in users for access in accesses_of(op))
        if not is_read and fault.is_allowed_as(partial(_without, label)):
            yield Limit(Reason.NEVER_READ, (label,))
        held = _all_it_can_hold(module.globals[name], users)
        if held and not all(n in held for n in _given_to(label, fault.input)):
            yield Limit(Reason.NEVER_STORED, (label,))


@once_per_module
def _origins_in(module: Module) -> list[PointsTo]:
    return [PointsTo(each) for each in module.functions.values() if each.body.blocks]


def _users(module: Module, variable: Global) -> list[Op]:
    """The ops of the whole module that may access it."""
    return [
        op
        for origins in _origins_in(module)
        for op in origins.ops
        if any(variable in origins.roots(access.pointer) for access in accesses_of(op))
    ]


def _all_it_can_hold(variable: Global, users: Sequence[Op]) -> set[int]:
    """Nothing, unless it is one number, and only constants are stored in it."""
    stored: list[Value | None] = [variable.definitive_initializer]
    for op in users:
        if any(access.writes for access in accesses_of(op)):
            stored.append(op.operands[0] if op.name == "store" else None)
    numbers = [v.number for v in stored if isinstance(v, Constant) and v.type == variable.type]
    return set(numbers) if len(numbers) == len(stored) else set()


def _given_to(label: str, input: Mapping[str, Datum]) -> Iterator[int | None]:
    """What the variable holds at first, and what callees leave in it. None is no plain number."""
    for name, value in input.items():
        if name.split()[0] == label:
            yield from (int(n) if isinstance(n, Number) else None for n in scalars_of(value))


def _without(label: str, behavior: Behavior) -> Behavior:
    def rest(memory: Sequence[tuple[str, Datum]]) -> tuple[tuple[str, Datum], ...]:
        return tuple(each for each in memory if each[0] != label)

    events = tuple(replace(event, memory=rest(event.memory)) for event in behavior.events)
    ending = behavior.ending
    if isinstance(ending, Returns):
        ending = replace(ending, memory=rest(ending.memory))
    return Behavior(events, ending)
