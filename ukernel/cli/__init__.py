"""The command line: a thin layer over the Python API."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from ukernel.cli.arguments import parse_arguments
from ukernel.ir.errors import UkernelError
from ukernel.views import advice

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    advice.address(advice.TERMINAL)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    options = _start_process() if arguments is None else parse_arguments(list(arguments))
    try:
        return int(options.command(options))
    except UkernelError as error:
        from ukernel.cli.common import complain

        return complain(error, getattr(options, "file", None))
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        # Python would otherwise complain again when it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


def _start_process() -> Namespace:
    """Import the command as cheaply as a process that is ours alone can."""
    # NumPy would start a thread per core for linear algebra, which only a notebook might use.
    if sys.argv[1:2] != ["lab"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What is imported lasts to the end, so the collector need not look at it, then or now.
    gc.disable()
    options = parse_arguments(sys.argv[1:])
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    return options
