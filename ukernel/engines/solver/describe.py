"""The behaviors of a program on one input, where its sets are far too large to write out."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from operator import eq
from random import Random

import z3

from ukernel.engines.budget import Budget
from ukernel.engines.enumerator.replay import replay
from ukernel.engines.executable import Executable
from ukernel.engines.findings import BehaviorSet, is_family, with_causes
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.solver.cegis import Claim, Win
from ukernel.engines.solver.inputs import SymbolicInput
from ukernel.engines.solver.oracle import Oracle, Undecided, consult
from ukernel.engines.solver.runs import Outcome, SolverValue
from ukernel.engines.solver.search import decide
from ukernel.engines.solver.skolem_candidates import SkolemCandidates
from ukernel.engines.solver.terms import (
    Formula,
    Term,
    number_in,
    occurring,
    substitute,
    variables_in,
)
from ukernel.engines.solver.witnesses import behavior_of, witness_of
from ukernel.inputs.domain import Domain
from ukernel.semantics.behaviors import Behavior, UndefinedBehavior
from ukernel.semantics.numbers import Numbers, Span
from ukernel.semantics.refinement import allows
from ukernel.semantics.values import Number, OneOf, Poison, Scalar, from_numbers, width_of

_Values = Sequence[SolverValue]
# Some executions, and the values that are poison in them.
_Split = tuple[Formula, set[SolverValue]]

# So many behaviors of one outline are listed singly.
_FEW = 16
# A set that fits no spans and pattern is listed, if it has at most so many numbers.
_MOST_LISTED = 600
_MOST_ASKED_FOR = 70
_MOST_SPANS = 4


def describe(executable: Executable, input: Domain, budget: Budget, work: int) -> BehaviorSet:
    try:
        description = partial(_Description, executable, input, budget)
        return consult(work, lambda oracle: description(oracle).behaviors())
    except Undecided:
        return BehaviorSet(limit=Limit(Reason.SOLVER_OUT_OF_BUDGET))


class _Description:
    """An execution is fixed by its choices. Its picks only say what sets its values are."""

    def __init__(
        self, executable: Executable, input: Domain, budget: Budget, oracle: Oracle
    ) -> None:
        self.executable = executable
        self.budget = budget
        self.oracle = oracle
        self.terms = oracle.terms
        self.images = _Images(oracle)
        self.unknowns = SymbolicInput(input, oracle)
        self.run = self.unknowns.run(executable, budget, budget.unrolling, absorbs=True)
        self.inexact = False

    def behaviors(self) -> BehaviorSet:
        found: list[Behavior] = []
        limit, no_ub_yet = None, self.terms.true
        for outcome in self.run.outcomes:
            # If any pick is UB the execution is, whatever other picks would go on to do.
            reached = self._for_some([*self.run.tested.values()], outcome.guard)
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
        found = self._each_once(list(dict.fromkeys(found)))
        return BehaviorSet(found, limit, self.inexact)

    def _each_once(self, found: list[Behavior]) -> list[Behavior]:
        """Several paths may give one behavior. Families that only overlap cannot be counted."""
        shared = [
            (family, other)
            for family in filter(is_family, found)
            for other in found
            if other is not family and self._overlap(family, other)
        ]
        doubles = {other for family, other in shared if allows(family, other)}
        self.inexact |= any(doubles.isdisjoint(pair) for pair in shared)
        return [behavior for behavior in found if behavior not in doubles]

    def _overlap(self, a: Behavior, b: Behavior) -> bool:
        ours, theirs = a._scalars(), b._scalars()
        is_alike = [*map(width_of, ours)] == [*map(width_of, theirs)]
        return is_alike and a._with_scalars(theirs) == b and all(map(self._may_equal, ours, theirs))

    def _may_equal(self, a: Scalar, b: Scalar) -> bool:
        if isinstance(a, OneOf) and isinstance(b, OneOf):
            number = self.oracle.variable(a.numbers.width)
            both = (self.terms.member(number, each.numbers) for each in (a, b))
            return self._is_possible(self.terms.all(both))
        a, b = (b, a) if isinstance(b, OneOf) else (a, b)
        return b in a.numbers if isinstance(a, OneOf) and isinstance(b, Number) else a == b

    def _for_some(self, picks: Sequence[Term], formula: Formula) -> Formula:
        """That some picks make the formula true, as a condition on the choices."""
        if not occurring(self.run.choices, formula):
            return self.terms.true if self._is_possible(formula) else self.terms.false
        picks = occurring(picks, formula)
        return z3.Exists(picks, formula) if picks else formula

    def _is_possible(self, formula: Formula) -> bool:
        return self.oracle.model(formula) is not None

    def _by_poison(self, condition: Formula, symbols: _Values) -> list[_Split]:
        """Split the executions by which of the values are poison."""
        splits: list[_Split] = [(condition, set())]
        for symbol in symbols:
            poison = self._for_some([*symbol.picks, *self.run.tested.values()], symbol.poison)
            ways = [(poison, {symbol}), (self.terms.no(poison), set())]
            splits = [
                (both, poisoned | more)
                for so_far, poisoned in splits
                for way, more in ways
                if self._is_possible(both := self.terms.all([so_far, way]))
            ]
        return splits

    def _behaviors_of(
        self, outcome: Outcome, condition: Formula, poisoned: set[SolverValue]
    ) -> list[Behavior]:
        symbols = [symbol for symbol in outcome.shown if symbol not in poisoned]
        # A behavior cannot show which fields of a struct go together.
        self.inexact |= _share([occurring(symbol.picks, symbol.bits) for symbol in symbols])
        # The guard says which numbers the tests for UB saw, and values may be made of those.
        known = self.terms.all([condition, outcome.guard])
        deciders = [term for symbol in symbols for term in self._deciders(symbol)]
        combinations = self.images.few(deciders, known, _FEW) if deciders else [()]
        if combinations is None:
            each = [self._as_family(symbols, known)]
        else:
            each = [self._given(symbols, known, deciders, numbers) for numbers in combinations]
        poisons = {symbol: Poison(symbol.bits.size()) for symbol in poisoned}
        found = [behavior_of(outcome, (values | poisons).__getitem__) for values in each]
        example = self._example(outcome, known, poisoned)
        return [with_causes(behavior, example) for behavior in found] if example else found

    def _deciders(self, symbol: SolverValue) -> list[Term]:
        """The terms that settle which value it has in an execution: itself, if it is a number."""
        choices = occurring(self.run.choices, symbol.bits)
        return [symbol.bits] if choices and not occurring(symbol.picks, symbol.bits) else choices

    def _given(
        self, symbols: _Values, known: Formula, deciders: Sequence[Term], numbers: Sequence[int]
    ) -> dict[SolverValue, Scalar]:
        decided = {term.get_id(): number for term, number in zip(deciders, numbers, strict=True)}
        known = self.terms.all([known, *map(eq, deciders, numbers)])
        return {
            symbol: Number(decided[symbol.bits.get_id()], symbol.bits.size())
            if symbol.bits.get_id() in decided
            else from_numbers(self._image(symbol, known))
            for symbol in symbols
        }

    def _as_family(self, symbols: _Values, known: Formula) -> dict[SolverValue, Scalar]:
        """One line for many executions. It is exact if their choices do not bear on each other."""
        values: dict[SolverValue, Scalar] = {}
        uses = []
        for symbol in symbols:
            numbers, choices = self._image(symbol, known), occurring(self.run.choices, symbol.bits)
            values[symbol] = from_numbers(numbers)
            if choices and numbers.count > 1 and occurring(symbol.picks, symbol.bits):
                self.inexact = True
            elif choices and numbers.count > 1:
                values[symbol] = OneOf(numbers)
                uses.append(choices)
        self.inexact |= len(uses) > 1 and _share([*uses, occurring(self.run.choices, known)])
        return values

    def _image(self, symbol: SolverValue, known: Formula) -> Numbers:
        numbers, is_exact = self.images.of(symbol.bits, known)
        self.inexact |= not is_exact
        return numbers

    def _example(
        self, outcome: Outcome, condition: Formula, poisoned: set[SolverValue]
    ) -> Behavior | None:
        """One such execution, replayed to learn where its poison and its UB come from."""
        if not poisoned and not isinstance(outcome.ending, UndefinedBehavior):
            return None
        model = self.oracle.model(condition, *(symbol.poison for symbol in poisoned))
        if model is None:
            return None
        witness = witness_of(Win(model, [[]]), [], self.unknowns, self.run)
        domain, work = self.unknowns.domain, self.budget.sampling(self.executable)
        hints = dict(witness.hints)
        replayed = replay(self.executable, domain, witness.choices, hints, self.budget, work)
        return next(iter(replayed), None)


def _share(groups: Sequence[Sequence[Term]]) -> bool:
    """Whether some variable is in two of the groups."""
    ids = [variable.get_id() for group in groups for variable in group]
    return len(ids) != len(set(ids))


class _Images:
    """The image of a term is the set of numbers that it can be, as spans and a bit pattern."""

    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.terms = oracle.terms

    def few(
        self, terms: Sequence[Term], condition: Formula, most: int
    ) -> list[tuple[int, ...]] | None:
        """Every combination of numbers that the terms can be, unless there are more than `most`."""
        found: list[tuple[int, ...]] = []
        while (model := self.oracle.model(condition)) is not None:
            if len(found) == most:
                return None
            found.append(tuple(number_in(model, term) for term in terms))
            differs = self.terms.any(t != n for t, n in zip(terms, found[-1], strict=True))
            condition = self.terms.all([condition, differs])
        return found

    def of(self, term: Term, condition: Formula) -> tuple[Numbers, bool]:
        """A set with every number that the term can be, and whether it has no others."""
        width, simple = term.size(), z3.simplify(term)
        if z3.is_bv_value(simple):
            return Numbers.of(width, [simple.as_long()]), True
        if z3.is_const(simple) and z3.is_true(condition):
            return Numbers.every(width), True
        fixed, top = self._fixed_bits(term, condition), (1 << width) - 1
        nearest = partial(self._nearest, term, condition)
        spans: list[Span] = [(nearest(0, top), nearest(top, 0))]
        numbers = Numbers.within(width, spans, fixed)
        with suppress(Undecided), self.oracle.at_most(self.oracle.meter.left // 2):
            while len(spans) <= _MOST_SPANS:
                gap = self._gap(term, condition, numbers)
                if gap is None:
                    return numbers, True
                low, high = next(span for span in spans if span[0] < gap < span[1])
                spans.remove((low, high))
                spans += [(low, nearest(gap, low)), (nearest(gap, high), high)]
                numbers = Numbers.within(width, spans, fixed)
        with suppress(Undecided):
            if listed := self._listed(term, condition):
                return listed, True
        return Numbers.within(width, [(numbers.spans[0][0], numbers.spans[-1][1])], fixed), False

    def _listed(self, term: Term, condition: Formula) -> Numbers | None:
        """Seeded picks find most members of a small set at little cost, and the solver the rest."""
        variables, random = variables_in(z3.And(condition, term == term + 1)), Random(0)
        found: set[int] = set()
        widths = [variable.size() for variable in variables]
        for tries in count():
            self.oracle.require_budget()
            if len(found) > _MOST_LISTED:
                return None
            if tries > 8 * len(found) + 64:
                break
            picks = [self.terms.constant(random.getrandbits(width), width) for width in widths]
            if z3.is_true(z3.simplify(substitute(condition, variables, picks))):
                found.add(z3.simplify(substitute(term, variables, picks)).as_long())
        is_new = self.terms.all(term != number for number in found)
        rest = self.few([term], self.terms.all([condition, is_new]), _MOST_ASKED_FOR)
        return None if rest is None else Numbers.of(term.size(), [*found, *(n for (n,) in rest)])

    def _fixed_bits(self, term: Term, condition: Formula) -> int:
        model = self.oracle.model(condition)
        assert model is not None
        first, fixed = number_in(model, term), (1 << int(term.size())) - 1
        while (model := self.oracle.model(condition, (term ^ first) & fixed != 0)) is not None:
            fixed &= ~(number_in(model, term) ^ first)
        return fixed

    def _nearest(self, term: Term, condition: Formula, start: int, toward: int) -> int:
        """The first number from `start` to `toward` that the term can be. There must be one."""
        direction = 1 if toward >= start else -1
        distance = (term - start) * direction
        low, high = 0, abs(toward - start)
        while low < high:
            # The answer tends to lie at one end, so look there before halving.
            for bound in dict.fromkeys([high - 1, (low + high) // 2] if low else [0, high - 1]):
                if low <= bound < high:
                    model = self.oracle.model(condition, z3.ULE(distance, bound))
                    if model is None:
                        low = bound + 1
                    else:
                        high = number_in(model, distance)
        return start + direction * low

    def _gap(self, term: Term, condition: Formula, numbers: Numbers) -> int | None:
        """One of the numbers that the term cannot be, if there is one."""
        wanted = self.oracle.variable(term.size())
        formula = self.terms.all([condition, term == wanted])
        free = [variable for variable in variables_in(formula) if not variable.eq(wanted)]
        claim = Claim(self.terms.member(wanted, numbers), formula, [wanted], [], [], free)
        win = decide(SkolemCandidates(claim, self.oracle, [(term, wanted)], {}).game())
        return None if win is None else number_in(win.model, wanted)
