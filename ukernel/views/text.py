"""Draws a document as plain text, for the terminal and for whatever cannot show HTML."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from textwrap import wrap

from ukernel.phrases import plain
from ukernel.views import document as parts
from ukernel.views.document import Document, Part

_WIDTH = 100
_MARKS = {"removed": "-", "added": "+", "culprit": "!", "current": ">", "dim": "·", "": " "}


def to_text(document: Document) -> str:
    lines: list[str] = []
    for previous, part in zip([None, *document], document, strict=False):
        follows_heading = isinstance(previous, parts.Paragraph) and previous.tone == "heading"
        is_note = isinstance(part, parts.Paragraph) and part.tone in ("note", "caveat")
        if drawn := list(_lines(part)):
            lines += drawn if not lines or follows_heading or is_note else ["", *drawn]
    return "\n".join(printable(line).rstrip() for line in lines)


def printable(line: str) -> str:
    """Escape control characters, so that a program's text cannot steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: f"\\{ord(match[0]):02X}", line)


def _lines(part: Part) -> Iterator[str]:
    match part:
        case parts.Paragraph(phrase):
            yield from wrap(plain(phrase), _WIDTH)
        case parts.Banner(_, headline, phrase):
            yield from wrap(f"{headline}. {plain(phrase)}", _WIDTH)
        case parts.Table(header, rows):
            cells = [[[plain(line) for line in cell] for cell in row] for row in rows]
            lines = [line for row in cells for line in zip_longest(*row, fillvalue="")]
            yield from _aligned([header, *lines] if any(header) else lines)
        case parts.Listing(code):
            yield from _aligned([row for line in code for row in _code_rows(line)], gap=" ")
        case parts.PythonCode(text) | parts.Picture(text=text):
            yield from text.splitlines()
        case parts.SideBySide(columns):
            for index, (title, content) in enumerate(columns):
                yield from [""] * bool(index) + [title, *to_text(content).split("\n")]
        case parts.Fold(summary):
            yield f"[{summary}]"
        case parts.Mosaic((across, tops), (down, sides), tiles):
            body = [
                [side, *(tile.text for tile in row)] for side, row in zip(sides, tiles, strict=True)
            ]
            corner = f"{down} \\ {across}" if down else across
            yield from _aligned([[corner, *tops], *body], " ", ">")
        case parts.Grids(grids):
            yield from _grids(grids)
        case parts.VerdictGrid(header, verdicts):
            body = [[name, *(cell.verdict for cell in row)] for name, row in verdicts]
            yield from _aligned([["", *header], *body])
        case parts.Timeline(lanes, steps):
            told = (_timeline_row(step, lanes) for step in steps)
            yield from _aligned([["", *(name or "…" for name in lanes)], *told])
        case parts.Tree():
            yield from _branches(part, "", "")


def _grids(grids: Sequence[parts.Grid]) -> Iterator[str]:
    def text(box: parts.Box) -> str:
        words = f"{box.caption}: {box.word.text}" if box.caption else box.word.text
        return f"*{words}*" if box.is_marked else words

    for grid in grids:
        yield grid.title
        rows = [list(map(text, row)) for row in grid.rows]
        yield from (f"  [ {line} ]" for line in _aligned(rows, " | ", ">"))


def _timeline_row(step: parts.TimelineRow, lanes: Sequence[str]) -> list[str]:
    frame = "[{}]" if step.meetings else "{}"
    cells = (
        ("·" if name else "…") if cell is None else frame.format(plain(cell))
        for name, cell in zip(lanes, step.cells, strict=False)
    )
    return [plain(step.label), *cells]


def _code_rows(line: parts.CodeLine) -> Iterator[list[str]]:
    first, *more = [f"  {plain(note)}" for note in line.notes] or [""]
    yield [f"{line.number or '':>3}", _MARKS[line.mark], line.code, first]
    yield from (["", "", "", note] for note in more)


def _aligned(rows: Sequence[Sequence[str]], gap: str = "   ", side: str = "<") -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    for row in rows:
        yield gap.join(f"{cell:{side}{width}}" for cell, width in zip(row, widths, strict=False))


def _branches(tree: parts.Tree, first: str, rest: str) -> Iterator[str]:
    yield first + plain(tree.label)
    for index, child in enumerate(tree.children, 1):
        joint, stem = ("└─ ", "   ") if index == len(tree.children) else ("├─ ", "│  ")
        yield from _branches(child, rest + joint, rest + stem)
