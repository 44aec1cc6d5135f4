"""Steps along LLVM's real pipeline: each pass's diff and verdict, and the outcome."""

from ukernel.explorers.controls import Stepping, button, menu, row
from ukernel.explorers.explorer import Explorer
from ukernel.pipeline.view import PipelineView
from ukernel.pipeline.wording import title_of
from ukernel.views.document import Document
from ukernel.views.style import sign_of


class PipelineExplorer(Explorer):
    _purpose = "step along the pipeline yourself"

    def __init__(self, pipeline: PipelineView) -> None:
        super().__init__()
        self._pipeline, steps = pipeline, pipeline.steps
        doubted = [step.number for step in steps if step.verdict == "wrong"]
        self._striking = sorted({*pipeline.turns, *doubted})
        # 0 is the overview, and n is the nth step.
        self._stepping = Stepping(self._on)
        labels = [
            f"{step.number}. {title_of(step)} {sign_of(step.verdict)}"
            + " ★" * (step.number in pipeline.turns)
            for step in steps
        ]
        self._menu = self._on(menu(["overview", *labels], "the step to look at"), self._pick)
        tooltip = "the next step that changes an outcome, uses UB or is wrong"
        self._skip = self._on(button("Next ★", tooltip), self._go_to_the_next_striking_step)
        self._skip.disabled = not self._striking
        self._is_updating = True
        self._stepping.limit(len(steps))
        self._stepping.slider.value = next(iter([*doubted, *pipeline.turns]), 0)
        buttons = self._stepping.back, self._stepping.forward, self._stepping.slider
        self._start([row(*buttons, self._skip, self._menu)])

    def _pick(self) -> None:
        self._stepping.slider.value = self._menu.index

    def _go_to_the_next_striking_step(self) -> None:
        later = (number for number in self._striking if number > self._stepping.slider.value)
        self._stepping.slider.value = next(later, self._striking[0])

    def _draw(self) -> Document:
        pipeline, number = self._pipeline, self._stepping.slider.value
        self._stepping.limit(len(pipeline.steps))
        self._menu.index = number
        return pipeline.step_view(pipeline.steps[number - 1]) if number else pipeline.overview()
