"""Turns a model of the open world into one concrete input, which the enumerator can replay.

Of each object it keeps only the bytes that one of the sides touches, so nothing large is ever made.
What comes out is a real input whatever the model meant: a mistake here can cost only a verdict.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, count, product
from math import gcd

import z3

from ukernel.analysis.memory.globals import quoted
from ukernel.engines.interpreter.view_layout import ViewLayout
from ukernel.engines.solver.open_world.calls import Call
from ukernel.engines.solver.open_world.environment import is_reachable
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.placed_views import PlacedView, views_in
from ukernel.engines.solver.open_world.side import Visit
from ukernel.engines.solver.open_world.world import World
from ukernel.engines.solver.open_world.write_log import Location, has_freed, has_written
from ukernel.engines.solver.runs import Symbol
from ukernel.engines.solver.terms import Term, holds_in, number_in, substitute
from ukernel.inputs.arguments import Argument, CompoundArgument, poison_for
from ukernel.inputs.buffers import Buffer, addresses_in, far_apart
from ukernel.inputs.domain import Domain
from ukernel.ir.layout import store_size
from ukernel.ir.types import (
    I8,
    MAX_ELEMENTS,
    OBJECT,
    POINTER,
    IntegerType,
    MemRefType,
    ShapeType,
    TensorType,
    Type,
    leaf_types,
)
from ukernel.semantics.callee_scripts import Answer, Effect, ObjectReference, Probe, Script
from ukernel.semantics.memory.access import LARGEST_OBJECT
from ukernel.semantics.numbers import Numbers
from ukernel.semantics.objects import ANY, FIRST_OBJECT, NULL, ObjectKind
from ukernel.semantics.values import (
    FREED,
    Addresses,
    Aggregate,
    Number,
    Scalar,
    Sparse,
    datum_of,
    from_numbers,
    scalars_of,
)

# An object of up to so many elements is written out in full.
_SHORT, _SHORT_MEMREF = 16, 32

_Piece = tuple[int, Type]
# The offset and size of an access, and its type unless it is a copy.
_Touch = tuple[int, int, Type | None]


class Inexpressible(Exception):
    """No concrete input is like the model."""


class Counterexample:
    """`members` are the numbers that the target's picks of the environment's sets may be."""

    def __init__(self, world: World, views: Sequence[z3.ModelRef], members: Sequence[int]) -> None:
        self.world, self.model, self.members = world, views[0], members
        self.views = views
        self.environment, self.terms = world.environment, world.oracle.terms
        self.sides = world.target, world.source
        self.entry = OpenPaths(world.source)
        self.calls = [
            c for s in self.sides for c in s.calls if holds_in(self.model, c.before.guard)
        ]
        self.shaped = {each.name: each for each in views_in(self.model, world)}
        self.pieces = self._pieces(list(self._visits()))
        # The objects of the input by id, in order, each with its name.
        self.names: dict[int, str] = {}
        self.values: dict[str, tuple[Type, list[Scalar]]] = {}

    def domain(self) -> Domain:
        world, given = self.world, self.world.input_in(self.model)
        for name, (object, _) in world.pointers.items():
            for id in self._numbers(object):
                self._name(id, name)
        for view in sorted(
            self.shaped.values(),
            key=lambda view: (view.placement.start, view.placement.offset, -view.end),
        ):
            self._name(view.id, view.name)
        for id, shared in world.globals.items():
            if not shared.is_fixed or shared.is_public:
                self._name(id)
        for side in self.sides:
            for id in (number_in(self.model, object) for object, _ in side.observed):
                self._name(id)
        types = {argument.name: argument.type for argument in world.domain.arguments}
        for name in world.domain.parameters:
            if name in world.pointers:
                self.values[name] = self._value(name, POINTER, world.pointers[name])
            elif name in world.aggregates:
                self.values[name] = self._value(name, *world.aggregates[name])
            elif name in self.shaped:
                self._give(self.shaped[name])
            else:
                self.values[name] = types[name], list(scalars_of(given[name]))
        scripts = list(self._scripts())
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
        kept = (self._shown_local(id) for id in self._kept)
        addresses = Addresses((*addresses_in(buffers).buffers, *strings, *kept))
        for name, (type, scalars) in self.values.items():
            own = (Number(first + s.local, 32) if isinstance(s, _Local) else s for s in scalars)
            if isinstance(value := datum_of(own, type, addresses), Aggregate):
                yield CompoundArgument(name, type, None, (value,), addresses=addresses)
            else:
                yield Argument(name, type, None).including(value)

    def _shown_local(self, id: int) -> tuple[str, int]:
        """Its name, and the size of the elements that a report counts in it."""
        local = next(side.locals[id] for side in self.sides if id in side.locals)
        step = store_size(self.world.domain.local_element)
        return local.name.removeprefix("%"), 1 if number_in(self.model, local.size) % step else step

    # Memrefs and tensors

    def _give(self, view: PlacedView) -> None:
        if isinstance(view.type, MemRefType):
            type, scalars = view.descriptor(self._shown_id(view.id))
            if type != POINTER or view.placement.start or self.names[view.id] != view.name:
                self.values[view.name] = type, scalars
        elif view.placement.elements > MAX_ELEMENTS or isinstance(view.type, ShapeType):
            raise Inexpressible
        else:
            pieces = view.placement.pieces(view.type.element, self.world.layout)
            self.values[view.name] = view.form, self._contents(view.name, view.id, pieces)

    def _views_of(self, id: int) -> list[PlacedView]:
        return [view for view in self.shaped.values() if view.id == id]

    def _room(self, id: int, size: int) -> int:
        """The solver is not told all that it takes for a view to fit in its object."""
        room = max([size, *(view.end for view in self._views_of(id))])
        if room > size and (room > LARGEST_OBJECT or id in self.world.globals):
            raise Inexpressible
        return room

    def _trimmed(self, id: int, size: int) -> int:
        """An object that only memrefs lead to ends where the last that matters does."""
        if not self._views_of(id) or self.world.pointers or id in self.world.globals:
            return size
        return self._room(
            id, max((at + store_size(type) for at, type in self.pieces[id]), default=0)
        )

    # Objects

    def _name(self, id: int, wanted: str | None = None) -> None:
        shared = self.world.globals.get(id)
        if id in self.names or not (shared or is_reachable(id)):
            return
        if shared and shared.names[0] != shared.names[1] and shared.is_fixed:
            return
        taken = {*self.names.values(), *([] if wanted else self.world.domain.parameters)}
        others = ("other" + str(n) * (n > 1) for n in count(1))
        name = (
            wanted if wanted and wanted not in taken else next(o for o in others if o not in taken)
        )
        self.names[id] = shared.object.name if shared else name

    def _visits(self) -> Iterator[tuple[int, int, Visit]]:
        for model, side in product(self.views, self.sides):
            for visit in (visit for visit in side.visits if holds_in(model, visit.guard)):
                id = number_in(model, visit.at.object)
                offset = number_in(model, visit.at.offset(self.terms))
                size = self._room(id, number_in(model, side.size(self.environment.id(id))))
                if offset + visit.size <= size:
                    yield id, offset, visit

    def _pieces(self, visits: Sequence[tuple[int, int, Visit]]) -> dict[int, list[_Piece]]:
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
        ((_, pointer),) = self.world.layout.pieces_of(POINTER)
        pointers = [type for _, _, type in cluster if type and type == POINTER]
        if any(store_size(type) < 8 for type in pointers):
            # Objects are placed among 64-bit addresses, so no number may show a narrow one.
            if len(pointers) < len(cluster) or len(whole) < len(cluster):
                raise Inexpressible
            return [(start, pointers[0])]
        if self._spreads_poison(id, cluster):
            return [(offset, I8) for offset in range(start, end)]
        is_a_word = end - start == store_size(pointer) == 8
        if POINTER in whole or (is_a_word and self._holds_pointer(id, start)):
            return [(start, POINTER)]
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
                number_in(self.model, visit.at.object) == id
                and start <= number_in(self.model, visit.at.offset(self.terms)) < end
                for visit in side.visits
                if visit.type and holds_in(self.model, visit.guard)
            )
            for side in (self.world.source, self.world.target)
        )
        return theirs > max(ours, 1) and self._is_partly_poison(id, cluster)

    def _is_partly_poison(self, id: int, cluster: Sequence[_Touch]) -> bool:
        bytes = (self._load(self.entry, id, at, I8)[0] for at in range(*_span(cluster)))
        return len(set(map(self._is_poison, bytes))) > 1

    def _holds_pointer(self, id: int, offset: int) -> bool:
        is_moved = any(visit.type is None for side in self.sides for visit in side.visits)
        object = self._load(self.entry, id, offset, POINTER)[0]
        return is_moved and self._numbers(object)[0] > ANY

    def _form(self, id: int, size: int) -> tuple[Type, list[_Piece]]:
        """A short object with elements of one type is written out, as a learner knows it."""
        pieces, shared = self.pieces[id], self.world.globals.get(id)
        views = self._views_of(id)
        unread = (
            type for view in views[:1] for _, type in self.world.layout.pieces_of(view.type.element)
        )
        types = {type for _, type in pieces} or {next(unread, I8)}
        step = store_size(element := next(iter(types)))
        is_even = (
            all(at % step == 0 for at in (size, *(at for at, _ in pieces)))
            and step.bit_count() == 1
        )
        if len(types) == 1 and is_even and size <= (_SHORT_MEMREF if views else _SHORT) * step:
            is_scalar = shared and size == step
            form = element if is_scalar else TensorType((size // step,), element)
            if len(views) == 1 and (views[0].type.element, views[0].end) == (element, size):
                is_dense = views[0].placement == ViewLayout.of_input(form, views[0].form)
                form = views[0].form if is_dense else form
            return form, [(at, element) for at in range(0, size, step)]
        return Sparse.of(pieces, size), pieces

    def _buffer(self, id: int) -> Buffer:
        side, object, shared = (
            self.world.source,
            self.environment.id(id),
            self.world.globals.get(id),
        )
        size, address = (number_in(self.model, ask(object)) for ask in (side.size, side.address))
        size, module = self._trimmed(id, self._room(id, size)), side.executable.function.module
        if module and size >> module.layout.width_of(POINTER) - 1:
            raise Inexpressible
        form, pieces = self._form(id, size)
        buffer = Buffer(self.names[id], form, address=address, size=size)
        contended, byte = (number_in(self.model, term) for term in self.environment.contended)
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
            buffer = replace(
                buffer, is_read_only=holds_in(self.model, side.is_a(object, [ObjectKind.CONSTANT]))
            )
        if not holds_in(self.model, side.is_alive(object, ())):
            self.values[buffer.contents] = FREED, []
        elif not buffer.is_fixed:
            self.values[buffer.contents] = form, self._contents(buffer.contents, id, pieces)
        return buffer

    def _contents(self, name: str, id: int, pieces: Sequence[_Piece]) -> list[Scalar]:
        touched = {offset for offset, _ in self.pieces[id]}
        held = [
            self._value(name, type, self._held(id, offset, type))[1]
            if offset in touched
            else [Number(0, leaf.width) for leaf in leaf_types(type)]
            for offset, type in pieces
        ]
        return [scalar for each in held for scalar in each]

    def _placed(self, buffers: Sequence[Buffer]) -> list[Buffer]:
        """An address that nothing looks at is left open by the model, but for its alignment."""
        alive = [b for b in buffers if self.values.get(b.contents) != (FREED, [])]
        if sum(buffer.size or 0 for buffer in buffers) > 3 << 62:
            raise Inexpressible  # There may be no room for them side by side.
        spans = sorted((b.address or 0, (b.address or 0) + (b.size or 0)) for b in alive)
        edges = [1, *(edge for span in spans for edge in span), 2**64 - 1]
        return list(buffers) if edges == sorted(edges) else far_apart(buffers, keeping=4096)

    def _addresses_of_locals(self) -> Iterator[tuple[str, int]]:
        for local in map(self.world.target.locals.__getitem__, self.world.placed):
            yield local.name, number_in(self.model, local.address)

    # Values

    def _load(self, paths: OpenPaths, id: int, offset: int, type: Type) -> list[Symbol]:
        visits, outcomes = list(paths.side.visits), list(paths.run.outcomes)
        values = paths.clone().load(Location(self.environment.id(id), None, offset), type)
        paths.side.visits, paths.run.outcomes = visits, outcomes
        return values

    def _held(self, id: int, offset: int, type: Type) -> list[Symbol]:
        """Bytes that no number of an odd width has, such as 2 for an i1, are given as poison."""
        values = self._load(self.entry, id, offset, type)
        if isinstance(type, IntegerType) and type.width % 8:
            (bytes,) = self._load(self.entry, id, offset, IntegerType(8 * store_size(type)))
            if self._numbers(bytes)[-1] >> type.width:
                return [replace(values[0], poison=self.terms.true)]
        return values

    def _instances(self, symbol: Symbol, term: Term) -> list[Term]:
        picks = symbol.picks
        each = (
            [self.terms.constant(n % 2 ** p.size(), p.size()) for p in picks] for n in self.members
        )
        return [substitute(term, picks, numbers) for numbers in each] if picks else [term]

    def _numbers(self, symbol: Symbol) -> list[int]:
        return sorted(
            {number_in(self.model, term) for term in self._instances(symbol, symbol.bits)}
        )

    def _is_poison(self, symbol: Symbol) -> bool:
        return any(holds_in(self.model, term) for term in self._instances(symbol, symbol.poison))

    def _value(self, name: str, type: Type, symbols: Sequence[Symbol]) -> tuple[Type, list[Scalar]]:
        scalars: list[Scalar] = []
        for leaf, symbol in zip(leaf_types(type), symbols, strict=True):
            numbers = self._numbers(symbol)
            if self._is_poison(symbol):
                scalars.append(poison_for(name, leaf.width, is_part=name.endswith("[]")))
            elif leaf == OBJECT and numbers[0] in self._kept:
                scalars.append(_Local.of(self._kept.index(numbers[0])))
            else:
                numbers = list(map(self._shown_id, numbers)) if leaf == OBJECT else numbers
                scalars.append(from_numbers(Numbers.of(leaf.width, numbers)))
        return type, scalars

    def _shown_id(self, id: int) -> int:
        self._name(id)
        return (
            FIRST_OBJECT + list(self.names).index(id)
            if id in self.names
            else id
            if id <= ANY
            else NULL
        )

    # Callees

    @property
    def _kept(self) -> list[int]:
        """The locals that events may keep, in the order in which behaviors number them."""
        ids = (
            number_in(self.model, object)
            for call in self.calls
            for at, object in call.objects
            if call.step.powers.is_event and call.step.powers.arguments[at].may_keep
        )
        return [id for id in dict.fromkeys(ids) if id > ANY and id % 4 and id not in self.names]

    def _scripts(self) -> Iterator[Script]:
        for callee in dict.fromkeys(call.step.callee for side in self.sides for call in side.calls):
            calls = [call for call in self.calls if call.step.callee == callee]
            events = {
                call.before.clock: call for call in reversed(calls) if call.step.powers.is_event
            }
            if events:
                ordered = (events[clock] for clock in sorted(events))
                yield Script(
                    callee,
                    tuple(self._answer(f"{callee}#{n}", c) for n, c in enumerate(ordered, 1)),
                )
            elif calls:
                yield self._function(callee, calls)

    def _answer(self, name: str, call: Call, key: tuple[int, ...] = ()) -> Answer:
        for failure, fails in call.failures.items():
            if holds_in(self.model, fails):
                self.values[name] = failure.value, []
                return Answer(failure=failure, key=key)
        types, symbols = call.step.result_types, iter(call.results)
        names = [name + f".{at}" * (len(types) > 1) for at in range(len(types))]
        for own, type in zip(names, types, strict=True):
            self.values[own] = self._value(own, type, [next(symbols) for _ in leaf_types(type)])
        return Answer(tuple(names), tuple(self._effects(name, call)), key=key)

    def _effects(self, name: str, call: Call) -> Iterator[Effect]:
        if (havoc := call.havoc) is None:
            return
        after = call.before.clone()
        after.log += (havoc,)
        handed = [number_in(self.model, object) for _, object in call.objects]
        gaps = dict(self._gaps(call))
        for id in dict.fromkeys([*self.pieces, *handed, *self.names]):
            object, terms = self.environment.id(id), self.terms
            if id in gaps and holds_in(self.model, havoc.may_write(object)):
                if found := self._target(call, id):
                    own = f"{found[1]} after {name}"
                    self.values[own] = Sparse.of([(gaps[id], I8)]), [Number(0, 8)]
                    yield Effect(own, found[0])
                continue
            if not self._alive_bytes(call, id):
                continue
            written = [
                (offset, type)
                for offset, type in self.pieces.get(id, ())
                if holds_in(self.model, havoc.may_write(object))
                and any(
                    holds_in(
                        self.model,
                        has_written(self.environment, havoc, object, terms.constant(at, 64)),
                    )
                    for at in range(offset, offset + store_size(type))
                )
            ]
            is_freed = holds_in(
                self.model,
                terms.all([havoc.may_free(object), has_freed(self.environment, havoc, object)]),
            )
            if (written or is_freed) and (found := self._target(call, id)):
                own = f"{found[1]} after {name}"
                held = (
                    self._value(own, type, self._load(after, id, at, type))[1]
                    for at, type in written
                )
                scalars = [scalar for each in held for scalar in each]
                self.values[own] = (FREED, []) if is_freed else (Sparse.of(written), scalars)
                yield Effect(own, found[0])

    def _alive_bytes(self, call: Call, id: int) -> int:
        side, object = call.before.side, self.environment.id(id)
        is_alive = holds_in(self.model, side.is_alive(object, call.before.lifetimes))
        return is_alive * self._room(id, number_in(self.model, side.size(object)))

    def _gaps(self, call: Call) -> Iterator[tuple[int, int]]:
        """The first byte of each object that is there when the source makes this call, and not
        when the target does. To touch it is all that the callee needs to do."""
        alike = [
            other
            for other in self.calls
            if other.step.callee == call.step.callee
            and (not call.step.powers.is_event or other.before.clock == call.before.clock)
        ]
        handed = (number_in(self.model, object) for _, object in call.objects)
        for id in dict.fromkeys([*handed, *self.names]):
            ours, theirs = (
                [self._alive_bytes(each, id) for each in alike if each.before.side is side]
                for side in (self.world.source, self.world.target)
            )
            if ours and theirs and min(theirs) < min(ours) and len(theirs) <= len(ours):
                yield id, min(theirs)

    def _target(self, call: Call, id: int) -> tuple[ObjectReference, str] | None:
        """How a callee knows an object, and what a report calls it."""
        self._name(id)
        named = call.before.side.locals.get(id)
        name = named.name.removeprefix("%") if named else self.names.get(id, "")
        label = name if name.startswith("@") else f"{name}[]"
        for at, object in call.objects:
            if number_in(self.model, object) == id:
                return ObjectReference(argument=at), label
        if id in self.names:
            return ObjectReference(object=self._shown_id(id)), label
        return (ObjectReference(kept=self._kept.index(id)), label) if id in self._kept else None

    def _function(self, callee: str, calls: Sequence[Call]) -> Script:
        """It looks at just enough to tell apart the calls that the model answers differently."""
        candidates = dict(self._probes(calls))
        found = {probe: [self._find(call, probe) for call in calls] for probe in candidates}
        self._unlink(calls, list(found.values()))
        instances = [number_in(self.model, call.instance) for call in calls]
        is_of_source = [call.before.side.target is not None for call in calls]
        probes: list[Probe] = []
        tested: list[Probe] = []
        for a, b in combinations(range(len(calls)), 2):
            if instances[a] != instances[b] and all(found[p][a] == found[p][b] for p in probes):
                differing = [p for p, at in found.items() if at[a] != at[b]]
                probes += [p for p in differing if None not in found[p]][:1]
                strict = (
                    p
                    for p in differing
                    if None not in (n for n, s in zip(found[p], is_of_source, strict=True) if s)
                )
                tested += [] if probes and probes[-1] in differing else list(strict)[:1]
        gaps = list(self._gaps(calls[0]))
        for id, offset in gaps:
            is_seen = holds_in(self.model, calls[0].visible.sees(self.environment.id(id)))
            if is_seen and (known := self._target(calls[0], id)):
                tested.append(Probe(None, known[0], offset, I8))
        answers: dict[tuple[int, ...], Answer] = {}
        for at in reversed(range(len(calls))) if tested or gaps else range(len(calls)):
            if (key := tuple(found[probe][at] or 0 for probe in probes)) not in answers:
                given = ", ".join(
                    candidates[p] + (self._label(n) if _finds_object(p, calls[at]) else str(n))
                    for p, n in zip(probes, key, strict=True)
                )
                answers[key] = self._answer(f"{callee}({given})", calls[at], key)
        return Script(callee, tuple(answers.values()), tuple(probes), tuple(dict.fromkeys(tested)))

    def _unlink(self, calls: Sequence[Call], found: Sequence[Sequence[int | None]]) -> None:
        """The model may have a call of the source follow one of the target's that was given
        something else. It also has an answer for that call by itself, which is the real one."""
        instances = [number_in(self.model, call.instance) for call in calls]
        for a, b in combinations(range(len(calls)), 2):
            differs = any(at[a] != at[b] and at[b] is not None for at in found)
            if (link := calls[b].link) is not None and differs and instances[a] == instances[b]:
                self.model.update_value(link, self.terms.constant(0, link.size()))

    def _probes(self, calls: Iterable[Call]) -> Iterator[tuple[Probe, str]]:
        """Each with the words that come before its number in the name of an answer."""
        for call in calls:
            yield from (
                (Probe(at), words)
                for at, words in enumerate(_operand_names(call.step.outline.types))
            )
            for id, pieces in list(self.pieces.items()):
                is_seen = holds_in(self.model, call.visible.sees(self.environment.id(id)))
                if is_seen and (found := self._target(call, id)):
                    for offset, type in pieces:
                        words = f"byte {offset} of {found[1]}: "
                        yield from [(Probe(None, found[0], offset, type), words)] * (
                            type != POINTER
                        )
        yield Probe(), "events before: "

    def _find(self, call: Call, probe: Probe) -> int | None:
        """None for poison and for an undefined value."""
        if probe.operand is not None:
            symbol = call.arguments[probe.operand]
        elif (target := probe.target) and probe.type:
            handed = [number_in(self.model, o) for at, o in call.objects if at == target.argument]
            others = (
                self._kept[target.kept :]
                if target.kept is not None
                else list(self.names)[target.object - FIRST_OBJECT :]
            )
            symbol = self._load(call.before, (handed or others)[0], probe.offset, probe.type)[0]
        else:
            return call.before.clock
        numbers = self._numbers(symbol)
        if self._is_poison(symbol) or numbers[1:]:
            return None
        return self._shown_id(numbers[0]) if _finds_object(probe, call) else numbers[0]

    def _label(self, shown_id: int) -> str:
        if shown_id < FIRST_OBJECT:
            return "none of the caller's objects" if shown_id == NULL else "an unknown object"
        name = list(self.names.values())[shown_id - FIRST_OBJECT]
        return name if name.startswith("@") else f"{name}[]"


def _finds_object(probe: Probe, call: Call) -> bool:
    leaves = [leaf for type in call.step.outline.types for leaf in leaf_types(type)]
    return probe.operand is not None and leaves[probe.operand] == OBJECT


def _operand_names(types: Sequence[Type]) -> Iterator[str]:
    """For each number that a call is given. A pointer has two: its object, and its offset there."""
    for place, type in enumerate(types, 1):
        leaves = leaf_types(type)
        for at, leaf in enumerate(leaves):
            operand = f"operand {place}" + f".{at}" * (len(leaves) > 1 and type != POINTER)
            if leaf == OBJECT:
                yield f"{operand} in "
            elif at and leaves[at - 1] == OBJECT:
                yield f"{operand} at byte "
            else:
                yield f"{operand}: " * (len(types) > 1 or len(leaves) > 1)


class _Local(Number):
    """The object of a local, by its place among those that were kept."""

    local: int

    @staticmethod
    def of(place: int) -> _Local:
        made = _Local(0, OBJECT.width)
        made.local = place
        return made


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
