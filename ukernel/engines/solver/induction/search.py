"""Looks for a proof by induction in a few ways and, failing that, for inputs that may be faults."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice
from math import ceil

from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Need, PairedLoops
from ukernel.engines.partial_undef import with_any_set
from ukernel.engines.solver.induction.footprint import UnsharedObject
from ukernel.engines.solver.induction.houdini import Houdini, Strategy
from ukernel.engines.solver.induction.leads import leads
from ukernel.engines.solver.induction.proof import Proof, Step, check
from ukernel.engines.solver.induction.recursion import is_plainly_recursive
from ukernel.engines.solver.induction.segments import Loop, Progress, loops_of
from ukernel.engines.solver.induction.state import NoProof, Sides
from ukernel.engines.solver.induction.uninterpreted import UninterpretedTerms, hard_ops
from ukernel.engines.solver.induction.wording import paired_calls, paired_loops
from ukernel.engines.solver.open_world.environment import Environment
from ukernel.engines.solver.open_world.world import World
from ukernel.engines.solver.oracle import Oracle, Undecided, consult
from ukernel.inputs.arguments import AnySet, Argument, Special, poison_for
from ukernel.inputs.domain import Domain
from ukernel.ir.nodes import Op
from ukernel.records import record
from ukernel.semantics import steps
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Poison, Undefined, typed

# The shares of the solver's budget. They are small, so that `unknown` does not take long.
_FOR_INDUCTION, _FOR_ONE_GUESS, _FOR_LEADS, _FOR_COUNTING = 0.5, 0.27, 0.2, 0.02
# Of what induction can afford, the rest is kept for leads.
_FOR_A_PROOF = 0.9
_MOST_TRIPS = 8
_MOST_LEADS = 3
_MOST_GUESSES_AT_DELETED = 3


@record
class Result:
    """A proof has the loops that it pairs. A lead is one input, with a guess at its trips."""

    proof: tuple[PairedLoops, ...] = ()
    leads: tuple[tuple[Domain, int], ...] = ()


@record
class Induction:
    """`chosen` are the inputs that a user named, and `excluded` the values that one ruled out.

    `ruled_out` is what the environment is kept from doing. If `is_open`, it chooses memory too.
    """

    source: Executable
    target: Executable
    domain: Domain
    budget: Budget
    excluded: Collection[Special]
    chosen: Collection[str]
    is_open: bool
    ruled_out: Collection[Need] = ()

    @property
    def _is_recursive(self) -> bool:
        return is_plainly_recursive(self.source, self.target)

    def _sides(self, oracle: Oracle, strategy: Strategy, shares_locals: bool = False) -> Sides:
        domain, own = self.domain, self.domain.passed_by_value
        given = replace(domain, arguments=tuple(own), buffers=(), scripts=())
        given = with_any_set(given, [each.name for each in own if each.name not in self.chosen])
        if self._is_recursive:
            given = given.with_arguments(map(_anything_for, given.arguments))
        # A call to itself may return anything, and a local begins undefined.
        has_sets = Undefined not in self.excluded or self._is_recursive or shares_locals
        has_poison = Poison not in self.excluded or self._is_recursive
        environment = Environment(oracle, has_sets, has_poison, ruled_out=self.ruled_out)
        world = World(self.source, self.target, given, environment)
        sides = Sides(world, self.budget, strategy.cuts_after_test, strategy.deleted)
        if shares_locals:
            sides.share_locals(_locals_of_one_name(self.source, self.target))
        return sides

    def is_counted_out(self) -> bool:
        """Whether the source's loops plainly make the same trips, whatever the input.

        It follows them for as long as it can afford, since a later trip is much like an early one.
        """

        def ask(oracle: Oracle) -> bool:
            step = Step(self._sides(oracle, Strategy()), Proof())
            before = max((len(each.paths.decisions) for each in step.segment(0)), default=0)
            for number in range(1, self.budget.unrolling):
                arrivals = step.segment(number)
                if not arrivals or any(len(each.paths.decisions) > before + 1 for each in arrivals):
                    return not arrivals
            return True

        with suppress(NoProof, Undecided):
            return not self.source.is_recursive and consult(self._share(_FOR_COUNTING), ask)
        return False

    def search(self) -> Result:
        return consult(self._share(_FOR_INDUCTION), self._search)

    def _search(self, oracle: Oracle) -> Result:
        for_leads, shares_locals = list[Sides](), False
        pending = list(dict.fromkeys(self._strategies()))
        if (hard := hard_ops(loops_of(self.target))) and hard == hard_ops(loops_of(self.source)):
            pending[:0] = (replace(each, is_uninterpreted=True) for each in pending[:])
        exact, uninterpreted = oracle.terms, UninterpretedTerms(oracle)
        with oracle.at_most(int(oracle.meter.left * _FOR_A_PROOF)):
            while pending and oracle.meter.left:
                strategy = pending.pop(0)
                oracle.terms = uninterpreted if strategy.is_uninterpreted else exact
                try:
                    sides = self._sides(oracle, strategy, shares_locals)
                    # A proof may cover more inputs than were asked about, but a lead must not.
                    has_more_sets = sides.world.has_sets and Undefined in self.excluded
                    if strategy.has_bounds and not (sides.is_recursive or has_more_sets):
                        for_leads.append(sides)
                    return Result(self._prove(sides, strategy))
                except UnsharedObject:
                    if not shares_locals:
                        pending.insert(0, strategy)
                    shares_locals = True
                except (NoProof, Undecided):
                    continue
        found = (lead for sides in for_leads[:1] for lead in leads(sides, self.is_open))
        with oracle.at_most(self._share(_FOR_LEADS)):
            return Result(leads=tuple(islice(found, _MOST_LEADS)))

    def _share(self, fraction: float) -> int:
        return int(self.budget.solving * fraction)

    def _prove(self, sides: Sides, strategy: Strategy) -> tuple[PairedLoops, ...]:
        """Guess a proof and check it. If it pairs nothing, no loop is ever entered."""
        with sides.oracle.at_most(self._share(_FOR_ONE_GUESS)):
            Houdini(sides, strategy).search(proof := Proof())
        pairs = [paired_loops(each) for each in check(sides, proof) if not each.proof.is_first_trip]
        pairs += [paired_calls(self.source, self.target)] if sides.is_recursive else []
        return tuple(dict.fromkeys(pairs))

    def _strategies(self) -> Iterator[Strategy]:
        """Those that the shapes of the loops suggest, the likeliest first."""
        ours, theirs = loops_of(self.source), loops_of(self.target)
        if len(ours) > len(theirs):
            idle = [loop.head for loop in ours if _could_be_deleted(loop)]
            guesses = combinations(idle, len(ours) - len(theirs))
            for deleted in islice(guesses, _MOST_GUESSES_AT_DELETED):
                yield Strategy(has_bounds=True, deleted=deleted)
        if not (ours and theirs):
            yield from [Strategy()] if self._is_recursive else ()
            return
        trips = _unrolled_by(ours, theirs)
        if max(loop.length for loop in theirs) > 1.5 * max(loop.length for loop in ours):
            yield from (Strategy(trips), Strategy(trips, has_bounds=True))
        # A register can stand for a place in memory only after the first store to that place.
        if keeps_a_store_back := _stores_in(ours) > _stores_in(theirs):
            yield Strategy(peels=True)
        # A new flag, such as nuw on the counter, can only be justified by a bound.
        if _flags_in(theirs) <= _flags_in(ours):
            yield Strategy()
        yield Strategy(has_bounds=True)
        if self.target.length > self.source.length:
            yield Strategy(trips, has_bounds=True)
        if any(loop.body for loop in theirs):
            yield Strategy(has_bounds=True, cuts_after_test=True)
        if keeps_a_store_back:
            yield Strategy(has_bounds=True, peels=True)


def _anything_for(argument: Argument) -> Argument:
    any_set = typed(AnySet(Numbers.every(argument.width)), argument.type)
    poison = typed(poison_for(argument.name, argument.width), argument.type)
    return replace(argument, numbers=None, others=(poison, any_set))


def _unrolled_by(ours: Collection[Loop], theirs: Collection[Loop]) -> int:
    """At most how often the target may repeat a loop's body. Accesses and calls tell that best."""

    def effects(loop: Loop) -> int:
        return sum(isinstance(s, steps.Read | steps.Write | steps.Emit) for s in loop.steps())

    if fewest := min(map(effects, ours)):
        trips = ceil(max(map(effects, theirs)) / fewest)
    else:
        trips = round(2 * max(loop.length for loop in theirs) / min(loop.length for loop in ours))
    return min(_MOST_TRIPS, max(2, trips))


