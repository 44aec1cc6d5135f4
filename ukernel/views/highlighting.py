"""Code as HTML, with its tokens colored."""

from __future__ import annotations

import re
from html import escape
from keyword import kwlist

from ukernel.views.style import BLUE, GREEN, PURPLE, tint

_LONGEST_LINE = 240
_TYPES = r"\b(?:[if]\d+|index|void|label|ptr|half|float|double|(?:tensor|memref|vector)(?=<))\b"
# For each kind of token, a pattern and a style.
_IR_TOKENS = {
    "name": (r'[%^@](?:"[^"]*"|[\w.$#-]+)', f"color:{tint(BLUE)}"),
    "undef": (r"\bundef\b", f"color:{tint((200, 125, 0))};font-weight:700"),
    "poison": (r"\bpoison\b", f"color:{tint(PURPLE)};font-weight:700"),
    "type": (_TYPES, f"color:{tint(GREEN)}"),
    "op": (r"(?:(?<== )|(?<=^))(?:[a-z]|Op[A-Z])[\w.]*(?![\w.:])", "font-weight:700"),
}
_PYTHON_TOKENS = {
    "remark": (r'#.*|"""[\s\S]*?"""', "opacity:0.65"),
    "string": (r'"[^"\n]*"', f"color:{tint(GREEN)}"),
    "keyword": (rf"\b(?:{'|'.join(kwlist)}|match|case)\b", f"color:{tint(PURPLE)}"),
    "defined": (r"(?<=def )\w+|@\w+", f"color:{tint(BLUE)};font-weight:700"),
}


def ir_html(line: str) -> str:
    line = line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"
    code = line.lstrip()
    return line[: len(line) - len(code)] + _colored(code, _IR_TOKENS) or " "


def python_html(code: str) -> str:
    return _colored(code, _PYTHON_TOKENS)


def _colored(code: str, tokens: dict[str, tuple[str, str]]) -> str:
    any_token = "|".join(f"(?P<{kind}>{pattern})" for kind, (pattern, _) in tokens.items())
    html, end = "", 0
    for token in re.finditer(any_token, code):
        html += escape(code[end : token.start()])
        html += f'<span style="{tokens[str(token.lastgroup)][1]}">{escape(token[0])}</span>'
        end = token.end()
    return html + escape(code[end:])
