"""What a call through a pointer means."""

from __future__ import annotations

from functools import partial

from ukernel.analysis.calls import is_heap_function
from ukernel.analysis.convergence.convergent_ops import convergent_ops, lane_function
from ukernel.analysis.memory.address_spaces import has_valid_null
from ukernel.ir.errors import NotModeled
from ukernel.ir.implied_calls import has_type_of, named_calls, unknown_call
from ukernel.ir.nodes import Function, Op
from ukernel.ir.promises import find
from ukernel.ir.rules import require, require_counts
from ukernel.ir.types import I1, POINTER
from ukernel.semantics.bits import Bits
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.semantics.machine import Machine
from ukernel.semantics.memory import access
from ukernel.semantics.memory.addresses import address, compare_pointers
from ukernel.semantics.objects import NULL, ObjectKind

# Each function is one more branch.
_MOST_FUNCTIONS = 64


def _calling(op: Op) -> None:
    require_counts(op, None, None)
    require(bool(op.operands) and op.operands[-1].type == POINTER, op, "a call needs a pointer.")


@on_values("call.indirect", _calling)
def call_through(
    flow: Flow, *operands: SymbolicValue, convention: str = "ccc"
) -> list[SymbolicValue]:
    """Call the function at an address. One of the caller's is an unknown callee. It is UB if the
    pointer is null, poison or undef, or if the function has another type."""
    *arguments, pointer = operands
    op, calls = flow.op, named_calls(flow.op)
    _require_modeled(flow, list(calls))
    flow.require_number(pointer, "a call through a pointer that is {}")
    (is_local,) = flow.compute(_is_local, [pointer], I1)
    flow.give_up_if(is_local, "a call goes to memory on the stack or the heap")

    def call_named(function: Function) -> list[SymbolicValue]:
        if call := calls[function]:
            return flow.perform(call, arguments)
        if function.not_modeled or function.is_variadic or has_type_of(op, function):
            reason = f"a call through a pointer goes to {function}, in a way that is not modeled"
            flow.give_up_if(flow.number(1, I1), reason)
        flow.ub(f"{function} is called through a pointer, as a function of another type")
        return [flow.constant(result.type, "poison") for result in op.results]

    def call_among(functions: list[Function]) -> list[SymbolicValue]:
        if not functions:
            return flow.perform(unknown_call(op), [pointer, *arguments])
        named = access.address_of(flow, functions[0].name)
        is_it = compare_pointers(flow, pointer, named, "eq", lambda a, b: a == b)
        return flow.either(
            is_it, partial(call_named, functions[0]), partial(call_among, functions[1:])
        )

    return call_among(list(calls))


def _is_local(m: Machine, which: Bits, offset: Bits) -> Bits:
    is_wrapped = m.objects.is_placed(which) & (address(m, which, offset) == 0)
    m.ub_if(((which == NULL) & (offset == 0)) | is_wrapped, "a call through a null pointer")
    return m.objects.is_a(which, ObjectKind.STACK, ObjectKind.HEAP)


def _require_modeled(flow: Flow, functions: list[Function]) -> None:
    trouble = None
    if has_valid_null(flow.function):
        trouble = "under null_pointer_is_valid"
    elif len(functions) > _MOST_FUNCTIONS:
        trouble = f"that may go to over {_MOST_FUNCTIONS} functions"
    for each in (each for each in functions if has_type_of(flow.op, each)):
        on_lanes = lane_function(each) or find(each.promises.whole, "convergent")
        if is_heap_function(each) or on_lanes or convergent_ops(each):
            trouble = f"that may go to {each}"
    if trouble:
        raise NotModeled(f"a call through a pointer {trouble} is not modeled.", flow.op.position)
