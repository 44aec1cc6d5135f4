"""Loop unswitching: `while (…) { if (c) A else B }` becomes `if (c) while (…) A else while (…) B`.

The condition must be loop-invariant. The new branch always runs, while the loop might never have
reached the old one. If c is poison, that would be new UB, so c is frozen first.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial

from ukernel.analysis.cfg.loops import NaturalLoop, natural_loops
from ukernel.analysis.values.value_tracking import WellDefinedValues
from ukernel.ir.nodes import Block, Constant, Edge, Function, Op, Value
from ukernel.ir.queries import cases_of, function_of, numbers_for_ways, ops_in
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import why_not_take
from ukernel.passes.support.freezing import frozen
from ukernel.rewriting.blocks import replace_op, take, yielding
from ukernel.rewriting.cloning import ORIGINAL, Clone, why_not_copy
from ukernel.rewriting.loops import copy_loop, preheader_jump, reshapes_control_flow
from ukernel.rewriting.ops import new_op
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import repair_ssa, tidy


@compiler_pass(
    "unswitch", unsound_options={"no-freeze": "Unswitch loops, and test the condition as it is."}
)
@reshapes_control_flow
def unswitch(function: Function, *, no_freeze: bool = False) -> None:
    """Move a branch on an invariant out of a loop, with a copy of the loop for each way."""
    while _unswitch_one(function, freeze=not no_freeze):
        pass


def _unswitch_one(function: Function, freeze: bool) -> bool:
    """Outer loops go first, so that a test moves as far as it can."""
    for loop in reversed(natural_loops(function.body)):
        if _try_unswitch(loop.blocks, partial(_unswitch_blocks, function, loop, freeze)):
            return True
    for op in (op for op in function.body.walk() if op.traits.is_loop):
        if op.traits.isolated:
            declined(op, f"moved no branch out of the {op.spelling}: it is isolated")
        elif _try_unswitch([each.entry for each in op.regions], partial(_unswitch_op, op, freeze)):
            return True
    return False


def _try_unswitch(blocks: Sequence[Block], move_out: Callable[[list[Op]], None]) -> bool:
    """Move out a branch whose condition comes from outside, with all others that test the same."""
    ops = ops_in(blocks)
    inside = {op.block for op in ops}
    sealed = {inner for op in ops if op.traits.isolated for inner in op.walk()}
    tests = [op for op in ops if op.name in ("cond_br", "switch", "if") and op not in sealed]
    alike, why_no_copies = defaultdict(list), cache(partial(why_not_copy, ops))
    for test in tests:
        alike[test.operands[0], numbers_for_ways(test)].append(test)
    for test in tests:
        (condition,), ways = test.operands, numbers_for_ways(test)
        if isinstance(condition, Constant) or len(ways) == 1:
            continue
        step = partial(move_out, alike[condition, ways])
        if condition.block in inside:
            declined(test, "left the branch in its loop: its condition is computed there")
        elif reason := why_no_copies(len(ways) - 1) or why_not_take(step, function_of(test)):
            declined(test, f"left the branch in its loop: {reason}")
        else:
            step()
            return True
    return False


def _condition(test: Op, before: Op, freeze: bool) -> Value:
    (original,) = test.operands
    condition = frozen(original, before, WellDefinedValues()) if freeze else original
    freezing = "" if condition is original else ", and froze its condition"
    did(test, f"moved the branch out of its loop, with a copy of the loop for each way{freezing}")
    return condition


def _unswitch_blocks(
    function: Function, loop: NaturalLoop[Block], freeze: bool, tests: list[Op]
) -> None:
    jump = preheader_jump(loop)
    condition = _condition(tests[0], jump, freeze)
    is_switch, cases = tests[0].name == "switch", cases_of(tests[0])
    copies = copy_loop(loop, [f"case{case}" for case in cases] if is_switch else ["false"])
    headers = [loop.header, *(copy[loop.header] for copy in copies)]
    edges = [Edge(header, jump.edges[0].arguments) for header in headers]
    meaning, attributes = ("switch", {"cases": cases}) if is_switch else ("cond_br", {})
    guard = new_op(jump, meaning, [condition], (), attributes, edges=edges)
    replace_op(jump, guard)
    repair_ssa(function.body, copies)
    _decide(tests, [ORIGINAL, *copies])
    tidy(function.body)


def _unswitch_op(loop: Op, freeze: bool, tests: list[Op]) -> None:
    condition = _condition(tests[0], loop, freeze)
    copies = [Clone("true"), Clone("false")]
    arms = [yielding(loop, copy.of_ops([loop]), copy[loop].results) for copy in copies]
    replace_op(loop, new_op(loop, "if", [condition], [r.type for r in loop.results], regions=arms))
    _decide(tests, copies)


def _decide(tests: list[Op], copies: list[Clone]) -> None:
    """In the nth copy of the loop, replace each test by its nth way. Inner tests go first."""
    for way, copy in enumerate(copies):
        for test in reversed(tests):
            take(copy[test], way)
