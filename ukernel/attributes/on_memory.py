"""Instrumentation: the steps around each op that hold a function to its promises about memory.

contracts.py has found the few ops that might break one, and only those are checked as they run.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace

from ukernel.analysis.memory.accesses import (
    UNSEEN,
    MemoryAccess,
    accesses_of,
    alignment_of,
    number_in,
    type_in,
)
from ukernel.analysis.memory.address_spaces import require_plain_pointers
from ukernel.analysis.memory.alias_metadata import ScopeKind, padding_of
from ukernel.analysis.memory.attribute_violations import Violation
from ukernel.attributes import shadow_memory
from ukernel.attributes.callee_powers import UnknownCall, bounded
from ukernel.attributes.contracts import (
    Contract,
    Contracts,
    NoaliasKind,
    Provenance,
    Watch,
    unseen_accesses,
)
from ukernel.attributes.on_ops import refuse, require_kept
from ukernel.attributes.provenance_bits import ProvenanceBits
from ukernel.attributes.shadow_memory import ByteRange, Exclusion, Mark, WatchedCall, all_of
from ukernel.attributes.written_bytes import WrittenBytes
from ukernel.ir.implied_calls import library_call
from ukernel.ir.nodes import Op, Value
from ukernel.ir.types import I1, I64, OBJECT, POINTER
from ukernel.semantics import formulas, steps
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access as memory
from ukernel.semantics.memory.addresses import with_object
from ukernel.semantics.memory.offsets import byte_count
from ukernel.semantics.objects import NULL, ObjectKind


class MemoryPromises:
    """Instruments one function. Its flow calls `before` and `after` around each op."""

    def __init__(self, flow: Flow, contracts: Contracts) -> None:
        self.flow, self.function, self.contracts = flow, flow.function, contracts
        self.points_to, self.mark = contracts.points_to_of(self.function), contracts.mark
        require_plain_pointers(self.points_to)
        self.bits = ProvenanceBits(flow, contracts)
        self.written = WrittenBytes(flow, contracts, self._applies)
        self.in_force = [c for c in contracts.all if self.function in c.points_to.functions]
        self.own = [c for c in self.in_force if c.function is self.function and not c.call]
        self.violations = defaultdict[Op, list[tuple[Contract, Violation, Provenance]]](list)
        for contract in self.in_force:
            for violation, provenance in contract.violations:
                self.violations[violation.op].append((contract, violation, provenance))
        self._pointers: dict[MemoryAccess, SymbolicValue] = {}

    def receive(self, argument: Value, given: SymbolicValue) -> SymbolicValue:
        """What the function sees of an argument: with `byval`, a copy of what it points to."""
        flow, promises = self.flow, self.function.promises_of(argument)
        if (type := type_in(promises, "byval")) is None:
            return given
        layout = memory.layout_of(flow)
        size = flow.number(layout.size_of(type), I64)
        align = number_in(promises, "align") or layout.align_of(type)
        object, name = flow.fresh(OBJECT), repr(argument)
        reads, writes, kind = size.slots, object.slots, ObjectKind.STACK
        flow.write(steps.Allocate(self.function, reads, writes, name, kind, align, "undef"))
        copy = memory.start_of(flow, object)
        memory.copy(flow, copy, given, size, "a byval copy", may_overlap=True)
        return copy

    # When promises begin and end

    def on_entry(self) -> None:
        self.bits.on_entry()
        shadow_memory.forget(self.flow, self._marks_of_scopes())
        for contract in self.own:
            self._set_running(contract, True)

    def _set_running(self, contract: Contract, is_running: bool) -> None:
        """Begin or end a contract: clear its marks, and set the flag that says whether it holds."""
        marks = [self.mark(based_on) for based_on in contract.bases.values() if based_on.carriers]
        shadow_memory.forget(self.flow, [*marks, *self._marks_of(contract.watches)])
        ops = [*(n.access.op for n in contract.watches), *(b.op for b, _ in contract.violations)]
        if any(self._needs_flag(contract, op) for op in ops):
            shadow_memory.set_flag(self.flow, self.mark(contract), self.flow.number(is_running, I1))

    def _needs_flag(self, contract: Contract, op: Op) -> bool:
        """Whether the op may also run while the promises do not hold."""
        is_own = op.function is contract.function and not contract.call
        return not is_own and not contract.is_recursive

    def _marks_of(self, watches: Iterable[Watch]) -> Iterator[Mark]:
        return (self.mark(watch.kind, writes) for watch in watches for writes in (False, True))

    def _marks_of_scopes(self, declared: frozenset[str] | None = None) -> Iterator[Mark]:
        """A scope begins anew with each call of its function, and where it is declared."""
        return self._marks_of(
            watch
            for watches in self.contracts.watches.values()
            for watch in watches
            if isinstance(watch.kind, ScopeKind) and watch.kind.function is self.function
            if declared is None or declared & watch.kind.scopes
        )

    # Around each op

    def before(self, op: Op, operands: Sequence[SymbolicValue]) -> None:
        require_kept(self.points_to, op)
        if op.declared_scopes:
            shadow_memory.forget(self.flow, self._marks_of_scopes(op.declared_scopes))
        self.bits.before(op)
        # A pointer that was made from a number must find its object before that is freed.
        for access in filter(self._is_watched, accesses_of(op)):
            self._pointers[access] = with_object(self.flow, operands[access.operand])
        for contract in (each for each in self.contracts.all if each.call is op):
            for argument in contract.uninitialized:
                refuse(f"{contract.function} does not initialize {argument} on every path", op)
            for argument in contract.dead:
                if any(access.writes for access in contract.accesses_through(argument)):
                    refuse(f"{contract.function} writes to {argument}, which is dead_on_return", op)
            self._set_running(contract, True)
        if op.name == "ret":
            for each in self.violations.get(op, ()):
                self._on_violation(*each, {}, [])
            for contract in self.own:
                self.written.finish(contract)
                self._set_running(contract, False)

    def _is_watched(self, access: MemoryAccess) -> bool:
        if access.is_partial or access.pointer.type != POINTER:
            return False
        is_promised = access.op in self.violations or access.op in self.contracts.watches
        is_promised |= any(contract.uninitialized for contract in self.own)
        is_promised |= access in self.contracts.retyping
        return is_promised or self.bits.needs_span(access)

    def during(self, access: MemoryAccess, pointer: SymbolicValue, size: SymbolicValue) -> None:
        """Check some bytes that C's library accesses. Only its meaning knows which they are."""
        watches = [w for w in self.contracts.watches.get(access.op, ()) if w.access == access]
        broken = [each for each in self.violations.get(access.op, ()) if each[1].access == access]
        if watches or broken or access in self.contracts.retyping:
            spans = {access: ByteRange(pointer, size, self.flow.number(1, I1))}
            self._retype(spans)
            for each in broken:
                self._on_violation(*each, spans, [])
            for watch in watches:
                self._on_watched_access(watch, spans)

    def after(
        self, op: Op, operands: Sequence[SymbolicValue], results: list[SymbolicValue]
    ) -> list[SymbolicValue]:
        """Check an op that has run. What it read against a promise is poison."""
        if op.is_terminator:
            return results
        for contract in (each for each in self.contracts.all if each.call is op):
            self._set_running(contract, False)
        spans = {a: self._span(a, operands) for a in accesses_of(op) if a in self._pointers}
        # A pointer that the library keeps is used later, through no operand.
        is_checked = (site := library_call(op)) and "kept" not in site.kinds
        for each in self.violations.get(op, ()):
            if not (is_checked and each[1].access):
                results = self._on_violation(*each, spans, results)
        for contract in self.own:
            for argument, ranges in contract.uninitialized.items():
                results = self.written.read_too_early(contract, argument, ranges, spans, results)
        self._retype(spans)
        for watch in self.contracts.watches.get(op, ()):
            if watch.access.operand != UNSEEN and not is_checked:
                self._on_watched_access(watch, spans)
        self.bits.after(op, operands, spans)
        if op.definition.meaning.copies:
            self._lose_padding(op, operands[0])
        return results

    def _span(self, access: MemoryAccess, operands: Sequence[SymbolicValue]) -> ByteRange:
        """The bytes that an access covers. For a free, that is the whole object."""
        flow, pointer = self.flow, self._pointers[access]
        if access.type is not None:
            size, align = flow.number(access.size or 0, I64), alignment_of(access.op, access.type)
            return ByteRange(pointer, size, flow.number(1, I1), align)
        if access.length is None:
            (is_real,) = flow.compute(_has_object, [pointer], I1)
            return ByteRange(pointer, memory.size_of_object(flow, pointer), is_real)
        size = byte_count(flow, operands[access.op.operands.index(access.length)])
        # With a length of 0 the pointer may be anything, even poison.
        (is_some,) = flow.compute(formulas.is_nonzero, [size], I1)
        return ByteRange(flow.select(is_some, pointer, flow.constant(POINTER, 0)), size, is_some)

    def _applies(
        self, contract: Contract | None, provenance: Provenance, access: MemoryAccess | None
    ) -> SymbolicValue:
        """A bit for whether the contract is in force now, and the access has that provenance."""
        flow, conditions = self.flow, [self.flow.number(1, I1)]
        if contract and self._needs_flag(contract, flow.op):
            conditions.append(shadow_memory.flag(flow, self.mark(contract)))
        if provenance.based_on and access:
            bit = self.bits.of(provenance.based_on, access.pointer)
            conditions.append(bit if provenance.is_based else shadow_memory.negated(flow, bit))
        return all_of(flow, *conditions[len(conditions) > 1 :])

    # Accesses that must stay apart

    def _retype(self, spans: dict[MemoryAccess, ByteRange]) -> None:
        """A write to memory with no declared type takes away the marks of `!tbaa`."""
        flow, retyping = self.flow, self.contracts.retyping
        for access in (each for each in spans if each in retyping):
            span = spans[access]
            if retyping[access]:
                (is_on_heap,) = flow.compute(_is_on_heap, [span.pointer], I1)
                span = replace(span, counts=all_of(flow, span.counts, is_on_heap))
            for label in dict.fromkeys((w.kind, w.access.writes) for w in self.contracts.typed):
                shadow_memory.set_mark(flow, span, self.mark(*label), is_set=False)

    def _on_watched_access(self, watch: Watch, spans: dict[MemoryAccess, ByteRange]) -> None:
        """UB if the bytes have a rival's mark. Then they get this access's own."""
        flow, applies = self.flow, self._applies(watch.contract, watch.provenance, watch.access)
        if watch.provenance.is_lost or watch.access not in spans:
            reason = next(iter(watch.rivals), "a write counts toward a promise")
            return flow.give_up_if(applies, f"ukernel cannot tell whether {reason}")
        span = spans[watch.access]
        span = replace(span, counts=all_of(flow, applies, span.counts))
        if watch.field:
            start, size = watch.field
            pointer = shadow_memory.moved(flow, span.pointer, start)
            span = ByteRange(pointer, flow.number(size, I64), span.counts)
        for reason, labels in watch.rivals.items():
            marks = (self.mark(*label) for label in labels)
            clashes = shadow_memory.has_mark(flow, span, marks, is_clash=True)
            flow.ub_if(clashes, reason)
        return shadow_memory.set_mark(flow, span, self.mark(watch.kind, watch.access.writes))

    def watched(self, call: UnknownCall) -> UnknownCall:
        """The call of an unknown function, with the accesses that its own must stay apart from."""
        watches = self.contracts.watches.get(self.flow.op, ())
        powers = bounded(call, self.contracts.bounds)
        call = replace(call, powers=powers, exits=powers.exits)
        if not (exclusions := tuple(dict.fromkeys(map(self._exclusion, watches)))):
            return call
        own = {each.name: getattr(call, each.name) for each in fields(call)}
        return WatchedCall(**own, exclusions=exclusions)

    def _exclusion(self, watch: Watch) -> Exclusion:
        ((reason, labels),) = watch.rivals.items()
        (rival,), way = {kind for kind, _ in labels}, None
        if watch.provenance.is_lost:
            if not isinstance(watch.kind, NoaliasKind) or watch.kind.contract.is_recursive:
                refuse(reason, self.flow.op)
            arguments = watch.kind.contract.function.arguments
            way = arguments.index(watch.kind.argument), watch.kind.is_based
        own, others = ((self.mark(k, False), self.mark(k, True)) for k in (watch.kind, rival))
        return Exclusion(*own, *others, reason, way)

    # Accesses that are forbidden

    def _on_violation(
        self,
        contract: Contract,
        violation: Violation,
        provenance: Provenance,
        spans: dict[MemoryAccess, ByteRange],
        results: list[SymbolicValue],
    ) -> list[SymbolicValue]:
        """Make UB or poison of an op that breaks a promise. Where that is not certain, give up."""
        flow, span = self.flow, spans.get(violation.access) if violation.access else None
        counts = self._applies(contract, provenance, violation.access)
        shown, at_hand = violation.pointer, (*self.function.arguments, *flow.op.operands)
        if span:
            counts = all_of(flow, counts, span.counts)
        elif shown and shown.type == POINTER and shown in at_hand:
            counts = all_of(flow, counts, *flow.compute(_has_object, [flow.value(shown)], I1))
        if span and violation.spares_constants:
            counts = all_of(flow, counts, *flow.compute(_may_change, [span.pointer], I1))
        # We are sure only if we know the access's pointer and bytes. Under recursion, a flag does
        # not tell whether the contract is in force; but in its own function it always is.
        is_sure = not provenance.is_lost and (span is not None or violation.access is None)
        is_own = flow.op.function is contract.function and not contract.call
        is_sure &= not contract.is_recursive or (is_own and violation.outcome == "ub")
        if is_sure and violation.outcome == "ub":
            flow.ub_if(counts, violation.reason)
        elif is_sure and violation.outcome == "poison" and span and self._sees_all_writes(contract):
            # A function may read back what it wrote.
            span, written = replace(span, counts=counts), self.mark((contract,), True)
            return self.written.spoiled(span, written, results, violation.reason)
        else:
            flow.give_up_if(counts, f"there may be {violation.reason}")
        return results

    def _sees_all_writes(self, contract: Contract) -> bool:
        return not any(access.writes for access in unseen_accesses(contract.points_to))

    def _lose_padding(self, op: Op, to: SymbolicValue) -> None:
        """A copy with `!tbaa.struct` leaves undef in the bytes between its fields."""
        if gaps := padding_of(op):
            (is_seen,) = self.flow.compute(_is_the_callers, [to], I1)
            self.flow.give_up_if(is_seen, "a copy to the caller's memory may leave out padding")
            self.written.leave_undefined(to, gaps, "a copy of padding")


def _is_the_callers(m: Machine, which: Bits, offset: Bits) -> Bits:
    return m.objects.is_a(which, ObjectKind.ARGUMENT, ObjectKind.GLOBAL)


def _is_on_heap(m: Machine, which: Bits, offset: Bits) -> Bits:
    return m.objects.is_a(which, ObjectKind.HEAP)


def _has_object(m: Machine, which: Bits, offset: Bits) -> Bits:
    return which != NULL


def _may_change(m: Machine, which: Bits, offset: Bits) -> Bits:
    return ~m.objects.is_a(which, ObjectKind.CONSTANT)
