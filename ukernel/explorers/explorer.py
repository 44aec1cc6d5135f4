"""What every explorer is: rows of controls above a view that follows them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

from ukernel.explorers.controls import Widget, label, row
from ukernel.ir.errors import UkernelError
from ukernel.views.document import Banner, Document, Paragraph, shortened
from ukernel.views.drawn import Page
from ukernel.views.graphs.flow import FlowGraph
from ukernel.views.words import error_sentence

_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_FEW_BLOCKS = 9
# extension/src/explorers.js knows an explorer's output by these words.
_STILL = "▶ This is a still picture."
# On a projector, small pictures shrink and the view scrolls, so that the controls stay in sight.
# A view that comes fifth has three rows of controls above it, and so less room.
# Without our extension an explorer stays on the screen after its kernel has gone, and says so.
_STYLE = """<style>
.ukernel-explorer { --jp-widgets-inline-height: 24px; max-height: max(320px, 100vh - 130px) }
.ukernel-explorer > * { flex: none }
.ukernel-explorer > :last-child { flex: 0 1 auto; display: block; overflow: auto; margin: 0 }
.ukernel-explorer .ukernel-fit img { max-height: max(220px, 100vh - 235px); vertical-align: top }
.ukernel-explorer > .ukernel-fit:nth-child(5) img { max-height: max(190px, 100vh - 263px) }
.ukernel-explorer.jupyter-widgets-disconnected > * { display: none !important }
.ukernel-explorer.jupyter-widgets-disconnected::before {
  content: "This explorer has lost its kernel. Run the cell again."; font: inherit; color: inherit;
  border: none; background: none; text-align: left
}
</style>"""


class Explorer(ABC):
    """It displays as a widget, with a still picture of its first state for where none can run."""

    # What the controls are for, to finish the sentence "Run this cell to ...".
    _purpose: str

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._is_updating = False
        self._view = widgets.HTML()
        self._widget = widgets.VBox().add_class("ukernel-explorer")

    @abstractmethod
    def _draw(self) -> Document:
        """Bring the controls in line with the state, and draw the state."""

    def _start(self, rows: Sequence[Widget]) -> None:
        style = widgets.HTML(_STYLE, layout={"display": "none"})
        title = label(shortened(self._subject))
        title.style.font_weight = "bold"
        self._widget.children = [style, row(title, rows[0]), *rows[1:], self._view]
        self._first_state = self._update()
        self._introduce([])

    def _introduce(self, caption: Document) -> None:
        """The still picture has no controls, so a caption says what they would."""
        invitation = Paragraph([f"{_STILL} Run the cell to {self._purpose}."], "note")
        self._still = Page([invitation, *caption, *self._first_state])

    def _fit_pictures(self, graph: FlowGraph, is_wanted: bool = True) -> None:
        """Shrink them to the screen's height, unless that would make them unreadable."""
        if is_wanted and len(graph.nodes) <= _FEW_BLOCKS:
            self._view.add_class("ukernel-fit")
        else:
            self._view.remove_class("ukernel-fit")

    def _on(self, control: Widget, action: Callable[[], None] = lambda: None) -> Widget:
        """When the learner uses the control, take the action and draw again."""

        def react(_: object) -> None:
            # Drawing sets controls too, and that is not the learner's doing.
            if not self._is_updating:
                self._update(action)

        if isinstance(control, widgets.Button):
            control.on_click(react)
        else:
            control.observe(react, "value")
        return control

    def _update(self, action: Callable[[], None] = lambda: None) -> Document:
        self._is_updating = True
        try:
            document = _or_the_error(action)
            document = [*document, *_or_the_error(self._draw, already_shown=document)]
            self._view.value = Page(document)._repr_html_()
        finally:
            self._is_updating = False
        return document

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        view = {"version_major": 2, "version_minor": 0, "model_id": self._widget.model_id}
        still = {"text/plain": repr(self), "text/html": self._still._repr_html_()}
        return {**still, _WIDGET_VIEW: view}

    def __repr__(self) -> str:
        return repr(self._still)


def _or_the_error(work: Callable[[], Document | None], already_shown: Document = ()) -> Document:
    """Jupyter would send an exception in a control's handler to a log that nobody reads."""
    try:
        return work() or []
    except UkernelError as error:
        banner = Banner("open", "That did not work", [error_sentence(error)])
    except KeyboardInterrupt:
        banner = Banner("open", "Interrupted", ["Use any control to go on."])
    except Exception as error:
        banner = Banner("open", "A fault in ukernel", [f"{type(error).__name__}: {error}"])
    return [] if banner in already_shown else [banner]
