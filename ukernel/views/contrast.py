"""Writes a wrong behavior so that the difference from the source stands out.

A behavior may hold many buffers and long vectors. `Contrast` is a notation that leaves out the
buffers that are right, and keeps the wrong elements in sight when it shortens a vector.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice, product
from typing import TYPE_CHECKING

from ukernel.inputs.buffers import Buffer
from ukernel.inputs.domain import Domain, Input
from ukernel.inputs.notation import Notation
from ukernel.ir.implied_calls import is_world_call
from ukernel.phrases import Phrase
from ukernel.records import record
from ukernel.semantics.behaviors import Behavior, Event, Returns
from ukernel.semantics.objects import FIRST_OBJECT
from ukernel.semantics.refinement import value_allows
from ukernel.semantics.values import Aggregate, Datum, Number, pointees_of

if TYPE_CHECKING:
    from ukernel.engines.tracing.execution import Execution

_MOST_COMPARED = 32

# Where a value stands in a behavior: the event's index and callee, or None for the return;
# whether it is a buffer, and not an argument or result; and its position among those.
_Place = tuple[tuple[int, str] | None, bool, int]
_Named = tuple[tuple[str, Datum], ...]


@record
class Contrast(Notation):
    """`faults` has each place at which the target is wrong, with the indices of wrong elements."""

    faults: tuple[tuple[_Place, frozenset[int]], ...] = ()
    differs_in_reads: bool = False

    @property
    def shows_reads(self) -> bool:
        return self.differs_in_reads

    @classmethod
    def between(
        cls, ours: Collection[Behavior], theirs: Collection[Behavior], like: Notation
    ) -> Contrast:
        faults: dict[_Place, frozenset[int]] = {}
        sides = ([dict(_places(b)) for b in islice(s, _MOST_COMPARED)] for s in (ours, theirs))
        for allowed, done in product(*sides):
            for place in allowed.keys() & done.keys():
                if not value_allows(allowed[place], done[place]):
                    wrong = wrong_elements(allowed[place], done[place])
                    faults[place] = faults.get(place, frozenset()).union(wrong)
        old, new = ({*map(_reads, islice(side, _MOST_COMPARED))} for side in (ours, theirs))
        wrong_places = tuple(faults.items())
        return cls(
            like.signed, like.lanes, like.idle, faults=wrong_places, differs_in_reads=not new <= old
        )

    def explained(self, behavior: Behavior) -> Phrase:
        return super().explained(self.essence(behavior))

    def essence(self, behavior: Behavior) -> Behavior:
        """The behavior without the buffers that are right, and with wrong elements stressed."""
        faults = dict(self.faults)

        def pointed(value: Datum, place: _Place) -> Datum:
            wrong = faults.get(place, ())
            return value._stressing(wrong) if isinstance(value, Aggregate) else value

        def values(data: tuple[Datum, ...], when: tuple[int, str] | None) -> tuple[Datum, ...]:
            return tuple(pointed(value, (when, False, at)) for at, value in enumerate(data))

        def memory(named: _Named, when: tuple[int, str] | None) -> _Named:
            placed = (((when, True, at), *each) for at, each in enumerate(named))
            return tuple((name, pointed(v, place)) for place, name, v in placed if place in faults)

        events = tuple(
            replace(
                event,
                arguments=values(event.arguments, (at, event.callee)),
                memory=memory(event.memory, (at, event.callee)),
            )
            for at, event in enumerate(behavior.events)
        )
        ending = behavior.ending
        if isinstance(ending, Returns):
            ending = Returns(values(ending.values, None), memory(ending.memory, None))
        return Behavior(events, ending)


def _reads(behavior: Behavior) -> tuple[Event, ...]:
    return tuple(event for event in behavior.events if is_world_call(event.callee))


def _places(behavior: Behavior) -> Iterator[tuple[_Place, Datum]]:
    shown: list[tuple[tuple[int, str] | None, tuple[Datum, ...], _Named]] = [
        ((at, event.callee), event.arguments, event.memory)
        for at, event in enumerate(behavior.events)
    ]
    if isinstance(behavior.ending, Returns):
        shown.append((None, behavior.ending.values, behavior.ending.memory))
    for when, values, memory in shown:
        yield from (((when, False, at), value) for at, value in enumerate(values))
        yield from (((when, True, at), value) for at, (_, value) in enumerate(memory))


def wrong_elements(ours: Datum, theirs: Datum) -> list[int]:
    if not (isinstance(ours, Aggregate) and isinstance(theirs, Aggregate)):
        return []
    pairs = zip(ours, theirs, strict=True) if ours.shape == theirs.shape else ()
    return [at for at, pair in enumerate(pairs) if not value_allows(*pair)]


def idle_buffers(domain: Domain, input: Input) -> dict[int, Buffer]:
    """The buffers that no argument points to, by id. If %q points into p[], then q[] is idle."""
    pointees = [object for value in input.values() for object in pointees_of(value)]
    if domain.is_placed or not all(isinstance(object, Number) for object in pointees):
        return {}
    return {
        id: buffer
        for id, buffer in enumerate(domain.buffers, FIRST_OBJECT)
        # A memref that has no choice of buffers is no part of the input.
        if not buffer.symbol
        and (buffer.name in input or buffer.name not in domain.parameters)
        and id not in pointees
    }


def idle_inputs(*executions: Execution) -> frozenset[str]:
    """The parts of their input that play no part in these executions."""
    domain, input = executions[0].domain, executions[0].input
    idle = {buffer.contents for buffer in idle_buffers(domain, input).values()}
    if all(each.behavior and not each.script for each in executions):
        answers = (name for script in domain.scripts for name in script.inputs)
        idle |= {name for name in answers if name not in domain.chosen}
        idle -= {name for each in executions for m in each.moments for name in m.answers}
    return frozenset(idle)
