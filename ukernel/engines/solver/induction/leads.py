"""Turns a step that failed into inputs that may show a fault, however many trips that takes.

The step began in a state that no execution need reach, so each of them is only worth a run.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import z3

from ukernel.engines.solver.induction.state import Failure, Sides
from ukernel.engines.solver.open_world.concrete_caller import Inexpressible
from ukernel.engines.solver.open_world.counterexample import concrete_input
from ukernel.engines.solver.open_world.environment import Wish
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.oracle import Undecided
from ukernel.engines.solver.runs import SolverValue, first_pick
from ukernel.engines.solver.terms import Formula, Term
from ukernel.inputs.domain import Domain
from ukernel.semantics.objects import NULL

# The sizes of arguments to try. Below the first, unrolling finds the fault. Above the last, a run
# would take too long.
_LADDER = 4, 64, 1 << 11, 1 << 17
_MOST_FAILURES = 12
# The bytes that an object has for each trip.
_ROOM = 16


def leads(sides: Sides, is_open: bool) -> Iterator[tuple[Domain, int]]:
    """Each with the size of its numbers. The latest failures outlasted most, so they come first."""
    oracle, seen = sides.oracle, set()
    numbers = [first_pick(each) for each in sides.world.inputs]
    no_poison = [oracle.terms.no(each.poison) for each in sides.world.inputs]
    for failure in sides.failures[::-1][:_MOST_FAILURES]:
        with suppress(Undecided, Inexpressible), oracle.at_most(oracle.meter.left * 3 // 4):
            condition = oracle.terms.all([failure.condition, *no_poison])
            for size in _sizes(sides, condition, numbers, failure.counters):
                if size in seen:
                    continue
                seen.add(size)
                is_smaller = oracle.terms.all(_within(numbers, size - 1))
                just = [condition, *_within(numbers, size), oracle.terms.no(is_smaller)]
                narrowed = failure._replace(condition=oracle.terms.all(just))
                yield _input(sides, narrowed, size, is_open), size


def _sizes(
    sides: Sides, condition: Formula, numbers: Sequence[Term], counters: Sequence[Term]
) -> tuple[int, ...]:
    """With a relation such as i ≤ n, a step fails one trip before a run can. So there are two."""
    least = _least_bound(sides, condition, numbers)
    if not least and counters:
        # The relation ties them to no argument, but one may bound them even so.
        least = _least_bound(sides, condition, counters)
    return (least, least + 1) if least else ()


def _within(numbers: Sequence[Term], bound: int) -> list[Formula]:
    return [z3.ULE(n + bound, 2 * bound) for n in numbers if 2 * bound < 1 << n.size()]


def _least_bound(sides: Sides, condition: Formula, numbers: Sequence[Term]) -> int | None:
    """How large the arguments must be, if that is neither very small nor too large."""

    def is_enough(bound: int) -> bool:
        return sides.oracle.model(condition, *_within(numbers, bound)) is not None

    low = _LADDER[0]
    if is_enough(low) or (high := next(filter(is_enough, _LADDER[1:]), None)) is None:
        return None
    while low + 1 < high:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def _input(sides: Sides, failure: Failure, bound: int, is_open: bool) -> Domain:
    world, oracle = sides.world, sides.oracle
    sides.restore(failure.saved)
    numbers = [first_pick(each) for each in world.inputs]
    small = [*(n >= 0 for n in numbers), *_within(numbers, 8), *_within(numbers, 1)]
    wishes = [*(_ordinary_caller(sides, bound) if is_open else ()), *small]
    model = oracle.model(failure.condition, *oracle.most_of(wishes, failure.condition))
    if model is None:
        raise Inexpressible
    if is_open:
        return concrete_input(world, [model], [0])
    return world.domain.only(world.input_in(model))


def _ordinary_caller(sides: Sides, bound: int) -> Iterator[Formula]:
    """Its objects have room for every trip, and hold no zeros, which would hide a lost store."""
    world, terms = sides.world, sides.oracle.terms
    environment, side = world.environment, world.source
    yield environment.contended[0] == NULL
    yield from sides.plain_pointers(_ROOM * (bound + 1))
    for wish in (Wish.CALLS_RETURN, Wish.NO_POISON):
        yield from environment.wishes.get(wish, ())[-_ROOM * 8 :]
    for visit in [*side.visits, *world.target.visits]:
        reading = OpenPaths(side).reading()
        for byte in reading.bytes((), visit.at, visit.size):
            is_one = terms.all([byte.bits == 1, byte.provenance == NULL, terms.no(byte.poison)])
            picks = tuple(reading.picks.values())
            yield first_pick(SolverValue(byte.bits, byte.poison, picks), is_one)
