"""Inlining: a call is replaced by a copy of the function that it calls.

The caller's block is split after the call. The call becomes a jump to the copy, with its operands
as arguments, and each return becomes a jump to the rest of the block. The hard part is what the
call did besides: it made promises by its attributes, and it freed the callee's locals.
"""

from dataclasses import replace

from ukernel.analysis.calls import calls_in, reachable_from
from ukernel.analysis.cfg.graph import control_flow, strong_components
from ukernel.analysis.cfg.loops import may_repeat
from ukernel.analysis.memory.accesses import starts_dead
from ukernel.analysis.memory.locals import escapes
from ukernel.ir.affine_values import limits_its_operands
from ukernel.ir.implied_calls import ImpliedCall
from ukernel.ir.nodes import Constant, Function, Op
from ukernel.ir.promises import find
from ukernel.ir.queries import block_of, is_marked, ops_in, users_of_values
from ukernel.ir.traits import always_ends
from ukernel.ir.wording import mention
from ukernel.passes.support.catalog import compiler_pass
from ukernel.passes.support.convergence_guard import keeps_lanes_together
from ukernel.rewriting import blocks
from ukernel.rewriting.cloning import Clone, why_not_copy
from ukernel.rewriting.loops import drop_progress_marks, reshapes_control_flow
from ukernel.rewriting.ops import OpBuilder, insert_before
from ukernel.rewriting.remarks import declined, did
from ukernel.rewriting.ssa import remove_unreachable


@compiler_pass("inline")
@keeps_lanes_together
@reshapes_control_flow
def inline(function: Function) -> None:
    """Replace each call to a defined function by a copy of its body."""
    while found := next((each for each in calls_in(function) if _may_inline(*each)), None):
        call, callee = found
        did(call, f"inlined the call to {callee}")
        # Attributes such as noundef, range and willreturn go with the call. They could only add
        # poison or UB, so the program has no new behavior without them.
        if call.promises or callee.promises:
            did(call, f"dropped what the attributes of {callee} and of the call promised")
        if _has_loop(callee) and not find(callee.promises.whole, "mustprogress"):
            _let_loops_run_forever(function, callee)
        copy, repeats = Clone(callee.name), may_repeat(call)
        if _is_straight(callee):
            _inline_ops(call, callee, copy)
        else:
            _inline_blocks(function, call, callee, copy)
        for local in callee.body.entry.ops if repeats else ():
            if local.name == "alloca":
                _reuse_slot(function, copy[local])


def _reuse_slot(caller: Function, local: Op) -> None:
    """Move an inlined alloca out of the caller's loop, where it would take more stack on each trip.

    It is made once, and a lifetime marker makes it uninitialized again on each trip.
    """
    (count,) = local.operands
    # An address that got out could tell one trip's object from the next one's.
    if not isinstance(count, Constant) or escapes(local.result, users_of_values(caller)):
        return
    if not starts_dead(local):
        OpBuilder(local).effect("lifetime.start", local.result)
    insert_before(caller.body.entry.ops[0], local)
    local.operands = (OpBuilder(local).constant(count.number, count.type),)
    did(local, f"moved {mention(local)} to the entry, so that the stack does not grow in the loop")


def _may_inline(call: Op, callee: Function) -> bool:
    if not callee.body.blocks or isinstance(call, ImpliedCall):
        return False
    of_arguments = (*callee.promises.arguments, *call.promises.arguments)
    if is_marked(call, "noinline"):
        reason: str | None = "it is marked noinline"
    elif isinstance(call.parent, Op) and any(map(limits_its_operands, callee.body.walk())):
        reason = "its affine ops need their symbols to be defined at the top of a function"
    elif callee.is_replaceable:
        reason = "the linker may choose another definition"
    elif any(find(promises, "byval") for promises in of_arguments):
        reason = "it takes a copy of memory, with byval"
    elif find(callee.promises.whole, "null_pointer_is_valid"):
        reason = "null is a valid pointer in it"
    elif any(called is callee for f in reachable_from(callee) for _, called in calls_in(f)):
        reason = "it is recursive"
    elif any(op.name == "ret" and isinstance(op.parent, Op) for op in callee.body.walk()):
        reason = "it returns from inside a selection or a loop"
    elif isinstance(call.parent, Op) and not _is_straight(callee):
        reason = f"its blocks cannot stand inside {call.parent.spelling}"
    else:
        reason = why_not_copy(ops_in(callee.body.blocks), into=call.function)
    if reason:
        declined(call, f"kept the call to {callee}: {reason}")
    return not reason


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
    remove_unreachable(caller.body)
    blocks.join_to_predecessor(body[0])
    blocks.join_to_predecessor(rest)
