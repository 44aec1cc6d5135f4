"""Other ways in which a caller may lay out the memory behind pointer arguments.

The default domain has short, aligned, writable buffers, so that all of it can be covered. These
are too many to cover, and are only searched for a counterexample.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from ukernel.analysis.extents import Extent, compared_constants, extent_of
from ukernel.analysis.origins import Origins
from ukernel.ir.nodes import Function
from ukernel.ir.types import I8, POINTER, TensorType
from ukernel.semantics.arguments import Argument, Box, Compound, poison_for
from ukernel.semantics.buffers import Buffer, address_in, addresses_in
from ukernel.semantics.inputs import Domain
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.values import Poison

_LONGEST = 1024
# Elements on either side of a pointer whose index varies: more than an i8 can count.
_BEFORE, _AFTER = 130, 260
_MOST_ENDS, _MOST_OFFSETS = 6, 24


class Arrangements:
    def __init__(self, domain: Domain, source: Function, target: Function) -> None:
        self._domain, self._functions = domain, (source, target)
        self._arguments = {argument.name: argument for argument in domain.arguments}
        typed = zip(domain.parameters, source.argument_types, strict=True)
        roots: dict[str, int | str] = {n: at for at, (n, t) in enumerate(typed) if t == POINTER}
        self._pointees = [buffer for buffer in domain.buffers if buffer.name in roots]
        roots |= {buffer.name: buffer.symbol for buffer in domain.buffers if buffer.symbol}
        analyses = [Origins(source), Origins(target)] if roots else []
        self._extents = {name: extent_of(analyses, root) for name, root in roots.items()}

    def domains(self) -> Iterator[Domain]:
        """The plainest first."""
        kinds = self._tight, self._askew, self._overlapping, self._read_only, self._long
        for kind, buffer in product(kinds, self._pointees):
            yield from filter(None, kind(buffer))
        yield from filter(None, self._in_bytes())

    def doubt(self, is_always_ub: bool) -> str | None:
        """Why it says too little that neither these nor the default domain have a fault."""
        for buffer in self._pointees:
            if self._room(buffer) > _LONGEST * buffer.step:
                return f"the code reaches too far from %{buffer.name} to try a buffer that long"
            if is_always_ub and self._extents[buffer.name].is_open:
                return f"the source may need a longer buffer behind %{buffer.name} than was tried"
        for buffer in self._domain.buffers:
            if self._may_be_larger(buffer):
                return f"the definition of {buffer.name} may be larger than its declaration says"
        for function in self._functions if self._pointees else ():
            for symbol, argument in compared_constants(function):
                if f"@{symbol}" not in self._extents:
                    return f"{argument} may point into the constant @{symbol}, which was not tried"
        return None

    def _may_be_larger(self, buffer: Buffer) -> bool:
        """Whether the code counts on that, as it does with C's `extern int a[]`."""
        module = self._functions[0].module
        if not module or not buffer.symbol or module.globals[buffer.symbol].initializer:
            return False
        extent, size = self._extents[buffer.name], module.layout.size_of(buffer.type)
        return max(end for _, end in extent.spans) > size or (extent.is_open and not size)

    def _tight(self, buffer: Buffer) -> Iterator[Domain | None]:
        """The buffer begins or ends just where one of the uses does."""
        spans, home = self._extents[buffer.name].spans, self._home(buffer)
        offsets = [home, *_nearest(-start for start, _ in spans if start <= 0)]
        ends = sorted({end for _, end in spans if end > 0}, reverse=True)
        if home or ends[1:] or self._room(buffer) > buffer.reach * buffer.step:
            for end in reversed(ends[:_MOST_ENDS] or [1]):
                yield self._with({buffer.name: (buffer, offsets)}, {buffer.name: home + end})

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
        """Only a part of an element may be poison."""
        wide = [buffer for buffer in self._pointees if buffer.step > 1]
        if any(isinstance(other, Poison) for b in wide for other in self._lane(b).others):
            yield self._with({}, {}, [replace(b, type=TensorType((None,), I8)) for b in wide])

    def _read_only(self, buffer: Buffer) -> Iterator[Domain | None]:
        yield self._with({}, {}, [replace(buffer, is_read_only=True)])

    def _long(self, buffer: Buffer) -> Iterator[Domain | None]:
        if (extent := self._extents[buffer.name]).is_open:
            start = self._home(buffer) + _aligned(_BEFORE * buffer.step, extent.align)
            for offset, after in ((self._home(buffer), 16), (start, _AFTER)):
                size = offset + extent.high + after * buffer.step
                yield self._with({buffer.name: (buffer, [offset])}, {buffer.name: size})

    def _home(self, buffer: Buffer) -> int:
        """The first aligned offset that leaves room for what is used before the pointer."""
        extent = self._extents[buffer.name]
        return _aligned(-extent.low, extent.align)

    def _room(self, buffer: Buffer) -> int:
        used = max(self._extents[buffer.name].high, buffer.reach * buffer.step)
        return self._home(buffer) + used

    def _lane(self, buffer: Buffer) -> Argument:
        return self._arguments[buffer.contents].scalar_parts[0]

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
            lane = self._lane(usual)
            if buffer.type != usual.type:
                lane = Argument(lane.name, I8, Numbers.every(8), (poison_for(lane.name, 8, True),))
            box = Box(TensorType((length,), lane.type), (lane,) * length)
            arguments[buffer.contents] = Compound(buffer.contents, buffer.type, None, boxes=(box,))
        return replace(self._domain, arguments=tuple(arguments.values()), buffers=tuple(buffers))


def _edges(extent: Extent) -> set[int]:
    """The first and the last byte of each use."""
    return {edge for start, end in extent.spans for edge in (start, max(start, end - 1))}


def _nearest(offsets: Iterable[int]) -> list[int]:
    return sorted(set(offsets), key=lambda offset: (abs(offset), offset))[:_MOST_OFFSETS]


def _aligned(offset: int, align: int) -> int:
    return offset + -offset % align
