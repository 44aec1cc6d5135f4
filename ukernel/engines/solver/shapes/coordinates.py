"""From the position of an element in its object to its coordinates, and from those to a loop's.

A position is a sum of products of indices and strides, and products are what a solver is worst at.
So each stride of an object is a variable of its own, and a coordinate is read off the position as
the factor of that variable. Only a reshape, which makes up new strides, calls for a division.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import z3

from ukernel.engines.solver.terms import Formula, Term, Terms, occurring, same, substitute
from ukernel.ir.types import Type
from ukernel.records import record

Coordinates = Sequence[Term]


@record(eq=False)
class Frame:
    """The shape that an object was made in. Its `strides` are variables."""

    terms: Terms
    element: Type
    sizes: Sequence[Term]
    strides: Sequence[Term]

    @property
    def true_strides(self) -> list[Term]:
        one = self.terms.constant(1, 64)
        after = (self.sizes[axis + 1 :] for axis in range(len(self.strides)))
        return [z3.simplify(prod(each, start=one)) for each in after]

    def holds(self, at: Coordinates) -> Formula:
        return are_below(self.terms, at, self.sizes)

    def position_of(self, at: Coordinates) -> Term:
        steps = (each * stride for each, stride in zip(at, self.true_strides, strict=True))
        return sum(steps, self.terms.constant(0, 64))

    def by_division(self, position: Term) -> Coordinates:
        rest, found = substitute(position, self.strides, self.true_strides), list[Term]()
        for size in reversed(self.sizes[1:]):
            # Written so, the quotients cancel out if the coordinates become a position again.
            found.insert(0, rest - z3.UDiv(rest, size) * size)
            rest = z3.UDiv(rest, size)
        return [rest, *found][: len(self.sizes)]


def are_below(terms: Terms, indices: Sequence[Term], sizes: Sequence[Term]) -> Formula:
    return terms.all(map(z3.ULT, indices, sizes))


def as_linear(terms: Terms, term: Term, variables: Sequence[Term]) -> tuple[list[Term], Term]:
    """A factor for each variable, and the rest, which add up to the term whatever it is."""
    zero, known = terms.constant(0, 64), dict[int, list[Term]]()

    def parts(term: Term) -> list[Term]:
        if term.get_id() not in known:
            known[term.get_id()] = split(term)
        return known[term.get_id()]

    def split(term: Term) -> list[Term]:
        if any(same(term, each) for each in variables):
            return [*(terms.constant(same(term, each), 64) for each in variables), zero]
        children = term.children() if occurring(variables, term) else []
        match term.decl().kind() if children else None:
            case z3.Z3_OP_BADD:
                return [sum(each, zero) for each in zip(*map(parts, children), strict=True)]
            case z3.Z3_OP_BSUB:
                return [a - b for a, b in zip(*map(parts, children), strict=True)]
            case z3.Z3_OP_ITE:
                arms = zip(*map(parts, children[1:]), strict=True)
                return [terms.if_else(children[0], a, b) for a, b in arms]
            case z3.Z3_OP_BMUL:
                varying = next(at for at, each in enumerate(children) if occurring(variables, each))
                inner = parts(children.pop(varying))
                return [prod(children, start=each) for each in inner]
        return [*[zero] * len(variables), term]

    *factors, rest = map(z3.simplify, parts(term))
    return factors, rest


def is_number(term: Term, number: int) -> bool:
    return bool(z3.is_bv_value(term) and term.as_long() == number)


@record(eq=False)
class Stepping:
    """How one loop of a nest moves a place: its coordinate `axis` is `start + index * step`."""

    axis: int | None
    start: Term
    step: Term

    def last_index_at(self, at: Coordinates, trips: Term) -> Term:
        """The last index that could lead to these coordinates. Whether it does is not checked."""
        if self.axis is None:
            return trips - 1
        distance = at[self.axis] - self.start
        if is_number(self.step, 1):
            return distance
        return z3.If(self.step == 0, trips - 1, distance / self.step)


def steppings(terms: Terms, place: Coordinates, point: Sequence[Term]) -> list[Stepping] | None:
    """One for each loop. None unless each loop moves one coordinate of its own, or none."""
    zero = terms.constant(0, 64)
    found = [Stepping(None, zero, zero)] * len(point)
    for axis, coordinate in enumerate(place):
        factors, start = as_linear(terms, coordinate, point)
        moving = [loop for loop, factor in enumerate(factors) if not is_number(factor, 0)]
        if moving[1:] or any(occurring(point, each) for each in (*factors, start)):
            return None
        for loop in moving:
            if found[loop].axis is not None:
                return None
            found[loop] = Stepping(axis, start, factors[loop])
    return found
