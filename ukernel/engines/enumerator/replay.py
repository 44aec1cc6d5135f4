"""Runs one execution again: one input, and a given number for each freeze.

Where a set is too large to try in full, a subset stands in for it. That can only narrow the
behavior, so whatever a replay shows, the program can really do.
"""

from collections.abc import Iterable, Mapping, Sequence

from ukernel.engines.budget import Budget, Meter
from ukernel.engines.enumerator.grid import InputGrid, run_rows
from ukernel.engines.enumerator.outcomes import InternTables
from ukernel.engines.enumerator.row_storage import Enumeration
from ukernel.engines.enumerator.rows import Rows
from ukernel.engines.enumerator.sets import Column
from ukernel.engines.executable import Executable
from ukernel.engines.findings import BehaviorSet
from ukernel.engines.interpreter.bundle import LoopVisit
from ukernel.engines.interpreter.stepping import take
from ukernel.inputs.domain import Domain
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Behavior
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.steps import Slot


class ScriptedRow(Rows):
    """A single row whose freezes give the script's numbers in turn. After those, it forks."""

    def __init__(self, run: Enumeration, script: Sequence[int]) -> None:
        super().__init__(run)
        self.script = tuple(script)

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        if not self.script:
            return super().freeze(step, dying)
        for value, slot in zip(self.read(step.reads), step.writes, strict=True):
            chosen = Column.filled(value.width, 1, self.script[0] % (1 << value.width))
            self.values[slot], self.script = chosen, self.script[1:]
            if not self.store.sets.covers(value, chosen)[0]:
                self.inputs = self.inputs[:0]
        return None

    def compute_float(self, step: ComputeFloat, dying: Sequence[Slot]) -> None:
        if not self.script:
            return super().compute_float(step, dying)
        choice, self.script = self.script[0], self.script[1:]
        return take(step.given(choice), self)

    def come_around(self, visit: LoopVisit) -> None:
        # What is left of the script is part of the state, so no state repeats while it lasts.
        if not self.script:
            super().come_around(visit)


def replay(
    executable: Executable,
    input: Domain,
    choices: Sequence[int],
    hints: Mapping[int, Iterable[int]],
    budget: Budget,
    work: int,
) -> BehaviorSet:
    """The behaviors with these choices. There are none if a freeze cannot give its number."""
    rows = ScriptedRow(Enumeration(InternTables(hints), 1, Meter(work)), choices)
    outcomes = run_rows(executable, rows, InputGrid.whole(input), budget)
    return BehaviorSet(outcomes.behaviors(outcomes.rows), outcomes.limit_at(0), outcomes.inexact[0])


def choices_that_give(
    behavior: Behavior, executable: Executable, input: Domain, budget: Budget, work: int
) -> tuple[int, ...]:
    """What the freezes give in one execution with this behavior."""
    if not executable.makes_choices:
        return ()
    rows = Rows(Enumeration(InternTables(), 1, Meter(work)), track_choices=True)
    outcomes = run_rows(executable, rows, InputGrid.whole(input), budget)
    assert outcomes.rows.choices is not None
    for start in range(0, len(outcomes.rows), 256):
        found = outcomes.behaviors(outcomes.rows.take(slice(start, start + 256)))
        if behavior in found:
            last = outcomes.rows.choices[start + found.index(behavior)]
            return tuple(rows.run.choices(int(last)))
    return ()
