"""Guesses a proof: which cut points to pair, and the relation at each pair.

It begins with every fact that might hold, and drops those that a step breaks until none does
(Houdini). To be quick, it looks at one member of each undefined value. Nothing here is trusted.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import permutations, product

import z3

from ukernel.engines.solver.induction import invariant, state
from ukernel.engines.solver.induction.footprint import Changes
from ukernel.engines.solver.induction.invariant import Allows, Extends, Fact, Relation
from ukernel.engines.solver.induction.proof import QUICK_LOOK, Hypothesis, Proof, Step
from ukernel.engines.solver.induction.segments import Arrival
from ukernel.engines.solver.induction.state import SOURCE, TARGET, NoProof, Pair, Register, Values
from ukernel.engines.solver.oracle import Oracle, Undecided
from ukernel.engines.solver.runs import Member, first_pick
from ukernel.engines.solver.terms import (
    Formula,
    Term,
    holds_in,
    number_in,
    occurring,
    same,
    substitute,
)
from ukernel.ir.types import OBJECT, IntegerType
from ukernel.records import record
from ukernel.semantics import steps

# Each loop on the way to a step nests one more hypothesis.
_DEEPEST = 8
_MOST_CONSTANTS = 6


@record
class Strategy:
    """One way to look for a proof."""

    # How many trips of the source may answer one of the target.
    trips: int = 1
    # Whether to guess at bounds, such as i < n, besides equations.
    has_bounds: bool = False
    cuts_after_test: bool = False
    # Whether the relation need hold only from the second trip on.
    peels: bool = False
    # The heads of the source's loops that the target is taken not to have.
    deleted: tuple[steps.Node, ...] = ()
    # Whether products and quotients are unknown functions. See uninterpreted.py.
    is_uninterpreted: bool = False


class _Weakened(Exception):
    """The steps from this hypothesis have assumed too much, and must be made again."""

    def __init__(self, hypothesis: Hypothesis) -> None:
        self.hypothesis = hypothesis


class _SimplifiedStep:
    """A step without its quantifiers: each undefined value is its first member, and the source
    makes the same choices as the target. So any question about it is one call of the solver."""

    def __init__(self, step: Step) -> None:
        (source, target), terms = step.runs, step.terms
        self.step, self.is_defined = step, terms.no(source.ub_condition)

        def origin(pick: Term) -> tuple[object, int]:
            return source.trails[pick.get_id()][0], pick.size()

        self.old = [pick for run in step.runs for pick in (*run.tested.values(), *run.seen)]
        self.old += [
            each for each in (*step.given, *target.choices) if isinstance(origin(each)[0], Member)
        ]
        self.new = [terms.constant(0, pick.size()) for pick in self.old]
        free = [each for each in target.choices if not isinstance(origin(each)[0], Member)]
        for choice in source.choices:
            alike = [each for each in free if origin(each) == origin(choice)]
            zero = terms.constant(0, choice.size())
            guess = [*source.hints.get(choice.get_id(), ()), *alike, zero][0]
            free = [each for each in free if not same(each, guess)]
            self.old.append(choice)
            self.new.append(guess)

    def of(self, formula: Formula) -> Formula:
        return substitute(formula, self.old, self.new)

    def given(self, *formulas: Formula) -> Formula:
        return self.of(self.step.terms.all([self.step.assumptions, *formulas]))

    def example(self, *formulas: Formula) -> z3.ModelRef | None:
        """None only if there is none."""
        sides, formula = self.step.sides, self.given(*formulas)
        found = _quick_model(sides.oracle, formula, sides.simple_input)
        with sides.oracle.at_most(4 * QUICK_LOOK):
            return sides.oracle.model(formula) if found is None else found

    def quick_model(self, formula: Formula) -> z3.ModelRef | None:
        """None also if it is hard to find one."""
        sides = self.step.sides
        found = _quick_model(sides.oracle, formula, sides.simple_input)
        return _quick_model(sides.oracle, formula) if found is None else found

    def can_happen(self, *formulas: Formula) -> bool:
        return self.quick_model(self.given(*formulas)) is not None


def _quick_model(oracle: Oracle, *formulas: Formula) -> z3.ModelRef | None:
    """A guess need not wait for the proof that there is no model. The check will make that."""
    with suppress(Undecided), oracle.at_most(QUICK_LOOK):
        return oracle.model(*formulas)
    # Z3 does not count the work of building its circuits, which a hard question has much of.
    oracle.meter.spend(QUICK_LOOK // 2)
    oracle.require_budget()
    return None


@dataclass
class Houdini:
    sides: state.Sides
    strategy: Strategy
    # The relations that have been given the facts about counters.
    _counted: list[Relation] = field(default_factory=list)

    def search(self, proof: Proof, hypothesis: Hypothesis | None = None) -> None:
        """Fill in the proof of one step, and of all inside it."""
        self.sides.oracle.require_budget()
        step = Step(self.sides, proof, hypothesis)
        if step.runs[TARGET].cuts or len(list(step.enclosing())) > _DEEPEST:
            raise NoProof
        answers = (self._answer(step, arrival) for arrival in step.arrivals)
        proof.answers = {at: answer for at, answer in enumerate(answers) if answer}
        pairs = [(pair, step.around_to(pair)) for pair in step.pairs()]
        if not all(step.keeps_promises(pair) for pair, _ in pairs):
            raise NoProof
        for pair, around in pairs:
            if around and self._weaken(step, pair, *around):
                raise _Weakened(around[0])
        self._follow_to_the_end(step)
        entered = [pair for pair, around in pairs if not around]
        for pair in entered:
            self._enter(step, pair)
        proof.reach = len(step.segments)
        step.finish()
        for pair in entered:
            self._search_inside(step, pair)

    def _search_inside(self, step: Step, pair: Pair) -> None:
        """Take the step from a pair of loops again and again, until it keeps their relation."""
        proof = step.proof.inner[pair.cuts]
        while True:
            self.sides.restore(step.saved)
            hypothesis = Hypothesis(proof, pair, step)
            try:
                return self.search(proof, hypothesis)
            except _Weakened as weakened:
                if weakened.hypothesis is not hypothesis:
                    raise
            # A fact that is new must hold on entry as well.
            self.sides.restore(step.saved)
            self._prune(step, pair, proof)

    # Pairing the cut points

    def _answer(self, step: Step, arrival: Arrival) -> tuple[int, int] | None:
        """The segment and the arrival of the source that come whenever the target's does.

        If several do, as against an unrolled loop, it is the one that has done most alike. If the
        target tests before its cut point, the source is taken past its test too. None if the target
        arrives only where the source has UB.
        """
        found: dict[tuple[int, int], tuple[int, ...]] = {}
        trips, is_tested = 0, arrival.is_past_test or arrival.loop.tests_at_bottom
        waits = step.terms.any(each.paths.guard for each in step.waited_for)
        for number in range(self._most_segments):
            others, simple = step.segment(number), _SimplifiedStep(step)
            comes = simple.is_defined, step.terms.no(waits), arrival.paths.guard
            is_last = trips >= self.strategy.trips
            if (example := simple.example(*comes)) is None:
                break
            for at, other in enumerate(others):
                is_wanted = bool(found) and is_tested if other.is_past_test else not is_last
                stays_away = step.terms.no(other.paths.guard)
                if (
                    is_wanted
                    and (len(other.loops), other.paths.kind)
                    == (len(arrival.loops), arrival.paths.kind)
                    and not holds_in(example, simple.of(stays_away))
                    and not simple.can_happen(*comes, stays_away)
                ):
                    likeness = _likeness(other, arrival, example) if self.strategy.trips > 1 else ()
                    found[number, at] = *likeness, other.is_past_test
                    trips += not other.is_past_test
            if is_last or not others or (trips >= self.strategy.trips and not is_tested):
                break
        if example is not None and not found:
            self.sides.note_failure(simple.given(*comes))
            raise NoProof
        return max(found, key=found.__getitem__, default=None)

    @property
    def _most_segments(self) -> int:
        return 2 * self.strategy.trips + 2 * min(3, len(self.sides.loops[SOURCE]))

    def _follow_to_the_end(self, step: Step) -> None:
        """Where the target ends, the source may need some more segments to do so."""
        target, terms = step.runs[TARGET], step.terms
        ends = terms.any(outcome.guard for outcome in target.outcomes)
        unanswered = []
        for number in range(len(step.segments) - 1, self._most_segments):
            goes_on = terms.any(arrival.paths.guard for arrival in step.segment(number))
            simple = _SimplifiedStep(step)
            if not simple.can_happen(ends, goes_on):
                return
            unanswered.append(simple.given(ends, goes_on))
        # The source may need a few segments just to end. If even those fail, it is worth a lead.
        for condition in unanswered[2::-1]:
            self.sides.note_failure(condition)
        raise NoProof

    # The relation

    def _enter(self, step: Step, pair: Pair) -> None:
        """Begin with every candidate fact that holds as these loops are entered."""
        if pair.cuts not in step.proof.inner:
            met = [each.hypothesis.entry.cuts for each in step.enclosing() if each.hypothesis]
            is_first_trip = self.strategy.peels and pair.cuts not in met
            proof = step.proof.inner[pair.cuts] = Proof(is_first_trip=is_first_trip)
            registers = frozenset(_likely_to_change(pair, proof, step.runs[SOURCE].choices))
            proof.relation.changes = Changes(registers)
            proof.relation.facts = list(self._candidates(Hypothesis(proof, pair, step)))
        self._prune(step, pair, step.proof.inner[pair.cuts])

    def _prune(self, step: Step, pair: Pair, proof: Proof) -> None:
        while self._drop(step, pair, Hypothesis(proof, pair, step)):
            pass

    def _weaken(self, step: Step, pair: Pair, hypothesis: Hypothesis, changes: Changes) -> bool:
        """A step has come around to its hypothesis. Says whether that had to be revised."""
        relation = hypothesis.relation
        # Until a local counter is a variable, a store to a[i] seems to go to a fixed place.
        new = changes.stores - relation.changes.stores
        if to_locals := frozenset(filter(hypothesis.footprint.is_own, new)):
            changes = replace(changes, stores=to_locals)
        if is_revised := changes | relation.changes != relation.changes:
            relation.changes |= changes
            unproved = replace(hypothesis.proof, relation=Relation(relation.changes))
            wider = Hypothesis(unproved, hypothesis.entry, step)
            relation.memory_facts = list(invariant.memory_candidates(wider.footprint))
            if wider.varying != hypothesis.varying:
                relation.facts = list(self._candidates(wider))
                relation.sets = relation.tied = frozenset()
                self._counted = [each for each in self._counted if each is not relation]
                return True
        if step.hypothesis is hypothesis and all(each is not relation for each in self._counted):
            self._counted.append(relation)
            counters = list(_counters(hypothesis, step.values, hypothesis.footprint.values(pair)))
            relation.facts += counters
            is_revised |= bool(counters)
        return is_revised or self._drop(step, pair, hypothesis)

    def _drop(self, step: Step, pair: Pair, hypothesis: Hypothesis) -> bool:
        """Drop the facts that may be false of the pair. Says whether anything was lost."""
        relation, terms, values = hypothesis.relation, step.terms, hypothesis.footprint.values(pair)
        before = replace(relation)
        sets, tied = hypothesis.undefined_in(values)
        relation.sets, relation.tied = relation.sets | sets, relation.tied | tied
        read, simple = invariant.Reader(terms, values, hypothesis.at_entry), _SimplifiedStep(step)
        facts = [f for f in relation.facts if isinstance(f, Allows) or f.a not in relation.sets]
        claims: dict[object, Formula] = {fact: simple.of(fact.holds(read)) for fact in facts}
        of_memory = relation.memory_facts
        claims |= {fact: simple.of(fact.holds(hypothesis.footprint, pair)) for fact in of_memory}
        comes = simple.given(simple.is_defined, pair.guard)
        while (
            model := simple.quick_model(terms.all([comes, terms.no(terms.all(claims.values()))]))
        ) is not None:
            broken = [fact for fact, claim in claims.items() if not holds_in(model, claim)]
            if not broken:
                raise NoProof
            for fact in broken:
                claim = claims.pop(fact)
                if isinstance(fact, Allows | Extends) and pair is not hypothesis.entry:
                    self.sides.note_failure(terms.all([comes, terms.no(claim)]))
        relation.facts = [fact for fact in dict.fromkeys(facts) if fact in claims]
        relation.memory_facts = [fact for fact in of_memory if fact in claims]
        return relation != before

    def _candidates(self, hypothesis: Hypothesis) -> Iterator[Fact]:
        """Of a float or the object of a pointer, only equations are worth a guess."""
        values, varying = hypothesis.at_entry, hypothesis.varying
        types = {variable: hypothesis.entry.type_of(variable) for variable in values}
        integers = [v for v in varying if isinstance(types[v], IntegerType) and types[v] != OBJECT]
        yield from map(invariant.NotPoison, varying)
        yield from (invariant.Unchanged(each) for each in varying if types[each] == OBJECT)
        ordered = [*varying, *(each for each in values if each not in varying)]
        ours, theirs = ([each for each in ordered if each.side == at] for at in (SOURCE, TARGET))
        for a, b in product(ours, theirs):
            if types[a] == types[b] and (a in varying or b in varying):
                yield Allows(a, b)
            elif a in integers and b in integers:
                wide, narrow = sorted((a, b), key=lambda each: -types[each].width)
                yield from (Extends(wide, narrow, is_signed) for is_signed in (True, False))
        for each in integers if self.strategy.has_bounds else ():
            fixed = {
                first_pick(values[other]).get_id(): other
                for other in reversed(ordered)
                if other not in varying and types[other] == types[each]
            }
            width = types[each].width
            constants = _constants(hypothesis.entry.arrivals[each.side], width)
            bounds: list[invariant.Operand] = [*fixed.values(), *constants, invariant.Start(each)]
            if width > 1:
                for bound, order in product(bounds, invariant.ORDERS):
                    yield invariant.Bounded(each, order, bound)
                yield from (invariant.Congruent(each, bits) for bits in range(1, min(4, width)))


def _likeness(source: Arrival, target: Arrival, example: z3.ModelRef) -> tuple[int, ...]:
    """Whether the two seem to have done the same: to the values that they carry, and to memory."""

    def shared(number_of: Callable[[Term], int]) -> int:
        counts = []
        for _, paths, loops in (source, target):
            carried = [slot for slot in loops[-1][0].head.parameters if slot in paths.values]
            counts.append(Counter(number_of(first_pick(v)) % 2**32 for v in paths.read(carried)))
        return (counts[0] & counts[1]).total()

    stores = abs(len(source.paths.log) - len(target.paths.log))
    return shared(partial(number_in, example)), shared(source.paths.run.oracle.fingerprint), -stores


def _likely_to_change(pair: Pair, proof: Proof, choices: Sequence[Term]) -> Iterator[Register]:
    """What the loops write; and what the source has chosen, which only a fact can recall."""
    moving = pair.arrivals[:TARGET] if pair.waits else pair.arrivals
    for side, arrival in enumerate(moving if not proof.is_first_trip else ()):
        nodes, depth = arrival.loop.nodes, len(arrival.paths.frames) - 1
        written = {slot for step in arrival.loop.steps() for slot in step.writes}
        written.update(*(node.parameters for node in nodes))
        yield from (Register(side, depth, slot) for slot in written & arrival.paths.values.keys())
    for register, value in pair.registers.items() if choices else ():
        if register.side == SOURCE and occurring(choices, value.bits):
            yield register


def _constants(arrival: Arrival, width: int) -> list[int]:
    loads = (step for step in arrival.loop.steps() if isinstance(step, steps.WriteConstant))
    numbers = (each.value for each in loads if each.width == width and isinstance(each.value, int))
    return list(dict.fromkeys([0, *numbers]))[:_MOST_CONSTANTS]


def _counters(hypothesis: Hypothesis, before: Values, after: Values) -> Iterator[Fact]:
    """Two variables that move by a fixed stride in one trip may do so in every trip."""
    strides: dict[state.Variable, state.Variable | int] = {}
    for each in hypothesis.varying:
        stride = z3.simplify(first_pick(after[each]) - first_pick(before[each]))
        fixed = (v for v in before if v not in hypothesis.varying)
        equal = (v for v in fixed if same(first_pick(before[v]), stride))
        if found := stride.as_signed_long() if z3.is_bv_value(stride) else next(equal, None):
            strides[each] = found
    hypothesis.sides.counters.update(strides)
    for (a, stride), (b, unit) in permutations(strides.items(), 2):
        if not isinstance(unit, int):
            continue
        factor = stride if unit == 1 else None
        if isinstance(stride, int) and stride % unit == 0:
            factor = stride // unit
        widths = before[a].bits.size(), before[b].bits.size()
        # Leave out a fact that its mirror image states as well, or that an equation does.
        is_narrower = (widths[0], a.side) < (widths[1], b.side)
        is_mutual = factor in (1, -1) and is_narrower
        is_plain = Allows(b, a) in hypothesis.relation.facts and factor == 1
        if factor is not None and not is_mutual and not is_plain:
            for is_signed in (True, False)[: 1 + (widths[0] > widths[1])]:
                yield invariant.InStep(a, b, factor, is_signed)
