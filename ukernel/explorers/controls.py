"""Controls that are small enough to share a row on a projector."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import ipywidgets as widgets

from ukernel.api.program import Program
from ukernel.inputs import arguments
from ukernel.inputs.arguments import Argument, CompoundArgument
from ukernel.inputs.domain import Domain, Input
from ukernel.inputs.notation import Notation
from ukernel.inputs.samples import telling_input
from ukernel.ir.types import FloatType
from ukernel.semantics.settings import CHOICES, PRESETS, Semantics
from ukernel.semantics.values import Undefined
from ukernel.views.document import shortened

Widget = Any

_MOST_OPTIONS = 20
_SETTINGS = [f"{setting}={choice}" for setting, choices in CHOICES.items() for choice in choices]
_SETTINGS += [f"allocation={size}" for size in (8, 64, 1024)]
_LANES = [f"lanes={count}" for count in (2, 4, 8, 32, 64)]
_AS_GIVEN, _NO_MORE = "as given", "and…"


def row(*controls: Widget) -> Widget:
    return widgets.HBox(controls, layout={"flex_flow": "row wrap", "align_items": "center"})


def label(text: str, gap: bool = False) -> Widget:
    # A Label would let MathJax read a user's $ as mathematics.
    text_label = widgets.Label(text, layout={"margin": f"0 3px 0 {14 if gap else 2}px"})
    return text_label.add_class("tex2jax_ignore").add_class("mathjax_ignore")


def button(text: str, tooltip: str = "") -> Widget:
    return widgets.Button(description=text, tooltip=tooltip or text, layout={"width": "auto"})


def menu(options: Sequence[object], tooltip: str) -> Widget:
    return widgets.Dropdown(options=options, tooltip=tooltip, layout={"width": "max-content"})


def show(control: Widget, is_shown: bool) -> None:
    control.layout.display = None if is_shown else "none"


class Stepping:
    """Buttons and a slider for a position from 0 to `last`. `on` is `Explorer._on`."""

    def __init__(self, on: Callable[..., Widget]) -> None:
        self.back = on(button("◂ Back"), lambda: self.move(-1))
        self.forward = on(button("Step ▸"), lambda: self.move(1))
        self.slider = on(widgets.IntSlider(readout=False, layout={"width": "150px"}))

    def move(self, steps: int) -> None:
        self.slider.value += steps

    def limit(self, last: int) -> None:
        self.slider.max = last
        self.back.disabled = self.slider.value == 0
        self.forward.disabled = self.slider.value == last


def fit_to_choice(control: Widget) -> None:
    """A menu is otherwise as wide as its longest option."""
    control.layout.width = f"calc({len(control.label)}ch + 32px)"


class SemanticsPicker:
    """A menu of the presets and of each setting. After a change, one more menu offers another.

    A setting is added to the semantics that the explorer was given. `on` is `Explorer._on`.
    """

    def __init__(
        self,
        on: Callable[..., Widget],
        changed: Callable[[], None],
        program: Program,
        given: Semantics | str,
        offers_lanes: bool = False,
    ) -> None:
        self._on, self._changed, self._given = on, changed, given
        self._settings = _SETTINGS + _LANES * offers_lanes
        # A setting for one side or language, such as target:undef=frozen, equals no preset.
        own = None if ":" in str(given) else program._semantics(given)
        self._start = next((name for name in PRESETS if PRESETS[name] == own), _AS_GIVEN)
        first = [_AS_GIVEN] * (self._start == _AS_GIVEN)
        self._menus = [menu([*first, *PRESETS, *self._settings], "the semantics")]
        self._menus[0].value = self._start
        on(self._menus[0], self._pick)
        self.control = row()
        self._arrange()

    @property
    def picked(self) -> Semantics | str:
        first, *more = (each.value for each in self._menus if each.value != _NO_MORE)
        is_preset = first in PRESETS and first != self._start
        base = PRESETS[first] if is_preset else self._given
        settings = [word for word in (first, *more) if "=" in word]
        if isinstance(base, Semantics):
            return reduce(Semantics._with, settings, base)
        return " ".join([base, *settings]).strip()

    def _pick(self) -> None:
        self._arrange()
        self._changed()

    def _arrange(self) -> None:
        self._menus = [each for each in self._menus if each.value != _NO_MORE]
        if self._menus[-1].value != self._start:
            more = menu([_NO_MORE, *self._settings], "one more setting")
            self._menus.append(self._on(more, self._pick))
        for each in self._menus:
            fit_to_choice(each)
        self.control.children = [label("Semantics"), *self._menus]


class InputPicker:
    """A control for each argument: a menu if it has few values, and else a box to type in."""

    def __init__(self, domain: Domain, offers_all: bool) -> None:
        self._domain = domain
        self.fields = {
            argument.name: self._field(argument, offers_all) for argument in domain.arguments
        }

    @property
    def controls(self) -> list[Widget]:
        return [
            widgets.HBox(
                [label(f"{arguments.label(shortened(name, 16))} ="), field],
                layout={"align_items": "center", "margin": "0 10px 0 0"},
            )
            for name, field in self.fields.items()
        ]

    @property
    def picked(self) -> dict[str, str]:
        """By argument, what the learner chose, where that is not "all"."""
        values = {name: field.value.strip() for name, field in self.fields.items()}
        return {name: value for name, value in values.items() if value not in ("", "all")}

    def show(self, input: Input) -> None:
        """Set the controls to an input, as far as it can be written out."""
        notation = Notation(self._domain.signed)
        for name, field in self.fields.items():
            if name in input and "…" not in (text := notation.argument(input[name]).text):
                if isinstance(field, widgets.Dropdown) and text not in field.options:
                    field.options = [*field.options, text]
                field.value = text

    def _field(self, argument: Argument, offers_all: bool) -> Widget:
        tooltip = f"the value of {argument.label}"
        if isinstance(argument, CompoundArgument) or isinstance(argument.type, FloatType):
            return self._example_field(argument, offers_all, tooltip)
        if argument.size <= _MOST_OPTIONS:
            values = self._spelled(argument, argument.numbers or ())
            field = menu(["all"] * offers_all + values, tooltip)
            field.value = "all" if offers_all else "0" if "0" in values else values[0]
            return field
        first = self._spelled(argument, [argument.numbers.spans[0][0]] if argument.numbers else [])
        return widgets.Text(
            "" if offers_all else first[0],
            placeholder="all, 3, 0..7, poison" if offers_all else "3, or poison",
            tooltip=f"{tooltip}: type one and press Enter",
            continuous_update=False,
            layout={"width": "135px" if offers_all else "90px"},
        )

    def _example_field(self, argument: Argument, offers_all: bool, tooltip: str) -> Widget:
        """Values that are not integers are easier to write after an example."""
        notation = Notation(self._domain.signed)
        if argument.size == len(argument.others) <= _MOST_OPTIONS:
            values = [notation.argument(other).text for other in argument.others]
            return menu(["all"] * offers_all + values, tooltip)
        example = notation.argument(telling_input(self._domain)[argument.name]).text
        # A value that is too long to write out is left to the default.
        example = "" if "…" in example else example
        return widgets.Text(
            "" if offers_all else example,
            placeholder=f"all, or {example}" if offers_all else "1, 2, 3 and so on",
            tooltip=f"{tooltip}: type one and press Enter",
            continuous_update=False,
            layout={"width": f"{min(36, max(12, len(example) + 4))}ch"},
        )

    def _spelled(self, argument: Argument, numbers: Iterable[int]) -> list[str]:
        """The numbers and the argument's other values, as a learner would type them."""
        notation, width = Notation(self._domain.signed), argument.width
        ordered = sorted(numbers, key=lambda number: notation.reading(number, width))
        others = [
            "{" + ",".join(f"{a}..{b}" if a < b else str(a) for a, b in other.numbers.spans) + "}"
            if isinstance(other, Undefined) and not other.numbers.is_every
            else repr(other)
            for other in argument.others
        ]
        return [*(notation.number(number, width) for number in ordered), *others]
