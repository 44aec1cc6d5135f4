"""What the meanings of C's functions are written with: a call, and loops over its strings."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from ukernel.analysis.values.indifference import Group, is_indifferent
from ukernel.ir.nodes import Constant
from ukernel.ir.target.c_library import STREAMS, LibraryCall, constant_string
from ukernel.ir.target.c_scanning import pack
from ukernel.ir.types import I1, I8, I32, I64, POINTER, IntegerType, Type, leaf_widths
from ukernel.semantics import formulas, steps
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, LoopBuilder, SymbolicValue, slots_of
from ukernel.semantics.machine import Machine, NumberFunction
from ukernel.semantics.memory import access
from ukernel.semantics.memory.addresses import with_object
from ukernel.semantics.objects import NULL, WILD

V = SymbolicValue
Meaning = TypeVar("Meaning", bound=Callable[..., V | None])
MEANINGS: dict[str, Callable[..., V | None]] = {}

# A function that parses a string sees so many of its bytes.
LONGEST_PARSED = 256
_FEW_TRIPS = 64
_INT_MAX = 2**31 - 1

# The results that C lets a function give in place of each other.
SAME_SIGN: Sequence[Group] = [[(-_INT_MAX, -1)], [(1, _INT_MAX)]]
ANY_BUT_ZERO: Sequence[Group] = [[(-_INT_MAX, -1), (1, _INT_MAX)]]
ANY_POSITIVE: Sequence[Group] = [[(1, _INT_MAX)]]
NOT_NEGATIVE: Sequence[Group] = [[(0, _INT_MAX)]]


def defines(names: str) -> Callable[[Meaning], Meaning]:
    """Declares the meaning of some functions. It takes a `Call`, and then their arguments."""

    def register(meaning: Meaning) -> Meaning:
        MEANINGS.update(dict.fromkeys(names.split(), meaning))
        return meaning

    return register


@dataclass
class Call:
    """One call, while its steps are written. Sizes and indices are i64."""

    flow: Flow
    site: LibraryCall
    arguments: Sequence[V]

    def __post_init__(self) -> None:
        # The numbers that are known already. A loop with a small bound needs no induction.
        pairs = zip(self.arguments, self.site.op.operands, strict=True)
        self.constants = {own: each.number for own, each in pairs if isinstance(each, Constant)}

    @property
    def name(self) -> str:
        return self.site.name

    def argument(self, kind: str) -> V | None:
        """The first of a kind, such as "room"."""
        pairs = zip(self.site.kinds, self.arguments, strict=True)
        return next((argument for own, argument in pairs if own == kind), None)

    def constant_text(self, pointer: V) -> str | None:
        """The string that an argument points to, if it is a literal."""
        for argument, operand in zip(self.arguments, self.site.op.operands, strict=True):
            if argument is pointer and (text := constant_string(operand, self.site.op)):
                return text[:-1].decode("latin-1")
        return None

    # Numbers

    def number(self, number: int, type: Type = I64) -> V:
        value = self.flow.number(number, type)
        self.constants[value] = number % (1 << 64)
        return value

    def compute(self, type: Type, function: NumberFunction, *operands: V, **flags: Hashable) -> V:
        return self.flow.compute(function, operands, type, **flags)[0]

    def test(self, function: NumberFunction, *operands: V) -> V:
        return self.compute(I1, function, *operands)

    def add(self, a: V, b: V | int) -> V:
        if isinstance(b, int) and a in self.constants:
            return self.number(self.constants[a] + b, a.type)
        if isinstance(b, int):
            return self.compute(a.type, formulas.plus, a, number=b)
        return self.compute(a.type, lambda m, a, b: a + b, a, b)

    def subtract(self, a: V, b: V) -> V:
        return self.compute(a.type, lambda m, a, b: a - b, a, b)

    def least(self, a: V, b: V) -> V:
        if a in self.constants and b in self.constants:
            return min(a, b, key=self.constants.__getitem__)
        return self.compute(a.type, formulas.unsigned_min, a, b)

    def resize(self, number: V, type: Type, *, signed: bool = False) -> V:
        return (
            number if number.type == type else self.compute(type, _resized, number, signed=signed)
        )

    def in_python(
        self, function: Callable[..., Sequence[int]], given: Sequence[V], *types: Type
    ) -> list[V]:
        """Applies a function of ints. For that the executions are split by each of the numbers."""
        pinned = list(map(self.flow.pin, given))
        widths = tuple(width for type in types for width in leaf_widths(type))
        return self.flow.compute(_on_ints, pinned, *types, applied=function, widths=widths)

    def unspecified(self, usual: V, groups: Sequence[Group]) -> V:
        """The result `usual`, or any other int of its group.

        Nearly always the program only tests it, and there is no need to try each.
        """
        entry = self.flow.outermost
        if all(is_indifferent(self.site.op.result, group, entry) for group in groups):
            return usual
        spans = tuple(map(tuple, groups))
        other = self.flow.freeze(self.compute(I32, _open_if_in_a_group, usual, groups=spans))
        return self.compute(I32, _if_of_its_group, usual, other, groups=spans)

    # Loops

    @contextmanager
    def counting(self, *carried: V, limits: Sequence[V | None] = ()) -> Iterator[LoopBuilder]:
        """A loop whose first value is an index. It ends at the least limit, if not before."""
        with self.flow.loop(self.number(0), *carried) as loop:
            # The program's own comparison may never return.
            loop.head.is_finite = "compare" not in self.site.kinds
            for limit in filter(None, limits):
                loop.leave_unless(self.test(_is_below, loop.values[0], limit))
                loop.head.is_bounded |= self.constants.get(limit, _FEW_TRIPS + 1) <= _FEW_TRIPS
            yield loop

    def first(self, is_it: Callable[[V], V], limit: V | None = None) -> V:
        """The least index for which a test holds, or else the limit."""
        with self.counting(limits=[limit]) as loop:
            (index,) = loop.values
            loop.leave_unless(self.test(lambda m, bit: ~bit, is_it(index)))
            loop.repeat(self.add(index, 1))
        return index

    @contextmanager
    def each(self, count: V) -> Iterator[V]:
        """A loop over the indices below a count."""
        with self.counting(limits=[count]) as loop:
            (index,) = loop.values
            yield index
            loop.repeat(self.add(index, 1))

    # Pointers

    def at(self, pointer: V, index: V) -> V:
        which, offset = self.flow.parts(pointer)
        return self.flow.assemble(POINTER, [which, self.add(offset, index)])

    def null(self) -> V:
        return self.flow.constant(POINTER, 0)

    def is_null(self, pointer: V) -> V:
        return self.test(lambda m, which, offset: (which == NULL) & (offset == 0), pointer)

    def at_if(self, is_found: V, pointer: V, index: V) -> V:
        return self.flow.select(is_found, self.at(pointer, index), self.null())

    def is_stream(self, file: V, names: Sequence[str]) -> V:
        numbers = tuple(STREAMS.index(name) + 1 for name in names)
        return self.compute(I1, _is_stream, file, numbers=numbers)

    def require_stream(self, file: V, names: Sequence[str]) -> None:
        """A FILE pointer must stand for one of these."""
        self.flow.ub_if(self.is_null(file), f"{self.name} is given a null stream")
        reason = f"{self.name} is given a stream other than {' or '.join(names)}"
        self.flow.give_up_if(self.test(is_zero, self.is_stream(file, names)), reason)

    # Memory

    def require(self, pointer: V, size: V, *, writes: bool = False) -> V:
        """UB unless so many bytes may be accessed. Gives the pointer, as an access needs it."""
        through = [
            at for at, each in enumerate(self.arguments) if each.slots[:1] == pointer.slots[:1]
        ]
        pointer = with_object(self.flow, pointer)
        if writes and (room := self.argument("room")):
            end = self.add(
                self.subtract(*(self.flow.parts(p)[1] for p in (pointer, self.arguments[0]))), size
            )
            self.require_room(end, room)
        with self.flow.tied():
            self.flow.compute(_accessible, [pointer, size], name=self.name, writes=writes)
        self.flow.note_access(through, pointer, size, writes=writes)
        return pointer

    def require_room(self, size: V, room: V) -> None:
        fits = self.test(lambda m, size, room: size <= room, size, room)
        self.flow.abort_unless(fits, "buffer overflow detected")

    def require_apart(self, to: V, size: V, source: V, source_size: V) -> None:
        self.flow.compute(_apart, [to, size, source, source_size], name=self.name)

    def load(self, pointer: V, index: V, type: IntegerType = I8) -> V:
        """A plain number, from so many bytes behind the pointer."""
        value = self._read(pointer, index, type)
        self.flow.require_number(value, f"{self.name} reads a byte that is {{}}")
        return value

    def _read(self, pointer: V, index: V, type: IntegerType) -> V:
        pointer = self.require(self.at(pointer, index), self.number(type.width // 8))
        return access.read(self.flow, pointer, type)

    def store(self, value: V, pointer: V) -> None:
        size = self.number(access.layout_of(self.flow).stored_size_of(value.type))
        access.write(self.flow, value, self.require(pointer, size, writes=True))

    def move(self, to: V, source: V, size: V) -> None:
        with self.flow.only_if(self.test(formulas.is_nonzero, size)):
            source, to = self.require(source, size), self.require(to, size, writes=True)
            self.flow.write(steps.Move(self.flow.current, slots_of([to, source, size]), ()))

    def fill(self, to: V, byte: V, size: V) -> None:
        with self.flow.only_if(self.test(formulas.is_nonzero, size)):
            to = self.require(to, size, writes=True)
            self.flow.write(steps.Fill(self.flow.current, slots_of([to, size, byte]), ()))

    def length(self, string: V, limit: V | None = None) -> V:
        """The bytes before the first zero. It reads no further than that, nor than the limit."""
        if (text := self.constant_text(string)) is not None:
            return self.least(self.number(len(text)), limit) if limit else self.number(len(text))
        return self.first(lambda at: self.is_end(string, at), limit)

    def is_end(self, string: V, index: V, type: IntegerType = I8) -> V:
        """An undefined byte that cannot be zero will do, as in a loop that becomes strlen."""
        is_it = self.test(is_zero, self._read(string, index, type))
        self.flow.require_number(is_it, f"{self.name} reads a byte that is {{}}")
        return is_it

    def bytes_read(self, length: V, limit: V | None) -> V:
        """To find the length takes the zero too, unless the limit comes first."""
        return self.least(self.add(length, 1), limit) if limit else self.add(length, 1)

    def size_if_literal(self, string: V) -> V | None:
        """With its zero."""
        text = self.constant_text(string)
        return None if text is None else self.number(len(text) + 1)

    def packed(self, string: V, most: int = LONGEST_PARSED) -> V:
        """A string as one wide number, as `pack` makes it. Bytes past `most` are lost."""
        type = IntegerType(8 * most)
        if (text := self.constant_text(string)) is not None:
            return self.number(pack(text[:most]), type)
        with self.counting(self.number(0, type)) as loop:
            index, whole = loop.values
            byte = self.load(string, index)
            loop.leave_unless(self.test(formulas.is_nonzero, byte))
            loop.repeat(self.add(index, 1), self.compute(type, _with_byte, whole, index, byte))
        return whole


def _is_below(m: Machine, index: Bits, limit: Bits) -> Bits:
    return index < limit


def is_zero(m: Machine, number: Bits) -> Bits:
    return number == 0


def _with_byte(m: Machine, whole: Bits, index: Bits, byte: Bits) -> Bits:
    return choose(index < whole.width // 8, whole << 8 | byte.resize(whole.width), whole)


def _resized(m: Machine, number: Bits, *, signed: bool) -> Bits:
    return number.signed_resize(m.result_width) if signed else number.resize(m.result_width)


def _on_ints(
    m: Machine, *given: Bits, applied: Callable[..., Sequence[int]], widths: Sequence[int]
) -> tuple[Bits, ...]:
    """The operands are pinned, so each is a Python int."""
    results = zip(applied(*(each.raw for each in given)), widths, strict=True)
    return tuple(Bits(given[0].algebra, width, n % (1 << width)) for n, width in results)


def _is_stream(m: Machine, which: Bits, offset: Bits, *, numbers: Sequence[int]) -> Bits:
    return (which <= WILD) & (offset >= min(numbers)) & (offset <= max(numbers))


def _accessible(
    m: Machine, which: Bits, offset: Bits, size: Bits, *, name: str, writes: bool
) -> tuple[()]:
    verb = "writes" if writes else "reads"
    access.require_object(m, which, f"a {verb[:-1]} by {name}", writes)
    m.ub_if(~m.objects.is_alive(which), f"{name} {verb} stack memory outside its lifetime")
    inside = access.is_inside(m, which, offset, size)
    m.ub_if(~inside, f"{name} {verb} outside the bounds of an object")
    if writes:
        access.require_uncontended(m, inside, which, offset, size, f"a write by {name}")
    return ()


def _apart(m: Machine, *operands: Bits, name: str) -> tuple[()]:
    which, offset, size, other, start, other_size = operands
    meet = (start - offset < size) | (offset - start < other_size)
    are_some = (size != 0) & (other_size != 0) & (which != NULL)
    m.ub_if((which == other) & meet & are_some, f"{name} copies between bytes that overlap")
    return ()


def _is_in(number: Bits, group: Group) -> Bits:
    found = number != number
    for low, high in group:
        found |= number - low <= high - low
    return found


def _open_if_in_a_group(m: Machine, usual: Bits, *, groups: Sequence[Group]) -> Bits:
    m.poison_if(_is_in(usual, [span for each in groups for span in each]), "C leaves it open")
    return usual


def _if_of_its_group(m: Machine, usual: Bits, other: Bits, *, groups: Sequence[Group]) -> Bits:
    result = usual
    for group in groups:
        result = choose(_is_in(usual, group) & _is_in(other, group), other, result)
    return result
