"""Tests what an op declares against what it does, by running it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ukernel import syntax
from ukernel.engines.budget import Budget
from ukernel.engines.enumerator.search import search
from ukernel.engines.enumerator.table import BehaviorTable
from ukernel.engines.executable import Executable
from ukernel.engines.judge.survey import Survey, shown_part
from ukernel.engines.planning.lowering import Lowering
from ukernel.hunter.specimens import specimens, subject, twins
from ukernel.inputs.domain import Input, domain_of
from ukernel.inputs.notation import Notation
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Constant, Module, Op
from ukernel.ir.queries import count_uses, function_of
from ukernel.ir.registry import Definition
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.ir.traits import (
    ALWAYS,
    MEMORY,
    NEVER,
    Traits,
    always_ends,
    changes_nothing,
    is_opaque,
    is_speculatable,
    resources_read,
    resources_written,
)
from ukernel.ir.types import MemRefType, PointerType, element_of
from ukernel.passes.cse import eliminate_common_subexpressions
from ukernel.phrases import plain
from ukernel.rewriting.ops import erase
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Aborts, Behavior, RunsForever, UndefinedBehavior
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


_UNSEEN = "free of visible effects"
# No word makes this claim. It follows from the others, and from those that are left out.
_MERGEABLE = "safe for CSE"
_HARM_OF = {"free of reads": _MERGEABLE, "free of writes": _UNSEEN}
# For each claim: whether an op makes it, and how a behavior breaks it, with {} for the input.
_TESTS: dict[str, tuple[Callable[[Op], bool], Callable[[Behavior], str | None]]] = {
    "speculatable": (is_speculatable, _is_unsafe),
    _UNSEEN: (changes_nothing, _has_effect),
    "sure to end": (always_ends, _runs_forever),
}


_READING = steps.Read, steps.Move
_WRITING = steps.Write, steps.Move, steps.Fill

# How a claim is broken, with {} for the input; and that input.
Breach = tuple[str, Input]


def examine(definition: Definition, traits: TraitOverrides, semantics: Semantics) -> Examination:
    found, declared = Examination(), {definition: traits._of(definition)}
    is_conditional = declared[definition].speculatable not in (ALWAYS, NEVER)
    tests = [(text, _Specimen.alone) for text in specimens(definition, is_conditional)]
    if text := twins(definition):
        tests.append((text, _Specimen.beside_its_twin))
    about_memrefs: dict[str, str | None] = {}
    for text, test in tests:
        try:
            specimen = _Specimen(text, definition, declared, semantics)
            broken = test(specimen)
        except NotModeled:
            found.is_complete = False
            continue
        domain = specimen.domain
        found.forms, found.inputs = found.forms + 1, found.inputs + specimen.shown.size
        found.types += map(str, specimen.executable.function.argument_types)
        found.is_complete &= specimen.is_complete
        found.claims += [claim for claim in broken if claim not in found.claims]
        for claim, breach in broken.items():
            if breach and claim not in found.faults:
                words = breach[0].format(_given(specimen.op, breach[1], domain.signed))
                opening = "" if claim == _MERGEABLE else f"declared {claim}, but "
                found.faults[claim] = opening + words
        if fault := specimen.undeclared_access():
            found.faults["accesses"] = fault
        for claim, fault in specimen.claims_about_memrefs():
            about_memrefs[claim] = about_memrefs.get(claim) or fault
    # An access whose harm has been shown by a run is not reported a second time.
    for claim, fault in about_memrefs.items():
        if not fault or _HARM_OF[claim] not in found.faults:
            found.claims.append(claim)
            found.faults |= {claim: fault} if fault else {}
    if "free of writes" in found.faults:
        found.claims = [claim for claim in found.claims if claim != _UNSEEN]
    return found


class _Specimen:
    """A function that runs the op. Every other op in it declares what its dialect says."""

    def __init__(
        self,
        text: str,
        definition: Definition,
        declared: Mapping[Definition, Traits],
        semantics: Semantics,
    ) -> None:
        self.text, self.declared, self.semantics = text, declared, semantics
        module = self._read()
        self.op = subject(module, definition)
        self.executable = Executable(module.functions["f"], semantics)
        self.domain = domain_of(list(self.executable.plans), semantics)
        self.shown = shown_part(self.domain, [self.executable], "enumerate")
        self.is_complete = self.shown.size == self.domain.size

    def _read(self) -> Module:
        module = syntax.read(self.text)
        module.changed_traits = self.declared
        return module

    def alone(self) -> dict[str, Breach | None]:
        op = self.op
        table = Survey(self.executable, self.domain, self.shown, Budget(), "enumerate").table
        self.is_complete &= all(each.is_exact for each in table.sets_in_use)
        broken = {
            claim: next(_breaches(table, breaks), None)
            for claim, (is_made, breaks) in _TESTS.items()
            if is_made(op)
        }
        reaches_memory = any(isinstance(x.type, MemRefType | PointerType) for x in op.operands)
        is_unused = count_uses(self.executable.function).keys().isdisjoint(op.results)
        if changes_nothing(op) and reaches_memory and is_unused and not broken[_UNSEEN]:
            broken[_UNSEEN] = self._unless_harmless(erase, "changes memory{}")
        if op.traits.commutative and _can_swap(op):
            differs = "swapping its operands changes the outcome{}"
            broken["commutative"] = self._unless_harmless(_swap, differs)
        return broken

    def undeclared_access(self) -> str | None:
        """The checks of `readonly`, `noalias` and the like see only the declared accesses."""
        op = self.op
        is_pointer = [isinstance(element_of(x.type), PointerType) for x in op.operands]
        declared = {use.writes for use in op.definition.meaning.accesses if is_pointer[use.pointer]}
        own = [s for s in self.executable.plans[self.executable.function].steps() if s.op is op]
        for verb, kinds in (("writes", _WRITING), ("reads", _READING)):
            does = any(is_pointer) and any(isinstance(step, kinds) for step in own)
            if does and (kinds is _WRITING) not in declared:
                return f"{verb} memory, but its `accesses` name no pointer that it {verb} through"
        return None

    def claims_about_memrefs(self) -> Iterator[tuple[str, str | None]]:
        """To list effects is to claim that there are no others. Each claim, and why it is false."""
        op = self.op
        memrefs = [x for x in op.operands if isinstance(x.type, MemRefType)]
        if not memrefs or op.regions or is_opaque(op):
            return
        lowering = _Watcher(op, self.semantics)
        for verb, kind, declared in (
            ("reads", steps.Read, resources_read(op)),
            ("writes", steps.Write, resources_written(op)),
        ):
            if not declared & MEMORY:
                objects = {step.reads[0] for step in lowering.seen if isinstance(step, kind)}
                reached = (x for x in memrefs if lowering.values[x].slots[0] in objects)
                faults = (f"not declared {verb}:memory, but it {verb} {x}" for x in reached)
                yield f"free of {verb}", next(faults, None)

    def beside_its_twin(self) -> dict[str, Breach | None]:
        def merge(op: Op) -> None:
            eliminate_common_subexpressions(function_of(op))

        fault = "declared so that CSE merges two that look alike, but their results differ{}"
        if self.op.regions:
            fault = "not declared a barrier, but an op inside it differs from its twin outside{}"
        return {_MERGEABLE: self._unless_harmless(merge, fault)}

    def _unless_harmless(self, edit: Callable[[Op], None], words: str) -> Breach | None:
        """Whether an edit that the op's claims allow adds a behavior."""
        module = self._read()
        edit(subject(module, self.op.definition))
        edited, budget = Executable(module.functions["f"], self.semantics), Budget()
        witness = search(self.executable, edited, self.shown, budget, budget.enumeration).witness
        return (words, witness.input) if witness else None


class _Watcher(Lowering):
    """Notes the steps of one op as they are written, before a plan drops or renumbers any."""

    def __init__(self, op: Op, semantics: Semantics) -> None:
        self.watched, self.seen = op, list[steps.Step]()
        super().__init__(function_of(op), semantics)

    def write(self, step: steps.Step) -> None:
        self.seen += [step] * (step.op is self.watched)
        super().write(step)


def _swap(op: Op) -> None:
    op.operands = op.operands[::-1]


def _can_swap(op: Op) -> bool:
    return len(op.operands) == 2 and op.operands[0].type == op.operands[1].type


def _breaches(table: BehaviorTable, breaks: Callable[[Behavior], str | None]) -> Iterator[Breach]:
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
