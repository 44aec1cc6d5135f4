"""Cells of IR or C (plain, or under %%ir, %%c or %%puzzle), and what they show by default."""

from collections.abc import Iterator, Sequence

from ukernel.analysis.verifier import NotDominated
from ukernel.api.checking import faults_first, reports_on
from ukernel.api.program import Program
from ukernel.ir.errors import InvalidRequest, NotModeled
from ukernel.kernel.cells import holds_c, split_commands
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
    return c(request) if holds_c(request.body) else _run_cell(request)


@command("%%c [NAME] [FLAGS]", *RUN_OPTIONS, example="%%c demo -fwrapv")
def c(request: Request) -> Iterator[object]:
    """Compile the cell as C, and keep the program in the Python variable NAME.

    It then acts as a cell of IR does, and messages call it NAME.c. The IR is what clang's optimizer
    starts from, unless FLAGS name a level such as -O0 or -O2. They may also hold -D, -W, -std=,
    and flags that change what C means, such as -fwrapv and -fno-strict-aliasing.
    """
    flags, words, request.words = [], iter(request.words), []
    for word in words:
        if word.startswith("-"):
            flags.append(word + next(words, "") if word in ("-D", "-U") else word)
        else:
            request.words.append(word.removesuffix(".c"))
    return _run_cell(request, flags)


def _run_cell(request: Request, c_flags: Sequence[str] | None = None) -> Iterator[object]:
    request.allow_words(1)
    session, names = request.session, [variable_name(word) for word in request.words]
    lines, text = split_commands(request.body)
    if not text and c_flags is not None:
        raise InvalidRequest("this cell has no C in it.")
    if names and not text:
        raise InvalidRequest(f"this cell has no IR to call {names[0]}.")
    try:
        if text:
            if c_flags is None:
                program = session.read(text)
            else:
                program = session.compile(text, c_flags, [*names, "cell"][0])
            for name in names:
                session.assign(name, program)
            if program.warnings:
                yield Page([Paragraph([warning], "caveat") for warning in program.warnings])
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
    if not program._parts:
        yield from (comparisons if program._is_pair else behaviors_of)(request, program)
    for number, part in program._parts.items():
        yield Page([Paragraph([f"Part {number}"], "heading")])
        if isinstance(part, Program):
            yield from overview(request, part)
        elif isinstance(part, NotModeled):
            yield unknown(part)
        else:
            yield Page([Banner("bad", "Error", [error_sentence(part)])])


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
    for name in program._entry_points:
        try:
            yield program[name].behaviors(**request.run_options(program[name]))
        except NotModeled as error:
            yield unknown(error)


def single(program: Program) -> Program:
    """The function that a command acts on if it needs just one: @src, in a pair."""
    return program[next(iter(program._pairs)) if program._is_pair else program.name]


def unknown(error: NotModeled) -> Drawn:
    return Page([Banner("open", "Unknown", [error_sentence(error)])])
