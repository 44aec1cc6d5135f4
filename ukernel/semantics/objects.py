"""The objects that memory is made of, and what a meaning may ask about them.

A pointer is two numbers: its object, which is its provenance, and an offset in bytes. Meanings call
the first `which`. Three values of it stand for no real object.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping
from dataclasses import field
from enum import Enum
from typing import Literal

from ukernel.records import record
from ukernel.semantics.algebra import INTS
from ukernel.semantics.bits import Bits, choose

# The object of a null pointer, and of any other that is a mere number.
NULL = 0
# The object of a pointer that was made from a number: a wildcard. The offset is its address, and
# the object there is looked up when the pointer is used.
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


@record
class Object:
    """What never changes about an object. `name` is how the user knows it, such as %a or @g."""

    name: str
    kind: ObjectKind
    size: int
    align: int
    # If it `is_placed`, the input fixes this address. Otherwise it is one of many possible.
    address: int = 0
    is_placed: bool = False
    # The offset of a byte that another thread is reading. It shows that a new store is a race.
    contended: int | None = None


def usual_address(id: int) -> int:
    """Objects lie far apart, unless an input says otherwise."""
    return (id - 1) % 0xFFFF + 1 << 48


def heap_alignment(size: int) -> int:
    """A heap object is aligned for whatever fits in it."""
    return min(16, 1 << max(size, 1).bit_length() - 1)


class Objects(ABC):
    """The state of the objects when a step runs. Each engine has its own implementation."""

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
        """Whether `address` is the only one that this input allows, and not just an example."""

    @abstractmethod
    def locate(self, address: Bits, *, only_exposed: bool) -> tuple[Bits, Bits]:
        """The live object that has a byte at the address, or else NULL; and the offset in it."""


_NOTHING = Object("nothing", ObjectKind.NONE, 0, 1 << 32, is_placed=True)


@record
class KnownObjects(Objects):
    """Objects whose sizes and addresses are Python ints, as in a run on concrete inputs."""

    known: Mapping[int, Object] = field(default_factory=dict)
    alive: Container[int] = ()
    # The locals that `inttoptr` may give a pointer into.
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
        """An object that is not placed is taken to have no more alignment than it asks for."""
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
        """The answer for the object `which`. If that is symbolic, choose among all objects."""
        if which.algebra is INTS:
            return Bits(INTS, width, int(question(which.raw, self.known.get(which.raw, _NOTHING))))
        usual = int(question(NULL, _NOTHING))
        answer = (which.resize(width) & 0) + usual
        for id, object in self.known.items():
            if (own := int(question(id, object))) != usual:
                answer = choose(which == id, answer.like(own), answer)
        return answer


NO_OBJECTS = KnownObjects()
