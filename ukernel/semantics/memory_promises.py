"""Holds a function to its promises about memory, such as `readonly`, `noalias` and `!tbaa`.

An analysis finds the few ops that might break one, and only those are checked as they run.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ukernel.analysis.breaches import Breach, breaches_of
from ukernel.analysis.conflicts import (
    Conflict,
    conflicts_of_arguments,
    conflicts_of_metadata,
    meeting_roots,
    padding_of,
)
from ukernel.analysis.initialization import (
    Ranges,
    is_always_written_first,
    is_never_touched,
    promised_ranges,
)
from ukernel.analysis.origins import Origins, Root
from ukernel.analysis.pointers import number_in, type_in
from ukernel.ir.nodes import Global, Op, Value
from ukernel.ir.types import I1, I8, I64, OBJECT, POINTER
from ukernel.semantics import formulas, memory, steps
from ukernel.semantics.address_spaces import require_plain_pointers
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, Whole
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import ANY, NULL, Kind
from ukernel.semantics.offsets import advance
from ukernel.semantics.op_promises import refuse, require_kept
from ukernel.semantics.overlaps import Overlaps


class MemoryPromises:
    """The promises of the function that a flow is writing."""

    def __init__(self, flow: Flow) -> None:
        self.flow, self.function = flow, flow.function
        self.origins = Origins(self.function)
        self.breaches = breaches_of(self.origins, self.function.promises)
        for breach in self.breaches:
            if breach.op.function is not self.function:
                refuse(breach.reason, breach.op)
        require_plain_pointers(self.origins)
        self.unwritten = list(self._never_initialized())
        conflicts = [
            *conflicts_of_arguments(self.origins, self.function.promises),
            *conflicts_of_metadata(self.origins),
        ]
        # Only what the function does itself, outside any region, can be watched byte by byte.
        near: list[Conflict] = []
        self.far_conflicts: list[Conflict] = []
        for conflict in conflicts:
            is_near = conflict.one.op.parent is conflict.other.op.parent is self.function
            (near if is_near else self.far_conflicts).append(conflict)
        self.overlaps = Overlaps(flow, near)

    def on_entry(self) -> None:
        """Give up where accesses that we cannot watch might go to one object."""
        pairs = {p: c for c in self.far_conflicts for p in meeting_roots(self.origins, c)}
        for (one, other), conflict in pairs.items():
            if one is other:
                refuse(conflict.reason, conflict.one.op)
            pointers = [self._pointer_to(root, conflict) for root in (one, other)]
            (is_same,) = self.flow.compute(_have_one_object, pointers, I1)
            self.flow.give_up_if(is_same, f"it may be that {conflict.reason}")

    def _pointer_to(self, root: Root, conflict: Conflict) -> Whole:
        if isinstance(root, Global):
            return memory.address_of(self.flow, root.name)
        if not isinstance(root, Value) or root.type != POINTER:
            refuse(conflict.reason, conflict.one.op)
        return self.flow.value(root)

    def receive(self, argument: Value, given: Whole) -> Whole:
        """What the function sees of an argument: with `byval`, a copy of what it points to."""
        flow = self.flow
        promises = self.function.promises.of_argument(self.function.arguments.index(argument))
        if (type := type_in(promises, "byval")) is None:
            return given
        layout = memory.layout_of(flow)
        size = flow.number(layout.size_of(type), I64)
        align = number_in(promises, "align") or layout.align_of(type)
        object, name = flow.fresh(OBJECT), repr(argument)
        flow.write(
            steps.Allocate(
                self.function, size.slots, object.slots, name, Kind.STACK, align, "undef"
            )
        )
        copy = flow.assemble(POINTER, [object, flow.number(0, I64)])
        memory.copy(flow, copy, given, size, "a byval copy", may_overlap=True)
        return copy

    def before(self, op: Op) -> None:
        require_kept(self.origins, op)
        if op.name == "ret":
            for argument, ranges in self.unwritten:
                self._leave_undefined(self.flow.value(argument), ranges, "an implied write")
            for breach in self._breaches_by(op):
                self._punish(breach, [])

    def after(self, op: Op, operands: Sequence[Whole], results: list[Whole]) -> list[Whole]:
        """Check an op that has run. What it read against a promise is poison."""
        if not op.is_terminator:
            for breach in self._breaches_by(op):
                results = self._punish(breach, results)
            self.overlaps.note(operands)
        if op.name in ("memcpy", "memmove"):
            self._lose_padding(op, operands[0])
        return results

    def _breaches_by(self, op: Op) -> list[Breach]:
        return [breach for breach in self.breaches if breach.op is op]

    def _punish(self, breach: Breach, results: list[Whole]) -> list[Whole]:
        flow = self.flow
        if breach.outcome == "poison":
            return [
                flow.compute(_spoiled, [each], each.type, reason=breach.reason)[0]
                for each in results
            ]
        counts = flow.number(1, I1)
        if breach.length is not None:
            (counts,) = flow.compute(formulas.is_nonzero, [flow.value(breach.length)], I1)
        elif breach.pointer is not None and breach.pointer.type == POINTER:
            (counts,) = flow.compute(
                lambda m, which, _: which != NULL, [flow.value(breach.pointer)], I1
            )
        if breach.outcome == "ub":
            flow.compute(_ub_if, [counts], reason=breach.reason)
        else:
            flow.give_up_if(counts, f"there may be {breach.reason}")
        return results

    def _never_initialized(self) -> Iterator[tuple[Value, Ranges]]:
        """The bytes that `initializes` promises and nothing writes. A return makes them undef."""
        for index, argument in enumerate(self.function.arguments):
            ranges = promised_ranges(self.function.promises.of_argument(index))
            if ranges and not is_always_written_first(self.origins, argument, ranges):
                if not is_never_touched(self.origins, argument, ranges):
                    refuse(f"{argument} is not initialized first on every path", self.function)
                yield argument, ranges

    def _lose_padding(self, op: Op, to: Whole) -> None:
        if gaps := padding_of(op):
            (is_seen,) = self.flow.compute(_is_the_callers, [to], I1)
            self.flow.give_up_if(is_seen, "a copy to the caller's memory may leave out padding")
            self._leave_undefined(to, gaps, "a copy of padding")

    def _leave_undefined(
        self, pointer: Whole, ranges: Iterable[tuple[int, int]], what: str
    ) -> None:
        flow = self.flow
        for low, high in sorted(ranges):
            start = advance(flow, pointer, [(flow.number(low, I64), 1)])
            memory.fill(flow, start, flow.undefined(I8), flow.number(high - low, I64), what)


def _is_the_callers(m: Machine, which: Bits, offset: Bits) -> Bits:
    return m.objects.is_a(which, Kind.ARGUMENT, Kind.GLOBAL)


def _have_one_object(m: Machine, which: Bits, offset: Bits, other: Bits, _: Bits) -> Bits:
    return (which == other) & (which > ANY)


def _spoiled(m: Machine, *numbers: Bits, reason: str) -> tuple[Bits, ...]:
    m.poison_if(numbers[0] == numbers[0], reason)
    return numbers


def _ub_if(m: Machine, condition: Bits, *, reason: str) -> tuple[()]:
    m.ub_if(condition, reason)
    return ()
