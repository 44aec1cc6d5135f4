"""Checks refinement for every caller and every callee at once."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import z3

from ukernel.engines.budget import Budget, Limit
from ukernel.engines.findings import Finding, Lead, SourceUB
from ukernel.engines.partial_undef import with_any_set
from ukernel.engines.plan import Executable
from ukernel.engines.solver.claims import always_ub_game, refinement_game
from ukernel.engines.solver.game import Claim
from ukernel.engines.solver.inputs import Unknowns
from ukernel.engines.solver.open_world import layout
from ukernel.engines.solver.open_world.counterexample import Counterexample, Inexpressible
from ukernel.engines.solver.open_world.environment import Environment, Wish
from ukernel.engines.solver.open_world.world import World
from ukernel.engines.solver.oracle import Oracle, Undecided, consult
from ukernel.engines.solver.runs import Run, first_pick
from ukernel.engines.solver.search import Search, decide
from ukernel.engines.solver.terms import Formula
from ukernel.ir.types import POINTER
from ukernel.semantics.arguments import Special
from ukernel.semantics.inputs import Domain
from ukernel.semantics.objects import NULL
from ukernel.semantics.values import Poison, Undefined

_MOST_PLACED = 8
_INEXPRESSIBLE = Limit("a counterexample was found, but could not be turned into an input")


def search(
    source: Executable,
    target: Executable,
    domain: Domain,
    budget: Budget,
    excluded: Collection[Special],
    chosen: Collection[str],
    depth_seen: int,
) -> Finding:
    """Only those arguments of the domain count that are no pointers. `chosen` ones are exact."""
    own = [a for a in domain.arguments if a.name in domain.parameters and a.type != POINTER]
    given = replace(domain, arguments=tuple(own), buffers=(), scripts=())
    # What the user chose is asked about at once, and any other undefined value only later.
    defined = given.with_arguments(a if a.name in chosen else a.without(Undefined) for a in own)
    undefined = with_any_set(given, [each.name for each in own if each.name not in chosen])
    cases = [(defined, False)] + [(undefined, True)] * (Undefined not in excluded)

    def ask(oracle: Oracle) -> Finding:
        def world(case: Domain, has_sets: bool) -> World:
            environment = Environment(oracle, has_sets, Poison not in excluded)
            return World(source, target, case, environment)

        worlds = [partial(world, *case) for case in cases]
        return _OpenSearch(source, target, budget, oracle, depth_seen).over(worlds)

    return consult(budget.solving, ask)


class _OpenSearch(Search):
    def _source_ub(self) -> SourceUB:
        """Nearly every function has UB for some caller, so that is no news."""
        run, world = self.sources[0]
        with suppress(Undecided), self.oracle.at_most(self.oracle.meter.limit // 10):
            if not decide(always_ub_game(run, world)):
                return SourceUB(on_all=True, on_some=True)
        return SourceUB()

    def _fault(self, source: Run, target: Run, unknowns: Unknowns) -> Lead | Limit | None:
        assert isinstance(unknowns, World)
        if not self.oracle.meter.left:
            raise Undecided
        game = refinement_game(source, target, unknowns, benefit_of_doubt=True)
        if (win := decide(game)) is None:
            return None
        with suppress(Undecided), self.oracle.at_most(self.oracle.meter.limit // 3):
            win = game.play_wishing(list(_wishes(unknowns, game.claim))) or win
        try:
            members = unknowns.members = game.members(win)
            domain = Counterexample(unknowns, game.views(win), members).domain()
        except Inexpressible:
            return _INEXPRESSIBLE
        return Lead(domain, unknowns.is_exact)


def _wishes(world: World, claim: Claim) -> Iterator[Formula]:
    environment, side, terms = world.environment, world.source, world.oracle.terms
    wishes = {wish: list(environment.wishes.get(wish, ())) for wish in Wish}
    wishes[Wish.NO_RACE].append(environment.contended[0] == NULL)
    wishes[Wish.NO_POISON] += (terms.no(flag) for flags in world.others for flag in flags)
    small: list[tuple[int, Formula]] = []
    for _, facts in environment.known_objects:
        wishes[Wish.ORDINARY_OBJECTS] += [facts.is_alive, terms.no(facts.is_constant)]
        wishes[Wish.ORDINARY_PLACES] += [facts.address & 15 == 0, facts.size & 3 == 0]
        small += ((bound, z3.ULE(facts.size, bound)) for bound in (1 << 16, 32, 8, 4))
    for at, (object, offset) in enumerate(world.pointers.values()):
        wishes[Wish.NO_OVERLAP].append(first_pick(object) == 4 * (2048 + at))
        small += ((bound, z3.ULE(first_pick(offset), bound)) for bound in (1 << 16, 16, 0))
    for number in world.numbers:
        bounds = (bound for bound in (1 << 16, 256, 8) if 2 * bound < 1 << number.size())
        small += ((bound, z3.ULE(number + bound, 2 * bound)) for bound in bounds)
    picks = (pick for pick in (*claim.given, *claim.revealed) if pick.get_id() in claim.selectors)
    wishes[Wish.FEW_PICKS] += (z3.ULE(pick, 1) for pick in picks)
    wishes[Wish.SMALL][:0] = (wish for _, wish in sorted(small, key=lambda each: -each[0]))
    # A pointer that is read as a number shows its address, though nothing asked for that.
    if any(visit.type == POINTER for each in (side, world.target) for visit in each.visits):
        everything = [(object, ()) for object, _ in environment.known_objects]
        yield terms.all(layout.of_the_environment(side, everything[:_MOST_PLACED]))
    yield from chain.from_iterable(wishes.values())
