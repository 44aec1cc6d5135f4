"""The verdict in sentences: what was found, on which inputs, and how."""

from __future__ import annotations

from ukernel.engines.comparison import Comparison
from ukernel.engines.findings import BehaviorSet, Need, Witness
from ukernel.semantics.behaviors import Aborts, Behavior, Returns, RunsForever, UndefinedBehavior
from ukernel.semantics.families import families
from ukernel.semantics.group_shape import name_groups
from ukernel.semantics.lanes import share_of
from ukernel.semantics.notation import MOST_LANES_SHOWN, Notation, because, causes_in
from ukernel.semantics.objects import FIRST_OBJECT, usual_address
from ukernel.semantics.phrases import Phrase, Word, amount, joined, plain
from ukernel.semantics.values import Datum, Number, Undefined
from ukernel.views.words import domain_phrase, limit_sentences

METHODS = {
    "enumerate": "running every execution",
    "sample": "running boundary and seeded inputs",
    "solve": "asking the solver",
    "induction": "induction over the trips of the loops",
}
_NEEDS = {
    None: "",
    Need.PARTLY_UNDEFINED: (
        " This needs an argument that is partly undefined, as the result of and undef, 1 is."
        " For every number, for poison and for undef, the target is right."
    ),
    Need.FAILED_ALLOCATION: (
        " This needs an allocation that may fail. Where all succeed, the target is right."
    ),
}


def reason(comparison: Comparison) -> Phrase:
    """A verdict about lanes begins with the group that it is about."""
    phrase, semantics = _reason(comparison), comparison.source.semantics
    if not semantics.lanes:
        return phrase
    first, *rest = phrase
    assert isinstance(first, str)
    opening = f"On {semantics._shape}, {first[:1].lower()}{first[1:]}"
    return [opening, *rest, *_other_groups(comparison)]


def _other_groups(comparison: Comparison) -> Phrase:
    others, shape = comparison.others, comparison.source.semantics._shape
    if others is None:
        return []
    if comparison.finding.witness:
        right = (
            f" The target is right on {name_groups(others.refining)}." if others.refining else ""
        )
        return [right, " To run this group, use the setting ", Word(shape.setting, "code"), "."]
    phrase = []
    if others.refining:
        also = "" if comparison.finding.limit else " also"
        phrase.append(f" The target{also} refines on {name_groups(others.refining)}.")
    if others.undecided and not comparison.finding.limit:
        groups = name_groups(others.undecided)
        phrase.append(f" A partial search of {groups} found no counterexample.")
    return phrase


def _reason(comparison: Comparison) -> Phrase:
    finding, domain = comparison.finding, comparison.domain
    if finding.witness:
        return [*_fault(comparison, finding.witness), *filter(None, [_NEEDS[finding.needs]])]
    if finding.limit:
        return [limit_sentences(finding.limit)]
    if finding.source_ub.on_all:
        inputs = " on every input" if domain.arguments else ""
        return [
            f"But only because the source has undefined behavior{inputs}, which allows anything."
        ]
    phrase: Phrase = ["Whatever the target can do, the source allows"]
    if finding.is_for_any_caller:
        phrase = [*phrase, *_any_caller(comparison)]
    elif domain.chosen_by_user:
        phrase = [*phrase, ", given ", *domain_phrase(domain)]
    elif domain.arguments:
        phrase = [
            *phrase,
            f", on all {domain.size:,} inputs" if domain.size < 10**9 else ", on every input",
        ]
    if finding.source_ub.on_some:
        count = (
            amount(finding.source_ub.count, "input") if finding.source_ub.count else "some inputs"
        )
        return [*phrase, f". On {count} the source has undefined behavior."]
    if finding.loops:
        return [*phrase, ". This is a proof by induction, so it holds for any number of trips."]
    return [*phrase, "."]


def _any_caller(comparison: Comparison) -> Phrase:
    domain, calls = comparison.domain, comparison.source.calls or comparison.target.calls
    whom = ", for every caller" + (" and whatever the unknown functions do" if calls else "")
    own = domain.passed_by_value
    narrowed = [", given ", *domain_phrase(domain.with_arguments(own))] if own else []
    is_defined = [", with no undef or no poison as you chose"] if not own else []
    return [*(narrowed + is_defined if domain.chosen_by_user else []), whom]


