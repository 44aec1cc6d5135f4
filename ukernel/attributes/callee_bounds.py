"""What the source's calls tell of a callee, which the target need not say again.

A callee that oversteps the attributes of the source's call is UB there. So it is enough to check
the target with callees that have no more powers than some call of the source leaves them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from operator import and_, or_
from typing import Any

from ukernel.attributes.callee_powers import Invoke, Loan, Powers

# By a callee's name and the number of arguments that it is given.
Bounds = Mapping[tuple[str, int], Powers]


def bounds_of(calls: Iterable[Invoke]) -> Bounds:
    found: dict[tuple[str, int], Powers] = {}
    for call in calls:
        key = call.callee, len(call.powers.arguments)
        found[key] = _combined(found.get(key, call.powers), call.powers, or_, and_)
    return found


def bounded(call: Invoke, bounds: Bounds) -> Powers:
    """A speculatable call may run where the source makes none, so it keeps its powers."""
    bound = bounds.get((call.callee, len(call.powers.arguments)))
    if bound is None or call.powers.is_speculatable:
        return call.powers
    return _combined(call.powers, bound, and_, or_)


def _combined(
    a: Powers,
    b: Powers,
    of_powers: Callable[[Any, Any], Any],
    of_promises: Callable[[Any, Any], Any],
) -> Powers:
    def loan(one: Loan, other: Loan) -> Loan:
        names = ("access", "may_free", "may_capture", "may_keep")
        return replace(one, **{n: of_powers(getattr(one, n), getattr(other, n)) for n in names})

    return replace(
        a,
        arguments=tuple(map(loan, a.arguments, b.arguments)),
        other=of_powers(a.other, b.other),
        inaccessible=of_powers(a.inaccessible, b.inaccessible),
        may_free=of_powers(a.may_free, b.may_free),
        exits=of_promises(a.exits, b.exits),
    )
