"""The kinds of graph, and the figure that each makes of one function or of two."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ukernel.views.graphs import trees
from ukernel.views.graphs.changes import Marks, changes
from ukernel.views.graphs.control_flow import outline, retreats, with_code, with_loops
from ukernel.views.graphs.diagram import Diagram, shortened, some
from ukernel.views.graphs.figure import Figure
from ukernel.views.graphs.flow import FlowGraph
from ukernel.views.graphs.regions import nested_regions


@dataclass(frozen=True)
class Kind:
    description: str
    heading: str
    draw: Callable[[FlowGraph, Marks], Diagram]
    caption: str = ""
    # A diagram that shows no control flow is drawn beside one that does.
    needs_outline: bool = False


KINDS = {
    "cfg": Kind("the control-flow graph, with the code in its blocks", "Control flow", with_code),
    "dom": Kind(
        "the dominator tree: what must have run before each block",
        "Dominators",
        trees.dominator_tree,
        "Every path from the entry to a block goes through all the blocks above it in the tree.",
        needs_outline=True,
    ),
    "postdom": Kind(
        "the post-dominator tree: what must run after each block",
        "Post-dominators",
        trees.post_dominator_tree,
        "Every path from a block to the end goes through all its ancestors in the tree.",
        needs_outline=True,
    ),
    "frontier": Kind(
        "dominance frontiers: where each block's dominance ends",
        "Dominance frontiers",
        trees.frontiers,
        "A block's frontier is where paths from it first meet paths that may have avoided it: "
        "where its values need a phi.",
        needs_outline=True,
    ),
    "control": Kind(
        "control dependence: which branch decides whether each block runs",
        "Control dependence",
        trees.control_dependence,
        "A dependence A → B means: if A branches that way, B must run; if not, it need not.",
        needs_outline=True,
    ),
    "loops": Kind("the loops, with their headers and back edges", "Loops", with_loops),
    "regions": Kind(
        "the regions, one inside another, and the values that each uses from outside",
        "Regions",
        nested_regions,
        "A region can use values from around it, but its own values are not visible outside it.",
    ),
}


def figure_of(graph: FlowGraph, name: str, before: FlowGraph | None = None) -> Figure:
    kind = KINDS[name]
    heading = f"{kind.heading} of {shortened(repr(graph.function), 60)}"
    captions = [*filter(None, [kind.caption]), *_remarks(graph, name)]
    if before is None:
        beside = [outline(graph)] if kind.needs_outline else []
        return Figure(heading, [*beside, kind.draw(graph, {})], captions)
    old_marks, new_marks = changes(before, graph)
    diagrams = [
        replace(kind.draw(before, old_marks), title="Before"),
        replace(kind.draw(graph, new_marks), title="After"),
    ]
    unchanged = [] if old_marks or new_marks else ["No op has changed."]
    return Figure(heading, diagrams, [*captions, *unchanged])


def _remarks(graph: FlowGraph, name: str) -> Iterator[str]:
    """What is unusual about this function, and would make the picture puzzling."""
    if name in ("dom", "frontier") and any(node.inside for node in graph.nodes):
        yield "Blocks are cut at each op with regions. A region's values are not visible after it."
    if name in ("postdom", "control"):
        tree = graph.post_dominators
        if endless := [
            n for n in graph.reachable if n.exits and tree.entry in tree.predecessors[n]
        ]:
            yield f"A loop that nothing leaves counts as ending at its last block: {some(endless)}."
    if name == "loops":
        closing = retreats(graph)
        tangled = [edge for edge in closing if not graph.dominators.dominates(edge[1], edge[0])]
        if len(tangled) < len(closing):
            yield "A loop is entered only through its header. A back edge returns to the header."
        for start, end in tangled[:3]:
            yield (
                f"The cycle through {some([end])} and {some([start])} has more than one way in, "
                "so it has no header and is no natural loop: it is irreducible."
            )
        if not closing:
            yield "There is no loop here."
