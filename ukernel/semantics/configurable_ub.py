"""What an op does in a case on which the settings have a say, such as division by zero.

A meaning states what LLVM does today, and names the setting. The other answers (undef, poison, an
abort) are built here around that meaning, so no op and no engine needs to know of them.
"""

from collections.abc import Hashable, Sequence
from functools import partial

from ukernel.ir.nodes import Constant, Op
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.types import I1, Type
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine, NumberFunction, formula_for
from ukernel.semantics.settings import CHOICES

# Their documents leave parts of a division open.
_TERSE_DIALECTS = ("arith.", "index.")
_POISON_DIVISOR = OurChoice(
    "a division with poison may be UB", "it only gave poison", makes_ub=True
)
_SMALLEST_REMAINDER = OurChoice(
    "the remainder of the smallest number by -1 is UB", "it were 0", makes_ub=True
)
_INDEX_REMAINDER = OurChoice("an index remainder by 0 is UB", "it were poison", makes_ub=True)


def compute_as_settled(
    flow: Flow,
    function: NumberFunction,
    operands: Sequence[SymbolicValue],
    types: Sequence[Type],
    **flags: Hashable,
) -> list[SymbolicValue]:
    """Like `Flow.compute`, but with the answer that the settings give for the disputed case."""
    if own_steps := flow.op.definition.meaning.steps:
        # An op of the user's has settled its own cases.
        return list(own_steps(flow, operands, types))
    formula = formula_for(function, flags, [operand.type for operand in operands], types)
    dispute = formula.conditions.dispute
    if dispute and dispute.setting == "division" and flow.op.spelling.startswith(_TERSE_DIALECTS):
        function = _as_we_chose(flow.op, function)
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


def _as_we_chose(division: Op, function: NumberFunction) -> NumberFunction:
    """The meaning, unless a report is trying it without one of our choices."""
    divisor = division.operands[-1]
    if isinstance(divisor, Constant) and divisor.signed not in (0, -1):
        return function
    if not _POISON_DIVISOR.holds():
        return partial(_passing_poison_on, function)
    if division.name == "srem" and not _SMALLEST_REMAINDER.holds():
        return partial(_with_zero_for_minus_one, function)
    if division.spelling.startswith("index.rem") and not _INDEX_REMAINDER.holds():
        return partial(_poison_instead, function)
    return function


def _passing_poison_on(
    function: NumberFunction, m: Machine, *operands: Bits, **flags: Hashable
) -> Bits | tuple[Bits, ...]:
    m.passes_poison_on = True
    return function(m, *operands, **flags)


def _with_zero_for_minus_one(
    remainder: NumberFunction, m: Machine, a: Bits, b: Bits
) -> Bits | tuple[Bits, ...]:
    return remainder(m, choose(b == -1, a.like(0), a), b)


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
