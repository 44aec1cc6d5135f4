"""Draws a document as HTML. All text is escaped here, and code where it is highlighted."""

import re
from base64 import b64encode
from html import escape
from itertools import accumulate, groupby

from ukernel.phrases import Phrase, Word
from ukernel.views import document as parts
from ukernel.views.document import Cell, Document, Part, shortened
from ukernel.views.highlighting import c_html, ir_html, python_html
from ukernel.views.style import (
    AMBER,
    BLUE,
    FAINT,
    GRAY,
    LOOKS,
    MONO,
    RED,
    TEAL,
    TONES,
    VERDICT_TONES,
    tint,
)

_LONGEST_TEXT = 400
_LONGEST_COLORED = 150_000
_INK = re.compile(r'(?<= style=")color:color-mix\([^)]*\);?')
_LONGEST_LINE = 68
_LONGEST_ROW_NAME = 34
_RULE = f"1px solid {tint(GRAY, 0.3)}"
# JupyterLab's text has 14 pixels, and none of ours has fewer than 12.
_EM, _LEAST_SCALE = 14, 0.91
_SMALL = f"font-size:0.92em;{FAINT}"
_MARK = f"box-shadow:0 0 0 2.5px {tint(RED)};font-weight:700"
_CODE = f"{MONO};font-size:0.92em;white-space:pre"
_FRAME = f"border:{_RULE};border-radius:4px"
_PARAGRAPHS = {
    "body": "margin:6px 0",
    "heading": "margin:12px 0 4px;font-weight:600",
    "note": "margin:3px 0;font-size:0.92em",
    "caveat": f"margin:4px 0;padding:2px 8px;border-left:3px solid {tint(AMBER)}",
}
_CODE_MARKS = {
    "": ("", ""),
    "dim": ("", ""),
    "removed": ("−", f"background:{tint(AMBER, 0.16)}"),
    "added": ("+", f"background:{tint(BLUE, 0.16)}"),
    "culprit": ("⚠", f"background:{tint(RED, 0.16)}"),
    "current": ("▸", f"background:{tint(BLUE, 0.22)}"),
}


def to_html(document: Document) -> str:
    # The first two classes keep MathJax from reading a user's $ as mathematics.
    classes, style = "tex2jax_ignore mathjax_ignore ukernel", "line-height:1.55;overflow-x:auto"
    html = f'<div class="{classes}" style="{style}">{_parts(document)}</div>'
    # The colors of code take many bytes, so a large view keeps only their classes.
    return _INK.sub("", html) if len(html) > _LONGEST_COLORED else html


def _parts(document: Document) -> str:
    return "\n".join(map(_part, document))


def _box(style: str, content: str, tag: str = "div") -> str:
    return f'<{tag} style="{style}">{content}</{tag}>' if style else f"<{tag}>{content}</{tag}>"


