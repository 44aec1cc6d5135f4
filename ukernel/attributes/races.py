"""Finds data races between the iterations of a parallel loop, which run one after the other.

Each access marks its bytes in shadow memory as read or written *now*. When an iteration ends, its
marks become those of an *earlier* iteration. An access races if it finds an earlier write, or if it
is a write and finds an earlier read.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ukernel.attributes import shadow_memory
from ukernel.attributes.shadow_memory import ByteRange
from ukernel.ir.layout import store_size
from ukernel.ir.nodes import Op
from ukernel.ir.types import I1, I64, OBJECT, POINTER
from ukernel.semantics import steps
from ukernel.semantics.flow import Flow, SymbolicValue
from ukernel.semantics.memory import access


class RaceDetector:
    """For the current op. It watches the accesses of the ops inside that are `of_interest`, and
    gives `on_race` a bit that says whether one races."""

    def __init__(
        self,
        flow: Flow,
        of_interest: Callable[[Op], bool],
        on_race: Callable[[SymbolicValue], None],
    ) -> None:
        self.flow, self.of_interest, self.on_race = flow, of_interest, on_race
        # Each is a pair: the mark of a read, and that of a write.
        self.now, self.earlier = (
            [flow.mark(self, time, writes) for writes in (False, True)] for time in range(2)
        )

    @contextmanager
    def loop(self) -> Iterator[None]:
        yield
        shadow_memory.forget(self.flow, self.earlier)

    @contextmanager
    def iteration(self) -> Iterator[None]:
        with self.flow.observed(self._watch):
            yield
        for now, earlier in zip(self.now, self.earlier, strict=True):
            shadow_memory.copy_marks(self.flow, now, earlier)
        shadow_memory.forget(self.flow, self.now)

    def _watch(self, step: steps.Step) -> None:
        flow = self.flow
        for span, writes in self._spans(step) if self.of_interest(flow.op) else ():
            rivals = self.earlier if writes else self.earlier[1:]
            self.on_race(shadow_memory.has_mark(flow, span, rivals, is_clash=True))
            shadow_memory.set_mark(flow, span, self.now[writes])

    def _spans(self, step: steps.Step) -> Iterator[tuple[ByteRange, bool]]:
        """The bytes that a step accesses, and whether it writes them."""
        flow, reads = self.flow, step.reads

        def span(pointer: steps.Slots, size: SymbolicValue, align: int = 1) -> ByteRange:
            return ByteRange(SymbolicValue(POINTER, pointer), size, flow.number(1, I1), align)

        match step:
            case steps.Read() | steps.Write():
                size = max((at + store_size(type) for at, type in step.pieces), default=0)
                writes = isinstance(step, steps.Write)
                yield span(reads[:2], flow.number(size, I64), step.align), writes
            case steps.Clear() | steps.Fill():
                yield span(reads[:2], SymbolicValue(I64, reads[2:3])), True
            case steps.Move():
                yield span(reads[2:4], SymbolicValue(I64, reads[4:])), False
                yield span(reads[:2], SymbolicValue(I64, reads[4:])), True
            case steps.Release() | steps.Renew():
                start = access.start_of(flow, SymbolicValue(OBJECT, reads))
                yield span(start.slots, access.size_of_object(flow, start)), True
