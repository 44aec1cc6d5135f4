"""Checks refinement by asking the solver about all inputs at once.

Loops are unrolled, as in bounded model checking. That is a proof only if no execution goes further.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from math import prod
from operator import eq, ne

from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding, Lead, SourceUB, Witness
from ukernel.engines.limits import Limit, Reason, Remedy
from ukernel.engines.solver.cegis import Game, Win
from ukernel.engines.solver.inputs import SymbolicInput
from ukernel.engines.solver.oracle import Oracle, Undecided, consult
from ukernel.engines.solver.refinement_formula import always_ub_game, refinement_game
from ukernel.engines.solver.runs import Run
from ukernel.engines.solver.terms import value_in
from ukernel.engines.solver.witnesses import ModelShrinker, witness_of
from ukernel.inputs.arguments import AnySet, Argument, CompoundArgument
from ukernel.inputs.domain import Domain, Input
from ukernel.ir.types import POINTER
from ukernel.semantics.objects import FIRST_OBJECT
from ukernel.semantics.values import Datum, Number, Poison, Undefined, scalars_of

# Most faults in loops show early, where formulas are still small.
_FIRST_UNROLLING = 4
_MOST_WITHOUT_PROOF = 18
# Past this many mixtures of defined and undefined arguments, they are asked about all at once.
_MOST_CASES = 16
_MOST_PLACEMENTS = 600
# Runs that used up their work on more picks than this are not worth a search for a fault.
_MOST_PICKS_UNFINISHED = 1000


def search(
    source: Executable,
    target: Executable,
    domain: Domain,
    budget: Budget,
    work: int,
    depth_seen: int = 0,
    known: Input | None = None,
) -> Finding:
    """`depth_seen` is how many iterations or nested calls the source is known to reach.

    `known` is an input of plain numbers that shows a fault, from which to look for a simpler one.
    """

    def ask(oracle: Oracle) -> Finding:
        has_loops = source.has_loops or target.has_loops
        cases = [partial(SymbolicInput, case, oracle) for case in _cases_of(domain, has_loops)]
        return Search(source, target, budget, oracle, depth_seen, known).over(cases)

    return consult(work, ask)


def decide(game: Game) -> Win | None:
    """First by guessing the defender's moves; if that does not settle it, with quantifiers."""
    has_quantifiers = game.claim.early or game.claim.late
    # With quantifiers over uninterpreted functions, Z3 does not keep to a budget.
    if not has_quantifiers or game.oracle.has_functions:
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


