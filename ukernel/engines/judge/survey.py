"""The behavior sets of one program: on every input if there are few enough, else on a sample."""

from functools import cached_property

import numpy as np

from ukernel.engines.budget import Budget, affordable, allowance
from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.enumerator.grid import InputGrid
from ukernel.engines.enumerator.table import BehaviorTable, tabulate
from ukernel.engines.executable import Executable
from ukernel.engines.findings import BehaviorSet
from ukernel.engines.limits import Remedy
from ukernel.inputs.domain import Domain, Input
from ukernel.inputs.samples import sample
from ukernel.ir.implied_calls import reads_stdin
from ukernel.records import record
from ukernel.semantics.output import written_by
from ukernel.semantics.steps import Emit

# A larger domain is shown by a sample, whose size depends on the number of arguments.
_MOST_INPUTS, _MOST_SOLVED = 300_000, 400
# No picture shows these at once, and each behavior is slower to write.
_MOST_COMPOUND_INPUTS = 2_000
# And each text is a behavior of its own.
_MOST_TEXTS = 260
_SAMPLE_SIZES = {1: 12, 2: 49}
_MOST_SAMPLED = 10_000
# The solver describes at most so many inputs of a table; any other when it is asked for.
_MOST_DESCRIBED = 40
_MOST_RESCUED = 12


def shown_part(domain: Domain, executables: list[Executable], engine: str) -> Domain:
    """The inputs that a table is to show: all of them if they are few, and else a sample."""
    most = _MOST_INPUTS if domain.is_scalar else _MOST_COMPOUND_INPUTS
    prints = (step for each in executables for step in each.steps_of(Emit))
    if any(written_by(step.callee) or reads_stdin(step.callee) for step in prints):
        most = _MOST_TEXTS
    is_small = domain.size <= (_MOST_SOLVED if engine == "solve" else most)
    return domain if is_small else sample_of(domain, executables)


def sample_of(domain: Domain, executables: list[Executable]) -> Domain:
    functions = [function for executable in executables for function in executable.plans]
    some = sample(domain, functions, _SAMPLE_SIZES.get(len(domain.arguments), 64))
    if some.size <= _MOST_SAMPLED:
        return some
    first = (axis.values(np.arange(1))[0] for axis in InputGrid.whole(some).axes)
    return cut_down(some, some.input(first))


def cut_down(sample: Domain, kept: Input) -> Domain:
    """A few values for each of many arguments are too many inputs. The last ones get only one."""
    for argument in reversed(sample.arguments):
        if sample.size > _MOST_SAMPLED:
            sample = sample.with_argument(argument.only(kept[argument.name]))
    return sample


@record
class Survey:
    executable: Executable
    domain: Domain
    # The part of the domain that `table` holds.
    shown: Domain
    budget: Budget
    engine: str
    # The part of the budget's total that the table may take.
    share: float = 1

    @property
    def is_sample(self) -> bool:
        return self.shown.size < self.domain.size or self.domain.is_open

    @cached_property
    def table(self) -> BehaviorTable:
        work = self.budget.sampling(self.executable) if self.is_sample else self.budget.enumeration
        with allowance(self.budget.total * self.share):
            return self._tabulate(self.shown, work)

    def at(self, input: Input) -> BehaviorSet:
        if "table" in vars(self) and (found := self.table.at(input)) is not None and found.is_exact:
            return found
        with allowance(self.budget.total):
            return self._tabulate(self.domain.only(input), self.budget.enumeration).sets_in_use[0]

    def _tabulate(self, domain: Domain, work: int) -> BehaviorTable:
        """Enumerates first. Inputs that this leaves incomplete get a second try by themselves."""
        if self.engine == "solve":
            grid = InputGrid.whole(domain)
            sets = [self._describe(grid.input(at), grid.size - at) for at in range(grid.size)]
            return BehaviorTable(grid, np.arange(grid.size).reshape(grid.shape), sets)
        table = tabulate(self.executable, domain, self.budget, work)
        starved = _inputs_in_need(table, Remedy.MORE_EFFORT)
        is_plain = table.grid.is_plain(starved)
        for some in (starved[is_plain], starved[~is_plain]):
            self._rescue_short_runs(table, some)
        inputs = _inputs_in_need(table, Remedy.SOLVER)[:_MOST_DESCRIBED].tolist()
        # The choices of a wide group take the solver a second for each input.
        is_wide = (self.executable.semantics.lanes or 0) > 8 and table.grid.size > 1
        for done, index in enumerate(inputs if self.engine == "auto" and not is_wide else ()):
            if described := self._describe(table.grid.input(index), len(inputs) - done):
                table.put(index, described)
        return table

    def _rescue_short_runs(self, table: BehaviorTable, starved: Array) -> None:
        """Inputs share a budget, so a long run can starve short ones. Try the simplest alone."""
        for _ in range(min(len(starved), _MOST_RESCUED) if table.grid.size > 1 else 0):
            index = table.grid.simplest(starved)
            starved, alone = starved[starved != index], self.domain.only(table.grid.input(index))
            work = self.budget.sampling(self.executable)
            (found,) = tabulate(self.executable, alone, self.budget, work).sets
            if found.limit:
                return
            table.put(index, found)

    def _describe(self, input: Input, inputs_left: int) -> BehaviorSet:
        from ukernel.engines.solver.describe import describe  # Z3 is loaded only when needed.

        # Most inputs are easy, and so a hard one may have more than its even share.
        work = affordable(self.budget.solving // 2) // (1 + min(inputs_left, _MOST_DESCRIBED) // 4)
        return describe(self.executable, self.domain.only(input), self.budget, work)


def _inputs_in_need(table: BehaviorTable, remedy: Remedy) -> Array:
    """The inputs that reached a limit which has this remedy."""
    needy = [each.limit is not None and each.limit.remedy is remedy for each in table.sets]
    return np.flatnonzero(np.array(needy)[table.index])
