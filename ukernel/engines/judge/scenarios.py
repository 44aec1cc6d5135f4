"""The behaviors of a C program, told apart by the circumstances that they need.

A behavior set mixes what happens when all goes well with what needs a failed malloc, and it knows
only one place for each variable. A reader of C wants the usual case first.
"""

from collections.abc import Iterator
from dataclasses import fields, replace
from enum import Enum, auto
from functools import cached_property

from ukernel import syntax
from ukernel.analysis.cfg.loops import natural_loops
from ukernel.engines.budget import allowance
from ukernel.engines.enumerator.replay import choices_that_give
from ukernel.engines.enumerator.table import BehaviorTable, tabulate
from ukernel.engines.executable import Executable
from ukernel.engines.judge.survey import Survey, shown_part
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.tracing.execution import Execution
from ukernel.engines.tracing.recording import follow
from ukernel.inputs.domain import Input, domain_of
from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Global, Op, Value
from ukernel.ir.queries import module_of, ops_in, symbol_of
from ukernel.ir.types import I8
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
    # A block on the heap gets the address of one that was freed.
    HEAP_REUSED = auto()


def usual_case(survey: Survey) -> Survey:
    """The survey where every allocation succeeds, and no device is behind a volatile variable."""
    survey = _without_devices(survey)
    if survey.executable.semantics.allocation != "null" or not _heap_sites(survey.executable):
        return survey
    return _under(survey, allocation="succeeds")


def _under(survey: Survey, allocation: str) -> Survey:
    semantics = replace(survey.executable.requested, allocation=allocation)
    return replace(survey, executable=Executable(survey.executable.function, semantics))


def _heap_sites(executable: Executable) -> list[str]:
    return [s.name for s in executable.steps_of(steps.Allocate) if s.kind is ObjectKind.HEAP]


def _without_devices(survey: Survey) -> Survey:
    """In the IR, a volatile load may give anything. But a whole program mostly uses volatile to
    keep the optimizer away from a variable of its own, and then expects what it stored there."""
    old = survey.executable
    is_whole = old.function.name == "main" and not survey.domain.chosen_by_user
    if not is_whole or not any(map(_is_volatile_variable, old.ops())):
        return survey
    if any(function.not_modeled for function in old.module.functions.values()):
        return survey
    module = syntax.read(syntax.write(old.module))
    for function in (each for each in module.functions.values() if each.body.blocks):
        for loop in natural_loops(function.body):
            ops = ops_in(loop.blocks)
            # A volatile access is progress, so a loop that may make one is free to go on forever.
            if any(op.name == "call" or _is_volatile_variable(op) for op in ops):
                for op in ops:
                    op.attributes.pop("mustprogress", None)
        for op in filter(_is_volatile_variable, function.body.walk()):
            del op.attributes["volatile"]
    executable = Executable(module.functions["main"], old.requested)
    domain = domain_of(list(executable.plans), executable.semantics)
    shown = shown_part(domain, [executable], survey.engine)
    return replace(survey, executable=executable, domain=domain, shown=shown)


def _is_volatile_variable(op: Op) -> bool:
    """Whether it is a volatile access to a local, or to a global that the program defines."""
    if op.name not in ("load", "store") or not op.attributes.get("volatile"):
        return False
    pointer = op.operands[op.name == "store"]
    while pointer.meaning == "getelementptr":
        pointer = pointer.operands[0]
    variable = module_of(op).globals.get(symbol_of(pointer) or "")
    return pointer.meaning == "alloca" or bool(variable and variable.initializer)


def other_cases(survey: Survey, usual: Survey) -> Iterator[tuple[Circumstance, Survey]]:
    limits = (each.limit for each in usual.table.sets_in_use if each.limit)
    # C lets a program copy a pointer byte by byte, but in the IR the copy points to no object.
    ops = usual.executable.ops()
    copies = {op.position.line for op in ops if op.position and _loads_a_byte(op)}
    if any(_is_about_addresses(limit) and limit.line not in copies for limit in limits):
        variables = _variables_of(usual.executable)
        yield Circumstance.LAID_UPWARD, _laid_out(usual, variables)
        yield Circumstance.LAID_DOWNWARD, _laid_out(usual, variables[::-1])
        if sites := _heap_sites(usual.executable):
            yield Circumstance.HEAP_REUSED, _placed(usual, dict.fromkeys(sites, _FIRST_ADDRESS))
    if usual.executable.semantics.allocation != survey.executable.semantics.allocation:
        failing = _under(usual, allocation="null")
        glance = _Glance(**{each.name: getattr(failing, each.name) for each in fields(failing)})
        yield Circumstance.ALLOCATION_FAILS, glance


class _Glance(Survey):
    """A survey with a small budget. Each malloc that may fail can double the executions."""

    @cached_property
    def table(self) -> BehaviorTable:
        work = self.budget.enumeration // _GLANCES_PER_BUDGET
        with allowance(self.budget.total / 8):
            return tabulate(self.executable, self.shown, self.budget, work)


def _loads_a_byte(op: Op) -> bool:
    return op.name == "load" and op.result.type == I8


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
    return _placed(survey, places)


def _placed(survey: Survey, places: dict[str, int]) -> Survey:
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
