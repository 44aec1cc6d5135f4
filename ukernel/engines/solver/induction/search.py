"""Looks for a proof by induction in a few ways and, failing that, for inputs that may be faults."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.findings import PairedLoops
from ukernel.engines.partial_undef import with_any_set
from ukernel.engines.solver.induction.houdini import Houdini, Strategy
from ukernel.engines.solver.induction.leads import leads
from ukernel.engines.solver.induction.proof import Proof, Sides, Step, check
from ukernel.engines.solver.induction.recursion import is_plainly_recursive
from ukernel.engines.solver.induction.segments import loops_of
from ukernel.engines.solver.induction.state import NoProof
from ukernel.engines.solver.induction.wording import paired_calls, paired_loops
from ukernel.engines.solver.open_world.environment import Environment
from ukernel.engines.solver.open_world.world import World
from ukernel.engines.solver.oracle import Oracle, Undecided, consult
from ukernel.inputs.arguments import AnySet, Argument, Special, poison_for
from ukernel.inputs.domain import Domain
from ukernel.semantics import steps
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Undefined, typed

_MOST_TRIPS = 8
_MOST_LEADS = 2


@dataclass(frozen=True)
class Result:
    """A proof has the loops that it pairs. A lead is one input, with a guess at its trips."""

    proof: tuple[PairedLoops, ...] = ()
    leads: tuple[tuple[Domain, int], ...] = ()


@dataclass(frozen=True)
class Induction:
    """`chosen` are the inputs that a user named, and `excluded` the values that one ruled out."""

    source: Executable
    target: Executable
    domain: Domain
    budget: Budget
    excluded: Collection[Special]
    chosen: Collection[str]
    is_open: bool

    @property
    def _is_recursive(self) -> bool:
        return is_plainly_recursive(self.source, self.target)

    def sides(self, oracle: Oracle, cuts_after_test: bool = False) -> Sides:
        domain, own = self.domain, self.domain.passed_by_value
        given = replace(domain, arguments=tuple(own), buffers=(), scripts=())
        given = with_any_set(given, [each.name for each in own if each.name not in self.chosen])
        if self._is_recursive:
            given = given.with_arguments(map(_anything_for, given.arguments))
        # A loop may store poison, even if the caller passes none.
        has_sets = self._is_recursive or Undefined not in self.excluded
        environment = Environment(oracle, has_sets, has_poison=True)
        return Sides(
            World(self.source, self.target, given, environment), self.budget, cuts_after_test
        )

    def is_counted_out(self) -> bool:
        """Whether the source's loops plainly end after a few trips, whatever the input."""

        def ask(oracle: Oracle) -> bool:
            step = Step(self.sides(oracle), Proof())
            before = max((len(each.paths.decisions) for each in step.segment(0)), default=0)
            for number in range(1, self.budget.unrolling):
                arrivals = step.segment(number)
                if not arrivals or any(len(each.paths.decisions) > before + 1 for each in arrivals):
                    return not arrivals
            return False

        with suppress(NoProof):
            return not self._is_recursive and consult(self.budget.solving // 10, ask)
        return False

    def search(self) -> Result:
        return consult(self.budget.solving, self._search)

    def _search(self, oracle: Oracle) -> Result:
        bounded: list[Sides] = []
        with oracle.at_most(oracle.meter.left * 3 // 4):
            for strategy in self._strategies():
                with suppress(NoProof, Undecided), oracle.at_most(oracle.meter.left * 2 // 3):
                    sides = self.sides(oracle, strategy.cuts_after_test)
                    bounded += [sides] if strategy.has_bounds else []
                    Houdini(sides, strategy).search(proof := Proof())
                    hypotheses = [h for h in check(sides, proof) if not h.proof.is_first_trip]
                    pairs = [*map(paired_loops, hypotheses)]
                    pairs += [paired_calls(self.source, self.target)] if sides.is_recursive else []
                    # With no pair, no loop is ever entered, which unrolling will show.
                    return Result(tuple(dict.fromkeys(pairs)))
        found = (lead for sides in bounded[:1] for lead in leads(sides, self.is_open))
        return Result(leads=tuple(islice(found, _MOST_LEADS)))

    def _strategies(self) -> Iterator[Strategy]:
        ours, theirs = ([loop.length for loop in loops_of(s)] for s in (self.source, self.target))
        if not (ours and theirs):
            yield Strategy()
            return
        trips = min(_MOST_TRIPS, max(2, round(2 * max(theirs) / min(ours))))
        if max(theirs) > 1.5 * max(ours):
            yield Strategy(trips)
        yield Strategy()
        yield Strategy(has_bounds=True)
        if self.target.length > self.source.length:
            yield Strategy(trips, has_bounds=True)
        if any(loop.body for loop in loops_of(self.target)):
            yield Strategy(has_bounds=True, cuts_after_test=True)
        if _stores_in_loops(self.source) > _stores_in_loops(self.target):
            yield Strategy(has_bounds=True, peels=True)


def _anything_for(argument: Argument) -> Argument:
    any_set = typed(AnySet(Numbers.every(argument.width)), argument.type)
    return replace(
        argument,
        numbers=None,
        others=(typed(poison_for(argument.name, argument.width), argument.type), any_set),
    )


def _stores_in_loops(side: Executable) -> int:
    nodes = {node for loop in loops_of(side) for node in loop.nodes}
    return sum(isinstance(step, steps.Write) for node in nodes for step in node.steps)
