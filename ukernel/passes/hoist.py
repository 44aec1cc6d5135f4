"""Speculative execution: moving an op above the branch that decides whether it is needed.

An op can rise once its operands are defined above the branch. It then also runs when the branch
goes the other way. Having no side effects is not enough for that: `udiv` has none, and hoisted out
of `if (y != 0)` it adds UB. The op must be *speculatable*.
"""

from collections.abc import Iterator

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.loops import innermost_loops
from ukernel.analysis.convergence.convergent_ops import trades_without_ub
from ukernel.ir.nodes import Block, Function, Op
from ukernel.ir.queries import block_of, needs_any_of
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

    def may_rise(op: Op) -> bool:
        # Where the branch went the other way, an op without effects could still add UB.
        return may_run_early(op) or (no_effects and has_no_effects(op))

    def hoist(op: Op, branch: Op, before: Op) -> bool:
        """Take an op out of its arm of the branch, unless it must stay."""
        arm = block_of(op)
        if needs_any_of(op, {arm}):
            return False
        if not may_rise(op):
            why = why_not_move(op, branch) if trades_without_ub(op) else why_it_must_wait(op)
            if why:
                declined(op, f"left {mention(op)} in {mention(arm)}: {why}")
                return False
        further = "" if before is branch else f", up to {mention(block_of(before))}"
        did(op, f"hoisted {mention(op)} out of {mention(arm)}{further}")
        insert_before(before, op)
        return True

    # Branches that are ops, such as scf.if. Inner ones go first, so an op can rise through several.
    for branch in reversed(list(function.body.walk())):
        if branch.traits.isolated and (branch.traits.is_branch or branch.traits.is_loop):
            declined(branch, f"hoisted nothing out of the {branch.spelling}: it is isolated")
        elif branch.traits.is_branch:
            for op in [op for each in branch.regions if each.blocks for op in each.entry.ops[:-1]]:
                hoist(op, branch, before=branch)
    # Branches between blocks. These may nest very deeply, so an op goes all the way at once.
    nest = _NestedArms(function)
    for op in [op for arm in nest.arms() for op in arm.ops[:-1]]:
        while above := nest.parent.get(block_of(op)):
            goal = nest.highest_place(op) if may_rise(op) else above
            if not hoist(op, above.ops[-1], before=goal.ops[-1]):
                break


class _NestedArms:
    """An arm is a block that only one branch leads to. Its parent is the block of that branch."""

    def __init__(self, function: Function) -> None:
        self.parent: dict[Block, Block] = {}
        self._tree = tree = dominators(function.body)
        loops = innermost_loops(tree)
        # For each block, its nearest ancestor that is no arm.
        self._top = {block: block for block in tree.order}
        for block in tree.order:
            match tree.predecessors[block]:
                # Not a loop's exit block: its ops run once, and above the branch on every trip.
                case [origin] if origin in loops and block not in loops[origin]:
                    pass
                case [origin] if len(origin.edges) > 1:
                    self.parent[block], self._top[block] = origin, self._top[origin]

    def arms(self) -> Iterator[Block]:
        """Outer ones come first, so that an op's operands have risen before it does."""
        pending = [self._tree.entry]
        while pending:
            if (block := pending.pop()) in self.parent:
                yield block
            pending += self._tree.children[block]

    def highest_place(self, op: Op) -> Block:
        """It can rise to the top of its nest, but not above an operand."""
        homes = (value.block for inner in op.walk() for value in inner.used_values())
        places = [self._top[block_of(op)], *(b for b in homes if b and b in self._tree)]
        return max(places, key=self._tree.number.__getitem__)
