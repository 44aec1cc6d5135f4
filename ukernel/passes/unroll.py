"""Loop unrolling.

To unroll fully, the pass finds the trip count by running the loop's test on constants. It chains
that many copies of the body, and replaces the test in each copy by the way that it takes. To unroll
by two it needs no trip count, since both copies keep their tests.
"""

from functools import partial

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.loops import NaturalLoop, loops_of, natural_loops
from ukernel.ir.affine_values import limits_its_operands
from ukernel.ir.nodes import Block, Function, Op
from ukernel.ir.queries import function_of, ops_in
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import Step, why_not_take
from ukernel.passes.support.known_numbers import (
    MOST_TRIPS,
    always_known,
    trips_of_blocks,
    trips_of_op,
)
from ukernel.rewriting.blocks import join_to_predecessor, take
from ukernel.rewriting.cloning import why_not_copy
from ukernel.rewriting.loops import chain_copies, continue_in, reshapes_control_flow
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import remove_trivial_arguments, repair_ssa, tidy
from ukernel.rewriting.structured_loops import as_while, double_while, write_out

Loop = NaturalLoop[Block]


@compiler_pass(
    "unroll", options={"twice": "Put two copies of each loop's body in a trip, each with its test."}
)
@reshapes_control_flow
def unroll(function: Function, *, twice: bool = False) -> None:
    """Replace a loop whose number of trips is known by that many copies of its body."""
    if twice:
        _unroll_twice(function)
    else:
        while _unroll_outermost(function):
            pass


def _unroll_outermost(function: Function) -> bool:
    """Outer loops go first, for each of their copies may tell the trips of the loops inside."""
    tree = dominators(function.body)
    known = always_known(tree)
    for loop in reversed(loops_of(tree)):
        trips = trips_of_blocks(loop, tree, known)
        step = partial(_unroll_blocks, function, loop, trips)
        if _try_unroll(loop.header, ops_in(loop.blocks), len(trips) or None, step):
            return True
    for op in _loop_ops(function):
        counters = trips_of_op(op, known)
        step = partial(write_out, op, counters or [])
        if _try_unroll(op, list(op.walk()), None if counters is None else len(counters), step):
            return True
    return False


def _try_unroll(where: Op | Block, ops: list[Op], trips: int | None, step: Step) -> bool:
    if trips is None:
        declined(where, f"kept the loop: it is not known to end within {MOST_TRIPS} trips")
        return False
    remark = "wrote the loop out, trip by trip" if trips else "removed a loop with no trips"
    return _try_step(where, ops, trips - 1, step, remark)


def _try_step(where: Op | Block, ops: list[Op], copies: int, step: Step, remark: str) -> bool:
    """Take a step that adds so many copies of the ops, unless something forbids it."""
    if reason := why_not_copy(ops, copies) or why_not_take(step, function_of(ops[0])):
        declined(where, f"kept the loop: {reason}")
        return False
    did(where, remark)
    step()
    return True


def _unroll_blocks(function: Function, loop: Loop, trips: list[dict[Op, int]]) -> None:
    copies = chain_copies(loop, len(trips))
    repair_ssa(function.body, copies[1:])
    # On the last trip a test that cannot be avoided leaves the loop, so no back edge is left.
    for copy, ways in zip(copies, trips, strict=True):
        for test, way in ways.items():
            copy[test].attributes.pop("mustprogress", None)
            take(copy[test], way)
    tidy(function.body)
    for block in (copy[block] for copy in copies for block in loop.blocks):
        join_to_predecessor(block)


def _unroll_twice(function: Function) -> None:
    remark = "put a second copy of the body, with its own test, in each trip of the loop"
    for op in reversed(_loop_ops(function)):
        if any(map(limits_its_operands, op.walk())):
            declined(op, "kept the loop: an affine op cannot use the counter of an scf.while")
        else:
            _try_step(op, list(op.walk()), 1, partial(_double_op, op), remark)
    loops = _loops_by_header(function)
    for header in list(loops):
        step = partial(_double_blocks, function, loops[header])
        if _try_step(header, ops_in(loops[header].blocks), 1, step, remark):
            loops = _loops_by_header(function)


def _loops_by_header(function: Function) -> dict[Block, Loop]:
    return {loop.header: loop for loop in natural_loops(function.body)}


def _double_op(loop: Op) -> None:
    # Twice the step of an scf.for may be too large for its type.
    double_while(as_while(loop) if loop.name == "for" else loop)


def _double_blocks(function: Function, loop: Loop) -> None:
    first, second = chain_copies(loop, 2)
    continue_in(loop, second, first)
    repair_ssa(function.body, [second])
    remove_trivial_arguments(second[loop.header])


def _loop_ops(function: Function) -> list[Op]:
    return [op for op in function.body.walk() if op.name in ("for", "while", "affine.for")]
