"""Control-flow graph simplification, like LLVM's SimplifyCFG.

A sweep decides constant branches, deletes unreachable blocks and needless phis, and joins or skips
blocks that only lead on. Each step may make room for another, so it sweeps until nothing changes.
"""

from collections.abc import Iterator

from ukernel.ir.nodes import Block, Constant, Function, Op
from ukernel.ir.queries import BRANCHES, are_same, way_for
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import keeps_lanes_together
from ukernel.rewriting.blocks import bypass, join_to_predecessor, take
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import remove_trivial_arguments, remove_unreachable


@compiler_pass("simplify-cfg")
@keeps_lanes_together
@reshapes_control_flow
def simplify_cfg(function: Function) -> None:
    """Decide constant branches, and remove the blocks, jumps and phis that make no difference."""
    while steps := list(_sweep(function)):
        for where, text in steps:
            did(where, text)
    for block in function.body.blocks[1:]:
        if block.ops[0].name == "br" and block in block.successors:
            declined(block, f"kept the empty block {block}: to loop forever is a behavior")
        elif block.ops[0].name == "br":
            declined(block, f"kept the empty block {block}: a value depends on coming through it")


def _sweep(function: Function) -> Iterator[tuple[Op | Block, str]]:
    """Take each step that is possible now, and yield where it was taken and a remark on it."""
    for op in reversed(list(function.body.walk())):
        if op.name in BRANCHES:
            yield from _decide(op)
    for block in remove_unreachable(function.body):
        yield block, f"removed the block {block}: no path reaches it"
    for block in function.body.blocks[1:]:
        for argument in remove_trivial_arguments(block):
            yield block, f"replaced {argument} by the one value that it ever gets"
        if predecessor := join_to_predecessor(block):
            yield block, f"joined the block {block} to its only predecessor, {predecessor}"
        elif bypass(block):
            yield block, f"removed the block {block}, which only jumped on"


def _decide(branch: Op) -> Iterator[tuple[Op, str]]:
    (condition,) = branch.operands
    if isinstance(condition, Constant):
        take(branch, way_for(branch, condition.number))
        yield branch, "replaced a branch on a constant by the way that it takes"
    elif branch.edges and _has_one_way(branch):
        # The branch was UB on poison and the jump is not, but taking UB away is allowed.
        take(branch, 0)
        yield branch, "replaced a branch by a jump: all its ways are the same"


def _has_one_way(branch: Op) -> bool:
    first, *others = branch.edges
    return all(e.target is first.target and are_same(e.arguments, first.arguments) for e in others)
