"""Natural loops: cycles that can only be entered through one block, their header."""

from collections.abc import Callable, Container, Iterable
from typing import Generic

from ukernel.analysis.cfg.dominance import DominatorTree, dominators
from ukernel.analysis.cfg.graph import N, closure, control_flow, nodes_on_cycles
from ukernel.ir.nodes import Block, Op, Region
from ukernel.ir.queries import block_of, region_of
from ukernel.records import record


@record
class NaturalLoop(Generic[N]):
    header: N
    # The header first, and each block before its successors except along back edges.
    blocks: tuple[N, ...]
    members: frozenset[N]

    def __contains__(self, block: object) -> bool:
        return block in self.members


def natural_loops(region: Region) -> list[NaturalLoop[Block]]:
    return loops_of(dominators(region))


def loops_of(tree: DominatorTree[N]) -> list[NaturalLoop[N]]:
    """The natural loop of each header that has a back edge. Inner loops come first."""
    loops = []
    for header in reversed(tree.order):
        if latches := [b for b in tree.predecessors[header] if tree.dominates(header, b)]:
            body = blocks_leading_to({*latches} - {header}, {header}, tree) | {header}
            in_order = tuple(sorted(body, key=tree.number.__getitem__))
            loops.append(NaturalLoop(header, in_order, frozenset(body)))
    return loops


def blocks_leading_to(goals: Iterable[N], stops: Container[N], tree: DominatorTree[N]) -> set[N]:
    """The goals, and the blocks with a path to one that passes none of the `stops`."""
    return set(closure(goals, lambda b: (p for p in tree.predecessors[b] if p not in stops)))


def innermost_loops(tree: DominatorTree[N]) -> dict[N, NaturalLoop[N]]:
    """For each block that is in a loop, the smallest loop around it."""
    return {block: loop for loop in reversed(loops_of(tree)) for block in loop.blocks}


def is_reducible(tree: DominatorTree[N]) -> bool:
    """Whether each cycle is part of a natural loop: none can be entered in two places."""
    edges = ((origin, node) for node in tree.order for origin in tree.predecessors[node])
    return all(tree.number[a] < tree.number[b] or tree.dominates(b, a) for a, b in edges)


def blocks_on_cycles(region: Region) -> set[Block]:
    return nodes_on_cycles(control_flow(region))


def may_repeat(op: Op, cycles_of: Callable[[Region], set[Block]] = blocks_on_cycles) -> bool:
    """Whether it may run twice in one call: it, or an op around it, is on a cycle or loops."""
    block, parent = block_of(op), op.parent
    if block in cycles_of(region_of(block)):
        return True
    return isinstance(parent, Op) and (parent.traits.is_loop or may_repeat(parent, cycles_of))
