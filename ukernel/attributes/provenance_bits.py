"""Taint tracking: a bit that travels with a pointer, and says whether it is based on some roots.

analysis/memory/based_on.py says which values need one. Within a function the bit is in a slot.
Across a call it is a flag in shadow memory, and while the pointer is stored it is a mark on its
bytes.
"""

from collections.abc import Sequence
from dataclasses import replace

from ukernel.analysis.calls import callee_of
from ukernel.analysis.memory.accesses import MemoryAccess
from ukernel.analysis.memory.based_on import BasedOn
from ukernel.attributes.contracts import Contracts
from ukernel.attributes.shadow_memory import ByteRange, flag, has_mark, set_flag, set_mark
from ukernel.ir.nodes import Block, Edge, Op, Value
from ukernel.ir.types import I1, I64, POINTER
from ukernel.semantics.flow import Flow, SymbolicValue


class ProvenanceBits:
    def __init__(self, flow: Flow, contracts: Contracts) -> None:
        self.flow, self.mark = flow, contracts.mark
        self.bases = [each for each in contracts.bases if flow.function in each.points_to.functions]
        self._bits: dict[tuple[BasedOn, Value], SymbolicValue] = {}

    def of(self, based_on: BasedOn, pointer: Value) -> SymbolicValue:
        """The pointer's bit, frozen: after a select on undef, it may be that of either arm."""
        bit = self._of(based_on, pointer)
        return self.flow.freeze(bit) if based_on.settled(pointer) is None else bit

    def _of(self, based_on: BasedOn, pointer: Value) -> SymbolicValue:
        answer = based_on.settled(pointer)
        return self._bits[based_on, pointer] if answer is None else self.flow.number(answer, I1)

    def _carriers(self, values: Sequence[Value]) -> list[tuple[BasedOn, int]]:
        """Each question that one of the values has a bit for, with the index of that value."""
        return [(b, at) for b in self.bases for at, each in enumerate(values) if each in b.carriers]

    def parameters_of(self, block: Block) -> list[SymbolicValue]:
        """The further parameters that a block takes, for the bits of its arguments."""
        keys = [(based_on, block.arguments[at]) for based_on, at in self._carriers(block.arguments)]
        self._bits |= {key: self.flow.fresh(I1) for key in keys}
        return [self._bits[key] for key in keys]

    def arguments_of(self, edge: Edge) -> list[SymbolicValue]:
        return [self._of(b, edge.arguments[at]) for b, at in self._carriers(edge.target.arguments)]

    def on_entry(self) -> None:
        arguments = self.flow.function.arguments
        for based_on, at in self._carriers(arguments):
            self._bits[based_on, arguments[at]] = flag(self.flow, self.mark(based_on, at))

    def before(self, op: Op) -> None:
        """Hand bits over to a callee, or back to the caller."""
        flow = self.flow
        if op.name == "call" and callee_of(op).body.blocks:
            for based_on, at in self._carriers(callee_of(op).arguments):
                set_flag(flow, self.mark(based_on, at), self.of(based_on, op.operands[at]))
        for based_on in self.bases if op.name == "ret" else ():
            calls = (v.op for v in based_on.carriers if v.op and v.op.name == "call")
            if flow.function in map(callee_of, calls):
                set_flag(flow, self.mark(based_on, "result"), self.of(based_on, op.operands[0]))

    def after(
        self, op: Op, operands: Sequence[SymbolicValue], spans: dict[MemoryAccess, ByteRange]
    ) -> None:
        """Work out the bit of the op's result, and update the marks on what the op wrote."""
        flow = self.flow
        for based_on, _ in self._carriers(op.results):
            match op.name:
                case "select":
                    arms = (self._of(based_on, arm) for arm in op.operands[1:])
                    bit = flow.select(operands[0], *arms)
                case "load":
                    (span,) = spans.values()
                    first_byte = replace(span, size=flow.number(1, I64))
                    bit = has_mark(flow, first_byte, [self.mark(based_on)])
                case "call":
                    bit = flag(flow, self.mark(based_on, "result"))
                case "freeze":
                    bit = self.of(based_on, op.operands[0])
                case _:
                    bit = self._of(based_on, op.operands[0])
            self._bits[based_on, op.result] = bit
        for access, span in spans.items():
            for based_on in (based_on for based_on in self.bases if access in based_on.writes):
                set_mark(flow, span, self.mark(based_on), is_set=False)
                if op.name == "store" and access.type == POINTER:
                    bit = self.of(based_on, op.operands[0])
                    set_mark(flow, replace(span, counts=bit), self.mark(based_on))

    def needs_span(self, access: MemoryAccess) -> bool:
        is_loaded = bool(self._carriers(access.op.results))
        return is_loaded or any(access in based_on.writes for based_on in self.bases)
