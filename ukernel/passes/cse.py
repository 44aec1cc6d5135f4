"""Common subexpression elimination (CSE): `a = x + y; b = x + y` computes the sum once.

The pass walks down the dominator tree with a table of the ops that have certainly run. An op that
is already in the table is a *twin* of the earlier one, and is replaced by it. Two ops that look
alike may still differ, as two loads do around a store, so their traits have the last word.
"""

from collections.abc import Hashable, Iterable, Iterator

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.scoped_table import ScopedTable, descend
from ukernel.ir.nodes import Block, Function, Op, Region, Value
from ukernel.ir.queries import block_of
from ukernel.ir.traits import (
    has_no_effects,
    is_opaque,
    only_reads,
    resources_read,
    resources_written,
)
from ukernel.ir.wording import flags_of, mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.blocks import dissolve
from ukernel.rewriting.ops import all_but_flags, drop_flags
from ukernel.rewriting.remarks import declined, did, its_effects, its_tie


class Available(ScopedTable[Hashable, Op]):
    """The ops that have certainly run, by their fingerprints."""

    def __init__(self) -> None:
        super().__init__()
        # In each block, the latest op to write each resource. None stands for all resources.
        self._writers: dict[tuple[Block | None, str | None], Op] = {}

    def note_writes(self, op: Op) -> None:
        for resource in [None] if is_opaque(op) else resources_written(op):
            self._writers[op.block, resource] = op

    def is_written_since(self, op: Op, resources: Iterable[str]) -> bool:
        """Whether this op, or a later one of its block, may have written any of them."""
        writers = (self._writers.get((op.block, each)) for each in (None, *resources))
        place = block_of(op).ops.index
        return any(place(writer) >= place(op) for writer in writers if writer)


@compiler_pass(
    "cse",
    unsound_options={"keep-flags": "Merge ops that differ only in flags, and keep the first's."},
)
def eliminate_common_subexpressions(function: Function, *, keep_flags: bool = False) -> None:
    """Reuse the result of an identical op that dominates this one and has no side effects."""

    def visit(region: Region, available: Available) -> None:
        # A block starts with what was available at the end of its immediate dominator.
        for block in descend(dominators(region), available):
            for op in list(block.ops):
                for inner in op.regions:
                    if inner.blocks:
                        visit(inner, Available() if op.traits.isolated else available)
                reuse_twin(op, available, keep_flags=keep_flags)

    visit(function.body, Available())


def reuse_twin(op: Op, available: Available, *, keep_flags: bool = False) -> None:
    """Replace the op by an earlier twin that can do its work, or else make it available."""
    if op.results and all(len(r.blocks) <= 1 for each in op.walk() for r in each.regions):
        key = fingerprint(op)
        if twin := available.get(key):
            if not (why := _why_it_may_differ(op, twin, available)):
                return _merge(op, twin, keep_flags)
            declined(op, f"kept {mention(op)}, though it looks like {mention(twin)}: {why}")
        available[key] = op
    return available.note_writes(op)


def _merge(op: Op, twin: Op, keep_flags: bool) -> None:
    # A flag that only the twin has would bring poison to users that never asked for it.
    dropped = [] if keep_flags else drop_flags(twin, keep=flags_of(op))
    cost = f", which loses {' and '.join(dropped)}" if dropped else ""
    did(op, f"replaced {mention(op)} by the earlier {mention(twin)}{cost}")
    # Its users change at once: when b has become a, `b * 2` is a twin of `a * 2`.
    dissolve(op, twin.results)


def _why_it_may_differ(op: Op, twin: Op, available: Available) -> str | None:
    """Why the op may give another result than its twin. It cannot add UB: the twin has run."""
    if op.traits.tied and op.parent is not twin.parent:
        return its_tie(op)
    if has_no_effects(op):
        return None
    if not only_reads(op):
        return its_effects(op)
    if op.block is twin.block and not available.is_written_since(twin, resources_read(op)):
        return None
    return f"{its_effects(op)}, which may have changed"


def fingerprint(op: Op) -> Hashable:
    """A key that is equal for ops that compute alike, whatever flags such as nsw they have."""
    return _outline(op, {})


def _outline(op: Op, inside: dict[Value, int]) -> Hashable:
    """`inside` numbers the values that regions define, so that equal regions look the same."""
    operands = [
        fingerprint(v.op) if v.op and v.is_literal else inside.get(v, v) for v in op.operands
    ]
    return (
        op.definition,
        frozenset(operands) if op.traits.commutative and not op.promises else tuple(operands),
        all_but_flags(op),
        op.promises,
        tuple(result.type for result in op.results),
        tuple(tuple(_contents(region, inside)) for region in op.regions),
    )


def _contents(region: Region, inside: dict[Value, int]) -> Iterator[Hashable]:
    for block in region.blocks:
        for argument in block.arguments:
            inside[argument] = len(inside)
            yield argument.type
        for op in block.ops:
            yield _outline(op, inside), op.flags
            for result in op.results:
                inside[result] = len(inside)
