"""The behavior set of each input of a domain, for one program."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ukernel.engines.budget import Budget, Meter, attempt_to_enumerate, progress
from ukernel.engines.enumerator.arrays import Array, group
from ukernel.engines.enumerator.grid import InputGrid, run_rows
from ukernel.engines.enumerator.outcomes import InternTables, Outcomes
from ukernel.engines.enumerator.row_storage import Enumeration, TooManyRows
from ukernel.engines.enumerator.rows import Rows
from ukernel.engines.executable import Executable
from ukernel.engines.findings import BehaviorSet
from ukernel.engines.limits import Limit, Reason
from ukernel.inputs.domain import Domain, Input
from ukernel.semantics.values import Datum

_MOST_LISTED = 1 << 17


@dataclass
class BehaviorTable:
    """Many inputs have the same behaviors, so each distinct set is kept once, in `sets`.

    `index` has an axis for each argument, and gives each input's place in `sets`.
    """

    grid: InputGrid
    index: Array
    sets: list[BehaviorSet]

    @cached_property
    def values(self) -> list[dict[Datum, int]]:
        """For each argument, where along its axis each of its values lies."""
        each = (axis.values(np.arange(axis.argument.size)) for axis in self.grid.axes)
        return [{value: index for index, value in enumerate(values)} for values in each]

    @property
    def sets_in_use(self) -> list[BehaviorSet]:
        return [self.sets[at] for at in np.unique(self.index).tolist()]

    def put(self, input: int, behaviors: BehaviorSet) -> None:
        self.index.ravel()[input] = len(self.sets)
        self.sets.append(behaviors)

    def at(self, input: Input) -> BehaviorSet | None:
        place = [axis.get(value) for axis, value in zip(self.values, input.values(), strict=True)]
        return None if None in place else self.sets[int(self.index[tuple(place)])]


def tabulate(executable: Executable, domain: Domain, budget: Budget, work: int) -> BehaviorTable:
    with attempt_to_enumerate() as whole:
        return _tabulate(executable, domain, budget, Meter(work, within=whole))


def _tabulate(
    executable: Executable, domain: Domain, budget: Budget, meter: Meter
) -> BehaviorTable:
    whole, covered = InputGrid.whole(domain), 0
    table = BehaviorTable(whole, np.zeros(whole.shape, np.int32), [])

    def run(grids: Iterable[InputGrid]) -> Iterator[tuple[InputGrid, Outcomes]]:
        for grid in grids:
            rows = Rows(Enumeration(InternTables(), grid.size, meter))
            try:
                yield grid, run_rows(executable, rows, grid, budget)
            except TooManyRows:
                yield from run(grid.pieces(max(1, grid.size // 8)))

    progress.get()("Running every input", 0)
    for grid, outcomes in run(whole.by_kind()):
        index, sets = _sets_of(outcomes)
        where = tuple(slice(part.start, part.stop) for part in grid.parts)
        table.index[where] = index.reshape(grid.shape) + len(table.sets)
        table.sets += sets
        covered += grid.size
        progress.get()("Running every input", covered / domain.size)
    return table


def _sets_of(outcomes: Outcomes) -> tuple[Array, list[BehaviorSet]]:
    """The distinct behavior sets, and for each input which of them it has."""
    rows, inputs = outcomes.rows, outcomes.size
    first, kinds = group(rows.behavior_keys()) if len(rows) else (rows.inputs, rows.inputs)
    if len(first) > _MOST_LISTED:
        outcomes.mark_incomplete(rows.inputs[kinds >= 256], Limit(Reason.TOO_MANY_BEHAVIORS))
        rows, first, kinds = rows.take(np.flatnonzero(kinds < 256)), first[:256], kinds[kinds < 256]
    behaviors = outcomes.behaviors(outcomes.rows.take(first))
    bounds = np.searchsorted(rows.inputs, np.arange(inputs + 1))
    if np.array_equal(bounds, np.arange(inputs + 1)):
        signatures = kinds
    else:
        seen: dict[bytes, int] = {}
        pairs = pairwise(bounds.tolist())
        signatures = np.array([seen.setdefault(kinds[a:b].tobytes(), len(seen)) for a, b in pairs])
    examples, index = group([signatures, outcomes.incomplete, outcomes.inexact.view(np.uint8)])
    sets = [
        BehaviorSet(
            (behaviors[kind] for kind in kinds[bounds[input] : bounds[input + 1]].tolist()),
            outcomes.limit_at(input),
            bool(outcomes.inexact[input]),
        )
        for input in examples.tolist()
    ]
    return index, sets
