"""Jump threading: a path on which a branch is already decided gets its own way past it.

In `if (c) ...; if (c) ...`, each arm of the first branch knows how the second will go. The block
with the second branch is copied for that arm, and the copy jumps straight on. Its values then have
two definitions, so phis must be added to restore SSA form.
"""

from collections.abc import Iterable
from functools import cache, partial

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.graph import closure
from ukernel.analysis.cfg.loops import blocks_on_cycles
from ukernel.ir.nodes import Block, Edge, Function, Op, Value
from ukernel.ir.queries import block_of, edges_into, number_for_way, ops_in
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import why_not_take
from ukernel.passes.support.known_numbers import Known, after, known_way, passed
from ukernel.rewriting.blocks import place_after, take
from ukernel.rewriting.cloning import Clone, why_not_copy
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import repair_ssa, tidy, tidy_near
from ukernel.rewriting.work import spend

_STEPS_PER_BLOCK = 0.1


@compiler_pass("thread-jumps")
@reshapes_control_flow
def thread_jumps(function: Function) -> None:
    """Where the way into a block decides its branch, copy the block and leave the branch out."""
    tree, tests = dominators(function.body), _EarlierTests()
    # The first step tidies the whole function. Later ones tidy only near them, except in loops.
    cycles: set[Block] | None = None
    for block in tree.order:
        heads_a_loop = any(tree.number[p] >= tree.number[block] for p in tree.predecessors[block])
        while block.region and (decided := _decided_arrival(block, tests, heads_a_loop)):
            # A copy of a loop's header would be a second way into the loop.
            reason = "it heads a loop" if heads_a_loop else why_not_copy(ops_in([block]))
            step = partial(_thread, function, block, *decided, cycles)
            if reason := reason or why_not_take(step, function):
                declined(block, f"kept the branch in {block}, though a path decides it: {reason}")
                break
            step()
            tests = _EarlierTests()
            if cycles is None or block in cycles:
                cycles = blocks_on_cycles(function.body)


class _EarlierTests:
    """What the branches that must have led to an edge say about their conditions.

    Those are the branches above it, as far up as the last block in which paths meet.
    """

    def __init__(self) -> None:
        self._branches_on = cache(lambda value: sum(bool(op.edges) for op in _operand_users(value)))
        self._numbers: dict[tuple[Value, Edge], int | None] = {}

    def known_along(self, edge: Edge, values: Iterable[Value], is_header: bool) -> Known:
        # A value needs no search if no branch tests it, or only the one that is to be decided.
        own = () if is_header else edge.target.ops[-1].operands
        tested = (value for value in values if self._branches_on(value) > (value in own))
        return {v: number for v in tested if (number := self._number(v, edge)) is not None}

    def _number(self, value: Value, edge: Edge) -> int | None:
        path = []
        while (value, edge) not in self._numbers:
            spend(_STEPS_PER_BLOCK)
            path.append((value, edge))
            branch = edge.origin.ops[-1]
            number = number_for_way(branch, edge.way) if value in branch.operands else None
            if number is not None or len(edge.origin.arrivals) != 1:
                self._numbers[value, edge] = number
            else:
                (edge,) = edge.origin.arrivals
        self._numbers |= dict.fromkeys(path, self._numbers[value, edge])
        return self._numbers[value, edge]


def _operand_users(value: Value) -> list[Op]:
    return [use for use in value.uses if isinstance(use, Op)]


def _decided_arrival(
    block: Block, tests: _EarlierTests, is_header: bool
) -> tuple[Block, Edge, int] | None:
    """An edge into the block, and the way that the block's branch must then take."""
    if block.ops[-1].name in ("cond_br", "switch"):
        ops = _ops_behind_branch(block)
        used = [value for op in ops for value in op.operands]
        for origin, edge in edges_into(block):
            spend(len(ops))
            earlier = tests.known_along(edge, [*edge.arguments, *used], is_header)
            arguments = passed(block.arguments, [edge.arguments], earlier)
            # Around a loop, what is known of the block's own values is about their last run.
            still = {value: n for value, n in earlier.items() if value.block is not block}
            way = known_way(block.ops[-1], after(ops, still, arguments))
            if way is not None:
                return origin, edge, way
    return None


def _ops_behind_branch(block: Block) -> list[Op]:
    """Its branch, and those of its ops that the condition is computed by."""
    ops = closure(
        block.ops[-1:], lambda op: (v.op for v in op.operands if v.op and v.block is block)
    )
    return sorted(ops, key=block.ops.index)


def _thread(
    function: Function, block: Block, origin: Block, edge: Edge, way: int, cycles: set[Block] | None
) -> None:
    branch = block.ops[-1]
    did(branch, f"sent the path from {origin} through {block} straight to {block.successors[way]}")
    # No copy is needed if every path goes this way.
    if len(block.arrivals) > 1 and known_way(branch, after(block.ops)) is None:
        copy = Clone(f"from.{origin}")
        place_after(block, *copy.of_blocks([block]))
        edge.target, branch = copy[block], copy[branch]
        repair_ssa(function.body, [copy])
    changed = [block, block_of(branch), *block.successors]
    take(branch, way)
    if cycles is None:
        tidy(function.body)
    else:
        tidy_near(function.body, changed, cycles)
