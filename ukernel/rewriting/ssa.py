"""Keeping SSA form while blocks are cloned and edges move, as LLVM's SSAUpdater does."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ukernel.analysis.cfg.dominance import DominatorTree, dominators
from ukernel.analysis.cfg.graph import control_flow, reverse_postorder
from ukernel.analysis.cfg.loops import blocks_leading_to
from ukernel.analysis.memory.points_to import strides_of
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Block, Op, Region, Value
from ukernel.ir.queries import edges_into, function_of, is_same, ops_in
from ukernel.ir.registry import Language
from ukernel.ir.types import POINTER
from ukernel.rewriting.blocks import erase_argument, remove_block
from ukernel.rewriting.cloning import Clone, value_like
from ukernel.rewriting.ops import replace_uses, substitute


def remove_unreachable(region: Region) -> list[Block]:
    reached = set(reverse_postorder(control_flow(region), region.entry))
    unreached = [block for block in region.blocks if block not in reached]
    for block in unreached:
        remove_block(block)
    return unreached


def remove_trivial_arguments(block: Block) -> list[Value]:
    """Remove each argument (or phi) that only ever gets one value, and use that value instead."""
    edges = [edge for _, edge in edges_into(block)] if block.arguments else []
    removed = []
    for at, argument in reversed(list(enumerate(block.arguments))):
        given = [edge.arguments[at] for edge in edges if edge.arguments[at] is not argument]
        if given and all(is_same(value, given[0]) for value in given):
            removed.append(argument)
            erase_argument(argument)
            replace_uses(function_of(block.ops[-1]), {argument: given[0]})
    return removed[::-1]


def tidy(region: Region) -> None:
    """Once edges are gone, remove unreachable blocks and trivial phis."""
    remove_unreachable(region)
    while [argument for block in region.blocks for argument in remove_trivial_arguments(block)]:
        pass


def repair_ssa(region: Region, copies: Sequence[Clone]) -> None:
    """After blocks were cloned, a later use may be reached from a value or from any of its twins.

    Give each use whichever ran last, through new block arguments where paths meet. Blocks that
    nothing reaches any more are removed.
    """
    remove_unreachable(region)
    tree = dominators(region)
    users: dict[Value, dict[Op, Block]] = defaultdict(dict)
    for block in region.blocks:
        for op in ops_in([block]):
            for value in op.used_values():
                if value.block is not block:
                    users[value][op] = block
    for value in copies[0].values if copies else ():
        versions = [value, *(copy[value] for copy in copies)]
        homes = {each.block: each for each in versions if each.block and each.block in tree}
        if homes and users[value]:
            _reconnect(value, homes, users[value], tree)


def _reconnect(
    value: Value, homes: dict[Block, Value], users: Mapping[Op, Block], tree: DominatorTree[Block]
) -> None:
    """Rewire the uses of one value. `homes` has its version for each block that defines one."""
    readers = [block for block in users.values() if block not in homes]
    meetings = blocks_needing_phi(homes, readers, tree)
    for block in meetings:
        homes[block] = block.add_argument(value_like(value, "merged"))

    def latest(block: Block) -> Value:
        return next(homes[above] for above in tree.ancestors(block) if above in homes)

    for op, block in users.items():
        if latest(block) is not value:
            substitute(op, {value: latest(block)})
    for block in meetings:
        for origin, edge in edges_into(block):
            edge.arguments += (latest(origin),)


def blocks_needing_phi(
    homes: Collection[Block], users: Iterable[Block], tree: DominatorTree[Block]
) -> list[Block]:
    """Where a variable needs a phi in pruned SSA form, after Cytron and others.

    That is the iterated dominance frontier of the blocks that define it, its `homes`, as far as it
    is live there. `users` are the blocks that read it before they define it.
    """
    live = blocks_leading_to(users, homes, tree)
    meetings: list[Block] = []
    pending = list(homes)
    for home in pending:
        for block in tree.frontiers[home]:
            if block in live and block not in meetings:
                meetings.append(block)
                pending.append(block)
    return meetings


def fixed_operands(op: Op) -> dict[int, str]:
    """The operands that must not be replaced by a phi, by index, each with the reason."""
    if op.has(PointerEffect.MARKS_LIFETIME):
        return {0: "a lifetime marker must name its alloca"}
    fixed = {}
    if op.definition.language is Language.MLIR:
        places = (at for at, operand in enumerate(op.operands) if operand.is_literal)
        fixed = dict.fromkeys(places, f"a number in {op.spelling} is an attribute")
    if op.name == "getelementptr" and op.result.type == POINTER:
        for at, (index, _) in enumerate(strides_of(op, DataLayout()), 1):
            if index is None:
                fixed[at] = "the index of a struct's field must be a constant"
    return fixed
