"""Whether an op runs: on every call, on none, or who knows."""

from __future__ import annotations

from typing import Literal

from ukernel.analysis.cfg.graph import reverse_postorder, strong_components
from ukernel.analysis.memory.points_to import heap_function
from ukernel.analysis.values.constant_propagation import Constants
from ukernel.ir.branching import block_of
from ukernel.ir.nodes import Op
from ukernel.ir.traits import always_ends, is_opaque

Reach = Literal["always", "maybe", "never"]


def reach_of(op: Op, constants: Constants) -> Reach:
    """ "always" leaves open that other UB comes first."""
    if op.block not in constants.reached:
        return "never"
    return "always" if _is_unavoidable(op, constants) else "maybe"


def _is_unavoidable(op: Op, constants: Constants) -> bool:
    home, holder = block_of(op), op.parent
    assert home.region is not None
    onward = {
        block: [] if block is home else constants.successors(block) for block in home.region.blocks
    }
    before = [block for block in reverse_postorder(onward, home.region.entry) if block is not home]
    parts = strong_components(onward, before)
    if any(others or first in onward[first] for first, *others in parts):
        return False
    if not all(onward[block] for block in before):
        return False
    earlier = [each for block in before for each in block.ops] + home.ops[: home.ops.index(op)]
    if any(map(_may_stop, earlier)):
        return False
    if not isinstance(holder, Op):
        return True
    return len(constants.ways(holder)) == 1 and _is_unavoidable(holder, constants)


def _may_stop(op: Op) -> bool:
    """It may abort, or never come back."""
    if op.edges or heap_function(op):
        return False
    return is_opaque(op) or not always_ends(op)
