"""Where lanes that have parted meet again, in the plan of a single lane."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ukernel.analysis.cfg.dominance import DominatorTree
from ukernel.analysis.cfg.graph import reverse_postorder
from ukernel.analysis.cfg.loops import loops_of
from ukernel.analysis.convergence.reconvergence import Fate, reconvergence_tree
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Op
from ukernel.semantics import steps
from ukernel.semantics.lane_primitives import Meet
from ukernel.semantics.steps import Node

if TYPE_CHECKING:
    from ukernel.engines.planning.plan import Plan


class Reconvergence:
    """`end` is an imaginary node that follows every return."""

    def __init__(self, plan: Plan) -> None:
        self.graph = {node: [jump.target for jump in node.exit.jumps] for node in plan.order}
        self.end = Node()
        self._after = reconvergence_tree(self.graph, plan.entry, self.end, _fate)
        dominators = DominatorTree(self.graph, plan.entry)
        # The plan sends every jump back to a loop's head through one latch.
        self.latch_of: dict[Node, Node] = {}
        for node, successors in self.graph.items():
            for head in (each for each in successors if plan.order[each] <= plan.order[node]):
                if not dominators.dominates(head, node):
                    message = f"{plan.function} has a loop with more than one way in, and the lane"
                    message += " model does not say which lanes meet in such a loop."
                    raise NotModeled(message, head.exit.op.position)
                self.latch_of[head] = node
        self._bodies = {loop.header: set(loop.blocks) for loop in loops_of(dominators)}

    def after_branch(self, node: Node) -> Node:
        return self._after.parent[node]

    def after_loop(self, head: Node) -> Node:
        return next(node for node in self._after.ancestors(head) if node not in self._bodies[head])

    def has_meetings(self, head: Node) -> bool:
        """Whether it can matter which lanes are together, in a loop or on the ways out of it."""
        after = self.after_loop(head)
        nodes = reverse_postorder({**self.graph, after: []}, head)
        return any(
            isinstance(part, Meet | steps.Call)
            for node in nodes
            if node is not after
            for part in (*node.steps, node.exit)
        )


def _fate(node: Node) -> Fate:
    if isinstance(node.exit, steps.Return):
        return Fate.RETURNS
    op = node.exit.op
    return Fate.EXITS if isinstance(op, Op) and op.name in ("trap", "call") else Fate.FAILS
