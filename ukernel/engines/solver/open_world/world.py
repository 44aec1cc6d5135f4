"""A symbolic input of the open world, and a run of each side on it.

Numbers are variables, as in the closed world. A pointer is a variable for its object and one for
its offset. The target runs first, so that the source can choose to follow its calls and its locals.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import z3

from ukernel.analysis.memory.globals import Initial, SharedGlobal, shared_globals
from ukernel.analysis.memory.locals import shared_sites
from ukernel.attributes.callee_powers import UnknownCall
from ukernel.attributes.shadow_memory import Shadowing
from ukernel.engines.budget import Budget, Meter
from ukernel.engines.executable import Executable
from ukernel.engines.interpreter.bundle import Known
from ukernel.engines.interpreter.control import Interpreter
from ukernel.engines.interpreter.memory_model import MemoryStep
from ukernel.engines.limits import Limit, Reason
from ukernel.engines.solver.inputs import SymbolicInput
from ukernel.engines.solver.open_world import calls, layout, shadow
from ukernel.engines.solver.open_world.calls import RecordedCall
from ukernel.engines.solver.open_world.environment import NAME_WIDTH, Environment, NamedObject, Wish
from ukernel.engines.solver.open_world.lockstep import LockstepPaths
from ukernel.engines.solver.open_world.paths import OpenPaths, stored
from ukernel.engines.solver.open_world.shadow import LanePaths
from ukernel.engines.solver.open_world.side import Side
from ukernel.engines.solver.open_world.views import (
    Results,
    SymbolicView,
    any_view,
    lent_sites,
    outline_of,
)
from ukernel.engines.solver.open_world.write_log import Entry, Fill, Location, Log
from ukernel.engines.solver.runs import MEMBER, Member, Run, SolverValue
from ukernel.engines.solver.terms import Formula, Term
from ukernel.inputs.arguments import CompoundArgument
from ukernel.inputs.domain import Domain
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import Exits, find
from ukernel.ir.types import OBJECT, POINTER, MemRefType, TensorType, Type, leaf_types, leaf_widths
from ukernel.semantics import steps
from ukernel.semantics.behaviors import Outline
from ukernel.semantics.memory.access import LARGEST_OBJECT

# A size with more values than this is followed only while it is small, in search of a fault.
_MANY, _SMALL = 255, 2


class World(SymbolicInput):
    """`domain` has the arguments that refer to no memory. The environment chooses all else."""

    def __init__(
        self,
        source: Executable,
        target: Executable,
        domain: Domain,
        environment: Environment,
        paths: type[OpenPaths] = OpenPaths,
    ) -> None:
        super().__init__(domain, environment.oracle)
        self.environment, self.executables = environment, (source, target)
        self._paths = LanePaths if source.semantics.lanes else paths
        unknown = (*source.calls, *target.calls)
        environment.may_return_undefined = {call.callee for call in unknown if not call.is_noundef}
        if any(isinstance(t, MemRefType | TensorType) for t in source.function.argument_types):
            # The arithmetic of views counts on sizes that are far from overflow.
            environment.size_width = LARGEST_OBJECT.bit_length() - 1
        self.globals: dict[int, SharedGlobal] = {}
        for each in shared_globals(source.plans, target.plans):
            self._declare_global(each)
        self.pointers: dict[str, tuple[SolverValue, SolverValue]] = {}
        # The structs, arrays and vectors that hold pointers.
        self.aggregates: dict[str, tuple[Type, list[SolverValue]]] = {}
        self.views: dict[str, SymbolicView] = {}
        self._indices: dict[Hashable, Term] = {}
        self.layout = source.module.layout
        self.arguments = list(self._arguments(source.function))
        self.has_sets = environment.has_sets
        self._settled = self.assumptions
        # The target's locals whose addresses matter.
        self.placed: list[int] = []
        self._has_every_placement = True
        self.source: Side
        self.target: Side

    def _declare_global(self, shared: SharedGlobal) -> None:
        environment, terms, object = self.environment, self.oracle.terms, shared.object
        id = environment.id_for(shared.names, is_reachable=shared.is_reachable)
        size, address = terms.constant(object.size, 64), environment.variable(64)
        if shared.may_be_larger:
            extra = terms.resize(environment.variable(40), 40, 64)
            environment.wish(Wish.ORDINARY_OBJECTS, extra == 0)
            size += extra
        named = NamedObject(object.name, object.kind, size, object.align, address)
        named.is_output, named.is_public = shared.is_output, shared.is_public
        environment.globals[id], self.globals[id] = named, shared
        self.assume(address & (object.align - 1) == 0)

    def _arguments(self, function: Function) -> Iterator[SolverValue]:
        values, own = iter(self.inputs), {each.name: each for each in self.domain.arguments}
        for index, name in enumerate(self.domain.parameters):
            type = function.argument_types[index]
            if name in own:
                symbols = [next(values) for _ in own[name].widths]
                yield from symbols[isinstance(own[name], CompoundArgument) :]
            elif isinstance(type, MemRefType | TensorType):
                view, fact = any_view(self.environment, name, type, self.layout)
                self.views[name] = view
                self.assume(fact)
                false = self.oracle.terms.false
                yield from (SolverValue(term, false) for term in (view.object, *view.numbers))
            elif type == POINTER:
                self.pointers[name] = self._pointer(function, index)
                yield from self.pointers[name]
            else:
                self.aggregates[name] = type, list(self._parts(function, index))
                yield from self.aggregates[name][1]

    def _parts(self, function: Function, index: int) -> Iterator[SolverValue]:
        environment, leaves = self.environment, iter(leaf_types(function.argument_types[index]))
        for part, leaf in enumerate(leaves):
            if leaf == OBJECT:
                next(leaves)
                yield from self._pointer(function, index, part)
                continue
            picks = (self._pick(MEMBER, Member((index, part))),) if environment.has_sets else ()
            name = f"part {part} of argument {index}"
            yield SolverValue(*environment.value(name, [], picks, leaf.width), picks)

    def _pointer(
        self, function: Function, index: int, part: int = 0
    ) -> tuple[SolverValue, SolverValue]:
        environment, terms = self.environment, self.oracle.terms
        promises, picks = function.promises.of_argument(index), tuple[Term, ...]()
        is_valid = find(promises, "dereferenceable") or find(promises, "dereferenceable_or_null")
        is_defined = is_valid or find(promises, "noundef")
        if environment.has_sets and not is_defined:
            picks = (self._pick(MEMBER, Member(("pointer", index, part))),)
            chosen, _ = environment.value(f"pointer {index}.{part}", [], picks, NAME_WIDTH + 64)
            name = terms.extract(chosen, 0, NAME_WIDTH)
            offset = terms.extract(chosen, NAME_WIDTH, 64)
        else:
            name, offset = environment.variable(NAME_WIDTH), environment.variable(64)
        poison = terms.false if is_defined else environment.is_poison(environment.variable(1))
        object = environment.object_of_argument(name)
        environment.kept_alive += [object] if is_valid else []
        return SolverValue(object, poison, picks), SolverValue(offset, poison, picks)

    def any_index(self, key: Hashable) -> Term:
        if key not in self._indices:
            self._indices[key] = self.environment.variable(64)
        return self._indices[key]

    def begin(self, budget: Budget, unrolling: int) -> None:
        """Set up both sides, ready to run."""
        source, target = (executable.function for executable in self.executables)
        self.assumptions, sites = self._settled, shared_sites(source, target)
        sites |= lent_sites(source) | lent_sites(target)
        self.target = self._side(budget, unrolling, sites, None)
        self.source = self._side(budget, unrolling, sites, self.target)
        self.calls: dict[Side, list[RecordedCall]] = {self.target: [], self.source: []}

    def runs(
        self, source: Executable, target: Executable, budget: Budget, unrolling: int
    ) -> tuple[Run, Run | None]:
        self.begin(budget, unrolling)
        # A side has ended already if it gave up on the initializer of a global.
        for side in (side for side in (self.target, self.source) if not side.run.outcomes):
            paths, memory = self._paths(side), SymbolicMemory(self)
            interpreter = Interpreter[SolverValue](side.executable, memory, budget, side.run.meter)
            interpreter.run(paths, list(map(paths.known_if_plain, self.arguments)))
        self.variables += self.environment.variables
        for side in (self.source, self.target):
            self.assume(*layout.of_the_environment(side, side.observed))
        self.assume(*layout.of_the_machine(self.source))
        return self.source.run, self.target.run

    @property
    def is_exact(self) -> bool:
        """Whether a model is a real fault even if no replay can try all of the source's choices."""
        sides, results = (self.source, self.target), self.source.executable.function.result_types
        has_calls = any(side.has_calls or side.frees for side in sides)
        is_returned = any(OBJECT in leaf_types(type) for type in results)
        is_stored = any(visit.type == POINTER for side in sides for visit in side.visits)
        is_guessed = self.has_sets or has_calls or is_returned or is_stored
        return self._has_every_placement and not is_guessed

    def with_choices_made_well(self, claim: Formula) -> Formula:
        count = len(self.environment.variables)
        assumed, asked, self.placed, is_exact = layout.of_locals(self.source, self.target, claim)
        self._has_every_placement &= is_exact
        self.variables += self.environment.variables[count:]
        self.assume(assumed)
        return self.oracle.terms.all([claim, asked])

    def _side(
        self, budget: Budget, unrolling: int, sites: Mapping[Op, Hashable], target: Side | None
    ) -> Side:
        """The target, or else the source that follows it."""
        at = 0 if target else 1
        executable = self.executables[at]
        meter = Meter(budget.term_building, within=self.oracle.meter)
        run = Run(self.oracle, meter, self.assumptions, unrolling, self.trails, absorbs=at == 0)
        run.most_open_trips = budget.open_trips
        ids = {name: id for id, each in self.globals.items() if (name := each.names[at])}
        initial: dict[int, Log] = {}
        side = Side(self.environment, executable, run, target, ids, initial, sites)
        paths = self._paths(side)
        for name, variable in executable.globals.items():
            if self.globals[ids[name]].is_fixed:
                initial[ids[name]] = tuple(_initial(paths, ids[name], variable.initial))
        return side


