"""Checks refinement by asking the solver about all inputs at once.

Loops are unrolled, as in bounded model checking. That is a proof only if no execution goes further.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding, Lead, SourceUB, Witness
from ukernel.engines.limits import Limit, Reason, Remedy
from ukernel.engines.solver.cases import cases_of
from ukernel.engines.solver.cegis import Game, Win
from ukernel.engines.solver.inputs import SymbolicInput
from ukernel.engines.solver.oracle import Oracle, Undecided, consult
from ukernel.engines.solver.refinement_formula import always_ub_game, refinement_game
from ukernel.engines.solver.runs import Run
from ukernel.engines.solver.terms import value_in
from ukernel.engines.solver.witnesses import ModelShrinker, witness_of
from ukernel.inputs.domain import Domain

# Most faults in loops show early, where formulas are still small.
_FIRST_UNROLLING = 4
_MOST_WITHOUT_PROOF = 18


def search(
    source: Executable,
    target: Executable,
    domain: Domain,
    budget: Budget,
    work: int,
    depth_seen: int = 0,
) -> Finding:
    """`depth_seen` is how many iterations or nested calls the source is known to reach."""

    def ask(oracle: Oracle) -> Finding:
        cases = [partial(SymbolicInput, case, oracle) for case in cases_of(domain)]
        return Search(source, target, budget, oracle, depth_seen).over(cases)

    return consult(work, ask)


def decide(game: Game) -> Win | None:
    """First by guessing the defender's moves; if that does not settle it, with quantifiers."""
    if not game.claim.early and not game.claim.late:
        return game.play()
    # With quantifiers over uninterpreted functions, Z3 does not keep to a budget.
    if game.oracle.has_functions:
        return game.play()
    with suppress(Undecided), game.oracle.at_most(game.oracle.meter.left * 2 // 3):
        return game.play()
    model = game.play_with_quantifiers()
    if model is None:
        return None
    moves = [*game.claim.given, *([] if game.is_staged else game.claim.revealed)]
    win = game.play(*(variable == value_in(model, variable) for variable in moves))
    if win is None:
        raise Undecided
    return win


class Search:
    def __init__(
        self,
        source: Executable,
        target: Executable,
        budget: Budget,
        oracle: Oracle,
        depth_seen: int,
    ) -> None:
        self.source = source
        self.target = target
        self.budget = budget
        self.oracle = oracle
        # Unrolling as far as the budget allows is of no use if the source is known to go further.
        self.is_too_deep = depth_seen > budget.unrolling
        self.sources: list[tuple[Run, SymbolicInput]] = []
        # The iterations within which the latest case has no counterexample.
        self.trips_covered = 0

    def over(self, cases: Sequence[Callable[[], SymbolicInput]]) -> Finding:
        limit, covered = None, []
        for done, case in enumerate(cases):
            # A hard case leaves something for the rest, in which a fault may be easy to see.
            share = self.oracle.meter.left * (4 if done == len(cases) - 1 else 3) // 4
            self.trips_covered = 0
            try:
                with self.oracle.at_most(share):
                    found = self._in(case())
            except Undecided:
                found = Limit(Reason.SOLVER_OUT_OF_BUDGET)
            covered += [self.trips_covered] if found else []
            if isinstance(found, Witness):
                return Finding("solve", witness=found)
            if isinstance(found, Lead):
                return Finding("solve", lead=found)
            limit = limit or found
            if limit:
                # No proof is left to find. Only a fault that is easy to see is worth the wait.
                self.is_too_deep = True
                if done >= _MOST_WITHOUT_PROOF:
                    covered += [0] if cases[done + 1 :] else []
                    break
        return (
            Finding("solve", limit=limit, trips_covered=min(covered))
            if limit
            else Finding("solve", source_ub=self._source_ub())
        )

    def _in(self, unknowns: SymbolicInput) -> Witness | Lead | Limit | None:
        deepest = self.budget.unrolling
        first = max(1, min(_FIRST_UNROLLING, self.budget.open_trips // 4))
        last = min(deepest, 2 * _FIRST_UNROLLING) if self.is_too_deep else deepest
        if self.is_too_deep and unknowns.has_sets:
            last = first  # Each further trip multiplies the picks.
        for unrolling in sorted({min(first, last), last}):
            source, target = unknowns.runs(self.source, self.target, self.budget, unrolling)
            if target is None:
                self.sources.append((source, unknowns))
                return None
            cuts = source.cuts + target.cuts
            for_effort = [cut for cut in cuts if cut.remedy is Remedy.MORE_EFFORT]
            # Spend little where a proof is hopeless.
            share = 8 if cuts and self.is_too_deep and unrolling > 1 else 1
            try:
                with self.oracle.at_most(self.oracle.meter.left // share):
                    if witness := self._fault(source, target, unknowns):
                        return witness
                    if (
                        cuts == for_effort
                        and Limit(Reason.SOLVER_OUT_OF_BUDGET) not in cuts
                        and source.meter.left
                        and target.meter.left
                    ):
                        self.trips_covered = min(unrolling, source.most_open_trips or unrolling)
                    if not cuts or not decide(refinement_game(source, target, unknowns, False)):
                        self.sources.append((source, unknowns))
                        return None
            except Undecided:
                # Any other cut may lie where no execution goes, and is not to blame.
                if not for_effort:
                    raise
            if not for_effort:
                return cuts[0]
        if self.is_too_deep:
            return Limit(Reason.SOURCE_RUNS_LONGER, count=deepest)
        return for_effort[0]

    def _fault(
        self, source: Run, target: Run, unknowns: SymbolicInput
    ) -> Witness | Lead | Limit | None:
        if not self.oracle.meter.left:
            raise Undecided
        game = refinement_game(source, target, unknowns, benefit_of_doubt=True)
        if (win := decide(game)) is None:
            return None
        win = ModelShrinker(game, win, unknowns.domain.signed).simplify(unknowns, target)
        unknowns.members = game.members(win)
        return witness_of(win, game.claim.revealed, unknowns, target)

    def _source_ub(self) -> SourceUB:
        found = SourceUB()
        # It is for the reader alone, and would take longer with sets than the proof did.
        self.sources = [(run, unknowns) for run, unknowns in self.sources if not unknowns.has_sets]
        with suppress(Undecided), self.oracle.at_most(self.oracle.meter.limit // 10):
            if any(
                self.oracle.model(u.assumptions, run.ub_condition) is not None
                for run, u in self.sources
            ):
                found = SourceUB(on_some=True)
                if not any(decide(always_ub_game(run, u)) for run, u in self.sources):
                    found = SourceUB(on_all=True, on_some=True)
        return found
