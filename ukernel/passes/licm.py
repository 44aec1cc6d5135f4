"""Loop-invariant code motion (LICM).

An op is *invariant* if none of its operands is defined in the loop. It can then run once, before
the loop, which may make its users invariant in turn. But a loop may make no trips, and the op then
runs where it never did. So it must also be speculatable.
"""

from collections.abc import Sequence
from itertools import product

from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.dominating_conditions import DominatingConditions, Facts, facts_on_edge
from ukernel.analysis.cfg.loops import loops_of
from ukernel.analysis.values.value_tracking import evaluate
from ukernel.ir.nodes import Block, Constant, Function, Op, Value
from ukernel.ir.queries import needs_any_of
from ukernel.ir.traits import has_no_effects, may_run_early
from ukernel.ir.types import leaf_widths
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.rewriting.blocks import split_edge
from ukernel.rewriting.ops import OpBuilder, insert_before, would_hold
from ukernel.rewriting.remarks import declined, did, why_it_must_wait
from ukernel.semantics.machine import extremes


@compiler_pass(
    "licm",
    options={
        "guarded": "Also hoist a division out of a loop that a test such as k != 0 guards.",
        "bodies": "Also hoist out of the body of an op such as linalg.map, which MLIR's does not.",
    },
    unsound_options={"no-effects": "Hoist out of loops whatever has no side effects."},
)
def hoist_invariants(
    function: Function, *, guarded: bool = False, bodies: bool = False, no_effects: bool = False
) -> None:
    """Move out of a loop each op that gives the same result every time and is safe to run early."""

    def hoist(blocks: Sequence[Block], before: Op) -> None:
        inside = set(blocks)
        for op in [op for block in blocks for op in block.ops[:-1]]:
            if needs_any_of(op, inside):
                continue
            if may_run_early(op) or (no_effects and has_no_effects(op)):
                did(op, f"hoisted {mention(op)} out of the loop")
            elif has_no_effects(op) and _is_safe_given(guards, op, before):
                did(op, f"hoisted {mention(op)} out of the loop, trusting its guard")
            else:
                declined(op, f"left {mention(op)} in the loop: {why_it_must_wait(op)}")
                continue
            insert_before(before, op)

    if guarded:
        _insert_preheaders(function)
    guards = DominatingConditions(function) if guarded else None
    # Loops that are ops, such as scf.for. Inner ones go first, so an op can rise through several.
    for op in reversed(list(function.body.walk())):
        repeats = op.traits.is_loop or (bodies and bool(op.regions) and not op.traits.is_branch)
        if repeats and op.traits.isolated:
            declined(op, f"hoisted nothing out of the {op.spelling}: it is isolated")
        elif repeats:
            hoist([block for region in op.regions for block in region.blocks], before=op)
    # Loops of blocks. The immediate dominator of the header serves as the preheader.
    tree = dominators(function.body)
    for loop in loops_of(tree):
        hoist(loop.blocks, before=tree.parent[loop.header].ops[-1])


def _is_safe_given(guards: DominatingConditions | None, op: Op, before: Op) -> bool:
    """Whether it is declared speculatable for whatever numbers the guards have let through."""
    if guards is None or op.regions:
        return False
    cases = product(
        *(_stand_ins(guards.tests_of(x, before), x, OpBuilder(op)) for x in op.operands)
    )
    return all(would_hold(may_run_early, op, case) for case in cases)


def _stand_ins(facts: Facts, value: Value, build: OpBuilder) -> list[Value]:
    """The constants to try in place of a value that the guards have tested.

    Traits only single out extremes such as 0 and -1. So it is enough to try the extremes that
    pass the tests, and 1 for all other numbers.
    """
    tests = [(test.op, [outcome]) for test, outcome in facts.items() if test.op]
    tests = [(test, outcome) for test, outcome in tests if _tested_by(test) is value]
    if not tests:
        return [value]
    numbers = [1]
    for number in extremes(*leaf_widths(value.type)):
        if all(
            evaluate(test, [x.number if isinstance(x, Constant) else number for x in test.operands])
            == outcome
            for test, outcome in tests
        ):
            numbers.append(number)
    return [build.draft("constant", type=value.type, value=number).result for number in numbers]


def _tested_by(op: Op) -> Value | None:
    match op:
        case Op("icmp", (value, Constant()) | (Constant(), value)):
            return value
    return None


def _insert_preheaders(function: Function) -> None:
    """A guard that branches straight into a loop leaves no block between them to hoist to."""
    tree = dominators(function.body)
    for loop in loops_of(tree):
        guard = tree.parent[loop.header]
        if any(test.op and _tested_by(test.op) for test in facts_on_edge(guard, loop.header)):
            split_edge(guard, guard.edges[guard.successors.index(loop.header)], "preheader")
            did(guard.ops[-1], "made a block between this test and the loop that it guards")
