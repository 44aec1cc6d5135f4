"""The lanes explorer: a pass, a rule for convergent ops, and who meets before and after."""

from collections.abc import Sequence

from ukernel.analysis.convergence.rules import RULES
from ukernel.api.checking import check
from ukernel.api.convergence import lane_pictures
from ukernel.api.program import Program
from ukernel.explorers.controls import InputPicker, label, menu, row
from ukernel.explorers.explorer import Explorer
from ukernel.inputs.choices import InputChoice
from ukernel.inputs.domain import domain_of
from ukernel.ir.errors import InvalidRequest
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import PASSES, Pass
from ukernel.passes.support.convergence_guard import under_rule
from ukernel.semantics.group_shape import GroupShape
from ukernel.semantics.settings import Semantics
from ukernel.views.document import Document, Paragraph
from ukernel.views.style import verdict_banner
from ukernel.views.words import sentence

_OFFERED = ("sink", "hoist", "unroll", "unroll:twice", "unswitch", "thread-jumps")
_SIZES = (*range(2, 9), 32, 64)


class LanesExplorer(Explorer):
    _purpose = "choose the pass, the rule and the number of lanes"

    def __init__(
        self,
        program: Program,
        passes: Sequence[Pass],
        inputs: InputChoice,
        semantics: Semantics,
        traits: TraitOverrides,
    ) -> None:
        super().__init__()
        self._program, self._semantics, self._traits = program, semantics, traits
        executable = program._executable(semantics)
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
        self._picker = InputPicker(domain_of(list(executable.plans), semantics, inputs), False)
        menus = {"Pass": self._pass, "Rule": self._rule, "Lanes": self._lanes}
        for control in (*menus.values(), *self._picker.fields.values()):
            self._on(control)
        titled = (row(label(title, title != "Pass"), each) for title, each in menus.items())
        self._start([row(*titled), row(*self._picker.controls)])

    def _draw(self) -> Document:
        before, rule = self._program, self._rule.value
        semantics = self._semantics._on(self._shapes[self._lanes.value])
        after = before.apply(under_rule(self._passes[self._pass.value], rule), traits=self._traits)
        remarks = after.remarks[len(before.remarks) :]
        told = [r.text for r in remarks if r.done or "convergent" in r.text]
        notes = [Paragraph([sentence(text)], "note") for text in told[:4]]
        rule_line = Paragraph([f"The rule: {RULES[rule].words}."], "note")
        if not told:
            notes = [Paragraph(["The pass found nothing to do."], "note")]
        report = check(before, after, inputs=self._inputs, semantics=semantics)
        picture = lane_pictures([before, after], self._picker.picked, semantics, report)
        banner = verdict_banner(report.verdict, report._reason_phrase)
        return [banner, rule_line, *notes, *picture._document]


def _without_rule(name: str) -> tuple[str, str]:
    plain, _, rule = name.rpartition(":")
    return (plain, rule) if rule in RULES else (name, "uniform")
