"""The promises that turn on which bytes a call has written so far: `writeonly`, `memory(write)`,
`initializes` and `dead_on_return`. They change values, where others make an access UB."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice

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
from ukernel.ir.types import I1, I8, I64, leaf_types
from ukernel.semantics import steps
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, slots_of
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access as memory
from ukernel.semantics.memory.addresses import with_object

# Up to so many bytes are looked at one by one.
_MOST_BYTES = 64


class WrittenBytes:
    """`applies` gives the bit for whether a promise holds of an access as it runs."""

    def __init__(
        self,
        flow: Flow,
        contracts: Contracts,
        applies: Callable[[Contract, Provenance, MemoryAccess], SymbolicValue],
    ) -> None:
        self.flow, self.function, self.applies = flow, flow.function, applies
        self.origins, self.mark = contracts.origins_of(self.function), contracts.mark

    def spoiled(
        self,
        span: ByteRange,
        written: Mark,
        results: list[SymbolicValue],
        reason: str,
        within: tuple[SymbolicValue, Ranges] | None = None,
    ) -> list[SymbolicValue]:
        """What a load gave, but poison in each part with a byte that lacks the mark."""
        flow, (loaded,) = self.flow, results
        layout, leaves, parts = memory.layout_of(flow), iter(flow.leaves(loaded)), []
        if layout.stored_size_of(loaded.type) > _MOST_BYTES:
            flow.give_up_if(span.counts, f"there may be {reason}")
            return results
        for start, type in layout.pieces_of(loaded.type):
            are_fine = []
            for offset in range(start, start + store_size(type)):
                byte = ByteRange(
                    moved(self.flow, span.pointer, offset), flow.number(1, I64), span.counts
                )
                is_bad = all_of(
                    self.flow,
                    span.counts,
                    negated(self.flow, shadow_memory.has_mark(flow, byte, [written])),
                )
                if within:
                    operands = [byte.pointer, within[0]]
                    (is_in,) = flow.compute(_lies_in, operands, I1, ranges=within[1])
                    is_bad = flow.select(is_bad, is_in, is_bad)
                are_fine.append(negated(self.flow, is_bad))
            piece = flow.assemble(type, islice(leaves, len(leaf_types(type))))
            poison = flow.constant(type, "poison", reason)
            parts.append(flow.select(all_of(self.flow, *are_fine), piece, poison))
        return [flow.assemble(loaded.type, parts)]

    def read_too_early(
        self,
        contract: Contract,
        argument: Value,
        ranges: Ranges,
        spans: dict[MemoryAccess, ByteRange],
        results: list[SymbolicValue],
    ) -> list[SymbolicValue]:
        reason = f"a read of memory that {argument} promises to initialize first"
        for access in filter(lambda a: not a.writes, accesses_of(self.flow.op)):
            if may_reach(self.origins, access.pointer, access.size, argument, ranges):
                provenance = contract.provenance(access.pointer, {argument})
                counts = self.applies(contract, provenance, access)
                if provenance.is_lost or access not in spans or access.type is None:
                    self.flow.give_up_if(counts, f"there may be {reason}")
                    continue
                span, written = (
                    replace(spans[access], counts=counts),
                    self.mark((contract, argument), True),
                )
                within = self.flow.value(argument), ranges
                results = self.spoiled(span, written, results, reason, within)
        return results

    def finish(self, contract: Contract) -> None:
        """A return makes undef of what `initializes` left out, and poison of what is dead."""
        flow = self.flow
        for argument, ranges in contract.uninitialized.items():
            self._require_seen(contract, argument, ranges)
            if is_never_touched(self.origins, argument, ranges):
                self.leave_undefined(flow.value(argument), ranges, "an implied write")
                continue
            flow.require_number(
                flow.value(argument), "an implied write through a pointer that is {}"
            )
            for pointer, is_written in self._bytes_of(contract, argument, ranges):
                with flow.only_if(negated(self.flow, is_written)):
                    self.leave_undefined(pointer, [(0, 1)], "an implied write")
        for argument in contract.dead:
            self._poison_what_was_written(contract, argument)

    def _require_seen(self, contract: Contract, argument: Value, ranges: Ranges) -> None:
        calls = filter(is_unknown_call, self.origins.ops)
        is_read_elsewhere = any(
            not a.writes and a.op.function is not self.function
            for a in contract.accesses_through(argument)
        )
        if (
            contract.is_recursive
            or is_read_elsewhere
            or any(contract.is_within_reach(argument, c) for c in calls)
        ):
            refuse(f"{argument} is not initialized first on every path", self.function)

    def _poison_what_was_written(self, contract: Contract, argument: Value) -> None:
        flow, ranges = self.flow, set[tuple[int, int]]()
        for access in filter(
            lambda a: a.writes and not a.frees, contract.accesses_through(argument)
        ):
            for root, at in self.origins.places(access.pointer):
                if root is argument and (
                    at is None or access.size is None or contract.is_recursive
                ):
                    refuse(
                        f"{argument} is dead_on_return, and written at a varying place", access.op
                    )
                ranges |= (
                    {(at, at + access.size)}
                    if root is argument and at is not None and access.size
                    else set()
                )
        for pointer, is_written in self._bytes_of(contract, argument, frozenset(ranges)):
            with flow.only_if(is_written):
                reads = slots_of([pointer, flow.number(1, I64)])
                flow.write(steps.Clear(flow.current, reads, (), "poison"))

    def _bytes_of(
        self, contract: Contract, argument: Value, ranges: Ranges
    ) -> Iterator[tuple[SymbolicValue, SymbolicValue]]:
        """A pointer to each, and whether it was written through the argument and is still there."""
        flow = self.flow
        if sum(high - low for low, high in ranges) > _MOST_BYTES:
            refuse(f"{argument} makes a promise about over {_MOST_BYTES} bytes", self.function)
        if not ranges:
            return
        start, promises = flow.value(argument), self.function.promises
        if argument not in contract.uninitialized and not find(
            promises.of_argument(self.function.arguments.index(argument)), "noundef"
        ):
            # Nothing was written through an argument that is not a plain pointer.
            start = flow.freeze(start)
        start = with_object(flow, start)
        (is_alive,) = flow.compute(lambda m, which, _: m.objects.is_alive(which), [start], I1)
        for offset in sorted({at for low, high in ranges for at in range(low, high)}):
            byte = ByteRange(moved(self.flow, start, offset), flow.number(1, I64), is_alive)
            yield (
                byte.pointer,
                shadow_memory.has_mark(flow, byte, [self.mark((contract, argument), True)]),
            )

    def leave_undefined(
        self, pointer: SymbolicValue, ranges: Iterable[tuple[int, int]], what: str
    ) -> None:
        flow = self.flow
        for low, high in sorted(ranges):
            size = flow.number(high - low, I64)
            memory.fill(flow, moved(self.flow, pointer, low), flow.undefined(I8), size, what)


def _lies_in(m: Machine, _: Bits, offset: Bits, __: Bits, start: Bits, *, ranges: Ranges) -> Bits:
    distance = offset - start
    each = (distance - low % (1 << 64) < high - low for low, high in sorted(ranges))
    return reduce(lambda a, b: a | b, each)
