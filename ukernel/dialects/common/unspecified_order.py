"""Where it would matter in which order an op visits its elements, if MLIR does not specify that.

We run such an op in row-major order, as its lowering to loops does. That is the strict reading (see
semantics/readings.py). The functions here add the loose reading, and do nothing under the strict
one. Where another order could give another outcome, they make the op UB, as linalg says of parallel
iterations that conflict, or they make a reduction poison. They may do so too often, which can make
a verdict unknown but never false.
"""

from collections.abc import Sequence
from itertools import combinations

from ukernel.ir.floats import FRACTION_BITS
from ukernel.ir.nodes import Op, Region
from ukernel.ir.traits import always_ends, changes_nothing
from ukernel.ir.types import I1, INDEX
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.floating_point.floats import FloatBits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.access import layout_of
from ukernel.semantics.memory.strided_views import View
from ukernel.semantics.readings import reads_loosely

ORDER = "the order in which {} takes its elements"
_CONFLICT = "two elements conflict, and their order is open"

# Without flags these are associative and commutative, so no order of a reduction shows.
_IN_ANY_ORDER = {
    *("add", "mul", "and", "or", "xor", "umin", "umax", "smin", "smax"),
    *("minimum", "maximum", "minnumf", "maxnumf"),
}


def has_effects(body: Region) -> bool:
    return not all(changes_nothing(op) and always_ends(op) for op in body.entry.ops)


def count_of(flow: Flow, sizes: Sequence[SymbolicValue]) -> SymbolicValue:
    return flow.compute(formulas.product, [flow.number(1), *sizes], INDEX)[0]


def forbid_several(flow: Flow, sizes: Sequence[SymbolicValue]) -> None:
    """UB if these loops run more than once. It is for a body that conflicts with itself."""
    if sizes and reads_loosely(flow, ORDER):
        flow.ub_unless(flow.compute(lambda m, n: n <= 1, [count_of(flow, sizes)], I1)[0], _CONFLICT)


def forbid_shared_places(view: View) -> None:
    """UB if two elements of a written view may lie at one address, as with a stride of 0."""
    if view.sizes and reads_loosely(view.flow, ORDER):
        (is_nested,) = view.flow.compute(_strides_nest, [*view.sizes, *view.strides], I1)
        view.flow.ub_unless(is_nested, _CONFLICT)


def _strides_nest(m: Machine, *numbers: Bits) -> Bits:
    """Whether, of any two axes, one stride spans the other axis. Then no elements meet."""
    rank = len(numbers) // 2
    steps = [choose(stride.is_negative, -stride, stride) for stride in numbers[rank:]]
    axes = list(zip(numbers[:rank], steps, strict=True))
    nests, is_empty = numbers[0] == numbers[0], numbers[0] == 0
    for size, step in axes:
        nests &= (size <= 1) | (step != 0)
        is_empty |= size == 0
    for (size, step), (other_size, other_step) in combinations(axes, 2):
        is_over = (step >= other_size * other_step) | (other_step >= size * step)
        nests &= (size <= 1) | (other_size <= 1) | is_over
    return nests | is_empty


def forbid_overlap(written: View, other: View, *, may_coincide: bool) -> None:
    """UB if two views share bytes. With `may_coincide` they may be the very same view: each
    iteration then takes the same indices in both, and works in place."""
    flow = written.flow
    if not reads_loosely(flow, ORDER):
        return
    (is_apart,) = flow.compute(_are_apart, [*_span(written), *_span(other)], I1)
    if may_coincide and written.element == other.element:
        both = [n for v in (written, other) for n in (_first_byte(v), *v.sizes, *v.strides)]
        (is_apart,) = flow.compute(_or_alike, [is_apart, *both], I1)
    flow.ub_unless(is_apart, _CONFLICT)


def _span(view: View) -> list[SymbolicValue]:
    """Its object, the first byte that it reaches, and the one after its last."""
    step = layout_of(view.flow).size_of(view.element)
    numbers = [_first_byte(view), *view.sizes, *view.strides]
    return [view.object, *view.flow.compute(_ends, numbers, INDEX, INDEX, step=step)]


def _first_byte(view: View) -> SymbolicValue:
    """The offset in its object of the element whose indices are all 0."""
    step = layout_of(view.flow).size_of(view.element)
    return view.flow.compute(_after, [view.start, view.offset], INDEX, step=step)[0]


def _after(m: Machine, start: Bits, offset: Bits, *, step: int) -> Bits:
    return start + offset * step


def _ends(m: Machine, first: Bits, *numbers: Bits, step: int) -> tuple[Bits, Bits]:
    rank, low, high, is_empty = len(numbers) // 2, first, first + step, first != first
    for size, stride in zip(numbers[:rank], numbers[rank:], strict=True):
        reach = (size - 1) * stride * step
        low += choose(stride.is_negative, reach, 0)
        high += choose(~stride.is_negative, reach, 0)
        is_empty |= size == 0
    return low, choose(is_empty, low, high)


def _are_apart(m: Machine, *spans: Bits) -> Bits:
    one, low, high, other, other_low, other_high = spans
    is_empty = (low == high) | (other_low == other_high)
    return (one != other) | is_empty | (high <= other_low) | (other_high <= low)


def _or_alike(m: Machine, so_far: Bits, *both: Bits) -> Bits:
    are_alike = so_far == so_far
    for a, b in zip(both[: len(both) // 2], both[len(both) // 2 :], strict=True):
        are_alike &= a == b
    return so_far | are_alike


def combines_in_any_order(combiner: Op) -> bool:
    return combiner.name in _IN_ANY_ORDER and not combiner.flags


def reduced_in_any_order(
    flow: Flow,
    total: SymbolicValue,
    trips: Sequence[SymbolicValue],
    summands: Sequence[SymbolicValue] = (),
) -> SymbolicValue:
    """The total after one step of a reduction whose order may show. If that step is a sum of
    floats, `summands` are its operands: the order does not show where no sum is rounded."""
    if not reads_loosely(flow, ORDER):
        return total
    return flow.spoiled_by(total, poison_if_order_shows(flow, count_of(flow, trips), summands))


def poison_if_order_shows(
    flow: Flow, count: SymbolicValue, summands: Sequence[SymbolicValue]
) -> SymbolicValue:
    """A bit that is poison or 0, for one step of a reduction of so many values."""
    return flow.compute(_order_shows, [count, *summands], I1)[0]


def _order_shows(m: Machine, count: Bits, *summands: Bits) -> Bits:
    shows = count > 1
    if summands:
        width = summands[0].width
        # Whole numbers up to `most` are so small that no sum of `count` of them is rounded.
        most = FloatBits.from_unsigned(count.like(2 << FRACTION_BITS[width]) // (count + 1), width)
        a, b = (_is_whole(x) & (abs(x).bits <= most.bits) for x in map(FloatBits, summands))
        shows &= ~(a & b)
    m.poison_if(shows, "the order of a reduction is open")
    return shows


def _is_whole(x: FloatBits) -> Bits:
    """Whether it has no fraction. To look at its bits costs the solver less than to round it."""
    size, one, fraction_bits = abs(x).bits, x.like(1.0).bits, FRACTION_BITS[x.width]
    exponent = (size - one) >> fraction_bits
    after_the_point = size << (x.width - fraction_bits) << exponent
    return (size == 0) | ((size >= one) & (after_the_point == 0))
