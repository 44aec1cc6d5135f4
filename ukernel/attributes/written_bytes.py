"""The promises that depend on which bytes a call has written so far.

Those are `writeonly`, `memory(write)`, `initializes` and `dead_on_return`. Other promises make an
access UB. These make a value poison or undef instead. A mark in shadow memory says "written".
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice
from operator import or_

from ukernel.analysis.calls import is_unknown_call
from ukernel.analysis.memory.accesses import MemoryAccess, accesses_of
from ukernel.analysis.memory.initialization import Ranges, is_never_touched, may_reach
from ukernel.attributes import shadow_memory
from ukernel.attributes.contracts import Contract, Contracts, Provenance
from ukernel.attributes.on_ops import refuse
from ukernel.attributes.shadow_memory import ByteRange, Mark, all_of, moved, negated
from ukernel.ir.layout import store_size
from ukernel.ir.nodes import Value
from ukernel.ir.promises import find
from ukernel.ir.types import I1, I64, leaf_types
from ukernel.semantics import steps
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access as memory
from ukernel.semantics.memory.addresses import with_object

# Up to so many bytes are looked at one by one.
_MOST_BYTES = 64


class WrittenBytes:
    """Writes those checks. `applies` gives a bit for whether a promise covers an access."""

    def __init__(
        self,
        flow: Flow,
        contracts: Contracts,
        applies: Callable[[Contract, Provenance, MemoryAccess], SymbolicValue],
    ) -> None:
        self.flow, self.function, self.applies = flow, flow.function, applies
        self.points_to, self.mark = contracts.points_to_of(self.function), contracts.mark

    def spoiled(
        self,
        span: ByteRange,
        written: Mark,
        results: list[SymbolicValue],
        reason: str,
        within: tuple[SymbolicValue, Ranges] | None = None,
    ) -> list[SymbolicValue]:
        """A load's results, with poison for each part with a byte that lacks the mark.

        `within` is a pointer and some ranges behind it. If it is given, only those bytes need the
        mark.
        """
        flow, (loaded,) = self.flow, results
        layout, leaves, parts = memory.layout_of(flow), iter(flow.leaves(loaded)), []
        if layout.stored_size_of(loaded.type) > _MOST_BYTES:
            flow.give_up_if(span.counts, f"there may be {reason}")
            return results
        for start, type in layout.pieces_of(loaded.type):
            are_fine = []
            for offset in range(start, start + store_size(type)):
                at = moved(flow, span.pointer, offset)
                byte = ByteRange(at, flow.number(1, I64), span.counts)
                is_unwritten = negated(flow, shadow_memory.has_mark(flow, byte, [written]))
                is_bad = all_of(flow, span.counts, is_unwritten)
                if within:
                    operands = [byte.pointer, within[0]]
                    (is_in,) = flow.compute(_lies_in, operands, I1, ranges=within[1])
                    is_bad = flow.select(is_bad, is_in, is_bad)
                are_fine.append(negated(flow, is_bad))
            piece = flow.assemble(type, islice(leaves, len(leaf_types(type))))
            poison = flow.constant(type, "poison", reason)
            parts.append(flow.select(all_of(flow, *are_fine), piece, poison))
        return [flow.assemble(loaded.type, parts)]

    def read_too_early(
        self,
        contract: Contract,
        argument: Value,
        ranges: Ranges,
        spans: dict[MemoryAccess, ByteRange],
        results: list[SymbolicValue],
    ) -> list[SymbolicValue]:
        """Under `initializes`, the current op reads poison from bytes that are not yet written."""
        reason = f"a read of memory that {argument} promises to initialize first"
        for access in filter(lambda a: not a.writes, accesses_of(self.flow.op)):
            if may_reach(self.points_to, access.pointer, access.size, argument, ranges):
                provenance = contract.provenance(access.pointer, {argument})
                counts = self.applies(contract, provenance, access)
                if provenance.is_lost or access not in spans or access.type is None:
                    self.flow.give_up_if(counts, f"there may be {reason}")
                    continue
                span = replace(spans[access], counts=counts)
                written = self.mark((contract, argument), True)
                within = self.flow.value(argument), ranges
                results = self.spoiled(span, written, results, reason, within)
        return results

    def finish(self, contract: Contract) -> None:
        """On return, unwritten `initializes` bytes become undef, and dead bytes poison."""
        flow = self.flow
        for argument, ranges in contract.uninitialized.items():
            self._require_all_accesses_seen(contract, argument, ranges)
            if is_never_touched(self.points_to, argument, ranges):
                self.leave_undefined(flow.value(argument), ranges, "an implied write")
                continue
            start = flow.value(argument)
            flow.require_number(start, "an implied write through a pointer that is {}")
            for pointer, is_written in self._bytes_of(contract, argument, ranges):
                with flow.only_if(negated(flow, is_written)):
                    self.leave_undefined(pointer, [(0, 1)], "an implied write")
        for argument in contract.dead:
            self._poison_what_was_written(contract, argument)

    def _require_all_accesses_seen(
        self, contract: Contract, argument: Value, ranges: Ranges
    ) -> None:
        calls = filter(is_unknown_call, self.points_to.ops)
        is_read_elsewhere = any(
            not a.writes and a.op.function is not self.function
            for a in contract.accesses_through(argument)
        )
        is_handed_on = any(contract.is_within_reach(argument, call) for call in calls)
        if contract.is_recursive or is_read_elsewhere or is_handed_on:
            refuse(f"{argument} is not initialized first on every path", self.function)

    def _poison_what_was_written(self, contract: Contract, argument: Value) -> None:
        flow, ranges = self.flow, set[tuple[int, int]]()
        writes = (a for a in contract.accesses_through(argument) if a.writes and not a.frees)
        for access in writes:
            places = self.points_to.places(access.pointer)
            for at in (at for root, at in places if root is argument):
                if at is None or access.size is None or contract.is_recursive:
                    why = f"{argument} is dead_on_return, and written at a varying place"
                    refuse(why, access.op)
                if access.size:
                    ranges.add((at, at + access.size))
        for pointer, is_written in self._bytes_of(contract, argument, frozenset(ranges)):
            with flow.only_if(is_written):
                reads = slots_of([pointer, flow.number(1, I64)])
                flow.write(steps.Clear(flow.current, reads, (), "poison"))

    def _bytes_of(
        self, contract: Contract, argument: Value, ranges: Ranges
    ) -> Iterator[tuple[SymbolicValue, SymbolicValue]]:
        """For each byte, a pointer and a bit: it is alive, and was written through the argument."""
        flow = self.flow
        if sum(high - low for low, high in ranges) > _MOST_BYTES:
            refuse(f"{argument} makes a promise about over {_MOST_BYTES} bytes", self.function)
        if not ranges:
            return
        start, promises = flow.value(argument), self.function.promises_of(argument)
        if argument not in contract.uninitialized and not find(promises, "noundef"):
            # Nothing was written through an argument that is not a plain pointer.
            start = flow.freeze(start)
        start = with_object(flow, start)
        is_alive = memory.is_alive(flow, start)
        for offset in sorted({at for low, high in ranges for at in range(low, high)}):
            byte = ByteRange(moved(flow, start, offset), flow.number(1, I64), is_alive)
            written = self.mark((contract, argument), True)
            yield byte.pointer, shadow_memory.has_mark(flow, byte, [written])

    def leave_undefined(
        self, pointer: SymbolicValue, ranges: Iterable[tuple[int, int]], what: str
    ) -> None:
        flow = self.flow
        for low, high in sorted(ranges):
            size = flow.number(high - low, I64)
            memory.fill(flow, moved(flow, pointer, low), None, size, what)


def _lies_in(m: Machine, _: Bits, offset: Bits, __: Bits, start: Bits, *, ranges: Ranges) -> Bits:
    distance = offset - start
    each = (distance - low % (1 << 64) < high - low for low, high in sorted(ranges))
    return reduce(or_, each)
