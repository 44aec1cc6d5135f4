"""Checks a proof by induction over paired loops. Only this check has to be right: a bad guess at a
proof is turned down here.

A *step* runs the target from one cut point to its next, and the source over one or more segments.
It must end in one of three ways, which the ordinary refinement query decides: the source has UB;
both end alike; or both are at cut points, and the relation for that pair holds. The first step
begins at the entry. Each other begins in any state at all that meets its relation. What no trip
changes keeps the term that it had as the loop was entered, so a hoisted value needs no fact.

Any execution of the target is a row of steps, and the source answers each in turn. The argument
leans on *monotonicity*: to make a value of the source less undefined takes behaviors from it and
adds none. (That is not so under `returned`, which gets no proof.)

- Poison. Each variable has a flag for it. Poison in the source allows anything in the target.
- Undef. A variable that may be undefined is any set at all in the target. The source's must allow
  that set, and then goes on with the target's. A set with no partner goes on as any one number.
  Variables whose picks depend on each other are compared as one value.
- Freeze. The source chooses within a step. In all later steps that choice is given, like an input,
  and only the relation says what it was. So it cannot be made again, nor with hindsight.
- Addresses. The source must place its locals apart from all other objects, and a step knows only
  its own. So a proof in which the source has placed a local before a cut point is turned down.
- Events. Both sides make the same ones in each step. Those of a step get answers of their own, and
  a call that only reads is not taken to see the world, or memory, as it was before the loop.
- UB erases only events that are sure to come back. Those of earlier steps were matched anyway, so
  UB that the source could have had in one of those, with other picks, answers this step too.
- Memory. If the loops write to objects that both sides have, the source's must allow the target's,
  and both go on with the same arbitrary bytes. Any other store must be to a fixed place, which is
  then a variable. A loop that allocates, frees, or lets a local escape gets no proof.
- Shadow memory, for `noalias` and `!tbaa`. The target goes on with any further marks at all, and
  the source with no more than it is proved to have. So only the target gains UB.
- Endless loops. The source moves in each step, so an endless target has an endless source with the
  same events. If that is UB in the target, by `mustprogress` or `willreturn`, then each loop that
  the source goes around meanwhile must promise as much.
- Deleted loops. The target may wait while the source takes a step (*stuttering*), if that step
  makes no event and its loops promise progress. To go on like that forever is UB in the source.
  A loop that counts up to a bound needs no promise, since it cannot go on forever.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ukernel.engines.solver.cegis import Game
from ukernel.engines.solver.induction import invariant, state
from ukernel.engines.solver.induction.footprint import Changes, Footprint
from ukernel.engines.solver.induction.segments import Arrival, Progress, Segments, TrackedPaths
from ukernel.engines.solver.induction.state import SOURCE, TARGET, NoProof, Pair, Sides, Variable
from ukernel.engines.solver.open_world import layout
from ukernel.engines.solver.open_world.paths import stored
from ukernel.engines.solver.open_world.visible import VisibleMemory
from ukernel.engines.solver.oracle import Undecided
from ukernel.engines.solver.refinement_formula import refinement_game
from ukernel.engines.solver.runs import MEMBER, Agreement, Member, Outcome, SolverValue, first_pick
from ukernel.engines.solver.search import decide
from ukernel.engines.solver.terms import Formula, Term, occurring, substitute
from ukernel.ir.types import leaf_widths
from ukernel.records import record
from ukernel.semantics.behaviors import Outline, UndefinedBehavior
from ukernel.semantics.objects import ANY
from ukernel.semantics.steps import Node
from ukernel.semantics.values import Cause

# No function returns this, so it is only ever matched with itself.
_AT_A_CUT = Outline((), lane=-1)
# To the refinement query, a step that the target waits for is like UB: it allows any outcome.
_WHILE_THE_TARGET_WAITS = UndefinedBehavior(Cause("a step of the source alone"))
_IN_AN_EARLIER_STEP = UndefinedBehavior(Cause("UB in an earlier step"))
# In Z3's resource units. On a simple input, a model that exists is nearly always found for less.
QUICK_LOOK = 300_000


@dataclass
class Proof:
    """For the step from a pair of cut points: what holds there, and how the source answers."""

    relation: invariant.Relation = field(default_factory=invariant.Relation)
    # No step comes back here: it stands for the first trip alone.
    is_first_trip: bool = False
    # How many segments the source may run.
    reach: int = 1
    # For each arrival of the target, the segment and the arrival with which the source answers.
    answers: dict[int, tuple[int, int]] = field(default_factory=dict)
    # The proofs for the pairs of cut points that this step is the first to come to.
    inner: dict[Hashable, Proof] = field(default_factory=dict)


class Hypothesis:
    """A pair of loops that has been entered, and the relation that is to hold in each trip."""

    def __init__(self, proof: Proof, entry: Pair, before: Step) -> None:
        self.proof, self.relation, self.entry, self.before = proof, proof.relation, entry, before
        self.sides, self.terms = before.sides, entry.terms
        self.footprint = footprint = Footprint(entry, self.relation.changes)
        self.at_entry = footprint.values(entry)
        self.varying = [each for each in self.at_entry if footprint.varies(each)]
        self.partners = self.relation.partners(self.at_entry, footprint.varies)
        sets = self.relation.sets
        # Partners that may be undefined are compared as sets, like results that a caller is shown.
        # No other fact can be about them.
        self.shown = {a: b for a, b in self.partners.items() if a in sets or b in sets}
        undefined = {*sets, *self.shown}
        facts = self.relation.facts
        self.facts = [fact for fact in facts if undefined.isdisjoint(invariant.variables_of(fact))]
        # Those that are compared as one value, and then share one pick.
        tied = self.relation.tied
        self.joint = {*tied, *(b for a, b in self.shown.items() if a in tied)}

    def _facts_hold(self, values: state.Values) -> Formula:
        read = invariant.Reader(self.terms, values, self.at_entry)
        return self.terms.all(fact.holds(read) for fact in self.facts)

    def undefined_in(self, values: state.Values) -> tuple[frozenset[Variable], frozenset[Variable]]:
        """The variables that have picks, and those that share some."""
        holders: dict[tuple[int, int], list[Variable]] = {}
        for variable in self.varying:
            for pick in values[variable].picks:
                holders.setdefault((variable.side, pick.get_id()), []).append(variable)
        sets = frozenset(variable for some in holders.values() for variable in some)
        return sets, frozenset(v for some in holders.values() if some[1:] for v in some)

    def demands(self, pair: Pair) -> Iterator[Agreement]:
        """What it takes for the pair's state to be one of those that `any_state` stands for."""
        terms, footprint, (ours, theirs) = self.terms, self.footprint, pair.paths
        values = footprint.values(pair)
        sets, tied = self.undefined_in(values)
        has_partner = {each in self.shown for each in self.relation.tied if each.side == SOURCE}
        if not (sets <= self.relation.sets and tied <= self.relation.tied) or len(has_partner) > 1:
            raise NoProof
        plain = [self._facts_hold(values), *footprint.cells_are_whole(pair)]
        plain += (fact.holds(footprint, pair) for fact in self.relation.memory_facts)
        yield _never(terms.no(terms.all(plain)), ours)
        joint = [a for a, b in self.shown.items() if b in self.joint]
        for group in filter(None, [joint, *([a] for a in self.shown if a not in joint)]):
            source = ours.clone().shown([values[a] for a in group])
            target = theirs.clone().shown([values[self.shown[a]] for a in group])
            yield Agreement(terms.true, source, target)
        if footprint.has_havoc:
            if not ours.environment.has_sets and footprint.may_hold_undef(theirs):
                raise NoProof
            # The source's cells are variables, so the target need not have stored their values.
            ours = ours.clone()
            for cell in (cell for cell in footprint.cells if cell.side == SOURCE):
                poison = [ours.constant("poison", width) for width in leaf_widths(cell.type)]
                ours.log += (stored(ours.side, footprint.location(cell), cell.type, poison),)
            source_sees = _Memory(ours, lambda object: footprint.is_havocked(SOURCE, object))
            target_sees = _Memory(theirs, lambda object: footprint.is_havocked(TARGET, object))
            yield from source_sees.beside(target_sees)

    def any_state(self) -> tuple[Pair, state.Values, Formula]:
        """The two sides at the start of any trip, their variables, and what is known of those."""
        values, footprint, sides = self._any_values(), self.footprint, self.sides
        sides.havocs += 1
        name, arrivals = f"loop {sides.havocs}", []
        facts = self.relation.memory_facts
        marks = invariant.marks_of_all_trips(footprint, facts, name)
        untouched = [fact.place for fact in facts if isinstance(fact, invariant.Untouched)]
        for at, arrival in enumerate(self.entry.arrivals):
            paths = arrival.paths.clone()
            paths.guard, paths.decisions, paths.events = self.terms.true, (), ()
            paths.written, paths.promised = frozenset(), Progress.WILL_RETURN
            paths.shadow += marks[at]
            paths.clock += self.relation.changes.has_events
            for each in self.varying:
                if each.side == at and isinstance(each, state.Register):
                    paths.frames[each.depth][each.slot] = paths.known_if_plain(values[each])
            if footprint.has_havoc:
                paths.log += (havoc := footprint.havoc(at, name, untouched),)
                paths.lifetimes += (havoc,)
            for cell in (cell for cell in footprint.cells if cell.side == at):
                fields = [state.Field(at, cell, n) for n in range(len(leaf_widths(cell.type)))]
                paths.store(footprint.location(cell), cell.type, [values[f] for f in fields])
            arrivals.append(arrival._replace(paths=paths))
        return Pair(arrivals[SOURCE], arrivals[TARGET]), values, self._facts_hold(values)

    def _any_values(self) -> dict[Variable, SolverValue]:
        """Equal variables are given one term, so that the same op on both sides is one term too."""
        terms, world, values = self.terms, self.sides.world, dict(self.at_entry)
        environment, facts, run = world.environment, set(self.facts), world.target.run
        picks: dict[Variable | None, Term] = {}
        widened = self._widened(facts)
        for each in sorted(self.varying, key=lambda each: (values[each].bits.size(), -each.side)):
            width, own = values[each].bits.size(), tuple[Term, ...]()
            poison = terms.false
            if invariant.NotPoison(each) not in facts:
                poison = terms.is_set(environment.variable(1))
            if each in self.partners:
                partner = values[self.partners[each]]
                bits, own = partner.bits, partner.picks
                if each in self.shown:
                    poison = partner.poison
            elif each.side == TARGET and each in self.relation.sets:
                group = None if each in self.joint else each
                if group not in picks:
                    picks[group] = run.pick(MEMBER, (Member(("trip", self.sides.havocs, group)),))
                own = (picks[group],)
                bits = world.oracle.function("carried", [MEMBER], width)(*own)
            elif invariant.Unchanged(each) in facts:
                bits = first_pick(values[each])
            elif fact := widened.get(each):
                read = invariant.Reader(terms, values, self.at_entry)
                bits = read.resized(read.bits(fact.b), width, fact.is_signed)
            elif invariant.Bounded(each, "sge", 0) in facts:
                # Then its two extensions are one term.
                bits = terms.resize(environment.variable(width - 1), width - 1, width)
            else:
                bits = environment.variable(width)
            values[each] = SolverValue(bits, poison, own)
        return values

    def _widened(self, facts: Collection[invariant.Fact]) -> dict[Variable, invariant.Extends]:
        """The variables that a narrower one fixes. If that may be poison, it fixes nothing."""
        found = (fact for fact in self.facts if isinstance(fact, invariant.Extends))
        return {fact.a: fact for fact in found if invariant.NotPoison(fact.b) in facts}


