"""Counterexample-guided inductive synthesis (CEGIS) of Skolem functions.

Refinement has nested quantifiers, which Z3 handles badly. It reads best as a game of four moves:

1. The challenger *gives* an input, and the target's choices, such as what a freeze returns.
2. The defender answers *early* with the source's choices.
3. The challenger *reveals* a pick from each undefined value that the target shows.
4. The defender answers *late* with picks from the source's.

We guess the defender's moves as terms over the challenger's, such as "pick what the target picked".
With those Skolem terms in place no quantifier is left, and Z3 looks for a challenge that beats
every guess. If there is none, the claim is proved. If there is one, a second query asks whether any
numbers answer it. If none do it is a real counterexample, and otherwise they suggest a new guess.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import z3

from ukernel.engines.solver.oracle import Oracle, Undecided
from ukernel.engines.solver.terms import (
    Formula,
    Term,
    holds_in,
    number_in,
    same,
    substitute,
    value_in,
)

# For a variable of the defender, the terms to try for it: the likeliest first, then more and more.
Candidates = Callable[[Term], Sequence[Sequence[Term]]]

_ROUNDS = 40
_WISHING_ROUNDS = 3
_EXAMPLES = 4


@dataclass
class Claim:
    """∀ given. assumptions → ∃ early. ∀ revealed. ∃ late. formula"""

    assumptions: Formula
    formula: Formula
    given: Sequence[Term]
    early: Sequence[Term]
    revealed: Sequence[Term]
    late: Sequence[Term]
    # Subformulas, one for each value shown. A `private` late move occurs in only one of them, so
    # each may be met by a different guess: n parts then need n guesses, and not every combination.
    parts: Sequence[Formula] = ()
    private: Sequence[Term] = ()
    # A partly undefined input is an unknown function from a *selector* to a member of its set.
    # This maps each selector's id to its kind of set. The challenger may make a set as small as its
    # own selectors allow, so the defender can count only on those members and on the first.
    selectors: Mapping[int, Hashable] = field(default_factory=dict)


@dataclass
class Win:
    """A counterexample to a claim. Each of the `revelations` is a copy of `revealed` that has
    values in the model. No single early move of the defender can answer them all."""

    model: z3.ModelRef
    revelations: list[Sequence[Term]]


@dataclass
class _Line:
    """A line of play: one guess at the early moves, and the guesses at the late ones under it.

    The challenger reveals after seeing the early moves, so each line has its own `revealed`.
    """

    early: Sequence[Term]
    revealed: Sequence[Term]
    beaten: list[Formula] = field(default_factory=list)
    # For each part of the claim, that one of the guesses so far answers it.
    answered: Sequence[Formula] = ()
    # The challenges that it has met, which a new guess had better answer too.
    examples: list[z3.ModelRef] = field(default_factory=list)


class Game:
    def __init__(self, claim: Claim, oracle: Oracle, candidates: Candidates) -> None:
        self.claim = claim
        self.oracle = oracle
        self.candidates = candidates
        self.is_staged = bool(claim.early and claim.revealed)
        self.lines: dict[tuple[int, ...], _Line] = {}
        self.guesses: list[Sequence[Term]] = []
        # Guesses that are made, one by one, only once those before them have been beaten.
        self.reserve: Iterator[Sequence[Term]] = iter(())
        self.examples: list[z3.ModelRef] = []
        self.selectors = dict(claim.selectors)
        self._latest: dict[int, Term] = {}
        self._members: Mapping[Hashable, Sequence[int]] = {}

    def guess(self, moves: Sequence[Term]) -> None:
        """Offer terms for `early` and then `late`."""
        early, late = moves[: len(self.claim.early)], moves[len(self.claim.early) :]
        self.guesses.append(late)
        self._remember([*self.claim.early, *self.claim.late], moves)
        self._answer(self._line(early), late)

    @property
    def is_plainly_won(self) -> bool:
        """Whether the latest guess of some line leaves the challenger nothing to try."""
        return any(z3.is_false(z3.simplify(line.beaten[-1])) for line in self.lines.values())

    def challenge(self, *constraints: Formula) -> z3.ModelRef | None:
        """Moves of the challenger that beat every guess so far. With none, the claim is proved."""
        return self.oracle.model(self.claim.assumptions, *constraints, *self._guesses_beaten)

    @property
    def _guesses_beaten(self) -> list[Formula]:
        beaten = [formula for line in self.lines.values() for formula in line.beaten]
        return beaten or [z3.Not(self.claim.formula)]

    def play(self, *constraints: Formula, rounds: int = _ROUNDS) -> Win | None:
        """How the challenger wins within the constraints, or None if the claim holds there."""
        claim = self.claim
        for _ in range(rounds):
            if (model := self.challenge(*constraints)) is None:
                return None
            if (moves := next(self.reserve, None)) is not None:
                self.guess(moves)
                continue
            if not claim.early and not claim.late:
                return Win(model, [claim.revealed])
            lines = self.lines.values() if self.is_staged else ()
            win = Win(model, [claim.revealed, *(line.revealed for line in lines)])
            for variable in chain(claim.given, *win.revelations):
                value_in(model, variable)  # This gives it a value for good if it had none.
            if not self._learn_from(win := self._with_fewer_sets(win, constraints)):
                return self._with_fewest_revelations(win)
        raise Undecided

    def rematches(self) -> Callable[..., Win | None]:
        """Like `play`, for many plays under constraints that differ little."""
        claim = self.claim
        if claim.early or claim.late:
            return self.play
        ask = self.oracle.incrementally(self.oracle.terms.unless(claim.assumptions, claim.formula))
        return lambda *more: None if (model := ask(*more)) is None else Win(model, [claim.revealed])

    def play_wishing(self, wishes: Sequence[Formula]) -> Win | None:
        """A win that meets most of these soft constraints, the earlier ones first."""
        terms = self.oracle.terms
        for _ in range(_WISHING_ROUNDS):
            lost = terms.all([self.claim.assumptions, *self._guesses_beaten])
            # A wish about the source is to hold however the source has been playing.
            lines = [self.claim.early, *(line.early for line in self.lines.values())]
            each = [terms.all(substitute(wish, lines[0], own) for own in lines) for wish in wishes]
            if win := self.play(*self.oracle.most_of(each, lost)):
                return win
        return None

    def members(self, win: Win) -> dict[Hashable, list[int]]:
        """For each kind of set, 0 and the values of the challenger's selectors."""
        by_kind = self._selectors_of(win)
        numbers = {
            kind: {number_in(win.model, selector) for selector in by_kind.get(kind, ())}
            for kind in self.selectors.values()
        }
        return {kind: sorted({0, *own}) for kind, own in numbers.items()}

    def _selectors_of(self, win: Win) -> dict[Hashable, list[Term]]:
        moves = [(move, move) for move in self.claim.given]
        for revelation in win.revelations:
            moves += zip(self.claim.revealed, revelation, strict=True)
        by_kind = defaultdict(list)
        for variable, own in moves:
            if variable.get_id() in self.selectors:
                by_kind[self.selectors[variable.get_id()]].append(own)
        return by_kind

    def _with_fewer_sets(self, win: Win, constraints: Sequence[Formula]) -> Win:
        """The same challenge, with one member in each kind of set that needs no more.

        A spare member often lets the source be UB, and that answer teaches nothing.
        """
        terms = self.oracle.terms
        is_lost = terms.all([self.claim.assumptions, *constraints, *self._guesses_beaten])
        for selectors in self._selectors_of(win).values():
            if any(number_in(win.model, selector) for selector in selectors):
                model = win.model.translate(self.oracle.context)
                for selector in selectors:
                    model.update_value(selector, terms.constant(0, selector.size()))
                win = Win(model, win.revelations) if holds_in(model, is_lost) else win
        return win

    def _select_members(self, moves: Sequence[Term]) -> list[Formula]:
        terms = self.oracle.terms
        return [
            terms.any(
                terms.equals(move, terms.constant(member, move.size()))
                for member in self._members[self.selectors[move.get_id()]]
            )
            for move in moves
            if move.get_id() in self.selectors
        ]

    def _learn_from(self, win: Win) -> bool:
        """Add a guess that answers this challenge. False if there is none."""
        self._members = self.members(win)
        return self._learn_in_stages(win) if self.is_staged else self._learn(win.model)

    def views(self, win: Win) -> list[z3.ModelRef]:
        """For each revelation, the model with that in place of `revealed`."""
        return [self._view(win.model, revelation) for revelation in win.revelations] or [win.model]

    def play_with_quantifiers(self) -> z3.ModelRef | None:
        """Leave the whole claim to Z3: a model of the challenger's first move, or None."""
        claim = self.claim
        lost = z3.Not(claim.formula)
        if not self.is_staged:
            lost = z3.ForAll([*claim.early, *claim.late], lost)
        else:
            lost = z3.ForAll(list(claim.late), lost) if claim.late else lost
            lost = z3.ForAll(list(claim.early), z3.Exists(list(claim.revealed), lost))
        beaten = [formula for line in self.lines.values() for formula in line.beaten[:2]][:4]
        return self.oracle.model(claim.assumptions, lost, *beaten)

    def _remember(self, variables: Sequence[Term], moves: Sequence[Term]) -> None:
        self._latest |= {v.get_id(): move for v, move in zip(variables, moves, strict=True)}

    def _line(self, early: Sequence[Term]) -> _Line:
        key = tuple(term.get_id() for term in early)
        if key not in self.lines:
            revealed = self.claim.revealed
            if self.is_staged:
                revealed = [self.oracle.variable(pick.size()) for pick in revealed]
            self.lines[key] = _Line(early, revealed)
        return self.lines[key]

    def _answer(self, line: _Line, late: Sequence[Term]) -> None:
        claim = self.claim
        moves = {v.get_id(): t for v, t in zip(claim.late, late, strict=True)}
        own = [moves[variable.get_id()] for variable in claim.private]
        parts = [substitute(part, claim.private, own) for part in claim.parts]
        earlier = line.answered or parts
        line.answered = list(map(self.oracle.terms.any, zip(earlier, parts, strict=True)))
        formula = substitute(claim.formula, claim.parts, line.answered)
        # In this order, so that an early move cannot look at what is revealed to its own line.
        formula = substitute(formula, claim.late, late)
        formula = substitute(formula, self.claim.revealed, line.revealed)
        line.beaten.append(z3.Not(substitute(formula, self.claim.early, line.early)))

    def _learn(self, model: z3.ModelRef) -> bool:
        """Find a guess that answers this challenge. False if there is none."""
        variables = [*self.claim.early, *self.claim.late]
        moves = self._generalize(self.claim.formula, variables, [], model, self.examples)
        if moves is not None:
            self.guess(moves)
        return moves is not None

    def _learn_in_stages(self, win: Win) -> bool:
        claim = self.claim
        formula, late = self._against(win.revelations)
        early = self._generalize(formula, claim.early, late, win.model, [])
        if early is None:
            return False
        self._remember(claim.early, early)
        is_new = tuple(term.get_id() for term in early) not in self.lines
        line = self._line(early)
        if is_new:
            for guess in self.guesses:
                self._answer(line, guess)
            return True
        # Answer what was revealed to this line, as though it had been revealed in the first place.
        values = [value_in(win.model, term) for term in early]
        is_fixed = all(map(same, values, early))
        view = self._view(win.model, line.revealed)
        formula = substitute(claim.formula, claim.early, values)
        moves = self._generalize(formula, claim.late, [], view, line.examples if is_fixed else [])
        assert moves is not None
        self._remember(claim.late, moves)
        self._answer(line, moves)
        return True

    def _view(self, model: z3.ModelRef, revelation: Sequence[Term]) -> z3.ModelRef:
        values = [value_in(model, copy) for copy in revelation]
        view = model.translate(self.oracle.context)
        for variable, value in zip(self.claim.revealed, values, strict=True):
            view.update_value(variable, value)
        return view

    def _against(self, revelations: Sequence[Sequence[Term]]) -> tuple[Formula, list[Term]]:
        """A copy of the formula for each revelation, and the late moves of all the copies."""
        claim, formulas, all_late = self.claim, [], []
        for revelation in revelations:
            late = [self.oracle.variable(pick.size()) for pick in claim.late]
            for pick, copy in zip(claim.late, late, strict=True):
                if pick.get_id() in self.selectors:
                    self.selectors[copy.get_id()] = self.selectors[pick.get_id()]
            old, new = [*claim.revealed, *claim.late], [*revelation, *late]
            formulas.append(substitute(claim.formula, old, new))
            all_late += late
        return self.oracle.terms.all(formulas), all_late

    def _with_fewest_revelations(self, win: Win) -> Win:
        for revelation in list(win.revelations) if self.is_staged else ():
            others = [other for other in win.revelations if other is not revelation]
            formula, late = self._against(others)
            answerable = self._fix(formula, [*self.claim.early, *late], win.model)
            members = self._select_members([*self.claim.early, *late])
            if self.oracle.model(answerable, *members) is None:
                win.revelations = others
        return win

    def _fix(self, formula: Formula, free: Sequence[Term], model: z3.ModelRef) -> Formula:
        """The formula with the model's value for every variable but the free ones."""
        # Z3 leaves a variable alone if the model has no value for it.
        hidden = [z3.BitVec(f"free {i}", v.size(), self.oracle.context) for i, v in enumerate(free)]
        return substitute(model.eval(substitute(formula, free, hidden)), hidden, free)

    def _generalize(
        self,
        formula: Formula,
        variables: Sequence[Term],
        free: Sequence[Term],
        model: z3.ModelRef,
        earlier: list[z3.ModelRef],
    ) -> Sequence[Term] | None:
        """Terms for the variables that make the formula true of this challenge, and if possible of
        earlier ones too. Plain numbers are the last resort; None if not even they do."""
        fixed = self._fix(formula, [*variables, *free], model)
        fixed = self.oracle.terms.all([fixed, *self._select_members(free)])
        numbers = self.oracle.model(fixed, *self._select_members(variables))
        if numbers is None:
            return None
        examples = [(model, fixed)]
        examples += [(m, self._fix(formula, variables, m)) for m in earlier[-_EXAMPLES:]]
        earlier.append(model)
        tiers = list(zip(*map(self.candidates, variables), strict=True))
        for some in [examples, examples[:1]] if len(examples) > 1 else [examples]:
            for options in tiers:
                if (moves := self._choose(variables, options, some)) is not None:
                    return moves
        return [value_in(numbers, variable) for variable in variables]

    def _choose(
        self,
        variables: Sequence[Term],
        options: Sequence[Sequence[Term]],
        examples: Sequence[tuple[z3.ModelRef, Formula]],
    ) -> list[Term] | None:
        """One option for each variable, so that every example is answered.

        Members of sets can be selected in many ways that happen to work. A guess that departs
        little from the last one is the likeliest to work in general.
        """
        terms, repairs = self.oracle.terms, bool(self.selectors)
        if repairs:
            latest = (self._latest[variable.get_id()] for variable in variables)
            options = [[move, *others] for move, others in zip(latest, options, strict=True)]
        values = _Values([model for model, _ in examples])
        options = [values.one_of_each(choices) for choices in options]
        context = self.oracle.context
        selectors = [z3.BitVec(f"which {index}", 8, context) for index in range(len(variables))]
        is_taken = [
            [terms.equals(selector, terms.constant(index, 8)) for index in range(len(choices))]
            for selector, choices in zip(selectors, options, strict=True)
        ]
        formulas = list(map(terms.any, is_taken))
        for at, (_, formula) in enumerate(examples):
            chosen = []
            for tests, choices in zip(is_taken, options, strict=True):
                term = values.of(choices[0])[at]
                for test, choice in zip(tests[1:], choices[1:], strict=True):
                    term = terms.if_else(test, values.of(choice)[at], term)
                chosen.append(term)
            formulas.append(substitute(formula, variables, chosen))
        wishes = [tests[0] for tests in is_taken if tests[1:]] if repairs else []
        try:
            with self.oracle.at_most(self.oracle.meter.left // 8):
                found = self.oracle.model(*formulas)
                if found is not None and not holds_in(found, terms.all(wishes)):
                    kept = self.oracle.most_of(wishes, terms.all(formulas))
                    found = self.oracle.model(*formulas, *kept)
        except Undecided:
            return None
        if found is None:
            return None
        return [choices[number_in(found, s)] for s, choices in zip(selectors, options, strict=True)]


@dataclass
class _Values:
    """What terms come to in some models."""

    models: Sequence[z3.ModelRef]
    _known: dict[int, list[Term]] = field(default_factory=dict)

    def of(self, term: Term) -> list[Term]:
        if (id := term.get_id()) not in self._known:
            self._known[id] = [value_in(model, term) for model in self.models]
        return self._known[id]

    def one_of_each(self, terms: Sequence[Term]) -> list[Term]:
        """Of those that the models cannot tell apart, only the first."""
        first: dict[tuple[int, ...], Term] = {}
        for term in terms:
            first.setdefault(tuple(value.ast.value for value in self.of(term)), term)
        return list(first.values())
