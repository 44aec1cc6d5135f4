"""Proves a pair by a lockstep simulation, for all arguments, however they are undefined.

Both plans must have the same control flow, and the same *effects* in it: freezes, events, and steps
on local memory. The source can then follow the target, and make the same choices. The invariant is
that a slot of the source *covers* one of the target: it is poison, or it may be every number that
the other may be. Each step keeps that, because each is monotone in its operands:

- An effect or an exit of the target reads slots that the source's covers. So their results are
  covered too, and they stay on the same path, unless the source has UB.
- A *check* is a step that may be UB. Each of the target's has one like it in the source, on slots
  that cover, and before the same effects. So if the target has UB, the source has it as soon.
- Any other step gives the same value wherever it stands, since each use picks anew. Its result is
  covered if its operands are, and if the source's formula allows the target's on all their numbers.
  No object is released here, so what a formula asks about one never changes.

Only scalar integers are followed, since the parts of a larger value may share their picks. Where
there is no such simulation, nothing is learned.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from math import prod
from operator import or_

import numpy as np

from ukernel.attributes.callee_powers import UnknownCall
from ukernel.engines.enumerator.algebra import ARRAYS
from ukernel.engines.enumerator.arrays import Array, distinct, dtype_for
from ukernel.engines.executable import Executable
from ukernel.engines.planning.plan import Plan
from ukernel.inputs.domain import Domain
from ukernel.ir.promises import Exits
from ukernel.ir.types import OBJECT, IntegerType, Type
from ukernel.semantics import steps
from ukernel.semantics.algebra import INTS
from ukernel.semantics.machine import Formula
from ukernel.semantics.steps import Node, Slot, Step

# Slots are followed by recursion, which must stay shallow.
_MOST_STEPS = 200
# Two formulas are compared on at most so many combinations of numbers.
_MOST_ROWS = 1 << 16


def simulates(source: Executable, target: Executable, domain: Domain) -> bool:
    """If so, the target refines the source."""
    if source.requested != target.requested or domain.buffers or domain.scripts or domain.is_placed:
        return False
    if Exits.of(source.function.promises.whole) != Exits.of(target.function.promises.whole):
        return False
    if source.module.layout != target.module.layout or not all(map(_is_plain, (source, target))):
        return False
    ours, theirs = (side.plans[side.function] for side in (source, target))
    if list(_shape(ours)) != list(_shape(theirs)):
        return False
    sides = _Side(ours), _Side(theirs)
    return all(side.is_followed for side in sides) and _Simulation(*sides).holds()


def _is_plain(side: Executable) -> bool:
    """Whether it is one short function from integers to integers."""
    function, plan = side.function, side.plans[side.function]
    if side.semantics.lanes or side.globals or side.length > _MOST_STEPS:
        return False
    exits = [node.exit for node in plan.order]
    return (
        _are_integers([*function.argument_types, *function.result_types])
        and not any(isinstance(exit, steps.Call) for exit in exits)
        and not any(jump.target is plan.entry for exit in exits for jump in exit.jumps)
    )


def _are_integers(types: Sequence[Type]) -> bool:
    return all(isinstance(each, IntegerType) for each in types)


def _shape(plan: Plan) -> Iterator[object]:
    """Its control flow and its effects."""
    for node in plan.order:
        exit, loop = node.exit, plan.latches.get(node)
        yield tuple(filter(None, map(_effect, node.steps)))
        yield type(exit).__name__, tuple(plan.order[jump.target] for jump in exit.jumps)
        yield exit.cases if isinstance(exit, steps.Switch) else None
        yield exit.ending if isinstance(exit, steps.Stop) else None
        yield loop and (loop.must_progress, loop.is_finite)


def _is_check(step: Step) -> bool:
    if type(step) is steps.Compute:
        return bool(step.formula.conditions.ub)
    return type(step) is steps.RequireNumber


def _effect(step: Step) -> object:
    """All about an effect but its operands. None if the step is no effect that is followed."""
    if type(step) is steps.Freeze and len(step.writes) == 1:
        return "freeze"
    if type(step) is steps.Allocate and step.element is None:
        return step.kind, step.align, step.filler
    if type(step) is steps.Read or type(step) is steps.Write:
        is_scalar = len(step.pieces) == 1 and isinstance(step.pieces[0][1], IntegerType)
        return (type(step).__name__, step.pieces, step.align) if is_scalar else None
    if type(step) is UnknownCall and step.is_plain_event and _are_integers(step.outline.types):
        return step.callee, step.outline, step.exits, step.powers
    return None


class _Side:
    """Where each slot of a plan gets its value. Nodes go by their place in the plan's order."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.steps = {slot: step for step in plan.steps() for slot in step.writes}
        # For an argument or the result of an effect: what the two sides can know it by.
        self.places: dict[Slot, Hashable] = {s: at for at, s in enumerate(plan.entry.parameters)}
        # For a node's parameter: the slot that each jump passes.
        self.passed: dict[Slot, dict[tuple[int, int], Slot]] = defaultdict(dict)
        for node, at in plan.order.items():
            for nth, step in enumerate(filter(_effect, node.steps)):
                self.places |= dict.fromkeys(step.writes, (at, nth))
            for way, jump in enumerate(node.exit.jumps):
                for parameter, slot in zip(jump.target.parameters, jump.arguments, strict=True):
                    self.passed[parameter][at, way] = slot
        self._numbers: dict[Slot, Array | None] = {}
        # The slots that always hold one number, "undef" or "poison".
        self._constants: dict[Slot, int | str] = {}
        for step in plan.steps():
            self._fold(step)

    @property
    def is_followed(self) -> bool:
        """Whether the simulation knows what each of its steps does."""
        readers = Counter(slot for step in self.plan.steps() for slot in step.reads)

        def is_own_copy(slot: Slot) -> bool:
            return readers[slot] == 1 and isinstance(self.steps.get(slot), steps.Copy)

        def is_scalar(slots: Sequence[Slot]) -> bool:
            """A pointer counts, since every pick of it has the same object."""
            return len(slots) < 2 or (len(slots) == 2 and self.plan.slot_types[slots[0]] == OBJECT)

        def is_known(step: Step) -> bool:
            if type(step) is steps.Compute:
                # Such a division may be UB on a number, and yet not on poison.
                is_monotone = not step.formula.conditions.passes_poison_on
                picks_anew = not step.tied or all(map(is_own_copy, step.reads))
                return is_monotone and picks_anew and is_scalar(step.writes)
            if type(step) is steps.Select:
                return not step.tied and len(step.writes) == 1
            if type(step) is steps.GiveUpIf:
                return self.constant(step.reads[0]) == 0
            if type(step) in (steps.WriteConstant, steps.Copy, steps.RequireNumber):
                return is_scalar(step.writes)
            return bool(_effect(step))

        return all(map(is_known, self.plan.steps()))

    def original(self, slot: Slot) -> Slot:
        """A copy, or a parameter with only one jump to it, is just another name."""
        if isinstance(step := self.steps.get(slot), steps.Copy):
            return self.original(step.reads[step.writes.index(slot)])
        passed = self.passed.get(slot, {})
        return self.original(*passed.values()) if len(passed) == 1 else slot

    def constant(self, slot: Slot) -> int | str | None:
        return self._constants.get(self.original(slot))

    def _fold(self, step: Step) -> None:
        if isinstance(step, steps.WriteConstant):
            self._constants[step.writes[0]] = step.value
        elif type(step) is steps.Compute and _is_arithmetic(step):
            numbers = [each for each in map(self.constant, step.reads) if isinstance(each, int)]
            if len(numbers) == len(step.reads):
                (result,), machine = step.formula.evaluate(INTS, numbers)
                is_poison = any(held for held, _ in machine.poison)
                self._constants[step.writes[0]] = "poison" if is_poison else int(result)

    def numbers(self, slot: Slot) -> Array | None:
        """Every number that it can be, and perhaps more. None if those are too many."""
        if (slot := self.original(slot)) not in self._numbers:
            self._numbers[slot] = self._find_numbers(slot)
        return self._numbers[slot]

    def _find_numbers(self, slot: Slot) -> Array | None:
        step, width = self.steps.get(slot), self.plan.slot_types[slot].width
        if isinstance(number := self.constant(slot), int):
            return ARRAYS.constant(number, width)
        is_arithmetic = isinstance(step, steps.Compute) and _is_arithmetic(step)
        if isinstance(step, steps.Compute) and is_arithmetic and (rows := self.rows(step)):
            return np.array(distinct(_evaluated(step.formula, rows)[0]), dtype_for(width))
        return np.arange(1 << width, dtype=dtype_for(width)) if width <= 8 else None

    def rows(self, step: Step) -> list[Array] | None:
        """A column for each operand, with every combination of their numbers."""
        known = [each for each in map(self.numbers, step.reads) if each is not None]
        if len(known) < len(step.reads) or prod(map(len, known)) > _MOST_ROWS:
            return None
        return [column.ravel() for column in np.meshgrid(*known)]


