"""The results of two static analyses: `Program.lint` and `Program.uniformity`."""

from ukernel.analysis.convergence.uniformity import UniformityAnalysis as Analysis
from ukernel.analysis.values.certain_ub import UBWarning, warnings_in
from ukernel.ir.nodes import Function
from ukernel.views.convergence import uniformity_view
from ukernel.views.diagnostics import lint_view
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn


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
