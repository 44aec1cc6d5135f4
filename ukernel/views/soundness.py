"""Several semantics side by side: one program under each, and transformations against each."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.notation.phrases import Word
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Document, SideBySide, Table


def column_title(given: Semantics | str) -> str:
    return str(given or "").strip() or "default"


def _default_in_words(title: str) -> str:
    is_ours = "provenance" in title
    return "our default, where LLVM has not settled" if is_ours else "as in LLVM and MLIR today"


def key_view(titles: Sequence[str], settings: Sequence[str]) -> Document:
    """What each column's title stands for."""
    rows = [
        [
            [[Word(title, "code")]],
            [[Word(words or _default_in_words(title), "note")]],
        ]
        for title, words in zip(titles, settings, strict=True)
    ]
    return [Table(["", ""], rows)]


def under_each_view(titles: Sequence[str], views: Sequence[Document]) -> Document:
    return [
        SideBySide([(f"Under {title}", view) for title, view in zip(titles, views, strict=True)])
    ]
