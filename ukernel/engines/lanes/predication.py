"""Predication: each step is written once for every lane, and runs only if the mask has it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import groupby
from operator import or_

from ukernel.engines.planning.plan import Plan
from ukernel.ir.nodes import Value
from ukernel.ir.target.gpu_launch import block_promises
from ukernel.ir.types import I1, IntegerType, Type
from ukernel.semantics import steps
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.lane_primitives import Meet, Meeting, PerLaneNumber, has_lane
from ukernel.semantics.machine import Machine
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Jump, Node, Slot, Slots, Step


@dataclass(eq=False)
class LaneReturn(steps.Copy):
    """A copy of what a lane returns. The class lets a recorder recognize it."""

    types: Sequence[Type]


@dataclass(eq=False)
class LaneBranch(steps.Copy):
    """A copy of what a lane branches on. The class lets a recorder recognize it."""

    types: Sequence[Type]


class Predication(Flow):
    """Each lane has its own copy of each slot of the `single` plan, kept while it waits."""

    def __init__(self, single: Plan, semantics: Semantics) -> None:
        super().__init__(single.function, semantics)
        self.single = single
        self.shape = semantics._shape
        self.lanes = range(self.shape.lanes)
        self.mask_type = IntegerType(len(self.lanes))
        self.own: dict[tuple[Slot, int], Slot] = {}
        # The nodes at which the lanes begin to take the same steps, one lane after the other.
        self.rounds: set[Node] = set()
        # A mask that is known to have every lane, and so needs no test.
        self.everyone: SymbolicValue | None = None
        # The bits from which some masks were made. They spare the solver an extraction.
        self.bits: dict[SymbolicValue, Sequence[SymbolicValue]] = {}
        for promise in block_promises(self.function):
            if not promise.allows(self.shape.block):
                reason = f"{promise.attribute} rules out a block of {self.shape.size} lanes"
                self.ub_unless(self.number(0, I1), reason)

    def of_lane(self, slots: Sequence[Slot], lane: int) -> Slots:
        for slot in slots:
            if (slot, lane) not in self.own:
                (self.own[slot, lane],) = self.fresh(self.single.slot_types[slot]).slots
        return tuple(self.own[slot, lane] for slot in slots)

    def of_all(self, slots: Sequence[Slot]) -> Slots:
        return tuple(slot for lane in self.lanes for slot in self.of_lane(slots, lane))

    def value_in(self, slot: Slot) -> Value | None:
        """What one lane's slot stands for in the user's terms, unless that is a constant."""
        return self._values.get(slot)

    @cached_property
    def _values(self) -> dict[Slot, Value]:
        named = (item for item in self.single.values.items() if not item[0].is_literal)
        first = {s: v for v, w in reversed([*named]) if v.meaning != "constant" for s in w.slots}
        return {own: first[slot] for (slot, _), own in self.own.items() if slot in first}

    def has(self, mask: SymbolicValue, lane: int) -> SymbolicValue:
        return self.bits[mask][lane] if mask in self.bits else has_lane(self, mask, lane)

    def mask_of(self, bits: Sequence[SymbolicValue]) -> SymbolicValue:
        (mask,) = self.compute(_as_mask, bits, self.mask_type)
        self.bits[mask] = bits
        return mask

    def each_lane(
        self, mask: SymbolicValue, among: range | None = None, *, apart: bool = False
    ) -> Iterator[int]:
        """The steps that are written in each iteration run only if the mask has that lane.

        With `apart`, the lane's bit is pinned, which parts the bundle. The solver then drops the
        impossible paths at once, where it would otherwise carry them along.
        """
        self._continue_at(Node(), ())
        self.rounds.add(self.node)
        if mask is self.everyone:
            yield from among or self.lanes
            return
        for lane in among or self.lanes:
            is_here = self.has(mask, lane)
            with self.only_if(self.pin(is_here) if apart else is_here):
                yield lane

    def if_any(self, mask: SymbolicValue) -> AbstractContextManager[None]:
        return self.only_if(self.is_some(mask))

    def is_some(self, mask: SymbolicValue) -> SymbolicValue:
        return self.compute(lambda m, mask: mask != 0, [mask], I1)[0]

    def assign(self, slots: Slots, values: Slots, lane: int | None = None) -> None:
        self.write(steps.Copy(self.current, values, slots, lane=lane))

    def _switch(
        self,
        on: SymbolicValue,
        cases: Mapping[int, Jump],
        default: Jump,
        must_progress: bool = False,
    ) -> None:
        """A mask is always a plain number, so there is nothing to check or to freeze."""
        self.node.exit = steps.Switch(self.current, on.slots, (*cases.values(), default), (*cases,))

    def take_steps(self, node: Node, mask: SymbolicValue) -> None:
        # In a round, each lane in turn takes the same steps. An event is a round by itself, or one
        # lane's later UB would erase another's event. The steps around a convergent op's `Meet` are
        # kept apart too, so that a recorder finds the op's results right after it.
        meeting = {step.op for step in node.steps if isinstance(step, Meet)}

        def round_of(step: Step) -> object:
            return step if isinstance(step, Meet | steps.Emit) else step.op in meeting and step.op

        for alone, run in groupby(node.steps, round_of):
            some = list(run)
            self.current = some[0].op
            if isinstance(alone, Meet):
                self._meet(alone, mask)
                continue
            for lane in self.each_lane(mask, apart=isinstance(alone, steps.Emit)):
                self.node.steps += [self._for_lane(step, lane) for step in some]

    def _for_lane(self, step: Step, lane: int) -> Step:
        reads, writes = self.of_lane(step.reads, lane), self.of_lane(step.writes, lane)
        step = replace(step, reads=reads, writes=writes, lane=lane)
        match step:
            case PerLaneNumber():
                number = step.number(lane) % (1 << step.width)
                return steps.WriteConstant(step.op, (), writes, number, step.width, lane=lane)
            case steps.Compute():
                step.objects = self.of_lane(step.objects, lane)
            case steps.Emit():
                step.outline = replace(step.outline, lane=lane)
        return step

    def _meet(self, step: Meet, mask: SymbolicValue) -> None:
        """Writes a convergent op: in each subgroup, the active lanes exchange their operands."""
        operands = [
            [SymbolicValue(each.type, self.of_lane(each.slots, lane)) for each in step.operands]
            for lane in self.lanes
        ]
        self.write(steps.Gather(step.op, (*mask.slots, *self.of_all(step.reads)), ()))
        parties = [self.lanes] if step.is_block_wide else self.shape.subgroups
        for lanes in parties:
            own, start, end = mask, lanes.start, lanes.stop
            if parties[1:]:
                (own,) = self.compute(_part, [mask], IntegerType(len(lanes)), lanes=lanes)
            with self.if_any(own) if parties[1:] else nullcontext():
                party = Meeting(self, own, operands[start:end], start, partial(self.has, mask))
                results = step.exchange(party)
                for lane in self.each_lane(mask, lanes) if step.writes else ():
                    given = slots_of(results[lane - start])
                    self.assign(self.of_lane(step.writes, lane), given, lane)


def _part(m: Machine, mask: Bits, *, lanes: range) -> Bits:
    return (mask >> lanes.start).resize(len(lanes))


def _as_mask(m: Machine, *bits: Bits) -> Bits:
    return reduce(or_, (bit.resize(len(bits)) << lane for lane, bit in enumerate(bits)))
