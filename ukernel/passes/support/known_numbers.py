"""Partial evaluation: which numbers, branch directions and trip counts are known ahead of time."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from ukernel.analysis.cfg.dominance import DominatorTree
from ukernel.analysis.cfg.graph import closure
from ukernel.analysis.cfg.loops import NaturalLoop
from ukernel.analysis.values.value_tracking import evaluate, is_on_integers
from ukernel.ir.affine import AffineMap, divides_by_symbol
from ukernel.ir.nodes import Block, Constant, Op, Value
from ukernel.ir.queries import block_of, edges_into, ops_in, way_for
from ukernel.ir.types import as_signed, leaf_widths

# The values that are certain to be one number: neither undef nor poison.
Known = Mapping[Value, int]

MOST_TRIPS = 32


def number_of(value: Value, known: Known) -> int | None:
    return value.number if isinstance(value, Constant) else known.get(value)


def known_way(branch: Op, known: Known) -> int | None:
    number = number_of(branch.operands[0], known)
    return None if number is None else way_for(branch, number)


def passed(arguments: Sequence[Value], arrivals: Iterable[Sequence[Value]], known: Known) -> Known:
    """The arguments that get the same number on every one of these arrivals."""
    found = {}
    for argument, *values in zip(arguments, *arrivals, strict=True):
        match list({number_of(value, known) for value in values}):
            case [int(number)]:
                found[argument] = number
    return found


def after(ops: Iterable[Op], *facts: Known) -> Known:
    """What is known once these ops have run, given these facts."""
    found: dict[Value, int] = {}
    known = ChainMap(found, *cast("tuple[dict[Value, int], ...]", facts[::-1]))
    for op in ops:
        numbers = [number_of(operand, known) for operand in op.operands]
        if None not in numbers:
            results = _results(op, [number for number in numbers if number is not None])
            found.update(zip(op.results, results, strict=False))
    return known


def _results(op: Op, numbers: list[int]) -> Sequence[int]:
    if op.name == "freeze":
        return numbers
    if op.name == "select":
        return [numbers[1 if numbers[0] else 2]]
    # An attribute such as range may turn the result into poison.
    if not is_on_integers(op) or op.promises:
        return []
    results = evaluate(op, numbers)
    return results if isinstance(results, list) and len(results) == len(op.results) else []


def always_known(tree: DominatorTree[Block]) -> Known:
    return dict(after(ops_in(tree.order)))


def trips_of_blocks(
    loop: NaturalLoop[Block], tree: DominatorTree[Block], outside: Known
) -> list[dict[Op, int]]:
    """Run the loop on what is known. For each trip, give the way that each exit test takes.

    It is empty if no test is certain to end the loop.
    """
    header = loop.header
    entries = [edge.arguments for origin, edge in edges_into(header) if origin not in loop]
    back = [(origin, edge) for origin, edge in edges_into(header) if origin in loop]
    exits = [block for block in loop.blocks if not loop.members.issuperset(block.successors)]
    unavoidable = [b for b in exits if all(tree.dominates(b, latch) for latch, _ in back)]
    variables, trips = passed(header.arguments, entries, outside), []
    # Only the ops that the exit tests depend on need to run.
    carried = {own: [e.arguments[at] for _, e in back] for at, own in enumerate(header.arguments)}
    needed = closure(
        (value for block in exits for value in block.ops[-1].operands),
        lambda value: carried.get(value, value.operands) if value.block in loop else (),
    )
    inside = {value.op for value in needed if value.op and value.block and value.block in loop}
    ops = sorted(inside, key=lambda op: (tree.number[block_of(op)], block_of(op).ops.index(op)))
    for _ in range(MOST_TRIPS + 1):
        known = after(ops, outside, variables)
        ways = {b: way for b in exits if (way := known_way(b.ops[-1], known)) is not None}
        trips.append({block.ops[-1]: way for block, way in ways.items()})
        if any(b in ways and b.successors[ways[b]] not in loop for b in unavoidable):
            return trips
        before, variables = (
            variables,
            passed(header.arguments, [e.arguments for _, e in back], known),
        )
        if variables == before:
            break  # All further trips would go the same way.
    return []


def trips_of_op(loop: Op, known: Known) -> list[int] | None:
    """The counter on each trip of a for loop. The trips of an scf.while are counted from 0."""
    if loop.name == "affine.for":
        return _trips_of_affine_for(loop, known)
    return _trips_of_for(loop, known) if loop.name == "for" else _trips_of_while(loop, known)


def _trips_of_for(loop: Op, known: Known) -> list[int] | None:
    counter, upper, step = (number_of(operand, known) for operand in loop.operands[:3])
    if counter is None or upper is None or step is None:
        return None
    (width,) = leaf_widths(loop.operands[0].type)
    if not loop.attributes.get("unsigned"):
        counter, upper, step = (as_signed(number, width) for number in (counter, upper, step))
    if step <= 0 or counter + MOST_TRIPS * step < upper:
        return None
    return [number % (1 << width) for number in range(counter, upper, step)]


def _trips_of_affine_for(loop: Op, known: Known) -> list[int] | None:
    lower, upper, step = (loop.attributes[name] for name in ("lower", "upper", "step"))
    assert isinstance(lower, AffineMap) and isinstance(upper, AffineMap) and isinstance(step, int)
    operands = loop.operands[: lower.inputs + upper.inputs]
    numbers = (number_of(operand, known) for operand in operands)
    inputs = [as_signed(number, 64) for number in numbers if number is not None]
    # A map is evaluated here in whole numbers, so they must be too small for anything to wrap.
    is_small = all(abs(number) < 1 << 16 for number in inputs)
    is_plain = not any(map(divides_by_symbol, lower.results + upper.results))
    if len(inputs) < len(operands) or not is_small or not is_plain:
        return None
    first, end = max(lower(inputs[: lower.inputs])), min(upper(inputs[lower.inputs :]))
    if first + MOST_TRIPS * step < end or max(abs(first), abs(end)) >> 32:
        return None
    return [number % (1 << 64) for number in range(first, end, step)]


def _trips_of_while(loop: Op, outside: Known) -> list[int] | None:
    test, body = (region.entry for region in loop.regions)
    variables = passed(test.arguments, [loop.operands], outside)
    for trips in range(MOST_TRIPS + 1):
        known = after(test.ops, outside, variables)
        condition, *results = test.ops[-1].operands
        if not (goes_on := number_of(condition, known)):
            return None if goes_on is None else list(range(trips))
        known = after(body.ops, outside, passed(body.arguments, [results], known))
        variables = passed(test.arguments, [body.ops[-1].operands], known)
    return None
