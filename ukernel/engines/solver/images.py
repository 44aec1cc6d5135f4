"""The image of a term: the set of numbers that it can be, as spans and a bit pattern."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from random import Random

import z3

from ukernel.engines.solver.cegis import Claim
from ukernel.engines.solver.oracle import Oracle, Undecided
from ukernel.engines.solver.search import decide
from ukernel.engines.solver.skolem_candidates import SkolemCandidates
from ukernel.engines.solver.terms import Formula, Term, number_in, same, substitute, variables_in
from ukernel.semantics.numbers import Numbers, Span

# A set that fits no spans and pattern is listed, if it has at most so many numbers.
_MOST_LISTED = 600
_MOST_ASKED_FOR = 70
_MOST_SPANS = 4


class Images:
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
        for tries in count():
            if len(found) > _MOST_LISTED:
                return None
            if tries > 8 * len(found) + 64:
                break
            picks = [self.terms.constant(random.getrandbits(v.size()), v.size()) for v in variables]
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
        free = [variable for variable in variables_in(formula) if not same(variable, wanted)]
        claim = Claim(self.terms.member(wanted, numbers), formula, [wanted], [], [], free)
        win = decide(SkolemCandidates(claim, self.oracle, [(term, wanted)], {}).game())
        return None if win is None else number_in(win.model, wanted)
