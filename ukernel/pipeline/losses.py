"""What a step removes, in a programmer's terms: tests, loops and calls."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ukernel.analysis.calls import callee_of
from ukernel.analysis.cfg.dominance import dominates
from ukernel.analysis.cfg.loops import natural_loops
from ukernel.analysis.memory.accesses import accesses_of
from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Function, Op, Value
from ukernel.records import record

_DIVISIONS = ("sdiv", "udiv", "srem", "urem")
_SHIFTS = ("shl", "lshr", "ashr")
# The library's own names for what C calls otherwise.
_AS_WRITTEN = {"__assert_fail": "assert"}


@record
class Feature:
    # "test", "loop" or "call".
    kind: str
    op: Op

    @property
    def line(self) -> int | None:
        """In the source code, if debug info gives it."""
        source = source_of(self.op)
        return (source and source.line) or None

    @property
    def noun(self) -> str:
        if self.kind != "call":
            return self.kind
        name = callee_of(self.op).name
        return f"call to {_AS_WRITTEN.get(name, name)}"


def lost_between(before: Sequence[Function], after: Sequence[Function]) -> list[Feature]:
    """The features of some functions that their later versions lack.

    Passes rewrite and copy ops, and make a puts of a printf. So a feature counts as lost only if
    there are fewer of its kind, and none is left on its line.
    """
    old, new = ([each for f in side for each in _features(f)] for side in (before, after))
    fewer = Counter(each.kind for each in old) - Counter(each.kind for each in new)
    left = {(each.kind, each.line or _name_of(each)) for each in new}
    lost = {
        (each.noun, each.line): each
        for each in old
        if each.kind in fewer and (each.kind, each.line or _name_of(each)) not in left
    }
    # A loop takes its own test with it.
    for line in [line for noun, line in lost if noun == "loop" and line]:
        lost.pop(("test", line), None)
    return sorted(lost.values(), key=lambda each: each.line or 0)


def _name_of(feature: Feature) -> str:
    """What tells it from others where there is no debug info."""
    return repr(feature.op) if feature.kind == "test" else feature.noun


def _features(function: Function) -> Iterator[Feature]:
    if not function.body.blocks:
        return
    for loop in natural_loops(function.body):
        # The branch back to the top has the line of the `for` or the `while`.
        latch = next(block for block in loop.blocks if loop.header in block.successors)
        yield Feature("loop", latch.ops[-1])
    for op in function.body.walk():
        if op.name in ("icmp", "fcmp"):
            yield Feature("test", op)
        elif op.name == "call" and callee_of(op).is_declaration:
            yield Feature("call", op)


def comes_too_late(test: Op, culprit: Op) -> bool:
    """Whether it compares a constant with the very operand that the culprit has already needed to
    be valid: a pointer that was accessed, a divisor, or the amount of a shift."""
    at_risk = [_base_of(access.pointer) for access in accesses_of(culprit)]
    at_risk += culprit.operands[1:] if culprit.name in (*_DIVISIONS, *_SHIFTS) else ()
    varying = [operand for operand in test.operands if not operand.is_literal]
    is_about_it = len(varying) == 1 and varying[0] in at_risk
    return is_about_it and test.function is culprit.function and dominates(culprit, test)


def _base_of(pointer: Value) -> Value:
    while pointer.meaning == "getelementptr":
        pointer = pointer.operands[0]
    return pointer
