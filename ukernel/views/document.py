"""The parts that views are made of. All strings in them are plain text, whoever wrote them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ukernel.phrases import Phrase, Word


@dataclass(frozen=True)
class Paragraph:
    """`tone` is "body", "heading", "note" or "caveat"."""

    phrase: Phrase
    tone: str = "body"


@dataclass(frozen=True)
class Banner:
    """A conclusion in one box. `tone` is "good", "bad" or "open"."""

    tone: str
    headline: str
    phrase: Phrase


# The lines of one cell.
Cell = Sequence[Phrase]


@dataclass(frozen=True)
class Table:
    """A row's first cell may be empty, which joins it to the row above."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class CodeLine:
    """`mark` is "", "removed", "added", "dim", "culprit" or "current"."""

    code: str
    number: int | None = None
    mark: str = ""
    notes: Cell = ()


@dataclass(frozen=True)
class Listing:
    lines: Sequence[CodeLine]


@dataclass(frozen=True)
class PythonCode:
    text: str


@dataclass(frozen=True)
class SideBySide:
    """Titled columns. In plain text they follow one another."""

    columns: Sequence[tuple[str, Document]]


@dataclass(frozen=True)
class Fold:
    """Shown when the learner opens it. Plain text has only the summary."""

    summary: str
    content: Document


@dataclass(frozen=True)
class Tile:
    text: str
    kind: str
    tooltip: str = ""


@dataclass(frozen=True)
class Mosaic:
    """A grid of tiles with labeled edges."""

    across: tuple[str, Sequence[str]]
    down: tuple[str, Sequence[str]]
    tiles: Sequence[Sequence[Tile]]


@dataclass(frozen=True)
class Box:
    """An element or a cell of memory. A mark draws the eye to it."""

    word: Word
    is_marked: bool = False
    caption: str = ""


@dataclass(frozen=True)
class Grid:
    title: str
    rows: Sequence[Sequence[Box]]


@dataclass(frozen=True)
class Grids:
    """Side by side, as far as there is room."""

    grids: Sequence[Grid]


@dataclass(frozen=True)
class Picture:
    """An SVG drawing. `text` takes its place where there are no pictures."""

    svg: str
    description: str
    text: str = ""


@dataclass(frozen=True)
class VerdictCell:
    """`why` is shown when the learner opens the cell."""

    verdict: str
    why: Document
    # If the verdict is not that of a check: "good", "bad" or "open".
    tone: str = ""


@dataclass(frozen=True)
class VerdictGrid:
    header: Sequence[str]
    rows: Sequence[tuple[str, Sequence[VerdictCell]]]


@dataclass(frozen=True)
class Tree:
    label: Phrase
    children: Sequence[Tree] = ()


@dataclass(frozen=True)
class TimelineRow:
    """What each lane does at one time. A lane that has None is elsewhere."""

    label: Phrase
    cells: Sequence[Phrase | None]
    # For each party of lanes that meet, its first and its last column.
    meetings: Sequence[tuple[int, int]] = ()


@dataclass(frozen=True)
class Timeline:
    """Lanes across, and time downward."""

    # The heading of each column. An empty one stands for lanes that are left out.
    lanes: Sequence[str]
    beats: Sequence[TimelineRow]


Part = (
    Paragraph
    | Banner
    | Table
    | Listing
    | PythonCode
    | SideBySide
    | Fold
    | Mosaic
    | Grids
    | Picture
    | Timeline
    | Tree
    | VerdictGrid
)
Document = Sequence[Part]
