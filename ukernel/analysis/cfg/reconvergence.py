"""Where lanes that part at a branch meet again: at its immediate post-dominator."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum

from ukernel.analysis.cfg.dominance import DominatorTree
from ukernel.analysis.cfg.graph import Graph, N, reverse, reverse_postorder, strong_components


class Fate(IntEnum):
    """The best that can still become of a lane."""

    RETURNS = 0
    EXITS = 1
    LOOPS = 2
    FAILS = 3


def rejoining_tree(
    graph: Graph[N], entry: N, end: N, fate_of_last: Callable[[N], Fate]
) -> DominatorTree[N]:
    """Post-dominators, for which a way that cannot come to as good an end as another is no way.

    Else an `unreachable` in one arm of a branch would keep all lanes apart to the very end.
    """
    fates: dict[N, Fate] = {}
    best: dict[N, list[N]] = {end: []}
    for component in reversed(strong_components(graph, reverse_postorder(graph, entry))):
        head = component[0]
        onward = [fates[each] for node in component for each in graph[node] if each in fates]
        closing = [node for node in component if head in graph[node]]
        fate = min(onward + [Fate.LOOPS] * bool(closing)) if graph[head] else fate_of_last(head)
        fates |= dict.fromkeys(component, fate)
        best |= {node: [each for each in graph[node] if fates[each] == fate] for node in component}
        if fate not in onward:
            for node in closing or component:
                best[node].append(end)
    return DominatorTree(reverse(best), end)
