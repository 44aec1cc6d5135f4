"""When ops run, across the edges of regions: before which others, and how often."""

from __future__ import annotations

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.graph import control_flow, strong_components
from ukernel.ir.nodes import Block, Op, Value

Place = Op | Value | Block


def dominates(a: Place, b: Place) -> bool:
    """Has `a` always run by the time that `b` does? An op does not dominate itself."""
    (home, early), (block, late) = _locate(a), _locate(b)
    while home and block and block.region is not home.region:
        owner = block.region.owner if block.region else None
        block, late = _locate(owner) if isinstance(owner, Op) else (None, 0)
    if home is None or block is None or home.region is None:
        return home is None
    if home is block:
        return early < late or early == -1
    return dominators(home.region).dominates(home, block)


def _locate(place: Place) -> tuple[Block | None, int]:
    """A block and an index in it. A block's arguments come before its ops; a literal has none."""
    owner = place.owner if isinstance(place, Value) else place
    if isinstance(owner, Op):
        return owner.block, owner.block.ops.index(owner) if owner.block else -1
    return owner, -1


def may_repeat(op: Op) -> bool:
    """Whether it is on a cycle of blocks, or inside an op that loops or is on one."""
    block, parent = op.block, op.parent
    assert block is not None and block.region is not None
    components = strong_components(control_flow(block.region), block.region.blocks)
    if block in block.successors or any(block in each and len(each) > 1 for each in components):
        return True
    return isinstance(parent, Op) and (parent.traits.is_loop or may_repeat(parent))
