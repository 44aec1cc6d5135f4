"""A sheet to draw labels and blocks of pixels on, which becomes an SVG."""

from __future__ import annotations

import struct
import zlib
from base64 import b64encode
from html import escape

import numpy as np

from ukernel.engines.enumerator.arrays import Array
from ukernel.views.text import printable


class Canvas:
    """It has a white ground of its own, since an image cannot follow the page's theme."""

    def __init__(self) -> None:
        self._elements: list[str] = []

    def label(
        self, x: float, y: float, text: str, anchor: str = "middle", bold: bool = False
    ) -> None:
        style = f'text-anchor="{anchor}" font-weight="{"bold" if bold else "normal"}"'
        words = escape(printable(text[:40]))
        self._elements.append(f'<text x="{x:g}" y="{y + 4:g}" {style}>{words}</text>')

    def pixels(self, x: int, y: int, rgb: Array) -> None:
        place = f'x="{x}" y="{y}" width="{rgb.shape[1]}" height="{rgb.shape[0]}"'
        source = f"data:image/png;base64,{b64encode(_png(rgb)).decode()}"
        self._elements.append(f'<image {place} style="image-rendering:pixelated" href="{source}"/>')

    def svg(self, width: float, height: float) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
            'font-family="Helvetica,Arial,sans-serif" font-size="12">'
            f'<rect width="100%" height="100%" rx="6" fill="#fff"/>{"".join(self._elements)}</svg>'
        )


def _png(rgb: Array) -> bytes:
    def chunk(name: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    height, width, _ = rgb.shape
    # Each row begins with a byte that names its filter: none.
    rows = np.pad(rgb.astype(np.uint8).reshape(height, -1), ((0, 0), (1, 0)))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(rows.tobytes()))
    return b"\x89PNG\r\n\x1a\n" + header + body + chunk(b"IEND", b"")
