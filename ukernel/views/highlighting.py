"""Syntax highlighting. Pygments reads Python and C. For IR a few patterns do, since they serve
LLVM, MLIR and SPIR-V alike, and must work on a single line and on invalid text.
"""

import re
from collections.abc import Callable
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING

from ukernel.views.style import BLUE, FAINT, GREEN, PURPLE, ink

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_LONGEST_LINE = 240
_TYPES = r"\b(?:[if]\d+|index|void|label|ptr|half|float|double|(?:tensor|memref|vector)(?=<))\b"
_HUES = {"blue": BLUE, "green": GREEN, "amber": (200, 125, 0), "purple": PURPLE}


def _colored(hue: str, is_bold: bool = False) -> str:
    """The class lets our JupyterLab extension color the text of a notebook that is not trusted."""
    return f'class="ukernel-{hue}" style="{ink(_HUES[hue])}{";font-weight:700" * is_bold}"'


# For each kind of token, a pattern and the attributes of its span.
_IR_TOKENS = {
    "name": (r'[%^@](?:"[^"]*"|[\w.$#-]+)', _colored("blue")),
    "undef": (r"\bundef\b", _colored("amber", is_bold=True)),
    "poison": (r"\bpoison\b", _colored("purple", is_bold=True)),
    "type": (_TYPES, _colored("green")),
    "op": (r"(?:(?<== )|(?<=^))(?:[a-z]|Op[A-Z])[\w.]*(?![\w.:])", 'style="font-weight:700"'),
}


def ir_html(line: str) -> str:
    line = line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"
    code = line.lstrip()
    any_token = "|".join(f"(?P<{kind}>{pattern})" for kind, (pattern, _) in _IR_TOKENS.items())
    spans = marked_up(code, any_token, lambda kind, text: _span(_IR_TOKENS[kind][1], text))
    return line[: len(line) - len(code)] + spans or " "


def marked_up(code: str, any_token: str, mark: Callable[[str, str], str]) -> str:
    """Escape the code, and pass each token through `mark`, with the name of its group."""
    markup, end = "", 0
    for token in re.finditer(any_token, code):
        markup += escape(code[end : token.start()]) + mark(str(token.lastgroup), escape(token[0]))
        end = token.end()
    return markup + escape(code[end:])


def python_html(code: str) -> str:
    from pygments.lexers.python import PythonLexer

    return _lexed(code, PythonLexer())


def c_html(code: str) -> str:
    from pygments.lexers import get_lexer_by_name

    lines = (line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in code.split("\n"))
    # The lexer sees the end of a comment or a directive only at the end of a line.
    markup = _lexed("\n".join(lines) + "\n", get_lexer_by_name("c"))
    return "".join(markup.rsplit("\n", 1)) or " "


def _lexed(code: str, lexer: "Lexer") -> str:
    from pygments.token import Token, is_token_subtype

    styles = {
        Token.Comment.Preproc: _colored("purple"),
        Token.Comment.PreprocFile: _colored("green"),
        Token.Comment: f'style="{FAINT}"',
        Token.String.Doc: f'style="{FAINT}"',
        Token.String: _colored("green"),
        Token.Keyword: _colored("purple"),
        Token.Operator.Word: _colored("purple"),
        Token.Name.Function: _colored("blue", is_bold=True),
        Token.Name.Decorator: _colored("blue", is_bold=True),
    }
    styled = (
        (next((styles[family] for family in styles if is_token_subtype(kind, family)), ""), text)
        for _, kind, text in lexer.get_tokens_unprocessed(code)
    )
    return "".join(
        _span(style, escape("".join(text for _, text in run)))
        for style, run in groupby(styled, key=lambda token: token[0])
    )


def _span(attributes: str, html: str) -> str:
    return f"<span {attributes}>{html}</span>" if attributes else html
