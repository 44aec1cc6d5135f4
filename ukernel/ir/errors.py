"""What can go wrong with a user's program or request, and where."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from types import UnionType
from typing import NamedTuple
from unicodedata import combining, east_asian_width

# Comparing two words takes quadratic time.
_LONGEST_WORD = 100


class Position(NamedTuple):
    """A place in the text as the user gave it. Both numbers start at 1."""

    line: int
    column: int


class UkernelError(Exception):
    """A problem that the user can mend. It is shown as a message, never as a traceback."""

    def __init__(self, message: str, position: Position | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.position = position
        self._quoted_line: str | None = None

    @property
    def line(self) -> int | None:
        return self.position.line if self.position else None

    def _quote(self, text: str) -> None:
        """Remember the offending line of `text`, to show it above a caret."""
        lines = text.split("\n")
        if self.position and self.position.line <= len(lines):
            line = lines[self.position.line - 1].rstrip("\r")
            # One space for a tab or whatever else cannot be seen, so that the caret lines up.
            self._quoted_line = "".join(each if each.isprintable() else " " for each in line)

    def __str__(self) -> str:
        if self.position is None:
            return self.message
        heading = f"line {self.position.line}: {self.message}"
        if self._quoted_line is None:
            return heading
        start = max(0, self.position.column - 80)
        before = self._quoted_line.ljust(self.position.column)[start : self.position.column - 1]
        caret = " " * sum(map(_columns_of, before)) + "^"
        return f"{heading}\n    {self._quoted_line[start : start + 120]}\n    {caret}"

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the Python stack."""
        return str(self).split("\n")


def _columns_of(character: str) -> int:
    return 0 if combining(character) else 2 if east_asian_width(character) in "WF" else 1


class InvalidProgram(UkernelError):
    """The text is not valid LLVM IR or MLIR."""


class NotModeled(UkernelError):
    """The program may well be valid, but it uses something whose meaning we do not model."""


class InvalidRequest(UkernelError):
    """A command or an argument names something that does not exist or does not fit."""


@contextmanager
def within_means() -> Iterator[None]:
    """Report it as NotModeled if Python runs out of memory or stack."""
    try:
        yield
    except (MemoryError, RecursionError):
        raise NotModeled("the program is too large, or nests too deeply, to go on with.") from None


def require_type(given: object, wanted: type | UnionType, rule: str) -> None:
    """`rule` says what is wanted, as in "check takes programs"."""
    if not isinstance(given, wanted):
        raise InvalidRequest(f"{rule}, but this is of type {type(given).__name__}.")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known word; or nothing."""
    if len(word) > _LONGEST_WORD:
        return ""
    known = sorted(known)
    nearest = [other for other in known if sorted(other) == sorted(word)]
    nearest += get_close_matches(word, known, n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
