"""What is shown of a program when nobody asks for anything else."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ukernel.api.checking import reports_on
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.ir.errors import NotModeled
from ukernel.kernel.requests import Request
from ukernel.views.document import Banner, Paragraph
from ukernel.views.drawn import Drawn, Page
from ukernel.views.words import error_sentence


def overview(request: Request, program: Program) -> Iterator[Drawn]:
    """The comparison if there is a @src and a @tgt, and otherwise the behaviors."""
    if program._is_pair:
        yield from comparisons(request, program)
    else:
        yield from behaviors_of(request, program)


def comparisons(
    request: Request, source: Program, target: Program | None = None
) -> Iterator[Drawn]:
    """A report for each pair in one program, or for all that two programs must agree on."""
    options = request.run_options(source[source._roots[0]] if source.functions else source)
    sticking = {} if "--input" in request.options else request.session.settings(source).inputs
    options["inputs"] = request.options.get("--input", "")
    reports = reports_on(source, target, own_inputs=sticking, **options)
    for report in reports if target is None else faults_first(reports):
        if (
            target is None
            and (partner := source._pairs.get(report._subject))
            and source._pairs.keys() != {"src"}
        ):
            heading = Paragraph([f"Does @{partner} refine @{report._subject}?"], "heading")
            yield Page([heading, *report._document])
        else:
            yield report


def faults_first(reports: Iterable[Report]) -> list[Report]:
    """A learner takes the first banner for the answer about the whole program."""
    return sorted(
        reports, key=lambda report: (report.verdict != "wrong", report.verdict == "refines")
    )


def behaviors_of(request: Request, program: Program) -> Iterator[Drawn]:
    if not program.functions:
        yield Page([Paragraph(["This program defines no function, so nothing runs."], "note")])
    for name in program._roots:
        try:
            yield program[name].behaviors(**request.run_options(program[name]))
        except NotModeled as error:
            yield unknown(error)


def single(program: Program) -> Program:
    """The function that a command acts on if it needs just one: @src, in a pair."""
    return program[next(iter(program._pairs)) if program._is_pair else program.name]


def unknown(error: NotModeled) -> Drawn:
    return Page([Banner("open", "Unknown", [error_sentence(error)])])
