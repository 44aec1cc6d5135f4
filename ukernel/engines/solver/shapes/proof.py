"""Asks whether a target refines its source for arguments of every shape that their types allow."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import prod

import z3

from ukernel.attributes.callee_powers import UnknownCall
from ukernel.attributes.shadow_memory import Shadowing
from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.findings import Finding, Lead, Need, SourceUB
from ukernel.engines.interpreter.memory_model import MemoryStep
from ukernel.engines.limits import Limit, Reason, Remedy
from ukernel.engines.solver.cegis import Game
from ukernel.engines.solver.open_world.environment import Environment, NamedObject
from ukernel.engines.solver.open_world.paths import OpenPaths
from ukernel.engines.solver.open_world.side import Side
from ukernel.engines.solver.open_world.views import Results, SymbolicView, any_view, outline_of
from ukernel.engines.solver.open_world.world import SymbolicMemory, World
from ukernel.engines.solver.oracle import Oracle, Undecided, consult
from ukernel.engines.solver.refinement_formula import always_ub_game, refinement_game
from ukernel.engines.solver.runs import Run, SolverValue
from ukernel.engines.solver.search import decide
from ukernel.engines.solver.shapes.coordinates import Coordinates, Frame, are_below
from ukernel.engines.solver.shapes.elements import BeyondReach, ElementPaths, Shapes
from ukernel.engines.solver.shapes.nests import NestInterpreter
from ukernel.engines.solver.terms import Formula, Term, number_in, occurring, same, substitute
from ukernel.inputs.arguments import Argument, CompoundArgument, Product
from ukernel.inputs.domain import Domain
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import Exits
from ukernel.ir.types import (
    INDEX,
    MAX_ELEMENTS,
    OBJECT,
    MemRefType,
    TensorType,
    Type,
    leaf_types,
    leaf_widths,
)
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Outline
from ukernel.semantics.memory.access import LARGEST_OBJECT
from ukernel.semantics.memory.strided_views import may_stray
from ukernel.semantics.objects import ObjectKind

# A loop of the program's own is followed while its trips are known, and for so many others.
_OPEN_TRIPS = 2
_MOST_SUMMANDS = 1000
# A fault is looked for among sizes and indices up to each of these in turn.
_SMALL = (4, 16, 1024)


def prove(
    source: Executable,
    target: Executable,
    domain: Domain,
    budget: Budget,
    has_poison: bool,
    ruled_out: Collection[Need],
) -> Finding | None:
    """A proof, a lead or None. Of the domain, a proof takes only what is passed by value."""
    given = replace(domain, arguments=tuple(domain.passed_by_value), buffers=(), scripts=())

    def ask(oracle: Oracle) -> Finding | None:
        environment = Environment(oracle, False, has_poison, ruled_out=ruled_out)
        with suppress(BeyondReach, Undecided):
            world = _ShapeWorld(source, target, given, environment)
            ours, theirs = world.runs(source, target, budget, budget.unrolling)
            is_endless = any(cut.remedy is Remedy.MORE_EFFORT for cut in ours.cuts + theirs.cuts)
            if is_endless:
                return None
            if not decide(game := refinement_game(ours, theirs, world, False)):
                return Finding("solve", source_ub=_source_ub(ours, world), is_for_any_caller=True)
            # Without nests, the write log finds smaller counterexamples for memrefs.
            plans = *source.plans.values(), *target.plans.values()
            has_nests = any(node.nest for plan in plans for node in plan.order)
            wants_lead = domain.is_open and (has_nests or not domain.buffers)
            if wants_lead and (small := _small_inputs(game, world, domain)):
                return Finding("solve", lead=Lead(small, is_exact=False))
        return None

    return consult(budget.solving // 2, ask)


def _small_inputs(game: Game, world: World, domain: Domain) -> Domain | None:
    """The domain with the sizes and the numbers of a small model, and any elements."""
    sizes = [size for view in world.views.values() for size in view.sizes]
    free = [each for each in (*sizes, *world.numbers) if not z3.is_bv_value(each)]
    free = [each for each in free if each.size() == INDEX.width]
    is_plain = world.oracle.terms.no(world.oracle.terms.any(chain(*world.others)))
    with world.oracle.at_most(world.oracle.meter.limit // 4):
        wins = (game.play(is_plain, *(z3.ULE(each, most) for each in free)) for most in _SMALL)
        if (win := next(filter(None, wins), None)) is None:
            return None
    given, arguments = world.input_in(win.model), list[Argument]()
    for argument in domain.arguments:
        view = world.views.get(argument.name.removesuffix("[]"))
        if argument.name in given:
            argument = argument.only(given[argument.name])
        elif view and isinstance(argument, CompoundArgument) and argument.boxes:
            shape = tuple(number_in(win.model, size) for size in view.sizes)
            if (count := prod(shape)) > MAX_ELEMENTS or not (lanes := argument.scalar_parts):
                return None
            box = Product(TensorType(shape, view.type.element), (lanes[0],) * count)
            argument = replace(argument, boxes=(box,))
        arguments.append(argument)
    return domain.with_arguments(arguments)


def _source_ub(source: Run, world: World) -> SourceUB:
    with suppress(Undecided), world.oracle.at_most(world.oracle.meter.limit // 20):
        if not decide(always_ub_game(source, world)):
            return SourceUB(on_all=True, on_some=True)
    return SourceUB()


class _ShapeWorld(World):
    def __init__(
        self, source: Executable, target: Executable, domain: Domain, environment: Environment
    ) -> None:
        ops = [*source.ops(), *target.ops()]
        reshaping = [op for op in ops if op.definition.meaning.shaped.reshapes]
        may_cross_rows = any(isinstance(op.result.type, MemRefType) for op in reshaping)
        may_cross_rows |= any(op.definition.meaning.shaped.may_stray for op in ops)
        self.shapes, self.has_reshapes = Shapes(may_cross_rows), bool(reshaping)
        super().__init__(source, target, domain, environment)
        for id, shared in self.globals.items():
            if shared.is_fixed and shared.object.kind is ObjectKind.CONSTANT:
                side = 0 if shared.names[0] else 1
                self._declare_constant(id, self.executables[side], str(shared.names[side]))

    def _arguments(self, function: Function) -> Iterator[SolverValue]:
        values, own = iter(self.inputs), {each.name: each for each in self.domain.arguments}
        for name, type in zip(self.domain.parameters, function.argument_types, strict=True):
            if name in own:
                symbols = [next(values) for _ in own[name].widths]
                yield from symbols[isinstance(own[name], CompoundArgument) :]
                continue
            if isinstance(type, TensorType):
                view = self._any_tensor(name, type)
            elif isinstance(type, MemRefType):
                view, fact = any_view(self.environment, name, type, self.layout)
                self.assume(fact)
            else:
                raise BeyondReach
            self.views[name], false = view, self.oracle.terms.false
            yield from (SolverValue(term, false) for term in (view.object, *view.numbers))

    def _any_tensor(self, name: str, type: TensorType) -> SymbolicView:
        environment, terms = self.environment, self.oracle.terms
        zero, id = terms.constant(0, 64), environment.id_for(("tensor", name))
        sizes = [
            z3.ZeroExt(1, environment.variable(63)) if size is None else terms.constant(size, 64)
            for size in type.shape
        ]
        # It fits in memory. That its sizes also multiply to no more is too hard to be of use.
        fits = terms.all(z3.ULE(size, LARGEST_OBJECT) for size in sizes)
        self.assume(z3.simplify(terms.any([fits, *(size == 0 for size in sizes)])))
        frame = Frame(terms, type.element, sizes, [environment.variable(64) for _ in sizes])
        room = terms.constant(self.layout.size_of(type.element), 64)
        room = z3.simplify(room * sizes[0] * frame.true_strides[0]) if sizes else room
        environment.globals[id] = NamedObject(f"%{name}", ObjectKind.TENSOR, room, 1, zero)

        def supply(_: ElementPaths, at: Coordinates) -> tuple[Formula, SolverValue]:
            # A reshape keeps the position of an element, and so needs no division to find it.
            where = [frame.position_of(at)] if self.has_reshapes else at
            (width,) = leaf_widths(type.element)
            return terms.true, SolverValue(*environment.value(f"%{name}", where, (), width))

        self.shapes.frames[id], self.shapes.given[id] = frame, supply
        return SymbolicView(type, environment.id(id), zero, zero, sizes, frame.strides)

    def _declare_constant(self, id: int, owner: Executable, name: str) -> None:
        """A row of all its elements. One that is not plain numbers is left to the opaque state."""
        terms, image = self.oracle.terms, owner.globals.get(name)
        element, pieces = owner.module.globals[name].type, image.initial if image else ()
        while inner := getattr(element, "element", None):
            element = inner
        numbers = [held[0] if isinstance(held, tuple) else held for _, _, held in pieces]
        is_plain = len(leaf_types(element)) == 1 and all(isinstance(n, int) for n in numbers)
        if not is_plain or not numbers or (numbers[1:] and {t for _, t, _ in pieces} != {element}):
            return
        (width,), count = leaf_widths(element), self.globals[id].object.size

        def supply(_: ElementPaths, at: Coordinates) -> tuple[Formula, SolverValue]:
            first, *others = (terms.constant(int(number), width) for number in numbers)
            for place, other in enumerate(others, 1):
                first = terms.if_else(at[0] == place, other, first)
            return terms.true, SolverValue(first, terms.false)

        count //= self.layout.size_of(element)
        self.shapes.frames[id] = Frame(terms, element, [terms.constant(count, 64)], [])
        self.shapes.given[id] = supply

    def runs(
        self, source: Executable, target: Executable, budget: Budget, unrolling: int
    ) -> tuple[Run, Run]:
        self.begin(budget, unrolling)
        for side in (self.target, self.source):
            self._run(side, budget)
        self.variables += self.environment.variables
        for frame in self.shapes.frames.values():
            self.assume(*map(self.oracle.terms.equals, frame.strides, frame.true_strides))
        return self.source.run, self.target.run

    def with_choices_made_well(self, claim: Formula) -> Formula:
        """No choice is left to make. But equal polynomials, multiplied out, become one term."""
        frames = [frame for frame in self.shapes.frames.values() if frame.strides]
        for frame in reversed(frames):
            claim = substitute(claim, frame.strides, frame.true_strides)
        claim = z3.simplify(claim, som=True, som_blowup=_MOST_SUMMANDS, bv_sort_ac=True)
        if occurring(self.source.run.choices, claim):
            # The source could suit the address of a local to the one index that is compared.
            raise BeyondReach
        return claim

    def _run(self, side: Side, budget: Budget) -> None:
        if side.run.outcomes:
            raise BeyondReach
        paths, memory, side.run.most_open_trips = ElementPaths(side), _Memory(self), _OPEN_TRIPS
        paths.shapes = self.shapes
        interpreter = NestInterpreter(
            side.executable, memory, budget, side.run.meter, self.any_index
        )
        interpreter.run(paths, list(map(paths.known_if_plain, self.arguments)))


@dataclass
class _Memory(SymbolicMemory):
    def take(self, step: MemoryStep, bundle: OpenPaths, exits: Exits) -> list[OpenPaths]:
        assert isinstance(bundle, ElementPaths)
        if isinstance(step, Shadowing | UnknownCall | steps.Pop | steps.Pin) and bundle.point:
            raise BeyondReach
        if isinstance(step, UnknownCall) and self._may_reach_memory(step, bundle):
            raise BeyondReach
        return super().take(step, bundle, exits)

    def _may_reach_memory(self, call: UnknownCall, bundle: ElementPaths) -> bool:
        values = (*call.op.operands, *call.op.results) if isinstance(call.op, Op) else ()
        is_handed = any(OBJECT in leaf_types(value.type) for value in values)
        is_shared = any(isinstance(view.type, MemRefType) for view in self.world.views.values())
        return (
            is_handed or is_shared or bool(self.world.globals.keys() - bundle.shapes.given.keys())
        )

    def leave(self, bundle: OpenPaths, exit: steps.Return, types: Sequence[Type]) -> None:
        assert isinstance(bundle, ElementPaths)
        rest, shown = map(bundle.spread, bundle.held(exit.reads)), list[SolverValue]()
        world = self.world
        views = _Results(bundle, world.layout, world.any_index, world.domain.alignment)
        for type in types:
            own = list(islice(rest, len(leaf_types(type))))
            if isinstance(type, MemRefType | TensorType):
                shown += views.shown(type, own)
            elif OBJECT in leaf_types(type):
                raise BeyondReach
            else:
                shown += bundle.show(own, Outline((type,)))
        bundle.end(outline_of(types), (*shown, SolverValue(bundle.version, bundle.terms.false)))


class _Results(Results):
    def _elements(self, view: SymbolicView, is_new: Formula) -> Iterator[SolverValue]:
        """The element at the arbitrary point, which is that of the nests too."""
        paths, terms, type = self.paths, self.paths.terms, view.type.element
        assert isinstance(paths, ElementPaths)
        point: list[Term] = list(map(self.any_index, range(len(view.sizes))))
        is_shown = terms.all([is_new, are_below(terms, point, view.sizes)])
        value = zero = paths.constant(0, leaf_widths(type)[0])
        if not same(is_new, terms.false):
            moves = (index * stride for index, stride in zip(point, view.strides, strict=True))
            offset = view.start + sum(moves, view.offset) * self.layout.size_of(type)
            if may_stray(paths.side.executable.function):
                is_outside = z3.UGE(offset, paths.side.size(view.object))
                paths.end_where(z3.And(is_shown, is_outside), Limit(Reason.RESULT_OUT_OF_BOUNDS))
            value = paths.where(is_shown).element(view.object, offset, type)
        yield from paths.shown([paths.either(is_shown, value, zero)])
