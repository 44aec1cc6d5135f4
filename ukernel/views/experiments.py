"""Views for experiments on passes: the traits that ops declare, audits, and blame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ukernel.ir.registry import Definition
from ukernel.ir.trait_overrides import CLAIMS, PRESETS, TraitOverrides, expand_preset
from ukernel.ir.traits import ALWAYS, NEVER, Effects, Traits
from ukernel.phrases import Phrase, Word, amount, joined
from ukernel.views.document import Banner, Cell, Document, Paragraph, Part, Table, glossary
from ukernel.views.style import sign_of

if TYPE_CHECKING:
    from ukernel.hunter.audit import Examination


def _effects_in_words(traits: Traits) -> str:
    accesses = {"reads": traits.reads, "writes": traits.writes}
    listed = [f"{verb} {', '.join(sorted(names))}" for verb, names in accesses.items() if names]
    if listed and traits.touches is not ALWAYS:
        listed = [f"{' and '.join(listed)} {traits.touches.words}"]
    if traits.allocates:
        listed.append("allocates")
    if traits.opaque is not NEVER:
        listed.append(f"{Effects.UNKNOWN.value} {traits.opaque.words}")
    general = [] if traits.effects is Effects.LISTED else [traits.effects.value]
    return "; ".join(general + listed)


def claims_in_words(traits: Traits) -> dict[str, str]:
    others = {
        "commutative": traits.commutative,
        "a loop": traits.is_loop,
        "isolated": traits.isolated,
        "tied to the op that holds it": traits.tied,
    }
    return {
        "Effects": _effects_in_words(traits),
        "May be speculated": traits.speculatable.words,
        "Is sure to end": traits.ends.words,
        "Other traits": ", ".join(name for name, holds in others.items() if holds) or "none",
    }


def traits_table(ops: Sequence[Definition], declared: TraitOverrides) -> Table:
    rows: list[list[Cell]] = []
    for op in ops:
        now, usual = claims_in_words(declared._of(op)), claims_in_words(op.traits)
        rows.append([[[Word(op.spelling, "code")]]])
        for title, words in now.items():
            was = [[Word(f"(was: {usual[title]})", "note")]] if words != usual[title] else []
            rows[-1].append([[words], *was])
    return Table(["Op", *claims_in_words(Traits())], rows)


def claims_view() -> Document:
    claims = {claim: words for claim, (words, _) in CLAIMS.items()}
    header = ["After OP=, with + between, write", "To declare that the op"]
    parts: list[Part] = [glossary(header, claims)]
    for name in PRESETS:
        meaning = f" stands for {', '.join(expand_preset(name))}."
        parts.append(Paragraph(["The preset ", Word(name, "code"), meaning], "note"))
    return parts


def audit_view(examined: Mapping[str, Examination]) -> tuple[Banner, Table]:
    tested = [name for name, each in examined.items() if each.claims or each.faults]
    guilty = [name for name in tested if examined[name].faults]
    scope = f"Tested {amount(len(tested), 'op')}"
    if untested := len(examined) - len(tested):
        scope += f"; {untested} more had nothing to test"
    if guilty:
        banner = Banner("bad", "False declarations", [f"{scope}. At fault: {', '.join(guilty)}."])
    else:
        limits = "Other widths, and other code inside a region or a callee, were not tried."
        tone = "good" if tested else "open"
        banner = Banner(tone, "No false declaration found", [f"{scope}. {limits}"])
    rows: list[list[Cell]] = [
        [[[Word(name, "code")]], _findings(each), [[Word(_coverage(each), "note")]]]
        for name, each in sorted(examined.items(), key=lambda item: not item[1].faults)
    ]
    return banner, Table(["Op", "Finding", "Covered"], rows)


def _findings(examination: Examination) -> list[Phrase]:
    lines: list[Phrase] = [[f"✗ {fault}"] for fault in examination.faults.values()]
    if kept := [claim for claim in examination.claims if claim not in examination.faults]:
        lines.append([f"✓ where it says so, it is {', '.join(kept)}"])
    return lines or [["claims nothing" if examination.forms else "not tested"]]


def _coverage(examination: Examination) -> str:
    if not examination.forms:
        return "no program that runs it was tried"
    types = ", ".join(dict.fromkeys(examination.types))
    inputs = amount(examination.inputs, "input")
    extent = "every input" if examination.is_complete else f"a sample of {inputs}"
    return f"{amount(examination.forms, 'form')}" + (f", on {extent} of {types}" if types else "")


def blame_view(steps: Sequence[tuple[str, str]]) -> Document:
    """Given each pass with its own verdict, name the first wrong one, if there is a choice."""
    verdicts = [verdict for _, verdict in steps]
    if len(steps) < 2 or "wrong" not in verdicts:
        return []
    at = verdicts.index("wrong")
    known = " known to be" if "unknown" in verdicts[:at] else ""
    chain = joined(" → ", ([f"{name} {sign_of(verdict)}"] for name, verdict in steps))
    opening = f"Step {at + 1} is the first{known} wrong: " if known else "The first wrong step is "
    return [Paragraph([opening, Word(steps[at][0], "code"), ". (", *chain, ")"])]
