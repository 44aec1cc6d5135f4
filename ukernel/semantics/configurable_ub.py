"""What an op does in a case on which the settings have a say, such as division by zero.

A meaning states what LLVM does today, and names the setting. The other answers (undef, poison, an
abort) are built here around that meaning, so no op and no engine needs to know of them.
"""

from collections.abc import Hashable, Sequence
from functools import partial

from ukernel.ir.types import I1, Type
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine, NumberFunction, formula_for
from ukernel.semantics.settings import CHOICES


def compute_as_settled(
    flow: Flow,
    function: NumberFunction,
    operands: Sequence[SymbolicValue],
    types: Sequence[Type],
    **flags: Hashable,
) -> list[SymbolicValue]:
    """Like `Flow.compute`, but with the answer that the settings give for the disputed case."""
    formula = formula_for(function, flags, [operand.type for operand in operands], types)
    dispute = formula.conditions.dispute
    answer = getattr(flow.semantics, dispute.setting) if dispute else None
    if dispute is None or answer == next(iter(CHOICES[dispute.setting])):
        return flow.compute(function, operands, *types, **flags)
    original = partial(function, **flags)
    if answer == "abort":
        operands = [*operands[:-1], _without_zero(flow, operands[-1], dispute.reason)]
    if answer == "poison":
        return flow.compute(partial(_poison_instead, original), operands, *types)
    (result,) = flow.compute(partial(_regardless, original), operands, *types)
    if answer == "undef":
        (in_trouble,) = flow.compute(partial(_is_in_trouble, original), operands, I1)
        result = flow.select(in_trouble, flow.undefined(result.type, only_if=in_trouble), result)
    return [result]


def _regardless(function: NumberFunction, m: Machine, *operands: Bits) -> Bits | tuple[Bits, ...]:
    """The meaning without its disputed condition. Where that holds, the result is never seen."""
    m.waives_dispute = True
    return function(m, *operands)


def _poison_instead(
    function: NumberFunction, m: Machine, *operands: Bits
) -> Bits | tuple[Bits, ...]:
    result = _regardless(function, m, *operands)
    assert m.dispute is not None
    m.poison.append((m.dispute.condition.raw, m.dispute.reason))
    return result


def _is_in_trouble(function: NumberFunction, m: Machine, *operands: Bits) -> Bits:
    aside = Machine(operands[0].width)
    function(aside, *operands)
    assert aside.dispute is not None
    return aside.dispute.condition


def _without_zero(flow: Flow, divisor: SymbolicValue, message: str) -> SymbolicValue:
    """If the divisor may be zero, one execution aborts. Others go on with the rest of its set."""
    picked = flow.freeze(divisor)
    (is_nonzero,) = flow.compute(formulas.is_nonzero, [picked], I1)
    flow.abort_unless(is_nonzero, message)
    (rest,) = flow.compute(_first_nonzero, [divisor, picked], divisor.type)
    return rest


def _first_nonzero(m: Machine, a: Bits, b: Bits) -> Bits:
    return choose(a != 0, a, b)


def settle_argument(flow: Flow, argument: SymbolicValue) -> SymbolicValue:
    """Under undef=poison, make poison of an argument that the other side takes as undefined."""
    if flow.semantics.undef != "poison" or len(argument.slots) != 1:
        return argument
    (settled,) = flow.compute(_poison_if_two_numbers, [argument, argument], argument.type)
    return settled


def _poison_if_two_numbers(m: Machine, one_pick: Bits, another: Bits) -> Bits:
    m.poison_if(one_pick != another, "an undef argument is poison here")
    return one_pick
