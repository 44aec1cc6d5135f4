"""Sentences that several views share: what was covered, what was not, and what to do about it."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from itertools import islice

from ukernel.engines.budget import Limit, Remedy
from ukernel.engines.findings import BehaviorSet
from ukernel.semantics.behaviors import Behavior
from ukernel.semantics.families import families
from ukernel.semantics.inputs import Domain
from ukernel.semantics.notation import Notation, Phrase, Word, amount, causes_in, joined
from ukernel.semantics.settings import Semantics
from ukernel.semantics.values import OneOf
from ukernel.views.document import Paragraph

_MOST_BEHAVIORS = 6
_REMEDIES = {
    Remedy.NONE: "",
    Remedy.MORE_EFFORT: " Allow more work with --effort 10 (effort=10 in Python), or choose fewer inputs.",
    Remedy.SOLVER: " Choose fewer inputs or narrower types, or leave the engine on auto.",
}


def sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:] + ("" if clause.endswith((".", "?")) else ".")


def limit_sentences(limit: Limit) -> str:
    return sentence(limit.reason) + _REMEDIES[limit.remedy]


def domain_phrase(domain: Domain) -> Phrase:
    notation = Notation(domain.signed)
    alike: dict[tuple[str | Word, ...], list[str]] = {}
    for argument in domain.arguments:
        alike.setdefault(tuple(notation.values_of(argument)), []).append(f"%{argument.name}")
    return joined("; ", ([", ".join(names), " = ", *values] for values, names in alike.items()))


def caveats(semantics: Semantics, notes: Collection[str]) -> list[Paragraph]:
    """What the reader must know before believing anything else in a view."""
    settings = [f"Not today's semantics: {semantics}."] if str(semantics) else []
    return [Paragraph([text], "caveat") for text in [*dict.fromkeys(notes), *settings]]


def behavior_lines(behaviors: Collection[Behavior], notation: Notation) -> list[Phrase]:
    """A line for each family of behaviors, with its size."""
    found = families(behaviors)
    lines: list[Phrase] = []
    for family in islice(found, _MOST_BEHAVIORS):
        is_many = any(isinstance(scalar, OneOf) for scalar in family._scalars())
        size = [" ", Word(f"({amount(BehaviorSet([family]).count, 'behavior')})", "note")]
        lines.append([*notation.explained(family), *(size if is_many else [])])
    if rest := found[_MOST_BEHAVIORS:]:
        lines.append([Word(f"… and {amount(BehaviorSet(rest).count, 'more behavior')}", "note")])
    return lines


def set_lines(behaviors: BehaviorSet, notation: Notation) -> list[Phrase]:
    lines = behavior_lines(behaviors, notation)
    if behaviors.limit:
        lines.append(
            [
                Word("perhaps more" if lines else "unknown", "unknown"),
                " ",
                Word(f"({behaviors.limit.reason})", "note"),
            ]
        )
    if behaviors.inexact:
        lines.append(
            [
                Word("at most", "unknown"),
                " ",
                Word("(not every number or combination here need occur)", "note"),
            ]
        )
    return lines


def exact_key(behaviors: BehaviorSet) -> Hashable:
    """Equal for two sets just when they would be written alike."""
    return tuple((b, *causes_in(b)) for b in behaviors), behaviors.limit, behaviors.inexact


def outline_key(behaviors: Collection[Behavior]) -> Hashable:
    """Equal for two sets that differ only in their numbers and in how many events they have."""
    outlines = (
        (type(b.ending), bool(b.events), frozenset(map(type, b._scalars())), *causes_in(b))
        for b in islice(behaviors, 64)
    )
    return frozenset(outlines), len(behaviors) > 1
