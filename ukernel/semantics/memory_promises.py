"""Holds a function to its promises about memory, such as `readonly`, `noalias` and `!tbaa`.

An analysis finds the few ops that might break one, and only those are checked as they run.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

from ukernel.analysis.breaches import Breach, allowed_access, breaches_of
from ukernel.analysis.conflicts import (
    Conflict,
    conflicts_of_arguments,
    conflicts_of_metadata,
    meeting_roots,
)
from ukernel.analysis.initialization import (
    is_always_written_first,
    is_never_touched,
    promised_ranges,
)
from ukernel.analysis.origins import Origins, Root, callee_of, holds_pointers
from ukernel.analysis.pointers import accesses_of, all_accesses, number_in, type_in
from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Function, Global, Op, Value
from ukernel.ir.promises import Promises, find
from ukernel.ir.types import I1, I8, I64, POINTER
from ukernel.semantics import memory
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, Whole
from ukernel.semantics.machine import Machine
from ukernel.semantics.objects import ANY, NULL, Kind
from ukernel.semantics.offsets import advance
from ukernel.semantics.overlaps import Overlaps


class MemoryPromises:
    """The promises of the function that a flow is writing."""

    def __init__(self, flow: Flow) -> None:
        self.flow, self.function = flow, flow.function
        self.origins = Origins(self.function)
        self.breaches = breaches_of(self.origins, self.function.promises)
        for breach in self.breaches:
            if breach.op.function is not self.function:
                _refuse(breach.reason, breach.op)
        _require_null_invalid(self.origins)
        conflicts = [
            *conflicts_of_arguments(self.origins, self.function.promises),
            *conflicts_of_metadata(self.origins),
        ]
        # Only what the function does itself, outside any region, can be watched byte by byte.
        near = [c for c in conflicts if c.one.op.parent is c.other.op.parent is self.function]
        self.far_conflicts = [conflict for conflict in conflicts if conflict not in near]
        self.overlaps = Overlaps(flow, near)

    def on_entry(self) -> None:
        """Give up where accesses that we cannot watch might go to one object."""
        pairs = {p: c for c in self.far_conflicts for p in meeting_roots(self.origins, c)}
        for (one, other), conflict in pairs.items():
            if one is other:
                _refuse(conflict.reason, conflict.one.op)
            pointers = [self._pointer_to(root, conflict) for root in (one, other)]
            (is_same,) = self.flow.compute(_have_one_object, pointers, I1)
            self.flow.give_up_if(is_same, f"it may be that {conflict.reason}")

    def _pointer_to(self, root: Root, conflict: Conflict) -> Whole:
        if isinstance(root, Global):
            return memory.address_of(self.flow, root.name)
        if isinstance(root, Value) and root.type == POINTER:
            return self.flow.value(root)
        _refuse(conflict.reason, conflict.one.op)

    def receive(self, argument: Value, given: Whole) -> Whole:
        """What the function sees of an argument: with `byval`, a copy of what it points to."""
        flow = self.flow
        promises = self.function.promises.of_argument(self.function.arguments.index(argument))
        if (type := type_in(promises, "byval")) is None:
            return given
        layout = memory.layout_of(flow)
        size = flow.number(layout.size_of(type), I64)
        align = number_in(promises, "align") or layout.align_of(type)
        copy = memory.allocate(flow, size, Kind.STACK, align, name=repr(argument))
        memory.copy(flow, copy, given, size, "a byval copy", may_overlap=True)
        return copy

    def before(self, op: Op) -> None:
        """Refuse an op's own promises, unless it is sure to keep them."""
        if op.name == "call":
            _require_kept_by_callee(op, callee_of(op))
            if find(op.promises.whole, "tail") and self._passes_own_stack(op):
                _refuse("a tail call is given the caller's stack memory", op)
        elif op.promises:
            _require_kept_by_intrinsic(op)
        if find(op.promises.whole, "invariant.load"):
            roots = self.origins.roots(op.operands[0])
            if not all(isinstance(root, Global) and root.is_constant for root in roots):
                _refuse("the memory behind an !invariant.load changes", op)
        if op.name == "ret":
            self._finish_initializing()
            for breach in self._breaches_by(op):
                self._punish(breach, [])

    def after(self, op: Op, operands: Sequence[Whole], results: list[Whole]) -> list[Whole]:
        """Check an op that has run. What it read against a promise is poison."""
        if not op.is_terminator:
            for breach in self._breaches_by(op):
                results = self._punish(breach, results)
            self.overlaps.note(operands)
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
            (counts,) = flow.compute(lambda m, n: n != 0, [flow.value(breach.length)], I1)
        elif breach.pointer is not None and breach.pointer.type == POINTER:
            (counts,) = flow.compute(
                lambda m, which, _: which != NULL, [flow.value(breach.pointer)], I1
            )
        if breach.outcome == "ub":
            flow.compute(_ub_if, [counts], reason=breach.reason)
        else:
            flow.give_up_if(counts, f"there may be {breach.reason}")
        return results

    def _passes_own_stack(self, call: Op) -> bool:
        def is_own(root: Root) -> bool:
            return isinstance(root, Op) and root.name == "alloca" and root.function is self.function

        roots = [
            root
            for index, operand in enumerate(call.operands)
            if not find(call.promises.of_argument(index), "byval")
            for root in self.origins.roots(operand)
        ]
        roots += self.origins.module.globals.values()
        for root in roots:
            roots += {held for held, _ in self.origins.stored_in(root)} - set(roots)
        return any(map(is_own, roots)) and bool(all_accesses(Origins(callee_of(call))))

    def _finish_initializing(self) -> None:
        """Bytes that were promised by `initializes` and never written become undef."""
        flow = self.flow
        for index, argument in enumerate(self.function.arguments):
            ranges = promised_ranges(self.function.promises.of_argument(index))
            if not ranges or is_always_written_first(self.origins, argument, ranges):
                continue
            if not is_never_touched(self.origins, argument, ranges):
                _refuse(f"{argument} is not initialized first on every path", self.function)
            for low, high in sorted(ranges):
                moves = [(flow.number(low, I64), 1)]
                start = advance(
                    flow, flow.value(argument), moves, inbounds=False, nusw=False, nuw=False
                )
                size, what = flow.number(high - low, I64), "the write that initializes implies"
                memory.fill(flow, start, flow.undefined(I8), size, what)


