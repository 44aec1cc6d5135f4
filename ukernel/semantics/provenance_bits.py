"""Carries a bit beside a pointer, for whether it is based on some roots. See analysis/based_on.py.

The bit is a slot within a function, a flag on the way to another, and a mark while in memory.
"""

from __future__ import annotations

from collections.abc import Sequence

from ukernel.analysis.based_on import Basis
from ukernel.analysis.origins import callee_of
from ukernel.analysis.pointers import Access
from ukernel.ir.nodes import Block, Edge, Op, Value
from ukernel.ir.types import I1, I64, POINTER
from ukernel.semantics import shadow
from ukernel.semantics.contracts import Contracts
from ukernel.semantics.flow import Flow, Whole
from ukernel.semantics.shadow import Span


class ProvenanceBits:
    def __init__(self, flow: Flow, contracts: Contracts) -> None:
        self.flow, self.mark = flow, contracts.mark
        self.bases = [each for each in contracts.bases if flow.function in each.origins.functions]
        self._bits: dict[tuple[Basis, Value], Whole] = {}

    def of(self, basis: Basis, pointer: Value) -> Whole:
        """As a plain number. A pointer that a select on undef gave may be based on either arm."""
        bit = self._of(basis, pointer)
        return self.flow.freeze(bit) if basis.settled(pointer) is None else bit

    def _of(self, basis: Basis, pointer: Value) -> Whole:
        answer = basis.settled(pointer)
        return self._bits[basis, pointer] if answer is None else self.flow.number(answer, I1)

    def _carriers(self, values: Sequence[Value]) -> list[tuple[Basis, int]]:
        return [(b, at) for b in self.bases for at, each in enumerate(values) if each in b.carriers]

    def parameters_of(self, block: Block) -> list[Whole]:
        keys = [(basis, block.arguments[at]) for basis, at in self._carriers(block.arguments)]
        self._bits |= {key: self.flow.fresh(I1) for key in keys}
        return [self._bits[key] for key in keys]

    def arguments_of(self, edge: Edge) -> list[Whole]:
        return [self._of(b, edge.arguments[at]) for b, at in self._carriers(edge.target.arguments)]

    def on_entry(self) -> None:
        arguments = self.flow.function.arguments
        for basis, at in self._carriers(arguments):
            self._bits[basis, arguments[at]] = shadow.flag(self.flow, self.mark(basis, at))

    def before(self, op: Op) -> None:
        flow = self.flow
        if op.name == "call" and callee_of(op).body.blocks:
            for basis, at in self._carriers(callee_of(op).arguments):
                shadow.set_flag(flow, self.mark(basis, at), self.of(basis, op.operands[at]))
        for basis in self.bases if op.name == "ret" else ():
            calls = (v.op for v in basis.carriers if v.op and v.op.name == "call")
            if flow.function in map(callee_of, calls):
                shadow.set_flag(flow, self.mark(basis, "result"), self.of(basis, op.operands[0]))

    def after(self, op: Op, operands: Sequence[Whole], spans: dict[Access, Span]) -> None:
        flow = self.flow
        for basis, _ in self._carriers(op.results):
            match op.name:
                case "select":
                    arms = (self._of(basis, arm) for arm in op.operands[1:])
                    bit = flow.select(operands[0], *arms)
                case "load":
                    (span,) = spans.values()
                    bit = shadow.has_mark(flow, _first_byte(flow, span), [self.mark(basis)])
                case "call":
                    bit = shadow.flag(flow, self.mark(basis, "result"))
                case "freeze":
                    bit = self.of(basis, op.operands[0])
                case _:
                    bit = self._of(basis, op.operands[0])
            self._bits[basis, op.result] = bit
        for access, span in spans.items():
            for basis in (basis for basis in self.bases if access in basis.writes):
                shadow.set_mark(flow, span, self.mark(basis), is_set=False)
                if op.name == "store" and access.type == POINTER:
                    span_if = Span(
                        span.pointer, span.size, self.of(basis, op.operands[0]), span.align
                    )
                    shadow.set_mark(flow, span_if, self.mark(basis))

    def needs_span(self, access: Access) -> bool:
        is_loaded = bool(self._carriers(access.op.results))
        return is_loaded or any(access in basis.writes for basis in self.bases)


def _first_byte(flow: Flow, span: Span) -> Span:
    return Span(span.pointer, flow.number(1, I64), span.counts, span.align)
