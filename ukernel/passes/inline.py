"""Inlining: a call is replaced by a copy of the function that it calls.

The caller's block is split after the call. The call becomes a jump to the copy, with its operands
as arguments, and each return becomes a jump to the rest of the block. The hard part is what the
call did besides: it made promises by its attributes, and it freed the callee's locals.
"""

from dataclasses import replace
from functools import cache
from itertools import islice

from ukernel.analysis.calls import callee_of, calls_in, recursive_functions
from ukernel.analysis.cfg.dominance import dominators
from ukernel.analysis.cfg.graph import control_flow, strong_components
from ukernel.analysis.cfg.loops import blocks_on_cycles, may_repeat
from ukernel.analysis.memory.accesses import starts_dead
from ukernel.analysis.memory.locals import escapes
from ukernel.ir.affine_values import limits_its_operands
from ukernel.ir.nodes import Constant, Function, Op
from ukernel.ir.promises import find
from ukernel.ir.queries import block_of, is_marked, module_of
from ukernel.ir.traits import always_ends
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import keeps_lanes_together
from ukernel.rewriting import blocks
from ukernel.rewriting.cloning import MOST_OPS, Clone, why_not_copy
from ukernel.rewriting.loops import drop_progress_marks, reshapes_control_flow
from ukernel.rewriting.ops import OpBuilder, insert_before
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import remove_unreachable
from ukernel.rewriting.work import once_per_pass, spend

_STEPS_PER_CALL = 20


@compiler_pass("inline")
@keeps_lanes_together
@reshapes_control_flow
def inline(function: Function) -> None:
    """Replace each call to a defined function by a copy of its body."""
    while _inline_all(function):
        pass


def _inline_all(caller: Function) -> bool:
    """Go through the calls in order, and those that inlining brings in. True if any went."""
    cycles_of, changed = cache(blocks_on_cycles), False
    worklist = [(call, may_repeat(call, cycles_of)) for call, _ in calls_in(caller)][::-1]
    while worklist:
        call, repeats = worklist.pop()
        if call.is_placed and _may_inline(call, callee := callee_of(call)):
            copy, changed = _inline_call(caller, call, callee, repeats), True
            inner = [each for each, _ in calls_in(callee)][::-1]
            worklist += [(copy[op], repeats or may_repeat(op, cycles_of)) for op in inner]
    return changed


def _inline_call(caller: Function, call: Op, callee: Function, repeats: bool) -> Clone:
    # Calls may multiply while the caller stays small: each callee may call the next one twice.
    spend(_STEPS_PER_CALL)
    did(call, f"inlined the call to {callee}")
    # Attributes such as noundef, range and willreturn go with the call. They could only add
    # poison or UB, so the program has no new behavior without them.
    if call.promises or callee.promises:
        did(call, f"dropped what the attributes of {callee} and of the call promised")
    if _has_loop(callee) and not find(callee.promises.whole, "mustprogress"):
        _let_loops_run_forever(caller, callee)
    copy = Clone(callee.name)
    if _is_straight(callee):
        _inline_ops(call, callee, copy)
    else:
        _inline_blocks(caller, call, callee, copy)
    for local in callee.body.entry.ops if repeats else ():
        if local.name == "alloca":
            _reuse_slot(caller, copy[local])
    return copy


def _reuse_slot(caller: Function, local: Op) -> None:
    """Move an inlined alloca out of the caller's loop, where it would take more stack on each trip.

    It is made once, and a lifetime marker makes it uninitialized again on each trip.
    """
    (count,) = local.operands
    # An address that got out could tell one trip's object from the next one's.
    if not isinstance(count, Constant) or escapes(local.result):
        return
    if not starts_dead(local):
        OpBuilder(local).effect("lifetime.start", local.result)
    insert_before(caller.body.entry.ops[0], local)
    local.operands = (OpBuilder(local).constant(count.number, count.type),)
    did(local, f"moved {mention(local)} to the entry, so that the stack does not grow in the loop")


def _may_inline(call: Op, callee: Function) -> bool:
    if not callee.body.blocks:
        return False
    if reason := _why_not(call, callee):
        declined(call, f"kept the call to {callee}: {reason}")
    return not reason


def _why_not(call: Op, callee: Function) -> str | None:
    of_arguments, ops = (*callee.promises.arguments, *call.promises.arguments), _ops_of(callee)
    if is_marked(call, "noinline"):
        return "it is marked noinline"
    if isinstance(call.parent, Op) and any(map(limits_its_operands, ops)):
        return "its affine ops need their symbols to be defined at the top of a function"
    if callee.is_replaceable:
        return "the linker may choose another definition"
    if any(find(promises, "byval") for promises in of_arguments):
        return "it takes a copy of memory, with byval"
    if find(callee.promises.whole, "null_pointer_is_valid"):
        return "null is a valid pointer in it"
    # Inlining neither makes a cycle of calls nor breaks one.
    if callee in once_per_pass(recursive_functions, module_of(call)):
        return "it is recursive"
    if any(op.name == "ret" and isinstance(op.parent, Op) for op in ops):
        return "it returns from inside a selection or a loop"
    if isinstance(call.parent, Op) and not _is_straight(callee):
        return f"its blocks cannot stand inside {call.parent.spelling}"
    return why_not_copy(ops, into=call.function)


def _ops_of(callee: Function) -> list[Op]:
    """All of them, or else enough to show that it is too large to copy."""
    return list(islice(callee.body.walk(), MOST_OPS + 1))


def _is_straight(callee: Function) -> bool:
    """Whether its first block returns, so that its ops can be copied with no new blocks."""
    return callee.body.entry.ops[-1].name == "ret"


def _has_loop(callee: Function) -> bool:
    parts = strong_components(control_flow(callee.body), callee.body.blocks)
    has_cycle = any(others or first in first.successors for first, *others in parts)
    return has_cycle or not all(map(always_ends, callee.body.walk()))


def _let_loops_run_forever(caller: Function, callee: Function) -> None:
    """A caller's mustprogress does not cover a callee's loops, but would cover their copies."""
    reason = f"a loop from {callee} may run forever"
    drop_progress_marks(caller, reason)
    if promise := find(caller.promises.whole, "mustprogress"):
        others = tuple(other for other in caller.promises.whole if other != promise)
        caller.promises = replace(caller.promises, whole=others)
        did(caller.body.entry, f"dropped mustprogress from {caller}: {reason}")


def _inline_ops(call: Op, callee: Function, copy: Clone) -> None:
    copy.values.update(zip(callee.arguments, call.operands, strict=True))
    *body, ret = copy.of_ops(callee.body.entry.ops)
    for op in body:
        insert_before(call, op)
    blocks.dissolve(call, ret.operands)


def _inline_blocks(caller: Function, call: Op, callee: Function, copy: Clone) -> None:
    rest = blocks.split_after(call, f"after.{callee.name}")
    body = copy.of_blocks(callee.body.blocks)
    blocks.place_after(block_of(call), *body)
    for ret in (block.ops[-1] for block in body if block.ops[-1].name == "ret"):
        blocks.replace_op(ret, blocks.goto(ret, rest, ret.operands))
    blocks.replace_op(call, blocks.goto(call, body[0], call.operands))
    if not rest.arrivals or len(dominators(callee.body).order) < len(body):
        remove_unreachable(caller.body)
    blocks.join_to_predecessor(body[0])
    blocks.join_to_predecessor(rest)
