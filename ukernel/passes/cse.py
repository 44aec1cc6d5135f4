"""Common subexpression elimination (CSE): `a = x + y; b = x + y` computes the sum once.

The pass walks down the dominator tree with a table of the ops that have certainly run. An op that
is already in the table is a *twin* of the earlier one, and is replaced by it. Two ops that look
alike may still differ, as two loads do around a store, so their traits have the last word.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from ukernel.analysis.cfg.dominance import dominators
from ukernel.ir.nodes import Block, Function, Op, Region, Value
from ukernel.ir.traits import has_no_effects, may_write, only_reads, resources_read
from ukernel.ir.wording import flags_of, mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.ops import all_but_flags, drop_flags, erase, replace_uses, substitute
from ukernel.rewriting.remarks import declined, did, its_effects, its_tie

# The ops that have certainly run, by their fingerprints.
Available = dict[Hashable, Op]


@compiler_pass(
    "cse",
    unsound_options={"keep-flags": "Merge ops that differ only in flags, and keep the first's."},
)
def eliminate_common_subexpressions(function: Function, *, keep_flags: bool = False) -> None:
    """Reuse the result of an identical op that dominates this one and has no side effects."""
    replacements: dict[Value, Value] = {}

    def visit(region: Region, outside: Available) -> None:
        tree = dominators(region)
        at_end: dict[Block | None, Available] = defaultdict(lambda: outside)
        for block in tree.order:
            # A block starts with what was available at the end of its immediate dominator.
            available = at_end[block] = dict(at_end[tree.parent.get(block)])
            for op in list(block.ops):
                # Operands come first: once b has become a, `b * 2` is a twin of `a * 2`.
                substitute(op, replacements)
                for inner in op.regions:
                    if inner.blocks:
                        visit(inner, {} if op.traits.isolated else available)
                replacements.update(reuse_twin(op, available, keep_flags=keep_flags))

    visit(function.body, {})
    replace_uses(function, replacements)


def reuse_twin(op: Op, available: Available, *, keep_flags: bool = False) -> dict[Value, Value]:
    """Erase the op if an earlier twin can do its work, and map its results to the twin's."""
    if not op.results or any(len(r.blocks) > 1 for each in op.walk() for r in each.regions):
        return {}
    twin = available.setdefault(fingerprint(op), op)
    if twin is op:
        return {}
    if why := _why_it_may_differ(op, twin):
        declined(op, f"kept {mention(op)}, though it looks like {mention(twin)}: {why}")
        available[fingerprint(op)] = op
        return {}
    # A flag that only the twin has would bring poison to users that never asked for it.
    dropped = [] if keep_flags else drop_flags(twin, keep=flags_of(op))
    cost = f", which loses {' and '.join(dropped)}" if dropped else ""
    did(op, f"replaced {mention(op)} by the earlier {mention(twin)}{cost}")
    erase(op)
    return dict(zip(op.results, twin.results, strict=True))


def _why_it_may_differ(op: Op, twin: Op) -> str | None:
    """Why the op may give another result than its twin. It cannot add UB: the twin has run."""
    if op.traits.tied and op.parent is not twin.parent:
        return its_tie(op)
    if has_no_effects(op) or _reads_the_same(op, twin):
        return None
    return its_effects(op) + ", which may have changed" * only_reads(op)


def _reads_the_same(op: Op, twin: Op) -> bool:
    if not only_reads(op) or op.block is None or op.block is not twin.block:
        return False
    between = op.block.ops[op.block.ops.index(twin) : op.block.ops.index(op)]
    return not any(may_write(other, resources_read(op)) for other in between)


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
