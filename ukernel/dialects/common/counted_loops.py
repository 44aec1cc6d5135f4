"""Loops that count from a lower bound up to an upper one, in scf and in affine."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ukernel.dialects.common.arithmetic import add, signed_add_wraps, unsigned_add_wraps
from ukernel.dialects.common.comparisons import compare
from ukernel.ir.nodes import Constant, Value
from ukernel.ir.our_choices import OurChoice
from ukernel.ir.traits import Effects, Traits
from ukernel.ir.types import I1, INDEX, IntegerType
from ukernel.records import record
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine

# A loop branches, which is UB on poison, so it may not be speculated.
COUNTED_LOOP = Traits(Effects.NESTED, is_loop=True, is_counted=True)

_POISON_BOUND = OurChoice(
    "a loop with a poison bound is UB", "the bound were any number", makes_ub=True
)
_WIDE_POISON_BOUND = replace(_POISON_BOUND, is_boundless=True)
_STEP = OurChoice(
    "a loop with a step that is not positive is UB", "nothing checked the step", makes_ub=True
)
_NO_WRAP = OurChoice("the counter of a loop never wraps", "it wrapped")

# It is given the counters and then the carried values, and gives the next carried values.
LoopBody = Callable[..., Sequence[SymbolicValue]]


@record
class Axis:
    """The range of one counter. The counter never wraps, but it takes a test to see to that only
    if the step after the last iteration `may_overflow`."""

    lower: SymbolicValue
    upper: SymbolicValue
    step: SymbolicValue
    may_overflow: bool
    unsigned: bool = False


def may_overflow(upper: int | None, step: int | None) -> bool:
    """For a counter of type index. None stands for a number that is not known."""
    largest = (1 << INDEX.width - 1) - 1
    return step is None or (largest if upper is None else upper) - 1 + step > largest


def require_positive(flow: Flow, step: Value, *, unsigned: bool = False) -> None:
    if isinstance(step, Constant) or _STEP.holds():
        flow.compute(_require_positive, [flow.value(step)], unsigned=unsigned)


def _has_fixed_bounds(flow: Flow) -> bool:
    """Then our choices hardly matter. The loop's last operands are the values that it carries."""
    op = flow.op
    return all(isinstance(v, Constant) for v in op.operands[: len(op.operands) - len(op.results)])


def _require_positive(m: Machine, step: Bits, *, unsigned: bool) -> tuple[()]:
    is_not_positive = step == 0 if unsigned else (step == 0) | step.is_negative
    m.ub_if(is_not_positive, "a step that is not positive")
    return ()


def count_along(
    flow: Flow, axes: Sequence[Axis], initial: Sequence[SymbolicValue], body: LoopBody
) -> list[SymbolicValue]:
    """A loop for each axis, with the last one innermost. Gives what they carry at the end."""
    if not axes:
        return list(body(*initial))
    axis, *inner = axes
    below = "ult" if axis.unsigned else "slt"
    clamped = _advance_unsigned if axis.unsigned else _advance_signed
    advance = clamped if axis.may_overflow and _NO_WRAP.holds() else add.function
    is_wide = isinstance(axis.upper.type, IntegerType) and axis.upper.type.width > 16
    poison_is_ub = _WIDE_POISON_BOUND if is_wide else _POISON_BOUND
    if not _has_fixed_bounds(flow) and not poison_is_ub.holds():
        axis = replace(axis, lower=flow.freeze(axis.lower), upper=flow.freeze(axis.upper))
    with flow.loop(axis.lower, *initial) as loop:
        counter, *carried = loop.values
        goes_on = flow.compute(compare.function, [counter, axis.upper], I1, predicate=below)
        loop.leave_unless(*goes_on)
        yielded = count_along(flow, inner, carried, partial(body, counter))
        loop.repeat(*flow.compute(advance, [counter, axis.step], counter.type), *yielded)
    return carried


def _advance_unsigned(m: Machine, counter: Bits, step: Bits) -> Bits:
    """A counter that stops at the largest number is below no bound, so it ends the loop."""
    return choose(unsigned_add_wraps(counter, step), counter.like(-1), counter + step)


def _advance_signed(m: Machine, counter: Bits, step: Bits) -> Bits:
    largest = counter.like(counter.signed_min - 1)
    return choose(signed_add_wraps(counter, step), largest, counter + step)
