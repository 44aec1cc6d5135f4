"""Candidate Skolem terms for cegis.py: how each pick of the source may follow the target's.

The first guesses match the two sides by shape and by value. Later ones are chosen from tiers of
candidates, the likeliest first. Z3 checks every guess, so a bad one costs only time.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice, product
from operator import eq

import z3

from ukernel.engines.solver.cegis import Claim, Game
from ukernel.engines.solver.oracle import Oracle
from ukernel.engines.solver.runs import MEMBER, NAN, PASSES_ON, Member, Trail
from ukernel.engines.solver.terms import Term, arms, occurring, same, substitute, subterms
from ukernel.ir.floats import FRACTION_BITS
from ukernel.semantics.bits import Bits
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.floating_point.nans import resized_nan
from ukernel.semantics.machine import extremes

_COMMUTATIVE = {getattr(z3, f"Z3_OP_{name}") for name in ("BADD", "BMUL", "BAND", "BOR", "BXOR")}
_MOST_OPTIONS = 48
_MOST_ASSIGNMENTS = 64
_FEW_USES = 3

# Picks are *kin* if they began at the same place, such as one argument, and have one width.
_Kin = tuple[Hashable, int]


@dataclass
class SkolemCandidates:
    """`pairs` are terms of the source, each with a term of the target that it ought to equal."""

    claim: Claim
    oracle: Oracle
    pairs: Sequence[tuple[Term, Term]]
    trails: dict[int, Trail]
    hints: Mapping[int, Sequence[Term]] = field(default_factory=dict)
    # For each argument that may be any set, the function from a selector to a member.
    sets: Mapping[Hashable, z3.FuncDeclRef] = field(default_factory=dict)

    def __post_init__(self) -> None:
        claim, self.terms = self.claim, self.oracle.terms
        self.ours = [*claim.early, *claim.late]
        self.theirs: dict[_Kin, list[Term]] = defaultdict(list)
        for variable in [*claim.given, *claim.revealed]:
            if variable.get_id() in self.trails:
                self.theirs[self._kin(variable)].append(variable)
        self._tiers: dict[_Kin, list[list[Term]]] = {}

    def game(self, is_hasty: bool = False) -> Game:
        """A hasty game opens with the match by value, which proves most pairs that are right."""
        game = Game(self.claim, self.oracle, self.candidates)
        if not self.ours:
            return game
        first = self._complete(self._match_values() if self.claim.selectors else {})
        game.guess(first)
        for moves in self._other_way(first):
            game.guess(moves)
        later = self._later_guesses(first)
        if is_hasty:
            game.reserve = later
        while not (is_hasty or game.is_plainly_won) and (further := next(later, None)):
            game.guess(further)
        return game

    def _other_way(self, moves: Sequence[Term]) -> Iterator[Sequence[Term]]:
        """A frozen condition that the target lacks has to go whichever way the target goes."""
        blind = [
            self._kin(variable) == ("poison", 1) and z3.is_bv_value(move)
            for variable, move in zip(self.ours, moves, strict=True)
        ]
        if any(blind):
            pairs = zip(blind, moves, strict=True)
            yield [self.terms.one if is_blind else move for is_blind, move in pairs]

    def _later_guesses(self, first: Sequence[Term]) -> Iterator[Sequence[Term]]:
        if not all(map(same, moves := self._complete(self._match_shapes()), first)):
            yield moves
        if nans := self._match_nans(moves):
            yield nans
        yield from self._as_one_number(first)

    def _as_one_number(self, moves: Sequence[Term]) -> Iterator[Sequence[Term]]:
        """The moves, with the same member of an argument's set at each of its many uses."""
        kins = list(map(self._kin, self.ours))
        many = {kin for kin in kins if kin[0] in self.sets and kins.count(kin) > _FEW_USES}
        firsts = {kin: self.terms.constant(0, MEMBER) for kin in many}
        others = {kin: self._unlike_first(kin[0], self.theirs[kin]) for kin in many}
        for members in (firsts, others) if many else ():
            yield [members.get(kin, move) for kin, move in zip(kins, moves, strict=True)]

    def _kin(self, pick: Term) -> _Kin:
        return self.trails.get(pick.get_id(), (None,))[0], pick.size()

    def _kindred(self, pick: Term) -> list[Term]:
        origin, _ = kin = self._kin(pick)
        if kindred := self.theirs.get(kin):
            return kindred
        return self._of_one_kind(origin) if isinstance(origin, Member) else []

    def _to_follow(self, pick: Term) -> list[Term]:
        """The target's picks that this one might copy. A freeze should copy only a freeze."""
        kindred = self._kindred(pick)
        if isinstance(self._kin(pick)[0], Member) and _is_frozen(self.trails[pick.get_id()]):
            return [each for each in kindred if _is_frozen(self.trails[each.get_id()])]
        return kindred

    def _of_one_kind(self, origin: Member) -> list[Term]:
        kins = (kin for kin in self.theirs if isinstance(kin[0], Member) and kin[0].of == origin.of)
        return [pick for kin in kins for pick in self.theirs[kin]]

    def _match_values(self) -> dict[int, Term]:
        """Pair selectors so that both sides give equal values on one pseudo-random input."""
        late = [v for v in self.claim.late if v.get_id() in self.claim.selectors]
        theirs = [v for kin, own in self.theirs.items() if isinstance(kin[0], Member) for v in own]
        matched: dict[int, Term] = {}
        for one, other in self.pairs:
            if not z3.is_bv(one) or not (picks := occurring(late, one)):
                continue
            by_print, its_picks = defaultdict(list), occurring(theirs, other)
            for arm in arms(other):
                by_print[self.oracle.fingerprint(arm)].append((arm, occurring(its_picks, arm)))
            for arm in arms(one):
                self.oracle.require_budget()
                if own := [v for v in occurring(picks, arm) if v.get_id() not in matched]:
                    twins = by_print[self.oracle.fingerprint(arm)]
                    twins = twins or [(other, its_picks)]
                    gaps = [abs(len(others) - len(own)) for _, others in twins]
                    matched |= self._assignment(arm, own, *twins[gaps.index(min(gaps))])
        return matched

    def _assignment(
        self, ours: Term, picks: Sequence[Term], theirs: Term, others: Sequence[Term]
    ) -> dict[int, Term]:
        numbers = {v.get_id(): self.terms.constant(n, v.size()) for n, v in enumerate(others, 1)}

        def options_for(pick: Term) -> list[Term]:
            kind = self.claim.selectors[pick.get_id()]
            found = [each for each in self._kindred(pick) if each.get_id() in numbers]
            found = found or [v for v in others if self.claim.selectors[v.get_id()] == kind]
            found.sort(key=partial(self._fitness, pick, set()), reverse=True)
            return found or [self.terms.constant(0, pick.size())]

        options = list(map(options_for, picks))
        ways = list(islice(product(*options), _MOST_ASSIGNMENTS))
        if ways[1:]:
            wanted = self.oracle.fingerprint(substitute(theirs, others, list(numbers.values())))
            ways.sort(key=lambda way: -len({each.get_id() for each in way}))
            for way in ways:
                chosen = [numbers.get(each.get_id(), each) for each in way]
                if self.oracle.fingerprint(substitute(ours, picks, chosen)) == wanted:
                    ways = [way]
                    break
        return {pick.get_id(): move for pick, move in zip(picks, ways[0], strict=True)}

    def _match_shapes(self) -> dict[int, Term]:
        """Walk both terms side by side. Where the source has a pick, take what the target has."""
        unmatched = {variable.get_id() for variable in self.ours} - self.hints.keys()
        matched: dict[int, Term] = {}
        seen, pending = set(), list(self.pairs)[::-1]
        while pending and len(matched) < len(unmatched):
            self.oracle.require_budget()
            ours, theirs = pending.pop()
            # A term that the two sides share has no pick of either.
            if same(ours, theirs) or ours.get_id() in seen or not ours.sort().eq(theirs.sort()):
                continue
            seen.add(ours.get_id())
            if ours.get_id() in unmatched:
                matched[ours.get_id()] = theirs
            elif theirs.get_id() in self.trails:
                # The target has folded something like `x & x` to one use of x.
                own = (v for v in occurring(self.ours, ours) if v.get_id() in unmatched)
                kin = self._kin(theirs)
                matched = {v.get_id(): theirs for v in own if self._kin(v) == kin} | matched
            elif ours.num_args() == theirs.num_args():
                left, right = ours.children(), theirs.children()
                commutes = len(left) == 2 and ours.decl().kind() in _COMMUTATIVE
                if commutes and self._likeness(left, right[::-1]) > self._likeness(left, right):
                    right.reverse()
                if ours.decl().eq(theirs.decl()) or self._likeness(left, right):
                    pending += list(zip(left, right, strict=True))[::-1]
        return matched

    def _likeness(self, ours: Sequence[Term], theirs: Sequence[Term]) -> int:
        def head(term: Term) -> object:
            return self._kin(term) if term.get_id() in self.trails else term.decl().get_id()

        return sum(head(a) == head(b) for a, b in zip(ours, theirs, strict=True))

    def _match_nans(self, moves: Sequence[Term]) -> list[Term] | None:
        """The moves, with others for those of the source's variables that choose a NaN, if any do.

        If any choices make a result the NaN that the target has there, then so does asking every op
        that leads to it for just that NaN.
        """
        variables = self.ours
        guess = {variable.get_id(): move for variable, move in zip(variables, moves, strict=True)}
        nans = [variable for variable in variables if self._kin(variable)[0] == NAN]
        flags = [variable for variable in variables if self._kin(variable)[0] == PASSES_ON]
        floats = [(a, b) for a, b in self.pairs if z3.is_bv(b) and b.size() in FRACTION_BITS]
        # Where the moves already make the two sides alike, another guess would only add work.
        are_alike = (z3.simplify(substitute(a, variables, moves) == b) for a, b in floats)
        if not nans or all(map(z3.is_true, are_alike)):
            return None
        guess |= {v.get_id(): z3.BitVecVal(0, v.sort()) for v in nans}
        guess |= {v.get_id(): z3.BitVecVal(1, v.sort()) for v in flags}
        for ours, theirs in floats:
            if leading := occurring(nans, ours):
                wanted = FloatBits(Bits(self.terms, theirs.size(), theirs))
                guess |= _asking_for(wanted, leading)
                # An fneg may follow the last of them.
                result = substitute(ours, variables, list(guess.values()))
                got = FloatBits(Bits(self.terms, theirs.size(), result))
                guess |= _asking_for(wanted.negated_if(got.sign ^ wanted.sign), leading)
        return list(guess.values())

    def _complete(self, matched: dict[int, Term]) -> list[Term]:
        """Pair each pick that is still unmatched with the kin whose trail is most like its own."""
        used = {term.get_id() for term in matched.values()}
        moves = []
        for variable in self.ours:
            self.oracle.require_budget()
            move = next(iter(self.hints.get(variable.get_id(), ())), matched.get(variable.get_id()))
            if move is None and (kindred := self._to_follow(variable)):
                move = max(kindred[: 4 * _MOST_OPTIONS], key=partial(self._fitness, variable, used))
                used.add(move.get_id())
            moves.append(self.terms.constant(0, variable.size()) if move is None else move)
        return moves

    def _fitness(self, ours: Term, used: set[int], theirs: Term) -> tuple[bool, bool, bool, int]:
        a, b = self.trails[ours.get_id()], self.trails[theirs.get_id()]
        alike = sum(map(eq, a, b)) + sum(map(eq, a[::-1], b[::-1]))
        ends_alike = isinstance(a[0], Member) and a[-1] == b[-1]
        return a == b, ends_alike, theirs.get_id() not in used, alike

    def candidates(self, variable: Term) -> list[list[Term]]:
        kin, width = self._kin(variable), variable.size()
        if isinstance(kin[0], Member):
            first, kindred = self.terms.constant(0, width), self._kindred(variable)[:_MOST_OPTIONS]
            nearest = [*kindred, first]
            two = [first, self._unlike_first(kin[0], kindred)] if kin[0] in self.sets else nearest
            return [two, nearest] + [_distinct([*nearest, *self._of_one_kind(kin[0])])] * 2
        if hints := self.hints.get(variable.get_id()):
            return [list(hints)] * 4
        if kin not in self._tiers:
            numbers = [*extremes(width), 1, (1 << width - 1) - 1]
            constants = [self.terms.constant(number, width) for number in numbers]
            likeliest = [*self.theirs.get(kin, [])[:16], *constants]
            results = _distinct(term for _, term in self.pairs if z3.is_bv(term))
            results = [self._resized(term, width) for term in results[:4]]
            parts = [t for t in [*self.claim.given, *self._target_terms] if t.size() == width]
            inverses = self._inverses(results[:1], width)
            tiers = [constants, likeliest, [*likeliest, *results, *parts], [*constants, *inverses]]
            self._tiers[kin] = list(map(_distinct, tiers))
        return self._tiers[kin]

    def _unlike_first(self, origin: Hashable, selectors: Sequence[Term]) -> Term:
        """One of the selectors whose member is not the set's first, if there is such a one.

        A source is often UB or poison as soon as a set has two members. This term makes that one
        guess, where each of the target's picks would otherwise take a round of its own.
        """
        terms, members = self.terms, self.sets[origin]
        found = first = terms.constant(0, MEMBER)
        for selector in selectors:
            is_alike = terms.equals(*(terms.apply(members, [each]) for each in (selector, first)))
            found = terms.if_else(is_alike, found, selector)
        return found

    @cached_property
    def _target_terms(self) -> list[Term]:
        return [t for t in islice(subterms(t for _, t in self.pairs), 300) if z3.is_bv(t)]

    def _inverses(self, results: Sequence[Term], width: int) -> Iterable[Term]:
        """What a pick must be, if the result is one op away from it."""
        source_terms = islice(subterms(term for term, _ in self.pairs), 300)
        operands = [t for t in source_terms if z3.is_bv_value(t)] + list(self.claim.given)
        for result in results:
            yield result
            for operand in (term for term in operands if term.size() == width):
                yield from (z3.UDiv(result, operand), z3.LShR(result, operand), result - operand)
                yield from (result * operand, result << operand, result ^ operand, operand + 1)

    def _resized(self, term: Term, width: int) -> Term:
        return term if term.size() == width else self.terms.resize(term, term.size(), width)


def _is_frozen(trail: Trail) -> bool:
    return isinstance(use := trail[-1], tuple) and use[0] == "freeze"


def _distinct(terms: Iterable[Term]) -> list[Term]:
    return list({term.get_id(): term for term in terms}.values())[:_MOST_OPTIONS]


def _asking_for(wanted: FloatBits, nans: Sequence[Term]) -> dict[int, Term]:
    by_width = {width: resized_nan(wanted, width).bits.raw for width in {v.size() for v in nans}}
    return {variable.get_id(): by_width[variable.size()] for variable in nans}
