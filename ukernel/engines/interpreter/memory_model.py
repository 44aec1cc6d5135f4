"""The interface between the interpreter and memory, and the model with a cell for each value.

The rules of memory are stated once, in semantics/memory/access.py, as ordinary conditions.
What is left for a model is to move the bytes. There are two:

- `ConcreteMemory` needs each address as a number, and parts a bundle until it has one. It serves
  the enumerator, pictures, lanes and replays, where there are few addresses.
- The solver's `SymbolicMemory` keeps a log of writes, and so covers every caller at once.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, Protocol

from ukernel.attributes.callee_powers import UnknownCall
from ukernel.attributes.shadow_memory import Shadowing
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.interpreter.call_boundary import enter, leave
from ukernel.engines.interpreter.cell_memory import CellAccess, Unrepresentable
from ukernel.engines.interpreter.cells import cell_at
from ukernel.engines.interpreter.scripted_calls import ScriptedCall
from ukernel.engines.interpreter.shadow_cells import ShadowCells
from ukernel.engines.interpreter.stepping import take
from ukernel.inputs.domain import Domain
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import Exits
from ukernel.ir.types import Type
from ukernel.semantics import steps

# The steps that a memory model takes.
MemoryStep = steps.Concrete | steps.Expose | UnknownCall

# One access takes as long as so many operations on ints. A write also copies the list of objects
# and that of its object's cells, so many entries in the time of one operation.
_ACCESS, _COPIES = 20, 100


class MemoryModel(Protocol):
    """Each model works on its own kind of bundle."""

    def enter(self, bundle: Any, inputs: Sequence[Any]) -> Iterator[tuple[Any, list[Any]]]:
        """Set up what the caller provides. Gives bundles, each with the function's arguments."""

    def take(self, step: MemoryStep, bundle: Any, exits: Exits) -> list[Any]:
        """The bundles that go on after the step."""

    def merged(self, bundles: Sequence[Any], op: Op | Function) -> list[Any]:
        """The same executions, in as few bundles as can hold them."""

    def leave(self, bundle: Any, exit: steps.Return, types: Sequence[Type]) -> None:
        """End with results of these types, and with the memory that the caller can see."""


@dataclass
class ConcreteMemory(Generic[V]):
    executable: Executable
    domain: Domain

    def enter(
        self, bundle: Bundle[V], inputs: Sequence[V | Known]
    ) -> Iterator[tuple[Bundle[V], list[V | Known]]]:
        return enter(bundle, self.executable, self.domain, inputs)

    def take(self, step: MemoryStep, bundle: Bundle[V], exits: Exits) -> list[Bundle[V]]:
        semantics = self.executable.semantics
        if isinstance(step, UnknownCall):
            return self._invoke(step, bundle, exits)
        if isinstance(step, steps.Expose):
            return self._expose(step, bundle)
        groups = bundle.by_numbers(step.reads[: step.needs])
        for numbers, group in groups:
            alive = group.memory.alive
            copied = len(alive) + (len(alive.get(numbers[0], ())) if numbers else 0)
            group.charge_time(_ACCESS + copied // _COPIES)
            access = CellAccess(group, step.op, semantics)
            if isinstance(step, Shadowing):
                ShadowCells(access, step.lane or 0).take(step, numbers)
                continue
            if semantics.lanes:
                ShadowCells(access).watch_for_races(step, numbers)
            if not group.is_empty:
                access.take(step, numbers)
        return self.merged([group for _, group in groups if not group.is_empty], step.op)

    def _invoke(self, step: UnknownCall, bundle: Bundle[V], exits: Exits) -> list[Bundle[V]]:
        is_scripted = any(script.callee == step.callee for script in self.domain.scripts)
        if step.is_plain_event and not is_scripted and not self.domain.is_placed:
            take(step, bundle, exits=exits)
            return [bundle]
        access = CellAccess(bundle, step.op, self.executable.semantics)
        return self.merged(list(ScriptedCall(step, access, self.domain, exits).take()), step.op)

    def _expose(self, step: steps.Expose, bundle: Bundle[V]) -> list[Bundle[V]]:
        """Notes which locals a `ptrtoint` exposes. A pointer that is not plain names none."""
        value, rest = bundle.values[step.reads[0]], []
        if not isinstance(value, Known):
            bundle, other = bundle.split_plain(value)
            rest = [other]
        groups = [] if bundle.is_empty else bundle.by_numbers(step.reads)
        for (id,), group in groups:
            group.memory.exposed |= {id} & group.memory.locals
        parts = [*(group for _, group in groups), *rest]
        return self.merged([part for part in parts if not part.is_empty], step.op)

    def merged(self, bundles: Sequence[Bundle[V]], op: Op | Function) -> list[Bundle[V]]:
        """Bundles can be joined if they have the same objects, with cells arranged alike."""
        if len(bundles) < 2:
            return list(bundles)
        semantics = self.executable.semantics
        alike: dict[Hashable, list[Bundle[V]]] = defaultdict(list)
        for bundle in bundles:
            objects = id(bundle.memory.objects), *sorted(bundle.memory.alive)
            alike[bundle.kind, bundle.pinned, bundle.memory.history, objects].append(bundle)
        same: dict[Hashable, list[Bundle[V]]] = defaultdict(list)
        for shared, group in alike.items():
            if semantics.undef != "frozen" and group[1:]:
                _rearrange([CellAccess(bundle, op, semantics) for bundle in group])
            for bundle in group:
                same[shared, *sorted(bundle.memory.arrangement.items())].append(bundle)
        # All bundles of a join need a bit for each mark that one of them has.
        for group in same.values():
            unmarked = {each: Known(0, 1) for bundle in group for each in bundle.memory.shadow}
            for bundle in group if unmarked else ():
                bundle.memory.shadow = unmarked | bundle.memory.shadow
        return [first.join(others) if others else first for first, *others in same.values()]

    def leave(self, bundle: Bundle[V], exit: steps.Return, types: Sequence[Type]) -> None:
        access = CellAccess(bundle, exit.op, self.executable.semantics)
        leave(access, self.domain, types, bundle.held(exit.reads))


def _rearrange(accesses: Sequence[CellAccess[V]]) -> None:
    """Arranges the cells of several bundles alike, so that they can be merged.

    Where one has stored a value and another still has filler, the filler becomes a value of that
    type.
    """
    for id in accesses[0].bundle.memory.alive:
        each = [access.bundle.memory.alive[id] for access in accesses]
        stored = {(c.start, c.size, c.type): None for cells in each for c in cells if c.type}
        for access, contents in zip(accesses, each, strict=True):
            if all(cell.type for cell in contents):
                continue
            for start, size, type in stored:
                cell = cell_at(access.bundle.memory.alive[id], start)
                if cell.type is None and start + size <= cell.end:
                    with suppress(Unrepresentable):
                        access.write(id, start, [(0, type)], access.of_filler(cell, type))
