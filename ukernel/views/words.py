"""Sentences that several views share: what was covered, what was not, and what to do about it."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from ukernel.engines.findings import BehaviorSet
from ukernel.engines.limits import Limit
from ukernel.inputs.domain import Domain
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import UkernelError
from ukernel.ir.types import ArrayType, Shaped, VectorType
from ukernel.phrases import Phrase, Word, amount, joined
from ukernel.semantics import values
from ukernel.semantics.behaviors import Behavior, Event, Returns, causes_in
from ukernel.semantics.output import quoted
from ukernel.semantics.settings import CHOICES, PRESETS, Semantics
from ukernel.views.document import Paragraph
from ukernel.views.families import differs_only_in_nans, families
from ukernel.views.limits import limit_clause, what_to_do

_MOST_BEHAVIORS = 8


def sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:] + ("" if clause.endswith((".", "?")) else ".")


def error_sentence(error: UkernelError) -> str:
    if error.position is None:
        return sentence(error.message)
    said = f"{error.position.place}: {error.message}"
    # A file's name keeps its small letter.
    return sentence(said) if error.position.as_written is error.position else said


def limit_sentences(limit: Limit) -> str:
    return f"{sentence(limit_clause(limit))} {what_to_do(limit)}".rstrip()


def domain_phrase(domain: Domain) -> Phrase:
    notation = Notation(domain.signed)
    alike: dict[tuple[str | Word, ...], list[str]] = {}
    for argument in domain.arguments:
        alike.setdefault(tuple(notation.values_of(argument)), []).append(argument.label)
    said: list[Phrase] = [[_each(names), " = ", *phrase] for phrase, names in alike.items()]
    if domain.process.stdin is not None:
        said.append(["stdin = ", Word(quoted(domain.process.stdin), "code")])
    return joined("; ", said)


def _each(names: Sequence[str]) -> str:
    return f"each of {', '.join(names)}" if names[1:] else names[0]


def _in_words(semantics: Semantics) -> str:
    is_spirv = semantics == PRESETS["spirv"]
    return f"{semantics} (as in SPIR-V)" if is_spirv else str(semantics)


def settings_of(source: Semantics, target: Semantics | None = None) -> str:
    """The settings that are not the default, side by side if the sides of a check differ."""
    if target is None or target == source:
        return _in_words(source)
    return settings_by_place({"the source": source, "the target": target})


def settings_by_place(places: Mapping[str, Semantics]) -> str:
    """What holds everywhere, and then what holds in each place besides."""
    first, *others = places.values()
    shared = [
        name
        for name in CHOICES
        if all(getattr(first, name) == getattr(each, name) for each in others)
    ]
    common = Semantics(**{name: getattr(first, name) for name in shared})
    usual = {name: getattr(Semantics(), name) for name in shared}
    clauses = [_in_words(common)] * (common != Semantics())
    for place, semantics in places.items():
        words = _in_words(replace(semantics, **usual))
        if words or common == Semantics():
            clauses.append(f"in {place}, {words or 'all is as today'}")
    return "; ".join(clauses)


def caveat_sentences(
    semantics: Semantics, notes: Collection[str], target: Semantics | None = None
) -> list[str]:
    """What the reader must know before believing anything else in a view."""
    if semantics.lanes:
        model = "in a model where lanes that part meet again at the immediate post-dominator"
        shape = semantics._shape
        group = f"{shape.lanes} lanes" if shape.is_row else shape
        notes = [*notes, f"Run on {group}, {model}."]
    semantics, target = semantics._on(None), target and target._on(None)
    settings = settings_of(semantics, target)
    current = None, Semantics(), Semantics(allocation="succeeds"), PRESETS["spirv"]
    is_current = semantics in current and target in current
    heading = "Semantics" if is_current else "Not today's semantics"
    return [*dict.fromkeys(notes), *([f"{heading}: {settings}."] if settings else [])]


def caveats(
    semantics: Semantics, notes: Collection[str], target: Semantics | None = None
) -> list[Paragraph]:
    return [Paragraph([text], "caveat") for text in caveat_sentences(semantics, notes, target)]


def behavior_lines(
    behaviors: Collection[Behavior], notation: Notation, sizes: bool = True
) -> list[Phrase]:
    """A line for each family of behaviors, with its size."""
    found = families(behaviors)
    shown = len(found) if len(found) <= _MOST_BEHAVIORS else _MOST_BEHAVIORS // 2
    lines: list[Phrase] = []
    for family in found[:shown]:
        count = 1 if differs_only_in_nans(family) else BehaviorSet([family]).count
        size: Phrase = [" ", Word(f"({amount(count, 'behavior')})", "note")]
        lines.append(
            [*notation.explained(family), *(size if count > 1 and (sizes or found[1:]) else [])]
        )
    if rest := found[shown:]:
        lines.append([Word(f"… and {amount(BehaviorSet(rest).count, 'more behavior')}", "note")])
    return lines


class _Outline(Notation):
    """Says what kind of thing happens, without the numbers."""

    def scalar(self, value: values.Scalar) -> Word:
        kinds = {
            values.Float: Word("a number", "number"),
            values.Number: Word(
                "true or false" if values.width_of(value) == 1 else "a number", "number"
            ),
            values.OneOf: Word("one of several", "choice"),
            values.Undefined: Word("an undefined value", "undef"),
        }
        return kinds.get(type(value)) or super().scalar(value)

    def datum(self, value: values.Datum) -> Phrase:
        if not isinstance(value, values.Aggregate) or not isinstance(
            value.type, Shaped | ArrayType
        ):
            return super().datum(value)
        nouns = {VectorType: "a vector", ArrayType: "an array"}
        kinds = {"poison": values.Poison, "undef": values.Undefined}
        held = [
            [Word(k, k)] for k, kind in kinds.items() if any(isinstance(s, kind) for s in value)
        ]
        noun = Word(nouns.get(type(value.type), "a tensor"), "number")
        return [noun, *([" with "] if held else []), *joined(" and ", held)]

    def explained(self, behavior: Behavior) -> Phrase:
        """What memory is left with is mostly what it was given, and so tells inputs apart."""
        if isinstance(behavior.ending, Returns):
            results = behavior.ending.values
            behavior = Behavior(behavior.events, Returns(results))
            if any(isinstance(getattr(v, "type", None), Shaped) for v in results):
                return self.behavior(behavior)
        return super().explained(behavior)

    def events(self, events: Sequence[Event], verb: str = "prints") -> Phrase:
        parts = self.parts(events)
        callees = dict.fromkeys(part.callee for part in parts if isinstance(part, Event))
        calls: Phrase = [
            "calls to ",
            *joined(", ", ([Word(callee, "event")] for callee in callees)),
        ]
        prints = not all(isinstance(part, Event) for part in parts)
        text: Phrase = [f"{verb} ", Word("text", "event")]
        return joined(
            ", ", [each for each, is_there in ((text, prints), (calls, callees)) if is_there]
        )


def outline_lines(behaviors: Collection[Behavior]) -> list[Phrase]:
    outlines = (tuple(_Outline().explained(family)) for family in families(behaviors))
    return list(islice(dict.fromkeys(outlines), _MOST_BEHAVIORS))


def set_lines(behaviors: BehaviorSet, notation: Notation, sizes: bool = True) -> list[Phrase]:
    return [*behavior_lines(behaviors, notation, sizes), *doubts(behaviors)]


def doubts(behaviors: BehaviorSet) -> Iterator[Phrase]:
    if limit := behaviors.limit:
        doubt = _doubt("perhaps more" if behaviors else "unknown", limit_clause(limit))
        if limit.printed and not behaviors:
            doubt = [*Notation()._output("stdout", limit.printed, "prints"), ", then ", *doubt]
        yield doubt
    if behaviors.inexact:
        yield _doubt("at most", "not every number or combination here need occur")


def _doubt(words: str, why: str) -> Phrase:
    return [Word(words, "unknown"), " ", Word(f"({why})", "note")]


def exact_key(behaviors: Collection[Behavior]) -> Hashable:
    """Equal for two sets just when they would be written alike."""
    return tuple((behavior, *causes_in(behavior)) for behavior in behaviors)


def outline_key(behaviors: Collection[Behavior]) -> Hashable:
    """Equal for two sets that differ only in their numbers and in how many events they have."""
    outlines = (tuple(_Outline().explained(behavior)) for behavior in islice(behaviors, 32))
    return frozenset(outlines), len(behaviors) > 1
