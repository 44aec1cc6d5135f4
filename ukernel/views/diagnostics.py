"""Diagnostics on a program's text: warnings about certain UB, and errors from the verifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ukernel.analysis.values.certain_ub import UBWarning
from ukernel.ir.errors import source_of
from ukernel.phrases import Phrase, Word, amount
from ukernel.semantics.behaviors import reason_of
from ukernel.semantics.values import Cause
from ukernel.views.code import listing
from ukernel.views.document import Banner, CodeLine, Document, Listing, Paragraph, SideBySide

_REACHES = {
    "always": "Every call of @{} reaches it.",
    "maybe": "A call of @{} may or may not reach it.",
    "never": "No call of @{} reaches it.",
}


def lint_view(text: str, warnings: Sequence[UBWarning], skipped: Sequence[str]) -> Document:
    names = ", ".join(f"@{name}" for name in skipped)
    gaps = [Paragraph([f"Not looked at, as some of it is not modeled: {names}."], "caveat")]
    if not warnings:
        hedge = "No op is known to be UB whenever it runs. That does not rule out UB."
        return [Banner("open", "No warnings", [hedge]), *gaps[: len(skipped)]]
    lines = []
    for each in warnings:
        reason = reason_of(Cause(each.reason, each.position))
        why = f" if it runs: {reason}. {_REACHES[each.reached].format(each.function)}"
        lines.append(Paragraph([f"{_place(each)}: ", Word("UB", "ub"), Word(why, "sentence")]))
    count = amount(len(warnings), "warning")
    banner = Banner("open", count, ["The program is valid all the same."])
    marks = {each.line: "culprit" for each in warnings}
    source = source_of(warnings[0])
    code = _marked((source and source.file.text) or text, marks)
    return [banner, *gaps[: len(skipped)], *lines, code]


def _place(warning: UBWarning) -> str:
    place = warning.position.place if warning.position else "somewhere"
    return place.replace("line ", "Line ", place.startswith("line "))


def rejection_view(text: str, line: int | None, reason: str) -> Document:
    return [Banner("bad", "Invalid", [reason]), _marked(text, {line: "culprit"})]


def breakage_view(name: str, before: str, after: str, line: int | None, reason: str) -> Document:
    outcome = f" was given valid IR, and what it leaves is rejected: {reason}"
    blame: Phrase = [Word(name, "code"), outcome]
    sides = [("Before", [_marked(before, {})]), ("After", [_marked(after, {line: "culprit"})])]
    return [Banner("bad", "Invalid IR after the pass", blame), SideBySide(sides)]


def _marked(text: str, marks: Mapping[int | None, str]) -> Listing:
    lines = [CodeLine(code.rstrip(), at) for at, code in enumerate(text.split("\n"), 1)]
    return listing([replace(each, mark=marks.get(each.number, "")) for each in lines if each.code])