def placement_notes(comparison: Comparison) -> list[str]:
    """What a counterexample needs of its buffers, beyond what they hold."""
    notes, domain = [], comparison.domain
    for id, buffer in enumerate(domain.buffers, FIRST_OBJECT):
        if buffer.is_read_only:
            notes.append(f"Here the caller passes a constant as {buffer.label}.")
        if buffer.contended is not None:
            where = f"byte {buffer.contended:,} of {buffer.label}"
            notes.append(f"Here another thread is reading {where}, so to write it is a data race.")
        if buffer.address not in (None, usual_address(id)):
            notes.append(f"Here {buffer.label} lies at the address {buffer.address:#x}.")
    return notes + [
        f"In the target, {name} lies at {address:#x}." for name, address in domain.locals
    ]


def how(comparison: Comparison) -> Phrase:
    finding, domain = comparison.finding, comparison.domain
    verb = "Found" if finding.witness else "Tried" if finding.limit else "Checked"
    replayed = ", then replayed" if finding.witness else ""
    inputs = f" Inputs: {plain(domain_phrase(domain))}." if domain.arguments else ""
    if finding.is_for_any_caller:
        inputs = (
            " Tables show only a few small callers." if domain.buffers or domain.scripts else ""
        )
    return [f"{verb} by {METHODS[finding.method]}{replayed}.{inputs}"]


class _Pointed(Notation):
    """A set of two is there to show that two uses of a value may disagree."""

    def datum(self, value: Datum) -> Phrase:
        if not isinstance(value, Undefined) or value.numbers.count != 2:
            return super().datum(value)
        one, other = (self.scalar(Number(n, value.numbers.width)) for n in value.numbers)
        return ["a value that is ", one, " at one use and ", other, " at the next"]


def _fault(comparison: Comparison, witness: Witness) -> Phrase:
    notation, ours = Notation(comparison.domain.signed), comparison.source_at_fault
    point, who, whose = comparison.point, "the target", "The source"
    is_wide = (comparison.source.semantics.lanes or 0) > MOST_LANES_SHOWN
    if is_wide and (lane := comparison.lane_at_fault) is not None:
        point, ours = share_of(lane, point), BehaviorSet(share_of(lane, each) for each in ours)
        who, whose = f"lane {lane} of the target", "In the source it"
    given = ["With ", *notation.input(witness.input), f", {who}"]
    phrase = [
        *(given if witness.input else [who.capitalize()]),
        " can ",
        *_action(point, _Pointed(notation.signed)),
    ]
    if reasons := "; ".join(because(cause) for cause in causes_in(point) if cause.line):
        phrase += [f" ({reasons})"]
    options = families(ours) if ours.is_exact and len(ours) <= 4096 else []
    if 0 < len(options) <= 2 and all(len(option.events) <= 4 for option in options):
        return [
            *phrase,
            f". {whose} can only ",
            *joined(", or ", (_action(o, notation) for o in options)),
            ".",
        ]
    return [*phrase, ". No execution of the source allows that."]


def _action(behavior: Behavior, notation: Notation) -> Phrase:
    """The behavior as something that a program can do."""
    ending: Phrase
    match behavior.ending:
        case Returns():
            ending = ["return", *notation.ending(behavior)[1:]]
        case Aborts(message):
            ending = [Word("abort", "abort"), f' with "{message}"']
        case RunsForever(cycle):
            ending = (
                [Word("repeat forever", "endless"), " ", *notation.events(cycle)]
                if cycle
                else [Word("run forever", "endless")]
            )
        case UndefinedBehavior(after_noreturn=True):
            ending = [Word("never return", "abort")]
        case UndefinedBehavior():
            ending = ["have ", Word("undefined behavior", "ub")]
    return (
        ["call ", *notation.events(behavior.events), " and then ", *ending]
        if behavior.events
        else ending
    )
