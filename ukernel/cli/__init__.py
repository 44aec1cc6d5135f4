"""The command line: a thin layer over the Python API."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from ukernel.cli.arguments import parse_arguments
from ukernel.cli.common import complain
from ukernel.ir.errors import UkernelError
from ukernel.views import advice

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    advice.address(advice.TERMINAL)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    options = parse_arguments(sys.argv[1:] if arguments is None else list(arguments))
    try:
        return int(options.command(options))
    except UkernelError as error:
        return complain(error, getattr(options, "file", None))
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        # Python would otherwise complain again when it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
