"""A figure is some diagrams side by side, with captions. `KINDS` lists those that %graph draws."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from html import escape

from ukernel.records import record
from ukernel.views.document import Document, Paragraph, Part, Picture, SideBySide, shortened
from ukernel.views.graphs import control_flow
from ukernel.views.graphs.changes import Marks, changes
from ukernel.views.graphs.diagram import Diagram, as_text, some, summarized
from ukernel.views.graphs.dot import CODE_WIDTHS, INK, to_dot
from ukernel.views.graphs.flow import FlowGraph
from ukernel.views.graphs.layout import NoLayout, lay_out
from ukernel.views.text import printable
from ukernel.views.words import sentence

_TITLE_HEIGHT, _GAP = 22, 16
# In points: what fits in a notebook on a projector of 1280 pixels, zoomed to 150%.
_WIDEST = 520
_SIZE = re.compile(r'<svg width="([\d.]+)pt" height="([\d.]+)pt"')


@record
class Figure:
    heading: str
    diagrams: Sequence[Diagram]
    captions: Sequence[str] = ()

    def document(self, with_pictures: bool = True) -> Document:
        parts: list[Part] = [Paragraph([self.heading], "heading")] if self.heading else []
        # Each diagram is an image of its own, so that they stack where they do not fit in a row.
        pictures = [Picture("", each.title, as_text(summarized(each))) for each in self.diagrams]
        caveats = []
        try:
            if with_pictures:
                drawn = zip(pictures, map(_drawing, self.diagrams), strict=True)
                pictures = [replace(picture, svg=svg) for picture, svg in drawn]
        except NoLayout as error:
            caveats = [Paragraph([sentence(error.message)], "caveat")]
        row = SideBySide([(picture.description, [picture]) for picture in pictures])
        parts += [row] if pictures[1:] else pictures
        return [*parts, *caveats, *(Paragraph([caption], "note") for caption in self.captions)]

    @property
    def dot(self) -> str:
        return to_dot([summarized(diagram) for diagram in self.diagrams])

    @property
    def svg(self) -> str:
        pictures = list(map(_drawing, self.diagrams))
        if len(pictures) == 1:
            return pictures[0]
        left, bottom, content = 0.0, 0.0, ""
        for diagram, picture in zip(self.diagrams, pictures, strict=True):
            size = _SIZE.match(picture)
            assert size is not None
            width, height = float(size[1]), float(size[2])
            room = max(width, 6.5 * len(diagram.title))
            content += (
                f'<text x="{left + room / 2:g}" y="16" text-anchor="middle" font-size="11" '
                f'font-weight="bold" fill="{INK}">{escape(printable(diagram.title))}</text>'
                f'<svg x="{left + (room - width) / 2:g}" y="{_TITLE_HEIGHT}" '
                f'width="{width:g}" height="{height:g}"{picture[size.end() :]}'
            )
            left, bottom = left + room + _GAP, max(bottom, height + _TITLE_HEIGHT)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{left - _GAP:g}pt" '
            f'height="{bottom:g}pt" viewBox="0 0 {left - _GAP:g} {bottom:g}">'
            f'<rect width="100%" height="100%" rx="5" fill="#fff"/>{content}</svg>'
        )


def _drawing(diagram: Diagram) -> str:
    """Its code is wrapped more and more tightly, until the drawing fits."""
    diagram, svg = summarized(diagram), ""
    # Wrapping cannot save a graph that is far too wide, and large graphs are slow to lay out.
    for code_width in CODE_WIDTHS:
        svg = lay_out(to_dot([diagram], code_width))
        size = _SIZE.match(svg)
        if size is None or not _WIDEST < float(size[1]) < 2 * _WIDEST:
            break
    return svg


@record
class Kind:
    description: str
    heading: str
    draw: Callable[[FlowGraph, Marks], Diagram]
    caption: str = ""
    # A diagram that shows no control flow is drawn beside one that does.
    needs_outline: bool = False


KINDS = {
    "cfg": Kind(
        "the control-flow graph, with the code in its blocks",
        "Control flow",
        control_flow.with_code,
    ),
    "dom": Kind(
        "the dominator tree: what must have run before each block",
        "Dominators",
        control_flow.dominator_tree,
        "Every path from the entry to a block goes through all the blocks above it in the tree.",
        needs_outline=True,
    ),
    "postdom": Kind(
        "the post-dominator tree: what must run after each block",
        "Post-dominators",
        control_flow.post_dominator_tree,
        "Every path from a block to the end goes through all its ancestors in the tree.",
        needs_outline=True,
    ),
    "frontier": Kind(
        "dominance frontiers: where each block's dominance ends",
        "Dominance frontiers",
        control_flow.frontiers,
        "A block's frontier is where paths from it first meet paths that may have avoided it: "
        "where its values need a phi.",
        needs_outline=True,
    ),
    "control": Kind(
        "control dependence: which branch decides whether each block runs",
        "Control dependence",
        control_flow.control_dependence,
        "A dependence A → B means: if A branches that way, B must run; if not, it need not.",
        needs_outline=True,
    ),
    "loops": Kind("the loops, with their headers and back edges", "Loops", control_flow.with_loops),
    "regions": Kind(
        "the regions, one inside another, and the values that each uses from outside",
        "Regions",
        control_flow.nested_regions,
        "A region can use values from around it, but its own values are not visible outside it.",
    ),
}


def figure_of(graph: FlowGraph, name: str, before: FlowGraph | None = None) -> Figure:
    kind = KINDS[name]
    heading = f"{kind.heading} of {shortened(repr(graph.function), 60)}"
    captions = [*filter(None, [kind.caption]), *_remarks(graph, name)]
    if before is None:
        beside = [control_flow.outline(graph)] if kind.needs_outline else []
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
        endless = [n for n in graph.reachable if n.exits and tree.entry in tree.predecessors[n]]
        if endless:
            yield f"A loop that nothing leaves counts as ending at its last block: {some(endless)}."
    if name == "loops":
        closing = control_flow.retreating_edges(graph)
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
