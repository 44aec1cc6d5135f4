"""When a proof for memrefs that each fill a buffer of their own is a proof for every caller.

That spares large static memrefs the symbolic memory of the open world. Another caller could only
let them overlap, give them memory that may not be written, or lay more memory around them.
"""

from dataclasses import dataclass, field
from math import prod

from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Bundle, Known
from ukernel.engines.interpreter.memory_model import ConcreteMemory, MemoryStep
from ukernel.engines.interpreter.shadow_cells import stretches_of
from ukernel.engines.solver.inputs import SymbolicInput
from ukernel.engines.solver.oracle import Oracle, consult
from ukernel.engines.solver.paths import Paths
from ukernel.engines.solver.runs import SolverValue
from ukernel.inputs.domain import Domain
from ukernel.ir.promises import Exits
from ukernel.ir.types import MemRefType
from ukernel.semantics import steps
from ukernel.semantics.memory.strided_views import may_stray
from ukernel.semantics.objects import FIRST_OBJECT

# The open world is quick with up to so many elements.
_FEW = 32


def stand_for_all(source: Executable, target: Executable, domain: Domain, budget: Budget) -> bool:
    """Whether the domain's buffers, which must lie apart, stand for those of every caller.

    They do if neither side writes to them. They also do if there is only one, and the source is
    sure to write all that the target may.
    """
    types = [buffer.type for buffer in domain.buffers if isinstance(buffer.type, MemRefType)]
    elements = sum(prod(size or 0 for size in type.shape) for type in types)
    if len(types) < len(domain.buffers) or domain.is_open or elements <= _FEW:
        return False
    for side in (source, target):
        if any(side.steps_of(steps.Emit)) or side.semantics.lanes or may_stray(side.function):
            return False

    def ask(oracle: Oracle) -> bool:
        unknowns = SymbolicInput(domain, oracle)
        ours, theirs = (_Footprint(side, domain) for side in (source, target))
        for each in (ours, theirs):
            run = unknowns.run(each.executable, budget, budget.unrolling, False, memory=each)
            if run.cuts or not each.is_known:
                return False
        return theirs.may_write <= ours.must_write

    return consult(budget.solving // 8, ask)


@dataclass
class _Footprint(ConcreteMemory[SolverValue]):
    """The stretches of the buffers that one side writes, for some input and for all."""

    may_write: set[tuple[int, int, int]] = field(default_factory=set)
    must_write: set[tuple[int, int, int]] = field(default_factory=set)
    is_known: bool = True

    def take(
        self, step: MemoryStep, bundle: Bundle[SolverValue], exits: Exits
    ) -> list[Bundle[SolverValue]]:
        assert isinstance(bundle, Paths)
        if isinstance(step, steps.Concrete) and not isinstance(step, steps.Read):
            operands = bundle.held(step.reads[: step.needs])
            numbers = [each.number for each in operands if isinstance(each, Known)]
            self.is_known &= len(numbers) == len(operands)
            for id, start, end, writes in stretches_of(step, numbers):
                if writes and id < FIRST_OBJECT + len(self.domain.buffers):
                    self.is_known &= isinstance(step, steps.Write)
                    self.may_write.add((id, start, end))
                    self.must_write.update([] if bundle.decisions else [(id, start, end)])
        if self.may_write and self.domain.buffers[1:]:
            self.is_known = False
        return super().take(step, bundle, exits) if self.is_known else []
