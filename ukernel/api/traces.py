"""`Trace`: one execution, which the user steers through its choices."""

from __future__ import annotations

from collections.abc import Collection

from ukernel.api.behaviors import is_in_c
from ukernel.engines.tracing import execution
from ukernel.engines.tracing.execution import footprints
from ukernel.engines.tracing.recording import resume
from ukernel.inputs.domain import Input
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import InvalidRequest
from ukernel.semantics.behaviors import Behavior
from ukernel.semantics.numbers import Numbers
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn, Page
from ukernel.views.grids import result_grids
from ukernel.views.memory import footprint_view
from ukernel.views.traces import input_view, notation_for, trace_view, tree_view
from ukernel.views.words import caveats


class Trace(Drawn):
    """One execution, as far as its end or its next choice."""

    def __init__(self, record: execution.Execution, notes: Collection[str]) -> None:
        self._record = record
        self._notes = notes

    @property
    def input(self) -> Input:
        return self._record.input

    @property
    def behavior(self) -> Behavior | None:
        """None while it waits for a choice, or if a limit was reached."""
        record = self._record
        if record.limit or record.behavior is None:
            return None
        is_signed = is_in_c(record.executable) and notation_for(record).signed
        return record.behavior._written_as(signed=is_signed)

    @property
    def options(self) -> Numbers | None:
        """The numbers among which it waits to choose."""
        return self._record.fork.options if self._record.fork else None

    @property
    def peak_memory(self) -> int:
        """The most bytes that the function has allocated and still needs, after any op so far."""
        return max((footprint.size for footprint in footprints(self._record)), default=0)

    def memory_use(self) -> Drawn:
        """A picture of the bytes that it holds, op by op."""
        return Page([*self._caveats(), *footprint_view(self._record)])

    def choose(self, number: int) -> Trace:
        options = self.options
        if options is None:
            raise InvalidRequest("this execution has no choice left to make.")
        size = 1 << options.width
        fits = isinstance(number, int) and -size // 2 <= number < size
        if not fits or number % size not in options:
            known = Notation(self._record.domain.signed).numbers(options)
            raise InvalidRequest(f"the choice is among {known}, so it cannot be {number}.")
        return Trace(resume(self._record, number % size), self._notes)

    def tree(self) -> Drawn:
        """A picture of all the ways in which it can go on."""
        return Page([*self._caveats(), *tree_view(self._record)])

    def _caveats(self) -> Document:
        return caveats(self._record.executable.semantics, self._notes)

    def _draw(self) -> Document:
        record = self._record
        title = f"An execution of {record.executable.function}" + (" with " if record.input else "")
        results = result_grids(self.behavior, notation_for(record))
        return [*self._caveats(), *input_view(record, [title]), *trace_view(record), *results]
