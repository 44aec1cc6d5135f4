"""Steps through a written answer, past all that does not change its meaning."""

import re
from collections.abc import Callable
from typing import TypeVar

from ukernel.ir.errors import InvalidRequest
from ukernel.syntax.pasted import in_plain_characters, with_plain_line_ends

T = TypeVar("T")

_ALIKE = str.maketrans(
    {"‘": "'", "’": "'", "…": "...", "⟨": "<", "⟩": ">", "，": ",", "\t": " ", "\ufe0f": ""}
)
# Fences, lines that are comments, and the bullets of a list.
_LAYOUT = re.compile(r"(?m)^ *+(?:```\w*+ *+$|;.*|[-*•>] |\d[.)] (?=[^\d]))")
# Markdown's marks, and the signs that a view puts before a word.
_SPACE = re.compile(r"(?:[ `⚠■]|\*\*)*+")
# A hyphen before just one word may be a subtraction, so it begins no comment.
_COMMENT = re.compile(r"(?://|#|--|—|- (?=[a-zA-Z']+ [a-zA-Z])).*|/\*.*?\*/")
# A reason or a condition in words. It ends where another alternative begins.
_REASON = r"""(?:,\ *)?(?:because|since|due\ to|if|when|as\ the|i\.e\.)\b
    (?:(?!;|,?\ (?:or\ |and\ |else\ |otherwise\ )+(?:returns?|ub|undefined)\b
        |,\ (?:or|else|otherwise|returns?)\b).)*"""
_MOST_DEPTH, _MOST_QUOTED = 32, 40


class Impossible(InvalidRequest):
    """The answer was understood, and cannot be right. Any other error says that it was not."""


class Scanner:
    """Patterns are verbose regular expressions. They ignore case, and match only whole words."""

    def __init__(self, answer: str, advice: str) -> None:
        plain = in_plain_characters(with_plain_line_ends(answer)).translate(_ALIKE)
        self.text, self.at = _LAYOUT.sub("", plain), 0
        # How to write such an answer, for someone whose own cannot be read.
        self.advice = advice

    def sees(self, pattern: str) -> re.Match[str] | None:
        self._skip()
        return re.compile(rf"(?ix)(?:{pattern})(?!(?<=\w)\w)").match(self.text, self.at)

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := self.sees(pattern):
            self.at = found.end()
        return found

    def need(self, pattern: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise self.stuck()

    def attempt(self, rule: Callable[[], T]) -> T | None:
        """What the rule reads. If it fails, the scanner stays where it was."""
        start = self.at
        try:
            return rule()
        except InvalidRequest:
            self.at = start
            return None

    @property
    def is_done(self) -> bool:
        return bool(self.sees(r"\Z"))

    def stuck(self) -> InvalidRequest:
        self._skip()
        before = self.text[: self.at].strip().rpartition("\n")[2][-_MOST_QUOTED:]
        rest = self.text[self.at :].partition("\n")[0].strip()[:_MOST_QUOTED]
        if rest.startswith("?"):
            return InvalidRequest("put your answer in place of each ?.")
        what = f'"{rest}" was not understood' if rest else "something is missing"
        where = f', after "{before}"' if before else ""
        return InvalidRequest(f"{what}{where}. {self.advice}")

    def skip_remarks(self) -> None:
        """After a complete statement, as in "UB (division by zero)" or "5, because it wraps"."""
        while self.take(_REASON) or (self.sees(r"\((?!\ *(?:or|and)\b)") and self._skip_note()):
            pass

    def each(self, statement: Callable[[], T], opening: str) -> list[T]:
        """The whole answer, as a list of statements. `opening` is how one of them begins.

        A semicolon may begin another statement, or a comment as in LLVM IR, and so may a period.
        What follows one is a comment if it neither reads as a statement nor begins like one.
        """

        def sentence() -> list[T]:
            found = [statement()]
            while True:
                self.skip_remarks()
                is_parted = self.take(r"(?:[ ,&]|(?:or|and|else|otherwise)\b)+")
                if self.sees(r"[\n;!]|\.(?!\.)|\Z"):
                    return found
                if not is_parted and not self.sees(opening):
                    raise self.stuck()
                found.append(statement())

        found: list[T] = []
        while True:
            gap = self.need(r"(?:[\n\ ,;!]|\.(?!\.)|(?:or|and|else|otherwise)\b)*")[0]
            if self.is_done:
                break
            is_apart = self.text[: self.at - len(gap)].endswith(" ") and gap.startswith(";")
            if not gap.rstrip(" ").endswith((";", ".")) or (self.sees(opening) and not is_apart):
                found += sentence()
            elif more := self.attempt(sentence):
                found += more
            else:
                self.need(".*")
        if not found:
            raise self.stuck()
        return found

    def require_shallow(self) -> None:
        before = self.text[: self.at]
        if sum(map(before.count, "([{<")) - sum(map(before.count, ")]}>")) > _MOST_DEPTH:
            raise InvalidRequest("the brackets nest too deeply.")

    def _skip(self) -> None:
        while True:
            space = _SPACE.match(self.text, self.at)
            self.at = space.end() if space else self.at
            if not (comment := _COMMENT.match(self.text, self.at)):
                return
            self.at = comment.end()

    def _skip_note(self) -> bool:
        depth = 0
        for at, character in enumerate(self.text[self.at :], self.at + 1):
            depth += (character == "(") - (character == ")")
            if not depth:
                self.at = at
                return True
        return False


def words(text: str) -> str:
    """A pattern for this phrase, with its words joined in any way: no-effects, NoEffects."""
    return r"[-_:,(\ ]*".join(map(re.escape, re.findall(r"[^\W_]+", text)))
