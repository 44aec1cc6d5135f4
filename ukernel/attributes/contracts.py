"""The plan for checking promises about memory: which accesses to watch, and for what.

A *contract* is the set of promises that hold while one function runs, its callees included. The
analyses show that most accesses keep them. For the others, a `Watch` says which mark the access
leaves in shadow memory, and which marks it must not find there. on_memory.py writes the steps.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from itertools import product

from ukernel.analysis.calls import callee_of, is_unknown_call
from ukernel.analysis.memory.accesses import UNSEEN, MemoryAccess, all_accesses
from ukernel.analysis.memory.alias_metadata import (
    Rivals,
    ScopeKind,
    conflicts_of_metadata,
    retyping_writes,
)
from ukernel.analysis.memory.attribute_violations import Violation, shared_writes, violations_of
from ukernel.analysis.memory.based_on import BasedOn
from ukernel.analysis.memory.initialization import Ranges, is_always_written_first, promised_ranges
from ukernel.analysis.memory.points_to import PointsTo, Root, is_shared
from ukernel.attributes.callee_powers import Bounds, ModRef, powers_of
from ukernel.attributes.shadow_memory import Mark
from ukernel.ir.nodes import Function, Global, Op, Value
from ukernel.ir.promises import PromiseList, Promises, find
from ukernel.records import record


@record
class Provenance:
    """A condition on a pointer: that it is based on some roots, or that it is not."""

    # None if no bit is tracked. Then the condition always holds, unless it is lost.
    based_on: BasedOn | None = None
    is_based: bool = True
    # It cannot be told at run time. An execution that needs to know is given up.
    is_lost: bool = False


@record
class NoaliasKind:
    """A kind of access: those that are based on a `noalias` argument, or else all the others."""

    contract: Contract
    argument: Value
    is_based: bool


@record
class Watch:
    """Where `provenance` holds, the access marks its bytes, and is UB on a rival's mark."""

    access: MemoryAccess
    kind: Hashable
    rivals: Rivals
    contract: Contract | None = None
    provenance: Provenance = Provenance()
    # The offset and size of a field, if only that part of the access is watched.
    field: tuple[int, int] | None = None


class Contract:
    """Promises that hold while a function runs: its own, or those that one call adds."""

    def __init__(self, points_to: PointsTo, promises: Promises, call: Op | None = None) -> None:
        self.points_to, self.function = points_to, points_to.function
        self.promises, self.call = promises, call
        # A mark does not say which call left it, so marks are useless under recursion.
        self.is_recursive = points_to.is_recursive
        self.bases: dict[frozenset[Root], BasedOn] = {}
        self.watches: list[Watch] = []
        self.violations = [(b, self._of_violation(b)) for b in violations_of(points_to, promises)]
        # The ranges that `initializes` promises, unless they are plainly written first.
        self.uninitialized: dict[Value, Ranges] = {}
        # The arguments that are `dead_on_return`.
        self.dead: list[Value] = []
        # A read that breaks a promise gives poison only where the function has not written.
        if any(violation.outcome == "poison" for violation, _ in self.violations):
            self.watches += (Watch(each, (self,), {}, self) for each in shared_writes(points_to))
        for index, argument in enumerate(self.function.arguments):
            self._watch(argument, index)

    def _watch(self, argument: Value, index: int) -> None:
        promises, points_to = self.promises.of_argument(index), self.points_to
        if find(promises, "noalias"):
            self.watches += self._noalias(argument)
        ranges = promised_ranges(promises)
        if ranges and not is_always_written_first(points_to, argument, ranges):
            self.uninitialized[argument] = ranges
        if find(promises, "dead_on_return"):
            self.dead.append(argument)
        if argument in self.uninitialized or argument in self.dead:
            for access in self.accesses_through(argument):
                provenance = self.provenance(access.pointer, {argument})
                if access.writes and not access.frees:
                    self.watches.append(Watch(access, (self, argument), {}, self, provenance))

    def accesses_through(self, argument: Value) -> list[MemoryAccess]:
        accesses = all_accesses(self.points_to)
        return [each for each in accesses if argument in self.points_to.roots(each.pointer)]

    def provenance(self, pointer: Value, roots: Iterable[Root]) -> Provenance:
        """The condition that the pointer is based on one of the roots.

        It tracks either those roots or the pointer's others, whichever a bit can follow.
        """
        all, wanted = self.points_to.roots(pointer), frozenset(roots)
        if all <= wanted:
            return Provenance()
        for followed, is_based in ((wanted, True), (frozenset(all - wanted), False)):
            if not self.is_recursive and not any(isinstance(r, _OUTSIDE) for r in followed):
                based_on = self.bases.setdefault(followed, BasedOn(self.points_to, followed))
                return Provenance(based_on, is_based) if based_on.follow(pointer) else _LOST
        return _LOST

    def _of_violation(self, violation: Violation) -> Provenance:
        if violation.access is None:
            return Provenance()
        return self.provenance(violation.access.pointer, violation.barred)

    def _noalias(self, argument: Value) -> Iterator[Watch]:
        """A byte that is written is accessed either only through the argument, or never."""
        reason = f"memory is changed, and reached both through the noalias {argument} and otherwise"
        accesses = [*all_accesses(self.points_to), *unseen_accesses(self.points_to)]
        ways = {access: self._ways(access, argument) for access in accesses}
        sides = {(is_based, a.writes) for a in accesses for is_based in ways[a]}
        for access, is_based in product(accesses, (True, False)):
            rivals: set[tuple[Hashable, bool]] = {
                (NoaliasKind(self, argument, other), writes)
                for other, writes in sides
                if other != is_based and (writes or access.writes)
            }
            if rivals and is_based in ways[access]:
                provenance = self._of_way(access, argument, is_based, ways[access])
                kind = NoaliasKind(self, argument, is_based)
                yield Watch(access, kind, {reason: rivals}, self, provenance)

    def _ways(self, access: MemoryAccess, argument: Value) -> set[bool]:
        """How it may reach the caller's memory: True for through the argument, else False."""
        if access.operand != UNSEEN:
            roots = self.points_to.roots(access.pointer)
            return {root is argument for root in roots if is_shared(root)}
        return {False, self.is_within_reach(argument, access.op)}

    def is_within_reach(self, argument: Value, call: Op) -> bool:
        """Whether an unknown callee may have a pointer that is based on the argument."""
        return argument in self.points_to.escaped.union(*map(self.points_to.roots, call.operands))

    def _of_way(
        self, access: MemoryAccess, argument: Value, is_based: bool, ways: set[bool]
    ) -> Provenance:
        if access.operand == UNSEEN:
            return Provenance(None, is_based, is_lost=len(ways) > 1 or self.is_recursive)
        if self.is_recursive:
            return _LOST
        if argument not in self.points_to.roots(access.pointer):
            return Provenance()
        found = self.provenance(access.pointer, {argument})
        return Provenance(found.based_on, is_based, found.is_lost)


