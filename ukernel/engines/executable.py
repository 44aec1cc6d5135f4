"""A function with all that it calls, planned and ready for an engine to run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from ukernel.analysis.calls import allocates_on_heap, calls_in, reachable_from
from ukernel.analysis.cfg.graph import nodes_on_cycles
from ukernel.analysis.convergence.convergent_ops import convergent_ops
from ukernel.analysis.memory.globals import GlobalImage, globals_of, shared_globals
from ukernel.analysis.memory.locals import makes_pointers
from ukernel.attributes.callee_powers import Bounds, UnknownCall, bounded, bounds_of
from ukernel.attributes.contracts import Contracts
from ukernel.engines.lanes.launches import Launches
from ukernel.engines.lanes.lockstep import GroupPlan
from ukernel.engines.planning.lowering import Lowering
from ukernel.engines.planning.plan import Plan
from ukernel.inputs.choices import InputChoice
from ukernel.inputs.domain import Domain, domain_of
from ukernel.ir.errors import InvalidRequest, NotModeled
from ukernel.ir.nodes import Function, Op
from ukernel.ir.our_choices import OurChoice, noting
from ukernel.ir.promises import find
from ukernel.ir.queries import module_of
from ukernel.ir.target.gpu_launch import block_promises
from ukernel.ir.types import MemRefType, TensorType, leaf_types
from ukernel.semantics import steps
from ukernel.semantics.group_shape import GroupShape
from ukernel.semantics.settings import Semantics
from ukernel.semantics.steps import Step

S = TypeVar("S", bound=Step)

# The work to prepare a run grows with the square of this.
MAX_CALLED_FUNCTIONS = 1000


def _require_fit_for_lanes(function: Function) -> None:
    for reached in reachable_from(function):
        for op in convergent_ops(reached):
            if find(reached.promises.whole + op.promises.whole, "nosync"):
                raise NotModeled("a convergent op under nosync is not modeled.", op.position)
    for type in function.result_types:
        if isinstance(type, TensorType | MemRefType):
            raise NotModeled(f"lanes that return a {type} are not modeled.", function.position)


class Executable:
    """The plans of a function and of all that it calls. Raises NotModeled if there can be none.

    `requested` is the semantics as the user gave it. `semantics` is the same with the lanes
    settled: it has lanes just if the code uses them, or if a `shape` is given.
    """

    def __init__(
        self,
        function: Function,
        semantics: Semantics,
        shape: GroupShape | None = None,
        bounds: Bounds | None = None,
    ) -> None:
        self.function, self.module = function, module_of(function)
        self.requested = semantics
        semantics = semantics._on(shape)
        functions = reachable_from(function)
        if len(functions) - 1 > MAX_CALLED_FUNCTIONS:
            message = f"a function that reaches over {MAX_CALLED_FUNCTIONS:,} others"
            raise NotModeled(f"{message} is not modeled.", function.position)
        for reached in functions:
            if reached.not_modeled:
                raise reached.not_modeled
        defined = [reached for reached in functions if not reached.is_declaration]
        self.makes_pointers = makes_pointers(function)
        self.contracts = Contracts(function, bounds)
        # The rules that its ops follow where their documents are silent.
        self.our_choices: list[OurChoice] = []
        self.plans = self._plans(defined, semantics)
        if shape is None and any(self.steps_of(steps.Collective)):
            shape = Launches(function).first(self.requested)
            semantics = semantics._on(shape)
            # The steps of a convergent op depend on the shape, so lower again.
            self.plans = self._plans(defined, semantics)
        self.semantics = semantics
        if shape:
            _require_fit_for_lanes(function)
            for call in self.calls:
                if not call.is_plain_event:
                    what = f"a call to @{call.callee} that takes a pointer or gives a result"
                    raise NotModeled(f"on lanes, {what} is not modeled.", call.op.position)
            called = {callee for caller in self.plans for _, callee in calls_in(caller)}
            self.plans = {
                f: GroupPlan(plan, semantics, is_called=f in called)
                for f, plan in self.plans.items()
            }
        self.globals = {
            name: GlobalImage.of(variable, self.module)
            for name, variable in globals_of(self.plans).items()
        }

    def _plans(self, functions: list[Function], semantics: Semantics) -> dict[Function, Plan]:
        lowered = (Lowering(f, semantics, self.makes_pointers, self.contracts) for f in functions)
        with noting(self.our_choices):
            return {code.function: Plan(code, code.entry) for code in lowered}

    def ops(self) -> Iterator[Op]:
        return (op for function in self.plans for op in function.body.walk())

    def steps_of(self, kind: type[S]) -> Iterator[S]:
        return (s for plan in self.plans.values() for s in plan.steps() if isinstance(s, kind))

    @property
    def is_group_chosen(self) -> bool:
        """Whether the user said which group is to run it."""
        return self.requested._block is not None

    def on(self, shape: GroupShape) -> Executable:
        """The same function, run by that group."""
        is_there = self.semantics.lanes and self.semantics._shape == shape
        return self if is_there else Executable(self.function, self.requested, shape)

    def following(self, source: Executable) -> Executable:
        """The same function, whose unknown callees have no more powers than the source's."""
        bounds = bounds_of(source.calls)
        if all(bounded(call, bounds) == call.powers for call in self.calls):
            return self
        return Executable(self.function, self.requested, None, bounds)

    @property
    def may_fail_to_allocate(self) -> bool:
        may_be_null = self.semantics.allocation == "null"
        return may_be_null and any(map(allocates_on_heap, self.ops()))

    def never_failing(self) -> Executable:
        """The same function, in the world where every allocation succeeds."""
        return self._never_failing

    @cached_property
    def _never_failing(self) -> Executable:
        if self.semantics.allocation != "null":
            return self
        shape = self.semantics._shape if self.semantics.lanes else None
        semantics = replace(self.requested, allocation="succeeds")
        return Executable(self.function, semantics, shape, self.contracts.bounds)

    @property
    def calls(self) -> list[UnknownCall]:
        """The calls to unknown functions."""
        return list(self.steps_of(UnknownCall))

    @property
    def length(self) -> int:
        """The steps of one pass through all of the code."""
        return sum(len(node.steps) + 1 for plan in self.plans.values() for node in plan.order)

    def looks_at(self, index: int) -> bool:
        """Whether it may matter which number an argument is."""
        plan, types = self.plans[self.function], self.function.argument_types
        start = sum(len(leaf_types(type)) for type in types[:index])
        return plan.entry.parameters[start] in plan.looked_at

    @cached_property
    def has_public_globals(self) -> bool:
        return any(each.is_public for each in shared_globals(self.plans, self.plans))

    @cached_property
    def makes_choices(self) -> bool:
        freezes_memory = self.semantics.undef == "frozen" and self.uses_memory
        return freezes_memory or any(self.steps_of(steps.Freeze))

    @property
    def has_loops(self) -> bool:
        return any(plan.latches for plan in self.plans.values())

    @cached_property
    def is_recursive(self) -> bool:
        reached = reachable_from(self.function)
        return bool(nodes_on_cycles({f: [callee for _, callee in calls_in(f)] for f in reached}))

    @cached_property
    def uses_memory(self) -> bool:
        return any(self.steps_of(steps.Concrete))


