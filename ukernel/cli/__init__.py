"""The command line: a thin layer over the Python API."""

import atexit
import errno
import gc
import io
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from ukernel.cli.arguments import parse_arguments
from ukernel.collector import spare_what_is_loaded
from ukernel.interrupts import take_over
from ukernel.ir.errors import UkernelError, within_means
from ukernel.views import advice

_ERROR, _INTERRUPTED = 2, 130


@advice.addressing(advice.TERMINAL)
def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        # This lasts until the process ends, so that a second interrupt adds no traceback.
        take_over(within=[_run.__code__])
    _write_utf8()
    try:
        with _delivered():
            options = _start_process() if arguments is None else parse_arguments(list(arguments))
            with _showing_progress(options):
                return _run(options)
    except ImportError as error:
        print(f"error: {error}\nRun `ukernel doctor` to see how to mend this.", file=sys.stderr)
        return _ERROR
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except OSError as error:
        return _give_up(error)
    except Exception:
        if arguments is not None:
            raise
        # Left to Python, a fault of ours would exit with the status of `wrong`.
        sys.excepthook(*sys.exc_info())
        return _ERROR


def _run(options: Namespace) -> int:
    try:
        with within_means():
            return int(options.command(options))
    except UkernelError as error:
        from ukernel.cli.common import complain

        return complain(error, getattr(options, "file", None))


def _showing_progress(options: Namespace) -> AbstractContextManager[None]:
    if not (options.shows_progress and sys.stderr and sys.stderr.isatty()):
        return nullcontext()
    from ukernel.cli.progress import progress_line

    return progress_line()


def _write_utf8() -> None:
    """On Windows, output that is redirected would be in a code page that lacks our symbols."""
    encoding = None if os.environ.get("PYTHONIOENCODING") else "utf-8"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")


def _give_up(error: OSError) -> int:
    """For a full disk, a closed pipe and the like. Standard error may be no better off."""
    what = f"{error.filename} cannot be used" if error.filename else "the output cannot be written"
    with suppress(OSError):
        print(f"error: {what}: {error.strerror or error}.", file=sys.stderr)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Python would otherwise complain again when it flushes on the way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return _ERROR


@contextmanager
def _delivered() -> Iterator[None]:
    """No command succeeds until its output has been written."""
    if sys.stdout is None:
        raise OSError(errno.EBADF, "Standard output is closed")
    try:
        yield
    finally:
        sys.stdout.flush()


def _start_process() -> Namespace:
    """Parse the arguments, with tricks for a fast start that suit only a process of our own."""
    # NumPy would start a thread per core for linear algebra, which only a notebook might use.
    if sys.argv[1:2] != ["lab"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    options = parse_arguments(sys.argv[1:])
    options.is_own_process = True
    spare_what_is_loaded()
    atexit.register(gc.freeze)
    return options
