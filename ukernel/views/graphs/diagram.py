"""Boxes, arrows and frames, before any layout. All strings in them are plain text."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ukernel.phrases import amount
from ukernel.records import record
from ukernel.views.document import shortened

MOST_BOXES = 32
MOST_ROWS = 110
_MOST_ARROWS = 72
_MOST_CONDITIONS = 4
_LONGEST_ROW, _ROW_IN_A_CROWD = 140, 60
# The sign that each mark of a row has beside its color.
SIGNS = {
    "": "",
    "note": "",
    "removed": "-",
    "added": "+",
    "moved": "»",
    "defined": "*",
    "used": "!",
}


@record
class Row:
    """A line of code. `mark` is one of SIGNS, and `remark` says what it means here."""

    text: str
    mark: str = ""
    remark: str = ""


@record
class Frame:
    """An outline around boxes."""

    title: str
    key: Hashable


@record
class Box:
    """`look` is "", "ghost", "chosen", "shaded" or "path". `frames` are outermost first."""

    key: Hashable
    title: str
    remark: str = ""
    rows: Sequence[Row | Box] = ()
    look: str = ""
    frames: tuple[Frame, ...] = ()


@record
class Arrow:
    """`look` is "", "tree", "back", "ghost" or "path". One that goes `upward` is drawn so."""

    start: Hashable
    end: Hashable
    label: str = ""
    look: str = ""
    upward: bool = False


@record
class Diagram:
    title: str
    boxes: Sequence[Box]
    arrows: Sequence[Arrow] = ()


def some(words: Sequence[object], most: int = 6) -> str:
    """The first few words, between commas, and how many more there are."""
    shown = ", ".join(shortened(str(word)) for word in words[:most])
    return f"{shown} and {len(words) - most} more" if len(words) > most else shown


def summarized(diagram: Diagram) -> Diagram:
    """Cut a diagram down to a readable size. What is marked stays, and what goes is counted."""
    # Keep the entry, and then the marked boxes before the others.
    by_interest = sorted(diagram.boxes, key=lambda box: not _is_marked(box))
    kept = {box.key for box in [*diagram.boxes[:1], *by_interest[: MOST_BOXES - 1]]}
    if len(diagram.boxes) <= MOST_BOXES + 1:
        kept = {box.key for box in diagram.boxes}
    boxes = [box for box in diagram.boxes if box.key in kept]
    # Find how many rows each box may keep.
    room = MOST_ROWS
    while room > 2 and sum(_rows_in(box, room) for box in boxes) > MOST_ROWS:
        room -= 1
    is_crowded = sum(_rows_in(box, room) for box in boxes) > MOST_ROWS // 2
    boxes = [_trimmed(box, room, _ROW_IN_A_CROWD if is_crowded else _LONGEST_ROW) for box in boxes]
    if hidden := len(diagram.boxes) - len(kept):
        boxes.append(Box(..., f"… {amount(hidden, 'more block')}", look="ghost"))
    # One box, with the key `...`, stands for all hidden ones. Merge the arrows that then coincide.
    parallel: dict[tuple[Hashable, Hashable], list[Arrow]] = {}
    for arrow in diagram.arrows:
        if arrow.start in kept or arrow.end in kept:
            start, end = (key if key in kept else ... for key in (arrow.start, arrow.end))
            if start is ... and arrow.look in ("", "back"):
                arrow = replace(arrow, label="", look="ghost")
            parallel.setdefault((start, end), []).append(arrow)
    arrows = []
    for (start, end), same in parallel.items():
        label = some([*dict.fromkeys(each.label for each in same if each.label)], _MOST_CONDITIONS)
        arrows.append(replace(same[0], start=start, end=end, label=label))
    if len(arrows) > _MOST_ARROWS:
        rest = amount(len(arrows) - _MOST_ARROWS, "more arrow")
        boxes.append(Box(rest, f"… {rest}", look="ghost"))
        arrows = sorted(arrows, key=lambda arrow: arrow.look != "path")[:_MOST_ARROWS]
    return Diagram(diagram.title, boxes, arrows)


def _is_marked(part: Row | Box) -> bool:
    if isinstance(part, Row):
        return part.mark not in ("", "note")
    return part.look in ("chosen", "path") or any(map(_is_marked, part.rows))


def _rows_in(box: Box, room: int) -> int:
    inner = sum(_rows_in(row, room) for row in box.rows if isinstance(row, Box))
    return inner + min(len(box.rows), room + 1)


def _trimmed(box: Box, room: int, longest: int) -> Box:
    count = len(box.rows)
    striking = [at for at, row in enumerate(box.rows) if _is_marked(row)]
    wanted = dict.fromkeys([count - 1, *striking, *range(count)])
    is_nested = any(isinstance(row, Box) for row in box.rows)
    kept = range(count) if is_nested or count <= room + 1 else sorted(list(wanted)[:room])
    rows: list[Row | Box] = []
    for previous, at in zip([-1, *kept], kept, strict=False):
        if at > previous + 1:
            rows.append(Row(f"… {amount(at - previous - 1, 'more line')}", "note"))
        row = box.rows[at]
        if isinstance(row, Box):
            rows.append(_trimmed(row, room, longest))
        else:
            rows.append(replace(row, text=shortened(row.text, longest)))
    return replace(box, title=shortened(box.title), rows=rows)


def as_text(diagram: Diagram) -> str:
    if diagram.arrows and all(arrow.look == "tree" for arrow in diagram.arrows):
        return "\n".join(_tree_lines(diagram))
    return "\n".join(_graph_lines(diagram))


def _graph_lines(diagram: Diagram) -> Iterator[str]:
    titles = {box.key: box.title for box in diagram.boxes}
    opened: tuple[Frame, ...] = ()
    for box in diagram.boxes:
        for depth, frame in enumerate(box.frames):
            if opened[depth : depth + 1] != (frame,):
                yield "│ " * depth + "┌ " + frame.title
        opened = box.frames
        exits = [
            titles[arrow.end] + _aside(arrow.label, {"path": "on the path"}.get(arrow.look, ""))
            for arrow in diagram.arrows
            if arrow.start == box.key
        ]
        heading, *code = _box_lines(box)
        for line in [f"{heading} → {', '.join(exits)}" if exits else heading, *code]:
            yield "│ " * len(opened) + line


def _tree_lines(diagram: Diagram) -> Iterator[str]:
    boxes = {box.key: box for box in diagram.boxes}
    parents = {arrow.end: arrow.start for arrow in reversed(diagram.arrows) if arrow.end in boxes}
    told = set()

    def branch(key: Hashable, first: str, rest: str) -> Iterator[str]:
        told.add(key)
        children = [child for child in boxes if parents.get(child) == key and child not in told]
        heading, *code = _box_lines(boxes[key])
        yield first + heading
        yield from (rest + ("│" if children else " ") + line for line in code)
        for child in children:
            joint, stem = ("└─ ", "   ") if child == children[-1] else ("├─ ", "│  ")
            yield from branch(child, rest + joint, rest + stem)

    for key in sorted(boxes, key=lambda key: key in parents):
        if key not in told:
            yield from branch(key, "", "")


def _box_lines(box: Box) -> Iterator[str]:
    yield box.title + _aside(box.remark)
    for row in box.rows:
        if isinstance(row, Box):
            heading, *inner = _box_lines(row)
            yield from ["    ┌ " + heading, *("    │" + line[2:] for line in inner)]
        else:
            yield f"  {SIGNS[row.mark]:1} {row.text}" + (f"   ← {row.remark}" if row.remark else "")


def _aside(*remarks: str) -> str:
    return f" ({'; '.join(filter(None, remarks))})" if any(remarks) else ""
