"""The result of `Program.uniformity`."""

from __future__ import annotations

from ukernel.analysis.convergence.uniformity import Uniformity as Analysis
from ukernel.ir.nodes import Function
from ukernel.views.convergence import uniformity_view
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn


class Uniformity(Drawn):
    """Which values of a function are certain to be the same in all lanes that are together."""

    def __init__(self, function: Function) -> None:
        self._analysis = Analysis(function)

    @property
    def divergent(self) -> dict[str, str]:
        """By name, as in "%x", each value that may differ, and why."""
        return {repr(value): why for value, why in self._analysis.why.items() if value.name}

    def _draw(self) -> Document:
        return uniformity_view(self._analysis)
