"""Keeping SSA form while blocks are cloned and edges move, as LLVM's SSAUpdater does."""

from collections import deque
from collections.abc import Collection, Container, Iterable, Mapping, Sequence

from ukernel.analysis.cfg.dominance import DominatorTree, dominators
from ukernel.analysis.cfg.graph import closure, control_flow, reverse_postorder
from ukernel.analysis.memory.points_to import strides_of
from ukernel.ir.accesses import PointerEffect
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Block, Edge, Op, Region, Value
from ukernel.ir.queries import block_of, edges_into, holder_in, is_same
from ukernel.ir.registry import Language
from ukernel.ir.types import POINTER
from ukernel.rewriting.blocks import erase_arguments, remove_block
from ukernel.rewriting.cloning import Clone, value_like
from ukernel.rewriting.ops import replace_uses, substitute
from ukernel.rewriting.work import spend


def remove_unreachable(region: Region) -> list[Block]:
    spend(len(region.blocks) / 10)
    reached = set(reverse_postorder(control_flow(region), region.entry))
    unreached = [block for block in region.blocks if block not in reached]
    for block in unreached:
        remove_block(block)
    return unreached


def remove_orphans(suspects: Iterable[Block]) -> list[Block]:
    """Remove those that no edge leads to, and so on from there. That finds no unreachable loop."""
    pending, removed = list(suspects), []
    for block in pending:
        if block.region and not block.arrivals and block is not block.region.entry:
            remove_block(block)
            pending += block.successors
            removed.append(block)
    return removed


def remove_trivial_arguments(block: Block) -> list[Value]:
    """Remove each argument (or phi) that only ever gets one value, and use that value instead."""
    replacements: dict[Value, Value] = {}

    def current(value: Value) -> Value:
        while value in replacements:
            value = replacements[value]
        return value

    edges = [edge for _, edge in edges_into(block)] if block.arguments else []
    for at, argument in reversed(list(enumerate(block.arguments))):
        if value := _only_value(argument, (current(edge.arguments[at]) for edge in edges)):
            replacements[argument] = value
    if replacements:
        erase_arguments(block, replacements)
        replace_uses({argument: current(argument) for argument in replacements})
    return list(replacements)[::-1]


def _only_value(argument: Value, given: Iterable[Value]) -> Value | None:
    others = (value for value in given if value is not argument)
    first = next(others, None)
    return first if first and all(is_same(value, first) for value in others) else None


def blocks_using_arguments(block: Block) -> list[Block]:
    """The blocks with an op or a phi that uses one of its arguments."""
    uses = (use for argument in block.arguments for use in argument.uses)
    return [block_of(use) if isinstance(use, Op) else use.target for use in uses]


class TrivialPhis:
    """Removes them, and remembers which it has passed: a block may gain many, one at a time."""

    def __init__(self) -> None:
        # What each edge gave when its block was last found to have no trivial phi.
        self._passed: dict[Edge, tuple[Value, ...]] = {}

    def remove_from(self, blocks: Iterable[Block], among: Container[Block]) -> None:
        """To remove one may make trivial the phis that use it. They go too, if `among` these."""
        pending = deque(dict.fromkeys(blocks))
        waiting = set(pending)
        while pending:
            waiting.remove(block := pending.popleft())
            if block.arguments and self._has_any(block):
                again = [b for b in dict.fromkeys(blocks_using_arguments(block)) if b in among]
                remove_trivial_arguments(block)
                pending += (each for each in again if each not in waiting)
                waiting.update(again)

    def _has_any(self, block: Block) -> bool:
        edges = block.arrivals
        passed = [(self._passed.pop(edge, ()), edge.arguments) for edge in edges]
        start = min((len(old) * (now[: len(old)] == old) for old, now in passed), default=0)
        for at in range(start, len(block.arguments)):
            if _only_value(block.arguments[at], (edge.arguments[at] for edge in edges)):
                return True
        self._passed |= {edge: edge.arguments for edge in edges}
        return False


def tidy(region: Region) -> None:
    """Once edges are gone, remove unreachable blocks and trivial phis."""
    remove_unreachable(region)
    TrivialPhis().remove_from(region.blocks, region.blocks)


def tidy_near(region: Region, suspects: list[Block], cycles: Container[Block]) -> None:
    """As `tidy`, in a region that was tidy until these blocks lost edges or were made."""
    suspects = suspects + [
        after for block in remove_orphans(suspects) for after in block.successors
    ]
    if any(block in cycles for block in suspects):
        tidy(region)
    else:
        TrivialPhis().remove_from([block for block in suspects if block.region], region.blocks)


def repair_ssa(region: Region, copies: Sequence[Clone]) -> None:
    """After blocks were cloned, a later use may be reached from a value or from any of its twins.

    Give each use whichever ran last, through new block arguments where paths meet.
    """
    tree = None
    for value in copies[0].values if copies else ():
        if all(_block_of_use(use, region) is value.block for use in value.uses):
            continue
        if tree is None:
            remove_unreachable(region)
            tree = dominators(region)
        versions = [value, *(copy[value] for copy in copies)]
        homes = {each.block: each for each in versions if each.block and each.block in tree}
        users = {use: _block_of_use(use, region) for use in value.uses}
        if homes and (users := {use: b for use, b in users.items() if b is not value.block}):
            _reconnect(value, homes, users, tree)


def _block_of_use(use: Op | Edge, region: Region) -> Block:
    return block_of(holder_in(region, use if isinstance(use, Op) else use.origin.ops[-1]))


def _reconnect(
    value: Value,
    homes: dict[Block, Value],
    users: Mapping[Op | Edge, Block],
    tree: DominatorTree[Block],
) -> None:
    """Rewire the uses of one value. `homes` has its version for each block that defines one."""
    readers = [block for block in users.values() if block not in homes]
    meetings = blocks_needing_phi(homes, readers, tree)
    for block in meetings:
        homes[block] = block.add_argument(value_like(value, "merged"))
    nearest = tree.nearest_among(homes)

    def latest(block: Block) -> Value:
        return homes[nearest(block) or block]

    for use, block in users.items():
        substitute(use, {value: latest(block)})
    for edge in (edge for block in meetings for edge in block.arrivals):
        edge.arguments += (latest(edge.origin),)


def blocks_needing_phi(
    homes: Collection[Block], users: Collection[Block], tree: DominatorTree[Block]
) -> list[Block]:
    """Where a variable needs a phi in pruned SSA form, after Cytron and others.

    That is the iterated dominance frontier of the blocks that define it, its `homes`, as far as it
    is live there. `users` are the blocks that read it before they define it.
    """
    if not users:
        return []
    frontier = closure(
        (b for home in homes for b in tree.frontiers[home]), tree.frontiers.__getitem__
    )
    candidates, nearest = set(frontier), tree.nearest_among({*homes, *frontier})

    def phi_at_end(block: Block | None) -> list[Block]:
        found = nearest(block) if block else None
        return [found] if found and found not in homes else []

    # A phi is live if a user sees it, or another live phi. That takes no walk over all the blocks.
    seen = ([b] if b in candidates else phi_at_end(tree.parent.get(b)) for b in users)
    live = set(
        closure(
            (block for some in seen for block in some),
            lambda block: (b for origin in tree.predecessors[block] for b in phi_at_end(origin)),
        )
    )
    return [block for block in frontier if block in live]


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
