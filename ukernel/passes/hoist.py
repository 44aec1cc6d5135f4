"""Speculative execution: moving an op above the branch that decides whether it is needed.

An op can rise once its operands are defined above the branch. It then also runs when the branch
goes the other way. Having no side effects is not enough for that: `udiv` has none, and hoisted out
of `if (y != 0)` it adds UB. The op must be *speculatable*.
"""

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.loops import natural_loops
from ukernel.analysis.convergence.convergent_ops import trades_without_ub
from ukernel.ir.nodes import Block, Function, Op
from ukernel.ir.queries import needs_any_of
from ukernel.ir.traits import has_no_effects, may_run_early
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import why_not_move
from ukernel.rewriting.ops import insert_before
from ukernel.rewriting.remarks import declined, did, why_it_must_wait


@compiler_pass(
    "hoist", unsound_options={"no-effects": "Hoist out of branches whatever has no side effects."}
)
def hoist_out_of_branches(function: Function, *, no_effects: bool = False) -> None:
    """Move above a branch each op in its arms that is safe to run even if it is not needed."""
    for arm, branch in _arms(function):
        for op in arm.ops[:-1]:
            if needs_any_of(op, {arm}):
                continue
            # Where the branch went the other way, an op without effects could still add UB.
            if may_run_early(op) or (no_effects and has_no_effects(op)):
                why = None
            else:
                why = why_not_move(op, branch) if trades_without_ub(op) else why_it_must_wait(op)
            if why is None:
                did(op, f"hoisted {mention(op)} out of {mention(arm)}")
                insert_before(branch, op)
            else:
                declined(op, f"left {mention(op)} in {mention(arm)}: {why}")


def _arms(function: Function) -> list[tuple[Block, Op]]:
    """Each block that only one branch leads to, with that branch. Inner ones come first, so that
    an op can rise through several."""
    arms = []
    for op in reversed(list(function.body.walk())):
        if op.traits.isolated and (op.traits.is_branch or op.traits.is_loop):
            declined(op, f"hoisted nothing out of the {op.spelling}: it is isolated")
        elif op.traits.is_branch:
            arms += [(region.entry, op) for region in op.regions if region.blocks]
    tree, loops = dominators(function.body), natural_loops(function.body)
    for block in reversed(tree.order):
        match tree.predecessors[block]:
            case [origin] if len(origin.edges) > 1:
                # Not a loop's exit block: its ops run once, and above the branch on every trip.
                if all(block in loop.blocks for loop in loops if origin in loop.blocks):
                    arms.append((block, origin.ops[-1]))
    return arms
