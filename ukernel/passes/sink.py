"""Code sinking, the reverse of hoisting: run an op only once a branch has shown that it is needed.

The op moves down the dominator tree, to the lowest block that may be skipped and still dominates
all its users. It must not move into a loop, or past a side effect that it could see.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from ukernel.analysis.cfg.dominance import dominators, post_dominators
from ukernel.analysis.cfg.graph import control_flow, path_avoiding
from ukernel.analysis.cfg.loops import innermost_loops, is_reducible
from ukernel.analysis.convergence.convergent_ops import only_trades
from ukernel.ir.affine_values import serving_affine_ops
from ukernel.ir.nodes import Block, Function, Op, Region
from ukernel.ir.queries import block_of, ops_in, region_of, users_of
from ukernel.ir.traits import always_ends, has_no_effects
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import why_not_move
from ukernel.rewriting.ops import insert_before
from ukernel.rewriting.remarks import declined, did, its_effects, its_tie
from ukernel.rewriting.work import spend


@compiler_pass("sink")
def sink_into_branches(function: Function) -> None:
    """Move each op without side effects into the one arm of a branch that uses it."""
    flow_of, fixed = cache(_Flow), serving_affine_ops(function)
    # Users come first, so that their operands can follow them.
    for block in reversed(flow_of(function.body).tree.order):
        for op in reversed(ops_in([block])):
            if op.operands and not fixed.isdisjoint(op.results):
                declined(op, f"did not sink {mention(op)}: an affine op depends on its place")
            elif users := [user for result in op.results for user in users_of(result)]:
                _sink(op, _arms_around(users, op, flow_of(region_of(block_of(op)))))


def _sink(op: Op, arms: Iterable[tuple[Block, bool]]) -> None:
    objections = []
    for block, repeats in arms:
        if why := _why_it_must_stay(op):
            objections.append(why)
            break
        if not (why := _why_not_into(block, repeats, op)):
            did(op, f"sank {mention(op)} into {mention(block)}, where all its users are")
            insert_before(block.ops[0], op)
            return
        objections.append(why)
    if objections:
        declined(op, f"did not sink {mention(op)}: {objections[0]}")


def _why_it_must_stay(op: Op) -> str | None:
    # It need not be speculatable: it will run less often, and taking UB away is allowed.
    if not has_no_effects(op) and not only_trades(op):
        return its_effects(op)
    if op.traits.tied:
        return its_tie(op)
    return None if always_ends(op) or only_trades(op) else "it may run forever"


def _why_not_into(block: Block, repeats: bool, op: Op) -> str | None:
    if _is_isolated(block):
        return f"{mention(block)} is isolated"
    if repeats:
        # That is not only slower: a freeze would choose anew each time.
        return "its users are in a loop, where it would run again and again"
    return why_not_move(op, block.ops[0]) if only_trades(op) else None


class _Flow:
    """The analyses of one region. No move changes them, so they are made once."""

    def __init__(self, region: Region) -> None:
        self.tree, self.after = dominators(region), post_dominators(region)
        self._graph, self._loops = control_flow(region), innermost_loops(self.tree)
        self._is_reducible = is_reducible(self.tree)

    def repeats(self, block: Block, home: Block) -> bool:
        """Whether a block can run twice while `home`, which dominates it, runs once."""
        if self._is_reducible:
            return block in self._loops and home not in self._loops[block]
        spend(len(self._graph) / 10)
        return any(path_avoiding(self._graph, start, block, home) for start in block.successors)

    def above(self, block: Block, home: Block) -> Block:
        """The next dominator that is worth a try. The rest of a loop is no better than one part."""
        loop = self._loops.get(block)
        return self.tree.parent[loop.header if loop and home not in loop else block]


def _arms_around(users: list[Op], op: Op, flow: _Flow) -> Iterator[tuple[Block, bool]]:
    """The blocks that the op could sink to, from the lowest up.

    Each may be skipped, and dominates all the users. It comes with whether it is in a loop that the
    op is not in.
    """
    home = block_of(op)
    nests = [_blocks_around(user, home) for user in users]
    if not (reached := [nest[0] for nest in nests if nest[0] in flow.tree]):
        return
    block = flow.tree.common_dominator(reached)
    # First the nested regions, such as an arm of an scf.if, that hold all the users.
    yield from reversed(list(_nested_arms(nests, block is not home and flow.repeats(block, home))))
    # Then the blocks of the op's own region. Above one that always runs, all do.
    while block is not home and not flow.after.dominates(block, home):
        yield block, flow.repeats(block, home)
        block = flow.above(block, home)


def _nested_arms(nests: list[list[Block]], repeats: bool) -> Iterator[tuple[Block, bool]]:
    for depth, (block, *others) in enumerate(zip(*nests, strict=False)):
        if any(other is not block for other in others):
            return
        if depth and isinstance(holder := region_of(block).owner, Op):
            if not holder.traits.is_branch and not holder.traits.is_loop:
                return
            repeats |= holder.traits.is_loop
            yield block, repeats
            if holder.traits.isolated:
                return


def _is_isolated(block: Block) -> bool:
    owner = block.ops[0].parent
    return isinstance(owner, Op) and owner.traits.isolated


def _blocks_around(user: Op, home: Block) -> list[Block]:
    """The blocks that hold an op, from the one in the same region as `home` inward."""
    assert user.block is not None
    if user.block.region is home.region or not isinstance(user.parent, Op):
        return [user.block]
    return [*_blocks_around(user.parent, home), user.block]
