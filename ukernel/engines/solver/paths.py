"""The solver's bundle: a condition for being here, and a term for each value."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from math import isnan
from typing import Literal, Self

import z3

from ukernel.engines.budget import Limit, Remedy
from ukernel.engines.bundle import NOT_PLAIN, Bundle, Known, LoopVisit
from ukernel.engines.solver.nan_guesses import NAN, PASSES_ON
from ukernel.engines.solver.oracle import OUT_OF_BUDGET, Undecided
from ukernel.engines.solver.runs import Happening, Outcome, Run, Symbol, picks_of
from ukernel.engines.solver.terms import Formula, Term, holds_in, occurring, same, substitute
from ukernel.engines.stepping import take
from ukernel.ir.floats import value_of
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, Outline, UndefinedBehavior
from ukernel.semantics.bits import INTS
from ukernel.semantics.nans import ComputeFloat
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import Cause

_MOST_PICKS = 1000
_MOST_NUMBERS = 256
# Slots that no plan has.
_ASIDE = -1, -2
_TOO_MANY_NUMBERS = Limit(
    f"an address or a size may be more than {_MOST_NUMBERS} different numbers"
)
_TOO_MANY_PICKS = Limit(f"a value depends on more than {_MOST_PICKS} picks of undef")
_UNDEFINED_RETURNED = Limit("the solver cannot tell whether two undefined values are the same")


class Paths(Bundle[Symbol]):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run
        self.terms = run.oracle.terms
        self.guard = self.terms.true
        # A guard that some execution is known to meet.
        self.last_possible = self.guard
        self.events: tuple[Happening, ...] = ()

    @property
    def is_empty(self) -> bool:
        return same(self.guard, self.terms.false)

    def use(self, role: Hashable, *fields: Symbol) -> tuple[list[Symbol], tuple[Term, ...]]:
        """One use of a value: its fields over fresh picks, and those picks."""
        old = picks_of(fields)
        self.run.meter.spend(1 + len(old))
        if not old:
            return list(fields), ()
        if len(old) > _MOST_PICKS:
            self.give_up(_TOO_MANY_PICKS)
            return list(fields), ()
        new = tuple(self.run.pick(p.size(), (*self.run.trails[p.get_id()], role)) for p in old)
        used = [
            Symbol(substitute(f.bits, old, new), substitute(f.poison, old, new), new)
            for f in fields
        ]
        return used, new

    def known_if_plain(self, value: Symbol) -> Symbol | Known:
        is_plain = same(value.poison, self.terms.false) and z3.is_bv_value(value.bits)
        return Known(value.bits.as_long(), value.bits.size()) if is_plain else value

    def _use_each(
        self, user: Hashable, slots: Sequence[Slot]
    ) -> tuple[list[Symbol], tuple[Term, ...]]:
        uses = [self.use((user, at), value) for at, value in enumerate(self.read(slots))]
        return [used for (used,), _ in uses], tuple(pick for _, picks in uses for pick in picks)

    def _show(self, values: Sequence[Symbol], outline: Outline) -> tuple[Symbol, ...]:
        rest, shown = iter(values), []
        for size in outline.sizes:
            fields, picks = self.use("show", *(next(rest) for _ in range(size)))
            shown += fields
            self.run.seen += picks
        return tuple(shown)

    def _test(self, picks: Sequence[Term]) -> None:
        """The lanes of one use may share picks."""
        self.run.tested.update((pick.get_id(), pick) for pick in picks)

    def charge_easy_step(self) -> None:
        self.run.easy_steps += 1
        self.run.meter.spend(self.run.easy_steps % 16 == 0)

    # Steps

    def constant(
        self, value: int | Literal["undef", "poison"], width: int, cause: Cause | None = None
    ) -> Symbol:
        terms = self.terms
        if isinstance(value, int):
            return Symbol(terms.constant(value, width), terms.false)
        if value == "poison":
            return Symbol(terms.constant(0, width), terms.true)
        pick = self.run.pick(width, ("undef",))
        return Symbol(pick, terms.false, (pick,))

    def used(self, values: Sequence[Symbol]) -> Sequence[Symbol]:
        return self.use("copy", *values)[0] if values else values

    def compute(self, step: steps.Compute) -> None:
        terms, formula = self.terms, step.formula
        if step.tied:
            self.run.meter.spend(1)
            operands = self.read(step.reads)
            picks = picks_of(operands)
        else:
            operands, picks = self._use_each(formula.function, step.reads)
        if all(z3.is_bv_value(operand.bits) for operand in operands):
            numbers, machine = formula.evaluate(INTS, [o.bits.as_long() for o in operands])
            results = list(map(terms.constant, numbers, formula.result_widths))
            born = [terms.true for held, _ in machine.poison if held]
        else:
            results, machine = formula.evaluate(terms, [operand.bits for operand in operands])
            born = [terms.is_set(held) for held, _ in machine.poison]
        if machine.ub:
            reasons = ", or ".join(reason for _, reason in machine.ub)
            self._end_in_ub(self._ub_of(step, operands), step.cause(reasons))
            self._test(picks)
        poison = terms.any([*(operand.poison for operand in operands), *born])
        may_absorb = picks and self.run.absorbs and len(results) == 1 and not step.tied
        if may_absorb and (zeros := _any_multiple_of(results[0], picks)) is not None:
            anything = self.run.pick(results[0].size(), ("undef",))
            results = [anything << zeros if zeros else anything]
            picks = (*(() if same(poison, terms.false) else picks), anything)
        self.write(step.writes, [Symbol(result, poison, picks) for result in results])

    def _ub_of(self, step: steps.Compute, operands: Sequence[Symbol]) -> Formula:
        terms = self.terms

        def stand_ins(operand: Symbol) -> list[Term]:
            width = operand.bits.size()
            is_number = same(operand.poison, terms.false)
            numbers = [0] if is_number else step.formula.conditions.stand_ins(width)
            return [
                terms.if_else(operand.poison, terms.constant(n, width), operand.bits)
                for n in numbers
            ]

        ways = list(product(*map(stand_ins, operands)))
        # Two operands that may be poison are usual. Each further one triples the work.
        self.run.meter.spend(4 * max(0, len(ways) - 9))
        if len(ways) > 9 and not self.run.meter.left:
            self.give_up(OUT_OF_BUDGET)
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
            self.values[slot] = Symbol(bits, poison, picks_of([condition, a, b]))

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        fields, picks = self.use("freeze", *self.read(step.reads))
        self.run.choices += picks
        for slot, value in zip(step.writes, fields, strict=True):
            bits = value.bits
            if not same(value.poison, self.terms.false):
                self.run.choices.append(anything := self.run.pick(bits.size(), ("poison",)))
                bits = self.terms.if_else(value.poison, anything, bits)
            self.values[slot] = Symbol(bits, self.terms.false)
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
        choice = run.pick(step.width, (NAN,))
        # A target can name any NaN outright. A source also has to answer for an undefined operand,
        # each of whose picks may give another NaN: so it may pass them on, and may choose late.
        is_late = run.absorbs and picks_of(self.read(step.reads))
        variables = [choice, run.pick(1, (PASSES_ON,))] if is_late else [choice]
        (run.seen if is_late else run.choices).extend(variables)
        run.frozen.append((self.guard, terms.if_else(choice << 1 == 0, choice + 1, choice)))
        slots = _ASIDE[: len(variables)]
        self.write(slots, [Symbol(variable, terms.false) for variable in variables])
        self.compute(step.reading(*slots))
        for slot in slots:
            del self.values[slot]
        # The test for a NaN mentions no choice, so it finds the other side's op of equal value.
        (result,) = self.read(step.writes)
        if not result.picks and result.bits.num_args():
            run.trails[choice.get_id()] = NAN, z3.simplify(result.bits.arg(0)).hash()

    def require_number(self, step: steps.RequireNumber) -> None:
        (one, other), picks = self._use_each("test", step.reads * 2)
        self._test(picks)
        differ = one.bits != other.bits if picks else self.terms.false
        if self.run.absorbs and any(same(one.bits, pick) for pick in picks):
            differ = self.terms.true  # A whole undef always has two picks that differ.
        cause = step.cause(step.reason.format("poison or an undefined value"))
        self._end_in_ub(self.terms.any([one.poison, differ]), cause)
        # Where that was not UB, every pick gives this number.
        self.write(step.reads, [self.known_if_plain(Symbol(one.bits, self.terms.false))])

    def require_same(self, step: steps.RequireSame) -> None:
        a, b = self.read(step.reads)
        if same(a.bits, b.bits) and same(a.poison, b.poison):
            return
        if a.picks or b.picks:
            self.give_up(_UNDEFINED_RETURNED)
        else:
            differ = self.terms.all([self.terms.no(a.poison), a.bits != b.bits])
            self._end_in_ub(self.terms.any([a.poison != b.poison, differ]), step.cause(step.reason))

    def give_up_if(self, condition: Symbol, limit: Limit) -> None:
        (condition,), picks = self.use("test", condition)
        self._test(picks)
        holds = self.terms.all([self.terms.no(condition.poison), self.terms.is_set(condition.bits)])
        self._give_up_where(z3.simplify(holds), limit)

    def _give_up_where(self, condition: Formula, limit: Limit) -> None:
        if not same(condition, self.terms.false):
            self._where(condition).give_up(limit)
            self.guard = self.terms.all([self.guard, self.terms.no(condition)])

    def emit(self, step: steps.Emit, will_return: bool) -> None:
        arguments = self._show(self.read(step.reads), step.outline)
        self.events += (Happening((step.callee, step.outline), arguments, will_return),)
        if step.lane is not None:
            self.events = tuple(sorted(self.events, key=lambda event: event.lane or 0))

    # Control

    def _where(self, condition: Formula) -> Self:
        part = self.clone()
        part.guard = self.terms.all([self.guard, condition])
        return part

    def split(self, on: Symbol, cases: Sequence[int]) -> list[Self]:
        taken = [z3.simplify(on.bits == case) for case in cases]
        return [self._where(case) for case in [*taken, self.terms.no(self.terms.any(taken))]]

    def by_number(self, value: Symbol) -> list[tuple[Known, Self]]:
        self._give_up_where(self.terms.true if value.picks else value.poison, NOT_PLAIN)
        bits, width = z3.simplify(value.bits), value.bits.size()
        if self.is_empty or z3.is_bv_value(bits):
            return [] if self.is_empty else [(Known(bits.as_long(), width), self)]
        possible = self.terms.all([self.run.assumptions, self.guard])
        try:
            numbers = self.run.oracle.numbers(bits, possible, _MOST_NUMBERS)
        except Undecided:
            self.give_up(OUT_OF_BUDGET)
            return []
        if numbers is None:
            self.give_up(_TOO_MANY_NUMBERS)
            return []
        parts = [self._where(bits == n) for n in numbers] if numbers[1:] else [self]
        return [(Known(n, width), part) for n, part in zip(numbers, parts, strict=False)]

    @property
    def kind(self) -> Hashable:
        return tuple((event.kind, event.will_return) for event in self.events)

    def join(self, others: Sequence[Self]) -> Self:
        return reduce(type(self)._joined, others, self)

    def _joined(self, other: Self) -> Self:
        def either(a: Symbol, b: Symbol) -> Symbol:
            if a is b:
                return a
            self.run.meter.spend(1)
            bits = self.terms.if_else(self.guard, a.bits, b.bits)
            poison = self.terms.if_else(self.guard, a.poison, b.poison)
            return Symbol(bits, poison, picks_of([a, b]))

        joined = self.clone()
        joined.guard = self.terms.any([self.guard, other.guard])
        joined.set_state(self.stacked_state([other], lambda pair: either(*pair)))
        joined.events = tuple(
            a if a is b else replace(a, arguments=tuple(map(either, a.arguments, b.arguments)))
            for a, b in zip(self.events, other.events, strict=True)
        )
        return joined

    def come_around(self, visit: LoopVisit) -> None:
        where = f" on line {visit.position.line}" if visit.position else ""
        self._go_on_if_possible(visit.iterations, f"the loop{where} may run more than {{}} times")

    def recurse(self, depth: int) -> None:
        self._go_on_if_possible(depth, "calls may nest more than {} deep")

    def _go_on_if_possible(self, times: int, too_often: str) -> None:
        run = self.run
        possible = self.terms.all([run.assumptions, self.guard])
        if not same(self.guard, self.last_possible) and not (
            run.last_model is not None and holds_in(run.last_model, possible)
        ):
            try:
                with run.oracle.at_most(run.oracle.meter.left // 8):
                    run.last_model = run.oracle.model(possible)
            except Undecided:
                self.give_up(OUT_OF_BUDGET)
                return
            if run.last_model is None:
                self.guard = self.terms.false
                return
        self.last_possible = self.guard
        if times > run.unrolling:
            self.give_up(Limit(too_often.format(run.unrolling), Remedy.MORE_EFFORT))

    # Endings

    def give_back(self, values: Sequence[Symbol], outline: Outline) -> None:
        shown = self._show(values, outline)
        self.run.outcomes.append(Outcome(self.guard, self.events, outline, shown))

    def stop(self, ending: Aborts | UndefinedBehavior) -> None:
        self.run.outcomes.append(Outcome(self.guard, self.events, ending))

    def give_up(self, limit: Limit) -> None:
        self.run.outcomes.append(Outcome(self.guard, self.events, limit))
        self.guard = self.terms.false

    def _end_in_ub(self, condition: Formula, cause: Cause) -> None:
        # A replay can often name the cause more exactly.
        if not same(condition, self.terms.false):
            self._where(condition).stop(UndefinedBehavior(cause))
            self.guard = self.terms.all([self.guard, self.terms.no(condition)])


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
