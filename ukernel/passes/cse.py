"""Common subexpression elimination."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from ukernel.analysis.dominance import dominators
from ukernel.ir.nodes import Block, Function, Op, Region, Value
from ukernel.ir.rewriting import erase, replace_uses, substitute
from ukernel.ir.traits import has_no_effects
from ukernel.passes.catalog import compiler_pass


@compiler_pass("cse")
def eliminate_common_subexpressions(function: Function) -> None:
    """Reuse the result of an identical op that dominates this one and has no side effects."""
    replacements: dict[Value, Value] = {}
    _visit(function.body, {}, replacements)
    replace_uses(function, replacements)


def _visit(region: Region, outside: dict[Hashable, Op], replacements: dict[Value, Value]) -> None:
    tree = dominators(region)
    # What has certainly been computed by the end of each block.
    computed: dict[Block | None, dict[Hashable, Op]] = defaultdict(lambda: outside)
    for block in tree.order:
        available = computed[block] = dict(computed[tree.parent.get(block)])
        for op in list(block.ops):
            substitute(op, replacements)
            for inner in op.regions:
                if inner.blocks:
                    _visit(inner, available, replacements)
            # The op need not be speculatable: its twin has already run.
            if op.results and not op.regions and has_no_effects(op):
                twin = available.setdefault(_fingerprint(op), op)
                if twin is not op:
                    replacements.update(zip(op.results, twin.results, strict=True))
                    erase(op)


def _fingerprint(op: Op) -> Hashable:
    operands = [_fingerprint(v.op) if v.op and v.is_literal else v for v in op.operands]
    return (
        op.definition,
        frozenset(operands) if op.traits.commutative and not op.promises else tuple(operands),
        frozenset(op.attributes.items()),
        op.promises,
        tuple(result.type for result in op.results),
    )
