"""What a pass changed, in one short listing that leaves room for the rest of an explorer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from ukernel.ir.nodes import Function
from ukernel.views.code import code_line, lines_in, listing
from ukernel.views.document import CodeLine, Document, Paragraph

_CONTEXT = 1
_SHORT = 8


def changed_code(source: Sequence[Function], target: Sequence[Function]) -> Document:
    before, after = ([code_line(line) for line in lines_in(side)] for side in (source, target))
    matcher = SequenceMatcher(None, [line.code for line in before], [line.code for line in after])
    lines: list[CodeLine] = []
    for group in matcher.get_grouped_opcodes(_CONTEXT if len(before) > _SHORT else _SHORT):
        lines += [CodeLine("  …", mark="dim")] if lines else []
        for change, start, end, other_start, other_end in group:
            if change != "equal":
                lines += (replace(line, mark="removed") for line in before[start:end])
            mark = "" if change == "equal" else "added"
            lines += (replace(line, mark=mark) for line in after[other_start:other_end])
    return [listing(lines)] if lines else [Paragraph(["The code has not changed."])]
