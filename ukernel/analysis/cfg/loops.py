"""Natural loops: cycles that can only be entered through one block, their header."""

from collections.abc import Container, Iterable
from typing import Generic

from ukernel.analysis.cfg.dominance import DominatorTree, dominators
from ukernel.analysis.cfg.graph import N, closure, control_flow, strong_components
from ukernel.ir.nodes import Block, Op, Region
from ukernel.ir.queries import block_of, region_of
from ukernel.records import record


@record
class NaturalLoop(Generic[N]):
    header: N
    # The header first, and each block before its successors except along back edges.
    blocks: tuple[N, ...]


def natural_loops(region: Region) -> list[NaturalLoop[Block]]:
    return loops_of(dominators(region))


def loops_of(tree: DominatorTree[N]) -> list[NaturalLoop[N]]:
    """The natural loop of each header that has a back edge. Inner loops come first."""
    loops = []
    for header in reversed(tree.order):
        if latches := [b for b in tree.predecessors[header] if tree.dominates(header, b)]:
            body = blocks_leading_to({*latches} - {header}, {header}, tree) | {header}
            loops.append(NaturalLoop(header, tuple(b for b in tree.order if b in body)))
    return loops


def blocks_leading_to(goals: Iterable[N], stops: Container[N], tree: DominatorTree[N]) -> set[N]:
    """The goals, and the blocks with a path to one that passes none of the `stops`."""
    return set(closure(goals, lambda b: (p for p in tree.predecessors[b] if p not in stops)))


def may_repeat(op: Op) -> bool:
    """Whether it may run twice in one call: it, or an op around it, is on a cycle or loops."""
    block, parent = block_of(op), op.parent
    components = strong_components(control_flow(region_of(block)), region_of(block).blocks)
    if block in block.successors or any(block in each and len(each) > 1 for each in components):
        return True
    return isinstance(parent, Op) and (parent.traits.is_loop or may_repeat(parent))
