"""Shadow memory: marks on bytes, by which an execution remembers what it has accessed, and how.

All the state that `noalias`, `!tbaa` and their kin need is here, but for one bit beside some
pointers. A mark is a number. The program cannot see marks, and they are no part of a behavior.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

from ukernel.attributes.callee_powers import UnknownCall
from ukernel.ir.types import I1, I64, POINTER
from ukernel.semantics import formulas, steps
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.memory.offsets import advance

Mark = int


@dataclass(eq=False, repr=False)
class Shadowing(steps.Concrete):
    """A step on shadow memory."""


@dataclass(eq=False, repr=False)
class SetMark(Shadowing):
    """Reads a pointer, a number of bytes and a bit. If that is 1, the bytes gain or lose a mark."""

    needs = 4
    mark: Mark
    is_set: bool
    align: int


@dataclass(eq=False, repr=False)
class FindMark(Shadowing):
    """Reads the same. Writes whether the bit is 1, and one of the bytes has one of the marks."""

    needs = 4
    marks: frozenset[Mark]
    align: int
    # To find one is UB, and nothing else depends on the answer.
    is_clash: bool


@dataclass(eq=False, repr=False)
class Forget(Shadowing):
    """No byte has these marks from now on."""

    needs = 0
    marks: frozenset[Mark]


@dataclass(frozen=True)
class Exclusion:
    """The marks that an unknown callee's accesses leave, and those that they must not meet."""

    read: Mark
    written: Mark
    rival_read: Mark
    rival_written: Mark
    reason: str
    # A callee that has a pointer based on a `noalias` argument chooses, for each byte, whether to
    # use it. This is the argument's place, and the choice to which the exclusion applies.
    way: tuple[int, bool] | None = None


@dataclass(eq=False, repr=False)
class WatchedCall(UnknownCall):
    exclusions: tuple[Exclusion, ...]

    @property
    def certain(self) -> list[Exclusion]:
        return [each for each in self.exclusions if each.way is None]


@dataclass(frozen=True)
class ByteRange:
    """Some bytes, if `counts` is 1. Each part must be a plain number."""

    pointer: SymbolicValue
    size: SymbolicValue
    counts: SymbolicValue
    # What the address is known to be a multiple of.
    align: int = 1

    @property
    def slots(self) -> steps.Slots:
        return slots_of([self.pointer, self.size, self.counts])


def set_mark(flow: Flow, span: ByteRange, mark: Mark, *, is_set: bool = True) -> None:
    flow.write(SetMark(flow.current, span.slots, (), mark, is_set, span.align))


def has_mark(
    flow: Flow, span: ByteRange, marks: Iterable[Mark], *, is_clash: bool = False
) -> SymbolicValue:
    found, wanted = flow.fresh(I1), frozenset(marks)
    flow.write(FindMark(flow.current, span.slots, found.slots, wanted, span.align, is_clash))
    return found


def forget(flow: Flow, marks: Iterable[Mark]) -> None:
    if marks := frozenset(marks):
        flow.write(Forget(flow.current, (), (), marks))


# A flag carries a bit from one function to another. It is a mark on the byte at null.


def set_flag(flow: Flow, mark: Mark, bit: SymbolicValue) -> None:
    forget(flow, [mark])
    set_mark(flow, _at_null(flow, bit), mark)


def flag(flow: Flow, mark: Mark) -> SymbolicValue:
    return has_mark(flow, _at_null(flow, flow.number(1, I1)), [mark])


def _at_null(flow: Flow, counts: SymbolicValue) -> ByteRange:
    return ByteRange(flow.constant(POINTER, 0), flow.number(1, I64), counts)


# For building spans


def all_of(flow: Flow, *bits: SymbolicValue) -> SymbolicValue:
    return reduce(lambda a, b: flow.compute(formulas.bitwise_and, [a, b], I1)[0], bits)


def negated(flow: Flow, bit: SymbolicValue) -> SymbolicValue:
    return flow.compute(formulas.are_equal, [bit, flow.number(0, I1)], I1)[0]


def moved(flow: Flow, pointer: SymbolicValue, offset: int) -> SymbolicValue:
    return advance(flow, pointer, [(flow.number(offset, I64), 1)])
