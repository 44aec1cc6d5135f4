"""A relation that was proved, in the names that the two programs use."""

from collections.abc import Iterator
from contextlib import suppress

import z3

from ukernel.engines.executable import Executable
from ukernel.engines.findings import PairedLoops
from ukernel.engines.solver.induction.invariant import (
    Allows,
    Bounded,
    Congruent,
    Extends,
    Fact,
    InStep,
    Operand,
    Start,
    Unchanged,
)
from ukernel.engines.solver.induction.proof import Hypothesis
from ukernel.engines.solver.induction.segments import Arrival
from ukernel.engines.solver.induction.state import Cell, Field, Register, Variable
from ukernel.engines.solver.runs import first_pick
from ukernel.engines.solver.terms import same
from ukernel.ir.nodes import Value
from ukernel.ir.types import OBJECT, POINTER, leaf_types
from ukernel.semantics.flow import SymbolicValue

_SIDES = "source", "target"
_SIGNS = {"lt": "<", "le": "≤", "gt": ">", "ge": "≥"}


class _Nameless(Exception):
    """The program has no name for it, as for what only an op's meaning keeps track of."""


def paired_loops(hypothesis: Hypothesis) -> PairedLoops:
    ours, theirs = hypothesis.entry.arrivals
    source, target = _where(ours), "no loop" if hypothesis.entry.waits else _where(theirs)
    return PairedLoops(source, target, tuple(dict.fromkeys(_Wording(hypothesis).lines())))


def paired_calls(source: Executable, target: Executable) -> PairedLoops:
    ours, theirs = (f"a call of {side.function} to itself" for side in (source, target))
    return PairedLoops(ours, theirs, ("the source's arguments = the target's arguments",))


def _where(arrival: Arrival) -> str:
    where = arrival.place.plan.name_of_loop(arrival.loop.latch)
    return where + (", past its test" if arrival.is_past_test else "")


class _Wording:
    def __init__(self, hypothesis: Hypothesis) -> None:
        self.hypothesis, self.values = hypothesis, hypothesis.at_entry
        self.partners = hypothesis.partners
        self.equations = [Allows(a, b) for a, b in hypothesis.shown.items()]
        self.equations += [fact for fact in hypothesis.facts if isinstance(fact, Allows)]

    def lines(self) -> Iterator[str]:
        facts = [*self.equations, *self.hypothesis.facts]
        for fact in sorted(facts, key=lambda each: isinstance(each, Bounded)):
            with suppress(_Nameless):
                yield from self._told(fact)
        uses_memory = any(side.uses_memory for side in self.hypothesis.sides.executables)
        if self.hypothesis.footprint.has_havoc and uses_memory:
            yield "the source's memory = the target's memory"

    def _told(self, fact: Fact) -> Iterator[str]:
        if isinstance(fact, Allows):
            yield self._equation(fact)
        elif isinstance(fact, Extends):
            if fact.is_signed or Extends(fact.a, fact.b, True) not in self.hypothesis.facts:
                how = "sign" if fact.is_signed else "zero"
                yield f"{self._owned(fact.a)} = {self._owned(fact.b)}, {how}-extended"
        elif isinstance(fact, InStep) and self._is_needed(fact):
            factor = "" if fact.factor == 1 else f"{self._name(fact.factor)} times "
            yield f"{self._owned(fact.a)} has moved {factor}as far as {self._owned(fact.b)}"
        elif fact.a in self.partners or isinstance(fact, InStep):
            return  # It is told of the partner.
        elif isinstance(fact, Unchanged) and not self._parts(fact.a)[1:]:
            yield f"{self._owned(fact.a)} = {self._name(Start(fact.a))}"
        elif isinstance(fact, Congruent):
            if Congruent(fact.a, fact.bits + 1) not in self.hypothesis.facts:
                yield f"{self._owned(fact.a)} has moved by a multiple of {2**fact.bits}"
        elif isinstance(fact, Bounded) and self._is_tightest(fact) and not self._parts(fact.a)[1:]:
            sign = _SIGNS.get(fact.order[1:], "≠")
            note = ", unsigned" if fact.order.startswith("u") else ""
            yield f"{self._owned(fact.a)} {sign} {self._name(fact.bound)}{note}"

    def _equation(self, fact: Allows) -> str:
        """Two values are equal only if all of their parts are."""
        a, b = map(self._parts, (fact.a, fact.b))
        pairs = [Allows(*pair) for pair in zip(a, b, strict=False)]
        if len(a) == len(b) and all(pair in self.equations for pair in pairs):
            return f"{self._owned(fact.a)} = {self._owned(fact.b)}"
        if self.values[fact.a].bits.size() == OBJECT.width and self._are_pointers(fact.a, fact.b):
            return f"{self._owned(fact.a)} and {self._owned(fact.b)} point into one object"
        raise _Nameless

    def _is_needed(self, fact: InStep) -> bool:
        """One such fact for a variable is enough, and none if an equation says what it is."""
        facts = self.hypothesis.facts
        is_equated = any(
            fact.a in (each.a, each.b) for each in facts if isinstance(each, Allows | Extends)
        )
        first = next(each for each in facts if isinstance(each, InStep) and each.a == fact.a)
        return fact == first and not is_equated

    def _is_tightest(self, fact: Bounded) -> bool:
        """Of the bounds with one limit, the first says most. Unsigned, x ≥ 0 is no news."""
        bound = self._name(fact.bound)
        if (fact.order, bound) == ("uge", "0") or Unchanged(fact.a) in self.hypothesis.facts:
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
        return str(self._value(operand)[0])

    def _parts(self, variable: Variable) -> list[Variable]:
        """All the variables of the value that this one is a part of."""
        if isinstance(variable, Field):
            count = len(leaf_types(variable.cell.type))
            return [variable._replace(at=at) for at in range(count)]
        return [variable._replace(slot=slot) for slot in self._value(variable)[1].slots]

    def _are_pointers(self, *variables: Variable) -> bool:
        types = (v.cell.type if isinstance(v, Field) else self._value(v)[1].type for v in variables)
        return all(type == POINTER for type in types)

    def _value(self, register: Register) -> tuple[Value, SymbolicValue]:
        for value, whole in self.hypothesis.entry.plan_of(register).values.items():
            if register.slot in whole.slots and not value.is_literal:
                return value, whole
        raise _Nameless

    def _cell(self, cell: Cell) -> str:
        side = self.hypothesis.entry.paths[cell.side].side
        if isinstance(cell.object, int):
            name = (side.locals.get(cell.object) or side.environment.globals[cell.object]).name
        else:
            name = str(self._value(cell.object)[0])
        return f"value at {name}" + (f" + {cell.shift}" if cell.shift else "")