def _have_one_object(m: Machine, which: Bits, offset: Bits, other: Bits, _: Bits) -> Bits:
    return (which == other) & (which > ANY)


def _spoiled(m: Machine, *numbers: Bits, reason: str) -> tuple[Bits, ...]:
    m.poison_if(numbers[0] == numbers[0], reason)
    return numbers


def _ub_if(m: Machine, condition: Bits, *, reason: str) -> tuple[()]:
    m.ub_if(condition, reason)
    return ()


def _refuse(suspicion: str, where: Op | Function) -> NoReturn:
    raise NotModeled(
        f"a promise may be broken in a way that is not modeled: {suspicion}.", where.position
    )


def _require_null_invalid(origins: Origins) -> None:
    values = (value for op in origins.ops for value in (*op.used_values(), *op.results))
    if find(origins.function.promises.whole, "null_pointer_is_valid") and any(
        holds_pointers(value.type) for value in [*origins.function.arguments, *values]
    ):
        raise NotModeled("null_pointer_is_valid is not modeled.", origins.function.position)


def _require_kept_by_callee(call: Op, callee: Function) -> None:
    """What the callee promises itself is checked inside it. This is about the rest."""
    if not callee.body.blocks:
        return
    own, said = callee.promises, call.promises
    added = Promises(
        tuple(p for p in said.whole if p not in own.whole),
        tuple(p for p in said.result if p not in own.result),
        tuple(
            tuple(p for p in of if p not in own.of_argument(i))
            for i, of in enumerate(said.arguments)
        ),
    )
    for index, argument in enumerate(callee.arguments):
        if find(own.of_argument(index), "byval") != find(said.of_argument(index), "byval"):
            _refuse(f"the call and {callee} disagree on whether {argument} is byval", call)
    if not added:
        return
    origins = Origins(callee)
    for suspect in [*breaches_of(origins, added), *conflicts_of_arguments(origins, added)]:
        _refuse(suspect.reason, call)
    for index, argument in enumerate(callee.arguments):
        ranges = promised_ranges(added.of_argument(index))
        if ranges and not is_always_written_first(origins, argument, ranges):
            _refuse(f"{callee} does not initialize {argument} on every path", call)


def _require_kept_by_intrinsic(op: Op) -> None:
    for access in accesses_of(op):
        action = "write" if access.writes else "read"
        barred = ["readnone", "readonly" if access.writes else "writeonly", "initializes", "byval"]
        barred += ["dead_on_return"] if op.name == "memcpy" else ["dead_on_return", "noalias"]
        promises = op.promises.of_argument(access.operand)
        if any(find(promises, name) for name in barred) or action not in allowed_access(
            op.promises.whole, "argmem"
        ):
            _refuse(f"{op.spelling} has an attribute that limits what it may {action}", op)
