"""Whether a pointer is *based on* some roots, as `noalias` and `readonly` ask.

Mostly the points-to analysis settles that. Where it does not, as after
`select i1 %c, ptr %p, ptr %q`, the answer is tracked at run time, as a taint bit beside the
pointer. This file slices backward from the pointer, to find the values and the stores that must
carry the bit. attributes/provenance_bits.py writes the steps that carry it.
"""

from collections.abc import Iterable, Iterator

from ukernel.analysis.calls import callee_of, heap_function, is_unknown_call
from ukernel.analysis.memory.accesses import MemoryAccess, all_accesses
from ukernel.analysis.memory.points_to import PointsTo, Root, is_shared
from ukernel.ir.nodes import Op, Value
from ukernel.ir.types import POINTER


class _Untraceable(Exception):
    """The pointer may come by a way that the bit cannot travel, such as through an integer."""


class BasedOn:
    """The question "is it based on one of these roots?", for any pointer of a function.

    The roots are arguments or allocations, so at first no pointer in memory is based on them.
    """

    def __init__(self, points_to: PointsTo, roots: Iterable[Root]) -> None:
        self.points_to, self.roots = points_to, set(roots)
        # These values each carry a bit, and these writes leave one in memory.
        self.carriers: set[Value] = set()
        self.writes: set[MemoryAccess] = set()

    def settled(self, value: Value) -> bool | None:
        """The answer, if it is the same in every execution."""
        roots = self.points_to.roots(value)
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
        except _Untraceable:
            return False
        self.carriers |= values
        self.writes |= writes
        return True

    def _sources(self, value: Value, writes: set[MemoryAccess]) -> list[Value]:
        """The pointers whose bits make this one's. Stores on the way are added to `writes`."""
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
        raise _Untraceable

    def _passed_as(self, parameter: Value) -> list[Value]:
        """What the calls or the branches give to an argument of a function or of a block."""
        ops = self.points_to.ops
        for function in self.points_to.functions:
            for block in function.body.blocks:
                if parameter in block.arguments:
                    at = block.arguments.index(parameter)
                    calls = (op for op in ops if op.name == "call" and callee_of(op) is function)
                    if block is function.body.entry:
                        return [call.operands[at] for call in calls]
                    return [e.arguments[at] for op in ops for e in op.edges if e.target is block]
        raise _Untraceable

    def _may_be_from_a_callee(self, loaded: Value) -> bool:
        points_to = self.points_to
        is_given_away = not self.roots.isdisjoint(points_to.escaped)
        has_calls = any(map(is_unknown_call, points_to.ops))
        return is_given_away and has_calls and "unknown" in points_to.roots(loaded)

    def _stored_at(self, address: Value, writes: set[MemoryAccess]) -> Iterator[Value]:
        """The pointers that a load from the address may find."""
        points_to, holders = self.points_to, self.points_to.roots(address)
        for access in all_accesses(points_to):
            roots = points_to.roots(access.pointer)
            are_shared = any(map(is_shared, roots)) and any(map(is_shared, holders))
            if not access.writes or access.frees or not (are_shared or roots & holders):
                continue
            if access.is_partial:
                raise _Untraceable
            writes.add(access)
            if access.op.name == "store" and access.type == POINTER:
                yield access.op.operands[0]
                continue
            uses = (use for use in access.op.definition.meaning.accesses if use.writes)
            written = (root for use in uses for root, _ in points_to.written_by(access.op, use))
            if not self.roots.isdisjoint(written):
                raise _Untraceable
        # What realloc gives holds the pointers of another object.
        if any(isinstance(each, Op) and heap_function(each) == "realloc" for each in holders):
            raise _Untraceable
