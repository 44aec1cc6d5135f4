"""Unrolling scf.for and scf.while, and turning the first into the second."""

from collections.abc import Sequence

from ukernel.ir.nodes import Block, Constant, Op, Region, Value
from ukernel.ir.rules import types_of
from ukernel.ir.types import I1, leaf_widths
from ukernel.rewriting.blocks import dissolve, emit, yielding
from ukernel.rewriting.cloning import Clone, name_after, value_like
from ukernel.rewriting.ops import insert_before, new_op


def last_step_may_overflow(loop: Op) -> bool:
    """Whether the counter of an scf.for may wrap around after the last iteration."""
    upper, step = loop.operands[1:3]
    if not isinstance(step, Constant):
        return True
    bound = largest = _largest_counter(loop)
    if isinstance(upper, Constant):
        bound = upper.number if loop.attributes.get("unsigned") else upper.signed
    return bound - 1 + step.number > largest


def _largest_counter(loop: Op) -> int:
    (width,) = leaf_widths(loop.operands[0].type)
    return (1 << (width if loop.attributes.get("unsigned") else width - 1)) - 1


def write_out(loop: Op, counters: Sequence[int]) -> None:
    """Unroll a loop fully, with a copy of its body for each of these values of its counter."""
    first, body = loop.regions[0].entry, loop.regions[-1].entry
    if loop.name != "while":
        values = loop.operands[len(loop.operands) - len(loop.results) :]
        counter = body.arguments[0]
        for trip, number in enumerate(counters):
            constant = new_op(loop, "constant", [], [counter.type], {"value": number})
            now = emit(loop, constant, name_after(counter, str(trip)))
            values = _run_before(loop, body, [now, *values], trip)
    else:
        # The test gives its condition first, and runs once more than the body.
        values = _run_before(loop, first, loop.operands, 0)[1:]
        for trip in range(len(counters)):
            values = _run_before(loop, body, values, trip)
            values = _run_before(loop, first, values, trip + 1)[1:]
    dissolve(loop, values)


def _run_before(anchor: Op, block: Block, given: Sequence[Value], trip: int) -> tuple[Value, ...]:
    """Put a copy of a region's block before the anchor, and give what it yields."""
    *ops, last = Clone(str(trip), dict(zip(block.arguments, given, strict=True))).of_ops(block.ops)
    for op in ops:
        insert_before(anchor, op)
    return last.operands


def double_while(loop: Op) -> None:
    """Unroll an scf.while by two. Its test gains an `if`, which runs the body and tests again."""
    test, body = (region.entry for region in loop.regions)
    last = test.ops[-1]
    goes_on, *values = last.operands
    again = yielding(loop, [], [])
    end = again.entry.ops[-1]
    end.operands = _run_before(end, test, _run_before(end, body, values, 1), 1)
    false = new_op(loop, "constant", [], [I1], {"value": 0})
    false.result.name = "false"
    done = yielding(loop, [false], [false.result, *values])
    guard = new_op(loop, "if", [goes_on], types_of(last.operands), regions=[again, done])
    for old, new in zip(last.operands, guard.results, strict=True):
        new.name = name_after(old, "last")
    insert_before(last, guard)
    last.operands = guard.results


def as_while(loop: Op) -> Op:
    """Replace an scf.for by an scf.while that carries the counter, and give that."""
    lower, upper, _, *initial = loop.operands
    body, test = loop.regions[0].entry, Block(position=loop.position)
    counter, last = body.arguments[0], body.ops[-1]

    variables = [test.add_argument(value_like(each, "now")) for each in body.arguments]
    below = "ult" if loop.attributes.get("unsigned") else "slt"
    comparison = new_op(loop, "icmp", [variables[0], upper], [I1], {"predicate": below})
    more = test.append(comparison).result
    more.name = name_after(counter, "more")
    test.append(new_op(loop, "condition", [more, *variables]))

    last.operands = (_next_counter(loop, counter, last), *last.operands)

    regions = [Region([test]), loop.regions[0]]
    spelled = new_op(loop, "while", [lower, *initial], types_of(variables), regions=regions)
    insert_before(loop, spelled)
    spelled.results[0].name = name_after(counter, "end")
    for old, new in zip(loop.results, spelled.results[1:], strict=True):
        new.name = old.name
    loop.regions = ()
    dissolve(loop, spelled.results[1:])
    return spelled


def _next_counter(loop: Op, counter: Value, before: Op) -> Value:
    """The counter plus the step. It stops at the largest number, where a plain sum would wrap."""

    def put(at: Op, role: str, meaning: str, *operands: Value, **attributes: int) -> Value:
        op = new_op(loop, meaning, operands, [counter.type], dict(attributes))
        return emit(at, op, name_after(counter, role))

    start, step = counter, loop.operands[2]
    if last_step_may_overflow(loop):
        largest = put(loop, "largest", "constant", value=_largest_counter(loop))
        room = put(loop, "room", "sub", largest, step)
        smaller = "umin" if loop.attributes.get("unsigned") else "smin"
        start = put(before, "clamped", smaller, counter, room)
    return put(before, "next", "add", start, step)
