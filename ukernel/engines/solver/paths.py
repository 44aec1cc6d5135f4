"""The solver's bundle: a condition for being here, and a term for each value."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import reduce
from itertools import product
from typing import Self

import z3

from ukernel.engines.budget import Limit, Remedy
from ukernel.engines.interpreter import Bundle, LoopVisit
from ukernel.engines.solver.oracle import OUT_OF_BUDGET, Undecided
from ukernel.engines.solver.runs import Happening, Outcome, Run, Symbol
from ukernel.engines.solver.terms import Formula, Term, holds_in, occurring, substitute
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, Returns, UndefinedBehavior
from ukernel.semantics.bits import INTS
from ukernel.semantics.machine import extremes
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import Cause

_MOST_PICKS = 1000
_TOO_MANY_PICKS = Limit(f"a value depends on more than {_MOST_PICKS} picks of undef")
_UNDEFINED_RETURNED = Limit("the solver cannot tell whether two undefined values are the same")


class Paths(Bundle[Symbol]):
    def __init__(self, run: Run) -> None:
        self.run = run
        self.terms = run.oracle.terms
        self.frames = []
        self.guard = self.terms.true
        self.events: tuple[Happening, ...] = ()

    @property
    def is_empty(self) -> bool:
        return bool(self.guard.eq(self.terms.false))

    def use(self, role: Hashable, *fields: Symbol) -> tuple[list[Symbol], tuple[Term, ...]]:
        """One use of a value: its fields over fresh picks, and those picks."""
        old = list({pick.get_id(): pick for field in fields for pick in field.picks}.values())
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

    def _use_each(
        self, user: Hashable, slots: Sequence[Slot]
    ) -> tuple[list[Symbol], tuple[Term, ...]]:
        uses = [self.use((user, at), value) for at, value in enumerate(self.read(slots))]
        return [used for (used,), _ in uses], tuple(pick for _, picks in uses for pick in picks)

    def _show(self, values: Sequence[Symbol], sizes: Sequence[int]) -> tuple[Symbol, ...]:
        rest, shown = iter(values), []
        for size in sizes:
            fields, picks = self.use("show", *(next(rest) for _ in range(size)))
            shown += fields
            self.run.seen += picks
        return tuple(shown)

    # Steps

    def load(self, step: steps.Load) -> None:
        terms = self.terms
        if step.value == "undef":
            pick = self.run.pick(step.width, ("undef",))
            value = Symbol(pick, terms.false, (pick,))
        elif step.value == "poison":
            value = Symbol(terms.constant(0, step.width), terms.true)
        else:
            value = Symbol(terms.constant(step.value, step.width), terms.false)
        self.write(step.writes, [value])

    def copy(self, step: steps.Copy) -> None:
        self.write(step.writes, self.use("copy", *self.read(step.reads))[0])

    def compute(self, step: steps.Compute) -> None:
        terms, formula = self.terms, step.formula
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
            self.run.tested += picks
        poison = terms.any([*(operand.poison for operand in operands), *born])
        may_absorb = picks and self.run.absorbs and len(results) == 1
        if may_absorb and (zeros := _any_multiple_of(results[0], picks)) is not None:
            anything = self.run.pick(results[0].size(), ("undef",))
            results = [anything << zeros if zeros else anything]
            picks = (*(() if poison.eq(terms.false) else picks), anything)
        self.write(step.writes, [Symbol(result, poison, picks) for result in results])

    def _ub_of(self, step: steps.Compute, operands: Sequence[Symbol]) -> Formula:
        terms = self.terms

        def stand_ins(operand: Symbol) -> list[Term]:
            width = operand.bits.size()
            numbers = [0] if operand.poison.eq(terms.false) else extremes(width)
            return [
                terms.if_else(operand.poison, terms.constant(n, width), operand.bits)
                for n in numbers
            ]

        machines = [
            step.formula.evaluate(terms, way)[1] for way in product(*map(stand_ins, operands))
        ]
        return z3.simplify(terms.any(terms.is_set(held) for m in machines for held, _ in m.ub))

    def select(self, step: steps.Select) -> None:
        terms, size = self.terms, len(step.writes)
        condition, *arms = self.read(step.reads)
        (condition,), picks = self.use("condition", condition)
        if_true, true_picks = self.use("if true", *arms[:size])
        if_false, false_picks = self.use("if false", *arms[size:])
        holds = terms.is_set(condition.bits)
        for slot, a, b in zip(step.writes, if_true, if_false, strict=True):
            poison = terms.any([condition.poison, terms.if_else(holds, a.poison, b.poison)])
            bits = terms.if_else(holds, a.bits, b.bits)
            self.values[slot] = Symbol(bits, poison, picks + true_picks + false_picks)

    def freeze(self, step: steps.Freeze, dying: Sequence[Slot]) -> None:
        fields, picks = self.use("freeze", *self.read(step.reads))
        self.run.choices += picks
        for slot, value in zip(step.writes, fields, strict=True):
            bits = value.bits
            if not value.poison.eq(self.terms.false):
                self.run.choices.append(anything := self.run.pick(bits.size(), ("poison",)))
                bits = self.terms.if_else(value.poison, anything, bits)
            self.values[slot] = Symbol(bits, self.terms.false)
            self.run.frozen.append((self.guard, bits))

    def require_number(self, step: steps.RequireNumber) -> None:
        (one, other), picks = self._use_each("test", step.reads * 2)
        self.run.tested += picks
        differ = one.bits != other.bits if picks else self.terms.false
        cause = step.cause(step.reason.format("poison or an undefined value"))
        self._end_in_ub(self.terms.any([one.poison, differ]), cause)
        # Where that was not UB, every pick gives this number.
        self.write(step.reads, [Symbol(one.bits, self.terms.false)])

    def require_same(self, step: steps.RequireSame) -> None:
        a, b = self.read(step.reads)
        if a.bits.eq(b.bits) and a.poison.eq(b.poison):
            return
        if a.picks or b.picks:
            self.give_up(_UNDEFINED_RETURNED)
        else:
            differ = self.terms.all([self.terms.no(a.poison), a.bits != b.bits])
            self._end_in_ub(self.terms.any([a.poison != b.poison, differ]), step.cause(step.reason))

    def emit(self, step: steps.Emit, will_return: bool) -> None:
        arguments = self._show(self.read(step.reads), step.sizes)
        kind = step.callee, step.sizes, tuple(argument.bits.size() for argument in arguments)
        self.events += (Happening(kind, arguments, will_return),)

    # Control

    def _where(self, condition: Formula) -> Self:
        part = copy(self)
        part.frames = [dict(frame) for frame in self.frames]
        part.guard = self.terms.all([self.guard, condition])
        return part

    def split(self, on: Symbol, cases: Sequence[int]) -> list[Self]:
        taken = [z3.simplify(on.bits == case) for case in cases]
        return [self._where(case) for case in [*taken, self.terms.no(self.terms.any(taken))]]

    def merge(self, others: Sequence[Self]) -> list[Self]:
        alike: dict[object, list[Self]] = {}
        for part in (self, *others):
            alike.setdefault(tuple((e.kind, e.will_return) for e in part.events), []).append(part)
        return [reduce(type(self)._joined, parts) for parts in alike.values()]

    def _joined(self, other: Self) -> Self:
        def either(a: Symbol, b: Symbol) -> Symbol:
            if a is b:
                return a
            self.run.meter.spend(1)
            picks = tuple({pick.get_id(): pick for pick in a.picks + b.picks}.values())
            bits = self.terms.if_else(self.guard, a.bits, b.bits)
            return Symbol(bits, self.terms.if_else(self.guard, a.poison, b.poison), picks)

        joined = copy(self)
        joined.guard = self.terms.any([self.guard, other.guard])
        joined.frames = [
            {slot: either(value, theirs[slot]) for slot, value in ours.items()}
            for ours, theirs in zip(self.frames, other.frames, strict=True)
        ]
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
        if run.last_model is None or not holds_in(run.last_model, possible):
            try:
                with run.oracle.at_most(run.oracle.meter.left // 8):
                    run.last_model = run.oracle.model(possible)
            except Undecided:
                self.give_up(OUT_OF_BUDGET)
                return
        if run.last_model is None:
            self.guard = self.terms.false
        elif times > run.unrolling:
            self.give_up(Limit(too_often.format(run.unrolling), Remedy.MORE_EFFORT))

    # Endings

    def give_back(self, values: Sequence[Symbol], sizes: Sequence[int]) -> None:
        shown, self.run.sizes = self._show(values, sizes), sizes
        self.run.outcomes.append(Outcome(self.guard, self.events, Returns(), shown))

    def stop(self, ending: Aborts | UndefinedBehavior) -> None:
        self.run.outcomes.append(Outcome(self.guard, self.events, ending))

    def give_up(self, limit: Limit) -> None:
        self.run.outcomes.append(Outcome(self.guard, self.events, limit))
        self.guard = self.terms.false

    def _end_in_ub(self, condition: Formula, cause: Cause) -> None:
        # A replay can often name the cause more exactly.
        if not condition.eq(self.terms.false):
            self._where(condition).stop(UndefinedBehavior(cause))
            self.guard = self.terms.all([self.guard, self.terms.no(condition)])


def _any_multiple_of(term: Term, picks: Sequence[Term]) -> int | None:
    """If a pick that is used nowhere else lets the term be just the multiples of 2^k, that k."""
    kind, children = term.decl().kind(), term.children()
    for child, other in zip(children, reversed(children), strict=True):
        if not any(child.eq(pick) for pick in picks):
            continue
        if kind == z3.Z3_OP_EXTRACT:
            return 0
        if kind == z3.Z3_OP_BMUL and z3.is_bv_value(other) and (factor := other.as_long()):
            return int((factor & -factor).bit_length() - 1)
        one_to_one = kind in (z3.Z3_OP_BADD, z3.Z3_OP_BSUB, z3.Z3_OP_BXOR) and len(children) == 2
        if one_to_one and not occurring([child], other):
            return 0
    return None
