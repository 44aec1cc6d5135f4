"""Sharing a program by a link, and reading one that came by a link."""

from collections.abc import Iterator

from ukernel import host
from ukernel.api.links import link_to
from ukernel.ir.errors import InvalidRequest, NotModeled
from ukernel.kernel.command import Request, command
from ukernel.kernel.commands.cells import overview, unknown
from ukernel.kernel.session import Settings
from ukernel.views.document import Paragraph
from ukernel.views.drawn import Page


class _Link:
    def __init__(self, address: str) -> None:
        self._address = address

    def __repr__(self) -> str:
        """JupyterLab makes a link of an address in plain text."""
        return self._address


@command("%link [SITE] [PROGRAM]", example="%link https://example.org/course/")
def link(request: Request) -> Iterator[object]:
    """Make a link that opens the program in the playground of a live site.

    The link itself holds the IR, so nothing is uploaded. SITE is the address of a book that was
    built with --live. On such a site, it may be left out.
    """
    program = request.take_program()
    request.allow_words(1)
    if not request.words and not host.IN_BROWSER:
        raise InvalidRequest("name the live site, as in: %link https://example.org/course/")
    yield _Link(link_to(program, request.words[0] if request.words else host.page().address))
    if request.session.settings(program) != Settings():
        note = "A link holds only the IR, and not what %input or %semantics has set."
        yield Page([Paragraph([note], "caveat")])


@command("%%shared")
def shared(request: Request) -> Iterator[object]:
    """Read the cell as IR and nothing else. A program that comes by a link opens in such a cell.

    No line of it is run as a command, or compiled as C. Put your commands in the next cell.
    """
    request.allow_words(0)
    try:
        yield from overview(request, request.session.read(request.body))
    except NotModeled as error:
        yield unknown(error)
