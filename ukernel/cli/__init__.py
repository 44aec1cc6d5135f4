"""The command line: a thin layer over the Python API."""

from __future__ import annotations

import atexit
import errno
import gc
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from ukernel.cli.arguments import parse_arguments
from ukernel.collector import spare_what_is_loaded
from ukernel.interrupts import take_over
from ukernel.ir.errors import UkernelError, within_means
from ukernel.views import advice

_ERROR, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


@advice.addressing(advice.TERMINAL)
def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        # This lasts until the process ends, so that a second interrupt adds no traceback.
        take_over(within=[_run.__code__])
    _write_utf8()
    try:
        options = _start_process() if arguments is None else parse_arguments(list(arguments))
        return _run(options)
    except ImportError as error:
        print(f"error: {error}\nRun `ukernel doctor` to see how to mend this.", file=sys.stderr)
        return _ERROR
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except OSError as error:
        if not _is_closed_pipe(error):
            raise
        # Python would otherwise complain again when it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


def _run(options: Namespace) -> int:
    try:
        with within_means():
            return int(options.command(options))
    except UkernelError as error:
        from ukernel.cli.common import complain

        return complain(error, getattr(options, "file", None))


def _write_utf8() -> None:
    """On Windows, output that is redirected would be in a code page that lacks our symbols."""
    encoding = None if os.environ.get("PYTHONIOENCODING") else "utf-8"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return on_windows or isinstance(error, BrokenPipeError)


def _start_process() -> Namespace:
    """Import the command as cheaply as a process that is ours alone can."""
    # NumPy would start a thread per core for linear algebra, which only a notebook might use.
    if sys.argv[1:2] != ["lab"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    options = parse_arguments(sys.argv[1:])
    spare_what_is_loaded()
    atexit.register(gc.freeze)
    return options
