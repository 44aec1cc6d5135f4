"""Listings of the C that a program was compiled from, with its IR a click away."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Function, Module, Op
from ukernel.ir.promises import find
from ukernel.ir.source import SourceFile
from ukernel.syntax.lines import Line
from ukernel.views.code import difference, lines_in, listing, program_listing
from ukernel.views.document import CodeLine, Document, Fold, Listing, Paragraph, SideBySide

SHOW_IR = "The LLVM IR"
_MOST_IR_LINES = 200
# These tell a student nothing.
CLUTTER = re.compile(
    r"\b(dso_local|local_unnamed_addr|uwtable) |( uwtable|, align \d+|, !tbaa\.struct !\d+)\b"
)
WHAT_IS_JUDGED = Paragraph(
    ["ukernel judges the IR that clang emits. C has UB the IR does not show, like i++ + i++."],
    "note",
)


def has_source(function: Function) -> bool:
    """Whether the text of its C is at hand."""
    source = source_of(function)
    return source is not None and source.file.is_c and bool(source.file.text)


def source_lines(functions: Iterable[Function]) -> list[tuple[SourceFile, CodeLine]]:
    """The lines of these functions, and of whatever was inlined in them, in the file's order."""
    wanted: dict[SourceFile, set[int]] = {}
    for function in filter(has_source, functions):
        spans: dict[tuple[SourceFile, str], list[int]] = {}
        for place in [source_of(function), *map(source_of, function.body.walk())]:
            if place and place.line and place.file.text:
                spans.setdefault((place.file, place.function), []).append(place.line)
        for (file, _), numbers in spans.items():
            last = max(numbers)
            # No op may stand for the brace that closes a function.
            last += file.line(last + 1) == "}" and file.line(last) != "}"
            wanted.setdefault(file, set()).update(range(min(numbers), last + 1))
    return [
        (file, CodeLine(file.line(number).expandtabs(4), number, language="c"))
        for file, numbers in wanted.items()
        for number in sorted(numbers)
        if file.line(number)
    ]


def tidy_code(line: Line) -> str:
    """A line of IR without clutter, and with its metadata spelled out in place of numbers."""
    code = "  " * line.depth + CLUTTER.sub("", line.text)
    if isinstance(op := line.subject, Op) and (tag := find(op.promises.whole, "tbaa")):
        type = str(tag.detail).partition(" < ")[0].replace("omnipotent ", "")
        code = re.sub(r"!tbaa !\d+", lambda _: f'!tbaa "{type}"', code)
    return re.sub(r"!llvm\.loop !\d+$", '!llvm.loop "mustprogress"', code)


def ir_listing(functions: Sequence[Function]) -> Listing:
    """Each op is numbered with the line of C that it came from."""
    lines = []
    for line in lines_in([each for each in functions if has_source(each)]):
        place = source_of(line.subject) if line.subject else None
        lines.append(CodeLine(tidy_code(line), place.line if place else None))
    return listing(lines, _MOST_IR_LINES)


def compiled_view(source: str, module: Module, ir: str) -> Document:
    lines = program_listing(source.expandtabs(4)).lines
    defined = [each for each in module.functions.values() if not each.is_declaration]
    is_modeled = not any(function.not_modeled for function in defined)
    code = ir_listing(defined) if is_modeled else program_listing(ir)
    return [Listing([replace(line, language="c") for line in lines]), Fold(SHOW_IR, [code])]


def programs_view(
    source: Sequence[Function], target: Sequence[Function], titles: tuple[str, str]
) -> Document:
    """Two programs side by side. They are shown as C if that is where they differ."""
    ir = SideBySide(
        [(t, [code]) for t, code in zip(titles, difference(source, target), strict=True)]
    )
    sides = [[line for _, line in source_lines(side)] for side in (source, target)]
    ours, theirs = ([line.code for line in side] for side in sides)
    # Where one text was compiled twice, a line that only one side has was inlined or dropped.
    texts = [{file.text for file, _ in source_lines(side)} for side in (source, target)]
    if not ours or not theirs or ours == theirs or texts[0] == texts[1]:
        return [ir]
    columns = (
        [listing([line if line.code in other else replace(line, mark=mark) for line in side])]
        for side, other, mark in zip(sides, (theirs, ours), ("removed", "added"), strict=True)
    )
    return [SideBySide(list(zip(titles, columns, strict=True))), Fold(SHOW_IR, [ir])]
