"""Which lines a pass moved, removed or added."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from difflib import SequenceMatcher

from ukernel.ir.nodes import Op
from ukernel.syntax.lines import Line
from ukernel.views.document import shortened
from ukernel.views.graphs.diagram import Row
from ukernel.views.graphs.flow import FlowGraph, Node

# The rows of the lines that stand out, by the op or phi that each shows.
Marks = Mapping[object, Row]
_Placed = tuple[Node, Line]


def changes(before: FlowGraph, after: FlowGraph) -> tuple[Marks, Marks]:
    """Diff the two graphs, and then pair removed lines with added ones to find the moves."""
    gone, new = _differing(before, after)
    old_marks: dict[object, Row] = {line.subject: Row(line.text, "removed") for _, line in gone}
    new_marks: dict[object, Row] = {line.subject: Row(line.text, "added") for _, line in new}
    copied = _kinds(after) - _kinds(before)
    # If the pass copied an op that has no result, we cannot tell a move from a copy.
    movable = [(node, line) for node, line in gone if _can_follow(line, copied)]
    # An op is known by its text, or, if its operands were replaced on the way, by its result.
    identities: list[Callable[[Line], object]] = [
        lambda line: _with_plain_numbers(line.text),
        _result,
    ]
    for identity in identities:
        arrivals = {identity(line): (node, line) for node, line in reversed(new)}
        for origin, line in movable:
            if old_marks[line.subject].mark == "moved" or identity(line) not in arrivals:
                continue
            goal, twin = arrivals.pop(identity(line))
            stays = _with_plain_numbers(origin.name) == _with_plain_numbers(goal.name)
            if new_marks[twin.subject].mark == "moved" or (stays and identity is _result):
                continue
            to = "" if stays else f" to {shortened(goal.name)}"
            since = "" if stays else f" from {shortened(origin.name)}"
            old_marks[line.subject] = Row(line.text, "moved", f"moves{to}")
            new_marks[twin.subject] = Row(twin.text, "moved", f"moved{since}")
    return old_marks, new_marks


def _can_follow(line: Line, copied: Counter[Hashable]) -> bool:
    op = line.subject
    return isinstance(op, Op) and not op.is_terminator and bool(op.results or not copied[_kind(op)])


def _kinds(graph: FlowGraph) -> Counter[Hashable]:
    return Counter(map(_kind, graph.function.body.walk()))


def _kind(op: Op) -> Hashable:
    return op.spelling, op.attributes.get("callee")


def _differing(before: FlowGraph, after: FlowGraph) -> tuple[list[_Placed], list[_Placed]]:
    """The lines that each side has, and the other has not at that place."""
    ours, theirs = (
        [(node, line) for node in graph.nodes for line in node.lines] for graph in (before, after)
    )
    old, new = (
        [(_with_plain_numbers(node.name), _with_plain_numbers(line.text)) for node, line in side]
        for side in (ours, theirs)
    )
    spans = [span for span in SequenceMatcher(None, old, new).get_opcodes() if span[0] != "equal"]
    return (
        [placed for _, start, end, _, _ in spans for placed in ours[start:end]],
        [placed for _, _, _, start, end in spans for placed in theirs[start:end]],
    )


def _with_plain_numbers(text: str) -> str:
    """Turn %v4 back into %4. The printer renames a moved %4, as LLVM wants numbers in order."""
    return re.sub(r"(%|^)(?:v|bb)(\d+)\b", r"\1\2", text)


def _result(line: Line) -> object:
    op = line.subject
    if isinstance(op, Op) and op.results:
        return _with_plain_numbers(repr(op.results[0])), op.spelling
    return line
