"""Changing natural loops: preheaders, clones of a loop, and the marks that say a loop must end."""

from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import Concatenate, ParamSpec

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.graph import control_flow, strong_components
from ukernel.analysis.cfg.loops import NaturalLoop
from ukernel.ir.nodes import Block, Function, Op, Region
from ukernel.ir.queries import edges_between, edges_into, region_of
from ukernel.rewriting.blocks import goto, place_after, place_before, respell_branch
from ukernel.rewriting.cloning import ORIGINAL, Clone, label_after, value_like
from ukernel.rewriting.remarks import did
from ukernel.rewriting.ssa import remove_unreachable

Options = ParamSpec("Options")


def reshapes_control_flow(
    run: Callable[Concatenate[Function, Options], None],
) -> Callable[Concatenate[Function, Options], None]:
    """Decorates a pass that changes the control-flow graph, to spare it two chores.

    Unreachable blocks are removed first, since dominance does not hold in them.

    And `mustprogress` stands on a loop's back edges, which the pass might make part of another
    loop, one that may run forever. So unless all loops have the mark, it is dropped if the graph
    changes.
    """

    @wraps(run)
    def careful(function: Function, /, *args: Options.args, **options: Options.kwargs) -> None:
        for block in remove_unreachable(function.body):
            did(block, f"removed the block {block}: no path reaches it")
        graph, marks_may_stay = control_flow(function.body), _all_loops_marked(function.body)
        run(function, *args, **options)
        if not marks_may_stay and graph != control_flow(function.body):
            drop_progress_marks(function, "it might now cover a loop that may run forever")
        for block in function.body.blocks:
            if block.edges:
                respell_branch(block.ops[-1])

    return careful


def _all_loops_marked(region: Region) -> bool:
    tree = dominators(region)
    for head, *body in strong_components(control_flow(region), tree.order):
        latches = [block for block in (head, *body) if any(edges_between(block, head))]
        if not all(tree.dominates(head, block) for block in body):
            return False
        if not all(latch.ops[-1].attributes.get("mustprogress") for latch in latches):
            return False
    return True


def drop_progress_marks(function: Function, reason: str) -> None:
    for block in function.body.blocks:
        if block.ops[-1].attributes.pop("mustprogress", None):
            did(block.ops[-1], f"dropped mustprogress from a loop: {reason}")


def preheader_jump(loop: NaturalLoop[Block]) -> Op:
    """The jump from the loop's preheader to its header. A preheader is made if there is none."""
    header = loop.header
    entries = [(origin, edge) for origin, edge in edges_into(header) if origin not in loop]
    if len(entries) == 1 and entries[0][0].ops[-1].name == "br":
        return entries[0][0].ops[-1]
    before = Block(label_after(header, "before"), header.position)
    for argument in header.arguments:
        before.add_argument(value_like(argument, "first"))
    for _, edge in entries:
        edge.target = before
    place_before(header, before)
    return before.append(goto(header.ops[-1], header, before.arguments))


def copy_loop(loop: NaturalLoop[Block], suffixes: list[str]) -> list[Clone]:
    """Put a copy for each suffix after the loop. Nothing leads to them yet."""
    blocks = sorted(loop.blocks, key=region_of(loop.header).blocks.index)
    copies = [Clone(suffix) for suffix in suffixes]
    place_after(blocks[-1], *(twin for copy in copies for twin in copy.of_blocks(blocks)))
    return copies


def chain_copies(loop: NaturalLoop[Block], count: int) -> list[Clone]:
    """The loop and its copies, so many in all. Each one's back edges lead on to the next."""
    copies = [ORIGINAL, *copy_loop(loop, [str(trip) for trip in range(1, count)])]
    for this, following in pairwise(copies):
        continue_in(loop, this, following)
    return copies


def continue_in(loop: NaturalLoop[Block], this: Clone, following: Clone) -> None:
    """Send the back edges of one copy of the loop to the header of another."""
    for branch in (this[block].ops[-1] for block in loop.blocks):
        for edge in branch.edges:
            if edge.target is this[loop.header]:
                edge.target = following[loop.header]
                if following is not ORIGINAL:
                    branch.attributes.pop("mustprogress", None)
