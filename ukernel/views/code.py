"""Code as listings: a program, and a diff of two, side by side or unified."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import dropwhile, pairwise

from ukernel.ir.nodes import Function, Op, Value
from ukernel.syntax import lines_of
from ukernel.syntax.lines import Line
from ukernel.views.document import CodeLine, Document, Listing, Paragraph

MOST_LINES = 60
# How many lines a long listing keeps on each side of a marked one.
_CONTEXT = 2
# A function of up to so many lines is shown whole in a unified diff.
_SHORT = 8


def code_line(line: Line) -> CodeLine:
    """Numbered as in the user's text, which is what messages refer to."""
    position = line.subject.position if line.subject and not line.text.startswith("}") else None
    return CodeLine("  " * line.depth + line.text, position.line if position else None)


def lines_in(functions: Sequence[Function]) -> list[Line]:
    return [line for function in functions for line in lines_of(function) if line.text]


def listing(lines: Sequence[CodeLine], most: int = MOST_LINES) -> Listing:
    """A long listing keeps only its first lines and the surroundings of those that are marked."""
    if len(lines) <= most:
        return Listing(lines)
    striking = [at for at, line in enumerate(lines) if line.mark not in ("", "dim")]
    near = [at + step for at in striking for step in range(-_CONTEXT, _CONTEXT + 1)]
    wanted = [0, len(lines) - 1, *near, *range(len(lines))]
    kept = sorted(list(dict.fromkeys(at for at in wanted if 0 <= at < len(lines)))[:most])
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
    sides = lines_in(source), lines_in(target)
    # If a tool has renamed every value, compare the lines without their names.
    renamed = not _names(source[0]) & _names(target[0])
    texts = _comparable(source, renamed), _comparable(target, renamed)
    # Match labels and branches first. Then a hoisted op is shown to move, and not its loop.
    framing = [[at for at, line in enumerate(side) if _is_frame(line)] for side in sides]
    frame = _matches(texts, framing)
    matched = list(frame)
    for starts, ends in pairwise([(-1, -1), *frame, (len(sides[0]), len(sides[1]))]):
        matched += _matches(texts, [range(a + 1, b) for a, b in zip(starts, ends, strict=True)])

    def marked(side: int, mark: str) -> Listing:
        same = {pair[side] for pair in matched}
        lines = enumerate(map(code_line, sides[side]))
        return listing([line if at in same else replace(line, mark=mark) for at, line in lines])

    return marked(0, "removed"), marked(1, "added")


def _is_frame(line: Line) -> bool:
    if isinstance(line.subject, Op):
        return line.subject.is_terminator or bool(line.subject.regions)
    return not isinstance(line.subject, Value)


def _matches(
    texts: Sequence[Sequence[str]], places: Sequence[Sequence[int]]
) -> list[tuple[int, int]]:
    """Diff the lines at these indices of the two texts, and give the pairs that are equal."""
    ours, theirs = ([text[at] for at in some] for text, some in zip(texts, places, strict=True))
    blocks = SequenceMatcher(None, ours, theirs).get_matching_blocks()
    return [(places[0][a + n], places[1][b + n]) for a, b, size in blocks for n in range(size)]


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
    if not renamed:
        return lines
    return [re.sub(r"%[\w.$#-]+", lambda name: places.get(name[0], "%"), line) for line in lines]


def changed_code(source: Sequence[Function], target: Sequence[Function]) -> Document:
    """A unified diff, which leaves more room in an explorer than two listings do."""
    before, after = ([code_line(line) for line in lines_in(side)] for side in (source, target))
    matcher = SequenceMatcher(None, [line.code for line in before], [line.code for line in after])
    lines: list[CodeLine] = []
    for group in matcher.get_grouped_opcodes(1 if len(before) > _SHORT else _SHORT):
        lines += [CodeLine("  …", mark="dim")] if lines else []
        for change, start, end, other_start, other_end in group:
            if change != "equal":
                lines += (replace(line, mark="removed") for line in before[start:end])
            mark = "" if change == "equal" else "added"
            lines += (replace(line, mark=mark) for line in after[other_start:other_end])
    return [listing(lines)] if lines else [Paragraph(["The code has not changed."])]
