"""Directed graphs as plain mappings, and the walks that the analyses share."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from ukernel.ir.nodes import Block, Op, Region

N = TypeVar("N", bound=Hashable)
Graph = Mapping[N, Sequence[N]]


def control_flow(region: Region) -> dict[Block, list[Block]]:
    return {block: block.successors for block in region.blocks}


def reverse(graph: Graph[N]) -> dict[N, list[N]]:
    predecessors: dict[N, list[N]] = {node: [] for node in graph}
    for node, successors in graph.items():
        for successor in dict.fromkeys(successors):
            predecessors[successor].append(node)
    return predecessors


def closure(starts: Iterable[N], successors: Callable[[N], Iterable[N]]) -> list[N]:
    """The starts and all that they lead to, each once, in breadth-first order."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for successor in successors(node):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found


def reverse_postorder(graph: Graph[N], entry: N) -> list[N]:
    """The reachable nodes, each before its successors except along back edges."""
    finished, seen = [], {entry}
    stack = [(entry, reversed(graph[entry]))]
    while stack:
        node, successors = stack[-1]
        for successor in successors:
            if successor not in seen:
                seen.add(successor)
                stack.append((successor, reversed(graph[successor])))
                break
        else:
            finished.append(node)
            stack.pop()
    return finished[::-1]


def path_avoiding(graph: Graph[N], start: N, goal: N, avoided: N | None) -> list[N] | None:
    """A shortest path that reaches the goal without going through the avoided node first."""
    came_from: dict[N, N] = {start: start}
    queue = deque([start])
    while queue:
        node = queue.popleft()
        if node == goal:
            path = [node]
            while path[-1] != start:
                path.append(came_from[path[-1]])
            return path[::-1]
        for successor in graph[node] if node != avoided else ():
            if successor not in came_from:
                came_from[successor] = node
                queue.append(successor)
    return None


def may_come_before(one: Op, other: Op) -> bool:
    """Whether control may pass from one to the other. Across regions, that is assumed."""
    start, goal = one.block, other.block
    if start is None or goal is None or start.region is None or start.region is not goal.region:
        return True
    if start is goal and start.ops.index(one) < start.ops.index(other):
        return True
    graph = control_flow(start.region)
    return any(path_avoiding(graph, successor, goal, None) for successor in graph[start])


def strong_components(graph: Graph[N], nodes: Sequence[N]) -> list[list[N]]:
    """The strongly connected components among `nodes`, by Kosaraju's algorithm.

    They come in topological order, and each lists its members in the order of `nodes`.
    """
    rank = {node: index for index, node in enumerate(nodes)}
    root = object()
    inside: dict[object, list[object]] = {n: [s for s in graph[n] if s in rank] for n in nodes}
    predecessors = reverse(inside)
    components, seen = [], set()
    for leader in reverse_postorder({**inside, root: list(nodes[::-1])}, root)[1:]:
        if leader not in seen:
            seen.add(leader)
            members = [leader]
            for member in members:
                newcomers = [node for node in predecessors[member] if node not in seen]
                seen.update(newcomers)
                members += newcomers
            components.append([nodes[i] for i in sorted(rank[m] for m in members)])  # type: ignore[index]
    return components


def nodes_on_cycles(graph: Graph[N]) -> set[N]:
    components = strong_components(graph, list(graph))
    return {node for each in components for node in each if len(each) > 1 or node in graph[node]}
