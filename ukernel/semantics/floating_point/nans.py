"""Which NaN a float op gives: the LangRef's "Behavior of Floating-Point NaN values".

The NaN has either sign. Its other bits are the preferred ones, or those of an operand that is a
NaN, as they are or quieted. The execution chooses, so all uses of the result see the same bits.

A choice is a number as wide as the result. If it is one of the NaNs allowed, it is the result. A
zero stands for passing on an operand's NaN, negated if the zero is. That suits an undefined
operand, each of whose picks then gives its own NaN. Any other number stands for the preferred NaN.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import Literal

from ukernel.ir.floats import FRACTION_BITS, infinity, nan
from ukernel.ir.queries import module_of
from ukernel.records import mutable
from ukernel.semantics import steps
from ukernel.semantics.algebra import Algebra, Raw
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.machine import Formula, Machine
from ukernel.semantics.steps import Slot

# SPARC may also give the payload of all ones. WebAssembly may give any payload, unless every NaN
# among the operands is the preferred one.
Extra = Literal["sparc", "wasm"] | None


@mutable
class ComputeFloat(steps.Freeze):
    """Compute one float, and if it is a NaN, fork once for each NaN that it may be."""

    formula: Formula
    tied: bool

    @property
    def width(self) -> int:
        return self.formula.result_widths[0]

    @property
    def extra(self) -> Extra:
        triples = " ".join(text for text in module_of(self.op).other_text if "triple" in text)
        return "sparc" if '"sparc' in triples else "wasm" if '"wasm' in triples else None

    def with_any_nan(self) -> steps.Compute:
        """A step that makes no choice. Its result is right unless it is a NaN."""
        return steps.Compute(self.op, self.reads, self.writes, self.formula, self.tied)

    def given(self, choice: int) -> steps.Compute:
        """The step that gives the result under this choice."""
        formula = _given(self.formula, self.extra, choice)
        return steps.Compute(self.op, self.reads, self.writes, formula, self.tied)

    def reading(self, choice: Slot, passes_on: Slot | None = None) -> steps.Compute:
        """The step that gives the result under the choice in a slot.

        `passes_on` is a slot with a bit. It takes the place of a zero in saying to pass an
        operand's NaN on.
        """
        extra_slots = (choice,) if passes_on is None else (choice, passes_on)
        formula = _reading(self.formula, self.extra, (self.width, 1)[: len(extra_slots)])
        return steps.Compute(self.op, self.reads + extra_slots, self.writes, formula, self.tied)

    def options(self, algebra: Algebra, operands: Sequence[Raw]) -> list[Raw]:
        """The NaNs that it may give, some more than once; but not WebAssembly's extra ones."""
        (result,), m = self.formula.evaluate(algebra, operands)
        sizes = _allowed(m, FloatBits(Bits(algebra, self.width, result)), self.extra)
        return [signed.bits.raw for size in sizes for signed in (size, -size)]


@lru_cache(1024)
def _given(formula: Formula, extra: Extra, choice: int) -> Formula:
    def function(m: Machine, *operands: Bits) -> Bits:
        bits = operands[0].resize(m.result_width).like(choice)
        return _chosen(formula, extra, m, operands, bits, FloatBits(bits).is_zero)

    return Formula(function, {}, formula.operand_widths, formula.result_widths)


@lru_cache(1024)
def _reading(formula: Formula, extra: Extra, widths: tuple[int, ...]) -> Formula:
    def function(m: Machine, *given: Bits) -> Bits:
        return _chosen(formula, extra, m, given[: -len(widths)], *given[-len(widths) :])

    return Formula(function, {}, formula.operand_widths + widths, formula.result_widths)


def _chosen(
    formula: Formula,
    extra: Extra,
    m: Machine,
    operands: Sequence[Bits],
    bits: Bits,
    passes_on: Bits | None = None,
) -> Bits:
    """The formula's result, with the NaN that the choice `bits` stands for in place of its own."""
    computed = formula.function(m, *operands, **formula.attributes)
    assert isinstance(computed, Bits)
    result, choice = FloatBits(computed), FloatBits(bits)
    size = abs(choice).bits
    is_allowed = reduce(or_, (size == each.bits for each in _allowed(m, result, extra)))
    if extra == "wasm":
        is_odd = (x.is_nan & (abs(x).bits != nan(x.width)) for x in map(FloatBits, m.nan_sources))
        is_allowed |= reduce(or_, is_odd) & (size >= nan(result.width))
    otherwise = FloatBits(bits.like(nan(result.width)))
    if passes_on is not None:
        otherwise = otherwise.unless(passes_on, _passed_on(m, result).negated_if(choice.sign))
    return result.with_nan(otherwise.unless(is_allowed, choice)).bits


def _allowed(m: Machine, result: FloatBits, extra: Extra) -> list[FloatBits]:
    """The NaNs that the op may give, without their signs."""
    preferred = FloatBits(result.bits.like(nan(result.width)))
    found = [preferred]
    for operand in map(FloatBits, m.nan_sources):
        size = preferred.unless(operand.is_nan, abs(resized_nan(operand, result.width)))
        found += [size.quieted()] if m.quiets_nan else [size.quieted(), size]
    return [*found, abs(FloatBits(result.bits.like(-1)))] if extra == "sparc" else found


def _passed_on(m: Machine, result: FloatBits) -> FloatBits:
    """The first NaN among the operands, or else the preferred one."""
    passed = FloatBits(result.bits.like(nan(result.width)))
    for operand in map(FloatBits, reversed(m.nan_sources)):
        passed = passed.unless(operand.is_nan, resized_nan(operand, result.width))
    return passed.quieted() if m.quiets_nan else passed


def resized_nan(x: FloatBits, width: int) -> FloatBits:
    """A NaN keeps its sign and the high bits of its payload. If none is left, it must be quiet."""
    if width == x.width:
        return x
    shift = FRACTION_BITS[width] - FRACTION_BITS[x.width]
    fraction = x.bits & ((1 << FRACTION_BITS[x.width]) - 1)
    kept = fraction.resize(width) << shift if shift > 0 else (fraction >> -shift).resize(width)
    return FloatBits(choose(kept != 0, kept | infinity(width), nan(width))).negated_if(x.sign)
