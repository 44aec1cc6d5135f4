"""Dominance explained: for one pair of blocks, and one step of the algorithm at a time."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace

from ukernel.analysis.cfg.dominance import DataflowStep
from ukernel.analysis.cfg.graph import path_avoiding
from ukernel.analysis.verifier import NotDominated
from ukernel.ir.nodes import Op, Value
from ukernel.phrases import Phrase, Word
from ukernel.views.document import Cell, Document, Paragraph, SideBySide, Table, shortened
from ukernel.views.graphs.control_flow import along, dominator_tree, outline, with_code
from ukernel.views.graphs.diagram import Diagram, Row, some
from ukernel.views.graphs.figure import Figure
from ukernel.views.graphs.flow import FlowGraph, Node


def question_view(graph: FlowGraph, block: Node, other: Node) -> Document:
    """Does the block dominate the other? If not, a path shows why."""
    ruled = [node for node in graph.reachable if graph.dominators.dominates(block, node)]
    a, b = shortened(block.name), shortened(other.name)
    path = None if other in ruled else path_avoiding(graph.successors, graph.entry, other, block)
    if path and len(path) > 1:
        answer = f"{a} does not dominate {b}: the bold path, {route(path)}, avoids it."
    elif path:
        answer = f"{a} does not dominate {b}, which runs before any other block."
    elif block is other:
        answer = f"{a} dominates itself, as every block does."
    else:
        answer = f"{a} dominates {b}: every path from the entry to {b} goes through {a}."
    looks: dict[Hashable, str] = {**dict.fromkeys(ruled, "shaded"), block: "chosen"}
    diagrams = [along(outline(graph), path or []), dominator_tree(graph, {})]
    others = [node for node in ruled if node is not block]
    caption = (
        f"{a} dominates itself and the blocks below it in the tree: {some(others, 12)}."
        if others
        else f"{a} dominates only itself: nothing is below it in the tree."
    )
    return Figure(answer, [_with_looks(each, looks) for each in diagrams], [caption]).document()


def visit_view(graph: FlowGraph, visits: Sequence[DataflowStep[Node]], index: int) -> Document:
    visit = visits[index]
    sources = graph.dominators.predecessors[visit.node]
    looks: dict[Hashable, str] = {**dict.fromkeys(sources, "shaded"), visit.node: "chosen"}
    rows: list[list[Cell]] = []
    for node in graph.reachable:
        name = Word(shortened(node.name), "choice") if node is visit.node else shortened(node.name)
        rows.append([[[name]], [_set_phrase(graph, visit.sets[node])]])
    picture = Figure("", [_with_looks(outline(graph), looks)]).document()
    if index == len(visits) - 1:
        outcome = "A whole round changed nothing: done."
    elif lost := visits[max(index - 1, 0)].sets[visit.node] - visit.sets[visit.node]:
        outcome = f"Ruled out: {some(_in_order(graph, lost), 4)}."
    else:
        outcome = "No change." if index else ""
    sets = Table(["Block", "Its dominators so far"], rows)
    table: Document = [sets, Paragraph([outcome], "heading")]
    return [Paragraph([_explanation(visit, sources)]), SideBySide([("", picture), ("", table)])]


def _explanation(visit: DataflowStep[Node], sources: Sequence[Node]) -> str:
    name = shortened(visit.node.name)
    if not visit.round:
        return f"To start, {name} has only itself. For the others, no block is ruled out yet."
    if len(sources) == 1:
        inherited = f"the set of its one predecessor, {some(sources)}"
    else:
        inherited = f"what the sets of its predecessors ({some(sources)}) have in common"
    return f"Round {visit.round}: {name} keeps itself and {inherited}."


def _in_order(graph: FlowGraph, nodes: Collection[Node]) -> list[Node]:
    return [node for node in graph.reachable if node in nodes]


def _set_phrase(graph: FlowGraph, nodes: Collection[Node]) -> Phrase:
    if len(nodes) == len(graph.reachable) > 3:
        return ["all blocks"]
    return ["{" + some(_in_order(graph, nodes), 10) + "}"]


def _with_looks(diagram: Diagram, looks: Mapping[Hashable, str]) -> Diagram:
    boxes = [replace(box, look=looks.get(box.key, box.look)) for box in diagram.boxes]
    return replace(diagram, boxes=boxes)


def avoiding_figure(error: NotDominated) -> Figure:
    value, home = error.value, error.value.block
    function = home.ops[0].function if home else None
    assert home is not None and function is not None
    # The verifier stopped at this error, and only ops of the right shape can be printed.
    for op in function.body.walk():
        op.definition.meaning.type_rule(op)
    graph, name = FlowGraph(function), shortened(repr(value))
    marks: dict[object, Row] = {}
    goal = graph.first[error.path[-1]]
    phi: list[Node] = []
    for node in graph.nodes:
        for line in node.lines:
            subject = line.subject
            if subject is value or subject is value.owner:
                marks[subject] = Row(line.text, "defined", f"{name} is defined here")
            elif isinstance(subject, Op | Value) and subject.position == error.position:
                marks[subject] = Row(line.text, "used", f"{name} is used here")
                # A phi uses a value at the end of the block that it comes from.
                goal, phi = (goal, [node]) if isinstance(subject, Value) else (node, [])
    path = [*(path_avoiding(graph.successors, graph.entry, goal, graph.first[home]) or []), *phi]
    caption = f"The bold path, {route(path)}, reaches the use of {name} without defining it."
    return Figure("", [along(with_code(graph, marks), path)], [caption])


def route(path: list[Node]) -> str:
    names = [shortened(node.name) for node in path]
    return " → ".join(names if len(names) <= 9 else [*names[:4], "…", *names[-4:]])
