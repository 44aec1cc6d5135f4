"""Proves a pair of MLIR functions whose loops run a fixed number of times, by value numbering.

Fusion, tiling, unrolling and code motion change when a value is computed, but not from what. So if
both sides are run to their end with names for their inputs, they show the same names. That takes no
solver, and so it reaches nests of thousands of iterations. It can only prove: where the names
differ, the other engines decide.
"""

from contextlib import suppress
from math import prod
from typing import Any

from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding, SourceUB
from ukernel.engines.interpreter.value_numbering import Names, NotStatic, Record, Run
from ukernel.engines.judge.comparison import Comparison
from ukernel.engines.judge.doubts import about_a_proof
from ukernel.engines.judge.open_world import OpenWorld
from ukernel.ir.affine import AffineMap
from ukernel.ir.nodes import Constant, Op, Region
from ukernel.ir.queries import values_in
from ukernel.ir.types import FloatType, IntegerType, MemRefType, TensorType, Type
from ukernel.semantics.settings import Semantics

# The steps that one side may take, and about how many an op in a loop takes.
_STEPS, _STEPS_PER_OP = 1_000_000, 8
# With no more trips than this the other engines go first, since they tell more about UB.
_FEW_TRIPS = 12


class _TooLongToRun(Budget):
    """No engine will get to the end of such a nest. A short run may still find an early fault."""

    @property
    def enumeration(self) -> int:
        return super().enumeration // 20


def compare_static_loops(
    world: OpenWorld, source: Executable, target: Executable, budget: Budget
) -> Comparison:
    """The same as `world.compare`, but for the pairs that value numbering proves."""
    sides = source, target
    if not any(op.definition.traits.is_counted for side in sides for op in side.ops()):
        return world.compare(source, target, budget)
    work, records = int(_STEPS * budget.effort), None
    if max(_ops_run(side.function.body) for side in sides) * _STEPS_PER_OP > work:
        is_free = world.engine == "auto" and not world.domain.chosen
        return world.compare(source, target, _TooLongToRun(budget.effort) if is_free else budget)
    if world.engine == "auto" and not world.domain.chosen and all(map(_suits, sides)):
        with suppress(NotStatic):
            theirs = Run(target, names := Names(), work).finish()
            records = Run(source, names, work, theirs.choices).finish(), theirs
    if not records or not _allows(*records) or about_a_proof(source, target):
        return world.compare(source, target, budget)
    if max(record.trips for record in records) <= _FEW_TRIPS:
        usual = world.compare(source, target, budget)
        if usual.finding.verdict != "unknown":
            return usual
    ours = records[0]
    source_ub = SourceUB(on_all=ours.has_ub and not ours.events, on_some=ours.has_ub)
    finding = Finding("value numbering", source_ub=source_ub, is_for_any_caller=True)
    return Comparison(source, target, world.domain, budget, world.engine, finding)


def _allows(ours: Record, theirs: Record) -> bool:
    """The events agree up to any UB of the source, and the target takes no risk any earlier."""
    count = len(ours.events)
    return ours.events == theirs.events[:count] and all(
        ours.risks.get(risk, count) <= at for risk, at in theirs.risks.items()
    )


def _suits(side: Executable) -> bool:
    """A name says nothing of how the lanes of a vector go together, or of where a pointer leads."""

    def is_plain(type: Type) -> bool:
        element = type.element if isinstance(type, MemRefType | TensorType) else type
        return isinstance(element, IntegerType | FloatType)

    settings = side.semantics.undef, side.semantics.allocation, side.semantics.lanes
    usual = Semantics()
    return (
        settings == (usual.undef, usual.allocation, usual.lanes)
        and not any(f.promises or any(op.promises for op in f.body.walk()) for f in side.plans)
        and all(is_plain(value.type) for f in side.plans for value in values_in(f.body))
    )


def _ops_run(region: Region) -> int:
    """A low guess, to spare us the attempt at a nest that is plainly too long."""
    ops = (op for block in region.blocks for op in block.ops)
    return sum(1 + _trips(op) * max(map(_ops_run, op.regions), default=0) for op in ops)


def _trips(op: Op) -> int:
    """Those of a loop whose bounds are plain numbers, and else 1."""
    ranges: list[tuple[Any, Any, Any]]
    match op.name, op.operands, op.attributes:
        case "for", (Constant(signed=low), Constant(signed=high), Constant(signed=step), *_), _:
            ranges = [(low, high, step)]
        case "affine.for", _, {
            "lower": AffineMap(results=[low]),
            "upper": AffineMap(results=[high]),
            "step": step,
        }:
            ranges = [(low, high, step)]
        case "affine.parallel", _, {
            "lower": AffineMap() as a,
            "upper": AffineMap() as b,
            "steps": tuple(by),
        }:
            ranges = list(zip(a.results, b.results, by, strict=False))
        case _:
            return 1
    known = (each for each in ranges if all(isinstance(number, int) for number in each))
    return prod(int(max(0, (high - low) // max(step, 1))) for low, high, step in known)
