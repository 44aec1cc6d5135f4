"""A points-to analysis: which objects a pointer may point into, and at which offsets.

It is inclusion-based, like Andersen's, and is solved by iterating to a fixed point. It is
insensitive to flow and to context: it follows calls, but the order of ops plays no part. An object
is named by its *root*, such as the op that allocates it.

One more root, "unknown", stands for all memory that the caller and unknown callees have. So what is
stored in "unknown" has escaped.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

from ukernel.analysis import calls
from ukernel.ir import types as ir
from ukernel.ir.accesses import PointerEffect, PointerUse
from ukernel.ir.errors import InvalidProgram
from ukernel.ir.implied_calls import library_call, with_implied_calls
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Constant, Function, Global, Op, Value
from ukernel.ir.promises import may_capture
from ukernel.ir.queries import module_of, symbol_of

# An op that allocates, a global, a pointer argument of the function, or "unknown".
Root = Op | Global | Value | Literal["unknown"]
# A root and an offset from it in bytes, which is None if it may be any.
Place = tuple[Root, int | None]
UNKNOWN: Place = ("unknown", None)

_MOST_OFFSETS = 16


def strides_of(op: Op, layout: DataLayout) -> list[tuple[Value | None, int]]:
    """What a getelementptr adds: indices with their strides, or None with a field's offset."""
    type = op.attributes["element"]
    assert isinstance(type, ir.Type)
    strides: list[tuple[Value | None, int]] = [(i, layout.size_of(type)) for i in op.operands[1:2]]
    for index in op.operands[2:]:
        if isinstance(type, ir.StructType):
            field = _field_number(type, index, op)
            strides.append((None, layout.offsets_of(type)[field]))
            type = type.fields[field]
        elif isinstance(type, ir.ArrayType | ir.VectorType):
            type = type.element
            strides.append((index, layout.size_of(type)))
        else:
            raise InvalidProgram(f"{type} has no parts, so an index is left over.", op.position)
    return strides


def _field_number(type: ir.StructType, index: Value, op: Op) -> int:
    # Beside a vector of pointers, it may be a splat.
    number = index.op.attributes["value"] if index.op and index.meaning == "constant" else None
    if not isinstance(number, int) or str(ir.element_of(index.type)) != "i32":
        raise InvalidProgram(f"a field of {type} is chosen by an i32 constant.", op.position)
    if number >= len(type.fields):
        raise InvalidProgram(f"{type} has no field {ir.as_signed(number, 32)}.", op.position)
    return number


def constant_offset(op: Op, layout: DataLayout) -> int | None:
    """What a getelementptr adds, if its indices are constants."""
    total = 0
    for index, stride in strides_of(op, layout):
        if index is not None and not isinstance(index, Constant):
            return None
        total += stride if index is None else index.signed * stride
    return total


def relative_targets(op: Op) -> list[Value]:
    """The pointers that a load.relative may give, if its table is a constant of the usual form."""
    symbol = symbol_of(op.operands[0])
    table = module_of(op).globals.get(symbol or "")
    if not table or not table.is_constant or not table.definitive_initializer:
        return []
    entries = table.definitive_initializer.operands if isinstance(table.type, ir.ArrayType) else ()
    if all(e.meaning == "relative" and symbol_of(e.operands[1]) == symbol for e in entries):
        return [entry.operands[0] for entry in entries]
    return []


