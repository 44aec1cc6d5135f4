"""A relation that was proved, in the names that the two programs use."""

from __future__ import annotations

from collections.abc import Iterator

import z3

from ukernel.engines.findings import PairedLoops
from ukernel.engines.solver.induction.proof import Hypothesis
from ukernel.engines.solver.induction.relation import (
    Allows,
    Bounded,
    Congruent,
    Extends,
    Fact,
    InStep,
    Operand,
    Order,
    Start,
    Unchanged,
)
from ukernel.engines.solver.induction.segments import Arrival
from ukernel.engines.solver.induction.state import Cell, Field, Register, Variable
from ukernel.engines.solver.runs import first_pick
from ukernel.engines.solver.terms import same

_SIDES = "source", "target"
_SIGNS = {"lt": "<", "le": "≤", "gt": ">", "ge": "≥"}


class _Nameless(Exception):
    """The program has no name for it, as for what only an op's meaning keeps track of."""


def paired_loops(hypothesis: Hypothesis) -> PairedLoops:
    source, target = map(_where, hypothesis.entry.arrivals)
    return PairedLoops(source, target, tuple(dict.fromkeys(_Wording(hypothesis).lines())))


def _where(arrival: Arrival) -> str:
    plan, loop = arrival.place.plan, arrival.loop
    block = plan.blocks.get(loop.head)
    if block is not None and block.name:
        where = f"the loop at {block}"
    else:
        where = "the loop" + (f" on line {loop.position.line}" if loop.position else "")
    return where + (", past its test" if arrival.is_past_test else "")


class _Wording:
    def __init__(self, hypothesis: Hypothesis) -> None:
        self.hypothesis, self.values = hypothesis, hypothesis.at_entry
        self.partners = hypothesis.partners

    def lines(self) -> Iterator[str]:
        shown = [Allows(a, b) for a, b in self.hypothesis.shown.items()]
        for fact in sorted([*shown, *self.hypothesis.facts], key=lambda f: isinstance(f, Bounded)):
            try:
                yield from self._told(fact)
            except _Nameless:
                continue
        if self.hypothesis.footprint.has_havoc:
            yield "the source's memory = the target's memory"

    def _told(self, fact: Fact) -> Iterator[str]:
        if isinstance(fact, Allows):
            yield f"{self._owned(fact.a)} = {self._owned(fact.b)}"
        elif isinstance(fact, Extends):
            if fact.is_signed or Extends(fact.a, fact.b, True) not in self.hypothesis.facts:
                how = "sign" if fact.is_signed else "zero"
                yield f"{self._owned(fact.a)} = {self._owned(fact.b)}, {how}-extended"
        elif isinstance(fact, InStep) and not self._is_equated(fact.a, fact.b):
            factor = "" if fact.factor == 1 else f"{self._name(fact.factor)} times "
            yield f"{self._owned(fact.a)} has moved {factor}as far as {self._owned(fact.b)}"
        elif fact.a in self.partners:
            return  # It is told of the partner.
        elif isinstance(fact, Unchanged) and not self._is_half(fact.a):
            yield f"{self._owned(fact.a)} = {self._name(Start(fact.a))}"
        elif isinstance(fact, Congruent):
            if Congruent(fact.a, fact.bits + 1) not in self.hypothesis.facts:
                yield f"{self._owned(fact.a)} has moved by a multiple of {2**fact.bits}"
        elif isinstance(fact, Bounded) and self._is_tightest(fact):
            name = fact.order.value
            sign, note = _SIGNS.get(name[1:], "≠"), ", unsigned" if name[0] == "u" else ""
            yield f"{self._owned(fact.a)} {sign} {self._name(fact.bound)}{note}"

    def _is_equated(self, a: Variable, b: Variable) -> bool:
        facts = (f for f in self.hypothesis.facts if isinstance(f, Allows | Extends))
        return any({fact.a, fact.b} == {a, b} for fact in facts)

    def _is_tightest(self, fact: Bounded) -> bool:
        """Of the bounds with one limit, the first says the most. That x ≥ 0, unsigned, is no news."""
        bound = self._name(fact.bound)
        if (fact.order, bound) == (Order.UGE, "0") or Unchanged(fact.a) in self.hypothesis.facts:
            return False
        others = (f for f in self.hypothesis.facts if isinstance(f, Bounded) and f.a == fact.a)
        return next(each for each in others if each.bound == fact.bound) == fact

    def _owned(self, variable: Variable) -> str:
        return f"the {_SIDES[variable.side]}'s {self._name(variable)}"

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, int):
            return str(operand)
        if isinstance(operand, Field):
            return self._cell(operand.cell)
        first = first_pick(self.values[operand.of if isinstance(operand, Start) else operand])
        is_fixed = isinstance(operand, Start) or operand not in self.hypothesis.varying
        if is_fixed and z3.is_bv_value(first) and (isinstance(operand, Start) or first.size() > 1):
            return str(first.as_signed_long())
        if isinstance(operand, Start):
            fixed = (each for each in self.values if each not in self.hypothesis.varying)
            twin = next((v for v in fixed if same(first_pick(self.values[v]), first)), None)
            return self._name(twin) if twin else "its first value"
        return self._register(operand)[0]

    def _is_half(self, variable: Variable) -> bool:
        return isinstance(variable, Register) and self._register(variable)[1]

    def _register(self, register: Register) -> tuple[str, bool]:
        """Its name, and whether it is only a part of the value of that name."""
        places = [self.hypothesis.entry.arrivals[register.side].place]
        while places[0].caller:
            places.insert(0, places[0].caller)
        for value, whole in places[register.depth].plan.values.items():
            if register.slot in whole.slots and not value.is_literal:
                return str(value), len(whole.slots) > 1
        raise _Nameless

    def _cell(self, cell: Cell) -> str:
        side = self.hypothesis.entry.paths[cell.side].side
        if isinstance(cell.object, int):
            name = (side.locals.get(cell.object) or side.environment.globals[cell.object]).name
        else:
            name = self._register(cell.object)[0]
        return f"value at {name}" + (f" + {cell.shift}" if cell.shift else "")
