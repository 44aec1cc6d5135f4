"""What structured control flow means. Where MLIR is silent, we follow its lowering to branches."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.dialects.common.arithmetic import add
from ukernel.dialects.common.comparisons import compare
from ukernel.dialects.common.control import distinct_cases
from ukernel.dialects.common.overflow import signed_add_clamped, unsigned_add_clamped
from ukernel.ir.nodes import Op, Region
from ukernel.ir.rules import (
    require,
    require_condition,
    require_counts,
    require_one_type,
    require_types,
    show_types,
    types_of,
    width_of,
)
from ukernel.ir.traits import NEVER, Effects, Traits
from ukernel.ir.types import I1, INDEX, Type
from ukernel.rewriting.structured_loops import last_step_may_overflow
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine


def require_region(
    op: Op, region: Region, takes: Sequence[Type], gives: Sequence[Type], ends_in: str = "yield"
) -> None:
    require(len(region.blocks) == 1, op, f"each region of {op.spelling} must have one block.")
    require_types(region.entry.arguments, takes, op, f"a region of {op.spelling} must take")
    last = region.entry.ops[-1]
    spelling = ends_in if "." in ends_in else f"scf.{ends_in}"
    # The error stands where MLIR puts it, which is mostly at the op that holds the region.
    blamed = last if last.spelling in ("linalg.yield", "func.return") else op
    ending = f"its {last.spelling}" + (f" on line {last.position.line}" if last.position else "")
    require(last.name == ends_in, blamed, f"{op.spelling} needs {spelling} in place of {ending}.")
    wanted, given = show_types(gives), show_types(types_of(last.operands))
    message = f"{op.spelling} expects {wanted}, but {ending} gives {given}."
    require(types_of(last.operands) == list(gives), blamed, message)


def _inside_an_op(op: Op) -> None:
    require_counts(op, None, 0)
    require(isinstance(op.parent, Op), op, f"{op.spelling} can only end the region of an scf op.")


@on_values("yield", _inside_an_op, ends_block=True)
def yield_values(flow: Flow, *values: SymbolicValue) -> None:
    """End a region, and hand values to the op that holds it."""


@on_values("condition", _inside_an_op, ends_block=True)
def yield_condition(flow: Flow, condition: SymbolicValue, *values: SymbolicValue) -> None:
    """End the first region of a while loop, and say whether the loop goes on."""


def _if(op: Op) -> None:
    require_counts(op, 1, None, regions=2)
    require_condition(op)
    then, otherwise = op.regions
    require(bool(otherwise.blocks) or not op.results, op, "an scf.if with results needs an else.")
    for region in op.regions if otherwise.blocks else [then]:
        require_region(op, region, [], types_of(op.results))


@on_values("if", _if)
def if_else(flow: Flow, condition: SymbolicValue) -> list[SymbolicValue]:
    """Run the first region if the condition is true, else the second. A poison condition is UB."""
    then, otherwise = flow.op.regions
    return flow.run_one_of(condition, {1: then}, otherwise)


def _index_switch(op: Op) -> None:
    require_counts(op, 1, None, regions=len(distinct_cases(op)) + 1)
    require_types(op.operands, [INDEX], op, f"{op.spelling} takes")
    for region in op.regions:
        require_region(op, region, [], types_of(op.results))


@on_values("index_switch", _index_switch)
def index_switch(
    flow: Flow, index: SymbolicValue, *, cases: tuple[int, ...] = ()
) -> list[SymbolicValue]:
    """Run the region of the case that matches, or the default. A poison index is UB."""
    default, *regions = flow.op.regions
    return flow.run_one_of(index, dict(zip(cases, regions, strict=True)), default)


def _for(op: Op) -> None:
    require_counts(op, 3 + len(op.results), None, regions=1)
    require_one_type(op, op.operands[:3])
    width_of(op.operands[0], op)
    carried = types_of(op.results)
    require_types(op.operands[3:], carried, op, f"{op.spelling} carries")
    require_region(op, op.regions[0], [op.operands[0].type, *carried], carried)


def _require_positive(m: Machine, step: Bits, *, unsigned: bool) -> tuple[()]:
    m.ub_if(
        step == 0 if unsigned else (step == 0) | step.is_negative, "a step that is not positive"
    )
    return ()


@on_values("for", _for)
def for_loop(
    flow: Flow,
    lower: SymbolicValue,
    upper: SymbolicValue,
    step: SymbolicValue,
    *initial: SymbolicValue,
    unsigned: bool = False,
) -> list[SymbolicValue]:
    """Run the body while a counter, which starts at the lower bound and grows by the step, is
    below the upper bound. The counter never wraps. A poison bound is UB, and so is a step that is
    not positive."""
    flow.compute(_require_positive, [step], unsigned=unsigned)
    below = "ult" if unsigned else "slt"
    # A sum that stops at the largest number is below no bound, so it ends the loop.
    clamped = unsigned_add_clamped if unsigned else signed_add_clamped
    advance = clamped if last_step_may_overflow(flow.op) else add
    with flow.loop(lower, *initial) as loop:
        counter, *carried = loop.values
        loop.leave_unless(*flow.compute(compare.function, [counter, upper], I1, predicate=below))
        yielded = flow.run(flow.op.regions[0], counter, *carried)
        loop.repeat(*flow.compute(advance.function, [counter, step], counter.type), *yielded)
    return carried


def _while(op: Op) -> None:
    require_counts(op, None, None, regions=2)
    carried, results = types_of(op.operands), types_of(op.results)
    require_region(op, op.regions[0], carried, [I1, *results], ends_in="condition")
    require_region(op, op.regions[1], results, carried)


@on_values("while", _while)
def while_loop(flow: Flow, *initial: SymbolicValue) -> list[SymbolicValue]:
    """Run the first region, and while its condition is true the second and the first again. A
    poison condition is UB."""
    before, after = flow.op.regions
    with flow.loop(*initial) as loop:
        condition, *results = flow.run(before, *loop.values)
        loop.leave_unless(condition)
        loop.repeat(*flow.run(after, *results))
    return results


# None of these may be speculated: each branches, which is UB on poison.
BRANCHING = Traits(Effects.NESTED, is_branch=True)
COUNTED_LOOP = Traits(Effects.NESTED, is_loop=True)
OPEN_LOOP = Traits(Effects.NESTED, ends=NEVER, is_loop=True)
