"""The behaviors of a C program, told apart by the circumstances that they need.

A behavior set mixes what happens when all goes well with what needs a failed malloc, and it knows
only one place for each variable. A reader of C wants the usual case first.
"""

from collections.abc import Iterator
from dataclasses import fields, replace
from enum import Enum, auto
from functools import cached_property

from ukernel.engines.enumerator.replay import choices_that_give
from ukernel.engines.enumerator.table import BehaviorTable, tabulate
from ukernel.engines.executable import Executable
from ukernel.engines.judge.survey import Survey
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.tracing.execution import Execution
from ukernel.engines.tracing.recording import follow
from ukernel.inputs.domain import Input
from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Global, Op, Value
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Behavior
from ukernel.semantics.objects import ObjectKind

# Where the variables begin in a layout that we try. Any aligned address would do.
_FIRST_ADDRESS = 0x7FFC_0000_1000
_GLANCES_PER_BUDGET = 20


class Circumstance(Enum):
    ALLOCATION_FAILS = auto()
    # Each variable lies just after, or just before, the one that is declared before it.
    LAID_UPWARD = auto()
    LAID_DOWNWARD = auto()


def usual_case(survey: Survey) -> Survey:
    """The same survey in the world in which every allocation succeeds."""
    executable = survey.executable
    uses_heap = any(step.kind is ObjectKind.HEAP for step in executable.steps_of(steps.Allocate))
    if executable.semantics.allocation != "null" or not uses_heap:
        return survey
    semantics = replace(executable.requested, allocation="succeeds")
    return replace(survey, executable=Executable(executable.function, semantics))


def other_cases(survey: Survey, usual: Survey) -> Iterator[tuple[Circumstance, Survey]]:
    limits = (each.limit for each in usual.table.sets_in_use if each.limit)
    if any(_is_about_addresses(limit) for limit in limits):
        variables = _variables_of(usual.executable)
        yield Circumstance.LAID_UPWARD, _laid_out(usual, variables)
        yield Circumstance.LAID_DOWNWARD, _laid_out(usual, variables[::-1])
    if usual is not survey:
        yield (
            Circumstance.ALLOCATION_FAILS,
            _Glance(**{f.name: getattr(survey, f.name) for f in fields(survey)}),
        )


class _Glance(Survey):
    """A survey with a small budget. Each malloc that may fail can double the executions."""

    @cached_property
    def table(self) -> BehaviorTable:
        work = self.budget.enumeration // _GLANCES_PER_BUDGET
        return tabulate(self.executable, self.shown, self.budget, work)


def _is_about_addresses(limit: Limit) -> bool:
    is_doubt = limit.reason is Reason.NOT_MODELED and "depends on where" in limit.names[0]
    return is_doubt or limit.reason in (Reason.POINTER_AS_NUMBER, Reason.FILLER_AS_OTHER_TYPE)


def _variables_of(executable: Executable) -> list[tuple[str, int, int]]:
    """The name of the object, the size and the alignment of each variable of the C."""
    module = executable.module
    objects: list[tuple[Global | Value, int]] = [
        (each, each.alignment(module.layout)) for each in module.globals.values()
    ]
    for step in executable.steps_of(steps.Allocate):
        if isinstance(step.op, Op) and step.op.name == "alloca":
            objects.append((step.op.result, step.align))
    return [
        (f"@{each.name}" if isinstance(each, Global) else repr(each), type.size, align)
        for each, align in objects
        if (place := source_of(each)) and place.variable and (type := place.variable.type)
    ]


def _laid_out(survey: Survey, variables: list[tuple[str, int, int]]) -> Survey:
    """With the variables side by side, as closely as they can be."""
    places, address = {}, _FIRST_ADDRESS
    for name, size, align in variables:
        if name not in places:
            places[name] = address = address + -address % align
            address += size
    domain, shown = (
        replace(each, is_placed=True, locals=tuple(places.items()))
        for each in (survey.domain, survey.shown)
    )
    return replace(survey, domain=domain, shown=shown)


def execution_with(behavior: Behavior, survey: Survey, input: Input) -> Execution:
    executable, budget = survey.executable, survey.budget
    only, work = survey.domain.only(input), budget.sampling(executable)
    choices = choices_that_give(behavior, executable, only, budget, work)
    return follow(executable, survey.domain, input, budget, choices)
