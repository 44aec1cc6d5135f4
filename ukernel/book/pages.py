"""Writes the pages: an index, and for each lesson a chapter and a deck of slides."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from ukernel.api.links import PLAYGROUND
from ukernel.book.live import address_of
from ukernel.book.rendering import Example, Lesson, Prose, anchor, read_lesson
from ukernel.book.runtime import run
from ukernel.ir.errors import InvalidRequest

_TITLE = "Undef, poison and undefined behavior"
# It marks a page as ours to replace.
_GENERATOR = '<meta name="generator" content="ukernel">'
_HERE = Path(__file__).parent
# Longer prose gets a slide of its own, and leaves the next to its example.
_MOST_LINES_ABOVE_AN_EXAMPLE = 7
# Pagefind fetches its index, which a page that is opened as a file may not do.
_SEARCH = """<link rel="stylesheet" href="pagefind/pagefind-ui.css">
<div id="search"></div>
<script src="pagefind/pagefind-ui.js"></script>
<script>
if (location.protocol === "file:") {
  document.querySelector("#search").textContent = "Search works once a web server serves the book.";
} else {
  const options = {showImages: false, showSubResults: true, autofocus: location.hash === "#search"};
  new PagefindUI({element: "#search", ...options});
}
</script>"""


def build(notebooks: Sequence[Path], folder: Path, *, live: bool = False) -> None:
    """With `live`, each page links to its notebook on the live site."""
    lessons = [read_lesson(path) for path in notebooks]
    names = ["index"]
    for path, lesson in zip(notebooks, lessons, strict=True):
        if lesson.name.lower() in names:
            raise InvalidRequest(f"two pages would be called {lesson.name}.html. Rename {path}.")
        names.append(lesson.name.lower())
    running = [address_of(path.name) if live else "" for path in notebooks]
    pages = {folder / "index.html": _index(lessons, running)}
    for at, lesson in enumerate(lessons):
        neighbors = lessons[max(at - 1, 0) : at], lessons[at + 1 : at + 2]
        pages[folder / f"{lesson.name}.html"] = _chapter(lesson, *neighbors, running[at])
        pages[folder / "slides" / f"{lesson.name}.html"] = _deck(lesson, running[at])
    try:
        for path in pages:
            if path.exists() and _GENERATOR.encode() not in path.read_bytes():
                raise InvalidRequest(f"{path} is not a page of ukernel's, so nothing was written.")
        (folder / "slides").mkdir(parents=True, exist_ok=True)
        for path, page in pages.items():
            path.write_bytes(page.encode())
    except OSError as error:
        raise InvalidRequest(f"the pages cannot be put in {folder}: {error.strerror}.") from None
    searched = ["--site=.", "--glob=*.html", "--exclude-selectors=.output"]
    run("Pagefind", [sys.executable, "-P", "-m", "pagefind", *searched], folder)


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


def _index(lessons: Sequence[Lesson], running: Sequence[str]) -> str:
    entries = []
    for lesson, live in zip(lessons, running, strict=True):
        page = lesson.address
        headings = [p.heading for p in lesson.pieces if isinstance(p, Prose) and p.heading][1:]
        sections = (_link(f"{page}#{anchor(h.replace('`', ''))}", h) for h in headings)
        forms = _link(f"slides/{page}", "slides") + (live and f" · {_link(live, 'run it')}")
        entries.append(
            f"<h2>{_link(page, lesson.title)} <small>{forms}</small>"
            f'</h2>\n<p class="sections">{" · ".join(sections)}</p>'
        )
    how = "open the lessons with <code>ukernel lab</code>."
    if any(running):
        how = (
            "choose <i>run it</i>: the lesson then runs in your browser, with nothing to install. "
            f"For programs of your own, there is a {_link(address_of(PLAYGROUND), 'playground')}."
        )
    about = (
        "When may a compiler rewrite a program? These lessons find out by running LLVM IR and MLIR "
        "in every way that they can run. To change the examples, move the explorers' controls and "
        f"have your answers checked, {how}"
    )
    body = [f"<h1>{_TITLE}</h1><p>{about}</p>", _SEARCH, *entries]
    return _page(_TITLE, "index", "\n".join(body))


def _chapter(lesson: Lesson, before: Sequence[Lesson], after: Sequence[Lesson], live: str) -> str:
    links = [
        *(_link(each.address, f"← {each.title}") for each in before),
        _link("index.html", "Contents"),
        _link(f"slides/{lesson.address}", "Slides"),
        _link("index.html#search", "Search"),
        live and f"<b>{_link(live, 'Run this lesson')}</b>",
        *(_link(each.address, f"{each.title} →") for each in after),
    ]
    navigation = f"<nav>{''.join(links)}</nav>"
    pieces = (p.html if isinstance(p, Prose) else _example(p) for p in lesson.pieces)
    main = f"<main data-pagefind-body>{''.join(pieces)}</main>"
    return _page(lesson.title, "chapter", f"{navigation}{main}{navigation}")


def _example(example: Example) -> str:
    output = f'<div class="output">{example.output}</div>' if example.output else ""
    return f'<div class="example"><div class="source">{example.code}</div>{output}</div>\n'


def _deck(lesson: Lesson, live: str) -> str:
    slides = slides_of(lesson)
    links = (live and _link(f"../{live}", "Run this lesson")) + _link("../index.html", "Contents")
    body = "".join(_slide(slide, at, len(slides), links) for at, slide in enumerate(slides, 1))
    script = "".join((_HERE / name).read_text("utf-8") for name in ("fitting.js", "slides.js"))
    return _page(lesson.title, "deck", f"{body}<script>{script}</script>")


def _slide(slide: Slide, number: int, count: int, links: str) -> str:
    prose = "".join(each.html for each in slide.prose)
    example = _example(slide.example) if slide.example else ""
    afterword = f'<div class="afterword">{slide.afterword}</div>' if slide.afterword else ""
    content = f'<div class="content"><div class="prose">{prose}</div>{example}{afterword}</div>'
    # A link to a section leads to the chapter, which has room for all of it.
    content = re.sub(r'href="(?=[\w.-]+\.html#)', 'href="../', content)
    about = "The arrow keys turn the slides." if number == 1 else slide.section.replace("`", "")
    footer = (
        f'<footer><span class="about">{escape(about)}</span>{links}'
        '<button aria-label="Back" value="-1">‹</button>'
        f'<span>{number}<span class="part"></span> / {count}</span>'
        '<button aria-label="Next" value="1">›</button></footer>'
    )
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
