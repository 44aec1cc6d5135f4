"""The lanes explorer: a pass, a rule for convergent ops, and who meets before and after."""

from collections.abc import Sequence

from ukernel.analysis.convergence.rules import RULES
from ukernel.api.checking import check
from ukernel.api.convergence import lane_pictures
from ukernel.api.program import Program
from ukernel.explorers.controls import InputPicker, SemanticsPicker, label, menu, row
from ukernel.explorers.explorer import Explorer
from ukernel.inputs.choices import InputChoice
from ukernel.inputs.domain import domain_of
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import PASSES, Pass
from ukernel.passes.support.convergence_guard import rules_asked, under_rule
from ukernel.semantics.group_shape import GroupShape
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Document, Paragraph
from ukernel.views.style import verdict_banner
from ukernel.views.words import sentence

_OFFERED = ("sink", "hoist", "unroll", "unroll:twice", "unswitch", "thread-jumps")
_SIZES = (*range(2, 9), 32, 64)
_OWN_INPUT = "The picture is of the input that you picked, which need not show the fault."


class LanesExplorer(Explorer):
    _purpose = "choose the pass, the rule and the number of lanes"

    def __init__(
        self,
        program: Program,
        passes: Sequence[Pass],
        inputs: InputChoice,
        semantics: Semantics | str,
        traits: TraitOverrides,
    ) -> None:
        super().__init__(f"@{program.name}")
        self._program, self._traits = program, traits
        executable = program._executable(own := program._semantics(semantics))
        if not executable.semantics.lanes:
            raise InvalidRequest(f"{executable.function} uses no lane id and no convergent op.")
        if passes[1:]:
            raise InvalidRequest("the lanes explorer starts with one pass, not with several.")
        name, rule = _without_rule(passes[0].name) if passes else (_OFFERED[0], "uniform")
        self._passes = {each: PASSES[each] for each in _OFFERED}
        self._passes[name] = PASSES.get(name) or passes[0]
        self._pass = menu(list(self._passes), "the pass")
        self._rule = menu(list(RULES), "the rule that the pass obeys")
        start = executable.semantics._shape
        shapes = sorted({start, *map(GroupShape.row, _SIZES)}, key=lambda each: each.lanes)
        self._shapes = {each.lanes if each.is_row else each.setting: each for each in shapes}
        self._lanes = menu(list(self._shapes), "how many lanes the group has")
        self._pass.value, self._rule.value = name, rule
        self._lanes.value = start.lanes if start.is_row else start.setting
        self._inputs = inputs
        self._picker = InputPicker(domain_of(list(executable.plans), own, inputs), False)
        # Until the learner picks an input, the explorer shows one on which the pass is wrong.
        self._has_picked = False
        self._settings = SemanticsPicker(self._on, lambda: None, program, semantics)
        menus = {"Pass": self._pass, "Rule": self._rule, "Lanes": self._lanes}
        for control in menus.values():
            self._on(control)
        for field in self._picker.fields.values():
            self._on(field, self._keep_input)
        titled = (row(label(title, title != "Pass"), each) for title, each in menus.items())
        self._start([row(*titled), row(*self._picker.controls, self._settings.control)])

    def _keep_input(self) -> None:
        self._has_picked = True

    def _draw(self) -> Document:
        before, rule = self._program, self._rule.value
        name, shape = self._pass.value, self._shapes[self._lanes.value]
        semantics = before._semantics(self._settings.picked)._on(shape)
        with rules_asked() as asked:
            after = before.apply(under_rule(self._passes[name], rule), traits=self._traits)
        remarks = after.remarks[len(before.remarks) :]
        told = [r.text for r in remarks if r.done or "convergent" in r.text]
        notes = [Paragraph([sentence(text)], "note") for text in told[:4]]
        self._rule.disabled = rule not in asked
        obeyed = f"The rule: {RULES[rule].words}."
        ignored = f"No rule applies: {name} consults none on this program."
        rule_line = Paragraph([obeyed if rule in asked else ignored], "note")
        if not told:
            notes = [Paragraph(["The pass found nothing to do."], "note")]
        report = check(before, after, inputs=self._inputs, semantics=semantics)
        input = self._picker.picked
        if report.counterexample and not self._has_picked:
            self._picker.show(report.counterexample.input)
            input = {}
        elif report.counterexample:
            notes.append(Paragraph([_OWN_INPUT], "note"))
        picture = lane_pictures([before, after], input, semantics, report)
        banner = verdict_banner(report.verdict, report._reason_phrase)
        return [banner, rule_line, *notes, *picture._document]


def _without_rule(name: str) -> tuple[str, str]:
    plain, _, rule = name.rpartition(":")
    return (plain, rule) if rule in RULES else (name, "uniform")
