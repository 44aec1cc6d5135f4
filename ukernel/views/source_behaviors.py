"""The behaviors of a program in C: the usual case, how it comes to UB, and then rarer cases."""

from collections.abc import Collection, Hashable

import numpy as np

from ukernel.engines.judge.scenarios import Circumstance, execution_with, other_cases
from ukernel.engines.judge.survey import Survey
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import source_of
from ukernel.ir.implied_calls import is_world_call
from ukernel.semantics.behaviors import Behavior, causes_in
from ukernel.views import words
from ukernel.views.behaviors import behaviors_view
from ukernel.views.diagnosis import is_undefined_in_c
from ukernel.views.document import Document, Fold, Paragraph, Part, Table
from ukernel.views.source_code import SHOW_IR, WHAT_IS_JUDGED, ir_listing
from ukernel.views.source_traces import SourceTrace
from ukernel.views.traces import input_phrase, notation_for

_CONDITIONS = {
    Circumstance.ALLOCATION_FAILS: "Only if an allocation fails",
    Circumstance.LAID_UPWARD: "If the variables lie side by side in memory, in their order",
    Circumstance.LAID_DOWNWARD: "If the variables lie side by side in memory, in reverse order",
    Circumstance.HEAP_REUSED: "If the heap reuses the address of a block that was freed",
}


def c_behaviors_view(survey: Survey, usual: Survey, notes: Collection[str]) -> Document:
    semantics = survey.executable.semantics
    parts: list[Part] = [*words.caveats(semantics, notes)]
    assumed = {
        "allocation succeeds": usual.executable.semantics.allocation != semantics.allocation,
        "nothing else changes its volatile variables": usual.domain is not survey.domain,
    }
    condition = " and ".join(clause for clause, holds in assumed.items() if holds)
    parts += _made_up_answers(usual)
    parts += behaviors_view(usual, condition and f" while {condition}")
    parts += (story := _story_of_ub(usual))
    seen = {_key(behavior, usual) for each in usual.table.sets_in_use for behavior in each}
    for circumstance, other in other_cases(survey, usual):
        sets = other.table.sets_in_use
        new = {key: b for each in sets for b in each if (key := _key(b, other)) not in seen}
        seen.update(new)
        if other.domain.arguments:
            lines = words.outline_lines(new.values())
        else:
            lines = words.behavior_lines(new.values(), Notation(other.domain.signed), sizes=False)
        needs_failure = circumstance is Circumstance.ALLOCATION_FAILS
        if needs_failure and all(each.is_exact for each in usual.table.sets_in_use):
            lines += {tuple(doubt): None for each in sets for doubt in words.doubts(each)}
        if lines:
            heading = Paragraph([_CONDITIONS[circumstance]], "heading")
            parts += [heading, Table([""], [[[line]] for line in lines])]
        if not story and not needs_failure:
            parts += (story := _story_of_ub(other))
    return [*parts, WHAT_IS_JUDGED, Fold(SHOW_IR, [ir_listing(list(survey.executable.plans))])]


def _made_up_answers(survey: Survey) -> Document:
    """A reader must not take what an unknown function gave for what the real one gives."""
    declared = survey.executable.module.functions
    scripts = (each for each in survey.domain.scripts if each.inputs and each.callee in declared)
    names = [each.callee for each in scripts if not is_world_call(each.callee)]
    if not names:
        return []
    text = (
        f"ukernel has no code for {', '.join(names)}. What a call returns is made up here, and "
        "counts as an input."
    )
    return [Paragraph([text], "caveat")]


def _key(behavior: Behavior, survey: Survey) -> Hashable:
    """Where there are inputs, only a new kind of behavior is news."""
    return (words.outline_key if survey.domain.arguments else words.exact_key)([behavior])


def _story_of_ub(survey: Survey) -> Document:
    """One execution that has UB, on the simplest input, if the C itself is at fault."""
    table = survey.table
    faulty = [next(filter(_is_fault_of_c, each), None) for each in table.sets]
    inputs = np.flatnonzero(np.array([each is not None for each in faulty])[table.index])
    if not len(inputs := inputs[table.grid.is_plain(inputs)]):
        return []
    index = table.grid.simplest(inputs)
    behavior = faulty[table.index.ravel()[index]]
    assert behavior is not None
    execution = execution_with(behavior, survey, table.grid.input(index))
    if not execution.moments:
        return []
    trace = SourceTrace(execution, None, notation_for(execution))
    if not trace.faults:
        return []
    given = input_phrase(execution, notation=notation_for(execution))
    title = ["How it comes to undefined behavior", *([", with ", *given] if given else [])]
    return [Paragraph(title, "heading"), *trace.code(), *trace.diagnosis()]


def _is_fault_of_c(behavior: Behavior) -> bool:
    return is_undefined_in_c(behavior) and all(map(source_of, causes_in(behavior)))
