"""If-conversion: `c ? a : b` runs both arms, and a select picks between their results.

The arm that the program would have skipped now runs too. So each of its ops must be speculatable:
a division by zero there would be new UB. New poison is harmless, as a select ignores the arm that
it does not pick.
"""

from collections.abc import Iterator, Sequence
from itertools import filterfalse

from ukernel.analysis.cfg.graph import control_flow, reverse_postorder
from ukernel.ir.nodes import Block, Edge, Function, Op, Value
from ukernel.ir.queries import block_of, is_same
from ukernel.ir.traits import may_run_early
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting import blocks
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.ops import new_op
from ukernel.rewriting.remarks import declined, did, why_it_must_wait
from ukernel.rewriting.ssa import remove_trivial_arguments

# For each block that has been looked through, its first op that may not run early, if any.
Obstacles = dict[Block, Op | None]


@compiler_pass("branch-to-select")
@reshapes_control_flow
def branch_to_select(function: Function) -> None:
    """Replace a branch by selects, if both of its arms are safe to run whatever the condition."""
    # Inner branches go first: once flat, they may be part of an arm.
    obstacles: Obstacles = {}
    for op in reversed(list(function.body.walk())):
        if op.name == "if":
            _flatten_regions(op)
    for block in reversed(reverse_postorder(control_flow(function.body), function.body.entry)):
        if block.region and block.ops[-1].name == "cond_br":
            _flatten_blocks(block.ops[-1], obstacles)


def _flatten_regions(branch: Op) -> None:
    arms = [region.entry for region in branch.regions if region.blocks]
    if branch.traits.isolated:
        declined(branch, "kept the branch: it is isolated, so nothing may move out of it")
    elif _may_run_both(branch, [_obstacle_in(arm, {}) for arm in arms]):
        if_true, if_false = arms[0].ops[-1].operands, arms[-1].ops[-1].operands
        _run_both(branch, arms)
        names = [result.name for result in branch.results]
        blocks.dissolve(branch, list(_selects(branch, if_true, if_false, names)))


def _flatten_blocks(branch: Op, obstacles: Obstacles) -> None:
    """A diamond has two arms, and a triangle one: its other edge goes straight to the join."""
    arms = [edge.target for edge in branch.edges if _leads_to_arm(edge)]
    if_true, if_false = (e.target.edges[0] if e.target in arms else e for e in branch.edges)
    join = if_true.target
    if join is not if_false.target:
        declined(branch, "kept the branch: its two ways do not meet again within a block")
    elif _may_run_both(branch, [_obstacle_in(arm, obstacles) for arm in arms]):
        own_obstacle = _obstacle_in(block_of(branch), obstacles)
        for arm in arms:
            remove_trivial_arguments(arm)
        _run_both(branch, arms)
        for arm in arms:
            blocks.remove_block(arm)
        # If other edges lead to the join, its arguments stay, and need their names.
        stays = any(edge not in branch.edges for edge in join.arrivals)
        names = [name_after(each, "selected") if stays else each.name for each in join.arguments]
        selects = _selects(branch, if_true.arguments, if_false.arguments, names)
        blocks.replace_op(branch, blocks.goto(branch, join, selects))
        later_obstacle = _obstacle_in(join, obstacles)
        if joined := blocks.join_to_predecessor(join):
            obstacles[joined] = own_obstacle or later_obstacle


def _leads_to_arm(edge: Edge) -> bool:
    return edge.target.ops[-1].name == "br" and len(edge.target.arrivals) == 1


def _obstacle_in(block: Block, known: Obstacles) -> Op | None:
    if block not in known:
        known[block] = next(filterfalse(may_run_early, block.ops[:-1]), None)
    return known[block]


def _may_run_both(branch: Op, obstacles: Sequence[Op | None]) -> bool:
    if op := next(filter(None, obstacles), None):
        declined(branch, f"kept the branch: {why_it_must_wait(op)}")
    return op is None


def _run_both(branch: Op, arms: Sequence[Block]) -> None:
    did(branch, "replaced the branch: both arms now run, and selects pick their results")
    for arm in arms:
        blocks.move_body(arm, before=branch)


def _selects(
    branch: Op, if_true: Sequence[Value], if_false: Sequence[Value], names: Sequence[str | None]
) -> Iterator[Value]:
    """For each value that leaves the arms, a select between the two, unless they are the same."""
    for a, b, name in zip(if_true, if_false, names, strict=True):
        if is_same(a, b):
            yield a
        else:
            select = new_op(branch, "select", [branch.operands[0], a, b], [a.type])
            yield blocks.emit(branch, select, name and name.replace("#", "."))
