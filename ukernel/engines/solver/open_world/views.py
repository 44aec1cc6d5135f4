"""Memrefs and tensors in the open world: as arguments, and as results.

A memref argument is any view that its type allows, of any live object of the caller. Its base
pointer lies anywhere in that object, so two arguments may overlap at any distance.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod

import z3

from ukernel.analysis.calls import is_unknown_call, reachable_from
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.solver.open_world import layout as placing
from ukernel.engines.solver.open_world.environment import NAME_WIDTH, Environment, NamedObject
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.write_log import Location
from ukernel.engines.solver.runs import SolverValue
from ukernel.engines.solver.terms import Formula, Term, same
from ukernel.ir.layout import DataLayout
from ukernel.ir.nodes import Function, Op
from ukernel.ir.types import MAX_ELEMENTS, Extent, MemRefType, TensorType, Type, leaf_widths
from ukernel.records import record
from ukernel.semantics.behaviors import Outline
from ukernel.semantics.memory.access import LARGEST_OBJECT
from ukernel.semantics.memory.strided_views import alignment_of
from ukernel.semantics.objects import NULL, ObjectKind


@record(eq=False)
class SymbolicView:
    """As `View` in semantics/memory/strided_views.py, of terms."""

    type: MemRefType | TensorType
    object: Term
    start: Term
    offset: Term
    sizes: Sequence[Term]
    strides: Sequence[Term]

    @staticmethod
    def of(type: MemRefType | TensorType, terms: Sequence[Term]) -> SymbolicView:
        object, start, offset, *rest = terms
        rank = len(type.shape)
        return SymbolicView(type, object, start, offset, rest[:rank], rest[rank:])

    @property
    def numbers(self) -> list[Term]:
        """All but its object."""
        return [self.start, self.offset, *self.sizes, *self.strides]

    def element(self, indices: Sequence[Term | int], layout: DataLayout) -> Location:
        steps = (index * stride for index, stride in zip(indices, self.strides, strict=True))
        byte = self.start + sum(steps, self.offset) * layout.size_of(self.type.element)
        return Location.of(self.object, byte, alignment_of(self.type.element, layout))


# Arguments


def any_view(
    environment: Environment, name: str, type: MemRefType | TensorType, layout: DataLayout
) -> tuple[SymbolicView, Formula]:
    """An argument, and what may be assumed of it."""
    terms = environment.terms

    def number(extent: Extent, width: int = 63) -> Term:
        if extent is None:
            return terms.resize(environment.variable(width), width, 64)
        return terms.constant(extent, 64)

    sizes, strided = list(map(number, type.shape)), getattr(type, "layout", None)
    if strided:
        offset, strides = number(strided.offset), list(map(number, strided.strides))
    else:
        offset = number(0)
        strides = [z3.simplify(prod(sizes[at + 1 :], start=number(1))) for at in range(len(sizes))]
    facts = []
    if isinstance(type, TensorType):
        id, start, room = environment.id_for(("tensor", name)), number(0), number(None, 47)
        environment.globals[id] = NamedObject(f"%{name}", ObjectKind.TENSOR, room, 1, number(0))
        object = environment.id(id)
    else:
        object = environment.object_of_argument(environment.variable(NAME_WIDTH))
        start, (room, is_alive, _, address) = number(None, 47), environment.facts(object)
        for id, named in environment.globals.items():
            is_it = environment.are_one(object, environment.id(id))
            room = terms.if_else(is_it, named.size, room)
            address = terms.if_else(is_it, named.address, address)
        is_aligned = (address + start) & (alignment_of(type.element, layout) - 1) == 0
        facts = [object != NULL, is_alive, is_aligned, z3.ULE(start, room)]
    view = SymbolicView(type, object, start, offset, sizes, strides)
    return view, z3.simplify(terms.all([*facts, _fits(view, room, layout.size_of(type.element))]))


def _fits(view: SymbolicView, room: Term, step: int) -> Formula:
    """That the view's last element lies in its object.

    A dynamic size times a dynamic stride is too hard, so only a linear bound is stated. That admits
    some callers that cannot exist, which cannot make a proof false.
    """
    most = LARGEST_OBJECT // max(step, 1)
    last, bounds = view.offset, [z3.ULE(view.offset, most)]
    for size, stride in zip(view.sizes, view.strides, strict=True):
        if z3.is_bv_value(stride):
            bounds.append(z3.ULE(size - 1, most // stride.as_long() if stride.as_long() else -1))
            last += (size - 1) * stride
        elif z3.is_bv_value(size):
            bounds += [z3.ULE(stride, most // (size.as_long() - 1))] if size.as_long() > 1 else []
            last += (size - 1) * stride
        else:
            stays = z3.Or(size == 1, stride == 0)
            bounds.append(z3.Or(stays, z3.And(z3.ULE(size, most), z3.ULE(stride, most))))
            last += z3.If(stays, 0, size - 2 + stride)
    fits = z3.And(*bounds, z3.ULE(view.start + (last + 1) * step, room))
    return z3.Or(fits, *(size == 0 for size in view.sizes))


def lent_sites(function: Function) -> dict[Op, Hashable]:
    """The ops that allocate the memrefs that unknown callees are given, numbered in that order.
    It is a guess at their counterparts on the other side, on which no proof depends."""
    sites: dict[Op, Hashable] = {}
    ops = (op for each in reachable_from(function) for op in each.body.walk())
    for value in (value for op in ops if is_unknown_call(op) for value in op.operands):
        op = value.op if isinstance(value.type, MemRefType) else None
        while op and "alloc" not in op.name:
            op = next((v.op for v in op.operands if isinstance(v.type, MemRefType)), None)
        if op:
            sites.setdefault(op, ("memref", len(sites)))
    return sites


# Results


def outline_of(results: Sequence[Type]) -> Outline:
    """An outline lists the elements of a static tensor, which a large one has too many for."""

    def shown(type: Type) -> Type:
        if isinstance(type, TensorType) and prod(size or 0 for size in type.shape) > MAX_ELEMENTS:
            return TensorType((None,) * len(type.shape), type.element)
        return type

    return Outline(tuple(map(shown, results)))


@dataclass
class Results:
    """What a caller learns from the memrefs and tensors that one return gives it."""

    paths: OpenPaths
    layout: DataLayout
    # For a result and one of its axes, an index that is the same on both sides.
    any_index: Callable[[Hashable], Term]
    # If not 0, the caller sees the address of a new allocation modulo this.
    alignment: int

    def __post_init__(self) -> None:
        self.returned: list[Term] = []

    def shown(
        self, type: MemRefType | TensorType, values: Sequence[SolverValue]
    ) -> list[SolverValue]:
        paths, terms = self.paths, self.paths.terms
        is_odd = terms.any(terms.true if each.picks else each.poison for each in values)
        paths.end_where(is_odd, Limit(Reason.POISON_RESULT))
        view = SymbolicView.of(type, [each.bits for each in values])
        if isinstance(type, TensorType):
            numbers, is_new, address = view.sizes, terms.true, []
        else:
            is_new = self._is_new(view.object)
            known = terms.if_else(is_new, paths.environment.id(NULL), view.object)
            numbers, address = [known, *view.numbers], self._address(view.object)
        elements = list(self._elements(view, is_new))
        self.returned.append(view.object)
        return [*(SolverValue(number, terms.false) for number in numbers), *address, *elements]

    def _is_new(self, object: Term) -> Formula:
        """Whether the environment has yet to see the object. Any other is compared as memory."""
        paths, terms, side = self.paths, self.paths.terms, self.paths.side
        is_heap = side.is_a(object, [ObjectKind.HEAP])
        is_new = terms.all([is_heap, terms.no(side.is_public(object, paths.escaped))])
        is_twice = terms.any(paths.environment.are_one(object, each) for each in self.returned)
        is_gone = terms.no(side.is_alive(object, paths.lifetimes))
        odd = [side.is_a(object, [ObjectKind.STACK]), is_gone, terms.all([is_new, is_twice])]
        paths.end_where(z3.simplify(terms.any(odd)), Limit(Reason.FOREIGN_MEMREF))
        return z3.simplify(is_new)

    def _address(self, object: Term) -> list[SolverValue]:
        if not self.alignment:
            return []
        paths, zero = self.paths, self.paths.terms.constant(0, 64)

        def unknown_bits(id: int, named: NamedObject) -> Term:
            is_local = id in paths.side.locals
            return -placing.alignment(named) & (self.alignment - 1) if is_local else zero

        mask = z3.simplify(paths.side.ask(object, unknown_bits, lambda _: zero, zero))
        bits = paths.constant("undef", 64)
        return paths.shown([SolverValue(bits.bits & mask, bits.poison, bits.picks)])

    def _elements(self, view: SymbolicView, is_new: Formula) -> Iterator[SolverValue]:
        """Every element of a small view. Of a large one, the element at an arbitrary index."""
        paths, terms, shape = self.paths, self.paths.terms, view.type.shape
        places: list[Sequence[Term | int]]
        if None not in shape and prod(size or 0 for size in shape) <= MAX_ELEMENTS:
            places = list(product(*(range(size or 0) for size in shape)))
        else:
            places = [[self.any_index((len(self.returned), axis)) for axis in range(len(shape))]]
            if paths.side.target and _has_chosen(paths):
                # The source could suit its choices to that one index, which proves nothing.
                paths.end_where(is_new, Limit(Reason.CHOSEN_ELEMENTS))
            is_new = terms.all([is_new, *map(z3.ULT, places[0], view.sizes)])
        for indices, (offset, type) in product(places, self.layout.pieces_of(view.type.element)):
            values = zeros = [paths.constant(0, width) for width in leaf_widths(type)]
            if not same(is_new, terms.false):
                values = paths.load(view.element(indices, self.layout).plus(offset), type)
            yield from paths.shown(list(map(partial(paths.either, is_new), values, zeros)))


def _has_chosen(paths: OpenPaths) -> bool:
    addresses = {local.address.get_id() for local in paths.side.locals.values()}
    choices = (each for each in paths.run.choices if each.get_id() not in addresses)
    return bool(paths.side.observed) or next(choices, None) is not None
