"""Diagrams of what follows from the control flow: dominance, and control dependence."""

from __future__ import annotations

from dataclasses import replace

from ukernel.views.graphs.changes import Marks
from ukernel.views.graphs.control_flow import named
from ukernel.views.graphs.diagram import Arrow, Box, Diagram, Row, some
from ukernel.views.graphs.flow import FlowGraph


def dominator_tree(graph: FlowGraph, marks: Marks) -> Diagram:
    parent = graph.dominators.parent
    return Diagram(
        "Dominator tree",
        [named(graph, node, marks) for node in graph.reachable],
        [Arrow(parent[node], node, look="tree") for node in graph.reachable[1:]],
    )


def post_dominator_tree(graph: FlowGraph, marks: Marks) -> Diagram:
    """Its root is at the bottom, where the function ends."""
    tree = graph.post_dominators
    boxes = [named(graph, node, marks) for node in graph.reachable]
    arrows = [Arrow(tree.parent[node], node, look="tree", upward=True) for node in graph.reachable]
    return Diagram("Post-dominator tree", [Box(tree.entry, "(end)", look="ghost"), *boxes], arrows)


def frontiers(graph: FlowGraph, marks: Marks) -> Diagram:
    tree, found = dominator_tree(graph, marks), graph.dominators.frontiers
    boxes = [
        replace(box, rows=[*box.rows, Row(f"frontier: {some(found[node]) or 'none'}", "note")])
        for node, box in zip(graph.reachable, tree.boxes, strict=True)
    ]
    return Diagram("Dominator tree, with frontiers", boxes, tree.arrows)


def control_dependence(graph: FlowGraph, marks: Marks) -> Diagram:
    """Taking an edge makes its target run, and all that post-dominates the target, up to the first
    node that would have run anyway."""
    tree = graph.post_dominators
    rank = {node: index for index, node in enumerate(graph.dominators.order)}
    start = Box("start", "(start)", look="ghost")
    arrows = [Arrow(start.key, node, "always") for node in tree.ancestors(graph.entry)][:-1]
    for branch in graph.reachable:
        for target, condition in branch.exits:
            for node in tree.ancestors(target):
                if node is tree.parent[branch]:
                    break
                arrows.append(Arrow(branch, node, condition, upward=rank[node] < rank[branch]))
    boxes = [named(graph, node, marks) for node in graph.reachable]
    return Diagram("Control dependence", [start, *boxes], arrows)
