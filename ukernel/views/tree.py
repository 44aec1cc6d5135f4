"""The tree of executions, which forks at each choice."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

from ukernel.engines.tracing.execution import Execution, Fork
from ukernel.engines.tracing.recording import resume
from ukernel.inputs.notation import Notation
from ukernel.ir.nodes import Op
from ukernel.phrases import Phrase, Word, amount, joined
from ukernel.semantics.behaviors import Behavior
from ukernel.views.document import Document, Paragraph, Tree
from ukernel.views.story import input_phrase, unknown_ending

_LEAVES = 16
_MOST_FORKS = 24


def tree_view(execution: Execution) -> Document:
    given = input_phrase(execution)
    title = [f"Executions of {execution.executable.function}", " with " if given else "", *given]
    grower = _Grower(Notation(execution.domain.signed))
    return [Paragraph(title, "heading"), grower.grow(execution, ["start"], 0, _LEAVES)]


@dataclass
class _Grower:
    notation: Notation
    forks: int = 0

    def grow(self, execution: Execution, label: Phrase, told: int, room: int) -> Tree:
        """`told` events have been shown nearer the root, and there is room for so many leaves."""
        events = self.notation.events(execution.events[told:])
        if execution.fork:
            children = self._branches(execution, execution.fork, room)
            return Tree(label, [Tree(events, children)] if events else children)
        ending = unknown_ending(execution)
        if execution.behavior and not execution.limit:
            ending = self.notation.explained(Behavior((), execution.behavior.ending))
        return Tree(label, [Tree(joined(", then ", filter(None, [events, ending])))])

    def _branches(self, execution: Execution, fork: Fork, room: int) -> list[Tree]:
        """A wide fork shows its first branches, and counts the rest."""
        op, options = fork.op, fork.options
        self.forks += 1
        shown = options.count if options.count <= room else min(4, room)
        name = f"the pick on line {op.position.line}" if op.position else "the pick"
        if isinstance(op, Op) and op.results and op.block and not op.regions:
            name = repr(op.results[0])
        branches = []
        for number in islice(options, shown if self.forks <= _MOST_FORKS else 0):
            choice = Word(f"{name} = {self.notation.number(number, options.width)}", "choice")
            told = len(execution.events)
            branches.append(
                self.grow(resume(execution, number), [choice], told, max(2, room // shown))
            )
        if left := options.count - len(branches):
            branches.append(Tree([Word(f"… {amount(left, 'more choice')}", "note")]))
        return branches
