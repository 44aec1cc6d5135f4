"""Tests what an op declares against what it does, by running it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ukernel import syntax
from ukernel.engines.budget import Budget
from ukernel.engines.enumerator.search import search
from ukernel.engines.enumerator.table import Table
from ukernel.engines.plan import Executable
from ukernel.engines.survey import Survey, shown_part
from ukernel.hunter.specimens import specimens, subject
from ukernel.ir.declarations import Declarations
from ukernel.ir.nodes import Constant, Op
from ukernel.ir.registry import Definition
from ukernel.ir.traits import ALWAYS, NEVER, always_ends, changes_nothing, is_speculatable
from ukernel.semantics.behaviors import Aborts, Behavior, RunsForever, UndefinedBehavior
from ukernel.semantics.inputs import Input, domain_of
from ukernel.semantics.notation import Notation, plain
from ukernel.semantics.settings import Semantics


@dataclass
class Examination:
    """What was tested of one op. `faults` has a clause for each claim that is false."""

    claims: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    forms: int = 0
    inputs: int = 0
    types: list[str] = field(default_factory=list)
    is_complete: bool = True


def _runs_forever(behavior: Behavior) -> str | None:
    return "runs forever{}" if isinstance(behavior.ending, RunsForever) else None


def _is_unsafe(behavior: Behavior) -> str | None:
    if isinstance(behavior.ending, UndefinedBehavior):
        return f"UB{{}} ({behavior.ending.cause.reason})"
    return _runs_forever(behavior)


def _has_effect(behavior: Behavior) -> str | None:
    if behavior.events:
        return "makes an event that can be seen{}"
    return "aborts{}" if isinstance(behavior.ending, Aborts) else None


# For each claim: whether an op makes it, and how a behavior breaks it, with {} for the input.
_TESTS: dict[str, tuple[Callable[[Op], bool], Callable[[Behavior], str | None]]] = {
    "speculatable": (is_speculatable, _is_unsafe),
    "free of visible effects": (changes_nothing, _has_effect),
    "sure to end": (always_ends, _runs_forever),
}


def examine(definition: Definition, traits: Declarations, semantics: Semantics) -> Examination:
    found = Examination()
    is_conditional = traits._of(definition).speculatable not in (ALWAYS, NEVER)
    for text in specimens(definition, is_conditional):
        module = syntax.read(text)
        module.changed_traits = traits._changed
        op, executable = subject(module, definition), Executable(module.functions["f"], semantics)
        domain = domain_of(list(executable.plans), semantics)
        shown = shown_part(domain, [executable], "enumerate")
        table = Survey(executable, domain, shown, Budget(), "enumerate").table
        found.forms, found.inputs = found.forms + 1, found.inputs + shown.size
        found.types += [str(argument.type) for argument in domain.arguments]
        found.is_complete &= shown.size == domain.size
        found.is_complete &= all(each.is_exact for each in table.sets_in_use)
        broken = {
            claim: next(_breaches(table, breaks), None)
            for claim, (is_made, breaks) in _TESTS.items()
            if is_made(op)
        }
        if op.traits.commutative and _can_swap(op):
            swapped = syntax.read(text)
            subject(swapped, definition).operands = subject(swapped, definition).operands[::-1]
            other = Executable(swapped.functions["f"], semantics)
            witness = search(executable, other, shown, Budget(), Budget().enumeration).witness
            differs = "swapping its operands changes the outcome{}"
            broken["commutative"] = (differs, witness.input) if witness else None
        found.claims += [claim for claim in broken if claim not in found.claims]
        for claim, breach in broken.items():
            if breach and claim not in found.faults:
                words = breach[0].format(_given(op, breach[1], domain.signed))
                found.faults[claim] = f"declared {claim}, but {words}"
    return found


def _can_swap(op: Op) -> bool:
    return len(op.operands) == 2 and op.operands[0].type == op.operands[1].type


def _breaches(
    table: Table, breaks: Callable[[Behavior], str | None]
) -> Iterator[tuple[str, Input]]:
    """The simplest input on which the claim is broken, if there is one."""
    how = [next(filter(None, map(breaks, behaviors)), None) for behaviors in table.sets]
    inputs = np.flatnonzero(np.array([words is not None for words in how])[table.index])
    if len(inputs):
        simplest = table.grid.simplest(inputs)
        yield str(how[table.index.flat[simplest]]), table.grid.input(simplest)


def _given(op: Op, input: Input, signed: bool) -> str:
    parts = [plain(Notation(signed).input(input))] if input else []
    if op.flags:
        parts.append(f"the flag {', '.join(sorted(op.flags))}")
    if len(op.operands) == 2 and isinstance(divisor := op.operands[1], Constant):
        parts.append(f"the constant {divisor.signed}")
    return f" for {' and '.join(parts)}" if parts else ""