@dataclass
class Search:
    source: Executable
    target: Executable
    budget: Budget
    oracle: Oracle
    depth_seen: int
    known: Input | None = None

    def __post_init__(self) -> None:
        # Unrolling as far as the budget allows is of no use if the source is known to go further.
        self.is_too_deep = self.depth_seen > self.budget.unrolling
        self.sources: list[tuple[Run, SymbolicInput]] = []
        # The iterations within which the latest case has no counterexample.
        self.trips_covered = 0

    def over(self, cases: Sequence[Callable[[], SymbolicInput]]) -> Finding:
        limit, covered, without_undef = None, [], []
        for done, case in enumerate(cases):
            # A hard case leaves something for the rest, in which a fault may be easy to see.
            share = self.oracle.meter.left * (4 if done == len(cases) - 1 else 3) // 4
            if limit:
                share = min(share, self.oracle.meter.limit // 8)  # No proof can come of it.
            self.trips_covered, unknowns = 0, case()
            try:
                with self.oracle.at_most(share):
                    found = self._in(unknowns)
            except Undecided:
                found = Limit(Reason.SOLVER_OUT_OF_BUDGET)
            covered += [self.trips_covered] if found else []
            without_undef += [self.trips_covered] if found and not unknowns.may_be_undefined else []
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
        if limit:
            trips = min(covered), min(without_undef, default=0)
            return Finding("solve", limit=_with_trips_covered(limit, *trips))
        return Finding("solve", source_ub=self._source_ub())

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
                    is_finished = source.meter.left and target.meter.left
                    if not is_finished and len(source.trails) > _MOST_PICKS_UNFINISHED:
                        raise Undecided
                    if witness := self._fault(source, target, unknowns):
                        return witness
                    has_work_left = source.meter.left and target.meter.left
                    is_starved = not has_work_left or Limit(Reason.SOLVER_OUT_OF_BUDGET) in cuts
                    if cuts and cuts == for_effort and not is_starved:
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
        self.oracle.require_budget()
        game = refinement_game(source, target, unknowns, benefit_of_doubt=True)
        known = [int(n) for n in self.known.values() if isinstance(n, Number)] if self.known else []
        win = game.play(*map(eq, unknowns.numbers, known)) if known else None
        if (win := win or decide(game)) is None:
            return None
        win = ModelShrinker(game, win, unknowns.domain.signed).simplify(unknowns, target)
        unknowns.members = game.members(win)
        return witness_of(win, game.claim.revealed, unknowns, target)

    def _source_ub(self) -> SourceUB:
        found = SourceUB()
        # It is for the reader alone, and would take longer with sets than the proof did.
        self.sources = [(run, unknowns) for run, unknowns in self.sources if not unknowns.has_sets]
        with suppress(Undecided), self.oracle.at_most(self.oracle.meter.limit // 10):
            models = (self.oracle.model(u.assumptions, run.ub_condition) for run, u in self.sources)
            if any(model is not None for model in models):
                found = SourceUB(on_some=True)
                if not any(decide(always_ub_game(run, u)) for run, u in self.sources):
                    found = SourceUB(on_all=True, on_some=True)
        return found


def _with_trips_covered(limit: Limit, trips: int, without_undef: int) -> Limit:
    """What a search that was cut short has shown. Inputs without undef are easier to cover."""
    if limit.remedy is not Remedy.MORE_EFFORT or not (trips or without_undef):
        return limit
    reason = Reason.TRIPS_COVERED_WITHOUT_UNDEF if without_undef > trips else Reason.TRIPS_COVERED
    return Limit(reason, count=max(trips, without_undef), cause=limit)


# Case splitting: a domain is cut into cases, each an easier question than the whole


def _cases_of(domain: Domain, has_loops: bool) -> Iterator[Domain]:
    """Domains that together cover this one, from plain numbers to undefined values.

    Each is easier to ask about than the whole, and a fault shows first in the simplest.
    """
    lanes = (lane for argument in domain.arguments for lane in argument.scalar_parts)
    if any(isinstance(other, AnySet) for lane in lanes for other in lane.others):
        yield domain
        return
    defined = domain.with_arguments(argument.without(Undefined) for argument in domain.arguments)
    if any(argument.type == POINTER for argument in domain.arguments):
        # To tell poison from plain numbers would follow every placement anew, which costs the most.
        yield from [defined] if defined.size else []
        yield from _placements(domain) if defined != domain else []
        return
    plain = defined.with_arguments(argument.without(Poison) for argument in defined.arguments)
    # A proof has to cover poison anyway, so to ask without it first pays only where a loop makes
    # poison dear. With memory, each case is slow to write down, however easy it is to decide.
    first = [plain, defined] if has_loops and not domain.buffers else [defined]
    yield from (case for case in dict.fromkeys(first) if case.size)
    ways = list(map(_ways_to_be, domain.arguments, defined.arguments))
    if prod(map(len, ways)) > _MOST_CASES:
        yield domain
        return
    for way in sorted(product(*ways), key=lambda way: sum(map(ne, way, defined.arguments))):
        if way != defined.arguments:
            yield domain.with_arguments(way)


def _ways_to_be(argument: Argument, defined: Argument) -> list[Argument]:
    if isinstance(argument, CompoundArgument):
        return [argument]
    undefined = [defined.only(each) for each in argument.others if isinstance(each, Undefined)]
    return [defined, *undefined] if defined.size else undefined


def _placements(domain: Domain) -> list[Domain]:
    """One for each place of the pointers and length of the buffers.

    Which pick of the target a pick of the source should follow differs from one to the next.
    """
    for is_coarse in (False, True):
        places = product(*(_places(argument, is_coarse) for argument in domain.arguments))
        each = (way for placed in places for way in _lengths(domain, placed))
        if len(ways := list(islice(each, _MOST_PLACEMENTS + 1))) <= _MOST_PLACEMENTS:
            return list(map(domain.with_arguments, ways))
    return [domain]


def _places(argument: Argument, is_coarse: bool) -> list[Argument]:
    if argument.type != POINTER:
        return [argument]
    apart = [each for each in argument.others if not is_coarse or _host(each) is not None]
    rest = tuple(each for each in argument.others if each not in apart)
    return [*map(argument.only, apart), *[replace(argument, others=rest)] * bool(rest)]


def _lengths(domain: Domain, placed: Sequence[Argument]) -> Iterator[tuple[Argument, ...]]:
    """No program can reach a buffer that nothing points to, so one length stands for all."""
    hosts = {_host(place) for each in placed if each.type == POINTER for place in each.others}
    pointers = {each.name for each in placed if each.type == POINTER}
    unreached = {
        buffer.contents
        for at, buffer in enumerate(domain.buffers)
        if buffer.name in pointers and at not in hosts
    }

    def ways(argument: Argument) -> list[Argument]:
        if not isinstance(argument, CompoundArgument) or argument.others:
            return [argument]
        boxes = argument.boxes[:1] if argument.name in unreached else argument.boxes
        return [replace(argument, boxes=(box,)) for box in boxes]

    return product(*map(ways, placed))


def _host(pointer: Datum) -> int | None:
    """The place among the buffers of the one that it points to."""
    object = scalars_of(pointer)[0]
    return object - FIRST_OBJECT if isinstance(object, Number) and object >= FIRST_OBJECT else None
