"""Refinement as a formula: the rules of semantics/refinement.py, over terms."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.engines.budget import Limit
from ukernel.engines.solver.game import Claim, Game
from ukernel.engines.solver.guesses import Guesser
from ukernel.engines.solver.inputs import Unknowns
from ukernel.engines.solver.runs import Happening, Outcome, Run, Symbol
from ukernel.engines.solver.terms import Formula, Term, Terms, occurring, same
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.refinement import events_that_survive


class _Rules:
    """With `benefit_of_doubt`, what a run left unexplored is taken to be in order; a fault that is
    found even so is real. Without it, that is taken to be at fault; a proof is then real."""

    def __init__(self, terms: Terms, benefit_of_doubt: bool) -> None:
        self.terms = terms
        self.benefit_of_doubt = benefit_of_doubt
        # Terms that the two sides had better agree on.
        self.pairs: list[tuple[Term, Term]] = []
        self._known: dict[tuple[Happening, Happening], Formula] = {}

    def refines(self, source: Sequence[Outcome], target: Sequence[Outcome]) -> Formula:
        terms = self.terms
        return terms.all(
            terms.any([terms.no(theirs.guard), *(self.allows(ours, theirs) for ours in source)])
            for theirs in target
            if not (self.benefit_of_doubt and isinstance(theirs.ending, Limit))
        )

    def allows(self, source: Outcome, target: Outcome) -> Formula:
        ours, theirs = source.events, target.events
        unexplored = isinstance(source.ending, Limit)
        if isinstance(source.ending, UndefinedBehavior) or (unexplored and self.benefit_of_doubt):
            ours, theirs = _before_ub(ours, theirs)
        elif unexplored or source.ending != target.ending:
            return self.terms.false
        if [event.kind for event in ours] != [event.kind for event in theirs]:
            return self.terms.false
        values = list(map(self.value_allows, source.values, target.values))
        events = list(map(self.event_allows, ours, theirs))
        if source.ending == target.ending:
            self.pairs.append((source.guard, target.guard))
        return self.terms.all([source.guard, *events, *values])

    def event_allows(self, source: Happening, target: Happening) -> Formula:
        if (source, target) not in self._known:
            each = map(self.value_allows, source.arguments, target.arguments)
            self._known[source, target] = self.terms.all(each)
        return self._known[source, target]

    def value_allows(self, source: Symbol, target: Symbol) -> Formula:
        self.pairs += [(source.bits, target.bits), (source.poison, target.poison)]
        same = self.terms.all([self.terms.no(target.poison), source.bits == target.bits])
        return self.terms.any([source.poison, same])


def _before_ub(
    ours: Sequence[Happening], theirs: Sequence[Happening]
) -> tuple[tuple[Happening, ...], tuple[Happening, ...]]:
    """Lane by lane, the source's events that UB cannot erase, and as many of the target's."""
    certain: list[Happening] = []
    matched: list[Happening] = []
    for lane in dict.fromkeys(event.lane for event in ours):
        own = events_that_survive([event for event in ours if event.lane == lane])
        certain += own
        matched += [event for event in theirs if event.lane == lane][: len(own)]
    return tuple(certain), tuple(matched)


def refinement_game(source: Run, target: Run, unknowns: Unknowns, benefit_of_doubt: bool) -> Game:
    terms = unknowns.oracle.terms
    rules = _Rules(terms, benefit_of_doubt)
    formula = rules.refines(_merged(source.outcomes, terms), _merged(target.outcomes, terms))
    given = [*unknowns.variables, *target.choices, *target.tested.values()]
    return _game(formula, given, target.seen, source, unknowns, rules.pairs)


def always_ub_game(source: Run, unknowns: Unknowns) -> Game:
    return _game(ub_condition(source), unknowns.variables, [], source, unknowns, [])


def allows_anything(source: Run) -> bool:
    """Whether it is plain, without a question, that it has UB before any event."""
    is_silent = not any(outcome.events for outcome in source.outcomes)
    return is_silent and same(ub_condition(source), source.oracle.terms.true)


def ub_condition(run: Run) -> Formula:
    return run.oracle.terms.any(
        outcome.guard
        for outcome in run.outcomes
        if isinstance(outcome.ending, UndefinedBehavior) and not outcome.ending.after_noreturn
    )


def _game(
    formula: Formula,
    given: Sequence[Term],
    revealed: Sequence[Term],
    source: Run,
    unknowns: Unknowns,
    pairs: Sequence[tuple[Term, Term]],
) -> Game:
    # A test for UB may wait for what is revealed: its picks matter only where they make it UB.
    late = [*source.seen, *source.tested.values()]
    early, late = occurring(source.choices, formula), occurring(late, formula)
    claim = Claim(unknowns.assumptions, formula, given, early, occurring(revealed, formula), late)
    return Guesser(claim, unknowns.oracle, pairs, unknowns.trails).game()


def _merged(outcomes: Sequence[Outcome], terms: Terms) -> list[Outcome]:
    """The same outcomes, with one in place of all that differ only in where they stop."""
    alike: dict[object, list[Outcome]] = {}
    for outcome in outcomes:
        alike.setdefault((outcome.events, outcome.ending, outcome.values), []).append(outcome)
    return [
        Outcome(
            terms.any(outcome.guard for outcome in group), first.events, first.ending, first.values
        )
        for group in alike.values()
        for first in group[:1]
    ]
