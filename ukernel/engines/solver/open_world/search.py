"""Checks refinement for every caller and every callee at once."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import z3

from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding, Lead, Need, SourceUB
from ukernel.engines.limits import Limit, Reason, Remedy
from ukernel.engines.partial_undef import with_any_set
from ukernel.engines.solver.cegis import Claim
from ukernel.engines.solver.inputs import SymbolicInput
from ukernel.engines.solver.open_world import layout
from ukernel.engines.solver.open_world.concrete_caller import Inexpressible
from ukernel.engines.solver.open_world.counterexample import lead_in
from ukernel.engines.solver.open_world.environment import Environment, Wish
from ukernel.engines.solver.open_world.lockstep import LockstepPaths
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.world import World
from ukernel.engines.solver.oracle import Oracle, Undecided, consult
from ukernel.engines.solver.refinement_formula import always_ub_game, refinement_game
from ukernel.engines.solver.runs import Run, first_pick
from ukernel.engines.solver.search import Search, decide
from ukernel.engines.solver.terms import Formula
from ukernel.inputs.arguments import Special
from ukernel.inputs.domain import Domain
from ukernel.ir.types import POINTER, MemRefType
from ukernel.semantics.objects import NULL
from ukernel.semantics.values import Poison, Undefined

_MOST_PLACED = 8
_FIRST_ROUNDS = 3


def search(
    source: Executable,
    target: Executable,
    domain: Domain,
    budget: Budget,
    excluded: Collection[Special],
    depth_seen: int,
    ruled_out: Collection[Need] = (),
    is_first_try: bool = False,
) -> Finding:
    """Only those arguments of the domain count that are no memory. Chosen ones are exact.

    A first try asks only about the most general inputs. It gives a proof or a limit.
    """
    own, chosen = domain.passed_by_value, domain.chosen
    given = replace(domain, arguments=tuple(own), buffers=(), scripts=())
    # What the user chose is asked about at once, and any other undefined value only later.
    defined = given.with_arguments(a if a.name in chosen else a.without(Undefined) for a in own)
    undefined = with_any_set(given, [each.name for each in own if each.name not in chosen])
    cases = [(defined, False)] + [(undefined, True)] * (Undefined not in excluded)

    def ask(oracle: Oracle) -> Finding:
        depth = depth_seen

        def world(case: Domain, has_sets: bool, paths: type[OpenPaths] = OpenPaths) -> World:
            environment = Environment(oracle, has_sets, Poison not in excluded, ruled_out=ruled_out)
            return World(source, target, case, environment, paths)

        if is_first_try:
            oracle.patience = 3  # Its one question is large, but is seldom hard.
            with oracle.at_most(oracle.meter.left // 2):
                first_try = _FirstTry(source, target, budget, oracle, depth)
                return first_try.over([partial(world, *cases[-1])])
        if Undefined in excluded and _has_only_memrefs(source, target, domain):
            in_step = partial(world, defined, False, LockstepPaths)
            with oracle.at_most(oracle.meter.left // 16):
                found = _ForAProof(source, target, budget, oracle, depth_seen).over([in_step])
            if not found.limit:
                return found
            if found.limit.remedy is Remedy.MORE_EFFORT and domain.is_open:
                # A loop over a dynamic shape: only a fault that shows early is worth a search.
                depth = budget.unrolling + 1
        worlds = [partial(world, *case) for case in cases]
        return _OpenSearch(source, target, budget, oracle, depth).over(worlds)

    return consult(budget.solving, ask)


def _has_only_memrefs(source: Executable, target: Executable, domain: Domain) -> bool:
    """Whether they are all the memory that the two sides share with anyone."""
    if source.semantics.lanes or any(side.calls or side.globals for side in (source, target)):
        return False
    return {type(buffer.type) for buffer in domain.buffers} == {MemRefType}


class _OpenSearch(Search):
    def _source_ub(self) -> SourceUB:
        """Nearly every function has UB for some caller, so that is no news."""
        run, world = self.sources[0]
        with suppress(Undecided), self.oracle.at_most(self.oracle.meter.limit // 10):
            if not decide(always_ub_game(run, world)):
                return SourceUB(on_all=True, on_some=True)
        return SourceUB()

    def _fault(self, source: Run, target: Run, unknowns: SymbolicInput) -> Lead | Limit | None:
        assert isinstance(unknowns, World)
        self.oracle.require_budget()
        game = refinement_game(source, target, unknowns, benefit_of_doubt=True)
        if (win := decide(game)) is None:
            # No further unrolling could give a proof.
            return next((c for c in source.cuts + target.cuts if c.reason is Reason.ANY_SIZE), None)
        with suppress(Undecided), self.oracle.at_most(self.oracle.meter.limit // 3):
            win = game.play_wishing(list(_wishes(unknowns, game.claim))) or win
        try:
            unknowns.members = game.members(win)
            members = sorted({0, *chain.from_iterable(unknowns.members.values())})
            return lead_in(unknowns, game.views(win), members)
        except Inexpressible:
            return Limit(Reason.INEXPRESSIBLE)


class _FirstTry(_OpenSearch):
    """For most pairs that are right, a few guesses at the source's choices are a proof."""

    def _source_ub(self) -> SourceUB:
        """It is tried only once a sample has shown that the source is not always UB."""
        return SourceUB()

    def _fault(self, source: Run, target: Run, unknowns: SymbolicInput) -> Limit | None:
        if cuts := source.cuts + target.cuts:
            return cuts[0]
        game = refinement_game(source, target, unknowns, False, is_hasty=True)
        if game.play(rounds=_FIRST_ROUNDS):
            raise Undecided
        return None


