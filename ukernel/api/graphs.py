"""Graphs of a function as values."""

import os
from pathlib import Path

from ukernel.analysis.verifier import NotDominated
from ukernel.ir.errors import InvalidProgram, InvalidRequest, suggestion
from ukernel.ir.nodes import Function
from ukernel.views.document import Document, Paragraph
from ukernel.views.drawn import Drawn, Page
from ukernel.views.graphs import figure
from ukernel.views.graphs.dominance import avoiding_figure
from ukernel.views.graphs.flow import FlowGraph
from ukernel.views.text import to_text

KINDS = {name: kind.description for name, kind in figure.KINDS.items()}


class Graph(Drawn):
    """A drawing of a function, made by `Program.graph`. Printing it gives its text form."""

    def __init__(self, function: Function, kind: str, before: Function | None = None) -> None:
        if not isinstance(kind, str) or kind not in KINDS:
            hint = suggestion(str(kind), KINDS) or f" The kinds are {', '.join(KINDS)}."
            raise InvalidRequest(f"there is no kind of graph called {kind}.{hint}")
        earlier = FlowGraph(before) if before else None
        self._figure = figure.figure_of(FlowGraph(function), kind, earlier)

    @property
    def svg(self) -> str:
        """The picture. Raises InvalidRequest if there is no Graphviz to lay it out."""
        return self._figure.svg

    @property
    def dot(self) -> str:
        """The graph in Graphviz's DOT language."""
        return self._figure.dot

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file whose name ends in .svg or .dot."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".dot"):
            raise InvalidRequest(f"a graph is saved as .svg or .dot, and {path} is neither.")
        text = self.svg if suffix == ".svg" else self.dot
        try:
            Path(path).write_text(text, encoding="utf-8", newline="\n")
        except OSError as error:
            raise InvalidRequest(f"{path} cannot be written: {error.strerror}.") from None

    def _draw(self) -> Document:
        return self._figure.document()

    def __repr__(self) -> str:
        return to_text(self._figure.document(with_pictures=False))


def explain_dominance_error(error: NotDominated) -> Drawn:
    """The control-flow graph, with the path that reaches the use and avoids the definition."""
    try:
        return Page(avoiding_figure(error).document())
    except InvalidProgram:
        return Page([Paragraph(["The function has other errors, so it cannot be drawn."], "note")])
