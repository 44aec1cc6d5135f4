"""The behaviors of a program on one input, where its sets are far too large to write out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import z3

from ukernel.engines.budget import Budget, Limit
from ukernel.engines.enumerator.replay import replay
from ukernel.engines.findings import BehaviorSet, with_causes
from ukernel.engines.plan import Executable
from ukernel.engines.solver.game import Win
from ukernel.engines.solver.images import Images
from ukernel.engines.solver.inputs import Unknowns
from ukernel.engines.solver.oracle import Oracle, Undecided
from ukernel.engines.solver.runs import Outcome, Symbol
from ukernel.engines.solver.search import OUT_OF_BUDGET
from ukernel.engines.solver.terms import Formula, Term, occurring
from ukernel.engines.solver.witnesses import behavior_of, witness_of
from ukernel.semantics.behaviors import Behavior, UndefinedBehavior
from ukernel.semantics.inputs import Domain
from ukernel.semantics.values import Number, OneOf, Poison, Scalar, from_numbers

# So many behaviors of one outline are listed singly.
_FEW = 16


def describe(executable: Executable, input: Domain, budget: Budget, work: int) -> BehaviorSet:
    try:
        return _Description(executable, input, budget, Oracle(work)).behaviors()
    except Undecided:
        return BehaviorSet(limit=OUT_OF_BUDGET)


class _Description:
    """An execution is fixed by its choices. Its picks only say what sets its values are."""

    def __init__(
        self, executable: Executable, input: Domain, budget: Budget, oracle: Oracle
    ) -> None:
        self.executable = executable
        self.budget = budget
        self.oracle = oracle
        self.terms = oracle.terms
        self.images = Images(oracle)
        self.unknowns = Unknowns(input, oracle)
        self.run = self.unknowns.run(executable, budget, budget.unrolling, absorbs=True)
        self.inexact = False

    def behaviors(self) -> BehaviorSet:
        found: list[Behavior] = []
        limit, no_ub_yet = None, self.terms.true
        for outcome in self.run.outcomes:
            # If any pick is UB the execution is, whatever other picks would go on to do.
            reached = self._for_some(self.run.tested, outcome.guard)
            condition = self.terms.all([no_ub_yet, reached])
            if isinstance(outcome.ending, UndefinedBehavior):
                no_ub_yet = self.terms.all([no_ub_yet, self.terms.no(reached)])
            if not self._is_possible(condition):
                continue
            if isinstance(outcome.ending, Limit):
                limit = outcome.ending
                continue
            for narrower, poisoned in self._by_poison(condition, outcome.shown):
                found += self._behaviors_of(outcome, narrower, poisoned)
        return BehaviorSet(found, limit, self.inexact)

    def _for_some(self, picks: Sequence[Term], formula: Formula) -> Formula:
        """That some picks make the formula true, as a condition on the choices."""
        if not occurring(self.run.choices, formula):
            return self.terms.true if self._is_possible(formula) else self.terms.false
        picks = occurring(picks, formula)
        return z3.Exists(picks, formula) if picks else formula

    def _is_possible(self, formula: Formula) -> bool:
        return self.oracle.model(formula) is not None

    def _by_poison(
        self, condition: Formula, symbols: Sequence[Symbol]
    ) -> Iterator[tuple[Formula, set[Symbol]]]:
        """Split the executions by which of the values are poison."""
        splits: list[tuple[Formula, set[Symbol]]] = [(condition, set())]
        for symbol in symbols:
            poison = self._for_some([*symbol.picks, *self.run.tested], symbol.poison)
            ways = [(poison, {symbol}), (self.terms.no(poison), set())]
            splits = [
                (both, poisoned | more)
                for so_far, poisoned in splits
                for way, more in ways
                if self._is_possible(both := self.terms.all([so_far, way]))
            ]
        return iter(splits)

    def _behaviors_of(
        self, outcome: Outcome, condition: Formula, poisoned: set[Symbol]
    ) -> list[Behavior]:
        symbols = [symbol for symbol in outcome.shown if symbol not in poisoned]
        chosen = [symbol for symbol in symbols if occurring(self.run.choices, symbol.bits)]
        self.inexact |= any(
            sum(bool(s.picks) for s in struct) > 1 for struct in self._structs(outcome)
        )
        values: dict[Symbol, Scalar] = {symbol: Poison(symbol.bits.size()) for symbol in poisoned}
        # The guard says which numbers the tests for UB saw, and values may be made of those.
        known = self.terms.all([condition, outcome.guard])
        plain = [symbol for symbol in chosen if not occurring(symbol.picks, symbol.bits)]
        combinations = (
            self.images.few([symbol.bits for symbol in plain], known, _FEW) if plain else None
        )
        for symbol in symbols:
            if combinations is None or symbol not in plain:
                numbers, exact = self.images.of(symbol.bits, known)
                is_choice = symbol in plain and numbers.count > 1
                values[symbol] = OneOf(numbers) if is_choice else from_numbers(numbers)
                self.inexact |= not exact or (
                    symbol in chosen and symbol not in plain and numbers.count > 1
                )
        if combinations is None:
            self.inexact |= not self._are_independent(
                [s for s in plain if isinstance(values[s], OneOf)], known
            )
        example = self._example(outcome, known, poisoned)
        found = []
        for combination in combinations or [()]:
            values |= {
                s: Number(n, s.bits.size()) for s, n in zip(plain, combination, strict=False)
            }
            behavior = behavior_of(outcome, values.__getitem__, self.run.sizes)
            found.append(with_causes(behavior, example) if example else behavior)
        return found

    def _structs(self, outcome: Outcome) -> Iterator[list[Symbol]]:
        """The groups of fields that share picks, whose combinations a behavior cannot show."""
        by_picks: dict[int, list[Symbol]] = {}
        for symbol in outcome.shown:
            for pick in occurring(symbol.picks, symbol.bits):
                by_picks.setdefault(pick.get_id(), []).append(symbol)
        return iter(by_picks.values())

    def _are_independent(self, symbols: Sequence[Symbol], condition: Formula) -> bool:
        terms = [symbol.bits for symbol in symbols] + [condition]
        uses = [choice.get_id() for term in terms for choice in occurring(self.run.choices, term)]
        return len(symbols) < 2 or len(uses) == len(set(uses))

    def _example(
        self, outcome: Outcome, condition: Formula, poisoned: set[Symbol]
    ) -> Behavior | None:
        """One such execution, replayed to learn where its poison and its UB come from."""
        if not poisoned and not isinstance(outcome.ending, UndefinedBehavior):
            return None
        model = self.oracle.model(condition, *(symbol.poison for symbol in poisoned))
        if model is None:
            return None
        witness = witness_of(Win(model, [[]]), [], self.unknowns, self.run)
        domain, work = self.unknowns.domain, self.budget.sampling
        return next(
            iter(
                replay(
                    self.executable, domain, witness.choices, dict(witness.hints), self.budget, work
                )
            ),
            None,
        )
