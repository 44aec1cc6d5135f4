"""Convergence: pictures of lanes, and transformations against the rules."""

from collections.abc import Mapping, Sequence

from ukernel.analysis.convergence.rules import (
    RULES,
    DependenceChange,
    DependenceSnapshot,
    by_name,
    by_position,
)
from ukernel.api.checking import check
from ukernel.api.obligations import pairs_in
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.engines.budget import Budget, progress
from ukernel.engines.executable import Executable, on_equal_terms
from ukernel.engines.tracing.execution import Execution
from ukernel.engines.tracing.recording import follow, resume
from ukernel.inputs.choices import InputChoice
from ukernel.inputs.domain import domain_of, one_input
from ukernel.inputs.samples import telling_input
from ukernel.ir.errors import InvalidRequest, require_type, suggestion
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.passes import passes_in
from ukernel.passes.support.catalog import Pass
from ukernel.passes.support.convergence_guard import under_rule
from ukernel.semantics.settings import Semantics
from ukernel.views.convergence import RuleRow, pictures_view, rules_view
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn, Page
from ukernel.views.words import caveats

_MOST_CHOICES = 64


def draw_lanes(
    source: Program,
    target: Program | None = None,
    *,
    input: object = None,
    semantics: Semantics | str | None = None,
) -> Drawn:
    """Who meets at each convergent op of one execution, in a program or in two side by side.

    Without an input, it takes a counterexample's if there is one. A freeze takes its first choice.
    """
    require_type(source, Program, "this takes a program (use ukernel.parse)")
    is_pair = target is not None or source._is_pair
    return lane_pictures(pairs_in(source, target)[0] if is_pair else [source], input, semantics)


def lane_pictures(
    programs: Sequence[Program],
    input: object,
    semantics: Semantics | str | None,
    report: Report | None = None,
) -> Drawn:
    """For one program, or for a source and a target, whose report may be at hand already."""
    is_pair = len(programs) == 2
    sides = [
        each._executable(each._semantics(semantics, side if is_pair else None))
        for each, side in zip(programs, ("source", "target"), strict=False)
    ]
    sides = list(on_equal_terms(*sides)) if is_pair else sides
    if not sides[0].semantics.lanes:
        raise InvalidRequest(f"{sides[0].function} uses no lane id and no convergent op.")
    notes = [note for each in programs for note in each._notes]
    if is_pair and not input:
        report = check(*programs, semantics=semantics) if report is None else report
        if report.counterexample:
            found = report._comparison
            head = caveats(found.source.semantics, notes, found.target.semantics)
            return Page([*head, *pictures_view(found.executions, found.lane_at_fault)])
    head = caveats(sides[0].semantics, notes, sides[-1].semantics)
    return Page([*head, *pictures_view([_first_execution(side, sides, input) for side in sides])])


def _first_execution(side: Executable, sides: list[Executable], given: object) -> Execution:
    functions = [function for each in sides for function in each.plans]
    domain = domain_of(functions, sides[0].semantics, None, sides[-1].function, given)
    examples = telling_input(domain)
    input = one_input(domain, given, examples) if given else examples
    execution = follow(side, domain, input, Budget())
    for _ in range(_MOST_CHOICES):
        if execution.fork:
            execution = resume(execution, next(iter(execution.fork.options)))
    return execution


class ConvergenceTable(Drawn):
    """For each transformation: whether it is harmless, and what each rule says of it."""

    def __init__(self, rows: Mapping[str, tuple[Report, list[DependenceChange]]]) -> None:
        self._rows = rows

    @property
    def reports(self) -> dict[str, Report]:
        return {name: report for name, (report, _) in self._rows.items()}

    def objection(self, name: str, rule: str) -> str | None:
        """Why the rule forbids the transformation, if it does."""
        for word, known in ((rule, RULES), (name, self._rows)):
            if word not in known:
                hint = suggestion(str(word), known) or f" There are {', '.join(known)}."
                raise InvalidRequest(f"the table has no {word}.{hint}")
        return RULES[rule].objection(self._rows[name][1])

    def forbids_harmless(self, rule: str) -> list[str]:
        return [n for n in self._with_verdict("refines") if self.objection(n, rule)]

    def allows_harmful(self, rule: str) -> list[str]:
        return [n for n in self._with_verdict("wrong") if not self.objection(n, rule)]

    def _with_verdict(self, verdict: str) -> list[str]:
        return [name for name, report in self.reports.items() if report.verdict == verdict]

    def _draw(self) -> Document:
        rules = [rule for rule in RULES if rule != "no-rule"]
        rows = []
        for name, report in self.reports.items():
            objections = [self.objection(name, rule) for rule in rules]
            rows.append(RuleRow(name, str(report.verdict), report._reason_phrase, objections))
        errors = {x: (self.forbids_harmless(x), self.allows_harmful(x)) for x in rules}
        return rules_view(rows, errors)


def convergence_table(
    transformations: Mapping[str, Program | tuple[Program, Program | str]],
    *,
    inputs: InputChoice = None,
    semantics: Semantics | str | None = None,
) -> ConvergenceTable:
    """Hold each rule for convergent ops against what each transformation really does.

    A transformation is a program with @src and @tgt, a source and a target, or a program and the
    names of passes, which then obey no rule.
    """
    if not isinstance(transformations, Mapping) or not transformations:
        raise InvalidRequest("a table needs a dict of transformations, by name.")
    rows = {}
    for done, (name, given) in enumerate(transformations.items(), 1):
        source, target, changes = _transformation(given)
        rows[str(name)] = check(source, target, inputs=inputs, semantics=semantics), changes
        progress.get()("Filling the table", done / len(transformations))
    return ConvergenceTable(rows)


def _transformation(given: object) -> tuple[Program, Program | None, list[DependenceChange]]:
    """The source, the target, and how the control dependences of convergent ops changed."""
    match given:
        case (Program() as program, str() | Pass() as names):
            program, module = program[program.name], program._editable()
            passes = [under_rule(each, "no-rule") for each in passes_in(names)]
            after = program.apply(passes)
            before = DependenceSnapshot(module.functions[program.name], by_position)
            for each in passes:
                each._apply(module, TraitOverrides())
            now = DependenceSnapshot(module.functions[program.name], by_position)
            return program, after, before.changes_to(now)
        case (Program(), Program()) | Program():
            source, target = given if isinstance(given, tuple) else (given, None)
            changes = []
            for pair in pairs_in(source, target):
                old, new = (DependenceSnapshot(each._function, by_name) for each in pair)
                changes += old.changes_to(new)
            return source, target, changes
    raise InvalidRequest(
        "a transformation is a program with @src and @tgt, two programs, or a program and passes."
    )
