"""Dominance: A dominates B if every path from the entry to B goes through A."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import count, pairwise
from typing import Generic

from ukernel.analysis.cfg.graph import (
    Graph,
    N,
    control_flow,
    reverse,
    reverse_postorder,
    strong_components,
)
from ukernel.ir.nodes import Block, Op, Region, Value
from ukernel.records import record

Place = Op | Value | Block


def _immediate_dominators(graph: Graph[N], entry: N, predecessors: Graph[N]) -> dict[N, N]:
    """The algorithm of Lengauer and Tarjan, with path compression.

    Nodes are numbered in depth-first order. The semidominator of a node n is the lowest node with a
    path to n whose inner nodes are all higher than n. Simpler algorithms, such as
    `dominators_in_steps` below, take quadratic time on a long ladder of branches.
    """
    number: dict[N, int] = {}
    parent: list[int] = []
    stack = [(entry, 0)]
    while stack:
        node, came_from = stack.pop()
        if node not in number:
            number[node] = len(parent)
            parent.append(came_from)
            stack += [(successor, number[node]) for successor in graph[node]]
    nodes = list(number)
    semi, dominator = list(range(len(nodes))), parent[:]
    # The forest of the nodes that are done. For each, an ancestor, and the node with the lowest
    # semidominator on the path up to that.
    above, best = parent[:], semi[:]
    waiting: list[list[int]] = [[] for _ in nodes]

    def best_above(start: int, done_after: int) -> int:
        path = [start]
        while above[path[-1]] > done_after:
            path.append(above[path[-1]])
        for upper, lower in pairwise(reversed(path)):
            best[lower] = min(best[lower], best[upper], key=semi.__getitem__)
            above[lower] = above[upper]
        return best[start]

    for at in reversed(range(len(nodes))):
        for other in waiting[at]:
            rival = best_above(other, at)
            dominator[other] = rival if semi[rival] < at else at
        for other in map(number.__getitem__, predecessors[nodes[at]]):
            semi[at] = min(semi[at], semi[best_above(other, at)] if other > at else other)
        waiting[semi[at]].append(at)
    for at in range(1, len(nodes)):
        if dominator[at] != semi[at]:
            dominator[at] = dominator[dominator[at]]
    return {node: nodes[dominator[at]] for node, at in number.items()}


class DominatorTree(Generic[N]):
    """The dominators of the nodes that the entry reaches."""

    def __init__(self, graph: Graph[N], entry: N) -> None:
        self.entry = entry
        self.order = reverse_postorder(graph, entry)
        self.predecessors = reverse({node: graph[node] for node in self.order})
        found = _immediate_dominators(graph, entry, self.predecessors)
        # Each node's immediate dominator. The entry has none.
        self.parent: dict[N, N] = {node: found[node] for node in self.order[1:]}

    def __contains__(self, node: N) -> bool:
        return node in self.predecessors

    @cached_property
    def children(self) -> dict[N, list[N]]:
        children: dict[N, list[N]] = {node: [] for node in self.order}
        for node in self.order[1:]:
            children[self.parent[node]].append(node)
        return children

    @cached_property
    def number(self) -> dict[N, int]:
        """The place of each node in `order`."""
        return {node: at for at, node in enumerate(self.order)}

    @cached_property
    def preorder(self) -> list[N]:
        """Each node, followed by all that it dominates."""
        return reverse_postorder(self.children, self.entry)

    @cached_property
    def _subtrees(self) -> dict[N, range]:
        """For each node, the preorder numbers of its subtree. They answer `dominates` at once."""
        subtrees: dict[N, range] = {}
        for index, node in reversed(list(enumerate(self.preorder))):
            end = max((subtrees[child].stop for child in self.children[node]), default=index + 1)
            subtrees[node] = range(index, end)
        return subtrees

    def dominates(self, a: N, b: N) -> bool:
        """Every node dominates itself, and every node that is unreachable."""
        return b not in self or (a in self and self._subtrees[b].start in self._subtrees[a])

    def ancestors(self, node: N) -> Iterator[N]:
        """The node, its immediate dominator, and so on up to the entry."""
        yield node
        while node in self.parent:
            node = self.parent[node]
            yield node

    def nearest_among(self, marked: Iterable[N]) -> Callable[[N], N | None]:
        """A function that gives a node's lowest marked dominator, without walking up the tree.

        The subtrees of the marked nodes cut the preorder numbers into stretches with one answer.
        """
        starts, around = [0], list[N]()
        answers: list[N | None] = [None]

        def leave_subtrees(before: int) -> None:
            while around and self._subtrees[around[-1]].stop <= before:
                starts.append(self._subtrees[around.pop()].stop)
                answers.append(around[-1] if around else None)

        for node in sorted(marked, key=self._start):
            leave_subtrees(self._start(node))
            around.append(node)
            starts.append(self._start(node))
            answers.append(node)
        leave_subtrees(len(self.order))
        return lambda node: answers[bisect_right(starts, self._start(node)) - 1]

    def common_dominator(self, nodes: list[N]) -> N:
        """The lowest node that dominates all of these, which must be reachable."""
        node, last = min(nodes, key=self._start), max(nodes, key=self._start)
        while not self.dominates(node, last):
            far = self._jumps[node]
            node = self.parent[node] if self.dominates(far, last) else far
        return node

    def _start(self, node: N) -> int:
        return self._subtrees[node].start

    @cached_property
    def _jumps(self) -> dict[N, N]:
        """Myers's jump pointers: an ancestor of each node, so chosen that any climb is short."""
        jumps, length = {self.entry: self.entry}, {self.entry: 0}
        for node, parent in self.parent.items():
            if length[parent] == length[jumps[parent]]:
                jumps[node], length[node] = jumps[jumps[parent]], 2 * length[parent] + 1
            else:
                jumps[node], length[node] = parent, 1
        return jumps

    @cached_property
    def frontiers(self) -> dict[N, list[N]]:
        """The dominance frontier of each node, found as Cooper, Harvey and Kennedy do.

        B is in the frontier of A if A dominates a predecessor of B, but does not strictly dominate
        B. The frontiers of a post-dominator tree are the control dependences.
        """
        frontiers: dict[N, list[N]] = {node: [] for node in self.order}
        for node in self.order:
            for predecessor in self.predecessors[node]:
                for dominator in self.ancestors(predecessor):
                    if node in self.parent and dominator == self.parent[node]:
                        break
                    if frontiers[dominator][-1:] == [node]:
                        break  # The walk from another predecessor has been here.
                    frontiers[dominator].append(node)
        return frontiers


