"""Shadow memory, as in the sanitizers: marks by which an execution remembers its accesses.

`noalias`, `!tbaa` and their kin keep all their state here, but for the bits of provenance_bits.py.
A mark is a small number. The program cannot see marks, and they are no part of a behavior.
"""

from collections.abc import Iterable
from functools import reduce

from ukernel.attributes.callee_powers import UnknownCall
from ukernel.ir.types import I1, I64, POINTER
from ukernel.records import mutable, record
from ukernel.semantics import formulas, steps
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.memory.offsets import advance

Mark = int


class Shadowing(steps.Concrete):
    """A step on shadow memory."""


@mutable
class SetMark(Shadowing):
    """Reads a ByteRange. If that counts, its bytes gain the mark, or else lose it."""

    needs = 4
    mark: Mark
    is_set: bool
    align: int


@mutable
class FindMark(Shadowing):
    """Reads a ByteRange. Writes whether that counts, and has a byte with one of the marks."""

    needs = 4
    marks: frozenset[Mark]
    align: int
    # To find one is UB, and nothing else depends on the answer.
    is_clash: bool


@mutable
class Forget(Shadowing):
    """No byte has these marks from now on."""

    needs = 0
    marks: frozenset[Mark]


@mutable
class CopyMarks(Shadowing):
    """Each byte that has the mark `old` gains the mark `new`."""

    needs = 0
    old: Mark
    new: Mark


@record
class Exclusion:
    """The marks that an unknown callee's accesses leave, and the rival marks that they avoid.

    It is UB, for this `reason`, if a read finds `rival_written`, or a write finds either rival.
    """

    read: Mark
    written: Mark
    rival_read: Mark
    rival_written: Mark
    reason: str
    # A callee that has a pointer based on a `noalias` argument may access each byte through that
    # pointer or through another. This is the argument's number, and whether the exclusion is for
    # the accesses through it.
    way: tuple[int, bool] | None = None


@mutable
class WatchedCall(UnknownCall):
    """A call to an unknown function, whose accesses are subject to its caller's promises."""

    exclusions: tuple[Exclusion, ...]

    @property
    def certain(self) -> list[Exclusion]:
        """The exclusions that apply whichever pointer the callee uses."""
        return [each for each in self.exclusions if each.way is None]


@record
class ByteRange:
    """`size` bytes from a pointer on, or none if the bit `counts` is 0. All plain numbers."""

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


def copy_marks(flow: Flow, old: Mark, new: Mark) -> None:
    flow.write(CopyMarks(flow.current, (), (), old, new))


# A flag carries a bit from one function to another. It is a mark on the byte at null.


def set_flag(flow: Flow, mark: Mark, bit: SymbolicValue) -> None:
    forget(flow, [mark])
    set_mark(flow, _at_null(flow, bit), mark)


def flag(flow: Flow, mark: Mark) -> SymbolicValue:
    return has_mark(flow, _at_null(flow, flow.number(1, I1)), [mark])


def _at_null(flow: Flow, counts: SymbolicValue) -> ByteRange:
    return ByteRange(flow.constant(POINTER, 0), flow.number(1, I64), counts)


# For building ranges


def all_of(flow: Flow, *bits: SymbolicValue) -> SymbolicValue:
    return reduce(lambda a, b: flow.compute(formulas.bitwise_and, [a, b], I1)[0], bits)


def negated(flow: Flow, bit: SymbolicValue) -> SymbolicValue:
    return flow.compute(formulas.are_equal, [bit, flow.number(0, I1)], I1)[0]


def moved(flow: Flow, pointer: SymbolicValue, offset: int) -> SymbolicValue:
    return advance(flow, pointer, [(flow.number(offset, I64), 1)])