class _Memory(VisibleMemory):
    """Memory that the program goes on with. A number may not stand for a pointer there."""

    def _unless_a_number(self, ours: SolverValue, theirs: SolverValue) -> SolverValue:
        is_undef = self.paths.terms.equals(ours.bits, self.paths.environment.id(ANY))
        return replace(ours, poison=self.paths.terms.any([ours.poison, is_undef]))


def _never(condition: Formula, paths: TrackedPaths) -> Agreement:
    """Where the condition holds, 0 must equal 1."""
    return Agreement(condition, [paths.constant(0, 1)], [paths.constant(1, 1)])


class Step:
    """Both sides, run from the entry or from any state that a hypothesis allows.

    The sides have one `Run` each, so only the latest step can be run further or checked.
    """

    def __init__(self, sides: Sides, proof: Proof, hypothesis: Hypothesis | None = None) -> None:
        self.sides, self.proof, self.hypothesis = sides, proof, hypothesis
        self.terms = sides.oracle.terms
        self.saved = sides.at_entry
        self.assumptions, self.given = sides.assumptions, list[Term]()
        self.start: Pair | None = None
        # When the source has UB before any event of this step, and the picks that it tests.
        self.silent_ub, self.tested = self.terms.false, list[Term]()
        self.values: state.Values = {}
        sides.restore(hypothesis.before.saved if hypothesis else sides.at_entry)
        if hypothesis:
            self.start, self.values, known = hypothesis.any_state()
            before = hypothesis.before
            self.assumptions = self.terms.all([before.assumptions, hypothesis.entry.guard, known])
            self.given = list(before.given)
        sides.latest = self.values
        for run in (side.run for side in sides.sides):
            run.outcomes, run.choices, run.seen, run.frozen, run.obligations = [], [], [], [], []
            run.tested, run.assumptions, run.meter.spent = {}, self.assumptions, 0
            run.meter.limit = sides.budget.term_building
        self.runs = sides.sides[SOURCE].run, sides.sides[TARGET].run
        self.starts = self.start.arrivals if self.start else (self._entry(0), self._entry(1))
        self.arrivals = self._segment(TARGET, [self.starts[TARGET]])
        first = self._segment(SOURCE, [self.starts[SOURCE]])
        # Where the source has come to a deleted loop, the target waits at its start.
        self.waited_for = [each for each in first if each.loop.head in sides.deleted]
        self.segments = [[each for each in first if each.loop.head not in sides.deleted]]

    def _interpreter(self, side: int, cuts: Collection[Node]) -> Segments:
        sides = self.sides
        return Segments(
            sides.executables[side],
            sides.memory,
            sides.budget,
            self.runs[side].meter,
            sides.loops[side],
            cuts,
            sides.is_recursive,
        )

    def _entry(self, side: int) -> Arrival:
        paths, executable = TrackedPaths(self.sides.sides[side]), self.sides.executables[side]
        arguments = list(map(paths.known_if_plain, self.sides.world.arguments))
        interpreter = self._interpreter(side, [executable.plans[executable.function].entry])
        interpreter.run(paths, arguments)
        if not interpreter.arrivals:
            raise NoProof
        return interpreter.arrivals[0]

    def _segment(self, side: int, starts: Sequence[Arrival]) -> list[Arrival]:
        return self._interpreter(side, self.sides.cuts[side]).run_from(starts)

    def segment(self, number: int) -> list[Arrival]:
        """Where the source is after so many segments and one."""
        while len(self.segments) <= number:
            self.segments.append(self._segment(SOURCE, self.segments[-1]))
        return self.segments[number]

    def pairs(self) -> Iterator[Pair]:
        """Where the two sides are after the step, unless they have ended."""
        for arrival in self.waited_for:
            yield Pair(arrival, self.starts[TARGET], waits=True)
        for at, (segment, number) in self.proof.answers.items():
            try:
                yield Pair(self.segment(segment)[number], self.arrivals[at])
            except IndexError:
                raise NoProof from None

    def finish(self) -> None:
        """Nothing more is run. What the steps inside this one need is put aside."""
        world, (source, target) = self.sides.world, self.runs
        self.saved = self.sides.saved()
        self.silent_ub = self.terms.any(
            each.guard
            for each in source.outcomes
            if isinstance(each.ending, UndefinedBehavior) and not each.events
            if each.ending is not _WHILE_THE_TARGET_WAITS
        )
        self.tested = list(source.tested.values())
        self.given += [*target.choices, *target.tested.values(), *source.choices]
        placed = (layout.of_the_environment(side, side.observed) for side in self.sides.sides)
        self.assumptions = self.terms.all([self.assumptions, *(f for some in placed for f in some)])
        world.assumptions = self.assumptions

    def recall_earlier_ub(self) -> bool:
        """Let the source test other picks in the steps that led here. Says whether there are any.

        If it branched on %x there, %x has one value. A state does not say so, and the target may
        go on to branch on %x here.
        """
        source, count = self.runs[SOURCE], len(self.runs[SOURCE].outcomes)
        for earlier in (step.hypothesis.before for step in self.enclosing() if step.hypothesis):
            if old := occurring(earlier.tested, earlier.silent_ub):
                new = [source.pick(pick.size(), source.trails[pick.get_id()]) for pick in old]
                source.tested.update((pick.get_id(), pick) for pick in new)
                guard = substitute(earlier.silent_ub, old, new)
                source.outcomes.append(Outcome(guard, (), _IN_AN_EARLIER_STEP))
        return len(source.outcomes) > count

    def enclosing(self) -> Iterator[Step]:
        """This step, and each that led to it from a hypothesis."""
        step = self
        while step.hypothesis:
            yield step
            step = step.hypothesis.before

    def around_to(self, pair: Pair) -> tuple[Hypothesis, Changes] | None:
        """The hypothesis that the pair has come back to, if any, and what changed on the way."""
        written = pair.written()
        for step in self.enclosing():
            hypothesis, start = step.hypothesis, step.start
            assert hypothesis and start
            if hypothesis.entry.cuts == pair.cuts and not hypothesis.proof.is_first_trip:
                changes = hypothesis.footprint.since(start, pair)
                registers = frozenset(written & pair.registers.keys())
                return hypothesis, replace(changes, registers=registers)
            written |= hypothesis.entry.written() | hypothesis.relation.changes.registers
        return None

    def keeps_promises(self, pair: Pair) -> bool:
        """In a loop that it may not stay in forever, the target needs such loops in the source."""
        ends, source = (self.starts[TARGET], pair.arrivals[TARGET]), pair.paths[SOURCE]
        if pair.waits and (source.events or source.promised < Progress.MUST_PROGRESS):
            return False
        return source.promised >= min(end.progress for end in ends)


