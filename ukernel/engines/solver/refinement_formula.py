"""Refinement as a formula: the rules of semantics/refinement.py, over terms."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count, product

import z3

from ukernel.engines.limits import Limit
from ukernel.engines.solver.cegis import Claim, Game
from ukernel.engines.solver.inputs import SymbolicInput
from ukernel.engines.solver.oracle import Oracle
from ukernel.engines.solver.runs import Agreement, Member, Outcome, Run, SolverEvent, SolverValue
from ukernel.engines.solver.skolem_candidates import SkolemCandidates
from ukernel.engines.solver.terms import Formula, Term, Terms, occurring
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.refinement import events_that_survive

_Events = tuple[SolverEvent, ...]

# What it costs to hold two outcomes against each other, for each event.
_PAIR_COST = 12
# So many are compared even with no budget left, since the claim may need no question at all.
_FEW_PAIRS = 256


class _Rules:
    """With `benefit_of_doubt`, what a run left unexplored is taken to be in order; a fault that is
    found even so is real. Without it, that is taken to be at fault; a proof is then real."""

    def __init__(self, oracle: Oracle, benefit_of_doubt: bool) -> None:
        self.oracle = oracle
        self.terms = oracle.terms
        self.benefit_of_doubt = benefit_of_doubt
        # Terms that the two sides had better agree on.
        self.pairs: list[tuple[Term, Term]] = []
        # For each value that is shown, that the source's allows the target's.
        self.parts: list[Formula] = []
        self._known: dict[tuple[SolverEvent, SolverEvent], Formula] = {}
        self._spelled: dict[Outcome, _Events] = {}
        self._compared = count()

    def refines(self, source: Sequence[Outcome], target: Sequence[Outcome]) -> Formula:
        terms = self.terms
        return terms.all(
            terms.any([terms.no(theirs.guard), *(self.allows(ours, theirs) for ours in source)])
            for theirs in target
            if not (self.benefit_of_doubt and isinstance(theirs.ending, Limit))
        )

    def allows(self, source: Outcome, target: Outcome) -> Formula:
        """A number that both print is compared whole. If that fails, known ones become digits."""
        self.oracle.meter.spend(_PAIR_COST * (1 + len(source.events)))
        if next(self._compared) > _FEW_PAIRS:
            self.oracle.require_budget()
        found = self._allows(source, source.events, target, target.events)
        if z3.is_false(found):
            ours, theirs = self._spelled_out(source), self._spelled_out(target)
            if (ours, theirs) != (source.events, target.events):
                return self._allows(source, ours, target, theirs)
        return found

    def _spelled_out(self, outcome: Outcome) -> _Events:
        if outcome not in self._spelled:
            each = (event.spelled_out(self.terms) for event in outcome.events)
            self._spelled[outcome] = tuple(chain.from_iterable(each))
        return self._spelled[outcome]

    def _allows(self, source: Outcome, ours: _Events, target: Outcome, theirs: _Events) -> Formula:
        unexplored = isinstance(source.ending, Limit)
        if isinstance(source.ending, UndefinedBehavior) or (unexplored and self.benefit_of_doubt):
            ours, theirs = _before_ub(ours, theirs)
        elif unexplored or source.ending != target.ending:
            return self.terms.false
        if [(e.kind, e.powers) for e in ours] != [(e.kind, e.powers) for e in theirs]:
            return self.terms.false
        values = [self.whole_allows(source.values, target.values)]
        if source.memory and target.memory:
            values += map(self.holds, source.memory.beside(target.memory))
        events = list(map(self.event_allows, ours, theirs))
        if source.ending == target.ending:
            self.pairs.append((source.guard, target.guard))
        return self.terms.all([source.guard, *events, *values])

    def event_allows(self, source: SolverEvent, target: SolverEvent) -> Formula:
        if (source, target) not in self._known:
            each = [self.whole_allows(source.arguments, target.arguments)]
            for (here, ours), (there, theirs) in product(source.memory, target.memory):
                agree = self.terms.all(map(self.holds, ours.beside(theirs)))
                each.append(self.terms.any([self.terms.no(self.terms.all([here, there])), agree]))
            self._known[source, target] = self.terms.all(each)
        return self._known[source, target]

    def holds(self, agreement: Agreement) -> Formula:
        condition, source, target = agreement
        return self.terms.any([self.terms.no(condition), self.whole_allows(source, target)])

    def whole_allows(self, source: Sequence[SolverValue], target: Sequence[SolverValue]) -> Formula:
        """The numbers that share picks of the source make one part."""
        together: dict[tuple[int, ...], list[Formula]] = {}
        for ours, theirs in zip(source, target, strict=False):
            picks = tuple(pick.get_id() for pick in ours.picks)
            together.setdefault(picks, []).append(self.value_allows(ours, theirs))
        parts = {picks: self.terms.all(formulas) for picks, formulas in together.items()}
        self.parts += [part for picks, part in parts.items() if picks]
        return self.terms.all(parts.values())

    def value_allows(self, source: SolverValue, target: SolverValue) -> Formula:
        self.pairs += [(source.bits, target.bits), (source.poison, target.poison)]
        alike = source.poison == target.poison, self.terms.equals(source.bits, target.bits)
        return self.terms.any([source.poison, self.terms.all(alike)])


def _before_ub(
    ours: Sequence[SolverEvent], theirs: Sequence[SolverEvent]
) -> tuple[tuple[SolverEvent, ...], tuple[SolverEvent, ...]]:
    """Lane by lane, the source's events that UB cannot erase, and as many of the target's."""
    certain: list[SolverEvent] = []
    matched: list[SolverEvent] = []
    for lane in dict.fromkeys(event.lane for event in ours):
        own = events_that_survive([event for event in ours if event.lane == lane])
        certain += own
        matched += [event for event in theirs if event.lane == lane][: len(own)]
    return tuple(certain), tuple(matched)


def refinement_game(
    source: Run,
    target: Run,
    unknowns: SymbolicInput,
    benefit_of_doubt: bool,
    is_hasty: bool = False,
) -> Game:
    terms = unknowns.oracle.terms
    rules = _Rules(unknowns.oracle, benefit_of_doubt)
    formula = rules.refines(_merged(source.outcomes, terms), _merged(target.outcomes, terms))
    formula = terms.all([formula, *map(rules.holds, source.obligations)])
    formula = unknowns.with_choices_made_well(formula)
    picks = [*target.choices, *target.tested.values()]
    guesser = _guesser(formula, picks, target.seen, source, unknowns, rules.pairs, rules.parts)
    return guesser.game(is_hasty)


def always_ub_game(source: Run, unknowns: SymbolicInput) -> Game:
    return _guesser(source.ub_condition, [], [], source, unknowns, []).game()


def _guesser(
    formula: Formula,
    chosen: Sequence[Term],
    revealed: Sequence[Term],
    source: Run,
    unknowns: SymbolicInput,
    pairs: Sequence[tuple[Term, Term]],
    parts: Sequence[Formula] = (),
) -> SkolemCandidates:
    """The target's picks are `chosen` as it runs, or `revealed` to whoever sees its results."""
    # A test for UB may wait for what is revealed: its picks matter only where they make it UB.
    late = [*source.seen, *source.tested.values()]
    every = [*chosen, *source.choices, *revealed, *late]
    present = {pick.ast.value for pick in occurring(every, formula)}

    def used(picks: Sequence[Term]) -> list[Term]:
        return [pick for pick in picks if pick.ast.value in present]

    given = [*unknowns.variables, *(used(chosen) if unknowns.has_sets else chosen)]
    parts = [part for part in parts if not z3.is_true(part) and not z3.is_false(part)]
    selectors = {id: t[0].of for id, t in unknowns.trails.items() if isinstance(t[0], Member)}
    moves = given, used(source.choices), used(revealed), used(late)
    claim = Claim(unknowns.assumptions, formula, *moves, parts, used(source.seen), selectors)
    trails, sets = unknowns.trails, unknowns.sets
    return SkolemCandidates(claim, unknowns.oracle, pairs, trails, source.hints, sets)


def _merged(outcomes: Sequence[Outcome], terms: Terms) -> list[Outcome]:
    """The same outcomes, with one in place of all that differ only in where they stop."""
    alike: dict[object, list[Outcome]] = {}
    for outcome in outcomes:
        key = outcome.events, outcome.ending, outcome.values, outcome.memory
        alike.setdefault(key, []).append(outcome)
    return [
        replace(group[0], guard=terms.any(outcome.guard for outcome in group))
        for group in alike.values()
    ]
