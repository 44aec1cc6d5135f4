"""The document model that views are written in. Every string in it is plain text, never markup."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ukernel.phrases import Phrase, Word
from ukernel.records import record


@record
class Paragraph:
    """`tone` is "body", "heading", "note" or "caveat"."""

    phrase: Phrase
    tone: str = "body"


@record
class Banner:
    """A conclusion in one box. `tone` is "good", "bad" or "open"."""

    tone: str
    headline: str
    phrase: Phrase


# The lines of one cell.
Cell = Sequence[Phrase]


@record
class Table:
    """A row's first cell may be empty, which joins it to the row above."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@record
class CodeLine:
    """`mark` is "", "removed", "added", "dim", "culprit" or "current"."""

    code: str
    number: int | None = None
    mark: str = ""
    notes: Cell = ()
    # "ir", "c" or "text".
    language: str = "ir"


@record
class Listing:
    lines: Sequence[CodeLine]


@record
class PythonCode:
    text: str


@record
class SideBySide:
    """Titled columns. In plain text they follow one another."""

    columns: Sequence[tuple[str, Document]]


@record
class Fold:
    """Shown when the learner opens it. Plain text has only the summary."""

    summary: str
    content: Document


@record
class Tile:
    text: str
    kind: str
    tooltip: str = ""
    is_marked: bool = False


@record
class Mosaic:
    """A grid of tiles with labeled edges."""

    across: tuple[str, Sequence[str]]
    down: tuple[str, Sequence[str]]
    tiles: Sequence[Sequence[Tile]]


@record
class Box:
    """One element of a vector, or one cell of memory. A marked one is outlined."""

    word: Word
    is_marked: bool = False
    caption: str = ""


@record
class Grid:
    title: str
    rows: Sequence[Sequence[Box]]


@record
class Grids:
    """Side by side, as far as there is room."""

    grids: Sequence[Grid]


@record
class Picture:
    """An SVG drawing, lettered in 10 points. `text` takes its place where there are no pictures."""

    svg: str
    description: str
    text: str = ""


@record
class VerdictCell:
    """`why` is shown when the learner opens the cell."""

    verdict: str
    why: Document
    # If the verdict is not that of a check: "good", "bad" or "open".
    tone: str = ""


@record
class VerdictGrid:
    """A table of verdicts, with a name for each row."""

    header: Sequence[str]
    rows: Sequence[tuple[str, Sequence[VerdictCell]]]


@record
class Tree:
    label: Phrase
    children: Sequence[Tree] = ()


@record
class TimelineRow:
    """What each lane does in one step. A lane whose cell is None is inactive."""

    label: Phrase
    cells: Sequence[Phrase | None]
    # For each set of lanes that meet at a convergent op, its first and its last column.
    meetings: Sequence[tuple[int, int]] = ()


@record
class Timeline:
    """Lanes across, and time downward."""

    # The heading of each column. An empty one stands for lanes that are left out.
    lanes: Sequence[str]
    rows: Sequence[TimelineRow]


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


def prose(text: str) -> Phrase:
    """Text in which code stands between backticks, as in Markdown."""
    pieces = " ".join(text.split()).split("`")
    return [Word(piece, "code") if index % 2 else piece for index, piece in enumerate(pieces)]


def glossary(header: Sequence[str], entries: Mapping[str, str]) -> Table:
    """A table of words that the user can type, each with its meaning."""
    return Table(header, [[[[Word(word, "code")]], [prose(entries[word])]] for word in entries])


def shortened(text: str, length: int = 32) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
