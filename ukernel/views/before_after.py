"""The parts of a report: both programs, what became of each behavior, and what passes remarked."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ukernel.engines.enumerator.arrays import distinct
from ukernel.engines.findings import PairedLoops
from ukernel.engines.judge.comparison import BehaviorChanges, Comparison
from ukernel.inputs.notation import Notation
from ukernel.phrases import Phrase, Word, amount
from ukernel.rewriting.remarks import Remark
from ukernel.semantics.behaviors import Behavior, UndefinedBehavior
from ukernel.semantics.values import Poison, Undefined
from ukernel.views.contrast import Contrast
from ukernel.views.differences import contrasted
from ukernel.views.document import Cell, Document, Paragraph, Table
from ukernel.views.input_groups import InputGroups
from ukernel.views.source_code import programs_view
from ukernel.views.words import behavior_lines, exact_key, outline_key

_MOST_GROUPS = 6
_MOST_NARROWED = 4
# Telling apart more pairs of sets, or more behaviors in them, takes too long. A sample is shown.
_MOST_PAIRS = 5_000
_MOST_BEHAVIORS = 20_000
# Beside a change, more rows than this in which nothing changed become one.
_MOST_UNCHANGED = 2
_WHY = (
    "It holds when the loops are entered. Each trip keeps it, and makes the same calls on both"
    " sides. When the loops end, it makes the results agree."
)
_MOST_OF_A_KIND = 5


def code_view(comparison: Comparison, titles: tuple[str, str]) -> Document:
    return programs_view(list(comparison.source.plans), list(comparison.target.plans), titles)


def changes_view(comparison: Comparison) -> Document:
    """A table of the behaviors that were kept, narrowed, removed and added, by input."""
    behaviors = (len(each) for side in comparison.paired_sets for each in side)
    if len(comparison.pairs[0]) > _MOST_PAIRS or sum(behaviors) > _MOST_BEHAVIORS:
        comparison = replace(comparison, is_brief=True)
    survey = comparison.surveys[0]
    sample = f", on a sample of {survey.shown.size} inputs" if survey.is_sample else ""
    header, rows = ["Input", "Source", "", "Target"], list(_rows(comparison))
    title = [f"What became of each behavior{sample}", *InputGroups(survey).fixed]
    if not comparison.domain.arguments:
        header, rows = header[1:], [[row[1] or [[""]], *row[2:]] for row in rows]
    return [Paragraph(title, "heading"), Table(header, rows), *_why_it_refines(comparison)]


def _why_it_refines(comparison: Comparison) -> Document:
    if comparison.finding.verdict != "refines":
        return []
    changes = comparison.changes[1]
    allowing = [behavior for each in changes for behavior in each.narrowed]
    values = {type(scalar) for behavior in allowing for scalar in behavior._scalars()}
    reasons = {
        "a pass may remove behaviors": any(each.removed for each in changes),
        "undefined behavior allows anything": any(
            isinstance(b.ending, UndefinedBehavior) for b in allowing
        ),
        "poison allows any value": Poison in values,
        "an undefined value allows any part of its set": Undefined in values,
    }
    used = [words for words, applies in reasons.items() if applies]
    return [Paragraph([f"Nothing is added: {'; '.join(used)}."], "note")] if used else []


def _rows(comparison: Comparison) -> Iterator[list[Cell]]:
    inputs = InputGroups(comparison.surveys[0])
    notation = inputs.notation
    if comparison.finding.witness and (lane := comparison.lane_at_fault) is not None:
        notation = replace(notation, lanes=(max(lane - 1, 0), lane))
    index, changes = comparison.changes
    keys = [_key(each, exact=True) for each in changes]
    # Group the inputs that change alike. If that gives too many rows, ignore the exact numbers.
    groups = inputs.gather(index, keys)
    if len(groups) > _MOST_GROUPS:
        groups = inputs.gather(index, [_key(each, exact=False) for each in changes])
    unchanged = [members for members in groups if changes[index[members[0]]].is_unchanged]
    if _MOST_UNCHANGED < len(unchanged) < len(groups):
        changed = [members for members in groups if not changes[index[members[0]]].is_unchanged]
        groups = [*changed, np.concatenate(unchanged)]
    groups.sort(key=lambda members: _interest(changes[index[members[0]]]))
    for members in groups[:_MOST_GROUPS]:
        example = inputs.simplest(members)
        is_uniform = len({keys[at] for at in distinct(index[members])}) == 1
        if changes[index[example]].is_unchanged and not is_uniform:
            others = [[amount(len(members), "other input")]]
            label = inputs.describe(members) if len(groups) == 1 else others
            yield [label, [["every behavior"]], [[Word("kept", "kept")]], [["the same"]]]
            continue
        label = inputs.describe(members) if is_uniform else inputs.by_example(members, example)
        for row in _aligned(changes[index[example]], notation):
            yield [label, *row]
            label = []
    if rest := sum(map(len, groups[_MOST_GROUPS:])):
        yield [[[Word(f"… and {amount(rest, 'more input')}", "note")]], [], [], []]


def _interest(changes: BehaviorChanges) -> tuple[bool, bool]:
    """A sort key that puts added behaviors first, and unchanged sets last."""
    return not changes.added, changes.is_unchanged


def _key(changes: BehaviorChanges, exact: bool) -> Hashable:
    if not exact and changes.is_unchanged:
        return None
    narrowed = [behavior for some in changes.narrowed.values() for behavior in some]
    parts = [changes.kept, list(changes.narrowed), narrowed, changes.removed, changes.added]
    key = exact_key if exact else outline_key
    return changes.is_partial, *map(key, [*parts, *changes.unplaced])


def _aligned(changes: BehaviorChanges, notation: Notation) -> Iterator[list[Cell]]:
    """For one input, a row for each kind of change: the source's behaviors, and the target's."""
    allowed = [*changes.removed, *changes.narrowed, *changes.kept]
    if changes.added:
        notation = Contrast.between(allowed, changes.added, notation)

    def row(ours: Collection[Behavior], change: str, theirs: Collection[Behavior]) -> list[Cell]:
        before, after = behavior_lines(ours, notation), behavior_lines(theirs, notation)
        if change == "added":
            after = contrasted(behavior_lines(allowed, notation), after)[1]
        elif change == "removed":
            before = contrasted(before, behavior_lines(changes.added, notation))[0]
        return [before, [[Word(change, change)]], [["the same"]] if change == "kept" else after]

    if changes.kept:
        yield row(changes.kept, "kept", [])
    narrowed = list(changes.narrowed.items())
    for ours, theirs in narrowed[:_MOST_NARROWED]:
        yield row([ours], "narrowed", theirs)
    if rest := narrowed[_MOST_NARROWED:]:
        yield row([ours for ours, _ in rest], "narrowed", [b for _, some in rest for b in some])
    if changes.removed:
        yield row(changes.removed, "removed", [])
    if changes.added:
        yield row([], "added", changes.added)
    if any(changes.unplaced) or changes.is_partial:
        yield row(changes.unplaced[0], "unknown", changes.unplaced[1])


def relation_view(loops: Sequence[PairedLoops]) -> Document:
    """The invariant that a proof by induction found between the two sides' loops."""
    if not loops:
        return []
    rows = [
        [[[pair.source]], [[pair.target]], [[fact] for fact in pair.relation or ["nothing more"]]]
        for pair in loops
    ]
    header = ["When the source is at", "and the target at", "this holds"]
    title = Paragraph(["The relation between the loops"], "heading")
    return [title, Table(header, rows), Paragraph([_WHY], "note")]


def remarks_view(remarks: Sequence[Remark]) -> Document:
    """The optimization remarks: what the passes did, and then what they declined to do."""
    several = len({remark.pass_name for remark in remarks}) > 1
    lines: list[Phrase] = []
    for done in (True, False):
        alike = [remark for remark in remarks if remark.done is done]
        for remark in alike[:_MOST_OF_A_KIND]:
            # A later pass's lines are those of a program that is not shown.
            line = f"line {remark.line}" if remark.line else ""
            where = remark.pass_name if several else line
            lines.append(["• " if done else "◦ ", f"{where}: " if where else "", f"{remark.text}."])
        if rest := alike[_MOST_OF_A_KIND:]:
            lines.append([f"… and {amount(len(rest), 'more change' if done else 'more refusal')}."])
    return [Paragraph(line, "note") for line in lines]
