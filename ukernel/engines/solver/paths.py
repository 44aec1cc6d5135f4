"""The solver's bundle: a symbolic state, with a path condition and a term for each value.

At a branch the state splits, and where branches meet their states merge into if-then-else terms.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product, takewhile
from math import isnan
from typing import Self

import z3

from ukernel.engines.interpreter.bundle import Bundle, Known, LoopVisit
from ukernel.engines.interpreter.stepping import take
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.solver import runs
from ukernel.engines.solver.oracle import Undecided
from ukernel.engines.solver.runs import Member, Outcome, Run, SeenMemory, SolverEvent, SolverValue
from ukernel.engines.solver.terms import Formula, Term, holds_in, occurring, same
from ukernel.ir.errors import Position
from ukernel.ir.floats import value_of
from ukernel.semantics import steps
from ukernel.semantics.algebra import INTS
from ukernel.semantics.behaviors import Aborts, Outline, RunsForever, UndefinedBehavior
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import Filler, KnownObjects
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import Cause

Picks = tuple[Term, ...]
_Shown = tuple[SolverValue, ...]
# A new pick for each of some ids.
_Renaming = dict[int, Term]

_FEW_PICKS = 32
_MOST_PICKS = 1000
_MOST_NUMBERS = 256
# Slots that no plan has.
_ASIDE = -1, -2


class Paths(Bundle[SolverValue]):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run
        self.terms = run.oracle.terms
        self.guard = self.terms.true
        # The branch conditions alone, without the guard's "and no UB so far". Merged values choose
        # by these, since they are more often the same terms in the source and the target.
        self.decisions: tuple[Formula, ...] = ()
        # A guard that some execution is known to meet.
        self.last_possible = self.guard
        # The decisions at the last trip of a loop, and how many trips have depended on the input.
        self.last_decided, self.undecided_trips = self.guard, 0
        self.events: tuple[SolverEvent, ...] = ()

    @property
    def is_empty(self) -> bool:
        return same(self.guard, self.terms.false)

    def use(self, role: Hashable, *fields: SolverValue) -> tuple[list[SolverValue], Picks]:
        """One use of a value: its fields over fresh picks, and those picks."""
        old = runs.picks_of(fields)
        self.run.meter.spend(1 + len(old))
        if not old:
            return list(fields), ()
        if len(old) > _MOST_PICKS:
            self.give_up(Limit(Reason.VALUE_OF_MANY_PICKS, count=_MOST_PICKS))
            return list(fields), ()
        new = tuple(self.run.pick(p.size(), (*self.run.trails[p.get_id()], role)) for p in old)
        return [field.over(old, new) for field in fields], new

    def known_if_plain(self, value: SolverValue) -> SolverValue | Known:
        is_plain = same(value.poison, self.terms.false) and z3.is_bv_value(value.bits)
        return Known(value.bits.as_long(), value.bits.size()) if is_plain else value

    def _use_each(self, user: Hashable, slots: Sequence[Slot]) -> tuple[list[SolverValue], Picks]:
        uses = [self.use((user, at), value) for at, value in enumerate(self.read(slots))]
        return [used for (used,), _ in uses], tuple(pick for _, picks in uses for pick in picks)

    def shown(self, fields: Sequence[SolverValue]) -> list[SolverValue]:
        """A use of one value by the environment."""
        used, picks = self.use(("show", self._print_of(*fields)), *fields)
        self.run.seen += picks
        return used

    def show(self, values: Sequence[SolverValue], outline: Outline) -> _Shown:
        rest = iter(values)
        return tuple(each for size in outline.sizes for each in self.shown([*islice(rest, size)]))

    def _test(self, picks: Sequence[Term]) -> None:
        """Note the picks on which UB depends. The elements of a vector may share some."""
        self.run.tested.update((pick.get_id(), pick) for pick in picks)

    def charge_easy_step(self) -> None:
        self.run.easy_steps += 1
        self.run.meter.spend(self.run.easy_steps % 16 == 0)

    # Steps

    def constant(self, value: Filler, width: int, cause: Cause | None = None) -> SolverValue:
        terms = self.terms
        if isinstance(value, int):
            return SolverValue(terms.constant(value, width), terms.false)
        if value == "poison":
            return SolverValue(terms.constant(0, width), terms.true)
        pick = self.run.pick(width, ("undef",))
        return SolverValue(pick, terms.false, (pick,))

    def used(self, values: Sequence[SolverValue]) -> Sequence[SolverValue]:
        return self.use("copy", *values)[0] if values else values

    def compute(self, step: steps.Compute) -> None:
        terms, formula = self.terms, step.formula
        if step.tied:
            self.run.meter.spend(1)
            operands = self.read(step.reads)
            picks = runs.picks_of(operands)
        else:
            operands, picks = self._use_each(formula.function, step.reads)
        are_numbers = all(z3.is_bv_value(operand.bits) for operand in operands)
        if are_numbers and isinstance(formula.objects, KnownObjects):
            numbers, machine = formula.evaluate(INTS, [o.bits.as_long() for o in operands])
            results = list(map(terms.constant, numbers, formula.result_widths))
            born = [terms.true for held, _ in machine.poison if held]
        else:
            results, machine = formula.evaluate(terms, [operand.bits for operand in operands])
            born = [terms.is_set(held) for held, _ in machine.poison]
            if are_numbers:
                results, born = list(map(z3.simplify, results)), list(map(z3.simplify, born))
        if machine.ub:
            reasons = ", or ".join(reason for _, reason in machine.ub)
            # A replay can often name the cause more exactly.
            ub = UndefinedBehavior(step.cause(reasons))
            self.end_where(self._ub_of(step, operands, machine), ub)
            self._test(picks)
        poison = terms.any([*(operand.poison for operand in operands), *born])
        may_absorb = picks and self.run.absorbs and len(results) == 1 and not step.tied
        if may_absorb and (zeros := _any_multiple_of(results[0], picks)) is not None:
            anything = self.run.pick(results[0].size(), ("undef",))
            results = [anything << zeros if zeros else anything]
            picks = (*(() if same(poison, terms.false) else picks), anything)
        values = [SolverValue(result, poison, picks) for result in results]
        self.write(step.writes, list(map(self.known_if_plain, values)) if are_numbers else values)

    def _ub_of(
        self, step: steps.Compute, operands: Sequence[SolverValue], machine: Machine
    ) -> Formula:
        terms = self.terms
        is_symbolic = not isinstance(step.formula.objects, KnownObjects)
        if is_symbolic and all(same(operand.poison, terms.false) for operand in operands):
            return z3.simplify(terms.any(terms.is_set(held) for held, _ in machine.ub))

        def stand_ins(operand: SolverValue) -> list[Term]:
            width = operand.bits.size()
            is_number = same(operand.poison, terms.false)
            numbers = [0] if is_number else step.formula.conditions.stand_ins(width)
            constants = (terms.constant(number, width) for number in numbers)
            return [terms.if_else(operand.poison, each, operand.bits) for each in constants]

        ways = list(product(*map(stand_ins, operands)))
        # Two operands that may be poison are usual. Each further one triples the work.
        self.run.meter.spend(4 * max(0, len(ways) - 9))
        if len(ways) > 9 and not self.run.meter.left:
            self.give_up(Limit(Reason.SOLVER_OUT_OF_BUDGET))
            return terms.false
        machines = [step.formula.evaluate(terms, way)[1] for way in ways]
        return z3.simplify(terms.any(terms.is_set(held) for m in machines for held, _ in m.ub))

    def select(self, step: steps.Select) -> None:
        terms, size = self.terms, len(step.writes)
        condition, *arms = self.read(step.reads)
        if_true, if_false = arms[:size], arms[size:]
        if not step.tied:
            (condition,), _ = self.use("condition", condition)
            if_true, if_false = self.use("if true", *if_true)[0], self.use("if false", *if_false)[0]
        holds = terms.is_set(condition.bits)
        for slot, a, b in zip(step.writes, if_true, if_false, strict=True):
            poison = terms.any([condition.poison, terms.if_else(holds, a.poison, b.poison)])
            bits = terms.if_else(holds, a.bits, b.bits)
            self.values[slot] = SolverValue(bits, poison, runs.picks_of([condition, a, b]))

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        given = self.read(step.reads)
        fields, picks = self.use(("freeze", self._print_of(*given)), *given)
        self.run.choices += picks
        for slot, value in zip(step.writes, fields, strict=True):
            bits = value.bits
            if not same(value.poison, self.terms.false):
                self.run.choices.append(anything := self.run.pick(bits.size(), ("poison",)))
                bits = self.terms.if_else(value.poison, anything, bits)
            self.values[slot] = SolverValue(bits, self.terms.false)
            self.run.frozen.append((self.guard, bits))

    def compute_float(self, step: ComputeFloat, dying: Sequence[Slot]) -> None:
        operands = self.held(step.reads)
        if all(isinstance(operand, Known) for operand in operands):
            take(step.with_any_nan(), self)
            result = self.values[step.writes[0]]
            if isinstance(result, Known) and not isnan(value_of(result.number, step.width)):
                self.run.frozen.append((self.guard, self.terms.constant(0, step.width)))
                return
        self._choose_nan(step)

    def _choose_nan(self, step: ComputeFloat) -> None:
        run, terms = self.run, self.terms
        choice = run.pick(step.width, (runs.NAN,))
        # A target can name any NaN outright. A source also has to answer for an undefined operand,
        # each of whose picks may give another NaN: so it may pass them on, and may choose late.
        is_late = run.absorbs and runs.picks_of(self.read(step.reads))
        variables = [choice, run.pick(1, (runs.PASSES_ON,))] if is_late else [choice]
        (run.seen if is_late else run.choices).extend(variables)
        run.frozen.append((self.guard, terms.if_else(choice << 1 == 0, choice + 1, choice)))
        self._compute_with(step, variables)
        # The test for a NaN mentions no choice, so it finds the other side's op of equal value.
        (result,) = self.read(step.writes)
        if not result.picks and result.bits.num_args():
            run.trails[choice.get_id()] = runs.NAN, z3.simplify(result.bits.arg(0)).hash()

    def _compute_with(self, step: ComputeFloat, choices: Sequence[Term]) -> None:
        slots = _ASIDE[: len(choices)]
        self.write(slots, [SolverValue(choice, self.terms.false) for choice in choices])
        self.compute(step.reading(*slots))
        for slot in slots:
            del self.values[slot]

    def require_number(self, step: steps.RequireNumber) -> None:
        (value,) = self.read(step.reads)
        (one,), picks = self.use(("test", self._print_of(value)), value)
        self._test(picks)
        # Where this is not UB, every pick gives the same number, so the first will do for all.
        number = runs.first_pick(value)
        differ = self.terms.no(self.terms.equals(one.bits, number))
        if self.run.absorbs and any(same(one.bits, pick) for pick in picks):
            differ = self.terms.true  # A whole undef always has two picks that differ.
        cause = step.cause(step.reason.format("poison or an undefined value"))
        self.end_where(self.terms.any([one.poison, differ]), UndefinedBehavior(cause))
        self.write(step.reads, [self.known_if_plain(SolverValue(number, self.terms.false))])

    def _print_of(self, *fields: SolverValue) -> Hashable:
        """A fingerprint of the value, by which a guess finds the same use on the other side."""
        is_needed = self.run.oracle.has_functions and runs.picks_of(fields)
        return tuple(self.run.oracle.fingerprint(each.bits) for each in fields) if is_needed else ()

    def require_same(self, step: steps.RequireSame) -> None:
        a, b = self.read(step.reads)
        if same(a.bits, b.bits) and same(a.poison, b.poison):
            return
        if a.picks or b.picks:
            self.give_up(Limit(Reason.UNDEFINED_COMPARED))
        else:
            differ = self.terms.all([self.terms.no(a.poison), a.bits != b.bits])
            ub = UndefinedBehavior(step.cause(step.reason))
            self.end_where(self.terms.any([a.poison != b.poison, differ]), ub)

    def give_up_if(self, condition: SolverValue, limit: Limit) -> None:
        (condition,), picks = self.use("test", condition)
        self._test(picks)
        holds = self.terms.all([self.terms.no(condition.poison), self.terms.is_set(condition.bits)])
        self.end_where(z3.simplify(holds), limit)

    def emit(self, step: steps.Emit, will_return: bool) -> None:
        arguments = self.show(self.read(step.reads), step.outline)
        event = SolverEvent((step.callee, step.outline), arguments, will_return)
        self.events += (event,) if arguments else event.spelled_out(self.terms)
        if step.lane is not None:
            self.events = tuple(sorted(self.events, key=lambda event: event.lane or 0))

    # Control

    def where(self, condition: Formula) -> Self:
        part = self.clone()
        part.guard = self.terms.all([self.guard, condition])
        return part

    def _deciding(self, condition: Formula) -> Self:
        part = self.where(condition)
        part.decisions += (condition,)
        return part

    def split_plain(self, value: SolverValue) -> tuple[Self, Self]:
        is_other = self.terms.true if value.picks else value.poison
        return self._deciding(self.terms.no(is_other)), self._deciding(is_other)

    def split(self, on: SolverValue, cases: Sequence[int]) -> list[Self]:
        taken = [z3.simplify(on.bits == case) for case in cases]
        self.run.oracle.switches.note(taken)
        return [self._deciding(case) for case in [*taken, self.terms.no(self.terms.any(taken))]]

    def by_number(self, value: SolverValue) -> list[tuple[Known, Self]]:
        self.end_where(self.terms.true if value.picks else value.poison, Limit(Reason.POISON_SHAPE))
        bits, width = z3.simplify(value.bits), value.bits.size()
        if self.is_empty or z3.is_bv_value(bits):
            return [] if self.is_empty else [(Known(bits.as_long(), width), self)]
        possible = self.terms.all([self.run.assumptions, self.guard])
        try:
            numbers = self.run.oracle.numbers(bits, possible, _MOST_NUMBERS)
        except Undecided:
            self.give_up(Limit(Reason.SOLVER_OUT_OF_BUDGET))
            return []
        if numbers is None:
            self.give_up(Limit(Reason.ADDRESS_VARIES, count=_MOST_NUMBERS))
            return []
        parts = [self._deciding(bits == n) for n in numbers] if numbers[1:] else [self]
        return [(Known(n, width), part) for n, part in zip(numbers, parts, strict=False)]

    @property
    def kind(self) -> Hashable:
        return tuple((event.kind, event.will_return, event.powers) for event in self.events)

    def join(self, others: Sequence[Self]) -> Self:
        # Neighbors first, so that the two ways of one branch cancel out.
        parts = sorted([self, *others], key=lambda part: len(part.decisions))
        joined = parts.pop()
        for other in reversed(parts):
            pairs = zip(joined.decisions, other.decisions, strict=False)
            shared = len(list(takewhile(lambda pair: same(*pair), pairs)))
            ours, theirs = (self.terms.all(each.decisions[shared:]) for each in (joined, other))
            either = z3.simplify(self.terms.any([ours, theirs]))
            earlier, joined = joined.decisions[:shared], joined._joined(other, ours)
            joined.decisions = earlier if z3.is_true(either) else (*earlier, either)
        return joined

    def either(self, condition: Formula, a: SolverValue, b: SolverValue) -> SolverValue:
        if a is b:
            return a
        self.run.meter.spend(1)
        bits = self.terms.if_else(condition, a.bits, b.bits)
        poison = self.terms.if_else(condition, a.poison, b.poison)
        return SolverValue(bits, poison, runs.picks_of([a, b]))

    def _joined(self, other: Self, condition: Formula) -> Self:
        """The condition holds in all of these executions, and in none of the other's."""
        terms, either = self.terms, partial(self.either, condition)

        def merged(a: SolverEvent, b: SolverEvent) -> SolverEvent:
            ways = (condition, a), (terms.no(condition), b)
            memory = tuple((terms.all([way, c]), seen) for way, e in ways for c, seen in e.memory)
            return replace(a, arguments=tuple(map(either, a.arguments, b.arguments)), memory=memory)

        joined = self.clone()
        joined.guard = terms.any([self.guard, other.guard])
        joined.set_state(self._either_state(other, condition))
        pairs = zip(self.events, other.events, strict=True)
        joined.events = tuple(a if a is b else merged(a, b) for a, b in pairs)
        return joined

    def _either_state(self, other: Self, condition: Formula) -> Iterator[SolverValue | Known]:
        """Only one arm runs, so both can select from a set with the same pick, which keeps picks
        few. The source shares none until they are many, so that each arm gets its own guess."""
        values = zip(self.state(), other.state(), strict=True)
        pairs = [(getattr(a, "picks", ()), getattr(b, "picks", ())) for a, b in values]
        is_few = self.run.absorbs and all(len(a) + len(b) < _FEW_PICKS for a, b in pairs)
        ours, theirs = self._shared_picks([] if is_few else pairs)
        return self.stacked_state(
            [other], lambda p: self.either(condition, _renamed(p[0], ours), _renamed(p[1], theirs))
        )

    def _shared_picks(self, pairs: list[tuple[Picks, Picks]]) -> tuple[_Renaming, _Renaming]:
        trails, ours, theirs = self.run.trails, _Renaming(), _Renaming()
        on_each = [{pick.get_id() for pair in pairs for pick in pair[at]} for at in (0, 1)]
        taken = on_each[0] & on_each[1]
        for a, b in pairs:
            free = defaultdict(list)
            for id in (id for pick in reversed(b) if (id := pick.get_id()) not in taken):
                free[trails[id][0]].append(id)
            for id in (id for pick in a if (id := pick.get_id()) not in taken):
                if isinstance(origin := trails[id][0], Member) and free[origin]:
                    twin = free[origin].pop()
                    ours[id] = theirs[twin] = self.run.pick(runs.MEMBER, trails[id])
                    taken |= {id, twin}
        return ours, theirs

    def come_around(self, visit: LoopVisit) -> None:
        self._go_on_if_possible(visit.iterations, Reason.LOOP_MAY_RUN_LONGER, visit.position)

    def recurse(self, depth: int) -> None:
        self._go_on_if_possible(depth, Reason.CALLS_MAY_NEST_DEEPER, None)

    def _go_on_if_possible(self, times: int, reason: Reason, position: Position | None) -> None:
        run = self.run
        possible = self.terms.all([run.assumptions, self.guard])
        is_too_often, limit = times > run.unrolling, run.unrolling
        decided = self.terms.all(self.decisions)
        if not same(decided, self.last_decided):
            self.undecided_trips, self.last_decided = self.undecided_trips + 1, decided
            if run.most_open_trips and self.undecided_trips > run.most_open_trips:
                is_too_often, limit = True, min(times - 1, limit)
        elif not is_too_often:
            return
        is_new, model = not same(self.guard, self.last_possible), run.last_model
        if is_new and (model is None or not holds_in(model, possible)):
            try:
                with run.oracle.at_most(run.oracle.meter.left // 8):
                    run.last_model = run.oracle.model(possible)
            except Undecided:
                self.give_up(Limit(Reason.SOLVER_OUT_OF_BUDGET))
                return
            if run.last_model is None:
                self.guard = self.terms.false
                return
        self.last_possible = self.guard
        if is_too_often:
            self.give_up(Limit(reason, count=limit).at(position))

    # Endings

    def give_back(self, values: Sequence[SolverValue], outline: Outline) -> None:
        self.end(outline, self.show(values, outline))

    def stop(self, ending: Aborts | RunsForever | UndefinedBehavior) -> None:
        self.end(ending)

    def give_up(self, limit: Limit) -> None:
        self.end(limit)

    def end(
        self, ending: runs.SolverEnding, values: _Shown = (), memory: SeenMemory | None = None
    ) -> None:
        self.run.outcomes.append(Outcome(self.guard, self.events, ending, values, memory))
        self.guard = self.terms.false

    def end_where(self, condition: Formula, ending: UndefinedBehavior | Limit) -> None:
        """The executions that meet the condition end so, and the others go on."""
        if not same(condition, self.terms.false):
            self.where(condition).end(ending)
            self.guard = self.terms.unless(self.guard, condition)


def _renamed(value: SolverValue, renaming: _Renaming) -> SolverValue:
    old = value.picks
    if not renaming or not any(pick.get_id() in renaming for pick in old):
        return value
    new = tuple(renaming.get(pick.get_id(), pick) for pick in old)
    return value.over(old, new)


def _any_multiple_of(term: Term, picks: Sequence[Term]) -> int | None:
    """If a pick that is used nowhere else lets the term be just the multiples of 2^k, that k."""
    kind, children = term.decl().kind(), term.children()
    for child, other in zip(children, reversed(children), strict=True):
        if not any(same(child, pick) for pick in picks):
            continue
        if kind == z3.Z3_OP_EXTRACT:
            return 0
        if kind == z3.Z3_OP_BMUL and z3.is_bv_value(other) and (factor := other.as_long()):
            return int((factor & -factor).bit_length() - 1)
        one_to_one = kind in (z3.Z3_OP_BADD, z3.Z3_OP_BSUB, z3.Z3_OP_BXOR) and len(children) == 2
        if one_to_one and not occurring([child], other):
            return 0
    return None
