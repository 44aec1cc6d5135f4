"""Diagrams that have the shape of the control-flow graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ukernel.analysis.cfg.loops import loops_of
from ukernel.ir.nodes import Op
from ukernel.views.graphs.changes import Marks
from ukernel.views.graphs.diagram import Arrow, Box, Diagram, Frame, Row, some
from ukernel.views.graphs.flow import FlowGraph, Node

_DEEPEST_FRAME = 8


def with_code(graph: FlowGraph, marks: Marks) -> Diagram:
    boxes = [
        replace(
            named(graph, node, {}),
            rows=[marks.get(line.subject, Row(line.text)) for line in node.lines],
            frames=tuple(Frame(op.spelling, op) for op in node.inside[:_DEEPEST_FRAME]),
        )
        for node in graph.nodes
    ]
    signature = f"{graph.function}({some(graph.function.arguments, 4)})"
    boxes[0] = replace(boxes[0], remark=f"start of {signature}")
    return Diagram("Control flow", boxes, _arrows(graph))


def outline(graph: FlowGraph) -> Diagram:
    """Without the code, to stand beside a tree."""
    boxes = [replace(named(graph, node, {}), rows=_structured_op(node)) for node in graph.nodes]
    return Diagram("Control flow", boxes, _arrows(graph))


def named(graph: FlowGraph, node: Node, marks: Marks) -> Box:
    """A box with the node's name, and only those of its lines that are marked."""
    rows = [marks[line.subject] for line in node.lines if line.subject in marks]
    if node not in graph.dominators:
        return Box(node, node.name, "never reached", rows, "ghost")
    is_disguised = node is graph.entry and node.name.isdigit()
    return Box(node, node.name, "the entry" if is_disguised else "", rows)


def _structured_op(node: Node) -> list[Row]:
    """The nodes of structured code have no labels, so this ties them to the text."""
    op = node.lines[-1].subject if node.lines else None
    if not isinstance(op, Op) or not op.regions:
        return []
    values = op.regions[0].entry.arguments if op.traits.is_loop else op.operands
    return [Row(f"{op.spelling} {some(values[:1])}", "note")]


def _arrows(graph: FlowGraph) -> list[Arrow]:
    rank = {node: index for index, node in enumerate(graph.dominators.order)}
    return [
        Arrow(node, target, condition, upward=rank[target] < rank[node])
        if node in rank
        else Arrow(node, target, condition, "ghost")
        for node in graph.nodes
        for target, condition in node.exits
    ]


def along(diagram: Diagram, path: Sequence[Node]) -> Diagram:
    """The diagram with a path drawn bold."""
    steps, visited = set(pairwise(path)), set(path)
    return Diagram(
        diagram.title,
        [replace(box, look="path") if box.key in visited else box for box in diagram.boxes],
        [replace(a, look="path") if (a.start, a.end) in steps else a for a in diagram.arrows],
    )


def with_loops(graph: FlowGraph, marks: Marks) -> Diagram:
    frames: dict[object, tuple[Frame, ...]] = {}
    loops = loops_of(graph.dominators)
    for loop in reversed(loops):
        frame = Frame("inner loop" if loop.header in frames else "loop", loop.header)
        for node in loop.blocks:
            frames[node] = (*frames.get(node, ()), frame)[:_DEEPEST_FRAME]
    headers, code = {loop.header for loop in loops}, with_code(graph, marks)
    boxes = [
        replace(
            box,
            remark="header" if box.key in headers else box.remark,
            frames=frames.get(box.key, ()),
        )
        for box in code.boxes
    ]
    back = {
        (node, header)
        for node, header in retreats(graph)
        if graph.dominators.dominates(header, node)
    }
    arrows = [
        replace(arrow, look="back", label=f"{arrow.label}: back" if arrow.label else "back")
        if (arrow.start, arrow.end) in back
        else arrow
        for arrow in code.arrows
    ]
    return Diagram("Loops", boxes, arrows)


def retreats(graph: FlowGraph) -> list[tuple[Node, Node]]:
    """The edges that close a cycle."""
    rank = {node: index for index, node in enumerate(graph.dominators.order)}
    return [
        (node, target)
        for node in graph.reachable
        for target in graph.successors[node]
        if rank[target] <= rank[node]
    ]