def is_further_group(source: Executable, target: Executable) -> bool:
    """Whether the two run on another group than the one that their verdict is about."""
    if not source.semantics.lanes or source.is_group_chosen or target.is_group_chosen:
        return False
    first = Launches(source.function, target.function).first(source.requested)
    return source.semantics._shape != first


def on_equal_terms(source: Executable, target: Executable) -> tuple[Executable, Executable]:
    """Prepares two sides to run in the same environment.

    If one uses lanes, or they ask for different blocks, both run on the same group. Otherwise the
    target's unknown callees get no more powers than the source's.
    """
    on_lanes = [side for side in (source, target) if side.semantics.lanes]
    if not on_lanes and block_promises(source.function) == block_promises(target.function):
        return source, target.following(source)
    launches = Launches(source.function, target.function)
    shape, *others = {launches.first(side.requested) for side in on_lanes or [source]}
    if others:
        raise InvalidRequest("both sides of a check must have the same number of lanes.")
    return source.on(shape), target.on(shape)


def shared_domain(source: Executable, target: Executable, inputs: InputChoice) -> Domain:
    """The inputs on which to compare the two."""
    # A target that makes a number of an undef argument is covered by the numbers.
    side = target if target.requested.undef in ("frozen", "zero") else source
    return domain_of([*source.plans, *target.plans], side.requested, inputs, target.function)
