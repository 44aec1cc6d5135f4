"""The behaviors of one function: a picture of input against outcome, and a table."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import islice

from ukernel.engines.enumerator.arrays import Array
from ukernel.engines.findings import BehaviorSet
from ukernel.engines.survey import Survey
from ukernel.semantics.notation import Notation, Word, amount
from ukernel.views.document import Cell, Document, Paragraph, Part, Table
from ukernel.views.groups import InputGroups, gather
from ukernel.views.maps import outcome_map
from ukernel.views.words import caveats, exact_key, limit_sentences, outline_key, set_lines

_MOST_GROUPS = 14
_EXAMPLES = 3


def behaviors_view(survey: Survey, notes: Collection[str]) -> Document:
    function, table = survey.executable.function, survey.table
    parts: list[Part] = [*caveats(survey.executable.semantics, notes)]
    if not survey.domain.arguments:
        behaviors = table.sets[table.index.item()]
        parts += set_view(behaviors, Notation(survey.domain.signed), f"{function} has")
    else:
        parts.append(Paragraph([f"Behaviors of {function} on {_coverage(survey)}"], "heading"))
        picture = outcome_map(survey)
        parts += [*picture, Table(["Input", "Behaviors"], list(_rows(survey, bool(picture))))]
    if survey.is_sample:
        parts.append(Paragraph([SAMPLE_ADVICE], "note"))
    limits = dict.fromkeys(table.sets[i].limit for i in set(table.index.ravel().tolist()))
    return parts + [Paragraph([limit_sentences(limit)], "caveat") for limit in limits if limit]


SAMPLE_ADVICE = (
    "Choose the inputs yourself with %inputs (--input, inputs=), or see them all in a narrowed "
    "copy with %narrow (--narrow, .narrow())."
)


def set_view(behaviors: BehaviorSet, notation: Notation, subject: str) -> Document:
    bound = "" if behaviors.is_exact else "at least " if not behaviors.inexact else "about "
    count = (
        f"{bound}{amount(behaviors.count, 'behavior')}"
        if behaviors
        else "behaviors that are not known"
    )
    lines = set_lines(behaviors, notation)
    return [Paragraph([f"{subject} {count}"], "heading"), Table([""], [[[line]] for line in lines])]


def _coverage(survey: Survey) -> str:
    domain = survey.domain
    inputs = amount(domain.size, "chosen input" if domain.chosen_by_user else "input")
    if survey.is_sample:
        return f"a sample of {survey.shown.size} out of {inputs}"
    return inputs if domain.size == 1 else f"all {inputs}"


def _rows(survey: Survey, has_picture: bool) -> Iterator[list[Cell]]:
    table, inputs = survey.table, InputGroups(survey)
    keys = [exact_key(behaviors) for behaviors in table.sets]
    groups = gather(table.index, keys)
    if len(groups) > (6 if has_picture else _MOST_GROUPS):
        groups = gather(table.index, [(outline_key(s), s.limit, s.inexact) for s in table.sets])
    for members in groups[:_MOST_GROUPS]:
        if len({keys[index] for index in set(table.index.flat[members].tolist())}) == 1:
            yield [
                inputs.describe(members),
                set_lines(table.sets[table.index.flat[members[0]]], inputs.notation),
            ]
        else:
            yield from _examples(
                members, inputs, 1 if has_picture and len(groups) > 3 else _EXAMPLES
            )
    if rest := sum(map(len, groups[_MOST_GROUPS:])):
        yield [[[Word(f"… and {amount(rest, 'more input')}", "note")]], []]


def _examples(members: Array, inputs: InputGroups, count: int) -> Iterator[list[Cell]]:
    """A group whose behaviors are alike but for their numbers."""
    table, lines = inputs.survey.table, []
    for index in islice(inputs.simplest_first(members), count):
        first, *more = set_lines(table.sets[table.index.flat[index]], inputs.notation)
        lines += [
            [Word("for ", "note"), *inputs.notation.input(inputs.input(index)), ": ", *first],
            *more,
        ]
    if len(members) > count:
        lines.append([Word("… and the like, with other numbers", "note")])
    yield [inputs.describe(members), lines]
