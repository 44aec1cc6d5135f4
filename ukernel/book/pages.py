"""Writes the pages: an index, and for each lesson a chapter and a deck of slides."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from ukernel.book.rendering import Example, Lesson, Prose, anchor, read_lesson
from ukernel.ir.errors import InvalidRequest

_TITLE = "Undef, poison and undefined behavior"
# It marks a page as ours to replace.
_GENERATOR = '<meta name="generator" content="ukernel">'
_HERE = Path(__file__).parent
# Longer prose gets a slide of its own, and leaves the next to its example.
_MOST_LINES_ABOVE_AN_EXAMPLE = 7


def build(notebooks: Sequence[Path], folder: Path) -> None:
    lessons = [read_lesson(path) for path in notebooks]
    names = ["index"]
    for path, lesson in zip(notebooks, lessons, strict=True):
        if lesson.name.lower() in names:
            raise InvalidRequest(f"two pages would be called {lesson.name}.html. Rename {path}.")
        names.append(lesson.name.lower())
    pages = {folder / "index.html": _index(lessons)}
    for at, lesson in enumerate(lessons):
        neighbors = lessons[max(at - 1, 0) : at], lessons[at + 1 : at + 2]
        pages[folder / f"{lesson.name}.html"] = _chapter(lesson, *neighbors)
        pages[folder / "slides" / f"{lesson.name}.html"] = _deck(lesson)
    try:
        for path in pages:
            if path.exists() and _GENERATOR.encode() not in path.read_bytes():
                raise InvalidRequest(f"{path} is not a page of ukernel's, so nothing was written.")
        (folder / "slides").mkdir(parents=True, exist_ok=True)
        for path, page in pages.items():
            path.write_bytes(page.encode())
    except OSError as error:
        raise InvalidRequest(f"the pages cannot be put in {folder}: {error.strerror}.") from None


def _page(title: str, kind: str, body: str) -> str:
    """Each page holds its style and its pictures, so that it can be sent on alone."""
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{_GENERATOR}
<title>{escape(title)}</title>
<link rel="icon" href="data:,">
<style>{(_HERE / "style.css").read_text(encoding="utf-8")}</style>
</head>
<body class="{kind}">
{body}
</body>
</html>
"""


def _link(address: str, text: str) -> str:
    return f'<a href="{escape(address)}">{escape(text.replace("`", ""))}</a>'


def _index(lessons: Sequence[Lesson]) -> str:
    entries = []
    for lesson in lessons:
        page = lesson.address
        headings = [p.heading for p in lesson.pieces if isinstance(p, Prose) and p.heading][1:]
        sections = (_link(f"{page}#{anchor(h.replace('`', ''))}", h) for h in headings)
        entries.append(
            f"<h2>{_link(page, lesson.title)} <small>{_link(f'slides/{page}', 'slides')}</small>"
            f'</h2>\n<p class="sections">{" · ".join(sections)}</p>'
        )
    about = (
        "When may a compiler rewrite a program? These lessons find out by running LLVM IR and MLIR "
        "in every way that they can run. To change the examples, move the explorers' controls and "
        "have your answers checked, open the lessons with <code>ukernel lab</code>."
    )
    return _page(_TITLE, "index", "\n".join([f"<h1>{_TITLE}</h1><p>{about}</p>", *entries]))


def _chapter(lesson: Lesson, before: Sequence[Lesson], after: Sequence[Lesson]) -> str:
    links = [
        *(_link(each.address, f"← {each.title}") for each in before),
        _link("index.html", "Contents"),
        _link(f"slides/{lesson.address}", "Slides"),
        *(_link(each.address, f"{each.title} →") for each in after),
    ]
    navigation = f"<nav>{''.join(links)}</nav>"
    pieces = (p.html if isinstance(p, Prose) else _example(p) for p in lesson.pieces)
    return _page(lesson.title, "chapter", f"{navigation}<main>{''.join(pieces)}</main>{navigation}")


def _example(example: Example) -> str:
    output = f'<div class="output">{example.output}</div>' if example.output else ""
    return f'<div class="example"><div class="source">{example.code}</div>{output}</div>\n'


def _deck(lesson: Lesson) -> str:
    slides = slides_of(lesson)
    body = "".join(_slide(slide, number, len(slides)) for number, slide in enumerate(slides, 1))
    script = (_HERE / "slides.js").read_text(encoding="utf-8")
    return _page(lesson.title, "deck", f"{body}<script>{script}</script>")


def _slide(slide: Slide, number: int, count: int) -> str:
    prose = "".join(each.html for each in slide.prose)
    # A link to a section leads to the chapter, which has room for all of it.
    prose = re.sub(r'href="(?=[\w.-]+\.html#)', 'href="../', prose)
    if not slide.prose or not slide.prose[0].heading:
        prose = f'<h2 class="continued">{escape(slide.section.replace("`", ""))}</h2>{prose}'
    example = _example(slide.example) + slide.afterword if slide.example else ""
    keys = "The arrow keys turn the slides. " if number == 1 else ""
    footer = f"<footer>{keys}{_link('../index.html', 'Contents')} {number} / {count}</footer>"
    content = f'<div class="content"><div class="prose">{prose}</div>{example}</div>'
    return f'<section id="{number}"><div class="frame">{content}</div>{footer}</section>\n'


@dataclass
class Slide:
    # The heading under which it stands.
    section: str
    prose: list[Prose] = field(default_factory=list)
    example: Example | None = None
    # A folded discussion of the example.
    afterword: str = ""


def slides_of(lesson: Lesson) -> list[Slide]:
    """Cut a lesson into slides: one example on each, with the prose that leads to it."""
    slides: list[Slide] = []
    section = lesson.title
    for piece in lesson.pieces:
        if isinstance(piece, Prose):
            if slides and slides[-1].example and _is_one_fold(piece):
                slides[-1].afterword += piece.html
                continue
            section = piece.heading or section
            is_bare_heading = bool(slides) and _is_bare_heading(slides[-1])
            if piece.heading or not is_bare_heading:
                slides.append(Slide(section))
            slides[-1].prose.append(piece)
            continue
        if not slides or slides[-1].example or (piece.output and _is_full(slides[-1])):
            slides.append(Slide(section))
        slides[-1].example = piece
    return slides


def _is_bare_heading(slide: Slide) -> bool:
    if slide.example or len(slide.prose) != 1:
        return False
    (prose,) = slide.prose
    return bool(prose.heading) and "<p>" not in prose.html and prose.lines <= 2


def _is_one_fold(prose: Prose) -> bool:
    return prose.html.startswith("<details") and prose.html.rstrip().endswith("</details>")


def _is_full(slide: Slide) -> bool:
    return sum(prose.lines for prose in slide.prose) > _MOST_LINES_ABOVE_AN_EXAMPLE
