"""Loop-invariant code motion."""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.analysis.dominance import dominators
from ukernel.analysis.loops import natural_loops
from ukernel.ir.nodes import Block, Function, Op
from ukernel.ir.rewriting import insert_before
from ukernel.ir.traits import has_no_effects, is_speculatable
from ukernel.passes.catalog import compiler_pass


@compiler_pass("licm")
def hoist_invariants(function: Function) -> None:
    """Move out of a loop each op that gives the same result every time and is safe to run early."""
    for op in reversed(list(function.body.walk())):
        if op.traits.is_loop:
            _hoist([block for region in op.regions for block in region.blocks], before=op)
    tree = dominators(function.body)
    for loop in natural_loops(function.body):
        _hoist(loop.blocks, before=tree.parent[loop.header].ops[-1])


def _hoist(blocks: Sequence[Block], before: Op) -> None:
    inside = set(blocks)
    for op in [op for block in blocks for op in block.ops]:
        invariant = not any(operand.block in inside for operand in op.operands)
        # The loop may not run at all, so an op without effects could still add UB.
        safe = has_no_effects(op) and is_speculatable(op)
        if invariant and safe and not op.is_terminator and not op.regions:
            insert_before(before, op)
