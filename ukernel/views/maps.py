"""Input against outcome, for one or two arguments: tiles if they are few, a plot if not."""

from __future__ import annotations

import numpy as np

from ukernel.engines.findings import BehaviorSet
from ukernel.engines.judge.survey import Survey
from ukernel.ir.types import FloatType
from ukernel.notation.behaviors import Notation
from ukernel.notation.phrases import amount, plain
from ukernel.semantics.behaviors import Aborts, Returns, RunsForever, UndefinedBehavior
from ukernel.semantics.values import Number, Poison, Undefined
from ukernel.views.document import Document, Mosaic, Tile
from ukernel.views.groups import InputGroups
from ukernel.views.plots import Edge, Spot, heat_map, scatter_plot
from ukernel.views.words import behavior_lines

_MOST_TILES_ALONG = 18
_MOST_POINTS_ALONG = 260


def outcome_map(survey: Survey) -> Document:
    table, notation = survey.table, Notation(survey.domain.signed)
    if not survey.domain.is_scalar or any(
        isinstance(a.type, FloatType) for a in survey.domain.arguments
    ):
        return []
    longest = max(table.grid.shape)
    # A sample of one argument reads better as a table.
    if len(table.grid.axes) not in ((2,) if survey.is_sample else (1, 2)) or table.grid.size < 3:
        return []
    if longest > (_MOST_TILES_ALONG if survey.is_sample else _MOST_POINTS_ALONG):
        return []
    values, inputs = InputGroups(survey).in_reading_order
    index = table.index.ravel()[inputs]
    *down, across = (
        Edge(axis.argument.label, [notation.argument(v).text for v in along], axis.plain)
        for axis, along in zip(table.grid.axes, values, strict=True)
    )
    if longest <= _MOST_TILES_ALONG:
        tiles = {at: _tile(table.sets[at], notation) for at in set(index.ravel().tolist())}
        rows = [[tiles[at] for at in row] for row in np.atleast_2d(index).tolist()]
        side = (down[0].name, down[0].labels) if down else ("", ["outcome"])
        return [Mosaic((across.name, across.labels), side, rows)]
    spots = [Spot(kind_of(each), _results(each, notation)) for each in table.sets]
    if down:
        return [heat_map(down[0], across, index, spots)]
    return [scatter_plot(across, [spots[at] for at in index.tolist()])]


def kind_of(behaviors: BehaviorSet) -> str:
    """The one word for a set, as the style names it."""
    if behaviors.limit or not behaviors:
        return "unknown"
    if behaviors.count > 1:
        return "choice"
    (behavior,) = behaviors
    match behavior.ending:
        case UndefinedBehavior(after_noreturn=False):
            return "ub"
        case UndefinedBehavior() | Aborts():
            return "abort"
        case RunsForever():
            return "endless"
    types = set(map(type, behavior._scalars()))
    return "poison" if Poison in types else "undef" if Undefined in types else "number"


def _results(behaviors: BehaviorSet, notation: Notation) -> list[int]:
    """The numbers that the last value of these behaviors can be."""
    found = set()
    for behavior in behaviors:
        for value in behavior._scalars()[-1:] if isinstance(behavior.ending, Returns) else ():
            if isinstance(value, Number):
                found.add(notation.reading(value, value.width))
            elif not isinstance(value, Poison) and value.numbers.count <= 1 << 16:
                found.update(notation.reading(n, value.numbers.width) for n in value.numbers)
    return sorted(found)


def is_told_by_tile(behaviors: BehaviorSet) -> bool:
    return kind_of(behaviors) == "number" and not next(iter(behaviors)).events


def _tile(behaviors: BehaviorSet, notation: Notation) -> Tile:
    kind = kind_of(behaviors)
    texts = {
        "ub": "UB",
        "abort": "abort",
        "endless": "∞",
        "poison": "☠",
        "undef": "undef",
        "unknown": "?",
    }
    if kind == "choice":
        text = f"1 of {amount(behaviors.count)}"
    elif kind == "number":
        scalars = next(iter(behaviors))._scalars()
        words = [notation.scalar(scalar).text for scalar in scalars]
        text = " ".join(words if len(words) <= 2 else ["…", words[-1]]) or "ends"
    else:
        text = texts[kind]
    return Tile(
        text,
        kind,
        ""
        if is_told_by_tile(behaviors)
        else "; ".join(map(plain, behavior_lines(behaviors, notation)[:2]))[:120],
    )
