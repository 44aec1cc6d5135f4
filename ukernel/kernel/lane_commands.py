"""The commands about lanes."""

from __future__ import annotations

from collections.abc import Iterator

from ukernel.api.convergence import draw_lanes
from ukernel.kernel.requests import Request, one_input_in
from ukernel.kernel.table import command
from ukernel.views.drawn import Drawn


@command(
    "%lanes [INPUT] [PROGRAM]",
    *("--after", "--semantics", "--traits"),
    example="%lanes x=1 --after sink:no-rule",
)
def lanes(request: Request) -> Iterator[Drawn]:
    """Draw who meets at each convergent op; of @src and @tgt, or with --after, side by side."""
    program = request.take_program()
    names = request.listed("--after")
    after = program.apply(request.passes(*names), traits=request.traits) if names else None
    input = one_input_in(" ".join(request.words))
    yield draw_lanes(
        program, after, input=input, semantics=request.run_options(program)["semantics"]
    )


@command("%uniformity [PROGRAM]", example="%uniformity @src")
def uniformity(request: Request) -> Iterator[Drawn]:
    """Show which values are certain to be the same in all lanes, and where lanes may part."""
    program = request.take_program()
    request.allow_words(0)
    yield from (program[name].uniformity() for name in program._roots)
