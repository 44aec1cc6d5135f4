"""What can go wrong with a user's program or request, and where."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from types import UnionType
from typing import NamedTuple, Protocol
from unicodedata import combining, east_asian_width

from ukernel.ir.source import SourceLocation

# Comparing two words takes quadratic time.
_LONGEST_WORD = 100


class Position(NamedTuple):
    """A place in the text as the user gave it. Both numbers start at 1."""

    line: int
    column: int

    @property
    def source(self) -> SourceLocation | None:
        """What the IR here was compiled from, if debug info says."""
        return None

    def compiled_from(self, source: SourceLocation) -> "Position":
        position = _CompiledPosition(*self)
        position.location = source
        return position

    @property
    def as_written(self) -> "Position":
        """The place in the C, if the user wrote C and not this IR."""
        if (source := self.source) and source.file.text and source.line:
            return Position(source.line, max(source.column, 1))
        return self

    @property
    def place(self) -> str:
        """For a message: "line 7"; "a.c:3" in C; or "line 7, a.c:3" in IR with debug info."""
        if self.source is None:
            return f"line {self.line}"
        return str(self.source) if self.source.file.text else f"line {self.line}, {self.source}"


class _CompiledPosition(Position):
    location: SourceLocation

    @property
    def source(self) -> SourceLocation:
        return self.location

    # Two programs may have different C at one line of their IR.
    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and getattr(other, "source", None) is self.source

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Position.__hash__


class _Positioned(Protocol):
    @property
    def position(self) -> Position | None: ...


def source_of(subject: _Positioned) -> SourceLocation | None:
    return subject.position.source if subject.position else None


class UkernelError(Exception):
    """A problem that the user can mend. It is shown as a message, never as a traceback."""

    def __init__(self, message: str, position: Position | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.position = position
        self._quoted_line: str | None = None

    @property
    def line(self) -> int | None:
        return self.position.as_written.line if self.position else None

    def _quote(self, text: str) -> None:
        """Remember the offending line of `text`, to show it above a caret."""
        source = source_of(self)
        lines = ((source and source.line and source.file.text) or text).split("\n")
        if self.line and self.line <= len(lines):
            line = lines[self.line - 1].rstrip("\r")
            # One space for a tab or whatever else cannot be seen, so that the caret lines up.
            self._quoted_line = "".join(each if each.isprintable() else " " for each in line)

    def __str__(self) -> str:
        if self.position is None:
            return self.message
        heading = f"{self.position.place}: {self.message}"
        if self._quoted_line is None:
            return heading
        column = self.position.as_written.column
        start = max(0, column - 80)
        before = self._quoted_line.ljust(column)[start : column - 1]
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
