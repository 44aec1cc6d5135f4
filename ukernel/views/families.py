"""Many behaviors in few lines: those that differ in just one number become a "one of"."""

from collections.abc import Collection

from ukernel.semantics.behaviors import Behavior
from ukernel.semantics.notation import is_computed_nan
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Number, OneOf, Scalar

_Row = tuple[Scalar, ...]
_MOST_PLACES = 16


def families(behaviors: Collection[Behavior]) -> list[Behavior]:
    if len(behaviors) < 2:
        return list(behaviors)
    by_outline: dict[Behavior, list[_Row]] = {}
    for behavior in behaviors:
        scalars = behavior._scalars()
        blanks = (Number(0, s.width) if isinstance(s, Number) else s for s in scalars)
        by_outline.setdefault(behavior._with_scalars(blanks), []).append(tuple(scalars))
    found: list[Behavior] = []
    for outline, rows in by_outline.items():
        for place, scalar in reversed(list(enumerate(outline._scalars()[:_MOST_PLACES]))):
            rows = _folded(rows, place, scalar.width) if isinstance(scalar, Number) else rows
        found += map(outline._with_scalars, rows)
    return found


def _folded(rows: list[_Row], place: int, width: int) -> list[_Row]:
    alike: dict[tuple[_Row, _Row], list[int]] = {}
    for row in rows:
        number = row[place]
        assert isinstance(number, Number)
        alike.setdefault((row[:place], row[place + 1 :]), []).append(int(number))
    return [
        (*before, OneOf(Numbers.of(width, found)) if found[1:] else Number(found[0], width), *after)
        for (before, after), found in alike.items()
    ]


def differs_only_in_nans(family: Behavior) -> bool:
    return all(is_computed_nan(each) for each in family._scalars() if isinstance(each, OneOf))
