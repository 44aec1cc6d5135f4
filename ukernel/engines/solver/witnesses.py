"""Turns a model into a witness, after shrinking its numbers by binary search."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

import z3

from ukernel.engines.findings import Witness
from ukernel.engines.limits import Limit
from ukernel.engines.solver.cegis import Game, Win
from ukernel.engines.solver.inputs import SymbolicInput
from ukernel.engines.solver.oracle import Undecided
from ukernel.engines.solver.runs import Outcome, Run, SolverValue
from ukernel.engines.solver.terms import Formula, Term, holds_in, number_in, substitute, subterms
from ukernel.semantics.behaviors import Behavior, Outline
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Poison, Scalar, from_numbers


class ModelShrinker:
    """Plays the game again and again under ever tighter constraints, and keeps the last win."""

    def __init__(self, game: Game, win: Win, signed: bool) -> None:
        self.play = game.rematches()
        self.win = win
        self.signed = signed
        self.kept: list[Formula] = []

    def simplify(self, unknowns: SymbolicInput, target: Run) -> Win:
        oracle = unknowns.oracle
        with suppress(Undecided), oracle.at_most(oracle.meter.limit // 4):
            for chosen in (chosen for others in unknowns.others for chosen in others):
                if self._try(is_plain := z3.Not(chosen)):
                    self.kept.append(is_plain)
            numbers = [number for number in unknowns.numbers if not z3.is_bv_value(number)]
            if len(numbers) > 1:
                # If this proves hard, something is left for making the others 0.
                with suppress(Undecided), oracle.at_most(oracle.meter.left * 2 // 3):
                    self._shrink(numbers)
            for number in numbers:
                self._shrink([number])
            shown = [symbol.bits for symbol in outcome_in(self.win.model, target).shown]
            for term in [*(bits for _, bits in target.frozen[:2]), *shown[-2:]]:
                self._shrink([term], roughly=True)
        return self.win

    def _try(self, constraint: Formula) -> bool:
        if holds_in(self.win.model, constraint):
            return True
        win = self.play(*self.kept, constraint)
        self.win = win or self.win
        return win is not None

    def _shrink(self, terms: Sequence[Term], roughly: bool = False) -> None:
        """Make the largest magnitude among the terms as small as it can be, or just small."""
        width = max(term.size() for term in terms) + 1
        sizes, low = [self._magnitude(term, width) for term in terms], 0

        def at_most(bound: int) -> Formula:
            return z3.And(*(z3.ULE(size, bound) for size in sizes))

        def reached() -> int:
            return max(number_in(self.win.model, size) for size in sizes)

        def search(choose: Callable[[int], int | None]) -> None:
            """Asks about one bound after another, each chosen from the largest one left."""
            nonlocal low
            while low < (top := reached()) and (bound := choose(top - 1)) is not None:
                low = low if self._try(at_most(bound)) else bound + 1

        try:
            for bound in (0, 1, 4, 16):
                if bound >= reached() or self._try(at_most(bound)):
                    break
                low = bound + 1
            # A fault at a boundary often has a single input, which one question reveals.
            if not roughly and low < reached() and self._try(at_most(reached() - 1)):
                search(lambda high: _round_between(low, high))
                search(lambda high: (low + high) // 2)
        finally:
            self.kept.append(at_most(reached()))

    def _magnitude(self, term: Term, width: int) -> Term:
        """As `Domain.magnitude` orders numbers."""
        if not self.signed:
            return z3.ZeroExt(width - term.size(), term)
        wide = z3.SignExt(width - term.size(), term)
        return z3.If(wide > 0, 2 * wide - 1, -2 * wide)


def _round_between(low: int, high: int) -> int | None:
    """The middle one of the bounds in this range that are at or just below a power of two.

    Most faults begin at such a number, and there are far fewer of them to search among.
    """
    near = ((1 << bits) - less for bits in range(3, high.bit_length() + 1) for less in (2, 1, 0))
    bounds = [bound for bound in near if low <= bound <= high]
    return bounds[len(bounds) // 2] if bounds else None


def outcome_in(model: z3.ModelRef, run: Run) -> Outcome:
    return next(outcome for outcome in run.outcomes if holds_in(model, outcome.guard))


def behavior_of(outcome: Outcome, scalar: Callable[[SolverValue], Scalar]) -> Behavior:
    assert not isinstance(outcome.ending, Limit)
    events = tuple(
        each
        for event in outcome.events
        for callee, outline in [event.kind]
        for each in outline.events(callee, map(scalar, event.arguments), event.will_return)
    )
    if isinstance(outcome.ending, Outline):
        return Behavior(events, outcome.ending.returns(map(scalar, outcome.values)))
    return Behavior(events, outcome.ending)


def witness_of(win: Win, revealed: Sequence[Term], unknowns: SymbolicInput, run: Run) -> Witness:
    model = win.model
    outcome = outcome_in(model, run)

    def copies(term: Term) -> list[Term]:
        return [substitute(term, revealed, revelation) for revelation in win.revelations]

    def scalar(symbol: SolverValue) -> Scalar:
        width = symbol.bits.size()
        if any(holds_in(model, poison) for poison in copies(symbol.poison)):
            return Poison(width)
        return from_numbers(Numbers.of(width, (number_in(model, b) for b in copies(symbol.bits))))

    frozen = [bits for guard, bits in run.frozen if holds_in(model, guard)]
    hints = defaultdict(set)
    if run.trails:
        parts = (term for value in outcome.shown for term in (value.bits, value.poison))
        shown = [copy for term in parts for copy in copies(term)]
        for term in subterms([outcome.guard, *frozen, *shown]):
            if z3.is_bv(term):
                hints[term.size()].add(number_in(model, term))
    return Witness(
        unknowns.input_in(model),
        behavior_of(outcome, scalar),
        tuple(number_in(model, bits) for bits in frozen),
        tuple((width, frozenset(numbers)) for width, numbers in hints.items()),
    )
