"""The sentences about a step and about a case."""

import re
from collections.abc import Sequence

from ukernel.engines.judge.scenarios import Circumstance
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import source_of
from ukernel.phrases import Phrase, Word, joined
from ukernel.pipeline.losses import Feature
from ukernel.pipeline.steps import JudgedStep, Judgment
from ukernel.pipeline.story import Case, Outcome, Turn
from ukernel.semantics.behaviors import Behavior, UndefinedBehavior, because, causes_in
from ukernel.semantics.values import Cause
from ukernel.views.contrast import idle_buffers
from ukernel.views.document import Cell, prose
from ukernel.views.source_code import has_source
from ukernel.views.words import set_lines

MOST_LOSSES = 4
CHOICE_ALLOWS = "The program has several behaviors, and the optimizer may keep just some of them."
_UB_ALLOWS = "An execution with UB may do anything, so the optimizer assumes that there is none."
_POISON_ALLOWS = "The result is poison, and the optimizer may put any value in its place."
_PROMISE = re.compile(r"!tbaa|\b(nsw|nuw|inbounds|mustprogress|noalias|nonnull|lifetime)\b")
# What an optimizer leaves where it has found UB. The usual words would blame the programmer.
_UNREACHABLE, _POISON = "unreachable was reached", "the constant poison"
_LEFT_BY_A_PASS = {
    _UNREACHABLE: "the optimizer has cut the code off here",
    _POISON: "the optimizer has put poison in place of the undefined operation",
    "a value lies outside its promised range": "the optimizer has worked out a range for this "
    "value, which holds only if there is no UB",
}
_LAYOUTS = {
    Circumstance.LAID_UPWARD: "with its variables side by side, in their order",
    Circumstance.LAID_DOWNWARD: "with its variables side by side, in reverse order",
    Circumstance.HEAP_REUSED: "on a heap that reuses a freed address",
}


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def title_of(step: JudgedStep) -> str:
    functions = step.after.dump.functions
    return f"{step.name} on {', '.join(functions)}" if functions else step.name


def reason_for(step: JudgedStep) -> Phrase:
    """The verdict in sentences, function by function."""
    if not step.judgments:
        return ["It changes nothing that can be called from outside the module."]
    alike = (judgment for judgment in step.judgments if judgment.verdict == step.verdict)
    return joined(" ", map(said_of, alike))


def said_of(judgment: Judgment) -> Phrase:
    first, *rest = judgment.reason
    # The reason is written to follow the word "Refines".
    if isinstance(first, str) and first.startswith("But only"):
        first = first.replace("But", "It refines, but", 1)
    return [f"For @{judgment.symbol}: " if judgment.symbol else "", first, *rest]


def notation_for(case: Case) -> Notation:
    idle = idle_buffers(case.domain, case.input).values()
    return Notation(case.domain.signed, idle=frozenset(each.contents for each in idle))


def call_of(case: Case) -> Phrase:
    input = notation_for(case).input(case.input)
    assert case.start.program is not None
    if has_source(case.start.program._module.functions[case.function]):
        input = [part.lstrip("%@") if isinstance(part, str) else part for part in input]
    layout = [f" ({_LAYOUTS[case.layout]})"] if case.layout else []
    return [Word(case.function, "code"), *([" with ", *input] if input else []), *layout]


class _AfterAPass(Notation):
    def explained(self, behavior: Behavior) -> Phrase:
        for cause in causes_in(behavior):
            if words := _LEFT_BY_A_PASS.get(_root(cause).reason):
                where = f"{cause.position.place}: " if cause.position else ""
                return [*self.behavior(behavior), " ", Word(f"({where}{words})", "note")]
        return super().explained(behavior)


def _root(cause: Cause) -> Cause:
    return cause.origin or cause


def _reasons(outcome: Outcome) -> set[str]:
    return {_root(cause).reason for cause in outcome.causes}


