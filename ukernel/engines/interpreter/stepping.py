"""Takes one step. If its operands are `Known`, it is constant-folded and no engine is asked."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.limits import Limit, Reason
from ukernel.ir.promises import Exits
from ukernel.semantics import steps
from ukernel.semantics.algebra import INTS
from ukernel.semantics.floating_point.nans import ComputeFloat
from ukernel.semantics.machine import Formula
from ukernel.semantics.objects import WILD, KnownObjects, Object
from ukernel.semantics.steps import Slot


def take(
    step: steps.Step, bundle: Bundle[V], dying: Sequence[Slot] = (), exits: Exits = Exits.ANY
) -> None:
    """Any step that is not on memory. `dying` are the slots that are dead after it."""
    match step:
        case steps.Compute():
            _compute(step, bundle)
        case steps.WriteConstant(value=int(number)):
            bundle.values[step.writes[0]] = Known(number, step.width)
        case steps.WriteConstant():
            cause = step.cause(step.reason or "the constant poison")
            bundle.write(step.writes, [bundle.constant(step.value, step.width, cause)])
        case steps.RequireNumber():
            if not isinstance(bundle.values[step.reads[0]], Known):
                bundle.require_number(step)
        case steps.Copy():
            bundle.write(step.writes, used(bundle, bundle.held(step.reads)))
        case steps.Select():
            _select(step, bundle)
        case ComputeFloat():
            bundle.compute_float(step, dying)
        case steps.Freeze():
            bundle.freeze(step, dying)
        case steps.Emit():
            bundle.emit(step, Exits.COMES_BACK in step.exits | exits)
        case steps.RequireSame():
            bundle.require_same(step)
        case steps.GiveUpIf():
            condition = bundle.values[step.reads[0]]
            if not isinstance(condition, Known) or condition.number:
                limit = Limit(Reason.NOT_MODELED, (step.reason,)).at(step.op.position)
                follow_no_further = bundle.doubt_if if step.goes_on else bundle.give_up_if
                follow_no_further(bundle.spread(condition), limit)


def used(bundle: Bundle[V], values: Sequence[V | Known]) -> list[V | Known]:
    fresh = iter(bundle.used([value for value in values if not isinstance(value, Known)]))
    return [value if isinstance(value, Known) else next(fresh) for value in values]


def _compute(step: steps.Compute, bundle: Bundle[V]) -> None:
    if step.objects and (symbolic := bundle.symbolic_objects):
        return bundle.compute(replace(step, formula=step.formula.among(symbolic)))
    operands = bundle.held(step.reads)
    objects = _objects_for(step, bundle) if step.objects else None
    numbers = tuple([value.number for value in operands if isinstance(value, Known)])
    results = _folded(step.formula, numbers, objects) if len(numbers) == len(operands) else None
    if results is not None:
        bundle.write(step.writes, results)
        bundle.charge_time(step.formula.size)
        return bundle.charge_easy_step()
    return bundle.compute(replace(step, formula=_among(step.formula, objects)) if objects else step)


class _ObjectList(NamedTuple):
    """What a formula may ask about objects, in a hashable form that can key a cache."""

    objects: tuple[tuple[int, Object, bool], ...]
    exposed: frozenset[int]
    has_placed_all: bool


def _objects_for(step: steps.Compute, bundle: Bundle[V]) -> _ObjectList:
    """The objects that the step's pointers may lead to. Any other would only slow it down."""
    memory, asked = bundle.memory, bundle.held(step.objects)
    ids: Iterable[int] = [value.number for value in asked if isinstance(value, Known)]
    if WILD in ids or not all(isinstance(value, Known) for value in asked):
        ids = memory.objects
    listed = ((id, memory.objects[id], id in memory.alive) for id in ids if id in memory.objects)
    return _ObjectList(tuple(listed), memory.exposed | {*memory.escaped}, memory.has_placed_all)


def _among(formula: Formula, listed: _ObjectList) -> Formula:
    alive = {id for id, _, is_alive in listed.objects if is_alive}
    known = {id: object for id, object, _ in listed.objects}
    return formula.among(KnownObjects(known, alive, listed.exposed, listed.has_placed_all))


@lru_cache(1 << 14)
def _folded(
    formula: Formula, numbers: tuple[int, ...], objects: _ObjectList | None
) -> list[Known] | None:
    """The results on plain numbers. None if there is poison or UB, which an engine must record."""
    results, machine = (_among(formula, objects) if objects else formula).evaluate(INTS, numbers)
    is_plain = not any(held for held, _ in machine.ub + machine.poison)
    return list(map(Known, results, formula.result_widths)) if is_plain else None


def _select(step: steps.Select, bundle: Bundle[V]) -> None:
    condition, *arms = bundle.held(step.reads)
    if isinstance(condition, Known):
        chosen = arms[: len(step.writes)] if condition.number else arms[len(step.writes) :]
        if all(isinstance(value, Known) for value in chosen):
            return bundle.write(step.writes, chosen)
    return bundle.select(step)
