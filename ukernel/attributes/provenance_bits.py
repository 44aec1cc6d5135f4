"""Carries a bit beside a pointer, for whether it is based on some roots.

analysis/memory/based_on.py says where one is needed.

The bit is a slot within a function, a flag on the way to another, and a mark while in memory.
"""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.analysis.calls import callee_of
from ukernel.analysis.memory.accesses import MemoryAccess
from ukernel.analysis.memory.based_on import BasedOn
from ukernel.attributes import shadow_memory
from ukernel.attributes.contracts import Contracts
from ukernel.attributes.shadow_memory import ByteRange
from ukernel.ir.nodes import Block, Edge, Op, Value
from ukernel.ir.types import I1, I64, POINTER
from ukernel.semantics.flow import Flow, SymbolicValue


class ProvenanceBits:
    def __init__(self, flow: Flow, contracts: Contracts) -> None:
        self.flow, self.mark = flow, contracts.mark
        self.bases = [each for each in contracts.bases if flow.function in each.origins.functions]
        self._bits: dict[tuple[BasedOn, Value], SymbolicValue] = {}

    def of(self, basis: BasedOn, pointer: Value) -> SymbolicValue:
        """As a plain number. A pointer that a select on undef gave may be based on either arm."""
        bit = self._of(basis, pointer)
        return self.flow.freeze(bit) if basis.settled(pointer) is None else bit

    def _of(self, basis: BasedOn, pointer: Value) -> SymbolicValue:
        answer = basis.settled(pointer)
        return self._bits[basis, pointer] if answer is None else self.flow.number(answer, I1)

    def _carriers(self, values: Sequence[Value]) -> list[tuple[BasedOn, int]]:
        return [(b, at) for b in self.bases for at, each in enumerate(values) if each in b.carriers]

    def parameters_of(self, block: Block) -> list[SymbolicValue]:
        keys = [(basis, block.arguments[at]) for basis, at in self._carriers(block.arguments)]
        self._bits |= {key: self.flow.fresh(I1) for key in keys}
        return [self._bits[key] for key in keys]

    def arguments_of(self, edge: Edge) -> list[SymbolicValue]:
        return [self._of(b, edge.arguments[at]) for b, at in self._carriers(edge.target.arguments)]

    def on_entry(self) -> None:
        arguments = self.flow.function.arguments
        for basis, at in self._carriers(arguments):
            self._bits[basis, arguments[at]] = shadow_memory.flag(self.flow, self.mark(basis, at))

    def before(self, op: Op) -> None:
        flow = self.flow
        if op.name == "call" and callee_of(op).body.blocks:
            for basis, at in self._carriers(callee_of(op).arguments):
                shadow_memory.set_flag(flow, self.mark(basis, at), self.of(basis, op.operands[at]))
        for basis in self.bases if op.name == "ret" else ():
            calls = (v.op for v in basis.carriers if v.op and v.op.name == "call")
            if flow.function in map(callee_of, calls):
                shadow_memory.set_flag(
                    flow, self.mark(basis, "result"), self.of(basis, op.operands[0])
                )

    def after(
        self, op: Op, operands: Sequence[SymbolicValue], spans: dict[MemoryAccess, ByteRange]
    ) -> None:
        flow = self.flow
        for basis, _ in self._carriers(op.results):
            match op.name:
                case "select":
                    arms = (self._of(basis, arm) for arm in op.operands[1:])
                    bit = flow.select(operands[0], *arms)
                case "load":
                    (span,) = spans.values()
                    bit = shadow_memory.has_mark(flow, _first_byte(flow, span), [self.mark(basis)])
                case "call":
                    bit = shadow_memory.flag(flow, self.mark(basis, "result"))
                case "freeze":
                    bit = self.of(basis, op.operands[0])
                case _:
                    bit = self._of(basis, op.operands[0])
            self._bits[basis, op.result] = bit
        for access, span in spans.items():
            for basis in (basis for basis in self.bases if access in basis.writes):
                shadow_memory.set_mark(flow, span, self.mark(basis), is_set=False)
                if op.name == "store" and access.type == POINTER:
                    span_if = ByteRange(
                        span.pointer, span.size, self.of(basis, op.operands[0]), span.align
                    )
                    shadow_memory.set_mark(flow, span_if, self.mark(basis))

    def needs_span(self, access: MemoryAccess) -> bool:
        is_loaded = bool(self._carriers(access.op.results))
        return is_loaded or any(access in basis.writes for basis in self.bases)


def _first_byte(flow: Flow, span: ByteRange) -> ByteRange:
    return ByteRange(span.pointer, flow.number(1, I64), span.counts, span.align)
