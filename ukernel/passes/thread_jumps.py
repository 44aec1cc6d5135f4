"""Jump threading: a path on which a branch is already decided gets its own way past it.

In `if (c) ...; if (c) ...`, each arm of the first branch knows how the second will go. The block
with the second branch is copied for that arm, and the copy jumps straight on. Its values then have
two definitions, so phis must be added to restore SSA form.
"""

from functools import partial

from ukernel.analysis.cfg.dominance import dominators
from ukernel.ir.nodes import Block, Edge, Function, Value
from ukernel.ir.queries import edges_into, numbers_for_ways, ops_in
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import why_not_take
from ukernel.passes.support.known_numbers import Known, after, known_way, passed
from ukernel.rewriting.blocks import place_after, take
from ukernel.rewriting.cloning import Clone, why_not_copy
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import repair_ssa, tidy


@compiler_pass("thread-jumps")
@reshapes_control_flow
def thread_jumps(function: Function) -> None:
    """Where the way into a block decides its branch, copy the block and leave the branch out."""
    tree = dominators(function.body)
    for at, block in enumerate(tree.order):
        heads_a_loop = any(origin in tree.order[at:] for origin in tree.predecessors[block])
        while decided := _decided_arrival(block):
            # A copy of a loop's header would be a second way into the loop.
            reason = "it heads a loop" if heads_a_loop else why_not_copy(ops_in([block]))
            step = partial(_thread, function, block, *decided)
            if reason := reason or why_not_take(step, function):
                declined(block, f"kept the branch in {block}, though a path decides it: {reason}")
                break
            step()


def _decided_arrival(block: Block) -> tuple[Block, Edge, int] | None:
    """An edge into the block, and the way that the block's branch must then take."""
    if block.ops[-1].name in ("cond_br", "switch"):
        for origin, edge in edges_into(block):
            earlier = _known_along(origin, edge)
            arguments = passed(block.arguments, [edge.arguments], earlier)
            # Around a loop, what is known of the block's own values is about their last run.
            still = {value: n for value, n in earlier.items() if value.block is not block}
            way = known_way(block.ops[-1], after(block.ops, still, arguments))
            if way is not None:
                return origin, edge, way
    return None


def _known_along(origin: Block, edge: Edge) -> Known:
    """What the branches that must have led to this edge say about their conditions."""
    known: dict[Value, int] = {}
    while True:
        branch = origin.ops[-1]
        if branch.name != "br":
            number = numbers_for_ways(branch)[branch.edges.index(edge)]
            if number is not None:
                known[branch.operands[0]] = number
        if len(arrivals := edges_into(origin)) != 1:
            return known
        ((origin, edge),) = arrivals


def _thread(function: Function, block: Block, origin: Block, edge: Edge, way: int) -> None:
    branch = block.ops[-1]
    did(branch, f"sent the path from {origin} through {block} straight to {block.successors[way]}")
    # No copy is needed if every path goes this way.
    if len(edges_into(block)) > 1 and known_way(branch, after(block.ops)) is None:
        copy = Clone(f"from.{origin}")
        place_after(block, *copy.of_blocks([block]))
        edge.target, branch = copy[block], copy[branch]
        repair_ssa(function.body, [copy])
    take(branch, way)
    tidy(function.body)
