"""Runs the body of a loop nest once, at an arbitrary point, in place of all its iterations.

The challenger picks that point. If any iteration of the target has UB, it can pick that one. Both
sides get the same point, so the source's UB there is an excuse. Past the nest, an execution goes
on even if another point has UB: for the source that only forgoes an excuse.

If each iteration writes an element of its own and reads no other's, the body says what the nest
leaves at any coordinates. Otherwise, as in a reduction, the nest is an unknown function of all that
it does. That proves two nests equal if their bodies are, and nothing more.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import z3

from ukernel.engines.interpreter.bundle import Bundle, Known
from ukernel.engines.interpreter.control import Interpreter, ProgramPoint
from ukernel.engines.limits import Limit
from ukernel.engines.solver.runs import SolverValue
from ukernel.engines.solver.shapes.coordinates import Coordinates, are_below, is_number, steppings
from ukernel.engines.solver.shapes.elements import (
    STATE,
    BeyondReach,
    ElementPaths,
    Layer,
    OneElement,
)
from ukernel.engines.solver.terms import Formula, Term, occurring, same, substitute
from ukernel.ir.types import leaf_widths
from ukernel.records import record
from ukernel.semantics.behaviors import UndefinedBehavior
from ukernel.semantics.steps import Nest, Node


@dataclass(eq=False)
class NestInterpreter(Interpreter[SolverValue]):
    # For a name, a number of the challenger's that is the same on both sides.
    any_index: Callable[[Hashable], Term]
    # If it runs a body: the node that the next iteration would begin at, and who has come there.
    end: Node | None = None
    finished: list[Bundle[SolverValue]] = field(default_factory=list)

    def _arrive(
        self,
        place: ProgramPoint,
        bundle: Bundle[SolverValue],
        arguments: Sequence[SolverValue | Known | None],
    ) -> None:
        if place.node is self.end:
            self.finished.append(bundle)
        else:
            super()._arrive(place, bundle, arguments)

    def _run_node(self, place: ProgramPoint, bundles: list[Bundle[SolverValue]]) -> None:
        if (nest := place.node.nest) is None:
            return super()._run_node(place, bundles)
        for paths in (each for each in bundles if not each.is_empty):
            if self.end or not isinstance(paths, ElementPaths):
                raise BeyondReach
            _Summary(self, place, nest, paths).take()
            if not paths.is_empty:
                self._arrive(place.beside(nest.after), paths, ())
        return None

    def run_body(self, start: ProgramPoint, end: Node, paths: ElementPaths) -> ElementPaths | None:
        """The executions that come to the end of the body, if any do."""
        inner = NestInterpreter(
            self.executable, self.memory, self.budget, self.meter, self.any_index, end
        )
        inner._arrive(start, paths, ())
        inner._run_waiting()
        done = self.memory.merged(inner.finished, start.plan.function)
        if done[1:]:
            raise BeyondReach
        return next(iter(done), None)


@record(eq=False)
class _Iteration:
    """What the body does at the arbitrary point."""

    written: Sequence[OneElement]
    version: Term
    reads: Sequence[tuple[int, Coordinates, Formula]]
    ub: Formula
    # How the executions end that do not come to the end of the body, and when they do.
    endings: Sequence[tuple[Formula, UndefinedBehavior | Limit]]


class _Summary:
    """Takes one bundle past one nest."""

    def __init__(
        self, interpreter: NestInterpreter, place: ProgramPoint, nest: Nest, paths: ElementPaths
    ) -> None:
        self.interpreter, self.place, self.nest, self.paths = interpreter, place, nest, paths
        self.terms, self.any_index = paths.terms, interpreter.any_index
        self.trips = [z3.simplify(each.bits) for each in paths.read(nest.sizes)]
        self.point = list(map(self.any_index, range(len(self.trips))))
        self.is_in_range = are_below(self.terms, self.point, self.trips)

    def take(self) -> None:
        paths, turns = self.paths, self.paths.shapes.turns.copy()
        iteration = self._iterate((), paths.version)
        layers = [self._as_layer(each, iteration) for each in iteration.written]
        if all(layers) and same(iteration.version, paths.version):
            paths.log += tuple(filter(None, layers))
        else:
            paths.shapes.turns = turns
            iteration = self._as_unknown_function(iteration)
        for condition, ending in iteration.endings:
            paths.end_where(condition, ending)

    def _iterate(self, layers: Sequence[Layer], version: Term) -> _Iteration:
        paths, terms, outcomes = self.paths, self.terms, self.paths.run.outcomes
        body, count = paths.clone(), len(outcomes)
        body.guard, body.outer_guard, body.decisions = self.is_in_range, paths.guard, ()
        body.point, body.reads, body.version = self.point, [], version
        body.log = log = (*paths.log, *layers)
        body.write(self.nest.indices, [SolverValue(each, terms.false) for each in self.point])
        reads = body.reads
        done = self.interpreter.run_body(self.place.beside(self.nest.body), self.nest.head, body)
        ended, outcomes[count:] = outcomes[count:], []
        if (
            any(each.events != paths.events for each in ended)
            or (done or paths).events != paths.events
        ):
            raise BeyondReach
        endings: list[tuple[Formula, UndefinedBehavior | Limit]] = []
        for outcome in ended:
            if not isinstance(outcome.ending, UndefinedBehavior | Limit):
                raise BeyondReach
            endings.append((outcome.guard, outcome.ending))
        # Most bodies only check indices that the nest keeps in bounds.
        if paths.surely(terms.no(terms.any(when for when, _ in endings))):
            endings = []
        ub = terms.any(when for when, ending in endings if isinstance(ending, UndefinedBehavior))
        written = (
            [each for each in done.log[len(log) :] if isinstance(each, OneElement)] if done else []
        )
        return _Iteration(written, done.version if done else version, reads, ub, endings)

    # Iterations that are independent

    def _as_layer(self, store: OneElement, iteration: _Iteration) -> Layer | None:
        """What the nest leaves in the store's object, if one point alone decides each element."""
        paths, terms, point, trips = self.paths, self.terms, self.point, self.trips
        is_alone = [each.object for each in iteration.written].count(store.object) == 1
        loops = steppings(terms, store.at, point)
        if not is_alone or loops is None or not same(store.guard, terms.true):
            return None
        if reads := [(at, when) for id, at, when in iteration.reads if id == store.object]:
            pairs = zip(loops, trips, strict=True)
            moves = [z3.Or(loop.step != 0, z3.ULE(count, 1)) for loop, count in pairs]
            own = [
                z3.Implies(when, terms.all(map(terms.equals, at, store.at))) for at, when in reads
            ]
            if not paths.surely(terms.all([*moves, *own])):
                return None
        sizes = paths.shapes.frames[store.object].sizes
        is_plain = all(is_number(each.step, 1) and is_number(each.start, 0) for each in loops)
        spans = (count == sizes[loop.axis or 0] for loop, count in zip(loops, trips, strict=True))
        covers_all = is_plain and len(loops) == len(sizes) and paths.surely(terms.all(spans))
        causes = [end for _, end in iteration.endings if isinstance(end, UndefinedBehavior)]

        def supply(reader: ElementPaths, at: Coordinates) -> tuple[Formula, SolverValue]:
            pairs = zip(loops, trips, strict=True)
            indices = [z3.simplify(loop.last_index_at(at, count)) for loop, count in pairs]

            def there(term: Term) -> Term:
                return substitute(term, point, indices)

            if causes and reader.side.target:
                # An element that is read names one more point at which UB would be an excuse.
                reader.end_where(there(iteration.ub), causes[0])
            is_hit = [there(self.is_in_range), *map(terms.equals, map(there, store.at), at)]
            value = SolverValue(
                there(store.value.bits), there(store.value.poison), store.value.picks
            )
            return terms.true if covers_all else terms.all(is_hit), value

        return Layer(terms.true, store.object, supply)

    # Iterations that may depend on each other

    def _as_unknown_function(self, first: _Iteration) -> _Iteration:
        """Give what the nest writes a new state, which is a function of what it held, of the trip
        counts, and of what one iteration does to an arbitrary state.

        Functions cannot be operands, so each is given at a point that the challenger picks for this
        pair of nests alone. If the two differ anywhere, it can pick a point where they do.
        """
        paths, terms, frames = self.paths, self.terms, self.paths.shapes.frames
        ids = list(dict.fromkeys(each.object for each in first.written))
        writes_callers = not same(first.version, paths.version)
        forms = [(len(frames[id].sizes), str(frames[id].element)) for id in ids]
        stores = tuple(ids.index(each.object) for each in first.written)
        name = paths.turn("nest", len(self.trips), writes_callers, stores, *forms)
        state = terms.extract(witness := self.any_index((name, "state")), 0, STATE)
        arbitrary = [self._in_state(state, terms.true, place, id) for place, id in enumerate(ids)]
        step = self._iterate(arbitrary, state if writes_callers else paths.version)
        # UB in a state that never comes about would be no excuse.
        is_alike = [each.object for each in step.written] == [each.object for each in first.written]
        if not is_alike or occurring([witness], step.ub):
            raise BeyondReach
        does = [step.version] * writes_callers
        for store in step.written:
            stored = _masked(store.guard, [*store.at, *paths.as_key(store.value)])
            does += terms.as_bit(store.guard), *stored
        own_point = [self.any_index((name, axis)) for axis in range(len(self.point))]
        does = [substitute(term, self.point, own_point) for term in _masked(self.is_in_range, does)]
        held = [term for at, id in enumerate(ids) for term in self._held(id, (name, "held", at))]
        key = [*self.trips, *does, *held, *[paths.version] * writes_callers]
        after = paths.environment.choice(name, key, STATE)
        runs = z3.simplify(terms.all(count != 0 for count in self.trips))
        paths.log += tuple(self._in_state(after, runs, place, id) for place, id in enumerate(ids))
        paths.version = (
            terms.if_else(runs, after, paths.version) if writes_callers else paths.version
        )
        return step

    def _in_state(self, state: Term, guard: Formula, place: int, id: int) -> Layer:
        """`place` tells apart the objects that one nest writes."""
        paths, (width,) = self.paths, leaf_widths(self.paths.shapes.frames[id].element)

        def supply(_: ElementPaths, at: Coordinates) -> tuple[Formula, SolverValue]:
            name = f"object {place} of a nest, of rank {len(at)} and width {width}"
            chosen = paths.environment.choice(name, [state, *at], 1 + width)
            value = SolverValue(self.terms.extract(chosen, 1, width), self.terms.bit(chosen, 0))
            return self.terms.true, value

        return Layer(guard, id, supply)

    def _held(self, id: int, name: Hashable) -> list[Term]:
        """An object's sizes, and its element at arbitrary coordinates."""
        paths, frame = self.paths, self.paths.shapes.frames[id]
        at = [self.any_index((name, axis)) for axis in range(len(frame.sizes))]
        element = paths.where(frame.holds(at)).element_at(id, at, self.terms.true)
        return [*frame.sizes, *_masked(frame.holds(at), paths.as_key(element))]


def _masked(condition: Formula, numbers: Sequence[Term]) -> list[Term]:
    return [z3.If(condition, each, z3.BitVecVal(0, each.sort())) for each in numbers]
