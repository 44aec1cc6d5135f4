"""The verdict in sentences: what was found, on which inputs, and how."""

from ukernel.engines.findings import BehaviorSet, Need, Witness
from ukernel.engines.judge.comparison import Comparison
from ukernel.inputs.domain import Domain
from ukernel.inputs.notation import Notation
from ukernel.phrases import Phrase, Word, amount, joined, plain
from ukernel.semantics import behaviors
from ukernel.semantics.group_shape import name_groups
from ukernel.semantics.lane_primitives import share_of
from ukernel.semantics.notation import MOST_LANES_SHOWN
from ukernel.semantics.objects import FIRST_OBJECT, usual_address
from ukernel.semantics.values import Datum, Number, Poison, Undefined
from ukernel.views.contrast import Contrast, idle_inputs
from ukernel.views.differences import contrasted
from ukernel.views.families import families
from ukernel.views.words import domain_phrase, limit_sentences

METHODS = {
    "enumerate": "running every execution",
    "sample": "running boundary and seeded inputs",
    "solve": "asking the solver",
    "induction": "induction over the trips of the loops",
    "structure": "comparing the structure of the two",
    "value numbering": "following every trip of the loops, with a name for each unknown value",
}
# What a fault needs, and the inputs that are left without it.
_NEEDS = {
    Need.POISON: ("poison in the input", "the input has no poison"),
    Need.UNDEF: ("an undefined value in the input", "nothing in the input is undefined"),
    Need.PARTLY_UNDEFINED: (
        "an argument that is partly undefined, as the result of and undef, 1 is",
        "each argument is a number, poison or undef",
    ),
    Need.OVERLAP: (
        "an argument that shares its memory",
        "no argument points into another's object or into a variable",
    ),
    Need.RACE: ("a data race", "no other thread is running"),
    Need.FREEING_CALLEE: ("a callee that frees memory", "no unknown function frees anything"),
    Need.FAILED_ALLOCATION: ("an allocation that may fail", "all allocations succeed"),
}


def reason(comparison: Comparison, *, is_excused_by_a_race: bool = False) -> Phrase:
    """A verdict about lanes begins with the group that it is about."""
    phrase, semantics = _reason(comparison, is_excused_by_a_race), comparison.source.semantics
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
        groups = name_groups(others.refining) if others.refining else ""
        right = f" The target is right on {groups}." if groups else ""
        return [right, " To run this group, use the setting ", Word(shape.setting, "code"), "."]
    phrase = []
    if others.refining:
        also = "" if comparison.finding.limit else " also"
        phrase.append(f" The target{also} refines on {name_groups(others.refining)}.")
    if others.undecided and not comparison.finding.limit:
        groups = name_groups(others.undecided)
        phrase.append(f" A partial search of {groups} found no counterexample.")
    return phrase


def _reason(comparison: Comparison, is_excused_by_a_race: bool) -> Phrase:
    finding, domain = comparison.finding, comparison.domain
    if finding.witness:
        return [*_fault(comparison, finding.witness), *_needs(comparison)]
    if finding.limit:
        return [limit_sentences(finding.limit)]
    if finding.source_ub.on_all:
        inputs = " on every input" if domain.arguments else ""
        inputs += " that you chose" if domain.chosen_by_user else ""
        ub = "a data race or other " * is_excused_by_a_race + "undefined behavior"
        return [f"But only because the source has {ub}{inputs}, which allows anything."]
    phrase: Phrase = ["Whatever the target can do, the source allows"]
    if finding.is_for_any_caller:
        phrase = [*phrase, *_any_caller(comparison)]
    elif domain.chosen_by_user:
        phrase = [*phrase, ", given ", *domain_phrase(domain), *_left_out(comparison)]
    elif domain.arguments:
        inputs = f"all {domain.size:,} inputs" if domain.size < 10**9 else "every input"
        phrase = [*phrase, f", on {inputs}"]
    if is_excused_by_a_race:
        return [*phrase, ", but only because a data race in the source is undefined behavior."]
    if finding.source_ub.on_some:
        count = finding.source_ub.count
        inputs = amount(count, "input") if count else "some inputs"
        return [*phrase, f". On {inputs} the source has undefined behavior."]
    if finding.method == "structure":
        phrase = [*phrase, ". The two take the same steps on the same values"]
    if finding.loops:
        return [*phrase, ". This is a proof by induction, so it holds for any number of trips."]
    return [*phrase, "."]


def _any_caller(comparison: Comparison) -> Phrase:
    """What the user narrowed comes first."""
    domain, calls = comparison.domain, comparison.source.calls or comparison.target.calls
    named = domain.with_arguments(a for a in domain.arguments if a.name in domain.chosen)
    given = [domain_phrase(named)] if named.arguments else []
    given += (["no poison" if kind is Poison else "no undef"] for kind in domain.excluded)
    whom = "every caller" + (" and whatever the unknown functions do" if calls else "")
    if not given:
        return [f", for {whom}"]
    return [", given ", *joined(" and ", given), f". Within that, it holds for {whom}"]


def _left_out(comparison: Comparison) -> Phrase:
    """Chosen memory and chosen answers stand for themselves alone."""
    domain, others = comparison.domain, []
    if any({each.name, each.contents} & set(domain.chosen) for each in domain.buffers):
        others.append("other callers")
    if domain.scripts:
        others.append("callees that return, write or free anything else")
    return [f". This says nothing of {', nor of '.join(others)}"] if others else []


