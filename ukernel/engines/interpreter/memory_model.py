"""The interface between the interpreter and memory, and the model with a cell for each value.

The rules of memory are stated once, in semantics/memory/access.py, as ordinary conditions.
What is left for a model is to move the bytes. There are two:

- `ConcreteMemory` needs each address as a number, and parts a bundle until it has one. It serves
  the enumerator, pictures, lanes and replays, where there are few addresses.
- The solver's `SymbolicMemory` keeps a log of writes, and so covers every caller at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol

from ukernel.attributes.callee_powers import UnknownCall
from ukernel.attributes.shadow_memory import Shadowing
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.interpreter.call_boundary import enter, leave
from ukernel.engines.interpreter.cell_memory import CellAccess, release_stack
from ukernel.engines.interpreter.data_races import watch_for_races
from ukernel.engines.interpreter.merging import by_numbers, merged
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


class MemoryModel(Protocol):
    """Each model works on its own kind of bundle."""

    def enter(self, bundle: Any, inputs: Sequence[Any]) -> Iterator[tuple[Any, list[Any]]]:
        """Set up what the caller provides. Gives bundles, each with the function's arguments."""

    def take(self, step: MemoryStep, bundle: Any, exits: Exits) -> list[Any]:
        """The bundles that go on after the step."""

    def merged(self, bundles: Sequence[Any], op: Op | Function) -> list[Any]:
        """The same executions, in as few bundles as can hold them."""

    def release_stack(self, bundle: Any) -> None:
        """A function returns to another."""

    def leave(
        self, bundle: Any, op: Op | Function, types: Sequence[Type], values: Sequence[Any]
    ) -> None:
        """End with these results, and with the memory that the caller can see."""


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
        groups = by_numbers(bundle, step.reads[: step.needs])
        for numbers, group in groups:
            if isinstance(step, Shadowing):
                ShadowCells(CellAccess(group, step.op, semantics), step.lane or 0).take(
                    step, numbers
                )
                continue
            if semantics.lanes:
                watch_for_races(step, numbers, group)
            if not group.is_empty:
                CellAccess(group, step.op, semantics).take(step, numbers)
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
        groups = [] if bundle.is_empty else by_numbers(bundle, step.reads)
        for (id,), group in groups:
            group.memory.exposed |= {id} & group.memory.locals
        parts = [*(group for _, group in groups), *rest]
        return self.merged([part for part in parts if not part.is_empty], step.op)

    def merged(self, bundles: Sequence[Bundle[V]], op: Op | Function) -> list[Bundle[V]]:
        return merged(bundles, op, self.executable.semantics)

    def release_stack(self, bundle: Bundle[V]) -> None:
        release_stack(bundle)

    def leave(
        self,
        bundle: Bundle[V],
        op: Op | Function,
        types: Sequence[Type],
        values: Sequence[V | Known],
    ) -> None:
        leave(CellAccess(bundle, op, self.executable.semantics), self.domain, types, values)
