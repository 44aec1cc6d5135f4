"""Tensors and memrefs: strided views of the elements in an object.

A view is an offset, sizes and strides, as in MLIR's memref descriptor. A tensor is a view that
nothing writes to once it is made, so a slice of one needs no copy.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from math import gcd

from ukernel.ir.accesses import ShapedUse
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Function
from ukernel.ir.queries import module_of, ops_of
from ukernel.ir.types import I1, I64, INDEX, POINTER, MemRefType, TensorType, Type
from ukernel.records import record
from ukernel.semantics import formulas
from ukernel.semantics.bits import Bits, choose
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.objects import Filler, ObjectKind
from ukernel.semantics.values import Descriptor, extents_of

# An index for each dimension.
PerAxis = Sequence[SymbolicValue]


@record
class View:
    """Element (i, j) lies `offset + i * strides[0] + j * strides[1]` elements from a base pointer.

    That lies `start` bytes into the object, which is 0 unless the view is the caller's.
    """

    flow: Flow
    element: Type
    object: SymbolicValue
    start: SymbolicValue
    offset: SymbolicValue
    sizes: PerAxis
    strides: PerAxis

    @staticmethod
    def of(flow: Flow, value: SymbolicValue) -> View:
        flow.require_number(value, f"{flow.op.spelling} uses a memref that is {{}}")
        return View.unchecked(flow, value)

    @staticmethod
    def unchecked(flow: Flow, value: SymbolicValue) -> View:
        """Of a memref that may be poison. To measure or slice one is no UB, only poison."""
        assert isinstance(value.type, TensorType | MemRefType)
        object, start, offset, *rest = flow.parts(value)
        rank = len(value.type.shape)
        return View(flow, value.type.element, object, start, offset, rest[:rank], rest[rank:])

    def whole(self, type: Type) -> SymbolicValue:
        """The view as one value, for an op to give as its result."""
        return self.flow.assemble(type, [self.base, self.offset, *self.sizes, *self.strides])

    def descriptor(self, type: MemRefType) -> SymbolicValue:
        """What an unknown function is given: the base pointer, and what the type leaves open."""
        numbers = zip([self.offset, *self.sizes, *self.strides], extents_of(type), strict=False)
        dynamic = (number for number, extent in numbers if extent is None)
        return self.flow.assemble(Descriptor.of(type), [self.base, *dynamic])

    @staticmethod
    def allocate(
        flow: Flow,
        element: Type,
        sizes: PerAxis,
        kind: ObjectKind = ObjectKind.TENSOR,
        filler: Filler | None = None,
        align: int = 1,
    ) -> View:
        """New elements, row after row. A size that is poison or negative is UB."""
        for size in sizes:
            flow.require_number(size, f"a size for {flow.op.spelling} is {{}}")
        step = flow.number(access.layout_of(flow).size_of(element))
        size, *strides = flow.compute(_contiguous, [step, *sizes], I64, *[INDEX] * len(sizes))
        align = max(align, alignment_of(element, access.layout_of(flow)))
        shape = [*sizes, *strides]
        base = access.allocate(flow, size, kind, align, filler, element=element, shape=shape)
        object, start = flow.parts(base)
        return View(flow, element, object, start, flow.number(0), sizes, strides)

    @staticmethod
    def generate(
        flow: Flow,
        element: Type,
        sizes: PerAxis,
        make: Callable[[list[SymbolicValue]], SymbolicValue],
    ) -> View:
        """A new tensor, with what `make` gives for the indices of each element."""
        view = View.allocate(flow, element, sizes)
        with flow.each(sizes) as indices:
            view.store(make(indices), indices)
        return view

    @staticmethod
    def holding(flow: Flow, type: TensorType, elements: Sequence[SymbolicValue]) -> View:
        """A new tensor of a static shape, with these elements in row-major order."""
        view = View.allocate(flow, type.element, [flow.number(size or 0) for size in type.shape])
        step = access.layout_of(flow).size_of(type.element)
        for place, element in enumerate(elements):
            access.write(flow, element, view._at(flow.number(place * step, I64)))
        return view

    @property
    def base(self) -> SymbolicValue:
        return self._at(self.start)

    def _at(self, offset: SymbolicValue) -> SymbolicValue:
        return self.flow.assemble(POINTER, [self.object, offset])

    def load(self, indices: PerAxis, *, is_lenient: bool = False) -> SymbolicValue:
        """A lenient load gives poison if it is out of bounds, whatever the settings say."""
        pointer, inside = self._locate(indices, writes=False)

        def act() -> list[SymbolicValue]:
            return [access.read(self.flow, pointer, self.element, self._align)]

        if is_lenient:
            poison = self.flow.constant(self.element, "poison", self._overrun)
            return self.flow.either(inside, act, lambda: [poison])[0]
        return access.within_bounds(self.flow, inside, self._overrun, act, [self.element])[0]

    def store(self, value: SymbolicValue, indices: PerAxis) -> None:
        pointer, inside = self._locate(indices, writes=True)

        def act() -> None:
            access.write(self.flow, value, pointer, self._align)

        access.within_bounds(self.flow, inside, self._overrun, act)

    @property
    def _align(self) -> int:
        return alignment_of(self.element, access.layout_of(self.flow))

    @property
    def _overrun(self) -> str:
        return f"an index of {self.flow.op.spelling} is out of bounds"

    def _locate(self, indices: PerAxis, *, writes: bool) -> tuple[SymbolicValue, SymbolicValue]:
        flow = self.flow
        for index in indices:
            flow.require_number(index, f"an index of {flow.op.spelling} is {{}}")
        axes = zip(indices, self.sizes, self.strides, strict=True)
        operands = [self.base, self.offset, *(each for axis in axes for each in axis)]
        step, uses = access.layout_of(flow).size_of(self.element), _uses_near(flow)
        offset, inside = flow.compute(
            _locate, operands, I64, I1, step=step, writes=writes, may_stray=uses.may_stray
        )
        if uses.retypes and self._align > 1:
            flow.compute(_require_aligned, [inside, self._at(offset)], align=self._align)
        return self._at(offset), inside

    def has_room_for(self, offsets: PerAxis, sizes: PerAxis, strides: PerAxis) -> SymbolicValue:
        """Whether every element of such a slice is one of its own. Poison operands are UB."""
        flow = self.flow
        for operand in (*offsets, *sizes, *strides):
            flow.require_number(operand, f"an operand of {flow.op.spelling} is {{}}")
        fits = flow.number(1, I1)
        for axis in zip(self.sizes, offsets, sizes, strides, strict=True):
            (fits,) = flow.compute(_fits, [fits, *axis], I1)
        return fits

    def slice(self, offsets: PerAxis, sizes: PerAxis, strides: PerAxis) -> View:
        """A view of some of the same elements. It checks nothing: see `has_room_for`."""
        compute, offset, steps = self.flow.compute, self.offset, []
        for start, stride, own in zip(offsets, strides, self.strides, strict=True):
            (offset,) = compute(_advance, [offset, start, own], INDEX)
            steps += compute(formulas.product, [stride, own], INDEX)
        return replace(self, offset=offset, sizes=sizes, strides=steps)

    def along(self, axes: Iterable[int]) -> View:
        """The view with just these axes, in this order. The others stay at their index 0."""
        axes = list(axes)
        sizes, strides = ([each[axis] for axis in axes] for each in (self.sizes, self.strides))
        return replace(self, sizes=sizes, strides=strides)

    def require_sizes(self, sizes: PerAxis, reason: str) -> None:
        """UB unless it has these sizes."""
        for own, wanted in zip(self.sizes, sizes, strict=True):
            self.flow.ub_unless(self.flow.compute(formulas.are_equal, [own, wanted], I1)[0], reason)

    def copy_from(self, source: View) -> None:
        with self.flow.each(source.sizes) as indices:
            self.store(source.load(indices), indices)

    def copied(self) -> View:
        """A new tensor with the same elements, for its maker to change."""
        return View.generate(self.flow, self.element, self.sizes, self.load)


def alignment_of(element: Type, layout: DataLayout) -> int:
    """That of every element of every view."""
    return gcd(layout.align_of(element), layout.size_of(element))


def may_stray(function: Function) -> bool:
    """Whether a view may reach outside its object.

    If not, an access need only check its indices against the sizes, which spares the solver
    products.
    """
    return any(use.may_stray for use in _shaped_uses(function))


def _shaped_uses(function: Function) -> set[ShapedUse]:
    """Those of the function, and of all that calls connect it with, in either direction."""
    functions = {**module_of(function).functions, function.name: function}
    neighbors: dict[str, set[str]] = defaultdict(set)
    for name, caller in functions.items():
        called = {str(op.attributes.get("callee")) for op in caller.body.walk()}
        for callee in called & functions.keys():
            neighbors[name].add(callee)
            neighbors[callee].add(name)
    related = [function.name]
    for name in related:
        related += neighbors[name].difference(related)
    return {op.definition.meaning.shaped for op in ops_of(map(functions.__getitem__, related))}


@lru_cache(maxsize=1)
def _uses_near(flow: Flow) -> ShapedUse:
    """What any related op may have done to a view that is accessed here."""
    uses = _shaped_uses(flow.function)
    may_stray, retypes = any(use.may_stray for use in uses), any(use.retypes for use in uses)
    return ShapedUse(may_stray=may_stray, retypes=retypes)


def _require_aligned(
    m: Machine, inside: Bits, which: Bits, offset: Bits, *, align: int
) -> tuple[()]:
    askew = ~m.objects.is_aligned(which, offset, align)
    m.ub_if(inside & askew, f"an element is not aligned to {align} bytes")
    return ()


def _contiguous(m: Machine, step: Bits, *sizes: Bits) -> tuple[Bits, ...]:
    """The bytes of all elements, or 2^64 - 1 if they are too many; then the row-major strides."""
    count, is_vast, is_empty = step.like(1), step == 0, step == 0
    strides: list[Bits] = []
    for size in reversed(sizes):
        m.ub_if(size.is_negative, "a size is negative")
        is_vast |= (size != 0) & (count > step.like(access.LARGEST_OBJECT) // size)
        is_empty |= size == 0
        strides.insert(0, count)
        count = count * size
    return choose(is_vast & ~is_empty, step.like(-1), count * step), *strides


def _locate(
    m: Machine,
    which: Bits,
    start: Bits,
    position: Bits,
    *axes: Bits,
    step: int,
    writes: bool,
    may_stray: bool,
) -> tuple[Bits, Bits]:
    access.require_object(m, which, "a store" if writes else "a load", writes)
    inside = which != 0
    for index, size, stride in zip(axes[::3], axes[1::3], axes[2::3], strict=True):
        inside &= index < size
        position += index * stride
    offset, size = start + position * step, start.like(step)
    if may_stray:
        is_near = position + access.LARGEST_OBJECT < 2 * access.LARGEST_OBJECT
        inside &= is_near & access.is_inside(m, which, offset, size)
    if writes:
        access.require_uncontended(m, inside, which, offset, size, "a store")
    return offset, inside


def _fits(m: Machine, so_far: Bits, extent: Bits, offset: Bits, size: Bits, stride: Bits) -> Bits:
    room = choose(stride.is_negative, offset, extent - 1 - offset)
    reach = room // choose(stride.is_negative, -stride, stride)
    fits = (offset < extent) & ((stride == 0) | (size - 1 <= reach))
    return so_far & ~size.is_negative & choose(size == 0, offset <= extent, fits)


def _advance(m: Machine, offset: Bits, steps: Bits, stride: Bits) -> Bits:
    return offset + steps * stride
