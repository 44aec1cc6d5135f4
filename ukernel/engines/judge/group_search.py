"""A check on lanes: decided on one group, and then searched for a counterexample on others."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from ukernel.engines.budget import Budget, progress
from ukernel.engines.executable import Executable
from ukernel.engines.judge.comparison import Compare, Comparison, OtherGroups
from ukernel.engines.lanes.launches import Launches
from ukernel.engines.limits import Limit, Reason, Remedy
from ukernel.ir.errors import NotModeled
from ukernel.ir.queries import count_uses
from ukernel.ir.types import FloatType, element_of
from ukernel.semantics.group_shape import SMALL_GROUP, GroupShape

# Each further group gets a share of the effort, and a small one once a group has run out of it.
_SHARE, _SMALL_SHARE = 1 / 4, 1 / 16


def across_group_sizes(
    found: Comparison, source: Executable, target: Executable, budget: Budget, compare: Compare
) -> Comparison:
    """What was `found` on the first group, unless another group has a counterexample."""
    if not source.semantics.lanes:
        return found
    if _sums_of_floats(source) != _sums_of_floats(target):
        return _unknown(found, Limit(Reason.ORDER_OF_FLOAT_SUM))
    shape = source.semantics._shape
    is_chosen = source.is_group_chosen or target.is_group_chosen
    if is_chosen or (found.finding.witness and shape != SMALL_GROUP):
        return found
    searched: list[Comparison] = []
    for other in _on_other_groups(source, target, budget, compare):
        if other.finding.witness:
            if found.finding.witness:
                return found  # The same verdict is easier to read on the small group.
            return replace(other, budget=budget, others=_summary([found, *searched]))
        searched.append(other)
    others = _summary(searched)
    if not found.finding.witness and (doubtful := next(filter(_is_doubtful, searched), None)):
        return replace(doubtful, budget=budget)
    if not found.finding.witness:
        return replace(found, others=others)
    if not others.refining:
        return found
    limit = Limit(Reason.WRONG_ON_SMALL_GROUP, (shape.setting, others.refining[0].setting))
    return replace(_unknown(found, limit), others=others)


def _on_other_groups(
    source: Executable, target: Executable, budget: Budget, compare: Compare
) -> Iterator[Comparison]:
    launches, share = Launches(source.function, target.function), Budget(budget.effort * _SHARE)
    shapes = [shape for shape in launches.real() if shape != source.semantics._shape]
    for done, shape in enumerate(shapes):
        progress.get()("Trying other groups", done / len(shapes))
        try:
            sides = source.on(shape), target.on(shape)
            found = compare(*sides, share)
            found = compare(*sides, budget) if _is_doubtful(found) else found
        except NotModeled:
            continue
        if found.finding.limit and found.finding.limit.remedy is not Remedy.NONE:
            share = Budget(budget.effort * _SMALL_SHARE)
        # A group that the ops do not suit is worth reporting only if it shows a fault.
        if found.finding.witness or launches.suits(shape):
            yield found


def _is_doubtful(comparison: Comparison) -> bool:
    """Whether a counterexample was found but not confirmed, which more effort may change."""
    limit = comparison.finding.limit
    return limit is not None and limit.reason in (Reason.UNCONFIRMED, Reason.INEXPRESSIBLE)


def _summary(comparisons: list[Comparison]) -> OtherGroups:
    """A group on which the source always has UB is left out: it was not written for that one."""
    refining: list[GroupShape] = []
    undecided: list[GroupShape] = []
    for each in comparisons:
        if each.finding.limit or not each.finding.source_ub.on_all:
            (undecided if each.finding.limit else refining).append(each.source.semantics._shape)
    return OtherGroups(tuple(refining), tuple(undecided))


def _unknown(comparison: Comparison, limit: Limit) -> Comparison:
    finding = replace(comparison.finding, witness=None, limit=limit)
    return replace(comparison, finding=finding)


def _sums_of_floats(side: Executable) -> set[Hashable]:
    """The kinds of reduction whose rounding depends on an order that is the GPU's to choose.

    Two sides with the same kinds run on the same GPU, for which the order of the lanes may stand.
    """
    return {
        (element_of(op.result.type), *map(op.attributes.get, ("kind", "size", "stride")))
        for function in side.plans
        for op in function.body.walk()
        if op.name == "subgroup_reduce" and op.attributes["kind"] in ("add", "mul")
        if isinstance(element_of(op.result.type), FloatType)
        and op.attributes.get("size") not in (1, 2)
        if op.result in count_uses(function)
    }
