"""Marks the values in which two results differ, so that nobody has to search for them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from ukernel.phrases import Phrase, Word
from ukernel.views.document import Cell, Document, Mosaic, Paragraph, Part, SideBySide, Table, Tile

_OUTCOME = "Outcome: "
# UB and the other endings stand out by themselves.
_VALUES = ("number", "choice", "undef", "poison", "event")
_MOST_COMPARED = 12
_PRINTED_PIECE = re.compile(r"\\.|-?[\w.]+|.", re.DOTALL)


def contrasted(ours: Cell, theirs: Cell) -> tuple[list[Phrase], list[Phrase]]:
    """Each line, with marks where it differs from the line of the other side that is most alike."""
    return [_against(line, theirs) for line in ours], [_against(line, ours) for line in theirs]


def _against(line: Phrase, others: Cell) -> Phrase:
    pieces = list(_pieces(line))
    rivals = (_values(list(_pieces(other))) for other in others[:_MOST_COMPARED])
    found = [_differing(_values(pieces), rival) for rival in rivals if rival]
    if not (wrong := min(found, key=len, default=set())):
        return line
    places = [at for at, piece in enumerate(pieces) if _is_value(piece)]
    marked = {places[at] for at in wrong}
    return [
        replace(piece, is_marked=True) if at in marked and isinstance(piece, Word) else piece
        for at, piece in enumerate(pieces)
    ]


def _pieces(line: Phrase) -> Iterator[str | Word]:
    """Printed text is compared word by word."""
    for part in line:
        if isinstance(part, Word) and part.kind == "event" and part.text.startswith('"'):
            yield from (Word(piece, "event") for piece in _PRINTED_PIECE.findall(part.text))
        else:
            yield part


def _is_value(part: str | Word) -> bool:
    return isinstance(part, Word) and part.kind in _VALUES


def _values(line: Phrase) -> list[Word]:
    return [part for part in line if isinstance(part, Word) and _is_value(part)]


def _differing(ours: Sequence[Word], theirs: Sequence[Word]) -> set[int]:
    if len(ours) == len(theirs):
        return {at for at, word in enumerate(ours) if word != theirs[at]}
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    shared = {at for start, _, size in blocks for at in range(start, start + size)}
    return set(range(len(ours))) - shared


def side_by_side(columns: Sequence[tuple[str, Document]]) -> SideBySide:
    """Views of results. Each is marked against the first, and the first against the second."""
    if len(columns) < 2:
        return SideBySide(columns)
    rivals = [columns[1][1], *[columns[0][1]] * (len(columns) - 1)]
    return SideBySide(
        [
            (title, [_marked(part, rival) for part in content])
            for (title, content), rival in zip(columns, rivals, strict=True)
        ]
    )


def _marked(part: Part, rival: Document) -> Part:
    for other in rival:
        match part, other:
            case Paragraph(ours, tone), Paragraph(theirs) if (
                _OUTCOME in ours and _OUTCOME in theirs
            ):
                return Paragraph(_against(ours, [theirs]), tone)
            case Table(header, rows), Table() as table if header == table.header:
                return Table(header, [_marked_row(row, table) for row in rows])
            case Mosaic() as a, Mosaic() as b if (a.across, a.down) == (b.across, b.down):
                return replace(a, tiles=list(map(_marked_tiles, a.tiles, b.tiles)))
    return part


def _marked_tiles(ours: Sequence[Tile], theirs: Sequence[Tile]) -> list[Tile]:
    pairs = zip(ours, theirs, strict=True)
    return [replace(a, is_marked=(a.text, a.kind) != (b.text, b.kind)) for a, b in pairs]


def _marked_row(row: Sequence[Cell], rival: Table) -> Sequence[Cell]:
    """The last cell of a row holds the result, and those before it say what it is the result of."""
    results = [line for other in rival.rows if other[:-1] == row[:-1] for line in other[-1]]
    return [*row[:-1], contrasted(row[-1], results)[0]]
