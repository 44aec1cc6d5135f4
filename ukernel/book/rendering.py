"""Draws a lesson's cells as HTML that needs no kernel, no script and no network."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote

import mistune

from ukernel.ir.errors import InvalidRequest
from ukernel.kernel.cells import command_in, holds_c, holds_ir, split_header
from ukernel.records import record
from ukernel.views.highlighting import c_html, ir_html, python_html

_LESSON_LINK = re.compile(r"^([\w.-]+)\.ipynb(?=$|#)")
_HEADING = re.compile(r"#{1,3} +(.*)")
_TERMINAL_COLOR = re.compile(r"\x1b\[[\d;]*m")


@record
class Prose:
    html: str
    # The text of the heading with which it begins, if any.
    heading: str
    # About how many lines it fills.
    lines: int


@record
class Example:
    code: str
    output: str


@record
class Lesson:
    name: str
    title: str
    pieces: list[Prose | Example]

    @property
    def address(self) -> str:
        return quote(f"{self.name}.html")


class _Renderer(mistune.HTMLRenderer):
    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, _LESSON_LINK.sub(r"\1.html", url), title)

    def heading(self, text: str, level: int, **attributes: Any) -> str:
        return super().heading(text, level, id=anchor(re.sub("<[^>]*>", "", text)))

    def block_code(self, code: str, info: str | None = None) -> str:
        if info in (None, "", "text"):
            return f'<pre class="code">{escape(code.rstrip())}</pre>\n'
        return _listing(code.rstrip(), is_python=info == "python", is_c=info == "c")


_markdown = mistune.create_markdown(renderer=_Renderer(escape=False), plugins=["table"])


def anchor(heading: str) -> str:
    """As in JupyterLab, so that a link to a section works in both."""
    return heading.replace(" ", "-")


def read_lesson(path: Path) -> Lesson:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        pieces = [piece for cell in cells for piece in _pieces(cell)]
    except OSError as error:
        raise InvalidRequest(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        raise InvalidRequest(f"{path} is not a notebook.") from None
    headings = (piece.heading for piece in pieces if isinstance(piece, Prose) and piece.heading)
    return Lesson(path.stem, next(headings, path.stem), pieces)


def _pieces(cell: Mapping[str, Any]) -> Iterator[Prose | Example]:
    source = "".join(cell["source"]).strip("\n")
    if cell["cell_type"] == "markdown":
        for text in _sections(source):
            heading = _HEADING.match(text)
            lines = sum(len(line) // 100 + 1 for line in text.splitlines())
            yield Prose(str(_markdown(text)), heading[1] if heading else "", lines)
    elif cell["cell_type"] == "code" and source:
        yield _example(source, cell["outputs"])


def _sections(text: str) -> list[str]:
    """A cell of prose, cut before each heading and after a fold with which it begins."""
    sections, is_fenced = [""], False
    for line in text.splitlines(keepends=True):
        is_fenced ^= line.startswith("```")
        if not is_fenced and _HEADING.match(line):
            sections.append("")
        sections[-1] += line
        if sections[-1].lstrip().startswith("<details") and _is_closed(sections[-1]):
            sections.append("")
    return [section.lstrip("\n") for section in sections if section.strip()]


def _is_closed(text: str) -> bool:
    is_balanced = text.count("<details") == text.count("</details>")
    return is_balanced and text.rstrip().endswith("</details>")


def _example(source: str, outputs: list[Mapping[str, Any]]) -> Example:
    header, body = split_header(source)
    if header and header.name == "answer":
        # Its stored output asks the reader to edit the cell.
        code = _listing(body.strip("\n"), is_python="\ndef " in body, is_c=holds_c(source))
        return Example(f'<p class="caption">In the notebook, you edit this:</p>{code}', "")
    is_python = not header and not holds_ir(source) and not command_in(source.partition("\n")[0])
    code = _listing(source, is_python=is_python, is_c=holds_c(source))
    return Example(code, "".join(map(_output, outputs)))


def _listing(code: str, *, is_python: bool, is_c: bool) -> str:
    lines: Iterable[str] = map(_ir_line, code.split("\n"))
    if is_c:
        runs = groupby(code.split("\n"), _is_command)
        lines = ("\n".join(map(_ir_line, r)) if own else c_html("\n".join(r)) for own, r in runs)
    colored = python_html(code) if is_python else "\n".join(lines)
    return f'<pre class="code">{colored}</pre>\n'


def _is_command(line: str) -> bool:
    return bool(command_in(line)) or line.startswith("%%")


def _ir_line(line: str) -> str:
    if _is_command(line):
        return f'<span class="command">{escape(line)}</span>'
    if line.lstrip().startswith((";", "//")):
        return f'<span class="comment">{escape(line)}</span>'
    return ir_html(line)


def _output(output: Mapping[str, Any]) -> str:
    data = output.get("data", {})
    if "text/html" in data:
        return "".join(data["text/html"])
    for kind in ("image/png", "image/jpeg", "image/svg+xml"):
        if content := "".join(data.get(kind, "")):
            encoded = b64encode(content.encode()).decode() if "svg" in kind else content.strip()
            description = escape("".join(data.get("text/plain", "")))
            return f'<img alt="{description}" src="data:{kind};base64,{escape(encoded)}">'
    if output["output_type"] == "error":
        text = _TERMINAL_COLOR.sub("", "\n".join(output["traceback"]))
        return f'<pre class="error">{escape(text)}</pre>'
    return f"<pre>{escape(''.join(data.get('text/plain', output.get('text', ''))))}</pre>"
