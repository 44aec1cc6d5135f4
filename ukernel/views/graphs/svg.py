"""The last touches to the SVG that Graphviz writes."""

from __future__ import annotations

import re
from html import escape, unescape

from ukernel.views.graphs.dot import INK

_USUAL_SIZE = 'font-size="10.00"'
_PAPER = '<rect width="100%" height="100%" rx="5" fill="#fff"/>'
_TOKEN = re.compile(
    r"""(?P<name>[%^@](?:"[^"]*"|[\w.$#-]+))|(?P<undef>\bundef\b)|(?P<poison>\bpoison\b)"""
    r"|(?P<op>(?:(?<==\s)|(?<=^\W\s)|^)[a-z][\w.]*)"
)


def tidied(svg: str) -> str:
    """Without what no reader sees, and in fonts of the same widths that look better on a screen."""
    svg = svg[svg.index("<svg") :]
    svg = re.sub(r'<!--.*?-->|<title>.*?</title>|(?<=<g) id="\w+" class="\w+"', "", svg, flags=re.S)
    svg = re.sub(r"(?<=>)\s*\n\s*(?=<)", "", svg)
    svg = re.sub(r'font-family="Courier[^"]*"', 'class="code"', svg)
    svg = re.sub(r' font-family="Arial[^"]*"', "", svg)
    svg = re.sub(
        rf' (xml:space="preserve"|text-anchor="start"|{_USUAL_SIZE}|fill="{INK}")', "", svg
    )
    svg = svg.replace("<g", f'<g {_USUAL_SIZE} fill="{INK}"', 1)
    svg = re.sub(r'<polygon fill="white"[^>]*>', "", svg, count=1)
    svg = re.sub(r'(class="code"[^>]*>)([^<]*)', lambda line: line[1] + _colored(line[2]), svg)
    style = (
        "<style>text{font-family:Arial,'Liberation Sans',Helvetica,sans-serif}"
        ".code{font-family:Menlo,'DejaVu Sans Mono','Liberation Mono','Courier New',monospace}"
        ".name{fill:#1f65b8}.op{font-weight:bold}"
        ".undef{fill:#a86800;font-weight:bold}.poison{fill:#8b3fc4;font-weight:bold}</style>"
    )
    return svg.replace(">", ">" + style + _PAPER, 1)


def _colored(code: str) -> str:
    """Done here and not in DOT, where each color would be placed by a font that may be missing."""
    code, svg, end = unescape(code), "", 0
    for token in _TOKEN.finditer(code):
        svg += escape(code[end : token.start()])
        svg += f'<tspan class="{token.lastgroup}">{escape(token[0])}</tspan>'
        end = token.end()
    return svg + escape(code[end:])
