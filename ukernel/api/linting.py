"""The result of `Program.lint`."""

from __future__ import annotations

from ukernel.analysis.values.certain_ub import UBWarning, warnings_in
from ukernel.ir.nodes import Function
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn
from ukernel.views.lint import lint_view


class Lint(Drawn):
    """The ops that are UB whenever they run. It rejects nothing, and proves nothing."""

    def __init__(self, text: str, functions: list[Function]) -> None:
        self._text = text
        self._skipped = [function.name for function in functions if function.not_modeled]
        modeled = [function for function in functions if not function.not_modeled]
        self._warnings = tuple(each for function in modeled for each in warnings_in(function))

    @property
    def warnings(self) -> tuple[UBWarning, ...]:
        """Each has a `function`, a `line`, a `reason`, and whether it is `reached`."""
        return self._warnings

    def _draw(self) -> Document:
        return lint_view(self._text, self._warnings, self._skipped)
