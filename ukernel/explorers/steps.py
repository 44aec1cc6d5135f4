"""The stepper: one execution, by ops or lines of C, in which the learner makes the choices."""

from bisect import bisect_left
from collections.abc import Sequence
from copy import copy
from functools import partial

import ipywidgets as widgets

from ukernel.api.program import Program
from ukernel.api.traces import Trace
from ukernel.engines.planning.plan import keeping_dead_steps
from ukernel.engines.tracing.execution import Execution, Fork
from ukernel.explorers.controls import (
    InputPicker,
    SemanticsPicker,
    Stepping,
    button,
    label,
    row,
    show,
)
from ukernel.explorers.explorer import Explorer
from ukernel.inputs.choices import InputChoice, read_choice
from ukernel.inputs.chosen_callees import ChosenCallees
from ukernel.inputs.domain import domain_of
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.nodes import Op
from ukernel.phrases import amount
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Document, Paragraph, shortened
from ukernel.views.source_code import has_source
from ukernel.views.source_traces import line_stops
from ukernel.views.traces import asks_about_allocation, input_phrase, trace_view

_MOST_BUTTONS = 16


class Stepper(Explorer):
    _purpose = "step through the execution yourself"

    def __init__(self, program: Program, inputs: InputChoice, semantics: Semantics | str) -> None:
        super().__init__(f"@{program.name}")
        executable = program._executable(program._semantics(semantics))
        functions = list(executable.plans)
        domain = domain_of(functions, executable.requested, inputs)
        # Its plans keep the ops whose results are never used, so it shares none with other views.
        self._program = copy(program._current())
        self._program._executables = {}
        self._notation = Notation(domain.signed)
        # The execution before any choice, after one, and so on. All but the last wait at a fork.
        self._traces: list[Trace] = []

        self._picker = InputPicker(domain, offers_all=False)
        for field in self._picker.fields.values():
            self._on(field, self._traces.clear)
        example = next(ChosenCallees(functions, domain.buffers).effects_on_offer(), None)
        self._effects = widgets.Text(
            placeholder=f"nothing, or {example}=[7]",
            tooltip="what unknown functions write or free: type it and press Enter",
            continuous_update=False,
        )
        self._on(self._effects, self._traces.clear)
        effects = [label("Callees do:"), self._effects] if example else []
        uses_lanes = bool(executable.semantics.lanes)
        self._settings = SemanticsPicker(
            self._on, self._traces.clear, program, semantics, uses_lanes
        )
        self._stepping = stepping = Stepping(self._on)
        restart = self._on(button("Restart", "forget all choices"), self._restart)
        run = self._on(button("Run ▸▸", "run to the next choice, or to the end"), self._run)
        buttons = [restart, stepping.back, stepping.forward, run, stepping.slider]
        self._as_ir = widgets.Checkbox(
            description="IR", tooltip="step op by op", indent=False, layout={"width": "auto"}
        )
        self._is_c = any(map(has_source, functions))
        if self._is_c:
            buttons.append(self._on(self._as_ir, self._keep_place))
        self._question = label("")
        self._options = [
            self._on(button(""), partial(self._choose_option, index))
            for index in range(_MOST_BUTTONS)
        ]
        self._number = widgets.Text(placeholder="a number", layout={"width": "100px"})
        self._number.continuous_update = False
        self._confirm = self._on(button("Choose"), self._choose_typed)
        self._on(self._number, self._choose_typed)
        self._chooser = row(self._question, *self._options, self._number, self._confirm)
        given = [*self._picker.controls, *effects, self._settings.control]
        self._start([row(*buttons), row(*given, self._chooser)])

    @property
    def _record(self) -> Execution:
        if not self._traces:
            input = {**self._picker.picked, **read_choice(self._effects.value)[0]}
            semantics = self._program._semantics(self._settings.picked)
            with keeping_dead_steps():
                self._traces.append(self._program.trace(input, semantics=semantics))
        return self._traces[-1]._record

    def _stops(self, as_ir: bool | None = None) -> Sequence[int]:
        """How many moments are shown at each place of the slider."""
        record = self._record
        if not self._is_c or (self._as_ir.value if as_ir is None else as_ir):
            return range(1, max(len(record.moments), 1) + 1)
        forks = (len(trace._record.moments) for trace in self._traces)
        return sorted({*line_stops(record), *forks})

    def _moments_among(self, stops: Sequence[int]) -> int:
        return stops[min(int(self._stepping.slider.value), len(stops) - 1)]

    @property
    def _moments_shown(self) -> int:
        return self._moments_among(self._stops())

    def _keep_place(self) -> None:
        """Stay at the same moment when a step becomes an op, or a line again."""
        shown, stops = self._moments_among(self._stops(not self._as_ir.value)), self._stops()
        self._stepping.limit(len(stops) - 1)
        self._stepping.slider.value = bisect_left(stops, shown)

    def _fork_here(self) -> tuple[int, Fork] | None:
        """The choice at this step, whether or not it has been made, and how many came before."""
        for index, trace in reversed(list(enumerate(self._traces))):
            if trace._record.fork and len(trace._record.moments) == self._moments_shown:
                return index, trace._record.fork
        return None

    def _restart(self) -> None:
        del self._traces[1:]
        self._stepping.slider.value = 0

    def _run(self) -> None:
        self._stepping.limit(len(self._stops()) - 1)
        self._stepping.move(len(self._record.moments))

    def _choose(self, number: int) -> None:
        if here := self._fork_here():
            # The later choices belonged to an execution that no longer happens.
            self._traces[here[0] + 1 :] = [self._traces[here[0]].choose(number)]

    def _choose_option(self, index: int) -> None:
        if here := self._fork_here():
            self._choose(self._in_order(here[1])[index])

    def _choose_typed(self) -> None:
        try:
            number = int(self._number.value, 0)
        except ValueError:
            raise InvalidRequest("type a whole number, such as 3, -1 or 0xff.") from None
        self._choose(number)

    def _in_order(self, fork: Fork) -> list[int]:
        """The options, if they are few enough for each to have a button."""
        if fork.options.count > _MOST_BUTTONS:
            return []
        return sorted(fork.options, key=lambda n: self._notation.reading(n, fork.options.width))

    def _offer(self, index: int, fork: Fork) -> None:
        options, op = self._in_order(fork), fork.op
        is_made = index + 1 < len(self._traces)
        so_far = len(self._traces[index]._record.script)
        made = self._traces[index + 1]._record.script[so_far] if is_made else None
        name = f" {shortened(repr(op.results[0]))}" if isinstance(op, Op) and op.results else ""
        among = "" if options else f", among {shortened(self._notation.numbers(fork.options), 48)}"
        is_allocation = asks_about_allocation(fork)
        self._question.value = "Allocation succeeds:" if is_allocation else f"Choose{name}{among}:"
        for control, number in zip(self._options, options, strict=False):
            control.description = self._notation.number(number, fork.options.width)
            control.button_style = "primary" if number == made else ""
        for at, control in enumerate(self._options):
            show(control, at < len(options))
        show(self._number, not options)
        show(self._confirm, not options)

    def _draw(self) -> Document:
        record = self._record
        self._stepping.limit(len(self._stops()) - 1)
        if here := self._fork_here():
            self._offer(*here)
        show(self._chooser, here is not None)
        given = [" with ", *input_phrase(record)] if record.input else []
        steps = int(self._stepping.slider.value)
        progress = f"after {amount(steps, 'step')}" if steps else "at the start"
        title = Paragraph([f"{record.executable.function}", *given, f", {progress}"], "heading")
        trace = trace_view(record, self._moments_shown, as_ir=self._as_ir.value)
        return [*self._traces[-1]._caveats(), title, *trace]
