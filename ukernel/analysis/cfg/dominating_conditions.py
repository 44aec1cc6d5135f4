"""Dominating conditions: what a branch proves to the code that it leads to.

The proofs rely on a branch on undef or poison being UB.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from ukernel.analysis.cfg.dominance import dominators
from ukernel.ir.nodes import Block, Constant, Function, Op, Region, Value
from ukernel.ir.queries import (
    block_of,
    edges_between,
    number_for_way,
    region_of,
    with_holders,
)
from ukernel.ir.types import I1

# The numbers that some values are known to be.
Facts = dict[Value, int]


def facts_on_edge(origin: Block, target: Block) -> Facts:
    """What the branch that ends one block proves by going to the other."""
    ways = [edge.way for edge in islice(edges_between(origin, target), 2)]
    return _proved(origin.ops[-1], ways[0]) if len(ways) == 1 else {}


def facts_on_entry(block: Block, predecessors: Sequence[Block]) -> Facts:
    """What the only way into a block proves, be it an edge or the op around the block."""
    region = region_of(block)
    if block is region.entry and isinstance(region.owner, Op):
        return _proved(region.owner, region.owner.regions.index(region))
    return facts_on_edge(predecessors[0], block) if len(predecessors) == 1 else {}


class DominatingConditions:
    """What the branches of a function prove, filed by the values that they speak of."""

    def __init__(self, function: Function) -> None:
        self._tree_of = cache(dominators)
        self._proved: dict[tuple[Region, Value], dict[Block, Facts]] = defaultdict(dict)
        for region in (function.body, *(r for op in function.body.walk() for r in op.regions)):
            tree = self._tree_of(region) if region.blocks else None
            for block, predecessors in tree.predecessors.items() if tree else ():
                for test, outcome in facts_on_entry(block, predecessors).items():
                    for value in test.operands:
                        self._proved[region, value].setdefault(block, {})[test] = outcome
        self._nearest = cache(lambda r, v: self._tree_of(r).nearest_among(self._proved[r, v]))

    def tests_of(self, value: Value, at: Op) -> Facts:
        """The outcomes of the ops on this value that the branches above an op prove."""
        facts: Facts = {}
        for op in reversed(with_holders(at)):
            region = region_of(block_of(op))
            tree, nearest, block = self._tree_of(region), self._nearest(region, value), op.block
            while block and block in tree and (above := nearest(block)):
                facts |= self._proved[region, value][above]
                block = tree.parent.get(above)
        return facts


def _proved(branch: Op, way: int) -> Facts:
    number = number_for_way(branch, way)
    return {} if number is None else dict(_implied(branch.operands[0], number))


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
