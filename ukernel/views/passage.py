"""Which ops an execution has gone past.

Its moments do not tell: a yield, or an op whose result nothing needs, runs without one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ukernel.engines.tracing.execution import Moment
from ukernel.ir.nodes import Block, Function, Op


def ops_passed(moments: Sequence[Moment]) -> set[Op]:
    passed: set[Op] = set()
    # Where each call that has not returned stands.
    calls: list[Op | Block] = []
    for here in (moment.subject for moment in moments):
        if _starts_a_call(here):
            calls.append(here)
            continue
        if calls[1:] and _is_return(calls[-1]) and calls[-1] is not here:
            calls.pop()
        standing = dict(_blocks_around(here))
        for block, _ in _blocks_around(calls[-1]):
            if block is here or block not in standing:
                passed.update(block.ops)
        for block, op in standing.items():
            passed.update(block.ops[: block.ops.index(op)] if op else ())
        calls[-1] = here
    return passed


def _starts_a_call(place: Op | Block) -> bool:
    owner = place.region.owner if isinstance(place, Block) and place.region else None
    return isinstance(owner, Function) and place is owner.body.entry


def _is_return(place: Op | Block) -> bool:
    return isinstance(place, Op) and place.name == "ret"


def _blocks_around(place: Op | Block) -> Iterator[tuple[Block, Op | None]]:
    """From the inside out, each with its op that is or holds the place."""
    block, op = (place, None) if isinstance(place, Block) else (place.block, place)
    if block is not None:
        yield block, op
        if block.region and isinstance(block.region.owner, Op):
            yield from _blocks_around(block.region.owner)
