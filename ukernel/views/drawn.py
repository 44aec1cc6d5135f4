"""Makes a result draw itself: as HTML in a notebook, and as text anywhere else."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

from ukernel.ir.errors import within_means
from ukernel.views.document import Document, Paragraph
from ukernel.views.text import to_text

_MOST_BYTES = 200_000


class Drawn(ABC):
    @abstractmethod
    def _draw(self) -> Document: ...

    @cached_property
    def _document(self) -> Document:
        with within_means():
            return self._draw()

    def _repr_html_(self) -> str:
        from ukernel.views.html import to_html

        parts = list(self._document)
        # Views summarize what is large. Should one still be too large, its largest part goes.
        while len((html := to_html(parts)).encode()) > _MOST_BYTES:
            largest = max(range(len(parts)), key=lambda index: len(to_html([parts[index]])))
            parts[largest] = Paragraph(["A part of this view is too large to show."], "caveat")
        return html

    def __repr__(self) -> str:
        return to_text(self._document)


@dataclass(repr=False)
class Page(Drawn):
    """A document with nothing behind it."""

    parts: Document

    def _draw(self) -> Document:
        return self.parts
