"""Uniquing of literals, so that a learner's code sees the two 1s of `add %x, 1` twice as one value.

LLVM does the same with its constants. Our readers do not, since each literal keeps its position
and the way that it was written.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from ukernel.ir.nodes import Edge, Function, Op, Value


class Literals:
    """Gives one object for all equal literals. So `==`, `is` and `hash` agree on them."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Value] = {}

    def unique(self, value: Value) -> Value:
        if not (value.op and value.is_literal):
            return value
        parts = tuple(map(self.unique, value.op.operands))
        # Types are compared as text, which tells address spaces apart.
        key = value.op.definition, str(value.type), frozenset(value.op.attributes.items()), parts
        return self._known.setdefault(key, value)


@contextmanager
def unique_literals(function: Function) -> Iterator[Literals]:
    """Afterward each literal that is still in its place is as the user wrote it: 255, not -1."""
    literals = Literals()
    operands: dict[Op, tuple[Value, ...]] = {op: op.operands for op in function.body.walk()}
    arguments: dict[Edge, tuple[Value, ...]] = {e: e.arguments for op in operands for e in op.edges}

    def as_written(now: tuple[Value, ...], before: tuple[Value, ...]) -> tuple[Value, ...]:
        if len(now) != len(before):
            return now
        pairs = zip(now, before, strict=True)
        return tuple(old if new is literals.unique(old) else new for new, old in pairs)

    for op in operands:
        op.operands = tuple(map(literals.unique, op.operands))
    for edge in arguments:
        edge.arguments = tuple(map(literals.unique, edge.arguments))
    try:
        yield literals
    finally:
        for op, before in operands.items():
            op.operands = as_written(op.operands, before)
        for edge, before in arguments.items():
            edge.arguments = as_written(edge.arguments, before)