def dominators(region: Region) -> DominatorTree[Block]:
    return DominatorTree(control_flow(region), region.entry)


def post_dominator_tree(graph: Graph[N], entry: N, end: N) -> DominatorTree[N]:
    """Dominators of the reversed graph, from an imaginary node `end` that follows every way out.

    A loop that nothing leaves counts as a way out, at its last node.
    """
    reachable = reverse_postorder(graph, entry)
    backward = reverse({node: graph[node] for node in reachable})
    backward[end] = [node for node in reachable if not graph[node]]
    for component in strong_components(graph, reachable):
        if graph[component[-1]] and {s for n in component for s in graph[n]} <= set(component):
            backward[end].append(component[-1])
    return DominatorTree(backward, end)


def post_dominators(region: Region) -> DominatorTree[Block]:
    return post_dominator_tree(control_flow(region), region.entry, Block("exit"))


@record
class DataflowStep(Generic[N]):
    """One step of the textbook algorithm, and every node's set of dominators after it."""

    round: int
    node: N
    changed: bool
    sets: Mapping[N, frozenset[N]]


def dominators_in_steps(graph: Graph[N], entry: N) -> Iterator[DataflowStep[N]]:
    """Dominators by iterative data-flow analysis, which is slow but easy to believe.

    Begin with "everything dominates everything". Then leave each node only itself and what its
    predecessors agree on, until nothing changes.
    """
    order = reverse_postorder(graph, entry)
    predecessors = reverse({node: graph[node] for node in order})
    sets = {**dict.fromkeys(order, frozenset(order)), entry: frozenset([entry])}
    yield DataflowStep(0, entry, True, sets)
    for round in count(1):
        at_start = sets
        for node in order[1:]:
            agreed = frozenset.intersection(*(sets[p] for p in predecessors[node])) | {node}
            if changed := agreed != sets[node]:
                sets = {**sets, node: agreed}
            yield DataflowStep(round, node, changed, sets)
        if sets is at_start:
            return


def dominates(
    a: Place, b: Place, tree_of: Callable[[Region], DominatorTree[Block]] = dominators
) -> bool:
    """Whether `a` has always run by the time that `b` does. An op does not dominate itself.

    `b` may lie in a region nested within that of `a`.
    """
    (home, early), (block, late) = _locate(a), _locate(b)
    while home and block and block.region is not home.region:
        owner = block.region.owner if block.region else None
        block, late = _locate(owner) if isinstance(owner, Op) else (None, 0)
    if home is None or block is None or home.region is None:
        return home is None
    if home is block:
        return early < late or early == -1
    return tree_of(home.region).dominates(home, block)


def _locate(place: Place) -> tuple[Block | None, int]:
    """A block and an index in it. A block's arguments come before its ops; a literal has none."""
    owner = place.owner if isinstance(place, Value) else place
    if isinstance(owner, Op):
        return owner.block, owner.block.ops.index(owner) if owner.block else -1
    return owner, -1
