"""Diagrams side by side with a caption: as a document, as DOT, and as one SVG file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape

from ukernel.views.document import Document, Paragraph, Part, Picture, SideBySide
from ukernel.views.graphs.diagram import Diagram, as_text, summarized
from ukernel.views.graphs.dot import INK, to_dot
from ukernel.views.graphs.layout import NoLayout, lay_out
from ukernel.views.text import printable
from ukernel.views.words import sentence

_TITLE_HEIGHT, _GAP = 22, 16
_FEW_BOXES = 10


@dataclass(frozen=True)
class Figure:
    heading: str
    diagrams: Sequence[Diagram]
    captions: Sequence[str] = ()

    def document(self, with_pictures: bool = True) -> Document:
        parts: list[Part] = [Paragraph([self.heading], "heading")] if self.heading else []
        # One picture shrinks to fit the page, whereas large ones had better follow one another.
        if len(self.diagrams) == 1 or all(len(d.boxes) <= _FEW_BOXES for d in self.diagrams):
            parts += self._picture(with_pictures)
        else:
            singles = [(each.title, Figure("", [each])) for each in self.diagrams]
            parts += [SideBySide([(title, one._picture(with_pictures)) for title, one in singles])]
        return parts + [Paragraph([caption], "note") for caption in self.captions]

    def _picture(self, is_wanted: bool) -> Document:
        """It has a text form, which is all that there is if nothing can lay it out."""
        texts = [as_text(summarized(diagram)) for diagram in self.diagrams]
        titles = [diagram.title for diagram in self.diagrams]
        if len(texts) > 1:
            texts = [f"{title}\n{text}" for title, text in zip(titles, texts, strict=True)]
        picture = Picture("", "; ".join(titles), "\n\n".join(texts))
        try:
            return [replace(picture, svg=self.svg) if is_wanted else picture]
        except NoLayout as error:
            return [picture, Paragraph([sentence(error.message)], "caveat")]

    @property
    def dot(self) -> str:
        return to_dot([summarized(diagram) for diagram in self.diagrams])

    @property
    def svg(self) -> str:
        pictures = [lay_out(to_dot([summarized(diagram)])) for diagram in self.diagrams]
        if len(pictures) == 1:
            return pictures[0]
        left, bottom, content = 0.0, 0.0, ""
        for diagram, picture in zip(self.diagrams, pictures, strict=True):
            size = re.match(r'<svg width="([\d.]+)pt" height="([\d.]+)pt"', picture)
            assert size is not None
            width, height = float(size[1]), float(size[2])
            room = max(width, 6.5 * len(diagram.title))
            content += (
                f'<text x="{left + room / 2:g}" y="16" text-anchor="middle" font-size="11" '
                f'font-weight="bold" fill="{INK}">{escape(printable(diagram.title))}</text>'
                f'<svg x="{left + (room - width) / 2:g}" y="{_TITLE_HEIGHT}" '
                f'width="{width:g}" height="{height:g}"{picture[size.end() :]}'
            )
            left, bottom = left + room + _GAP, max(bottom, height + _TITLE_HEIGHT)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{left - _GAP:g}pt" '
            f'height="{bottom:g}pt" viewBox="0 0 {left - _GAP:g} {bottom:g}">'
            f'<rect width="100%" height="100%" rx="5" fill="#fff"/>{content}</svg>'
        )
