"""Other ways in which a caller may lay out the memory behind pointer arguments.

The default domain has short, aligned, writable buffers, so that all of it can be covered. These
are too many to cover, and are only searched for a counterexample.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, product

from ukernel.analysis.extents import (
    Extent,
    compared_and_used,
    compared_constants,
    extent_of,
    strides_newly_bounded,
)
from ukernel.analysis.graph import control_flow, reverse_postorder, strong_components
from ukernel.analysis.origins import Origins
from ukernel.ir.nodes import Function
from ukernel.ir.types import (
    I8,
    POINTER,
    ArrayType,
    IntegerType,
    MemRefType,
    TensorType,
    element_of,
    leaf_types,
)
from ukernel.semantics.arguments import Argument, Box, Compound, poison_for
from ukernel.semantics.attributes import calls_in, reachable_functions
from ukernel.semantics.buffers import Buffer, address_in, addresses_in
from ukernel.semantics.inputs import Domain
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Poison, shown_types

_LONGEST = 1024
# Elements on either side of a pointer whose index varies: a few, then all that an i8 can count.
_MARGINS = [(0, 16), (130, 260)]
_TERABYTE = 1 << 40
# Indices that a cut to a narrower type, or an extension of the wrong kind, would change.
_FAR = (1, 1 << 15, 1 << 16, 1 << 31, 1 << 32)
_MOST_ENDS, _MOST_OFFSETS = 6, 24


class Arrangements:
    def __init__(self, domain: Domain, source: Function, target: Function) -> None:
        assert source.module is not None
        self._domain, self._module = domain, source.module
        self._arguments = {argument.name: argument for argument in domain.arguments}
        typed = zip(domain.parameters, source.argument_types, strict=True)
        roots: dict[str, int | str] = {n: at for at, (n, t) in enumerate(typed) if t == POINTER}
        self._pointees = [buffer for buffer in domain.buffers if buffer.name in roots]
        roots |= {buffer.name: buffer.symbol for buffer in domain.buffers if buffer.symbol}
        self._analyses = [Origins(source), Origins(target)] if roots else []
        self._extents = {name: extent_of(self._analyses, root) for name, root in roots.items()}
        self._newly_bounded = {
            b.name: strides_newly_bounded(self._analyses[0], self._analyses[1], roots[b.name])
            for b in self._pointees
        }

    def domains(self) -> Iterator[Domain]:
        """The plainest first."""
        kinds = self._tight, self._outside, self._askew, self._overlapping, self._read_only
        for kind, buffer in product(kinds, self._pointees):
            yield from filter(None, kind(buffer))
        yield from filter(None, chain(self._in_bytes(), self._long(), self._vast()))

    def doubt(self, is_always_ub: bool) -> str | None:
        """Why it says too little that neither these nor the default domain have a fault."""
        for buffer in self._pointees:
            if self._room(buffer) > _LONGEST * buffer.step:
                return f"the code reaches too far from %{buffer.name} to try a buffer that long"
            if is_always_ub and self._extents[buffer.name].is_open:
                return f"the source may need a longer buffer behind %{buffer.name} than was tried"
            if self._newly_bounded[buffer.name]:
                outside = f"%{buffer.name} may lie outside its buffer"
                return f"{outside}, where an inbounds that the source lacks would give poison"
        for buffer in self._domain.buffers:
            if self._may_be_larger(buffer):
                return f"the definition of {buffer.name} may be larger than its declaration says"
        for origins in self._analyses:
            for one, other in compared_and_used(origins):
                equal = f"{one} and {other} may be equal though they belong to different objects"
                return f"{equal}, which was not tried"
            for symbol, argument in compared_constants(origins):
                if f"@{symbol}" not in self._extents:
                    return f"{argument} may point into the constant @{symbol}, which was not tried"
        return None

    def _may_be_larger(self, buffer: Buffer) -> bool:
        """Whether the code counts on that, as it does with C's `extern int a[]`."""
        module = self._module
        if not buffer.symbol or module.globals[buffer.symbol].definitive_initializer:
            return False
        extent, size = self._extents[buffer.name], module.layout.size_of(buffer.type)
        return max(end for _, end in extent.spans) > size or (extent.is_open and not size)

    def _tight(self, buffer: Buffer) -> Iterator[Domain | None]:
        """The buffer begins or ends just where one of the uses does, even if the pointer is then
        outside it."""
        spans, home = self._extents[buffer.name].spans, self._home(buffer)
        offsets = [home, *_nearest(-start for start, _ in spans)]
        ends = sorted({end for _, end in spans if home + end > 0}, reverse=True)
        if home or ends[1:] or self._room(buffer) > buffer.reach * buffer.step:
            for end in reversed(ends[:_MOST_ENDS] or [1]):
                yield self._with({buffer.name: (buffer, offsets)}, {buffer.name: home + end})

    def _outside(self, buffer: Buffer) -> Iterator[Domain | None]:
        """The pointer lies before the start or past the end, and a variable index leads back in."""
        home = self._home(buffer)
        if strides := self._newly_bounded[buffer.name]:
            offsets = [home + at for at in _nearest(n * each for n in (-1, 2) for each in strides)]
            size = home + self._extents[buffer.name].high
            yield self._with({buffer.name: (buffer, offsets)}, {buffer.name: size})

    def _askew(self, buffer: Buffer) -> Iterator[Domain | None]:
        align = min(self._extents[buffer.name].align, _LONGEST // 2)
        if shifts := [1 << power for power in range(align.bit_length() - 1)]:
            offsets = [self._home(buffer) + shift for shift in shifts]
            size = self._room(buffer) + shifts[-1]
            yield self._with({buffer.name: (buffer, offsets)}, {buffer.name: size})

    def _overlapping(self, guest: Buffer) -> Iterator[Domain | None]:
        """The pointer lies in another buffer, so that a use of one meets a use of the other."""
        own = self._extents[guest.name]
        for host in self._domain.buffers:
            if host is guest or (other := self._extents.get(host.name)) is None:
                continue
            shifts = _nearest(a - b for a in _edges(other) for b in _edges(own))
            if host.symbol:
                yield self._with({guest.name: (host, shifts)}, {})
            elif any(shifts):
                start = _aligned(max(-other.low, -own.low - min(shifts)), other.align)
                places = {guest.name: (host, [start + shift for shift in shifts])}
                size = start + max(other.high, max(shifts) + own.high)
                yield self._with(places | {host.name: (host, [start])}, {host.name: size})

    def _in_bytes(self) -> Iterator[Domain | None]:
        """Only a part of an element may be poison, and padding holds something too."""
        row = TensorType((None,), I8)
        changed = [replace(buffer, type=row) for buffer in self._pointees if buffer.step > 1]
        for buffer in self._domain.buffers:
            if buffer.symbol and not isinstance(buffer.type, MemRefType):
                size = self._module.layout.size_of(buffer.type)
                if len(leaf_types(buffer.type)) < size <= _LONGEST:
                    changed.append(replace(buffer, type=ArrayType(size, I8)))
        if changed:
            yield self._with({}, {}, changed)

    def _read_only(self, buffer: Buffer) -> Iterator[Domain | None]:
        yield self._with({}, {}, [replace(buffer, is_read_only=True)])

    def _long(self) -> Iterator[Domain | None]:
        varied = [(b, e) for b in self._pointees if (e := self._extents[b.name]).is_open]
        for before, after in _MARGINS if varied else ():
            at = {b.name: _aligned(before * b.step - e.low, e.align) for b, e in varied}
            sizes = {b.name: at[b.name] + e.high + after * b.step for b, e in varied}
            domain = self._with({b.name: (b, [at[b.name]]) for b, _ in varied}, sizes)
            yield domain and domain.with_arguments(map(_only_numbers, domain.arguments))

    def _vast(self) -> Iterator[Domain | None]:
        """Room for an index far beyond any list of elements. A loop would never get there."""
        varied = [
            replace(b, tail=_TERABYTE) for b in self._pointees if self._extents[b.name].is_open
        ]
        functions = (function for origins in self._analyses for function in origins.functions)
        if varied and not any(map(_may_repeat, functions)):
            domain = self._with({}, {}, varied)
            yield domain and domain.with_arguments(map(_far, domain.arguments))
            yield domain

    def _home(self, buffer: Buffer) -> int:
        """The first aligned offset that leaves room for what is used before the pointer."""
        extent = self._extents[buffer.name]
        return _aligned(-extent.low, extent.align)

    def _room(self, buffer: Buffer) -> int:
        used = max(self._extents[buffer.name].high, buffer.reach * buffer.step)
        return self._home(buffer) + used

    def _contents(self, buffer: Buffer, form: TensorType | ArrayType) -> Argument:
        name = buffer.contents
        if (lane := next(iter(self._arguments[name].scalar_parts))).type != form.element:
            may_be_poison = any(isinstance(other, Poison) for other in lane.others)
            lane = Argument(
                name, I8, Numbers.every(8), (poison_for(name, 8, True),) * may_be_poison
            )
        box = Box(form, (lane,) * len(shown_types(form)))
        return Compound(name, buffer.type, None, boxes=(box,))

    def _with(
        self,
        places: Mapping[str, tuple[Buffer, Sequence[int]]],
        sizes: Mapping[str, int],
        changed: Sequence[Buffer] = (),
    ) -> Domain | None:
        """Some pointers have `places`, and some buffers have `sizes`. The rest just have room."""
        named = {buffer.name: buffer for buffer in (*self._domain.buffers, *changed)}
        buffers, arguments = list(named.values()), dict(self._arguments)
        for usual in self._pointees:
            name, buffer = usual.name, named[usual.name]
            length = -(-sizes.get(name, self._room(usual)) // buffer.step)
            if length > _LONGEST:
                return None
            host, offsets = places.get(name, (buffer, [self._home(usual)]))
            choices = tuple(address_in(buffers, host, at) for at in dict.fromkeys(offsets))
            arguments[name] = Compound(
                name, POINTER, None, choices, (), False, addresses_in(buffers)
            )
            form = TensorType((length,), element_of(buffer.type))
            arguments[buffer.contents] = self._contents(buffer, form)
        for buffer in changed:
            if isinstance(buffer.type, ArrayType):
                arguments[buffer.contents] = self._contents(buffer, buffer.type)
        return replace(self._domain, arguments=tuple(arguments.values()), buffers=tuple(buffers))


def _may_repeat(function: Function) -> bool:
    if function.is_declaration:
        return False
    graph = control_flow(function.body)
    parts = strong_components(graph, reverse_postorder(graph, function.body.entry))
    has_loop = any(others or first in graph[first] for first, *others in parts)
    is_recursive = any(function in reachable_functions(callee) for _, callee in calls_in(function))
    return has_loop or is_recursive or any(op.regions for op in function.body.walk())


def _only_numbers(argument: Argument) -> Argument:
    """Poison and undef reach no further than a short buffer does, and would crowd a sample."""
    return argument.plain if argument.numbers else argument


def _far(argument: Argument) -> Argument:
    numbers = argument.numbers if isinstance(argument.type, IntegerType) else None
    far = [
        number for number in _FAR if numbers and number >> argument.width == 0 and number in numbers
    ]
    return (
        replace(argument, numbers=Numbers.of(argument.width, far), others=())
        if far[1:]
        else argument
    )


def _edges(extent: Extent) -> set[int]:
    """The first and the last byte of each use."""
    return {edge for start, end in extent.spans for edge in (start, max(start, end - 1))}


def _nearest(offsets: Iterable[int]) -> list[int]:
    return sorted(set(offsets), key=lambda offset: (abs(offset), offset))[:_MOST_OFFSETS]


def _aligned(offset: int, align: int) -> int:
    return offset + -offset % align