@record(eq=False)
class _Answer:
    """Stands in for an outcome's memory, so that the refinement query asks it what must agree."""

    paths: TrackedPaths
    demands: dict[TrackedPaths, list[Agreement]] = field(default_factory=dict)

    def beside(self, target: _Answer) -> list[Agreement]:
        return self.demands.get(target.paths, [_never(self.paths.terms.true, self.paths)])

    def outcome(self) -> Outcome:
        return Outcome(self.paths.guard, self.paths.events, _AT_A_CUT, (), self)


def check(sides: Sides, proof: Proof, hypothesis: Hypothesis | None = None) -> list[Hypothesis]:
    """Raises NoProof unless every step holds. Gives the hypotheses, the outer ones first."""
    step, world, inner = Step(sides, proof, hypothesis), sides.world, []
    step.segment(proof.reach - 1)
    source, target = step.runs
    for pair in step.pairs():
        if not step.keeps_promises(pair):
            raise NoProof
        if found := step.around_to(pair):
            reached, changes = found
            if changes | reached.relation.changes != reached.relation.changes:
                raise NoProof
        elif pair.cuts in proof.inner:
            inner.append(reached := Hypothesis(proof.inner[pair.cuts], pair, step))
        else:
            raise NoProof
        (ours, theirs), demands = pair.paths, list(reached.demands(pair))
        if pair.waits:
            source.outcomes.append(Outcome(ours.guard, (), _WHILE_THE_TARGET_WAITS))
            for each in demands:
                condition = step.terms.all([ours.guard, each.condition])
                source.obligations.append(each._replace(condition=condition))
        else:
            source.outcomes.append(_Answer(ours, {theirs: demands}).outcome())
    target.outcomes += [_Answer(arrival.paths).outcome() for arrival in step.arrivals]
    earlier = list(step.given)
    step.finish()
    world.variables = [*sides.inputs, *world.environment.variables, *earlier]
    lost = _lost_game(step)
    if lost and step.recall_earlier_ub():
        lost = _lost_game(step)
    if lost:
        beaten = [formula for line in lost.lines.values() for formula in line.beaten]
        sides.note_failure(lost.claim.assumptions, *(beaten or [step.terms.no(lost.claim.formula)]))
        raise NoProof
    return [each for one in inner for each in (one, *check(sides, one.proof, one))]


def _lost_game(step: Step) -> Game | None:
    """The refinement query for a step, if the source has no answer to it."""
    world = step.sides.world
    game = refinement_game(*step.runs, world, benefit_of_doubt=False)
    addresses = [local.address for local in world.source.locals.values()]
    if any(step.pairs()) and occurring(addresses, game.claim.formula):
        raise NoProof
    with suppress(Undecided), step.sides.oracle.at_most(QUICK_LOOK):
        if game.play(step.sides.simple_input):
            return game
    return game if decide(game) else None
