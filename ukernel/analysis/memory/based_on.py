"""Whether a pointer is *based on* some roots, as `noalias` and `readonly` ask.

Mostly the origins settle that. Where they do not, as after `select i1 %c, ptr %p, ptr %q`, this
finds the values and the writes through which an execution has to carry the answer.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ukernel.analysis.calls import callee_of, heap_function, is_unknown_call
from ukernel.analysis.memory.accesses import MemoryAccess, all_accesses
from ukernel.analysis.memory.points_to import PointsTo, Root, is_shared
from ukernel.ir.nodes import Op, Value
from ukernel.ir.types import POINTER


class _Lost(Exception):
    """A pointer comes by a way on which the answer cannot travel, such as through a number."""


class BasedOn:
    """The roots are arguments or allocations, so nothing in memory is based on them at first."""

    def __init__(self, origins: PointsTo, roots: Iterable[Root]) -> None:
        self.origins, self.roots = origins, set(roots)
        # These values each carry a bit, and these writes leave one in memory.
        self.carriers: set[Value] = set()
        self.writes: set[MemoryAccess] = set()

    def settled(self, value: Value) -> bool | None:
        """The answer, if it is the same in every execution."""
        roots = self.origins.roots(value)
        if roots.isdisjoint(self.roots):
            return False
        return True if roots <= self.roots else None

    def follow(self, pointer: Value) -> bool:
        """Have executions carry the answer to this pointer. False if they cannot."""
        pending, values, writes = [pointer], set[Value](), set[MemoryAccess]()
        try:
            for value in pending:
                if self.settled(value) is None and value not in values | self.carriers:
                    values.add(value)
                    pending += self._sources(value, writes)
        except _Lost:
            return False
        self.carriers |= values
        self.writes |= writes
        return True

    def _sources(self, value: Value, writes: set[MemoryAccess]) -> list[Value]:
        match value.op if value.type == POINTER and not value.is_literal else False:
            case None:
                return self._passed_as(value)
            case Op("getelementptr" | "freeze", (pointer, *_)):
                return [pointer]
            case Op("select", (_, *arms)):
                return arms
            case Op("load", (address,)) as op if not self._may_be_from_a_callee(op.result):
                return list(self._stored_at(address, writes))
            case Op("call") as op if callee_of(op).body.blocks and len(op.results) == 1:
                return [ret.operands[0] for ret in callee_of(op).body.walk() if ret.name == "ret"]
        raise _Lost

    def _passed_as(self, parameter: Value) -> list[Value]:
        ops = self.origins.ops
        for function in self.origins.functions:
            for block in function.body.blocks:
                if parameter in block.arguments:
                    at = block.arguments.index(parameter)
                    calls = (op for op in ops if op.name == "call" and callee_of(op) is function)
                    if block is function.body.entry:
                        return [call.operands[at] for call in calls]
                    return [e.arguments[at] for op in ops for e in op.edges if e.target is block]
        raise _Lost

    def _may_be_from_a_callee(self, loaded: Value) -> bool:
        origins = self.origins
        is_given_away = any(root in self.roots for root, _ in origins.stored_in("unknown"))
        has_calls = any(map(is_unknown_call, origins.ops))
        return is_given_away and has_calls and "unknown" in origins.roots(loaded)

    def _stored_at(self, address: Value, writes: set[MemoryAccess]) -> Iterator[Value]:
        origins, holders = self.origins, self.origins.roots(address)
        for access in all_accesses(origins):
            roots = origins.roots(access.pointer)
            are_shared = any(map(is_shared, roots)) and any(map(is_shared, holders))
            if not access.writes or access.frees or not (are_shared or roots & holders):
                continue
            if access.is_partial:
                raise _Lost
            writes.add(access)
            if access.op.name == "store" and access.type == POINTER:
                yield access.op.operands[0]
                continue
            uses = (use for use in access.op.definition.meaning.accesses if use.writes)
            if any(r in self.roots for use in uses for r, _ in origins.written_by(access.op, use)):
                raise _Lost
        # What realloc gives holds the pointers of another object.
        if any(isinstance(each, Op) and heap_function(each) == "realloc" for each in holders):
            raise _Lost
