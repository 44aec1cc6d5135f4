"""Loops whose iterations may run in any order, or at the same time.

We run them in row-major order, as their lowering to sequential loops does. Another order could show
in three ways:

- Two iterations touch one byte, and one of them writes it. That is a data race. MLIR makes it UB in
  scf.parallel, and we do in the loops that are lowered to that. See attributes/races.py.
- The body has other effects, such as a print or a call.
- A reduction is not associative, as a sum of floats is not.

For the last two, every order is a behavior. They are too many to list, so they are an open question
in the sense of semantics/readings.py. Read strictly, the order is row-major. Read loosely, such a
loop is UB and such a reduction is poison. Read in a pair, each iteration is an event. So a proof
goes through only if the target leaves open the order of the very same work as the source.
"""

from collections.abc import Hashable, Sequence
from contextlib import nullcontext

from ukernel.analysis.memory.dependence import (
    is_plain_access,
    may_race,
    order_may_show,
    touches_memory,
)
from ukernel.attributes.races import RaceDetector
from ukernel.dialects.common import unspecified_order
from ukernel.dialects.common.counted_loops import Axis, LoopBody, count_along
from ukernel.ir.our_choices import RACE_IS_UB, OurChoice
from ukernel.ir.promises import Exits
from ukernel.ir.types import I1, INDEX
from ukernel.semantics import steps
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.readings import Paired, reads_loosely

ORDER = "the order of the iterations of {}"
# More iterations than this, along one axis or in all, count as the square of it.
_VAST = 1 << 30
_AS_LOWERED = OurChoice(
    "a data race is UB in affine.parallel and scf.forall, as it is in scf.parallel",
    "their iterations simply ran in row-major order",
)


class ParallelLoop:
    """Writes the steps of the current op, which has these axes."""

    def __init__(self, flow: Flow, axes: Sequence[Axis]) -> None:
        self.flow, self.axes, self.op = flow, axes, flow.op
        self.is_paired = isinstance(flow.semantics, Paired)
        # Whether the events of the paired reading are needed.
        self._is_announced = False

    def run(self, initial: Sequence[SymbolicValue], body: LoopBody) -> list[SymbolicValue]:
        flow, op = self.flow, self.op
        if not self.axes:
            return list(body(*initial))
        if order_may_show(op) and reads_loosely(flow, ORDER):
            if self.is_paired:
                self._is_announced = True
            else:
                flow.ub_if(self._has_several(), "the order of the iterations is open")
        reason = f"a data race between two iterations of {op.spelling}"
        races = RaceDetector(flow, is_plain_access, lambda bit: flow.ub_if(bit, reason))
        is_watched = may_race(op, op.regions[0].entry.arguments[: len(self.axes)])
        is_watched = is_watched and RACE_IS_UB.holds()
        is_watched = is_watched and (op.spelling == "scf.parallel" or _AS_LOWERED.holds())

        def iteration(*values: SymbolicValue) -> Sequence[SymbolicValue]:
            with races.iteration() if is_watched else nullcontext():
                if not self._is_announced:
                    return body(*values)
                self._announce("an iteration begins")
                with flow.observed(self._announce_access):
                    return body(*values)

        outer_doubt = flow.doubt_on_abort
        if not order_may_show(op):
            # A setting, or the meaning of a user's op, can abort though no trait says so.
            flow.doubt_on_abort = f"it matters which iteration of {op.spelling} is first to fail"
        with races.loop() if is_watched else nullcontext():
            results = count_along(flow, self.axes, initial, iteration)
        flow.doubt_on_abort = outer_doubt
        if self._is_announced:
            self._announce("the iterations end")
        return results

    def reduced(
        self, total: SymbolicValue, operands: Sequence[SymbolicValue], combiner: Hashable
    ) -> SymbolicValue:
        """The total after one step of a reduction whose order may show. `combiner` tells it from
        other reductions: it is "fadd" for a plain sum of floats."""
        flow = self.flow
        if not reads_loosely(flow, "the order of a reduction in {}"):
            return total
        if self.is_paired:
            self._announce(f"a step of {combiner}", *operands)
            return total
        is_sum = combiner == "fadd" and len(total.slots) == 1
        spoiler = unspecified_order.poison_if_order_shows(
            flow, self.trips(), operands if is_sum else ()
        )
        return flow.select(spoiler, total, total)

    def trips(self) -> SymbolicValue:
        bounds = [each for axis in self.axes for each in (axis.lower, axis.upper, axis.step)]
        return self.flow.compute(_trips, [self.flow.number(1), *bounds], INDEX)[0]

    def _has_several(self) -> SymbolicValue:
        bounds = [each for axis in self.axes for each in (axis.lower, axis.upper, axis.step)]
        return self.flow.compute(_has_several, bounds, I1)[0]

    def _announce(self, event: str, *numbers: SymbolicValue) -> None:
        with self.flow.only_if(self._has_several()):
            self.flow.emit(f"({event})", numbers, Exits.NO_UNWIND)

    def _announce_access(self, step: steps.Step) -> None:
        """It may race with a callee of another iteration, so the source must make it too."""
        if isinstance(step, steps.Read | steps.Write) and touches_memory(self.flow.op):
            kind = "a write" if isinstance(step, steps.Write) else "a read"
            self._announce(kind, SymbolicValue(INDEX, step.reads[1:2]))


def _trips(m: Machine, count: Bits, *bounds: Bits) -> Bits:
    is_empty = is_vast = count == 0
    for lower, upper, step in zip(bounds[::3], bounds[1::3], bounds[2::3], strict=True):
        along = (upper - lower - 1) // step + 1
        count = count * along
        is_empty |= ~lower.signed_less(upper)
        is_vast |= (along > _VAST) | (count > _VAST)
    return choose(is_empty, count.like(0), choose(is_vast, count.like(_VAST * _VAST), count))


def _has_several(m: Machine, *bounds: Bits) -> Bits:
    """Whether there is more than one iteration. Unlike `_trips`, it needs no division."""
    has_some, has_more = bounds[0].like(0) == 0, bounds[0].like(0) != 0
    for lower, upper, step in zip(bounds[::3], bounds[1::3], bounds[2::3], strict=True):
        has_some &= lower.signed_less(upper)
        has_more |= upper - lower > step
    return has_some & has_more
