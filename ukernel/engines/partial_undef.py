"""Partly undefined arguments, such as the {0, 1} that a caller gets from `and undef, 1`.

A target that is right for every number, for poison and for undef may still be wrong for such a
set, since two picks from it can combine into a number that the source never gives.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, islice
from math import comb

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

# So many picks stand for any number of them. That is more than an i3 has numbers.
_MANY_PICKS = 9
# An i3 has 247 sets of two or more numbers. An i4 has 680 of two or three, and 65,519 in all.
_MOST_LISTED = 700

# By argument's slot, how many picks from it one number depends on.
_Picks = Counter[Slot]


def needing_sets(source: Executable, target: Executable, domain: Domain) -> list[str]:
    """The arguments that must also be tried as sets of numbers."""
    return [name for name, size in largest_sets(source, target, domain).items() if size > 1]


def largest_sets(source: Executable, target: Executable, domain: Domain) -> dict[str, int]:
    """For each argument that may be undefined, how large a set it takes to show any fault.

    A fault is one number that the target shows, or one UB, after some choices by freezes. All of
    that depends on only so many picks, and the caller might as well have passed just the numbers
    that were picked: the target can still do the same, and the source can do no more than before.
    With one pick, plain numbers cover the case.

    The argument fails if the source makes choices and the target shows a set, since one choice
    must then suit all of its numbers.
    """
    plan, sizes = target.plans[target.function], {}
    picks = _picks_for_a_fault(plan, source.makes_choices)
    undefined = {each.name for each in domain.arguments if any(map(_has_undef, each.scalar_parts))}
    # Two sets may be equal while their parts are not, so such a source can do more on less.
    compares_sets = any(source.steps_of(steps.RequireSame))
    slots = iter(plan.entry.parameters)
    for name, type in zip(domain.parameters, target.function.argument_types, strict=True):
        size = max((picks[slot] for slot in islice(slots, len(leaf_types(type)))), default=0)
        if target.semantics.lanes or (compares_sets and (size > 1 or target.makes_choices)):
            size = _MANY_PICKS
        if name in undefined:
            sizes[name] = min(size, _MANY_PICKS)
    return sizes


def _picks_for_a_fault(plan: Plan, has_source_choices: bool) -> _Picks:
    """Those of all freezes, and those of the one value at fault.

    What reaches memory, a call or an op on floats is not followed, and so counts as many.
    """
    picks, frozen, at_fault = _picks_by_slot(plan), _Picks(), _Picks()
    shown = _MANY_PICKS if has_source_choices else 1
    # Places in the plan's order. A loop's nodes stand together, up to the jump back.
    jumps = ((at, jump) for node, at in plan.order.items() for jump in node.exit.jumps)
    in_loops = {each for at, jump in jumps for each in range(plan.order[jump.target], at + 1)}
    for node, at in plan.order.items():
        users: list[steps.Step | steps.Exit] = [*node.steps, node.exit]
        for user in users:
            if not (used := _together(picks, user.reads)):
                continue
            match user:
                case steps.Freeze() if type(user) is steps.Freeze:
                    frozen += _times(used, _MANY_PICKS if at in in_loops else 1)
                case steps.Compute():
                    at_fault |= _times(used, bool(user.formula.conditions.ub))
                case steps.RequireNumber() | steps.Switch():
                    # It takes two numbers to show that a value is undefined.
                    at_fault |= _times(used, 2)
                case steps.Return() | steps.Emit():
                    at_fault |= _times(used, shown)
                case steps.Copy() | steps.Select():
                    pass
                case _:
                    at_fault |= _times(used, _MANY_PICKS)
    return frozen + at_fault


def _picks_by_slot(plan: Plan) -> dict[Slot, dict[Slot, int]]:
    """A forward dataflow analysis. Each use picks afresh, so the picks of operands add up."""
    picks = defaultdict(dict, {slot: {slot: 1} for slot in plan.entry.parameters})
    flows, has_changed = [each for node in plan.order for each in _flows_in(node)], True
    while has_changed:
        has_changed = False
        for new, olds in flows:
            for argument, count in _together(picks, olds).items():
                if count > picks[new].get(argument, 0):
                    picks[new][argument], has_changed = count, True
    return picks


def _flows_in(node: steps.Node) -> Iterator[tuple[Slot, Sequence[Slot]]]:
    """Each slot that is written, with the slots that a number in it may come from together."""
    for step in node.steps:
        for at, new in enumerate(step.writes):
            if isinstance(step, steps.Copy):
                yield new, [step.reads[at]]
            elif isinstance(step, steps.Select):
                arms = step.reads[1 + at :: len(step.writes)]
                yield from ((new, [step.reads[0], arm]) for arm in arms)
            elif isinstance(step, steps.Compute | steps.Emit):
                yield new, step.reads
    for jump in node.exit.jumps:
        passed = zip(jump.arguments, jump.target.parameters, strict=False)
        yield from ((new, [old]) for old, new in passed)


def _together(picks: Mapping[Slot, Mapping[Slot, int]], slots: Iterable[Slot]) -> dict[Slot, int]:
    found: dict[Slot, int] = {}
    for slot in slots:
        for argument, count in picks.get(slot, {}).items():
            found[argument] = min(found.get(argument, 0) + count, _MANY_PICKS)
    return found


def _times(picks: Mapping[Slot, int], factor: int) -> _Picks:
    return Counter({slot: count * factor for slot, count in picks.items()})


def with_any_set(domain: Domain, names: Collection[str]) -> Domain:
    """For the solver, which asks about all sets at once, those of one number among them."""
    return _with_sets(domain, names, lambda lane: [AnySet(Numbers.every(lane.width))], False)


def with_every_set(domain: Domain, sizes: Mapping[str, int]) -> Domain | None:
    """For the enumerator: all sets up to these sizes. None if they are too many to list."""
    for argument in domain.arguments:
        if size := sizes.get(argument.name):
            for lane in argument.scalar_parts:
                if lane.width > 5 or _count_of_sets(lane.width, size) > _MOST_LISTED:
                    return None
            domain = _with_sets(domain, [argument.name], partial(_sets_up_to, size))
    return domain


def _count_of_sets(width: int, largest: int) -> int:
    return sum(comb(1 << width, size) for size in range(2, largest + 1))


def _sets_up_to(largest: int, lane: Argument) -> Sequence[Undefined]:
    return _subsets(lane.width, range(1 << lane.width), largest)


def with_pairs(domain: Domain, names: Collection[str]) -> Domain:
    """A few sets of two numbers, which show most faults, and show them plainly."""

    def pairs(lane: Argument) -> Sequence[Undefined]:
        telling = telling_floats if isinstance(lane.type, FloatType) else telling_numbers
        return _subsets(lane.width, tuple(telling(lane.width)[:4]), 2)

    return _with_sets(domain, names, pairs)


def with_two_members(argument: Argument) -> Argument:
    """If it is just one set of a few numbers, each two of those instead."""
    match argument.others:
        case [Undefined(numbers=members)] if 2 < members.count <= _MANY_PICKS:
            pairs = _subsets(argument.width, tuple(members), 2)
            return replace(argument, others=tuple(typed(each, argument.type) for each in pairs))
    return argument


@cache
def _subsets(width: int, numbers: Sequence[int], largest: int) -> Sequence[Undefined]:
    chosen = (some for size in range(2, largest + 1) for some in combinations(numbers, size))
    return [Undefined(Numbers.of(width, some)) for some in chosen]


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
