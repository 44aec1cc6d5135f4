"""Code as listings: a program, and the difference between two."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import dropwhile

from ukernel.ir.nodes import Function
from ukernel.syntax import lines_of
from ukernel.syntax.lines import Line
from ukernel.views.document import CodeLine, Listing

MOST_LINES = 60
_CONTEXT = 2


def code_line(line: Line) -> CodeLine:
    """Numbered as in the user's text, which is what messages refer to."""
    position = line.subject.position if line.subject and not line.text.startswith("}") else None
    return CodeLine("  " * line.depth + line.text, position.line if position else None)


def lines_in(functions: Sequence[Function]) -> list[Line]:
    return [line for function in functions for line in lines_of(function) if line.text]


def listing(lines: Sequence[CodeLine]) -> Listing:
    """A long listing keeps only its first lines and the surroundings of those that are marked."""
    if len(lines) <= MOST_LINES:
        return Listing(lines)
    striking = [at for at, line in enumerate(lines) if line.mark not in ("", "dim")]
    near = [at + step for at in striking for step in range(-_CONTEXT, _CONTEXT + 1)]
    wanted = [0, len(lines) - 1, *near, *range(len(lines))]
    kept = sorted(list(dict.fromkeys(at for at in wanted if 0 <= at < len(lines)))[:MOST_LINES])
    shown = []
    for previous, at in zip([-1, *kept], kept, strict=False):
        if at > previous + 1:
            shown.append(CodeLine(f"  … {at - previous - 1} more lines", mark="dim"))
        shown.append(lines[at])
    return Listing(shown)


def program_listing(text: str) -> Listing:
    numbered = enumerate(text.rstrip().split("\n"), 1)
    lines = [CodeLine(line.rstrip(), number) for number, line in numbered]
    return listing(list(dropwhile(lambda line: not line.code, lines)))


def difference(source: Sequence[Function], target: Sequence[Function]) -> tuple[Listing, Listing]:
    """Both listings, with the lines that only one of them has marked."""
    before, after = ([code_line(line) for line in lines_in(side)] for side in (source, target))
    # A tool may have renamed every value, and that one is @src and the other @tgt is no news.
    renamed = not _names(source[0]) & _names(target[0])
    matcher = SequenceMatcher(None, _comparable(source, renamed), _comparable(target, renamed))
    for change, start, end, other_start, other_end in matcher.get_opcodes():
        if change != "equal":
            before[start:end] = [replace(line, mark="removed") for line in before[start:end]]
            after[other_start:other_end] = [
                replace(line, mark="added") for line in after[other_start:other_end]
            ]
    return listing(before), listing(after)


def _names(function: Function) -> set[str]:
    values = [*function.arguments] or [r for op in function.body.walk() for r in op.results]
    return set(map(repr, values))


def _comparable(functions: Sequence[Function], renamed: bool) -> list[str]:
    """The lines without the names that do not matter."""
    places = {repr(argument): f"%{at}" for at, argument in enumerate(functions[0].arguments)}
    lines = [
        "  " * line.depth + line.text.replace(f"{functions[0]}(", "@(")
        for line in lines_in(functions)
    ]
    if renamed:
        return [
            re.sub(r"%[\w.$#-]+", lambda name: places.get(name[0], "%"), line) for line in lines
        ]
    return lines
