"""Cells of IR (plain, under %%ir, or under %%puzzle), and what they show by default."""

from collections.abc import Iterator

from ukernel.analysis.verifier import NotDominated
from ukernel.api.checking import faults_first, reports_on
from ukernel.api.program import Program
from ukernel.ir.errors import InvalidRequest, NotModeled
from ukernel.kernel.cells import split_commands
from ukernel.kernel.command import RUN_OPTIONS, Request, command, find_command
from ukernel.kernel.session import variable_name
from ukernel.views.document import Banner, Fold, Paragraph, Part
from ukernel.views.drawn import Drawn, Page
from ukernel.views.words import error_sentence


@command("%%ir [NAME]", *RUN_OPTIONS)
def ir(request: Request) -> Iterator[object]:
    """Read the cell as IR, and keep the program in the Python variable NAME.

    The cell shows the behaviors of each main function, or the comparison if it has @src and @tgt.
    If commands stand before or after the IR, it shows just what they show.
    """
    request.allow_words(1)
    session, names = request.session, [variable_name(word) for word in request.words]
    lines, text = split_commands(request.body)
    if names and not text:
        raise InvalidRequest(f"this cell has no IR to call {names[0]}.")
    try:
        if text:
            program = session.read(text)
            for name in names:
                session.assign(name, program)
            if not lines:
                yield from overview(request, program)
        for line in lines:
            yield from find_command(f"%{line.name}").run(session, line.arguments)
    except NotModeled as error:
        yield unknown(error)
    except NotDominated as error:
        from ukernel.api.graphs import explain_dominance_error

        yield explain_dominance_error(error)
        raise


@command("%%puzzle [NAME]", *RUN_OPTIONS)
def puzzle(request: Request) -> Iterator[Drawn]:
    """Like %%ir, but the output stays folded until the reader opens it."""
    parts: list[Part] = []
    for result in ir(request):
        if not isinstance(result, Drawn):
            raise InvalidRequest("an explorer cannot be folded. Give it a cell of its own.")
        parts += result._document
    yield Page([Fold("Predict first, then open the answer", parts)])


def overview(request: Request, program: Program) -> Iterator[Drawn]:
    """The comparison if there is a @src and a @tgt, and otherwise the behaviors."""
    return comparisons(request, program) if program._is_pair else behaviors_of(request, program)


def comparisons(
    request: Request, source: Program, target: Program | None = None
) -> Iterator[Drawn]:
    """A report for each pair in one program, or for all that two programs must agree on."""
    options = request.run_options(source[source._roots[0]] if source.functions else source)
    sticking = {} if "--input" in request.options else request.session.settings(source).inputs
    options["inputs"] = request.options.get("--input", "")
    reports = reports_on(source, target, own_inputs=sticking, **options)
    for report in reports if target is None else faults_first(reports):
        partner = source._pairs.get(report._subject)
        if target is None and partner and source._pairs.keys() != {"src"}:
            heading = Paragraph([f"Does @{partner} refine @{report._subject}?"], "heading")
            yield Page([heading, *report._document])
        else:
            yield report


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
