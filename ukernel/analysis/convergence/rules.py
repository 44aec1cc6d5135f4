"""The rules that have been proposed for what a pass may do to a convergent op.

Each speaks of the op's control dependences. So take a snapshot of those before and after the pass,
list the changes, and ask the rule about each.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from ukernel.analysis.convergence.convergent_ops import convergent_ops
from ukernel.analysis.convergence.uniformity import UniformityAnalysis, conditions_of
from ukernel.ir.nodes import Function, Op, Value
from ukernel.ir.wording import mention
from ukernel.records import record


@record
class DependenceChange:
    """A convergent op has gained or lost a control dependence."""

    op: str
    branch: str
    is_added: bool
    is_uniform: bool
    # The branch is still there, so the op now runs where it did not.
    is_speculation: bool

    def __str__(self) -> str:
        verb = "would come to depend" if self.is_added else "would no longer depend"
        kind = "uniform" if self.is_uniform else "divergent"
        return f"{self.op} is convergent, and {verb} on {self.branch}, which is {kind}"


@record
class Rule:
    words: str
    forbids: Callable[[DependenceChange], bool]

    def objection(self, changes: list[DependenceChange]) -> str | None:
        return next((str(change) for change in changes if self.forbids(change)), None)


RULES = {
    "control-equivalent": Rule("neither add nor remove a control dependence", lambda change: True),
    "no-new-dependence": Rule("add no control dependence", lambda change: change.is_added),
    "no-speculation": Rule(
        "add no control dependence, and do not speculate",
        lambda change: change.is_added or change.is_speculation,
    ),
    "uniform": Rule("add or remove only uniform ones", lambda change: not change.is_uniform),
    "no-rule": Rule("treat a convergent op like any other", lambda change: False),
}


def by_position(op: Op) -> Hashable:
    """An op's identity within one pass: its copies and replacements keep its place in the text."""
    return op.position, op.traits.is_loop


def by_name(op: Op) -> Hashable:
    """An op's identity between two texts: the name of its result, or of what a branch tests.

    Only the part before the first dot counts, since a copy of %c is called %c.1.
    """
    if op.name == "for":
        return _stem(op.regions[0].entry.arguments[0])
    named = conditions_of(op) if op.regions or op.edges else op.results
    return _stem(named[0]) if named else None


def _stem(value: Value) -> str:
    if value.meaning == "freeze":
        return _stem(value.operands[0])
    return (value.name or mention(value)).partition(".")[0]


@record
class _Site:
    """A convergent op, and the control dependences that it has."""

    kind: Hashable
    identity: Hashable
    words: str
    # For each dependence: the branch's identity, the way, and whether it is loop-carried.
    keys: Counter[tuple[Hashable, int, bool]]
    # For the identity of each branch: words for it, and whether lanes may part at it.
    branches: dict[Hashable, tuple[str, bool]]


class DependenceSnapshot:
    """The control dependences of a function's convergent ops. It outlives changes to the IR."""

    def __init__(self, function: Function, identify: Callable[[Op], Hashable]) -> None:
        self._is_exact = identify is by_position
        uniformity = UniformityAnalysis(function)
        ops = function.body.walk()
        self._branches = {identify(op) for op in ops if op.regions or len(op.edges) > 1}
        self._sites = []
        for op in convergent_ops(function):
            found = list(uniformity.control.dependences(op))
            keys = Counter((identify(each.branch), each.way, each.is_carried) for each in found)
            branches = sorted((each.branch for each in found), key=uniformity.may_part)
            described = {identify(b): (_words_for(b), uniformity.may_part(b)) for b in branches}
            kind = op.name, op.attributes.get("callee")
            words = f"@{kind[1]}" if kind[1] and not op.results else mention(op)
            self._sites.append(_Site(kind, identify(op), words, keys, described))

    def changes_to(self, after: DependenceSnapshot) -> list[DependenceChange]:
        """Compare each op of `after` with the one that it came from, or else the most alike."""
        changes = []
        for site in after._sites:
            alike = [old for old in self._sites if old.kind == site.kind]
            same = [old for old in alike if old.identity == site.identity]
            origins = same if same or self._is_exact else alike
            if options := [list(after._since(old, site)) for old in origins]:
                changes += sorted(options, key=len)[0]
        return list(dict.fromkeys(changes))

    def _since(self, old: _Site, new: _Site) -> Iterator[DependenceChange]:
        for site, keys in ((new, new.keys - old.keys), (old, old.keys - new.keys)):
            for identity, _, _ in keys:
                words, may_part = site.branches[identity]
                stays = site is old and identity in self._branches
                yield DependenceChange(old.words, words, site is new, not may_part, stays)


def _words_for(branch: Op) -> str:
    if branch.name == "for":
        return f"the loop over {branch.regions[0].entry.arguments[0]}"
    tested = conditions_of(branch)
    return f"the test of {mention(tested[0])}" if tested else mention(branch)
