"""SSA construction (Cytron and others): promoting locals from memory to values.

A load becomes the value that was stored last, or undef if nothing was. Where paths that stored
different values meet, a phi picks between them. This works only for a local whose address goes
nowhere else, since then its loads and stores are all in sight.
"""

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.memory.locals import (
    LOADS,
    STORES,
    element_type,
    locals_of,
    why_not_a_variable,
)
from ukernel.ir import queries
from ukernel.ir.nodes import Block, Function, Op, Region, Value
from ukernel.ir.types import is_index
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.blocks import dissolve
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.ops import OpBuilder, erase
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import blocks_needing_phi, remove_trivial_arguments


@compiler_pass("mem2reg")
@reshapes_control_flow
def promote_locals(function: Function) -> None:
    """Turn each local that is only loaded and stored into values; before any store it is undef."""
    # Promoting a local that held the address of another may free that one in turn.
    while local := next((each for each in locals_of(function) if not _why_not(each)), None):
        _promote(local)
    for local in locals_of(function):
        declined(local, f"left {mention(local)} in memory: {_why_not(local)}")


def _why_not(local: Op) -> str | None:
    users = queries.users_of_values(queries.function_of(local))[local.result]
    for user in users:
        holder = user.parent
        if user.name not in LOADS and isinstance(holder, Op) and holder is not local.parent:
            return f"it may change inside {holder.spelling}"
    return why_not_a_variable(local, users)


def _promote(local: Op) -> None:
    did(local, f"promoted {mention(local)} from memory to values")
    function, region = queries.function_of(local), queries.block_of(local).region
    assert region is not None
    tree, fresh = dominators(region), _uninitialized(local)
    accesses = _accesses(local, region)
    # 1. Place phis, on the iterated dominance frontier of the stores, where a load needs one.
    storing = [b for b in tree.order if any(op.name not in LOADS for op in accesses[b])]
    loading = [b for b in tree.order if accesses[b] and accesses[b][0].name in LOADS]
    phis = {}
    for block in blocks_needing_phi(storing, loading, tree):
        name = name_after(local.result, repr(block))
        phis[block] = block.add_argument(Value(fresh.type, name, block.position))
    # 2. Walk down the dominator tree with the local's current value, and replace each load by it.
    at_end: dict[Block | None, Value] = {}
    for block in tree.order:
        current = phis.get(block) or at_end.get(tree.parent.get(block), fresh)
        for op in accesses[block]:
            if op.name not in LOADS:
                current = op.operands[0] if op.name in STORES else fresh
            elif current is fresh:
                did(op, f"replaced {mention(op)} by {mention(fresh)}: nothing was stored yet")
            dissolve(op, [current] * len(op.results))
        at_end[block] = current
    # 3. Give each phi the value at the end of each predecessor. Drop those that get only one.
    for block in phis:
        for origin, edge in queries.edges_into(block):
            edge.arguments += (at_end[origin],)
    while [phi for block in phis for phi in remove_trivial_arguments(block)]:
        pass
    if fresh.op and not fresh.is_literal and not queries.count_uses(function)[fresh]:
        erase(fresh.op)


def _accesses(local: Op, region: Region) -> dict[Block, list[Op]]:
    """For each block, in order, the ops that make, load, store or reset the local."""
    return {
        block: [op for op in queries.ops_in([block]) if op is local or local.result in op.operands]
        for block in region.blocks
    }


def _uninitialized(local: Op) -> Value:
    """MLIR has no undef for an index. Any number will do for one."""
    type, build = element_type(local), OpBuilder(local)
    return build.zero(type) if is_index(type) else build.op("undef", type=type)
