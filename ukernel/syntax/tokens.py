"""A cursor over the tokens of a text, for recursive-descent readers of any language."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar
from unicodedata import name

from ukernel.ir.errors import InvalidProgram, NotModeled, Position

T = TypeVar("T")

END = "end"
BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}


@dataclass(slots=True, unsafe_hash=True)
class Token:
    """`kind` names the group of the pattern that matched. The last token is of kind END."""

    kind: str
    text: str
    line: int
    column: int
    offset: int

    @property
    def position(self) -> Position:
        return Position(self.line, self.column)

    @property
    def end(self) -> int:
        return self.offset + len(self.text)

    def invalid(self, message: str) -> InvalidProgram:
        return InvalidProgram(message, self.position)

    def not_modeled(self, message: str) -> NotModeled:
        return NotModeled(message, self.position)

    def __str__(self) -> str:
        if self.kind == END:
            return "the end of the text"
        return f"'{self.text}'" if len(self.text) <= 40 else f"'{self.text[:37]}...'"


def tokenize(pattern: re.Pattern[str], text: str) -> list[Token]:
    """Split a text by a pattern that has a named group for each kind of token.

    The group named `skip` matches spaces and comments. No group may match the empty string.
    A pattern that also lets a space come before the groups needs far fewer matches.
    """
    tokens = []
    line, line_start, offset = 1, 0, 0
    for match in iter(pattern.scanner(text).match, None):  # type: ignore[attr-defined]
        kind = match.lastgroup
        start, offset = match.span(kind)
        matched = text[start:offset]
        if kind != "skip":
            tokens.append(Token(kind, matched, line, start - line_start + 1, start))
        if "\n" in matched:
            line += matched.count("\n")
            line_start = start + matched.rindex("\n") + 1
    if offset < len(text):
        raise InvalidProgram(why_no_token(text, offset), Position(line, offset - line_start + 1))
    # An error at the end points just past the last token, not at the blank lines after it.
    last = tokens[-1] if tokens else Token(END, "", 1, 1, 0)
    return [*tokens, Token(END, "", last.line, last.column + len(last.text), last.end)]


def why_no_token(text: str, offset: int) -> str:
    """Why no token begins here."""
    character = text[offset]
    if text.startswith(('"', '%"', '@"'), offset):
        return "this quotation mark is never closed."
    if text.startswith((";", "//", "# "), offset):
        return "a comment begins with ; in LLVM IR and SPIR-V assembly, and with // in MLIR."
    if text.startswith(("&lt;", "&gt;", "&quot;"), offset):
        return "this is an escape of HTML. Copy the code from the page, not from its source."
    if character in "%@^" and not text[offset + 1 : offset + 2].isascii():
        character = text[offset + 1]
    if character == "\ufffd":
        return "this character could not be decoded. Save the file as UTF-8."
    if character.isascii():
        return f"the character {character!r} cannot stand here."
    message = f"the character {character!r} ({name(character, 'unnamed').lower()}) can stand only"
    return f"{message} in a comment or between quotation marks."


class Tokens:
    """The tokens of a text, and how far a reader has come. `current` is the next to be read."""

    def __init__(self, pattern: re.Pattern[str], text: str) -> None:
        self.text = text
        self._tokens = tokenize(pattern, text)
        self._as_written = self._tokens
        self._index = 0
        self.current = self._tokens[0]
        # A reader clears this when it takes something that today's tools would refuse.
        self.is_standard = True

    def respell(self, today: Callable[[Token, Token], str | None]) -> None:
        """`today` is given each token and the next, and may give another text for the first."""
        self._tokens = list(self._as_written)
        for index, (token, following) in enumerate(pairwise(self._as_written)):
            if text := today(token, following):
                self._tokens[index] = replace(token, text=text)
                self.is_standard = False
        self.rewind(self._index)

    @property
    def at_end(self) -> bool:
        return self.current.kind == END

    @property
    def at_line_start(self) -> bool:
        return self._index == 0 or self.current.line > self.previous.line

    @property
    def at_arrow(self) -> bool:
        """At the `=>` that parts two runs of bare instructions."""
        return self.at("=") and self.peek(1).text == ">"

    @property
    def previous(self) -> Token:
        return self._tokens[max(self._index - 1, 0)]

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._index + ahead, len(self._tokens) - 1)]

    def next(self) -> Token:
        """Take the current token. At the end, this gives the END token again and again."""
        token = self.current
        if token.kind != END:
            self._index += 1
            self.current = self._tokens[self._index]
        return token

    def at(self, text: str) -> bool:
        return self.current.text == text

    def accept(self, text: str) -> Token | None:
        return self.next() if self.current.text == text else None

    def accept_kind(self, kind: str) -> Token | None:
        return self.next() if self.current.kind == kind else None

    def expect(self, text: str) -> Token:
        if self.current.text != text:
            raise self.expected(f"'{text}'")
        return self.next()

    def expect_all(self, *texts: str) -> None:
        for text in texts:
            self.expect(text)

    def require(self, text: str) -> None:
        """Like `expect`, but the token is left to be read."""
        if self.current.text != text:
            raise self.expected(f"'{text}'")

    def expect_kind(self, kind: str, what: str) -> Token:
        """`what` describes the kind to the user, as in "a number"."""
        if self.current.kind != kind:
            raise self.expected(what)
        return self.next()

    def expected(self, what: str, advice: str = "") -> InvalidProgram:
        """The error to raise when the current token is not `what`."""
        message = f"expected {what}, but found {self.current}.{advice}"
        return InvalidProgram(message, self.current.position)

    def mark(self) -> int:
        return self._index

    def rewind(self, mark: int) -> None:
        self._index = mark
        self.current = self._tokens[mark]

    @property
    def last_mark(self) -> int:
        return len(self._tokens) - 1

    def marks_of(self, texts: Container[str], before: str) -> list[int]:
        """Where the tokens stand that have one of these texts, or that `before` follows."""
        pairs = enumerate(pairwise(self._tokens))
        return [at for at, (one, after) in pairs if one.text in texts or after.text == before]

    def since(self, mark: int) -> list[Token]:
        return self._tokens[mark : self._index]

    def text_since(self, mark: int) -> str:
        """The text from the token at `mark` to the last one taken, with the spaces it has."""
        pieces: list[str] = []
        for index in range(mark, self._index):
            token = self._tokens[index]
            gap = self.text[self._as_written[index - 1].end : token.offset] if pieces else ""
            pieces.append(gap + token.text)
        return "".join(pieces)

    def until(self, closing: str) -> Iterator[int]:
        """Count the items of a list with commas, while the caller reads each. Takes `closing`."""
        count = 0
        while not self.accept(closing):
            if count and not self.accept(","):
                raise self.expected(f"',' or '{closing}'")
            yield count
            count += 1

    def bracketed(self, opening: str, read_item: Callable[[], T]) -> list[T]:
        """Read a list such as `(a, b, c)`, which may be empty."""
        self.expect(opening)
        return [read_item() for _ in self.until(BRACKETS[opening])]

    def enclosed(self, opening: str, read_item: Callable[[], T]) -> T:
        """Read one item in brackets, such as `(a)`."""
        self.expect(opening)
        item = read_item()
        self.expect(BRACKETS[opening])
        return item

    def separated(self, read_item: Callable[[], T]) -> list[T]:
        """Read one or more items with commas between them."""
        items = [read_item()]
        while self.accept(","):
            items.append(read_item())
        return items

    def skip_group(self) -> None:
        """Skip the opening bracket at the cursor, and all up to and including its partner."""
        if self.current.text not in BRACKETS:
            raise self.expected("an opening bracket")
        open_brackets = [self.next()]
        while open_brackets:
            innermost = open_brackets[-1]
            if self.at_end:
                raise innermost.invalid(f"this {innermost} is never closed.")
            if self.current.text in BRACKETS:
                open_brackets.append(self.current)
            elif self.at(BRACKETS[innermost.text]):
                open_brackets.pop()
            elif self.current.text in (")", "]", "}"):  # A stray > may be a comparison.
                raise self.expected(f"'{BRACKETS[innermost.text]}'")
            self.next()


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())
