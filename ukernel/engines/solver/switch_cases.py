"""Splits a question by the cases of a large switch, or of a select that a pass has moved.

Each side merges the arms of a switch into one long choice, and the two seldom merge them in the
same order. Within one case, though, both choices fall away, and most of what is left is the same
term on both sides. The same goes for a select between two pointers where the other side has one
between two indices.
"""

from collections.abc import Sequence

import z3

from ukernel.engines.budget import Meter
from ukernel.engines.solver.terms import Formula, Terms, same, substitute

_FEWEST_CASES = 8
# Each case takes one pass over a formula that grows with the cases.
_COST_PER_PAIR = 50
_MOST_SELECTS = 3


class Switches:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._tests: dict[tuple[int, ...], Sequence[Formula]] = {}
        # The condition of each select, with the sides on which it chooses between pointers.
        self._selects: dict[int, tuple[Formula, set[bool]]] = {}

    def note(self, tests: Sequence[Formula]) -> None:
        """The test for each case, simplified."""
        if len(tests) >= _FEWEST_CASES:
            self._tests[tuple(test.get_id() for test in tests)] = tests

    def note_select(self, condition: Formula, is_source: bool, is_of_pointers: bool) -> None:
        test = z3.simplify(condition)
        if not (z3.is_true(test) or z3.is_false(test)):
            test = test.arg(0) if z3.is_not(test) else test
            _, sides = self._selects.setdefault(test.get_id(), (test, set()))
            sides.update([is_source] if is_of_pointers else [])

    def split(self, formula: Formula, meter: Meter) -> Formula | None:
        """The same question, as a choice among the cases of the largest switch that it is about."""
        terms = self._terms
        for tests in sorted(self._tests.values(), key=len, reverse=True):
            by_default = substitute(formula, tests, [terms.false] * len(tests))
            cost = _COST_PER_PAIR * len(tests) ** 2
            if not same(by_default, formula) and cost < meter.left // 2:
                meter.spend(cost)
                cases = [z3.And(test, _given(test, formula)) for test in tests]
                cases.append(z3.And(terms.no(terms.any(tests)), by_default))
                return terms.any(map(z3.simplify, cases))
        return self._by_selects(formula)

    def _by_selects(self, formula: Formula) -> Formula | None:
        terms, cases = self._terms, [formula]
        is_moved = any(len(sides) == 1 for _, sides in self._selects.values())
        if not is_moved or len(self._selects) > _MOST_SELECTS:
            return None
        for test, _ in self._selects.values():
            if not same(substitute(formula, [test], [terms.true]), formula):
                ways = (test, terms.true), (terms.no(test), terms.false)
                cases = [
                    terms.all([holds, z3.simplify(substitute(case, [test], [truth]))])
                    for case in cases
                    for holds, truth in ways
                ]
        return terms.any(cases) if cases[1:] else None


def _given(test: Formula, formula: Formula) -> Formula:
    """Where `x == 3` holds, 3 may stand for x."""
    is_equation = z3.is_eq(test) and z3.is_bv_value(test.arg(1))
    return substitute(formula, [test.arg(0)], [test.arg(1)]) if is_equation else formula