def _flags_in(loops: Collection[Loop]) -> set[str]:
    ops = (step.op for loop in loops for step in loop.steps())
    return {flag for op in ops if isinstance(op, Op) for flag in op.flags}


def _stores_in(loops: Collection[Loop]) -> int:
    return len({step for loop in loops for step in loop.steps() if isinstance(step, steps.Write)})


def _could_be_deleted(loop: Loop) -> bool:
    is_silent = not any(isinstance(step, steps.Emit) for step in loop.steps())
    return is_silent and (loop.is_counted or loop.progress is not Progress.NOTHING)


def _locals_of_one_name(source: Executable, target: Executable) -> dict[Op, Hashable]:
    """A guess at counterparts: a key for each op that allocates, if the other side has its like."""
    sides: list[dict[Op, Hashable]] = []
    for side in (source, target):
        keys, seen = dict[Op, Hashable](), Counter[str]()
        for step in side.steps_of(steps.Allocate):
            if isinstance(step.op, Op):
                # Passes renumber the values that have no name, so those go by their order.
                name = step.name.rstrip("0123456789")
                keys[step.op] = "local", name, seen[name]
                seen[name] += 1
        sides.append(keys)
    common = set(sides[0].values()) & set(sides[1].values())
    return {op: key for keys in sides for op, key in keys.items() if key in common}
