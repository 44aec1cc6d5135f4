"""Global value numbering (GVN): CSE, and also the equalities that branches prove.

Behind a branch on `t == y`, y may stand for t. That is right only because a branch on undef or
poison is UB: had y been either, the program would not have come this far.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.dominating_conditions import Facts, facts_on_edge, facts_on_entry
from ukernel.ir.nodes import Block, Constant, Function, Op, Region, Value
from ukernel.ir.traits import has_no_effects
from ukernel.ir.types import POINTER
from ukernel.ir.wording import mention
from ukernel.passes.cse import Available, fingerprint, reuse_twin
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import OpBuilder, replace_uses, substitute
from ukernel.rewriting.remarks import did


@compiler_pass("gvn")
def number_values(function: Function) -> None:
    """Use one value for all that are equal, be it by their ops or by a branch that was taken."""
    replacements: dict[Value, Value] = {}

    def visit(region: Region, outside: Knowledge) -> None:
        tree = dominators(region)
        at_end: dict[Block | None, Knowledge] = defaultdict(lambda: outside)
        for block in tree.order:
            facts = facts_on_entry(block, tree.predecessors[block])
            known = at_end[block] = at_end[tree.parent.get(block)].given(facts)
            for op in list(block.ops):
                substitute(op, replacements)
                # Use the best equal value for each operand. But if the op has a twin as it
                # stands, leave it: new operands would hide the likeness.
                if not has_no_effects(op) or fingerprint(op) not in known.available:
                    op.operands = tuple(known.use(value, op) for value in op.operands)
                for inner in op.regions:
                    if inner.blocks:
                        visit(inner, Knowledge() if op.traits.isolated else known)
                replacements.update(reuse_twin(op, known.available))
            # What a branch proves holds on its edges already, and so for the values of phis.
            for edge in block.edges:
                on_edge = known.given(facts_on_edge(block, edge.target))
                edge.arguments = tuple(on_edge.use(v, block.ops[-1]) for v in edge.arguments)

    visit(function.body, Knowledge())
    replace_uses(function, replacements)


@dataclass
class Knowledge:
    """What holds at one place in the program."""

    available: Available = field(default_factory=dict)
    # For a value, a better one that equals it here, or the number that it is.
    equal: dict[Value, Value | int] = field(default_factory=dict)

    def given(self, facts: Facts) -> Knowledge:
        """This knowledge, and what follows from branch conditions having these values."""
        known = Knowledge(dict(self.available), {**self.equal, **facts})
        for value, number in facts.items():
            match value.op:
                case Op("icmp", (a, b), attributes={"predicate": predicate}):
                    # Pointers with one address may still belong to different objects.
                    if predicate == ("eq" if number else "ne") and a.type != POINTER:
                        worse, better = sorted([known.best(a), known.best(b)], key=_merit)
                        if isinstance(worse, Value) and worse is not better:
                            known.equal[worse] = better
        return known

    def best(self, value: Value | int) -> Value | int:
        while isinstance(value, Value) and value in self.equal:
            value = self.equal[value]
        return value

    def use(self, value: Value, user: Op) -> Value:
        best = self.best(value)
        if isinstance(best, int):
            best = self.equal[value] = OpBuilder(user).named_constant(best, value.type)
        if best is not value:
            why = "a branch on the way here showed that they are equal"
            did(user, f"used {mention(best)} for {mention(value)}: {why}")
        return best


def _merit(value: Value | int) -> int:
    """Which of two equal values to keep: a constant, or else an argument, which costs nothing."""
    if isinstance(value, int | Constant):
        return 2
    return 1 if value.op is None else 0
