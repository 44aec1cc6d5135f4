"""SSA construction (Cytron and others): promoting locals from memory to values.

A load becomes the value that was stored last, or undef if nothing was. Where paths that stored
different values meet, a phi picks between them. This works only for a local whose address goes
nowhere else, since then its loads and stores are all in sight.
"""

from collections import defaultdict
from functools import cache

from ukernel.analysis.cfg.dominance import DominatorTree, dominators
from ukernel.analysis.memory.locals import (
    LOADS,
    STORES,
    element_type,
    locals_of,
    why_not_a_variable,
)
from ukernel.ir import queries
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.ir.types import is_index
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.blocks import dissolve
from ukernel.rewriting.cloning import name_after
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.ops import OpBuilder, erase
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import TrivialPhis, blocks_needing_phi


@compiler_pass("mem2reg")
@reshapes_control_flow
def promote_locals(function: Function) -> None:
    """Turn each local that is only loaded and stored into values; before any store it is undef."""
    while _promote_all(locals_of(function)):
        pass
    for local in locals_of(function):
        why = _why_not(local, queries.users_in_order(local.result))
        declined(local, f"left {mention(local)} in memory: {why}")


def _promote_all(locals: list[Op]) -> bool:
    tree_of, trivial_phis = cache(dominators), TrivialPhis()
    worklist, refused, changed = locals[::-1], set[Op](), False
    while worklist:
        local = worklist.pop()
        users = list(queries.users_of(local.result))
        if _why_not(local, users):
            refused.add(local)
            continue
        # Promoting a local that held the address of another may free that one in turn.
        freed = refused & {user.operands[0].op for user in users if user.name in STORES}
        refused -= freed
        worklist += sorted(freed, key=queries.place_in_text, reverse=True)
        _promote(local, tree_of(queries.region_of(queries.block_of(local))), trivial_phis)
        changed = True
    return changed


def _why_not(local: Op, users: list[Op]) -> str | None:
    for user in users:
        holder = user.parent
        if user.name not in LOADS and isinstance(holder, Op) and holder is not local.parent:
            return f"it may change inside {holder.spelling}"
    return why_not_a_variable(local, users)


def _promote(local: Op, tree: DominatorTree[Block], trivial_phis: TrivialPhis) -> None:
    did(local, f"promoted {mention(local)} from memory to values")
    fresh, accesses = _uninitialized(local), _accesses(local, tree)
    # 1. Place phis, on the iterated dominance frontier of the stores, where a load needs one.
    storing = {b: None for b, ops in accesses.items() if any(op.name not in LOADS for op in ops)}
    loading = [block for block, ops in accesses.items() if ops[0].name in LOADS]
    phis = {}
    for block in blocks_needing_phi(storing, loading, tree):
        name = name_after(local.result, repr(block))
        phis[block] = block.add_argument(Value(fresh.type, name, block.position))
    # 2. Walk down the dominator tree with the local's current value, and replace each load by it.
    #    Only the blocks with an access or a phi matter, so the walk skips all others.
    at_end: dict[Block | None, Value] = {None: fresh}
    nearest = tree.nearest_among(visited := accesses.keys() | phis)
    for block in sorted(visited, key=tree.number.__getitem__):
        above = nearest(tree.parent[block]) if block in tree.parent else None
        current = phis.get(block) or at_end[above]
        for op in accesses.get(block, ()):
            if op.name not in LOADS:
                current = op.operands[0] if op.name in STORES else fresh
            elif current is fresh:
                did(op, f"replaced {mention(op)} by {mention(fresh)}: nothing was stored yet")
            dissolve(op, [current] * len(op.results))
        at_end[block] = current
    # 3. Give each phi the value at the end of each predecessor. Drop those that get only one.
    for edge in (edge for block in phis for edge in block.arrivals):
        edge.arguments += (at_end[nearest(edge.origin)],)
    trivial_phis.remove_from(phis, among=phis)
    if fresh.op and not fresh.is_literal and not fresh.uses:
        erase(fresh.op)


def _accesses(local: Op, tree: DominatorTree[Block]) -> dict[Block, list[Op]]:
    """For each block that has any, in order, the ops that make, load, store or reset the local."""
    accesses = defaultdict(list)
    for op in (local, *queries.users_in_order(local.result)):
        if (block := queries.block_of(queries.holder_in(tree.entry.region, op))) in tree:
            accesses[block].append(op)
    return accesses


def _uninitialized(local: Op) -> Value:
    """MLIR has no undef for an index. Any number will do for one."""
    type, build = element_type(local), OpBuilder(local)
    return build.zero(type) if is_index(type) else build.op("undef", type=type)