_LOST = Provenance(is_lost=True)
# Memory holds pointers to these before the function runs, so no bit can follow them.
_OUTSIDE = Global | str


def unseen_accesses(points_to: PointsTo) -> Iterator[MemoryAccess]:
    """A read and a write for each unknown callee that may make one."""
    for call in filter(is_unknown_call, points_to.ops):
        for action in filter(powers_of(call).may, (ModRef.READ, ModRef.WRITE)):
            yield MemoryAccess(call, UNSEEN, action is ModRef.WRITE)


class Contracts:
    """Every contract that may be in force during one call of `entry`, and their watches by op."""

    def __init__(self, entry: Function, bounds: Bounds | None = None) -> None:
        self.entry, self.bounds = entry, bounds or {}
        self.points_to_of = cache(PointsTo)
        points_to = self.points_to_of(entry)
        defined = (function for function in points_to.functions if function.body.blocks)
        self.all = [Contract(self.points_to_of(f), f.promises) for f in defined if f.promises]
        self.calls_to: dict[Function, list[Op]] = defaultdict(list)
        for op in (op for op in points_to.ops if op.name == "call"):
            self.calls_to[callee_of(op)].append(op)
            if callee_of(op).body.blocks and (added := added_by(op)):
                self.all.append(Contract(self.points_to_of(callee_of(op)), added, op))
        self.watches: dict[Op, list[Watch]] = defaultdict(list)
        promised = [watch for contract in self.all for watch in contract.watches]
        tagged = [*self._of_metadata(points_to)]
        for watch in (*promised, *tagged):
            self.watches[watch.access.op].append(watch)
        self.typed = [watch for watch in tagged if not isinstance(watch.kind, ScopeKind)]
        self.retyping = retyping_writes(points_to, {watch.access for watch in self.typed})
        self.bases = [b for contract in self.all for b in contract.bases.values() if b.carriers]
        self._marks: dict[Hashable, Mark] = {}

    def _of_metadata(self, points_to: PointsTo) -> Iterator[Watch]:
        for tagged, rivals in conflicts_of_metadata(points_to, unseen_accesses(points_to)).items():
            function = tagged.kind.function if isinstance(tagged.kind, ScopeKind) else None
            is_lost = function is not None and self.points_to_of(function).is_recursive
            provenance = Provenance(is_lost=is_lost)
            yield Watch(tagged.access, tagged.kind, rivals, None, provenance, tagged.field)

    def mark(self, *name: Hashable) -> Mark:
        """The mark with this name. Each new name gets the next number."""
        return self._marks.setdefault(name, len(self._marks))


def added_by(call: Op) -> Promises:
    """What a call promises beyond what its callee does."""

    def added(said: PromiseList, own: PromiseList) -> PromiseList:
        return tuple(promise for promise in said if promise not in own)

    own, said = callee_of(call).promises, call.promises
    arguments = (added(each, own.of_argument(at)) for at, each in enumerate(said.arguments))
    return Promises(added(said.whole, own.whole), added(said.result, own.result), tuple(arguments))
