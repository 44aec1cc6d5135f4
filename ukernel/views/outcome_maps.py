"""Maps of input against outcome, for one or two arguments: tiles if they are few, else a plot."""

import struct
import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ukernel.engines.enumerator.arrays import Array, distinct
from ukernel.engines.findings import BehaviorSet
from ukernel.engines.judge.survey import Survey
from ukernel.inputs.notation import Notation
from ukernel.ir.implied_calls import is_world_call
from ukernel.ir.types import FloatType
from ukernel.phrases import amount, plain
from ukernel.records import record
from ukernel.semantics.behaviors import Aborts, Returns, RunsForever, UndefinedBehavior
from ukernel.semantics.values import Number, Poison, Undefined
from ukernel.views.document import Document, Mosaic, Picture, Tile
from ukernel.views.input_groups import InputGroups
from ukernel.views.style import LOOKS
from ukernel.views.text import printable
from ukernel.views.words import behavior_lines

_MOST_TILES_ALONG = 18
_MOST_POINTS_ALONG = 260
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
# The other kinds go by their own names.
_TILE_TEXTS = {"ub": "UB", "endless": "∞", "poison": "☠", "unknown": "?"}
_LEFT, _TOP = 110, 14
_GROUND, _INK = 243, (50, 50, 50)
_LIGHTEST, _DARKEST = 235, 85


def outcome_map(survey: Survey) -> Document:
    table, notation = survey.table, Notation(survey.domain.signed)
    has_floats = any(isinstance(each.type, FloatType) for each in survey.domain.arguments)
    if has_floats or not survey.domain.is_scalar:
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
        PlotAxis(axis.argument.label, [notation.argument(v).text for v in along], axis.plain)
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
    """The one word that sums up a set of behaviors. It is a key of `style.LOOKS`."""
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
    """Whether a tile's text says all that there is to say of these behaviors."""
    return kind_of(behaviors) == "number" and not next(iter(behaviors)).events


def _tile(behaviors: BehaviorSet, notation: Notation) -> Tile:
    kind = kind_of(behaviors)
    if kind == "choice":
        text = f"1 of {amount(behaviors.count)}"
    elif kind == "number":
        only = next(iter(behaviors))
        told = tuple(event for event in only.events if not is_world_call(event.callee))
        scalars, printed = replace(only, events=told)._scalars(), only.stdout.split()
        words = [notation.scalar(scalar).text for scalar in scalars]
        words = [word[:12] for word in printed if word.isprintable()] or words
        text = " ".join(words if len(words) <= 2 else ["…", words[-1]]) or "ends"
    else:
        text = _TILE_TEXTS.get(kind, kind)
    lines = [] if is_told_by_tile(behaviors) else behavior_lines(behaviors, notation)[:2]
    return Tile(text, kind, "; ".join(map(plain, lines))[:120])


@record
class PlotAxis:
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


@record
class Spot:
    """What a plot shows of one behavior set: its kind, and the numbers that its result can be."""

    kind: str
    numbers: Sequence[int]


def scatter_plot(axis: PlotAxis, spots: Sequence[Spot]) -> Picture:
    """Results as points. Each other kind of outcome has a labeled strip above them."""
    canvas, sizes, y = Canvas(), axis.sizes(512, 46), _TOP
    kinds = np.repeat([spot.kind for spot in spots], sizes)
    for kind in (kind for kind in _NAMES if kind != "number" and kind in kinds):
        strip = np.where((kinds == kind)[:, None], _texture(kind, (14, len(kinds))), _GROUND)
        canvas.pixels(_LEFT, y, strip)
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
    for x, text in axis.ticks(sizes):
        canvas.label(_LEFT + x, y + 6, text)
    canvas.label(_LEFT - 40, y + 6, axis.name, "end", bold=True)
    svg = canvas.svg(_LEFT + len(kinds) + 16, y + 22)
    return Picture(svg, f"A plot of the outcome against {axis.name}")


def heat_map(down: PlotAxis, across: PlotAxis, index: Array, spots: Sequence[Spot]) -> Picture:
    """Numbers as shades of gray, and every other outcome as a colored texture."""
    canvas, heights, widths = Canvas(), down.sizes(256, 16), across.sizes(256, 46)
    cells = index.repeat(heights, 0).repeat(widths, 1)
    used = [spots[at] for at in distinct(index)]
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


class Canvas:
    """Labels and bitmaps that become an SVG. It is white, as an image cannot follow the theme."""

    def __init__(self) -> None:
        self._elements: list[str] = []

    def label(
        self, x: float, y: float, text: str, anchor: str = "middle", bold: bool = False
    ) -> None:
        style = f'text-anchor="{anchor}" font-weight="{"bold" if bold else "normal"}"'
        from html import escape  # A terminal never needs it.

        words = escape(printable(text[:40]))
        self._elements.append(f'<text x="{x:g}" y="{y + 4:g}" {style}>{words}</text>')

    def pixels(self, x: int, y: int, rgb: Array) -> None:
        place = f'x="{x}" y="{y}" width="{rgb.shape[1]}" height="{rgb.shape[0]}"'
        source = f"data:image/png;base64,{b64encode(_png(rgb)).decode()}"
        self._elements.append(f'<image {place} style="image-rendering:pixelated" href="{source}"/>')

    def svg(self, width: float, height: float) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
            'font-family="Helvetica,Arial,sans-serif" font-size="10pt">'
            f'<rect width="100%" height="100%" rx="6" fill="#fff"/>{"".join(self._elements)}</svg>'
        )


def _png(rgb: Array) -> bytes:
    def chunk(name: bytes, data: bytes) -> bytes:
        checksum = struct.pack(">I", zlib.crc32(name + data))
        return struct.pack(">I", len(data)) + name + data + checksum

    height, width, _ = rgb.shape
    # Each row begins with a byte that names its filter: none.
    rows = np.pad(rgb.astype(np.uint8).reshape(height, -1), ((0, 0), (1, 0)))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(rows.tobytes()))
    return b"\x89PNG\r\n\x1a\n" + header + body + chunk(b"IEND", b"")
