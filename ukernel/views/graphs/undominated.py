"""Why a use is not dominated by its definition: the path that avoids the definition."""

from __future__ import annotations

from ukernel.analysis.cfg.graph import path_avoiding
from ukernel.analysis.verifier import NotDominated
from ukernel.ir.nodes import Op, Value
from ukernel.views.graphs.control_flow import along, with_code
from ukernel.views.graphs.diagram import Row, shortened
from ukernel.views.graphs.figure import Figure
from ukernel.views.graphs.flow import FlowGraph, Node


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
