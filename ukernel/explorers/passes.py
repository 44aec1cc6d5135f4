"""The pass lab: build a pipeline, step along it, and change the semantics or the traits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from ukernel.api.checking import check
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.engines.judge.comparison import Comparison
from ukernel.explorers.controls import (
    InputPicker,
    SemanticsPicker,
    Widget,
    button,
    fit_to_choice,
    label,
    menu,
    row,
    show,
)
from ukernel.explorers.explorer import Explorer
from ukernel.inputs.choices import InputChoice
from ukernel.inputs.domain import domain_of
from ukernel.ir import trait_overrides
from ukernel.ir.queries import ops_of
from ukernel.ir.registry import Language
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.ir.traits import Effects
from ukernel.passes import PASSES, Pass
from ukernel.phrases import Word, joined
from ukernel.semantics.settings import Semantics
from ukernel.views import before_after
from ukernel.views.code import changed_code, code_line, lines_in, listing
from ukernel.views.document import Document, Paragraph, shortened
from ukernel.views.graphs.figure import figure_of
from ukernel.views.graphs.flow import FlowGraph
from ukernel.views.style import sign_of
from ukernel.views.words import caveats

_ADD, _REMOVE = "add a pass…", "(remove)"
_GRAPHS = {"dominator tree": "dom", "control flow": "cfg"}
_SECTIONS = ("overview", "code", "remarks", "behaviors", "counterexample", *_GRAPHS)
_OVERVIEW = ("changed code", "remarks", "behaviors", "dominator tree")
_UNSOUND = " (unsound)"

# What the learner picked for some arguments, in a form that can be a key of a cache.
_Picked = tuple[tuple[str, str], ...]
_LONGEST_LABEL = 28


class PassExplorer(Explorer):
    _purpose = "choose passes, inputs, semantics and traits yourself"

    def __init__(
        self,
        program: Program,
        passes: Sequence[Pass],
        inputs: InputChoice,
        semantics: Semantics | str,
        traits: TraitOverrides,
    ) -> None:
        super().__init__(f"@{program.name}")
        self._program, self._inputs, self._semantics = program, inputs, semantics
        own = program._semantics(semantics, "source")
        executable = program._executable(own)
        self._domain = domain_of(list(executable.plans), own, inputs)
        self._graph = FlowGraph(program._function)
        self._traits, self._catalog = traits, PASSES | {each.name: each for each in passes}
        self._passes = tuple(each.name for each in passes)
        is_spirv = any(op.definition.suits for op in program._function.body.walk())
        self._offered = [
            each
            for each in self._catalog.values()
            if is_spirv or not each.crossing or each.name in self._passes
        ]
        # 0 is the original, n is the nth pass, and one more is all passes together.
        self._stage = self._last_stage
        # Each is keyed by the names of the passes, so that stepping back repeats no work.
        self._after = lru_cache(64)(self._apply)
        self._report = lru_cache(64)(self._check)
        self._section = lru_cache(256)(self._draw_section)

        self._slots: list[Widget] = []
        self._pipeline = row()
        self._stages = self._on(menu([], "the step to look at"), self._pick_stage)
        self._back = self._on(button("◂", "the step before"), lambda: self._move(-1))
        self._forward = self._on(button("▸", "the next step"), lambda: self._move(1))
        self._shown = self._on(menu(_SECTIONS, "what to show"))
        self._picker = InputPicker(self._domain, offers_all=True)
        for field in self._picker.fields.values():
            self._on(field)
        uses_lanes = bool(executable.semantics.lanes)
        self._settings = SemanticsPicker(self._on, self._assume, program, semantics, uses_lanes)
        self._traits_menu = self._on(_traits_menu(program, traits), self._assume)
        stepping = [label("Step"), self._back, self._stages, self._forward, label("", gap=True)]
        settings = row(
            self._settings.control,
            row(label("Traits", gap=True), self._traits_menu),
            row(label("Show", gap=True), self._shown),
        )
        self._start([self._pipeline, row(*stepping, *self._picker.controls), settings])

    @property
    def _last_stage(self) -> int:
        return len(self._passes) + (len(self._passes) > 1)

    def _edit_pipeline(self) -> None:
        slots = self._slots[: len(self._passes) + 1]
        self._passes = tuple(slot.value for slot in slots if slot.value in self._catalog)
        self._stage = self._last_stage

    def _assume(self) -> None:
        if self._traits != self._traits_menu.value:
            self._after.cache_clear()
        self._semantics, self._traits = self._settings.picked, self._traits_menu.value
        self._report.cache_clear()
        self._section.cache_clear()

    def _pick_stage(self) -> None:
        self._stage = self._stages.index

    def _move(self, steps: int) -> None:
        self._stage = min(max(self._stage + steps, 0), self._last_stage)

    def _set_controls(self) -> None:
        while len(self._slots) <= len(self._passes):
            self._slots.append(self._on(menu([], "a pass"), self._edit_pipeline))
            self._pipeline.children = [label("Passes"), *self._slots]
        # The unsound ones come last, under a mark.
        offered = sorted(self._offered, key=lambda each: not each.sound)
        passes = [(each.name + ("" if each.sound else _UNSOUND), each.name) for each in offered]
        for index, slot in enumerate(self._slots):
            is_filled = index < len(self._passes)
            slot.options = [*passes, (_REMOVE,) * 2] if is_filled else [(_ADD,) * 2, *passes]
            slot.value = self._passes[index] if is_filled else _ADD
            fit_to_choice(slot)
            show(slot, index <= len(self._passes))
        numbered = [f"{number}. {name}" for number, name in enumerate(self._passes, 1)]
        self._stages.options = ["original", *numbered, "all passes"][: self._last_stage + 1]
        self._stages.index = self._stage
        self._back.disabled = self._stage == 0
        self._forward.disabled = self._stage == self._last_stage

    def _draw(self) -> Document:
        self._set_controls()
        self._fit_pictures(self._graph, self._shown.value == "dominator tree")
        picked = tuple(self._picker.picked.items())
        is_whole = self._stage > len(self._passes)
        after = self._passes[: self._stage]
        before = () if is_whole else after[:-1]
        if (name := self._shown.value) != "overview":
            nothing = Paragraph(["There is nothing of that kind to show here."], "note")
            section = self._section(name, before, after, picked) or [nothing]
            # The menu has said what this is, and a projector has no line to spare.
            is_titled = name in _GRAPHS and len(section) > 1
            notes = self._after(after)._notes
            source = self._after(before)._semantics(self._semantics, "source")
            target = self._after(after)._semantics(self._semantics, "target")
            settings = caveats(source, notes, target) if self._passes else []
            return [*self._progress(picked), *settings, *section[is_titled:]]
        sections = [
            part for name in _OVERVIEW for part in self._section(name, before, after, picked)
        ]
        if not self._passes:
            return [Paragraph(["Add a pass to see what it does to this program."]), *sections]
        verdict = self._report(before, after, picked)._verdict_parts() if after else []
        return [
            *(self._progress(picked) if len(self._passes) > 1 else []),
            *(part for part in verdict if not isinstance(part, Paragraph) or part.tone != "note"),
            *sections,
        ]

    def _progress(self, picked: _Picked) -> Document:
        """The whole pipeline, with each pass's own verdict."""
        words = [Word("original", "choice" if self._stage == 0 else "number")]
        for count, name in enumerate(self._passes, 1):
            verdict = self._report(self._passes[: count - 1], self._passes[:count], picked).verdict
            text = f"{name} {sign_of(verdict)} {verdict}"
            words.append(Word(text, "choice" if count == self._stage else "number"))
        return [Paragraph(joined(" → ", ([word] for word in words)))] if self._passes else []

    def _apply(self, passes: tuple[str, ...]) -> Program:
        if not passes:
            return self._program
        return self._after(passes[:-1]).apply(self._catalog[passes[-1]], traits=self._traits)

    def _choice(self, picked: _Picked) -> InputChoice:
        """What the learner picked, and for the other arguments what the explorer was given."""
        if not picked:
            return self._inputs
        given = {
            each.name: [
                *(f"{low}..{high}" for low, high in (each.numbers.spans if each.numbers else ())),
                *each.others,
            ]
            for each in self._domain.arguments
            if self._domain.chosen_by_user
        }
        return {**given, **dict(picked)}

    def _check(self, before: tuple[str, ...], after: tuple[str, ...], picked: _Picked) -> Report:
        source, target = self._after(before), self._after(after)
        return check(source, target, inputs=self._choice(picked), semantics=self._semantics)

    def _draw_section(
        self, name: str, before: tuple[str, ...], after: tuple[str, ...], picked: _Picked
    ) -> Document:
        source, target = self._after(before), self._after(after)
        if kind := _GRAPHS.get(name):
            graph, earlier = FlowGraph(target._function), FlowGraph(source._function)
            if kind == "dom" and len(graph.nodes) == len(earlier.nodes) == 1:
                return []
            figure = figure_of(graph, kind, earlier if after else None)
            return replace(figure, captions=()).document()
        if not after:
            return self._draw_original(name, picked)
        report = self._report(before, after, picked)
        if name == "remarks":
            return before_after.remarks_view(report._remarks)
        if name == "counterexample":
            return report.counterexample._document if report.counterexample else []
        if not isinstance(comparison := report._outcome, Comparison):
            return []
        if name == "changed code":
            return changed_code(list(comparison.source.plans), list(comparison.target.plans))
        if name == "code":
            return before_after.code_view(comparison, report._titles)
        return before_after.changes_view(comparison)

    def _draw_original(self, name: str, picked: _Picked) -> Document:
        semantics = self._program._semantics(self._semantics, "source")
        if name in ("code", "changed code"):
            functions = list(self._program._executable(semantics).plans)
            return [listing([code_line(line) for line in lines_in(functions)])]
        if name == "behaviors":
            return self._program.behaviors(self._choice(picked), semantics=semantics)._document
        return []


def _traits_menu(program: Program, given: TraitOverrides) -> Widget:
    offered = dict.fromkeys([given, TraitOverrides(), *_experiments(program)])
    options = [(shortened(str(each), _LONGEST_LABEL) or "default", each) for each in offered]
    return menu(options, "what ops declare")


def _experiments(program: Program) -> Iterator[TraitOverrides]:
    """The traits to offer: for each kind of op in the program, some bolder and some more timid."""
    if program._module.language is Language.MLIR:
        yield from map(TraitOverrides, trait_overrides.PRESETS)
    ops = ops_of(program._module.functions.values())
    for op in dict.fromkeys(op.definition for op in ops if not op.is_terminator):
        has_regions = op.traits.effects is Effects.NESTED
        claims = ("speculatable", "isolated") if has_regions else ("pure", "no-effects", "opaque")
        if op.meaning.name != "constant":
            yield from (TraitOverrides(f"{op.spelling}={claim}") for claim in claims)
