"""Which accesses must be watched for the promises of a function, and of all that it calls.

An analysis rules out most breaches. For the rest, this says which marks each access leaves in
shadow memory, and which it must not find there. memory_promises.py writes the steps.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

from ukernel.analysis.calls import callee_of, is_unknown_call
from ukernel.analysis.memory.accesses import UNSEEN, MemoryAccess, all_accesses
from ukernel.analysis.memory.alias_metadata import Rivals, ScopeKind, conflicts_of_metadata
from ukernel.analysis.memory.attribute_violations import Violation, shared_writes, violations_of
from ukernel.analysis.memory.based_on import BasedOn
from ukernel.analysis.memory.initialization import Ranges, is_always_written_first, promised_ranges
from ukernel.analysis.memory.points_to import PointsTo, Root, is_shared
from ukernel.attributes.callee_powers import Bounds, ModRef, powers_of
from ukernel.attributes.shadow_memory import Mark
from ukernel.ir.nodes import Function, Global, Op, Value
from ukernel.ir.promises import Promises, find


@dataclass(frozen=True)
class Provenance:
    """A condition on a pointer: that it is based on some roots, or that it is not."""

    # Without one, the condition always holds, or cannot be told.
    basis: BasedOn | None = None
    is_based: bool = True
    is_lost: bool = False


@dataclass(frozen=True)
class NoaliasKind:
    """The kind of the accesses that are based on a `noalias` argument, or of all the others."""

    contract: Contract
    argument: Value
    is_based: bool


@dataclass(frozen=True)
class Watch:
    """If the condition holds, an access leaves the mark of its kind, and is UB on a rival's."""

    access: MemoryAccess
    kind: Hashable
    rivals: Rivals
    contract: Contract | None = None
    provenance: Provenance = Provenance()
    # The offset and size of a field, if the note is not about all the bytes.
    field: tuple[int, int] | None = None


class Contract:
    """Promises that hold while a function runs: its own, or those that one call adds."""

    def __init__(self, origins: PointsTo, promises: Promises, call: Op | None = None) -> None:
        self.origins, self.function = origins, origins.function
        self.promises, self.call = promises, call
        # Marks do not tell one call from another, so they cannot serve where calls nest.
        self.is_recursive = is_recursive(origins)
        self.bases: dict[frozenset[Root], BasedOn] = {}
        self.notes: list[Watch] = []
        self.breaches = [(b, self._of_breach(b)) for b in violations_of(origins, promises)]
        # The ranges that `initializes` promises, unless they are plainly written first.
        self.uninitialized: dict[Value, Ranges] = {}
        self.dead: list[Value] = []
        if any(breach.outcome == "poison" for breach, _ in self.breaches):
            self.notes += (Watch(each, (self,), {}, self) for each in shared_writes(origins))
        for index, argument in enumerate(self.function.arguments):
            self._watch(argument, index)

    def _watch(self, argument: Value, index: int) -> None:
        promises, origins = self.promises.of_argument(index), self.origins
        if find(promises, "noalias"):
            self.notes += self._noalias(argument)
        ranges = promised_ranges(promises)
        if ranges and not is_always_written_first(origins, argument, ranges):
            self.uninitialized[argument] = ranges
        if find(promises, "dead_on_return"):
            self.dead.append(argument)
        if argument in self.uninitialized or argument in self.dead:
            for access in self.accesses_through(argument):
                provenance = self.provenance(access.pointer, {argument})
                if access.writes and not access.frees:
                    self.notes.append(Watch(access, (self, argument), {}, self, provenance))

    def accesses_through(self, argument: Value) -> list[MemoryAccess]:
        return [a for a in all_accesses(self.origins) if argument in self.origins.roots(a.pointer)]

    def provenance(self, pointer: Value, roots: Iterable[Root]) -> Provenance:
        """That the pointer is based on one of the roots."""
        all, wanted = self.origins.roots(pointer), frozenset(roots)
        if all <= wanted:
            return Provenance()
        for followed, is_based in ((wanted, True), (frozenset(all - wanted), False)):
            if not self.is_recursive and not any(isinstance(r, _OUTSIDE) for r in followed):
                basis = self.bases.setdefault(followed, BasedOn(self.origins, followed))
                return Provenance(basis, is_based) if basis.follow(pointer) else _LOST
        return _LOST

    def _of_breach(self, breach: Violation) -> Provenance:
        if breach.access is None:
            return Provenance()
        return self.provenance(breach.access.pointer, breach.barred)

    def _noalias(self, argument: Value) -> Iterator[Watch]:
        """Memory that changes is reached only through the argument, or never."""
        reason = f"memory is changed, and reached both through the noalias {argument} and otherwise"
        accesses = [*all_accesses(self.origins), *unseen_accesses(self.origins)]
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
                yield Watch(
                    access,
                    NoaliasKind(self, argument, is_based),
                    {reason: rivals},
                    self,
                    provenance,
                )

    def _ways(self, access: MemoryAccess, argument: Value) -> set[bool]:
        """Whether it may reach the caller's memory through the argument, and otherwise."""
        if access.operand != UNSEEN:
            roots = self.origins.roots(access.pointer)
            return {root is argument for root in roots if is_shared(root)}
        return {False, self.is_within_reach(argument, access.op)}

    def is_within_reach(self, argument: Value, call: Op) -> bool:
        """Whether an unknown callee may have a pointer that is based on the argument."""
        kept = {root for root, _ in self.origins.stored_in("unknown")}
        return argument in kept.union(*map(self.origins.roots, call.operands))

    def _of_way(
        self, access: MemoryAccess, argument: Value, is_based: bool, ways: set[bool]
    ) -> Provenance:
        if access.operand == UNSEEN:
            return Provenance(None, is_based, is_lost=len(ways) > 1 or self.is_recursive)
        if self.is_recursive:
            return _LOST
        if argument not in self.origins.roots(access.pointer):
            return Provenance()
        found = self.provenance(access.pointer, {argument})
        return Provenance(found.basis, is_based, found.is_lost)


