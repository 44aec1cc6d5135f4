"""Compiles a student's C in isolation.

The program is never run, but compiling is not harmless: `#include` and `#embed` read files, and a
few macros can keep clang busy for hours. So clang is started by a worker that has given up its
rights, and inherits the worker's limits.
"""

import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ukernel.frontends.clang import HEADERS, Compiler, find_compiler, run_afresh
from ukernel.frontends.store import Job, Output
from ukernel.ir.errors import InvalidRequest, NotModeled
from ukernel.teaching.isolation import isolate_with_program
from ukernel.teaching.worker import isolated_worker, serve

_MOST_BYTES = 1_000_000


def run_isolated_clang(
    arguments: Sequence[str],
    text: str,
    name: str,
    folder: Path | None = None,
    *,
    seconds: float,
    trusted: bool = False,
) -> Output:
    """As `run_clang`, but no folder is searched."""
    find_compiler()  # Say that there is none, and not that a worker failed to start.
    with (
        tempfile.TemporaryDirectory(prefix="ukernel-") as scratch,
        isolated_worker(
            __name__,
            scratch,
            str(seconds),
            seconds=seconds,
            trusted=trusted,
            most_bytes=_MOST_BYTES,
        ) as worker,
    ):
        match worker.ask(list(arguments), text, name):
            case [bool(succeeded), str(printed), str(messages)]:
                return Output(succeeded, printed, messages)
    raise InvalidRequest("clang wrote to the grader's pipe.")


def _compile(compiler: Compiler, arguments: list[str], text: str, name: str) -> list[object]:
    try:
        output = run_afresh(Job(tuple(arguments), text, name), compiler=compiler)
    except MemoryError:
        raise NotModeled("clang printed more than the grader reads.") from None
    if not output.succeeded and "out of memory" in output.messages.lower():
        raise NotModeled("clang ran out of memory.")
    return [output.succeeded, output.printed, output.messages]


if __name__ == "__main__":
    tempfile.tempdir = sys.argv[1]
    compiler = find_compiler()
    clang = Path(compiler.command[0])
    # Python can import nothing once it is isolated, so it does the whole job once before.
    _compile(compiler, [], "", "empty.c")
    confine = partial(isolate_with_program, clang, HEADERS, Path(sys.argv[1]), float(sys.argv[2]))
    serve(partial(_compile, compiler), gigabytes=1, confine=confine)
