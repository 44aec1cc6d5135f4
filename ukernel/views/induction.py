"""The relation that a proof by induction rests on."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.engines.findings import PairedLoops
from ukernel.views.document import Document, Paragraph, Table

_WHY = (
    "It holds when the loops are entered. Each trip keeps it, and makes the same calls on both"
    " sides. When the loops end, it makes the results agree."
)


def relation_view(loops: Sequence[PairedLoops]) -> Document:
    if not loops:
        return []
    rows = [
        [[[pair.source]], [[pair.target]], [[fact] for fact in pair.relation or ["nothing more"]]]
        for pair in loops
    ]
    header = ["When the source is at", "and the target at", "this holds"]
    title = Paragraph(["The relation between the loops"], "heading")
    return [title, Table(header, rows), Paragraph([_WHY], "note")]