def _initial(paths: OpenPaths, id: int, pieces: Sequence[Initial]) -> Iterator[Entry]:
    side, terms, object = paths.side, paths.terms, paths.environment.id(id)
    yield Fill(terms.true, Location(object, None, 0), side.size(object), None)
    for offset, type, held in pieces:
        at = Location(object, None, offset, offset & -offset or 1 << 32)
        at = replace(at, align=min(at.align, side.environment.globals[id].align))
        if isinstance(held, tuple):
            numbers = (side.globals[n] if isinstance(n, str) else n for n in held)
            yield stored(side, at, type, list(map(paths.constant, numbers, leaf_widths(type))))
        elif held == "hidden":
            paths.give_up(Limit(Reason.RELATIVE_TABLE))
        elif held != "undef":
            size = terms.constant(side.executable.module.layout.stored_size_of(type), 64)
            yield Fill(terms.true, at, size, paths.constant(held, 8))


@dataclass
class SymbolicMemory:
    """The interpreter's memory model in the open world."""

    world: World

    def enter(
        self, bundle: OpenPaths, inputs: Sequence[SolverValue | Known]
    ) -> Iterator[tuple[OpenPaths, list[SolverValue | Known]]]:
        yield bundle, list(inputs)

    def take(self, step: MemoryStep, bundle: OpenPaths, exits: Exits) -> list[OpenPaths]:
        if isinstance(step, UnknownCall):
            calls.invoke(step, bundle, exits, self.world.calls)
        elif isinstance(step, Shadowing):
            shadow.take(step, bundle)
        elif isinstance(step, steps.Pin | steps.Pop):
            return self._by_number(step, bundle)
        else:
            bundle.take(step)
        return [bundle]

    def _by_number(self, step: steps.Pin | steps.Pop, bundle: OpenPaths) -> list[OpenPaths]:
        (value,) = bundle.read(step.reads)
        if isinstance(step, steps.Pin) and self.world.views and _may_be_many(value.bits, bundle):
            bundle.end_where(z3.UGT(value.bits, _SMALL), Limit(Reason.ANY_SIZE))
        parts = bundle.by_number(value)
        for known, part in parts:
            if isinstance(step, steps.Pin):
                part.write(step.writes, [known._replace(is_pinned=True)])
            elif part.stack.get(known.number) == len(part.frames):
                part.release_stack(after=known.number)
            else:
                part.give_up(Limit(Reason.STACK_VARIES))
        return [part for _, part in parts]

    def merged(self, bundles: Sequence[OpenPaths], op: Op | Function) -> list[OpenPaths]:
        alike: dict[Hashable, list[OpenPaths]] = {}
        for bundle in bundles:
            alike.setdefault((bundle.kind, bundle.pinned), []).append(bundle)
        return [first.join(others) for first, *others in alike.values()]

    def leave(self, bundle: OpenPaths, exit: steps.Return, types: Sequence[Type]) -> None:
        rest = map(bundle.spread, bundle.held(exit.reads))
        world, shown = self.world, list[SolverValue]()
        views = Results(bundle, world.layout, world.any_index, world.domain.alignment)
        for type in types:
            own = list(islice(rest, len(leaf_types(type))))
            if isinstance(type, MemRefType | TensorType):
                shown += views.shown(type, own)
                continue
            for leaf, value in zip(leaf_types(type), own, strict=True):
                if leaf == OBJECT:
                    bundle.escape(value)
            shown += bundle.show(calls.canonical(bundle, own, [type]), Outline((type,)))
        shown += bundle.opaque_memory if isinstance(bundle, LockstepPaths) else []
        bundle.end(outline_of(types), tuple(shown), calls.left_for_the_caller(bundle.clone()))


def _may_be_many(size: Term, paths: OpenPaths) -> bool:
    is_large = z3.simplify(z3.UGT(size, _MANY))
    if z3.is_bv_value(size) or z3.is_false(is_large):
        return False
    return paths.run.oracle.model(paths.run.assumptions, paths.guard, is_large) is not None
