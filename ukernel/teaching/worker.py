"""A process that answers requests, a line of JSON each, within limits on time, memory and size."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Timer
from typing import Any, Self

from ukernel.ir.errors import InvalidRequest, NotModeled, UkernelError
from ukernel.teaching.isolation import isolate

_SECONDS_TO_START = 120
_LONGEST_MESSAGE = 2000
_PR_SET_PDEATHSIG = 1
# The rest of the grader's environment may hold a hub's token, or a database's password.
_INHERITED = ("PATH", "HOME", "LD_LIBRARY_PATH", "SYSTEMROOT", "PYTHONHOME", "PYTHONUSERBASE")


class Worker:
    """Runs a module that calls `serve`. Nothing that comes back is trusted, even to be JSON."""

    def __init__(self, module: str, *arguments: str, seconds: float, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= {
            "PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in sys.path),
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
        )
        self.allow(_SECONDS_TO_START)
        try:
            # This reply can be trusted, as the process has seen no student's text yet.
            self.why_not_isolated = self.ask()
        except BaseException as error:
            self.close()
            if isinstance(error, UkernelError):
                raise NotModeled(f"the process {module} did not start.") from None
            raise
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        """For all further requests together. The time between them does not count."""
        self._allowed = self._left = seconds

    def ask(self, *request: object) -> Any:
        """Raises NotModeled at a limit, and InvalidRequest for a fault of the answer's own."""
        line = self._exchange(json.dumps(request).encode() + b"\n")
        if self._left <= 0:
            # A busy machine looks the same as an endless loop.
            raise NotModeled(f"the answer was stopped after {self._allowed:g} seconds.")
        if len(line) > self._most_bytes:
            raise NotModeled(f"the answer handed back more than {self._most_bytes:,} bytes.")
        try:
            reply = json.loads(line)
        except (ValueError, RecursionError):
            reply = None
        match reply:
            case {"result": result}:
                return result
            case {"wrong": str(message)}:
                raise InvalidRequest(shortened(message))
            case {"undecided": str(message)}:
                raise NotModeled(shortened(message))
        raise InvalidRequest("it ended its process, or wrote to the grader's pipe.")

    def _exchange(self, line: bytes) -> bytes:
        assert self._process.stdin and self._process.stdout
        start, watchdog = time.monotonic(), Timer(self._left, self._kill)
        watchdog.start()
        try:
            with suppress(OSError):
                self._process.stdin.write(line)
                self._process.stdin.flush()
            return self._process.stdout.readline(self._most_bytes + 1)
        finally:
            watchdog.cancel()
            watchdog.join()
            self._left -= time.monotonic() - start

    def _kill(self) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        if self._process.returncode is None:
            self._kill()
            with suppress(OSError):
                self._process.__exit__(None, None, None)
            self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def isolated_worker(
    module: str, *arguments: str, seconds: float, trusted: bool, most_bytes: int = 100_000
) -> Worker:
    """One that may be given a student's code. Raises NotModeled if there is no such thing here."""
    worker = Worker(module, *arguments, seconds=seconds, most_bytes=most_bytes)
    if worker.why_not_isolated and not trusted:
        worker.close()
        raise NotModeled(f"the answer was not run, since {worker.why_not_isolated}.")
    return worker


def why_not_isolated() -> str:
    """Why answers cannot be isolated on this machine, or else nothing."""
    try:
        with isolated_worker(__name__, seconds=0, trusted=True) as worker:
            return str(worker.why_not_isolated)
    except NotModeled as error:
        return error.message.rstrip(".")


def serve(
    answer: Callable[..., object], *, gigabytes: int, confine: Callable[[], str] | None = isolate
) -> None:
    """The worker's side. `confine` isolates it, or else says why it cannot."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    # A worker is killed, never interrupted. So the solver need not start a thread to listen.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        # So that it ends even if the grader is killed.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        for limit, most in ((resource.RLIMIT_AS, gigabytes << 30), (resource.RLIMIT_CORE, 0)):
            with suppress(ValueError):  # It is lower already.
                resource.setrlimit(limit, (most, most))
    why_not_isolated = confine() if confine else "none was asked for"
    for line in requests:
        request = json.loads(line)
        try:
            reply = {"result": answer(*request) if request else why_not_isolated}
        except NotModeled as error:
            reply = {"undecided": shortened(error.message)}
        except UkernelError as error:
            reply = {"wrong": shortened(error.message)}
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()


def shortened(text: str, most: int = _LONGEST_MESSAGE) -> str:
    """Cut the text, and drop any half of a surrogate pair: JSON can hold one, and UTF-8 cannot."""
    return text[:most].encode(errors="replace").decode() + " …" * (len(text) > most)


if __name__ == "__main__":
    serve(str, gigabytes=1)
