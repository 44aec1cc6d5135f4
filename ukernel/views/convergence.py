"""Views of convergence: lanes before and after, uniform values, and the rules against the truth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ukernel.analysis.convergence.rules import RULES
from ukernel.analysis.convergence.uniformity import UniformityAnalysis
from ukernel.engines.tracing.execution import Execution
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.phrases import Phrase, Word
from ukernel.views.code import code_line, difference, lines_in, listing
from ukernel.views.differences import side_by_side
from ukernel.views.document import (
    Cell,
    Document,
    Fold,
    Paragraph,
    SideBySide,
    Table,
    VerdictCell,
    VerdictGrid,
)
from ukernel.views.lane_timeline import lanes_to_show
from ukernel.views.traces import input_phrase, trace_view
from ukernel.views.words import sentence


def pictures_view(executions: Sequence[Execution], at_fault: int | None = None) -> Document:
    given = input_phrase(executions[0])
    title = Paragraph(["Who meets", ", with " if given else "", *given], "heading")
    lanes = lanes_to_show(executions, at_fault)
    first, *others = (trace_view(each, is_brief=True, lanes=lanes) for each in executions)
    if not others:
        return [title, *first]
    before, after = difference(*(list(each.executable.plans) for each in executions))
    code = SideBySide([("Before", [before]), ("After", [after])])
    return [
        title,
        side_by_side([("Before", first), ("After", others[0])]),
        Fold("The code", [code]),
    ]


def uniformity_view(analysis: UniformityAnalysis) -> Document:
    lines, told = [], set()
    for line in lines_in([analysis.function]):
        notes = [] if line.subject in told else _notes(analysis, line.subject, line.text)
        lines.append(replace(code_line(line), notes=notes))
        told.add(line.subject)
    return [listing(lines)]


def _notes(analysis: UniformityAnalysis, subject: object, text: str) -> list[Phrase]:
    def verdict(value: Value, is_named: bool = True) -> Phrase:
        name = [f"{value} "] * is_named
        if analysis.is_uniform(value):
            return [*name, Word("uniform", "number")]
        return [*name, Word("divergent", "choice"), " ", Word(f"({analysis.why[value]})", "note")]

    match subject:
        case Value():
            return [verdict(subject, is_named=False)]
        case Function() | Block() if "(" in text:
            return list(map(verdict, subject.arguments))
        case Op() if subject.regions or len(subject.edges) > 1:
            ways = "lanes may part" if analysis.may_part(subject) else "lanes stay together"
            inner = [v for region in subject.regions for b in region.blocks for v in b.arguments]
            named = (value for value in (*inner, *subject.results) if value.name)
            return [[Word(ways, "note")], *map(verdict, named)]
        case Op() if subject.name != "constant":
            return [verdict(result, bool(subject.results[1:])) for result in subject.results]
    return []


class RuleRow(NamedTuple):
    name: str
    verdict: str
    reason: Phrase
    # For each rule, why it forbids the transformation, if it does.
    objections: Sequence[str | None]


def rules_view(
    rows: Sequence[RuleRow], errors: Mapping[str, tuple[Sequence[str], Sequence[str]]]
) -> Document:
    """`errors` has, for each rule, the harmless ones that it forbids and the harmful it allows."""
    grid = []
    for row in rows:
        judgments = [_judgment(row.verdict, objection) for objection in row.objections]
        grid.append((row.name, [VerdictCell(row.verdict, [Paragraph(row.reason)]), *judgments]))
    summary: list[list[Cell]] = [
        [
            [[Word(rule, "code")], [Word(RULES[rule].words, "note")]],
            *([[name] for name in names] or [["none"]] for names in both),
        ]
        for rule, both in errors.items()
    ]
    hint = Paragraph(["On a model of lanes. Open a cell to see its reason."], "note")
    table = Table(["Rule", "Harmless, but forbidden", "Harmful, but allowed"], summary)
    return [VerdictGrid(["really", *errors], grid), hint, *([table] if rows[2:] else [])]


def _judgment(verdict: str, objection: str | None) -> VerdictCell:
    why = [Paragraph([sentence(objection or "the rule has nothing against it")])]
    if objection and verdict == "refines":
        return VerdictCell("too strict", why, "open")
    if not objection and verdict == "wrong":
        return VerdictCell("too lax", why, "bad")
    return VerdictCell("forbids" if objection else "allows", why, "good")
