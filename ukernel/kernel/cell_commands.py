"""Cells of IR: with no header, under %%ir, and under %%puzzle."""

from __future__ import annotations

from collections.abc import Iterator

from ukernel.analysis.verifier import NotDominated
from ukernel.ir.errors import InvalidRequest, NotModeled
from ukernel.kernel.cells import split_commands
from ukernel.kernel.requests import RUN_OPTIONS, Request
from ukernel.kernel.results import overview, unknown
from ukernel.kernel.session import variable_name
from ukernel.kernel.table import command, find_command
from ukernel.views.document import Fold, Part
from ukernel.views.drawn import Drawn, Page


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
