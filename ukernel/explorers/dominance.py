"""The dominance explorer: ask whether one block dominates another, or watch the algorithm."""

from functools import cached_property

from ukernel.analysis.cfg.dominance import DataflowStep, dominators_in_steps
from ukernel.api.program import Program
from ukernel.explorers.controls import Stepping, label, menu, row, show
from ukernel.explorers.explorer import Explorer
from ukernel.ir.errors import InvalidRequest
from ukernel.views.document import Document, shortened
from ukernel.views.graphs.diagram import MOST_BOXES
from ukernel.views.graphs.dominance import question_view, visit_view
from ukernel.views.graphs.flow import FlowGraph, Node

_ASK, _WATCH = "Ask about a block", "Watch the algorithm"


class DominanceExplorer(Explorer):
    _purpose = "pick blocks yourself, or to watch the algorithm"

    def __init__(self, program: Program) -> None:
        super().__init__(f"@{program.name}")
        self._graph = graph = FlowGraph(program._function)
        self._fit_pictures(graph)
        self._mode = self._on(menu([_ASK, _WATCH], "what to explore"))
        blocks = [(shortened(node.name), node) for node in graph.reachable]
        self._block, self._other = menu(blocks, "a block"), menu(blocks, "another block")
        self._block.value, self._other.value = _first_question(graph)
        block, other = self._on(self._block), self._on(self._other)
        self._question = row(label("Does", gap=True), block, label("dominate"), other, label("?"))
        self._stepping = stepping = Stepping(self._on)
        self._steps = row(stepping.back, stepping.forward, stepping.slider)
        self._start([row(self._mode, self._question, self._steps)])

    @cached_property
    def _visits(self) -> list[DataflowStep[Node]]:
        if (count := len(self._graph.reachable)) > MOST_BOXES:
            raise InvalidRequest(
                f"the algorithm is shown for up to {MOST_BOXES} blocks, not {count}."
            )
        return list(dominators_in_steps(self._graph.successors, self._graph.entry))

    def _draw(self) -> Document:
        show(self._question, self._mode.value == _ASK)
        show(self._steps, self._mode.value == _WATCH)
        if self._mode.value == _ASK:
            return question_view(self._graph, self._block.value, self._other.value)
        self._stepping.limit(len(self._visits) - 1)
        return visit_view(self._graph, self._visits, self._stepping.slider.value)


def _first_question(graph: FlowGraph) -> tuple[Node, Node]:
    """The most telling one: a block that leads to another, and yet does not dominate it."""
    tree = graph.dominators
    surprises = [
        (node, other)
        for node in graph.reachable
        for other in tree.frontiers[node]
        if not tree.dominates(other, node)
    ]
    return surprises[0] if surprises else (graph.reachable[:2][-1], graph.reachable[-1])