def _text(text: str) -> str:
    return escape(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…")


def _part(part: Part) -> str:
    match part:
        case parts.Paragraph(phrase, "note"):
            return _box(_PARAGRAPHS["note"], _note(phrase))
        case parts.Paragraph(phrase, tone):
            return _box(_PARAGRAPHS[tone], _phrase(phrase))
        case parts.Banner(tone, headline, phrase):
            color, sign = TONES[tone]
            colors = f"border-left:5px solid {tint(color)};background:{tint(color, 0.11)}"
            title = _box("font-size:1.15em;font-weight:700", f"{sign} {_text(headline)}")
            return _box(f"margin:4px 0;padding:6px 12px;{colors}", title + _phrase(phrase))
        case parts.Table():
            return _table(part)
        case parts.Listing(lines):
            style = f"{_grid('repeat(3,max-content) auto')};{_FRAME};padding:4px 0;line-height:1.7"
            return _box(style, "\n".join(map(_code_line, lines)))
        case parts.PythonCode(text):
            style = f"{_CODE};{_FRAME};overflow-x:auto;padding:6px 10px"
            return _box(style, python_html(text))
        case parts.SideBySide(columns):
            titled = (_box(_SMALL, _text(title)) + _parts(content) for title, content in columns)
            each = "".join(_box("flex:1 1 min-content", column) for column in titled)
            return _box("display:flex;flex-wrap:wrap;gap:6px 14px;margin:6px 0", each)
        case parts.Fold(summary, content):
            handle = _box("cursor:pointer;font-weight:600", _text(summary), "summary")
            return _box("margin:6px 0", handle + _parts(content), "details")
        case parts.Mosaic():
            return _mosaic(part)
        case parts.Grids(grids):
            style = "display:flex;flex-wrap:wrap;align-items:flex-start;gap:8px 26px;margin:6px 0"
            return _box(style, "\n".join(map(_elements, grids)))
        case parts.Picture("", _, text):
            return _box(f"{_CODE};margin:6px 0", escape(text))
        case parts.Picture(svg, description):
            return _box("margin:6px 0", _image(svg, description))
        case parts.VerdictGrid():
            return _verdict_grid(part)
        case parts.Timeline():
            return _timeline(part)
        case parts.Tree():
            return _box("margin:6px 0", _tree(part))


def _image(svg: str, description: str) -> str:
    """It grows with the page's text. For lack of room it shrinks a little, and then scrolls."""
    size = re.search(r'width="([\d.]+)(pt)?"', svg)
    assert size is not None
    width = float(size[1]) * (4 / 3 if size[2] else 1) / _EM
    style = f"width:{width:.1f}em;min-width:{width * _LEAST_SCALE:.1f}em;max-width:100%"
    # An image shows even in a notebook that is not trusted; inline SVG does not.
    source = "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
    return f'<img alt="{_text(description)}" src="{source}" style="{style}">'


def _grid(columns: str) -> str:
    return f"display:grid;grid-template-columns:{columns}"


def _phrase(phrase: Phrase) -> str:
    html = ""
    for is_marked, run in groupby(phrase, lambda part: isinstance(part, Word) and part.is_marked):
        words = "".join(_text(part) if isinstance(part, str) else _word(part) for part in run)
        style = f"{_MARK};border-radius:5px;margin:0 3px"
        html += f'<span title="This differs" style="{style}">{words}</span>' if is_marked else words
    return html


def _note(phrase: Phrase) -> str:
    """Its words are faint, but its values keep their colors."""
    texts = [
        Word(part.text, "sentence") if isinstance(part, Word) and part.kind == "note" else part
        for part in phrase
    ]
    runs = groupby(texts, lambda part: isinstance(part, Word) and part.kind in LOOKS)
    return "".join(
        _phrase([*run]) if is_value else _box(FAINT, _phrase([*run]), "span")
        for is_value, run in runs
    )


def _sentence(text: str) -> str:
    """A diagnosis of C puts the names of the C between backticks, which only plain text needs."""
    pieces = re.split(r"`([\w$.\[\]]+)`", text)
    return _phrase([Word(piece, "code") if at % 2 else piece for at, piece in enumerate(pieces)])


def _word(word: Word) -> str:
    if word.kind == "note":
        return _box(_SMALL, _sentence(word.text), "span")
    if word.kind == "sentence":
        return _sentence(word.text)
    if word.kind in ("event", "code"):
        return _box(f"{MONO};font-size:0.95em", _text(word.text), "span")
    look = LOOKS[word.kind]
    text = f"{look.sign} {word.text}" if look.sign else word.text
    if word.kind == "undef" and text.startswith("any"):
        text = f"undef: {text}"
    style = f"{look.css};border-radius:5px;padding:0 5px;white-space:nowrap"
    return _box(style, _text(text), "span")


def _cell(cell: Cell) -> str:
    return "<br>".join(map(_phrase, cell))


def _table(table: parts.Table) -> str:
    # A grid of divs, since JupyterLab stripes, centers and right-aligns real tables.
    pad = "padding:2px 18px 2px 0"
    cells = [_box(f"{pad};{_SMALL}", _text(title)) for title in table.header if any(table.header)]
    for row in table.rows:
        rule = f";border-top:{_RULE}" if row[0] else ""
        cells += [_box(f"{pad};line-height:1.9{rule}", _cell(cell)) for cell in row]
    # The first column is short and wraps badly, so a long behavior wraps instead.
    columns = "fit-content(45%)" + " minmax(min-content,max-content)" * (len(table.header) - 1)
    columns = columns if len(table.header) > 1 else "minmax(min-content,max-content)"
    return _box(f"{_grid(columns)};margin:4px 0", "\n".join(cells))


def _verdict_grid(grid: parts.VerdictGrid) -> str:
    """Each cell is a <details> whose summary is pinned to the top of its row, so that its reason
    opens below at full width. Pinned cells do not size their columns, so we estimate the widths.
    """
    titles = [title.replace(",", ", ").split() for title in grid.header]
    widths = [0.53 * min(max(len(name) for name, _ in grid.rows), _LONGEST_ROW_NAME) + 1.5]
    for at, words in enumerate(titles):
        handle = max(0.5 * len(row[at].verdict) + 4.2 for _, row in grid.rows)
        widths.append(max(handle, 0.56 * max(map(len, words), default=0) + 1))
    columns = " ".join(f"{width:.1f}em" for width in widths)
    heads = (_box(_CODE, "<br>".join(map(_text, words))) for words in [[], *titles])
    rows = [_box(f"{_grid(columns)};align-items:end", "".join(heads))]
    for name, row in grid.rows:
        cells = map(_verdict_cell, row, grid.header, accumulate(widths))
        column = f"width:{widths[0] - 1:.1f}em;padding:5px 0;overflow-wrap:break-word"
        label = _box(column, _text(name))
        style = f"position:relative;border-top:{_RULE};min-width:{sum(widths) - 1:.1f}em"
        rows.append(_box(style, label + "\n".join(cells)))
    return _box("margin:6px 0", "\n".join(rows))


def _verdict_cell(cell: parts.VerdictCell, title: str, left: float) -> str:
    color, sign = TONES[cell.tone or VERDICT_TONES[cell.verdict]]
    place = f"position:absolute;top:4px;left:{left:.1f}em;white-space:nowrap;cursor:pointer"
    look = f"background:{tint(color, 0.18)};border-radius:5px;padding:1px 8px"
    handle = _box(f"{place};{look}", f"{sign} {cell.verdict}", "summary")
    frame = f"margin:2px 0 8px;padding:0 0 0 10px;border-left:3px solid {tint(color, 0.6)}"
    heading = _box(f"{_CODE};font-weight:600", _text(f"{title}: {cell.verdict}"))
    return _box("", handle + _box(frame, heading + _parts(cell.why)), "details")


def _code_line(line: parts.CodeLine) -> str:
    sign, style = _CODE_MARKS[line.mark]
    number = _box(_SMALL, str(line.number or ""), "span")
    code = f"{style};{_CODE};padding-right:12px"
    colored = {"c": c_html, "ir": ir_html}.get(line.language, escape)
    if line.mark == "dim":
        code, colored = f"{code};{FAINT};font-style:italic", escape
    if len(line.code) > _LONGEST_LINE:
        # It wraps with a hanging indent, and so leaves room for the notes.
        hang = len(line.code) - len(line.code.lstrip()) + 4
        code += f";white-space:pre-wrap;width:{_columns(_LONGEST_LINE - hang)}"
        code += f";box-sizing:content-box;padding-left:{_columns(hang)}"
        code += f";text-indent:{_columns(-hang)}"
    return (
        _box(f"{style};padding:0 4px 0 8px;text-align:right", number)
        + _box(f"{style};padding:0 4px", sign)
        + _box(code, colored(shortened(line.code, _LONGEST_TEXT)))
        + _box(f"{style};padding-right:8px", _cell(line.notes))
    )


def _columns(count: int) -> str:
    """The width of so many characters of code. An untrusted notebook loses any length in ch."""
    return f"{count * 0.6:.1f}em"


def _mosaic(mosaic: parts.Mosaic) -> str:
    (across, tops), (down, sides) = mosaic.across, mosaic.down

    def edge(text: str, side: str = "center") -> str:
        return _box(f"text-align:{side};padding:0 3px;min-width:1.5em;font-weight:600", _text(text))

    def tile(tile: parts.Tile) -> str:
        style = f"{LOOKS[tile.kind].css};padding:0 3px" + f";{_MARK}" * tile.is_marked
        return f'<div title="{_text(tile.tooltip)}" style="{style}">{_text(tile.text)}</div>'

    cells = [edge(f"{down} ↓  {across} →" if down else across, "right"), *map(edge, tops)]
    for side, row in zip(sides, mosaic.tiles, strict=True):
        cells += ["\n" + edge(side, "right"), *map(tile, row)]
    columns = f"max-content repeat({len(tops)},max-content)"
    layout = f"{_grid(columns)};gap:2px;align-items:center;text-align:center;margin:8px 0"
    return _box(f"{layout};white-space:pre;font-size:0.9em", "".join(cells))


def _elements(grid: parts.Grid) -> str:
    def element(box: parts.Box) -> str:
        look = LOOKS.get(box.word.kind, LOOKS["kept"])
        text = f"{look.sign} {box.word.text}" if box.word.kind == "poison" else box.word.text
        mark = f";{_MARK}" if box.is_marked else ""
        caption = _box(_SMALL, _text(box.caption)) if box.caption else ""
        face = _box(f"{look.css};padding:1px 7px;min-width:1em{mark}", _text(text))
        return _box("", face + caption)

    columns = f"repeat({max([1, *map(len, grid.rows)])},max-content)"
    layout = f"{_grid(columns)};gap:4px;padding:3px;text-align:center;white-space:pre"
    boxes = "\n".join("".join(map(element, row)) for row in grid.rows)
    return _box("", _box(_SMALL, _text(grid.title)) + _box(layout, boxes))


def _timeline(timeline: parts.Timeline) -> str:
    """A lane is a band that breaks off while it waits, and a meeting is a bar across lanes."""
    cells = [_box("", "")]
    heading = f"{_SMALL};text-align:center;padding:0 3px"
    cells += [_box(heading, _text(name or "…")) for name in timeline.lanes]
    for row in timeline.rows:
        label = _box("padding-right:8px;white-space:pre;align-self:center", _phrase(row.label))
        cells.append("\n" + label)
        for at, cell in enumerate(row.cells or [None] * len(timeline.lanes)):
            band = "margin:0 2px;padding:3px;text-align:center;white-space:nowrap;flex:1"
            if cell is None:
                band += f";{FAINT}"
            else:
                band += f";background:{tint(TEAL, 0.3) if row.meetings else tint(BLUE, 0.1)}"
            bar = "display:flex"
            for first, last in row.meetings:
                if first <= at <= last:
                    sides = ["top", "bottom", *["left"] * (at == first), *["right"] * (at == last)]
                    borders = (f";border-{side}:2px solid {tint(TEAL)}" for side in sides)
                    bar += ";margin:2px 0" + "".join(borders)
            away = "⋮" if timeline.lanes[at] else "…"
            cells.append(_box(bar, _box(band, away if cell is None else _phrase(cell))))
    columns = f"max-content repeat({len(timeline.lanes)},max-content)"
    return _box(f"{_grid(columns)};margin:6px 0", "".join(cells))


def _tree(tree: parts.Tree) -> str:
    line = f"1.5px solid {tint(GRAY)}"
    twig = _box(f"flex:0 0 14px;border-top:{line}", "")
    wrapping = "white-space:nowrap" if tree.children else ""
    label = _box(f"padding:3px 5px;{wrapping}", _phrase(tree.label))
    branches = []
    for index, child in enumerate(tree.children):
        # The stem runs from the middle of the first child to the middle of the last.
        upper, lower = index > 0, index < len(tree.children) - 1
        halves = "".join(
            _box(f"flex:1;border-left:{line if drawn else 'none'}", "") for drawn in (upper, lower)
        )
        stem = _box("display:flex;flex-direction:column;align-self:stretch", halves)
        branches.append(_box("display:flex;align-items:center", stem + twig + _tree(child)))
    crown = twig + _box("", "\n".join(branches)) if branches else ""
    return _box("display:flex;align-items:center", label + crown)