class _ForAProof(_OpenSearch):
    """In a world that has more inputs than are real, a fault means nothing."""

    def _fault(self, source: Run, target: Run, unknowns: SymbolicInput) -> Limit | None:
        if cuts := source.cuts + target.cuts:
            return next((cut for cut in cuts if cut.remedy is not Remedy.MORE_EFFORT), None)
        win = decide(refinement_game(source, target, unknowns, True))
        return Limit(Reason.INEXPRESSIBLE) if win else None


def _wishes(world: World, claim: Claim) -> Iterator[Formula]:
    environment, side, terms = world.environment, world.source, world.oracle.terms
    wishes = {wish: list(environment.wishes.get(wish, ())) for wish in Wish}
    wishes[Wish.NO_RACE].append(environment.contended[0] == NULL)
    wishes[Wish.NO_POISON] += (terms.no(flag) for flags in world.others for flag in flags)
    # An object that only inttoptr might find would clutter the report.
    searched = (address for each in (side, world.target) for address, _ in each.searched)
    wishes[Wish.ORDINARY_OBJECTS] += (environment.holder(each) == NULL for each in searched)
    small: list[tuple[int, Formula]] = []
    for _, facts in environment.known_objects:
        wishes[Wish.ORDINARY_OBJECTS] += [facts.is_alive, terms.no(facts.is_constant)]
        wishes[Wish.ORDINARY_PLACES] += [facts.address & 15 == 0, facts.size & 3 == 0]
        small += ((bound, z3.ULE(facts.size, bound)) for bound in (1 << 16, 32, 8, 4))
    for at, (object, offset) in enumerate(world.pointers.values()):
        wishes[Wish.NO_OVERLAP].append(first_pick(object) == 4 * (2048 + at))
        # A pointer near the start of its object matters more than a short object.
        ranks = {1 << 16: 1 << 16, 16: 64, 4: 56, 2: 52, 0: 48}
        small += ((rank, z3.ULE(first_pick(offset), bound)) for bound, rank in ranks.items())
    for at, view in enumerate(world.views.values(), len(world.pointers)):
        if isinstance(view.type, MemRefType):
            wishes[Wish.NO_OVERLAP].append(view.object == 4 * (2048 + at))
            wishes[Wish.NO_OVERLAP] += (stride != 0 for stride in view.strides)
        for number in (each for each in view.numbers if not z3.is_bv_value(each)):
            small += ((bound, z3.ULE(number, bound)) for bound in (1 << 16, 64, 8, 4, 2, 1, 0))
    for number in world.numbers:
        bounds = (bound for bound in (1 << 16, 256, 8) if 2 * bound < 1 << number.size())
        small += ((bound, z3.ULE(number + bound, 2 * bound)) for bound in bounds)
    picks = (pick for pick in (*claim.given, *claim.revealed) if pick.get_id() in claim.selectors)
    wishes[Wish.FEW_PICKS] += (z3.ULE(pick, 1) for pick in picks)
    wishes[Wish.SMALL][:0] = (wish for _, wish in sorted(small, key=lambda each: -each[0]))
    # A pointer that is read as a number shows its address, though nothing asked for that.
    # And where one address matters, the others must leave it room, or all would be moved.
    sides = side, world.target
    has_pointers = any(visit.type == POINTER for each in sides for visit in each.visits)
    if has_pointers or any(each.observed for each in sides):
        everything = [(object, ()) for object, _ in environment.known_objects]
        yield terms.all(layout.of_the_environment(side, everything[:_MOST_PLACED]))
    yield from chain.from_iterable(wishes.values())
