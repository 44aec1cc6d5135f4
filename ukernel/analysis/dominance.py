"""Dominance: A dominates B if every path from the entry to B goes through A."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property, reduce
from itertools import count
from typing import Generic

from ukernel.analysis.graph import (
    Graph,
    N,
    control_flow,
    reverse,
    reverse_postorder,
    strong_components,
)
from ukernel.ir.nodes import Block, Region
from ukernel.ir.records import record


class DominatorTree(Generic[N]):
    """The dominators of the nodes that the entry reaches, after Cooper, Harvey and Kennedy."""

    def __init__(self, graph: Graph[N], entry: N) -> None:
        self.entry = entry
        self.order = reverse_postorder(graph, entry)
        self.predecessors = reverse({node: graph[node] for node in self.order})
        self._rank = {node: index for index, node in enumerate(self.order)}
        # Each node's immediate dominator. The entry has none.
        self.parent: dict[N, N] = {}
        changed = True
        while changed:
            changed = False
            for node in self.order[1:]:
                known = [p for p in self.predecessors[node] if p == entry or p in self.parent]
                dominator = reduce(self._common_ancestor, known)
                changed |= self.parent.get(node) != dominator
                self.parent[node] = dominator

    def _common_ancestor(self, a: N, b: N) -> N:
        while a != b:
            if self._rank[a] > self._rank[b]:
                a = self.parent[a]
            else:
                b = self.parent[b]
        return a

    def __contains__(self, node: N) -> bool:
        return node in self._rank

    @cached_property
    def children(self) -> dict[N, list[N]]:
        children: dict[N, list[N]] = {node: [] for node in self.order}
        for node in self.order[1:]:
            children[self.parent[node]].append(node)
        return children

    @cached_property
    def _subtrees(self) -> dict[N, range]:
        """Numbered in preorder, each subtree is a range."""
        preorder = reverse_postorder(self.children, self.entry)
        subtrees: dict[N, range] = {}
        for index, node in reversed(list(enumerate(preorder))):
            end = max((subtrees[child].stop for child in self.children[node]), default=index + 1)
            subtrees[node] = range(index, end)
        return subtrees

    def dominates(self, a: N, b: N) -> bool:
        """Every node dominates itself, and, for want of a path, those that are never reached."""
        return b not in self or (a in self and self._subtrees[b].start in self._subtrees[a])

    def ancestors(self, node: N) -> Iterator[N]:
        """The node, its immediate dominator, and so on up to the entry."""
        yield node
        while node in self.parent:
            node = self.parent[node]
            yield node

    @cached_property
    def frontiers(self) -> dict[N, list[N]]:
        """Where each node's dominance ends: it dominates a predecessor, but not strictly this."""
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


def control_dependences(region: Region) -> dict[Block, list[Block]]:
    """For each block, the blocks whose branch decides whether it runs."""
    tree = post_dominators(region)
    return {block: tree.frontiers[block] for block in region.blocks if block in tree}


@record
class Visit(Generic[N]):
    """One step of the textbook algorithm, and every node's set of dominators after it."""

    round: int
    node: N
    changed: bool
    sets: Mapping[N, frozenset[N]]


def dominators_in_steps(graph: Graph[N], entry: N) -> Iterator[Visit[N]]:
    """The slow algorithm that is easy to believe. Begin with "everything dominates everything",
    and leave each node only itself and what its predecessors agree on, until nothing changes."""
    order = reverse_postorder(graph, entry)
    predecessors = reverse({node: graph[node] for node in order})
    sets = {**dict.fromkeys(order, frozenset(order)), entry: frozenset([entry])}
    yield Visit(0, entry, True, sets)
    for round in count(1):
        at_start = sets
        for node in order[1:]:
            agreed = frozenset.intersection(*(sets[p] for p in predecessors[node])) | {node}
            if changed := agreed != sets[node]:
                sets = {**sets, node: agreed}
            yield Visit(round, node, changed, sets)
        if sets is at_start:
            return