_LOST = Provenance(is_lost=True)
# Memory holds pointers to these before the function runs, so no bit can follow them.
_OUTSIDE = Global | str


def is_recursive(origins: PointsTo) -> bool:
    return any(op.name == "call" and callee_of(op) is origins.function for op in origins.ops)


def unseen_accesses(origins: PointsTo) -> Iterator[MemoryAccess]:
    """A read and a write for each unknown callee that may make one."""
    for call in filter(is_unknown_call, origins.ops):
        powers = powers_of(call)
        for action in (ModRef.READ, ModRef.WRITE):
            if any(
                action in each for each in (powers.other, *(a.access for a in powers.arguments))
            ):
                yield MemoryAccess(call, UNSEEN, action is ModRef.WRITE)


class Contracts:
    """All that may be in force during one call of a function."""

    def __init__(self, entry: Function, bounds: Bounds | None = None) -> None:
        self.entry, self.bounds = entry, bounds or {}
        self.origins_of = cache(PointsTo)
        origins = self.origins_of(entry)
        defined = (function for function in origins.functions if function.body.blocks)
        self.all = [Contract(self.origins_of(f), f.promises) for f in defined if f.promises]
        for op in origins.ops:
            if op.name == "call" and callee_of(op).body.blocks and (added := added_by(op)):
                self.all.append(Contract(self.origins_of(callee_of(op)), added, op))
        self.notes: dict[Op, list[Watch]] = defaultdict(list)
        for note in (
            *(n for contract in self.all for n in contract.notes),
            *self._of_metadata(origins),
        ):
            self.notes[note.access.op].append(note)
        self.bases = [basis for each in self.all for basis in each.bases.values() if basis.carriers]
        self._marks: dict[Hashable, Mark] = {}

    def _of_metadata(self, origins: PointsTo) -> Iterator[Watch]:
        for tagged, rivals in conflicts_of_metadata(origins, unseen_accesses(origins)).items():
            function = tagged.kind.function if isinstance(tagged.kind, ScopeKind) else None
            is_lost = function is not None and is_recursive(self.origins_of(function))
            yield Watch(
                tagged.access, tagged.kind, rivals, None, Provenance(is_lost=is_lost), tagged.field
            )

    def mark(self, *name: Hashable) -> Mark:
        return self._marks.setdefault(name, len(self._marks))


def added_by(call: Op) -> Promises:
    """What a call promises beyond what its callee does."""
    own, said = callee_of(call).promises, call.promises
    return Promises(
        tuple(p for p in said.whole if p not in own.whole),
        tuple(p for p in said.result if p not in own.result),
        tuple(
            tuple(p for p in of if p not in own.of_argument(i))
            for i, of in enumerate(said.arguments)
        ),
    )
