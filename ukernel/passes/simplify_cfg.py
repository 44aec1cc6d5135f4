"""Control-flow graph simplification, like LLVM's SimplifyCFG.

A sweep decides constant branches, deletes unreachable blocks and needless phis, and joins or skips
blocks that only lead on. Each step may make room for another, so it sweeps until nothing changes.
"""

from collections.abc import Sequence
from functools import partial
from itertools import islice

from ukernel.ir.nodes import Block, Constant, Function, Op, Region
from ukernel.ir.queries import BRANCHES, are_same, block_of, ops_in, way_for
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import keeps_lanes_together
from ukernel.rewriting.blocks import bypass, join_to_predecessor, take
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import (
    blocks_using_arguments,
    remove_orphans,
    remove_trivial_arguments,
    remove_unreachable,
)
from ukernel.rewriting.work import sweep_until_settled

_MANY_ARRIVALS = 16


@compiler_pass("simplify-cfg")
@keeps_lanes_together
@reshapes_control_flow
def simplify_cfg(function: Function) -> None:
    """Decide constant branches, and remove the blocks, jumps and phis that make no difference."""
    sweep_until_settled(lambda: list(function.body.blocks), partial(_sweep, function.body))
    for block in function.body.blocks[1:]:
        if block.ops[0].name == "br" and block in block.successors:
            declined(block, f"kept the empty block {block}: to loop forever is a behavior")
        elif block.ops[0].name == "br":
            declined(block, f"kept the empty block {block}: a value depends on coming through it")


def _sweep(body: Region, blocks: Sequence[Block], is_full: bool) -> list[Block]:
    """Take each step that is possible now in these blocks, and give the blocks near the changes."""
    nearby: list[Block] = []
    blocks = sorted((b for b in blocks if b.region is body), key=body.blocks.index)
    for op in reversed(ops_in(blocks) if is_full else [block.ops[-1] for block in blocks]):
        if op.name in BRANCHES:
            around = [block_of(op), *(edge.target for edge in op.edges)]
            nearby += around if _decide(op) else ()
    for block in remove_unreachable(body) if is_full else remove_orphans(nearby):
        did(block, f"removed the block {block}: no path reaches it")
        nearby += [block, *block.successors]
    crowded = []
    for block in (b for b in blocks if b.region and b is not body.entry):
        if len(block.arrivals) > _MANY_ARRIVALS and block.ops[0].name == "br":
            crowded.append(block)
        else:
            nearby += _simplify(block)
    # These go last to first. Or else their edges would be handed along a chain, link by link.
    return nearby + [near for block in reversed(crowded) for near in _simplify(block)]


def _simplify(block: Block) -> list[Block]:
    users, nearby = blocks_using_arguments(block), []
    for argument in remove_trivial_arguments(block):
        did(block, f"replaced {argument} by the one value that it ever gets")
        nearby = [block, *users]
    origins, onward = [edge.origin for edge in block.arrivals], block.edges[:1]
    if predecessor := join_to_predecessor(block):
        did(block, f"joined the block {block} to its only predecessor, {predecessor}")
    elif bypass(block):
        did(block, f"removed the block {block}, which only jumped on")
    else:
        return nearby
    return [*users, *origins, *(edge.target for edge in onward)]


def _decide(branch: Op) -> bool:
    (condition,) = branch.operands
    if isinstance(condition, Constant):
        did(branch, "replaced a branch on a constant by the way that it takes")
        take(branch, way_for(branch, condition.number))
    elif branch.edges and _has_one_way(branch):
        # The branch was UB on poison and the jump is not, but taking UB away is allowed.
        did(branch, "replaced a branch by a jump: all its ways are the same")
        take(branch, 0)
    return not branch.is_placed


def _has_one_way(branch: Op) -> bool:
    first, others = branch.edges[0], islice(branch.edges, 1, None)
    return all(e.target is first.target and are_same(e.arguments, first.arguments) for e in others)
