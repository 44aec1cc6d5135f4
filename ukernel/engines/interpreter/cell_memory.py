"""Moves values into and out of cells. semantics/memory/access.py has the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.interpreter.cells import Cell, Contents, cell_at, filled, halved, isolate_range
from ukernel.engines.interpreter.stepping import take, used
from ukernel.engines.limits import Limit, Reason
from ukernel.ir import types
from ukernel.ir.layout import DataLayout, store_size
from ukernel.ir.nodes import Function, Op
from ukernel.ir.queries import function_of, module_of
from ukernel.ir.types import I8, MAX_ELEMENTS, OBJECT, POINTER, FloatType, IntegerType, Type
from ukernel.semantics import steps
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory.addresses import number_for, pointer_for
from ukernel.semantics.objects import ANY, Object, ObjectKind, heap_alignment
from ukernel.semantics.settings import Semantics
from ukernel.semantics.values import Cause

T = TypeVar("T")
Pieces = Iterable[tuple[int, Type]]
_Meaning = Callable[..., Sequence[SymbolicValue]]
_Operand = tuple[Type, Sequence[V | Known]]


class Unrepresentable(Exception):
    """An access to memory that the cells cannot represent. Whoever catches it gives up."""

    def __init__(self, reason: Reason, *names: str, count: int = 0) -> None:
        self.limit = Limit(reason, names, count)


@dataclass
class CellAccess(Generic[V]):
    """Reads and writes the memory of one bundle for one op, whose position explains any poison."""

    bundle: Bundle[V]
    op: Op | Function
    semantics: Semantics

    def of(self, bundle: Bundle[V]) -> CellAccess[V]:
        """The same op's access to another bundle."""
        return CellAccess(bundle, self.op, self.semantics)

    @property
    def layout(self) -> DataLayout:
        return module_of(self.op).layout

    def run(self, meaning: _Meaning, *operands: _Operand[V]) -> tuple[V | Known, ...]:
        """Lowers a straight-line meaning to steps and takes them at once.

        This is for work that depends on what memory holds, such as cutting a value in two, and so
        is in no plan. If the steps fork or end executions, values that the caller has taken out of
        the bundle no longer match it.
        """
        bundle, op = self.bundle, self.op
        flow = Flow(op if isinstance(op, Function) else function_of(op), self.semantics)
        flow.current = op
        given = [flow.fresh(type) for type, _ in operands]
        results = slots_of(meaning(flow, *given))
        bundle.frames.append({})
        bundle.write(slots_of(given), [value for _, values in operands for value in values])
        for step in flow.node.steps:
            if not bundle.is_empty:
                take(step, bundle)
        frame = bundle.frames.pop()
        return () if bundle.is_empty else tuple(frame[slot] for slot in results)

    def take(self, step: steps.Concrete, numbers: Sequence[int]) -> None:
        """Takes a step on memory. `numbers` are its objects, offsets and sizes."""
        self.bundle.charge_easy_step()
        try:
            results = self._take(step, numbers)
            if results and not self.bundle.is_empty:
                self.bundle.write(step.writes, results)
        except Unrepresentable as why:
            self.give_up(why)

    def give_up(self, why: Unrepresentable) -> None:
        self.bundle.give_up(why.limit.at(self.op.position))

    def _take(self, step: steps.Concrete, numbers: Sequence[int]) -> list[V | Known] | None:
        bundle, memory = self.bundle, self.bundle.memory
        match step, numbers:
            case steps.Read(), (id, offset):
                return self.read(id, offset, step.pieces)
            case steps.Write(), (id, offset):
                self.write(id, offset, step.pieces, bundle.held(step.reads[2:]))
            case steps.Pin(), (number,):
                return [Known(number, step.width, is_pinned=True)]
            case steps.Allocate(), (size,):
                align = max(step.align, heap_alignment(size) if step.kind is ObjectKind.HEAP else 1)
                object = Object(step.name, step.kind, size, align)
                id = memory.add(object, filled(size, step.filler, self._why_poison()))
                if step.kind is ObjectKind.STACK:
                    memory.depths[id] = len(bundle.frames)
                return [Known(id, OBJECT.width)]
            case steps.Locate(), _:
                return [Known(memory.globals[step.symbol], OBJECT.width)]
            case steps.Release(), (id,):
                memory.alive.pop(id, None)
            case steps.Pop(), (mark,):
                if memory.depths[mark] != len(bundle.frames):
                    raise Unrepresentable(Reason.STACK_OF_CALLER)
                bundle.release_stack(after=mark)
            case steps.Renew(), (id,) if id in memory.objects:
                memory.alive[id] = filled(memory.objects[id].size, step.filler, self._why_poison())
            case steps.Clear(), (id, offset, size) if size:
                self.put(id, [Cell(offset, size, filler=step.filler)])
            case steps.Fill(), (id, offset, size):
                self._fill(id, offset, size, bundle.values[step.reads[3]])
            case steps.Move(), (id, offset, source, start, size):
                self._move(id, self._cells(source, start, size), offset - start)
        return None

    def _why_poison(self) -> Cause:
        """Why the memory that this op creates holds poison, if it does."""
        if isinstance(self.op, Op) and self.op.name == "poison":
            return Cause("the constant poison", self.op.position)
        is_fresh = "poison" in (self.semantics.uninitialized, self.semantics.undef)
        reason = "uninitialized memory is poison" if is_fresh else "it gives only poison"
        return Cause(reason, self.op.position)

    # Writing

    def write(self, id: int, offset: int, pieces: Pieces, values: Iterable[V | Known]) -> None:
        rest = iter(values)
        for at, type in pieces:
            held = tuple(next(rest) for _ in types.leaf_types(type))
            self.put(id, [Cell(offset + at, store_size(type), type, held)])

    def put(self, id: int, cells: Sequence[Cell]) -> None:
        """Puts cells that have no gap in place of the old bytes."""
        alive, start = self.bundle.memory.alive, cells[0].start
        cut = self._cut_even_pointers if self.bundle.memory.has_placed_all else self._cut
        contents, old = isolate_range(alive[id], start, cells[-1].end - start, cut)
        alive[id] = (*contents[: old.start], *cells, *contents[old.stop :])

    def _fill(self, id: int, offset: int, size: int, byte: V | Known) -> None:
        if isinstance(byte, Known):
            return self.put(id, [Cell(offset, size, filler=byte.number)])
        if size > MAX_ELEMENTS:
            raise Unrepresentable(Reason.LONG_FILL, count=MAX_ELEMENTS)
        copies = (tuple(used(self.bundle, [byte])) for _ in range(size))
        return self.put(id, [Cell(offset + at, 1, I8, each) for at, each in enumerate(copies)])

    def _move(self, id: int, cells: Contents, shift: int) -> None:
        if self.semantics.undef == "frozen" and any(cell.filler == "undef" for cell in cells):
            raise Unrepresentable(Reason.FROZEN_COPY)
        values = iter(used(self.bundle, [value for cell in cells for value in cell.values]))
        self.put(id, [cell._replace(start=cell.start + shift).refilled(values) for cell in cells])

    def _cut(self, cell: Cell, offset: int) -> tuple[Cell, Cell]:
        """Splits a number in two at a byte. The halves of any other value are hidden."""
        assert cell.type is not None
        low, high = halved(Cell(cell.start, cell.size, filler="hidden"), offset)
        if not _is_bytes(cell.type):
            return low, high
        parts = IntegerType(8 * low.size), IntegerType(8 * high.size)
        halves = self._compute_together(_split, self._in_order(parts), (cell.type, cell.values))
        a, b = self._in_order(halves)
        return Cell(*low[:2], parts[0], (a,)), Cell(*high[:2], parts[1], (b,))

    def _in_order(self, parts: Sequence[T]) -> Sequence[T]:
        """From the order of addresses to that of significance, or back."""
        return parts[::-1] if self.layout.is_big_endian else parts

    def _cut_even_pointers(self, cell: Cell, offset: int) -> tuple[Cell, Cell]:
        return self._cut(self._as_number(cell), offset)

    def _as_number(self, cell: Cell) -> Cell:
        """The bytes of a pointer are those of its address."""
        if cell.type != POINTER:
            return cell
        type = IntegerType(8 * cell.size)
        if not (values := self.run(partial(number_for, type=type), (POINTER, cell.values))):
            raise Unrepresentable(Reason.POINTER_AS_NUMBER)
        return cell._replace(type=type, values=values)

    def _compute_together(
        self, function: Any, results: Sequence[Type], *operands: _Operand[V]
    ) -> tuple[V | Known, ...]:
        """Computes results that all come from the same pick of each operand."""

        def meaning(flow: Flow, *given: SymbolicValue) -> list[SymbolicValue]:
            with flow.tied():
                return flow.compute(function, given, *results)

        return self.run(meaning, *operands)

    # Reading

    def read(self, id: int, offset: int, pieces: Pieces) -> list[V | Known]:
        pieces = [(offset + at, type) for at, type in pieces]
        if id not in self.bundle.memory.alive:
            cause = Cause("a load from stack memory outside its lifetime", self.op.position)
            widths = [width for _, type in pieces for width in types.leaf_widths(type)]
            return [self.bundle.constant("poison", width, cause) for width in widths]
        self.settle(id, pieces)
        if self.bundle.is_empty:
            return []
        memory = self.bundle.memory
        contents = memory.alive[id]
        values: list[V | Known] = []
        for start, type in pieces:
            # Cutting is done on a copy, so that memory keeps its values whole.
            size = store_size(type)
            contents, cells = isolate_range(contents, start, size, self._cut_even_pointers)
            if type == POINTER and id in memory.forms and not memory.has_placed_all:
                _require_no_input(contents[cells])
            values += self._value_of(contents[cells], type)
        return values

    def settle(self, id: int, pieces: Pieces) -> None:
        """Freezes the uninitialized bytes among these, under the setting undef=frozen.

        That may fork or end executions, so it must be done before any value is taken out of the
        bundle.
        """
        for start, type in pieces if id in self.bundle.memory.alive else ():
            at, end = start, start + store_size(type)
            while at < end and not self.bundle.is_empty:
                cell = cell_at(self.bundle.memory.alive[id], at)
                size = min(cell.end, end) - at
                if cell.filler == "undef" and self.semantics.undef == "frozen":
                    self._freeze(id, at, type if size == end - start else IntegerType(8 * size))
                at += size

    def _freeze(self, id: int, offset: int, type: Type) -> None:
        if values := self.run(lambda flow: [flow.undefined(type)]):
            self.write(id, offset, [(0, type)], values)

    def _cells(self, id: int, offset: int, size: int) -> Contents:
        if id not in self.bundle.memory.alive:
            return (Cell(offset, size, filler="poison"),)
        contents, cells = isolate_range(self.bundle.memory.alive[id], offset, size, self._cut)
        return contents[cells]

    def _value_of(self, cells: Contents, type: Type) -> Sequence[V | Known]:
        """The value of this type that the cells spell, as a load gives it."""
        first = cells[0]
        widths = types.leaf_widths(type)
        if first.type and len(cells) == 1 and types.leaf_widths(first.type) == widths:
            return first.values
        if not first.type and all(cell.filler == first.filler for cell in cells):
            return self.of_filler(first, type)
        if type == POINTER and all(map(_is_zero, cells)):
            return self.of_filler(Cell(0, 8, filler=0), type)
        if type == POINTER:
            number = IntegerType(8 * store_size(type))
            given = number, self._value_of(cells, number)
            return self.run(pointer_for, given)
        cells = tuple(map(self._as_number, cells))
        parts = [(cell.type or IntegerType(8 * cell.size), cell) for cell in cells]
        if not _is_bytes(type) or not all(_is_bytes(own) for own, _ in parts):
            stored = " and ".join(dict.fromkeys(str(own) for own, _ in parts))
            raise Unrepresentable(Reason.READ_AS_OTHER_TYPE, stored, str(type))
        operands = [(own, cell.values or self.of_filler(cell, own)) for own, cell in parts]
        return self._compute_together(_joined, [type], *self._in_order(operands))

    def of_filler(self, cell: Cell, type: Type) -> Sequence[V | Known]:
        """What a load gives from a cell that has no type."""
        leaves, filler = types.leaf_types(type), cell.filler
        if filler == "undef" or filler == "poison":
            cause = cell.cause or Cause("the memory holds poison", self.op.position)
            return [
                Known(ANY, leaf.width)
                if filler == "undef" and leaf == OBJECT
                else self.bundle.constant(filler, leaf.width, cause)
                for leaf in leaves
            ]
        if not isinstance(filler, int) or (filler and not _is_bytes(type)):
            raise Unrepresentable(Reason.FILLER_AS_OTHER_TYPE, str(type))
        return [Known((1 << leaf.width) // 255 * filler, leaf.width) for leaf in leaves]


def _require_no_input(cells: Contents) -> None:
    """A caller's buffer of numbers says nothing about the pointers that it could hold."""
    if any(cell.type not in (None, POINTER) for cell in cells) and not all(map(_is_zero, cells)):
        raise Unrepresentable(Reason.NUMBER_AS_POINTER)


def _is_bytes(type: Type) -> bool:
    """Whether a value is nothing but the bytes that it takes."""
    return isinstance(type, IntegerType | FloatType) and type.width % 8 == 0


def _is_zero(cell: Cell) -> bool:
    if cell.type is None:
        return cell.filler == 0
    return all(isinstance(value, Known) and value.number == 0 for value in cell.values)


def _split(m: Machine, whole: Bits) -> tuple[Bits, Bits]:
    low = m.result_width
    return whole.resize(low), (whole >> low).resize(whole.width - low)


def _joined(m: Machine, lowest: Bits, *others: Bits) -> Bits:
    whole, place = lowest.resize(m.result_width), lowest.width
    for part in others:
        whole, place = whole | part.resize(m.result_width) << place, place + part.width
    return whole
