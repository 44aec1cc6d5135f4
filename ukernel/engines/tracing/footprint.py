"""How much memory one execution holds after each op."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ukernel.engines.tracing.execution import Execution, Moment
from ukernel.ir.nodes import Op
from ukernel.semantics.objects import Object, ObjectKind


@dataclass(frozen=True)
class Footprint:
    moment: Moment
    objects: tuple[Object, ...]

    @property
    def size(self) -> int:
        return sum(object.size for object in self.objects)


def footprints(execution: Execution) -> Iterator[Footprint]:
    """The objects that the function allocated and still needs.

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
        yield Footprint(moment, tuple(held))
