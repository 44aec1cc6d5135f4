"""Plots of input against outcome, for arguments with too many values to give each a tile."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ukernel.engines.enumerator.arrays import Array
from ukernel.views.canvas import Canvas
from ukernel.views.document import Picture
from ukernel.views.style import LOOKS

_NAMES = {
    "number": "a number",
    "choice": "one of several",
    "undef": "undefined value",
    "poison": "poison",
    "abort": "aborts",
    "endless": "runs forever",
    "ub": "UB",
    "unknown": "unknown",
}
_LEFT, _TOP = 110, 14
_GROUND, _INK = 243, (50, 50, 50)
_LIGHTEST, _DARKEST = 235, 85


@dataclass(frozen=True)
class Edge:
    """An argument along one side of a plot: first its numbers, then poison and undef."""

    name: str
    labels: Sequence[str]
    numbers: int

    def sizes(self, room: int, band: int) -> list[int]:
        """In pixels: the numbers share the room, and each other value has a band."""
        each = min(band, max(1, room // max(1, self.numbers)))
        return [each] * self.numbers + [band] * (len(self.labels) - self.numbers)

    def ticks(self, sizes: Sequence[int]) -> Iterator[tuple[float, str]]:
        quarters = range(0, self.numbers, max(1, -(-self.numbers // 4)))
        for at in [*quarters, *range(self.numbers, len(self.labels))]:
            yield sum(sizes[:at]) + sizes[at] / 2, self.labels[at]


@dataclass(frozen=True)
class Spot:
    """What a plot shows of one behavior set: its kind, and the numbers that its result can be."""

    kind: str
    numbers: Sequence[int]


def scatter_plot(edge: Edge, spots: Sequence[Spot]) -> Picture:
    """Numbers as points. Every other outcome has a lane of its own above them, with its name."""
    canvas, sizes, y = Canvas(), edge.sizes(512, 46), _TOP
    kinds = np.repeat([spot.kind for spot in spots], sizes)
    for kind in (kind for kind in _NAMES if kind != "number" and kind in kinds):
        lane = np.where((kinds == kind)[:, None], _texture(kind, (14, len(kinds))), _GROUND)
        canvas.pixels(_LEFT, y, lane)
        canvas.label(_LEFT - 8, y + 7, _NAMES[kind], "end")
        y += 20
    if numbers := [number for spot in spots for number in spot.numbers]:
        low, high = min(numbers), max(numbers)
        levels = 64 if high > low + 1 else 14
        points = np.full((levels + 1, len(spots), 3), _GROUND)
        for column, spot in enumerate(spots):
            rows = [(high - number) * levels // max(1, high - low) for number in spot.numbers]
            points[rows, column] = _INK if spot.kind == "number" else LOOKS[spot.kind].color
        canvas.pixels(_LEFT, y + 4, points.repeat(2, 0).repeat(sizes, 1))
        canvas.label(_LEFT - 8, y + 5, str(high), "end")
        canvas.label(_LEFT - 8, y + 5 + 2 * levels, str(low) if low < high else "", "end")
        canvas.label(_LEFT - 40, y + 5 + levels, "result", "end", bold=True)
        y += 2 * levels + 12
    for x, text in edge.ticks(sizes):
        canvas.label(_LEFT + x, y + 6, text)
    canvas.label(_LEFT - 40, y + 6, edge.name, "end", bold=True)
    svg = canvas.svg(_LEFT + len(kinds) + 16, y + 22)
    return Picture(svg, f"A plot of the outcome against {edge.name}")


def heat_map(down: Edge, across: Edge, index: Array, spots: Sequence[Spot]) -> Picture:
    """Numbers as shades of gray, and every other outcome as a colored texture."""
    canvas, heights, widths = Canvas(), down.sizes(256, 16), across.sizes(256, 46)
    cells = index.repeat(heights, 0).repeat(widths, 1)
    used = [spots[at] for at in np.unique(index).tolist()]
    numbers = [n for spot in used if spot.kind == "number" for n in spot.numbers] or [0]
    low, high = min(numbers), max(numbers)
    fractions = np.array([((s.numbers or [low])[0] - low) / max(1, high - low) for s in spots])
    picture, kinds = _shade(fractions[cells]), np.array([spot.kind for spot in spots])[cells]
    right, bottom, y = _LEFT + cells.shape[1], _TOP + cells.shape[0], _TOP
    for kind in (kind for kind in _NAMES if kind in kinds):
        if kind == "number":
            swatch = _shade(np.tile(np.linspace(0, high > low, 28), (16, 1)))
            name = f"a number, from {low} to {high}" if high > low else "returns"
        else:
            picture = np.where((kinds == kind)[:, :, None], _texture(kind, cells.shape), picture)
            swatch, name = _texture(kind, (16, 28)), _NAMES[kind]
        canvas.pixels(right + 20, y, swatch)
        canvas.label(right + 54, y + 8, name, "start")
        y += 24
    canvas.pixels(_LEFT, _TOP, picture)
    for x, text in across.ticks(widths):
        canvas.label(_LEFT + x, bottom + 12, text)
    for level, text in down.ticks(heights):
        canvas.label(_LEFT - 6, _TOP + level, text, "end")
    canvas.label((_LEFT + right) / 2, bottom + 30, across.name, bold=True)
    canvas.label(_LEFT - 56, (_TOP + bottom) / 2, down.name, "end", bold=True)
    svg = canvas.svg(right + 270, max(bottom + 44, y))
    return Picture(svg, f"A map of the outcome against {down.name} and {across.name}")


def _shade(fractions: Array) -> Array:
    return np.dstack([_LIGHTEST + (_DARKEST - _LIGHTEST) * fractions.clip(0, 1)] * 3)


def _texture(kind: str, shape: tuple[int, ...]) -> Array:
    y, x = np.indices(shape)
    inked = {
        "choice": x % 4 < 2,
        "undef": (x % 4 < 2) & (y % 4 < 2),
        "poison": (x + y) % 6 < 3,
        "abort": (x // 3 + y // 3) % 2 == 0,
        "endless": y % 4 < 2,
        "ub": x >= 0,
        "unknown": (x - y) % 8 == 0,
    }[kind]
    color = np.array(LOOKS[kind].color)
    return np.where(inked[:, :, None], color, (color + 2 * 255) // 3)
