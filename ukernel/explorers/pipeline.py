"""Steps along LLVM's real pipeline: each pass's diff and verdict, and the outcome."""

from functools import lru_cache

from ukernel.api.program import Program
from ukernel.explorers.controls import SemanticsPicker, Stepping, button, menu, row
from ukernel.explorers.explorer import Explorer
from ukernel.inputs.choices import InputChoice
from ukernel.pipeline.result import check_pipeline
from ukernel.pipeline.view import PipelineView
from ukernel.pipeline.wording import title_of
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Document
from ukernel.views.style import sign_of


class PipelineExplorer(Explorer):
    _purpose = "step along the pipeline yourself"

    def __init__(
        self, program: Program, level: str | None, inputs: InputChoice, semantics: Semantics | str
    ) -> None:
        super().__init__(", ".join(f"@{name}" for name in program._entry_points))
        self._judged = lru_cache(8)(
            lambda picked: (
                check_pipeline(program, level, inputs=inputs, semantics=picked or None)._view
            )
        )
        self._settings = SemanticsPicker(self._on, lambda: None, program, semantics)
        # 0 is the overview, and n is the nth step.
        self._stepping = Stepping(self._on)
        self._menu = self._on(menu([], "the step to look at"), self._pick)
        tooltip = "the next step that changes an outcome, uses UB or is wrong"
        self._skip = self._on(button("Next ★", tooltip), self._go_to_the_next_striking_step)
        self._is_updating = True
        self._stepping.limit(len(self._pipeline.steps))
        self._stepping.slider.value = next(iter(self._striking), 0)
        buttons = self._stepping.back, self._stepping.forward, self._stepping.slider
        self._start([row(*buttons, self._skip, self._menu, self._settings.control)])

    @property
    def _pipeline(self) -> PipelineView:
        return self._judged(self._settings.picked)

    @property
    def _striking(self) -> list[int]:
        """The steps that are wrong, and then those at which an outcome turns."""
        doubted = [step.number for step in self._pipeline.steps if step.verdict == "wrong"]
        return [*doubted, *self._pipeline.turns]

    def _pick(self) -> None:
        self._stepping.slider.value = self._menu.index

    def _go_to_the_next_striking_step(self) -> None:
        later = (number for number in self._striking if number > self._stepping.slider.value)
        self._stepping.slider.value = min(later, default=min(self._striking))

    def _draw(self) -> Document:
        pipeline = self._pipeline
        self._stepping.limit(len(pipeline.steps))
        self._skip.disabled = not self._striking
        labels = [
            f"{step.number}. {title_of(step)} {sign_of(step.verdict)}"
            + " ★" * (step.number in pipeline.turns)
            for step in pipeline.steps
        ]
        self._menu.options = ["overview", *labels]
        self._menu.index = number = self._stepping.slider.value
        return pipeline.step_view(pipeline.steps[number - 1]) if number else pipeline.overview()
