"""Code sinking, the reverse of hoisting: run an op only once a branch has shown that it is needed.

The op moves down the dominator tree, to the lowest block that may be skipped and still dominates
all its users. It must not move into a loop, or past a side effect that it could see.
"""

from collections.abc import Iterator

from ukernel.analysis.cfg.dominance import dominators, post_dominators
from ukernel.analysis.cfg.graph import control_flow, path_avoiding
from ukernel.analysis.convergence.convergent_ops import only_trades
from ukernel.ir.affine_values import serves_an_affine_op
from ukernel.ir.nodes import Block, Function, Op
from ukernel.ir.queries import users_of_values
from ukernel.ir.traits import always_ends, has_no_effects
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import why_not_move
from ukernel.rewriting.ops import insert_before
from ukernel.rewriting.remarks import declined, did, its_effects, its_tie


@compiler_pass("sink")
def sink_into_branches(function: Function) -> None:
    """Move each op without side effects into the one arm of a branch that uses it."""
    users = users_of_values(function)
    # Users come first, so that their operands can follow them.
    for block in reversed(dominators(function.body).order):
        for op in reversed([inner for outer in block.ops for inner in outer.walk()]):
            if its_users := [user for result in op.results for user in users[result]]:
                if op.operands and any(serves_an_affine_op(each, users) for each in op.results):
                    declined(op, f"did not sink {mention(op)}: an affine op depends on its place")
                else:
                    _sink(op, its_users)


def _sink(op: Op, users: list[Op]) -> None:
    destination, why = None, None
    for block, repeats in _arms_around(users, op):
        # It need not be speculatable: it will run less often, and taking UB away is allowed.
        if not has_no_effects(op) and not only_trades(op):
            why = its_effects(op)
        elif op.traits.tied:
            why = its_tie(op)
        elif not always_ends(op) and not only_trades(op):
            why = "it may run forever"
        elif _is_isolated(block):
            why = f"{mention(block)} is isolated"
            break
        elif repeats:
            # That is not only slower: a freeze would choose anew each time.
            why = "its users are in a loop, where it would run again and again"
        elif only_trades(op) and (objection := why_not_move(op, block.ops[0])):
            why = objection
        else:
            destination = block
    if destination is not None:
        did(op, f"sank {mention(op)} into {mention(destination)}, where all its users are")
        insert_before(destination.ops[0], op)
    elif why:
        declined(op, f"did not sink {mention(op)}: {why}")


def _arms_around(users: list[Op], op: Op) -> Iterator[tuple[Block, bool]]:
    """The blocks that the op could sink to, from the highest down.

    Each may be skipped, and dominates all the users. It comes with whether it is in a loop that the
    op is not in.
    """
    assert op.block is not None and op.block.region is not None
    home, region = op.block, op.block.region
    tree, after = dominators(region), post_dominators(region)
    nests = [_blocks_around(user, home) for user in users]
    if not any(nest[0] in tree for nest in nests):
        return
    # First the blocks of the op's own region.
    graph, repeats = control_flow(region), False
    for block in tree.order:
        below = block is not home and tree.dominates(home, block)
        if below and all(tree.dominates(block, nest[0]) for nest in nests):
            repeats = any(path_avoiding(graph, start, block, home) for start in block.successors)
            if not after.dominates(block, home):
                yield block, repeats
    # Then the nested regions, such as an arm of an scf.if, that hold all the users.
    for block, *others in zip(*nests, strict=False):
        if any(other is not block for other in others):
            return
        if block.region is not region and block.region and isinstance(block.region.owner, Op):
            holder = block.region.owner.traits
            if not holder.is_branch and not holder.is_loop:
                return
            repeats |= holder.is_loop
            yield block, repeats


def _is_isolated(block: Block) -> bool:
    owner = block.ops[0].parent
    return isinstance(owner, Op) and owner.traits.isolated


def _blocks_around(user: Op, home: Block) -> list[Block]:
    """The blocks that hold an op, from the one in the same region as `home` inward."""
    assert user.block is not None
    if user.block.region is home.region or not isinstance(user.parent, Op):
        return [user.block]
    return [*_blocks_around(user.parent, home), user.block]
