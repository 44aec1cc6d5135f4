"""The commands that judge a program without running it: %verify and %lint."""

from __future__ import annotations

from collections.abc import Iterator

from ukernel.api.program import parse
from ukernel.ir.errors import InvalidProgram, InvalidRequest
from ukernel.kernel.requests import Request
from ukernel.kernel.table import command
from ukernel.views.document import Banner
from ukernel.views.drawn import Drawn, Page
from ukernel.views.lint import rejection_view


@command("%verify RULES [PROGRAM]", example="%verify no_null_store @f")
def verify(request: Request) -> Iterator[Drawn]:
    """Is the program still valid under verifier rules of your own?

    A rule is a Python function under `@ukernel.verifier_rule`.
    """
    program = request.take_program()
    if not (rules := request.rules(*request.words)):
        raise InvalidRequest("name a rule: a function under @ukernel.verifier_rule.")
    try:
        parse(program.text, rules=rules)
    except InvalidProgram as error:
        yield Page(rejection_view(program.text, error.line, f"Line {error.line}: {error.message}"))
    else:
        yield Page([Banner("good", "Valid", ["No rule objects to any op."])])


@command("%lint [PROGRAM]", example="%lint @f")
def lint(request: Request) -> Iterator[Drawn]:
    """Warn of each op that is UB whenever it runs, and say whether it is reached."""
    yield request.only_program().lint()
