"""Partly undefined arguments, such as the {0, 1} that a caller gets from `and undef, 1`.

A target that is right for every number, for poison and for undef may still be wrong for such a
set, since two picks from it can combine into a number that the source never gives.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import combinations, islice

from ukernel.engines.executable import Executable
from ukernel.engines.planning.plan import Plan
from ukernel.inputs.arguments import AnySet, Argument, CompoundArgument, Product
from ukernel.inputs.domain import Domain
from ukernel.inputs.samples import telling_floats, telling_numbers
from ukernel.ir.types import FloatType, leaf_types
from ukernel.semantics import steps
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import Undefined, typed, undef

# An i3 has 247 sets of two or more numbers, and an i4 has 65,519.
_WIDEST_LISTED = 3


def needing_sets(source: Executable, target: Executable, domain: Domain) -> list[str]:
    """The arguments that must also be tried as sets of numbers.

    If each value that the target shows depends on just one pick from an argument, the caller might
    as well have passed that pick, and plain numbers cover the case. That argument fails if the
    source makes choices, since it must make them before it knows the pick.
    """
    plan = target.plans[target.function]
    slots = iter(plan.entry.parameters)
    repeated = _picked_twice(plan) if not target.semantics.lanes else set(plan.entry.parameters)
    undefined = {each.name for each in domain.arguments if any(map(_has_undef, each.scalar_parts))}
    found = []
    for name, type in zip(domain.parameters, target.function.argument_types, strict=True):
        own = set(islice(slots, len(leaf_types(type))))
        if name in undefined and own & (plan.looked_at if source.makes_choices else repeated):
            found.append(name)
    return found


def _picked_twice(plan: Plan) -> set[Slot]:
    """A taint analysis: the arguments from which two picks may meet in one value.

    One that reaches memory, a branch or a call counts too, since it is not followed further.
    """
    picked: dict[Slot, set[Slot]] = defaultdict(set, {s: {s} for s in plan.entry.parameters})
    twice: set[Slot] = set()

    def together(slots: Iterable[Slot]) -> set[Slot]:
        seen: set[Slot] = set()
        for slot in slots:
            twice.update(seen & picked[slot])
            seen |= picked[slot]
        return seen

    size = -1
    while size < (size := sum(map(len, picked.values()))):
        for node in plan.order:
            for step in node.steps:
                if isinstance(step, steps.Copy):
                    for old, new in zip(step.reads, step.writes, strict=True):
                        picked[new] |= picked[old]
                elif isinstance(step, steps.Select):
                    for at, new in enumerate(step.writes):
                        for arm in step.reads[1 + at :: len(step.writes)]:
                            picked[new] |= together([step.reads[0], arm])
                elif isinstance(step, steps.Compute | steps.Emit):
                    sources = together(step.reads)
                    for new in step.writes:
                        picked[new] |= sources
                else:
                    twice |= together(step.reads)
            shown = together(node.exit.reads)
            twice |= set() if isinstance(node.exit, steps.Return) else shown
            for jump in node.exit.jumps:
                for old, new in zip(jump.arguments, jump.target.parameters, strict=False):
                    picked[new] |= picked[old]
    return twice


def with_any_set(domain: Domain, names: Collection[str]) -> Domain:
    """For the solver, which asks about all sets at once, those of one number among them."""
    return _with_sets(domain, names, lambda lane: [AnySet(Numbers.every(lane.width))], False)


def with_every_set(domain: Domain, names: Collection[str]) -> Domain | None:
    """For the enumerator. None if the sets are too many to list."""
    lanes = (lane for a in domain.arguments if a.name in names for lane in a.scalar_parts)
    if any(lane.width > _WIDEST_LISTED for lane in lanes):
        return None
    return _with_sets(domain, names, lambda lane: _subsets(lane, range(1 << lane.width), 8))


def with_pairs(domain: Domain, names: Collection[str]) -> Domain:
    """A few sets of two numbers, which show most faults, and show them plainly."""

    def pairs(lane: Argument) -> Iterator[Undefined]:
        telling = telling_floats if isinstance(lane.type, FloatType) else telling_numbers
        return _subsets(lane, telling(lane.width)[:4], 2)

    return _with_sets(domain, names, pairs)


def _subsets(lane: Argument, numbers: Collection[int], largest: int) -> Iterator[Undefined]:
    for size in range(2, largest + 1):
        yield from (Undefined(Numbers.of(lane.width, some)) for some in combinations(numbers, size))


def _has_undef(lane: Argument) -> bool:
    return undef(lane.width) in lane.others


def _with_sets(
    domain: Domain,
    names: Collection[str],
    sets: Callable[[Argument], Iterable[Undefined]],
    keeps_numbers: bool = True,
) -> Domain:
    """The domain with these sets in place of undef. Each element of a vector has its own."""

    def widened(argument: Argument) -> Argument:
        if isinstance(argument, CompoundArgument):
            boxes = (Product(box.type, tuple(map(widened, box.lanes))) for box in argument.boxes)
            return replace(argument, boxes=tuple(boxes))
        if not _has_undef(argument):
            return argument
        own = (typed(each, argument.type) for each in sets(argument))
        others = (*argument.without(Undefined).others, *own)
        return replace(argument, numbers=argument.numbers if keeps_numbers else None, others=others)

    return domain.with_arguments(widened(a) if a.name in names else a for a in domain.arguments)
