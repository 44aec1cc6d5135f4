"""Decides when to try for a proof that covers tensors and memrefs of every shape."""

from collections.abc import Collection
from dataclasses import replace
from math import prod

from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding, Need
from ukernel.engines.judge.closed_world import Judge
from ukernel.inputs.arguments import Special
from ukernel.inputs.domain import Domain
from ukernel.ir.types import MemRefType, ShapeType, TensorType, Type
from ukernel.semantics.values import Poison, Undefined

# Up to so many elements, to take them one by one is quick, and tells more about the inputs.
_FEW = 32
_FEW_INPUTS = 1 << 12


def for_any_shape(
    judge: Judge, engine: str, excluded: Collection[Special], ruled_out: Collection[Need]
) -> tuple[Domain, Finding] | None:
    """A proof or a fault, if shapes are what makes the pair hard and the solver finds either."""
    sides = judge.source, judge.target
    if Undefined not in excluded or judge.source.semantics.lanes or not any(map(_suits, sides)):
        return None
    if engine != "solve" and _is_listed(judge) and not judge.decide("enumerate").limit:
        return None
    # Small shapes are quick to run, and show most faults. A large static one is not.
    if engine != "solve" and judge.domain.is_open and (glance := judge.glance()).witness:
        if judge.domain.buffers:
            return None
        # A larger sample may have a simpler counterexample, but that is not worth a long wait.
        simpler = replace(judge, budget=Budget(judge.budget.effort / 16)).decide(engine)
        return judge.domain, simpler if simpler.witness else glance
    from ukernel.engines.solver.shapes.proof import prove  # Z3 is loaded only if needed.

    found = prove(*sides, judge.domain, judge.budget, Poison not in excluded, ruled_out)
    if found is None:
        return None
    if found.lead is None:
        return judge.domain, found
    # The solver has only suggested some sizes, at which to look for a fault.
    tried = replace(judge, domain=found.lead.domain).glance()
    return (found.lead.domain, replace(tried, method="solve")) if tried.witness else None


def _is_listed(judge: Judge) -> bool:
    """Whether there are so few inputs that the report should rather count them."""
    domain = judge.domain
    return not domain.is_open and not domain.buffers and domain.size <= _FEW_INPUTS


def _suits(side: Executable) -> bool:
    values = (value for op in side.ops() for value in (*op.operands, *op.results))
    return any(map(_is_large, {*side.function.argument_types, *(value.type for value in values)}))


def _is_large(type: Type) -> bool:
    if not isinstance(type, TensorType | MemRefType) or isinstance(type, ShapeType):
        return False
    return None in type.shape or prod(size or 0 for size in type.shape) > _FEW