class PointsTo:
    """The places that each pointer may point to, during one call of a function.

    Null, undef and poison point nowhere. A struct points wherever the pointers in it do.
    """

    def __init__(self, function: Function) -> None:
        self.function, self.module = function, module_of(function)
        self.functions = calls.reachable_from(function)
        self.ops = [op for reached in self.functions for op in with_implied_calls(reached)]
        self._places: dict[Value, set[Place]] = defaultdict(set)
        self._stored: dict[Root, set[Place]] = defaultdict(set)
        self._returned: dict[tuple[Function | None, int], set[Place]] = defaultdict(set)
        for argument in function.arguments if function.body.blocks else ():
            if ir.holds_pointers(argument.type):
                self._places[argument].add((argument, 0 if argument.type == ir.POINTER else None))
        self._has_grown = True
        while self._has_grown:
            self._has_grown = False
            for op in self.ops:
                self._visit(op)

    def places(self, value: Value) -> set[Place]:
        if value.op is not None and value.is_literal and ir.holds_pointers(value.type):
            return self._made_by(value.op)
        return self._places.get(value, set())

    def roots(self, value: Value) -> set[Root]:
        return {root for root, _ in self.places(value)}

    def stored_in(self, root: Root) -> set[Place]:
        """Where the pointers that an object holds may point."""
        stored = set(self._stored[root])
        if isinstance(root, Global) and root.initializer is not None:
            stored |= self.places(root.initializer)
        if is_shared(root):
            # The caller may have stored any pointer there. And shared roots may be one object, so
            # each may hold what is stored in any.
            stored |= {UNKNOWN}.union(*(s for r, s in self._stored.items() if is_shared(r)))
        return stored

    def held_in(self, root: Root) -> set[Root]:
        """The objects that the pointers in an object may point into."""
        return {held for held, _ in self.stored_in(root)}

    @property
    def escaped(self) -> set[Root]:
        return self.held_in("unknown")

    @cached_property
    def is_recursive(self) -> bool:
        return any(op.name == "call" and calls.callee_of(op) is self.function for op in self.ops)

    def written_by(self, op: Op, use: PointerUse) -> set[Place]:
        """Where the pointers may point that a write puts in memory."""
        if use.value is None:
            return self._read_by(op)
        value = op.operands[use.value]
        return self._anywhere_in(value) if op.name == "call" else self.places(value)

    def _anywhere_in(self, pointer: Value) -> set[Place]:
        return {(root, None) for root in self.roots(pointer)}

    def _read_by(self, op: Op) -> set[Place]:
        read = (use for use in calls.pointer_uses(op) if not use.writes)
        return set().union(*(self._loaded(op.operands[use.pointer]) for use in read))

    def _visit(self, op: Op) -> None:
        """Add what the op implies to the places of its results, and to what memory holds."""
        for edge in op.edges:
            self._pass(edge.arguments, edge.target.arguments)
        for use in calls.pointer_uses(op):
            if use.writes:
                self._store(self.written_by(op, use), self.roots(op.operands[use.pointer]))
        match op.name:
            case "ret":
                for index, operand in enumerate(op.operands):
                    self._add(self._returned[op.function, index], self.places(operand))
            case "call" if calls.callee_of(op).body.blocks:
                self._pass(op.operands, calls.callee_of(op).arguments)
                for index, result in enumerate(op.results):
                    self._add(self._places[result], self._returned[calls.callee_of(op), index])
                return
            case "call" if calls.heap_function(op) == "realloc":
                self._store(self._loaded(op.operands[0]), [op])
            case "call" if site := library_call(op):
                for at in site.given_away:
                    self._store(self._anywhere_in(op.operands[at]), ["unknown"])
            case "call" if calls.is_unknown_call(op):
                self._visit_unknown_call(op)
                self._store(self.stored_in("unknown"), [op] if calls.gives_new_object(op) else [])
            case _ if op.has(PointerEffect.EXPOSES):
                self._store({(root, None) for root in self.roots(op.operands[0])}, ["unknown"])
        inside = [v for region in op.regions if region.blocks for v in region.entry.arguments]
        for value in (*op.results, *inside):
            if ir.holds_pointers(value.type):
                self._add(self._places[value], self._made_by(op))

    def _visit_unknown_call(self, call: Op) -> None:
        """An unknown callee may keep the pointers that it finds, and store any that it has kept."""
        reached = self.escaped
        said = calls.promises_of_call(call)
        for operand, promises in zip(call.operands, said.arguments, strict=True):
            reached |= self.roots(operand)
            if may_capture(promises) != (set(), set()):
                self._store({(root, None) for root in self.roots(operand)}, ["unknown"])
        found: set[Place] = {(held, None) for root in reached for held in self.held_in(root)}
        self._store(found, ["unknown"])
        self._store(self.stored_in("unknown"), (root for root in reached if isinstance(root, Op)))

    def _made_by(self, op: Op) -> set[Place]:
        if op.name == "alloca" or calls.allocates_on_heap(op):
            return {(op, 0)}
        if (site := library_call(op)) and site.returned is not None:
            return self._anywhere_in(op.operands[site.returned])
        if calls.gives_new_object(op):
            return {(op, None)}
        if op.name == "global":
            return {(self.module.globals.get(str(op.attributes["symbol"])) or "unknown", 0)}
        if op.name == "getelementptr":
            step = constant_offset(op, self.module.layout)
            places = self.places(op.operands[0])
            return {(r, None if at is None or step is None else at + step) for r, at in places}
        if uses := op.definition.meaning.accesses:
            # What is not loaded comes from another operand, as in the lanes that are masked off.
            others = set(range(len(op.operands))) - {use.pointer for use in uses}
            return self._read_by(op).union(*(self.places(op.operands[at]) for at in others))
        if op.has(PointerEffect.MOVES):
            return {(root, None) for root in self.roots(op.operands[0])}
        if op.name == "load.relative":
            return set().union(*map(self.places, relative_targets(op)))
        if op.name == "call" or op.has(PointerEffect.MAKES_FROM_ADDRESS):
            return {(root, None) for root in self.escaped}
        ends = (inner for inner in op.children() if inner.is_terminator)
        yielded = (value for end in ends for value in end.operands)
        return set().union(*map(self.places, [*op.operands, *yielded]))

    def _loaded(self, pointer: Value) -> set[Place]:
        return set().union(*map(self.stored_in, self.roots(pointer)))

    def _store(self, places: set[Place], roots: Iterable[Root]) -> None:
        for root in roots:
            self._add(self._stored[root], places)

    def _pass(self, values: Sequence[Value], arguments: Sequence[Value]) -> None:
        for value, argument in zip(values, arguments, strict=False):
            self._add(self._places[argument], self.places(value))

    def _add(self, known: set[Place], places: Iterable[Place]) -> None:
        for root, offset in set(places) - known:
            if (root, None) not in known:
                # Widening: a pointer that a loop advances would gain offsets without end.
                is_crowded = sum(other is root for other, _ in known) >= _MOST_OFFSETS
                known.add((root, None if is_crowded else offset))
                self._has_grown = True


def is_shared(root: Root) -> bool:
    """Whether the caller may have written to the object, or may pass it under another name."""
    return not isinstance(root, Op) and not (
        isinstance(root, Global) and root.is_constant and root.definitive_initializer
    )
