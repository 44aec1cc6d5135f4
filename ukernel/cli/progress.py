"""A line on the terminal that says how far a long command has come.

It appears after a second, is erased before anything else is written, and leaves no trace. It is
never written to a pipe or a file.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from threading import Event, RLock, Thread
from typing import Any, TextIO, cast

from ukernel.engines.budget import progress

_QUIET_SECONDS, _SECONDS_BETWEEN_DRAWINGS = 1.0, 0.2
_BAR = 20


@contextmanager
def progress_line() -> Iterator[None]:
    """Standard error must be a terminal."""
    line = _Line(sys.stderr.fileno())
    # A thread, because one step of the work may be long, as a question to Z3 is.
    Thread(target=line.keep_drawn, daemon=True).start()
    listener = progress.set(line.report)
    out, errors = (cast(TextIO, _BelowTheLine(each, line)) for each in (sys.stdout, sys.stderr))
    # What goes into a pipe may well reach the terminal, but not what goes into a file.
    may_be_seen = sys.stdout.isatty() or not sys.stdout.seekable()
    try:
        with redirect_stdout(out if may_be_seen else sys.stdout), redirect_stderr(errors):
            yield
    finally:
        progress.reset(listener)
        line.close()


class _Line:
    def __init__(self, terminal: int) -> None:
        self._terminal, self._began = terminal, time.monotonic()
        self._state, self._shown = ("Working", 0.0), ""
        self._is_closed, self._lock, self._process = Event(), RLock(), os.getpid()
        self._is_due = False
        # Someone has written half a line, which must not be drawn over.
        self._is_in_the_way = False

    def report(self, task: str, fraction: float) -> None:
        # When one task is done, nothing is known of the next.
        self._state = (task, fraction) if fraction < 1 else ("Working", 0)

    def keep_drawn(self) -> None:
        pause = _QUIET_SECONDS
        with suppress(OSError):
            while not self._is_closed.wait(pause):
                with self._lock:
                    self._is_due = not self._is_closed.is_set()
                    if self._is_due and not self._is_in_the_way:
                        self._draw(self._text())
                pause = _SECONDS_BETWEEN_DRAWINGS

    def write(self, text: str, stream: TextIO) -> int:
        # A forked worker has the lock as it was, but not the thread that would release it.
        if os.getpid() != self._process or not text:
            return stream.write(text)
        with self._lock:
            self._draw("")
            self._is_in_the_way = not text.endswith("\n")
            count = stream.write(text)
            if self._is_due and not self._is_in_the_way and stream.isatty():
                stream.flush()
                self._draw(self._text())
            return count

    def close(self) -> None:
        self._is_closed.set()
        with self._lock:
            self._is_due = False
            self._draw("")

    def _text(self) -> str:
        task, fraction = self._state
        bar = f" [{'#' * int(fraction * _BAR):{_BAR}}] {fraction:.0%}" if fraction else ""
        text = f"{task}{bar}, {time.monotonic() - self._began:.0f} s"
        # A line that wraps cannot be erased.
        return text[: (os.get_terminal_size(self._terminal).columns or 80) - 1]

    def _draw(self, text: str) -> None:
        """With no escape codes, so that any terminal will do."""
        if text != self._shown:
            os.write(self._terminal, f"\r{text.ljust(len(self._shown))}\r".encode())
            self._shown = text


class _BelowTheLine:
    """A stream that has the line erased before each write."""

    def __init__(self, stream: TextIO, line: _Line) -> None:
        self._stream, self._line = stream, line

    def write(self, text: str) -> int:
        return self._line.write(text, self._stream)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
