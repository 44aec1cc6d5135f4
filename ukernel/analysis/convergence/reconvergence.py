"""Where lanes that part at a branch meet again, and which branches keep them apart until then.

They reconverge at the branch's immediate post-dominator. The blocks before that are control
dependent on the branch, in the sense of Ferrante, Ottenstein and Warren.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum

from ukernel.analysis.cfg.dominance import DominatorTree, dominators
from ukernel.analysis.cfg.graph import (
    Graph,
    N,
    control_flow,
    reverse,
    reverse_postorder,
    strong_components,
)
from ukernel.ir.nodes import Block, Function, Op, Region
from ukernel.ir.queries import block_of, is_marked, region_of
from ukernel.records import record


class Fate(IntEnum):
    """The best way in which a lane at some block can still end. Lower is better."""

    RETURNS = 0
    EXITS = 1  # By a trap or a noreturn call.
    LOOPS = 2
    FAILS = 3  # At an `unreachable`.


def reconvergence_tree(
    graph: Graph[N], entry: N, end: N, fate_of_last: Callable[[N], Fate]
) -> DominatorTree[N]:
    """The post-dominator tree, leaving out each edge that leads to a worse fate than its sibling.

    Otherwise an `unreachable` in one arm of a branch would keep all lanes apart to the very end.
    `end` is an imaginary exit node, and `fate_of_last` gives the fate of a node that has no
    successors.
    """
    fates: dict[N, Fate] = {}
    best: dict[N, list[N]] = {end: []}
    # From the exits backward. `best` keeps the edges that lead to the best fate of their node.
    for component in reversed(strong_components(graph, reverse_postorder(graph, entry))):
        head = component[0]
        onward = [fates[each] for node in component for each in graph[node] if each in fates]
        closing = [node for node in component if head in graph[node]]
        fate = min(onward + [Fate.LOOPS] * bool(closing)) if graph[head] else fate_of_last(head)
        fates |= dict.fromkeys(component, fate)
        best |= {node: [each for each in graph[node] if fates[each] == fate] for node in component}
        # The best fate is to end here, or to loop here forever. Either counts as a way out.
        if fate not in onward:
            for node in closing or component:
                best[node].append(end)
    return DominatorTree(reverse(best), end)


@record
class Dependence:
    """Lanes that take this way of a branch may come to the op before they meet the others again.

    A `branch` is a terminator, or an op with regions. `is_carried` says that they come to the op
    in a later trip of a loop.
    """

    branch: Op
    way: int
    is_carried: bool = False


class ControlDependences:
    """The control dependences of each op of a function.

    They are transitive, unlike the textbook's: an op also depends on whatever its branches depend
    on.
    """

    def __init__(self, function: Function) -> None:
        # For each terminator with several ways, the block at which its lanes meet again.
        self.meets_at: dict[Op, Block] = {}
        self.of_block: dict[Block, list[Dependence]] = {}
        inner = (region for op in function.body.walk() for region in op.regions if region.blocks)
        for region in (function.body, *inner):
            self._add(region)

    def dependences(self, op: Op) -> Iterator[Dependence]:
        yield from self.of_block.get(block_of(op), ())
        if isinstance(holder := op.parent, Op):
            way = holder.regions.index(region_of(block_of(op)))
            is_test = holder.name == "while" and way == 0
            yield Dependence(holder, 0 if holder.traits.is_loop else way, is_carried=is_test)
            yield from self.dependences(holder)

    def _add(self, region: Region) -> None:
        tree, graph = dominators(region), control_flow(region)
        after = reconvergence_tree(graph, region.entry, Block("end"), _fate)
        for block in (block for block in tree.order if len(block.edges) > 1):
            branch = block.ops[-1]
            join = self.meets_at[branch] = after.parent[block]
            onward = _Onward(tree, join)
            for way, start in enumerate(onward[block, False]):
                for reached, is_carried in reverse_postorder(onward, start):
                    if reached is not join:
                        dependence = Dependence(branch, way, is_carried)
                        self.of_block.setdefault(reached, []).append(dependence)


# A block, with whether the way to it has gone back around a loop.
_Stop = tuple[Block, bool]


class _Onward(dict[_Stop, list[_Stop]]):
    """The graph of the ways up to a join. Only the part that is walked is made."""

    def __init__(self, tree: DominatorTree[Block], join: Block) -> None:
        self._number, self._join = tree.number, join

    def __missing__(self, stop: _Stop) -> list[_Stop]:
        block, is_carried = stop
        targets = block.successors if block is not self._join else ()
        return [(each, is_carried or self._number[each] <= self._number[block]) for each in targets]


def _fate(block: Block) -> Fate:
    if any(op.name == "trap" or is_marked(op, "noreturn") for op in block.ops):
        return Fate.EXITS
    return Fate.FAILS if block.ops[-1].name == "unreachable" else Fate.RETURNS
