"""The objects that memory is made of, and what a meaning may ask about them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from ukernel.semantics.algebra import INTS
from ukernel.semantics.bits import Bits, choose

# The object of a null pointer, and of any other that is a mere number.
NULL = 0
# The object of a pointer that was made from a number. It takes that of the address when it is used.
WILD = 1
# The object of an undef pointer, which each use may take for any other.
ANY = 2
FIRST_OBJECT = 3

# What each byte holds, where nothing was stored.
Filler = int | Literal["undef", "poison"]


class ObjectKind(Enum):
    NONE = "no object"
    STACK = "stack"
    HEAP = "heap"
    GLOBAL = "global"
    CONSTANT = "constant"
    # What a pointer or memref argument refers to. It may be freed, as if it were on the heap.
    ARGUMENT = "caller"
    # The elements of a tensor, which never change once they are made.
    TENSOR = "tensor"


@dataclass(frozen=True)
class Object:
    """What never changes about an object. `name` is how the user knows it, such as %a or @g."""

    name: str
    kind: ObjectKind
    size: int
    align: int
    # Unless the input says where it lies, this is only one of the places where it may.
    address: int = 0
    is_placed: bool = False
    # A byte that another thread is reading.
    contended: int | None = None


def usual_address(id: int) -> int:
    """Objects lie far apart, unless an input says otherwise."""
    return (id - 1) % 0xFFFF + 1 << 48


def heap_alignment(size: int) -> int:
    """A heap object is aligned for whatever fits in it."""
    return min(16, 1 << max(size, 1).bit_length() - 1)


class Objects(ABC):
    """The objects as they are when a step runs. `which` is the first half of a pointer."""

    @abstractmethod
    def size(self, which: Bits) -> Bits: ...

    @abstractmethod
    def is_alive(self, which: Bits) -> Bits: ...

    @abstractmethod
    def is_a(self, which: Bits, *kinds: ObjectKind) -> Bits: ...

    @abstractmethod
    def is_aligned(self, which: Bits, offset: Bits, align: int) -> Bits: ...

    @abstractmethod
    def is_contended(self, which: Bits, offset: Bits, size: Bits) -> Bits:
        """Whether another thread is reading one of these bytes, so that a write would race."""

    @abstractmethod
    def address(self, which: Bits) -> Bits:
        """Where the object begins; 0 if there is none."""

    @abstractmethod
    def is_placed(self, which: Bits) -> Bits:
        """Whether `address` covers all the places where it may lie, and not just one."""

    @abstractmethod
    def locate(self, address: Bits, *, only_exposed: bool) -> tuple[Bits, Bits]:
        """The live object that has a byte at the address, or else NULL; and the offset in it."""


_NOTHING = Object("nothing", ObjectKind.NONE, 0, 1 << 32, is_placed=True)


@dataclass(frozen=True)
class KnownObjects(Objects):
    known: Mapping[int, Object] = field(default_factory=dict)
    alive: Container[int] = ()
    # The locals that a number may lead to.
    exposed: Container[int] = ()
    # Whether the input says where all of the caller's objects lie.
    has_placed_all: bool = False

    def size(self, which: Bits) -> Bits:
        return self._ask(which, 64, lambda _, object: object.size)

    def is_alive(self, which: Bits) -> Bits:
        return self._ask(which, 1, lambda id, _: id in self.alive)

    def is_a(self, which: Bits, *kinds: ObjectKind) -> Bits:
        return self._ask(which, 1, lambda _, object: object.kind in kinds)

    def is_aligned(self, which: Bits, offset: Bits, align: int) -> Bits:
        """One that is not placed has just the alignment that it asks for."""
        start = self._ask(which, 64, lambda _, object: object.address * object.is_placed)
        is_sure = self._ask(which, 1, lambda _, object: object.is_placed or object.align >= align)
        return is_sure & ((start + offset) & (align - 1) == 0)

    def is_contended(self, which: Bits, offset: Bits, size: Bits) -> Bits:
        found = size != size
        for id, object in self.known.items():
            if object.contended is not None:
                found |= (which == id) & (offset.like(object.contended) - offset < size)
        return found

    def address(self, which: Bits) -> Bits:
        return self._ask(which, 64, lambda _, object: object.address)

    def is_placed(self, which: Bits) -> Bits:
        is_placed = self._ask(which, 1, lambda _, object: object.is_placed)
        return is_placed if self.has_placed_all else is_placed & (which != WILD)

    def locate(self, address: Bits, *, only_exposed: bool) -> tuple[Bits, Bits]:
        found = address.resize(32) & NULL
        for id, object in self.known.items():
            is_local = object.kind in (ObjectKind.STACK, ObjectKind.HEAP)
            if id in self.alive and not (only_exposed and is_local and id not in self.exposed):
                found = choose(address - object.address < object.size, found.like(id), found)
        return found, address - self.address(found)

    def _ask(self, which: Bits, width: int, question: Callable[[int, Object], int]) -> Bits:
        if which.algebra is INTS:
            return Bits(INTS, width, int(question(which.raw, self.known.get(which.raw, _NOTHING))))
        usual = int(question(NULL, _NOTHING))
        answer = (which.resize(width) & 0) + usual
        for id, object in self.known.items():
            if (own := int(question(id, object))) != usual:
                answer = choose(which == id, answer.like(own), answer)
        return answer


NO_OBJECTS = KnownObjects()
