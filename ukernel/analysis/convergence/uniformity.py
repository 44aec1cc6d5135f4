"""Uniformity analysis: which values are the same in all the lanes that compute them together.

It is an optimistic fixed point. Everything begins as uniform, and divergence spreads in three ways:
from operands to results, to the phis where the ways of a divergent branch join, and to uses after a
loop that lanes leave in different iterations (temporal divergence).
"""

from collections.abc import Iterable
from functools import cache

from ukernel.analysis.calls import callee_of
from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.graph import control_flow, path_avoiding
from ukernel.analysis.convergence.convergent_ops import (
    REDUCTIONS,
    involves_the_block,
    is_convergent,
    lane_op_name,
)
from ukernel.analysis.convergence.reconvergence import ControlDependences
from ukernel.analysis.values.value_tracking import WellDefinedValues
from ukernel.ir.nodes import Block, Function, Op, Value
from ukernel.ir.queries import block_of, holder_in, module_of, region_of, users_of
from ukernel.ir.traits import has_no_effects
from ukernel.ir.types import FloatType, leaf_types

STRUCTURED = ("if", "index_switch", "for", "while")


class UniformityAnalysis:
    """`why` gives, for each divergent value, a clause that says why it may differ."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.control = ControlDependences(function)
        self.why: dict[Value, str] = {}
        self._well_defined = WellDefinedValues()
        self._tree_of, self._graph_of = cache(dominators), cache(control_flow)
        # For each branch that has not been found divergent: the ways of it that lead to each block.
        self._ways: dict[Op, dict[Block, set[int]]] = {op: {} for op in self.control.meets_at}
        for block, dependences in self.control.of_block.items():
            for each in dependences:
                ways = self._ways[each.branch].setdefault(block, set())
                ways |= set() if each.is_carried else {each.way}
        ops = list(function.body.walk())
        # At a barrier, lanes must keep together with those of other subgroups too.
        self._spans_subgroups = any(map(involves_the_block, ops))
        callers = (f.body.walk() for f in module_of(ops[0]).functions.values())
        if any(op.name == "call" and callee_of(op) is function for each in callers for op in each):
            self._mark(function.arguments, "each lane's caller may pass another value")
        known = -1
        while known != (known := len(self.why)):
            for op in ops:
                self._visit(op)

    def is_uniform(self, value: Value) -> bool:
        return value not in self.why

    def may_part(self, branch: Op) -> bool:
        """Whether the branch is divergent: lanes that come to it together may go different ways."""
        if branch.regions and branch.name not in STRUCTURED:
            return True
        return not all(map(self.is_uniform, conditions_of(branch)))

    def _mark(self, values: Iterable[Value], why: str) -> None:
        for value in values:
            self.why.setdefault(value, why)

    def _propagate(self, sources: Iterable[Value], targets: Iterable[Value]) -> None:
        for source, target in zip(sources, targets, strict=False):
            if not self.is_uniform(source):
                self._mark([target], f"it may be {source}")

    def _visit(self, op: Op) -> None:
        for edge in op.edges:
            self._propagate(edge.arguments, edge.target.arguments)
        if op.name in STRUCTURED:
            self._visit_structured(op)
        elif op.regions:
            inside = (v for region in op.regions for b in region.blocks for v in b.arguments)
            self._mark([*op.results, *inside], f"the analysis does not see through {op.spelling}")
        elif op in self._ways and self.may_part(op):
            self._visit_divergent_branch(op, self.control.meets_at[op])
        elif op.results and (why := self._why_results_differ(op)):
            self._mark(op.results, why)

    def _why_results_differ(self, op: Op) -> str | None:
        name = lane_op_name(op)
        if op.traits.divergent or name == "lane_id":
            return "it is the lane's own number"
        if op.traits.uniform.holds(op) or (op.name == "call" and name in ("ballot", *REDUCTIONS)):
            return "each subgroup of the block has its own" if self._spans_subgroups else None
        if is_convergent(op):
            return "each lane may be handed another value"
        if name == "freeze" and op.operands[0] not in self._well_defined:
            return "each lane freezes for itself"
        if differing := [operand for operand in op.operands if not self.is_uniform(operand)]:
            return f"it depends on {differing[0]}"
        if not has_no_effects(op) or op.name == "call":
            return f"{op.spelling} may give each lane something else"
        if op.definition.is_own:
            return f"no trait says that {op.spelling} leaves a lane no choice"
        is_float = any(isinstance(t, FloatType) for v in op.results for t in leaf_types(v.type))
        takes_float = any(isinstance(t, FloatType) for v in op.operands for t in leaf_types(v.type))
        if op.operands and (is_float or (takes_float and (op.flags or name != "fcmp"))):
            return "an op on floats may leave each lane a choice"
        return None

    def _visit_structured(self, op: Op) -> None:
        blocks = [region.entry for region in op.regions if region.blocks]
        yielded = [block.ops[-1].operands for block in blocks]
        if op.name == "for":
            counter, *carried = blocks[0].arguments
            self._propagate(op.operands[:3:2], [counter, counter])
            for sources in (op.operands[3:], yielded[0]):
                self._propagate(sources, carried)
            yielded = [tuple(carried)]
        elif op.name == "while":
            for sources in (op.operands, yielded[1]):
                self._propagate(sources, blocks[0].arguments)
            yielded = [yielded[0][1:]]
            self._propagate(yielded[0], blocks[1].arguments)
        for sources in yielded:
            self._propagate(sources, op.results)
        if self.may_part(op):
            self._mark(op.results, f"lanes may part at the {op.spelling}")

    def _visit_divergent_branch(self, branch: Op, join: Block) -> None:
        """`join` is the block at which the lanes that part at the branch reconverge."""
        where = f"the branch in {branch.block}"
        ways = self._ways.pop(branch)
        # A phi is divergent if lanes can come to it from different ways of the branch.
        for block in (join, *(block for block in ways if len(ways[block]) > 1)):
            self._mark(block.arguments, f"lanes may come by different ways from {where}")
        # Temporal divergence: a use after the join sees the value from the last iteration of its
        # own lane.
        region = region_of(block_of(branch))
        graph, tree = self._graph_of(region), self._tree_of(region)
        for block in (each for each in ways if join in graph and tree.dominates(each, join)):
            for value in (*block.arguments, *(result for op in block.ops for result in op.results)):
                uses = {block_of(holder_in(region, user)) for user in users_of(value)} - {block}
                if any(path_avoiding(graph, join, use, block) for use in uses):
                    self._mark([value], f"lanes may take it along from different trips, at {where}")


def conditions_of(branch: Op) -> tuple[Value, ...]:
    """The values that decide which way a branch goes, or how often a loop goes around."""
    if branch.name == "while":
        return branch.regions[0].entry.ops[-1].operands[:1]
    return branch.operands[: 3 if branch.name == "for" else 1]
