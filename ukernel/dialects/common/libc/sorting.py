"""qsort and bsearch, which call a function of the program's.

C does not say which elements they compare, nor how equal ones end up. Ours is a binary insertion
sort, which keeps equal elements in their order, as glibc's does.
"""

from ukernel.dialects.common.libc.call import Call, V, defines
from ukernel.ir.implied_calls import comparison_by
from ukernel.ir.types import I64, POINTER
from ukernel.semantics import formulas
from ukernel.semantics.memory import access
from ukernel.semantics.memory.offsets import byte_count
from ukernel.semantics.objects import ObjectKind


def _offset(c: Call, index: V, size: V) -> V:
    return c.compute(I64, formulas.product, index, size)


def _search(c: Call, key: V, key_offset: V, base: V, count: V, size: V, compare: V) -> list[V]:
    """Where the key belongs among sorted elements. bsearch stops at an equal one, and gives it."""
    flow, (first, second, call) = c.flow, comparison_by(c.site.op)
    with flow.loop(c.number(0), count, c.null()) as loop:
        low, high, found = loop.values
        loop.leave_unless(c.test(lambda m, low, high: low < high, low, high))
        middle = c.compute(I64, lambda m, low, high: low + (high - low >> 1), low, high)
        (one,) = flow.perform(first, [key, key_offset])
        (other,) = flow.perform(second, [base, _offset(c, middle, size)])
        (order,) = flow.perform(call, [one, other, compare][: len(call.operands)])
        flow.require_number(order, f"the comparison for {c.name} returns {{}}")
        is_before = c.test(lambda m, order: order.is_negative, order)
        stops = c.test(lambda m, order: (order == 0) & int(c.name == "bsearch"), order)
        low = flow.select(is_before, low, c.add(middle, 1))
        high = flow.select(is_before, middle, flow.select(stops, low, high))
        loop.repeat(low, high, flow.select(stops, other, flow.constant(POINTER, 0)))
    return [loop.values[0], found]


@defines("bsearch")
def bsearch(c: Call, key: V, base: V, count: V, size: V, compare: V) -> V:
    return _search(c, key, c.number(0), base, count, size, compare)[1]


@defines("qsort")
def qsort(c: Call, base: V, count: V, size: V, compare: V) -> None:
    with c.flow.only_if(c.test(lambda m, count, size: (count != 0) & (size != 0), count, size)):
        c.require(base, byte_count(c.flow, count, size), writes=True)
        spare = access.allocate(c.flow, size, ObjectKind.STACK)
        with c.each(count) as index:
            offset = _offset(c, index, size)
            start = _offset(c, _search(c, base, offset, base, index, size, compare)[0], size)
            with c.flow.only_if(c.test(lambda m, start, offset: start != offset, start, offset)):
                place = c.at(base, start)
                c.move(spare, c.at(base, offset), size)
                c.move(c.at(place, size), place, c.subtract(offset, start))
                c.move(place, spare, size)
        access.end_lifetime(c.flow, spare)