def outcome_lines(case: Case, outcome: Outcome) -> Cell:
    if outcome.trouble:
        return [[Word("unknown", "unknown"), " ", Word(f"({outcome.trouble})", "note")]]
    notation = notation_for(case)
    if _reasons(case.first).isdisjoint(_LEFT_BY_A_PASS):
        notation = _AfterAPass(notation.signed, idle=notation.idle)
    return set_lines(outcome.behaviors, notation)


def lines_after(case: Case, number: int) -> Cell:
    """The outcome after a step, and what would happen at face value if that is something else."""
    outcome = case.after(number)
    lines = outcome_lines(case, outcome)
    twin = case.at_face_value.after(number) if outcome.causes and case.at_face_value else None
    if twin is None or not twin.is_known or twin.causes:
        return lines
    return [
        *lines,
        *([Word("If the UB is ignored: ", "note"), *each] for each in outcome_lines(case, twin)),
    ]


def has_ub(outcome: Outcome) -> bool:
    endings = (each.ending for each in outcome.behaviors)
    return any(isinstance(e, UndefinedBehavior) and not e.after_noreturn for e in endings)


def fault_noun(case: Case) -> str:
    """What makes poison in the IR is UB in C."""
    is_c = any((source := source_of(cause)) and source.file.is_c for cause in case.first.causes)
    return "undefined behavior" if is_c or has_ub(case.first) else "poison"


def fault_of(case: Case) -> str:
    """What is undefined about the unoptimized program, if anything is."""
    return "; ".join(map(because, case.first.causes[:2]))


def right_for(case: Case) -> Phrase:
    """Why the optimizer may do as it does."""
    first = case.first
    if not first.causes:
        return [CHOICE_ALLOWS]
    promise = _PROMISE.search(_root(first.causes[0]).reason)
    told = f" The IR says so with `{promise[0]}`." if promise else ""
    rule = _UB_ALLOWS if has_ub(first) else _POISON_ALLOWS
    return [*prose(f"{fault_of(case)}.{told}"), f" {rule}"]


def losses_sentence(lost: Sequence[Feature]) -> str:
    named = [
        f"the {each.noun} on line {each.line}" if each.line else f"a {each.noun}"
        for each in lost[:MOST_LOSSES]
    ]
    named += [f"{len(lost) - MOST_LOSSES} more"] * (len(lost) > MOST_LOSSES)
    return f"It removes {listed(named)}." if named else ""


def effect_of(case: Case, turn: Turn) -> str:
    """What the step does about the case's UB, in a sentence or two."""
    if turn.late_test:
        return (
            f"{losses_sentence([turn.late_test])} That test comes too late: whenever it would "
            "catch something, the program has already had UB."
        )
    sentences = [losses_sentence(turn.lost), _change_in(case, turn)]
    if turn.since < turn.step.number - 1:
        sentences.append(
            f"This may have happened in any step from {turn.since + 1} on, since the outcomes "
            "between are unknown."
        )
    return " ".join(filter(None, sentences))


def _change_in(case: Case, turn: Turn) -> str:
    before, after = turn.before, turn.after
    news = _reasons(after) - _reasons(before)
    if not after.is_known:
        return "Now the run goes on for far longer than it did, and perhaps forever."
    if _POISON in news:
        return "It meets the undefined operation with its operands known, and leaves `poison`."
    if turn.changes_behavior:
        if not after.causes and before.causes:
            return (
                f"Where there was {'UB' if has_ub(before) else 'poison'}, there is now an answer."
            )
        if has_ub(before) and not has_ub(after):
            return "Nothing trips over the poison any more, so it is passed on."
        if not has_ub(before):
            return "Several outcomes were allowed, and it keeps only some."
        ours, theirs = (max(len(each.events) for each in o.behaviors) for o in (before, after))
        if ours != theirs:
            return f"The UB now comes {'earlier' if theirs < ours else 'later'}."
        return "The UB stays, but what comes before it changes."
    if _UNREACHABLE in news:
        return "It finds that UB is certain, and so cuts the code off with `unreachable`."
    if turn.at_face_value:
        return "The UB is still there. But from here on, even ignoring it gives another outcome."
    return "The UB stays, and is now the use of a value that is undefined or poison."
