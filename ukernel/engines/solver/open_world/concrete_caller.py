"""The caller in a model of the open world, as concrete arguments and buffers.

Of each object it keeps only the bytes that one of the sides touches, so nothing large is ever made.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, product
from math import gcd
from typing import NamedTuple

import z3

from ukernel.analysis.memory.globals import quoted
from ukernel.engines.interpreter.view_layout import ViewLayout
from ukernel.engines.solver.open_world.environment import is_reachable
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.side import Touch
from ukernel.engines.solver.open_world.world import World
from ukernel.engines.solver.open_world.write_log import Location
from ukernel.engines.solver.runs import SolverValue
from ukernel.engines.solver.terms import Formula, Term, holds_in, number_in, substitute
from ukernel.inputs.arguments import Argument, CompoundArgument, poison_for
from ukernel.inputs.buffers import Buffer, addresses_in, far_apart
from ukernel.inputs.domain import Domain
from ukernel.ir import types
from ukernel.ir.layout import store_size
from ukernel.ir.types import IntegerType, MemRefType, ShapeType, TensorType, Type
from ukernel.semantics import values
from ukernel.semantics.callee_scripts import Script
from ukernel.semantics.memory.access import LARGEST_OBJECT
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.objects import ANY, FIRST_OBJECT, NULL, ObjectKind
from ukernel.semantics.values import FREED, Addresses, Aggregate, Descriptor, Number, Scalar, Sparse

# An object of up to so many elements is written out in full.
_SHORT, _SHORT_MEMREF = 16, 32

_Piece = tuple[int, Type]
# The offset and size of an access, and its type unless it is a copy.
_Touch = tuple[int, int, Type | None]


class Inexpressible(Exception):
    """No concrete input is like the model."""


class PlacedView(NamedTuple):
    name: str
    type: MemRefType | TensorType
    id: int
    placement: ViewLayout
    # The byte of its object after its last element.
    end: int

    @property
    def form(self) -> TensorType:
        return TensorType(tuple(self.placement.sizes), self.type.element)

    def descriptor(self, shown_id: int) -> tuple[Type, list[Scalar]]:
        assert isinstance(self.type, MemRefType)
        offset, sizes, strides, start = self.placement
        numbers = zip([offset, *sizes, *strides], values.extents_of(self.type), strict=False)
        dynamic = (Number(number, types.I64.width) for number, extent in numbers if extent is None)
        base = Number(shown_id, types.OBJECT.width), Number(start, types.I64.width)
        return Descriptor.of(self.type), [*base, *dynamic]


def views_in(model: z3.ModelRef, world: World) -> Iterator[PlacedView]:
    for name, view in world.views.items():
        placement = ViewLayout.of_view([number_in(model, each) for each in view.numbers])
        end = placement.end(world.layout.size_of(view.type.element))
        yield PlacedView(name, view.type, number_in(model, view.object), placement, end)


class ConcreteCaller:
    """`members` are the numbers that the target's picks of the environment's sets may be."""

    def __init__(self, world: World, views: Sequence[z3.ModelRef], members: Sequence[int]) -> None:
        self.world, self.model, self.members = world, views[0], members
        self.views = views
        self.environment, self.terms = world.environment, world.oracle.terms
        self.sides = world.target, world.source
        self.entry = OpenPaths(world.source)
        made = (call for side in self.sides for call in world.calls[side])
        self.calls = [call for call in made if self.holds(call.before.guard)]
        self.shaped = {each.name: each for each in views_in(self.model, world)}
        self.pieces = self._pieces(list(self._visits()))
        # The objects of the input by id, in order, each with its name.
        self.names: dict[int, str] = {}
        self.values: dict[str, tuple[Type, list[Scalar]]] = {}

    def number(self, term: Term) -> int:
        return number_in(self.model, term)

    def holds(self, formula: Formula) -> bool:
        return holds_in(self.model, formula)

    def read_arguments(self) -> None:
        world, given = self.world, self.world.input_in(self.model)
        for name, (object, _) in world.pointers.items():
            for id in self.numbers(object):
                self.include(id, name)
        for view in sorted(
            self.shaped.values(),
            key=lambda view: (view.placement.start, view.placement.offset, -view.end),
        ):
            self.include(view.id, view.name)
        for id, shared in world.globals.items():
            if not shared.is_fixed or shared.is_public:
                self.include(id)
        for side in self.sides:
            for id in (self.number(object) for object, _ in side.observed):
                self.include(id)
        declared = {argument.name: argument.type for argument in world.domain.arguments}
        for name in world.domain.parameters:
            if name in world.pointers:
                self.values[name] = self.value(name, types.POINTER, world.pointers[name])
            elif name in world.aggregates:
                self.values[name] = self.value(name, *world.aggregates[name])
            elif name in self.shaped:
                self._give(self.shaped[name])
            else:
                self.values[name] = declared[name], list(values.scalars_of(given[name]))

    def domain(self, scripts: Sequence[Script]) -> Domain:
        """Call it last, since the callees' answers may lead to more objects."""
        world = self.world
        buffers: list[Buffer] = []
        while len(buffers) < len(self.names):
            buffers.append(self._buffer(list(self.names)[len(buffers)]))
        buffers = self._placed(buffers)
        return replace(
            world.domain,
            arguments=tuple(self._arguments(buffers)),
            buffers=tuple(buffers),
            scripts=tuple(scripts),
            locals=tuple(self._addresses_of_locals()),
            is_placed=True,
        )

    def _arguments(self, buffers: Sequence[Buffer]) -> Iterator[Argument]:
        """Only now are the objects counted, after which the locals that escape are numbered."""
        strings = [(quoted(text), 1) for text in self.world.domain.strings]
        first = FIRST_OBJECT + len(buffers) + len(strings)
        kept = (self._shown_local(id) for id in self.kept_locals)
        addresses = Addresses((*addresses_in(buffers).buffers, *strings, *kept))
        for name, (type, scalars) in self.values.items():
            own = (Number(first + s, 32) if isinstance(s, _Local) else s for s in scalars)
            if isinstance(value := values.datum_of(own, type, addresses), Aggregate):
                yield CompoundArgument(name, type, None, (value,), addresses=addresses)
            else:
                yield Argument(name, type, None).including(value)

    def _shown_local(self, id: int) -> tuple[str, int]:
        """Its name, and the size of the elements that a report counts in it."""
        local = next(side.locals[id] for side in self.sides if id in side.locals)
        step = store_size(self.world.domain.local_element)
        return local.name.removeprefix("%"), 1 if self.number(local.size) % step else step

    # Memrefs and tensors

    def _give(self, view: PlacedView) -> None:
        if isinstance(view.type, MemRefType):
            type, scalars = view.descriptor(self.shown_id(view.id))
            if type != types.POINTER or view.placement.start or self.names[view.id] != view.name:
                self.values[view.name] = type, scalars
        elif view.placement.elements > types.MAX_ELEMENTS or isinstance(view.type, ShapeType):
            raise Inexpressible
        else:
            pieces = view.placement.pieces(view.type.element, self.world.layout)
            self.values[view.name] = view.form, self._contents(view.name, view.id, pieces)

    def _views_of(self, id: int) -> list[PlacedView]:
        return [view for view in self.shaped.values() if view.id == id]

    def room(self, id: int, size: int) -> int:
        """The solver is not told all that it takes for a view to fit in its object."""
        room = max([size, *(view.end for view in self._views_of(id))])
        if room > size and (room > LARGEST_OBJECT or id in self.world.globals):
            raise Inexpressible
        return room

    def _trimmed(self, id: int, size: int) -> int:
        """An object that only memrefs lead to ends where the last that matters does."""
        if not self._views_of(id) or self.world.pointers or id in self.world.globals:
            return size
        ends = (at + store_size(type) for at, type in self.pieces[id])
        return self.room(id, max(ends, default=0))

    # Objects

    def include(self, id: int, wanted: str | None = None) -> None:
        shared = self.world.globals.get(id)
        if id in self.names or not (shared or is_reachable(id)):
            return
        if shared and shared.names[0] != shared.names[1] and shared.is_fixed:
            return
        taken = {*self.names.values(), *([] if wanted else self.world.domain.parameters)}
        others = ("other" + str(n) * (n > 1) for n in count(1))
        name = next(name for name in chain([wanted], others) if name and name not in taken)
        self.names[id] = shared.object.name if shared else name

    def _visits(self) -> Iterator[tuple[int, int, Touch]]:
        for model, side in product(self.views, self.sides):
            for visit in (visit for visit in side.visits if holds_in(model, visit.guard)):
                id = number_in(model, visit.at.object)
                offset = number_in(model, visit.at.offset(self.terms))
                size = self.room(id, number_in(model, side.size(self.environment.id(id))))
                if offset + visit.size <= size:
                    yield id, offset, visit

    def _pieces(self, visits: Sequence[tuple[int, int, Touch]]) -> dict[int, list[_Piece]]:
        """For each object, values that do not overlap and that cover what is touched."""
        touched: dict[int, set[_Touch]] = defaultdict(set)
        for id, offset, visit in visits:
            touched[id].add((offset, visit.size, visit.type))
        clusters = [(id, each) for id, own in touched.items() for each in _overlapping(own)]
        # A copy keeps the bytes beside a poisoned one, where a load of them all gives poison.
        by_bytes = any(self._is_partly_poison(*each) for each in clusters if _is_copied(each[1]))
        found: dict[int, list[_Piece]] = defaultdict(list)
        for id, cluster in clusters:
            found[id] += self._cover(id, cluster, by_bytes and _is_copied(cluster))
        return found

    def _cover(self, id: int, cluster: Sequence[_Touch], by_bytes: bool) -> list[_Piece]:
        start, end = _span(cluster)
        whole = [type for offset, size, type in cluster if type and size == end - start]
        are_alike = all(size == end - start or type is None for _, size, type in cluster)
        ((_, pointer),) = self.world.layout.pieces_of(types.POINTER)
        pointers = [type for _, _, type in cluster if type and type == types.POINTER]
        if any(store_size(type) < 8 for type in pointers):
            # Objects are placed among 64-bit addresses, so no number may show a narrow one.
            if len(pointers) < len(cluster) or len(whole) < len(cluster):
                raise Inexpressible
            return [(start, pointers[0])]
        if self._spreads_poison(id, cluster):
            return [(offset, types.I8) for offset in range(start, end)]
        is_a_word = end - start == store_size(pointer) == 8
        if types.POINTER in whole or (is_a_word and self._holds_pointer(id, start)):
            return [(start, types.POINTER)]
        step = gcd(*(n for offset, size, _ in cluster for n in (offset - start, size)))
        if by_bytes:
            step = 1
        elif whole and are_alike:
            return [(start, whole[0])]
        elif self.environment.has_sets:
            step = end - start
        return [(offset, IntegerType(8 * step)) for offset in range(start, end, step)]

    def _spreads_poison(self, id: int, cluster: Sequence[_Touch]) -> bool:
        """To store back a value with one poisoned byte poisons the others, which shows only if the
        input keeps them apart."""
        start, end = _span(cluster)
        ours, theirs = (
            sum(
                self.number(visit.at.object) == id
                and start <= self.number(visit.at.offset(self.terms)) < end
                for visit in side.visits
                if visit.type and self.holds(visit.guard)
            )
            for side in (self.world.source, self.world.target)
        )
        return theirs > max(ours, 1) and self._is_partly_poison(id, cluster)

    def _is_partly_poison(self, id: int, cluster: Sequence[_Touch]) -> bool:
        bytes = (self.load(self.entry, id, at, types.I8)[0] for at in range(*_span(cluster)))
        return len(set(map(self.is_poison, bytes))) > 1

    def _holds_pointer(self, id: int, offset: int) -> bool:
        is_moved = any(visit.type is None for side in self.sides for visit in side.visits)
        object = self.load(self.entry, id, offset, types.POINTER)[0]
        return is_moved and self.numbers(object)[0] > ANY

    def _form(self, id: int, size: int) -> tuple[Type, list[_Piece]]:
        """A short object with elements of one type is written out, as a learner knows it."""
        pieces, shared = self.pieces[id], self.world.globals.get(id)
        views = self._views_of(id)
        stated = self.world.layout.pieces_of(views[0].type.element) if views else []
        used = {type for _, type in pieces or stated[:1]} or {types.I8}
        step = store_size(element := next(iter(used)))
        offsets = size, *(at for at, _ in pieces)
        is_even = all(at % step == 0 for at in offsets) and step.bit_count() == 1
        if len(used) == 1 and is_even and size <= (_SHORT_MEMREF if views else _SHORT) * step:
            is_scalar = shared and size == step
            form = element if is_scalar else TensorType((size // step,), element)
            if len(views) == 1 and (views[0].type.element, views[0].end) == (element, size):
                is_dense = views[0].placement == ViewLayout.of_input(form, views[0].form)
                form = views[0].form if is_dense else form
            return form, [(at, element) for at in range(0, size, step)]
        return Sparse.of(pieces, size), pieces

    def _buffer(self, id: int) -> Buffer:
        side, object = self.world.source, self.environment.id(id)
        shared = self.world.globals.get(id)
        size, address = (self.number(ask(object)) for ask in (side.size, side.address))
        size = self._trimmed(id, self.room(id, size))
        if size >> self.world.layout.width_of(types.POINTER) - 1:
            raise Inexpressible
        form, pieces = self._form(id, size)
        buffer = Buffer(self.names[id], form, address=address, size=size)
        contended, byte = (self.number(term) for term in self.environment.contended)
        if contended == id and byte < size and (not shared or shared.is_public):
            buffer = replace(buffer, contended=byte)
        if shared:
            buffer = replace(
                buffer,
                kind=shared.object.kind,
                align=shared.object.align,
                is_fixed=shared.is_fixed,
                is_public=shared.is_public,
                is_output=shared.is_output,
            )
        else:
            is_constant = self.holds(side.is_a(object, [ObjectKind.CONSTANT]))
            buffer = replace(buffer, is_read_only=is_constant)
        if not self.holds(side.is_alive(object, ())):
            self.values[buffer.contents] = FREED, []
        elif not buffer.is_fixed:
            self.values[buffer.contents] = form, self._contents(buffer.contents, id, pieces)
        return buffer

    def _contents(self, name: str, id: int, pieces: Sequence[_Piece]) -> list[Scalar]:
        touched = {offset for offset, _ in self.pieces[id]}
        held = [
            self.value(name, type, self._held(id, offset, type))[1]
            if offset in touched
            else [Number(0, leaf.width) for leaf in types.leaf_types(type)]
            for offset, type in pieces
        ]
        return [scalar for each in held for scalar in each]

    def _placed(self, buffers: Sequence[Buffer]) -> list[Buffer]:
        """An address that nothing looks at is left open by the model, but for its alignment."""
        alive = [b for b in buffers if self.values.get(b.contents) != (FREED, [])]
        if sum(buffer.size or 0 for buffer in buffers) > 3 << 62:
            raise Inexpressible  # There may be no room for them side by side.
        # An empty buffer may lie anywhere but at null.
        alive = [b for b in alive if b.size or not b.address]
        spans = sorted((b.address or 0, (b.address or 0) + (b.size or 0)) for b in alive)
        edges = [1, *(edge for span in spans for edge in span), 2**64 - 1]
        return list(buffers) if edges == sorted(edges) else far_apart(buffers, keeping=4096)

    def _addresses_of_locals(self) -> Iterator[tuple[str, int]]:
        for local in map(self.world.target.locals.__getitem__, self.world.placed):
            yield local.name, self.number(local.address)

    # Values

    def load(self, paths: OpenPaths, id: int, offset: int, type: Type) -> list[SolverValue]:
        visits, outcomes = list(paths.side.visits), list(paths.run.outcomes)
        loaded = paths.clone().load(Location(self.environment.id(id), None, offset), type)
        paths.side.visits, paths.run.outcomes = visits, outcomes
        return loaded

    def _held(self, id: int, offset: int, type: Type) -> list[SolverValue]:
        """Bytes that no number of an odd width has, such as 2 for an i1, are given as poison."""
        loaded = self.load(self.entry, id, offset, type)
        if isinstance(type, IntegerType) and type.width % 8:
            (bytes,) = self.load(self.entry, id, offset, IntegerType(8 * store_size(type)))
            if self.numbers(bytes)[-1] >> type.width:
                return [replace(loaded[0], poison=self.terms.true)]
        return loaded

    def _instances(self, symbol: SolverValue, term: Term) -> list[Term]:
        def picked(pick: Term, number: int) -> Term:
            number = number if self.world.may_pick(pick, number) else 0
            return self.terms.constant(number % 2 ** pick.size(), pick.size())

        picks = symbol.picks
        each = ([picked(pick, number) for pick in picks] for number in self.members)
        return [substitute(term, picks, numbers) for numbers in each] if picks else [term]

    def numbers(self, symbol: SolverValue) -> list[int]:
        return sorted({self.number(term) for term in self._instances(symbol, symbol.bits)})

    def is_poison(self, symbol: SolverValue) -> bool:
        return any(self.holds(term) for term in self._instances(symbol, symbol.poison))

    def value(
        self, name: str, type: Type, symbols: Sequence[SolverValue]
    ) -> tuple[Type, list[Scalar]]:
        scalars: list[Scalar] = []
        for leaf, symbol in zip(types.leaf_types(type), symbols, strict=True):
            numbers = self.numbers(symbol)
            if self.is_poison(symbol):
                scalars.append(poison_for(name, leaf.width, is_part=name.endswith("[]")))
            elif leaf == types.OBJECT and numbers[0] in self.kept_locals:
                scalars.append(_Local(self.kept_locals.index(numbers[0]), types.OBJECT.width))
            else:
                numbers = list(map(self.shown_id, numbers)) if leaf == types.OBJECT else numbers
                scalars.append(values.from_numbers(Numbers.of(leaf.width, numbers)))
        return type, scalars

    def shown_id(self, id: int) -> int:
        self.include(id)
        if id in self.names:
            return FIRST_OBJECT + list(self.names).index(id)
        return id if id <= ANY else NULL

    @property
    def kept_locals(self) -> list[int]:
        """The locals that events may keep, in the order in which behaviors number them."""
        ids = (
            self.number(object)
            for call in self.calls
            for at, object in call.objects
            if call.step.powers.is_event and call.step.powers.arguments[at].may_keep
        )
        return [id for id in dict.fromkeys(ids) if id > ANY and id % 4 and id not in self.names]


class _Local(Number):
    """The object of a local, by its place among those that were kept."""


def _overlapping(touches: Iterable[_Touch]) -> list[list[_Touch]]:
    clusters: list[list[_Touch]] = []
    for each in sorted(touches, key=lambda each: (*each[:2], str(each[2]))):
        if clusters and each[0] < _span(clusters[-1])[1]:
            clusters[-1].append(each)
        else:
            clusters.append([each])
    return clusters


def _span(cluster: Sequence[_Touch]) -> tuple[int, int]:
    return cluster[0][0], max(offset + size for offset, size, _ in cluster)


def _is_copied(cluster: Sequence[_Touch]) -> bool:
    return any(type is None for *_, type in cluster)