def _needs(comparison: Comparison) -> Phrase:
    if (needs := comparison.needs) is None:
        return []
    things, rest = zip(*(_NEEDS[need] for need in needs.any_of), strict=True)
    what, where = " or ".join(things), " and ".join(rest)
    if set(needs.any_of) == {Need.POISON, Need.UNDEF}:
        what, where = "poison or undef in the input", "the input has neither"
    if not needs.is_proved:
        return [f" This uses {things[0]}. Whether the target is right where {where} is unknown."]
    scope = " on the inputs that you chose" if comparison.domain.chosen_by_user else ""
    scope += " on this group" if comparison.source.semantics.lanes else ""
    return [f" This needs {what}. Where {where}, the target is right{scope}."]


def placement_notes(domain: Domain) -> list[str]:
    """What a counterexample needs of its buffers, beyond what they hold."""
    notes = []
    for id, buffer in enumerate(domain.buffers, FIRST_OBJECT):
        if buffer.is_read_only:
            notes.append(f"Here the caller passes a constant as {buffer.label}.")
        if buffer.contended is not None:
            where = f"byte {buffer.contended:,} of {buffer.label}"
            notes.append(f"Here another thread is reading {where}, so to write it is a data race.")
        if buffer.address not in (None, usual_address(id)):
            notes.append(f"Here {buffer.label} lies at the address {buffer.address:#x}.")
    notes += (f"In the target, {name} lies at {address:#x}." for name, address in domain.locals)
    return notes


def how(comparison: Comparison) -> Phrase:
    finding, domain = comparison.finding, comparison.domain
    verb = "Found" if finding.witness else "Tried" if finding.limit else "Checked"
    replayed = ", then replayed" if finding.witness else ""
    inputs = f" Inputs: {plain(domain_phrase(domain))}." if domain.arguments else ""
    if domain.is_placed:
        inputs = ""  # There is only the one, which the verdict has named.
    elif finding.is_for_any_caller:
        has_surroundings = domain.buffers or domain.scripts
        inputs = " Tables show only a few small callers." if has_surroundings else ""
    return [f"{verb} by {METHODS[finding.method]}{replayed}.{inputs}"]


class _Pointed(Contrast):
    """A set of two is there to show that two uses of a value may disagree."""

    def datum(self, value: Datum) -> Phrase:
        if not isinstance(value, Undefined) or value.numbers.count != 2:
            return super().datum(value)
        one, other = (self.scalar(Number(n, value.numbers.width)) for n in value.numbers)
        return ["a value that is ", one, " at one use and ", other, " at the next"]


def _fault(comparison: Comparison, witness: Witness) -> Phrase:
    domain, ours = comparison.domain, comparison.source_at_fault
    idle = idle_inputs(*comparison.executions) if domain.buffers or domain.scripts else frozenset()
    point, who, whose = comparison.point, "the target", "The source"
    is_wide = (comparison.source.semantics.lanes or 0) > MOST_LANES_SHOWN
    if is_wide and (lane := comparison.lane_at_fault) is not None:
        point, ours = share_of(lane, point), BehaviorSet(share_of(lane, each) for each in ours)
        who, whose = f"lane {lane} of the target", "In the source it"
    notation = Contrast.between(ours, [point], Notation(domain.signed, idle=idle))
    point, input = notation.essence(point), notation.input(witness.input)
    options = families(ours) if ours.is_exact and len(ours) <= 4096 else []
    if len(options) > 2 or any(len(notation.parts(option.events)) > 4 for option in options):
        options = []
    actions = dict.fromkeys(tuple(_action(notation.essence(o), notation)) for o in options)
    allowed, (done,) = contrasted(list(actions), [_action(point, _Pointed(notation.signed))])
    phrase = [*(["With ", *input, f", {who}"] if input else [who.capitalize()]), " can ", *done]
    if reasons := "; ".join(
        behaviors.because(cause) for cause in behaviors.causes_in(point) if cause.line
    ):
        phrase += [f" ({reasons})"]
    if allowed:
        return [*phrase, f". {whose} can only ", *joined(", or ", allowed), "."]
    return [*phrase, ". No execution of the source allows that."]


def _action(behavior: behaviors.Behavior, notation: Notation) -> Phrase:
    """The behavior as something that a program can do."""
    ending: Phrase
    behavior = behaviors.in_whole_lines(behavior)
    match behavior.ending:
        case behaviors.Returns():
            ending = ["return", *notation.ending(behavior)[1:]]
        case behaviors.Aborts(message):
            ending = [Word("abort", "abort"), f' with "{message}"']
        case behaviors.RunsForever(cycle) if cycle:
            ending = [Word("repeat forever", "endless"), *notation.cycle(cycle)]
        case behaviors.RunsForever():
            ending = [Word("run forever", "endless")]
        case behaviors.UndefinedBehavior(after_noreturn=True):
            ending = [Word("never return", "abort")]
        case behaviors.UndefinedBehavior():
            ending = ["have ", Word("undefined behavior", "ub")]
    if parts := notation.parts(behavior.events):
        verb = ["call "] if isinstance(parts[0], behaviors.Event) else []
        return [*verb, *notation.events(behavior.events, "print"), " and then ", *ending]
    return ending