def _is_arithmetic(step: steps.Compute) -> bool:
    return len(step.writes) == 1 and not (step.objects or step.formula.conditions.ub)


def _evaluated(formula: Formula, rows: Sequence[Array]) -> tuple[Array, Array]:
    """Its result in each row, and whether that is poison."""
    (result,), machine = formula.evaluate(ARRAYS, rows)
    return result, reduce(or_, (held != 0 for held, _ in machine.poison), np.zeros(1, bool))


class _Simulation:
    """`ours` is the source, and `theirs` the target. A pair of slots has the source's first."""

    def __init__(self, ours: _Side, theirs: _Side) -> None:
        self.ours, self.theirs = ours, theirs
        # The invariant so far. A pair joins it before its operands are looked at, which ends the
        # search around a loop: this is an induction over the steps taken.
        self.invariant: set[tuple[Slot, Slot]] = set()

    def holds(self) -> bool:
        return all(map(self._follows, self.ours.plan.order, self.theirs.plan.order))

    def _follows(self, ours: Node, theirs: Node) -> bool:
        checks: list[Step] = []
        stretches = zip(_stretches(ours), _stretches(theirs), strict=True)
        for (our_checks, our_reads), (their_checks, their_reads) in stretches:
            checks += our_checks
            if not self._cover_all(our_reads, their_reads):
                return False
            if not all(any(self._implies(a, b) for a in checks[::-1]) for b in their_checks):
                return False
        return True

    def _implies(self, ours: Step, theirs: Step) -> bool:
        """Whether the source's check fails wherever the target's does."""
        if getattr(ours, "formula", None) is not getattr(theirs, "formula", None):
            return False
        before = set(self.invariant)
        if not (is_implied := self._cover_all(ours.reads, theirs.reads)):
            self.invariant = before
        return is_implied

    def _cover_all(self, ours: Sequence[Slot], theirs: Sequence[Slot]) -> bool:
        return len(ours) == len(theirs) and all(map(self._covers, ours, theirs))

    def _covers(self, ours: Slot, theirs: Slot) -> bool:
        ours, theirs = self.ours.original(ours), self.theirs.original(theirs)
        if (ours, theirs) in self.invariant:
            return True
        self.invariant.add((ours, theirs))
        if self.ours.plan.slot_types[ours] != self.theirs.plan.slot_types[theirs]:
            return False
        old, new = self.ours.constant(ours), self.theirs.constant(theirs)
        if old is not None:
            return old in (new, "poison") or (old == "undef" and isinstance(new, int))
        if ours in self.ours.places:
            return self.ours.places[ours] == self.theirs.places.get(theirs)
        if passed := self.ours.passed.get(ours):
            other = self.theirs.passed.get(theirs, {})
            same_jumps = list(passed) == list(other)
            return same_jumps and self._cover_all([*passed.values()], [*other.values()])
        match self.ours.steps.get(ours), self.theirs.steps.get(theirs):
            case steps.Select() as a, steps.Select() as b:
                return self._cover_all(a.reads, b.reads)
            case steps.Compute() as a, steps.Compute() as b:
                return a.writes.index(ours) == b.writes.index(theirs) and self._allows(a, b)
        return False

    def _allows(self, ours: steps.Compute, theirs: steps.Compute) -> bool:
        """The two may differ in their formulas and their constants, as `x > 1` and `x >= 2` do."""
        if ours.formula.operand_widths != theirs.formula.operand_widths:
            return False
        constants = {}
        for at, (a, b) in enumerate(zip(ours.reads, theirs.reads, strict=True)):
            number, other = self.ours.constant(a), self.theirs.constant(b)
            if isinstance(number, int) and isinstance(other, int) and number != other:
                constants[at] = ARRAYS.constant(number, ours.formula.operand_widths[at])
            elif not self._covers(a, b):
                return False
        if ours.formula is theirs.formula and not constants:
            return True
        are_arithmetic = _is_arithmetic(ours) and _is_arithmetic(theirs)
        if not (are_arithmetic and (rows := self.theirs.rows(theirs))):
            return False
        our_rows = [constants.get(at, column) for at, column in enumerate(rows)]
        old, was_poison = _evaluated(ours.formula, our_rows)
        new, is_poison = _evaluated(theirs.formula, rows)
        return bool((was_poison | (~is_poison & (old == new))).all())


def _stretches(node: Node) -> Iterator[tuple[list[Step], Sequence[Slot]]]:
    """For each effect, and then the exit: the checks since the last effect, and what it reads."""
    checks: list[Step] = []
    for step in node.steps:
        if _is_check(step):
            checks.append(step)
        elif _effect(step):
            yield checks, step.reads
            checks = []
    yield checks, node.exit.reads
