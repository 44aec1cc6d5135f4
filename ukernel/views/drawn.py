"""Makes a result draw itself: as HTML in a notebook, and as text anywhere else."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

from ukernel.ir.errors import within_means
from ukernel.views.document import Document, Paragraph
from ukernel.views.text import to_text

_MOST_BYTES = 200_000


class Drawn(ABC):
    """A subclass says what to show by `_draw`, which runs once, when it is first displayed."""

    @abstractmethod
    def _draw(self) -> Document: ...

    @cached_property
    def _document(self) -> Document:
        with within_means():
            return self._draw()

    def _repr_html_(self) -> str:
        from ukernel.views.html import to_html

        parts = list(self._document)
        # A last resort against huge notebooks: drop the largest part until the rest fits.
        while len((html := to_html(parts)).encode()) > _MOST_BYTES:
            largest = max(range(len(parts)), key=lambda index: len(to_html([parts[index]])))
            parts[largest] = Paragraph(["A part of this view is too large to show."], "caveat")
        return html

    def __repr__(self) -> str:
        return to_text(self._document)


@dataclass(repr=False)
class Page(Drawn):
    """A finished document, for a result that has no methods of its own."""

    parts: Document

    def _draw(self) -> Document:
        return self.parts
