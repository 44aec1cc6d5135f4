"""A quick proof for two sides that make the same stores to their memrefs, in the same order.

How the arguments overlap is then of no account. The caller's memory is one opaque state: a store
gives a new state, and a load is a function of the state. Real memory is one meaning of those
functions, so a proof holds for it. A failure shows nothing, and the write log has the last word.
"""

from collections.abc import Sequence
from typing import Self

from ukernel.engines.limits import Limit, Reason
from ukernel.engines.solver.open_world.environment import CALLERS
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.side import Side
from ukernel.engines.solver.open_world.write_log import Location
from ukernel.engines.solver.runs import NAN, SolverValue, picks_of
from ukernel.engines.solver.terms import Formula, Term
from ukernel.ir.types import OBJECT, Type, leaf_types
from ukernel.semantics import steps
from ukernel.semantics.floating_point.nans import ComputeFloat

_STATE = 32


class LockstepPaths(OpenPaths):
    def __init__(self, side: Side) -> None:
        super().__init__(side)
        self.version = self.terms.constant(0, _STATE)
        theirs = side.target.run.choices if side.target else []
        self._nans = (each for each in theirs if self.run.trails[each.get_id()][0] == NAN)

    @property
    def opaque_memory(self) -> list[SolverValue]:
        return [SolverValue(self.version, self.terms.false)]

    def _joined(self, other: Self, condition: Formula) -> Self:
        both = super()._joined(other, condition)
        both.version = self.terms.if_else(condition, self.version, other.version)
        return both

    def take(self, step: steps.Concrete | steps.Expose) -> None:
        objects = (each.bits for each in self.read(step.reads) if each.bits.size() == OBJECT.width)
        if isinstance(step, steps.Read | steps.Write) or all(map(self._is_own, objects)):
            super().take(step)
        else:
            self.give_up(Limit(Reason.MEMORY_OUT_OF_STEP))

    def load(self, at: Location, type: Type) -> list[SolverValue]:
        if self._is_own(at.object):
            return super().load(at, type)
        where = self._where(at, type)
        return [
            SolverValue(*self.environment.value(f"lane {lane} of a {type}", where, (), leaf.width))
            for lane, leaf in enumerate(leaf_types(type))
        ]

    def store(self, at: Location, type: Type, values: Sequence[SolverValue]) -> None:
        if self._is_own(at.object):
            return super().store(at, type, values)
        if picks_of(values):
            self.give_up(Limit(Reason.MEMORY_OUT_OF_STEP))
        stored = (term for each in values for term in (each.bits, self.terms.as_bit(each.poison)))
        operands = [*self._where(at, type), *stored]
        self.version = self.environment.choice(f"after a store of {type}", operands, _STATE)
        return None

    def _choose_nan(self, step: ComputeFloat) -> None:
        """The source takes what the target chose at the same turn, so equal ops give one term."""
        choice = next(self._nans, None)
        if choice is None or choice.size() != step.width or picks_of(self.read(step.reads)):
            return super()._choose_nan(step)
        return self._compute_with(step, [choice])

    def _is_own(self, object: Term) -> bool:
        pointees = self.environment.points_to(object)
        return pointees is not None and CALLERS not in pointees

    def _where(self, at: Location, type: Type) -> list[Term]:
        is_callers = self.environment.points_to(at.object) == frozenset([CALLERS])
        if not is_callers or OBJECT in leaf_types(type):
            self.give_up(Limit(Reason.MEMORY_OUT_OF_STEP))
        return [self.version, at.object, at.offset(self.terms)]
