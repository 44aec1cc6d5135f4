"""The sequences of events that rows refer to. Each is stored once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from ukernel.engines.enumerator.arrays import Array, group
from ukernel.engines.enumerator.columns import TAG, Column, keys_of
from ukernel.engines.enumerator.sets import Sets
from ukernel.semantics.behaviors import Event, Outline


class Traces:
    """Sequences of events, as a tree in which 0 is the empty sequence."""

    def __init__(self, sets: Sets) -> None:
        self.sets = sets
        self._ids: dict[Hashable, int] = {}
        self._links: list[tuple[int, Event]] = []

    def __len__(self) -> int:
        return len(self._links)

    def extend(
        self,
        traces: Array,
        callee: str,
        arguments: Sequence[Column],
        outline: Outline,
        will_return: bool,
    ) -> Array:
        first, inverse = group([traces, *keys_of(arguments)])
        distinct = [argument.take(first) for argument in arguments]
        kind = callee, outline, will_return
        ids = []
        columns = [zip(self.sets.scalars(a), a.all_tags.tolist(), strict=True) for a in distinct]
        for earlier, *tagged in zip(traces[first].tolist(), *columns, strict=True):
            key = kind, earlier, *tagged
            if key not in self._ids:
                event = outline.event(callee, (scalar for scalar, _ in tagged), will_return)
                self._links.append((earlier, event))
                self._ids[key] = len(self._links)
            ids.append(self._ids[key])
        return np.array(ids, TAG)[inverse]

    def events(self, trace: int) -> tuple[Event, ...]:
        events = []
        while trace:
            trace, event = self._links[trace - 1]
            events.append(event)
        return tuple(reversed(events))

    def last(self, trace: int) -> Event:
        return self._links[trace - 1][1]

    def shortened(self, trace: int, by: int) -> int:
        for _ in range(by):
            trace = self._links[trace - 1][0]
        return trace
