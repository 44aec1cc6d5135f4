"""Puts what the environment sees, at a call or a return, in a form that two sides can compare.

The caller's buffers have the same ids on both sides, but each side numbers its locals in its own
way. So locals are renumbered in the order in which a walk over the pointers first meets them, as in
a canonical form of a heap. Each is shown with what it holds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Generic, NamedTuple

from ukernel.analysis.memory.globals import quoted, text_of
from ukernel.engines.interpreter.bundle import Bundle, Known, V
from ukernel.engines.interpreter.cell_memory import CellAccess, Unrepresentable
from ukernel.engines.interpreter.view_layout import pieces_of_input
from ukernel.engines.limits import Reason
from ukernel.inputs.buffers import addresses_in
from ukernel.inputs.domain import Domain
from ukernel.ir.layout import store_size
from ukernel.ir.queries import module_of
from ukernel.ir.types import I1, I8, MAX_ELEMENTS, OBJECT, POINTER, IntegerType, TensorType, Type
from ukernel.records import record
from ukernel.semantics.behaviors import Outline
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import ANY, FIRST_OBJECT, ObjectKind
from ukernel.semantics.steps import Slot
from ukernel.semantics.values import FREED, Addresses, shown_types

# Objects, each with the number that a behavior shows for it.
_Renumbering = tuple[tuple[int, int], ...]


class ObservedValue(NamedTuple):
    """A value to show, held in slots of the top frame. It has a name if it is memory."""

    type: Type
    slots: Sequence[Slot]
    name: str = ""
    # Whether to show what the pointers in it lead to, and whether those locals escape for good.
    is_followed: bool = True
    is_kept: bool = True


@record
class Observation(Generic[V]):
    """What has been collected so far to show of one bundle. It may use the top frame's slots."""

    access: CellAccess[V]
    domain: Domain
    items: tuple[ObservedValue, ...]
    # The objects other than buffers, in the order first seen; and those whose contents are shown.
    numbered: tuple[int, ...]
    opened: frozenset[int] = frozenset()
    # Whether to follow pointers that are found in memory, and which kinds of object to open.
    goes_deep: bool = True
    matters: Callable[[ObjectKind], bool] = lambda kind: True

    @property
    def bundle(self) -> Bundle[V]:
        return self.access.bundle

    def holding(self, type: Type, values: Sequence[V | Known], name: str = "") -> Observation[V]:
        """The observation with one more value."""
        first = max(self.bundle.values, default=-1) + 1
        slots = range(first, first + len(values))
        self.bundle.write(slots, values)
        return replace(self, items=(*self.items, ObservedValue(type, slots, name, self.goes_deep)))

    def reading(
        self, id: int, type: Type, pieces: Sequence[tuple[int, Type]], name: str = ""
    ) -> Observation[V]:
        """The observation with one more value, read from these pieces of an object."""
        self.access.settle(id, pieces)
        values = [] if self.bundle.is_empty else self.access.read(id, 0, pieces)
        return self.holding(type, values, name)

    def opening(self, id: int) -> Observation[V]:
        """The observation with the contents of one more object."""
        memory, at = self.bundle.memory, id - FIRST_OBJECT
        if id in self.opened or id not in memory.objects or self.bundle.is_empty:
            return self
        object, opened = memory.objects[id], replace(self, opened=self.opened | {id})
        if at < len(self.domain.buffers):
            buffer = self.domain.buffers[at]
            declared, form, name = buffer.type, memory.forms[id], buffer.label
        elif self.matters(object.kind) and id not in dict(self._strings):
            declared = form = self._form_of_local(object.size)
            name = f"{object.name.removeprefix('%')}[]"
        else:
            return opened
        # A dead stack object holds poison, so that it may as well be alive in the target.
        if id not in memory.alive and object.kind is not ObjectKind.STACK:
            return opened.holding(FREED, [], name)
        return opened.reading(id, form, pieces_of_input(declared, form, self.access.layout), name)

    def _form_of_local(self, size: int) -> Type:
        """The type as which a local is shown. Both sides must get the same one."""
        element = self.domain.local_element
        element = element if size % store_size(element) == 0 else I8
        if size > MAX_ELEMENTS:
            raise Unrepresentable(Reason.LARGE_ESCAPE, count=MAX_ELEMENTS)
        return TensorType((size // store_size(element),), element)

    def explored(self, done: int = 0) -> Iterator[Observation[V]]:
        """Follows every pointer after the first `done`, opening what it leads to.

        Where a pointer leads to different objects in different executions, the bundle is parted.
        """
        current = self
        while not current.bundle.is_empty and done < len(pointers := current._pointers):
            (item, slot), done = pointers[done], done + 1
            value = current.bundle.values[slot]
            if isinstance(value, Known):
                current = current._follow(item, value.number)
            elif current._has_locals or (item.is_followed and current._has_unopened_buffers):
                plain, rest = current.bundle.split_plain(value)
                yield from current._of(rest).explored(done)
                parts = [] if plain.is_empty else plain.by_number(plain.spread(plain.values[slot]))
                for known, part in parts:
                    part.values[slot] = known
                    yield from current._of(part).explored(done - 1)
                return
        if not current.bundle.is_empty:
            yield current

    def _of(self, bundle: Bundle[V]) -> Observation[V]:
        return replace(self, access=self.access.of(bundle))

    @property
    def _pointers(self) -> list[tuple[ObservedValue, Slot]]:
        return [
            (item, slot)
            for item in self.items
            for leaf, slot in zip(shown_types(item.type), item.slots, strict=True)
            if leaf == OBJECT
        ]

    @property
    def _first(self) -> int:
        return FIRST_OBJECT + len(self.domain.buffers)

    @property
    def _has_locals(self) -> bool:
        return len(self.bundle.memory.objects) > len(self.domain.buffers)

    @property
    def _has_unopened_buffers(self) -> bool:
        return len(self.opened) < len(self.domain.buffers)

    def _follow(self, item: ObservedValue, id: int) -> Observation[V]:
        """Numbers the object that a pointer leads to, and opens it if it may be read."""
        memory, current = self.bundle.memory, self
        if id >= self._first and id in memory.objects and id not in dict(self._strings):
            if id not in self.numbered:
                current = replace(self, numbered=(*self.numbered, id))
            if item.is_kept and id in memory.locals and id not in memory.escaped:
                memory.escaped += (id,)
        try:
            return current.opening(id) if item.is_followed else current
        except Unrepresentable as why:
            self.access.give_up(why)
            return current

    @property
    def _strings(self) -> _Renumbering:
        """String literals are known by their text, and numbered in the domain's order."""
        module, strings = module_of(self.access.op), self.domain.strings
        ids = self.bundle.memory.globals.items() if strings else ()
        texts = ((id, text_of(module.globals[name])) for name, id in ids if name in module.globals)
        return tuple((id, self._first + strings.index(t)) for id, t in texts if t in strings)

    def shown(self) -> tuple[list[Slot], Outline]:
        """The slots to show, with their pointers renumbered, and how to read them."""
        bundle, domain = self.bundle, self.domain
        first = self._first + len(domain.strings)
        renumbering = (*self._strings, *((id, first + n) for n, id in enumerate(self.numbered)))
        for _, slot in self._pointers:
            if not bundle.is_empty:
                self._renumber(slot, renumbering)
        locals = (bundle.memory.objects[id] for id in self.numbered)
        names = [(quoted(text), 1) for text in domain.strings]
        step = store_size(domain.local_element)
        names += [(o.name.removeprefix("%"), 1 if o.size % step else step) for o in locals]
        addresses = Addresses((*addresses_in(domain.buffers).buffers, *names))
        items = sorted(self.items, key=lambda item: bool(item.name))
        labels = tuple(item.name for item in items if item.name)
        slots = [slot for item in items for slot in item.slots]
        return slots, Outline(tuple(item.type for item in items), labels, addresses)

    def _renumber(self, slot: Slot, renumbering: _Renumbering) -> None:
        last = self._first - 1

        def meaning(flow: Flow, pointer: SymbolicValue) -> list[SymbolicValue]:
            (is_lost,) = flow.compute(_is_private, [pointer], I1, last=last, known=renumbering)
            flow.give_up_if(is_lost, "an undefined pointer that may lead to a local is given away")
            (is_undef,) = flow.compute(_is_undef, [pointer], I1)
            any_object = flow.constant(IntegerType(OBJECT.width), "undef")
            object = flow.parts(pointer)[0]
            if renumbering:
                (object,) = flow.compute(_renumbered, [object], OBJECT, known=renumbering)
            return [flow.select(is_undef, any_object, object)]

        if object := self.access.run(meaning, (POINTER, self.bundle.held([slot, slot + 1]))):
            self.bundle.write([slot], object)


def _renumbered(m: Machine, which: Bits, *, known: _Renumbering) -> Bits:
    shown = which
    for old, new in known:
        shown = choose(which == old, which.like(new), shown)
    return shown


def _is_private(m: Machine, which: Bits, offset: Bits, *, last: int, known: _Renumbering) -> Bits:
    return reduce(and_, (which != id for id, _ in known), which > last)


def _is_undef(m: Machine, which: Bits, offset: Bits) -> Bits:
    return which == ANY
