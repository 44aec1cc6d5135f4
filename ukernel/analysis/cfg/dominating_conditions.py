"""Dominating conditions: what a branch proves to the code that it leads to.

The proofs rely on a branch on undef or poison being UB.
"""

from collections.abc import Iterator, Sequence

from ukernel.analysis.cfg.dominance import dominators
from ukernel.ir.nodes import Block, Constant, Op, Value
from ukernel.ir.queries import block_of, numbers_for_ways, region_of
from ukernel.ir.types import I1

# The numbers that some values are known to be.
Facts = dict[Value, int]


def facts_on_edge(origin: Block, target: Block) -> Facts:
    """What the branch that ends one block proves by going to the other."""
    return _proved(origin.ops[-1], origin.successors, target)


def facts_on_entry(block: Block, predecessors: Sequence[Block]) -> Facts:
    """What the only way into a block proves, be it an edge or the op around the block."""
    region = region_of(block)
    if block is region.entry and isinstance(region.owner, Op):
        return _proved(region.owner, region.owner.regions, region)
    return facts_on_edge(predecessors[0], block) if len(predecessors) == 1 else {}


def facts_at(op: Op) -> Facts:
    """What all the branches that dominate an op prove."""
    facts = facts_at(op.parent) if isinstance(op.parent, Op) else {}
    tree = dominators(region_of(block_of(op)))
    for block in tree.ancestors(block_of(op)):
        facts |= facts_on_entry(block, tree.predecessors.get(block, []))
    return facts


def _proved(branch: Op, ways: Sequence[object], taken: object) -> Facts:
    numbers = [n for n, way in zip(numbers_for_ways(branch), ways, strict=False) if way is taken]
    match numbers:
        case [int(number)]:
            return dict(_implied(branch.operands[0], number))
    return {}


def _implied(value: Value, number: int) -> Iterator[tuple[Value, int]]:
    """The value is this number; and what follows for its operands, as from `a & b == true`."""
    pending, seen = [(value, number)], set()
    for value, number in pending:
        if value in seen or value.is_literal or isinstance(value, Constant):
            continue
        seen.add(value)
        yield value, number
        match value.op:
            case Op("and", operands) if value.type == I1 and number == 1:
                pending += [(operand, 1) for operand in operands]
            case Op("or", operands) if number == 0:
                pending += [(operand, 0) for operand in operands]
            case Op("xor", (operand, Constant(flipped))):
                pending.append((operand, number ^ flipped))
