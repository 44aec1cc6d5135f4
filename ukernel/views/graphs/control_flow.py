"""Diagrams of a function: its control-flow graph, loops, dominators and regions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise

from ukernel.analysis.cfg.loops import loops_of
from ukernel.ir.nodes import Block, Op, Region, Value
from ukernel.views.graphs.changes import Marks
from ukernel.views.graphs.diagram import (
    MOST_BOXES,
    MOST_ROWS,
    Arrow,
    Box,
    Diagram,
    Frame,
    Row,
    some,
)
from ukernel.views.graphs.flow import FlowGraph, Node

# How deeply frames and regions are drawn inside one another.
_DEEPEST = 8


def with_code(graph: FlowGraph, marks: Marks) -> Diagram:
    boxes = [
        replace(
            named(graph, node, {}),
            rows=[marks.get(line.subject, Row(line.text)) for line in node.lines],
            frames=tuple(Frame(op.spelling, op) for op in node.inside[:_DEEPEST]),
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
    """A node cut from structured code has no label, so show its op, such as `scf.if %c`."""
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
    boxes = [replace(box, look="path") if box.key in visited else box for box in diagram.boxes]
    arrows = [replace(a, look="path") if (a.start, a.end) in steps else a for a in diagram.arrows]
    return Diagram(diagram.title, boxes, arrows)


def with_loops(graph: FlowGraph, marks: Marks) -> Diagram:
    frames: dict[object, tuple[Frame, ...]] = {}
    loops = loops_of(graph.dominators)
    for loop in reversed(loops):
        frame = Frame("inner loop" if loop.header in frames else "loop", loop.header)
        for node in loop.blocks:
            frames[node] = (*frames.get(node, ()), frame)[:_DEEPEST]
    headers, code = {loop.header for loop in loops}, with_code(graph, marks)
    boxes = [replace(box, frames=frames.get(box.key, ())) for box in code.boxes]
    boxes = [replace(box, remark="header") if box.key in headers else box for box in boxes]
    back = {
        (node, header)
        for node, header in retreating_edges(graph)
        if graph.dominators.dominates(header, node)
    }
    arrows = [
        replace(arrow, look="back", label=f"{arrow.label}: back" if arrow.label else "back")
        if (arrow.start, arrow.end) in back
        else arrow
        for arrow in code.arrows
    ]
    return Diagram("Loops", boxes, arrows)


def retreating_edges(graph: FlowGraph) -> list[tuple[Node, Node]]:
    """The edges that go backward in reverse postorder, and so close a cycle."""
    rank = {node: index for index, node in enumerate(graph.dominators.order)}
    return [
        (node, target)
        for node in graph.reachable
        for target in graph.successors[node]
        if rank[target] <= rank[node]
    ]


def dominator_tree(graph: FlowGraph, marks: Marks) -> Diagram:
    parent = graph.dominators.parent
    boxes = [named(graph, node, marks) for node in graph.reachable]
    arrows = [Arrow(parent[node], node, look="tree") for node in graph.reachable[1:]]
    return Diagram("Dominator tree", boxes, arrows)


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
    """After Ferrante, Ottenstein and Warren: the nodes that depend on an edge A → B are those on
    the path up the post-dominator tree from B to just below A's parent.
    """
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


def nested_regions(graph: FlowGraph, marks: Marks) -> Diagram:
    rows_drawn, boxes_drawn = count(), count()

    def region_box(region: Region, title: str, remark: str, depth: int) -> Box:
        if len(region.blocks) == 1:
            return Box(region, title, remark, list(rows(region.entry, depth)))
        blocks: list[Row | Box] = []
        for block in region.blocks:
            if next(boxes_drawn) >= MOST_BOXES:
                blocks.append(Row(f"… {len(region.blocks) - len(blocks)} more blocks", "note"))
                break
            blocks.append(Box(block, graph.first[block].name, "block", list(rows(block, depth))))
        return Box(region, title, remark, blocks)

    def rows(block: Block, depth: int) -> Iterator[Row | Box]:
        lines = [*graph.lines_in(block), *(line for op in block.ops for line in graph.heading(op))]
        inner = {op: [region for region in op.regions if region.blocks] for op in block.ops}
        for index, line in enumerate(lines):
            if next(rows_drawn) >= MOST_ROWS:
                yield Row(f"… {len(lines) - index} more lines", "note")
                return
            yield marks.get(line.subject, Row(line.text))
            regions = inner.get(line.subject, [])  # type: ignore[arg-type]
            for region in sorted(
                regions, key=lambda each: graph.nodes.index(graph.first[each.entry])
            ):
                if depth == _DEEPEST or next(boxes_drawn) >= MOST_BOXES:
                    yield Row("… more regions", "note")
                    break
                remark = f"uses {some(_captured(region), 4) or 'nothing'} from outside"
                yield region_box(region, graph.region_names[region], remark, depth + 1)

    function = graph.function
    title = f"{function}({some(function.arguments, 4)})"
    body = region_box(function.body, title, "isolated: sees nothing outside", 0)
    return Diagram("Regions", [body])


def _captured(region: Region) -> list[Value]:
    """The values that the region uses and does not define."""
    ops = list(region.walk())
    inside = {op.block for op in ops}
    used = (value for op in ops for value in op.used_values())
    return list(dict.fromkeys(v for v in used if not v.is_literal and v.block not in inside))
