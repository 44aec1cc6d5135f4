"""Plots of input against outcome, for arguments with too many values to give each a tile."""

from __future__ import annotations

import struct
import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

import numpy as np

from ukernel.engines.enumerator.arrays import Array
from ukernel.views.document import Picture
from ukernel.views.style import LOOKS, tint
from ukernel.views.text import printable

_NAMES = {
    "number": "a number",
    "choice": "one of several",
    "undef": "undefined",
    "poison": "poison",
    "abort": "aborts",
    "endless": "runs forever",
    "ub": "UB",
    "unknown": "unknown",
}
_LEFT, _TOP = 100, 14
# Poison and undef lie past the numbers, each in a band of this many pixels.
_BAND = 46


def _svg(width: float, height: float, content: Sequence[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
        f'font-family="Helvetica,Arial,sans-serif" font-size="12">'
        f'<rect width="100%" height="100%" rx="6" fill="#fff"/>{"".join(content)}</svg>'
    )


def _label(x: float, y: float, text: str, anchor: str = "middle", bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}"{weight}>{escape(printable(text[:24]))}</text>'


def _rectangle(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{fill}"/>'


def _sizes(labels: Sequence[str], room: int, band: int) -> list[int]:
    numbers = sum(map(_is_number, labels))
    return [
        min(band, max(1, room // max(1, numbers))) if _is_number(label) else band
        for label in labels
    ]


def _is_number(label: str) -> bool:
    return label.lstrip("-").isdigit()


def _ticks(labels: Sequence[str], sizes: Sequence[int]) -> Iterator[tuple[float, str]]:
    numbers, ends = sum(map(_is_number, labels)), np.cumsum(sizes).tolist()
    for at in [*range(0, numbers, max(1, -(-numbers // 4))), *range(numbers, len(labels))]:
        yield ends[at] - sizes[at] / 2, labels[at]


def scatter_plot(
    name: str, labels: Sequence[str], outcomes: Sequence[tuple[str, Sequence[int]]]
) -> Picture:
    """Numbers as points. Every other outcome has a lane of its own above them, with its name."""
    sizes = _sizes(labels, 512, _BAND)
    lefts = (_LEFT + np.cumsum([0, *sizes])).tolist()
    lanes = [kind for kind in _NAMES if kind != "number" and any(k == kind for k, _ in outcomes)]
    values = [number for _, numbers in outcomes for number in numbers]
    low, high = min(values, default=0), max(values, default=0)
    top, height = _TOP + 20 * len(lanes) + 8, 0 if not values else 130 if high > low + 1 else 30
    content = (
        [_rectangle(_LEFT, top - 4, lefts[-1] - _LEFT, height + 8, "#f3f3f3")] if values else []
    )
    for lane, kind in enumerate(lanes):
        content += [_label(_LEFT - 8, _TOP + 20 * lane + 11, _NAMES[kind], "end")]
        content += [_rectangle(_LEFT, _TOP + 20 * lane, lefts[-1] - _LEFT, 14, "#f3f3f3")]

    def level(number: int) -> int:
        return top + (high - number) * height // max(1, high - low)

    for (kind, levels), run in groupby(
        enumerate(outcomes), lambda o: (o[1][0], sorted({level(n) // 2 for n in o[1][1]}))
    ):
        places = [at for at, _ in run]
        x, width = lefts[places[0]], lefts[places[-1] + 1] - lefts[places[0]]
        color = "#333" if kind == "number" else tint(LOOKS[kind].color)
        if kind in lanes:
            content.append(_rectangle(x, _TOP + 20 * lanes.index(kind), width, 14, color))
        strokes = "".join(
            f"M{x} {2 * y}h{width}"
            for y in levels[:: 1 + len(levels) * len(places) // (width * 70)]
        )
        content += [f'<path d="{strokes}" stroke="{color}" stroke-width="2"/>'] * bool(strokes)
    content += [
        _label(_LEFT - 8, level(n) + 4, str(n), "end") for n in sorted({low, high}) if values
    ]
    content += [_label(_LEFT - 8, top + height / 2 + 4, "result", "end", bold=True)] * (height > 30)
    base = top + height + 20
    content += [_label(_LEFT + x, base, text) for x, text in _ticks(labels, sizes)]
    content.append(_label(_LEFT - 30, base, name, "end", bold=True))
    return Picture(
        _svg(lefts[-1] + 16, base + 10, content), f"A plot of the outcome against {name}"
    )


def heat_map(
    names: Sequence[str],
    labels: Sequence[Sequence[str]],
    index: Array,
    kinds: Sequence[str],
    numbers: Sequence[int],
) -> Picture:
    """Numbers as shades of gray, and every other outcome as a colored texture."""
    heights, widths = _sizes(labels[0], 256, 16), _sizes(labels[1], 256, _BAND)
    cells = np.repeat(np.repeat(index, heights, 0), widths, 1)
    low, high = min(numbers), max(numbers)
    shades = np.array(
        [235 - (number - low) * 150 // max(1, high - low) for number in numbers], np.uint8
    )
    pixels = np.repeat(shades[cells][:, :, None], 3, 2)
    content, right = [], _LEFT + cells.shape[1]
    for row, kind in enumerate(
        kind for kind in _NAMES if kind in {kinds[at] for at in np.unique(index)}
    ):
        swatch = np.broadcast_to(
            np.linspace(235, 85, 28).astype(np.uint8)[None, :, None], (16, 28, 3)
        )
        if kind != "number":
            where = np.array([k == kind for k in kinds])[cells]
            pixels[where], swatch = _texture(kind, cells.shape)[where], _texture(kind, (16, 28))
        text = (
            f"a number, from {low} to {high}" if kind == "number" and high > low else _NAMES[kind]
        )
        content += [
            _image(right + 20, _TOP + 24 * row, swatch),
            f'<text x="{right + 54}" y="{_TOP + 24 * row + 12}">{text}</text>',
        ]
    base = _TOP + cells.shape[0] + 16
    content += [_image(_LEFT, _TOP, pixels), _label(_LEFT + 128, base + 16, names[1], bold=True)]
    content += [_label(_LEFT + x, base, text) for x, text in _ticks(labels[1], widths)]
    content += [
        _label(_LEFT - 6, _TOP + y + 4, text, "end") for y, text in _ticks(labels[0], heights)
    ]
    content.append(_label(_LEFT - 50, _TOP + cells.shape[0] / 2, names[0], "end", bold=True))
    svg = _svg(right + 270, max(base + 26, _TOP + 24 * 8), content)
    return Picture(svg, f"A map of the outcome against {names[0]} and {names[1]}")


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
    return np.where(inked[:, :, None], color, (color + 2 * 255) // 3).astype(np.uint8)


def _image(x: int, y: int, pixels: Array) -> str:
    height, width, _ = pixels.shape
    rows = np.hstack([np.zeros((height, 1), np.uint8), pixels.reshape(height, -1)])
    chunks = [
        (b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)),
        (b"IDAT", zlib.compress(rows.tobytes())),
        (b"IEND", b""),
    ]
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        for name, data in chunks
    )
    source = f"data:image/png;base64,{b64encode(png).decode()}"
    return f'<image x="{x}" y="{y}" width="{width}" height="{height}" style="image-rendering:pixelated" href="{source}"/>'
