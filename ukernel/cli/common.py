"""What the commands share: reading files, reporting problems, and exit statuses."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ukernel.api.files import read_text
from ukernel.api.loading import from_file, load
from ukernel.api.program import Program
from ukernel.ir.errors import InvalidRequest, NotModeled, UkernelError
from ukernel.views.text import printable

# From the most to the least important.
EXIT_STATUS = {"error": 2, "wrong": 1, "unknown": 3, "refines": 0}


def exit_status(verdicts: Iterable[str]) -> int:
    found = set(verdicts)
    return next((status for verdict, status in EXIT_STATUS.items() if verdict in found), 0)


def verdict_of(error: UkernelError) -> str:
    return "unknown" if isinstance(error, NotModeled) else "error"


def complain(error: UkernelError, file: str | None) -> int:
    print(complaint(error, file), file=sys.stderr)
    return EXIT_STATUS[verdict_of(error)]


def complaint(error: UkernelError, file: str | None) -> str:
    # A place in C names its file itself.
    where = f"{file}: " if file and error.line and str(error).startswith("line ") else ""
    message = f"{verdict_of(error)}: {where}{error}"
    return "\n".join(map(printable, message.split("\n")))


def error_record(error: UkernelError, file: str) -> dict[str, Any]:
    record = {"file": file, "verdict": verdict_of(error), "reason": error.message}
    place = error.position and error.position.as_written
    return record | ({"line": place.line, "column": place.column} if place else {})


def read(file: str, options: Namespace, more_flags: Sequence[str] = ()) -> Program:
    """The program in a file, or on standard input for "-", as the options want it."""
    flags = [*options.c_flags, *more_flags]
    if file == "-":
        program = from_file(_standard_input(), Path("stdin"), flags)
    else:
        program = load(file, flags=flags)
    # In a folder, or beside a file of C, there may well be files that the flags are not meant for.
    is_alone = getattr(options, "file", None) or [options.source, options.target] == [file, None]
    if program._compiled is None and (more_flags or (flags and is_alone)):
        raise InvalidRequest(f"{flags[-1]} is a flag for C, and {file} is not C.")
    for warning in program.warnings:
        print(printable(warning), file=sys.stderr)
    program = program[options.function] if options.function else program
    return program if getattr(options, "narrow", None) is None else program.narrow(options.narrow)


def _standard_input() -> str:
    if sys.stdin is None:
        raise InvalidRequest("standard input is closed.")
    try:
        return read_text(sys.stdin.buffer)
    except OSError as error:
        raise InvalidRequest(f"standard input cannot be read: {error.strerror}.") from None


def settings(options: Namespace) -> dict[str, Any]:
    """The keyword arguments that `behaviors` and `check` take."""
    return {
        "inputs": options.input,
        "semantics": options.semantics,
        "engine": options.engine,
        "effort": options.effort,
    }
