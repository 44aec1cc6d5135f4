"""Writes diagrams in Graphviz's DOT language. This is the one place where their text is escaped."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from html import escape
from textwrap import wrap
from typing import TYPE_CHECKING

from ukernel.views.document import shortened
from ukernel.views.graphs.diagram import SIGNS, Arrow, Box, Diagram, Row
from ukernel.views.style import AMBER, BLUE, GRAY, GREEN, PURPLE, RED, Color
from ukernel.views.text import printable

if TYPE_CHECKING:
    import graphviz


def _on_white(color: Color, opacity: float = 1) -> str:
    return "#" + "".join(f"{round(255 - (255 - part) * opacity):02x}" for part in color)


INK, _FAINT, _LINE = "#1f2328", "#505a64", "#6e7781"
# Dark enough for text, and under white text.
_DEEP_BLUE, _DEEP_RED = "#1a5fb4", "#b42020"
# Courier at 10 points is the one font that measures the same everywhere.
_CODE_FONT, _TEXT_FONT = "Courier", "Arial,Liberation Sans,Helvetica"
# Where code wraps, in characters. The later ones are for graphs that would be too wide.
CODE_WIDTHS = (46, 36, 28, 22)
# The fill of a box's title, and the color and width of its outline.
_BOXES = {
    "": ("#eef1f5", _LINE, 1),
    "ghost": ("#ffffff", _LINE, 1),
    "chosen": (_DEEP_BLUE, _DEEP_BLUE, 2),
    "shaded": (_on_white(BLUE, 0.22), _on_white(BLUE), 2),
    "path": (_on_white(RED, 0.14), _on_white(RED), 2),
}
_ROWS = {"removed": AMBER, "added": BLUE, "moved": PURPLE, "defined": GREEN, "used": RED}
_ARROWS: dict[str, dict[str, str]] = {
    "": {},
    "tree": {"arrowhead": "none", "arrowtail": "none", "penwidth": "1.4"},
    "back": {"color": _on_white(BLUE), "fontcolor": _DEEP_BLUE, "style": "dashed,bold"},
    "ghost": {"style": "dotted"},
    "path": {"color": _on_white(RED), "fontcolor": _DEEP_RED, "penwidth": "2.8"},
}


def to_dot(diagrams: Sequence[Diagram], code_width: int = CODE_WIDTHS[0]) -> str:
    """Several diagrams become clusters of one graph."""
    import graphviz

    text = {"fontname": _TEXT_FONT, "fontsize": "10", "fontcolor": INK}
    graph = graphviz.Digraph(
        graph_attr={**text, "nodesep": "0.28", "ranksep": "0.24", "pad": "0.12"},
        node_attr={**text, "shape": "plain"},
        edge_attr={**text, "fontcolor": _FAINT, "color": _LINE, "arrowsize": "0.7"},
    )
    if len(diagrams) == 1:
        _draw(graph, diagrams[0], "n", code_width)
        return str(graph.source)
    for index, diagram in enumerate(diagrams):
        with graph.subgraph(name=f"cluster_{index}") as panel:
            panel.attr(label=f"<{_text(diagram.title)}>", color="none")
            _draw(panel, diagram, f"p{index}n", code_width)
    return str(graph.source)


def _draw(graph: graphviz.Digraph, diagram: Diagram, prefix: str, code_width: int) -> None:
    # Nodes are numbered, so that no name from a program is ever read as DOT.
    names = {box.key: f"{prefix}{index}" for index, box in enumerate(diagram.boxes)}
    _draw_boxes(graph, diagram.boxes, names, 0, code_width)
    for arrow in diagram.arrows:
        _draw_arrow(graph, arrow, names)


def _draw_boxes(
    graph: graphviz.Digraph,
    boxes: Sequence[Box],
    names: Mapping[Hashable, str],
    depth: int,
    code_width: int,
) -> None:
    for box in boxes:
        if len(box.frames) == depth:
            graph.node(names[box.key], f"<{_table(box, code_width)}>")
    for frame in dict.fromkeys(box.frames[depth] for box in boxes if len(box.frames) > depth):
        inside = [box for box in boxes if box.frames[depth : depth + 1] == (frame,)]
        with graph.subgraph(name=f"cluster_{names[inside[0].key]}_{depth}") as cluster:
            cluster.attr(
                label=f"<<I>{_text(shortened(frame.title, 48))}</I>>",
                labeljust="l",
                style="rounded,filled",
                color=_on_white(BLUE, 0.45),
                fillcolor=_on_white(BLUE, min(0.05 * (depth + 1), 0.2)),
                fontcolor=_FAINT,
            )
            _draw_boxes(cluster, inside, names, depth + 1, code_width)


def _draw_arrow(graph: graphviz.Digraph, arrow: Arrow, names: Mapping[Hashable, str]) -> None:
    ends, style = [names[arrow.start], names[arrow.end]], dict(_ARROWS[arrow.look])
    if arrow.label:
        style["label"] = f"<&nbsp;{_text(arrow.label)}&nbsp;>"
    if arrow.upward:
        ends, style["dir"] = ends[::-1], "back"
    graph.edge(*ends, **style)


def _text(text: str) -> str:
    # Graphviz reads a backslash as an escape even in an HTML label.
    visible = "".join(char if char.isprintable() else "?" for char in printable(text))
    return escape(visible).replace("\\", "\\\\").replace("]", "&#93;") or " "


def _font(text: str, color: str, face: str = _TEXT_FONT) -> str:
    return f'<FONT FACE="{face}" COLOR="{color}">{text}</FONT>'


def _table(box: Box, code_width: int) -> str:
    fill, outline, width = _BOXES[box.look]
    ink, faint = ("#ffffff", "#ffffff") if box.look == "chosen" else (INK, _FAINT)
    title = _text(box.title)
    title = (
        _font(f"<I>{title}</I>", faint) if box.look == "ghost" else _font(f"<B>{title}</B>", ink)
    )
    has_code = any(isinstance(row, Box) or row.mark != "note" for row in box.rows)
    if box.remark:
        gap = "&nbsp;&nbsp;&nbsp;" if has_code else "<BR/>"
        title += gap + _font(_text(shortened(box.remark, 72)), faint)
    side = "LEFT" if has_code else "CENTER"
    title += "&nbsp;&nbsp;" if has_code else ""
    # A thicker outline takes its room from inside, so that marking a box moves nothing.
    size = f'CELLPADDING="{5 - width}" WIDTH="{48 - 2 * width}"'
    cells = [f'<TD ALIGN="{side}" BGCOLOR="{fill}" {size}>{title}</TD>']
    has_signs = any(isinstance(row, Row) and SIGNS[row.mark] for row in box.rows)
    cells += [cell for row in box.rows for cell in _cells(row, side, has_signs, code_width)]
    style = ' STYLE="dashed"' if box.look == "ghost" else ""
    return (
        f'<TABLE BORDER="{width}" COLOR="{outline}" BGCOLOR="#ffffff" CELLBORDER="0" '
        f'CELLSPACING="0" CELLPADDING="2"{style}>'
        + "".join(f"<TR>{cell}</TR>" for cell in cells)
        + "</TABLE>"
    )


def _cells(row: Row | Box, side: str, has_signs: bool, code_width: int) -> Iterator[str]:
    if isinstance(row, Box):
        yield f'<TD CELLPADDING="6">{_table(row, code_width)}</TD>'
        return
    if row.mark == "note":
        yield f'<TD ALIGN="{side}">{_font(f"&nbsp;{_text(row.text)}&nbsp;", _FAINT)}</TD>'
        return
    color = _ROWS.get(row.mark, GRAY)
    fill = f' BGCOLOR="{_on_white(color, 0.17)}"' if row.mark else ""
    margin = f"{SIGNS[row.mark]:2}" if has_signs else ""
    lines = wrap(
        row.text,
        code_width,
        initial_indent=margin,
        subsequent_indent=" " * (len(margin) + 4),
        break_on_hyphens=False,
        break_long_words=any(len(word) > CODE_WIDTHS[1] for word in row.text.split()),
    )
    for line in lines:
        code = _font(_text(line).replace(" ", "&nbsp;"), INK, _CODE_FONT)
        yield f'<TD ALIGN="LEFT" WIDTH="{6 * len(line) + 8}"{fill}>{code}</TD>'
    if row.remark:
        remark = _font(f"<B><I>{_text(row.remark)}&nbsp;&nbsp;</I></B>", INK)
        yield f'<TD ALIGN="RIGHT"{fill}>{remark}</TD>'
