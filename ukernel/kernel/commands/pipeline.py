"""The command %pipeline."""

from collections.abc import Iterator

from ukernel.kernel.command import Request, command
from ukernel.views.drawn import Drawn

LEVELS = ("-O1", "-O2", "-O3", "-Os", "-Oz")


@command(
    "%pipeline [-O2] [PROGRAM]",
    *("--input", "--semantics", "--effort", "--as"),
    keywords=lambda: LEVELS,
    example="%pipeline -O1 @f",
)
def pipeline(request: Request) -> Iterator[Drawn]:
    """Run LLVM's real optimizer on C or LLVM IR, and judge each step that changes the code.

    It shows the unoptimized and the optimized outcome, and the step at which they part, with its
    diff and the UB that allows it. `--as` keeps the optimized program, and `%explore pipeline`
    steps along it all.
    """
    from ukernel.pipeline.result import check_pipeline

    level = request.take_level()
    program = request.only_program()
    options = request.run_options(program[program._roots[0]] if program.functions else program)
    found = check_pipeline(
        program,
        level,
        inputs=options["inputs"],
        semantics=options["semantics"],
        effort=options["effort"],
    )
    if "--as" in request.options:
        request.session.assign(request.options["--as"], found.optimized)
    yield found
