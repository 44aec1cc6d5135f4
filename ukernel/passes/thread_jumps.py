"""Jump threading: a path on which a branch is already decided gets its own way past it.

In `if (c) ...; if (c) ...`, each arm of the first branch knows how the second will go. The block
with the second branch is copied for that arm, and the copy jumps straight on. Its values then have
two definitions, so phis must be added to restore SSA form.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.graph import closure
from ukernel.ir.nodes import Block, Edge, Function, Op, Value
from ukernel.ir.queries import edges_into, number_for_way, ops_in
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import why_not_take
from ukernel.passes.support.known_numbers import Known, after, known_way, passed
from ukernel.rewriting.blocks import place_after, take
from ukernel.rewriting.cloning import Clone, why_not_copy
from ukernel.rewriting.loops import reshapes_control_flow
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import repair_ssa, tidy
from ukernel.rewriting.work import spend


@compiler_pass("thread-jumps")
@reshapes_control_flow
def thread_jumps(function: Function) -> None:
    """Where the way into a block decides its branch, copy the block and leave the branch out."""
    tree, tests = dominators(function.body), _EarlierTests(function)
    for block in tree.order:
        heads_a_loop = any(tree.number[p] >= tree.number[block] for p in tree.predecessors[block])
        while block.region and (decided := _decided_arrival(block, tests)):
            # A copy of a loop's header would be a second way into the loop.
            reason = "it heads a loop" if heads_a_loop else why_not_copy(ops_in([block]))
            step = partial(_thread, function, block, *decided)
            if reason := reason or why_not_take(step, function):
                declined(block, f"kept the branch in {block}, though a path decides it: {reason}")
                break
            step()
            tests = _EarlierTests(function)


class _EarlierTests:
    """What the branches that must have led to an edge say about their conditions.

    That is all the branches of its extended basic block above it: those since paths last met.
    """

    def __init__(self, function: Function) -> None:
        self._tree = tree = dominators(function.body)
        self._start: dict[Block, Block] = {}
        # For a condition, its number in each block that only one way of a branch on it leads to.
        self._numbers: dict[Value, dict[Block, int]] = defaultdict(dict)
        for block in tree.order:
            self._start[block] = block
            if len(block.arrivals) == 1:
                (edge,) = block.arrivals
                self._start[block] = self._start[edge.origin]
                for value, number in _known_from(edge).items():
                    self._numbers[value][block] = number
        self._nearest = {value: tree.nearest_among(at) for value, at in self._numbers.items()}

    def known_along(self, edge: Edge, values: Iterable[Value]) -> Known:
        known = _known_from(edge)
        for value in filter(self._nearest.__contains__, values):
            block = self._nearest[value](edge.origin)
            if block and self._start[block] is self._start[edge.origin]:
                known[value] = self._numbers[value][block]
        return known


def _known_from(edge: Edge) -> dict[Value, int]:
    branch = edge.origin.ops[-1]
    number = number_for_way(branch, edge.way)
    return {} if number is None else {branch.operands[0]: number}


def _decided_arrival(block: Block, tests: _EarlierTests) -> tuple[Block, Edge, int] | None:
    """An edge into the block, and the way that the block's branch must then take."""
    if block.ops[-1].name in ("cond_br", "switch"):
        ops = _ops_behind_branch(block)
        used = [value for op in ops for value in op.operands]
        for origin, edge in edges_into(block):
            spend(len(ops))
            earlier = tests.known_along(edge, [*edge.arguments, *used])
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


def _thread(function: Function, block: Block, origin: Block, edge: Edge, way: int) -> None:
    branch = block.ops[-1]
    did(branch, f"sent the path from {origin} through {block} straight to {block.successors[way]}")
    # No copy is needed if every path goes this way.
    if len(block.arrivals) > 1 and known_way(branch, after(block.ops)) is None:
        copy = Clone(f"from.{origin}")
        place_after(block, *copy.of_blocks([block]))
        edge.target, branch = copy[block], copy[branch]
        repair_ssa(function.body, [copy])
    take(branch, way)
    tidy(function.body)
