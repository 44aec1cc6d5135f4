"""A domain of inputs as variables, and a run of a program on them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod

import z3

from ukernel.engines.budget import Budget, Meter
from ukernel.engines.interpreter import Interpreter
from ukernel.engines.plan import Executable
from ukernel.engines.solver.oracle import Oracle
from ukernel.engines.solver.paths import Paths
from ukernel.engines.solver.runs import Run, Symbol, Trail
from ukernel.engines.solver.terms import Formula, Term, holds_in, number_in
from ukernel.semantics.inputs import Argument, Domain, Input
from ukernel.semantics.values import Number, Poison, Scalar, Undefined

# Past this many mixtures of defined and undefined arguments, they are asked about all at once.
_MOST_CASES = 16


class Unknowns:
    """One input of a domain, whichever it may be."""

    def __init__(self, domain: Domain, oracle: Oracle) -> None:
        self.domain = domain
        self.oracle = oracle
        self.trails: dict[int, Trail] = {}
        self.assumptions = oracle.terms.true
        self.variables: list[Term] = []
        self.numbers: list[Term] = []
        # For each argument, when it is each of its values that are not plain numbers.
        self.others: list[list[Formula]] = []
        self.arguments = [self._declare(*numbered) for numbered in enumerate(domain.arguments)]

    def _variable(self, width: int) -> Term:
        self.variables.append(self.oracle.variable(width))
        return self.variables[-1]

    def _declare(self, place: int, argument: Argument) -> Symbol:
        terms, width, numbers = self.oracle.terms, argument.type.width, argument.numbers
        if numbers is None or numbers.count == 1:
            bits = terms.constant(numbers.spans[0][0] if numbers else 0, width)
        else:
            bits = self._variable(width)
            self.assumptions = terms.all([self.assumptions, terms.member(bits, numbers)])
        self.numbers.append(bits)
        self.others.append([])
        symbol, none_yet = Symbol(bits, terms.false), terms.true
        for other in argument.others:
            last_resort = numbers is None and other is argument.others[-1]
            flag = terms.true if last_resort else terms.is_set(self._variable(1))
            chosen, none_yet = terms.all([none_yet, flag]), terms.all([none_yet, terms.no(flag)])
            self.others[-1].append(chosen)
            if isinstance(other, Poison):
                symbol = replace(symbol, poison=chosen)
            else:
                pick = self.oracle.variable(width)
                self.trails[pick.get_id()] = (place,)
                least = terms.constant(other.numbers.spans[0][0], width)
                member = terms.if_else(terms.member(pick, other.numbers), pick, least)
                bits = terms.if_else(chosen, member, symbol.bits)
                symbol = Symbol(bits, symbol.poison, (*symbol.picks, pick))
        return symbol

    def run(self, executable: Executable, budget: Budget, unrolling: int, absorbs: bool) -> Run:
        meter = Meter(budget.term_building)
        run = Run(self.oracle, meter, self.assumptions, unrolling, self.trails, absorbs)
        Interpreter[Symbol](executable, budget, meter).run(Paths(run), self.arguments)
        return run

    def input_in(self, model: z3.ModelRef) -> Input:
        def value(argument: Argument, bits: Term, others: list[Formula]) -> Scalar:
            pairs = zip(argument.others, others, strict=True)
            number = Number(number_in(model, bits), argument.type.width)
            return next((other for other, chosen in pairs if holds_in(model, chosen)), number)

        return self.domain.input(map(value, self.domain.arguments, self.numbers, self.others))


def cases_of(domain: Domain) -> Iterator[Domain]:
    """Domains that together cover this one, from plain numbers to undefined values.

    Each is easier to ask about than the whole, and a fault shows first in the simplest.
    """
    defined = domain.with_arguments(argument.without(Undefined) for argument in domain.arguments)
    plain = defined.with_arguments(argument.without(Poison) for argument in defined.arguments)
    yield from (case for case in dict.fromkeys([plain, defined]) if case.size)
    ways = [
        [(0, base)] * bool(base.size)
        + [(1, base.only(o)) for o in argument.others if isinstance(o, Undefined)]
        for argument, base in zip(domain.arguments, defined.arguments, strict=True)
    ]
    if prod(map(len, ways)) > _MOST_CASES:
        yield domain
        return
    for way in sorted(product(*ways), key=lambda way: sum(undefined for undefined, _ in way)):
        if any(undefined for undefined, _ in way):
            yield domain.with_arguments(argument for _, argument in way)
