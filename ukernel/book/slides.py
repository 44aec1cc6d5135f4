"""Cuts a lesson into slides: one example on each, with the prose that leads to it."""

from __future__ import annotations

from dataclasses import dataclass, field

from ukernel.book.rendering import Example, Lesson, Prose

# Longer prose gets a slide of its own, and leaves the next to its example.
_MOST_LINES_ABOVE_AN_EXAMPLE = 7


@dataclass
class Slide:
    # The heading under which it stands.
    section: str
    prose: list[Prose] = field(default_factory=list)
    example: Example | None = None
    # A folded discussion of the example.
    afterword: str = ""


def slides_of(lesson: Lesson) -> list[Slide]:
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
    return not slide.example and len(slide.prose) == 1 and _is_heading_alone(slide.prose[0])


def _is_heading_alone(prose: Prose) -> bool:
    return bool(prose.heading) and "<p>" not in prose.html and prose.lines <= 2


def _is_one_fold(prose: Prose) -> bool:
    return prose.html.startswith("<details") and prose.html.rstrip().endswith("</details>")


def _is_full(slide: Slide) -> bool:
    return sum(prose.lines for prose in slide.prose) > _MOST_LINES_ABOVE_AN_EXAMPLE
