"""Global value numbering (GVN): CSE, and also the equalities that branches prove.

Behind a branch on `t == y`, y may stand for t. That is right only because a branch on undef or
poison is UB: had y been either, the program would not have come this far.
"""

from dataclasses import dataclass, field

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.dominating_conditions import Facts, facts_on_edge, facts_on_entry
from ukernel.analysis.cfg.scoped_table import ScopedTable, descend
from ukernel.ir.nodes import Constant, Function, Op, Region, Value
from ukernel.ir.traits import has_no_effects
from ukernel.ir.types import POINTER
from ukernel.ir.wording import mention
from ukernel.passes.cse import Available, fingerprint, reuse_twin
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import OpBuilder
from ukernel.rewriting.remarks import did


@compiler_pass("gvn")
def number_values(function: Function) -> None:
    """Use one value for all that are equal, be it by their ops or by a branch that was taken."""

    def visit(region: Region, known: Knowledge) -> None:
        tree = dominators(region)
        for block in descend(tree, known.available, known.equal):
            known.learn(facts_on_entry(block, tree.predecessors[block]))
            for op in list(block.ops):
                # Use the best equal value for each operand. But if the op has a twin as it
                # stands, leave it: new operands would hide the likeness.
                if not has_no_effects(op) or fingerprint(op) not in known.available:
                    op.operands = tuple(known.use(value, op) for value in op.operands)
                for inner in op.regions:
                    if inner.blocks:
                        visit(inner, Knowledge() if op.traits.isolated else known)
                reuse_twin(op, known.available)
            # What a branch proves holds on its edges already, and so for the values of phis.
            for edge in block.edges:
                with known.equal.scope():
                    known.learn(facts_on_edge(block, edge.target))
                    edge.arguments = tuple(known.use(v, block.ops[-1]) for v in edge.arguments)

    visit(function.body, Knowledge())


@dataclass
class Knowledge:
    """What holds at the place that the walk has come to."""

    available: Available = field(default_factory=Available)
    # For a value, a better one that equals it here, or the number that it is.
    equal: ScopedTable[Value, Value | int] = field(default_factory=ScopedTable)

    def learn(self, facts: Facts) -> None:
        """Add what follows from branch conditions having these values."""
        for value, number in facts.items():
            self.equal[value] = number
        for value, number in facts.items():
            match value.op:
                case Op("icmp", (a, b), attributes={"predicate": predicate}):
                    # Pointers with one address may still belong to different objects.
                    if predicate == ("eq" if number else "ne") and a.type != POINTER:
                        worse, better = sorted([self.best(a), self.best(b)], key=_merit)
                        if isinstance(worse, Value) and worse is not better:
                            self.equal[worse] = better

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
