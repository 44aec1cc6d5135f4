"""What is shown of a program when nobody asks for anything else."""

from __future__ import annotations

from collections.abc import Iterator

from ukernel.api.checking import check
from ukernel.api.program import Program
from ukernel.ir.errors import NotModeled
from ukernel.kernel.requests import Request
from ukernel.views.document import Banner, Paragraph
from ukernel.views.drawn import Drawn, Page
from ukernel.views.words import error_sentence


def overview(request: Request, program: Program) -> Iterator[Drawn]:
    """The comparison if there is a @src and a @tgt, and otherwise the behaviors."""
    if program._is_pair:
        yield check(program, **request.run_options(program["src"]))
    else:
        yield from behaviors_of(request, program)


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
    return program["src"] if program._is_pair else program[program.name]


def unknown(error: NotModeled) -> Drawn:
    return Page([Banner("open", "Unknown", [error_sentence(error)])])
