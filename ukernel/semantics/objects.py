"""The objects that memory is made of, and what a meaning may ask about them."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from dataclasses import field
from enum import Enum
from typing import Literal

from ukernel.ir.records import record
from ukernel.semantics.bits import INTS, Bits, choose

# The object of a null pointer, and of any other that is a mere number.
NULL = 0
# The object of an undef pointer, which each use may take for any other.
ANY = 1
FIRST_OBJECT = 2

# What each byte holds, where nothing was stored.
Filler = int | Literal["undef", "poison"]


class Kind(Enum):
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
    kind: Kind
    size: int
    align: int


_NOTHING = Object("nothing", Kind.NONE, 0, 1 << 32)


@record
class Objects:
    """The objects as they are when a step runs. Each question takes the first half of a pointer."""

    known: Mapping[int, Object] = field(default_factory=dict)
    alive: Container[int] = ()

    def size(self, which: Bits) -> Bits:
        return self._ask(which, 64, lambda _, object: object.size)

    def align(self, which: Bits) -> Bits:
        return self._ask(which, 64, lambda _, object: object.align)

    def is_alive(self, which: Bits) -> Bits:
        return self._ask(which, 1, lambda id, _: id in self.alive)

    def is_a(self, which: Bits, *kinds: Kind) -> Bits:
        return self._ask(which, 1, lambda _, object: object.kind in kinds)

    def _ask(self, which: Bits, width: int, question: Callable[[int, Object], int]) -> Bits:
        if which.algebra is INTS:
            return Bits(INTS, width, int(question(which.raw, self.known.get(which.raw, _NOTHING))))
        usual = int(question(NULL, _NOTHING))
        answer = (which.resize(width) & 0) + usual
        for id, object in self.known.items():
            if (own := int(question(id, object))) != usual:
                answer = choose(which == id, answer.like(own), answer)
        return answer


NO_OBJECTS = Objects()
