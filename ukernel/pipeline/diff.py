"""What one step did to the code, as a unified diff that is numbered by the lines of the C."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher

from ukernel.ir.nodes import Function, Module, Op
from ukernel.phrases import Phrase
from ukernel.pipeline.stages import Stage
from ukernel.syntax import lines_of
from ukernel.syntax.lines import Line
from ukernel.syntax.llvm.globals import show_global
from ukernel.views.code import listing
from ukernel.views.document import CodeLine, Document, Paragraph
from ukernel.views.source_code import CLUTTER, tidy_code

_CONTEXT = 2
_GAP = CodeLine("  …", mark="dim")


def diff_view(
    before: Stage, after: Stage, names: Collection[str], notes: Mapping[int, Phrase]
) -> Document:
    """The changes to these symbols. `notes` are by line of the earlier stage's text, and the lines
    that have one are shown even if they did not change."""
    if before.program is None or after.program is None:
        return []
    modules = before.program._module, after.program._module
    # Variables come first, and each kind in the order of the text.
    order = [name for side in modules for name in side.globals]
    order += [name for side in modules for name in side.functions]
    lines: list[CodeLine] = []
    for name in (name for name in dict.fromkeys(order) if name in names):
        lines += _diff(_lines_of(modules[0], name, notes), _lines_of(modules[1], name, {}))
    if not any(line.mark in ("removed", "added") for line in lines):
        hidden = "It changes only what this listing leaves out, such as alignments and tail calls."
        return [Paragraph([hidden], "note")]
    return [listing(lines)]


def _lines_of(module: Module, name: str, notes: Mapping[int, Phrase]) -> list[CodeLine]:
    subject = module.globals.get(name) or module.functions.get(name)
    if subject is None:
        return []
    if subject.not_modeled:
        return [CodeLine(f"; @{name} is not modeled, and cannot be shown")]
    if isinstance(subject, Function):
        return [_code_line(line, notes) for line in lines_of(subject) if line.text]
    return [CodeLine(CLUTTER.sub("", show_global(subject)))]


def _code_line(line: Line, notes: Mapping[int, Phrase]) -> CodeLine:
    code, op = tidy_code(line), line.subject
    if not isinstance(op, Op) or op.position is None:
        return CodeLine(code)
    source, note = op.position.source, notes.get(op.position.line)
    return CodeLine(code, (source and source.line) or None, notes=[note] if note else ())


def _diff(old: list[CodeLine], new: list[CodeLine]) -> Iterator[CodeLine]:
    """The first line, which names the symbol, and the surroundings of whatever is marked."""
    # Removing one numbered value renumbers all the later ones.
    a, b = ([re.sub(r"%\d+\b|^\d+:", "%", line.code) for line in side] for side in (old, new))
    merged: list[CodeLine] = []
    for change, start, end, *span in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        ours, theirs = old[start:end], new[span[0] : span[1]]
        if change == "equal":
            merged += (replace(line, mark="culprit") if line.notes else line for line in ours)
        else:
            merged += (replace(line, mark="removed") for line in ours)
            merged += (replace(line, mark="added") for line in theirs)
    marked = [at for at, line in enumerate(merged) if line.mark]
    shown = {0, *(at + step for at in marked for step in range(-_CONTEXT, _CONTEXT + 1))}
    for at, line in enumerate(merged if marked else ()):
        # A gap of one line is no shorter than that line.
        if at in shown or {at - 1, at + 1} <= shown:
            yield line
        elif at - 1 in shown:
            yield _GAP
